"""Defects that once gave a wrong number and no warning, each with its right value."""

import re
from datetime import date, datetime

import pytest
from small_feeds import CALLS, MONDAY, WEEK, column, rows, small_feed, timetable

from gtfsbench.feed.info import describe_feed

STEP = 1.112  # km between stops 1, 2, 3 and 4, which lie in a line
# Each trip's calls, as a stop, a time and a published distance, and its shape.
TRIPS = {
    "part": ("1 09:00, 2 09:02, 3 09:05", "long"),
    "middle": ("2 09:00, 3 09:05", "long"),
    "back": ("1 09:00, 2 09:05, 3 09:10, 2 09:15, 1 09:20", "short"),
    "round": ("1 09:00, 2 09:05, 3 09:10, 2 09:15, 1 09:21", "there and back"),
    "overshoots": ("1 09:00, 2 09:12", "past and back"),
    "turns first": ("2 09:00, 1 09:13", "away and past"),
    "astray": ("1 09:00, 3 09:11", "elsewhere"),
    "km": ("1 10:00 0, 2 10:05 1.112, 3 10:10 2.224", ""),
    "offset": ("1 11:00 5, 2 11:05 6.112, 3 11:10 7.224", ""),
    "restarts": ("1 12:00 0, 2 12:05 1.112, 3 12:10 0, 4 12:15 1.112", ""),
    "metres": ("3 13:00 0, 2 13:05 1112, 1 13:10 2224", ""),
    "metres from nowhere": ("0 13:00 0, 2 13:05 1112, 3 13:10 2224", ""),
    "metres to nowhere": ("1 13:00 0, 2 13:05 1112, 0 13:25 4448", ""),
    "restarts nowhere": ("1 15:00 0, 2 15:05 1.112, 0 15:10 0, 4 15:16 1.112", ""),
    "via nowhere": ("1 14:10, 0 14:20, 3 14:30", ""),
    "from nowhere": ("0 09:00, 2, 3, 4 09:30", ""),
    "backward": ("1 16:10, 4 16:00", ""),
}


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    calls = [f"{CALLS},shape_dist_traveled"]
    for trip, (text, _) in TRIPS.items():
        for sequence, call in enumerate(text.split(", ")):
            stop, time, distance = [*call.split(), "", ""][:3]
            calls.append(f"{trip},{time and f'{time}:00'},{time and f'{time}:00'},{stop},{sequence},{distance}")
    shapes = {"long": range(11), "short": range(3), "there and back": (0, 1, 2, 1, 0), "elsewhere": (50, 60)}
    shapes |= {"past and back": (0, 3, 1), "away and past": (1, 3, 0)}
    points = [f"{name},{60 + n / 100},10,{at}" for name, way in shapes.items() for at, n in enumerate(way)]
    return small_feed(
        tmp_path_factory.mktemp("line"),
        stops="stop_id,stop_name,stop_lat,stop_lon|0,Lost,0,0|1,W,60,10|2,X,60.01,10|3,Y,60.02,10|4,Z,60.03,10",
        trips="|".join(["route_id,service_id,trip_id,shape_id", *(f"r,s,{trip},{TRIPS[trip][1]}" for trip in TRIPS)]),
        shapes="|".join(["shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence", *points]),
        stop_times="|".join(calls),
    )


def test_a_trip_is_measured_from_its_first_stop_to_its_last(line):
    found = rows(line, f"SELECT trip_id, round(distance_km / {STEP}, 2), measured_by FROM trip_lengths")
    assert {trip: rest for trip, *rest in found} == {
        "part": [2, "shape"],
        "middle": [1, "shape"],
        "back": [4, "shape"],
        "round": [4, "shape"],
        "overshoots": [5, "shape"],
        "turns first": [5, "shape"],
        "astray": [2, "straight lines"],
        "km": [2, "shape_dist_traveled"],
        "offset": [2, "shape_dist_traveled"],
        "restarts": [3, "shape_dist_traveled"],
        "metres": [2, "shape_dist_traveled"],
        "metres from nowhere": [2, "shape_dist_traveled"],
        "metres to nowhere": [4, "shape_dist_traveled"],
        "restarts nowhere": [3, "straight lines"],
        "via nowhere": [2, "straight lines"],
        "from nowhere": [None, None],
        "backward": [3, "straight lines"],
    }
    assert column(line, "SELECT round(speed_kmh, 1) FROM trip_lengths WHERE trip_id = 'part'") == [26.7]


def test_one_shape_serves_a_loop_either_way_round_and_from_any_stop(tmp_path):
    corners = [(60, 10), (60.01, 10), (60.02, 10), (60.02, 10.02), (60.01, 10.02), (60, 10.02)]
    ways = {"along": "0123450", "against": "0543210", "midway": "2345012", "nonstop": "00"}
    feed = small_feed(
        tmp_path,
        stops="|".join(["stop_id,stop_lat,stop_lon", *(f"{at},{lat},{lon}" for at, (lat, lon) in enumerate(corners))]),
        shapes="shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence|"
        + "|".join(f"o,{lat},{lon},{at}" for at, (lat, lon) in enumerate([*corners, corners[0]])),
        trips="|".join(["route_id,service_id,trip_id,shape_id", *(f"r,s,{trip},o" for trip in ways)]),
        stop_times=timetable(
            **{trip: ", ".join(f"{stop} 1{at}:00" for at, stop in enumerate(way)) for trip, way in ways.items()}
        ),
    )
    assert dict(rows(feed, f"SELECT trip_id, round(distance_km / {STEP}, 1) FROM trip_lengths")) == dict.fromkeys(
        ways, 6
    )


def test_blank_times_beside_a_stop_at_0_0_are_evenly_spaced(line):
    query = "SELECT arrival_time FROM calls WHERE trip_id = 'from nowhere' AND is_estimated ORDER BY stop_sequence"
    assert column(line, query) == ["09:10:00", "09:20:00"]


def test_a_trip_that_runs_backwards_takes_nothing_from_service_hours(line):
    query = f"SELECT sum(end_seconds - start_seconds) / 60 FROM runs WHERE date = '{MONDAY}'"
    assert column(line, query) == [5 + 5 + 20 + 21 + 12 + 13 + 11 + 10 + 10 + 15 + 10 + 10 + 25 + 16 + 20 + 30]


def test_each_defect_has_a_notice_that_knows_its_trips(line):
    info = describe_feed(line)
    assert {defect.kind: set(defect.trip_ids) for defect in info.defects} == {
        "estimated": {"from nowhere"},
        "backward": {"backward"},
        "no_position": {trip for trip in TRIPS if "nowhere" in trip},
        "no_distance": {"from nowhere"},
        "corrected_distance": {trip for trip in TRIPS if trip.startswith(("astray", "restarts", "metres"))},
    }
    assert {defect.notice for defect in info.defects} <= set(info.notices)


@pytest.fixture(scope="module")
def doubled(tmp_path_factory):
    """Service v, on weekdays, has service s's three trips again: as they are, a minute off, and without a stop."""
    trips = {
        "s1": "A 09:00, B 09:05, C 09:20",
        "s2": "A 09:30, B 09:35, C 09:50",
        "s3": "A 10:00, B 10:05, C 10:20",
        "v1": "A 09:00, B 09:05, C 09:20",
        "v2": "A 09:30, B 09:36, C 09:50",
        "v3": "A 10:00, C 10:20",
    }
    return small_feed(
        tmp_path_factory.mktemp("doubled"),
        calendar=f"{WEEK}|s,1,1,1,1,1,1,0,20240101,20240131|v,1,1,1,1,1,0,1,20240101,20240131",
        trips="|".join(["route_id,service_id,trip_id", *(f"r,{trip[0]},{trip}" for trip in trips)]),
        stop_times=timetable(**trips),
    )


@pytest.mark.slow
def test_repeated_runs_are_marked_and_left_out_of_what_riders_see(doubled):
    query = f"SELECT count(*), list(trip_id ORDER BY trip_id) FILTER (is_repeat) FROM runs WHERE date = '{MONDAY}'"
    assert rows(doubled, query) == [(6, ["v1", "v2"])]
    assert rows(doubled, f"SELECT departures, median_minutes FROM headways('A', '{MONDAY}') ORDER BY 1 DESC")[0] == (
        3,
        30,
    )
    assert column(doubled, f"SELECT trip_id FROM departures_at('A', '{MONDAY}')") == ["s1", "s2", "s3", "v3"]
    assert column(doubled, f"SELECT trip_id FROM direct_trips('B', 'C', '{MONDAY}')") == ["s1", "s2", "s3"]
    assert describe_feed(doubled).service.busiest_repeats == 1
    assert [notice for notice in doubled.notices if "repeats the route" in notice and "2 trips" in notice]


def test_a_run_is_no_repeat_on_a_day_without_its_original(doubled):
    assert column(doubled, "SELECT trip_id FROM departures_at('A', '2024-01-14')") == ["v1", "v2", "v3"]


@pytest.fixture(scope="module")
def january(tmp_path_factory):
    """A month that starts with a holiday. The stops after Alder are an hour ahead, and one fare has no rule."""
    trips = {
        "full": "A 07:30, B 07:33, C 08:00",
        "short": "A 07:31, B 07:34",
        "night": "A 24:30, C 25:00",
        "loop": "A 10:00, B 10:05, C 10:10, B 10:15, A 10:20",
    }
    return small_feed(
        tmp_path_factory.mktemp("january"),
        stops="stop_id,stop_name,stop_lat,stop_lon,stop_timezone|A,Alder,40,-88,|B,Birch,40.01,-88,America/Detroit"
        "|C,Cedar,40.04,-88,America/Detroit",
        routes="route_id,route_short_name,route_type|r,22,3|l,Loop,3",
        calendar=f"{WEEK}|w,1,1,1,1,1,0,0,20250101,20250131|h,0,0,0,0,0,1,1,20250101,20250131",
        calendar_dates="service_id,date,exception_type|w,20250101,2|h,20250101,1",
        trips="route_id,service_id,trip_id,direction_id|r,w,full,0|r,w,short,0|r,w,night,0|l,h,loop,0",
        stop_times=timetable(**trips),
        fare_attributes="fare_id,price,currency_type,payment_method,transfers|adult,3,USD,0,0|old,1,USD,0,0",
        fare_rules="fare_id,route_id|adult,r",
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT count(*) FROM runs WHERE date = typical_day('weekday')", [(3,)]),
        ("SELECT sum(dates * runs), max(last_date) FROM day_types", [(75, date(2025, 1, 31))]),
        (
            "SELECT max_minutes, longest_wait_minutes FROM headways('Alder', '2025-01-08', '07:00', '19:00')",
            [(1, 689)],
        ),
        (
            "SELECT longest_wait_minutes FROM stop_frequency('2025-01-08', '07:00', '19:00') WHERE stop_id = 'A'",
            [(689,)],
        ),
        (
            "SELECT trip_id, date FROM departures_at('Alder', '2025-01-09', NULL, '00:00', '01:00')",
            [("night", date(2025, 1, 8))],
        ),
        (
            "SELECT departure_time, local_clock FROM departures_at('Birch', '2025-01-08')",
            [("07:33:00", datetime(2025, 1, 8, 8, 33))],
        ),
        ("SELECT string_agg(stop_id, '' ORDER BY position) FROM route_stops('Loop')", [("ABCBA",)]),
        (
            "SELECT price, has_no_rule FROM fares_between('Alder', 'Cedar') WHERE route_id = 'r'",
            [(3, False), (1, True)],
        ),
    ],
    ids=["typical", "total", "edges", "frequent", "last night", "local clock", "loop", "fare"],
)
def test_questions_on_a_month(january, query, expected):
    assert rows(january, query) == expected


def test_agencies_in_two_zones_and_a_calendar_without_end(tmp_path):
    feed = small_feed(
        tmp_path,
        agency="agency_id,agency_name,agency_timezone|a,One,America/Chicago|b,Two,America/Denver",
        calendar=f"{WEEK}|s,1,1,1,1,1,1,1,20240101,99991231",
    )
    info = describe_feed(feed)
    assert any("different time zones (America/Chicago, America/Denver)" in notice for notice in info.notices)
    assert (info.service.last_date, info.service.days) == (date.max, (date.max - date(2024, 1, 1)).days + 1)
    # No step of the plan handles the calendar's 2.9 million dates.
    with feed.connect() as connection:
        for query in (f"FROM departures WHERE date = '{MONDAY}'", "FROM route_summary('9000-01-01')"):
            [(_, plan)] = connection.sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}").fetchall()
            assert 0 < max(map(int, re.findall(r'"(?:operator_cardinality|intermediate_rows)": (\d+)', plan))) < 50_000
        assert connection.sql("SELECT count(*) FROM runs WHERE date = '9000-01-01'").fetchall() == [(1,)]
