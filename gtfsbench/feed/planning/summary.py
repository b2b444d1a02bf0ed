"""A feed's service on its typical days and over all its dates, with the dates and definitions that it rests on."""

from collections.abc import Collection, Iterable
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.planning.tables import Table, Tables, query, typical_dates

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_FREQUENT_MINUTES = 15
_DAYTIME = ("07:00", "19:00")
_PERIODS = {
    "am peak": ("06:00", "09:00"),
    "midday": ("09:00", "15:00"),
    "pm peak": ("15:00", "19:00"),
    "evening": ("19:00", "24:00"),
}
_OVERVIEW = (
    "day_type date routes runs repeats first_departure last_arrival service_hours service_km peak_vehicles "
    "frequent_stops"
)
_DEFINITIONS = {
    "typical day": "A date with the commonest pattern of service for its kind of day, so no holiday timetable.",
    "day type": "A pattern of service: all the dates whose runs have the same routes, stops and times.",
    "times": "Times of the service day: 25:10:00 is ten past one in the following night.",
    "runs": "One-way vehicle journeys. Each departure of a frequency is one.",
    "repeats": "Runs with the route, stops and times of another. They count in runs, hours and km, but not in waits.",
    "service_hours": "First departure to last arrival, summed over the runs. Layovers and empty running are left out.",
    "service_km": "The runs' lengths, summed. measured_by says how: straight lines between stops understate them.",
    "unmeasured_runs": "Runs whose length or duration the feed does not give. They add nothing to that total.",
    "speed_kmh": "Kilometres over hours, of the runs that have both.",
    "peak_vehicles": "The most runs under way at once. It is a lower bound on the fleet.",
    "with_layovers": "Peak vehicles, with those that wait up to an hour between two runs of a block.",
    **{
        f"{period.replace(' ', '_')}_minutes": f"Mean minutes between a route's runs from {start} to {end}, "
        "in each direction at its busiest stop. Two close runs give a small figure, so see longest_wait_minutes too."
        for period, (start, end) in _PERIODS.items()
    },
    "longest_wait_minutes": f"The longest time without a departure from {_DAYTIME[0]} to {_DAYTIME[1]}, counting from "
    "the start of those hours and to their end. For a route, in its worse direction; for a stop, of all routes.",
    "frequent_stops": f"Stops whose longest wait is {_FREQUENT_MINUTES} minutes or less.",
    "whole feed": "Sums over every date that the feed covers. They are a year's totals only if it covers a year.",
}


def summarise_feed(feed: LoadedFeed) -> Tables:
    """Return the tables of the summary, in the order of the workbook's sheets."""
    with feed.connect() as connection:
        days = typical_dates(connection, ("weekday", "saturday", "sunday"))
        day_types = query(connection, "SELECT * EXCLUDE (service_ids) FROM day_types")
        if not day_types.rows:
            raise InputError(f"{feed.source} has no service to summarise: no trip runs on any date.")
        routes = {kind: query(connection, f"FROM route_summary('{day}')") for kind, day in days.items()}
        waits = f"FROM stop_frequency(?, '{_DAYTIME[0]}', '{_DAYTIME[1]}') ORDER BY longest_wait_minutes, stop_id"
        stops = {kind: query(connection, f"SELECT * EXCLUDE (route_ids) {waits}", day) for kind, day in days.items()}
        peaks = [row for kind, day in days.items() if routes[kind].rows for row in _peaks(connection, kind, day)]
        overview = [_overview(kind, day, routes[kind], stops[kind], peaks) for kind, day in days.items()]
        whole = query(
            connection,
            """SELECT s.first_date, s.last_date, s.last_date - s.first_date + 1 AS days,
                sum(dates) AS days_with_service, sum(dates * runs) AS runs, sum(dates * service_hours) AS service_hours
            FROM day_types, derived.service_span s GROUP BY ALL""",
        )
        about = _about(connection, feed, days, whole.records()[0], routes.values())
    return {
        "about": about,
        "overview": Table.of(_OVERVIEW, overview),
        **{f"{kind}_routes": table for kind, table in routes.items()},
        "peak_vehicles": Table.of("day_type period hours vehicles peak_time with_layovers", peaks),
        **{f"{kind}_stops": table for kind, table in stops.items()},
        "day_types": day_types,
        "whole_feed": whole,
        "definitions": Table(("term", "definition"), list(_DEFINITIONS.items())),
    }


def _about(
    connection: "DuckDBPyConnection",
    feed: LoadedFeed,
    days: dict[str, date],
    whole: dict[str, Any],
    routes: Collection[Table],
) -> Table:
    methods = {way for table in routes for route in table.records() for way in (route["measured_by"] or "").split(", ")}
    unmeasured = sum(route["unmeasured_runs"] for table in routes for route in table.records())
    gap = f"{unmeasured:,} runs of these days have no length or no duration, so the km or the hours are too low."
    agencies = query(connection, "SELECT DISTINCT 'Agency', agency_name FROM agency ORDER BY ALL")
    version = query(connection, "SELECT 'Version', feed_version FROM feed_info WHERE feed_version IS NOT NULL LIMIT 1")
    span = f"{whole['first_date']} to {whole['last_date']}: {whole['days']:,} days"
    span += f", {whole['days_with_service']:,} with service{', less than a year' if whole['days'] < 365 else ''}"
    return Table(
        ("item", "value"),
        [
            ("Feed", Path(feed.source).name),
            *agencies.rows,
            *version.rows,
            ("Dates", span),
            *(
                (f"Typical {kind if kind == 'weekday' else kind.title()}", f"{day:%A} {day}")
                for kind, day in days.items()
            ),
            ("Kilometres measured by", ", ".join(sorted(methods - {""})) or "nothing: the feed gives no lengths"),
            *(("Notice", text) for text in (*feed.notices, *[gap] * bool(unmeasured))),
        ],
    )


def _peaks(connection: "DuckDBPyConnection", kind: str, day: date) -> Iterable[dict[str, Any]]:
    if not connection.sql("FROM derived.trips WHERE start_seconds IS NOT NULL LIMIT 1").fetchall():
        return
    for period, (start, end) in {"all day": (None, None), **_PERIODS}.items():
        found = query(connection, "FROM peak_vehicles(?, NULL, ?, ?)", day, start, end).records() or [{"vehicles": 0}]
        yield {"day_type": kind, "period": period, "hours": start and f"{start}-{end}", **found[0]}


def _overview(kind: str, day: date, routes: Table, stops: Table, peaks: list[dict[str, Any]]) -> dict[str, Any]:
    def known(name: str) -> list[Any]:
        return [route[name] for route in routes.records() if route[name] is not None]

    def total(name: str) -> float | None:
        return sum(known(name)) if known(name) or not routes.rows else None

    return {
        "day_type": kind,
        "date": day,
        "routes": len(routes.rows),
        "first_departure": min(known("first_departure"), default=None),
        "last_arrival": max(known("last_arrival"), key=lambda clock: (len(clock), clock), default=None),
        **{name: total(name) for name in ("runs", "repeats", "service_hours", "service_km")},
        "peak_vehicles": next((row["vehicles"] for row in peaks if row["day_type"] == kind), None),
        "frequent_stops": sum(stop["longest_wait_minutes"] <= _FREQUENT_MINUTES for stop in stops.records()),
    }
