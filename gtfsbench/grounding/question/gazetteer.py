"""The names of a feed's places, routes and headsigns, indexed by their words."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from rapidfuzz import process
from rapidfuzz.distance import OSA

from gtfsbench.grounding.question.words import name_keys, split_words
from gtfsbench.grounding.resolved import Entity

if TYPE_CHECKING:
    from gtfsbench.grounding.index import FeedIndex

LONGEST_NAME = 200  # characters
_T = TypeVar("_T")


class Entry(NamedTuple):
    """One name, and everything that has it."""

    text: str
    keys: tuple[str, ...]
    entities: tuple[Entity, ...]


class _Stop(NamedTuple):
    id: str
    name: str | None
    place_id: str
    place_name: str | None
    hub_id: str


class Gazetteer:
    """Built once for a feed from its small tables. The time of a look-up does not depend on the stop times."""

    def __init__(self, index: "FeedIndex") -> None:
        query = "SELECT stop_id, stop_name, place_id, place_name, hub_id, location_type FROM derived.places"
        rows = index.rows(f"{query} ORDER BY stop_id")
        self._stops = {row[0]: _Stop(*row[:-1]) for row in rows}
        self._stations: dict[str, list[str]] = {}
        for stop in self._stops.values():
            if stop.place_id != stop.id:
                self._stations.setdefault(stop.place_id, []).append(stop.id)
        platforms = [self._stops[row[0]] for row in rows if not row[-1]]
        routes = index.rows("SELECT route_id, route_short_name, route_long_name FROM derived.routes ORDER BY 1")
        self._route_names = {key: " ".join(dict.fromkeys(filter(None, names))) or key for key, *names in routes}
        self.entries = [*self._place_entries(platforms), *self._route_entries(routes), *_other_entries(index)]
        self.entries = [entry for entry in self.entries if entry.keys]
        self.named: dict[tuple[str, tuple[str, ...]], Entry] = {}  # by kind and words; a route's short name wins
        for entry in self.entries:
            self.named.setdefault((entry.entities[0].kind, entry.keys), entry)
        self.having: dict[str, set[int]] = defaultdict(set)  # by word, the places of the entries that have it
        for place, entry in enumerate(self.entries):
            for key in entry.keys:
                self.having[key].add(place)
        # Words that tell no place from another, as "Caltrain" does where it ends every name.
        places = [entry for entry in self.entries if entry.entities[0].kind == "stop"]
        uses = Counter(key for entry in places for key in set(entry.keys))
        self.filler = {"station", "stop"} | {key for key, count in uses.items() if count > max(10, len(places) / 2)}
        words = (word for entry in self.entries for word in split_words(entry.text))
        self._keys = {word.folded: word.key for word in words if word.folded.isalpha() and len(word.folded) > 3}
        self._spellings = list(self._keys)

    def spelt_like(self, word: str) -> set[str]:
        """The keys of the words that are one slip of the keyboard from this one, or two if it is long."""
        found = process.extract(word, self._spellings, scorer=OSA.distance, score_cutoff=2 if len(word) > 9 else 1)
        return {self._keys[spelling] for spelling, *_ in found}

    def place_of(self, stop_id: str) -> str:
        """The id of a stop's station, or its own."""
        return self._stops[stop_id].place_id if stop_id in self._stops else stop_id

    def stops_of(self, ids: Iterable[str]) -> set[str]:
        """These stops, with the platforms of those that are stations."""
        return {each for key in ids for each in (key, *self._stations.get(key, ()))}

    def stop(self, stop_id: str) -> Entity:
        """A stop by its id. No trip calls at a station itself, so that is selected as a place."""
        stop = self._stops.get(stop_id)
        column = "place_id" if stop_id in self._stations else "stop_id"
        return Entity("stop", ((stop and stop.name) or stop_id)[:LONGEST_NAME], (stop_id,), column, (stop_id,))

    def route(self, route_id: str) -> Entity:
        """A route by its id."""
        name = self._route_names.get(route_id, route_id)[:LONGEST_NAME]
        return Entity("route", name, (route_id,), "route_id", (route_id,))

    def _place_entries(self, platforms: list[_Stop]) -> Iterable[Entry]:
        places = _by_name((stop.name, stop) for stop in self._stops.values() if stop.id == stop.place_id)
        parts = _by_name((stop.name, stop) for stop in platforms if stop.name != stop.place_name)
        for keys, stops in (parts | places).items():
            hubs = defaultdict(list)
            for stop in stops:
                hubs[stop.hub_id or stop.place_id].append(stop)
            entities = tuple(self._place(hub, alone=len(hubs) == 1) for hub in hubs.values())
            yield Entry(entities[0].name, keys, entities)

    def _place(self, stops: list[_Stop], *, alone: bool) -> Entity:
        ids, names = tuple(stop.id for stop in stops), tuple(dict.fromkeys(stop.name or "" for stop in stops))
        prefix = "place" if self._stations.keys() & ids else "stop"
        if alone and max(map(len, names)) <= LONGEST_NAME:
            return Entity("stop", names[0], ids, f"{prefix}_name", names)
        return Entity("stop", names[0][:LONGEST_NAME], ids, f"{prefix}_id", ids)

    def _route_entries(self, routes: list[tuple[str, str | None, str | None]]) -> Iterable[Entry]:
        for column, place in (("route_short_name", 1), ("route_long_name", 2)):
            for keys, found in _by_name((route[place], route) for route in routes).items():
                name = str(found[0][place])
                if len(found) == 1 and len(name) <= LONGEST_NAME:
                    route = self.route(found[0][0])
                    yield Entry(name, keys, (Entity("route", route.name, route.ids, column, (name,)),))
                else:
                    yield Entry(name[:LONGEST_NAME], keys, tuple(self.route(route[0]) for route in found))


def _other_entries(index: "FeedIndex") -> Iterable[Entry]:
    for kind, column, query in (
        ("headsign", "headsign", "SELECT DISTINCT trip_headsign FROM trips"),
        ("agency_name", "agency_name", "SELECT DISTINCT agency_name FROM agency"),
    ):
        names = (name for (name,) in index.rows(f"{query} ORDER BY 1") if name and len(name) <= LONGEST_NAME)
        for keys, found in _by_name((name, name) for name in names).items():
            yield Entry(found[0], keys, (Entity(kind, found[0], tuple(found), column, tuple(found)),))


def _by_name(named: Iterable[tuple[str | None, _T]]) -> dict[tuple[str, ...], list[_T]]:
    found = defaultdict(list)
    for name, thing in named:
        if name:
            found[name_keys(name[:LONGEST_NAME])].append(thing)
    return found
