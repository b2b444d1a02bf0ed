import pytest
from small_feeds import small_feed

from gtfsbench.formats.clock import clock_text
from gtfsbench.grounding.calendar import read_moment
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve


def spelt(resolved):
    return "; ".join(" ".join([t.kind, *(clock_text(end)[:5] for end in t.ends)]) for t in resolved.times)


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("buses after 6pm", "at 18:00"),
        ("be there by 9 tomorrow morning", "at 09:00"),
        ("from 4 to 6pm", "between 16:00 18:00"),
        ("between 23:00 and 01:00", "between 23:00 25:00"),
        ("a bus at 7ish this evening", "at 19:00"),
        ("a bus at seven pm", "at 19:00"),
        ("a bus at half past 7", "at 07:30"),
        ("a bus at a quarter to eight tonight", "at 19:45"),
        ("a bus at 1am tonight", "at 25:00"),
        ("anything after 12:30 on Friday night?", "at 24:30"),
        ("anything after 11 tonight?", "at 23:00"),
        ("the next bus", "now 08:10"),
        ("what leaves in the next 30 minutes?", "between 08:10 08:40"),
        ("what leaves within the hour?", "between 08:10 09:10"),
        ("tomorrow morning", "between 05:00 12:00"),
        ("the next stop after Library", ""),
        ("stops at 3 places", ""),
        ("trips that take from 20 to 30 minutes", ""),
    ],
)
def test_times(read, words, meant):
    assert spelt(read(words)) == meant


def test_now_is_on_the_feeds_clock(tmp_path):
    in_chicago = FeedIndex(small_feed(tmp_path))
    resolved = resolve(in_chicago, Query("When is the next bus?", now=read_moment("2024-01-16T03:00Z")))
    assert (str(resolved.dates[0].first), spelt(resolved)) == ("2024-01-15", "now 21:00")
