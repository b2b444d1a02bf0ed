"""Pair the stops and the routes of two versions of a feed. Ids may have been renumbered, so they only settle ties."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

MOVED_METRES = 25  # a smaller shift is taken for a correction of the coordinates
_NAMESAKE_METRES = 400
_EARTH_METRES = 6_371_008.8
_SHARED_STOPS = 0.6  # of a route's stops, for it to be the same route under a new name

Point = tuple[float, float, float]  # in metres from the centre of the Earth


@dataclass(frozen=True)
class Stop:
    stop_id: str
    name: str
    folded_name: str
    code: str | None
    lat: float | None
    lon: float | None
    routes: frozenset[str] = frozenset()  # their names, which tell apart namesakes at one position

    @property
    def point(self) -> Point | None:
        if self.lat is None or self.lon is None:
            return None
        lat, lon = math.radians(self.lat), math.radians(self.lon)
        across = _EARTH_METRES * math.cos(lat)
        return across * math.cos(lon), across * math.sin(lon), _EARTH_METRES * math.sin(lat)


@dataclass(frozen=True)
class Route:
    """A route as riders know it: all the rows of routes.txt with one agency, mode and pair of names."""

    route_ids: tuple[str, ...]
    agency: str
    mode: str
    short_name: str
    long_name: str
    stops: frozenset[str]

    @property
    def route_id(self) -> str:
        return ", ".join(self.route_ids)

    @property
    def name(self) -> str:
        return " ".join(dict.fromkeys(filter(None, (self.short_name, self.long_name)))) or self.route_id


def metres_apart(a: Stop, b: Stop) -> float | None:
    """Return the straight distance between two stops, if both have a position."""
    here, there = a.point, b.point
    return math.dist(here, there) if here and there else None


def match_stops(old: Sequence[Stop], new: Sequence[Stop]) -> dict[Stop, Stop]:
    """Return the new stop for each old one that remains. The surest pairs are taken first."""
    old_names, new_names = (Counter(stop.folded_name for stop in stops) for stops in (old, new))
    candidates = []
    for a, b in _possible_pairs(old, new):
        metres = metres_apart(a, b)
        named, numbered = a.folded_name == b.folded_name, a.stop_id == b.stop_id or bool(a.code and a.code == b.code)
        near, far = metres is not None and metres <= MOVED_METRES, metres is not None and metres > _NAMESAKE_METRES
        reasons = (
            named and (metres or 0) < 1,
            named and bool(a.code) and a.code == b.code,
            named and not far,
            near,
            named and old_names[a.folded_name] == new_names[b.folded_name] == 1,
            numbered and (named or (metres is not None and not far)),
        )
        if any(reasons):
            ties = (round(metres or 0), len(a.routes ^ b.routes), not numbered)
            candidates.append(((reasons.index(True), *ties), a, b))
    return _best_pairs(candidates)


def match_routes(old: Sequence[Route], new: Sequence[Route], stops: Mapping[str, str]) -> dict[Route, Route]:
    """Return the new route for each old one that remains: by its names, or failing that by the stops that it serves.

    `stops` gives the new id of each old stop that remains.
    """
    candidates = []
    for a in old:
        served = {stops[stop] for stop in a.stops if stop in stops}
        for b in new:
            shared = len(served & b.stops) / max(len(a.stops), len(b.stops), 1)
            short, long = (
                x.casefold() == y.casefold() for x, y in ((a.short_name, b.short_name), (a.long_name, b.long_name))
            )
            related = shared > 0 or a.agency == b.agency
            reasons = (
                related and short and long,
                related and short and bool(a.short_name),
                related and long and bool(a.long_name),
                shared >= _SHARED_STOPS and a.mode == b.mode,
            )
            if any(reasons):
                ties = (a.agency != b.agency, a.mode != b.mode, a.route_ids != b.route_ids)
                candidates.append(((reasons.index(True), -shared, *ties), a, b))
    return _best_pairs(candidates)


def _possible_pairs(old: Sequence[Stop], new: Sequence[Stop]) -> Iterator[tuple[Stop, Stop]]:
    """Yield the pairs that share an id, a code or a name, or lie in neighbouring cells of a grid."""

    def keys(stop: Stop, steps: Sequence[int]) -> Iterator[tuple[object, ...]]:
        yield "id", stop.stop_id
        if stop.code and codes[stop.code] <= 20:
            yield "code", stop.code
        if names[stop.folded_name] <= 200:  # a name that hundreds of stops share is a placeholder
            yield "name", stop.folded_name
        if point := stop.point:
            yield from product(*([int(axis // MOVED_METRES) + step for step in steps] for axis in point))

    names, codes = Counter(stop.folded_name for stop in new), Counter(stop.code for stop in new)
    found = defaultdict(list)
    for stop in new:
        for key in keys(stop, (0,)):
            found[key].append(stop)
    for stop in old:
        for other in dict.fromkeys(other for key in keys(stop, (-1, 0, 1)) for other in found.get(key, ())):
            yield stop, other


def _best_pairs(candidates: Iterable[tuple[Any, Any, Any]]) -> dict[Any, Any]:
    pairs, taken = {}, set()
    for _, a, b in sorted(candidates, key=lambda candidate: candidate[0]):
        if a not in pairs and b not in taken:
            pairs[a] = b
            taken.add(b)
    return pairs
