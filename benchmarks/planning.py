"""Time `route_summary` beside gtfs-kit's route statistics, and journeys between random stops, in a warm sandbox.

    python benchmarks/planning.py FEED.zip [--pairs 20] [--repeats 3]

The sandbox is the local one, whose peak memory Linux reports. The exit status is 1 if a target is missed.
"""

import argparse
import operator
import random
import re
import statistics
import sys
import time
from pathlib import Path

import psutil

import gtfsbench

SEARCHES = ("depart_after := '08:00'", "arrive_by := '18:00'")
SENSES = {">=": operator.ge, "<=": operator.le, "<": operator.lt}


def timed(work, *arguments, **options):
    """Return the seconds that a call takes, and its result."""
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def show(name, seconds):
    """Print and return the median of some timings."""
    middle = statistics.median(seconds)
    print(f"{name:<58}{middle:7.2f} s   ({min(seconds):.2f} to {max(seconds):.2f}, of {len(seconds)})", flush=True)
    return middle


def time_journeys(feed, day, pairs):
    """Return the seconds of each search between random stops, half by departure and half by arrival."""
    stops = feed.sql("SELECT DISTINCT stop_id FROM stop_times ORDER BY stop_id")["stop_id"].tolist()
    draw = random.Random(0)
    queries = (f"FROM journeys([?], [?], '{day}', {SEARCHES[turn % 2]})" for turn in range(pairs))
    seconds, found = zip(*(timed(feed.sql, query, draw.sample(stops, 2)) for query in queries), strict=True)
    transfers = [journeys["transfers"].max() for journeys in found if len(journeys)]
    if 2 * len(transfers) < pairs:
        sys.exit("Most pairs of stops have no journey, so the times mean nothing.")
    show(f"a journey ({len(transfers)} found, with up to {max(transfers)} transfers)", seconds)
    return seconds


def time_direct_ride(feed, day, repeats):
    """Time the search for a ride of about 12 minutes on one vehicle, in the morning."""
    origin, destination, leaves = feed.sql(f"""
        WITH ridden AS (
            FROM run_calls WHERE date = '{day}' AND run_start_seconds BETWEEN 36000 AND 36900
        )
        SELECT a.stop_id, b.stop_id, a.departure_time FROM ridden a JOIN ridden b USING (trip_id, run_start_seconds)
        WHERE a.can_board AND b.can_alight AND a.place_id <> b.place_id
        ORDER BY abs(b.arrival_seconds - a.departure_seconds - 720), trip_id, a.stop_sequence LIMIT 1""").iloc[0]
    query = f"FROM journeys([?], [?], '{day}', '{leaves}')"
    show("a direct ride of 12 minutes", [timed(feed.sql, query, [origin, destination])[0] for _ in repeats])


def sandbox_gigabytes():
    """Return the peak memory of each of the sandbox's processes, summed. They must still be running."""
    reports = (Path(f"/proc/{child.pid}/status").read_text() for child in psutil.Process().children(recursive=True))
    return sum(int(peak) for text in reports for peak in re.findall(r"VmHWM:\s*(\d+)", text)) * 1024 / 1e9


def time_peer(source, day, summary, repeats):
    """Return gtfs-kit's seconds for its trip statistics, and for the route statistics that it makes from them."""
    import gtfs_kit

    peer = gtfs_kit.read_feed(source, "km")
    trip_seconds, trips = timed(peer.compute_trip_stats)
    show("gtfs-kit: compute_trip_stats", [trip_seconds])
    seconds, results = zip(
        *(timed(peer.compute_route_stats, [day.replace("-", "")], trips) for _ in repeats), strict=True
    )
    if results[0].set_index("route_id")["num_trips"].to_dict() != summary.set_index("route_id")["runs"].to_dict():
        sys.exit("The routes' numbers of runs differ from gtfs-kit's. Choose a feed without frequencies.")
    return trip_seconds, show("gtfs-kit: compute_route_stats, given those", seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("feed", type=Path)
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    repeats = range(options.repeats)

    with gtfsbench.Feed(options.feed, sandbox="local") as feed:
        day = feed.sql("SELECT typical_day('weekday')").iat[0, 0]
        seconds, summaries = zip(*(timed(feed.sql, f"FROM route_summary('{day}')") for _ in repeats), strict=True)
        ours = show(f"route_summary of {len(summaries[0]):,} routes", seconds)
        time_direct_ride(feed, day, repeats)
        journeys = time_journeys(feed, day, options.pairs)
        gigabytes = sandbox_gigabytes()
    of_trips, of_routes = time_peer(options.feed, day, summaries[0], repeats)
    targets = [
        ("route_summary, times as fast as gtfs-kit", (of_trips + of_routes) / ours, ">=", 5),
        ("the same, with gtfs-kit's trip statistics not counted", of_routes / ours, ">=", 5),
        ("the slowest journey, seconds", max(journeys), "<", 2),
        ("the sandbox's peak memory, GB", gigabytes, "<", 1),
    ]

    print()
    met = [SENSES[sense](value, bound) for _, value, sense, bound in targets]
    for (name, value, sense, bound), passed in zip(targets, met, strict=True):
        print(f"{name:<58}{value:7.2f}   target {sense} {bound:<5}{'met' if passed else 'MISSED'}")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
