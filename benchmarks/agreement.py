"""Compare distances and route summaries with gtfs-kit's on real feeds, and check that every speed is possible.

    python benchmarks/agreement.py FEED.zip...

Each trip and route is counted under the first finding that fits it. The exit status is 1 if any is unexplained.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from math import isclose
from pathlib import Path
from typing import Any

import gtfs_kit
import pandas as pd
from shapely.ops import substring

from gtfsbench.feed.info import describe_feed
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.write import render_tables, write_feed

UNEXPLAINED = "UNEXPLAINED"


class Peer:
    """A feed as gtfs-kit measures it. Its route statistics are without the trips that our totals leave out."""

    def __init__(self, folder: Path, unit: str, day: str, uncounted: set[str]) -> None:
        kit = self.kit = gtfs_kit.read_feed(folder, dist_units=unit)
        kit.stop_times = kit.stop_times.drop(columns="route_short_name", errors="ignore")  # it would join on it
        # It cannot measure flexible service, whose calls have zones in place of stops.
        calls = kit.stop_times.reindex(columns=["trip_id", "stop_sequence", "stop_id", "shape_dist_traveled"])
        calls = calls[~calls.trip_id.isin(calls.trip_id[calls.stop_id.isna()])].sort_values("stop_sequence")
        self.calls = calls.groupby("trip_id")
        # Trips that go the same way are measured once.
        ways = pd.util.hash_pandas_object(calls.drop(columns="trip_id"), index=False).groupby(calls.trip_id).sum()
        trips = kit.trips.reindex(columns=["trip_id", "shape_id"]).join(ways.rename("way"), on="trip_id", how="inner")
        trips["model"] = trips.groupby(["way", "shape_id"], dropna=False).trip_id.transform("first")
        self.trips, self.routes = trips.set_index("trip_id"), pd.DataFrame()
        if trips.empty:
            return
        wanted = {*trips.model, *kit.get_trips(day).trip_id} & {*trips.trip_id}
        kit.trips, kit.stop_times = (table[table.trip_id.isin(wanted)] for table in (kit.trips, kit.stop_times))
        stats = kit.compute_trip_stats()
        stats["distance"] = stats.distance.astype(float) * (1 if unit in ("m", "km") else 1.609344)
        self.trips["km"] = self.trips.model.map(stats.set_index("trip_id").distance)
        self.routes = kit.compute_route_stats([day], stats[~stats.trip_id.isin(uncounted)]).set_index("route_id")

    @cached_property
    def _geometries(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.kit.build_geometry_by_shape(use_utm=True), self.kit.build_geometry_by_stop(use_utm=True)

    def explain(self, trip_id: str, km: float) -> str | None:
        """Return why gtfs-kit's distance is not `km`, where its own tables and geometry show that."""
        trip, calls = self.trips.loc[trip_id], self.calls.get_group(trip_id)
        first, last = calls.shape_dist_traveled.astype(float).iloc[[0, -1]]
        if first > 0 and isclose(km, trip.km * (last - first) / last, rel_tol=0.02):
            return "gtfs-kit counts shape_dist_traveled from 0, not from the first stop"
        shapes, stops = self._geometries
        if pd.isna(trip.shape_id) or (shape := shapes.get(trip.shape_id)) is None:
            return None
        points = [stops[stop] for stop in calls.stop_id]
        if max(map(shape.distance, points)) > 300:
            return "a stop lies over 300 m off the shape, and gtfs-kit leaves out the way to it"
        half = shape.length / 2
        starts = shape.project(points[0]), substring(shape, 0, half).project(points[0])
        ends = shape.project(points[-1]), half + substring(shape, half, shape.length).project(points[-1])
        if any(isclose(1000 * km, abs(end - start), rel_tol=0.02) for start in starts for end in ends):
            return "gtfs-kit takes the whole shape, or the wrong pass of one that crosses itself"
        return None


def compare(path: Path, scratch: Path) -> Iterator[str]:
    """Yield a finding for each trip's speed and distance, and for each route on a typical weekday."""
    feed = load_feed(path)
    info = describe_feed(feed)
    named = {defect.kind: set(defect.trip_ids) for defect in info.defects}
    with feed.connect() as connection:
        [(day,)] = connection.sql("SELECT typical_day('weekday')").fetchall()
        trips = connection.sql(
            "FROM trip_lengths LEFT JOIN (SELECT DISTINCT route_id, route_type FROM routes) USING (route_id) "
            "WHERE call_count > 0"
        ).df()
        routes = connection.sql(f"FROM route_summary('{day}')").df()
        runs = connection.sql(
            f"""SELECT trip_id, r.route_id, is_counted, is_frequency_based, end_seconds > start_seconds AS has_duration,
                (SELECT arg_max(departure_seconds - arrival_seconds, stop_sequence) FROM stop_times s
                 WHERE s.trip_id = r.trip_id) AS last_dwell
            FROM runs r WHERE date = '{day}'"""
        ).df()
        settings = (info.distance_unit or "km", f"{day:%Y%m%d}", set(runs.trip_id[~runs.is_counted]))
        try:
            peer = Peer(feed.files, *settings)
        except ValueError:  # it reads only UTF-8, without padding
            write_feed(render_tables(connection), scratch / path.stem)
            peer = Peer(scratch / path.stem, *settings)
    explained: dict[str, str | None] = {}
    distances = {}
    for trip in trips.itertuples():
        yield f"speed: {_speed(trip, named)}"
        if pd.isna(theirs := peer.trips.get("km", {}).get(trip.trip_id)):
            finding = "gtfs-kit has none"
        elif isclose(trip.distance_km, theirs, rel_tol=0.02):
            finding = "agrees within 2%"
        elif any(trip.trip_id in named.get(kind, ()) for kind in ("corrected_distance", "no_distance", "no_position")):
            finding = "differs, and a notice names the trip"
        else:
            if (model := peer.trips.model[trip.trip_id]) not in explained:
                explained[model] = peer.explain(model, trip.distance_km)
            finding = explained[model] or f"{UNEXPLAINED}: trip {model}, {trip.distance_km:.2f} km for {theirs:.2f}"
        distances[trip.trip_id] = finding
        yield f"distance: {finding}"
    runs["agrees"] = runs.trip_id.map(distances).eq("agrees within 2%")
    for route in routes.itertuples():
        theirs = peer.routes.loc[route.route_id] if route.route_id in peer.routes.index else None
        yield f"route: {_route(route, theirs, runs[runs.route_id == route.route_id])}"


def _speed(trip: Any, named: dict[str, set[str]]) -> str:
    if any(
        trip.trip_id in named.get(kind, ())
        for kind in ("impossible_speed", "no_distance", "flexible", "backward", "untimed")
    ):
        return "a notice names the trip"
    is_rail = not pd.isna(trip.route_type) and (trip.route_type == 2 or trip.route_type // 100 == 1)
    return (
        "possible"
        if 1 <= trip.speed_kmh <= (350 if is_rail else 130)
        else f"{UNEXPLAINED}: trip {trip.trip_id}, {trip.speed_kmh:.1f} km/h"
    )


def _route(ours: Any, theirs: pd.Series | None, runs: pd.DataFrame) -> str:
    """Compare runs, first departure, hours and peak vehicles, and kilometres where each trip's agree."""
    if runs.is_frequency_based.any():
        return "gtfs-kit does not expand frequencies"
    if not runs.has_duration.fillna(False).all():
        return "gtfs-kit leaves out trips without a duration"
    dwell = runs.last_dwell[runs.is_counted].sum() / 3600
    if (
        theirs is not None
        and (ours.runs, ours.first_departure) == (theirs.num_trips, theirs.start_time)
        and isclose(ours.service_hours + dwell, theirs.service_duration)
        and (ours.peak_vehicles == theirs.peak_num_trips or (dwell and ours.peak_vehicles < theirs.peak_num_trips))
        and (not runs.agrees.all() or isclose(ours.service_km, theirs.service_distance, rel_tol=0.02))
    ):
        if not runs.is_counted.all():
            return "agrees, without duplicates and runs that nobody may board"
        return "gtfs-kit adds the wait at the last stop" if dwell else "agrees"
    return f"{UNEXPLAINED}: route {ours.route_id}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("feeds", type=Path, nargs="+")
    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for path in parser.parse_args().feeds:
            findings = Counter(compare(path, Path(scratch)))
            _show(path.name, findings)
            total += findings
    _show("All feeds", total)
    sys.exit(any(UNEXPLAINED in finding for finding in total))


def _show(title: str, findings: Counter[str]) -> None:
    print(title, *(f"{count:9,}  {finding}" for finding, count in sorted(findings.items())), sep="\n", flush=True)


if __name__ == "__main__":
    main()
