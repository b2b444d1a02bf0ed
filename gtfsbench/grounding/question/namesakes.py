"""Choose among the stops that fit the same words."""

import re
from dataclasses import replace

from gtfsbench.grounding.question.gazetteer import Gazetteer
from gtfsbench.grounding.question.words import name_keys
from gtfsbench.grounding.resolved import Entity, Name

_CLEAR_LEAD = 3  # part of a name is taken as the stop that has this many times the trips of any other that fits


def narrow_stops(gazetteer: Gazetteer, text: str, names: list[Name]) -> list[Name]:
    """Join the parts of one stop's name, as in "Milwaukee (MKE)", and keep the likeliest meanings of each."""
    joined: list[Name] = []
    for name in (_with_initials(gazetteer, name) for name in names):
        last = joined[-1] if joined and joined[-1].kind == name.kind == "stop" else None
        gap = last and re.fullmatch(r" |((?: [A-Z]\w+)* \()", text[last.span[1] : name.span[0]])
        before = gazetteer.stops_of(key for each in last.meanings for key in each.ids) if last else set()
        if last and gap and (both := tuple(each for each in name.meanings if before & gazetteer.stops_of(each.ids))):
            span = (joined.pop().span[0], name.span[1] + bool(gap[1] and text.startswith(")", name.span[1])))
            joined.append(replace(name, words=text[slice(*span)], span=span, candidates=both))
        else:
            joined.append(name)
    return [
        _likeliest(gazetteer, name, joined) if name.kind == "stop" and name.meanings[1:] else name for name in joined
    ]


def _with_initials(gazetteer: Gazetteer, name: Name) -> Name:
    """Add the stops that the feed names by the initials of these words, as with "NY Penn" for "New York"."""
    initials = "".join(key[0] for key in name_keys(name.words))
    if name.kind != "stop" or name.fit != "partial" or len(initials) < 2:
        return name
    entries = (entry for entry in gazetteer.having_all([{initials}]) if entry.keys[0] == initials)
    others = (each for entry in entries for each in entry.entities if each.kind == "stop")
    return replace(name, candidates=tuple(dict.fromkeys((*name.candidates, *others))))


def _likeliest(gazetteer: Gazetteer, name: Name, names: list[Name]) -> Name:
    """Prefer the stops with service, on the question's routes or on one from its other stops. Put the busiest first."""
    others = [each for other in names if other != name for each in other.meanings]
    routes = {key for each in others if each.kind == "route" for key in each.ids}
    routes = routes or {key for each in others if each.kind == "stop" for key in gazetteer.trips_at(each)}
    served = [each for each in name.meanings if gazetteer.trips_at(each)]
    kept = [each for each in served if routes & gazetteer.trips_at(each).keys()] or served or name.meanings
    said = gazetteer.filler.union(name_keys(name.words))

    def weight(stop: Entity) -> int:  # "Lakeside" is likelier to be Lakeside Station than South Lakeside Station
        return (1 + gazetteer.trips_at(stop).total()) * (_CLEAR_LEAD if said >= {*name_keys(stop.name)} else 1)

    best, *others = sorted(kept, key=weight, reverse=True)
    rivals = [each for each in others if not gazetteer.are_one_place(best, each)]
    if rivals and (name.fit == "exact" or weight(best) < _CLEAR_LEAD * weight(rivals[0])):
        return replace(name, candidates=(best, *others))
    # Both sides of a street, and all the bays of a bus station, are meant together.
    beside = [each for each in served if each != best and gazetteer.are_one_place(best, each)]
    return replace(name, candidates=(best, *beside), together=True)
