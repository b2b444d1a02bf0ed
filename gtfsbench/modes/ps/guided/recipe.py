"""The recipe `guided`: offer the calls that fit, let the model choose one, and run its SQL."""

import asyncio
import json
import math
import re
from collections.abc import Iterator, Sequence

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.execute.program import Language, Program
from gtfsbench.grading.reply import without_reasoning
from gtfsbench.grounding.findings import Finding, warnings_among
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolved import Resolved
from gtfsbench.models.exchange import Message, Request
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.modes.ps.guided.catalogue import declared
from gtfsbench.modes.ps.guided.fallback import fallback_recipe
from gtfsbench.modes.ps.guided.form import NOT_IN_TIMETABLE, OTHER, Form, form_for
from gtfsbench.modes.ps.guided.offers import Offer
from gtfsbench.modes.ps.guided.reader import SlotReader
from gtfsbench.modes.ps.recipe import RecipeOptions, Tools, program_in, reason_for_declining
from gtfsbench.record import digest

PARTS = ("fallback",)
_SURE = 0.6  # the probability below which a choice gets a warning


class GuidedRecipe:
    """Where the model finds that no call fits, `assisted` takes over."""

    language: Language = "sql"

    def __init__(self, options: RecipeOptions) -> None:
        options.check_parts(PARTS)
        if options.raw:
            raise Mismatch("The recipe `guided` needs the views, which --tables raw hides. Use --recipe assisted.")
        if options.language == "python":
            raise InputError("The recipe `guided` writes SQL. Drop --language, or use --recipe assisted.")
        self._falls_back = "fallback" not in options.without
        self._assisted = fallback_recipe(options.required_feed(), options.shots)
        self.shots, self.index = self._assisted.shots, self._assisted.index
        self._reader = SlotReader(self.index)
        self._prompts = declared("prompt")
        self._shared = self._shared_messages()
        files = [declared(name) for name in ("prompt", "calls", "sources", "words")]
        self.fingerprint = digest([files, self._assisted.fingerprint])

    async def solve(self, query: Query, tools: Tools) -> Solution:
        """Run the call that the model chooses, or decline, or have the model write a program."""
        resolved = self._assisted.resolve(query)
        form = self.form(resolved)
        request = self._request(form, tools)
        reply = await tools.reply(request)
        attempt = Attempt(request=request, reply=reply)
        if reply.finish in ("api-error", "too-long", "refused"):
            return Solution(attempts=(attempt,))
        choice = _choice(reply.text, form.options)
        reason = self._prompts["declined"] if choice == NOT_IN_TIMETABLE else reason_for_declining(reply)
        if reason is not None:
            return Solution(attempts=(attempt.model_copy(update={"declined": reason}),))
        offer = form.offers.get(choice or "")
        # A replay or `baseline:reference` may hold a whole program.
        if program := _program(offer) if offer else program_in(reply):
            execution = await tools.run(program)
            attempt = attempt.model_copy(update={"program": program, "execution": execution})
            findings = await asyncio.to_thread(self._assisted.findings, attempt, resolved)
            findings = (*self._doubts(form, offer, attempt, findings), *findings) if offer else findings
            # A macro that refuses says why the feed has no answer, and another program would not change that.
            if execution.status == "ok" or any(each.level == "absence" for each in findings) or not self._falls_back:
                return Solution(attempts=(attempt,), warnings=warnings_among(findings))
        if not self._falls_back:
            return Solution(attempts=(attempt.model_copy(update={"declined": self._prompts["no-call"]}),))
        return (
            await self._written(resolved, query, tools, attempt) if tools.can_retry else Solution(attempts=(attempt,))
        )

    def form(self, resolved: Resolved) -> Form:
        """The question with placeholders for its names, and the calls to choose from."""
        return form_for(self._reader.read(resolved), self.index, follows_up=resolved.follows_up)

    async def _written(self, resolved: Resolved, query: Query, tools: Tools, first: Attempt) -> Solution:
        """The solution by `assisted`, with a warning that says so."""
        history = list(query.history)
        # The earlier questions were shown as forms, without their names.
        history[::2] = [self._assisted.question_message(earlier) for earlier in query.earlier] or history[::2]
        written = await tools.attempt(tools.request(self._assisted.messages(resolved, history), shared=1))
        solution = await self._assisted.repaired(written, resolved, tools, before=(first,))
        if solution.final.program is None:
            return solution
        warning = Finding(kind="no-call", message=self._prompts["written"])
        return solution.model_copy(update={"warnings": (*solution.warnings, warning)})

    def _doubts(self, form: Form, offer: Offer, attempt: Attempt, findings: Sequence[Finding]) -> Iterator[Finding]:
        yield from offer.compiled.assumptions
        is_unsure = math.exp(attempt.reply.logprobs.get(attempt.reply.text, 0.0)) < _SURE
        is_null = attempt.execution and [list(row) for row in attempt.execution.rows] == [[None]] and not findings
        if form.unknown:
            words = ", ".join(f'"{word}"' for word in form.unknown)
            yield Finding(kind="unused-word", message=self._prompts["unused"].format(words=words, means=offer.means))
        elif is_unsure or is_null or form.is_loose:
            yield Finding(kind="unsure-call", message=self._prompts["unsure"].format(means=offer.means))

    def _request(self, form: Form, tools: Tools) -> Request:
        messages = (*self._shared, self._asked(form.text, ", ".join(form.options)))
        grammar = "root ::= " + " | ".join(map(json.dumps, form.allowed))
        return tools.request(messages, shared=len(self._shared)).model_copy(update={"grammar": grammar})

    def _asked(self, question: str, options: str) -> Message:
        return Message(role="user", content=self._prompts["question"].format(question=question, options=options))

    def _shared_messages(self) -> list[Message]:
        """The same for every feed, so an embedded model reads them once."""
        messages = [Message(role="system", content=self._prompts["system"])]
        for question, calls, reply in self._prompts["turns"]:
            options = ", ".join(filter(None, (calls, OTHER, NOT_IN_TIMETABLE)))
            messages += [self._asked(question, options), Message(role="assistant", content=reply)]
        return messages


def _choice(reply: str, calls: list[str]) -> str | None:
    """The call that the reply consists of. A model with no grammar may dress it in a code block, quotes or brackets."""

    def bare(text: str) -> str:
        return re.sub(r"```\w*\n|\(\)|[\s`'\"*.]", "", text).lower()

    return {bare(call): call for call in calls}.get(bare(without_reasoning(reply)))


def _program(offer: Offer) -> Program:
    return Program(language="sql", text=f"-- {offer.means}.\n{offer.compiled.sql}")
