"""Check a program's dates against the dates that the feed covers."""

from collections.abc import Iterator
from datetime import date, timedelta

from gtfsbench.grounding.checks.case import DATED, Case
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.question.times import DAY, SMALL_HOURS


def outside_dates(case: Case, day: object) -> Finding:
    """Return the finding for a date that the feed does not cover."""
    message = f"it covers {case.index.calendar.span()}, and says nothing of {day}."
    return Finding(kind="outside-dates", message=message, subject=str(day))


def check_coverage(case: Case) -> Iterator[Finding]:
    """Report a result that includes dates that the feed does not cover, or that misses the night before."""
    calendar = case.index.calendar
    if not case.relations & {*DATED, "calendar", "calendar_dates"}:
        return
    yield from _last_night(case)
    periods = [(each.first, each.last) for each in case.resolved.dates] if case.resolved else []
    if len(case.bounds) > 1:  # the last bound may be the day after the range
        periods.append((min(case.bounds), max(case.bounds) - timedelta(1)))
    elif case.reading.functions & {"year", "extract"} and not periods:
        years = (int(number) for number in case.reading.numbers if 1990 < number < 2200)
        periods += [(date(year, 1, 1), date(year, 12, 31)) for year in sorted(years)]
    periods = [(first, last) for first, last in periods if first != last]
    periods += [(day, day) for day in case.days if day not in case.bounds]
    for first, last in periods:
        if not (calendar.covers(first) and calendar.covers(last)):
            asked = str(first) if first == last else f"all of {first} to {last}"
            message = f"The feed covers only {calendar.span()}, not {asked}, so the result lacks whatever runs then."
            yield Finding(kind="partly-covered", message=message, subject=str(first))
            return


def _last_night(case: Case) -> Iterator[Finding]:
    """Count the departures in the small hours that belong to the service date before the program's."""
    reading = case.reading
    windows = [each for each in (case.resolved.times if case.resolved else ()) if each.end and each.start < SMALL_HOURS]
    looks_back = reading.columns & {"wall_clock", "local_clock"} or max(reading.times, default=0) >= DAY
    if not windows or looks_back or len(case.days) != 1 or "departures" not in case.relations:
        return
    stops, routes = case.picked("stop"), case.picked("route")
    query = """SELECT count(*) FROM departures WHERE date = ? AND departure_seconds >= ? AND departure_seconds < ?
        AND (? OR stop_id IN ?) AND (? OR route_id IN ?)"""
    chosen = (not stops, stops or [""], not routes, routes or [""])
    if count := case.index.rows(query, case.days[0] - timedelta(1), *(DAY + end for end in windows[0].ends), *chosen)[
        0
    ][0]:
        message = (
            f"The program leaves out {count:,} departure{'s' * (count > 1)} in these hours from the service date "
            "before. Filter on wall_clock, or use departures_at with a window."
        )
        yield Finding(kind="misses-last-night", message=message, subject=windows[0].words)
