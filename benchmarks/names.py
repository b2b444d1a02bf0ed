"""Time a misspelt stop name, in a question and in a program, on a feed and on the same with millions of stop times.

python benchmarks/names.py FEED.zip [--stop-times N]

Each figure includes building the index of names. Exits with status 1 if the big feed takes over a second.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from feeds import enlarge
from gtfsbench.execute.program import Execution, Program
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.checks.check import check
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve

MOST_SECONDS = 1


def cost(feed):
    """The seconds, and CPU seconds, to resolve a misspelt name and to offer the right one to a program that has it."""
    started, cpu = time.perf_counter(), time.process_time()
    index = FeedIndex(feed)
    ((name,),) = index.rows("SELECT place_name FROM places ORDER BY length(place_name) DESC, 1 LIMIT 1")
    misspelt = name[0] + name[2] + name[1] + name[3:]
    resolved = resolve(index, Query(f'How many trips call at "{misspelt}"?'))
    program = Program(language="sql", text=f"SELECT count(*) FROM calls WHERE place_name = {literal(misspelt)}")
    findings = check(index, program, Execution(status="ok", rows=[[0]]), resolved)
    if not any(literal(name) in each.message for each in findings):
        sys.exit(f"{name!r} was not offered for {misspelt!r}, so the time means nothing.")
    return time.perf_counter() - started, time.process_time() - cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("feed", type=Path)
    parser.add_argument("--stop-times", type=int, default=3_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GTFSBENCH_CACHE"] = scratch
        enlarge(options.feed, big := Path(scratch) / "big.zip", options.stop_times)
        for feed in map(load_feed, (options.feed, big)):
            wall, cpu = map(statistics.median, zip(*(cost(feed) for _ in range(3)), strict=True))
            ((rows,),) = FeedIndex(feed).rows("SELECT count(*) FROM stop_times")
            print(f"{rows:>12,} stop times: {wall:.2f} s, {cpu:.2f} CPU s")
    return wall > MOST_SECONDS


if __name__ == "__main__":
    sys.exit(main())
