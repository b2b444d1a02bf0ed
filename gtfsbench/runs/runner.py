"""Carrying out a plan: many questions at once, each result on disk as it arrives."""

import asyncio
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.models.prices import Prices
from gtfsbench.modes.mcq.mode import McqMode
from gtfsbench.modes.ps.mode import PsMode
from gtfsbench.record import digest
from gtfsbench.runs.folder import Run, RunWriter, locked, write_info, writing
from gtfsbench.runs.plan import Plan, Task
from gtfsbench.runs.records import Result, RunInfo, Settings
from gtfsbench.runs.results import graded
from gtfsbench.sets.references import is_computable
from gtfsbench.terminal import notice, progress

_LATER_SETTINGS = ("repeats", "params", "reasoning_effort", "tables", "now")
_CHANGED = {
    "questions": "the questions",
    "answers": "the expected answers",
    "feed": "the feed's content",
    "prompts": "the prompts",
    "model": "the model's weights, endpoint or replayed replies",
}


@dataclass
class _Tally:
    """What the progress bar shows, and what `--max-cost` watches."""

    answered: set[str] = field(default_factory=set)
    correct: int = 0
    api_errors: int = 0
    cost: float = 0.0
    dearest: float = 0.0
    unpriced: int = 0
    new: int = 0
    in_flight: int = 0
    began: float = field(default_factory=time.monotonic)

    def add(self, result: Result) -> None:
        if result.outcome != "api-error":
            self.answered.add(result.id)
            self.unpriced += result.cost is None
        self.correct += result.outcome == "correct"
        self.cost += result.cost or 0
        self.dearest = max(self.dearest, result.cost or 0)

    def status(self, *, priced: bool) -> str:
        parts = [f"{self.correct}/{len(self.answered)} correct ({self.correct / max(len(self.answered), 1):.0%})"]
        parts.append(f"{self.new / max(time.monotonic() - self.began, 1e-3):.2f}/s")
        parts += [f"cost {self.cost:.4f}"] * priced + [f"{self.api_errors} API errors"] * bool(self.api_errors)
        return ", ".join(parts)


def default_folder(info: RunInfo) -> Path:
    """A name that only the same run gets, so that repeating a command resumes it."""
    settings = info.settings
    words = (settings.mode, Path(settings.set).stem if Path(settings.set).suffix else settings.set, settings.model)
    name = "-".join(re.sub(r"[^\w.]+", "-", word)[-40:].strip("-") for word in (*words, settings.recipe or "") if word)
    # A setting that was added later counts only when it is set, so that earlier runs keep their folders.
    unset = {name for name in _LATER_SETTINGS if getattr(settings, name) == Settings.model_fields[name].default}
    stored = settings.model_dump(exclude=unset)
    return Path(f"{name}-{digest([stored, info.fingerprints])[:8]}")


def unanswered_questions(plan: Plan, out: Path) -> list[Task]:
    """The questions that a run in `out` would still ask."""
    answered = _resume(plan, out).answered
    return [task for task in plan.tasks if task.id not in answered]


async def carry_out(
    plan: Plan,
    out: Path,
    *,
    concurrency: int | None = None,
    prices: Prices | None = None,
    max_cost: float | None = None,
    on_result: Callable[[Result], None] | None = None,
) -> Run:
    """Ask what `out` has no answer to yet. The run is intact however this ends."""
    with locked(out):
        tally = _resume(plan, out)
        questions = [task for task in plan.tasks if task.id not in tally.answered]
        if tally.answered:
            notice(f"{out} already has {len(tally.answered)} of its {len(plan.tasks)} results.")
        if max_cost is not None and tally.unpriced:
            notice(f"--max-cost does not count the {tally.unpriced} results that were stored without prices.")
        _record(plan, out, asking=bool(questions))
        if questions:
            if isinstance(plan.mode, McqMode):
                await plan.mode.prepare([task.question for task in questions])
            with writing(out) as writer, progress(f"Asking {len(questions)} questions", len(questions)) as advance:

                def show(result: Result) -> None:
                    advance(status=tally.status(priced=prices is not None))
                    if on_result:
                        on_result(result)

                asking = _Asking(plan, iter(questions), writer, tally, prices, max_cost, show)
                await asking.run(min(concurrency or plan.model.concurrency, len(questions)))
            if tally.new < len(questions):
                notice(f"Stopped at a cost of {tally.cost:.4f}, to stay within --max-cost. Raise it to go on.")
        run = Run(out)
        if plan.question_set.write_submission:
            answers = {result.id: result.answer for result in run.results(attempts=False) if result.repeat == 1}
            plan.question_set.write_submission(answers, out / "submission.jsonl")
            notice(f"The submission file is {out / 'submission.jsonl'}.")
    return run


@dataclass
class _Asking:
    plan: Plan
    queue: Iterator[Task]
    writer: RunWriter
    tally: _Tally
    prices: Prices | None
    max_cost: float | None
    show: Callable[[Result], None]

    async def run(self, workers: int) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(workers):
                    group.create_task(self._work())
        except* (GtfsbenchError, OSError) as errors:
            raise errors.exceptions[0] from None

    async def _work(self) -> None:
        tally = self.tally
        while await self._affordable() and (question := next(self.queue, None)):
            tally.in_flight += 1
            result = await self._answer(question)
            self.writer.add(result)
            tally.in_flight -= 1
            tally.new += 1
            tally.api_errors += result.outcome == "api-error"
            tally.add(result)
            self.show(result)
            await asyncio.sleep(0)  # a cached reply never waits, and Ctrl-C needs a turn

    async def _affordable(self) -> bool:
        """Whether one more question fits, if it and those in flight each cost as much as the dearest so far."""
        tally = self.tally
        while self.max_cost is not None:
            known = tally.dearest > 0 or not tally.in_flight
            if known and tally.cost + (tally.in_flight + 1) * tally.dearest <= self.max_cost:
                break
            if not tally.in_flight:
                return False
            await asyncio.sleep(0.02)
        return True

    async def _answer(self, task: Task) -> Result:
        plan, question = self.plan, task.question
        solution = await plan.mode.solve(question, plan.model_for(task))
        result = graded(plan.info.settings.mode, question, solution, task.repeat)
        extra: dict[str, object] = {}
        if self.prices:
            extra["cost"] = sum(self.prices.cost(attempt.reply) for attempt in solution.attempts)
        if plan.robust and is_computable(question) and result.outcome != "api-error":
            program = solution.final.program if result.outcome == "correct" else None
            extra["robust"] = await asyncio.to_thread(plan.robust.holds, question, program)
        return result.model_copy(update=extra) if extra else result


def _resume(plan: Plan, out: Path) -> _Tally:
    tally = _Tally()
    if (out / "run.json").exists():
        run = Run(out)
        if differences := _differences(run.info, plan.info):
            raise InputError(f"{out} holds another run: {'; '.join(differences)}. Use its settings, or another --out.")
        for result in run.results(attempts=False):
            tally.add(result)
    return tally


def _differences(stored: RunInfo, planned: RunInfo) -> list[str]:
    changed = [name for name in _CHANGED if stored.fingerprints.get(name) != planned.fingerprints.get(name)]
    # A file may move, and a path may be spelt another way, so long as the content is the same.
    same_content = {name for name, content in (("feed", "feed"), ("set", "questions")) if content not in changed}
    same_content |= {"model"} if stored.is_replay and "model" not in changed else set()
    settings = [
        f"--{name.replace('_', '-')} was {_shown(old)} and is now {_shown(new)}"
        for name, old in stored.settings
        if old != (new := getattr(planned.settings, name)) and name not in same_content
    ]
    return settings or [f"{_CHANGED[name]} changed" for name in changed]


def _shown(value: object) -> str:
    return "not set" if value is None or value == () else str(value)


def _record(plan: Plan, out: Path, *, asking: bool) -> None:
    """Write `run.json`, with every back end that has had a share of the run."""
    info = Run(out).info if (out / "run.json").exists() else plan.info
    if asking and isinstance(mode := plan.mode, PsMode):
        backends = dict.fromkeys([*(info.sandbox or "").split(", "), mode.sandbox.backend])
        info = info.model_copy(update={"sandbox": ", ".join(filter(None, backends))})
        mode.sandbox.warm(mode.recipe.language, mode.feed)
    if asking or not (out / "run.json").exists():
        write_info(out, info)
