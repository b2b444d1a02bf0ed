"""Frequencies, totals, calendars, journeys and names on tiny feeds, each with its known value."""

import json
from datetime import date

import duckdb
import pytest
from small_feeds import CALLS, MONDAY, WEEK, column, rows, small_feed, timetable

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.views.defects import find_defects

RULED_CALLS = f"{CALLS},pickup_type,drop_off_type"
JOURNEY = "SELECT departure_time, arrival_time, routes FROM journeys({}, '" + MONDAY + "')"


def shuttles(route, first, last, every, stops="ABC"):
    """Trips that take five minutes from stop to stop. Times are minutes since midnight."""
    return {
        f"{route}_{stops}_{start}": ", ".join(
            "{} {:02}:{:02}".format(stop, *divmod(start + 5 * at, 60)) for at, stop in enumerate(stops)
        )
        for start in range(first, last + 1, every)
    }


def feed_of(folder, trips, **tables):
    """A feed of trips named as `shuttles` names them. Those from A have direction 0."""
    names = sorted({trip.split("_")[0] for trip in trips})
    listed = (f"{trip.split('_')[0]},s,{trip},{int('_A' not in trip)}" for trip in trips)
    return small_feed(
        folder,
        routes="|".join(["route_id,route_short_name,route_type", *(f"{name},{name},3" for name in names)]),
        trips="|".join(["route_id,service_id,trip_id,direction_id", *listed]),
        stop_times=timetable(**trips),
        **tables,
    )


def test_a_period_that_is_not_covered_has_no_headway(tmp_path):
    peaks = shuttles("peaks", 360, 580, 20) | shuttles("peaks", 910, 1130, 20)
    feed = feed_of(tmp_path, peaks | shuttles("school", 600, 604, 4) | shuttles("steady", 360, 1140, 30))
    query = f"SELECT route_id, am_peak_minutes, midday_minutes, longest_wait_minutes FROM route_summary('{MONDAY}')"
    assert rows(feed, query) == [("peaks", 20, None, 330), ("school", None, None, 536), ("steady", 30, 30, 30)]
    query = f"SELECT route_id, mean_minutes, is_covered FROM route_headways(NULL, '{MONDAY}', '09:00', '15:00')"
    assert rows(feed, query) == [("peaks", None, False), ("school", None, False), ("steady", 30, True)]


def test_the_lull_between_two_peaks_is_no_headway(tmp_path):
    feed = feed_of(tmp_path, shuttles("peaks", 570, 870, 300) | shuttles("rural", 570, 870, 120))
    query = f"SELECT route_id, midday_minutes, longest_wait_minutes FROM route_summary('{MONDAY}')"
    assert rows(feed, query) == [("peaks", None, 300), ("rural", 120, 330)]


def test_waits_at_a_stop_are_those_of_one_direction(tmp_path):
    feed = feed_of(tmp_path, shuttles("r", 360, 1200, 30) | shuttles("r", 375, 1200, 30, "CBA"))
    query = f"""SELECT departures, longest_wait_minutes, mean_minutes, directions
        FROM stop_frequency('{MONDAY}', '07:00', '19:00') WHERE stop_id = 'B'"""
    assert rows(feed, query) == [(48, 30, 30, 2)]


def test_totals_leave_out_empty_runs_and_duplicates_but_not_a_second_vehicle(tmp_path):
    starts = {"one": 8, "copy": 8, "relief": 8, "empty": 9}
    calls = (
        f"{trip},0{hour}:{minute}:00,0{hour}:{minute}:00,{stop},{minute},{int(trip == 'empty')},0"
        for trip, hour in starts.items()
        for stop, minute in (("A", 10), ("C", 30))
    )
    feed = small_feed(
        tmp_path,
        trips="route_id,service_id,trip_id,block_id|r,s,one,1|r,s,copy,|r,s,relief,2|r,s,empty,1",
        stop_times="|".join([RULED_CALLS, *calls]),
    )
    for totals in (f"route_summary('{MONDAY}')", f"route_totals('{MONDAY}', '{MONDAY}')", "day_types"):
        assert rows(feed, f"SELECT runs, round(service_hours, 2), repeats, empty_runs FROM {totals}") == [
            (2, 0.67, 1, 1)
        ]


def test_a_typical_day_lies_within_the_dates_of_feed_info(tmp_path):
    feed = small_feed(
        tmp_path,
        feed_info="feed_publisher_name,feed_start_date,feed_end_date|Us,20240101,20240331",
        calendar=f"{WEEK}|s,1,1,1,1,1,1,1,20240101,20271231|winter,1,1,1,1,1,1,1,20240101,20240331",
        trips="route_id,service_id,trip_id|r,s,t|r,winter,u",
        stop_times=timetable(t="A 08:00, C 08:10", u="A 09:00, C 09:10"),
    )
    [(day, runs)] = rows(feed, "SELECT typical_day('weekday'), runs FROM route_summary('weekday')")
    assert (day <= date(2024, 3, 31), runs) == (True, 2)
    assert column(feed, "SELECT runs FROM route_summary('2025-01-15')") == [1]


def test_a_long_wait_has_both_times_and_a_frequency_moves_both(tmp_path):
    feed = small_feed(
        tmp_path,
        stop_times=f"{CALLS}|t,08:00:00,08:00:00,A,1|t,08:10:00,08:40:00,B,2|t,08:50:00,08:50:00,C,3",
        frequencies="trip_id,start_time,end_time,headway_secs|t,08:00:00,10:00:00,3600",
    )
    for source in (f"timetable('Red', '{MONDAY}')", "run_calls"):
        query = (
            f"SELECT arrival_time, departure_time FROM {source} WHERE stop_id = 'B' AND date = '{MONDAY}' ORDER BY 1"
        )
        assert rows(feed, query) == [("08:10:00", "08:40:00"), ("09:10:00", "09:40:00")]
    ends = "SELECT first_place_name, last_place_name, first_departure, last_arrival, bearing FROM trip_lengths"
    assert rows(feed, ends) == [("Alder", "Cedar", "08:00:00", "08:50:00", 0)]


def test_on_demand_service_is_found_by_stop_by_group_and_by_zone(tmp_path):
    windows = "start_pickup_drop_off_window,end_pickup_drop_off_window,pickup_type,drop_off_type"
    trips = (("stop", "A,,", "06"), ("group", ",g,", "07"), ("zone", ",,z", "08"))
    calls = [f"{trip},{at},{where},{hour}:00:00,19:00:00,2,2" for trip, where, hour in trips for at in (1, 2)]
    feed_files = {
        "trips": "route_id,service_id,trip_id|r,s,stop|r,s,group|r,s,zone",
        "location_groups": "location_group_id|g",
        "location_group_stops": "location_group_id,stop_id|g,B",
        "stop_times": "|".join([f"trip_id,stop_sequence,stop_id,location_group_id,location_id,{windows}", *calls]),
    }
    small_feed(tmp_path, **feed_files)
    ring = [[-88.01, 40.03], [-87.99, 40.03], [-88, 40.05], [-88.01, 40.03]]
    zone = {"type": "Feature", "id": "z", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    zones = json.dumps({"type": "FeatureCollection", "features": [zone]})
    (tmp_path / "small" / "locations.geojson").write_text(zones, encoding="utf-8")
    feed = load_feed(tmp_path / "small")
    query = f"SELECT from_time, until_time FROM on_demand('{{}}', '{MONDAY}')"
    assert [rows(feed, query.format(stop)) for stop in ("Alder", "Birch", "Cedar")] == [
        [(f"0{hour}:00:00", "19:00:00")] for hour in (6, 7, 8)
    ]


@pytest.mark.parametrize(
    ("blocks", "rule", "expected"),
    [
        (",", "t,u,4", [("08:00:00", "09:00:00", "Red, Red")]),
        ("b,b", None, [("08:00:00", "09:00:00", "Red, Red")]),
        ("b,b", "t,u,5", []),
        ("b,c", None, []),
    ],
)
def test_a_rider_may_stay_aboard_where_nobody_may_get_off(tmp_path, blocks, rule, expected):
    calls = (
        "t,08:00:00,08:00:00,A,1,,|t,08:30:00,08:30:00,B,2,1,1|u,08:32:00,08:32:00,B,1,1,1|u,09:00:00,09:00:00,C,2,,"
    )
    feed = small_feed(
        tmp_path,
        trips="route_id,service_id,trip_id,block_id|r,s,t,{}|r,s,u,{}".format(*blocks.split(",")),
        stop_times=f"{RULED_CALLS}|{calls}",
        transfers=rule and f"from_trip_id,to_trip_id,transfer_type|{rule}",
    )
    assert rows(feed, JOURNEY.format("'Alder', 'Cedar'")) == expected


def test_transfer_rules_do_not_govern_the_first_or_last_walk(tmp_path):
    feed = small_feed(
        tmp_path,
        # D is 56 m from C, and E from A: 47 seconds on foot.
        stops="stop_id,stop_name,stop_lat,stop_lon|A,A,40,-88|E,E,40.0005,-88|C,C,40.04,-88|D,D,40.0405,-88",
        transfers="from_stop_id,to_stop_id,transfer_type,min_transfer_time|C,D,3,|E,A,2,900",
    )
    assert rows(feed, JOURNEY.format("'E', 'D'")) == [("07:59:13", "08:10:47", "Red")]


def test_no_ride_goes_back_in_time(tmp_path):
    feed = small_feed(tmp_path, stop_times=timetable(t="A 08:00, B 08:15, C 08:10"))
    assert rows(feed, JOURNEY.format("'B', 'C'")) == rows(feed, f"FROM direct_trips('B', 'C', '{MONDAY}')") == []
    assert rows(feed, JOURNEY.format("'A', 'C'")) == [("08:00:00", "08:10:00", "Red")]
    with feed.connect() as connection:
        assert [defect.trip_ids for defect in find_defects(connection) if defect.kind == "goes_back"] == [("t",)]


def test_calls_with_one_stop_sequence_are_ordered_by_time(tmp_path):
    calls = "t,08:10:00,08:10:00,C,1|t,08:00:00,08:00:00,A,1|t,08:05:00,08:05:00,B,1"
    feed = small_feed(tmp_path, stop_times=f"{CALLS}|{calls}")
    assert column(feed, f"SELECT minutes FROM direct_trips('A', 'C', '{MONDAY}')") == [10]
    assert rows(feed, f"FROM direct_trips('C', 'A', '{MONDAY}')") == []


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    # The four stops of Long Road lie 222 m apart.
    road = "|".join(f"L{n},Long Road,,41.00{2 * n},-88" for n in range(4))
    return small_feed(
        tmp_path_factory.mktemp("named"),
        stops="stop_id,stop_name,stop_code,stop_lat,stop_lon|A,Alder Street & 5th Avenue,,40,-88|B,Birch,,40.01,-88"
        f"|B2,Birch,,40.0101,-88|C,Cedar Quay,412,40.04,-88|{road}",
        translations="table_name,field_name,language,translation,record_id,field_value"
        "|stops,stop_name,fr,Quai des Cèdres,C,|stops,stop_name,de,Birke,,Birch",
        stop_times=timetable(t="A 08:00, B 08:05, C 08:10, L0 08:30", u="C 09:00, B2 09:05, A 09:10"),
        trips="route_id,service_id,trip_id|r,s,t|r,s,u",
    )


@pytest.mark.parametrize(
    ("name", "stops"),
    [("412", "C"), ("quai des cedres", "C"), ("Birke", "B B2"), ("5th Ave and Alder St.", "A"), ("Birch stop", "B B2")],
)
def test_a_stop_is_known_by_its_code_a_translation_or_a_loose_name(named, name, stops):
    query = f"SELECT DISTINCT stop_id FROM departures_at('{name}', '{MONDAY}', route := 'red line') ORDER BY 1"
    assert column(named, query) == stops.split()
    assert column(named, f"SELECT place_id FROM find_stop('{name}')")[0] == stops[0]


def test_a_misspelt_name_lists_the_nearest_with_what_tells_them_apart(named):
    with pytest.raises(duckdb.Error, match=r"Birch \(id 'B'; routes Red; towards Cedar Quay\), Birch \(id 'B2'"):
        rows(named, f"FROM departures_at('Brich', '{MONDAY}')")


def test_a_hub_joins_both_sides_of_a_street_and_not_its_whole_length(named):
    hubs = dict(rows(named, "SELECT stop_id, hub_id FROM places"))
    assert hubs == {"A": "A", "B": "B", "B2": "B", "C": "C", "L0": "L0", "L1": "L0", "L2": "L2", "L3": "L2"}
    assert column(named, f"SELECT count(*) FROM departures WHERE hub_id = 'B' AND date = '{MONDAY}'") == [2]
