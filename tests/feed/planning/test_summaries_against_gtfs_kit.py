"""Summaries of a real feed against gtfs-kit, wherever the definitions match."""

import gtfs_kit
import pytest
from small_feeds import rows

from gtfsbench.feed.loading.load import load_feed

DAY = "20170718"


@pytest.fixture(scope="module")
def both(data):
    feed = load_feed(data / "feeds" / "caltrain-nested.zip")
    return feed, gtfs_kit.read_feed(feed.files, dist_units="km")


def test_routes(both):
    feed, kit = both
    theirs = kit.compute_route_stats([DAY], kit.compute_trip_stats()).set_index("route_id")
    ours = rows(
        feed,
        f"""SELECT route_id, service_hours, runs, first_departure, last_arrival, peak_vehicles,
            (SELECT count(*) FROM patterns p WHERE p.route_id = s.route_id AND weekday_runs > 0)
        FROM route_summary('{DAY}') s""",
    )
    assert len(ours) == len(theirs) == 3
    for route, hours, *figures in ours:
        assert hours == pytest.approx(theirs.service_duration[route])
        names = ["num_trips", "start_time", "end_time", "peak_num_trips", "num_stop_patterns"]
        assert figures == theirs.loc[route, names].tolist()


def test_stops(both):
    feed, kit = both
    # gtfs-kit takes a trip's last call for a departure, so it is given the others.
    calls = kit.get_stop_times(DAY).sort_values(["trip_id", "stop_sequence"])
    boardings = calls[calls.duplicated("trip_id", keep="last")]
    theirs = gtfs_kit.compute_stop_stats_0(boardings, kit.get_trips(DAY), "00:00:00", "48:00:00").set_index("stop_id")
    ours = rows(
        feed, f"SELECT stop_id, departures, mean_minutes, longest_wait_minutes FROM stop_frequency('{DAY}') ORDER BY 1"
    )
    assert len(ours) == len(theirs) > 50
    for stop, *figures in ours:
        assert figures == pytest.approx(theirs.loc[stop, ["num_trips", "mean_headway", "max_headway"]].tolist())
