"""Pair the stops, routes and fare zones of two versions of a feed, whose ids may have been renumbered."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

MOVED_METRES = 25  # a smaller shift is taken for a correction of the coordinates
_NAMESAKE_METRES = 400
_EARTH_METRES = 6_371_008.8
_SHARED_STOPS = 0.6  # of a route's stops, for it to be the same route under a new name

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Stop:
    """A stop or a platform."""

    stop_id: str
    name: str
    folded_name: str
    code: str | None
    lat: float | None
    lon: float | None
    station: str | None
    wheelchair_code: int
    traits: frozenset[str]  # its routes, next stops and times, which tell apart platforms at one position

    @cached_property
    def point(self) -> tuple[float, float, float] | None:
        """The position in metres from the centre of the Earth."""
        if self.lat is None or self.lon is None:
            return None
        lat, lon = math.radians(self.lat), math.radians(self.lon)
        across = _EARTH_METRES * math.cos(lat)
        return across * math.cos(lon), across * math.sin(lon), _EARTH_METRES * math.sin(lat)


@dataclass(frozen=True, eq=False)
class Route:
    """A route as riders know it: all the rows of routes.txt that run, with one agency, mode and pair of names."""

    route_ids: tuple[str, ...]
    agency: str
    mode: str
    short_name: str
    long_name: str
    name: str
    stops: frozenset[str]

    @property
    def route_id(self) -> str:
        return ", ".join(self.route_ids)


def metres_apart(a: Stop, b: Stop) -> float | None:
    """Return the straight distance between two stops, if both have a position."""
    return math.dist(a.point, b.point) if a.point and b.point else None


def match_stops(old: Sequence[Stop], new: Sequence[Stop]) -> dict[Stop, Stop]:
    """Return the new stop for each old one that remains. The surest pairs are taken first."""
    old_names, new_names = (Counter(stop.folded_name for stop in stops) for stops in (old, new))
    codes = Counter(stop.code for stop in new)

    def keys(stop: Stop, steps: Sequence[int] = (0,)) -> Iterator[Hashable]:
        yield "id", stop.stop_id
        if stop.code and codes[stop.code] <= 20:
            yield "code", stop.code
        if new_names[stop.folded_name] <= 200:  # a name that hundreds of stops share is a placeholder
            yield "name", stop.folded_name
        if stop.point:  # its cell of a grid, and the neighbouring cells
            yield from product(*([int(axis // MOVED_METRES) + step for step in steps] for axis in stop.point))

    def rank(a: Stop, b: Stop) -> tuple[Any, ...] | None:
        metres = metres_apart(a, b)
        named, same_id = a.folded_name == b.folded_name, a.stop_id == b.stop_id
        kept, coded, in_place = same_id and ids_kept, bool(a.code) and a.code == b.code, (metres or 0) < 1
        near, far = metres is not None and metres <= MOVED_METRES, metres is not None and metres > _NAMESAKE_METRES
        reasons = (
            named and in_place and a.traits == b.traits,
            named and kept,
            named and in_place,
            named and coded,
            near and kept,
            named and not far,
            near,
            named and old_names[a.folded_name] == new_names[b.folded_name] == 1,
            kept or ((same_id or coded) and (named or (metres is not None and not far))),
        )
        ties = (round(metres or 0), len(a.traits ^ b.traits), not same_id)
        return (reasons.index(True), *ties) if any(reasons) else None

    ids_kept = _ids_are_kept(old, new)
    pairs = _best_pairs(_sharing(old, new, lambda stop: [(stop.folded_name, stop.point, stop.traits)]), rank)
    old, new = _unpaired(old, new, pairs)
    return pairs | _best_pairs(_sharing(old, new, keys, lambda stop: keys(stop, (-1, 0, 1))), rank)


def _ids_are_kept(old: Sequence[Stop], new: Sequence[Stop]) -> bool:
    """Tell whether most ids that both feeds use still belong to a stop of the same name or position."""
    pairs = list(_sharing(old, new, lambda stop: [stop.stop_id]))
    alike = sum(a.folded_name == b.folded_name or (a.point is not None and a.point == b.point) for a, b in pairs)
    return 2 * alike >= len(pairs)


def match_routes(old: Sequence[Route], new: Sequence[Route], stops: Mapping[str, str]) -> dict[Route, Route]:
    """Return the new route for each old one that remains. `stops` gives the new id of each old stop that remains."""
    served = {a: frozenset(stops[stop] for stop in a.stops if stop in stops) for a in old} | {b: b.stops for b in new}

    def names(route: Route) -> list[Hashable]:
        return [(kind, name.casefold()) for kind, name in enumerate((route.short_name, route.long_name)) if name]

    def rank(a: Route, b: Route) -> tuple[Any, ...] | None:
        shared = len(served[a] & served[b]) / max(len(a.stops), len(b.stops), 1)
        short, long = (
            bool(x) and x.casefold() == y.casefold() and (shared > 0 or a.agency == b.agency)
            for x, y in ((a.short_name, b.short_name), (a.long_name, b.long_name))
        )
        evidence = short + long + (shared >= _SHARED_STOPS and a.mode == b.mode)
        ties = (a.agency != b.agency, a.mode != b.mode, a.route_ids != b.route_ids)
        return (-evidence, not short, not long, -shared, *ties) if evidence else None

    # Each round looks only at what is left, so that no route is compared with every other.
    rounds: tuple[Callable[[Route], Iterable[Hashable]], ...] = (
        lambda route: [(*names(route), served[route])],
        lambda route: [tuple(names(route))] if names(route) else [],
        lambda route: [*names(route), *served[route]],
    )
    pairs: dict[Route, Route] = {}
    for keys in rounds:
        pairs |= _best_pairs(_sharing(*_unpaired(old, new, pairs), keys), rank)
    return pairs


def match_groups(old: Mapping[str, Set[Hashable]], new: Mapping[str, Set[Hashable]]) -> dict[str, str]:
    """Return the new id of each old group, such as a fare zone, by the members that they share."""
    candidates = _sharing(old, new, new.__getitem__, old.__getitem__)
    return _best_pairs(candidates, lambda a, b: (-len(old[a] & new[b]) / len(old[a] | new[b]), a != b, a, b))


def _unpaired(old: Sequence[Item], new: Sequence[Item], pairs: Mapping[Item, Item]) -> tuple[list[Item], list[Item]]:
    taken = set(pairs.values())
    return [a for a in old if a not in pairs], [b for b in new if b not in taken]


def _sharing(
    old: Iterable[Item],
    new: Iterable[Item],
    keys: Callable[[Item], Iterable[Hashable]],
    old_keys: Callable[[Item], Iterable[Hashable]] | None = None,
) -> Iterator[tuple[Item, Item]]:
    """Yield each pair of an old and a new item that have a key in common."""
    index = defaultdict(list)
    for b in new:
        for key in keys(b):
            index[key].append(b)
    for a in old:
        yield from ((a, b) for b in dict.fromkeys(b for key in (old_keys or keys)(a) for b in index.get(key, ())))


def _best_pairs(candidates: Iterable[tuple[Item, Item]], rank: Callable[[Item, Item], Any]) -> dict[Item, Item]:
    """Pair each item at most once, the lowest ranks first. A rank of None means that the two are not a pair."""
    ranked = [(score, a, b) for a, b in candidates if (score := rank(a, b))]
    pairs, taken = {}, set()
    for _, a, b in sorted(ranked, key=lambda candidate: candidate[0]):
        if a not in pairs and b not in taken:
            pairs[a] = b
            taken.add(b)
    return pairs
