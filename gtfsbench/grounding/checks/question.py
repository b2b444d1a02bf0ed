"""Check that each name, date and time that was found in a question occurs in its program."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from gtfsbench.formats.clock import clock_text
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.calendar import WEEKDAYS
from gtfsbench.grounding.checks.case import DATED, OF_TRIPS, Case
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.names import as_filter
from gtfsbench.grounding.question.dates import kind_of_day
from gtfsbench.grounding.question.times import DAY, HOUR
from gtfsbench.grounding.question.words import name_keys
from gtfsbench.grounding.resolved import Dates, Entity, Name, Resolved, Times

_WEEKDAY_FUNCTIONS = {"day_of_week", "day_of_week_iso", "dayname", "isodow", "weekday", "day_name", "dayofweek"}
_HOUR_FUNCTIONS = {"hour", "extract", "timedelta", "time", "left", "substring", "split", "to_hours"}
_ONE_DAY = timedelta(1)


def unknown_names(resolved: Resolved) -> Iterator[Finding]:
    """Report what the question plainly names, and the feed does not have."""
    for name in resolved.names:
        if name.fit == "unknown" and name.certain:
            nearest = ", ".join(literal(each.name) for each in name.candidates)
            offer = f" The nearest: {nearest}." if nearest else ""
            message = f"No {name.kind or 'stop or route'} is called {literal(name.words)}.{offer}"
            yield Finding(kind="unknown-name", message=message, subject=name.words)


def check_question(case: Case, resolved: Resolved) -> Iterator[Finding]:
    """Report the names, dates and times that the program leaves out."""
    yield from unknown_names(resolved)
    yield from (Finding(kind="bad-date", message=fault) for fault in resolved.bad_dates)
    for words in resolved.unread_dates:
        message = f'"{words}" was not read as a date, so the program\'s date was not checked.'
        yield Finding(kind="not-checked", message=message, subject=words)
    if not case.reading.parsed:
        if resolved.names or resolved.dates or resolved.times:
            yield Finding(kind="not-checked", message="The program could not be read, so it was not checked.")
        return
    names, dates = list(resolved.names), resolved.dates
    if resolved.follows_up:  # it keeps what the last question named, unless it names another of that kind
        names += [name for name in resolved.earlier[-1].names if not resolved.named(name.kind)]
        dates = dates or (() if case.days or not case.relations & (DATED | OF_TRIPS) else resolved.earlier[-1].dates)
    for name in names:
        yield from _check_name(case, name)
    for each in dates:
        if not uses_dates(case, each):
            what = f"the date {each.first}" if each.first == each.last else f"the dates {each.first} to {each.last}"
            what = f"a {kind_of_day(each.weekdays).title()}" if each.kind == "typical" else what
            words = f' ("{each.words}")' if each.words not in ("", str(each.first)) else ""
            yield Finding(kind="unused-date", message=f"The program does not use {what}{words}.", subject=each.words)
    for times in resolved.times:
        if not _uses_times(case, times):
            message = f'The program does not use the time {" to ".join(map(clock_text, times.ends))} ("{times.words}").'
            yield Finding(kind="unused-time", message=message, subject=times.words)


def _check_name(case: Case, name: Name) -> Iterator[Finding]:
    used = [entity for entity in name.meanings if _uses_entity(case, name, entity)]
    unused = [entity for entity in name.meanings if entity not in used]
    if name.certain and unused and (not used or (name.together and name.kind == "route")):
        message = f"The question names {name.kind} {unused[0].name}, and the program does not filter on it."
        yield Finding(kind="unused-name", message=f"{message} It is {as_filter(unused[0])}.", subject=name.words)
    if len(name.meanings) > 1 and not name.together and used:
        took = f"takes {as_filter(used[0])}" if unused else "takes them together"
        message = f'"{name.words}" fits {len(name.meanings)} {name.kind}s, and the program {took}.'
        yield Finding(kind="ambiguous-name", message=message, subject=name.words)


def _uses_entity(case: Case, name: Name, entity: Entity) -> bool:
    ids = case.index.gazetteer.stops_of(entity.ids) if entity.kind == "stop" else set(entity.ids)
    if any(match.kind == entity.kind and match.ids & ids for match in case.matches):
        return True
    if entity.kind == "agency" and case.index.rows("SELECT count(DISTINCT agency_name) = 1 FROM agency")[0][0]:
        return True
    # It may be there as a headsign, in a pattern or in a variable.
    settled = {match.value for match in case.matches if match.kind == entity.kind}
    numbers = {str(value) for each in case.reading.filters_on(entity.column) for value in each.values}
    texts = {name_keys(text) for text in (case.reading.texts | numbers) - settled}
    words = name_keys(name.words)
    is_part = entity.kind in ("stop", "headsign") and any(
        {*words} <= {*text} or {*text} <= {*words} for text in texts if text
    )
    return is_part or bool(texts & {name_keys(text) for text in (name.words, entity.name, *entity.values, *entity.ids)})


def uses_dates(case: Case, dates: Dates) -> bool:
    """Tell whether the program has this date, kind of day or period."""
    reading = case.reading
    if dates.kind == "period":
        return _uses_period(case, dates)
    if dates.first in case.days or any(_is_alike(case, dates, day) for day in case.days):
        return True
    if case.resolved and dates.first + _ONE_DAY in case.days:  # "1am tonight" is on the next day's clock
        return any(each.start >= DAY for each in case.resolved.times) and max(reading.times, default=DAY) < DAY
    if not dates.words:  # "now" or a fixed date matters only to a program about service
        return not case.relations & (DATED | OF_TRIPS) and not case.days
    names = {WEEKDAYS[number].lower() for number in dates.weekdays}
    spelt = reading.columns | {text.lower() for text in reading.texts} - set(case.kinds_of_day)
    by_weekday = names & spelt or reading.functions & _WEEKDAY_FUNCTIONS or reading.columns & {"dayofweek", "weekdays"}
    return bool(names and by_weekday) and (bool(case.bounds) or not case.days)


def _uses_period(case: Case, dates: Dates) -> bool:
    reading, first, last = case.reading, case.index.calendar.first, case.index.calendar.last
    if (
        first is None
        or last is None
        or any(dates.first - _ONE_DAY <= day <= dates.last + _ONE_DAY for day in case.days)
    ):
        return bool(case.days)
    is_year = (dates.last - dates.first).days > 31
    prefix = f"{dates.first:%Y}" if is_year else f"{dates.first:%Y%m}"
    is_spelt = any(text.replace("-", "").rstrip("%") == prefix for text in reading.texts)
    is_whole_feed = dates.first <= first and last <= dates.last and not case.days
    return is_spelt or is_whole_feed or (dates.first.year if is_year else dates.first.month) in reading.numbers


def _is_alike(case: Case, dates: Dates, day: date) -> bool:
    """Tell whether another date stands as well for a kind of day, because the same services run on it."""
    is_kind = dates.kind == "typical" or (dates.kind == "weekday" and kind_of_day(dates.weekdays) in case.kinds_of_day)
    services = case.index.calendar.services
    return is_kind and day.weekday() in dates.weekdays and services(day) == services(dates.first)


def _uses_times(case: Case, times: Times) -> bool:
    reading = case.reading
    by_hour = 3600 in reading.numbers or bool((reading.functions | reading.columns) & _HOUR_FUNCTIONS)
    given = reading.times | {round(number) for number in reading.numbers if number >= 1800}
    given |= {round(number * HOUR) for number in reading.numbers if by_hour and number < 48}
    given |= {round(number * 60) for number in reading.numbers if 60 in reading.numbers and number > 60}
    given |= {int(text[:2]) * HOUR for text in reading.texts if re.fullmatch(r"\d\d(:%?|%)?", text)}
    if times.vague:  # "the first bus in the morning" needs no bounds, and "the morning peak" may have others
        return bool(given or reading.functions & {"min", "max"} or reading.is_limited)
    if times.kind == "now" and not case.relations & (DATED | OF_TRIPS):
        return True
    ends = [each for each in times.ends if each % DAY]
    if len(ends) == 2:  # `hour = 8` has no end of its own, and nor has `wait_minutes <= 30`
        length = ends[1] - ends[0]
        ends = ends[:1] if (by_hour and length == HOUR) or {length, length / 60} & {*reading.numbers} else ends
    # A minute either way allows for `<= '08:59:59'`.
    return all(any(min((each - end) % DAY, (end - each) % DAY) <= 60 for each in given) for end in ends)
