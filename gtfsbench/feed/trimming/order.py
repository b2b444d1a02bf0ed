"""Put a feed's trips in the order in which a trim takes them.

Every trim takes the first trips of this order. It depends on the seed, but not on the budget or the tokenizer, so a
larger trim always holds the trips of a smaller one.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import zip_longest

from gtfsbench.feed.trimming.candidates import TripGroup
from gtfsbench.feed.trimming.text_tables import FeedText
from gtfsbench.feed.write import render_file

_SEVERAL_ROUTES = 3
_TRIPS_BEFORE_NEXT_ROUTE = 4
# A trim stops at the first trip that does not fit, so a long trip can leave much of a budget unused. It therefore waits
# behind shorter ones until it would add at most this share to the feed. A trip that brings variety may add more.
_STEP, _STEP_FOR_VARIETY = 0.1, 0.5


class Contents:
    """What the trips that were taken so far have brought into the feed, and an estimate of its size."""

    def __init__(self, source: FeedText, *, with_shapes: bool, with_exceptions: bool) -> None:
        self._row = {}  # by table, the characters of a typical row
        for table in ("trips", "stop_times", "stops", "routes", "calendar", "calendar_dates", "shapes"):
            sample = [row.values() for row in source.rows(table, "rowid < 50")]
            self._row[table] = len(render_file(table, (), sample)) / max(len(sample), 1)
        self._points = source.counts("shapes", "shape_id") if with_shapes else {}
        self._exceptions = source.counts("calendar_dates", "service_id") if with_exceptions else {}
        # The characters of each zone of flexible service.
        self._zones = {zone["id"]: float(len(zone["geometry"])) for zone in source.rows("locations")}
        for zone, stops in source.counts("location_group_stops", "location_group_id").items():
            self._zones[zone] = stops * self._row["stops"]
        self.clear()

    def clear(self) -> None:
        self._stops, self._routes, self._services, self._traits = set[str](), set[str](), set[str](), set[str]()
        self._shapes, self.size = set[str | None](), 0.0

    def add(self, group: TripGroup) -> None:
        self.size += self.cost(group)
        self._stops |= group.stops
        self._traits |= group.traits
        self._routes.add(group.route)
        self._services.add(group.service)
        self._shapes.add(group.shape)

    def cost(self, group: TripGroup) -> float:
        """Estimate the characters that one more trip of this group would add."""
        row = self._row
        total = row["trips"] + group.calls * row["stop_times"] + (group.route not in self._routes) * row["routes"]
        total += sum(row["stops"] + self._zones.get(stop, 0) for stop in sorted(group.stops - self._stops))
        if group.service not in self._services:
            total += row["calendar"] + self._exceptions.get(group.service, 0) * row["calendar_dates"]
        if group.shape and group.shape not in self._shapes:
            total += self._points.get(group.shape, 0) * row["shapes"]
        return max(total, 1)

    def variety(self, group: TripGroup) -> int:
        """Count what is new in this group: its traits, and its route while there are few."""
        return len(group.traits - self._traits) + (
            len(self._routes) < _SEVERAL_ROUTES and group.route not in self._routes
        )


def ordered_trips(groups: Sequence[TripGroup], contents: Contents, seed: int) -> Iterator[str]:
    """Yield every trip's id: the smallest trip, a few that make the feed varied, and then route after route."""
    chance = random.Random(seed)
    varied = _varied_trips(groups, contents, chance)
    waiting = [(trip, group, _STEP_FOR_VARIETY) for trip, group in varied.items()]
    waiting += [(trip, group, _STEP) for trip, group in _route_by_route(groups, varied, chance)]
    contents.clear()
    while waiting:
        cost = cache(contents.cost)
        small_enough = (at for at, (_, group, step) in enumerate(waiting) if cost(group) <= step * contents.size)
        if (at := next(small_enough, None)) is None:
            at = min(range(len(waiting)), key=lambda at: cost(waiting[at][1]))
        trip, group, _ = waiting.pop(at)
        contents.add(group)
        yield trip


def _varied_trips(groups: Sequence[TripGroup], contents: Contents, chance: random.Random) -> dict[str, TripGroup]:
    """Start from the smallest trip, and add the one with the most variety for its size until none has any."""
    luck = {group: chance.uniform(1, 1.5) for group in groups}
    best = min(groups, key=contents.cost)
    chosen = {best.trips[0]: best}
    while True:
        contents.add(best)
        best = max(groups, key=lambda group: contents.variety(group) * luck[group] / contents.cost(group))
        if not contents.variety(best):
            return chosen
        chosen[chance.choice(best.trips)] = best


def _route_by_route(
    groups: Sequence[TripGroup], chosen: dict[str, TripGroup], chance: random.Random
) -> list[tuple[str, TripGroup]]:
    """List the other trips. The first routes gain trips while further routes open one by one.

    Within a route, its kinds of trip take turns, so that both directions and all its days come early.
    """
    routes: dict[str, defaultdict[frozenset[str], list[tuple[str, TripGroup]]]] = {}
    for group in dict.fromkeys([*chosen.values(), *chance.sample(groups, len(groups))]):
        trips = chance.sample(group.trips, len(group.trips))
        kinds = routes.setdefault(group.route, defaultdict(list))
        kinds[group.traits] += ((trip, group) for trip in trips if trip not in chosen)
    ranked: list[tuple[int, tuple[str, TripGroup]]] = []
    for rank, kinds in enumerate(routes.values()):
        turns = (item for turn in zip_longest(*kinds.values()) for item in turn if item)
        ranked += enumerate(turns, max(0, rank + 1 - _SEVERAL_ROUTES) * _TRIPS_BEFORE_NEXT_ROUTE)
    return [item for _, item in sorted(ranked, key=lambda pair: pair[0])]
