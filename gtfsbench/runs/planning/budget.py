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
from gtfsbench.feed.trimming.trim import BudgetTooSmall, Trimmed, trim_feed
from gtfsbench.grounding.program.read import read_program
from gtfsbench.models.exchange import Model, ModelWrapper
from gtfsbench.models.replay import Replay
from gtfsbench.modes.zs import ZsMode, ZsRecipe, open_zs_recipe
from gtfsbench.record import digest
from gtfsbench.runs.options.settings import Settings
from gtfsbench.runs.planning.questions import (
    Material,
    about_feed,
    generated_set,
    load_chosen_feed,
    open_material,
    with_files,
)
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


@dataclass(frozen=True)
class _Trim:
    trimmed: Trimmed
    material: Material

    @property
    def feed(self) -> LoadedFeed:
        assert self.material.feed
        return self.material.feed


# A set, and each of its questions as answered on one trim, or None where it has no clear answer there.
_Answered = tuple[QuestionSet, Sequence[Question | None]]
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
    draw = None
    if not own_set and needs_feed(settings.set):
        draw = partial(generated_set, settings)
        whole = about_feed(QuestionSet(settings.set, (), ("ps", "zs")), load_chosen_feed(settings), settings.feed)
    else:
        whole = open_material(settings, own_set)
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
        _fitted[key] = _fit(whole, sorted(budgets), list(modes.values()), draw, sandbox, settings.seed)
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
    return _Budget(tokens, model.title() if has_own_tokenizer else "cl100k_base", model.count_tokens)


def _fit(
    whole: Material,
    budgets: Sequence[_Budget],
    modes: Sequence[Callable[[Mapping[str, str]], ZsMode]],
    draw: Callable[[LoadedFeed], QuestionSet] | None,
    sandbox: Sandbox,
    seed: int,
) -> dict[_Budget, Material]:
    """Trim the feed for each budget, and trim further wherever the longest zero-shot prompt does not fit."""
    overheads = dict.fromkeys(budgets, _OVERHEAD)
    while True:
        trims = [_trim(whole, budget, overheads[budget], seed) for budget in budgets]
        sets = (
            _drawn_once(draw, trims, sandbox) if draw else [_made_true(whole.question_set, t, sandbox) for t in trims]
        )
        fitted = {}
        for budget, trim, question_set in zip(budgets, trims, _shared_questions(sets), strict=True):
            files = trim.trimmed.files
            longest = max(mode(files).longest_prompt(question_set.questions, budget.count_tokens) for mode in modes)
            if longest <= budget.tokens:
                fitted[budget] = _material(trim, question_set, budget, longest)
            else:
                overheads[budget] = max(overheads[budget] + 1, longest - trim.trimmed.tokens)
        if len(fitted) == len(budgets):
            return fitted


def _trim(whole: Material, budget: _Budget, overhead: int, seed: int) -> _Trim:
    assert whole.feed
    try:
        trimmed = trim_feed(whole.feed, budget.tokens - overhead, count_tokens=budget.count_tokens, seed=seed)
    except BudgetTooSmall as error:
        raise InputError(
            f"A budget of {budget.tokens} tokens is too small for one whole trip of this feed and a question. "
            f"Use --budget {error.least + overhead} or more."
        ) from None
    return _Trim(trimmed, with_files(whole, trimmed.files))


def _material(trim: _Trim, question_set: QuestionSet, budget: _Budget, longest: int) -> Material:
    material, trimmed = trim.material, trim.trimmed
    assert material.feed_info
    recorded = {
        "trimmed": trimmed.dropped_rows,
        "left_out": trimmed.left_out,
        "trips": trimmed.rows.get("trips", 0),
        "whole_trips": trimmed.whole_trips,
        "tokens": trimmed.tokens,
        "prompt_tokens": longest,
        "tokenizer": budget.tokenizer,
    }
    info, notices = material.feed_info.model_copy(update=recorded), (*material.notices, *trimmed.notices)
    return replace(material, question_set=question_set, feed_info=info, notices=notices)


def _drawn_once(draw: Callable[[LoadedFeed], QuestionSet], trims: Sequence[_Trim], sandbox: Sandbox) -> list[_Answered]:
    """Draw questions from the smallest trim, and compute their answers on each of the others."""
    smallest = min(trims, key=lambda trim: (trim.trimmed.rows.get("trips", 0), trim.trimmed.characters))
    drawn = draw(smallest.feed)
    if len({trim.feed.fingerprint for trim in trims}) > 1:
        said = f"The questions were drawn from the sweep's smallest trim, of {smallest.trimmed.tokens:,} tokens."
        drawn = replace(drawn, notices=(*drawn.notices, said))

    def answered(question: Question, trim: _Trim) -> Question | None:
        if trim.feed.fingerprint == smallest.feed.fingerprint:
            return question
        if not question.answerable:  # a table that the smallest trim lacks may hold its answer
            return question if set(trim.trimmed.left_out) >= set(smallest.trimmed.left_out) else None
        return recomputed(question, trim.feed, sandbox)

    return [(drawn, [answered(question, trim) for question in drawn.questions]) for trim in trims]


def _made_true(question_set: QuestionSet, trim: _Trim, sandbox: Sandbox) -> _Answered:
    """Make a set that was written for the whole feed true of the trimmed one."""
    questions, left_out = question_set.questions, trim.trimmed.left_out
    if not trim.trimmed.dropped_rows:
        lacking = {q.id: ", ".join(tables) for q in questions if (tables := _needed(q, left_out))}
        tagged = [
            q.model_copy(update={"tags": {**q.tags, "left-out": lacking[q.id]}}) if q.id in lacking else q
            for q in questions
        ]
        ids = ", ".join(list(lacking)[:20])
        said = [f"{len(lacking)} questions need a file that was left out, and are tagged `left-out`: {ids}"]
        return replace(question_set, notices=(*question_set.notices, *(said if lacking else ()))), tagged
    if not any(map(is_computable, questions)):
        raise InputError(
            f"The feed does not fit the budget whole, and the answers of {question_set.name} are fixed: they would not "
            "be true of a trimmed feed. Raise --budget, or use questions that have reference programs."
        )
    answered = [
        q if not q.answerable else None if _needed(q, left_out) else recomputed(q, trim.feed, sandbox)
        for q in questions
    ]
    notices = (*question_set.notices, "The expected answers were computed again on the trimmed feed.")
    return replace(question_set, notices=notices, answers_recomputed=True), answered


def _needed(question: Question, tables: Sequence[str]) -> list[str]:
    """Return those of the tables that the question names, or that its reference program reads."""
    read = read_program(question.reference).relations if question.reference and tables else set()
    return [table for table in tables if table in {*question.needs, *read} or f"{table}.txt" in question.question]


def _shared_questions(answered: Sequence[_Answered]) -> list[QuestionSet]:
    """Keep the questions that have a clear answer on every trim."""
    rows = list(zip(*(questions for _, questions in answered), strict=True))
    kept = [row for row in rows if all(row)]
    if rows and not kept:
        raise InputError("No question has a clear answer on the trimmed feed. Raise the smallest --budget.")
    where = "at some budget of the sweep" if len(answered) > 1 else "on the trimmed feed"
    said = [f"{len(rows) - len(kept)} questions were left out, as they have no clear answer {where}."]
    return [
        replace(each, questions=[row[at] for row in kept], notices=(*each.notices, *(said if kept != rows else ())))
        for at, (each, _) in enumerate(answered)
    ]
