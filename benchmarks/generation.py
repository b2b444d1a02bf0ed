"""Time the generation of 100 questions of each set, as a multiple of gtfs-kit's read of the same feed.

    python benchmarks/generation.py FEED.zip [--scale 10] [--repeats N] [--json]

Every figure is that of a whole process, on a feed that is already loaded, and the median of the repeats.
With --scale, the feed's trips are also repeated that many times, to show how the cost grows.
The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from feeds import enlarge

TARGETS = {"gtfs-queries": 2, "gtfs-everyday": 5, "gtfs-hard": 10}
READ = "import sys, gtfs_kit; gtfs_kit.read_feed(sys.argv[1], 'km')"
LOAD = "import sys; from gtfsbench.feed.loading.load import load_feed; load_feed(sys.argv[1])"


def cost(arguments, repeats):
    """Run Python with these arguments, and return its median seconds, CPU seconds and megabytes."""
    runs = []
    for _ in range(repeats):
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"This failed: {arguments}")
        runs.append((time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    medians = (round(statistics.median(figures), 2) for figures in zip(*runs, strict=True))
    return dict(zip(("seconds", "cpu_seconds", "megabytes"), medians, strict=True))


def measure(feed, folder, repeats):
    cost(["-c", LOAD, feed], 1)
    rows = {"gtfs-kit": (read := cost(["-c", READ, feed], repeats))}
    for name in TARGETS:
        row = cost(["-m", "gtfsbench", "sets", "generate", feed, "--set", name, "--out", folder / "set.jsonl"], repeats)
        rows[name] = row | {"times_the_read": round(row["seconds"] / read["seconds"], 1), "target": TARGETS[name]}
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("feed", type=Path)
    parser.add_argument("--scale", type=int)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = measure(options.feed, folder, options.repeats)
        met = all(rows[name]["times_the_read"] <= target for name, target in TARGETS.items())
        if options.scale:
            stop_times = zipfile.Path(options.feed, "stop_times.txt").read_bytes().count(b"\n") - 1
            enlarge(options.feed, folder / "large.zip", stop_times * options.scale)
            for name, large in measure(folder / "large.zip", folder, options.repeats).items():
                growth = {f"{key}_growth": round(large[key] / rows[name][key], 1) for key in ("seconds", "megabytes")}
                rows[name] |= growth
                met = met and (name not in TARGETS or max(growth.values()) <= options.scale)
    table = (f"{name:15}" + "  ".join(f"{key} {value}" for key, value in row.items()) for name, row in rows.items())
    print(json.dumps(rows) if options.json else "\n".join(table))
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
