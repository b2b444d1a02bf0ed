"""One program with its result and its question, and the facts about them that several checks need."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import NamedTuple

import duckdb

from gtfsbench.execute.program import Execution, Program
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.program.read import read_program
from gtfsbench.grounding.program.reading import Filter, as_date
from gtfsbench.grounding.resolved import Resolved

DERIVED = frozenset(entry.name for entry in (*VIEWS, *MACROS))
_ARGUMENT_KINDS = {(macro.name, each.name): each.kind for macro in MACROS for each in macro.arguments or ()}
# The views and macros that apply the calendar.
DATED = {entry.name for entry in (*VIEWS, *MACROS) if "date" in entry.columns.split(", ")} - {"day_types"} | {
    macro for (macro, _), kind in _ARGUMENT_KINDS.items() if kind == "day"
}
CALENDARS = frozenset({"calendar", "calendar_dates"})
OF_TRIPS = frozenset({"trips", "stop_times", "calls"})
_MOST_VALUES = 60


class MatchedFilter(NamedTuple):
    """One value of a filter on places or routes, and what it selects."""

    filter: Filter
    value: str
    kind: str  # `stop` or `route`
    ids: frozenset[str]  # of stops, with a station's platforms; or of routes


class CheckedProgram:
    """A program to check. Its result and its question may be missing."""

    def __init__(
        self, index: FeedIndex, program: Program, execution: Execution | None = None, resolved: Resolved | None = None
    ) -> None:
        self.index, self.program, self.execution, self.resolved = index, program, execution, resolved
        self.reading = read_program(program)
        self.relations = self.reading.relations
        self.error = (execution.error or "") if execution else ""
        self.failed = execution is not None and execution.status != "ok"
        self.rows = execution.rows if execution else []
        self.values = [(each, str(value)) for each in self.reading.filters for value in each.values][:_MOST_VALUES]

    @cached_property
    def is_empty(self) -> bool:
        """Whether the result has no rows, or only zeros and nulls, perhaps beside labels that the program spelt out."""
        if self.execution is None or self.failed or self.execution.truncated:
            return False
        labels = self.reading.texts
        cells = [c for row in self.rows for c in row if not (len(row) > 1 and isinstance(c, str) and c in labels)]
        return not self.rows or (bool(cells) and all(cell in (None, 0, []) for cell in cells))

    @property
    def says_no(self) -> bool:
        """Whether the result is one row with `false` in it."""
        return len(self.rows) == 1 and any(cell is False for cell in self.rows[0])

    @cached_property
    def day_arguments(self) -> list[str]:
        """The dates and the kinds of day, such as `weekday`, that the program gives to macros."""
        given = [(_ARGUMENT_KINDS.get((each.macro, each.column)), each.macro, value) for each, value in self.values]
        return [value.lower() for kind, macro, value in given if kind == "day" or macro == "typical_day"]

    @cached_property
    def days(self) -> list[date]:
        """Every date that the program gives, outright or as a kind of day."""
        typical = (self.index.calendar.typical(each) for each in self.day_arguments if not as_date(each))
        return list(dict.fromkeys((*self.reading.dates, *filter(None, typical))))

    @cached_property
    def bounds(self) -> set[date]:
        """Those of its dates that limit a range. `start_date <= D AND end_date >= D` asks about the one day D."""
        ranges = (value for each, value in self.values if (each.column, each.operator) == ("date", "range"))
        return set(filter(None, map(as_date, ranges)))

    @cached_property
    def matches(self) -> list[MatchedFilter]:
        """The places and routes that the program filters on."""
        return [match for each, value in self.values for match in self._match(each, value)]

    def selected(self, kind: str, parameter: str = "") -> list[str]:
        """Return the ids of the stops or routes to which the program, or one parameter of a macro, is limited."""
        found = (each for each in self.matches if each.kind == kind and parameter in ("", each.filter.column))
        return sorted({key for each in found if each.filter.selects for key in each.ids})

    def count(self, source: str, *, at_stops: bool = False, on_its_dates: bool = True) -> int:
        """Count the rows of `source` that are of the program's trips, routes, places and dates."""
        calling = "trip_id IN (SELECT trip_id FROM derived.trips JOIN derived.pattern_calls USING (pattern) WHERE {})"
        places = [self.selected("stop", end) for end in ("origin", "destination") if "direct_trips" in self.relations]
        days = self.days if on_its_dates and not self.bounds else []
        tests: list[tuple[str, object]] = [
            ("route_id IN ?", self.selected("route")),
            ("stop_id IN ?" if at_stops else calling.format("stop_id IN ?"), self.selected("stop")),
            *((calling.format("stop_id IN ?"), stops) for stops in places),
            ("service_id IN (SELECT service_id FROM service_dates WHERE date IN ?)", days),
            ("trip_id IN ?", [value for each, value in self.values if each.column == "trip_id" and each.selects]),
        ]
        where = " AND ".join(test for test, values in tests if values) or "true"
        return int(self.index.rows(f"SELECT count(*) FROM {source} WHERE {where}", *(v for _, v in tests if v))[0][0])

    def _match(self, each: Filter, value: str) -> Iterator[MatchedFilter]:
        argument, column = _ARGUMENT_KINDS.get((each.macro, each.column)), "" if each.macro else each.column
        test, kind = "ILIKE $1" if each.operator == "like" else "= $1", "stop"
        if each.operator == "range" or value.count("%") > 4:
            return
        if argument in ("place", "route"):
            kind, meant = "route" if argument == "route" else kind, []
            with suppress(duckdb.InvalidInputException):
                meant = self.index.rows(f"FROM derived.{kind}s_meant(?)", [value])[0][0]
            yield MatchedFilter(each, value, kind, frozenset(meant))
            return
        if column in ("route_id", "route_short_name", "route_long_name"):
            where, kind = f"{column} {test}", "route"
        elif column.endswith(("stop_id", "place_id", "parent_station", "stop_name", "place_name")):
            field = "name" if column.endswith("name") else "id"
            where = f"stop_{field} {test} OR place_{field} {test}"
        elif column == "stop_code":
            where = f"stop_id IN (SELECT stop_id FROM stops WHERE stop_code {test})"
        else:
            return
        rows = self.index.rows(
            f"SELECT {kind}_id FROM {'routes' if kind == 'route' else 'places'} WHERE {where}", value
        )
        yield MatchedFilter(each, value, kind, frozenset(key for (key,) in rows))
