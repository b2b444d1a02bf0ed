"""A program against the names and directions of its question."""

from collections.abc import Iterator
from itertools import chain

from gtfsbench.grounding.checks.case import Case, Pick, kind_of_argument
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.index import literal
from gtfsbench.grounding.question.cues import NEGATION
from gtfsbench.grounding.question.words import name_keys
from gtfsbench.grounding.resolved import Entity, Name, Resolved, blanked

_HEADSIGNS = ("headsign", "trip_headsign", "stop_headsign")
_MOST_STRAYS = 3


def as_filter(entity: Entity) -> str:
    """The SQL condition that selects it, such as `route_short_name = '22'`."""
    values = ", ".join(map(literal, entity.values[:12]))
    return f"{entity.column} = {values}" if len(entity.values) == 1 else f"{entity.column} IN ({values})"


def unknown_names(resolved: Resolved) -> Iterator[Finding]:
    """What the question plainly names, and the feed does not have."""
    for name in resolved.names:
        if name.fit == "unknown" and name.certain:
            nearest = ", ".join(literal(each.name) for each in name.candidates)
            offer = f" The nearest: {nearest}." if nearest else ""
            message = f"No {name.kind or 'stop or route'} is called {literal(name.words)}.{offer}"
            yield Finding(kind="unknown-name", message=message, subject=name.words)


def check_names(case: Case, resolved: Resolved) -> Iterator[Finding]:
    """Names that the program leaves out, adds, or takes in the wrong order."""
    for name in resolved.names:
        if name.certain or any(_uses(case, name, entity) for entity in name.meanings):
            yield from _check_name(case, resolved, name, "The question")
    if resolved.follows_up:
        replaced = {name.kind for name in resolved.names}
        for name in next((turn.names for turn in reversed(resolved.earlier) if turn.names), ()):
            if name.kind not in replaced and name.certain and name.meanings:
                yield from _check_name(case, resolved, name, "An earlier question")
    for pick in strays(case, resolved)[:_MOST_STRAYS]:
        entity = (case.index.gazetteer.stop if pick.kind == "stop" else case.index.gazetteer.route)(min(pick.ids))
        what = literal(pick.value) if pick.kind == "stop" and pick.filter.column.endswith("name") else entity.name
        message = f"The program filters on {pick.kind} {what}, which the question does not name."
        yield Finding(kind="unasked-name", message=message, subject=pick.value)
    yield from _check_order(case, resolved)


def strays(case: Case, resolved: Resolved, *, with_earlier: bool = True) -> list[Pick]:
    """The program's filters on a place or a route that nobody named."""
    turns = (resolved, *(resolved.earlier if with_earlier else ()))
    entities = [entity for turn in turns for name in turn.names for entity in name.meanings]
    named = {(entity.kind, key) for entity in entities for key in _ids(case, entity)}
    # Words that were not taken for a name may still be one.
    unexplained = [_without_names(turn) for turn in turns]
    towards = {entity.name for entity in entities if entity.kind == "headsign"}
    return [
        pick
        for pick in case.picks
        if pick.ids and pick.filter.selects and not any((pick.kind, key) in named for key in pick.ids)
        if pick.value.isdigit() or not any(_holds(words, name_keys(pick.value)) for words in unexplained)
        if not any(_holds(name_keys(pick.value), name_keys(headsign)) for headsign in towards)
    ]


def check_directions(case: Case, resolved: Resolved) -> Iterator[Finding]:
    """A direction that the program leaves out, turns round or adds."""
    filters = [
        each for each in case.reading.filters if each.column == "direction_id" or kind_of_argument(each) == "direction"
    ]
    kept = {str(value) for each in filters if each.selects for value in each.values}
    kept |= {str(1 - value) for each in filters if each.negated for value in each.values if isinstance(value, int)}
    for direction in resolved.directions:
        if direction.direction_id is not None:
            used = str(direction.direction_id) in kept
        else:
            # The feed does not say which direction_id is north, so any way of picking one will do.
            by_stop = any(
                pick.filter.column.endswith("stop_id") or pick.filter.column == "destination" for pick in case.picks
            )
            by_name = any(direction.words.lower()[:4] in text.lower() for text in case.reading.texts)
            used = bool(kept or case.reading.filters_on(*_HEADSIGNS) or by_stop or by_name)
        if not used:
            message = f'The program does not limit itself to "{direction.words}".'
            yield Finding(kind="unused-direction", message=message, subject=direction.words)
    turns = (resolved, *resolved.earlier)
    is_asked = any(turn.directions or any(name.role in ("to", "towards") for name in turn.names) for turn in turns)
    if is_asked or "direction" in resolved.text.lower():
        return
    said = [name_keys(turn.text) for turn in turns]
    meant = {key for turn in turns for name in turn.names for each in name.meanings for key in each.ids}
    headsigns = {str(v) for each in case.reading.filters_on(*_HEADSIGNS) if each.selects for v in each.values} - meant
    limits = [f"direction {min(kept)}"] if len(kept) == 1 else []
    limits += [
        f"headsign {literal(each)}"
        for each in sorted(headsigns)
        if name_keys(each) and not any(_holds(words, name_keys(each)) for words in said)
    ]
    if limits:
        message = f"The program keeps only {limits[0]}, and the question gives no direction."
        yield Finding(kind="unasked-direction", message=message, subject=limits[0])


def _check_name(case: Case, resolved: Resolved, name: Name, asker: str) -> Iterator[Finding]:
    used = [entity for entity in name.meanings if _uses(case, name, entity)]
    wanted = name.meanings if name.together and name.kind != "headsign" else used or name.meanings[:1]
    for entity in wanted:
        picked = {key for pick in case.picks if pick.kind == entity.kind for key in pick.ids}
        left_out = entity.kind == "stop" and picked & set(entity.ids) and not picked >= set(entity.ids)
        if entity not in used:
            message = f"{asker} names {entity.kind} {entity.name}, and the program does not filter on it."
        elif _only_excludes(case, entity) and not any(NEGATION.search(t.rest) for t in (resolved, *resolved.earlier)):
            message = f"{asker} names {entity.kind} {entity.name}, and the program keeps everything else."
        elif left_out and not resolved.directions and not any(each.role == "towards" for each in resolved.names):
            message = f"{entity.name} has {len(entity.ids)} stops, and the program leaves some out."
        else:
            continue
        yield Finding(kind="unused-name", message=f"{message} It is {as_filter(entity)}.", subject=name.words)
    if len(name.meanings) > 1 and not name.together and used:
        took = "takes them together" if len(used) == len(name.meanings) else f"takes {as_filter(used[0])}"
        message = f'"{name.words}" fits {len(name.meanings)} {name.kind}s, and the program {took}.'
        yield Finding(kind="ambiguous-name", message=message, subject=name.words)


def _only_excludes(case: Case, entity: Entity) -> bool:
    ids = _ids(case, entity)
    return {pick.filter.negated for pick in case.picks if pick.kind == entity.kind and pick.ids & ids} == {True}


def _uses(case: Case, name: Name, entity: Entity) -> bool:
    ids = _ids(case, entity)
    if any(pick.kind == entity.kind and pick.ids & ids for pick in case.picks):
        return True
    if entity.kind == "headsign" and _leads_there(case, entity):
        return True
    # It may be there as a headsign, in a pattern or in a variable; or the words may be the name of something else too.
    settled = {pick.value for pick in case.picks if pick.kind == entity.kind}
    numbers = (value for each in case.reading.filters if each.column == entity.column for value in each.values)
    texts = {name_keys(str(text)) for text in chain(case.reading.texts, numbers) if str(text) not in settled}
    if texts & {name_keys(text) for text in (name.words, entity.name, *entity.values, *entity.ids)}:
        return True
    words = name_keys(name.words)
    others = [pick.value for pick in case.picks if pick.kind != entity.kind and entity.kind == "headsign"]
    others += [
        str(value)
        for each in case.reading.filters_on(*_HEADSIGNS)
        for value in each.values
        if each.operator == "like" or entity.kind == "stop"
    ]
    return any(_holds(name_keys(text), words) or _holds(words, name_keys(text)) for text in others)


def _leads_there(case: Case, headsign: Entity) -> bool:
    """Whether the program picks the direction_id that the trips with this headsign have."""
    kept = [
        value for each in case.reading.filters_on("direction_id", "direction") if each.selects for value in each.values
    ]
    query = "SELECT mode(direction_id)::VARCHAR FROM trips WHERE trip_headsign IN ? AND (route_id IN ? OR ?)"
    routes = case.picked("route")
    return bool(kept) and case.index.rows(query, list(headsign.values), routes or [""], not routes)[0][0] in map(
        str, kept
    )


def _check_order(case: Case, resolved: Resolved) -> Iterator[Finding]:
    origin, destination = map(set, case.ends)
    roles = {
        role: {
            key for name in resolved.names if name.role == role for each in name.meanings for key in _ids(case, each)
        }
        for role in ("from", "to")
    }
    backwards = origin & roles["to"] or destination & roles["from"]
    forwards = origin & roles["from"] or destination & roles["to"]
    if backwards and not forwards and destination:
        yield Finding(kind="reversed-journey", message="The program has the origin and the destination swapped.")


def _ids(case: Case, entity: Entity) -> set[str]:
    return case.index.gazetteer.stops_of(entity.ids) if entity.kind == "stop" else set(entity.ids)


def _without_names(resolved: Resolved) -> tuple[str, ...]:
    return name_keys(blanked(resolved.text, [name.span for name in resolved.names if name.meanings]))


def _holds(words: tuple[str, ...], part: tuple[str, ...]) -> bool:
    return len("".join(part)) > 1 and any(words[start : start + len(part)] == part for start in range(len(words)))
