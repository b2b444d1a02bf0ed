"""The names in a feed, indexed by their words."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from statistics import median
from typing import NamedTuple, TypeVar

from rapidfuzz import process
from rapidfuzz.distance import OSA

from gtfsbench.feed.loaded import FeedReader
from gtfsbench.grounding.question.words import Word, name_keys, rarity, split_words
from gtfsbench.grounding.resolved import Entity

LONGEST_NAME = 200  # characters
_ONE_PLACE = 150 / 111_000  # 150 m, in degrees of latitude
_T = TypeVar("_T")


class Entry(NamedTuple):
    """One name, and everything that has it."""

    keys: tuple[str, ...]
    entities: tuple[Entity, ...]


class _Stop(NamedTuple):
    id: str
    name: str | None
    place_id: str
    place_name: str | None
    hub_id: str
    location_type: int
    lat: float | None
    lon: float | None


class Gazetteer:
    """The stops, routes, headsigns, agencies and rider categories of one feed, by name."""

    def __init__(self, reader: FeedReader, tables: Mapping[str, Sequence[str]]) -> None:
        self._reader, self._tables = reader, tables
        columns = "stop_id, stop_name, place_id, place_name, hub_id, location_type, stop_lat, stop_lon"
        rows = reader.rows(f"SELECT {columns} FROM derived.places ORDER BY stop_id", [])
        self._stops = {row[0]: _Stop(*row) for row in rows}
        self._stations: dict[str, list[str]] = {}
        for stop in self._stops.values():
            if stop.place_id != stop.id:
                self._stations.setdefault(stop.place_id, []).append(stop.id)
        routes = reader.rows("SELECT route_id, route_short_name, route_long_name FROM derived.routes ORDER BY 1", [])
        self._route_names = {key: " ".join(dict.fromkeys(filter(None, names))) or key for key, *names in routes}
        names = [*self._places(), *self._routes(routes), *self._others()]
        names += self._translations(names)
        self.entries = [Entry(keys, entities) for name, entities in names if (keys := name_keys(name[:LONGEST_NAME]))]
        self.named: dict[tuple[str, tuple[str, ...]], Entry] = {}  # by kind and words; a route's short name wins
        self.having: dict[str, set[int]] = defaultdict(set)  # by word, the positions of the entries that have it
        for position, entry in enumerate(self.entries):
            self.named.setdefault((entry.entities[0].kind, entry.keys), entry)
            for key in entry.keys:
                self.having[key].add(position)
        # Words that tell no place from another, as "Caltrain" does where it ends every name.
        places = [entry for entry in self.entries if entry.entities[0].kind == "stop"]
        uses = Counter(key for entry in places for key in set(entry.keys))
        self.filler = {"station", "stop"} | {key for key, count in uses.items() if count > max(10, len(places) / 2)}
        words = (word for name, _ in names for word in split_words(name[:LONGEST_NAME]))
        self._keys = {word.folded: word.key for word in words if word.folded.isalpha() and len(word.folded) > 3}
        self._spellings = list(self._keys)

    def spellings(self, word: Word) -> set[str]:
        """Return a word's key, and the keys of the words of which it may be a misspelling or another form."""
        text, keys = word.folded, {word.key}
        if len(text) > 3 and text.isalpha() and rarity(word.key):
            found = process.extract(text, self._spellings, scorer=OSA.distance, score_cutoff=1 + (len(text) > 9))
            keys.update(self._keys[spelling] for spelling, *_ in found)
        if len(text) > 7 and word.key not in self.having and rarity(text) == 3:  # a Finnish name changes its ending
            keys.update(key for name, key in self._keys.items() if len(name) > 6 and text.startswith(name[:-2]))
        return keys

    def having_all(self, spellings: Sequence[set[str]]) -> list[Entry]:
        """Return the entries that have one spelling of each word."""
        having = [set().union(*(self.having.get(key, ()) for key in keys)) for keys in spellings]
        return [self.entries[position] for position in sorted(set.intersection(*having))] if having else []

    def headsigns_starting(self, keys: tuple[str, ...]) -> list[Entity]:
        """Return the headsigns that start with these words."""
        entries = (entry for entry in self.having_all([{key} for key in keys]) if entry.keys[: len(keys)] == keys)
        return [each for entry in entries for each in entry.entities if each.kind == "headsign"]

    @cached_property
    def _trips(self) -> dict[str, dict[str, int]]:
        query = """SELECT key, map(list(route_id), list(trips)) FROM (
            SELECT key, coalesce(route_id, '') AS route_id, count(*) AS trips
            FROM (SELECT DISTINCT unnest([stop_id, place_id]) AS key, pattern FROM derived.pattern_calls)
            JOIN derived.trips USING (pattern) GROUP BY ALL) GROUP BY key"""
        return dict(self._reader.rows(query, []))

    def trips_at(self, stop: Entity) -> Counter[str]:
        """Count the trips of each route that call at a stop."""
        return sum((Counter(self._trips.get(key, {})) for key in stop.ids), Counter())

    def with_initials(self, letters: str) -> list[Entity]:
        """Return the stops whose names start with words that have these initials."""
        stops = (entry for entry in self.entries if entry.entities[0].kind == "stop" and len(letters) > 1)
        found = [entry for entry in stops if "".join(key[0] for key in entry.keys[: len(letters)]) == letters]
        whole = [entry for entry in found if self.filler.issuperset(entry.keys[len(letters) :])]
        # Two letters fit some stop by chance, so they must be the whole name of a busy one.
        least = 0 if len(letters) > 2 or not whole else 2 * median(sum(each.values()) for each in self._trips.values())
        found = whole or found * (len(letters) > 2)
        return [each for entry in found for each in entry.entities if self.trips_at(each).total() >= least]

    def place_of(self, stop_id: str) -> str:
        """Return the id of a stop's station, or its own."""
        return self._stops[stop_id].place_id if stop_id in self._stops else stop_id

    def stops_of(self, ids: Iterable[str]) -> set[str]:
        """Return these stops, with the platforms of those that are stations."""
        return {each for key in ids for each in (key, *self._stations.get(key, ()))}

    def are_one_place(self, one: Entity, other: Entity) -> bool:
        """Tell whether two stops lie as close together as two sides of a street, or the bays of a bus station."""
        a, b = self._stops[one.ids[0]], self._stops[other.ids[0]]
        if a.lat is None or a.lon is None or b.lat is None or b.lon is None:
            return False
        # Names that differ only by a letter or a number, such as "Teknia E" and "Teknia P", may lie further apart.
        is_pair = one.name != other.name and all(
            len(key) < 3 for key in {*name_keys(one.name)} ^ {*name_keys(other.name)}
        )
        return math.hypot(a.lat - b.lat, (a.lon - b.lon) * math.cos(math.radians(a.lat))) <= _ONE_PLACE * (
            1 + 2 * is_pair
        )

    def stop(self, stop_id: str) -> Entity:
        """Return a stop by its id. No trip calls at a station itself, so a station is selected as a place."""
        stop = self._stops.get(stop_id)
        column = "place_id" if stop_id in self._stations else "stop_id"
        return Entity("stop", ((stop and stop.name) or stop_id)[:LONGEST_NAME], (stop_id,), column, (stop_id,))

    def route(self, route_id: str) -> Entity:
        """Return a route by its id."""
        name = self._route_names.get(route_id, route_id)[:LONGEST_NAME]
        return Entity("route", name, (route_id,), "route_id", (route_id,))

    def _places(self) -> Iterable[tuple[str, tuple[Entity, ...]]]:
        stops = self._stops.values()
        places = _by_name((stop.name, stop) for stop in stops if stop.id == stop.place_id)
        platforms = _by_name(
            (stop.name, stop) for stop in stops if not stop.location_type and stop.name != stop.place_name
        )
        for namesakes in (platforms | places).values():
            hubs = defaultdict(list)
            for stop in namesakes:
                hubs[stop.hub_id or stop.place_id].append(stop)
            yield namesakes[0].name or "", tuple(self._place(hub, alone=len(hubs) == 1) for hub in hubs.values())

    def _place(self, stops: list[_Stop], *, alone: bool) -> Entity:
        ids, names = tuple(stop.id for stop in stops), tuple(dict.fromkeys(stop.name or "" for stop in stops))
        prefix = "place" if self._stations.keys() & ids else "stop"
        if alone and max(map(len, names)) <= LONGEST_NAME:
            return Entity("stop", names[0], ids, f"{prefix}_name", names)
        return Entity("stop", names[0][:LONGEST_NAME], ids, f"{prefix}_id", ids)

    def _routes(self, routes: list[tuple[str, str | None, str | None]]) -> Iterable[tuple[str, tuple[Entity, ...]]]:
        for column, position in (("route_short_name", 1), ("route_long_name", 2)):
            for found in _by_name((route[position], route) for route in routes).values():
                ids = tuple(route[0] for route in found)
                values = tuple(dict.fromkeys(str(route[position]) for route in found))
                name = self.route(ids[0]).name if len(ids) == 1 else values[0][:LONGEST_NAME]
                selector = (column, values) if max(map(len, values)) <= LONGEST_NAME else ("route_id", ids)
                yield values[0], (Entity("route", name, ids, *selector),)

    def _others(self) -> Iterable[tuple[str, tuple[Entity, ...]]]:
        sources = [
            ("headsign", "trips", "trip_headsign", "trip_headsign"),
            ("agency", "agency", "agency_name", "agency_id"),
        ]
        # The description is from the common extension to Fares v1.
        for column in {"rider_category_name", "rider_category_description"} & {
            *self._tables.get("rider_categories", ())
        }:
            sources.append(("rider_category", "rider_categories", column, "rider_category_id"))
        for kind, table, column, key in sources:
            query = (
                f"SELECT DISTINCT {column}, coalesce({key}, '') FROM {table} WHERE length({column}) <= ? ORDER BY ALL"
            )
            for found in _by_name((row[0], row) for row in self._reader.rows(query, [LONGEST_NAME])).values():
                names, ids = (tuple(dict.fromkeys(each)) for each in zip(*found, strict=True))
                selector = (key, ids) if kind == "rider_category" else (column.removeprefix("trip_"), names)
                initials = [key for key in ids if kind == "agency" and re.fullmatch("[A-Z]{3,}", key)]
                yield from ((name, (Entity(kind, names[0], ids, *selector),)) for name in (names[0], *initials))

    def _translations(self, names: list[tuple[str, tuple[Entity, ...]]]) -> list[tuple[str, tuple[Entity, ...]]]:
        """List the translated names. The first form of translations.txt has the original name in `trans_id`."""
        if "translations" not in self._tables:
            return []
        original = "trans_id" if "trans_id" in self._tables["translations"] else "field_value"
        query = f"""
            SELECT DISTINCT translation, coalesce(t.{original}, s.stop_name, r.route_long_name) AS original
            FROM translations t
            LEFT JOIN stops s ON (t.table_name, t.field_name, t.record_id) = ('stops', 'stop_name', s.stop_id)
            LEFT JOIN routes r ON (t.table_name, t.field_name, t.record_id) = ('routes', 'route_long_name', r.route_id)
            WHERE translation <> original ORDER BY ALL"""
        known = _by_name(names)
        return [(name, each) for name, text in self._reader.rows(query, []) for each in known.get(name_keys(text), ())]


def _by_name(named: Iterable[tuple[str | None, _T]]) -> dict[tuple[str, ...], list[_T]]:
    found = defaultdict(list)
    for name, thing in named:
        if name:
            found[name_keys(name[:LONGEST_NAME])].append(thing)
    return found
