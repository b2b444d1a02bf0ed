"""A program against what its question is about: the kind of vehicle, and things that no timetable holds."""

import re
from collections.abc import Iterator

from gtfsbench.feed.spec import TABLES, mode_name
from gtfsbench.grounding.checks.case import DERIVED, OF_RUNS, OF_TRIPS, Case
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.index import literal
from gtfsbench.grounding.question.cues import NEGATION
from gtfsbench.grounding.resolved import Resolved

# The words for a kind of vehicle, and the modes that they may mean.
_VEHICLES = {
    "bus(?:es)?": {"bus", "coach", "trolleybus"},
    "trains?": {"rail", "subway", "tram", "monorail"},
    "trams?|streetcars?": {"tram", "cable tram"},
    "ferry|ferries|boats?": {"ferry"},
}
# Whoever asks the way will take any vehicle.
_ANY_MODE = {"journeys", "direct_trips", "reachable"}
_BEYOND_A_TIMETABLE = re.compile(
    r"(?i)\b(?:ridership|patronage|boardings|(?:many|much) (?:people|passengers|riders|revenue)|occupancy"
    r"|(?:over)?crowd(?:ed|ing)|delay(?:s|ed)?|running late|on[- ]time|punctual\w*|real[- ]?time|subsid(?:y|ies)"
    r"|operating costs?)\b"
)


def check_topic(case: Case, resolved: Resolved) -> Iterator[Finding]:
    """A result that takes in other vehicles than were asked about, or that stands in for what the feed cannot know."""
    reads_only_gtfs = case.relations <= {*TABLES, *DERIVED}
    if reads_only_gtfs and (found := _BEYOND_A_TIMETABLE.search(resolved.rest)):
        message = f'A timetable cannot tell of "{found[0]}", so the result is about something else.'
        yield Finding(kind="beyond-timetable", message=message, subject=found[0])
    said = {
        found[0]: modes
        for words, modes in _VEHICLES.items()
        if (found := re.search(rf"(?i)\b(?:{words})\b(?! (?:stop|station|terminal))", resolved.rest))
    }
    if len(said) == 1 and not NEGATION.search(resolved.rest) and not resolved.named("route"):
        yield from _check_mode(case, *said.popitem())


def _check_mode(case: Case, word: str, modes: set[str]) -> Iterator[Finding]:
    in_feed = {mode for (mode,) in case.index.rows("SELECT DISTINCT mode FROM derived.routes")}
    wanted = ", ".join(map(literal, sorted(modes & in_feed)))
    if not wanted or in_feed <= modes or case.relations & _ANY_MODE:
        return
    values = (str(value) for each in case.reading.filters_on("mode", "route_type") for value in each.values)
    if kept := {mode_name(int(value)) if value.isdecimal() else value.strip("%").lower() for value in values}:
        has_others = kept <= in_feed - modes
    elif case.relations & {*OF_RUNS, *OF_TRIPS, "routes"} and not case.reading.columns & {"mode", "route_type"}:
        others = f"(FROM derived.trips JOIN derived.routes USING (route_id) WHERE mode NOT IN ({wanted}))"
        has_others = bool(case.count(others)[0])
    else:
        return
    if has_others:
        types = case.index.rows(f"SELECT DISTINCT route_type FROM derived.routes WHERE mode IN ({wanted}) ORDER BY 1")
        advice = f"Keep the routes with route_type IN ({', '.join(str(each) for (each,) in types)})."
        message = f'The question says "{word}", and the program takes in other modes. {advice}'
        yield Finding(kind="unused-mode", message=message, subject=word)
