"""Report duplicate runs, other time zones, estimated times and frequencies, where they bear on a result."""

import re
from collections.abc import Iterator

from gtfsbench.grounding.checks.case import DATED, DERIVED, OF_TRIPS, CheckedProgram
from gtfsbench.grounding.findings import Finding

_OF_RUNS = DATED - {"service_dates"}
_WITHOUT_CALLS = {"runs", "blocks", "peak_vehicles", "route_summary"}
_COUNTING = {"count", "count_if", "sum", "lag", "lead", "len", "size", "value_counts", "diff"}
_CLOCKS = {"departure_time", "arrival_time", "wall_clock", "first_time", "last_time", "*"}


def check_oddities(case: CheckedProgram) -> Iterator[Finding]:
    """Yield a finding for each oddity of the trips that the program reads."""
    index, relations, shows_times = case.index, case.relations, case.reading.columns & _CLOCKS
    yield from _duplicates(case)
    yield from _uncounted(case)
    if shows_times and relations & {*_OF_RUNS, "calls", "stop_times"}:
        yield from _other_zones(case)
    is_timed = relations & _OF_RUNS - _WITHOUT_CALLS or (relations & {"calls", "stop_times"} and shows_times)
    is_affected = is_timed and index.rows("FROM derived.timings WHERE is_estimated LIMIT 1")
    if is_affected and (estimated := case.count("(FROM calls WHERE is_estimated)", at_stops=True)):
        fate = "so they are estimated" if relations & DERIVED else "and stop_times leaves them blank"
        message = f"The feed gives no time for {estimated:,} of the calls concerned, {fate}."
        yield Finding(kind="estimated-times", message=message)
    may_repeat = "frequencies" in index.tables and "frequencies" not in relations and relations & (_OF_RUNS | OF_TRIPS)
    if may_repeat and (trips := case.count("(FROM derived.trips SEMI JOIN frequencies USING (trip_id))")):
        effect = "Each repetition is a run, and its times may be approximate."
        effect = effect if relations & _OF_RUNS else "Each counts once here, and the view `runs` has every repetition."
        message = f"frequencies.txt repeats {trips:,} of the trips concerned. {effect}"
        yield Finding(kind="frequencies", message=message)


def _duplicates(case: CheckedProgram) -> Iterator[Finding]:
    """Count the duplicate runs that a program counts or lists. The macros leave them out by themselves."""
    rows, columns = case.rows[:1000], case.execution.columns if case.execution else ()
    lists_runs = len(rows) > 1 and ("trip_id" in columns or len(set(map(str, rows))) < len(rows))
    is_affected = case.relations & {"runs", "departures", *OF_TRIPS} and (
        case.reading.functions & _COUNTING or lists_runs
    )
    is_yes_or_no = len(rows) == 1 and all(isinstance(cell, bool) for cell in rows[0])
    is_heeded = case.reading.columns & {"is_counted", "is_duplicate", "is_repeat"} or is_yes_or_no
    if is_affected and not is_heeded and case.index.rows("FROM derived.repeats WHERE is_duplicate LIMIT 1"):
        source = "(FROM derived.trips SEMI JOIN (FROM derived.repeats WHERE is_duplicate) USING (trip_id))"
        if case.days and not case.bounds:
            source = f"(FROM runs WHERE is_duplicate AND date IN ({', '.join(repr(str(day)) for day in case.days)}))"
        if count := case.count(source):
            message = f"{count:,} of the runs concerned repeat another's route, stops and times, and are counted again."
            yield Finding(kind="repeated-runs", message=f"{message} To leave them out, filter on is_counted.")


def _uncounted(case: CheckedProgram) -> Iterator[Finding]:
    """Say how many runs a total leaves out, so that it can be squared with a count of the feed's rows."""
    if "is_counted" in case.reading.columns and case.reading.functions & _COUNTING and case.days and not case.bounds:
        days = ", ".join(repr(str(day)) for day in case.days)
        if count := case.count(f"(FROM runs WHERE NOT is_counted AND date IN ({days}))"):
            rule = "Totals leave out runs that duplicate another or that nobody may board."
            yield Finding(kind="uncounted-runs", message=f"{rule} These dates, routes and stops have {count:,}.")


def _other_zones(case: CheckedProgram) -> Iterator[Finding]:
    query = "SELECT DISTINCT timezone FROM derived.places WHERE stop_id IN ? AND timezone NOTNULL ORDER BY 1"
    has_clock = case.reading.times or re.search(r"\d\d:\d\d", str(case.rows[:20]))
    stops = case.selected("stop") if has_clock else []
    if stops and (
        zones := ", ".join(z for (z,) in case.index.rows(query, stops) if case.index.calendar.differs_from(z))
    ):
        columns = {*case.reading.columns, *(case.execution.columns if case.execution else ())}
        message = f"The feed's times are on its agency's clock, and the local time here is that of {zones}."
        if any(column.startswith("local_") for column in columns):
            yield Finding(kind="local-times", message=f"{message} The local_ columns show it.")
        else:
            yield Finding(kind="other-time-zone", message=f"{message} departures.local_clock has it.")
