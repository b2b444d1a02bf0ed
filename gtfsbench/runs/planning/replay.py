"""Plan a run whose replies were made elsewhere: a file of replies, a benchmark's published ones, or a stored run."""

import asyncio
from dataclasses import replace
from pathlib import Path

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.formats.lists import first_few
from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.models.replay import Replay, StoredReplies, read_replay, replayed_folder
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.runs.checking.rerun import Rerunner
from gtfsbench.runs.folder import DRAWN_FROM_FILE, FEED_FILE, RECIPE_FILE, Run
from gtfsbench.runs.options.settings import FIELDS, Settings, flag
from gtfsbench.runs.planning.plan import Method, Plan, assemble, without_paths
from gtfsbench.runs.planning.questions import Material
from gtfsbench.sets.question import Question, QuestionSet

# The settings that may differ from those of a replayed run. The others decided what its model was asked.
_MAY_CHANGE = ("model", "limit", "timeout", "robust")


class RunReplay(Replay):
    """The replies of a stored run."""

    def __init__(self, run: Run) -> None:
        self.run, self.results = run, {result.id: result for result in run.results()}
        replies = {id: [attempt.reply for attempt in result.attempts] for id, result in self.results.items()}
        super().__init__(f"replay:{run.path.resolve().name}", replies)


def open_replay(name: str, settings: Settings) -> Replay:
    """Open `replay:FILE`, `replay:RUN`, or `replay:NAME` for replies that a benchmark's authors published."""
    from gtfsbench.sets.official.replies import published_replies

    source = name.removeprefix("replay:")
    if folder := replayed_folder(name):
        return RunReplay(Run(folder))
    if replies := published_replies(source, settings.mode):
        return Replay(name, {id: [Reply(text=text)] for id, text in replies.items()}, published=True)
    return read_replay(Path(source).expanduser(), settings.encoding)


class _StoredMode:
    """Gives each question its stored conversation, with the programs found and run again."""

    def __init__(self, replay: RunReplay, rerunner: Rerunner) -> None:
        self._results, self._rerunner = replay.results, rerunner

    def request(self, question: Question) -> Request:
        result = self._results.get(question.id)
        return result.attempts[0].request if result else Request(messages=())

    async def solve(self, question: Question, model: Model) -> Solution:
        assert isinstance(model, StoredReplies)
        if result := self._results.get(model.result_id):
            return await asyncio.to_thread(self._rerunner.solution, result)
        request = self.request(question)
        return Solution(attempts=(Attempt(request=request, reply=await model.reply(request)),))


def plan_stored_run(given: Settings, replay: RunReplay, sandbox: Sandbox) -> Plan:
    """Plan the replay of a run, on the questions and the feed that its folder holds."""
    run, stored = replay.run, replay.run.info
    changed: dict[str, object] = {}
    for name, value in without_paths(given):
        old = getattr(without_paths(stored.settings), name)
        if name in _MAY_CHANGE and value != FIELDS[name].default:
            changed[name] = value
        elif name != "feed" and value not in (FIELDS[name].default, old):
            error = Mismatch if name == "mode" else InputError
            raise error(f"{replay.name} was made with another {flag(name)}, which a replay cannot change. Drop it.")
    settings = run.settings_of_questions().model_copy(update=changed)
    rerunner = Rerunner(run, sandbox, given.feed, settings)
    question_set = QuestionSet(
        settings.set,
        run.questions(),
        (settings.mode,),
        answers_recomputed=bool(stored.answers_recomputed),
        caveats=stored.caveats,
        floors=stored.floors,
        version=stored.set_version,
    )
    names = (FEED_FILE, DRAWN_FROM_FILE, RECIPE_FILE)
    copies = {name: (run.path / name).read_bytes() for name in names if (run.path / name).exists()}
    material = Material(
        question_set, rerunner.feed, stored.feed, stored.notices, copies=copies, left_out=stored.left_out
    )
    # The recipe is set only after `assemble` has read the settings, which would look for the original recipe file.
    chosen = {"recipe": settings.recipe, "base_url": None}
    method = Method(_StoredMode(replay, rerunner), material, stored.fingerprints.get("prompts", ""), chosen)
    plan = assemble(settings.model_copy(update={"recipe": None}), replay, sandbox, method)
    kept = {"now": stored.now, "is_baseline": stored.is_baseline, "sandbox": stored.sandbox and sandbox.backend}
    return replace(plan, info=plan.info.model_copy(update=kept))


def replayed_part(material: Material, replay: Replay) -> Material:
    """Keep the questions that a set's authors published replies for."""
    questions = material.question_set.questions
    missing = [question.id for question in questions if question.id not in replay.replies]
    if len(missing) == len(questions):
        home = next(iter(replay.replies)).partition("/")[0]
        raise Mismatch(f"{replay.name} has no replies for {material.question_set.name}. Use --set {home}.")
    return material.without(missing, "a published reply")


def check_replay(replay: Replay, ids: list[str], *, partial: bool) -> list[str]:
    """Return notices of the ids that only the run or only the replay has. A `partial` run asks part of its set."""
    missing = [result_id for result_id in ids if not replay.replies.get(result_id)]
    if len(missing) == len(ids):
        raise InputError(
            f"{replay.title()} has no reply for any question of this run: it has ids such as "
            f"{next(iter(replay.replies))}, and the run such as {ids[0]}. "
            "Give the same --set, --feed, --seed and --limit as for --export-prompts."
        )
    asked = set(ids)
    unused = [result_id for result_id in replay.replies if result_id not in asked]
    for result_id in unused:
        question_id, _, repeat = result_id.rpartition("#")
        if question_id in asked and repeat.isdecimal():
            raise InputError(
                f"{replay.title()} has {repeat} replies or more for {question_id}. Keep one, or give --repeats."
            )
    notices = []
    if missing:
        notices.append(f"The replay has no reply for {first_few(missing)}. They are left out of the accuracy.")
    if unused and not partial:
        notices.append(f"The replay's replies for {first_few(unused)} match no question of this run.")
    return notices
