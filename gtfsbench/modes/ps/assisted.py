"""The recipe `assisted`: a card of the feed, the names in the question, the nearest examples, and repairs."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gtfsbench.execute.program import Language
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.hints import error_hint, unknown_values
from gtfsbench.grounding.index import FeedIndex, literal
from gtfsbench.grounding.likely_tables import likely_tables
from gtfsbench.grounding.mentions import Mention, find_mentions
from gtfsbench.grounding.query import Query
from gtfsbench.locations import bundled
from gtfsbench.models.exchange import Message, Request
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.modes.prompts import read_prompts
from gtfsbench.modes.ps.card import feed_card
from gtfsbench.modes.ps.examples import NearestExamples
from gtfsbench.modes.ps.recipe import RecipeOptions, Tools, continued, fenced
from gtfsbench.record import digest
from gtfsbench.sets.files import read_questions
from gtfsbench.sets.question import Question

PARTS = ("card", "names", "examples", "repair")
SHOTS = 3
ATTEMPTS = 3
_READS = re.compile(r"(?:FROM |JOIN |feed\.)([a-z_]+)")
_AFRESH = 0.8  # the temperature of a fresh start


class AssistedRecipe:
    def __init__(self, options: RecipeOptions) -> None:
        options.check_parts(PARTS)
        feed, without = options.required_feed(), options.without
        self.language: Language = options.language or "sql"
        self.shots = 0 if "examples" in without else SHOTS if options.shots is None else options.shots
        self.index = FeedIndex(feed)
        self._without = without
        self._prompts = read_prompts("ps", "assisted")
        card = f"Tables: {', '.join(self.index.tables)}" if "card" in without else feed_card(self.index)
        self._system = Message(role="system", content=self._prompts[self.language].format(card=card).strip())
        pool = example_pool(self.language) if self.shots else []
        self._examples = NearestExamples(pool)
        self._demo = FeedIndex(load_feed()) if self.shots else self.index
        self._shown: dict[str, tuple[Message, Message]] = {}
        examples = [[example.question, example.reference and example.reference.text] for example in pool]
        self.fingerprint = digest([self._prompts, self._system.content, examples])

    async def solve(self, query: Query, tools: Tools) -> Solution:
        examples = [turn for example in self._examples.choose(query.text, self.shots) for turn in self._worked(example)]
        messages = (self._system, *examples, *query.history, self._asked(self.index, query.text))
        attempts = [await tools.attempt(tools.request(messages, shared=1))]
        while tools.can_retry and (request := self._retry(attempts)):
            attempts.append(await tools.attempt(request))
        return Solution(attempts=tuple(attempts))

    def _worked(self, example: Question) -> tuple[Message, Message]:
        if example.id not in self._shown:
            assert example.reference
            reply = Message(role="assistant", content=fenced(example.reference))
            tables = list(dict.fromkeys(_READS.findall(example.reference.text)))
            self._shown[example.id] = (self._asked(self._demo, example.question, tables), reply)
        return self._shown[example.id]

    def _asked(self, index: FeedIndex, text: str, tables: list[str] | None = None) -> Message:
        """The question, what its names are in the feed, and where to look. An example knows where it looked."""
        if "names" not in self._without:
            mentions = [_as_place(index, mention) for mention in find_mentions(index, text)]
            tables = tables or likely_tables(index, text, mentions, self._prompts["pointers"])
            for title, items in (("Names", list(map(_as_filter, mentions))), ("Likely tables", tables)):
                text += f"\n{title}: {', '.join(items)}" if items else ""
        return Message(role="user", content=text)

    def _retry(self, attempts: Sequence[Attempt]) -> Request | None:
        first, last = attempts[0], attempts[-1]
        if "repair" in self._without or len(attempts) >= ATTEMPTS or not (problem := self._problem(attempts)):
            return None
        if _repeats(attempts):
            # A model that repeats a failed program will do so for as long as it can see it.
            sample = first.request.sample * ATTEMPTS + len(attempts)
            return first.request.model_copy(update={"temperature": _AFRESH, "sample": sample})
        # The question comes again, or a small model mends the program into an answer to one of the examples.
        feedback = self._prompts["repair"].format(problem=problem, question=first.request.messages[-1].content)
        return continued(last, feedback)

    def _problem(self, attempts: Sequence[Attempt]) -> str | None:
        last = attempts[-1]
        if last.declined is not None:
            return None
        if last.program is None or last.execution is None:
            return str(self._prompts["no-program"]) if last.reply.finish in ("stop", "length") else None
        if last.execution.status != "ok":
            return error_hint(self.index, last.program, last.execution)
        # An empty result is no failure. Nor is a value that the question names and that the model stands by.
        asked = attempts[0].request.messages[-1].content
        unknown = unknown_values(self.index, last.program)
        return "\n".join(hint for value, hint in unknown.items() if not (value in asked and _repeats(attempts)))


def _as_place(index: FeedIndex, mention: Mention) -> Mention:
    """Nothing calls at a station itself, so a filter on its stop_id or stop_name would find no service."""
    values = [
        value._replace(column=value.column.replace("stop_", "place_"))
        if value.column in ("stop_id", "stop_name")
        and index.rows(f"FROM stops WHERE location_type = 1 AND {value.column} = ? LIMIT 1", value.value)
        else value
        for value in mention.values
    ]
    return replace(mention, values=tuple(values))


def _as_filter(mention: Mention) -> str:
    values = mention.values[: 1 if mention.exact else 3]
    return " or ".join(f"{value.column} = {literal(value.value)}" for value in values)


def _repeats(attempts: Sequence[Attempt]) -> bool:
    return any(earlier.program == attempts[-1].program for earlier in attempts[:-1])


def example_pool(language: Language) -> list[Question]:
    """Questions about the demo feed, each with its program."""
    files = sorted(bundled("questions", "examples").glob("*.jsonl"))
    return [q for file in files for q in read_questions(file) if q.reference and q.reference.language == language]
