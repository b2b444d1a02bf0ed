"""Fitting a feed and its questions into a token budget, so that every answer is true of what the model sees."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.trimming.trim import BudgetTooSmall, Trimmed, trim_feed
from gtfsbench.feed.write import write_feed
from gtfsbench.locations import cache_dir
from gtfsbench.models.exchange import Model
from gtfsbench.modes.zs import MAX_TOKENS, ZsMode
from gtfsbench.record import digest
from gtfsbench.sets.question import Question, QuestionSet
from gtfsbench.sets.references import is_computable, recomputed

DEFAULT_BUDGET = 16_000
UNLIMITED = 10**9
# A first guess at all of a prompt that is not the files. The prompt is then measured, and the guess corrected.
_FRAME = 450


def zero_shot_budget(asked: int | None, model: Model, max_tokens: int | None) -> int:
    context = model.context()
    room = context - (max_tokens or MAX_TOKENS) if context else None
    if asked and room and asked > room:
        raise InputError(f"{model.name} reads {context} tokens, its reply included. Use --budget {room} or less.")
    return asked or min(DEFAULT_BUDGET, room or DEFAULT_BUDGET)


def fit(
    feed: LoadedFeed,
    whole_set: QuestionSet,
    budget: int,
    model: Model,
    sandbox: Sandbox,
    *,
    seed: int,
    generate: Callable[[LoadedFeed], QuestionSet] | None,
) -> tuple[LoadedFeed, QuestionSet, dict[str, str]]:
    """Trim until the longest zero-shot prompt fits. Program synthesis does the same, and so gets the same feed.

    With `generate`, the questions are drawn from the trimmed feed. Otherwise those of `whole_set` are made true of it.
    """
    frame = _FRAME
    while True:
        try:
            trimmed = trim_feed(feed, budget - frame, count_tokens=model.count_tokens, seed=seed)
        except BudgetTooSmall as error:
            raise InputError(
                f"A budget of {budget} tokens is too small for one whole trip of this feed and a question. "
                f"Use --budget {error.least + frame} or more."
            ) from None
        small = _load(trimmed)
        question_set = generate(small) if generate else _true_of(whole_set, small, trimmed, sandbox)
        longest = ZsMode(trimmed.files, question_set.prompts).longest_prompt(question_set.questions, model.count_tokens)
        if longest <= budget:
            return small, replace(question_set, notices=(*trimmed.notices, *question_set.notices)), trimmed.files
        frame = max(frame + 1, longest - trimmed.tokens)


def _true_of(question_set: QuestionSet, small: LoadedFeed, trimmed: Trimmed, sandbox: Sandbox) -> QuestionSet:
    """A set that was written for the whole feed, made true of the trimmed one."""
    if trimmed.dropped_rows and not any(map(is_computable, question_set.questions)):
        raise InputError(
            f"The feed does not fit the budget whole, and the answers of {question_set.name} are fixed: they would not "
            "be true of a trimmed feed. Raise --budget, or use questions that have reference programs."
        )
    kept, flagged = [], []
    for question in question_set.questions:
        if missing := [table for table in trimmed.left_out if _needs(question, table)]:
            flagged.append(question.id)
            kept.append(question.model_copy(update={"tags": {**question.tags, "left-out": ", ".join(missing)}}))
        elif not trimmed.dropped_rows:
            kept.append(question)
        elif there := recomputed(question, small, sandbox):
            kept.append(there)
    notices = list(question_set.notices)
    if trimmed.dropped_rows:
        notices.append("The expected answers were computed again on the trimmed feed.")
    if lost := len(question_set.questions) - len(kept):
        notices.append(f"{lost} questions were left out, as they have no answer in the trimmed feed.")
    if flagged:
        ids = ", ".join(flagged[:20])
        notices.append(f"{len(flagged)} questions need a file that was left out, and are tagged `left-out`: {ids}")
    if not kept:
        raise InputError("No question has an answer in the trimmed feed. Raise --budget.")
    return replace(question_set, questions=kept, notices=tuple(notices), answers_recomputed=trimmed.dropped_rows)


def _needs(question: Question, table: str) -> bool:
    name = re.escape(table)
    in_reference = question.reference and re.search(rf"\b{name}\b", question.reference.text)
    return bool(table in question.needs or in_reference or re.search(rf"\b{name}\.txt\b", question.question))


def _load(trimmed: Trimmed) -> LoadedFeed:
    """The trimmed feed stays in the cache, so that a program of the run can be tried on it again."""
    path = cache_dir("trimmed") / f"{digest(trimmed.files)}.zip"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            write_feed(trimmed.files, draft := Path(scratch, path.name))
            draft.replace(path)
    return load_feed(path)
