"""Install the transit views and macros, whose SQL is in this folder, in a feed's database."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from gtfsbench.feed.spec import mode_name

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SCRIPTS = ("summaries", "views", "arguments", "macros", "fares")

_REPAIRED = "FROM derived.trips SEMI JOIN (FROM derived.timings WHERE {}) USING (timing)"
# What the views did that the tables do not show: a query for the trips concerned, and what to say of them.
_NOTICES = {
    _REPAIRED.format("is_unwrapped"): (
        "stop_times.txt: the clock wraps at midnight in {trips}. The views add 24 hours after the jump; "
        "the table is as published."
    ),
    _REPAIRED.format("is_estimated"): (
        "stop_times.txt: times are blank in {trips}. The views estimate them by distance and mark them is_estimated."
    ),
    _REPAIRED.format("departure_seconds IS NULL AND NOT is_flexible"): (
        "stop_times.txt: the first or last time is blank in {trips}. Such calls have no time in the views, "
        "and are not departures."
    ),
    _REPAIRED.format("is_flexible"): (
        "stop_times.txt: there are pickup windows in place of times in {trips}. Such calls are not departures."
    ),
    "FROM derived.trips WHERE end_seconds < start_seconds": (
        "stop_times.txt: the last time is before the first in {trips}. The views leave those times as published."
    ),
    "FROM derived.periods WHERE (headway_secs > 0 AND until_seconds > start_seconds) IS NOT TRUE": (
        "frequencies.txt: a period has no length or no headway for {trips}. The views ignore it, and a trip with "
        "no other period runs once, at its times in stop_times.txt."
    ),
}


def install_views(connection: "DuckDBPyConnection") -> list[str]:
    """Add the views and macros to a database that has every standard table, and `meta`. Returns notices."""
    connection.execute("CREATE SCHEMA derived")
    notices = _store_clock_changes(connection)
    types = connection.execute("SELECT DISTINCT route_type FROM routes WHERE route_type IS NOT NULL").fetchall()
    modes = "".join(f", ({route_type}, '{mode_name(route_type)}')" for (route_type,) in types)
    connection.execute(f"CREATE TEMP TABLE modes AS FROM (VALUES (NULL::INTEGER, ''){modes}) AS _(route_type, mode)")
    for script in _SCRIPTS:
        connection.execute(Path(__file__).with_name(f"{script}.sql").read_text(encoding="utf-8"))
    for rows, text in _NOTICES.items():
        [(count, example)] = connection.execute(f"SELECT count(DISTINCT trip_id), min(trip_id) {rows}").fetchall()
        if count:
            notices.append(text.format(trips=f"{count:,} trips, such as {example}" if count > 1 else f"trip {example}"))
    return notices


def _store_clock_changes(connection: "DuckDBPyConnection") -> list[str]:
    """GTFS counts time from noon less 12 hours, which is not the wall clock around a change to or from summer time."""
    connection.execute(
        "CREATE TABLE derived.clock_changes"
        "(date DATE, change_seconds INTEGER, shift_before INTEGER, shift_after INTEGER)"
    )
    [(name, first, last)] = connection.execute(
        """SELECT (SELECT arg_min(agency_timezone, rowid) FROM agency), min(date), max(date)
        FROM (SELECT unnest([start_date, end_date]) AS date FROM calendar UNION ALL SELECT date FROM calendar_dates)"""
    ).fetchall()
    if not name or not first:
        return []
    try:
        zone = ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return [f"agency.txt: the time zone {name} is unknown, so departures.wall_clock ignores summer time."]
    changes = _clock_changes(zone, max(first, date(1970, 1, 1)), min(last, date(2100, 1, 1)))
    if values := ", ".join(f"('{day}', {seconds}, {before}, {after})" for day, seconds, before, after in changes):
        connection.execute(f"INSERT INTO derived.clock_changes VALUES {values}")
    return []


def _clock_changes(zone: ZoneInfo, first: date, last: date) -> Iterator[tuple[date, int, int, int]]:
    """For each service date near a change: its second of that day, and the wall clock's lead before and after it."""
    longest_trip = 5  # days

    def noon(day: date) -> int:
        return int(datetime.combine(day, time(12), zone).timestamp())

    def offset(instant: int) -> int:
        return int((datetime.fromtimestamp(instant, zone).utcoffset() or timedelta()).total_seconds())

    for day in (first + timedelta(days) for days in range((last - first).days + longest_trip + 1)):
        eve = noon(day - timedelta(1))
        if noon(day) - eve != 86400:
            old, new = offset(eve), offset(noon(day))
            change = next(instant for instant in range(eve, noon(day) + 900, 900) if offset(instant) == new)
            for served in (day - timedelta(days) for days in range(longest_trip + 1)):
                at_noon = offset(noon(served))
                yield served, change - noon(served) + 43200, old - at_noon, new - at_noon
