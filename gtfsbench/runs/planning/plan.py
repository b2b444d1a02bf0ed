"""Build a run's plan: the questions to ask, the mode that asks them, and what its folder will record."""

import platform
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from gtfsbench.errors import InputError
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.formats.lists import first_few
from gtfsbench.formats.text import read_text
from gtfsbench.formats.urls import public_url
from gtfsbench.models.exchange import Model, ModelWrapper, Reply, Request
from gtfsbench.models.replay import Replay, repeat_id
from gtfsbench.modes.attempt import Mode
from gtfsbench.modes.recipe_files import is_recipe_file
from gtfsbench.runs.checking.robust import RobustCheck
from gtfsbench.runs.folder import RECIPE_FILE
from gtfsbench.runs.options.settings import Settings
from gtfsbench.runs.planning.questions import Material, file_name
from gtfsbench.runs.records import RunInfo, question_fingerprints
from gtfsbench.sets.catalogue import split_name
from gtfsbench.sets.question import Question, QuestionSet
from gtfsbench.sets.sample import sample_questions

# The packages that shape a result. One that runs a model is recorded only if the run has imported it.
_LIBRARIES = ("gtfsbench", "duckdb", "pandas", "gtfs-kit", "openai")
_ENGINES = ("xllamacpp", "torch", "transformers")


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
    """Give the request this repeat's seed. The step is large, so that nearby values of `--seed` share no sample."""
    return request.model_copy(update={"sample": request.sample + 1_000_003 * (repeat - 1)})


@dataclass(frozen=True)
class Plan:
    """Everything that is needed to carry out a run."""

    info: RunInfo
    question_set: QuestionSet
    questions: Sequence[Question]  # those that were chosen from the set, for all shards
    tasks: Sequence[Task]
    mode: Mode
    model: Model
    files: Mapping[str, bytes]  # to keep in the run's folder, by name
    robust: RobustCheck | None

    def model_for(self, task: Task) -> Model:
        """Return the model to ask for this task, with the seed or the stored replies of its repeat."""
        if isinstance(self.model, Replay):
            return self.model.for_result(task.id)
        return self.model if task.repeat == 1 else _Resampled(self.model, task.repeat)


class Method(NamedTuple):
    """What a mode has set up for a run."""

    mode: Mode
    material: Material
    prompts: str  # the fingerprint of the prompts
    chosen: Mapping[str, object]  # the values that the mode chose for settings that the user left unset


def assemble(settings: Settings, model: Model, sandbox: Sandbox, method: Method) -> Plan:
    """Choose the questions to ask, and describe the run."""
    material = method.material
    question_set, feed = material.question_set, material.feed
    questions = sample_questions(question_set.questions, settings.limit, settings.seed)
    if not questions:
        raise InputError(f"{question_set.name} has no questions.")
    tasks = tasks_of(questions, settings)
    notices = [*material.notices, *question_set.notices]
    notices += [f"Left out for lack of {lack}: {first_few(ids)}." for lack, ids in material.left_out.items()]
    repeats_a_model = settings.repeats > 1 and tasks and not (isinstance(model, Replay) or model.is_baseline)
    if repeats_a_model and not method.mode.request(tasks[0].question).temperature:
        notices.append("The repeats are at temperature 0, so they may all be alike. --temperature samples them.")
    created, stored = datetime.now(UTC), without_paths(settings.model_copy(update=method.chosen))
    info = RunInfo(
        version=version("gtfsbench"),
        created=created.isoformat(timespec="seconds"),
        now=created.isoformat(timespec="minutes") if stored.recipe == "guided" and not stored.now else None,
        settings=stored,
        fingerprints={
            **question_fingerprints(questions),
            **({"feed": feed.fingerprint} if feed else {}),
            "prompts": method.prompts,
            "model": model.fingerprint(),
        },
        planned=len(tasks),
        model_title=_model_name(model.title()),
        is_baseline=model.is_baseline,
        feed=material.feed_info,
        answers_recomputed=question_set.answers_recomputed,
        left_out=material.left_out,
        notices=tuple(dict.fromkeys(_with_file_names(text, settings) for text in notices)),
        caveats=question_set.caveats,
        floors=question_set.floors,
        is_replay=isinstance(model, Replay),
        set_version=question_set.version,
        libraries=_library_versions(),
    )
    files = dict(material.copies)
    if settings.recipe and is_recipe_file(settings.recipe):
        files[RECIPE_FILE] = read_text(Path(settings.recipe).expanduser(), notices=[]).encode()
    robust = RobustCheck(sandbox, feed, questions, settings) if settings.robust else None
    return Plan(info, question_set, questions, tasks, method.mode, model, files, robust)


def without_paths(settings: Settings) -> Settings:
    """Replace each path in the settings with its file's name, so that a run can be shared."""
    update = {"model": _model_name(settings.model), "teacher": settings.teacher and _model_name(settings.teacher)}
    if settings.feed:
        update["feed"] = public_url(settings.feed) if "://" in settings.feed else file_name(settings.feed)
    if not split_name(settings.set)[0] and Path(settings.set).expanduser().exists():
        update["set"] = file_name(settings.set)
    if settings.recipe and is_recipe_file(settings.recipe):
        update["recipe"] = file_name(settings.recipe)
    return settings.model_copy(update=update)


def _model_name(name: str) -> str:
    kind, _, source = name.partition(":")
    is_path = kind in ("embedded", "local", "hf", "replay") and source and Path(source).expanduser().exists()
    return f"{kind}:{file_name(source)}" if is_path else name


def _with_file_names(notice: str, settings: Settings) -> str:
    for given in filter(None, (settings.set, settings.feed)):
        if (path := Path(given).expanduser()).is_absolute():
            notice = notice.replace(str(path), path.name)
    return notice


def _library_versions() -> dict[str, str]:
    names = [*_LIBRARIES, *(name for name in _ENGINES if name in sys.modules)]
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def tasks_of(questions: Sequence[Question], settings: Settings) -> list[Task]:
    """List the shard's tasks, one repeat after another, so that an unfinished run has whole repeats."""
    if settings.shard:
        questions = questions[settings.shard[0] - 1 :: settings.shard[1]]
    tasks = [Task(repeat_id(q.id, repeat), q, repeat) for repeat in range(1, settings.repeats + 1) for q in questions]
    ids = {question.id for question in questions}
    if clash := next((task.id for task in tasks[len(questions) :] if task.id in ids), None):
        raise InputError(f"{clash} is the id of a question, and --repeats needs it for a repeat. Rename the question.")
    return tasks
