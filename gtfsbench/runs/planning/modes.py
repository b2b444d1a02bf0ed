"""Turn a run's settings into a plan. Each mode has a function that sets it up."""

from collections.abc import Sequence
from dataclasses import replace

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.models.exchange import Model
from gtfsbench.models.replay import Replay
from gtfsbench.modes.attempt import Sampling
from gtfsbench.modes.mcq.mode import McqMode
from gtfsbench.modes.ps.catalogue import open_recipe
from gtfsbench.modes.ps.guided import default_recipe
from gtfsbench.modes.ps.mode import PsMode
from gtfsbench.modes.ps.recipe import RecipeOptions
from gtfsbench.modes.zs import ZsMode, open_zs_recipe
from gtfsbench.runs.feed import as_programs_see
from gtfsbench.runs.options.settings import FIELDS, OPTIONS, Settings, flag
from gtfsbench.runs.planning.plan import Method, Plan, assemble
from gtfsbench.runs.planning.questions import Material, open_material, rewritten
from gtfsbench.runs.planning.replay import RunReplay, check_replay, plan_stored_run, replayed_part
from gtfsbench.sets.augment import augment
from gtfsbench.sets.catalogue import split_name
from gtfsbench.sets.question import QuestionSet

_REFERENCES_USE_VIEWS = ("gtfs-queries", "gtfs-everyday")


def plan_run(
    settings: Settings,
    model: Model,
    sandbox: Sandbox,
    *,
    teacher: Model | None = None,
    own_set: QuestionSet | None = None,
    peers: Sequence[tuple[Settings, Model]] = (),
) -> Plan:
    """Open the set and the feed, set up the mode, and choose the questions.

    `peers` are the runs of the same sweep that trim this feed, which must all get the same questions.
    """
    _check(settings)
    if isinstance(model, RunReplay):
        return plan_stored_run(settings, model, sandbox)
    if settings.mode == "zs" or settings.budget:
        from gtfsbench.runs.planning.budget import open_trimmed  # most runs need no trimming, which is slow to import

        material, budget = open_trimmed(settings, model, sandbox, own_set, peers)
        settings = settings.model_copy(update={"budget": budget})
    else:
        material = open_material(settings, own_set)
    if isinstance(model, Replay) and model.published:
        material = replayed_part(material, model)
    elif material.question_set.feed and not material.files:  # the authors' own programs need the files as published
        material = rewritten(material)
    if settings.mode == "ps":
        method = _program_synthesis(settings, material, model, sandbox)
    elif settings.mode == "zs":
        method = _zero_shot(settings, material)
    else:
        method = _multiple_choice(settings, material.question_set, model, teacher)
    plan = assemble(settings, model, sandbox, method)
    if isinstance(model, Replay) and model.replies:
        notices = check_replay(model, [task.id for task in plan.tasks], partial=bool(settings.limit or settings.shard))
        return replace(plan, info=plan.info.model_copy(update={"notices": (*plan.info.notices, *notices)}))
    return plan


def _program_synthesis(settings: Settings, material: Material, model: Model, sandbox: Sandbox) -> Method:
    feed, question_set = material.feed, material.question_set
    is_published = isinstance(model, Replay) and model.published  # those replies answered the paper's prompts
    name = settings.recipe or ("paper" if is_published or not feed else default_recipe(settings.model))
    raw = settings.tables == "raw"
    if raw and feed is None:
        raise Mismatch(f"{question_set.name} has no feed, and so no tables. Drop --tables.")
    if raw and model.name == "baseline:reference" and split_name(settings.set)[0] in _REFERENCES_USE_VIEWS:
        raise Mismatch(f"The reference programs of {question_set.name} use the views. Drop --tables raw.")
    parts = (settings.language, settings.shots, settings.without)
    recipe = open_recipe(RecipeOptions(name, feed, question_set.prompts, *parts, raw=raw))
    seen, sampling = feed and as_programs_see(feed, settings), _sampling(settings, question_set.max_tokens)
    mode = PsMode(recipe, sandbox, seen, settings.timeout, sampling=sampling, now=settings.moment)
    chosen = {"recipe": name, "language": recipe.language, "shots": recipe.shots}
    return Method(mode, material, recipe.fingerprint, chosen)


def _zero_shot(settings: Settings, material: Material) -> Method:
    recipe = open_zs_recipe(settings.recipe, settings.shots)
    mode = ZsMode(material.files, recipe, _sampling(settings), settings.moment)
    chosen = {"recipe": settings.recipe or "plain", "shots": recipe.shots}
    return Method(mode, material, recipe.fingerprint, chosen)


def _multiple_choice(settings: Settings, whole_set: QuestionSet, model: Model, teacher: Model | None) -> Method:
    question_set = augment(whole_set, none=settings.augment, rotate=settings.rotate)
    names = {"recipe", "shots", "seed", "logprobs", "style", "selector", "temperature", "max_tokens"}
    mode = McqMode(whole_set, model, teacher=teacher, **settings.model_dump(include=names))
    material = Material(replace(question_set, notices=(*question_set.notices, *mode.notices)))
    return Method(mode, material, mode.fingerprint, {"recipe": settings.recipe or mode.recipe, "shots": mode.shots})


def _sampling(settings: Settings, default_cap: int | None = None) -> Sampling:
    return Sampling(
        temperature=settings.temperature,
        max_tokens=settings.max_tokens or default_cap,
        hard_cap=True if settings.max_tokens else None,
        sample=settings.seed if settings.temperature else None,
    )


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
