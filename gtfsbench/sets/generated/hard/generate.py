"""Drawing questions of each kind from a feed, with their answers and those of the naive programs."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import duckdb
from pydantic import JsonValue

from gtfsbench.execute.program import Program
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.record import digest
from gtfsbench.sets.generated.draws import PATIENCE, Value, as_json, draw_rows
from gtfsbench.sets.generated.hard.kinds import Kind, load_kinds
from gtfsbench.sets.generated.hard.queries import build_query
from gtfsbench.sets.generated.hard.templates import read_file
from gtfsbench.sets.generated.selection import Supply, select_questions
from gtfsbench.sets.question import Question, QuestionSet

NAME = "gtfs-hard"
# Raise it with any change to the questions or answers that a feed and a seed give.
VERSION = "1"
TRAPS = (
    *("holidays", "past midnight", "frequencies", "stations", "loops", "short turns"),
    *("repeated runs", "boarding rules", "time zones", "blank times"),
)
DEFECTS = ("faulty trips", "missing stations", "overlapping blocks")

_MAX_TOKENS = 8192
# What the parts must know of a feed before they can be used to find out the rest.
_FIRST_FEATURES = """
SELECT
    EXISTS (FROM stop_times WHERE departure_seconds ISNULL AND stop_id NOTNULL) AS blank_times,
    (SELECT count(DISTINCT agency_timezone) = 1 AND bool_and(agency_timezone IN (SELECT name FROM pg_timezone_names()))
        FROM agency) AS time_zone,
    false AS repeated_runs
"""


class Filled(NamedTuple):
    """A question, and the values that were drawn for it."""

    drawn: dict[str, Value]
    question: Question


def generate_questions(feed: LoadedFeed, count: int, seed: int) -> QuestionSet:
    """Up to `count` questions. A smaller count gives the first questions of a larger one."""
    with feed.connect() as connection:
        generator = Generator(connection, seed)
        supplies = [Supply(kind.family, (filled.question for filled in generator.fill(kind))) for kind in load_kinds()]
        questions, notices = select_questions(supplies, count, seed, feed.source)
    return QuestionSet(NAME, questions, modes=("ps",), notices=notices, max_tokens=_MAX_TOKENS, version=VERSION)


class Generator:
    """Makes questions about one feed, in temporary tables of its connection."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, seed: int) -> None:
        self._connection = connection
        self._stored: set[str] = set()
        connection.execute(f"SET VARIABLE seed = '{seed:d}'")
        self.features = self._flags(_FIRST_FEATURES)
        for table, step in read_file("draws.toml").items():
            query = build_query(step["sql"], step.get("parts", {}), {}, self.features, store=self._store)
            connection.execute(f"CREATE TEMP TABLE {table} AS {query}")
        self.features |= self._flags("FROM temp.features")
        [(self._published,)] = connection.execute(
            "SELECT lower(list((name, columns))::TEXT) FROM meta.files"
        ).fetchall()

    def fill(self, kind: Kind) -> Iterator[Filled]:
        """The kind's questions on this feed, in an order that the seed fixes."""
        if kind.lacks and re.search(kind.lacks, self._published or ""):
            return
        if kind.trap and not self._has(kind.trap):
            return
        misses = 0
        for drawn in draw_rows(self._connection, kind.name, f"FROM hard_draws WHERE {kind.where}", kind.keys):
            question = self._question(kind, drawn)
            misses = 0 if question else misses + 1
            if misses == PATIENCE:
                return
            if question:
                yield Filled(drawn, question)

    def _question(self, kind: Kind, drawn: Mapping[str, Value]) -> Question | None:
        """The question, unless its answer is poor, depends on a defect, or is also that of its naive program."""
        text = kind.text(drawn, self.features)
        question = Question(
            id=f"{NAME}/{kind.name}-{digest(text)[:8]}",
            category=kind.family,
            question=text,
            answer=None,
            answerable=kind.sql is not None,
            tags={"template": kind.name, **({"trap": kind.trap} if kind.trap else {})},
        )
        if kind.sql is None:
            return question
        query = self._query(kind, drawn)
        answer = self._answer(query)
        if not _is_telling(answer):
            return None
        naive = {}
        for reading in filter(self._has, sorted((*DEFECTS, *TRAPS), key=lambda name: name != kind.trap)):
            other_query = self._query(kind, drawn, reading)
            other = answer if other_query == query else self._answer(other_query)
            if (reading in DEFECTS and other != answer) or (reading == kind.trap and other == answer):
                return None
            if other != answer:
                naive[reading] = other
        reference = Program(language="sql", text=self._query(kind, drawn, stored=False))
        return question.model_copy(update={"answer": answer, "ordered": True, "naive": naive, "reference": reference})

    def _query(self, kind: Kind, drawn: Mapping[str, Value], reading: str = "", *, stored: bool = True) -> str:
        store = self._store if stored else None
        query = build_query(str(kind.sql), kind.parts, drawn, self.features, reading=reading, store=store)
        # With a figure missing there is no answer, also on an altered copy of the feed.
        return f"{query} WHERE COLUMNS(*) IS NOT NULL"

    def _answer(self, query: str) -> JsonValue:
        row = self._connection.execute(query).fetchone()
        return list(map(as_json, row)) if row else None

    def _store(self, query: str) -> str:
        table = f"stored_{digest(query)}"
        if table not in self._stored:
            self._connection.execute(f"CREATE TEMP TABLE {table} AS {query}")
            self._stored.add(table)
        return table

    def _has(self, reading: str) -> bool:
        return self.features[reading.replace(" ", "_")]

    def _flags(self, query: str) -> dict[str, bool]:
        cursor = self._connection.execute(query)
        return {column[0]: bool(flag) for column, flag in zip(cursor.description, cursor.fetchall()[0], strict=True)}


def _is_telling(answer: JsonValue) -> bool:
    """Whether it is a row that a program which finds nothing would not give: at most one zero, and not in front."""
    match answer:
        case [first, *others]:
            return first != 0 and others.count(0) <= 1
    return False
