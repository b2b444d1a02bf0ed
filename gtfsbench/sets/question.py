"""The question record, and a set of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from gtfsbench.execute.program import Program
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grading.values import as_list
from gtfsbench.grading.verdict import Expected
from gtfsbench.record import Record

ModeName = Literal["ps", "zs", "mcq"]


class Variant(Record):
    """How a question was made from its source."""

    kind: Literal["none", "rotation"]
    removed_answer: bool = False  # "None of these" took the place of the right option


class Question(Expected):
    """A question with its expected answer."""

    id: str
    question: str
    category: str = "general"
    options: dict[str, str] | None = None  # by label; `answer` is then a label, or a list of labels
    source: str | None = None  # the id of the question that this is a variant of
    variant: Variant | None = None
    reference: Program | None = None  # computes `answer` from the feed
    other_references: tuple[Program, ...] = ()  # the other defensible readings, which give `alternatives`
    published: Expected | None = None  # the authors' answer, where `answer` is an audited one
    labelled: bool = True
    needs: tuple[str, ...] = ()  # tables without which it cannot be answered
    tags: dict[str, str] = {}  # further groupings, such as `template`, `dimension` or `type`
    cue: str | None = None  # the unfinished answer that follows the text, which then lists its own options
    worked: str | None = None  # the reply that it is shown with, as an example for the recipe in `tags["recipe"]`
    fixed_options: str | None = None  # the reason why it must get no variants
    answerable: bool = True  # if not, the feed holds no answer, and the right reply declines
    now: datetime | None = None  # the moment on the feed's clock from which "tomorrow" and "next" count
    naive: dict[str, JsonValue] = {}  # by trap, the answer of the program that falls into it

    @property
    def multiple(self) -> bool:
        """Return whether several options may be chosen. An unlabelled question says so with the answer `[]`."""
        return bool(self.options) and isinstance(self.answer, list)

    @property
    def labels(self) -> tuple[str, ...]:
        """List the right options, in the order in which they are listed."""
        return tuple(label for label in self.options or () if label in map(str, as_list(self.answer)))


@dataclass(frozen=True)
class QuestionSet:
    """Questions, and what a run needs to know about them."""

    name: str
    questions: Sequence[Question]
    modes: tuple[ModeName, ...]
    feed: Path | None = None  # the feed that its answers belong to
    uses_feed: bool = True  # if not, a program gets the question's text as the variable `question`
    language: str = "en"
    prompts: str = "gtfs"  # the name of its prompt file, under `questions/prompts/MODE/`
    examples: Callable[[], Sequence[Question]] | None = None  # the pool for `--shots`; by default, the set itself
    answers_recomputed: bool = False  # on a trimmed feed, so that they are no longer the set's own
    notices: tuple[str, ...] = ()
    caveats: dict[str, str] = field(default_factory=dict)  # by category: a known fault of its labels
    floors: dict[str, float] = field(default_factory=dict)  # by category: what a trivial answerer scores
    # Writes the set's official submission file, given the answer read for each question's id.
    write_submission: Callable[[Mapping[str, JsonValue], Path], None] | None = None
    max_tokens: int | None = None  # the default cap on a reply, where its programs are longer than most
    version: str | None = None  # of a generated set: the same version, feed and seed give the same questions
    # Answers a generated set's questions on another feed, and leaves out those that have no clear answer there.
    recompute: Callable[[LoadedFeed], list[Question]] | None = field(default=None, compare=False)


def constant_floors(questions: Iterable[Question]) -> dict[str, float]:
    """Compute the accuracy of always giving the most common answer, for each category with options."""
    counts: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    sizes: Counter[str] = Counter()
    for question in questions:
        if question.options and question.labelled:
            sizes[question.category] += 1
            others = (question.model_copy(update={"answer": other}) for other in question.alternatives)
            counts[question.category].update({right.labels for right in (question, *others)})
    return {category: max(count.values()) / sizes[category] for category, count in counts.items()}
