"""From a question's words to the things, dates and times that they mean. The words themselves are never changed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.question.dates import find_dates, find_unread_dates
from gtfsbench.grounding.question.follow_up import in_full, leans_back
from gtfsbench.grounding.question.mentions import Mentions
from gtfsbench.grounding.question.times import find_directions, find_now, find_times
from gtfsbench.grounding.resolved import Dates, Name, Resolved

LONGEST_QUESTION = 4000  # characters that are examined
_NIGHT_ENDS = 3  # o'clock
# A fixed date is added only to these: "How many stops are there on 2026-12-25?" is another question.
_ABOUT_SERVICE = re.compile(
    r"(?i)\b(?:depart|leav|arriv|trip|run|journey|headway|frequen|often|first|last|peak|vehicle|bus|train|tram|ferr"
    r"|servic|timetable|schedul|operat|block|earliest|latest|busiest)"
)


def resolve(index: FeedIndex, query: Query) -> Resolved:
    """Find all that a question names. What cannot be read is recorded, and never raised."""
    resolved = _resolve(index, query)
    if not query.earlier:
        return resolved
    if whole := in_full(resolved, query.earlier[-1]):
        return _resolve(index, replace(query, text=whole))
    return replace(resolved, follows_up=leans_back(query.text))


def _resolve(index: FeedIndex, query: Query) -> Resolved:
    text, calendar = query.text[:LONGEST_QUESTION], index.calendar
    now = calendar.on_clock(query.now) if query.now else calendar.now()
    discussed = [each.first for turn in query.earlier for each in turn.dates if each.kind != "typical"]
    near = query.date or next((day for day in reversed(discussed) if calendar.covers(day)), None)
    mentions = Mentions(index, text)
    dates, bad_dates = find_dates(calendar, mentions.rest, now.date(), near)
    unread = find_unread_dates(mentions.rest)
    mentions.take([*unread, *(each.span for each in dates)])
    times, directions = find_times(mentions.rest, text), find_directions(mentions.rest)
    is_today = all(each.first == each.last == now.date() for each in dates) and query.date in (None, now.date())
    if (
        is_today
        and not (bad_dates or unread)
        and not (query.earlier and leans_back(text))
        and (present := find_now(mentions.rest, now))
    ):
        dates = dates or [Dates(present.words, present.span, "relative", now.date(), now.date())]
        times = times if any(not each.vague or each.kind != "between" for each in times) else [present]
    if now.hour < _NIGHT_ENDS and not any(each.from_now for each in times):
        dates = [_night_under_way(each) if each.words.lower() in ("tonight", "tonite") else each for each in dates]
    if query.date and not (dates or unread) and _ABOUT_SERVICE.search(text):
        dates = [Dates("", (len(text), len(text)), "fixed", query.date, query.date)]
    mentions.take([each.span for each in times] + [each.span for each in directions])
    names = [
        replace(name, candidates=query.chosen[name.words], together=True) if name.words in query.chosen else name
        for name in _narrowed(index, mentions.names())
    ]
    earlier = tuple(replace(turn, earlier=()) for turn in query.earlier)
    found = (tuple(names), tuple(dates), tuple(times), tuple(directions), tuple(bad_dates))
    unread_dates = () if any(each.kind == "date" for each in dates) else tuple(text[slice(*span)] for span in unread)
    return Resolved(query.text, now, *found, earlier=earlier, unread_dates=unread_dates)


def _night_under_way(tonight: Dates) -> Dates:
    """Just after midnight, "the last bus tonight" is on yesterday's timetable."""
    day = tonight.first - timedelta(1)
    return replace(tonight, first=day, last=day, remark="the night that is under way")


def _narrowed(index: FeedIndex, names: Sequence[Name]) -> list[Name]:
    """Where a route is named, keep those of a name's stops or headsigns that it has, if it has any."""
    routes = [key for name in names if name.kind == "route" for each in name.meanings for key in each.ids]
    unclear = [name for name in names if name.kind in ("stop", "headsign") and len(name.meanings) > 1]
    if not routes or not unclear:
        return list(names)
    query = """SELECT DISTINCT unnest([stop_id, place_id, trip_headsign]) FROM derived.pattern_calls
        JOIN (SELECT DISTINCT pattern, trip_headsign FROM derived.trips WHERE route_id IN ?) USING (pattern)"""
    served = {key for (key,) in index.rows(query, routes)}
    kept = {name: tuple(each for each in name.meanings if served.intersection(each.ids)) for name in unclear}
    return [replace(name, candidates=kept[name]) if kept.get(name) else name for name in names]
