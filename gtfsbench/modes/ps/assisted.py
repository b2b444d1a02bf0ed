"""The recipe `assisted`: a card of the feed, what the question names, the nearest examples, and repairs."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from gtfsbench.execute.program import Execution, Language
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.own_data import own_tables
from gtfsbench.grounding.checks.check import check
from gtfsbench.grounding.checks.errors import brief_error
from gtfsbench.grounding.findings import Finding, warnings_among
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.notes import notes
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve
from gtfsbench.grounding.resolved import Resolved
from gtfsbench.models.exchange import Message, Request
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.modes.prompts import filled, read_prompts
from gtfsbench.modes.ps.card import feed_card
from gtfsbench.modes.ps.examples import Example, nearest_examples, read_examples
from gtfsbench.modes.ps.privacy import without_cell_values
from gtfsbench.modes.ps.recipe import RecipeOptions, Tools, continued, fenced
from gtfsbench.record import digest

PARTS = ("card", "names", "examples", "repair")
SHOTS = 3
ATTEMPTS = 3
_RESTART_TEMPERATURE = 0.8
_EXAMPLES_NOW = datetime(2026, 3, 10, 8)  # so that an example reads the same on any day
_MOST_PROBLEMS = 4


class AssistedRecipe:
    """Asks for a program, checks it and asks for repairs. `prompts` replaces entries of `assisted.toml`."""

    def __init__(self, options: RecipeOptions, prompts: Mapping[str, Any] | None = None) -> None:
        options.check_parts(PARTS)
        self._without, self._views = options.without, not options.raw
        self.language: Language = options.language or "sql"
        self.shots = 0 if "examples" in self._without else SHOTS if options.shots is None else options.shots
        self.index = FeedIndex(options.required_feed())
        self._prompts = {**read_prompts("ps", "assisted"), **(prompts or {})}
        tables = f"Tables: {', '.join(self.index.tables)}"
        card = tables if "card" in self._without else feed_card(self.index, views=self._views)
        self._system = Message(role="system", content=filled(self._prompts[self.language], card=card).strip())
        self._own_tables = [table.name for table in own_tables(self.index.feed)]
        self._examples = read_examples(self.language, views=self._views) if self.shots else []
        self._demo = FeedIndex(load_feed()) if self.shots else self.index
        self._example_turns: dict[Example, tuple[Message, Message]] = {}
        examples = [[example.question, example.program.text] for example in self._examples]
        self.fingerprint = digest([self._prompts, self._system.content, examples])

    async def solve(self, query: Query, tools: Tools) -> Solution:
        """Ask for a program, and repair it while that is worth trying."""
        resolved = self.resolve(query)
        attempt = await tools.attempt(tools.request(self.messages(resolved, query.history), shared=1))
        return await self.repaired(attempt, resolved, tools)

    def resolve(self, query: Query) -> Resolved:
        """Find the names, dates and times that the question mentions."""
        return resolve(self.index, query)

    def messages(self, resolved: Resolved, history: Sequence[Message] = ()) -> tuple[Message, ...]:
        """Build the prompt: the system message that all questions share, examples, earlier turns and the question."""
        examples = nearest_examples(self._examples, resolved.text, self.shots)
        turns = [turn for example in examples for turn in self._worked(example)]
        return (self._system, *turns, *history, self.question_message(resolved))

    def question_message(self, resolved: Resolved) -> Message:
        """Return the user's words unchanged, with notes on what they were resolved to."""
        return self._asked(self.index, resolved)

    def findings(self, attempt: Attempt, resolved: Resolved) -> tuple[Finding, ...]:
        """Check an attempt's program against the question and the feed."""
        if attempt.program is None:
            return ()
        return check(self.index, attempt.program, self.shareable(attempt), resolved, views=self._views)

    def shareable(self, attempt: Attempt) -> Execution | None:
        """Return the attempt's execution, with an error that is safe to send to the model."""
        if attempt.program is None or attempt.execution is None:
            return None
        return without_cell_values(attempt.execution, attempt.program, self._own_tables)

    async def repaired(
        self, attempt: Attempt, resolved: Resolved, tools: Tools, before: Sequence[Attempt] = ()
    ) -> Solution:
        """Repair an attempt, and choose the best result. The attempts `before` it are kept, and never chosen."""
        attempts, findings = [attempt], [await asyncio.to_thread(self.findings, attempt, resolved)]
        while tools.can_retry and (request := self._retry(attempts, findings[-1], resolved)):
            attempts.append(await tools.attempt(request))
            findings.append(await asyncio.to_thread(self.findings, attempts[-1], resolved))
        best = max(range(len(attempts)), key=lambda place: (*_merit(attempts[place], findings[place]), place))
        chosen = -1 if best == len(attempts) - 1 else len(before) + best
        return Solution(attempts=(*before, *attempts), chosen=chosen, warnings=warnings_among(findings[best]))

    def _worked(self, example: Example) -> tuple[Message, Message]:
        if example not in self._example_turns:
            asked = self._asked(self._demo, resolve(self._demo, Query(example.question, now=_EXAMPLES_NOW)))
            self._example_turns[example] = (asked, Message(role="assistant", content=fenced(example.program)))
        return self._example_turns[example]

    def _asked(self, index: FeedIndex, resolved: Resolved) -> Message:
        lines = [] if "names" in self._without else notes(index, resolved, views=self._views)
        return Message(role="user", content="\n".join([resolved.text, *lines]))

    def _retry(self, attempts: Sequence[Attempt], findings: Sequence[Finding], resolved: Resolved) -> Request | None:
        first, last = attempts[0], attempts[-1]
        if "repair" in self._without or len(attempts) >= ATTEMPTS or not (problem := self._problem(last, findings)):
            return None
        if any(earlier.program == last.program for earlier in attempts[:-1]):
            # Accept a working program that is sent twice. A failing one is repeated for as long as the model can
            # see it, so start again without it.
            if last.execution and last.execution.status == "ok" and findings[0].level != "absence":
                return None
            sample = first.request.sample * ATTEMPTS + len(attempts)
            return first.request.model_copy(update={"temperature": _RESTART_TEMPERATURE, "sample": sample})
        # The question comes again, or a small model repairs the program into an answer to one of the examples.
        question = self.question_message(resolved).content
        return continued(last, filled(self._prompts["repair"], problem=problem, question=question))

    def _problem(self, attempt: Attempt, findings: Sequence[Finding]) -> str:
        """Describe what to repair. The text is empty if another program would do no better."""
        if attempt.declined is not None:
            return ""
        if (execution := self.shareable(attempt)) is None:
            return str(self._prompts["no-program"]) if attempt.reply.finish in ("stop", "length") else ""
        problems = [each.message for each in findings if each.repairable][:_MOST_PROBLEMS]
        is_explained = not problems and any(each.level == "absence" for each in findings)
        if execution.status != "ok" and not is_explained:
            problems.insert(0, brief_error(execution))
        return "\n".join(problems)


def _merit(attempt: Attempt, findings: Sequence[Finding]) -> tuple[bool, int]:
    """Rank an attempt, since a repair can make things worse: first by whether it answers, then by fewest findings."""
    answered = attempt.declined is not None or (attempt.execution is not None and attempt.execution.status == "ok")
    return answered, -sum(each.repairable for each in findings) if answered else 0
