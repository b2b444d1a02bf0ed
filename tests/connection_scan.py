"""A journey planner by connection scan, to check the SQL against. It reads the published files and shares no code.

It follows the rules of docs/journeys.md. It needs every stop time filled in, and ignores changes of the clocks.
"""

import csv
import math
from bisect import bisect_left
from collections import defaultdict
from datetime import timedelta
from itertools import groupby, pairwise
from typing import NamedTuple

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


def seconds(clock):
    hours, minutes, rest = map(int, clock.split(":"))
    return hours * 3600 + minutes * 60 + rest


def metres(a, b):
    """By the chord between the two points, on a sphere."""
    return 2 * 6371008.8 * math.asin(math.dist(a, b) / 2)


def on_sphere(stop):
    lat, lon = math.radians(float(stop["stop_lat"])), math.radians(float(stop["stop_lon"]))
    return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)


class Network:
    """The runs of a day and of the days around it. With `sign` -1, time and every ride run backwards."""

    def __init__(self, folder, day, max_walk=400, sign=1):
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
        self.position = {key: on_sphere(stops[key]) for key in self.place}
        trips = {trip["trip_id"]: trip for trip in table("trips")}
        self.route = {key: trip["route_id"] for key, trip in trips.items()}
        self.rules = defaultdict(list)
        for rule in table("transfers"):
            for a in self.platforms(rule["from_stop_id"]):
                for b in self.platforms(rule["to_stop_id"]):
                    self.rules[a, b] += [rule] * (rule["transfer_type"] != "5")
        ends = [f"{end}_{kind}_id" for end in ("from", "to") for kind in ("route", "trip")]
        self.by_trip = any(rule[column] for rules in self.rules.values() for rule in rules for column in ends)
        self.near, self._changes = {}, {}
        self.hops = sorted(self._hops(table, trips, day))

    def platforms(self, place):
        return [stop for stop, station in self.place.items() if place in (stop, station)]

    def _hops(self, table, trips, day):
        calls, starts = defaultdict(dict), defaultdict(set)
        for call in table("stop_times"):
            calls[call["trip_id"]].setdefault(int(call["stop_sequence"]), call)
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
            for trip in (trip for trip in calls if trips[trip]["service_id"] in services):
                ordered = [call for _, call in sorted(calls[trip].items())]
                first = seconds(ordered[0]["departure_time"])
                for start in starts.get(trip) or [first]:
                    shift, run = start - first + 86400 * days, run + 1
                    if seconds(ordered[-1]["arrival_time"]) + shift > -86400 and first + shift < 129600:
                        yield from self._hops_of_run(trip, run, ordered, shift)

    def _hops_of_run(self, trip, run, calls, shift):
        for position, (a, b) in enumerate(pairwise(calls)):
            moves = self.place[a["stop_id"]] != self.place[b["stop_id"]]
            on, off = moves and a["pickup_type"] != "1", moves and b["drop_off_type"] != "1"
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
        if a == b and on_foot:
            return 0
        distance, together = metres(self.position[a], self.position[b]), self.place[a] == self.place[b]
        walk = 0 if a == b else max(math.ceil(distance / 1.2), 120 if together else 0)
        fitting = []
        for rule in self.rules.get((a, b), ()):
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
        return None if forbidden else 0 if kind in (1, 4) and not on_foot else least if least >= 0 else walk

    def neighbours(self, stop):
        if stop not in self.near:
            here = self.position[stop]
            self.near[stop] = [
                other
                for other, there in self.position.items()
                if math.dist(here, there) * 6_300_000 <= self.max_walk
                or self.place[other] == self.place[stop]
                or (stop, other)[:: self.sign] in self.rules
            ]
        return self.near[stop]

    def walks(self, stop):
        return [(to, walk) for to in self.neighbours(stop) if (walk := self.change(stop, to, on_foot=True)) is not None]

    def arrivals(self, origin, start, deadline):
        """Return, for each place and number of rides, the earliest arrival of the journeys that no other beats."""
        found, at_start = defaultdict(dict), {}

        def arrive(stop, time, rides):
            for to, walk in self.walks(stop):
                if time + walk <= min(deadline, found[self.place[to]].get(rides, deadline)):
                    found[self.place[to]][rides] = time + walk
                if not rides:
                    at_start[to] = min(time + walk, at_start.get(to, math.inf))

        for stop in self.platforms(origin):
            arrive(stop, start, 0)
        aboard, alighted, waiting = {}, defaultdict(list), defaultdict(list)

        def ride(hop):
            """Work out the fewest rides with which one can be on this hop. Return whether that is news."""
            rides = aboard.get((hop.run, hop.position - 1), math.inf)
            trip = hop.trip if self.by_trip else None
            if hop.can_board and rides > 1:
                if at_start.get(hop.here, math.inf) <= hop.departure:
                    rides = 1
                for time, before, stop, other in waiting.get(hop.here, ()):
                    if before + 1 < rides and time <= hop.departure:
                        change = self.change(stop, hop.here, other, trip)
                        rides = before + 1 if change is not None and time + change <= hop.departure else rides
            if rides >= aboard.get((hop.run, hop.position), math.inf):
                return False
            aboard[hop.run, hop.position] = rides
            earlier = alighted[hop.there, trip]
            if hop.can_alight and not any(time <= hop.arrival and n <= rides for time, n in earlier):
                earlier.append((hop.arrival, rides))
                arrive(hop.there, hop.arrival, rides)
                for stop in self.neighbours(hop.there):
                    waiting[stop].append((hop.arrival, rides, hop.there, trip))
            return True

        window = self.hops[bisect_left(self.hops, (start,)) : bisect_left(self.hops, (deadline + 1,))]
        for (departure, arrival), group in groupby(window, lambda hop: hop[:2]):
            hops = list(group)
            # Hops that take no time can lead to each other in any order.
            while sum(map(ride, hops)) and departure == arrival:
                pass
        return found

    def best(self, origin, destination, start, deadline):
        """Return the earliest arrival for each number of transfers that beats all with fewer."""
        best = {}
        for rides, time in sorted(self.arrivals(origin, start, deadline)[destination].items()):
            if time < min(best.values(), default=math.inf):
                best[max(rides - 1, 0)] = time
        return best
