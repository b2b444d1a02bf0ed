"""The fields of a result that reports use. Leaving out the rest lets many long runs fit in memory."""

import json
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from gtfsbench.formats.natural_order import natural_key
from gtfsbench.grading.compare import TOO_LARGE, answer_key, holds_answer, is_answer
from gtfsbench.grading.verdict import Expected
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import Result, RunInfo
from gtfsbench.sets.question import Question

# The figures that a question of each type is scored by. The first is the one to quote.
FIGURES = {"point": ("metres",), "series": ("mae", "rmse")}
GROUPING_TAGS = ("type", "topic", "audit")
VARIANTS = {
    "original": "originals",
    "kept": '"None of these", answer kept',
    "removed": '"None of these", answer removed',
    "rotation": "options rotated",
}
_KEPT_TAGS = (*GROUPING_TAGS, "dimension", "left-out")


class ResultSummary(NamedTuple):
    """One repeat of one question."""

    id: str
    question_id: str
    repeat: int
    cluster: str  # shared by a question's repeats and variants, and by the questions of one template
    category: str
    outcome: str
    scored: bool  # the model got to answer, and the question has a label
    kind: str  # a key of `VARIANTS`
    tags: dict[str, str]
    figures: dict[str, float | None] | None  # null for each that the question could have had, but has not
    published: bool | None  # right by the published answer
    lenient: bool | None  # right if extra columns are allowed; null where the answer is no program's table
    robust: bool | None
    declined: bool
    warned: bool
    traps: dict[str, bool] | None  # for each trap of the question, whether the answer is the one that it leads to
    vote: int | None  # equal for equal answers, within this process; null where there is no answer
    chosen: str | None  # the option that the model chose
    right: str | None  # the option that is right, where only one is
    asked: int  # equal for the same question, within this process
    expected: str | None  # an `Expected` as JSON; null where the feed holds no answer
    prompt_tokens: int
    completion_tokens: int
    seconds: float
    cost: float | None  # what was paid
    full_cost: float | None  # what would have been paid without our reply cache

    @property
    def correct(self) -> bool:
        """Whether the outcome is `correct`."""
        return self.outcome == "correct"

    def regraded(self, correct: bool | None) -> "ResultSummary":
        """Return this result with another grade. One that is not scored stays as it is."""
        if correct is None or correct == self.correct or not self.scored:
            return self
        return self._replace(outcome="correct" if correct else "wrong")


def read_results(run: Run) -> list[ResultSummary]:
    """Read the run's results, in the natural order of their ids."""
    results = [_summary(result, run.info) for result in run.results(attempts=False)]
    return sorted(results, key=lambda result: (natural_key(result.question_id), result.repeat))


def traps_of(result: Result) -> dict[str, bool]:
    """Tell for each trap of the question whether the model gave the answer of the program that falls into it."""
    question = result.question
    return {
        trap: result.outcome == "wrong"
        and is_answer(question.model_copy(update={"answer": naive, "alternatives": ()}), result.answer)
        for trap, naive in question.naive.items()
    }


def kind_of(question: Question) -> str:
    """Return the question's key in `VARIANTS`."""
    if question.variant is None:
        return "original"
    return (
        "rotation" if question.variant.kind == "rotation" else "removed" if question.variant.removed_answer else "kept"
    )


def _summary(result: Result, info: RunInfo) -> ResultSummary:
    question = result.question
    single = question.options and isinstance(question.answer, str)
    return ResultSummary(
        id=intern(result.id),
        question_id=intern(question.id),
        repeat=result.repeat,
        cluster=intern(question.source or question.tags.get("template") or question.id),
        category=intern(result.category),
        outcome=intern(result.outcome),
        scored=question.labelled and result.outcome not in ("api-error", "unscored"),
        kind=kind_of(question),
        tags=_shared(tuple((name, question.tags[name]) for name in _KEPT_TAGS if name in question.tags)),
        figures={name: result.figures.get(name) for name in FIGURES.get(question.type or "", ())} or None,
        published=result.published_correct,
        lenient=_lenient(result) if info.settings.mode == "ps" else None,
        robust=result.robust,
        declined=result.declined,
        warned=bool(result.warnings),
        traps=traps_of(result) or None,
        vote=_vote(result) if info.settings.repeats > 1 else None,
        chosen=intern(result.answer) if single and isinstance(result.answer, str) else None,
        right=intern(str(question.answer)) if single else None,
        asked=hash((question.question, repr(question.options), question.cue)),
        expected=_expected(question) if question.answerable else None,
        prompt_tokens=result.prompt_tokens,
        completion_tokens=result.completion_tokens,
        seconds=result.seconds,
        cost=result.cost,
        full_cost=_full_cost(result, info),
    )


def _full_cost(result: Result, info: RunInfo) -> float | None:
    # A run without a currency is from an early release, which stored 0 for a cached reply and nothing else.
    if result.cost is None or not (result.cost or info.currency):
        return None
    return result.cost + result.cached_cost


def _lenient(result: Result) -> bool | None:
    question = result.question
    if question.options or question.type in ("option", *FIGURES):
        return None
    if result.outcome != "wrong" or not question.answerable or result.reason == TOO_LARGE:
        return result.outcome == "correct"
    return holds_answer(question, result.answer)


def _vote(result: Result) -> int | None:
    if result.declined:
        return hash("declined")
    if result.outcome not in ("correct", "wrong"):
        return None
    return hash(answer_key(result.answer, ordered=result.question.ordered))


def _expected(question: Question) -> str:
    return intern(json.dumps({name: getattr(question, name) for name in Expected.model_fields}))


@lru_cache(maxsize=1024)
def _shared(tags: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return dict(tags)
