"""Question templates, and the wording of one as a question and as SQL."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from random import Random
from typing import Literal, NamedTuple

from gtfsbench.grading.verdict import AnswerType
from gtfsbench.locations import bundled
from gtfsbench.record import Record
from gtfsbench.sets.generated.draws import Value, literal

Split = Literal["all", "development", "held-out"]
LEVELS = ("simple", "complex")

_PLACEHOLDER = re.compile(r"\{(\w+)(\.join)?\}")


class Naming(NamedTuple):
    """One way to point at a route, stop, station or agency."""

    drawn: str  # the column of the draw; null where it would not single the entity out
    column: str  # the column that the reference filters on
    phrase: str
    join: str = ""  # what a table that holds only the id must join to


_ROUTES, _STOPS = " JOIN routes USING (route_id)", " JOIN stops USING (stop_id)"
# The first naming of each is its id.
ENTITIES = {
    "route": (
        Naming("route_id", "route_id", 'the route with route_id "{}"'),
        Naming("route_short_name", "route_short_name", 'route "{}"', _ROUTES),
        Naming("route_long_name", "route_long_name", 'the route named "{}"', _ROUTES),
    ),
    "stop": (
        Naming("stop_id", "stop_id", 'the stop with stop_id "{}"'),
        Naming("stop_name", "stop_name", 'the stop "{}"', _STOPS),
    ),
    "to_stop": (
        Naming("to_stop_id", "stop_id", 'the stop with stop_id "{}"'),
        Naming("to_stop_name", "stop_name", 'the stop "{}"', _STOPS),
    ),
    "station": (
        Naming("station_id", "place_id", 'the station with stop_id "{}"'),
        Naming("station_name", "place_name", 'the station "{}"'),
    ),
    "agency": (
        Naming("agency_id", "agency_id", 'the agency with agency_id "{}"'),
        Naming("agency_name", "agency_name", 'the agency "{}"', " JOIN agency USING (agency_id)"),
    ),
}


class Template(Record):
    """A kind of question: its wordings, and a reference program with the same placeholders."""

    name: str
    level: str
    topic: str
    questions: tuple[str, ...]
    reference: str
    needs: tuple[str, ...]
    type: AnswerType
    draw: str = "FROM draws"  # a query whose rows fill the placeholders
    many: bool = False  # the answer is a set
    tolerance: float | None = None
    relative_tolerance: float | None = None
    may_be_zero: bool = False  # 0 is a code here, and not "nothing matched"
    per_run: bool = False  # on a feed with frequencies, the question must say that runs count

    @property
    def parameters(self) -> list[str]:
        return sorted({match[1] for match in _PLACEHOLDER.finditer(self.reference)})

    @property
    def keys(self) -> list[str]:
        """The columns of the draw that tell one question from another."""
        return [ENTITIES[name][0].drawn if name in ENTITIES else name for name in self.parameters]

    def fill(self, drawn: Mapping[str, Value], random: Random) -> tuple[str, str]:
        """A question and its reference, which point at each entity in the same way."""
        namings = {
            name: random.choice([naming for naming in ENTITIES[name] if naming.drawn in drawn])
            for name in self.parameters
            if name in ENTITIES
        }

        def in_words(match: re.Match[str]) -> str:
            if naming := namings.get(match[1]):
                return naming.phrase.format(drawn[naming.drawn])
            return str(drawn[match[1]])

        def in_sql(match: re.Match[str]) -> str:
            if naming := namings.get(match[1]):
                return naming.join if match[2] else f"{naming.column} = {literal(drawn[naming.drawn])}"
            return literal(drawn[match[1]])

        question = _PLACEHOLDER.sub(in_words, random.choice(self.questions))
        return question[0].upper() + question[1:], _PLACEHOLDER.sub(in_sql, self.reference.strip())


@cache
def load_templates(split: Split = "all") -> tuple[Template, ...]:
    """Read the bundled templates of a split."""
    return tuple(
        Template(name=name, level=level, **fields)
        for folder in (("development", "held-out") if split == "all" else (split,))
        for level in LEVELS
        for name, fields in tomllib.loads(
            bundled("questions", "templates", folder, f"{level}.toml").read_text(encoding="utf-8")
        ).items()
    )
