"""The fields of a result that reports use. Leaving out the rest lets many long runs fit in memory."""

import json
from copy import copy
from functools import lru_cache
from sys import intern
from typing import Self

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


class ResultSummary:
    """The result of one repeat of one question."""

    def __init__(self, result: Result, info: RunInfo) -> None:
        question = result.question
        self.id, self.question_id, self.repeat = intern(result.id), intern(question.id), result.repeat
        # A question's repeats and variants share a cluster, and so do the questions of one template.
        self.cluster = intern(question.source or question.tags.get("template") or question.id)
        self.category, self.kind = intern(result.category), _kind(question)
        self.tags = _shared(tuple((name, question.tags[name]) for name in _KEPT_TAGS if name in question.tags))
        self.asked = hash((question.question, repr(question.options), question.cue))
        expected = {name: getattr(question, name) for name in Expected.model_fields}
        self.expected = intern(json.dumps(expected)) if question.answerable else None

        self.outcome, self.correct = intern(result.outcome), result.outcome == "correct"
        self.scored = question.labelled and result.outcome not in ("api-error", "unscored")
        self.lacked_data = self.scored and (result.outcome == "too-long" or "left-out" in question.tags)
        self.figures = tuple((name, result.figures.get(name)) for name in FIGURES.get(question.type or "", ()))
        self.published, self.robust = result.published_correct, result.robust
        self.lenient = _lenient(result) if info.settings.mode == "ps" else None
        self.declined, self.warned = result.declined, bool(result.warnings)
        self.traps = tuple((trap, _fell_in(result, trap)) for trap in question.naive)
        self.vote = _vote(result) if info.settings.repeats > 1 else None
        self.right = intern(question.answer) if question.options and isinstance(question.answer, str) else None
        self.chosen = intern(result.answer) if self.right and isinstance(result.answer, str) else None

        self.prompt_tokens, self.completion_tokens = result.prompt_tokens, result.completion_tokens
        self.seconds, self.cost, self.unit = result.seconds, result.cost, money_unit(info)
        # A run without a currency is from an early release, which stored 0 for a cached reply and nothing else.
        is_priced = result.cost is not None and (result.cost or info.currency)
        self.full_cost = (result.cost or 0) + result.cached_cost if is_priced else None

    def regraded(self, correct: bool | None) -> Self:
        """Return this result with another grade. One that is not scored stays as it is."""
        if correct is None or correct == self.correct or not self.scored:
            return self
        other = copy(self)
        other.correct, other.outcome = correct, "correct" if correct else "wrong"
        return other


def read_results(run: Run) -> list[ResultSummary]:
    """Read the run's results, in the natural order of their ids."""
    results = [ResultSummary(result, run.info) for result in run.results(attempts=False)]
    return sorted(results, key=lambda result: (natural_key(result.question_id), result.repeat))


def money_unit(info: RunInfo) -> str:
    """Name the unit of a run's prices. Early runs did not record their currency."""
    return info.currency or "price units"


def _kind(question: Question) -> str:
    """Return the question's key in `VARIANTS`."""
    if not (variant := question.variant):
        return "original"
    return "rotation" if variant.kind == "rotation" else "removed" if variant.removed_answer else "kept"


def _fell_in(result: Result, trap: str) -> bool:
    naive = result.question.model_copy(update={"answer": result.question.naive[trap], "alternatives": ()})
    return result.outcome == "wrong" and is_answer(naive, result.answer)


def _lenient(result: Result) -> bool | None:
    """Whether the answer is right if extra columns are allowed. None if it is no program's table."""
    question = result.question
    if question.options or question.type in ("option", *FIGURES):
        return None
    if result.outcome != "wrong" or not question.answerable or result.reason == TOO_LARGE:
        return result.outcome == "correct"
    return holds_answer(question, result.answer)


def _vote(result: Result) -> int | None:
    """Return a number that equal answers share, or None if there is no answer."""
    if result.declined:
        return hash("declined")
    if result.outcome not in ("correct", "wrong"):
        return None
    return hash(answer_key(result.answer, ordered=result.question.ordered))


@lru_cache(maxsize=1024)
def _shared(tags: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return dict(tags)
