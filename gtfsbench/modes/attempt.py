"""The interface of a mode, and the records of its attempts at a question."""

from typing import Protocol

from gtfsbench.execute.program import Execution, Program
from gtfsbench.formats.reasoning import split_reply
from gtfsbench.grading.verdict import Outcome
from gtfsbench.grounding.findings import Finding
from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.record import Record
from gtfsbench.sets.question import Question


class Attempt(Record):
    """One exchange with the model, and the run of its program."""

    request: Request
    reply: Reply
    program: Program | None = None
    execution: Execution | None = None
    declined: str | None = None  # the reason, where the model or its recipe said that the feed cannot answer


class Solution(Record):
    """Every attempt at a question, in order, and which of them holds the answer."""

    attempts: tuple[Attempt, ...]
    chosen: int = -1  # an index
    warnings: tuple[Finding, ...] = ()  # about the chosen attempt

    @property
    def final(self) -> Attempt:
        """The chosen attempt."""
        return self.attempts[self.chosen]


class Sampling(Record):
    """The sampling settings that the user chose, which override a recipe's own."""

    temperature: float | None = None
    max_tokens: int | None = None
    hard_cap: bool | None = None
    sample: int | None = None  # without it, the cache would give runs with different seeds the same replies

    def applied(self, request: Request) -> Request:
        """Return the request with these settings in place of its own."""
        return request.model_copy(update=self.model_dump(exclude_none=True))


class Mode(Protocol):
    """A way to ask questions. Its module also has a pure `grade(question, attempt)`, which rescoring uses."""

    def request(self, question: Question) -> Request:
        """Build the first request for a question."""

    async def solve(self, question: Question, model: Model) -> Solution:
        """Put the question to the model. By default it is asked once."""
        request = self.request(question)
        return Solution(attempts=(Attempt(request=request, reply=await model.reply(request)),))


def unanswered(reply: Reply) -> Outcome:
    """Return the outcome of a reply from which no answer could be read."""
    if reply.finish != "stop":
        return "truncated" if reply.finish == "length" else reply.finish
    parts = split_reply(reply.text)
    return "truncated" if parts.unfinished else "unreadable" if parts.answer.strip() else "empty"
