"""Names, dates, times and positions as people type them, on one feed with the usual traps."""

from datetime import datetime

import pytest
from small_feeds import WEEK, small_feed, timetable

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve
from gtfsbench.modes.ps.guided.placeholders import mask

STOPS = """stop_id,stop_code,stop_name,stop_lat,stop_lon
    N,412,Elm St & Oak Ave (NB),41.0000,-87
    S,413,Elm St & Oak Ave (SB),41.0003,-87
    A,,Ashgate,41.1,-87
    L,,Lakeside Station,41.2,-87
    P1,,Portland,41.3,-87
    P2,,Portland,42.3,-87
    K,,Kelloniemi,41.4,-87
    W,,Westfield Union Terminal,41.5,-87
    X,,Westfield Station,43.5,-87"""
ROUTES = """route_id,agency_id,route_short_name,route_long_name,route_type
    a22,a,22,Ashgate to Lakeside,3
    b22,b,22,Valley Shuttle,3
    r110,a,110,,3
    r111,a,111,,3
    r5,a,5,,3
    r5a,a,5A,,3
    r38,a,38/1,,3
    redA,a,,Red Line Ashmont,1
    redB,a,,Red Line Braintree,1"""


def lines(text):
    return "|".join(map(str.strip, text.splitlines()))


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    busy = {f"w{number}": f"W {number}:00, K {number}:30" for number in range(10, 30)}
    calls = {"t1": "N 08:00, A 08:10, P1 08:20, L 08:30", "t2": "P2 09:00, X 09:05, S 09:10", **busy}
    trips = "".join(f"|r5,s,{key}," for key in busy)
    feed = small_feed(
        tmp_path_factory.mktemp("traps"),
        agency="agency_id,agency_name,agency_url,agency_timezone|a,Metro Transit,http://a.example,America/Chicago"
        "|b,Valley Coaches,http://b.example,America/Chicago",
        stops=lines(STOPS),
        routes=lines(ROUTES),
        trips=f"route_id,service_id,trip_id,trip_short_name|a22,s,t1,2154|r110,s,t2,{trips}",
        calendar=f"{WEEK}|s,1,1,1,1,1,1,1,20250101,20251231",
        rider_categories="rider_category_id,rider_category_name,is_default_fare_category|old,Senior,0",
        stop_times=timetable(**calls),
    )
    index = FeedIndex(feed)

    def read(question):
        resolved = resolve(index, Query(question, now=datetime(2025, 2, 3, 9)))
        assert not any(name.is_ambiguous for name in resolved.names)
        found = mask(index, resolved)
        values = (" ".join(sorted(m.ids)) or m.position or m.value.strip("'") for m in found.meanings.values())
        return found.text, "; ".join(values)

    return read


@pytest.mark.parametrize(
    ("question", "text", "values"),
    [
        ("How often is the 22?", "how often is the $route", "a22 b22"),
        ("Stops of the Red line", "stops of the $route", "redA redB"),
        ("When does the blue line start?", "when does the $route line start", "blue"),
        ("110 vs 111", "$route vs $route2", "r110; r111"),
        ("Is the 5A later than the 38/1?", "is the $route later than the $route2", "r5a; r38"),
        ("Fährt die Linie 5 am Montag?", "fährt die linie $route am $day", "r5; 2025-02-03"),
        ("number of 5 trips", "number of $route trips", "r5"),
        ("the 5 busiest stops", "the $n busiest stops", "5"),
        ("Next 5 buses from Ashgate", "next $n buses from $stop", "5; A"),
        ("routes with at least 22 trips", "routes with at least $n trips", "22"),
        ("Routes of Valley Coaches", "routes of $agency", "b"),
        ("What do seniors pay?", "what do $rider pay", "old"),
        ("What leaves stop 412?", "what leaves stop $stop", "N"),
        ("Where does train 2154 end?", "where does train $trip end", "t1"),
        ("Fare from Ashgate to Lakeside", "fare from $stop to $stop2", "A; L"),
        ("next bus at oak and elm", "next bus at $stop", "N S"),
        ("from Ashgate to Portland", "from $stop to $stop2", "A; P1"),
        ("What leaves Portland (P2)?", "what leaves $stop", "P2"),
        ("What leaves Westfield?", "what leaves $stop", "W"),
        ("Milloin bussi lähtee Kelloniemestä?", "milloin bussi lähtee $stop", "K"),
        ("Stops near 41.2 N, 87.5 W", "stops near $point", "41.2, -87.5"),
        ("Trips on 3/11/2025", "trips on $day", "2025-03-11"),
        ("Trips on Memorial Day", "trips on $day", "2025-05-26"),
        ("Trips on Thanksgiving (Nov 27)", "trips on $day", "2025-11-27"),
        ("Trips on the last Monday in March", "trips on the $day", "2025-03-31"),
        ("trips saturday/sunday", "trips $day/$day2", "2025-02-08; 2025-02-09"),
        ("How long is the 5 on average Sunday?", "how long is the $route on average $day", "r5; 2025-02-09"),
        ("A bus at 7", "a bus at $time", "07:00:00"),
        ("Fastest route along the lake, in general?", "fastest route along the lake, in general", ""),
        ("Stops served by two or more routes", "stops served by two or more routes", ""),
    ],
)
def test_what_the_embedded_model_reads(masked, question, text, values):
    assert masked(question) == (text, values)


def test_a_numeric_date_is_read_as_the_agencys_country_does(tmp_path):
    def read(zone):
        agency = f"agency_id,agency_name,agency_url,agency_timezone|a,A,http://a.example,{zone}"
        return resolve(FeedIndex(small_feed(tmp_path / zone[:3], agency=agency)), Query("Trips on 3/11/2025"))

    assert str(read("Europe/London").dates[0].first) == "2025-11-03"
    assert "day or the month" in read("America/Toronto").bad_dates[0]


def test_a_place_that_only_route_names_have_is_a_stop(tmp_path):
    feed = small_feed(
        tmp_path,
        routes="route_id,route_short_name,route_long_name,route_type|r,1,Alder to CDX,3|b,2,CDX to Alder,3",
        stops="stop_id,stop_name,stop_lat,stop_lon|A,Alder,40,-88|B,Birch,40.01,-88|C,Cedar Airport,40.04,-88",
        trips="route_id,service_id,trip_id|r,s,t|b,s,u",
        stop_times=timetable(t="A 08:00, B 08:10, C 08:30", u="C 09:00, B 09:20, A 09:30"),
    )
    names = resolve(FeedIndex(feed), Query("what's the fare from Alder to CDX")).names
    assert [(name.kind, name.meanings[0].ids) for name in names] == [("stop", ("A",)), ("stop", ("C",))]
