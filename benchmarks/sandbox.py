"""What a program costs in the warm sandbox, against a fresh container for each; and whether memory stays flat.

python benchmarks/sandbox.py [--programs 5000] [--sandbox docker|local] [--json]

Exits with status 1 if a target is missed. It reads the workers' memory from /proc, so it needs Linux.
"""

import argparse
import contextlib
import json
import statistics
import sys
import time
from pathlib import Path

from gtfsbench.execute.container import container_options
from gtfsbench.execute.engine import connect
from gtfsbench.execute.image import find_image
from gtfsbench.execute.mount import FeedMount
from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.execute.worker import Settings
from gtfsbench.feed.loading.load import load_feed

TARGETS = {"python": 30, "sql": 100}  # times as fast as a fresh container
GROWTH = 0.05  # of the workers' memory, from the first tenth of the run to its end
PROGRAMS = {
    "python": "trips = feed.trips\nresult = trips[trips['route_id'] == '{route}']['trip_id'].nunique()",
    "sql": "SELECT count(DISTINCT trip_id) FROM trips WHERE route_id = '{route}'",
}
ROUTES = ("1", "2", "3", "X4", "N1", "T", "F")
# The fresh container does the least that it can: no gtfs-kit, no guards, one table, and no pandas for SQL.
OPEN = "import sys; sys.path.append('/opt/libraries')\nimport duckdb\ndb = duckdb.connect({file!r}, read_only=True)\n"
FRESH = {
    "python": OPEN + "class feed: trips = db.sql('FROM trips').df()\nexec({program!r})\nprint(result)",
    "sql": OPEN + "print(db.execute({program!r}).fetchone()[0])",
}


def fresh_container(client, image, mount, script):
    """Seconds from asking for a container to its answer, and the answer. Removing it is not counted."""
    options = container_options(client, Settings("python", 2048, True), mount.folder)
    options.update(command=[script], entrypoint=["python3", "-c"], stdin_open=False)
    started = time.perf_counter()
    container = client.create_container(image, **options)
    output = client.attach(container, stream=True)
    client.start(container)
    answer = int(next(output))
    seconds = time.perf_counter() - started
    with contextlib.suppress(OSError):
        client.wait(container, condition="removed")
    return seconds, answer


def worker_processes():
    found = set()
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if b"\0-m\0worker\0" in file.read_bytes():
                found.add(file.parent)
    return found


def megabytes(processes):
    pages = 0
    for process in processes:
        with contextlib.suppress(OSError):
            pages += int((process / "statm").read_bytes().split()[1])
    return pages * 4096 / 2**20


def measure(language, backend, count, rounds=10):
    """The two are timed in turns, so that both meet the same noise."""
    feed, client = load_feed(), connect()
    image = find_image(client)
    programs = [Program(language=language, text=PROGRAMS[language].format(route=route)) for route in ROUTES]
    warm, fresh, memory = [], [], []
    with open_sandbox(backend, repeatable=True) as sandbox, contextlib.ExitStack() as stack:
        others = worker_processes()
        answers = [sandbox.run(program, feed=feed).rows for program in programs]
        time.sleep(0.2)  # forks that have answered are still being torn down
        lasting = worker_processes() - others
        mount = FeedMount()
        stack.callback(mount.remove)
        script = FRESH[language].format(file=f"/feeds/{mount.add(feed)}/{feed.database.name}", program=programs[0].text)
        for _ in range(rounds):
            for number in range(count // rounds):
                started = time.perf_counter()
                execution = sandbox.run(programs[number % len(programs)], feed=feed)
                warm.append(time.perf_counter() - started)
                assert execution.rows == answers[number % len(programs)] != [], execution
            seconds, answer = fresh_container(client, image, mount, script)
            assert [[answer]] == answers[0]
            fresh.append(seconds)
            # The supervisor and SQL's fork last, and so could grow. Python's forks start as copies of the supervisor.
            memory.append(megabytes(lasting))
    ratio = statistics.median(fresh) / statistics.median(warm)
    return {
        "programs": len(warm),
        "median_ms": round(1000 * statistics.median(warm), 2),
        "fresh_container_ms": round(1000 * statistics.median(fresh)),
        "ratio": round(ratio, 1),
        "target": TARGETS[language],
        "first_mb": round(memory[0], 1),
        "last_mb": round(memory[-1], 1),
        "met": ratio >= TARGETS[language] and 0 < memory[-1] <= memory[0] * (1 + GROWTH),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=int, default=5000, help="in a row, in each language")
    parser.add_argument("--sandbox", choices=["docker", "local"], default="docker")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    figures = {language: measure(language, options.sandbox, max(options.programs, 10)) for language in PROGRAMS}
    if options.json:
        print(json.dumps(figures))
    else:
        print(f"{'':20}{'python':>10}{'sql':>10}")
        for name in figures["sql"]:
            print(f"{name:20}{figures['python'][name]!s:>10}{figures['sql'][name]!s:>10}")
    sys.exit(0 if all(row["met"] for row in figures.values()) else 1)


if __name__ == "__main__":
    main()
