"""gtfs-kit reads the real feeds with none of our code. Where it disagrees with the views, a test says why."""

from collections import Counter
from functools import cache

import gtfs_kit
import pytest
from small_feeds import column, rows, small_feed, timetable

from gtfsbench.feed.loading.load import load_feed


@cache
def both(data, name):
    path = data / "feeds" / f"{name}.zip"
    return load_feed(path), gtfs_kit.read_feed(path, dist_units="km")


def seconds(clock):
    hours, minutes, rest = map(int, clock.split(":"))
    return hours * 3600 + minutes * 60 + rest


def boardings(kit, day):
    """gtfs-kit counts every stop time as a departure: also a trip's last, and those that only set down."""
    calls = kit.get_stop_times(day).sort_values(["trip_id", "stop_sequence"])
    calls = calls[calls.duplicated("trip_id", keep="last")]
    return calls[calls.pickup_type.fillna(0) != 1] if "pickup_type" in calls else calls


@pytest.mark.parametrize(("name", "day"), [("berlin", "20210205"), ("cairns", "20141225"), ("amtrak", "20210907")])
def test_trips_and_departures_of_a_day(data, name, day):
    feed, kit = both(data, name)
    on_day = f"date = strptime('{day}', '%Y%m%d')"
    assert sorted(column(feed, f"SELECT trip_id FROM runs WHERE {on_day}")) == sorted(kit.get_trips(day).trip_id)

    theirs = boardings(kit, day)
    ours = rows(feed, f"SELECT trip_id, stop_sequence, departure_seconds, is_estimated FROM departures WHERE {on_day}")
    published = {
        (call.trip_id, call.stop_sequence): seconds(call.departure_time)
        for call in theirs.dropna(subset="departure_time").itertuples()
    }
    timed = {(trip, sequence): time for trip, sequence, time, estimated in ours if not estimated}
    # gtfs-kit leaves a blank time blank.
    assert len(ours) - len(timed) == theirs.departure_time.isna().sum()
    # It counts a call that the trip follows with another at the same stop.
    calls = kit.get_stop_times(day).sort_values(["trip_id", "stop_sequence"])
    stays = calls[calls.stop_id.eq(calls.groupby("trip_id").stop_id.shift(-1)).fillna(False)]
    assert published.keys() - timed.keys() == set(zip(stays.trip_id, stays.stop_sequence, strict=True)) & set(published)
    assert timed == {key: published[key] for key in timed}


def test_gtfs_kit_ignores_frequencies_unless_told(data):
    feed, kit = both(data, "spec-sample")
    ours = rows(feed, "SELECT route_id, start_seconds FROM runs WHERE date = '2007-01-31'")
    assert len(kit.get_trips("20070131")) == 7 < len(ours)
    expanded = kit.expand_frequencies()
    firsts = expanded.get_stop_times("20070131").sort_values("stop_sequence").drop_duplicates("trip_id")
    theirs = [(run.route_id, seconds(run.departure_time)) for run in firsts.merge(expanded.trips).itertuples()]
    assert Counter(ours) == Counter(theirs)


def test_gtfs_kit_finds_no_departures_at_a_station(data):
    feed, kit = both(data, "nyc-subway")
    calls = boardings(kit, "20250101")
    assert not (calls.stop_id == "127").any()
    platforms = kit.stops.stop_id[kit.stops.parent_station == "127"]
    theirs = calls.departure_time[calls.stop_id.isin(platforms)]
    ours = column(feed, "SELECT departure_time FROM departures_at('Times Sq-42 St', '2025-01-01')")
    assert ours == sorted(theirs)
    assert len(ours) > 500


def test_gtfs_kit_gives_a_wrapped_trip_a_negative_duration(tmp_path):
    feed = small_feed(tmp_path, stop_times=timetable(t="A 23:50, C 00:20"))
    theirs = gtfs_kit.read_feed(feed.source, dist_units="km").compute_trip_stats()
    assert (column(feed, "SELECT duration_seconds FROM trip_lengths"), theirs.duration.item()) == ([1800], -23.5)


def test_durations_and_distances(data):
    feed, kit = both(data, "cairns")
    theirs = kit.compute_trip_stats(route_ids=["110-423"]).set_index("trip_id")
    ours = rows(feed, "SELECT trip_id, duration_seconds, distance_km FROM trip_lengths WHERE route_id = '110-423'")
    assert len(ours) == len(theirs) > 0
    for trip, duration, distance in ours:
        assert duration == pytest.approx(theirs.duration[trip] * 3600)
        # One shape starts at its trips' second stop, and gtfs-kit leaves out the 470 m before it.
        assert distance == pytest.approx(theirs.distance[trip], rel=0.02)
