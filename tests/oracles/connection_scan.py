"""A journey planner by connection scan, to check the SQL against. It reads the published files and shares no code.

It follows the rules of docs/views.md. It needs every stop time filled in, and ignores changes of the clocks.
"""

import csv
import math
from bisect import bisect_left
from collections import defaultdict
from datetime import timedelta
from itertools import combinations, groupby, pairwise, product, starmap
from operator import itemgetter
from typing import NamedTuple

NEVER = 1000  # rides
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Hop(NamedTuple):
    """One run's move from a stop to its next."""

    departure: int
    arrival: int
    position: int
    run: int
    here: str
    there: str
    can_board: bool
    can_alight: bool
    trip: str


class Run(NamedTuple):
    number: int
    trip: str
    calls: list
    starts: int
    ends: int


def seconds(clock):
    hours, minutes, rest = map(int, clock.split(":"))
    return hours * 3600 + minutes * 60 + rest


def metres(a, b):
    """By the chord between the two points, on a sphere."""
    return 2 * 6371008.8 * math.asin(math.dist(a, b) / 2)


def on_sphere(stop):
    lat, lon = math.radians(float(stop["stop_lat"])), math.radians(float(stop["stop_lon"]))
    return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)


def _picks_up(call):
    return call["pickup_type"] != "1"


def _is_forwards(a, b):
    return seconds(a["departure_time"]) <= seconds(b["arrival_time"])


class Network:
    """The runs of any date that are under way in some hours of a day. With `sign` -1, time runs backwards."""

    def __init__(self, folder, day, max_walk=400, sign=1, hours=(-24, 36)):
        def table(name):
            if not (folder / f"{name}.txt").exists():
                return []
            with (folder / f"{name}.txt").open(encoding="utf-8-sig") as file:
                return [defaultdict(str, row) for row in csv.DictReader(file)]

        self.sign, self.max_walk = sign, max_walk
        stops = {stop["stop_id"]: stop for stop in table("stops")}
        self.place = {
            key: stop["parent_station"] if stop["parent_station"] in stops else key
            for key, stop in stops.items()
            if stop["location_type"] in ("", "0")
        }
        self._platforms = defaultdict(list)
        for stop, place in self.place.items():
            self._platforms[place].append(stop)
        self.position = {key: on_sphere(stops[key]) for key in self.place}
        trips = {trip["trip_id"]: trip for trip in table("trips")}
        self.route = {key: trip["route_id"] for key, trip in trips.items()}
        calls = defaultdict(dict)
        for call in table("stop_times"):
            calls[call["trip_id"]].setdefault(int(call["stop_sequence"]), call)
        self._calls = {trip: [call for _, call in sorted(found.items())] for trip, found in calls.items()}
        for a, b in (pair for ordered in self._calls.values() for pair in pairwise(ordered)):
            a["leaves_place"] = b["enters_place"] = self.place[a["stop_id"]] != self.place[b["stop_id"]]
        self.rules, self._in_seat = defaultdict(list), {}
        for rule in table("transfers"):
            if rule["transfer_type"] in ("4", "5"):
                self._in_seat[rule["from_trip_id"], rule["to_trip_id"]] = rule["transfer_type"] == "4"
            for a in self.platforms(rule["from_stop_id"] or self._calls[rule["from_trip_id"]][-1]["stop_id"]):
                for b in self.platforms(rule["to_stop_id"] or self._calls[rule["to_trip_id"]][0]["stop_id"]):
                    self.rules[a, b] += [rule] * (rule["transfer_type"] != "5")
        ends = [f"{end}_{kind}_id" for end in ("from", "to") for kind in ("route", "trip")]
        self.by_trip = any(rule[column] for rules in self.rules.values() for rule in rules for column in ends)
        self.near, self._changes, self._walks = {}, {}, {}
        self._runs = []
        self.hops = sorted(self._hops(table, trips, day, hours))
        # For a run's first hop, the last hops of the runs from which a rider may stay aboard.
        self._before, self.through = defaultdict(list), list(self._through_runs(trips, table("frequencies")))
        for a, b in self.through:
            last, first = (a.number, sign * (len(a.calls) - 2)), (b.number, 0)
            self._before[(first, last)[::sign][0]].append((first, last)[::sign][1])

    def platforms(self, place):
        return [place] if place in self.place else self._platforms[place]

    def _hops(self, table, trips, day, hours):
        starts = defaultdict(set)
        for period in table("frequencies"):
            span = seconds(period["start_time"]), seconds(period["end_time"]), int(period["headway_secs"])
            starts[period["trip_id"]].update(range(*span))
        run = 0
        for days in (-2, -1, 0, 1):
            date = day + timedelta(days)
            stamp = f"{date:%Y%m%d}"
            weekly = (row for row in table("calendar") if row["start_date"] <= stamp <= row["end_date"])
            services = {row["service_id"] for row in weekly if row[WEEKDAYS[date.weekday()]] == "1"}
            for row in table("calendar_dates"):
                if row["date"] == stamp:
                    (services.add if row["exception_type"] == "1" else services.discard)(row["service_id"])
            for trip in (trip for trip in self._calls if trips[trip]["service_id"] in services):
                ordered = self._calls[trip]
                first, last = seconds(ordered[0]["departure_time"]), seconds(ordered[-1]["arrival_time"])
                for start in starts.get(trip) or [first]:
                    shift, run = start - first + 86400 * days, run + 1
                    if last + shift < hours[0] * 3600 or first + shift > hours[1] * 3600:
                        continue
                    if all(_is_forwards(*pair) for pair in pairwise(ordered)):
                        self._runs.append(Run(run, trip, ordered, first + shift, last + shift))
                        yield from self._hops_of_run(trip, run, ordered, shift)
                        continue
                    # Where the times go back, each ride that arrives after it leaves is a run of its own.
                    for pair in combinations(ordered, 2):
                        if _is_forwards(*pair) and first <= last:
                            yield from self._hops_of_run(trip, run := run + 1, pair, shift)

    def _through_runs(self, trips, periods):
        """Yield the pairs of runs between which a rider may stay aboard."""
        linked = {trip for pair, stays in self._in_seat.items() for trip in pair if stays}
        entered = {trip for (_, trip), stays in self._in_seat.items() if stays}
        groups, frequent = defaultdict(list), {period["trip_id"] for period in periods}
        carrying = entered | {trip for trip, calls in self._calls.items() if any(map(_picks_up, calls[:-1]))}
        for run in (run for run in self._runs if run.trip not in frequent):
            groups[trips[run.trip]["block_id"]].append(run)
        groups[""] = [run for run in self._runs if run.trip in linked]
        for block, runs in groups.items():
            for a, b in product(runs, runs):
                if not block:
                    stays, longest = self._in_seat.get((a.trip, b.trip)), 12 * 3600
                else:
                    end, start = a.calls[-1], b.calls[0]
                    meet = self.place[end["stop_id"]] == self.place[start["stop_id"]]
                    is_closed = end["drop_off_type"] == "1" or (b.trip in carrying and not _picks_up(start))
                    meet &= a.trip in carrying
                    stays, longest = meet and is_closed and self._in_seat.get((a.trip, b.trip), True), 3600
                if stays and a != b and 0 <= b.starts - a.ends <= longest:
                    yield a, b

    def _hops_of_run(self, trip, run, calls, shift):
        for position, (a, b) in enumerate(pairwise(calls)):
            on, off = a["leaves_place"] and _picks_up(a), b["enters_place"] and b["drop_off_type"] != "1"
            leaves, arrives = seconds(a["departure_time"]) + shift, seconds(b["arrival_time"]) + shift
            if self.sign == 1:
                yield Hop(leaves, arrives, position, run, a["stop_id"], b["stop_id"], on, off, trip)
            else:
                yield Hop(-arrives, -leaves, -position, run, b["stop_id"], a["stop_id"], off, on, trip)

    def change(self, a, b, first=None, second=None, on_foot=False):
        """The seconds from one stop to another between two trips, or at an end of the journey. None if forbidden."""
        if (key := (a, b, first, second, on_foot)) not in self._changes:
            if self.sign == -1:
                a, b, first, second = b, a, second, first
            self._changes[key] = self._change(a, b, first, second, on_foot)
        return self._changes[key]

    def _change(self, a, b, first, second, on_foot):
        distance, together = metres(self.position[a], self.position[b]), self.place[a] == self.place[b]
        walk = 0 if a == b else max(math.ceil(distance / 1.2), 120 if together else 0)
        fitting = []
        for rule in () if on_foot else self.rules.get((a, b), ()):
            named = []
            for end, trip in (("from", first), ("to", second)):
                if rule[f"{end}_trip_id"]:
                    named.append("trip" if rule[f"{end}_trip_id"] == trip else None)
                elif rule[f"{end}_route_id"]:
                    named.append("route" if rule[f"{end}_route_id"] == self.route.get(trip) else None)
            if None not in named:
                platforms = (rule["from_stop_id"] == a) + (rule["to_stop_id"] == b)
                kind, least = int(rule["transfer_type"] or 0), int(rule["min_transfer_time"] or -1)
                fitting.append((named.count("trip"), named.count("route"), platforms, kind == 3, least, kind))
        if not fitting:
            return walk if together or (self.max_walk and distance <= self.max_walk) else None
        *_, forbidden, least, kind = max(fitting)
        return None if forbidden else 0 if kind in (1, 4) else least if least >= 0 else walk

    def neighbours(self, stop):
        if stop not in self.near:
            here, reach = self.position[stop], self.max_walk / 6_300_000
            near = (other for other, there in self.position.items() if math.dist(here, there) <= reach)
            ruled = (pair[:: self.sign][1] for pair in self.rules if pair[:: self.sign][0] == stop)
            self.near[stop] = {*near, *ruled, *self.platforms(self.place[stop])}
        return self.near[stop]

    def walks(self, stop, place=None):
        if stop not in self._walks:
            walks = ((to, self.change(stop, to, on_foot=True)) for to in self.neighbours(stop))
            self._walks[stop] = [(to, walk) for to, walk in walks if walk is not None]
        return [walk for walk in self._walks[stop] if place in (None, self.place[walk[0]])]

    def arrivals(self, origin, start, deadline, only=None):
        """Return the earliest arrival at each place, or `only` at one, for each number of rides that gains time."""
        found, stops = defaultdict(dict), self._scan(origin, start, deadline)
        for stop, time, rides in stops:
            for to, walk in self.walks(stop, only):
                if time + walk <= found[self.place[to]].get(rides, deadline):
                    found[self.place[to]][rides] = time + walk
        return found

    def _scan(self, origin, start, deadline):
        """Return each stop at which one can stand, with the time and the rides taken."""
        reached = [(stop, start, 0) for stop in self.platforms(origin)]
        aboard, alighted = {}, defaultdict(list)
        # For each stop: from when, after how many rides, and if rules name trips also from which stop and trip.
        waiting = defaultdict(list)
        for stop, _, _ in reached:
            for to, walk in self.walks(stop):
                waiting[to].append((start + walk, 0, None, None))

        def ride(departure, arrival, position, run, here, there, can_board, can_alight, trip):
            """Work out the fewest rides with which one can be on this hop. Return whether that is news."""
            rides = aboard.get((run, position - 1), NEVER)
            for hop in self._before.get((run, position), ()):
                rides = min(rides, aboard.get(hop, NEVER) + 1)
            trip = trip if self.by_trip else None
            for time, before, stop, other in waiting[here] if can_board else ():
                if before + 1 < rides and time <= departure:
                    change = self.change(stop, here, other, trip) if other else 0
                    rides = before + 1 if change is not None and time + change <= departure else rides
            if rides >= aboard.get((run, position), NEVER):
                return False
            aboard[run, position] = rides
            for time, before in alighted[there, trip]:
                if time <= arrival and before <= rides:
                    return True
            if can_alight:
                alighted[there, trip].append((arrival, rides))
                reached.append((there, arrival, rides))
                for stop in self.neighbours(there):
                    if (change := 0 if trip else self.change(there, stop)) is not None:
                        waiting[stop].append((arrival + change, rides, there, trip))
            return True

        window = self.hops[bisect_left(self.hops, (start,)) : bisect_left(self.hops, (deadline + 1,))]
        for (departure, arrival), group in groupby(window, itemgetter(0, 1)):
            hops = list(group)
            # Hops that take no time can lead to each other in any order.
            while sum(starmap(ride, hops)) and departure == arrival:
                pass
        return reached

    def best(self, origin, destination, start, deadline):
        """Return the earliest arrival for each number of transfers that beats all with fewer."""
        best = {}
        for rides, time in sorted(self.arrivals(origin, start, deadline, destination)[destination].items()):
            if time < min(best.values(), default=math.inf):
                best[max(rides - 1, 0)] = time
        return best
