"""A program against the dates and times of its question, and against the dates that the feed covers."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from gtfsbench.grounding.calendar import WEEKDAYS
from gtfsbench.grounding.checks.case import DATED, Case, kind_of_argument
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.question.dates import kind_of_day
from gtfsbench.grounding.question.times import DAY, HOUR, clock
from gtfsbench.grounding.resolved import Dates, Resolved, Times

_WEEKDAY_FUNCTIONS = {"day_of_week", "day_of_week_iso", "dayname", "isodow", "weekday", "day_name", "dayofweek"}
_TOTALS = {"count", "sum", "avg", "len"}
_ONE_DAY = timedelta(1)
_SMALL_HOURS = 5 * HOUR


def outside_dates(case: Case, day: object) -> Finding:
    """The finding for a date that the feed says nothing of."""
    message = f"it covers {case.index.calendar.span()}, and says nothing of {day}."
    return Finding(kind="outside-dates", message=message, subject=str(day))


def is_outside(case: Case, dates: Dates) -> bool:
    """Whether the feed covers no day of them."""
    first, last = case.index.calendar.first, case.index.calendar.last
    return first is None or last is None or dates.last < first or last < dates.first


def check_dates(case: Case, resolved: Resolved) -> Iterator[Finding]:
    """Dates that the program leaves out or adds."""
    for dates in resolved.dates:
        if not uses_dates(case, dates):
            what = (
                f"the date {dates.first}" if dates.first == dates.last else f"the dates {dates.first} to {dates.last}"
            )
            words = f' ("{dates.words}")' if dates.words not in ("", str(dates.first)) else ""
            yield Finding(kind="unused-date", message=f"The program does not use {what}{words}.", subject=dates.words)
    for fault in resolved.bad_dates:
        yield Finding(kind="bad-date", message=fault)
    given = [dates for turn in (resolved, *resolved.earlier) for dates in turn.dates]
    for day in case.reading.dates:
        is_near = any(
            dates.first - _ONE_DAY <= day <= dates.last + _ONE_DAY or _is_alike(case, dates, day) for dates in given
        )
        is_default = not resolved.dates and day in (resolved.now.date(), case.index.calendar.typical("weekday"))
        if not (is_near or is_default or (given and day in case.bounds) or str(day.year) in _unread(resolved)):
            message = f"The program uses the date {day}, which the question does not give."
            yield Finding(kind="unasked-date", message=message, subject=str(day))
    is_total = case.relations & {"runs", "departures"} and case.reading.functions & _TOTALS
    if is_total and not case.days and not resolved.dates and "date" not in case.reading.columns:
        yield Finding(kind="no-date", message="The program has no date, so it covers every day of the feed.")


def _unread(resolved: Resolved) -> str:
    """Where no date was read, the question may still give one, in a form that the model knows."""
    return "" if resolved.dates or resolved.bad_dates else resolved.text


def uses_dates(case: Case, dates: Dates) -> bool:
    """Whether the program limits itself to this date, kind of day or period."""
    reading, calendar = case.reading, case.index.calendar
    if dates.kind == "period":
        is_whole_feed = (
            calendar.first and calendar.last and dates.first <= calendar.first <= calendar.last <= dates.last
        )
        inside = any(dates.first - _ONE_DAY <= day <= dates.last + _ONE_DAY for day in case.days)
        is_year = (dates.last - dates.first).days > 31
        number, prefix = (
            (dates.first.year, f"{dates.first:%Y}") if is_year else (dates.first.month, f"{dates.first:%Y%m}")
        )
        spelt = number in reading.numbers or any(text.replace("-", "").rstrip("%") == prefix for text in reading.texts)
        return inside or spelt or bool(is_whole_feed and not case.days)
    if dates.first in case.days or any(_is_alike(case, dates, day) for day in case.days):
        return True
    if dates.kind == "fixed":
        return not case.relations & {*DATED, "trips", "stop_times", "calls"}
    if not dates.weekdays:
        return False
    names = {WEEKDAYS[number].lower() for number in dates.weekdays}
    spelt_names = reading.columns | {text.lower() for text in reading.texts} - set(case.kinds_of_day)
    by_weekday = (
        names & spelt_names or reading.functions & _WEEKDAY_FUNCTIONS or reading.columns & {"dayofweek", "weekdays"}
    )
    return bool(by_weekday) and (not case.days or bool(case.bounds))


def _is_alike(case: Case, dates: Dates, day: date) -> bool:
    """Whether another date stands as well for a kind of day, because the same services run on it."""
    is_kind = dates.kind == "typical" or (dates.kind == "weekday" and kind_of_day(dates.weekdays) in case.kinds_of_day)
    services = case.index.calendar.services
    return is_kind and day.weekday() in dates.weekdays and services(day) == services(dates.first)


def check_coverage(case: Case) -> Iterator[Finding]:
    """A result that takes in dates that the feed does not cover."""
    calendar = case.index.calendar
    if not case.relations & {*DATED, "calendar", "calendar_dates"}:
        return
    periods = [(each.first, each.last) for each in case.resolved.dates] if case.resolved else []
    if len(case.bounds) > 1:  # the last bound may be the day after the range
        periods.append((min(case.bounds), max(min(case.bounds), max(case.bounds) - _ONE_DAY)))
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


def check_times(case: Case, resolved: Resolved) -> Iterator[Finding]:
    """Times that the program leaves out, and trips of the night before that it misses."""
    for times in resolved.times:
        if not _uses_times(case, resolved, times):
            ends = " to ".join(clock(each) for each in (times.start, times.end) if each is not None)
            message = f'The program does not use the time {ends} ("{times.words}").'
            yield Finding(kind="unused-time", message=message, subject=times.words)
        elif count := _missed_from_last_night(case, times):
            message = (
                f"{count:,} departure{'s' * (count > 1)} in these hours belong to the service date before, "
                "and the program leaves them out. Filter on wall_clock, or use departures_at with a window."
            )
            yield Finding(kind="misses-last-night", message=message, subject=times.words)


def _uses_times(case: Case, resolved: Resolved, times: Times) -> bool:
    reading = case.reading
    by_hour = 3600 in reading.numbers or "hour" in reading.functions | reading.columns or "extract" in reading.functions
    by_hour = by_hour or bool(reading.functions & {"timedelta", "time", "left", "substring", "split", "to_hours"})
    given = reading.times | {round(number) for number in reading.numbers if number >= 1800}
    given |= {round(number * HOUR) for number in reading.numbers if by_hour and number < 48}
    given |= {round(number * 60) for number in reading.numbers if 60 in reading.numbers and number > 60}
    given |= {int(text[:2]) * HOUR for text in reading.texts if re.fullmatch(r"\d\d(:%?|%)?", text)}
    if times.vague or (
        times.kind == "now" and not any(c.endswith(("_time", "_seconds", "clock")) for c in reading.columns)
    ):
        is_extreme = re.search(r"(?i)\b(?:first|last|earliest|latest|late|early|final)\b", resolved.text)
        return bool(given or is_extreme or (times.kind == "now" and not case.relations & DATED))
    step = 12 * HOUR if times.either_half else DAY
    # A minute either way allows for `<= '08:59:59'`, and an hour for `hour = 8`, which has no end of its own.
    ends = [each for each in (times.start, times.end) if each is not None and each % DAY]
    ends = ends[:1] if by_hour and len(ends) == 2 and ends[1] - ends[0] == HOUR else ends
    return all(any(min((each - end) % step, (end - each) % step) <= 60 for each in given) for end in ends)


def _missed_from_last_night(case: Case, times: Times) -> int:
    start = times.start or 0
    has_window = any(kind_of_argument(each) == "time" for each in case.reading.filters)
    looks_back = has_window or len(case.days) != 1 or case.reading.columns & {"wall_clock", "local_clock"}
    if start >= _SMALL_HOURS or times.kind == "before" or looks_back or max(case.reading.times, default=0) >= DAY:
        return 0
    if not case.relations & {"departures", "departures_at"}:
        return 0
    stops, routes = case.picked("stop"), case.picked("route")
    query = """SELECT count(*) FROM departures WHERE date = ? AND departure_seconds >= ? AND departure_seconds < ?
        AND (? OR stop_id IN ?) AND (? OR route_id IN ?)"""
    window = (DAY + start, DAY + (times.end or _SMALL_HOURS))
    chosen = (not stops, stops or [""], not routes, routes or [""])
    return int(case.index.rows(query, case.days[0] - _ONE_DAY, *window, *chosen)[0][0])
