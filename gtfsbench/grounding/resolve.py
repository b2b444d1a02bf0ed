"""Work out which things, dates, times and positions a question names. Its words are never changed."""

from dataclasses import replace
from datetime import timedelta

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.question.dates import find_dates
from gtfsbench.grounding.question.mentions import Mentions
from gtfsbench.grounding.question.namesakes import narrow_stops
from gtfsbench.grounding.question.points import find_points
from gtfsbench.grounding.question.times import find_now, find_times
from gtfsbench.grounding.resolved import Dates, Resolved

LONGEST_QUESTION = 4000  # characters that are examined
_NIGHT_ENDS = 3  # o'clock


def resolve(index: FeedIndex, query: Query) -> Resolved:
    """Find all that a question names. What cannot be read is recorded in the result, and never raised."""
    text, calendar = query.text[:LONGEST_QUESTION], index.calendar
    now = calendar.on_clock(query.now) if query.now else calendar.now()
    points = tuple(find_points(text))
    mentions = Mentions(index, text, [each.span for each in points])
    dates, faults = find_dates(calendar, mentions.rest, now.date(), query.date or query.near)
    mentions.taken += [*faults, *(each.span for each in dates)]
    times = find_times(mentions.rest, text)
    nowhere = (len(text), len(text))
    is_today = all(each.first == each.last == now.date() for each in dates) and query.date in (None, now.date())
    has_no_other_day = is_today and not faults
    if has_no_other_day and (present := find_now(mentions.rest, now)):
        dates = dates or [Dates("", nowhere, "relative", now.date(), now.date(), remark="today")]
        times = times if any(each.clocks for each in times) else [present]
    if now.hour < _NIGHT_ENDS and not any(each.from_now for each in times):
        dates = [_night_under_way(each) if each.words.lower() in ("tonight", "tonite") else each for each in dates]
    if query.date and not (dates or faults):
        dates = [Dates("", nowhere, "fixed", query.date, query.date, remark="fixed")]
    mentions.taken += [each.span for each in times]
    names = [
        replace(name, candidates=query.chosen[name.words], together=True) if name.words in query.chosen else name
        for name in narrow_stops(index.gazetteer, text, mentions.names())
    ]
    return Resolved(query.text, now, tuple(names), tuple(dates), tuple(times), points, tuple(faults.values()))


def _night_under_way(tonight: Dates) -> Dates:
    """Just after midnight, "the last bus tonight" is on yesterday's timetable."""
    day = tonight.first - timedelta(1)
    return replace(tonight, first=day, last=day, remark="the night that is under way")
