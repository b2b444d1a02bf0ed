"""A task for each set. Inspect imports this module whenever it starts, so the rest is imported on use."""

from typing import Any

from inspect_ai import Task, task
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, grouped, scorer, stderr
from inspect_ai.solver import TaskState

from gtfsbench.sets.catalogue import CATALOGUE


@scorer(metrics=[accuracy(), stderr(), grouped(accuracy(), "category", all=False)])
def grade() -> Scorer:
    """Grade a sample as `gtfsbench run` does. It needs only the log, so `inspect score` can use it too."""

    async def score(state: TaskState, target: Target) -> Score:
        from gtfsbench.integrations.inspect.samples import as_text, result_of

        result = result_of(state)
        return Score(
            value=CORRECT if result.outcome == "correct" else INCORRECT,
            answer=as_text(result.answer),
            explanation=result.reason,
            metadata={"outcome": result.outcome, **result.figures},
        )

    return score


@task
def questions(file: str, mode: str = "ps", **options: Any) -> Task:
    """The questions in a file of your own."""
    return _task(file, mode, options)


def _task(set_name: str, mode: str, options: dict[str, Any]) -> Task:
    from gtfsbench.integrations.inspect.samples import as_sample, plan_task, solve

    plan = plan_task(set_name, mode, options)
    info = plan.info
    return Task(
        dataset=[as_sample(each.question, info.settings.mode) for each in plan.tasks],
        solver=solve(plan),
        scorer=grade(),
        version=info.set_version or 0,
        metadata=info.model_dump(mode="json", include={"settings", "fingerprints", "notices", "libraries"}),
    )


def _register(name: str) -> None:
    @task(name=name.replace("-", "_"))
    def named(part: str | None = None, mode: str = CATALOGUE[name].modes[0], **options: Any) -> Task:
        return _task(f"{name}/{part}" if part else name, mode, options)


for _name in CATALOGUE:
    _register(_name)
