"""Fit a feed and its questions into token budgets, so that every answer is true of the feed that the model sees.

The runs of a sweep are fitted together. They get nested trims of the feed, and the same questions at every budget.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.trimming.trim import BudgetTooSmall, trim_feed
from gtfsbench.grounding.program.read import read_program
from gtfsbench.models.exchange import Model, ModelWrapper
from gtfsbench.models.replay import Replay
from gtfsbench.models.tokens import tokenizer_name
from gtfsbench.modes.zs import ZsMode, ZsRecipe, open_zs_recipe
from gtfsbench.record import digest
from gtfsbench.runs.folder import DRAWN_FROM_FILE, FEED_FILE
from gtfsbench.runs.options.settings import Settings
from gtfsbench.runs.planning.questions import (
    Material,
    answered_on,
    generated_set,
    on_chosen_feed,
    open_material,
    with_files,
)
from gtfsbench.runs.records import FeedInfo
from gtfsbench.sets.catalogue import needs_feed
from gtfsbench.sets.question import Question, QuestionSet
from gtfsbench.sets.references import is_computable, recomputed

DEFAULT_BUDGET = 16_000
_UNLIMITED = 10**9
# A first guess at the tokens of a prompt without its files. The prompt is then measured, and the guess corrected.
_OVERHEAD = 450


@dataclass(frozen=True, order=True)
class _Budget:
    tokens: int
    tokenizer: str
    count_tokens: Callable[[str], int] = field(compare=False, repr=False)


# Fitting runs every reference program on every trim, and each run of a sweep needs the same result.
_fitted: dict[str, Mapping[_Budget, Material]] = {}


def open_trimmed(
    settings: Settings,
    model: Model,
    sandbox: Sandbox,
    own_set: QuestionSet | None,
    peers: Sequence[tuple[Settings, Model]],
) -> tuple[Material, int | None]:
    """Open the set on the feed as trimmed for this run, and return the budget too. `peers` share its questions."""
    if not own_set and needs_feed(settings.set):
        whole = on_chosen_feed(QuestionSet(settings.set, (), ("ps", "zs")), settings)
        answer = partial(_drawn_once, settings)
    else:
        whole = open_material(settings, own_set)
        answer = partial(_answered_again, sandbox)
    if whole.feed is None:
        raise Mismatch(f"{whole.question_set.name} has no feed to trim. Drop --budget.")
    own = _budget(settings, model)
    budgets, prompts = {own}, [(_recipe(settings), settings)]
    for peer, its_model in peers:
        with suppress(Mismatch):  # the sweep skips that run
            prompts.append((_recipe(peer), peer))
            budgets.add(_budget(peer, its_model))
    modes = {
        (recipe.fingerprint, recipe.shots, each.now or ""): partial(ZsMode, recipe=recipe, now=each.moment)
        for recipe, each in prompts
    }
    key = digest(repr([whole, settings.limit, settings.seed, sorted(budgets), sorted(modes)]))
    if key not in _fitted:
        _fitted[key] = _fit(whole, sorted(budgets), list(modes.values()), answer, settings.seed)
    return _fitted[key][own], None if own.tokens == _UNLIMITED else own.tokens


def _recipe(settings: Settings) -> ZsRecipe:
    """Return the zero-shot recipe whose prompt must fit. Program synthesis takes the default, to get the same feed."""
    return open_zs_recipe(settings.recipe, settings.shots) if settings.mode == "zs" else open_zs_recipe()


def _budget(settings: Settings, model: Model) -> _Budget:
    tokens = settings.budget or DEFAULT_BUDGET
    if isinstance(model, Replay) and model.published:  # those replies are about the whole feed
        tokens = settings.budget or _UNLIMITED
    elif settings.mode == "zs" and (context := model.context()):
        room = context - (settings.max_tokens or _recipe(settings).prompts["max_tokens"])
        if settings.budget and settings.budget > room:
            raise Mismatch(f"{model.name} reads {context} tokens, its reply included. Use --budget {room} or less.")
        tokens = min(tokens, room)
    while isinstance(model, ModelWrapper):
        model = model.model
    has_own_tokenizer = type(model).count_tokens is not Model.count_tokens
    return _Budget(tokens, model.title() if has_own_tokenizer else tokenizer_name(), model.count_tokens)


def _fit(
    whole: Material,
    budgets: Sequence[_Budget],
    modes: Sequence[Callable[[Mapping[str, str]], ZsMode]],
    answer: Callable[[Sequence[Material]], list[Material]],
    seed: int,
) -> dict[_Budget, Material]:
    """Trim the feed for each budget, and trim further wherever the longest zero-shot prompt does not fit."""
    overheads = dict.fromkeys(budgets, _OVERHEAD)
    while True:
        trims, fitted = answer([_trim(whole, budget, overheads[budget], seed) for budget in budgets]), {}
        for budget, trim in zip(budgets, trims, strict=True):
            questions, info = trim.question_set.questions, _info(trim)
            longest = max(mode(trim.files).longest_prompt(questions, budget.count_tokens) for mode in modes)
            if longest <= budget.tokens:
                fitted[budget] = replace(trim, feed_info=info.model_copy(update={"prompt_tokens": longest}))
            else:
                overheads[budget] = max(overheads[budget] + 1, longest - (info.tokens or 0))
        if len(fitted) == len(budgets):
            return fitted


def _trim(whole: Material, budget: _Budget, overhead: int, seed: int) -> Material:
    try:
        trimmed = trim_feed(_feed(whole), budget.tokens - overhead, count_tokens=budget.count_tokens, seed=seed)
    except BudgetTooSmall as error:
        raise InputError(
            f"A budget of {budget.tokens} tokens is too small for one whole trip of this feed and a question. "
            f"Use --budget {error.least + overhead} or more."
        ) from None
    size = {
        "trimmed": trimmed.dropped_rows,
        "left_out": trimmed.left_out,
        "trips": trimmed.rows.get("trips", 0),
        "whole_trips": trimmed.whole_trips,
        "tokens": trimmed.tokens,
        "tokenizer": budget.tokenizer,
    }
    info, notices = _info(whole).model_copy(update=size), (*whole.notices, *trimmed.notices)
    return replace(with_files(whole, trimmed.files), feed_info=info, notices=notices)


def _drawn_once(settings: Settings, trims: Sequence[Material]) -> list[Material]:
    """Draw a generated set from the smallest trim, and compute its answers on each of the others."""
    smallest = min(trims, key=lambda trim: (_info(trim).trips, sum(map(len, trim.files.values()))))
    drawn, answered = generated_set(settings, _feed(smallest)), []
    for trim in trims:
        if trim.files == smallest.files:
            answered.append(replace(trim, question_set=drawn))
            continue
        said = f"The questions were drawn from the sweep's smallest trim, of {_info(smallest).tokens:,} tokens."
        there = replace(drawn, questions=answered_on(drawn, _feed(trim)), notices=(*drawn.notices, said))
        # `verify` needs the smallest trim in order to draw the questions again.
        copies = {**trim.copies, DRAWN_FROM_FILE: smallest.copies[FEED_FILE]}
        answered.append(replace(trim, question_set=there, copies=copies))
    return _with_shared_questions(drawn, answered)


def _answered_again(sandbox: Sandbox, trims: Sequence[Material]) -> list[Material]:
    """Make a set that was written for the whole feed true of each trim."""
    answered = [replace(trim, question_set=_true_of(trim, sandbox)) for trim in trims]
    return _with_shared_questions(trims[0].question_set, answered)


def _true_of(trim: Material, sandbox: Sandbox) -> QuestionSet:
    question_set, missing_tables = trim.question_set, _info(trim).left_out
    questions, notices = question_set.questions, question_set.notices
    lacking = {q.id: ", ".join(tables) for q in questions if (tables := _needed(q, missing_tables))}
    if not _info(trim).trimmed:
        tagged = [
            q.model_copy(update={"tags": {**q.tags, "left-out": lacking[q.id]}}) if q.id in lacking else q
            for q in questions
        ]
        said = f"{len(lacking)} questions need a file that was left out, and are tagged `left-out`: "
        notices += (said + ", ".join(list(lacking)[:20]),) if lacking else ()
        return replace(question_set, questions=tagged, notices=notices)
    if not any(map(is_computable, questions)):
        raise InputError(
            f"The feed does not fit the budget whole, and the answers of {question_set.name} are fixed: they would not "
            "be true of a trimmed feed. Raise --budget, or use questions that have reference programs."
        )
    possible = (q for q in questions if not (q.answerable and q.id in lacking))
    answered = [recomputed(q, _feed(trim), sandbox) if q.answerable else q for q in possible]
    notices += ("The expected answers were computed again on the trimmed feed.",)
    return replace(question_set, questions=list(filter(None, answered)), notices=notices, answers_recomputed=True)


def _needed(question: Question, tables: Sequence[str]) -> list[str]:
    """Return those of the tables that the question names, or that its reference program reads."""
    read = read_program(question.reference).relations if question.reference and tables else set()
    return [table for table in tables if table in {*question.needs, *read} or f"{table}.txt" in question.question]


def _with_shared_questions(whole: QuestionSet, trims: Sequence[Material]) -> list[Material]:
    """Keep the questions of the whole set that have a clear answer on every trim."""
    shared = set.intersection(*({question.id for question in trim.question_set.questions} for trim in trims))
    if whole.questions and not shared:
        raise InputError("No question has a clear answer on the trimmed feed. Raise the smallest --budget.")
    where = "at every budget of the sweep" if len(trims) > 1 else "on the trimmed feed"
    others = [question.id for question in whole.questions if question.id not in shared]
    return [trim.without(others, f"a clear answer {where}") for trim in trims]


def _feed(material: Material) -> LoadedFeed:
    assert material.feed
    return material.feed


def _info(material: Material) -> FeedInfo:
    assert material.feed_info
    return material.feed_info
