"""Time the loading, querying and trimming of a big feed, beside gtfs-kit in the same run.

    python benchmarks/feeds.py FEED.zip [--stop-times N] [--repeats N] [--scale 10]

The big feed is FEED with its trips repeated. FEED itself is also described and queried with a calendar of one year,
and with one to the year 9999. Every figure is that of a whole process, and the median of the repeats.
The exit status is 1 if a target is missed.
"""

import argparse
import csv
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

OURS = [sys.executable, "-m", "gtfsbench"]
PEER = [sys.executable, "-c", "import sys, gtfs_kit; print(len(gtfs_kit.read_feed(sys.argv[1], 'km').stop_times))"]
LOAD = [sys.executable, "-c", "import sys; from gtfsbench.feed.loading.load import load_feed; load_feed(sys.argv[1])"]
BUSIEST = """
    SELECT (SELECT stop_id FROM stop_times GROUP BY ALL ORDER BY count(*) DESC, stop_id LIMIT 1),
           (SELECT date FROM service_dates JOIN trips USING (service_id)
            GROUP BY ALL ORDER BY count(*) DESC, date LIMIT 1)
"""
Target = tuple[str, float, str, float]  # Its name, the figure, ">=" or "<=", and the bound.


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def enlarge(source: Path, target: Path, stop_times: int) -> None:
    """Copy a zip, repeating each trip under new ids until there are about that many stop times."""
    with zipfile.ZipFile(source) as small, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as big:
        copies = max(1, round(stop_times / (small.read("stop_times.txt").count(b"\n") - 1)))
        for name in small.namelist():
            if name not in ("trips.txt", "stop_times.txt", "frequencies.txt"):
                big.writestr(name, small.read(name))
                continue
            header, *rows = filter(None, csv.reader(io.StringIO(small.read(name).decode("utf-8-sig"))))
            at = header.index("trip_id")
            block = io.StringIO()
            csv.writer(block).writerows([*row[:at], f"{row[at]}\a", *row[at + 1 :]] for row in rows)
            with big.open(name, "w", force_zip64=True) as file:
                file.write(f"{','.join(header)}\r\n".encode())
                for copy in range(copies):
                    file.write(block.getvalue().replace("\a", f"-{copy}").encode())


def end_calendar(source: Path, target: Path, last_date: str) -> None:
    """Copy a zip, with every service of calendar.txt running from 2024 to that date."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in {*old.namelist()} - {"calendar.txt"}:
            new.writestr(name, old.read(name))
        reader, text = csv.DictReader(io.StringIO(old.read("calendar.txt").decode("utf-8-sig"))), io.StringIO()
        writer = csv.DictWriter(text, reader.fieldnames or ())
        writer.writeheader()
        writer.writerows(row | {"start_date": "20240101", "end_date": last_date} for row in reader)
        new.writestr("calendar.txt", text.getvalue())


def measure(command: list[str]) -> Cost:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read().decode()}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read().decode())


def first_load(feed: Path, cache: Path, command: list[str] = LOAD) -> Cost:
    shutil.rmtree(cache / "feeds", ignore_errors=True)
    return measure([*command, str(feed)])


def calendar_targets(source: Path, scratch: Path, repeats: range) -> list[Target]:
    """Compare a calendar to 9999 with one of a year: a first `feed info`, and then `feed summary`."""
    costs = []
    for last_date in ("20241231", "99991231"):
        end_calendar(source, feed := scratch / f"{last_date}.zip", last_date)
        info = [first_load(feed, scratch / "cache", [*OURS, "feed", "info"]) for _ in repeats]
        summary = [measure([*OURS, "feed", "summary", str(feed)]) for _ in repeats]
        year = last_date[:4]
        costs.append((middle(f"first feed info, to {year}", info), middle(f"feed summary, to {year}", summary)))
    return [
        (f"{name} to 9999, times {what}", endless[at] / year[at], "<=", 2)
        for name, year, endless in zip(("info", "summary"), *costs, strict=True)
        for what, at in (("as long", 0), ("the memory", 2))
    ]


def middle(name: str, costs: list[Cost]) -> Cost:
    seconds, cpu_seconds, megabytes = (statistics.median(cost[at] for cost in costs) for at in range(3))
    print(f"{name:<40}{seconds:8.2f} s{cpu_seconds:8.2f} s of CPU{megabytes:8.0f} MB", flush=True)
    return Cost(seconds, cpu_seconds, megabytes, costs[-1].output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("feed", type=Path, help="a GTFS zip with calendar.txt, and its files at the top level")
    parser.add_argument("--stop-times", type=int, default=6_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=int, help="also load, once, a feed this many times as big")
    parser.add_argument("--sandbox", default="auto")
    options = parser.parse_args()
    repeats = range(options.repeats)

    with tempfile.TemporaryDirectory() as scratch:
        feed, cache = Path(scratch, "big.zip"), Path(scratch, "cache")
        os.environ["GTFSBENCH_CACHE"] = str(cache)
        # Both sides run from bytecode, as they do once installed.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

        def execute(query: str) -> Cost:
            return measure([*OURS, "exec", str(feed), "--sql", query, "--sandbox", options.sandbox, "--json"])

        for command in (PEER, LOAD):
            measure([*command, str(options.feed)])
        enlarge(options.feed, feed, options.stop_times)
        pairs = [(measure([*PEER, str(feed)]), first_load(feed, cache)) for _ in repeats]
        peer = middle(f"gtfs-kit reads {int(pairs[0][0].output):,} stop times", [pair[0] for pair in pairs])
        first = middle("first load, with checks and views", [pair[1] for pair in pairs])

        [(stop, day)] = json.loads(execute(BUSIEST).output)["rows"]
        second = middle("second exec --sql", [execute("SELECT count(*) FROM stop_times") for _ in repeats])
        if json.loads(second.output)["rows"] != [[int(peer.output)]]:
            sys.exit(f"The counts of stop times differ: {second.output} and {peer.output}")
        stop = stop.replace("'", "''")
        query = f"SELECT count(*), max(departure_seconds) FROM departures WHERE date = '{day}' AND stop_id = '{stop}'"
        departures = middle("exec: a day's departures at a stop", [execute(query) for _ in repeats])
        if not json.loads(departures.output)["rows"][0][0]:
            sys.exit(f"No departures at {stop} on {day}, so their time means nothing.")
        trim = [*OURS, "feed", "trim", str(feed), "--budget", "16000", "--out"]
        trimming = middle("feed trim", [measure([*trim, f"{scratch}/trimmed-{turn}.zip"]) for turn in repeats])

        targets = [
            ("first load, times as fast as gtfs-kit", peer.seconds / first.seconds, ">=", 1.5),
            ("first load, share of gtfs-kit's memory", first.megabytes / peer.megabytes, "<=", 0.5),
            ("second exec, times as fast as gtfs-kit", peer.seconds / second.seconds, ">=", 6),
            ("departures, seconds with start-up", departures.seconds, "<=", 1),
            ("trimming, seconds", trimming.seconds, "<=", 10),
            *calendar_targets(options.feed, Path(scratch), repeats),
        ]
        if options.scale:
            enlarge(options.feed, feed, options.stop_times * options.scale)
            large = middle(f"first load at {options.scale} times the size", [first_load(feed, cache)])
            targets += [
                ("large load, times as long", large.seconds / first.seconds, "<=", options.scale),
                ("large load, GB", large.megabytes / 1000, "<=", 4),
            ]

    print()
    met = [value >= bound if sense == ">=" else value <= bound for _, value, sense, bound in targets]
    for (name, value, sense, bound), passed in zip(targets, met, strict=True):
        print(f"{name:<40}{value:8.2f}   target {sense} {bound:<5}{'met' if passed else 'MISSED'}")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
