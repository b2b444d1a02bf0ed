"""Program synthesis: the model writes a program, and the program's result is the answer."""

import json
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from gtfsbench.execute.program import Execution, Program
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grading.compare import answer_from_rows, grade_rows
from gtfsbench.grading.printed import grade_printed
from gtfsbench.grading.verdict import Verdict
from gtfsbench.grounding.query import Query
from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.modes.attempt import Attempt, Sampling, Solution, unanswered
from gtfsbench.modes.mcq.mode import grade_text
from gtfsbench.modes.ps.recipe import DECLINE, Recipe, Tools, fenced
from gtfsbench.sets.question import Question


@dataclass(frozen=True)
class PsMode:
    """Answers questions with programs. It is shared by `run`, `ask`, the REPL and the API."""

    recipe: Recipe
    sandbox: Sandbox
    feed: LoadedFeed | None  # without one, a program gets the question's text as `question`
    timeout: float = 10.0
    max_rows: int = 10_000
    sampling: Sampling = field(default_factory=Sampling)
    now: datetime | None = None  # for questions that give no moment of their own

    def request(self, question: Question) -> Request:
        """Build the first request that the recipe would send."""
        return first_request(self.recipe, self._query(question), self.sampling)

    async def solve(self, question: Question, model: Model) -> Solution:
        """Answer a question of a set."""
        return await self.answer(self._query(question), model, _reference_reply(question))

    async def answer(self, query: Query, model: Model, reference: str | None = None) -> Solution:
        """Have the recipe solve the query with this model."""
        execute = partial(self._execute, query)
        tools = Tools(model.reply, execute, self.sampling, reference, can_retry=model.can_retry)
        return await self.recipe.solve(query, tools)

    def _query(self, question: Question) -> Query:
        return Query(question.question, now=question.now or self.now)

    def _execute(self, query: Query, program: Program) -> Execution:
        variables = None if self.feed else {"question": query.text}
        return self.sandbox.run(
            program, feed=self.feed, variables=variables, timeout=self.timeout, max_rows=self.max_rows
        )


class _Intercepted(Exception):
    def __init__(self, request: Request) -> None:
        self.request = request


def first_request(recipe: Recipe, query: Query, sampling: Sampling | None = None) -> Request:
    """Run a recipe as far as its first request, and send nothing."""

    async def intercept(request: Request) -> Reply:
        raise _Intercepted(request)

    tools = Tools(intercept, lambda program: Execution(status="blocked"), sampling or Sampling())
    with closing(recipe.solve(query, tools)) as solving:
        try:
            solving.send(None)
        except _Intercepted as intercepted:
            return intercepted.request
    raise AssertionError("A recipe must ask the model before it awaits anything else.")


def _reference_reply(question: Question) -> str | None:
    if not question.answerable:
        return f"{DECLINE} the feed does not hold this."
    return fenced(question.reference) if question.reference else None


def grade(question: Question, attempt: Attempt) -> Verdict:
    """Grade the chosen attempt. Declining is right only where the feed holds no answer."""
    if attempt.declined is not None:
        if question.answerable:
            return Verdict(outcome="refused", reason=f"{DECLINE} {attempt.declined}")
        return Verdict(outcome="correct")
    if attempt.execution is None:
        return Verdict(outcome=unanswered(attempt.reply), reason=attempt.reply.error)
    return grade_execution(question, attempt.execution)


def grade_execution(question: Question, execution: Execution) -> Verdict:
    """Grade a program's result."""
    if execution.status != "ok":
        return Verdict(outcome="timeout" if execution.status == "timeout" else "program-error", reason=execution.error)
    answer = answer_from_rows(execution.rows)
    if not question.answerable:
        return Verdict(outcome="wrong", answer=answer, reason="The feed holds no answer to this question.")
    if question.options or question.type in ("option", "point", "series"):
        return grade_text(question, answer if isinstance(answer, str) else json.dumps(answer))
    if not question.labelled:
        return Verdict(outcome="unscored", answer=answer)
    if execution.from_printed:
        return grade_printed(question, execution.printed)
    return grade_rows(question, execution.rows, truncated=execution.truncated)
