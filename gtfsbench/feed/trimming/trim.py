"""Cut a feed to a budget of tokens, and optionally to routes, dates or an area."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.trimming.candidates import Alike, Area, Dates, find_candidates
from gtfsbench.feed.trimming.choice import Choice, Chooser, Costs, cheapest_trips
from gtfsbench.feed.trimming.rows import EXTRAS, all_rows, clip_dates, drop_unnamed, make_sound, trip_rows
from gtfsbench.feed.trimming.text_tables import Sheet, Source
from gtfsbench.feed.write import file_name, render_file

_BULKY = 0.1  # A set of optional tables that would take more of the budget than this gives way to trips.
_ALL_EXTRAS = frozenset(table for tables in EXTRAS for table in tables)


@dataclass(frozen=True)
class Trimmed:
    files: dict[str, str]  # by file name
    tokens: int  # the sum over the files
    rows: dict[str, int]  # by table
    notices: tuple[str, ...]
    dropped_rows: bool  # whether anything is missing or changed, apart from the tables left out
    left_out: tuple[str, ...]  # tables omitted on purpose: shapes, unknown tables and bulky optional ones


class BudgetTooSmall(InputError):
    def __init__(self, budget: int, least: int) -> None:
        super().__init__(f"A budget of {budget} tokens cannot hold one whole trip. The least that would do is {least}.")
        self.least = least


def trim_feed(
    feed: LoadedFeed,
    budget: int,
    *,
    count_tokens: Callable[[str], int],
    seed: int = 0,
    routes: Collection[str] = (),
    dates: Dates | None = None,
    area: Area | None = None,
    shapes: bool = False,
    as_published: bool = True,
) -> Trimmed:
    """Valid GTFS of whole trips, within `budget`.

    With `as_published`, a feed that fits with all its rows is not made valid: it keeps its faults, and the `shape_id`s
    of shapes that were left out, so that answers about the published feed still hold.
    """
    with feed.connect() as connection:
        source = Source(connection)
        trimmer = _Trimmer(source, budget, lru_cache(256)(count_tokens), dates, shapes)
        # A row takes a token at least, which rules out a big feed without reading it.
        needed = (source.sizes[table] for table in source.tables if table not in _ALL_EXTRAS | trimmer.never)
        may_fit_whole = not (routes or dates or area) and sum(needed) <= budget
        if may_fit_whole and as_published and (trimmed := trimmer.shedding_extras(trimmer.published)):
            return trimmed
        groups = find_candidates(connection, routes, dates, area, trimmer.notices)
        if sum(group.calls * len(group.trips) for group in groups) <= budget:
            trips = {trip for group in groups for trip in group.trips}
            for whole in (True, False) if may_fit_whole and not as_published else (False,):
                if trimmed := trimmer.shedding_extras(partial(trimmer.cut, trips, whole=whole)):
                    return trimmed
        return trimmer.sampled(groups, seed)


class _Trimmer:
    def __init__(
        self, source: Source, budget: int, count: Callable[[str], int], dates: Dates | None, shapes: bool
    ) -> None:
        self._source, self._budget, self._count, self._dates = source, budget, count, dates
        self.never = frozenset(() if shapes else ("shapes",))
        self.notices: list[str] = []

    def published(self, omitted: frozenset[str]) -> Trimmed:
        return self._result(all_rows(self._source, omitted | self.never), omitted, [])

    def cut(self, trips: Collection[str], omitted: frozenset[str], *, whole: bool = False) -> Trimmed:
        sheets = trip_rows(self._source, trips, omitted | self.never, whole=whole)
        if self._dates:
            clip_dates(sheets, self._dates)
        notices = make_sound(sheets)
        if not whole:
            drop_unnamed(sheets)
        return self._result({table: sheet for table, sheet in sheets.items() if sheet.rows}, omitted, notices)

    def shedding_extras(self, make: Callable[[frozenset[str]], Trimmed]) -> Trimmed | None:
        """The feed with as many sets of optional tables as fit, smallest first."""
        best = make(omitted := _ALL_EXTRAS)
        if best.tokens > self._budget:
            return None
        for tables in self._extras_within(make, share=1):
            if (more := make(omitted.difference(tables))).tokens <= self._budget:
                best, omitted = more, omitted.difference(tables)
        return best

    def _extras_within(self, make: Callable[[frozenset[str]], Trimmed], share: float) -> list[tuple[str, ...]]:
        bare = make(_ALL_EXTRAS).tokens
        present = [tables for tables in EXTRAS if "pathways" in tables or set(tables) & set(self._source.tables)]
        sizes = {tables: make(_ALL_EXTRAS.difference(tables)).tokens - bare for tables in present}
        return sorted((tables for tables in sizes if sizes[tables] <= share * self._budget), key=sizes.__getitem__)

    def sampled(self, groups: list[Alike], seed: int) -> Trimmed:
        omitted = _ALL_EXTRAS

        def measure(chosen: Choice) -> int:
            return self.cut(chosen, omitted).tokens

        costs = self._costs()
        cheapest = cheapest_trips(groups, costs)
        self._source.part("stop_times", "trip_id", [trip for choice in cheapest for trip in choice])
        smallest = min(cheapest, key=measure)
        if (least := measure(smallest)) > self._budget:
            raise BudgetTooSmall(self._budget, least)
        chooser = Chooser(groups, costs, self._budget, seed)
        varied = chooser.varied(measure) or smallest
        # How bulky the optional tables are depends on the trips, so a first choice is made without them.
        chosen = chooser.grown(varied, measure)
        for tables in self._extras_within(partial(self.cut, chosen), _BULKY):
            if self.cut(varied, omitted.difference(tables)).tokens <= self._budget:
                omitted = omitted.difference(tables)
        if measure(chosen) > self._budget:
            chosen = chooser.grown(varied, measure)
        return self.cut(chooser.filled(chosen, measure), omitted)

    def _costs(self) -> Costs:
        row = {}
        for table in ("trips", "stop_times", "stops", "routes", "calendar", "calendar_dates", "shapes"):
            sample = self._source.sample(table)
            row[table] = self._count(render_file(table, (), sample.rows)) / max(len(sample.rows), 1)
        points = {} if self.never else self._source.counts("shapes", "shape_id")
        exceptions = {} if self._dates else self._source.counts("calendar_dates", "service_id")
        # A polygon's digits take about a token for every two characters.
        zones = {zone: len(polygon) / 2 for zone, polygon in self._source.whole("locations").tuples("id", "geometry")}
        members = self._source.counts("location_group_stops", "location_group_id")
        return Costs(row, exceptions, points, zones | {zone: stops * row["stops"] for zone, stops in members.items()})

    def _result(self, sheets: Mapping[str, Sheet], omitted: frozenset[str], notices: list[str]) -> Trimmed:
        sizes, standard = self._source.sizes, self._source.tables
        kept = {table: sheets[table] for table in standard if table in sheets}
        files = {file_name(table): render_file(table, sheet.columns, sheet.rows) for table, sheet in kept.items()}
        rows = {table: len(sheet.rows) for table, sheet in kept.items()}
        reasons = {
            "as shapes were not asked for": [table for table in self.never if sizes.get(table)],
            "to make room for trips": [table for table in standard if table in omitted and sizes[table]],
            "as no part of the GTFS reference": [table for table in sizes if table not in standard],
        }
        left_out = tuple(table for tables in reasons.values() for table in tables)
        lost = any(rows.get(table, 0) < size for table, size in sizes.items() if table not in left_out)
        omissions = [
            f"Left out {', '.join(map(file_name, tables))}, {why}." for why, tables in reasons.items() if tables
        ]
        if (trips := rows.get("trips", 0)) < sizes.get("trips", 0):
            omissions.insert(0, f"Kept {trips:,} of {sizes['trips']:,} trips, and the rows that go with them.")
        elif lost:
            omissions.insert(0, "Kept every trip. Left out rows that no trip uses, or whose reference is missing.")
        return Trimmed(
            files=files,
            tokens=sum(map(self._count, files.values())),
            rows=rows,
            notices=(*omissions, *self.notices, *notices),
            dropped_rows=lost or bool(notices or self._dates),
            left_out=left_out,
        )
