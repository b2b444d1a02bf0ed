"""The interface of a recipe, its options, and its access to the model and the sandbox."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.execute.program import Execution, Language, Program
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.formats.reasoning import without_reasoning
from gtfsbench.grading.programs import find_program
from gtfsbench.grounding.query import Query
from gtfsbench.models.exchange import Message, Reply, Request
from gtfsbench.modes.attempt import Attempt, Sampling, Solution

# Room for a long program, and little enough that a small model stuck in a loop is soon cut off.
MAX_TOKENS = 1024
DECLINE = "Cannot answer:"
# A small model copies the prompt's placeholder, REASON, before it gives its own.
_DECLINES = re.compile(r"[\s*_#>`]*cannot answer[*_]*\s*:[*_\s]*(?-i:REASON\b:?)?(.*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class RecipeOptions:
    """The user's choices. A recipe refuses those that it does not support."""

    name: str
    feed: LoadedFeed | None = None
    prompts: str = "gtfs"  # the set's family of prompts
    language: Language | None = None
    shots: int | None = None
    without: Sequence[str] = ()
    raw: bool = False  # programs see only the published tables, so no prompt or hint may name a view or a macro

    def required_feed(self) -> LoadedFeed:
        """Return the feed, or refuse a set that has none."""
        if self.feed is None:
            raise Mismatch(f"The recipe `{self.name}` describes a feed, and this set has none. Use --recipe paper.")
        return self.feed

    def check_parts(self, parts: Sequence[str] = ()) -> None:
        """Refuse a `--without` that names anything but these parts."""
        if unknown := set(self.without) - set(parts):
            advice = f"Choose from: {', '.join(parts)}." if parts else "Drop --without."
            raise InputError(f"The recipe `{self.name}` has no part '{min(unknown)}'. {advice}")


@dataclass(frozen=True)
class Tools:
    """The model and the sandbox, set up for one question."""

    reply: Callable[[Request], Awaitable[Reply]]
    execute: Callable[[Program], Execution]
    sampling: Sampling
    reference: str | None = None  # what `baseline:reference` replies
    can_retry: bool = True  # a baseline or a replay would only say the same again

    def request(self, messages: Sequence[Message], *, shared: int = 0, max_tokens: int = MAX_TOKENS) -> Request:
        """Build a first request with the user's sampling settings. Later requests are copies of it."""
        request = Request(messages=tuple(messages), shared=shared, max_tokens=max_tokens, reference=self.reference)
        return self.sampling.applied(request)

    async def run(self, program: Program) -> Execution:
        """Run a program in the sandbox, without blocking other questions."""
        return await asyncio.to_thread(self.execute, program)

    async def attempt(self, request: Request, *, may_decline: bool = True) -> Attempt:
        """Send the request, and run the program in the reply."""
        reply = await self.reply(request)
        if may_decline and (reason := reason_for_declining(reply)) is not None:
            return Attempt(request=request, reply=reply, declined=reason)
        program = program_in(reply)
        execution = await self.run(program) if program else None
        return Attempt(request=request, reply=reply, program=program, execution=execution)


class Recipe(Protocol):
    """A way to get a program from a model. It is made from `RecipeOptions`, and listed in `catalogue.py`."""

    language: Language
    shots: int
    fingerprint: str  # of its prompts

    async def solve(self, query: Query, tools: Tools) -> Solution:
        """Make one attempt or more, and choose one. The first thing awaited is a reply from the model."""


def fenced(program: Program) -> str:
    """Write the program as a Markdown code block."""
    return f"```{program.language}\n{program.text.strip()}\n```"


def continued(attempt: Attempt, feedback: str) -> Request:
    """Extend the attempt's request with the model's program and our feedback on it."""
    reply = fenced(attempt.program) if attempt.program else attempt.reply.text[:300] or "..."
    turns = (Message(role="assistant", content=reply), Message(role="user", content=feedback))
    return attempt.request.model_copy(update={"messages": (*attempt.request.messages, *turns)})


def reason_for_declining(reply: Reply) -> str | None:
    """Return the text after `Cannot answer:`, if the reply starts with that."""
    found = _DECLINES.match(without_reasoning(reply.text)) if reply.finish in ("stop", "length") else None
    return found[1].strip(" \n*_`") if found else None


def program_in(reply: Reply) -> Program | None:
    """Return the reply's program, unless it was cut off."""
    found = find_program(reply.text) if reply.finish in ("stop", "length") else None
    # A query that was cut off before its WHERE still runs, and its answer would look right.
    if found is None or (reply.finish == "length" and not found.closed):
        return None
    return Program(language=found.language, text=found.text)
