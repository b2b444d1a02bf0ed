"""`gtfs-hard`: questions that take several steps and a close knowledge of GTFS."""

import datetime
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import duckdb
from pydantic import JsonValue

from gtfsbench.execute.program import Program
from gtfsbench.formats.clock import clock_text
from gtfsbench.sets.generated.answers import as_json
from gtfsbench.sets.generated.generator import Filling, Generator, sql_value
from gtfsbench.sets.generated.query_parts import StoredParts, build_query
from gtfsbench.sets.generated.templates import Template, Value, placeholders, read_toml, render
from gtfsbench.sets.question import Question

# Each names another `reading` of the parts: a mistake that a naive program makes, or a defect to leave out.
TRAPS = (
    *("holidays", "past midnight", "frequencies", "stations", "loops", "short turns"),
    *("repeated runs", "boarding rules", "time zones", "blank times"),
)
_DEFECTS = ("faulty trips", "missing stations", "overlapping blocks")
_FORM = " Return one row with these columns: {}. Give durations in seconds, and times as HH:MM:SS."
_PHRASES = {
    **dict.fromkeys(("route", "route2"), 'the route with route_id "{}"'),
    **dict.fromkeys(("a", "mid", "b", "hub", "far"), 'the place with stop_id "{}"'),
}
_TIMES = ("since", "until", "night", "morning")


class HardGenerator(Generator):
    """Ends each question with the definitions that it needs, and records the answers of naive programs."""

    name = "gtfs-hard"
    version = "2"
    categories = ("several-steps", "traps", "networks", "operations", "what-if", "cannot-be-answered")
    draw = "FROM hard_draws"
    max_tokens = 8192

    def __init__(self, connection: duckdb.DuckDBPyConnection, seed: int) -> None:
        super().__init__(connection, seed)
        self._stored = StoredParts(connection)
        self._features: dict[str, bool] = {}
        for table, step in read_toml("hard", "draws.toml").items():
            query = build_query(step["sql"], step.get("parts", {}), {"feed": self._features}, stored=self._stored)
            connection.execute(f"CREATE TEMP {step.get('as', 'TABLE')} {table} AS {query}")
            if table.endswith("features"):
                self._features |= dict(self.fetch(f"UNPIVOT temp.{table} ON COLUMNS(*)"))

    def supports(self, template: Template) -> bool:
        return super().supports(template) and (template.trap is None or self._has(template.trap))

    def keys(self, template: Template) -> list[str]:
        text = _text(template)
        return sorted(placeholders(text, *(term["text"] for term in _terms(text))))

    def fill(self, template: Template, values: Mapping[str, Value]) -> Filling:
        text, words, sql = _text(template), {}, {}
        for name, value in values.items():
            words[name] = clock_text(int(str(value))) if name in _TIMES else _PHRASES.get(name, "{}").format(value)
            sql[name] = f"DATE '{value}'" if isinstance(value, datetime.date) else sql_value(value)
        terms = (term["text"] for term in _terms(text) if "feature" not in term or self._has(term["feature"]))
        return Filling(render(f"{text}\nDefinitions: {' '.join(terms)}", words), {**sql, "feed": self._features})

    def answer(self, template: Template, values: Mapping[str, Value], filling: Filling) -> dict[str, Any] | None:
        """Refuse an answer that is easy to guess, depends on a defect, or is not changed by the template's trap."""

        def query(reading: str = "", stored: StoredParts | None = None) -> str:
            text = build_query(str(template.reference), template.parts, filling.sql, reading=reading, stored=stored)
            return f"{text} WHERE COLUMNS(*) IS NOT NULL"  # a row with a missing figure is no answer

        def run(query: str) -> list[JsonValue] | None:
            return next((list(map(as_json, row)) for row in self.fetch(query)), None)

        answer = run(query(stored=self._stored))
        # A program that finds nothing gives zeros.
        if not answer or answer[0] == 0 or answer.count(0) > 1:
            return None
        naive = {}
        for reading in filter(self._has, sorted((*_DEFECTS, *TRAPS), key=lambda name: name != template.trap)):
            other = run(query(reading, self._stored))
            if (reading in _DEFECTS and other != answer) or (reading == template.trap and other == answer):
                return None
            if other != answer:
                naive[reading] = other
        return {"answer": answer, "ordered": True, "naive": naive, "reference": Program(language="sql", text=query())}

    def asks_the_same(self, original: Question, question: Question) -> bool:
        """Allow the original to lack a definition that this feed calls for, if the answer does not depend on it."""
        terms = read_toml("hard", "terms.toml")["term"]
        return all(term["text"] in original.question for term in terms if term.get("feature") in question.naive)

    def _has(self, feature: str) -> bool:
        return self._features.get(feature.replace(" ", "_"), False)


def _text(template: Template) -> str:
    return template.questions[0] + _FORM.format(template.returns)


@cache
def _terms(text: str) -> list[dict[str, str]]:
    """Return the definitions that a text needs, with those that they need in turn."""
    used: list[dict[str, str]] = []
    while True:
        whole = " ".join([text, *(term["text"] for term in used if "feature" not in term)])
        found = [term for term in read_toml("hard", "terms.toml")["term"] if re.search(term["when"], whole)]
        if found == used:
            return used
        used = found
