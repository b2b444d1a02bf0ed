"""Summarise a feed's service on its typical days, or on one date, and over all its dates."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.planning.headings import heading
from gtfsbench.feed.planning.route_names import route_names
from gtfsbench.feed.planning.tables import Row, Sheet, Tables, date_meant, day_name, query, typical_dates

_KM_PER_MILE = 1.609344
_FREQUENT_MINUTES = 15
_FROM, _UNTIL = "07:00", "19:00"  # the hours of the longest wait
_PERIODS = {
    "all day": (None, None),
    "am peak": ("06:00", "09:00"),
    "midday": ("09:00", "15:00"),
    "pm peak": ("15:00", "19:00"),
    "evening": ("19:00", "24:00"),
}
PERIOD_HOURS = (
    "AM peak 06:00-09:00, midday 09:00-15:00, PM peak 15:00-19:00, evening 19:00-24:00, longest wait 07:00-19:00."
)
_SUMS = ("runs", "repeats", "empty_runs", "unmeasured_runs", "service_hours", "service_km")
_OVERVIEW = (
    "day_type date routes runs repeats empty_runs first_departure last_arrival service_hours service_km peak_vehicles "
    "frequent_stops"
)
_PEAKS = "day_type period hours vehicles peak_time with_layovers"
_STOPS = f"""
    SELECT stop_name, * EXCLUDE (stop_name, route_ids, is_covered, better_wait_minutes, directions)
    FROM stop_frequency('{{day}}', '{_FROM}', '{_UNTIL}') ORDER BY longest_wait_minutes, stop_name, stop_id"""
# All that a day's figures depend on: the services of each date that can reach its periods, and any clock change.
_SERVICE_AROUND = """
    WITH _hours AS (SELECT DATE '{day}' AS day, 6 * 3600 AS from_seconds, 24 * 3600 AS until_seconds),
        _dates AS (FROM derived.dates_around('_hours'))
    SELECT date - day, service_id FROM derived.services_of('_dates'), _hours
    UNION
    SELECT derived.day_start(date, stop_timezone) - derived.day_start(day, timezone), stop_timezone
    FROM _dates, _hours, derived.zone_pairs
    ORDER BY ALL"""
DEFINITIONS = {
    "typical_day": "A date with the most common timetable for its kind of day, so normally not a holiday.",
    "day_type": "All the dates whose runs have the same routes, stops and times.",
    "times": "Times belong to the service day: 25:10 is ten past one in the following night.",
    "runs": "One-way vehicle journeys that riders may board. Each departure of a frequency is one.",
    "repeats": "Copies of another run that are not a second vehicle. They are left out of every total.",
    "empty_runs": "Runs that nobody may board. They are left out of every total.",
    "service_hours": "First departure to last arrival, summed over the runs. Layovers are left out.",
    "distance": "The lengths of the runs, summed. Where they are measured by straight lines, they are too short.",
    "unmeasured_runs": "Runs whose length or duration the feed does not give. They add nothing to that total.",
    "speed": "Distance divided by hours, for the runs that have both.",
    "peak_vehicles": "The most runs under way at once. The fleet is at least this large. The peaks of the routes do "
    "not add up to the peak of the network.",
    "with_layovers": "Peak vehicles, plus those that wait up to an hour between two runs of a block. It is blank "
    "if the feed has no blocks.",
    "headway": "The mean time between runs in the worse direction; for a route, at its busiest stop. It is blank "
    "where service does not cover the period.",
    "longest_wait_minutes": f"The longest time without a departure from {_FROM} to {_UNTIL}, in the worse direction. "
    "It counts from the start of those hours and to their end. At a stop, all routes count together.",
    "frequent_stops": f"Stops whose longest wait is {_FREQUENT_MINUTES} minutes or less.",
    "whole_feed": "Sums over every date that the feed covers. They are a year's totals only if it covers a year.",
}


def summarise_feed(feed: LoadedFeed, day: str | None = None, *, miles: bool = False) -> Tables:
    """Return the tables of the summary, in the order of the workbook's sheets.

    They describe a typical weekday, Saturday and Sunday, or else `day`, whose tables are `day_routes` and `day_stops`.
    """
    with feed.connect() as connection:
        names = route_names(connection)
        whole_feed = _whole_feed(connection, feed, names)
        if day is None:
            days = typical_dates(connection, ("weekday", "saturday", "sunday"))
        else:
            days = {"day": date_meant(connection, day, feed.source)}
        overview, peaks, routes, stops = [], [], {}, {}
        measured: dict[object, _Day] = {}  # days with the same service are measured once
        for kind, each in days.items():
            key = tuple(query(connection, _SERVICE_AROUND.format(day=each)).rows)
            found = measured[key] = measured.get(key) or _measure_day(connection, each, names)
            day_type = f"{each:%A}".lower() if day else kind
            overview.append({"day_type": day_type, "date": each, **found.totals})
            peaks += [{"day_type": day_type, **row} for row in found.peaks]
            routes[kind] = replace(found.routes, caption=f"{each:%A} {each}, the whole service day. {PERIOD_HOURS}")
            stops[kind] = replace(found.stops, caption=f"{each:%A} {each}, {_FROM}-{_UNTIL}.")
        about = _about(connection, feed, days, whole_feed, routes)
    tables = {
        "about": about,
        "overview": Sheet.of(_OVERVIEW, overview, f"Whole service days. Frequent stops: {_FROM}-{_UNTIL}."),
        **{f"{kind}_routes": table for kind, table in routes.items()},
        "peak_vehicles": Sheet.of(_PEAKS, peaks, "Each row gives its own hours."),
        **{f"{kind}_stops": table for kind, table in stops.items()},
        **whole_feed,
        "definitions": definitions_table(DEFINITIONS),
        "notices": Sheet(("notice",), [(text,) for text in feed.notices], "Problems found while loading the feed."),
    }
    return {name: _in_miles(table) for name, table in tables.items()} if miles else tables


def definitions_table(definitions: Mapping[str, str]) -> Sheet:
    """Return the definitions of some columns, under the headings that those columns have."""
    return Sheet(("term", "definition"), [(heading(name), text) for name, text in definitions.items()])


class _Day(NamedTuple):
    routes: Sheet
    stops: Sheet
    peaks: list[Row]
    totals: Row


def _measure_day(connection: DuckDBPyConnection, day: date, names: Mapping[str, str]) -> _Day:
    routes = _named(query(connection, f"FROM route_summary('{day}')"), names)
    stops = query(connection, _STOPS.format(day=day))
    peaks = []
    has_times = connection.sql("FROM derived.trips WHERE start_seconds IS NOT NULL LIMIT 1").fetchall()
    for period, (start, end) in _PERIODS.items() if has_times else ():
        hours = f", NULL, '{start}', '{end}'" if start else ""
        [found] = query(connection, f"FROM peak_vehicles('{day}'{hours})").records() or [{"vehicles": 0}]
        peaks.append({"period": period, "hours": f"{start}-{end}" if start else "whole service day", **found})
    waits = stops.records()
    totals = _totals(routes) | {
        "peak_vehicles": peaks[0]["vehicles"] if peaks else None,
        "departures": sum(stop["departures"] for stop in waits),
        "frequent_stops": sum(stop["longest_wait_minutes"] <= _FREQUENT_MINUTES for stop in waits),
    }
    return _Day(replace(routes, total=totals), replace(stops, total=totals), peaks, totals)


def _named(routes: Sheet, names: Mapping[str, str]) -> Sheet:
    """Put each route's name before its id, which is the first column."""
    rows = [(names.get(row[0], row[0]), *row) for row in routes.rows]
    return replace(routes, columns=("route", *routes.columns), rows=rows)


def _totals(routes: Sheet) -> Row:
    records = routes.records()

    def known(name: str) -> list[Any]:
        return [route[name] for route in records if route.get(name) is not None]

    return {
        "routes": sum(runs > 0 for runs in known("runs")),
        "first_departure": min(known("first_departure"), default=None),
        "last_departure": max(known("last_departure"), key=lambda clock: (len(clock), clock), default=None),
        "last_arrival": max(known("last_arrival"), key=lambda clock: (len(clock), clock), default=None),
        **{name: sum(known(name)) if known(name) or not records else None for name in _SUMS},
    }


def _whole_feed(connection: DuckDBPyConnection, feed: LoadedFeed, names: Mapping[str, str]) -> Tables:
    """Return the tables that cover all the feed's dates."""
    day_types = query(connection, "SELECT * EXCLUDE (service_ids) FROM day_types")
    if not day_types.rows:
        raise InputError(f"{feed.source} has no service to summarise: no trip runs on any date.")
    [(first, last)] = query(connection, "SELECT first_date, last_date FROM derived.service_span").rows
    caption = f"Whole service days, {first} to {last}."
    routes = _named(query(connection, "FROM route_totals()", caption), names)
    total, served = _totals(routes), sum(row["dates"] for row in day_types.records())
    span = {"first_date": first, "last_date": last, "days": (last - first).days + 1, "days_with_service": served}
    return {
        "route_totals": replace(routes, total=total),
        "day_types": replace(day_types, caption=caption, total={"dates": served}),
        "whole_feed": Sheet.of(f"{' '.join(span)} runs service_hours service_km", [span | total], caption),
    }


def _about(
    connection: DuckDBPyConnection, feed: LoadedFeed, days: Mapping[str, date], whole_feed: Tables, by_day: Tables
) -> Sheet:
    [whole], routes = whole_feed["whole_feed"].records(), whole_feed["route_totals"].records()
    span = f"{whole['first_date']} to {whole['last_date']}: {whole['days']:,} days"
    span += (
        f"{' (less than a year)' if whole['days'] < 365 else ''}, of which {whole['days_with_service']:,} have service"
    )
    methods = {way for table in by_day.values() for ways in table.by("measured_by") if ways for way in ways.split(", ")}
    rows = [
        ("Feed", Path(feed.source).name),
        *query(connection, "SELECT DISTINCT 'Agency', agency_name FROM agency ORDER BY ALL").rows,
        *query(connection, "SELECT 'Version', feed_version FROM feed_info WHERE feed_version NOTNULL LIMIT 1").rows,
        ("Dates", span),
        *(("Day" if kind == "day" else f"Typical {day_name(kind)}", f"{day:%A} {day}") for kind, day in days.items()),
        ("Distance measured by", ", ".join(sorted(methods)) or "nothing: no run of these days has a length"),
    ]
    if unmeasured := sum(route["unmeasured_runs"] for route in routes):
        gap = f"{unmeasured:,} of {whole['runs']:,} runs have no length or no duration"
        rows.append(("Caution", f"{gap}, so the distance or the hours are too low."))
    return Sheet(("item", "value"), rows)


def _in_miles(table: Sheet) -> Sheet:
    renamed = {"service_km": "service_miles", "speed_kmh": "speed_mph"}

    def converted(record: Row) -> Row:
        return record | {new: record[old] / _KM_PER_MILE for old, new in renamed.items() if record.get(old) is not None}

    columns = " ".join(renamed.get(name, name) for name in table.columns)
    result = Sheet.of(columns, map(converted, table.records()), table.caption)
    return replace(result, total=table.total and converted(table.total))
