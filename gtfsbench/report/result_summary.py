"""The little that reports need of each result, so that many long runs fit in memory at once."""

from functools import lru_cache
from sys import intern
from typing import NamedTuple

from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import Result

# The figures that a question of each type is scored by. The first is the one to quote.
FIGURES = {"point": ("metres",), "series": ("mae", "rmse")}
GROUPING_TAGS = ("type", "topic", "audit")
_KEPT_TAGS = (*GROUPING_TAGS, "dimension", "left-out")


class Mark(NamedTuple):
    id: str
    source: str
    category: str
    outcome: str
    scored: bool  # the model got to answer, and the question has a label
    kind: str  # original, kept or removed (the right answer, by "None of these"), or rotation
    tags: dict[str, str]
    figures: dict[str, float | None] | None  # null for each that the question could have had, but has not
    published: bool | None
    robust: bool | None
    chosen: str | None  # the option that the model chose, and
    right: str | None  # the one that is right, where only one is
    asked: int  # equal for the same question, within this process
    expected: int  # equal for the same answer, likewise
    prompt_tokens: int
    completion_tokens: int
    seconds: float
    cost: float | None

    @property
    def correct(self) -> bool:
        return self.outcome == "correct"

    def regraded(self, correct: bool) -> "Mark":
        if correct == self.correct or not self.scored:
            return self
        return self._replace(outcome="correct" if correct else "wrong")


def read_marks(run: Run) -> list[Mark]:
    return [mark_of(result) for result in run.results(attempts=False)]


def mark_of(result: Result) -> Mark:
    question, variant = result.question, result.question.variant
    kind = "original" if variant is None else "removed" if variant.removed_answer else "kept"
    single = question.options and isinstance(question.answer, str)
    expected = (question.answer, question.alternatives, question.tolerance, question.ordered)
    return Mark(
        id=intern(result.id),
        source=intern(question.source or question.tags.get("template") or result.id),
        category=intern(result.category),
        outcome=intern(result.outcome),
        scored=question.labelled and result.outcome not in ("api-error", "unscored"),
        kind="rotation" if variant and variant.kind == "rotation" else kind,
        tags=_shared(tuple((name, question.tags[name]) for name in _KEPT_TAGS if name in question.tags)),
        figures={name: result.figures.get(name) for name in FIGURES.get(question.type or "", ())} or None,
        published=result.published_correct,
        robust=result.robust,
        chosen=intern(result.answer) if single and isinstance(result.answer, str) else None,
        right=intern(str(question.answer)) if single else None,
        asked=hash((question.question, repr(question.options), question.cue)),
        expected=hash(repr(expected)),
        prompt_tokens=result.prompt_tokens,
        completion_tokens=result.completion_tokens,
        seconds=result.seconds,
        cost=result.cost,
    )


@lru_cache(maxsize=1024)
def _shared(tags: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return dict(tags)
