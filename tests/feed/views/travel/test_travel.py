"""The travel macros on small cases with known answers."""

from datetime import date, datetime

import duckdb
import pytest
from small_feeds import CALLS, MONDAY, WEEK, rows, small_feed, timetable

from gtfsbench.ask.output.grid import timetable_grids
from gtfsbench.feed.loading.load import load_feed

TIMES = "departure_time[:5], arrival_time[:5], transfers, routes"
TRIPS = {
    "slow": "A 08:00, B 08:30, D 09:30",
    "one1": "A 07:50, B 08:10",
    "one2": "A 08:05, B 08:15",
    "two1": "B 08:15, C 08:30",
    "three1": "W 08:33, D 08:50",
    "night": "A 23:50, B 24:20, C 24:40",
    "dawn": "C 00:45, D 01:00",
    "west": "D 12:00, Z 14:00",
}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Stops 5 km apart, but for W, which is 200 m from C: a walk of 167 s. Z's clock is two hours behind."""
    latitudes = {"A": 40, "B": 40.05, "C": 40.1, "W": 40.1018, "D": 40.15, "Z": 41}
    routes = {trip: trip.rstrip("12") for trip in TRIPS}
    return small_feed(
        tmp_path_factory.mktemp("town"),
        stops="stop_id,stop_name,stop_lat,stop_lon,stop_timezone|"
        + "|".join(f"{s},{s},{lat},-88,{'America/Los_Angeles' * (s == 'Z')}" for s, lat in latitudes.items()),
        routes="route_id,route_short_name,route_type|" + "|".join(f"{r},{r},3" for r in sorted({*routes.values()})),
        trips="route_id,service_id,trip_id|" + "|".join(f"{route},s,{trip}" for trip, route in routes.items()),
        stop_times=timetable(**TRIPS),
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("depart_after := '07:00'", [("08:05", "08:50", 2, "one, two, three"), ("08:00", "09:30", 0, "slow")]),
        ("depart_after := '07:00', max_transfers := 1", [("08:00", "09:30", 0, "slow")]),
        ("depart_after := '08:01', max_walk_m := 100", [("08:05", "09:30", 1, "one, slow")]),
        ("arrive_by := '09:00'", [("08:05", "08:50", 2, "one, two, three")]),
        ("arrive_by := '02:00'", [("23:50", "01:00", 1, "night, dawn")]),
        ("depart_after := '09:00'", [("23:50", "25:00", 1, "night, dawn")]),
        ("depart_after := '09:00', arrive_by := '22:00'", []),
    ],
)
def test_the_best_journey_for_each_number_of_transfers(town, arguments, expected):
    assert rows(town, f"SELECT {TIMES} FROM journeys('A', 'D', '{MONDAY}', {arguments})") == expected


def test_legs_and_walks(town):
    [(walked, legs)] = rows(town, f"SELECT walk_m, legs FROM journeys('B', 'D', '{MONDAY}', '08:00', '09:00')")
    assert (walked, [(leg["mode"], leg["to_stop"], leg["departs"], leg["arrives"]) for leg in legs]) == (
        200,
        [
            ("bus", "C", "08:15:00", "08:30:00"),
            ("walk", "W", "08:30:00", "08:32:47"),
            ("bus", "D", "08:33:00", "08:50:00"),
        ],
    )
    assert rows(town, f"SELECT {TIMES} FROM journeys('C', 'W', '{MONDAY}', '10:00')") == [("10:00", "10:02", 0, "walk")]


def test_times_are_asked_and_given_on_each_stops_clock(town):
    query = f"SELECT local_departure, local_arrival, minutes FROM journeys('D', 'Z', '{MONDAY}', arrive_by := '12:00')"
    assert rows(town, query) == [(datetime(2024, 1, 15, 12), datetime(2024, 1, 15, 12), 120)]


def test_a_connection_over_the_night_when_the_clocks_go_forward(town):
    # Sunday's service day starts at 23:00 on Saturday, so its 00:45 has left before Saturday's 24:40 arrives.
    assert rows(town, "FROM journeys('A', 'D', '2024-03-09', '23:00')") == []


def test_reach_counts_the_wait_and_includes_the_limit(town):
    query = f"SELECT place_id, round(minutes), transfers FROM reachable('A', '{MONDAY}', '08:00', 50)"
    assert rows(town, query) == [("A", 0, 0), ("B", 15, 0), ("C", 30, 1), ("W", 33, 1), ("D", 50, 2)]


def test_next_departures_include_last_nights_and_tomorrows(town):
    query = "SELECT local_clock, wait_minutes, date, departure_time FROM next_departures('B', '{}', {})"
    assert rows(town, query.format("2024-01-16 00:20", 2)) == [
        (datetime(2024, 1, 16, 0, 20), 0, date(2024, 1, 15), "24:20:00"),
        (datetime(2024, 1, 16, 8, 15), 475, date(2024, 1, 16), "08:15:00"),
    ]
    assert rows(town, query.format("2024-01-15 09:00", "1, 'slow'"))[0][0] == datetime(2024, 1, 16, 8, 30)
    assert rows(town, query.format("2024-01-16 06:00:00+00", 1))[0][1] == 20
    assert len(rows(town, query.format("2025-01-01 00:10", 5))) == 1  # the feed's last night


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (f"journeys('A', 'A', '{MONDAY}')", "the same place"),
        (f"journeys('A', 'D', '{MONDAY}', '23:00', '01:00')", "must be after"),
        (f"journeys('A', 'D', '{MONDAY}', max_walk_m := 1e9)", "max_walk_m must be"),
        (f"reachable('A', '{MONDAY}', '08:00', -1)", "minutes must be"),
        ("next_departures('A', '08:00')", "needs a date and a time"),
        ("next_departures('A', '2025-01-02 08:00')", "outside the feed's dates"),
        (f"timetable('slow', '{MONDAY}', 'north')", "not a direction"),
    ],
)
def test_bad_arguments_are_named(town, call, cause):
    with pytest.raises(duckdb.Error, match=cause):
        rows(town, f"FROM {call}")


def test_arguments_may_be_the_callers_columns(town):
    query = f"""SELECT stop_id, j.arrival_time[:5] FROM (VALUES ('B'), ('C')) t(stop_id),
        journeys('A', stop_id, '{MONDAY}', '08:00', '12:00') j ORDER BY ALL"""
    assert rows(town, query) == [("B", "08:15"), ("C", "08:30")]


def grids(feed, call):
    with feed.connect() as connection:
        result = connection.sql(f"FROM {call}")
        return timetable_grids(result.columns, result.fetchall())


def test_a_timetable_of_branches_short_runs_and_a_loop(tmp_path):
    trips = {
        "main": "A 08:00, B, C 08:20, E 08:30",
        "branch": "A 07:00, B 07:10, D 07:25, E 07:35",
        "short": "C 07:50, E 08:00",
        "loop": "A 23:30, B 23:40, C 23:50, E 24:00, A 24:20",
    }
    feed = small_feed(
        tmp_path,
        stops="stop_id,stop_name,stop_lat,stop_lon|" + "|".join(f"{s},{s},40.{n},-88" for n, s in enumerate("ABCDE")),
        trips="route_id,service_id,trip_id,direction_id|" + "|".join(f"r,s,{trip},0" for trip in trips),
        stop_times=timetable(**trips),
    )
    [grid] = grids(feed, f"timetable('Red', '{MONDAY}', 0)")
    assert grid.title == "Route Red to E (direction 0), 2024-01-15"
    assert grid.rows == [
        ["A", "07:00", "", "08:00", "23:30"],
        ["B", "07:10", "", "08:10~", "23:40"],
        ["C", "|", "07:50", "08:20", "23:50"],
        ["D", "07:25", "|", "|", "|"],
        ["E", "07:35", "08:00", "08:30", "00:00+1"],
        ["A", "", "", "", "00:20+1"],
    ]


def test_a_timetable_tells_directions_apart_and_marks_boarding_rules(tmp_path):
    calls = "t,08:00:00,08:00:00,A,1,|t,08:05:00,08:06:00,B,2,1|t,08:10:00,08:10:00,C,3,"
    feed = small_feed(
        tmp_path,
        trips="route_id,service_id,trip_id|r,s,t|r,s,back",
        stop_times=f"{CALLS},pickup_type|{calls}|back,09:00:00,09:00:00,C,1,|back,09:10:00,09:10:00,A,2,",
        frequencies="trip_id,start_time,end_time,headway_secs|back,10:00:00,11:00:00,1800",
        calendar=f"{WEEK}|s,1,0,0,0,0,0,0,20240101,20240131",
    )
    assert [grid.rows for grid in grids(feed, f"timetable('Red', '{MONDAY}')")] == [
        [["Alder", "08:00"], ["Birch", "08:05a"], ["Cedar", "08:10"]],
        [["Cedar", "10:00", "10:30"], ["Alder", "10:10", "10:40"]],
    ]


def test_a_timetables_key_explains_only_the_marks_that_it_uses(tmp_path):
    trips = "route_id,service_id,trip_id,direction_id|r,s,t,0|r,s,u,0|r,s,back,1"
    calls = timetable(t="A 08:00, B 08:05, C 08:10", u="A 23:55, C 24:05", back="C 09:00, A 09:10")
    out, back = grids(small_feed(tmp_path, trips=trips, stop_times=calls), f"timetable('Red', '{MONDAY}')")
    assert (out.key, back.key) == ("Key: | = does not stop here; +1 = one day after the service date", "")


def test_every_run_of_a_real_feed_reads_from_top_to_bottom(data):
    feed = load_feed(data / "more-feeds/county-connection-winter.zip")
    shown = "SELECT trip_id, list(stop_id ORDER BY position) FROM timetable(NULL, 'saturday') GROUP BY ALL"
    published = """
        SELECT trip_id, list(stop_id ORDER BY stop_sequence) FROM stop_times JOIN runs USING (trip_id)
        WHERE date = typical_day('saturday') AND NOT is_repeat GROUP BY ALL"""
    assert dict(rows(feed, shown)) == dict(rows(feed, published))
