"""How long it takes to generate questions from a feed that is already loaded.

python benchmarks/generation.py FEED [--set gtfs-hard] [--count 100] [--seed 0] [--json]

Exits with status 1 if that takes a minute or more, or if the feed gives too few questions.
"""

import argparse
import json
import sys
import time

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.sets.catalogue import open_set

TARGET = 60  # seconds


def measure(source, name, count, seed):
    feed = load_feed(source)
    started, cpu_started = time.perf_counter(), time.process_time()
    questions = open_set(name, feed=feed, count=count, seed=seed).questions
    seconds = time.perf_counter() - started
    return {
        "questions": len(questions),
        "kinds": len({question.tags["template"] for question in questions}),
        "seconds": round(seconds, 1),
        "cpu_seconds": round(time.process_time() - cpu_started, 1),
        "target_seconds": TARGET,
        "met": len(questions) == count and seconds < TARGET,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("feed")
    parser.add_argument("--set", default="gtfs-hard")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    figures = measure(options.feed, options.set, options.count, options.seed)
    print(json.dumps(figures) if options.json else "\n".join(f"{name:16}{value}" for name, value in figures.items()))
    sys.exit(0 if figures["met"] else 1)


if __name__ == "__main__":
    main()
