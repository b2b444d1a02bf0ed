"""The records in a run's folder. Later releases must still open them, so fields are only ever added.

A field that has its default is left out of `results.jsonl`, so no default here, or in a record held here, may change.
"""

from collections.abc import Iterable, Sequence

from pydantic import JsonValue

from gtfsbench.grading.verdict import Expected, Outcome
from gtfsbench.grounding.findings import Finding
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.record import Record, digest
from gtfsbench.runs.options.settings import Settings as Settings
from gtfsbench.sets.question import Question

FORMAT = 1


class FeedInfo(Record):
    """Which feed a run was about, and how much of it the model saw."""

    name: str  # of its file or folder, its URL without credentials, or "the demo feed"
    fingerprint: str  # of the whole feed, so it is the same at every budget
    trimmed: bool = False  # whether rows were dropped to fit a budget
    # The rest is recorded where a budget applied, which in zero-shot mode is always.
    left_out: tuple[str, ...] = ()  # whole tables, such as shapes
    trips: int | None = None
    whole_trips: int | None = None
    tokens: int | None = None  # of the files
    prompt_tokens: int | None = None  # of the longest zero-shot prompt
    tokenizer: str | None = None


class RunInfo(Record):
    """The content of `run.json`. It holds no key and no path of the machine."""

    format: int = FORMAT
    version: str  # of gtfsbench
    created: str
    settings: Settings
    # Those of `question_fingerprints`, `feed` (as the model saw it), `prompts` and `model`. Shards share them.
    fingerprints: dict[str, str]
    planned: int  # how many results this folder holds once it is complete: questions times repeats
    model_title: str | None = None  # for a local model, which weights and quantisation
    is_baseline: bool = False
    sandbox: str | None = None  # the back end that ran its programs
    feed: FeedInfo | None = None
    feed_source: str | None = None  # the feed's path, which version 0.2 and earlier stored in place of `feed`
    answers_recomputed: bool | None = None  # on a feed that lost rows to the budget; null where it was not recorded
    left_out: dict[str, tuple[str, ...]] = {}  # the ids of the set's questions that were not asked, by what they lack
    notices: tuple[str, ...] = ()
    caveats: dict[str, str] = {}
    floors: dict[str, float] = {}
    # The moment that `guided` took for the present. Its programs hold dates, and `verify` must get the same ones.
    now: str | None = None
    name: str | None = None  # what the user called the run
    is_replay: bool = False
    currency: str | None = None  # of its prices
    set_version: str | None = None  # of a generated set
    libraries: dict[str, str] = {}  # the versions of Python and of the packages that shape a result
    served_models: tuple[str, ...] = ()  # every name that the server gave its model
    reply_dates: tuple[str, ...] = ()  # every day, in UTC, on which the server made one of the replies


def joined_names(lists: Iterable[str | None]) -> str:
    """Merge texts such as `docker, local`, in which a run lists each back end or version that it used."""
    return ", ".join(dict.fromkeys(name for names in lists if names for name in names.split(", ")))


def question_fingerprints(questions: Sequence[Question]) -> dict[str, str]:
    """Return the fingerprints of the questions' text, of their answers, and of their whole records."""
    answer_fields = set(Expected.model_fields)
    return {
        "questions": digest([digest([q.id, q.question, q.options, q.cue]) for q in questions]),
        "answers": digest([q.model_dump_json(include=answer_fields, exclude_defaults=True) for q in questions]),
        "records": digest([q.model_dump(mode="json", exclude_defaults=True) for q in questions]),
    }


class Result(Record):
    """A line of `results.jsonl`."""

    id: str  # the question's, with `#2` after it for the second repeat, and so on
    category: str
    outcome: Outcome
    answer: JsonValue
    expected: JsonValue
    reason: str | None = None
    figures: dict[str, float] = {}
    published_correct: bool | None = None  # by the authors' answer, where the question has an audited one
    robust: bool | None = None  # right on the feed and on every altered copy; null where that was not checked
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    cost: float | None = None  # null without prices
    cached_cost: float = 0.0  # what the replies that came from our cache would have added to `cost`
    question: Question
    attempts: tuple[Attempt, ...] = ()
    chosen: int = -1  # the index of the attempt that was graded
    declined: bool = False  # the model said that the feed cannot answer
    warnings: tuple[Finding, ...] = ()  # what `ask` would have warned of
    repeat: int = 1

    @property
    def solution(self) -> Solution:
        """The attempts, and which one was graded."""
        return Solution(attempts=self.attempts, chosen=self.chosen, warnings=self.warnings)

    @property
    def final(self) -> Attempt:
        """The attempt that was graded."""
        return self.attempts[self.chosen]
