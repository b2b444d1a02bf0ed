"""Check the dates of a question and its program against the dates that the feed covers."""

from collections.abc import Iterator
from datetime import timedelta

from gtfsbench.grounding.checks.case import CALENDARS, DATED, CheckedProgram
from gtfsbench.grounding.checks.question import uses_dates
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.question.times import DAY, SMALL_HOURS


def question_outside_dates(case: CheckedProgram) -> Finding | None:
    """Report a date of the question that the feed does not cover, if the program found nothing or took another."""
    if case.resolved and case.execution and (case.days or case.relations & DATED):
        has_none = case.is_empty or program_outside_dates(case)
        for each in case.resolved.dates:
            is_replaced = case.days and not case.failed and not uses_dates(case, each)
            if not case.index.calendar.overlaps(each.first, each.last) and (has_none or is_replaced):
                return _outside_dates(case, each.first if each.first == each.last else each.words)
    return None


def program_outside_dates(case: CheckedProgram) -> Finding | None:
    """Report a date that the feed does not cover, for which the program found nothing or a macro raised an error."""
    calendar = case.index.calendar
    outside = [day for day in case.days if not calendar.covers(day)]
    if case.failed:
        outside = [day for day in outside if str(day) in case.day_arguments]
    elif not (case.is_empty and case.relations & (DATED | CALENDARS)):
        return None
    spans_the_feed = case.bounds and calendar.overlaps(min(case.bounds), max(case.bounds))
    return _outside_dates(case, outside[0]) if outside and not spans_the_feed else None


def _outside_dates(case: CheckedProgram, day: object) -> Finding:
    message = f"it covers {case.index.calendar.span()}, and says nothing of {day}."
    return Finding(kind="outside-dates", message=message, subject=str(day))


def check_coverage(case: CheckedProgram) -> Iterator[Finding]:
    """Report a result that includes dates that the feed does not cover, or that misses the night before."""
    calendar, asked = case.index.calendar, case.resolved
    periods = [(each.first, each.last) for each in asked.dates if each.kind == "period"] if asked else []
    if len(case.bounds) > 1:  # the last bound may be the day after the range
        periods.append((min(case.bounds), max(case.bounds) - timedelta(1)))
    periods += [(day, day) for day in case.days if day not in case.bounds]
    uncovered = [period for period in periods if not all(map(calendar.covers, period))]
    for first, last in uncovered[:1] if case.relations & (DATED | CALENDARS) else ():
        words = str(first) if first == last else f"all of {first} to {last}"
        message = f"The feed covers only {calendar.span()}, not {words}, so the result lacks whatever runs then."
        yield Finding(kind="partly-covered", message=message, subject=str(first))
    query = "SELECT first_date, last_date FROM derived.stated_span WHERE ? NOT BETWEEN first_date AND last_date"
    for day in case.days[:7] if case.relations & DATED and not uncovered and not case.bounds else ():
        # Where feed_info.txt has none of the calendar's dates, it is merely out of date.
        for first, last in (span for span in case.index.rows(query, day) if calendar.overlaps(*span)):
            message = f"feed_info.txt says that the timetable is complete only from {first} to {last}, not on {day}."
            yield Finding(kind="partly-covered", message=message, subject=str(day))
    windows = [each for each in asked.times if each.end and each.start < SMALL_HOURS] if asked else []
    looks_back = case.reading.columns & {"wall_clock", "local_clock"} or max(case.reading.times, default=0) >= DAY
    if windows and not looks_back and len(case.days) == 1 and "departures" in case.relations:
        start, end = (DAY + each for each in windows[0].ends)
        where = f"date = DATE '{case.days[0]}' - 1 AND departure_seconds BETWEEN {start} AND {end - 1}"
        if count := case.count(f"(FROM departures WHERE {where})", at_stops=True, on_its_dates=False):
            message = f"The program leaves out {count:,} departure(s) in these hours from the service date before."
            yield Finding(
                kind="misses-last-night", message=f"{message} Filter on wall_clock.", subject=windows[0].words
            )
