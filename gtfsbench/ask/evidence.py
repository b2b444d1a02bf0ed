"""From a program and its result to an answer: the grounds for trusting it, and whether a zero is really a zero."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from gtfsbench.ask.answer import Absence, Answer, Grounds, Match
from gtfsbench.execute.program import Execution, Program
from gtfsbench.grounding.dates import Calendar
from gtfsbench.grounding.index import FeedIndex, literal
from gtfsbench.grounding.missing_values import DERIVED, find_lacks
from gtfsbench.grounding.names import ROUTE_COLUMNS, STOP_COLUMNS, look_up, no_such, things
from gtfsbench.grounding.programs import Filter, read_program

_MOST_DATES = 7
_TIMED = {"departures", "departures_at", "headways", "route_headways", "direct_trips"}
_EXPANDED = _TIMED | {"runs", "blocks", "peak_vehicles"}
_OF_CALLS = {"stop_times", "calls", "departures"}
_DATED = _EXPANDED | {"service_dates", "calendar", "calendar_dates"}
_FOLLOWS_UP = re.compile(r"(?i)^(?:and|but|now|only|what about|how about)\b|\b(?:the same|those|these|them)\b")
_JOINS_TWO = "trip_id IN (SELECT trip_id FROM calls WHERE place_id IN ? GROUP BY 1 HAVING count(DISTINCT place_id) > 1)"
_EVERY_DIRECT_TRIP = re.compile(
    r"(?i)(?:SELECT\s+(?:\*|count\(\*\)(?: AS \w+)?|[\w, ]+?)\s+)?FROM\s+direct_trips\([^()]*\)(?: ORDER BY [\w, ]+)?;?"
)
_OUTSIDE = re.compile(r"(\S+) is outside the feed's dates|This feed has no service dates\.")
_NO_SUCH = re.compile(r"No (stop|route)(?: or station)? has the id or name '((?:[^']|'')*)'")
_LACKING = re.compile(r"(\w+) are not in this feed")


@dataclass(frozen=True)
class Intent:
    """What the user's words asked for. A program that the user wrote has no question to differ from."""

    question: str | None = None
    names: Sequence[Match] = ()
    unknown: Sequence[str] = ()
    dates: Mapping[date, str] = field(default_factory=dict)  # each with its origin
    earlier: Sequence["Intent"] = ()  # the turns that a follow-up may lean on


class Review:
    def __init__(self, index: FeedIndex, calendar: Calendar, program: Program, intent: Intent) -> None:
        self._index, self._calendar, self._program, self._intent = index, calendar, program, intent
        self._reading = read_program(program)
        self._relations = self._reading.relations

    def answer(self, execution: Execution) -> Answer:
        lacks = find_lacks(self._index, self._reading)
        lacks += [f"nothing is called {literal(words)}" for words in self._intent.unknown]
        absence = self._absence(execution, lacks)
        status, message = absence or (execution.status, execution.error)
        if status == "ok" and self._is_nothing(execution) and (message := next(self._stations_as_stops(), None)):
            status = "error"
        answered = status == "ok"
        grounds = Grounds(
            names=tuple(self._intent.names),
            dates=tuple(self._calendar.describe(day, why) for day, why in list(self._dates().items())[:_MOST_DATES]),
            notes=tuple(self._notes()) if answered else (),
            warnings=(*(f"Not in this feed: {lack}." for lack in lacks if answered), *self._doubts(execution)),
        )
        return Answer(
            status=status,
            message=message,
            question=self._intent.question,
            follows_up=self._leans_on_earlier(),
            program=self._program,
            columns=execution.columns,
            printed=execution.printed,
            grounds=grounds,
        ).model_copy(update={"rows": execution.rows, "truncated": execution.truncated} if answered else {})

    def _leans_on_earlier(self) -> bool:
        """Whether the program has a name or a date from the conversation that its own question lacks."""
        own = {(match.kind, match.id) for match in self._intent.names}
        borrowed = any((m.kind, m.id) not in own for found in self._filtered.values() for m in found)
        borrowed |= not set(self._reading.dates) <= set(self._intent.dates)
        return bool(self._intent.earlier) and (borrowed or bool(_FOLLOWS_UP.search(self._intent.question or "")))

    @cached_property
    def _filtered(self) -> dict[Filter, list[Match]]:
        """The places and routes that each filter picks."""
        found = {}
        for each in self._reading.filters:
            if each.column in ("place", "route"):
                kind = "stop" if each.column == "place" else "route"
                named = [match for score, match in look_up(self._index, each.value, [kind]) if score == 1]
                found[each] = [match for match in named if match.id == each.value] or named
            elif each.column in STOP_COLUMNS + ROUTE_COLUMNS and not each.pattern:
                found[each] = things(self._index, each.column, each.value)
        return found

    def _ids(self, kind: str) -> list[str]:
        return sorted({match.id for found in self._filtered.values() for match in found if match.kind == kind})

    def _dates(self) -> dict[date, str]:
        dates = dict(self._intent.dates)
        earlier = {day for intent in self._intent.earlier for day in intent.dates}
        for day in self._reading.dates:
            origin = "as before" if day in earlier else "from the program"
            dates.setdefault(day, origin if self._intent.question else "")
        return dates

    def _absence(self, execution: Execution, lacks: Sequence[str]) -> tuple[Absence, str] | None:
        error = execution.error or ""
        if found := _OUTSIDE.search(error):
            return "outside-dates", self._outside(found[1] or "that date")
        if found := _LACKING.search(error):
            return "not-in-feed", f"it has no {found[1].lower()}."
        if found := _NO_SUCH.search(error):
            return "not-in-feed", no_such(self._index, found[2].replace("''", "'"), [found[1]])
        if execution.status != "ok" and "NoneType" not in error:  # in Python, an absent table is None
            return None
        nothing = execution.status != "ok" or self._is_nothing(execution)
        # A model that is told of a missing name or date may put another in its place.
        dropped = [day for day in self._intent.dates if day not in self._reading.dates]
        for day in (*dropped, *self._reading.dates) if nothing else dropped if self._reading.dates else ():
            if not self._calendar.covers(day) and execution.status == "ok":
                return "outside-dates", self._outside(day)
        if lacks and (nothing or (self._intent.unknown and any(self._strays()))):
            return "not-in-feed", f"{'; '.join(lacks)}."
        if nothing and execution.status == "ok" and self._reading.dates and self._relations & _DATED:
            return self._no_service()
        return None

    def _outside(self, day: object) -> str:
        return f"it covers {self._calendar.span()}, and says nothing of {day}."

    def _is_nothing(self, execution: Execution) -> bool:
        """No rows, or only zeros and nulls, perhaps beside labels that the program spelt out."""
        blank = [cell in (None, 0, []) for row in execution.rows for cell in row if not self._is_label(cell, len(row))]
        return not execution.truncated and all(blank) and (bool(blank) or not execution.rows)

    def _is_label(self, cell: object, width: int) -> bool:
        return width > 1 and isinstance(cell, str) and literal(cell) in self._reading.text

    def _no_service(self) -> tuple[Absence, str] | None:
        when = " or ".join(map(str, self._reading.dates))
        if "between" in self._reading.words and len(self._reading.dates) > 1:
            return None  # the days in between have not been looked at
        routes, places = self._ids("route"), self._ids("stop")
        if not self._count("trips", "count(*)", routes, [])[0]:
            return "no-service", f"nothing runs on {self._named('route')}{when}."
        if self._relations == {"direct_trips"}:
            if (
                _EVERY_DIRECT_TRIP.fullmatch(self._reading.text.strip())
                or not self._count("calls", "count(*)", routes, places)[0]
            ):
                return "no-service", f"no direct trip joins these places, in this direction, on {when}."
        elif places and not self._count("calls", "count(*)", routes, places)[0]:
            return "no-service", f"nothing {'of that route ' * bool(routes)}calls at {self._named('stop')}{when}."
        return None

    def _named(self, kind: str) -> str:
        names = {str(match) for found in self._filtered.values() for match in found if match.kind == kind}
        return f"{' or '.join(sorted(names))} on " if names else ""

    def _count(self, source: str, counts: str, routes: list[str], places: list[str]) -> tuple[int, ...]:
        """Over the trips or calls of the program's routes, places and dates."""
        tests = {
            "route_id IN ?": routes,
            "place_id IN ?": places,
            _JOINS_TWO: places if self._relations == {"direct_trips"} and len(places) > 1 else [],
            "service_id IN (SELECT service_id FROM service_dates WHERE date IN ?)": list(self._reading.dates),
        }
        tests = {test: values for test, values in tests.items() if values}
        return self._index.rows(f"SELECT {counts} FROM {source} WHERE {' AND '.join(tests) or 1}", *tests.values())[0]

    def _notes(self) -> Iterator[str]:
        timed = self._relations & _TIMED or (
            self._relations & {"calls", "stop_times"} and re.search(r"_(time|seconds)\b|\*\s+FROM", self._reading.text)
        )
        routes, places = self._ids("route"), self._ids("stop")
        if timed and self._index.rows("SELECT 1 FROM derived.timings WHERE is_estimated LIMIT 1"):
            calls, estimated = self._count("calls", "count(*), count(*) FILTER (is_estimated)", routes, places)
            if estimated:
                fate = "so they are estimated" if self._relations & DERIVED else "and stop_times leaves them blank"
                yield f"The feed gives no time for {estimated:,} of the {calls:,} calls concerned, {fate}."
        if "frequencies" in self._index.tables and self._relations & {*_EXPANDED, "trips", "stop_times", "calls"}:
            counts = "count(DISTINCT trip_id) FILTER (trip_id IN (SELECT trip_id FROM frequencies))"
            (templates,) = self._count("calls" if places else "trips", counts, routes, places)
            concerned = f"{templates:,} of the trips concerned repeat{'s' * (templates == 1)} by frequencies.txt"
            if templates and self._relations & _EXPANDED:
                yield f"{concerned}: runs are expanded from headways, and their times may be nominal."
            elif templates and "frequencies" not in self._relations:
                yield f"{concerned}: each counts once here, and `runs` has every journey."

    def _strays(self) -> Iterator[str]:
        """The program's filters on a place or a route that nobody named."""
        named = {(m.kind, m.id) for intent in (self._intent, *self._intent.earlier) for m in intent.names}
        for found in self._filtered.values():
            yield from (str(match) for match in found if (match.kind, match.id) not in named)

    def _stations_as_stops(self) -> Iterator[str]:
        """Trips call at a station's platforms, so these filters can find no call."""
        for column, value, _ in self._reading.filters if self._relations & _OF_CALLS else ():
            query = f"SELECT bool_and(location_type = 1) FROM places WHERE {column} = ?"
            if column in ("stop_id", "stop_name") and self._index.rows(query, value)[0][0]:
                instead = column.replace("stop", "place")
                yield f"{literal(value)} is a station, and trips call at its platforms. Use {instead}, not {column}."

    def _doubts(self, execution: Execution) -> Iterator[str]:
        if execution.status != "ok":
            return
        if not self._is_nothing(execution):
            yield from self._stations_as_stops()
        if self._reading.dates and self._relations & _DATED == {"calendar"} and "calendar_dates" in self._index.tables:
            yield "The program reads calendar without its exceptions. service_dates applies them."
        for day in () if self._is_nothing(execution) else self._reading.dates:
            if not self._calendar.covers(day):
                yield f"{day} is outside the feed's dates, so the result lacks whatever runs then."
        if self._intent.question is None:
            return
        for match in self._intent.names:
            if not self._uses(match):
                yield f"The question names {match}, and the program does not filter on it."
        if self._intent.earlier and _FOLLOWS_UP.search(self._intent.question):
            replaced = {match.kind for match in self._intent.names}
            for match in next((turn.names for turn in reversed(self._intent.earlier) if turn.names), ()):
                if match.kind not in replaced and not self._uses(match):
                    yield f"An earlier question names {match}, and the program does not filter on it."
        for stray in list(dict.fromkeys(self._strays()))[:5]:
            yield f"The program filters on {stray}, which the question does not name."
        yield from self._date_doubts()

    def _uses(self, match: Match) -> bool:
        if match.id in self._ids(match.kind):
            return True
        # It may be there as a headsign, in a pattern, or in a variable.
        settled = {each.value for each in self._filtered}
        texts = [text for text in re.findall(r"""['"]%?([^'"%]+)%?['"]""", self._reading.text) if text not in settled]
        texts += [each.value for each in self._reading.filters if each.value not in settled]
        return bool({*map(str.casefold, texts)} & {*map(str.casefold, (match.id, match.name, match.words))})

    def _date_doubts(self) -> Iterator[str]:
        known = {day for intent in (self._intent, *self._intent.earlier) for day in intent.dates}
        for day in self._intent.dates:
            if day not in self._reading.dates:
                yield f"The program does not use the date {day}."
        for day in self._reading.dates:
            if day not in known:
                yield f"The program uses the date {day}, which the question does not give."
        if not self._reading.dates and not self._intent.dates and self._relations & {"runs", "departures"}:
            yield "The program has no date, so it covers every day of the feed."
