"""Carry out a plan: ask many questions at once, and write each result as it arrives."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.models.cost_limit import Charge, CostLimitReached, Meter
from gtfsbench.models.prices import Prices
from gtfsbench.modes.mcq.mode import McqMode
from gtfsbench.modes.ps.mode import PsMode
from gtfsbench.runs.asking.resume import differences
from gtfsbench.runs.folder import Run, RunWriter, charging, locked, write_info, write_inputs, writing
from gtfsbench.runs.planning.plan import Plan, Task
from gtfsbench.runs.records import Result, RunInfo, joined_names
from gtfsbench.runs.results import graded
from gtfsbench.terminal import notice, progress

_ERRORS_SHOWN = 3


@dataclass
class _Tally:
    """The totals of a run so far, for resuming and for the progress bar."""

    answered: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)  # with an API error
    correct: int = 0
    cost: float = 0.0
    unpriced: int = 0
    new: int = 0
    from_cache: int = 0  # of the new results
    began: float = field(default_factory=time.monotonic)

    def add(self, result: Result) -> None:
        if result.outcome == "api-error":
            self.failed.add(result.id)
        else:
            self.answered.add(result.id)
            self.failed.discard(result.id)
            self.unpriced += result.cost is None
        self.correct += result.outcome == "correct"
        self.cost += result.cost or 0

    def left(self, plan: Plan) -> list[Task]:
        """Return the tasks still to ask. Failed ones come last, so that they cannot block the others."""
        return sorted((task for task in plan.tasks if task.id not in self.answered), key=lambda t: t.id in self.failed)

    def status(self, *, priced: bool) -> str:
        parts = [f"{self.correct}/{len(self.answered)} correct ({self.correct / max(len(self.answered), 1):.0%})"]
        parts.append(f"{self.new / max(time.monotonic() - self.began, 1e-3):.2f}/s")
        parts += [f"cost {self.cost:.4f}"] * priced + [f"{len(self.failed)} API errors"] * bool(self.failed)
        return ", ".join(parts)


def unanswered_tasks(plan: Plan, out: Path) -> list[Task]:
    """List what a run in `out` would still ask."""
    return _resume(plan, out).left(plan)


async def carry_out(
    plan: Plan,
    out: Path,
    *,
    concurrency: int | None = None,
    prices: Prices | None = None,
    meter: Meter | None = None,
    on_result: Callable[[Result], None] | None = None,
) -> Run:
    """Ask the questions that have no result in `out` yet. It is safe to interrupt this at any point."""
    with locked(out), ExitStack() as stack:
        tally = _resume(plan, out)
        tasks = tally.left(plan)
        if tally.answered:
            notice(f"{out} already has {len(tally.answered)} of its {len(plan.tasks)} results.")
        info = _record(plan, out, asking=bool(tasks))
        if info.now and isinstance(plan.mode, PsMode):
            plan = replace(plan, mode=replace(plan.mode, now=datetime.fromisoformat(info.now)))
        if meter:
            if meter.is_limited and tally.unpriced:
                notice(f"--max-cost does not count the {tally.unpriced} results that were stored without prices.")
            meter.resume(*stack.enter_context(charging(out, Charge(cost=tally.cost, key="earlier results"))))
        if tasks:
            await _Asker(plan, out, info, tally, prices, on_result).ask(tasks, concurrency or plan.model.concurrency)
        if tally.from_cache:
            notice(f"The replies to {tally.from_cache:,} of {tally.new:,} questions came from the cache.")
        if meter and tally.new < len(tasks):
            notice(f"Stopped at a cost of {meter.limit.spent:.4f}, to stay within --max-cost. Raise it to go on.")
        run = Run(out)
        if plan.question_set.write_submission:
            answers = {result.id: result.answer for result in run.results(attempts=False) if result.repeat == 1}
            plan.question_set.write_submission(answers, out / "submission.jsonl")
            notice(f"The submission file is {out / 'submission.jsonl'}.")
    return run


@dataclass
class _Asker:
    """Asks questions concurrently, and stores their results. A fault in gtfsbench is raised, and never stored."""

    plan: Plan
    out: Path
    info: RunInfo
    tally: _Tally
    prices: Prices | None
    on_result: Callable[[Result], None] | None
    errors: set[str | None] = field(default_factory=set)

    async def ask(self, tasks: list[Task], workers: int) -> None:
        if isinstance(self.plan.mode, McqMode):
            await self.plan.mode.prepare([task.question for task in tasks])
        queue = iter(tasks)
        with writing(self.out) as writer, progress(f"Asking {len(tasks)} questions", len(tasks)) as advance:
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in tasks[:workers]:
                        group.create_task(self._work(queue, writer, advance))
            except* (GtfsbenchError, OSError) as errors:
                raise errors.exceptions[0] from None

    async def _work(self, queue: Iterator[Task], writer: RunWriter, advance: Callable[..., None]) -> None:
        with suppress(CostLimitReached):  # the other workers still store what has been paid for
            for task in queue:
                result = await self._answer(task)
                self._record_replies(result)
                writer.add(result)
                self.tally.new += 1
                self.tally.from_cache += all(attempt.reply.cached for attempt in result.attempts)
                self.tally.add(result)
                self._show_error(result)
                advance(status=self.tally.status(priced=self.prices is not None))
                if self.on_result:
                    self.on_result(result)
                await asyncio.sleep(0)  # a cached reply never waits, and Ctrl-C needs a turn

    async def _answer(self, task: Task) -> Result:
        plan, question = self.plan, task.question
        solution = await plan.mode.solve(question, plan.model_for(task))
        result = graded(plan.info.settings.mode, question, solution, task.repeat)
        extra: dict[str, object] = {}
        if self.prices:
            replies = [attempt.reply for attempt in solution.attempts]
            extra["cost"] = sum(map(self.prices.cost, replies))
            cached = [reply.model_copy(update={"cached": False}) for reply in replies if reply.cached]
            extra["cached_cost"] = sum(map(self.prices.cost, cached), 0.0)
        if plan.robust:
            extra["robust"] = await asyncio.to_thread(plan.robust.holds, result)
        return result.model_copy(update=extra) if extra else result

    def _record_replies(self, result: Result) -> None:
        """Add any new model name or date to `run.json`."""
        for attempt in result.attempts:
            for name, value in (("served_models", attempt.reply.served_model), ("reply_dates", attempt.reply.date)):
                if value and value not in (known := getattr(self.info, name)):
                    self.info = self.info.model_copy(update={name: tuple(sorted([*known, value]))})
                    write_info(self.out, self.info)

    def _show_error(self, result: Result) -> None:
        """Print the server's message for the first few different errors."""
        new = result.outcome == "api-error" and result.reason not in self.errors and not self.info.is_replay
        if new and len(self.errors) < _ERRORS_SHOWN:
            self.errors.add(result.reason)
            notice(f"API error on {result.id}: {result.reason}")


def _resume(plan: Plan, out: Path) -> _Tally:
    """Tally the results in `out`, after checking that they are of this run."""
    tally = _Tally()
    if (out / "run.json").exists():
        run = Run(out)
        if found := differences(run.info, plan.info):
            raise InputError(
                f"{out} holds another run, made by gtfsbench {run.info.version}: {'; '.join(found)}. "
                "Use its settings, or another --out."
            )
        for result in run.results(attempts=False):
            tally.add(result)
    return tally


def _record(plan: Plan, out: Path, *, asking: bool) -> RunInfo:
    """Write the run's inputs and `run.json`, which lists every back end and library version that the run has used."""
    stored = Run(out).info if (out / "run.json").exists() else None
    info = stored or plan.info
    # These differ only in the names of files that were renamed, and the new names are more useful.
    update: dict[str, object] = {"settings": plan.info.settings, "feed": plan.info.feed, "feed_source": None}
    update["name"] = plan.info.name or info.name
    if asking:
        if len({info.currency, plan.info.currency} - {None}) > 1:
            raise InputError(f"The costs in {out} are in {info.currency}. Give prices in that --currency.")
        update["currency"] = plan.info.currency or info.currency
        earlier = {"gtfsbench": info.version} | info.libraries
        update["libraries"] = {
            name: joined_names([earlier.get(name), now]) for name, now in plan.info.libraries.items()
        }
        if isinstance(mode := plan.mode, PsMode):
            update["sandbox"] = joined_names([info.sandbox, mode.sandbox.backend])
            mode.sandbox.warm(mode.recipe.language, mode.feed)
    if (info := info.model_copy(update=update)) != stored:
        write_info(out, info)
    write_inputs(out, plan.questions, plan.files)
    return info
