"""A program against the times of its question."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from gtfsbench.grounding.checks.case import DATED, Case, kind_of_argument
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.program.reading import as_seconds
from gtfsbench.grounding.question.cues import NEGATION
from gtfsbench.grounding.question.times import DAY, HOUR, SMALL_HOURS, clock
from gtfsbench.grounding.resolved import Resolved, Times

_TIME_OF_DAY = re.compile(r"(?:departure|arrival|start|end|run_start)_(?:time|seconds)|(?:wall|local)_clock")
_IS_UPPER = {"from_time": False, "depart_after": False, "until_time": True, "arrive_by": True}
# Where a question has one of these, it may imply a time that was not read.
_IMPLIES_TIME = re.compile(
    r"(?i)\d|\b(?:peak|rush|\w*night\w*|daytime|during|morning|afternoon|evening|noon|midday|lunch\w*|dinner|dark|dawn"
    r"|late|early|after|before|by|until|hour|minute|[ap]m|clock|now|next|still|school|work|commut\w+|window|period)s?\b"
)
# A minute either way allows for `<= '08:59:59'`.
_EXACT, _ROUGH = 60, 90 * 60


class _Bound(NamedTuple):
    """A time of day at which a program starts or stops keeping rows."""

    seconds: int
    is_upper: bool


def check_times(case: Case, resolved: Resolved) -> Iterator[Finding]:
    """Times that the program leaves out, turns round or adds, and trips across midnight that it misses."""
    bounds = list(_bounds(case))
    for times in resolved.times:
        if not _uses_times(case, resolved, times) or _is_another_time(case, times, bounds):
            ends = " to ".join(map(clock, times.ends))
            message = f'The program does not use the time {ends} ("{times.words}").'
            yield Finding(kind="unused-time", message=message, subject=times.words)
        elif _is_reversed(resolved, times, bounds):
            kept = "after" if times.kind == "before" else "before"
            message = f'The question says "{times.words}", and the program keeps what is {kept} {clock(times.ends[0])}.'
            yield Finding(kind="reversed-time", message=message, subject=times.words)
        elif count := _missed_from_last_night(case, times):
            message = (
                f"The program leaves out {count:,} departure{'s' * (count > 1)} in these hours from the service date "
                "before. Filter on wall_clock, or use departures_at with a window."
            )
            yield Finding(kind="misses-last-night", message=message, subject=times.words)
        elif _stops_at_today(case, resolved, times):
            message = "Nothing more was found today, and the program looks no further. next_departures does."
            yield Finding(kind="misses-next-day", message=message, subject=times.words)
    yield from _unasked_times(resolved, bounds)


def _bounds(case: Case) -> Iterator[_Bound]:
    for each in case.reading.filters:
        if (seconds := as_seconds(each.values[0])) is None:
            continue
        if each.macro and each.column in _IS_UPPER:
            yield _Bound(seconds, _IS_UPPER[each.column])
        elif each.operator[0] in "<>" and _TIME_OF_DAY.fullmatch(each.column):
            yield _Bound(seconds, (each.operator[0] == "<") != each.negated)


def _is_near(seconds: int, end: int, times: Times) -> bool:
    step = 12 * HOUR if times.either_half else DAY
    return min((seconds - end) % step, (end - seconds) % step) <= (_ROUGH if times.vague else _EXACT)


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
    ends = [each for each in times.ends if each % DAY]
    if len(ends) == 2:  # `hour = 8` has no end of its own, and nor has `wait_minutes <= 30`
        span = ends[1] - ends[0]
        ends = ends[:1] if (by_hour and span == HOUR) or {span, span / 60} & {*reading.numbers} else ends
    return all(any(_is_near(each, end, times) for each in given) for end in ends)


def _is_another_time(case: Case, times: Times, bounds: list[_Bound]) -> bool:
    """Whether the program's window lies in another part of the day, or at the wrong end of the night."""
    if not bounds:
        return False
    if times.ends[0] > DAY and len(case.days) == 1 and case.resolved:
        is_same_date = any(each.first == case.days[0] for each in case.resolved.dates)
        if is_same_date and all(bound.seconds < SMALL_HOURS for bound in bounds):
            return True
    if not times.vague:
        return False
    if times.kind != "between" or times.either_half:
        return not any(_is_near(bound.seconds, end, times) for bound in bounds for end in times.ends)
    start, end = times.ends
    lower = min((bound.seconds for bound in bounds if not bound.is_upper), default=0)
    upper = max((each + DAY * (each <= SMALL_HOURS) for each, is_upper in bounds if is_upper), default=2 * DAY)
    return lower >= end or upper <= start


def _is_reversed(resolved: Resolved, times: Times, bounds: list[_Bound]) -> bool:
    # "No bus after 9" may well be answered by looking at what is before 9.
    is_plain = not NEGATION.search(resolved.rest) and not re.search(r"(?i)\b(?:before|after)\b", resolved.rest)
    if times.kind not in ("after", "before", "now") or not is_plain:
        return False
    sides = {bound.is_upper for bound in bounds if _is_near(bound.seconds, times.ends[0], times)}
    return sides == {times.kind != "before"}


def _unasked_times(resolved: Resolved, bounds: list[_Bound]) -> Iterator[Finding]:
    turns = (resolved, *resolved.earlier)
    asked = [times for turn in turns for times in turn.times]
    if any(each.vague or each.kind in ("at", "now") for each in asked):
        return
    if any(_IMPLIES_TIME.search(turn.rest) for turn in turns):
        return
    for seconds, _ in bounds:
        is_midnight = min(seconds % DAY, -seconds % DAY) <= _EXACT
        is_asked = any(_is_near(seconds, end, each) for each in asked for end in each.ends)
        if seconds < DAY and not is_midnight and not is_asked:
            message = f"The program uses the time {clock(seconds)}, which the question does not give."
            yield Finding(kind="unasked-time", message=message, subject=clock(seconds))
            return


def _stops_at_today(case: Case, resolved: Resolved, times: Times) -> bool:
    """Whether "the next bus" is sought on today's service alone, which has none left."""
    is_open = times.words.lower() == "next" and all(each.span == times.span for each in resolved.dates)
    is_one_day = len(case.days) == 1 and not case.bounds and case.relations & {"departures", "departures_at"}
    return bool(is_open and is_one_day and case.is_empty)


def _missed_from_last_night(case: Case, times: Times) -> int:
    start = times.start or 0
    has_window = any(kind_of_argument(each) == "time" for each in case.reading.filters)
    looks_back = has_window or len(case.days) != 1 or case.reading.columns & {"wall_clock", "local_clock"}
    if start >= SMALL_HOURS or times.kind == "before" or looks_back or max(case.reading.times, default=0) >= DAY:
        return 0
    if not case.relations & {"departures", "departures_at"}:
        return 0
    stops, routes = case.picked("stop"), case.picked("route")
    query = """SELECT count(*) FROM departures WHERE date = ? AND departure_seconds >= ? AND departure_seconds < ?
        AND (? OR stop_id IN ?) AND (? OR route_id IN ?)"""
    window = (DAY + start, DAY + (times.end or SMALL_HOURS))
    chosen = (not stops, stops or [""], not routes, routes or [""])
    return int(case.index.rows(query, case.days[0] - timedelta(1), *window, *chosen)[0][0])
