"""A feed as plain Python objects, read from its text files. It shares no code with the references or the loader."""

import csv
import datetime as dt
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple
from zoneinfo import ZoneInfo

NEVER = math.inf


class Call(NamedTuple):
    stop: str
    place: str
    arr: int
    dep: int
    picks_up: bool
    sets_down: bool


@dataclass(frozen=True, eq=False)
class Run:
    trip: str
    route: str
    direction: str
    block: str
    calls: tuple

    start = property(lambda self: self.calls[0].dep)
    end = property(lambda self: self.calls[-1].arr)
    duration = property(lambda self: self.end - self.start)
    origin = property(lambda self: self.calls[0].place)
    terminus = property(lambda self: self.calls[-1].place)
    pattern = property(lambda self: tuple(call.place for call in self.calls))

    @cached_property
    def departures(self):
        """By position."""
        return {i: c for i, (c, after) in enumerate(pairwise(self.calls)) if c.picks_up and after.place != c.place}

    @cached_property
    def arrivals(self):
        return {i: call for i, call in enumerate(self.calls) if i and call.sets_down}

    def rides(self, origin=None):
        """Each as its departure and its arrival, at different places."""
        for i, x in self.departures.items():
            if origin in (None, x.place):
                yield from ((x, y) for j, y in self.arrivals.items() if j > i and y.place != x.place)

    def shifted(self, seconds):
        return replace(self, calls=tuple(c._replace(arr=c.arr + seconds, dep=c.dep + seconds) for c in self.calls))


class PlainFeed:
    def __init__(self, folder):
        self.folder = folder
        self.stops = {stop["stop_id"]: stop for stop in self.table("stops")}
        self.zone = ZoneInfo(self.table("agency")[0]["agency_timezone"])
        self.table, self.runs, self.near = cache(self.table), cache(self.runs), cache(self.near)

    def table(self, name):
        path = self.folder / f"{name}.txt"
        if not path.exists():
            return []
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            rows = csv.DictReader(file, restval="")
            return [defaultdict(str, {key.strip(): value.strip() for key, value in row.items() if key}) for row in rows]

    def place(self, stop):
        return self.stops[stop]["parent_station"] or stop

    def metres(self, one, other):
        """From the chord between the two points."""
        points = []
        for stop in (one, other):
            lat, lon = (math.radians(float(self.stops[stop][name])) for name in ("stop_lat", "stop_lon"))
            points.append((math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)))
        return 2 * 6371000 * math.asin(math.dist(*points) / 2)

    def near(self, stop, walk):
        """The served stops of the same place or within the distance."""
        lat = self.latitudes[stop]
        return [
            other
            for other, other_lat in self.latitudes.items()
            if self.place(other) == self.place(stop)
            or (abs(lat - other_lat) < 0.01 and self.metres(stop, other) <= walk)
        ]

    @cached_property
    def latitudes(self):
        return {c.stop: float(self.stops[c.stop]["stop_lat"]) for calls in self.timings.values() for c in calls}

    @cached_property
    def timings(self):
        """The calls of each trip that has times at both ends."""
        timings = {}
        for trip, rows in grouped((row["trip_id"], row) for row in self.table("stop_times")).items():
            rows.sort(key=lambda row: int(row["stop_sequence"]))
            times = [(seconds(row["arrival_time"]), seconds(row["departure_time"])) for row in rows]
            if None in (*times[0], *times[-1]) or any(row["stop_id"] not in self.stops for row in rows):
                continue
            for i, j in pairwise([i for i, pair in enumerate(times) if None not in pair]):
                for k in range(i + 1, j):
                    times[k] = (times[i][1] + (times[j][0] - times[i][1]) * (k - i) // (j - i),) * 2
            timings[trip] = tuple(
                Call(r["stop_id"], self.place(r["stop_id"]), *pair, r["pickup_type"] != "1", r["drop_off_type"] != "1")
                for r, pair in zip(rows, times, strict=True)
            )
        return timings

    def runs(self, day, *routes):
        """The runs of a service date, on these routes or on all, by start and then by trip."""
        if routes:
            return [run for run in self.runs(day) if run.route in routes]
        text, weekday = f"{day:%Y%m%d}", f"{day:%A}".lower()
        active = {
            row["service_id"]
            for row in self.table("calendar")
            if row[weekday] == "1" and row["start_date"] <= text <= row["end_date"]
        }
        for row in self.table("calendar_dates"):
            if row["date"] == text:
                (active.add if row["exception_type"] == "1" else active.discard)(row["service_id"])
        periods = grouped((row["trip_id"], row) for row in self.table("frequencies"))
        found = {}
        for trip in sorted(self.table("trips"), key=lambda trip: trip["trip_id"]):
            name = trip["trip_id"]
            if trip["service_id"] in active and name in self.timings:
                run = Run(name, trip["route_id"], trip["direction_id"], trip["block_id"], self.timings[name])
                copies = [
                    run.shifted(start - run.start)
                    for row in periods[name]
                    for start in range(seconds(row["start_time"]), seconds(row["end_time"]), int(row["headway_secs"]))
                ]
                for copy in copies or [run]:
                    found.setdefault((copy.route, *((c.stop, c.arr, c.dep) for c in copy.calls)), copy)
        return sorted(found.values(), key=lambda run: (run.start, run.trip))

    def blocks(self, day):
        return list(grouped((run.block, run) for run in self.runs(day) if run.block).values())

    def moment(self, day, time):
        """What a wall clock shows, as seconds since 1970."""
        return int((dt.datetime.combine(day, dt.time(), self.zone) + dt.timedelta(seconds=time)).timestamp())

    def runs_around(self, day):
        """The runs that can touch this calendar date or the next, with times as seconds since 1970."""
        days = [day + dt.timedelta(offset) for offset in range(-4, 3)]
        return [run.shifted(self.moment(other, 43200) - 43200) for other in days for run in self.runs(other)]

    def arrivals_by_rides(self, runs, origin, leave, until, values):
        """For one ride at most, two, three and four: the earliest arrival at each place."""
        ready = {stop: leave for stop in self.latitudes if self.place(stop) == origin}
        runs = [run for run in runs if run.end >= leave and run.start < until]
        at_stops, results = {}, []
        for _ in range(4):
            for run in runs:
                aboard = next((i for i, c in run.departures.items() if c.dep >= ready.get(c.stop, NEVER)), NEVER)
                for i, call in run.arrivals.items():
                    if i > aboard and call.arr < at_stops.get(call.stop, until):
                        at_stops[call.stop] = call.arr
            for stop, time in at_stops.items():
                for other in self.near(stop, values.walk):
                    ready[other] = min(ready.get(other, NEVER), time + 60 * values.change)
            results.append(least((self.place(stop), t) for stop, t in at_stops.items() if self.place(stop) != origin))
        return results

    def reach(self, runs, values, origin=None):
        """The earliest arrival at each place, within the question's period."""
        return self.arrivals_by_rides(runs, origin or values.a, values.since, values.until, values)[-1]


def seconds(text):
    return sum(int(part) * 60**power for power, part in enumerate(reversed(text.split(":")))) if text else None


def clock(time):
    return f"{time // 3600:02d}:{time // 60 % 60:02d}:{time % 60:02d}"


def grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def least(pairs):
    return {key: min(values) for key, values in grouped(pairs).items()}


def top(scores):
    """The key with the highest score, and the lowest such key."""
    return max(sorted(scores), key=scores.get)


def departures(runs, since=-NEVER, until=NEVER):
    """Each as its run, its call and the next place."""
    return [(r, c, r.calls[i + 1].place) for r in runs for i, c in r.departures.items() if since <= c.dep < until]


def longest_wait(times, since, until):
    return max(b - a for a, b in pairwise([since, *sorted(t for t in times if since <= t < until), until]))


def hop_medians(runs):
    hops = (((x.place, y.place), y.arr - x.dep) for run in runs for x, y in pairwise(run.calls) if x.place != y.place)
    return {pair: median_low(times) for pair, times in grouped(hops).items()}


def levels(spans, *edges):
    """Between each two moments at which a span begins or ends: how long that is, and how many spans cover it."""
    moments = sorted({*edges, *(moment for span in spans for moment in span)})
    return [(b - a, sum(start <= a < end for start, end in spans)) for a, b in pairwise(moments)]


def longest_spell(steps, holds):
    best = spell = 0
    for length, level in steps:
        spell = spell + length if holds(level) else 0
        best = max(best, spell)
    return best
