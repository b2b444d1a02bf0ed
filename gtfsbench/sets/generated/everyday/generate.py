"""Filling the everyday kinds from a feed."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from random import Random
from typing import NamedTuple

import duckdb
from pydantic import JsonValue

from gtfsbench.execute.program import Program
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.locations import bundled
from gtfsbench.record import digest
from gtfsbench.sets.generated.defects import DefectCheck
from gtfsbench.sets.generated.draws import (
    PATIENCE,
    Value,
    draw_rows,
    literal,
    prepare_draws,
    reference_answer,
    tolerance_for,
)
from gtfsbench.sets.generated.everyday.kinds import PLACEHOLDER, Kind, Split, load_kinds
from gtfsbench.sets.generated.everyday.wording import day_words, route_words, stop_words, time_words, typical_day_words
from gtfsbench.sets.generated.selection import Supply, select_questions
from gtfsbench.sets.question import Question, QuestionSet

NAME = "gtfs-everyday"
VERSION = "1"

_VEHICLES = {"rail": ("train", "trains"), "subway": ("train", "trains"), "tram": ("tram", "trams")}
# Other ways to write the same answer: a time on the wall clock, and a route by a name.
_FORMS = {
    "time": ("SELECT clock_text(clock_seconds(time) % 86400) FROM ({}) _(time)",),
    "route": tuple(
        f"SELECT DISTINCT {name} FROM routes WHERE route_id IN ({{}})"
        for name in ("route_short_name", "route_long_name")
    ),
}


class Filled(NamedTuple):
    """A question, and the SQL for each of its placeholders."""

    sql: dict[str, str]
    question: Question


def generate_everyday(feed: LoadedFeed, count: int, seed: int, *, split: Split = "all") -> QuestionSet:
    """Up to `count` questions. A smaller count gives the first questions of a larger one."""
    with feed.connect() as connection:
        filler = Filler(connection, seed)
        supplies = [Supply(NAME, (each.question for each in filler.fill(kind))) for kind in load_kinds(split)]
        questions, notices = select_questions(supplies, count, seed, feed.source)
    return QuestionSet(NAME, questions, modes=("ps",), notices=notices, version=VERSION)


class Filler:
    """Makes the questions of any kind on one feed."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, seed: int) -> None:
        prepare_draws(connection, seed)
        connection.execute(bundled("questions", "everyday", "draws.sql").read_text(encoding="utf-8"))
        self._connection, self._seed = connection, seed
        self._defects = DefectCheck(connection)
        self._names = [
            name for (name,) in connection.execute("SELECT DISTINCT place_name FROM places").fetchall() if name
        ]
        modes = connection.execute("SELECT DISTINCT mode FROM derived.routes").fetchall()
        # Where modes are mixed, "the last bus" would ask for less than the reference gives.
        mixed = ("service", "services")
        self._vehicle = (
            mixed if len(modes) != 1 else ("bus", "buses") if modes == [("bus",)] else _VEHICLES.get(modes[0][0], mixed)
        )

    def fill(self, kind: Kind) -> Iterator[Filled]:
        """The kind's questions, in an order that the seed fixes."""
        misses, seen = 0, set()
        last: JsonValue = Random(digest([self._seed, kind.name])).random() < 0.5
        for drawn in draw_rows(
            self._connection, kind.name, kind.draw, kind.keys, ("route_short_name", "route_long_name")
        ):
            random = Random(digest([self._seed, kind.name, [str(drawn[key]) for key in kind.keys]]))
            words, sql, now = self._fillings(kind, drawn, random)
            question = self._question(kind, _worded(kind, words, random), sql, now)
            # Yes and no take turns, so that neither is a good guess.
            if question is None or question.id in seen or (kind.answer == "boolean" and question.answer == last):
                if (misses := misses + 1) == PATIENCE:
                    return
                continue
            misses, last = 0, question.answer
            seen.add(question.id)
            yield Filled(sql, question)

    def _question(self, kind: Kind, text: str, sql: Mapping[str, str], now: datetime | None) -> Question | None:
        question = Question(
            id=f"{NAME}/{kind.name}-{digest(text)[:8]}",
            category=kind.category,
            question=text,
            answer=None,
            answerable=kind.reference is not None,
            now=now,
            tags={"template": kind.name},
        )
        try:
            return self._answered(question, kind, sql) if kind.reference else question
        except duckdb.InvalidInputException:  # a macro refused: the feed has no fares, say, or no typical Sunday
            return None

    def _fillings(
        self, kind: Kind, drawn: Mapping[str, Value], random: Random
    ) -> tuple[dict[str, str], dict[str, str], datetime | None]:
        """Each placeholder in words and in SQL, and the moment at which the question is asked."""
        words = dict(zip(("vehicle", "vehicles"), self._vehicle, strict=True))
        sql = {key: literal(drawn[key]) for key in kind.keys}
        twelve_hours = random.random() < 0.7
        for key in kind.keys:
            value = str(drawn[key])
            if key in ("stop", "other"):
                value = stop_words(value, self._names, random)
            elif key in ("time", "until"):
                value = time_words(value, twelve_hours=twelve_hours)
            elif key == "route":
                short, long = (
                    str(drawn[name]) if name in drawn else None for name in ("route_short_name", "route_long_name")
                )
                value = route_words(short, long, random)
            words[key] = value
        day, other_day = drawn.get("date"), drawn.get("other_date")
        if not isinstance(day, date):
            return words, sql, None
        if "today" in kind.placeholders:
            now = datetime.combine(day, time.fromisoformat(str(drawn["time"]))) - timedelta(
                minutes=random.randint(1, 14)
            )
            return words, sql | {"today": literal(day), "now": literal(f"{now:%H:%M:%S}")}, now
        words["day"], sql["day"], today = (typical_day_words if other_day else day_words)(day, random)
        if isinstance(other_day, date):
            words["other_day"], sql["other_day"], _ = typical_day_words(other_day, random)
        return words, sql, datetime.combine(today, time(4, 30) if words["day"] == "today" else time(12))

    def _answered(self, question: Question, kind: Kind, sql: Mapping[str, str]) -> Question | None:
        """The question with every answer that is right, or None where it has no clear one."""

        def filled(text: str | None) -> str:
            return PLACEHOLDER.sub(lambda found: sql[found[1]], text or "")

        if kind.only_if and self._connection.execute(filled(kind.only_if)).fetchall() != [(True,)]:
            return None
        reference = filled(kind.reference)
        answer = reference_answer(self._connection, reference, many=kind.many, may_be_zero=kind.answer == "boolean")
        if answer is None or self._defects.affects(reference, sql):
            return None
        readings = [*map(filled, kind.readings)]
        readings += [
            form.replace("{}", text) for text in (reference, *readings) for form in _FORMS.get(kind.answer, ())
        ]
        others: dict[str, JsonValue] = {}
        for text in readings:
            if (other := reference_answer(self._connection, text, many=True)) not in (None, answer, *others.values()):
                others[text] = other
        update = {
            "answer": answer,
            "type": "text" if kind.answer == "route" else kind.answer,
            "tolerance": tolerance_for(answer, kind.tolerance, kind.relative_tolerance),
            "alternatives": tuple(others.values()),
            "reference": Program(language="sql", text=reference),
            "other_references": tuple(Program(language="sql", text=text) for text in others),
        }
        return question.model_copy(update=update)


def _worded(kind: Kind, words: Mapping[str, str], random: Random) -> str:
    """One of the kind's phrasings, filled in. Half of those who type in lower case do so for names too."""
    phrasing = random.choice(kind.questions)
    if phrasing.islower() and random.random() < 0.5:
        # A route's name keeps its case: "the a" would be no name.
        words = {name: value if name == "route" else value.lower() for name, value in words.items()}
    return PLACEHOLDER.sub(lambda found: words[found[1]], phrasing)
