"""Every view and macro against plain Python, on random untidy feeds. VIEWS_SEEDS=20 tries more feeds."""

import os
import random
from collections import Counter
from datetime import timedelta
from types import SimpleNamespace

import plain_macros as plain
import pytest
from plain_feed import PlainFeed, clock, metres
from random_feeds import FIRST_DAYS, write_random_feed

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.views.defects import find_defects

ROUTES = "['r', 'q', 'p']"


@pytest.fixture(scope="module", params=range(int(os.environ.get("VIEWS_SEEDS", "2"))))
def case(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    write_random_feed(request.param, folder)
    rng, sunday = random.Random(request.param), FIRST_DAYS[request.param % 2] + timedelta(13)
    # The clocks change on that Sunday.
    windows = [
        (sunday + timedelta(rng.randrange(1, 6)), None, None),
        (sunday, *rng.choice([("00:00", "09:00"), (None, "08:30")])),
        (sunday - timedelta(1), *rng.choice([("16:00", "28:00"), ("19:00", None)])),
    ]
    with load_feed(folder).connect() as connection:
        yield SimpleNamespace(connection=connection, feed=PlainFeed(folder), windows=windows, day=windows[0][0])


def check(case, relation, expected):
    """Compare the columns that the expected rows have, in any order of rows."""
    expected = list(expected)
    assert expected, relation
    columns = list(expected[0])
    found = case.connection.execute(f"SELECT {', '.join(columns)} FROM {relation}").fetchall()

    def order(row):
        return [f"{value:09.0f}" if isinstance(value, int | float) else str(value) for value in row.values()]

    found = sorted((dict(zip(columns, row, strict=True)) for row in found), key=order)
    for ours, theirs in zip(found, sorted(expected, key=order), strict=False):
        floats = {name: pytest.approx(value, rel=1e-4) for name, value in theirs.items() if isinstance(value, float)}
        assert ours == theirs | floats, relation
    assert len(found) == len(expected), relation


def arguments(window):
    return ", ".join("NULL" if value is None else f"'{value}'" for value in window)


def test_the_feeds_have_the_defects(case):
    kinds = {defect.kind for defect in find_defects(case.connection)}
    assert kinds >= {"repeat", "wrapped", "estimated", "untimed", "backward", "no_position", "corrected_distance"}
    assert {trip.measured_by for trip in case.feed.trips} >= {"shape_dist_traveled", "shape", "straight lines"}


@pytest.mark.parametrize(
    ("view", "rows", "columns"),
    [
        ("service_dates", "service_dates", "service_id date"),
        (
            "calls",
            "calls",
            "trip_id stop_sequence stop_id place_id arrival_time departure_time arrival_seconds departure_seconds "
            "is_estimated can_board can_alight pickup_code drop_off_code",
        ),
        (
            "runs",
            "runs",
            "date trip_id start_seconds end_seconds route_id block_id is_frequency_based is_repeat is_counted",
        ),
        (
            "departures",
            "departures",
            "date trip_id stop_sequence departure_time place_id direction_id wall_clock local_clock is_repeat",
        ),
        ("trip_lengths", "trips", "trip_id call_count is_loop duration_seconds measured_by distance_km speed_kmh"),
    ],
    ids=lambda value: value.split()[0],
)
def test_views(case, view, rows, columns):
    check(case, view, (plain.pick(row, columns) for row in getattr(case.feed, rows)))


def test_places(case):
    columns = "stop_id place_id place_name location_type stop_lat stop_lon"
    check(case, "places", (plain.pick(stop, columns) for stop in case.feed.stops.values()))
    point = case.feed.stops["S"].position
    check(case, f"stops_near({point[0]}, {point[1]}, 2000)", plain.stops_near(case.feed, point, 2000))
    assert case.connection.execute("FROM find_stop('stop 3B')").fetchall()[0][0] == "S"
    assert case.connection.execute("FROM find_route('line q')").fetchall()[0][0] == "q"


def test_days_and_what_is_counted_on_typical_ones(case):
    types = plain.day_types(case.feed)
    expected = [
        {
            "first_date": days[0],
            "last_date": days[-1],
            "dates": len(days),
            "runs": len(plain.counted_runs(case.feed, days[0])),
        }
        for days in types
    ]
    check(case, "day_types", expected)
    for day, repeats in case.connection.execute("SELECT date, repeats FROM day_types").fetchall():
        assert repeats == sum(run.is_duplicate for run in plain.runs_on(case.feed, day))
    typical = {}
    for kind, weekdays in (("weekday", range(5)), ("saturday", [5]), ("sunday", [6])):
        [(typical[kind],)] = case.connection.execute(f"SELECT typical_day('{kind}')").fetchall()
        commonest = max(sum(day.weekday() in weekdays for day in days) for days in types)
        [days] = [days for days in types if typical[kind] in days]
        assert Counter(day.weekday() in weekdays for day in days)[True] == commonest
        assert typical[kind].weekday() in weekdays
    check(case, "patterns", plain.patterns(case.feed, typical))
    check(case, "segments", plain.segments(case.feed, typical))


def test_departures_and_waits(case):
    for place, window in zip("42S", case.windows, strict=True):
        day, *hours = window
        at = f"departures_at('{place}', '{day}', NULL, {arguments(hours)})"
        check(case, at, plain.departures_at(case.feed, place, *window))
        check(case, f"stop_frequency({arguments(window)})", plain.stop_frequency(case.feed, *window))
        check(case, f"headways('{place}', {arguments(window)})", plain.headways(case.feed, place, *window))
        check(case, f"route_headways({ROUTES}, {arguments(window)})", plain.route_headways(case.feed, *window))


def test_vehicles(case):
    check(case, f"blocks('{case.day}')", plain.blocks(case.feed, case.day))
    for day, *hours in case.windows:
        peak = f"peak_vehicles('{day}', ['r', 'q'], {arguments(hours)})"
        query = f"SELECT vehicles, coalesce(with_layovers, vehicles) FROM {peak}"
        assert case.connection.execute(query).fetchall() == [plain.peak_vehicles(case.feed, "rq", day, *hours)], hours


def test_rides_and_fares(case):
    for origin, destination in ("2S", "40"):
        ends = f"'{origin}', '{destination}'"
        check(case, f"direct_trips({ends}, '{case.day}')", plain.direct_trips(case.feed, origin, destination, case.day))
        check(case, f"fares_between({ends})", plain.fares_between(case.feed, origin, destination))


def test_routes(case):
    check(case, f"route_stops({ROUTES})", plain.route_stops(case.feed))
    check(case, f"route_shapes({ROUTES})", plain.route_shapes(case.feed))
    check(case, f"route_summary('{case.day}')", plain.route_summary(case.feed, case.day))
    dates = case.day - timedelta(11), case.day + timedelta(5)
    check(case, f"route_totals({arguments(dates)})", plain.route_totals(case.feed, *dates))


def test_functions(case):
    rng = random.Random(case.day.toordinal())
    for _ in range(10):
        count, ends = rng.randrange(100 * 3600), [(rng.uniform(-90, 90), rng.uniform(-180, 180)) for _ in "ab"]
        query = f"SELECT clock_text({count}), clock_seconds('{clock(count)}'), metres_between{(*ends[0], *ends[1])}"
        assert case.connection.execute(query).fetchall() == [(clock(count), count, pytest.approx(metres(*ends)))]
