"""The recipe `assisted`: a card of the feed, what the question names, the nearest examples, and repairs."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from gtfsbench.execute.program import Language
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.checks.case import DERIVED
from gtfsbench.grounding.checks.check import check
from gtfsbench.grounding.checks.errors import brief_error
from gtfsbench.grounding.findings import Finding, warnings_among
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.likely_tables import likely_tables
from gtfsbench.grounding.notes import notes
from gtfsbench.grounding.program.read import read_program
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve
from gtfsbench.grounding.resolved import Resolved
from gtfsbench.locations import bundled
from gtfsbench.models.exchange import Message, Request
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.modes.prompts import filled, read_prompts
from gtfsbench.modes.ps.card import feed_card
from gtfsbench.modes.ps.examples import NearestExamples
from gtfsbench.modes.ps.recipe import RecipeOptions, Tools, continued, fenced
from gtfsbench.record import digest
from gtfsbench.sets.files import read_questions
from gtfsbench.sets.question import Question

PARTS = ("card", "names", "examples", "repair")
SHOTS = 3
ATTEMPTS = 3
_AFRESH = 0.8  # the temperature of a fresh start
_EXAMPLES_NOW = datetime(2026, 3, 10, 8)  # so that an example reads the same on any day
_MOST_PROBLEMS = 4


class AssistedRecipe:
    """Other recipes build on its public methods. `prompts` replaces entries of `assisted.toml`."""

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
        pool = example_pool(self.language, views=self._views) if self.shots else []
        self._examples = NearestExamples(pool)
        self._demo = FeedIndex(load_feed()) if self.shots else self.index
        self._shown: dict[str, tuple[Message, Message]] = {}
        examples = [[example.question, example.reference and example.reference.text] for example in pool]
        self.fingerprint = digest([self._prompts, self._system.content, examples])

    async def solve(self, query: Query, tools: Tools) -> Solution:
        """Ask for a program, and repair it while that is worth trying."""
        resolved = self.resolve(query)
        attempt = await tools.attempt(tools.request(self.messages(resolved, query.history), shared=1))
        return await self.repaired(attempt, resolved, tools)

    def resolve(self, query: Query) -> Resolved:
        """What the question names in this feed."""
        return resolve(self.index, query)

    def messages(self, resolved: Resolved, history: Sequence[Message] = ()) -> tuple[Message, ...]:
        """The system message, which all questions share; then examples, earlier turns and the question."""
        examples = self._examples.choose(resolved, self.shots)
        turns = [turn for example in examples for turn in self._worked(example)]
        return (self._system, *turns, *history, self.question_message(resolved))

    def question_message(self, resolved: Resolved) -> Message:
        """The user's words unchanged, and under them what they were resolved to."""
        return self._asked(self.index, resolved)

    def findings(self, attempt: Attempt, resolved: Resolved) -> tuple[Finding, ...]:
        """Where an attempt's program differs from the question or from the feed."""
        if attempt.program is None:
            return ()
        return check(self.index, attempt.program, attempt.execution, resolved, views=self._views)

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

    def _worked(self, example: Question) -> tuple[Message, Message]:
        if example.id not in self._shown:
            assert example.reference
            resolved = resolve(self._demo, Query(example.question, now=example.now or _EXAMPLES_NOW))
            asked = self._asked(self._demo, resolved, sorted(read_program(example.reference).relations))
            self._shown[example.id] = (asked, Message(role="assistant", content=fenced(example.reference)))
        return self._shown[example.id]

    def _asked(self, index: FeedIndex, resolved: Resolved, tables: Sequence[str] = ()) -> Message:
        """An example knows which tables it read. For a new question they are guessed."""
        lines = [resolved.text]
        if "names" not in self._without:
            tables = tables or likely_tables(index, resolved, views=self._views)
            lines += notes(index, resolved, views=self._views)
            lines += [f"Likely tables: {', '.join(tables)}"] if tables else []
        return Message(role="user", content="\n".join(lines))

    def _retry(self, attempts: Sequence[Attempt], findings: Sequence[Finding], resolved: Resolved) -> Request | None:
        first, last = attempts[0], attempts[-1]
        if "repair" in self._without or len(attempts) >= ATTEMPTS or not (problem := self._problem(last, findings)):
            return None
        if any(earlier.program == last.program for earlier in attempts[:-1]):
            # A model may stand by a program that runs. One that repeats a failure does so as long as it can see it.
            if last.execution and last.execution.status == "ok" and findings[0].level != "absence":
                return None
            sample = first.request.sample * ATTEMPTS + len(attempts)
            return first.request.model_copy(update={"temperature": _AFRESH, "sample": sample})
        # The question comes again, or a small model repairs the program into an answer to one of the examples.
        question = self.question_message(resolved).content
        return continued(last, filled(self._prompts["repair"], problem=problem, question=question))

    def _problem(self, attempt: Attempt, findings: Sequence[Finding]) -> str:
        """What to tell the model. It is empty where no other program would do better."""
        if attempt.declined is not None:
            return ""
        if attempt.execution is None:
            return str(self._prompts["no-program"]) if attempt.reply.finish in ("stop", "length") else ""
        problems = [each.message for each in findings if each.repairable][:_MOST_PROBLEMS]
        is_explained = not problems and any(each.level == "absence" for each in findings)
        if attempt.execution.status != "ok" and not is_explained:
            problems.insert(0, brief_error(attempt.execution))
        return "\n".join(problems)


def _merit(attempt: Attempt, findings: Sequence[Finding]) -> tuple[bool, int]:
    """A repair may make things worse. An answer beats a failure, and then the fewer faults the better."""
    answered = attempt.declined is not None or (attempt.execution is not None and attempt.execution.status == "ok")
    return answered, -sum(each.repairable for each in findings) if answered else 0


def example_pool(language: Language, *, views: bool = True) -> list[Question]:
    """Questions about the demo feed, each with its program. Without `views`, those on published tables alone."""
    files = sorted(bundled("questions", "examples").glob("*.jsonl"))
    pool = [q for file in files for q in read_questions(file) if q.reference and q.reference.language == language]
    return pool if views else [question for question in pool if not _uses_views(question)]


def _uses_views(example: Question) -> bool:
    assert example.reference
    reading = read_program(example.reference)
    return bool((reading.relations | reading.functions) & DERIVED)
