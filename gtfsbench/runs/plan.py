"""From settings to a plan: the questions, the feed, and the mode that will ask them. No model is called."""

import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grading.verdict import Expected
from gtfsbench.models.exchange import Model, ModelWrapper, Reply, Request
from gtfsbench.models.replay import Replay, repeat_id
from gtfsbench.modes.attempt import Mode, Sampling
from gtfsbench.modes.mcq.mode import McqMode
from gtfsbench.modes.ps.catalogue import open_recipe
from gtfsbench.modes.ps.mode import PsMode
from gtfsbench.modes.ps.recipe import RecipeOptions
from gtfsbench.modes.zs import ZsMode
from gtfsbench.record import digest
from gtfsbench.runs.feed import as_programs_see
from gtfsbench.runs.options import FIELDS, OPTIONS, Settings, flag
from gtfsbench.runs.records import RunInfo
from gtfsbench.runs.replay import check_replay, replayed_part
from gtfsbench.sets.augment import augment
from gtfsbench.sets.catalogue import DEFAULT_COUNT, needs_feed, open_set, split_name
from gtfsbench.sets.question import Question, QuestionSet
from gtfsbench.sets.sample import sample_questions

if TYPE_CHECKING:
    from gtfsbench.runs.robust import RobustCheck

# The packages that shape a result, beyond those of an extra that the run has imported.
_LIBRARIES = ("gtfsbench", "duckdb", "pandas", "gtfs-kit", "openai")
_EXTRAS = {"llama_cpp": "llama-cpp-python", "torch": "torch", "transformers": "transformers"}
_REFERENCES_USE_VIEWS = ("gtfs-queries", "gtfs-everyday")
# Generating a set can take minutes, and a sweep asks for the same one for each model and recipe.
_generated: dict[object, QuestionSet] = {}


class Task(NamedTuple):
    """One repeat of one question."""

    id: str
    question: Question
    repeat: int


class _Resampled(ModelWrapper):
    """Gives a later repeat its own seeds, and so its own entries in the cache."""

    def __init__(self, model: Model, repeat: int) -> None:
        super().__init__(model)
        self._repeat = repeat

    async def reply(self, request: Request) -> Reply:
        return await self.model.reply(resampled(request, self._repeat))


def resampled(request: Request, repeat: int) -> Request:
    """The request as this repeat sends it. The step is large, so that nearby values of `--seed` share no sample."""
    return request.model_copy(update={"sample": request.sample + 1_000_003 * (repeat - 1)})


@dataclass(frozen=True)
class Plan:
    """Everything that is needed to carry out a run."""

    info: RunInfo
    question_set: QuestionSet
    tasks: Sequence[Task]
    mode: Mode
    model: Model
    robust: "RobustCheck | None" = None

    def model_for(self, task: Task) -> Model:
        """The model as this task asks it."""
        if isinstance(self.model, Replay):
            return self.model.for_result(task.id)
        return self.model if task.repeat == 1 else _Resampled(self.model, task.repeat)


def plan_run(
    settings: Settings,
    model: Model,
    sandbox: Sandbox,
    *,
    teacher: Model | None = None,
    own_set: QuestionSet | None = None,
) -> Plan:
    """Open the set and the feed, choose the questions, and set up the mode."""
    _check(settings)
    question_set, feed = _open(settings, own_set)
    feed_notices = feed.notices if feed else ()
    published = isinstance(model, Replay) and model.published
    if isinstance(model, Replay) and published:
        question_set = replayed_part(question_set, model)
    sample = settings.seed if settings.temperature else None
    hard_cap = True if settings.max_tokens else None
    sampling = Sampling(
        temperature=settings.temperature, max_tokens=settings.max_tokens, hard_cap=hard_cap, sample=sample
    )
    mode: Mode
    chosen: dict[str, object] = {}
    if feed and settings.feed and "://" in settings.feed:
        chosen["feed"] = feed.source  # the URL without its credentials
    if settings.mode == "mcq":
        whole_set = question_set
        if settings.augment or settings.rotate:
            question_set = augment(question_set, none=settings.augment, rotate=settings.rotate)
        names = ("recipe", "shots", "seed", "logprobs", "style", "selector", "temperature", "max_tokens")
        mode = mcq = McqMode(whole_set, model, teacher=teacher, **{name: getattr(settings, name) for name in names})
        question_set = replace(question_set, notices=(*question_set.notices, *mcq.notices))
        chosen |= {"recipe": mcq.recipe, "shots": mcq.shots}
        prompts = mcq.fingerprint
    elif settings.mode == "zs" or settings.budget:
        from gtfsbench.runs.budget import UNLIMITED, fit, zero_shot_budget

        if feed is None:
            raise Mismatch(f"{question_set.name} has no feed to trim. Drop --budget.")
        budget = settings.budget or UNLIMITED
        if settings.mode == "zs" and not published:  # published replies are about the whole feed
            budget = zero_shot_budget(settings.budget, model, settings.max_tokens)
        generate = partial(_open_named, settings) if not own_set and needs_feed(settings.set) else None
        feed, question_set, files = fit(
            feed, question_set, budget, model, sandbox, seed=settings.seed, generate=generate
        )
        mode = ZsMode(files, question_set.prompts, sampling)
        chosen["budget"], prompts = None if budget == UNLIMITED else budget, mode.fingerprint
    if settings.mode == "ps":
        recipe_name = settings.recipe or ("assisted" if feed else "paper")
        raw = settings.tables == "raw"
        if raw and feed is None:
            raise Mismatch(f"{question_set.name} has no feed, and so no tables. Drop --tables.")
        if raw and model.name == "baseline:reference" and split_name(settings.set)[0] in _REFERENCES_USE_VIEWS:
            raise Mismatch(f"The reference programs of {question_set.name} use the views. Drop --tables raw.")
        chosen_parts = (settings.language, settings.shots, settings.without)
        recipe = open_recipe(RecipeOptions(recipe_name, feed, question_set.prompts, *chosen_parts, raw=raw))
        sampling = sampling.model_copy(update={"max_tokens": settings.max_tokens or question_set.max_tokens})
        now = datetime.fromisoformat(settings.now) if settings.now else None
        mode = PsMode(
            recipe, sandbox, feed and as_programs_see(feed, settings), settings.timeout, sampling=sampling, now=now
        )
        chosen |= {"recipe": recipe_name, "language": recipe.language, "shots": recipe.shots}
        prompts = recipe.fingerprint

    questions = question_set.questions
    if settings.limit:
        questions = sample_questions(questions, settings.limit, settings.seed)
    if not questions:
        raise InputError(f"{question_set.name} has no questions.")
    fingerprints = {
        **_fingerprints(questions),
        **({"feed": feed.fingerprint} if feed else {}),
        "prompts": prompts,
        "model": model.fingerprint(),
    }
    robust = _robust_check(settings, mode, feed, questions) if isinstance(mode, PsMode) and settings.robust else None
    if settings.shard:
        questions = questions[settings.shard[0] - 1 :: settings.shard[1]]
    tasks = _tasks(questions, settings.repeats)
    notices = [*feed_notices, *question_set.notices]
    if settings.repeats > 1 and tasks and not (isinstance(model, Replay) or model.is_baseline):
        if not mode.request(tasks[0].question).temperature:
            notices.append("The repeats are at temperature 0, so they may all be alike. --temperature samples them.")
    elif isinstance(model, Replay) and model.replies:
        notices += check_replay(model, [task.id for task in tasks], partial=bool(settings.limit or settings.shard))
    info = RunInfo(
        version=version("gtfsbench"),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        settings=settings.model_copy(update=chosen),
        fingerprints=fingerprints,
        planned=len(tasks),
        model_title=model.title(),
        is_baseline=model.is_baseline,
        feed_source=feed.source if feed else None,
        answers_recomputed=question_set.answers_recomputed,
        notices=tuple(dict.fromkeys(notices)),
        caveats=question_set.caveats,
        floors=question_set.floors,
        is_replay=isinstance(model, Replay),
        set_version=question_set.version,
        libraries=_library_versions(),
    )
    return Plan(info, question_set, tasks, mode, model, robust)


def _library_versions() -> dict[str, str]:
    names = [*_LIBRARIES, *(name for module, name in _EXTRAS.items() if module in sys.modules)]
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def _tasks(questions: Sequence[Question], repeats: int) -> list[Task]:
    """Every question once, then every question again, so that an unfinished run has whole repeats."""
    tasks = [Task(repeat_id(q.id, repeat), q, repeat) for repeat in range(1, repeats + 1) for q in questions]
    ids = {question.id for question in questions}
    if clash := next((task.id for task in tasks[len(questions) :] if task.id in ids), None):
        raise InputError(f"{clash} is the id of a question, and --repeats needs it for a repeat. Rename the question.")
    return tasks


def _check(settings: Settings) -> None:
    """Refuse settings that contradict the mode or each other."""
    for name, value in settings:
        if settings.mode not in (modes := OPTIONS[name].modes) and value != FIELDS[name].default:
            raise InputError(
                f"{flag(name)} has no effect with --mode {settings.mode}. It is for {' and '.join(modes)}."
            )
    if settings.shots and "examples" in settings.without:
        raise InputError("--shots asks for examples, and --without examples for none. Drop one of them.")
    if settings.shard and not 1 <= settings.shard[0] <= settings.shard[1]:
        raise InputError("--shard I/N counts from 1: the first of three is 1/3.")


def _open(settings: Settings, own_set: QuestionSet | None) -> tuple[QuestionSet, LoadedFeed | None]:
    """The set, and the feed that its answers are true of."""
    generated = not own_set and needs_feed(settings.set)
    if generated and settings.mode == "mcq":
        raise Mismatch(f"{settings.set} has no options, so it is for --mode ps or zs.")
    feed = _load(settings.feed) if generated or settings.feed else None
    if generated and (settings.mode == "zs" or settings.budget):  # its questions are drawn once the feed is trimmed
        return QuestionSet(settings.set, (), ("ps", "zs")), feed
    question_set = own_set or _open_named(settings, feed)
    if settings.mode not in question_set.modes:
        raise Mismatch(f"{question_set.name} is for --mode {' or '.join(question_set.modes)}, not {settings.mode}.")
    if settings.mode == "mcq" or not question_set.uses_feed:
        if feed:
            raise InputError(f"{question_set.name} is not about a feed. Drop --feed.")
        return question_set, None
    if question_set.feed is None:
        return question_set, feed or _load(None)
    if settings.gold == "published" and (settings.mode == "zs" or settings.budget or settings.robust):
        # The references give our answers. On another feed they would take the place of the authors' own.
        fixed = [question.model_copy(update={"reference": None}) for question in question_set.questions]
        question_set = replace(question_set, questions=fixed)
    own_feed = _load(question_set.feed)
    if feed and feed.fingerprint != own_feed.fingerprint:
        raise InputError(f"The answers of {question_set.name} are true only of its own feed. Drop --feed.")
    return question_set, feed or own_feed


def _open_named(settings: Settings, feed: LoadedFeed | None) -> QuestionSet:
    count = max(DEFAULT_COUNT, settings.limit or 0)
    key = (settings.set, feed and feed.database, settings.seed, count)
    question_set = _generated.get(key) or open_set(
        settings.set, gold=settings.gold, feed=feed, seed=settings.seed, count=count, mode=settings.mode
    )
    if needs_feed(settings.set):
        _generated[key] = question_set
    return question_set


def _load(source: str | Path | None) -> LoadedFeed:
    from gtfsbench.feed.loading.load import load_feed

    return load_feed(source)


def _fingerprints(questions: Sequence[Question]) -> dict[str, str]:
    answer_fields = set(Expected.model_fields)
    return {
        "questions": digest([digest([q.id, q.question, q.options, q.cue]) for q in questions]),
        "answers": digest([q.model_dump_json(include=answer_fields, exclude_defaults=True) for q in questions]),
    }


def _robust_check(
    settings: Settings, mode: PsMode, feed: LoadedFeed | None, questions: Sequence[Question]
) -> "RobustCheck":
    from gtfsbench.runs.robust import RobustCheck
    from gtfsbench.sets.references import is_computable

    if feed is None or not any(map(is_computable, questions)):
        raise InputError("--robust compares with reference programs on a feed, and these questions have none.")
    return RobustCheck(mode, feed, questions, settings)
