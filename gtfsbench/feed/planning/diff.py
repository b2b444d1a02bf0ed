"""What changed for riders between two feeds, or between two days of one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.planning.matching import MOVED_METRES, Route, Stop, match_routes, match_stops, metres_apart
from gtfsbench.feed.planning.tables import Table, Tables, typical_dates
from gtfsbench.formats.cells import clock_text

_KINDS = ("weekday", "saturday", "sunday")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday")
_ONE_DAY = "given"  # the day type of days that the user chose
_FIGURES = ("runs", "service_hours", "first_departure", "last_arrival")
_DAY_COLUMNS = "day_type old_date new_date old_runs new_runs old_service_hours new_service_hours"
_ROUTE_COLUMNS = "change route route_id old_route old_route_id stops_added stops_removed"
_SERVICE_COLUMNS = f"day_type route route_id {' '.join(f'old_{name} new_{name}' for name in _FIGURES)} same_runs"
_STOP_COLUMNS = "change stop_name stop_id old_stop_name old_stop_id moved_m stop_lat stop_lon"
_DEFINITIONS = {
    "day_type": "A date with the commonest pattern of service for its kind of day. A single weekday is listed only "
    "where it changed in another way than the typical weekday did.",
    "route": "Routes are matched by their names, or failing that by their stops, so ids may have been renumbered.",
    "runs": "One-way vehicle journeys. Each departure of a frequency is one, and so is a run that a feed repeats.",
    "same_runs": "Runs that keep their times at every stop.",
    "service_hours": "First departure to last arrival, summed over the runs. Layovers and empty running are left out.",
    "moved_m": f"Metres in a straight line. A shift of up to {MOVED_METRES} m is taken for a correction, and left out.",
}

_STOPS = """
    SELECT stop_id, coalesce(p.stop_name, p.place_name, ''), coalesce(p.folded_stop_name, p.folded_place_name, ''),
        code, p.stop_lat, p.stop_lon, route_names
    FROM derived.places p JOIN (SELECT stop_id, min(stop_code) AS code FROM stops GROUP BY ALL) USING (stop_id)
    LEFT JOIN (
        SELECT stop_id, list(DISTINCT concat_ws(' ', route_short_name, route_long_name)) AS route_names
        FROM (SELECT DISTINCT route_id, pattern FROM derived.trips) JOIN derived.pattern_calls USING (pattern)
        LEFT JOIN derived.routes USING (route_id) GROUP BY stop_id
    ) USING (stop_id)
    WHERE p.location_type = 0 OR route_names IS NOT NULL ORDER BY stop_id"""
_ROUTES = """
    WITH served AS (
        SELECT route_id, list(DISTINCT stop_id) FILTER (stop_id IN (SELECT stop_id FROM places)) AS stops
        FROM (SELECT DISTINCT route_id, pattern FROM derived.trips WHERE {trips}) LEFT JOIN derived.pattern_calls
            USING (pattern)
        GROUP BY route_id
    )
    SELECT list(route_id ORDER BY route_id) AS ids, coalesce(agency_name, ''), mode, coalesce(route_short_name, ''),
        coalesce(route_long_name, ''), flatten(list(stops))
    FROM derived.routes {join} served USING (route_id)
    LEFT JOIN (SELECT agency_id, min(agency_name) AS agency_name FROM agency GROUP BY ALL) USING (agency_id)
    GROUP BY 2, 3, 4, 5, if(coalesce(route_short_name, route_long_name) IS NULL, route_id, NULL)
    ORDER BY length(min(route_short_name)), 4, 5, ids"""
_TIMINGS = """
    SELECT trip_id, hash(sum(hash(c.departure_seconds - t.start_seconds)))
    FROM derived.timed_calls c JOIN derived.trips t USING (trip_id) GROUP BY trip_id"""


_Pairs = list[tuple[Route | None, Route | None]]  # each route's old and new version


class _Run(NamedTuple):
    start: int | None
    end: int | None
    timing: int | None  # stands for the times at all its stops


@dataclass(frozen=True)
class _Version:
    """What is compared of one feed. Each is read on its own connection, since macros read the current database."""

    stops: list[Stop]
    routes: list[Route]
    dates: dict[str, date]  # for each kind of day
    runs: dict[date, dict[str, list[_Run]]]  # by route_id

    def runs_of(self, route: Route | None, kind: str) -> list[_Run]:
        of_day = self.runs[self.dates[kind]]
        return [run for key in route.route_ids for run in of_day.get(key, ())] if route else []


def compare_feeds(old: LoadedFeed, new: LoadedFeed, old_day: str | None = None, new_day: str | None = None) -> Tables:
    """Return the tables `days`, `routes`, `service` and `stops`. All but the first list only what changed.

    Typical days are compared, or else the days given. With one day, the other is the typical one of its name.
    """
    old_date, new_date = _date(old, old_day), _date(new, new_day)
    if given := old_date or new_date:
        name = "weekday" if "weekday" in (old_day, new_day) else given.strftime("%A")
        old_date, new_date = old_date or _date(old, name), new_date or _date(new, name)
    before, after = _read(old, old_date), _read(new, new_date)
    stops = match_stops(before.stops, after.stops)
    new_ids = {a.stop_id: b.stop_id for a, b in stops.items()}
    routes = match_routes(before.routes, after.routes, new_ids)
    earlier = {b: a for a, b in routes.items()}
    pairs = [*((earlier.get(b), b) for b in after.routes), *((a, None) for a in before.routes if a not in routes)]
    if not (kinds := [kind for kind in after.dates if kind in before.dates]):
        raise InputError(
            "The feeds have no kind of day in common, or one has no dates. Choose --old-day and --new-day."
        )
    service = list(_service_changes(before, after, pairs, kinds))
    kinds = [kind for kind in kinds if kind not in _WEEKDAYS or any(row["day_type"] == kind for row in service)]
    return {
        "days": Table.of(_DAY_COLUMNS, (_day_totals(before, after, kind) for kind in kinds)),
        "routes": Table.of(_ROUTE_COLUMNS, _route_changes(before, after, pairs, new_ids)),
        "service": Table.of(_SERVICE_COLUMNS, service),
        "stops": Table.of(_STOP_COLUMNS, sorted(_stop_changes(before, after, stops), key=lambda row: row["change"])),
    }


def with_explanations(tables: Tables, old: LoadedFeed, new: LoadedFeed) -> Tables:
    """Add what a workbook needs to stand alone: which feeds were compared, and the definitions."""
    about = Table(("item", "value"), [("Old feed", Path(old.source).name), ("New feed", Path(new.source).name)])
    return {"about": about, **tables, "definitions": Table(("term", "definition"), list(_DEFINITIONS.items()))}


def _date(feed: LoadedFeed, words: str | None) -> date | None:
    if words is None:
        return None
    with feed.connect() as connection:
        try:
            day: date = connection.execute("FROM derived.feed_day_meant(?)", [words]).fetchall()[0][0]
        except duckdb.InvalidInputException as error:
            raise InputError(f"{feed.source}: {str(error).removeprefix('Invalid Input Error: ')}") from None
    return day


def _read(feed: LoadedFeed, day: date | None) -> _Version:
    with feed.connect() as connection:
        dates = {_ONE_DAY: day} if day else typical_dates(connection, (*_KINDS, *_WEEKDAYS))
        stops = [
            Stop(key, name, folded, code, lat, lon, frozenset(route_names or ()))
            for key, name, folded, code, lat, lon, route_names in connection.sql(_STOPS).fetchall()
        ]
        trips = f"trip_id IN (SELECT trip_id FROM runs WHERE date = '{day}')" if day else "true"
        found = connection.sql(_ROUTES.format(trips=trips, join="JOIN" if day else "LEFT JOIN")).fetchall()
        routes = [
            Route(tuple(ids), agency, mode, short, long, frozenset(served or ()))
            for ids, agency, mode, short, long, served in found
        ]
        timings = dict(connection.sql(_TIMINGS).fetchall())
        runs: dict[date, dict[str, list[_Run]]] = {each: defaultdict(list) for each in dates.values()}
        for each, by_route in runs.items():
            of_day = f"SELECT route_id, trip_id, start_seconds, end_seconds FROM runs WHERE date = '{each}'"
            for route, trip, start, end in connection.sql(of_day).fetchall():
                by_route[route].append(_Run(start, end, timings.get(trip)))
    return _Version(stops, routes, dates, runs)


def _figures(side: str, runs: list[_Run]) -> dict[str, Any]:
    starts = [run.start for run in runs if run.start is not None]
    ends = [run.end for run in runs if run.end is not None]
    seconds = sum(run.end - run.start for run in runs if run.start is not None and run.end is not None)
    values = (
        len(runs),
        seconds / 3600,
        clock_text(min(starts)) if starts else None,
        clock_text(max(ends)) if ends else None,
    )
    return {f"{side}_{name}": value for name, value in zip(_FIGURES, values, strict=True)}


def _day_totals(before: _Version, after: _Version, kind: str) -> dict[str, Any]:
    row: dict[str, Any] = {"day_type": kind}
    for side, version in (("old", before), ("new", after)):
        runs = [run for of_route in version.runs[version.dates[kind]].values() for run in of_route]
        row |= {f"{side}_date": version.dates[kind], **_figures(side, runs)}
    return row


def _service_changes(before: _Version, after: _Version, pairs: _Pairs, kinds: list[str]) -> Iterator[dict[str, Any]]:
    """Yield each route and day type whose runs differ. A single weekday is listed where it tells something more."""
    on_weekdays = {}
    for kind in kinds:
        for a, b in pairs:
            old_runs, new_runs = before.runs_of(a, kind), after.runs_of(b, kind)
            old, new = Counter(old_runs), Counter(new_runs)
            change = (old - new, new - old) if a and b else bool(old or new)
            if kind == "weekday":
                on_weekdays[a, b] = change
            if old != new and not (kind in _WEEKDAYS and change == on_weekdays[a, b]) and (route := b or a):
                names = {"day_type": kind, "route": route.name, "route_id": route.route_id}
                yield names | _figures("old", old_runs) | _figures("new", new_runs) | {"same_runs": (old & new).total()}


def _route_changes(
    before: _Version, after: _Version, pairs: _Pairs, new_ids: dict[str, str]
) -> Iterator[dict[str, Any]]:
    old_names, new_names = ({stop.stop_id: stop.name for stop in version.stops} for version in (before, after))
    for a, b in pairs:
        if not (a and b):
            route = a or b
            assert route
            new, gone = ("newly running", "not running") if _ONE_DAY in after.dates else ("added", "removed")
            yield {"change": new if b else gone, "route": route.name, "route_id": route.route_id}
            continue
        kept = {new_ids[stop] for stop in a.stops if stop in new_ids}
        added = {new_names[stop] for stop in b.stops - kept}
        removed = {old_names[stop] for stop in a.stops if new_ids.get(stop) not in b.stops}
        changes = {"renamed": a.name != b.name, f"now {b.mode}": a.mode != b.mode, "stops changed": added or removed}
        if change := ", ".join(name for name, holds in changes.items() if holds):
            yield {
                "change": change,
                "route": b.name,
                "route_id": b.route_id,
                "old_route": a.name,
                "old_route_id": a.route_id,
                "stops_added": "; ".join(sorted(added)) or None,
                "stops_removed": "; ".join(sorted(removed)) or None,
            }


def _stop_changes(before: _Version, after: _Version, matched: dict[Stop, Stop]) -> Iterator[dict[str, Any]]:
    def row(change: str, stop: Stop) -> dict[str, Any]:
        names = {"change": change, "stop_name": stop.name, "stop_id": stop.stop_id}
        return names | {"stop_lat": stop.lat, "stop_lon": stop.lon}

    was_served, is_served = ({stop for route in side.routes for stop in route.stops} for side in (before, after))
    remaining = set(matched.values())
    yield from (row("added", stop) for stop in after.stops if stop not in remaining)
    for a in before.stops:
        if not (b := matched.get(a)):
            yield row("removed", a)
            continue
        metres = metres_apart(a, b) or 0
        changes = {
            "moved": metres > MOVED_METRES,
            "renamed": a.folded_name != b.folded_name,
            "newly served": b.stop_id in is_served and a.stop_id not in was_served,
            "no longer served": a.stop_id in was_served and b.stop_id not in is_served,
        }
        if change := ", ".join(name for name, holds in changes.items() if holds):
            moved = round(metres) if changes["moved"] else None
            yield row(change, b) | {"old_stop_name": a.name, "old_stop_id": a.stop_id, "moved_m": moved}
