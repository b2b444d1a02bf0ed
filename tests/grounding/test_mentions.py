import pytest

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.mentions import find_mentions


@pytest.fixture(scope="module")
def index():
    return FeedIndex(load_feed())


@pytest.mark.parametrize(
    ("question", "meant"),
    [
        ("How long is route 1?", [("route_short_name", "1")]),
        ("How long is 'route_id' 1?", [("route_id", "1")]),
        ("When does the x4 leave?", [("route_short_name", "X4")]),
        ("Which trips stop at cafe leon?", [("stop_name", "Café Léon")]),
        (
            "Who serves St Brigid's Church, or Mill Bridge?",
            [("stop_name", "St Brigid's Church"), ("stop_name", "Mill Bridge")],
        ),
        ("How often is the Airport Express?", [("route_long_name", "Airport Express")]),
        ("Buses from harbour to airport", [("stop_name", "Harbour"), ("stop_name", "Airport")]),
        ("Departures at Riverside Prak today", [("stop_name", "Riverside Park")]),
        ('What serves trip "1-SAT-1-2130"?', [("trip_id", "1-SAT-1-2130")]),
        ("Are there 3 trips in direction 1 on Saturday 2026-03-14 at 2:00 PM?", []),
        ('What serves the stop with stop_id "9999"?', []),
        ("'); DROP TABLE stops; --", []),
    ],
)
def test_what_a_question_names(index, question, meant):
    assert [mention.values[0][1:] for mention in find_mentions(index, question)] == meant


def test_an_inexact_name_keeps_all_its_candidates(index):
    (mention,) = find_mentions(index, 'What stops at "Hal"?')
    assert not mention.exact
    assert "Town Hall" in [value.value for value in mention.values]
