"""Time every command and API call, with its memory, on a small feed, a large one, and ten times the large one.

    python benchmarks/commands.py LARGE.zip --targets                    # only the jobs behind the targets
    python benchmarks/commands.py LARGE.zip --jobs 'feed *' 'Feed.*' --sizes small large

The targets are meant for a feed of about 600,000 stop times, with its files at the top level of the zip. The tenfold
feed repeats its routes and trips. The CSV file for `--with` has 10,000, 100,000 and a million rows. Making these
inputs takes a minute, so `--inputs DIR` keeps them for the next run.

A command is timed as a whole process. An API call is timed alone, on an open feed. Each figure is the median of the
repeats, and nothing but the loaded feed is cached between them. Memory is the peak of the largest process. Neither it
nor the CPU time includes a container. No model runs, so `finetune` is left out, and so are `sets fetch`,
`sandbox build` and `sandbox clean`. It needs Linux. The exit status is 1 if a job fails or a target is missed.
"""

import argparse
import contextlib
import csv
import ctypes
import datetime
import hashlib
import io
import json
import os
import random
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

CSV_ROWS = {"small": 10**4, "large": 10**5, "tenfold": 10**6}
SET_CHILD_SUBREAPER = 36  # Linux then hands orphaned descendants to this process
DEMO = Path(__file__).parents[1] / "feeds" / "demo"
COUNT = "SELECT count(*) FROM stop_times"
MODEL = f"baseline:constant=```sql\n{COUNT}\n```"
# A ride of about 12 minutes on one trip, and the longest name of a place.
FACTS = """
    WITH ride AS (
        FROM departures WHERE date = typical_day('weekday') AND trip_id = (
            SELECT min(trip_id) FROM runs
            WHERE date = typical_day('weekday') AND start_seconds >= 8 * 3600 AND end_seconds > start_seconds + 900))
    SELECT a.stop_id, b.stop_id, a.date, clock_text(a.departure_seconds),
        (SELECT arg_max(place_name, (length(place_name), place_name)) FROM places)
    FROM ride a JOIN ride b ON b.departure_seconds > a.departure_seconds AND a.place_id <> b.place_id
    ORDER BY abs(b.departure_seconds - a.departure_seconds - 720), 1, 2, 4 LIMIT 1
"""
API_CALL = """
import statistics, time, gtfsbench
with gtfsbench.Feed({{feed!r}}, sandbox={{sandbox!r}}, model={{model!r}}) as feed:
    stops = feed.sql("FROM stops")
    seconds = []
    for _ in range({calls}):
        started = time.perf_counter()
        {call}
        seconds.append(time.perf_counter() - started)
print("seconds:", statistics.median(seconds))
"""
MCP_CLIENT = """
import anyio, mcp, os, sys
async def main():
    arguments = ["-m", "gtfsbench", "mcp", {feed!r}, "--sandbox", {sandbox!r}]
    async with mcp.Client(mcp.StdioServerParameters(command=sys.executable, args=arguments, env=os.environ)) as client:
        assert not (await client.call_tool("sql", dict(query={count!r}))).is_error
anyio.run(main)
"""


class Job(NamedTuple):
    """The arguments of one Python process. A name in braces is filled from the `Workspace`."""

    arguments: list[str]
    after: str = ""  # the job whose output is `{made}`
    shows: str = ""  # a pattern that the output must have, or else the time would mean nothing
    typed: str = ""  # standard input
    sizes: tuple[str, ...] = tuple(CSV_ROWS)


def command(line, **options):
    return Job(["-m", "gtfsbench", *shlex.split(line)], **options)


def script(text, **options):
    return Job(["-c", text], **options)


def api(call, calls=1, **options):
    return script(API_CALL.format(call=call, calls=calls), **options)


def execute(query, more="--sandbox {sandbox}", **options):
    return command(f'exec {{feed}} --sql "{query}" --json {more}', shows=r'"rows": \[\[(?!0\]|null)', **options)


READ = "import gtfs_kit; feed = gtfs_kit.read_feed({feed!r}, 'km')"
NO_FEED = {"sizes": ("small",)}
SETS = {"gtfs-queries": 2, "gtfs-everyday": 5, "gtfs-hard": 10}  # with their targets
QUESTIONS = "sets generate gtfs-queries"
JOBS = {
    "gtfs-kit read": script(READ),
    "gtfs-kit route statistics": script(
        f"{READ}; feed.compute_route_stats([{{day!r}}.replace('-', '')])", sizes=("large",)
    ),
    "DuckDB read": script("import duckdb; duckdb.read_csv({csv!r}).create('riders')"),
    "first exec": execute(COUNT),
    "exec local": execute(COUNT, "--sandbox local"),
    "exec docker": execute(COUNT, "--sandbox docker"),
    "exec python": command("exec {feed} --python 'result = len(feed.stop_times)' --sandbox {sandbox} --timeout 100"),
    "exec with": execute("SELECT sum(boardings) FROM riders", "--with {csv} --sandbox local"),
    "exec departures": execute("SELECT count(*) FROM departures WHERE date = '{day}' AND stop_id = '{origin}'"),
    "exec route_summary": execute("FROM route_summary('{day}')"),
    "exec journeys": execute(
        "SELECT count(*) FROM journeys(['{origin}'], ['{destination}'], '{day}', depart_after := '{clock}')",
        "--sandbox {sandbox} --timeout 100",
    ),
    "exec map": execute("FROM stops", "--save {out}.html --sandbox {sandbox}"),
    "ask": command("ask {feed} {question} --model {model} --sandbox {sandbox}"),
    "repl": command("repl {feed} --model {model} --sandbox {sandbox}", typed=f"{COUNT};\n", shows="count"),
    "mcp": script(MCP_CLIENT),
    "feed info": command("feed info {feed}"),
    "feed summary": command("feed summary {feed} --out {out}.xlsx"),
    "feed diff": command("feed diff {feed} {next_edition}"),
    "feed trim": command("feed trim {feed} --budget 16000 --out {out}.zip"),
    **{
        f"sets generate {name}": command(f"sets generate {{feed}} --set {name} --count 100 --out {{out}}.jsonl")
        for name in SETS
    },
    "sets audit": command("sets audit {made}.jsonl --feed {feed} --sandbox {sandbox} --timeout 100", after=QUESTIONS),
    "sets show": command("sets show {made}.jsonl", after=QUESTIONS, **NO_FEED),
    "sets export": command("sets export {made}.jsonl --out {out}.xlsx", after=QUESTIONS, **NO_FEED),
    "sets augment": command("sets augment gtfs-spec --out {out}.jsonl", **NO_FEED),
    "sets list": command("sets list", **NO_FEED),
    "run ps": command(
        "run --mode ps --set {made}.jsonl --feed {feed} --model baseline:reference --sandbox {sandbox} --out {out}",
        after=QUESTIONS,
    ),
    "run zs": command(
        "run --mode zs --feed {feed} --budget 16000 --model baseline:constant=1 --sandbox {sandbox} --out {out}"
    ),
    "run mcq": command("run --mode mcq --model baseline:random --out {out}", **NO_FEED),
    "report": command("report {made} --html {out}.html", after="run ps", **NO_FEED),
    "annotate": command("annotate {made} --export {out}.xlsx", after="run mcq", **NO_FEED),
    "rescore": command("rescore {made} --rerun --feed {feed} --sandbox {sandbox}", after="run ps"),
    "verify": command("verify {made} --feed {feed} --sandbox {sandbox}", after="run ps"),
    "recipe export": command("recipe export assisted --out {out}.toml", **NO_FEED),
    "sandbox check": command("sandbox check --sandbox {sandbox}", **NO_FEED),
    "cache": command("cache", **NO_FEED),
    "Feed": script("import gtfsbench; gtfsbench.Feed({feed!r}, sandbox={sandbox!r}).close()"),
    "Feed.info": api("feed.info()"),
    "Feed.sql": api("feed.sql('SELECT count(*) FROM trips')", calls=50),
    "Feed.python": api("feed.python('len(feed.trips)')", calls=50),
    "Feed.ask": api("feed.ask({question!r})"),
    "Feed.summary": api("feed.summary()"),
    "Feed.diff": api("feed.diff({next_edition!r})"),
    "Feed.save": api("feed.save(stops, {out!r} + '.xlsx')"),
    "Feed.trim": api("feed.trim(16000, {out!r} + '.zip')"),
    "gtfsbench.run": api("gtfsbench.run('mcq', model='baseline:random', out={out!r})", **NO_FEED),
    "Results.frame": api("gtfsbench.Results({made!r}).frame()", after="run ps", **NO_FEED),
}


class Target(NamedTuple):
    """A job may take at most `limit` times as much as another. Each job is given with its size."""

    job: tuple[str, str]
    other: tuple[str, str]
    limit: float
    measure: str = "seconds"


TARGETS = [
    Target(("first exec", "tenfold"), ("gtfs-kit read", "tenfold"), 0.5),
    Target(("first exec", "tenfold"), ("gtfs-kit read", "tenfold"), 0.5, "megabytes"),
    Target(("exec docker", "large"), ("exec local", "large"), 1.5),
    Target(("feed summary", "large"), ("gtfs-kit read", "large"), 2),
    *(Target((f"sets generate {name}", "large"), ("gtfs-kit read", "large"), limit) for name, limit in SETS.items()),
    Target(("feed diff", "tenfold"), ("feed diff", "large"), 11),
    # A fifth of the 1.4 reads that this ride once took.
    Target(("exec journeys", "tenfold"), ("gtfs-kit read", "tenfold"), 0.28),
    Target(("exec with", "tenfold"), ("DuckDB read", "tenfold"), 3),
    Target(("exec with", "tenfold"), ("DuckDB read", "tenfold"), 3, "megabytes"),
]
GROWTH = [
    Target((name, "tenfold"), (name, "large"), 11 if name.endswith("diff") else 10, measure)
    for name in JOBS
    if not name.startswith(("gtfs-kit", "DuckDB"))
    for measure in ("seconds", "megabytes")
]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


class JobFailed(Exception):
    """A process ended in an error, or did not print what it should."""


def copy_feed(source, target, copies, *, next_edition=False):
    """Copy a zip with its routes and trips repeated. The next edition has new ids, and lacks every 20th trip."""
    renamed = ("route_id", "trip_id", "block_id", "route_short_name")
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        tables = {name: io.StringIO(old.read(name).decode("utf-8-sig"), newline="") for name in old.namelist()}
        dropped = {row["trip_id"] for row in list(csv.DictReader(tables["trips.txt"]))[::20] if next_edition}
        for name, text in tables.items():
            text.seek(0)
            rows, block = csv.DictReader(text), io.StringIO()
            if not {"route_id", "trip_id"} & set(rows.fieldnames or ()):
                new.writestr(name, old.read(name))
                continue
            # A bell stands where each copy puts its own suffix.
            marks = {key: "\a" + "n" * (next_edition and key.endswith("_id")) for key in renamed}
            csv.writer(block).writerows(
                [cell and cell + marks.get(key, "") for key, cell in row.items()]
                for row in rows
                if row.get("trip_id") not in dropped
            )
            with new.open(name, "w", force_zip64=True) as file:
                file.write(f"{','.join(rows.fieldnames)}\r\n".encode())
                for copy in range(copies):
                    file.write(block.getvalue().replace("\a", f"-{copy}" if copy else "").encode())


def write_riders(target, rows):
    """Write a sheet of boardings, with dates, ids, counts, money and text."""
    draw = random.Random(0)
    days = [datetime.date(2025, 1, 1) + datetime.timedelta(day) for day in range(365)]
    with target.open("w") as file:
        file.write("date,route_id,stop_id,boardings,revenue,weather\n")
        for _ in range(rows):
            ids, money = f"{draw.randrange(100)},{draw.randrange(2000)}", draw.randrange(100_000) / 100
            weather = draw.choice(("dry", "light rain"))
            file.write(f"{draw.choice(days)},{ids},{draw.randrange(500)},{money},{weather}\n")


def orphans_usage():
    """Yield the resource usage of the sandbox's forks, which a command kills without waiting for them."""
    time.sleep(0.1)
    with contextlib.suppress(ChildProcessError):
        while (child := os.wait4(-1, os.WNOHANG))[0]:
            yield child[2]


class Workspace:
    """The inputs, outputs and cache of one size. Each input is made when a job first needs it."""

    count, model = COUNT, MODEL

    def __init__(self, folder, inputs, size, source, sandbox):
        self.folder, self.size, self.source, self.sandbox = folder, size, source, sandbox
        self.inputs = inputs / f"{size}-{hashlib.sha256(Path(source).read_bytes()).hexdigest()[:8]}"
        self.done = set()
        self.environment = os.environ | {"GTFSBENCH_CACHE": str(folder / "cache"), "XDG_STATE_HOME": str(folder)}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)  # both sides run from bytecode, as once installed

    def __getitem__(self, name):
        return (
            self.facts[name] if name in ("origin", "destination", "day", "clock", "question") else getattr(self, name)
        )

    @cached_property
    def feed(self):
        return self._loaded("feed.zip")

    @cached_property
    def next_edition(self):
        return self._loaded("next.zip", next_edition=True)

    @cached_property
    def csv(self):
        return self._input("riders.csv", write_riders, rows=CSV_ROWS[self.size])

    @cached_property
    def facts(self):
        query = ["exec", self.feed, "--sql", FACTS, "--sandbox", self.sandbox, "--timeout", "100", "--json"]
        [(origin, destination, day, clock, name)] = json.loads(self._spawn(["-m", "gtfsbench", *query])[1])["rows"]
        question = f'How many trips call at "{name[0]}{name[2]}{name[1]}{name[3:]}"?'  # with a slip in the name
        return {"origin": origin, "destination": destination, "day": day, "clock": clock, "question": question}

    def _loaded(self, name, **options):
        path = self._input(name, copy_feed, source=self.source, copies=10 if self.size == "tenfold" else 1, **options)
        self._spawn(["-m", "gtfsbench", "exec", path, "--sql", COUNT, "--sandbox", self.sandbox])
        return path

    def _input(self, name, write, **options):
        """Return the path of an input, and write it first if it is missing."""
        if not (path := self.inputs / name).exists():
            self.inputs.mkdir(parents=True, exist_ok=True)
            # Another process writes it, since each child of this one would inherit its peak of memory.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write, target=path.with_suffix(".part"), **options).result()
            path.with_suffix(".part").rename(path)
        return str(path)

    def run(self, name):
        """Run a job once, and return what it cost."""
        job = JOBS[name]
        if job.after and job.after not in self.done:
            self.run(job.after)
        self.out, self.made = (str(self.folder / "out" / each.replace(" ", "-") / "file") for each in (name, job.after))
        shutil.rmtree(Path(self.out).parent, ignore_errors=True)
        Path(self.out).parent.mkdir(parents=True)
        arguments = [argument.format_map(self) for argument in job.arguments]
        cache = self.folder / ("empty" if name == "first exec" else "cache")
        before = set(cache.glob("*/*"))
        cost, output = self._spawn(arguments, job.typed, GTFSBENCH_CACHE=str(cache))
        for entry in set(cache.glob("*/*")) - before - {cache / "feeds" / "seen"}:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        if not re.search(job.shows, output):
            raise JobFailed(f"it printed {output[:200]!r}")
        self.done.add(name)
        call = re.search(r"^seconds: (\S+)\n\Z", output, re.MULTILINE)
        return cost._replace(seconds=float(call[1])) if call else cost

    def _spawn(self, arguments, typed="", **variables):
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            started = time.perf_counter()
            streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": errors}
            process = subprocess.Popen([sys.executable, *arguments], env=self.environment | variables, **streams)
            with process.stdin:
                process.stdin.write(typed.encode())
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            usages = [usage, *orphans_usage()]
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                raise JobFailed((output.read() + errors.read()).strip()[-300:])
            megabytes = max(each.ru_maxrss for each in usages) * 1024 / 1e6
            return Cost(seconds, sum(each.ru_utime + each.ru_stime for each in usages), megabytes), output.read()


def show_ratios(title, targets, costs):
    """Print the ratio of each target whose two jobs were timed, and return whether all were met."""
    timed = [target for target in targets if target.job in costs and target.other in costs]
    ratios = [getattr(costs[job], measure) / getattr(costs[other], measure) for job, other, _, measure in timed]
    if timed:
        print(f"\n{title}")
    for (job, other, limit, measure), ratio in zip(timed, ratios, strict=True):
        words = f"{job[0]} ({job[1]}) / {other[0]} ({other[1]}), {measure}"
        print(f"{words:<88}{ratio:7.2f}   at most {limit:<5}{'met' if ratio <= limit else 'MISSED'}")
    return all(ratio <= target.limit for target, ratio in zip(timed, ratios, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("large", type=Path, metavar="LARGE.zip")
    parser.add_argument("--small", type=Path, metavar="SMALL.zip", help="default: the demo feed")
    parser.add_argument("--jobs", nargs="+", default=["*"], metavar="PATTERN", help=f"any of: {', '.join(JOBS)}")
    parser.add_argument("--sizes", nargs="+", choices=CSV_ROWS, default=list(CSV_ROWS))
    parser.add_argument("--targets", action="store_true", help="run only the jobs and sizes that the targets need")
    parser.add_argument("--inputs", type=Path, metavar="DIR", help="keep the enlarged feeds here, and reuse them")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--sandbox", choices=["auto", "docker", "local"], default="local")
    options = parser.parse_args()
    if unknown := [pattern for pattern in options.jobs if not any(fnmatchcase(name, pattern) for name in JOBS)]:
        parser.error(f"no job is called '{unknown[0]}'")
    names = [name for name in JOBS if any(fnmatchcase(name, pattern) for pattern in options.jobs)]
    needed = {each for target in TARGETS for each in target[:2]}

    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1)
    costs, has_failed = {}, False
    print(f"{'job':<30}{'size':<9}{'seconds':>9}{'CPU':>8}{'MB':>7}")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            small = options.small or shutil.make_archive(f"{scratch}/demo", "zip", DEMO)
            source, inputs = small if size == "small" else options.large, options.inputs or Path(scratch)
            workspace = Workspace(Path(scratch), inputs.absolute(), size, source, options.sandbox)
            for name in names:
                if size not in JOBS[name].sizes or (options.targets and (name, size) not in needed):
                    continue
                try:
                    repeats = [workspace.run(name) for _ in range(options.repeats)]
                except JobFailed as error:
                    has_failed = True
                    print(f"{name:<30}{size:<9}FAILED: {error}", flush=True)
                    continue
                costs[name, size] = cost = Cost(*map(statistics.median, zip(*repeats, strict=True)))
                print(f"{name:<30}{size:<9}{cost.seconds:9.3f}{cost.cpu_seconds:8.2f}{cost.megabytes:7.0f}", flush=True)
    met = [show_ratios("Targets", TARGETS, costs), show_ratios("Growth at ten times the size", GROWTH, costs)]
    sys.exit(has_failed or not all(met))


if __name__ == "__main__":
    main()
