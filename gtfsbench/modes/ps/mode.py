"""Program synthesis: the model writes a program, and the program's result is the answer."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from gtfsbench.execute.program import Execution, Language, Program
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grading.compare import answer_from_rows, grade_rows
from gtfsbench.grading.reply import find_program
from gtfsbench.grading.verdict import Verdict
from gtfsbench.models.exchange import Message, Model, Reply, Request
from gtfsbench.modes.attempt import Attempt, Sampling, unanswered
from gtfsbench.modes.mcq.mode import grade_text
from gtfsbench.sets.question import Question

# Room for a long program, and little enough that a small model stuck in a loop is soon cut off.
MAX_TOKENS = 512


class Recipe(Protocol):
    """How a question is put, and what the model is told of a program that went wrong."""

    language: Language
    shots: int
    fingerprint: str

    def request(self, question: Question, history: Sequence[Message] = ()) -> Request:
        """`history` holds the earlier turns of a conversation, which come just before the question."""

    def retry(self, attempts: Sequence[Attempt]) -> Request | None:
        """The next request, or None if the last attempt stands. A recipe never sees the expected answer here."""


@dataclass(frozen=True)
class PsMode:
    recipe: Recipe
    sandbox: Sandbox
    feed: LoadedFeed | None  # without one, a program gets the question's text as `question`
    timeout: float = 10.0
    max_rows: int = 10_000
    sampling: Sampling = field(default_factory=Sampling)

    def request(self, question: Question, history: Sequence[Message] = ()) -> Request:
        request = self.sampling.applied(self.recipe.request(question, history))
        return request.model_copy(update={"reference": fenced(question.reference)}) if question.reference else request

    async def solve(self, question: Question, model: Model, history: Sequence[Message] = ()) -> list[Attempt]:
        attempts: list[Attempt] = []
        request: Request | None = self.request(question, history)
        while request:
            reply = await model.reply(request)
            program = _program(reply)
            execution = await asyncio.to_thread(self._execute, program, question) if program else None
            attempts.append(Attempt(request=request, reply=reply, program=program, execution=execution))
            request = None if model.is_baseline else self.recipe.retry(attempts)
        return attempts

    def _execute(self, program: Program, question: Question) -> Execution:
        variables = None if self.feed else {"question": question.question}
        return self.sandbox.run(
            program, feed=self.feed, variables=variables, timeout=self.timeout, max_rows=self.max_rows
        )


def fenced(program: Program) -> str:
    return f"```{program.language}\n{program.text.strip()}\n```"


def grade(question: Question, attempts: Sequence[Attempt]) -> Verdict:
    last = attempts[-1]
    if last.execution is None:
        return Verdict(outcome=unanswered(last.reply), reason=last.reply.error)
    return grade_execution(question, last.execution)


def grade_execution(question: Question, execution: Execution) -> Verdict:
    if execution.status != "ok":
        return Verdict(outcome="timeout" if execution.status == "timeout" else "program-error", reason=execution.error)
    answer = answer_from_rows(execution.rows)
    if question.options or question.type in ("option", "point", "series"):
        return grade_text(question, answer if isinstance(answer, str) else json.dumps(answer))
    if not question.labelled:
        return Verdict(outcome="unscored", answer=answer)
    return grade_rows(question, execution.rows, truncated=execution.truncated)


def _program(reply: Reply) -> Program | None:
    found = find_program(reply.text) if reply.finish in ("stop", "length") else None
    # A query that was cut off before its WHERE still runs, and its answer would look right.
    if found is None or (reply.finish == "length" and not found.closed):
        return None
    return Program(language=found.language, text=found.text)
