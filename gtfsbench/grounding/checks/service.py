"""Decide whether an empty result means that nothing runs."""

from contextlib import suppress

import duckdb

from gtfsbench.formats.clock import clock_text
from gtfsbench.grounding.checks.case import DATED, OF_TRIPS, CheckedProgram
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.question.times import DAY


def explain_emptiness(case: CheckedProgram) -> Finding | None:
    """Say "no service" only where nothing would serve: no run of the day or the night before, and no transfer."""
    is_about_service = case.relations & DATED or (case.relations & OF_TRIPS and "calendar_dates" in case.relations)
    is_loose = case.bounds or any(match.filter.optional for match in case.matches)
    if not case.days or not is_about_service or is_loose or case.says_no:
        return None
    when = " or ".join(map(str, case.days))
    if (origin := case.selected("stop", "origin")) and (destination := case.selected("stop", "destination")):
        with suppress(duckdb.Error):  # then nothing is known, so nothing is said
            return _explain_journey(case, origin, destination, when)
        return None
    query = "SELECT DISTINCT from_time, until_time FROM on_demand(?, ?) ORDER BY ALL"
    at = case.selected("stop")
    if windows := [" to ".join(row) for day in case.days if at for row in case.index.rows(query, at, day)]:
        return Finding(kind="on-demand", message=f"The service here is on demand, from {' and '.join(windows)}.")
    days = ", ".join(f"DATE '{day}'" for day in case.days)
    # The night before does not change a count for one service date, but it does bear on a time of day.
    by_clock = bool(case.reading.times or case.reading.columns & {"wall_clock", "local_clock"})
    runs = f"(FROM runs WHERE date IN ({days}) OR {by_clock} AND date + 1 IN ({days}) AND end_seconds >= {DAY})"
    if case.count(runs, on_its_dates=False):
        return None
    gazetteer = case.index.gazetteer
    routes = sorted({f"route {gazetteer.route(key).name}" for key in case.selected("route")})
    stops = sorted({f"stop {gazetteer.stop(gazetteer.place_of(key)).name}" for key in case.selected("stop")})
    where = "".join(f"{word} {' or '.join(names[:5])} " for word, names in (("on", routes), ("at", stops)) if names)
    return Finding(kind="no-service", message=f"nothing runs {where}on {when}.")


def _explain_journey(case: CheckedProgram, origin: list[str], destination: list[str], when: str) -> Finding | None:
    def last(source: str) -> str:
        query = f"SELECT coalesce(max(departure_time), '') FROM {source}"
        return max(str(case.index.rows(query, origin, destination, day)[0][0]) for day in case.days)

    direct = "journeys" not in case.relations and last("direct_trips(?, ?, ?)")
    if not (latest := direct or last("journeys(?, ?, ?, arrive_by := '28:00')")):
        message = f"no journey goes from the one place to the other on {when}, even with transfers."
        return Finding(kind="no-service", message=message)
    if not direct and "journeys" not in case.relations:
        message = "No direct trip joins these places, but there is a way with a transfer, which `journeys` finds."
        return Finding(kind="misses-transfers", message=message)
    is_late = case.reading.times and clock_text(min(case.reading.times)) > latest
    return Finding(kind="none-so-late", message=f"The last one leaves at {latest} on {when}.") if is_late else None
