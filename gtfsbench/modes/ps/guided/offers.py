"""The calls that fit a question: plain, ranked, grouped or subtracted, and look-ups in the feed's files."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.modes.ps.guided import queries
from gtfsbench.modes.ps.guided.catalogue import CALLS, SOURCES, WORDS, Call, Source, kinds_asked_for, says
from gtfsbench.modes.ps.guided.compiler import Compiled, Filling, NoFit, in_unit
from gtfsbench.modes.ps.guided.look_ups import look_ups
from gtfsbench.modes.ps.guided.slots import Slots

Write = Callable[[Filling, Source, str], str]  # from a source and what a call selects there, to a query

_PAIRS = ("day", "route", "stop")


@dataclass(frozen=True)
class Offer:
    """A call that has a use for everything that the question names."""

    call: str  # as the model writes it
    means: str
    compiled: Compiled
    is_cued: bool  # whether the question has its cues, and no qualifier that it would ignore
    answer: str = ""  # the kind of answer, if it is of one kind


def offers_for(slots: Slots, index: FeedIndex) -> dict[str, Offer]:
    """Every call that fits, by what the model would write."""
    qualifiers = _qualifiers(slots.text)
    found = []
    for call in CALLS.values():
        if compiled := _first_fit(slots, call, partial(queries.plain, call)):
            cued = _is_cued(call, slots.text)
            found.append(
                Offer(call.name, _meaning(call, slots), compiled, cued and qualifiers <= set(call.takes), call.answer)
            )
        if call.extremes and says(WORDS["measures"][call.name], slots.text):
            found += _of_measure(slots, call, qualifiers - set(call.takes))
    for call, source in look_ups(slots, index):
        filling = Filling(slots, call, assume_day=False)
        with suppress(NoFit):
            compiled = filling.finished(filling.query(source, call.select["table"]))
            cued = _is_cued(call, slots.text)
            found.append(Offer(call.name, call.means, compiled, cued and qualifiers <= set(call.takes)))
    return {offer.call: offer for offer in found}


def likely_calls(offers: dict[str, Offer], text: str) -> list[str]:
    """The calls that the question's words suit."""
    kinds = kinds_asked_for(text)
    suited = [each.call for each in offers.values() if each.is_cued and (not kinds or each.answer in ("", *kinds))]
    return unbeaten(suited)


def unbeaten(names: list[str]) -> list[str]:
    """The calls beside which there is no more particular one. A ranking is more so than a list or a single value."""
    beaten = {other for name in names if name in CALLS for other in CALLS[name].beats}
    if any(name.startswith("which_") for name in names):
        beaten |= {name for name, call in CALLS.items() if not call.from_now}
    return [name for name in names if name not in beaten]


def possible_calls(offers: dict[str, Offer], text: str) -> list[str]:
    """The common calls that give the right kind of answer, for a question whose words suit no call of that kind."""
    kinds = kinds_asked_for(text)
    of_kind = [call for call in CALLS.values() if call.answer in kinds]
    if _qualifiers(text) or any(_is_cued(call, text) for call in of_kind):
        return []
    return [call.name for call in of_kind if call.common and call.name in offers]


def _is_cued(call: Call, text: str) -> bool:
    return all(says(cue, text) for cue in call.cues)


def _qualifiers(text: str) -> set[str]:
    return {name for name, pattern in WORDS["qualifiers"].items() if says(pattern, text)}


def _first_fit(slots: Slots, call: Call, write: Write) -> Compiled | None:
    """The query on the first source that fits. A day is assumed only if no source can do without one."""
    for assume_day in (False, True):
        for name, select in call.select.items():
            filling = Filling(slots, call, assume_day=assume_day)
            with suppress(NoFit):
                return filling.finished(write(filling, SOURCES[name], select))
    return None


def _of_measure(slots: Slots, call: Call, qualifiers: set[str]) -> Iterator[Offer]:
    """The rankings, tables and differences of one measure that the question's words suggest."""
    for name in WORDS["groups"]:
        chosen = _taken_together(slots, name)
        if call.name != f"count_{name}s" and (name not in slots.conditions or chosen is not slots):
            grouped = call.model_copy(update={"any_date": True}) if name == "date" else call
            yield from _rankings(chosen, grouped, name, qualifiers)
            yield from _selections(chosen, grouped, name, qualifiers)
            yield from _tables(chosen, grouped, name, qualifiers)
    yield from _differences(slots, call, qualifiers)


def _rankings(slots: Slots, call: Call, name: str, qualifiers: set[str]) -> Iterator[Offer]:
    """The group with the lowest or the highest value, and that value."""
    text = slots.text
    for descending, extreme in enumerate(call.extremes):
        if not says(WORDS["groups"][name]["which"], text) or not says(WORDS["extremes"][extreme], text):
            continue
        heading = f"{_meaning(call, slots)}, for each {name}: the {'highest' if descending else 'lowest'}"
        for form, gives_value in ((f"which_{name}", False), (f"value_of_{name}", True)):
            write = partial(queries.ranked, call, name, "DESC" if descending else "ASC", gives_value)
            if compiled := _first_fit(slots, call, write):
                suits = says("@asks_for_value" if gives_value else "@asks_for_group", text)
                likely = suits and qualifiers <= {"ranking", "comparison", "each"}
                answer = call.answer if gives_value else {"hour": "time"}.get(name, name)
                yield Offer(f"{form}({extreme}, {call.name})", heading, compiled, likely, answer)


def _selections(slots: Slots, call: Call, name: str, qualifiers: set[str]) -> Iterator[Offer]:
    """The groups whose value is beyond the question's limit, and how many they are."""
    group = WORDS["groups"][name]
    if "limit" not in slots.amounts or not says(group["which"] + group.get("counted", ""), slots.text):
        return
    counts = says("@count", slots.text)
    if compiled := _first_fit(slots, call, partial(queries.limited, call, name, counts)):
        heading = f"{_meaning(call, slots)}, for each {name} with service: those with {slots.amounts['limit']}"
        form, answer = (f"count_{name}s_with", "count") if counts else (f"list_{name}s_with", name)
        yield Offer(f"{form}({call.name})", heading, compiled, qualifiers <= {"exception"}, answer)


def _tables(slots: Slots, call: Call, name: str, qualifiers: set[str]) -> Iterator[Offer]:
    """The value for each group."""
    each = WORDS["groups"][name].get("each", "(?!)") + ("|compar" if name in slots.conditions else "")
    if says(each, slots.text) and (compiled := _first_fit(slots, call, partial(queries.tabled, call, name))):
        heading = f"{_meaning(call, slots)}, for each {name}"
        yield Offer(f"for_each_{name}({call.name})", heading, compiled, qualifiers <= {"each", "comparison"})


def _differences(slots: Slots, call: Call, qualifiers: set[str]) -> Iterator[Offer]:
    """The value for one of two days, routes or stops, less that for the other."""
    pair = next((name for name in _PAIRS if f"other_{name}" in slots.given), None)
    if pair is None or "earliest" in call.extremes:
        return
    ends = [
        _first_fit(slots.keeping(pair, kept), call, partial(queries.plain, call)) for kept in (pair, f"other_{pair}")
    ]
    first, second = reversed(ends) if says(r"\b(fewer|less|shorter|slower)\b", slots.text) else ends
    if first and second:
        assumptions = tuple(dict.fromkeys(first.assumptions + second.assumptions))
        sql = queries.subtracted(first.sql, second.sql)
        likely = qualifiers == {"comparison"} and not says(r"^(is|are|does|do|which)\b", slots.text)
        heading = f"{_meaning(call, slots)}: the difference"
        yield Offer(f"difference({call.name})", heading, Compiled(sql, assumptions), likely)


def _taken_together(slots: Slots, name: str) -> Slots:
    """The slots with two routes or two stops as one filter, to rank them against each other."""
    first, second = slots.conditions.get(name), slots.conditions.get(f"other_{name}")
    if not first or not second:
        return slots
    if first.column == second.column:
        both = replace(first, values=first.values + second.values, ids=first.ids + second.ids)
    else:
        ids = first.ids + second.ids
        both = replace(first, column="route_id" if name == "route" else "place_id", values=ids, ids=ids)
    kept = slots.keeping(name, name)
    return replace(kept, conditions=kept.conditions | {name: both})


def _meaning(call: Call, slots: Slots) -> str:
    unit = in_unit(call, slots.text)[0]
    return f"{call.means}, in {unit}" if unit else call.means
