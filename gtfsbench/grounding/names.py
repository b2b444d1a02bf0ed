"""Look up stops and routes by name, and ask which is meant where words fit several."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from gtfsbench.errors import InputError
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.question.gazetteer import LONGEST_NAME
from gtfsbench.grounding.question.ids import find_entities
from gtfsbench.grounding.question.matching import best_match
from gtfsbench.grounding.resolved import Entity, Name
from gtfsbench.record import Record

MOST_LISTED = 12
_SHOWN_KINDS = {"headsign": "trip_headsign", "trip": "trip_id"}


class Match(Record):
    """Something in the feed that words of a question name."""

    words: str
    kind: str  # `stop`, `route`, or the column that holds it, such as `trip_id`
    id: str  # of a stop, its place's
    name: str
    exact: bool = True
    detail: str = ""  # what tells it from its namesakes

    def __str__(self) -> str:
        what = self.name if self.name == self.id else f"{self.name} (id {self.id})"
        return f"{self.kind} {what}" + (f", {self.detail}" if self.detail else "")


# Given the candidates for some words, gives those that are meant.
Choose = Callable[[Sequence[Match]], Sequence[Match]]


class Ambiguous(InputError):
    """Words that fit several stops or routes. `candidates` holds them."""

    def __init__(self, candidates: Sequence[Match]) -> None:
        self.candidates = tuple(candidates)
        listed = "".join(f"\n  {candidate}" for candidate in candidates[:MOST_LISTED])
        more = f"\n  and {len(candidates) - MOST_LISTED} more" if len(candidates) > MOST_LISTED else ""
        example = f"{candidates[0].kind}_id {literal(candidates[0].id)}"
        super().__init__(
            f"'{candidates[0].words}' fits {len(candidates)} things in this feed:{listed}{more}\n"
            f"Name one by its id, as in: {example}. Or take them together (--together)."
        )


def refuse(candidates: Sequence[Match]) -> Sequence[Match]:
    """Raise `Ambiguous`, for when there is nobody to ask."""
    raise Ambiguous(candidates)


def take_all(candidates: Sequence[Match]) -> Sequence[Match]:
    """Take all namesakes together."""
    return candidates


def matches_of(index: FeedIndex, name: Name) -> list[Match]:
    """Return what a name means, as an answer shows it. A hub gives a match for each of its stops."""
    found = (
        Match(
            words=name.words,
            kind=_SHOWN_KINDS.get(entity.kind, entity.kind),
            id=index.gazetteer.place_of(key) if entity.kind == "stop" else key,
            name=entity.name,
            exact=name.fit == "exact",
        )
        for entity in name.meanings
        for key in entity.ids
    )
    return list(dict.fromkeys(found))


def choose_among(index: FeedIndex, name: Name, choose: Choose) -> tuple[Entity, ...]:
    """Ask which of a name's meanings are meant."""
    offered = [
        Match(words=name.words, kind=each.kind, id=each.ids[0], name=each.name, exact=name.fit == "exact")
        for each in name.meanings
    ]
    chosen = {match.id for match in choose(with_distinguishing_details(index, offered))}
    return tuple(each for each in name.meanings if each.ids[0] in chosen)


def look_up(index: FeedIndex, words: str, kinds: Sequence[str] = ("stop", "route")) -> list[tuple[float, Match]]:
    """Find places and routes by an inexact name, each with its score, best first."""
    queries = {
        "stop": "SELECT score, place_id, place_name FROM find_stop(?)",
        "route": "SELECT score, route_id, concat_ws(' ', route_short_name, route_long_name) FROM find_route(?)",
    }
    found = [
        (score, Match(words=words, kind=kind, id=key, name=(name or key)[:LONGEST_NAME], exact=score == 1))
        for kind in kinds
        for score, key, name in index.rows(queries[kind], words[:LONGEST_NAME])
    ]
    return sorted(found, key=lambda scored: -scored[0])


def settle_one(index: FeedIndex, words: str, choose: Choose, kinds: Sequence[str] = ("stop", "route")) -> list[Match]:
    """Find what a command's argument names. "route 7" and "stop 7" say which kind."""
    if (said := re.fullmatch(r"(?i)(stop|route)(?:_id)? +(.+)", words)) and said[1].lower() in kinds:
        kinds, words = [said[1].lower()], said[2]
    words = words.strip("'\"")
    match, by_id = best_match(index.gazetteer, words, kinds), find_entities(index, words, kinds, "id")
    if match and (match.fit == "exact" or not (by_id or words.isdigit())):
        name = Name(words, (0, len(words)), match.fit, match.entities)
    elif not (name := Name(words, (0, len(words)), "exact", by_id)).meanings:
        raise InputError(no_such(index, words, kinds))
    return matches_of(index, replace(name, candidates=choose_among(index, name, choose)) if name.is_ambiguous else name)


def no_such(index: FeedIndex, words: str, kinds: Sequence[str]) -> str:
    """Say that nothing has this name, and offer the nearest."""
    nearest = "; ".join(str(match) for _, match in look_up(index, words, kinds)[:4])
    return f"No {' or '.join(kinds)} is called {literal(words)}." + (f" The nearest: {nearest}." if nearest else "")


def with_distinguishing_details(index: FeedIndex, candidates: Sequence[Match]) -> list[Match]:
    """Give each candidate a detail: for a stop, its routes and where they go next; for a route, its agency."""
    stops = """
        SELECT c.place_id, concat_ws(' towards ',
            'routes ' || array_to_string(list_sort(list(DISTINCT coalesce(route_short_name, route_id)))[:6], ' ')
                || if(count(DISTINCT coalesce(route_short_name, route_id)) > 6, ' and more', ''),
            if(count(DISTINCT c.stop_id) = 1, mode(next.place_name ORDER BY next.place_name), NULL))
        FROM derived.pattern_calls c JOIN derived.trips USING (pattern) JOIN derived.routes USING (route_id)
        LEFT JOIN places next ON next.stop_id = c.next_place_id WHERE c.place_id IN ? GROUP BY ALL"""
    routes = """SELECT route_id, concat_ws(' of ', mode, agency_name)
        FROM derived.routes LEFT JOIN agency USING (agency_id) WHERE route_id IN ?"""
    ids = [index.gazetteer.place_of(match.id) if match.kind == "stop" else match.id for match in candidates]
    details = {"stop": dict(index.rows(stops, ids)), "route": dict(index.rows(routes, ids))}
    return [
        match.model_copy(update={"detail": details.get(match.kind, {}).get(key, "no trip calls here")})
        for match, key in zip(candidates, ids, strict=True)
    ]
