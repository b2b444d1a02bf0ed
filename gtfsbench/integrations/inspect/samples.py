"""Plan a run for Inspect, and pass its questions and solutions through Inspect's samples."""

import atexit
import json
from typing import Any

from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.solver import Generate, Solver, TaskState, solver
from pydantic import JsonValue

from gtfsbench.errors import InputError
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.integrations.inspect.model import InspectModel, chat_messages
from gtfsbench.modes.attempt import Solution
from gtfsbench.runs.launch import launches
from gtfsbench.runs.options.sweep import by_model
from gtfsbench.runs.planning.modes import plan_run
from gtfsbench.runs.planning.plan import Plan
from gtfsbench.runs.records import Result
from gtfsbench.runs.results import graded
from gtfsbench.sets.question import ModeName, Question
from gtfsbench.terminal import notice

# The options of `gtfsbench run` that a task takes. Inspect has its own for the model, repeats, costs and logs.
OPTIONS = (
    *("feed", "seed", "limit", "gold", "budget", "augment", "rotate"),
    *("recipe", "language", "shots", "selector", "without", "tables", "now", "timeout", "sandbox"),
)


def plan_task(set_name: str, mode: str, options: dict[str, Any]) -> Plan:
    """Return the plan that `gtfsbench run` would make, with Inspect's model."""
    if unknown := sorted(options.keys() - OPTIONS):
        raise InputError(f"A task has no option '{unknown[0]}'. Choose from: mode, {', '.join(OPTIONS)}.")
    model = InspectModel()
    launch, *others = launches(by_model(options | {"set": set_name, "mode": mode, "model": model.name}))
    if others:
        raise InputError("A task is one run. Give each option one value.")
    sandbox = open_sandbox(launch.controls.sandbox, repeatable=True)
    atexit.register(sandbox.close)  # Inspect may evaluate a task many times, and does not say when it has finished
    plan = plan_run(launch.settings, model, sandbox)
    if not all(task.question.labelled for task in plan.tasks):
        raise InputError(f"{set_name} has questions without answers, which cannot be scored. Use gtfsbench run.")
    for text in plan.info.notices:
        notice(text)
    return plan


def as_sample(question: Question, mode: ModeName) -> Sample:
    """Return the question as a sample, with all that grading needs in its metadata."""
    stored = question.model_dump(mode="json", exclude_defaults=True)
    return Sample(
        id=question.id,
        input=question.question,
        target=as_text(question.answer) if question.answerable else "Cannot answer",
        metadata={"category": question.category, "mode": mode, "question": stored},
    )


def solve(plan: Plan) -> Solver:
    """Return a solver that asks each question through the plan's mode, and keeps the solution in the sample's store."""

    @solver(name="recipe")
    def recipe() -> Solver:
        async def answer(state: TaskState, generate: Generate) -> TaskState:
            solution = await plan.mode.solve(_question(state), plan.model)
            state.store.set("solution", solution.model_dump(mode="json", exclude_defaults=True))
            state.output = ModelOutput.from_content(str(state.model), solution.final.reply.text)
            state.messages = [*chat_messages(solution.final.request), state.output.message]
            return state

        return answer

    return recipe()


def result_of(state: TaskState) -> Result:
    """Grade the solution that a sample holds."""
    return graded(state.metadata["mode"], _question(state), Solution.model_validate(state.store.get("solution")))


def as_text(answer: JsonValue) -> str:
    """Return an answer as Inspect's viewer shows it."""
    return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)


def _question(state: TaskState) -> Question:
    return Question.model_validate(state.metadata["question"])
