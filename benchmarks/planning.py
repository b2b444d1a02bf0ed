"""Time `route_summary` beside gtfs-kit's route statistics, and journeys between random stops, in a warm sandbox.

    python benchmarks/planning.py FEED.zip [--pairs 20] [--repeats 3] [--before CHECKOUT]

The sandbox is the local one, whose peak memory Linux reports. `--before` names a checkout of an earlier release, to
compare first loads with. The exit status is 1 if a target is missed.
"""

import argparse
import operator
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import gtfsbench

CHECKOUT = Path(__file__).resolve().parent.parent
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


def first_load(checkout, source):
    """Return the seconds that a checkout's `feed info` takes with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "GTFSBENCH_CACHE": cache, "PYTHONPATH": str(checkout)}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        environment["PYTHONPYCACHEPREFIX"] = str(Path(tempfile.gettempdir(), "gtfsbench-bytecode"))
        command = [sys.executable, "-m", "gtfsbench", "feed", "info", source.resolve(), "--json"]
        return timed(subprocess.run, command, cwd=checkout, env=environment, check=True, capture_output=True)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("feed", type=Path)
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    repeats = range(options.repeats)

    with gtfsbench.Feed(options.feed, sandbox="local") as feed:
        day = feed.sql("SELECT typical_day('weekday')").iat[0, 0]
        seconds, summaries = zip(*(timed(feed.sql, f"FROM route_summary('{day}')") for _ in repeats), strict=True)
        ours = show(f"route_summary of {len(summaries[0]):,} routes", seconds)
        journeys = time_journeys(feed, day, options.pairs)
        gigabytes = sandbox_gigabytes()
    of_trips, of_routes = time_peer(options.feed, day, summaries[0], repeats)
    targets = [
        ("route_summary, times as fast as gtfs-kit", (of_trips + of_routes) / ours, ">=", 5),
        ("the same, with gtfs-kit's trip statistics not counted", of_routes / ours, ">=", 5),
        ("the slowest journey, seconds", max(journeys), "<", 2),
        ("the sandbox's peak memory, GB", gigabytes, "<", 1),
    ]
    if options.before:
        checkouts = (options.before.resolve(), CHECKOUT)
        loads = [[first_load(each, options.feed) for each in checkouts] for _ in range(options.repeats + 1)]
        before, now = zip(*loads[1:], strict=True)  # the first turn compiles the code
        targets.append(
            ("first load, times as long", show("first load", now) / show("first load, before", before), "<=", 1.1)
        )

    print()
    met = [SENSES[sense](value, bound) for _, value, sense, bound in targets]
    for (name, value, sense, bound), passed in zip(targets, met, strict=True):
        print(f"{name:<58}{value:7.2f}   target {sense} {bound:<5}{'met' if passed else 'MISSED'}")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
