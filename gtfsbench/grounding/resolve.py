"""Work out which things, dates, times and positions a question names. Its words are never changed."""

from dataclasses import replace
from datetime import timedelta

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.question.dates import find_dates
from gtfsbench.grounding.question.mentions import Mentions
from gtfsbench.grounding.question.points import find_points
from gtfsbench.grounding.question.times import find_now, find_times
from gtfsbench.grounding.question.words import name_keys
from gtfsbench.grounding.resolved import Dates, Name, Resolved

LONGEST_QUESTION = 4000  # characters that are examined
_NIGHT_ENDS = 3  # o'clock
_CLEAR_LEAD = 3  # part of a name is taken as the stop that has this many times the trips of any other that fits


def resolve(index: FeedIndex, query: Query) -> Resolved:
    """Find all that a question names. What cannot be read is recorded in the result, and never raised."""
    text, calendar = query.text[:LONGEST_QUESTION], index.calendar
    now = calendar.on_clock(query.now) if query.now else calendar.now()
    points = tuple(find_points(text))
    mentions = Mentions(index, text, [each.span for each in points])
    dates, bad_dates, unread = find_dates(calendar, mentions.rest, now.date(), query.date or query.near)
    mentions.take([*unread, *(each.span for each in dates)])
    times = find_times(mentions.rest, text)
    nowhere = (len(text), len(text))
    is_today = all(each.first == each.last == now.date() for each in dates) and query.date in (None, now.date())
    has_no_other_day = is_today and not (bad_dates or unread)
    if has_no_other_day and (present := find_now(mentions.rest, now)):
        dates = dates or [Dates("", nowhere, "relative", now.date(), now.date(), remark="today")]
        times = times if any(each.clocks for each in times) else [present]
    if now.hour < _NIGHT_ENDS and not any(each.from_now for each in times):
        dates = [_night_under_way(each) if each.words.lower() in ("tonight", "tonite") else each for each in dates]
    if query.date and not (dates or unread):
        dates = [Dates("", nowhere, "fixed", query.date, query.date, remark="fixed")]
    mentions.take([each.span for each in times])
    names = mentions.names()
    routes = [key for name in names if name.kind == "route" for each in name.meanings for key in each.ids]
    names = [
        replace(name, candidates=query.chosen[name.words], together=True)
        if name.words in query.chosen
        else _narrowed(index, name, routes)
        for name in names
    ]
    if not any(each.kind == "date" for each in dates):
        bad_dates += [f"'{text[slice(*span)]}' cannot be read as a date. Write it as YYYY-MM-DD." for span in unread]
    return Resolved(query.text, now, tuple(names), tuple(dates), tuple(times), points, tuple(bad_dates))


def _night_under_way(tonight: Dates) -> Dates:
    """Just after midnight, "the last bus tonight" is on yesterday's timetable."""
    day = tonight.first - timedelta(1)
    return replace(tonight, first=day, last=day, remark="the night that is under way")


def _narrowed(index: FeedIndex, name: Name, routes: list[str]) -> Name:
    """Choose among the stops that fit a name, and put the busiest first.

    Prefer those with service, then those on the question's routes, then those where trips with that headsign end.
    """
    kept, gazetteer = name.meanings, index.gazetteer
    if name.kind != "stop" or len(kept) < 2:
        return name
    query = """
        SELECT key, count(*), bool_or(route_id IN $1), bool_or(is_last AND lower(trip_headsign) = lower($3)) FROM (
            SELECT DISTINCT unnest([stop_id, place_id]) AS key, pattern, next_place_id IS NULL AS is_last
            FROM derived.pattern_calls WHERE stop_id IN $2 OR place_id IN $2
        ) JOIN derived.trips USING (pattern) GROUP BY key"""
    rows = index.rows(query, routes or [""], [key for each in kept for key in each.ids], name.words)
    trips = {row[0]: row[1] for row in rows}
    for column in (1, 2) if name.fit == "exact" else (1, 2, 3):
        wanted = {row[0] for row in rows if row[column]}
        kept = tuple(each for each in kept if wanted & set(each.ids)) or kept
    # "Lakeside" is likelier to be Lakeside Station than South Lakeside Station.
    said = gazetteer.filler.union(name_keys(name.words))
    weights = {
        each: (1 + sum(trips.get(key, 0) for key in each.ids)) * (_CLEAR_LEAD if said >= {*name_keys(each.name)} else 1)
        for each in kept
    }
    best, *others = sorted(kept, key=lambda each: -weights[each])
    rivals = [each for each in others if not gazetteer.are_one_place(best, each)]
    if rivals and (name.fit == "exact" or weights[best] < _CLEAR_LEAD * weights[rivals[0]]):
        return replace(name, candidates=(best, *others))
    # Both sides of a street, and all the bays of a bus station, are meant together.
    beside = [each for each in name.meanings if each != best and trips.keys() & each.ids]
    beside = [each for each in beside if gazetteer.are_one_place(best, each)]
    return replace(name, candidates=(best, *beside), together=bool(beside))
