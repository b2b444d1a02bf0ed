"""Start a run: open its model and its sandbox, plan it, and ask its questions."""

import math
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.formats.text import chosen_encoding
from gtfsbench.models.cost_limit import CostLimit, Meter
from gtfsbench.models.exchange import Model, is_in_process
from gtfsbench.models.open import open_model
from gtfsbench.models.prices import Prices, find_prices
from gtfsbench.models.remote.address import Address
from gtfsbench.models.replay import Replay, replayed_folder
from gtfsbench.modes.mcq.mode import McqMode
from gtfsbench.modes.recipe_files import is_recipe_file
from gtfsbench.runs.asking.resume import default_folder
from gtfsbench.runs.asking.runner import carry_out, unanswered_tasks
from gtfsbench.runs.folder import Run, read_charges
from gtfsbench.runs.options.settings import Controls, Settings
from gtfsbench.runs.options.sweep import Given, swept_runs
from gtfsbench.runs.planning.estimate import Estimate, estimate, export_prompts
from gtfsbench.runs.planning.modes import plan_run
from gtfsbench.runs.planning.plan import Plan
from gtfsbench.runs.planning.replay import open_replay
from gtfsbench.runs.records import Result
from gtfsbench.sets.catalogue import split_name
from gtfsbench.sets.question import QuestionSet
from gtfsbench.terminal import notice


@dataclass(frozen=True)
class Launch:
    """One run, ready to start."""

    settings: Settings  # its `base_url` may hold credentials, which are never stored
    controls: Controls = field(default_factory=Controls)
    prices: Prices | None = None
    limit: CostLimit = field(default_factory=CostLimit)
    in_sweep: bool = False  # if so, `controls.out` is the parent of its folder
    own_model: Model | None = None
    own_set: QuestionSet | None = None
    peers: Sequence[Settings] = ()  # the runs of its sweep that trim the same feed, and so share their questions
    shown: set[str] = field(default_factory=set)  # the notices that its sweep has printed already

    def check(self) -> None:
        """Check prices, keys and files early, so that a sweep can fail before it starts its first run."""
        settings, controls = self.settings, self.controls
        is_free = self.in_sweep and is_in_process(settings.model)  # the limit is then for the sweep's other models
        if controls.max_cost is not None and self.prices is None and not is_free:
            raise InputError(
                f"--max-cost needs prices for {settings.model}. Give --price-in and --price-out, or --prices FILE."
            )
        if controls.key_variable:
            Address(settings.base_url, controls.key_variable).authorization()
        files = {
            "--feed": settings.feed and "://" not in settings.feed and settings.feed,
            "--set": not (self.own_set or split_name(settings.set)[0]) and settings.set,
            "--recipe": is_recipe_file(settings.recipe) and settings.recipe,
        }
        for option, file in files.items() if self.in_sweep and not replayed_folder(settings.model) else ():
            if file and not Path(file).expanduser().exists():
                raise InputError(f"There is no {file}. Correct {option}.")

    async def count_earlier_cost(self) -> None:
        """Count what this run has spent before, so that the runs ahead of it in a sweep cannot spend that again."""
        if self.controls.max_cost is None or not self.prices or not any(self._out.glob("*/charges.jsonl")):
            return
        with suppress(Mismatch):
            async with self._planned(quiet=True) as (_, out):
                if out not in self.limit.counted_ahead:
                    Meter(self.prices, own := CostLimit()).resume(read_charges(out), lambda charge: None)
                    self.limit.counted_ahead[out] = own.spent
                    self.limit.spent += own.spent

    async def dry_run(self) -> Estimate:
        """Estimate what the run would still send and cost."""
        async with self._planned() as (plan, out):
            return estimate(plan, unanswered_tasks(plan, out), self.prices)

    async def export_prompts(self, file: Path) -> int:
        """Write the prompts that a replay of this run would be scored on, and return their number."""
        async with replace(self, own_model=Replay("replay", {}))._planned() as (plan, _):
            if isinstance(plan.mode, McqMode):
                await plan.mode.prepare([task.question for task in plan.tasks])
            return export_prompts(plan, file)

    async def run(self, on_result: Callable[[Result], None] | None = None) -> Run:
        """Ask the questions that have no result in the run's folder yet."""
        self.check()
        controls, prices = self.controls, self.prices
        if controls.max_cost is not None and (teacher := self.settings.teacher) and not is_in_process(teacher):
            if controls.max_cost == 0:
                raise InputError("--max-cost 0 sends nothing, and a teacher must be asked. Use --dry-run.")
            notice(f"--max-cost does not count the replies of the teacher, {teacher}.")
        costs = prices and (prices.input or prices.output or controls.max_cost == 0)
        meter = Meter(prices, self.limit) if prices and costs else None
        async with self._planned(meter) as (plan, out):
            if controls.batch and controls.max_cost is not None and not (out / "batches").exists():
                _check_batch_cost(estimate(plan, unanswered_tasks(plan, out), prices), controls.max_cost)
            self.limit.spent -= self.limit.counted_ahead.pop(out, 0.0) if meter else 0.0
            concurrency = None if controls.batch else controls.concurrency  # a batch wants every request at once
            return await carry_out(plan, out, concurrency=concurrency, prices=prices, meter=meter, on_result=on_result)

    @property
    def _out(self) -> Path:
        return (self.controls.out or Path("runs")).expanduser()

    @asynccontextmanager
    async def _planned(self, meter: Meter | None = None, *, quiet: bool = False) -> AsyncIterator[tuple[Plan, Path]]:
        settings, controls = self.settings, self.controls
        async with AsyncExitStack() as stack:

            def opened(name: str | Model, *, asked: bool = True, batch_dir: Path | None = None) -> Model:
                if isinstance(name, str) and name.startswith("replay:") and asked and not batch_dir:
                    name = open_replay(name, settings)
                if isinstance(name, Replay):
                    return name
                model = open_model(
                    name,
                    base_url=settings.base_url,
                    cache=controls.cache,
                    batch_dir=batch_dir,
                    attempts=controls.attempts,
                    request_timeout=controls.request_timeout,
                    key_variable=controls.key_variable,
                    params=settings.body_fields if asked else None,
                    meter=meter if asked else None,
                )
                stack.push_async_callback(model.close)
                return model

            model = opened(self.own_model or settings.model)
            teacher = opened(settings.teacher, asked=False) if settings.teacher else None
            sandbox = stack.enter_context(open_sandbox(controls.sandbox, repeatable=True))
            # The other models of the sweep are opened only for their tokenizers.
            others = {peer.model for peer in self.peers if peer.model != settings.model}
            models = {
                name: Replay(name, {}) if name.startswith("replay:") else opened(name, asked=False) for name in others
            }
            peers = [(peer, models.get(peer.model, model)) for peer in self.peers]
            plan = plan_run(self._as_stored(), model, sandbox, teacher=teacher, own_set=self.own_set, peers=peers)
            labels = {"name": controls.name, "currency": controls.currency if self.prices else None}
            plan = replace(plan, info=plan.info.model_copy(update=labels))
            for text in () if quiet else plan.info.notices:
                if text not in self.shown:
                    self.shown.add(text)
                    notice(text)
            out = default_folder(self._out, plan.info) if self.in_sweep or not controls.out else self._out
            if controls.batch:
                plan = replace(plan, model=opened(self.own_model or settings.model, batch_dir=out / "batches"))
            yield plan, out

    def _as_stored(self) -> Settings:
        """Return the settings without credentials, and without those that the model does not use."""
        settings = self.settings
        in_process = self.own_model or is_in_process(settings.model)
        chosen = not in_process and (settings.base_url or os.environ.get("OPENAI_BASE_URL"))
        update: dict[str, object] = {"base_url": Address(settings.base_url).url if chosen else None}
        update["encoding"] = chosen_encoding(settings.encoding)
        if in_process:
            update |= {"params": {}, "reasoning_effort": None}
        return settings.model_copy(update=update)


def launches(
    models: Sequence[Given], *, study: bool = False, own_model: Model | None = None, own_set: QuestionSet | None = None
) -> list[Launch]:
    """Return a launch for each model and each combination of its swept options. They share one cost limit."""
    runs = swept_runs(models, has_own_model=own_model is not None)
    most = runs[0][1].max_cost
    limit = CostLimit(math.inf if most is None else most)
    peers: defaultdict[object, list[Settings]] = defaultdict(list)
    every, shown, in_sweep = [], set[str](), study or len(runs) > 1
    for settings, controls in runs:
        trims = (settings.mode == "zs" or settings.budget) and not replayed_folder(settings.model)
        group = peers[settings.set, settings.feed, settings.seed] if trims else []
        group.append(settings)
        given = controls.model_dump(include={"price_in", "price_out", "price_cached"})
        prices = find_prices(settings.model, **given, file=controls.prices)
        every.append(Launch(settings, controls, prices, limit, in_sweep, own_model, own_set, group, shown))
    return every


def _check_batch_cost(expected: Estimate, max_cost: float) -> None:
    if (expected.cost or 0) > max_cost:
        raise InputError(
            f"A batch is sent whole, and this one may cost {expected.cost:.4f}, which is over --max-cost. "
            "Raise it, or send less with --limit or --shard."
        )
