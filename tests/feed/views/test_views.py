from datetime import date, datetime

import pytest
from small_feeds import CALLS, DEFAULTS, MONDAY, WEEK, column, rows, small_feed, timetable

TRIPS = "route_id,service_id,trip_id"
PERIODS = "trip_id,start_time,end_time,headway_secs"
STATION = (
    "stop_id,stop_name,stop_lat,stop_lon,location_type,parent_station|A,Alder,40,-88,0,|C,Cedar,40.04,-88,0,"
    "|S,Hub,40.01,-88,1,|P1,Hub 1,40.01,-88,0,S|P2,Hub 2,40.01,-88,0,S|P1a,Front,40.01,-88,4,P1|X,Orphan,41,-88,0,gone"
)


def trips(*names):
    return "|".join([TRIPS, *(f"r,s,{name}" for name in names)])


def days(feed, service):
    return [
        day.day for day in column(feed, f"SELECT date FROM service_dates WHERE service_id = '{service}' ORDER BY 1")
    ]


def test_service_dates_are_weekdays_plus_additions_minus_removals(tmp_path):
    feed = small_feed(
        tmp_path,
        trips=f"{TRIPS}|r,s,t|r,extra,u",
        calendar=f"{WEEK}|s,1,0,1,0,0,0,0,20240101,20240110",
        calendar_dates="service_id,date,exception_type|s,20240103,2|s,20240106,1|s,20240108,1|extra,20240108,1",
    )
    assert (days(feed, "s"), days(feed, "extra")) == ([1, 6, 8, 10], [8])
    assert column(feed, "SELECT trip_id FROM runs WHERE date = '2024-01-08' ORDER BY 1") == ["t", "u"]


def test_no_calendar(tmp_path):
    feed = small_feed(tmp_path, calendar=None, calendar_dates="service_id,date,exception_type|s,20240105,1")
    assert days(feed, "s") == [5]


def test_no_calendar_dates_and_a_calendar_without_end(tmp_path):
    feed = small_feed(tmp_path, calendar=f"{WEEK}|s,0,0,0,0,0,0,1,20240101,99991231")
    assert column(feed, "SELECT date FROM runs WHERE date BETWEEN '2024-01-01' AND '2024-01-13'") == [date(2024, 1, 7)]


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """A trip for each oddity."""
    plain = timetable(
        night="A 25:10, C 86:00",
        two="A 01:30, B 26:30, C 27:00",
        wraps="A 23:50, B, C 00:20",
        later="A 09:30, B, C 09:40",
        slips="A 08:10, C 08:00",
        blank="A 08:00, B, C 08:10",
        open="A, B 08:00, C 08:10",
        loop="A 08:00, C 08:10, A 08:20",
        instant="A 08:00, C 08:00",
    )
    calls = (
        plain.replace("|", ",|").replace("stop_sequence,", "stop_sequence,shape_dist_traveled", 1)
        + ",|dwell,23:50:00,23:50:00,A,1,|dwell,23:59:00,00:01:00,B,2,|dwell,00:10:00,00:10:00,C,3,"
        "|half,,08:00:00,A,1,|half,08:10:00,,C,2,"
        "|shuffled,08:20:00,08:20:00,C,10,|shuffled,08:00:00,08:00:00,A,1,|shuffled,08:10:00,08:10:00,B,2,"
        "|shaped,08:00:00,08:00:00,A,1,0|shaped,,,B,2,4000|shaped,08:10:00,08:10:00,C,3,5000"
        "|unmapped,08:00:00,08:00:00,A,1,|unmapped,,,N,2,|unmapped,08:10:00,08:10:00,C,3,"
    )
    return small_feed(
        tmp_path_factory.mktemp("odd"),
        trips=trips(*dict.fromkeys(line.partition(",")[0] for line in calls.split("|")[1:])),
        stops=DEFAULTS["stops"] + "|N,Nowhere,,",
        stop_times=calls,
    )


def times(feed, trip, columns="departure_time"):
    found = rows(feed, f"SELECT {columns} FROM calls WHERE trip_id = '{trip}' ORDER BY stop_sequence")
    return [row if len(row) > 1 else row[0] for row in found]


def test_a_time_past_midnight_belongs_to_its_service_date(odd):
    query = f"SELECT departure_time, departure_seconds, wall_clock FROM departures WHERE date = '{MONDAY}'"
    assert rows(odd, f"{query} AND trip_id = 'night'") == [("25:10:00", 90_600, datetime(2024, 1, 16, 1, 10))]
    assert times(odd, "night") == ["25:10:00", "86:00:00"]


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        ("2024-03-09", ["03-09 01:30", "03-10 03:30"]),  # Chicago skips from 02:00 to 03:00 on the 10th
        ("2024-03-10", ["03-10 00:30", "03-11 02:30"]),
        ("2024-11-02", ["11-02 01:30", "11-03 01:30"]),  # and goes back from 02:00 to 01:00 on the 3rd
        ("2024-11-03", ["11-03 01:30", "11-04 02:30"]),
    ],
)
def test_the_wall_clock_counts_from_noon_less_twelve_hours(odd, day, expected):
    query = f"SELECT strftime(wall_clock, '%m-%d %H:%M') FROM departures WHERE trip_id = 'two' AND date = '{day}'"
    assert sorted(column(odd, query)) == expected


def test_a_wrapped_clock_is_unwrapped_in_the_views_only(odd):
    assert times(odd, "wraps") == ["23:50:00", "23:57:30", "24:20:00"]
    assert times(odd, "dwell", "arrival_time, departure_time")[1:] == [("23:59:00", "24:01:00"), ("24:10:00",) * 2]
    assert column(odd, "SELECT DISTINCT end_seconds FROM runs WHERE trip_id = 'wraps'") == [87_600]
    assert "00:20:00" in column(odd, "SELECT arrival_time FROM stop_times WHERE trip_id = 'wraps'")
    assert any("wraps at midnight in 2 trips" in notice for notice in odd.notices)


def test_a_small_step_back_is_no_wrap(odd):
    assert times(odd, "slips") == ["08:10:00", "08:00:00"]
    assert any("last time is before the first in trip slips" in notice for notice in odd.notices)


@pytest.mark.parametrize(("trip", "middle"), [("blank", "08:02:30"), ("shaped", "08:08:00"), ("unmapped", "08:05:00")])
def test_a_blank_time_is_estimated_by_distance(odd, trip, middle):
    expected = [("08:00:00", False), (middle, True), ("08:10:00", False)]
    assert times(odd, trip, "arrival_time, is_estimated") == expected


def test_trips_that_share_a_repair_keep_their_own_times(odd):
    assert times(odd, "later") == ["09:30:00", "09:32:30", "09:40:00"]
    assert rows(odd, "SELECT DISTINCT start_time, end_time FROM runs WHERE trip_id = 'later'") == [
        ("09:30:00", "09:40:00")
    ]


def test_one_of_two_times_stands_for_both_and_an_end_is_never_guessed(odd):
    assert times(odd, "half", "arrival_time, departure_time") == [("08:00:00",) * 2, ("08:10:00",) * 2]
    assert times(odd, "open") == [None, "08:00:00", "08:10:00"]
    assert column(odd, "SELECT DISTINCT stop_id FROM departures WHERE trip_id = 'open'") == ["B"]
    assert any("first or last time is blank in trip open" in notice for notice in odd.notices)


def test_calls_follow_the_numbers_and_not_the_file(odd):
    expected = [("A", True, False), ("B", True, True), ("C", False, True)]
    assert times(odd, "shuffled", "stop_id, can_board, can_alight") == expected
    query = "SELECT DISTINCT start_time, end_time FROM runs WHERE trip_id = 'shuffled'"
    assert rows(odd, query) == [("08:00:00", "08:20:00")]


def test_a_loop_counts_once_and_a_trip_of_no_duration_has_no_speed(odd):
    assert column(odd, f"SELECT count(*) FROM departures_at('A', '{MONDAY}') WHERE trip_id = 'loop'") == [1]
    assert column(odd, f"SELECT minutes FROM direct_trips('A', 'A', '{MONDAY}')") == [20]
    query = "SELECT is_loop, round(distance_km, 2), round(speed_kmh, 1), measured_by FROM trip_lengths WHERE trip_id ="
    assert rows(odd, f"{query} 'loop'") == [(True, 8.9, 26.7, "straight lines")]
    assert rows(odd, f"{query} 'instant'") == [(False, 4.45, None, "straight lines")]


@pytest.mark.parametrize(("unit", "length"), [("m", 4572), ("km", 4.572), ("ft", 15000)])
def test_distances_are_kilometres_whatever_the_feeds_unit(tmp_path, unit, length):
    calls = f"{CALLS},shape_dist_traveled|t,08:00:00,08:00:00,A,1,0|t,08:10:00,08:10:00,C,2,{length}"
    feed = small_feed(tmp_path, stop_times=calls)
    assert column(feed, "SELECT value FROM meta.facts WHERE key = 'distance_unit'") == [unit]
    assert column(feed, "SELECT distance_km FROM trip_lengths") == [pytest.approx(4.572)]


def test_frequencies_are_expanded_from_the_templates_first_departure(tmp_path):
    calls = f"{CALLS}|t,07:59:00,08:00:00,A,1|t,08:03:00,08:04:00,B,2|t,08:10:00,08:10:00,C,3|"
    feed = small_feed(
        tmp_path,
        trips=trips("t", "late", "stuck"),
        stop_times=calls + timetable(late="A 00:00, C 00:10", stuck="A 09:00, C 09:10").partition("|")[2],
        frequencies=f"{PERIODS}|t,06:00:00,07:00:00,600|t,06:00:00,07:00:00,600|late,23:30:00,00:30:00,1800"
        "|stuck,06:00:00,07:00:00,0",
    )
    runs = f"SELECT start_time, end_time FROM runs WHERE date = '{MONDAY}' AND trip_id = '{{}}' ORDER BY 1"
    assert [start for start, _ in rows(feed, runs.format("t"))] == [f"06:{tens}0:00" for tens in range(6)]
    assert rows(feed, runs.format("late")) == [("23:30:00", "23:40:00"), ("24:00:00", "24:10:00")]
    assert rows(feed, runs.format("stuck")) == [("09:00:00", "09:10:00")]
    at_b = column(feed, f"SELECT departure_time FROM departures_at('B', '{MONDAY}')")
    assert at_b == [f"06:{tens}4:00" for tens in range(6)]
    assert any("no headway for trip stuck" in notice for notice in feed.notices)


def test_a_stations_departures_are_those_that_leave_it_with_riders(tmp_path):
    calls = timetable(
        through="A 08:00, P1 08:05, C 08:10",
        ends="A 09:00, P2 09:05",
        shunts="A 10:00, P1 10:05, P2 10:07, C 10:15",
        stays="A 11:00, P1 11:05, P2 11:07",
    )
    feed = small_feed(
        tmp_path,
        stops=STATION,
        trips=trips("through", "ends", "shunts", "stays", "barred"),
        stop_times=calls.replace("|", ",|").replace("stop_sequence,", "stop_sequence,pickup_type", 1)
        + ",|barred,12:00:00,12:00:00,P1,1,1|barred,12:10:00,12:10:00,C,2,0",
    )
    query = f"SELECT trip_id, stop_id FROM departures WHERE place_id = 'S' AND date = '{MONDAY}' ORDER BY 1"
    assert rows(feed, query) == [("shunts", "P2"), ("through", "P1")]
    places = dict(rows(feed, "SELECT stop_id, place_name FROM places"))
    assert places == dict.fromkeys(["S", "P1", "P2", "P1a"], "Hub") | {"A": "Alder", "C": "Cedar", "X": "Orphan"}


def test_repeated_and_dangling_rows_neither_multiply_nor_vanish(tmp_path):
    twice = {name: text + "|" + text.partition("|")[2] for name, text in DEFAULTS.items()}
    strays = timetable(ghost="A 09:00, C 09:10", lost="gone 10:00, C 10:10").partition("|")[2]
    twice |= {"stop_times": f"{twice['stop_times']}|{strays}", "trips": twice["trips"] + "|,s,lost"}
    feed = small_feed(tmp_path, **twice)
    counts = [f"(SELECT count(*) FROM {view})" for view in ("places", "calls", "service_dates", "trip_lengths")]
    assert rows(feed, f"SELECT {', '.join(counts)}") == [(3, 6, 366, 2)]
    query = f"SELECT trip_id, place_id FROM departures WHERE date = '{MONDAY}' ORDER BY 1"
    assert rows(feed, query) == [("lost", "gone"), ("t", "A")]
    assert column(feed, f"SELECT runs_without_block FROM peak_vehicles('{MONDAY}')") == [2]


def test_filters_see_the_defaults_of_blank_enums(tmp_path):
    feed = small_feed(
        tmp_path,
        stops="stop_id,stop_name,location_type,parent_station,wheelchair_boarding|S,Hub,1,,1|A,Alder,,S,|C,Cedar,,,",
        trips=f"{TRIPS},bikes_allowed|r,s,t,|r,s,u,1",
        stop_times=timetable(t="A 08:00, C 08:10", u="A 09:00, C 09:10"),
        frequencies=f"{PERIODS}|u,09:00:00,09:10:00,600",
    )
    assert rows(feed, "SELECT stop_id, wheelchair_code FROM places WHERE location_type = 0") == [("A", 1), ("C", 0)]
    assert rows(feed, "SELECT DISTINCT pickup_code, drop_off_code, is_timepoint FROM calls") == [(0, 0, True)]
    query = "SELECT DISTINCT trip_id, wheelchair_code, bikes_code, cars_code, has_exact_times FROM runs ORDER BY 1"
    assert rows(feed, query) == [("t", 0, 0, 0, True), ("u", 0, 1, 0, False)]
