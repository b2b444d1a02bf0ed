"""Time a warm question with the embedded model, and with `local` under the recipe `assisted`, in the same run.

    python benchmarks/embedded.py [--model MODEL] [--baseline MODEL]

Each model is asked questions about the demo feed through `Feed.ask`, in a process of its own. The first question is
not timed, because it loads the model. A timed question includes grounding, the reply, the sandbox and the checks.
The exit status is 1 if a target is missed.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gtfsbench
from gtfsbench.locations import cache_dir

LEAST_RATIO, MOST_MEGABYTES = 20, 1000
QUESTIONS = (
    "How many routes run on Sunday?",
    "How many departures are there from Hillcrest on Saturday?",
    "When is the last bus from Library tomorrow?",
    "Which routes stop at Museum?",
    "What is the longest gap between buses at Airport on Monday?",
    "How many trips does route 2 make on a weekday?",
)


def warm_question(model: str) -> tuple[float, float]:
    """Return the median seconds for a question after the first, and this process's peak memory in megabytes."""
    times = []
    with tempfile.TemporaryDirectory() as cache:
        # The new cache has no replies, but shares the converted models.
        Path(cache, "models").symlink_to(cache_dir("models"))
        os.environ["GTFSBENCH_CACHE"] = cache
        with gtfsbench.Feed(model=model, sandbox="local", now="2026-12-21T09:00") as feed:
            for question in QUESTIONS:
                started = time.perf_counter()
                feed.ask(question)
                times.append(time.perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return statistics.median(times[1:]), peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="embedded")
    parser.add_argument("--baseline", default="local")
    options = parser.parse_args()
    figures = []
    for model in (options.model, options.baseline):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            figures.append(pool.submit(warm_question, model).result())
        print(f"{model}: a warm question takes {figures[-1][0]:.2f} s, and memory peaks at {figures[-1][1]:.0f} MB")
    (seconds, megabytes), (baseline_seconds, _) = figures
    targets = {
        f"A warm question is {baseline_seconds / seconds:.1f} times as fast": baseline_seconds / seconds >= LEAST_RATIO,
        f"Peak memory is {megabytes:.0f} MB": megabytes < MOST_MEGABYTES,
    }
    for text, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'} {text}")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
