"""Check that each name, date and time that was found in a question occurs in its program."""

import re
from collections.abc import Iterator
from datetime import timedelta

from gtfsbench.formats.clock import clock_text
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.calendar import WEEKDAYS
from gtfsbench.grounding.checks.case import DATED, OF_TRIPS, CheckedProgram
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.question.times import DAY, HOUR
from gtfsbench.grounding.question.words import name_keys
from gtfsbench.grounding.resolved import Dates, Entity, Name, Resolved, Times

_WEEKDAY_FUNCTIONS = {"day_of_week", "day_of_week_iso", "dayname", "isodow", "weekday", "day_name", "dayofweek"}
_ONE_DAY = timedelta(1)


def unknown_names(resolved: Resolved) -> Iterator[tuple[Name, Finding]]:
    """Report what the question plainly names, and the feed does not have."""
    for name in resolved.names:
        if name.fit == "unknown" and name.certain:
            nearest = ", ".join(literal(each.name) for each in name.candidates)
            message = f"No {name.kind or 'stop or route'} is called {literal(name.words)}."
            message += f" The nearest: {nearest}." if nearest else ""
            yield name, Finding(kind="unknown-name", message=message, subject=name.words)


def check_question(case: CheckedProgram) -> Iterator[Finding]:
    """Report the names, dates and times that the program leaves out."""
    if not (resolved := case.resolved):
        return
    yield from (finding for _, finding in unknown_names(resolved))
    yield from (Finding(kind="bad-date", message=fault) for fault in resolved.bad_dates)
    if not case.reading.parsed:
        if resolved.names or resolved.dates or resolved.times:
            yield Finding(kind="not-checked", message="The program could not be read, so it was not checked.")
        return
    for name in resolved.names:
        yield from _check_name(case, name)
    for dates in resolved.dates:
        if not uses_dates(case, dates):
            what = f"date {dates.first}" if dates.first == dates.last else f"dates {dates.first} to {dates.last}"
            what = "kind of day" if dates.kind == "typical" else what
            words = f' ("{dates.words}")' if dates.words not in ("", str(dates.first)) else ""
            yield Finding(
                kind="unused-date", message=f"The program does not use the {what}{words}.", subject=dates.words
            )
    for times in resolved.times:
        if not _uses_times(case, times):
            message = f'The program does not use the time {" to ".join(map(clock_text, times.ends))} ("{times.words}").'
            yield Finding(kind="unused-time", message=message, subject=times.words)


def _check_name(case: CheckedProgram, name: Name) -> Iterator[Finding]:
    used = [entity for entity in name.meanings if _uses_entity(case, name, entity)]
    unused = [entity for entity in name.meanings if entity not in used]
    if name.certain and unused and (not used or (name.together and name.kind != "headsign")):
        message = f"The question names {name.kind} {unused[0].name}, and the program does not filter on it."
        yield Finding(kind="unused-name", message=f"{message} It is {unused[0].condition}.", subject=name.words)
    if len(name.meanings) > 1 and not name.together and used:
        took = f"takes {used[0].condition}" if unused else "takes them together"
        message = f'"{name.words}" fits {len(name.meanings)} {name.kind}s, and the program {took}.'
        yield Finding(kind="ambiguous-name", message=message, subject=name.words)


def _uses_entity(case: CheckedProgram, name: Name, entity: Entity) -> bool:
    ids = case.index.gazetteer.stops_of(entity.ids) if entity.kind == "stop" else set(entity.ids)
    matches = [match for match in case.matches if match.kind == entity.kind]
    is_only_agency = entity.kind == "agency" and len(case.index.rows("SELECT DISTINCT agency_name FROM agency")) == 1
    # It may also be there as a headsign, in a pattern or in a variable.
    others = (case.reading.texts | {value for _, value in case.values}) - {match.value for match in matches}
    texts, words = set(map(name_keys, others)) - {()}, set(name_keys(name.words))
    is_part = entity.kind in ("stop", "headsign") and any(words <= {*text} or {*text} <= words for text in texts)
    is_whole = texts.intersection(map(name_keys, (name.words, entity.name, *entity.values, *entity.ids)))
    return any(match.ids & ids for match in matches) or is_only_agency or is_part or bool(is_whole)


def uses_dates(case: CheckedProgram, dates: Dates) -> bool:
    """Tell whether the program has this date, kind of day or period."""
    reading, days, services = case.reading, case.days, case.index.calendar.services
    names = {WEEKDAYS[number].lower() for number in dates.weekdays}
    spelt = reading.columns | reading.functions | {text.lower() for text in reading.texts}
    by_weekday = bool(names and spelt & (names | _WEEKDAY_FUNCTIONS))
    if dates.kind == "period":
        is_spelt = any(text.startswith(f"{dates.first:%Y}") and len(text) < 10 for text in reading.texts)
        has_part = is_spelt or bool({dates.first.year, dates.first.month} & reading.numbers)
        has_part = has_part or any(dates.first - _ONE_DAY <= day <= dates.last + _ONE_DAY for day in days)
        return has_part and (by_weekday or not names or not case.bounds)
    # Another date stands as well for a kind of day, if the same services run on it.
    alike = [day for day in days if day.weekday() in dates.weekdays and (dates.kind == "typical" or not reading.dates)]
    if dates.first in days or any(services(day) == services(dates.first) for day in alike):
        return True
    if case.resolved and dates.first + _ONE_DAY in days:  # "1am tonight" is on the next day's clock
        return any(each.start >= DAY for each in case.resolved.times) and max(reading.times, default=DAY) < DAY
    if not dates.words:  # "now" or a fixed date matters only to a program about service
        return not case.relations & (DATED | OF_TRIPS) and not days
    return by_weekday and (bool(case.bounds) or not days)


def _uses_times(case: CheckedProgram, times: Times) -> bool:
    # "The first bus in the morning" needs no bounds, and the next bus may be asked for with any query.
    if times.vague or (times.kind == "now" and not case.relations & (DATED | OF_TRIPS)):
        return True
    reading = case.reading
    given = reading.times | {
        round(number * unit) for number in reading.numbers for unit in (1, 60, HOUR) if 1 < number < DAY * 2
    }
    given |= {int(text[:2]) * HOUR for text in reading.texts if re.fullmatch(r"\d\d(:%?|%)?", text)}
    ends = [each for each in times.ends if each % DAY]
    if len(ends) == 2 and (ends[1] - ends[0] == HOUR or ends[1] - ends[0] in given):
        ends.pop()  # `hour = 8` has no end of its own, and nor has `wait_minutes <= 30`
    # A minute either way allows for `<= '08:59:59'`.
    return all(any(min((each - end) % DAY, (end - each) % DAY) <= 60 for each in given) for end in ends)
