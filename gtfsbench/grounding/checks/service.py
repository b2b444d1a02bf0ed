"""Whether an empty result means that nothing runs, and what the feed's oddities do to a result."""

from collections.abc import Iterator
from datetime import timedelta

import duckdb

from gtfsbench.formats.sql import literal
from gtfsbench.grounding.checks.case import DATED, DERIVED, OF_RUNS, OF_TRIPS, Case
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.question.times import DAY

# These have a row for each repeat of a run. The macros for riders leave repeats out.
_WITH_REPEATS = {"runs", "departures", *OF_TRIPS}
_TOTALS_OF_REPEATS = {"blocks", "peak_vehicles", "route_summary"}
_COUNTING = {"count", "count_if", "sum", "lag", "lead", "len", "size", "value_counts", "diff"}
_MOST_ROWS = 1000
_CLOCKS = {"departure_time", "arrival_time", "wall_clock", "first_time", "last_time"}


def explain_emptiness(case: Case) -> Finding | None:
    """Say "no service" only where nothing would serve: no run of the day or the night before, and no transfer."""
    if not case.days or case.bounds or not case.relations & {*DATED, "calendar", "calendar_dates"}:
        return None
    if any(match.filter.optional for match in case.matches) or not case.relations & {*DATED, *OF_TRIPS}:
        return None
    when = " or ".join(map(str, case.days))
    if not _runs(case, []):
        return _no_service(f"nothing runs on {_named(case, 'route')}{when}.")
    if all(case.ends):
        return _between(case, *case.ends, when)
    if (stops := case.picked("stop")) and not _runs(case, stops):
        return _no_service(
            f"nothing {'of that route ' * bool(case.picked('route'))}calls at {_named(case, 'stop')}{when}."
        )
    return None


def _runs(case: Case, stops: list[str]) -> bool:
    """Whether a trip of the program's routes calls at these stops on one of its dates, or runs into one."""
    query = f"""SELECT 1 FROM runs JOIN derived.trips t USING (trip_id)
        WHERE date IN ? AND (date IN ? OR runs.end_seconds >= {DAY}) AND (? OR t.route_id IN ?)
        AND (? OR pattern IN (SELECT pattern FROM derived.pattern_calls WHERE stop_id IN ?)) LIMIT 1"""
    routes = case.picked("route")
    # A count for one service date is not made wrong by the night before, and a question about the small hours is.
    by_clock = case.reading.times or case.reading.columns & {"wall_clock", "local_clock"}
    dates = [*case.days, *(day - timedelta(1) for day in case.days if by_clock)]
    values = (dates, case.days, not routes, routes or [""], not stops, stops or [""])
    return bool(case.index.rows(query, *values))


def _between(case: Case, origin: list[str], destination: list[str], when: str) -> Finding | None:
    def exists(macro: str) -> bool:
        query = f"SELECT 1 FROM {macro}(?, ?, ?) LIMIT 1"
        return any(case.index.rows(query, origin, destination, day) for day in case.days)

    try:
        if exists("direct_trips"):
            return None
        if not exists("journeys"):
            return _no_service(f"no journey goes from the one place to the other on {when}, even with transfers.")
    except duckdb.Error:  # then nothing is known, so nothing is said
        return None
    message = "No direct trip joins these places, but there is a way with a transfer, which `journeys` finds."
    return None if "journeys" in case.relations else Finding(kind="misses-transfers", message=message)


def _no_service(message: str) -> Finding:
    return Finding(kind="no-service", message=message)


def _named(case: Case, kind: str) -> str:
    gazetteer = case.index.gazetteer
    ids = case.picked(kind)
    entities = [gazetteer.stop(gazetteer.place_of(key)) if kind == "stop" else gazetteer.route(key) for key in ids]
    names = sorted({f"{kind} {entity.name}" for entity in entities})
    return f"{' or '.join(names[:5])} on " if names else ""


def check_oddities(case: Case) -> Iterator[Finding]:
    """Repeated runs, other time zones, estimated times and frequencies, where they bear on this result."""
    reading, relations = case.reading, case.relations
    shows_times = bool(reading.columns & {*_CLOCKS, "*"})
    yield from _repeated_runs(case)
    if shows_times and relations & {*OF_RUNS, "calls", "stop_times"}:
        yield from _other_zones(case)
    is_timed = relations & OF_RUNS - {"runs", *_TOTALS_OF_REPEATS} or (relations & OF_TRIPS - {"trips"} and shows_times)
    if is_timed and case.index.rows("SELECT 1 FROM derived.timings WHERE is_estimated LIMIT 1"):
        stops = case.picked("stop")
        here = f"stop_id IN ({', '.join(map(literal, stops))})" if stops else "true"
        calls, estimated = case.count("calls", f"count(*) FILTER ({here}), count(*) FILTER (is_estimated AND {here})")
        if estimated:
            fate = "so they are estimated" if relations & DERIVED else "and stop_times leaves them blank"
            message = f"The feed gives no time for {estimated:,} of the {calls:,} calls concerned, {fate}."
            yield Finding(kind="estimated-times", message=message)
    if "frequencies" in case.index.tables and relations & {*OF_RUNS, *OF_TRIPS}:
        yield from _frequencies(case)


def _repeated_runs(case: Case) -> Iterator[Finding]:
    is_affected = case.relations & _WITH_REPEATS and (case.reading.functions & _COUNTING or _lists_runs(case))
    is_total = case.relations & _TOTALS_OF_REPEATS
    if (is_total or (is_affected and "is_repeat" not in case.reading.columns)) and (repeats := _repeats(case)):
        message = (
            f"{repeats:,} of the runs concerned repeat another's route, stops and times, and are counted again."
            " To leave them out, filter on NOT is_repeat."
        )
        yield Finding(kind="repeated-runs", message=message)
    if (is_total or is_affected) and (alike := _trips_with(case, "near_repeat")):
        message = (
            f"{alike:,} of the trips concerned start and end with another of their route, and differ only between."
            " They may be duplicates, and both are counted."
        )
        yield Finding(kind="repeated-runs", message=message)


def _has_defect(case: Case, defect: str) -> bool:
    return bool(case.index.rows("SELECT 1 FROM derived.load_defects WHERE defect = ? LIMIT 1", defect))


def _trips_with(case: Case, defect: str) -> int:
    """How many of the trips concerned have this defect."""
    source = f"(FROM derived.load_defects JOIN derived.trips USING (trip_id) WHERE defect = {literal(defect)})"
    return case.count(source)[0] if _has_defect(case, defect) else 0


def _lists_runs(case: Case) -> bool:
    """Whether a repeat would be a row of the result: it names trips, or has a row twice."""
    if case.execution is None or len(rows := case.execution.rows[:_MOST_ROWS]) < 2:
        return False
    return "trip_id" in case.execution.columns or len(set(map(str, rows))) < len(rows)


def _repeats(case: Case) -> int:
    if case.days and not case.bounds and _has_defect(case, "repeat"):
        days = ", ".join(f"'{day}'" for day in case.days)
        return case.count(f"(FROM runs WHERE date IN ({days}) AND is_repeat)")[0]
    return _trips_with(case, "repeat")


def _other_zones(case: Case) -> Iterator[Finding]:
    query = "SELECT DISTINCT timezone FROM derived.places WHERE stop_id IN ? AND timezone NOTNULL ORDER BY 1"
    stops = case.picked("stop")
    if stops and (zones := ", ".join(zone for (zone,) in case.index.rows(query, stops))):
        columns = {*case.reading.columns, *(case.execution.columns if case.execution else ())}
        message = f"The feed's times are on its agency's clock, and the local time here is that of {zones}."
        if any(column.startswith("local_") for column in columns):
            yield Finding(kind="local-times", message=f"{message} The local_ columns show it.")
        else:
            yield Finding(kind="other-time-zone", message=f"{message} departures.local_clock has it.")


def _frequencies(case: Case) -> Iterator[Finding]:
    source = "(FROM derived.trips WHERE trip_id IN (SELECT trip_id FROM frequencies))"
    for stops in filter(None, case.ends):  # a ride's trips call at both of its ends
        patterns = f"SELECT pattern FROM derived.pattern_calls WHERE stop_id IN ({', '.join(map(literal, stops))})"
        source = f"(FROM {source} WHERE pattern IN ({patterns}))" if "direct_trips" in case.relations else source
    (templates,) = case.count(source)
    concerned = f"{templates:,} of the trips concerned repeat{'s' * (templates == 1)} by frequencies.txt"
    if templates and case.relations & OF_RUNS:
        message = f"{concerned}: runs are expanded from headways, and their times may be nominal."
        yield Finding(kind="frequencies", message=message)
    elif templates and "frequencies" not in case.relations:
        yield Finding(kind="frequencies", message=f"{concerned}: each counts once here, and `runs` has every journey.")
