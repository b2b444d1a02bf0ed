"""A program against the dates of its question, and against the dates that the feed covers."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from gtfsbench.grounding.calendar import WEEKDAYS
from gtfsbench.grounding.checks.case import DATED, OF_TRIPS, Case
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.program.reading import as_date
from gtfsbench.grounding.question.dates import kind_of_day
from gtfsbench.grounding.question.times import DAY, SMALL_HOURS
from gtfsbench.grounding.resolved import Dates, Resolved

_WEEKDAY_FUNCTIONS = {"day_of_week", "day_of_week_iso", "dayname", "isodow", "weekday", "day_name", "dayofweek"}
_TOTALS = {"count", "sum", "avg", "len"}
_OF_SERVICE = DATED | OF_TRIPS
_PER_DAY = {"avg", "median", "max", "min", "mode", "count_distinct"}
_ONE_DAY, _YEAR = timedelta(1), timedelta(365)
_OPEN_RANGE = re.compile(
    r"(?i)\b(?:after|before|since|until|till|through|up to|starting|onwards?|as of|next|again|left|remain\w*|later"
    r"|earlier|ahead)\b|\b(?:from|by) \0+(?:\W*$| on)"
)
_NEXT_DAY = re.compile(r"(?i)night\b|\b(?:before|after|previous|following|next|first|last)\b")
_ALL_DAYS = re.compile(r"(?i)\b(?:all|total|altogether|dates|days|feed|average|each|per)\b")
_PART_OF_PERIOD = re.compile(r"(?i)day|\b(?:typical|weekends?|first|last|early|late|mid|start|end|after|before)\b")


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
            verb = "limit itself to" if dates.first in case.days else "use"
            message = f"The program does not {verb} {what}{words}."
            yield Finding(kind="unused-date", message=message, subject=dates.words)
    if resolved.follows_up and not (resolved.dates or resolved.unread_dates or case.days):
        for dates in next((turn.dates for turn in reversed(resolved.earlier) if turn.dates), ())[:1]:
            if case.relations & _OF_SERVICE and not uses_dates(case, dates):
                message = f"An earlier question is about {dates.first}, and the program has no date."
                yield Finding(kind="unused-date", message=message, subject=dates.words)
    for fault in resolved.bad_dates:
        yield Finding(kind="bad-date", message=fault)
    for words in resolved.unread_dates:
        message = f'"{words}" was not read as a date, so the program\'s date was not checked.'
        yield Finding(kind="not-checked", message=message, subject=words)
    for day in () if resolved.unread_dates else case.reading.dates:
        if not _is_asked(case, resolved, day):
            message = f"The program uses the date {day}, which the question does not give."
            yield Finding(kind="unasked-date", message=message, subject=str(day))
    if _is_total(case) and not case.days and not resolved.dates and "date" not in case.reading.columns:
        yield Finding(kind="no-date", message="The program has no date, so it covers every day of the feed.")


def _is_total(case: Case) -> bool:
    return bool(case.relations & {"runs", "departures"} and case.reading.functions & _TOTALS)


def _is_asked(case: Case, resolved: Resolved, day: date) -> bool:
    """Whether the question, or an earlier one, accounts for a date of the program."""
    calendar = case.index.calendar
    given = [dates for turn in (resolved, *resolved.earlier) for dates in turn.dates]
    slack = _ONE_DAY if day not in _filtered_days(case) or _crosses_midnight(case, resolved) else timedelta(0)
    if any(dates.first - slack <= day <= dates.last + slack or _is_alike(case, dates, day) for dates in given):
        return True
    if given and day in case.bounds:  # "the week from 3 May" has an end that it does not give
        return any(dates.kind != "period" for dates in given) or bool(_OPEN_RANGE.search(resolved.rest))
    if resolved.dates:
        return False
    # The question may still give a date, in a form that the model knows.
    is_unread = not resolved.bad_dates and str(day.year) in resolved.text
    return is_unread or day in (resolved.now.date(), calendar.typical("weekday"))


def _filtered_days(case: Case) -> set[date | None]:
    """The dates that the program keeps one by one."""
    return {as_date(each) for one in case.reading.filters_on("date", "day") if one.selects for each in one.values}


def _crosses_midnight(case: Case, resolved: Resolved) -> bool:
    """Whether the day before or the day after may have a part in the answer."""
    reading = case.reading
    at_night = any(each.kind == "now" or not SMALL_HOURS <= end < DAY for each in resolved.times for end in each.ends)
    by_clock = reading.columns & {"wall_clock", "local_clock"} or DAY in reading.numbers
    return bool(at_night or by_clock or max(reading.times, default=0) >= DAY or _NEXT_DAY.search(resolved.rest))


def uses_dates(case: Case, dates: Dates) -> bool:
    """Whether the program limits itself to this date, kind of day or period."""
    reading = case.reading
    if dates.kind == "period":
        return _uses_period(case, dates)
    if dates.first in case.days or any(_is_alike(case, dates, day) for day in case.days):
        return not _is_left_open(case, dates.first)
    if dates.first + _ONE_DAY in case.days and _is_after_midnight(case):
        return True
    if dates.kind == "fixed":
        return not case.relations & _OF_SERVICE
    if not dates.weekdays:
        return False
    names = {WEEKDAYS[number].lower() for number in dates.weekdays}
    spelt_names = reading.columns | {text.lower() for text in reading.texts} - set(case.kinds_of_day)
    by_weekday = (
        names & spelt_names or reading.functions & _WEEKDAY_FUNCTIONS or reading.columns & {"dayofweek", "weekdays"}
    )
    # The runs of every Saturday added up are not those of a Saturday.
    adds_up = _is_total(case) and not reading.functions & _PER_DAY and not _says(case, _ALL_DAYS)
    return bool(by_weekday) and (bool(case.bounds) or not (case.days or adds_up))


def _says(case: Case, words: re.Pattern[str]) -> bool:
    return case.resolved is not None and bool(words.search(case.resolved.rest))


def _is_after_midnight(case: Case) -> bool:
    """Whether the question has "1am tonight", and the program has that time on the next day's clock."""
    is_asked = case.resolved is not None and any(each.ends[0] >= DAY for each in case.resolved.times)
    return is_asked and max(case.reading.times, default=DAY) < DAY


def _is_left_open(case: Case, day: date) -> bool:
    """Whether the program has `date >= day`, or the like, where the question is about that day alone."""
    sides = {each.operator[0] for each in case.reading.filters_on("date")}
    is_now = case.resolved is not None and any(each.kind == "now" for each in case.resolved.times)
    return case.bounds == {day} and len(sides) == 1 and not is_now and not _says(case, _OPEN_RANGE)


def _uses_period(case: Case, dates: Dates) -> bool:
    reading, calendar = case.reading, case.index.calendar
    if calendar.first is None or calendar.last is None:
        return bool(case.days)
    if any(dates.first - _ONE_DAY <= day <= dates.last + _ONE_DAY for day in case.days):
        is_spelt_out = len(case.bounds) > 1 or _filtered_days(case).issuperset(case.days)
        first, last = max(dates.first, calendar.first), min(dates.last, calendar.last)
        is_whole = min(case.days) <= first and last <= max(case.days)
        return is_whole or not is_spelt_out or _says(case, _PART_OF_PERIOD) or _has_other_dates(case)
    year = dates.first.year
    if (dates.last - dates.first).days > 31:
        prefix, is_spelt = f"{year}", year in reading.numbers
    else:
        has_one_such_month = calendar.first > dates.last - _YEAR and calendar.last < dates.first + _YEAR
        prefix = f"{dates.first:%Y%m}"
        is_spelt = dates.first.month in reading.numbers and (year in reading.numbers or has_one_such_month)
    is_spelt = is_spelt or any(text.replace("-", "").rstrip("%") == prefix for text in reading.texts)
    return is_spelt or (dates.first <= calendar.first <= calendar.last <= dates.last and not case.days)


def _has_other_dates(case: Case) -> bool:
    return case.resolved is not None and len(case.resolved.dates) + len(case.resolved.unread_dates) > 1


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
