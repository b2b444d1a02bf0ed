"""A run from start to finish: open the model and the sandbox, plan, ask, and close them again."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from gtfsbench.errors import InputError
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.models.exchange import Model, is_in_process
from gtfsbench.models.open import open_model
from gtfsbench.models.prices import Prices
from gtfsbench.models.remote.address import public_url
from gtfsbench.models.replay import Replay
from gtfsbench.modes.mcq.mode import McqMode
from gtfsbench.runs.estimate import Estimate, estimate
from gtfsbench.runs.folder import Run
from gtfsbench.runs.plan import Plan, plan_run
from gtfsbench.runs.records import Result, Settings
from gtfsbench.runs.replay import export_prompts, open_replay
from gtfsbench.runs.runner import carry_out, default_folder, unanswered_questions
from gtfsbench.sets.catalogue import split_name
from gtfsbench.sets.question import QuestionSet
from gtfsbench.terminal import notice


@dataclass(frozen=True)
class Launch:
    """The settings, and the choices that leave the results alone."""

    settings: Settings  # its `base_url` may hold credentials, which go no further than the model
    out: Path | None = None
    parent: Path = Path("runs")  # of the default folder
    sandbox: Literal["auto", "docker", "local"] = "auto"
    concurrency: int | None = None
    attempts: int = 6
    request_timeout: float = 600.0
    cache: bool = True
    batch: bool = False
    prices: Prices | None = None
    max_cost: float | None = None
    own_model: Model | None = None
    own_set: QuestionSet | None = None

    async def dry_run(self) -> Estimate:
        async with self._planned() as (plan, out):
            return estimate(plan, unanswered_questions(plan, out), self.prices)

    async def export_prompts(self, file: Path) -> int:
        """Write the prompts as a replay will get them, whatever the model. Returns how many."""
        async with replace(self, own_model=Replay("replay", {}), batch=False)._planned() as (plan, _):
            if isinstance(plan.mode, McqMode):
                await plan.mode.prepare([task.question for task in plan.tasks])
            return export_prompts(plan, file)

    async def run(self, on_result: Callable[[Result], None] | None = None) -> Run:
        if self.max_cost is not None and self.prices is None:
            raise InputError("--max-cost needs prices. Give --price-in and --price-out, or --prices FILE.")
        if self.max_cost is not None and (teacher := self.settings.teacher) and not is_in_process(teacher):
            notice(f"--max-cost does not count the replies of the teacher, {teacher}.")
        async with self._planned() as (plan, out):
            if self.batch and self.max_cost is not None:
                _check_batch_cost(estimate(plan, unanswered_questions(plan, out), self.prices), self.max_cost)
            return await carry_out(
                plan,
                out,
                # A batch wants every request at once, and has been priced as a whole.
                concurrency=None if self.batch else self.concurrency,
                max_cost=None if self.batch else self.max_cost,
                prices=self.prices,
                on_result=on_result,
            )

    @asynccontextmanager
    async def _planned(self) -> AsyncIterator[tuple[Plan, Path]]:
        settings = self.settings
        async with AsyncExitStack() as stack:

            def opened(name: str | Model, batch_dir: Path | None = None) -> Model:
                if isinstance(name, str) and name.startswith("replay:") and name == settings.model and not batch_dir:
                    name = open_replay(name, settings.mode)
                if isinstance(name, Replay):
                    return name
                model = open_model(
                    name,
                    base_url=settings.base_url,
                    cache=self.cache,
                    batch_dir=batch_dir,
                    attempts=self.attempts,
                    request_timeout=self.request_timeout,
                )
                stack.push_async_callback(model.close)
                return model

            model = opened(self.own_model or settings.model)
            teacher = opened(settings.teacher) if settings.teacher else None
            sandbox = stack.enter_context(open_sandbox(self.sandbox, repeatable=True))
            plan = plan_run(self._as_stored(), model, sandbox, teacher=teacher, own_set=self.own_set)
            for text in plan.info.notices:
                notice(text)
            out = self.out or self.parent / default_folder(plan.info)
            if self.batch:
                plan = replace(plan, model=opened(self.own_model or settings.model, out / "batches"))
            yield plan, out

    def _as_stored(self) -> Settings:
        settings = self.settings
        in_process = self.own_model or is_in_process(settings.model)
        update = {"base_url": None if in_process else public_url(settings.base_url)}
        if not self.own_set and split_name(settings.set)[0] is None and Path(settings.set).is_file():
            update["set"] = str(Path(settings.set).resolve())
        return settings.model_copy(update=update)


def _check_batch_cost(expected: Estimate, max_cost: float) -> None:
    if (expected.cost or 0) > max_cost:
        raise InputError(
            f"A batch is sent whole, and this one may cost {expected.cost:.4f}, which is over --max-cost. "
            "Raise it, or send less with --limit or --shard."
        )
