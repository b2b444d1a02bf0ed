"""One program with its result and its question, and the facts about them that several checks need."""

from collections.abc import Iterator
from datetime import date
from functools import cached_property
from typing import NamedTuple

from gtfsbench.execute.program import Execution, Program
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.program.read import read_program
from gtfsbench.grounding.program.reading import Filter, as_date
from gtfsbench.grounding.resolved import Resolved

DERIVED = frozenset(entry.name for entry in (*VIEWS, *MACROS))
# The views and macros that apply the calendar.
DATED = frozenset(
    entry.name
    for entry in (*VIEWS, *MACROS)
    if "date" in entry.columns.split(", ") or any(each.kind == "day" for each in entry.arguments or ())
) - {"day_types"}
# Those of them that give runs, with frequencies expanded.
OF_RUNS = DATED - {"service_dates"}
OF_TRIPS = frozenset({"trips", "stop_times", "calls"})
_ARGUMENT_KINDS = {(macro.name, each.name): each.kind for macro in MACROS for each in macro.arguments or ()}
_ROUTE_COLUMNS = ("route_id", "route_short_name", "route_long_name")
_MOST_VALUES = 60


class MatchedFilter(NamedTuple):
    """One value of a filter on places or routes, and what it picks."""

    filter: Filter
    value: str
    kind: str  # `stop` or `route`
    ids: frozenset[str]  # of stops, with a station's platforms; or of routes
    groups: int  # how many different places or routes those are


def kind_of_argument(each: Filter) -> str:
    """What the macro takes here, such as `place` or `day`. Empty for a comparison."""
    return _ARGUMENT_KINDS.get((each.macro, each.column), "")


class Case:
    """What is to be checked. The result and the question may be missing."""

    def __init__(
        self, index: FeedIndex, program: Program, execution: Execution | None = None, resolved: Resolved | None = None
    ) -> None:
        self.index, self.program, self.execution, self.resolved = index, program, execution, resolved
        self.reading = read_program(program)
        self.relations = self.reading.relations
        self.failed = execution is not None and execution.status != "ok"

    @cached_property
    def is_empty(self) -> bool:
        """Whether the result has no rows, or only zeros and nulls, perhaps beside labels that the program spelt out."""
        if self.execution is None or self.failed or self.execution.truncated:
            return False
        rows, labels = self.execution.rows, self.reading.texts
        cells = [c for row in rows for c in row if not (len(row) > 1 and isinstance(c, str) and c in labels)]
        return not rows or (bool(cells) and all(cell in (None, 0, []) for cell in cells))

    @cached_property
    def kinds_of_day(self) -> list[str]:
        """The kinds of day that the program asks for, such as `weekday`."""
        days = (value for each in self.reading.filters if kind_of_argument(each) == "day" for value in each.values)
        return [*self.reading.kinds_of_day, *(str(value).lower() for value in days if not as_date(value))]

    @cached_property
    def days(self) -> list[date]:
        """Every date that the program gives, outright or as a kind of day."""
        typical = filter(None, map(self.index.calendar.typical, self.kinds_of_day))
        return list(dict.fromkeys((*self.reading.dates, *typical)))

    @cached_property
    def bounds(self) -> set[date]:
        """Those of its dates that only limit a range."""
        ranges = (each for each in self.reading.filters if each.operator != "=" and each.column.endswith("date"))
        exact = {as_date(value) for each in self.reading.filters if each.operator == "=" for value in each.values}
        # In calendar.txt, `start_date <= D AND end_date >= D` asks about the one day D.
        return {day for each in ranges if each.column == "date" and (day := as_date(each.values[0]))} - exact

    @cached_property
    def matches(self) -> list[MatchedFilter]:
        """The places and routes that the program filters on."""
        values = [(each, str(value)) for each in self.reading.filters for value in each.values]
        return [match for each, value in values[:_MOST_VALUES] for match in self._match(each, value)]

    @cached_property
    def ends(self) -> tuple[list[str], list[str]]:
        """The stops of a macro's origin, and those of its destination."""
        origin, destination = (
            sorted({key for match in self.matches if match.filter.column == column for key in match.ids})
            for column in ("origin", "destination")
        )
        return origin, destination

    def picked(self, kind: str) -> list[str]:
        """The ids of the stops or routes to which the program limits itself."""
        return sorted(
            {key for match in self.matches if match.kind == kind and match.filter.selects for key in match.ids}
        )

    def count(self, source: str, counts: str = "count(*)") -> tuple[int, ...]:
        """Count over the trips or calls of the program's routes, places and dates."""
        tests = {
            "route_id IN ?": self.picked("route"),
            "trip_id IN (SELECT trip_id FROM derived.trips JOIN derived.pattern_calls USING (pattern) "
            "WHERE stop_id IN ?)": self.picked("stop"),
            "service_id IN (SELECT service_id FROM service_dates WHERE date IN ?)": [] if self.bounds else self.days,
            "trip_id IN ?": [
                str(v) for each in self.reading.filters_on("trip_id") if each.selects for v in each.values
            ],
        }
        tests = {test: values for test, values in tests.items() if values}
        return self.index.rows(f"SELECT {counts} FROM {source} WHERE {' AND '.join(tests) or 1}", *tests.values())[0]

    def _match(self, each: Filter, value: str) -> Iterator[MatchedFilter]:
        argument, column = kind_of_argument(each), each.column
        if each.operator not in ("=", "like") or value.count("%") > 4:
            return
        test = "ILIKE $1" if each.operator == "like" else "= $1"
        if argument == "place":
            where = "$1 IN (stop_id, place_id) OR derived.folded($1) IN (folded_stop_name, folded_place_name)"
        elif argument == "route":
            names = "derived.folded(route_short_name), derived.folded(route_long_name)"
            where = f"route_id = $1 OR derived.folded($1) IN ({names})"
        elif each.macro:
            return
        elif column in _ROUTE_COLUMNS:
            where = f"{column} {test}"
        elif column.endswith(("stop_id", "place_id", "parent_station")):
            where = f"stop_id {test} OR place_id {test}"
        elif column.endswith(("stop_name", "place_name")):
            where = f"stop_name {test} OR place_name {test}"
        elif column == "stop_code":
            where = f"stop_id IN (SELECT stop_id FROM stops WHERE stop_code {test})"
        else:
            return
        kind = "route" if argument == "route" or column in _ROUTE_COLUMNS else "stop"
        source = "route_id, route_id FROM derived.routes" if kind == "route" else "stop_id, hub_id FROM derived.places"
        found = dict(self.index.rows(f"SELECT {source} WHERE {where}", value))
        if argument and value in found and kind == "route":
            found = {value: value}  # for a macro, an id wins over another route's name
        yield MatchedFilter(each, value, kind, frozenset(found), len(set(found.values())))
