"""Read a question's slots from what grounding found in it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gtfsbench.feed.spec import TABLES, mode_name
from gtfsbench.grounding.index import NAMED, FeedIndex
from gtfsbench.grounding.question import cues
from gtfsbench.grounding.resolved import Dates, Name, Resolved, Times
from gtfsbench.modes.ps.guided.amounts import read_amounts
from gtfsbench.modes.ps.guided.catalogue import WORDS, says
from gtfsbench.modes.ps.guided.conditions import Condition
from gtfsbench.modes.ps.guided.marks import Marks
from gtfsbench.modes.ps.guided.slots import Slots, seconds_of

# The words around a name that only say what kind of thing it is.
_KINDS = {"ROUTE": "route|line", "STOP": "stop|station", "ZONE": "(?:fare )?zone"}
_BEFORE_NAME = (
    r"(?i)(?:\bthe )?(?:\b(?:KIND) )?(?:(?:(?:with|whose) (?:the )?)?\b(?:\w+_id|\w+_name|id|named|called|number) )?"
    r"(?:(?:is|of|=) (?=[\"“']))?[\"“']?$"
)
_AFTER_NAME = r"(?i)[\"”']?(?: (?:KIND)\b)?"
_BEFORE_TIME = re.compile(
    r"(?:\b(?:at or )?(?:after|before|later than|earlier than|past|by|at|for|between|from) )?$", re.I
)
_TABLE_OF = {column: table for table, columns in reversed(NAMED.items()) for column in columns}
_BEFORE_DAY = re.compile(r"(?:\bon )?(?:service date )?$", re.I)


class SlotReader:
    """Reads the slots of questions about one feed."""

    def __init__(self, index: FeedIndex) -> None:
        self._index = index
        self._types = [
            kind for (kind,) in index.rows("SELECT DISTINCT route_type FROM routes ORDER BY 1") if kind is not None
        ]
        self._one_agency = index.rows("SELECT count(*) < 2 FROM agency")[0][0]

    def read(self, resolved: Resolved) -> Slots:
        """The slots of a resolved question."""
        marks = Marks(resolved.text)
        conditions = dict(_codes(marks))
        amounts = dict(read_amounts(marks, resolved))
        unread = {"date"} if resolved.bad_dates or resolved.unread_dates else set()
        for key, name in self._names(resolved, marks):
            # "A class at DVC" names a place, though only a route's long name may have those letters.
            is_misread = name.kind == "route" and name.fit != "exact" and cues.role(resolved.text, name.span)
            if key in conditions or not name.meanings or is_misread:
                unread.add("name")
            else:
                conditions[key] = _condition(name)
        days = _days(resolved, marks)
        time = _window(resolved, marks, unread)
        text = re.sub(WORDS["patterns"]["idle_words"], "", marks.text())
        today = resolved.now.date()
        if time and time.start is not None:
            time = _as_meant(time, text)
        elif not time and says("@still_to_come", text) and [day.first for day in days.values()] == [today]:
            time = Times("from now onward", (0, 0), "after", seconds_of(resolved.now), None)
        if len(directions := resolved.directions) == 1:
            if directions[0].direction_id is None:
                unread.add("direction")
            else:
                conditions["direction_id"] = Condition("trips", "direction_id", (directions[0].direction_id,))
        if "calendar" in text and (weekday := re.search(r"\b(mon|tues|wednes|thurs|fri|satur|sun)day", text)):
            conditions[weekday[0]] = Condition("calendar", weekday[0], (1,))
        conditions = _zones(dict(self._implied(text, conditions)) | conditions)
        if "other_stop" not in conditions and "stop" in conditions and says("@destination", text):
            conditions["destination"] = replace(conditions.pop("stop"), table="calls")
        if says("@unread_value", re.sub(WORDS["patterns"]["idle_value"], "", text)):
            unread.add("value")
        calendar = self._index.calendar
        return Slots(
            text=text,
            now=resolved.now,
            usual_day=today if calendar.covers(today) else calendar.typical("weekday"),
            conditions=conditions,
            days=days,
            time=time,
            amounts=amounts,
            unread=frozenset(unread),
            one_agency=self._one_agency,
            linked=self._linked(conditions),
        )

    def _names(self, resolved: Resolved, marks: Marks) -> Iterator[tuple[str, Name]]:
        """Each name under its key. Of two stops, `stop` is the one that a ride starts from."""
        names = [name for name in resolved.names if marks.is_free(name.span) and (name.certain or name.meanings)]
        first_mentions = {name.meanings[:1] or name.words: name for name in reversed(names)}
        keys: dict[object, str] = {}
        for kind in dict.fromkeys(name.kind for name in names):
            group = [name for name in names if name.kind == kind and name in first_mentions.values()]
            if (
                len(group) == 2
                and (group[0].role in ("to", "towards") or group[1].role == "from")
                and group[0].role != "from"
            ):
                group.reverse()
            for number, name in enumerate(group):
                keys[name.meanings[:1] or name.words] = key = f"other_{kind}" if number else kind
                if not (kind.startswith("agency") and self._one_agency):
                    yield key, name
        for name in names:
            key = keys[name.meanings[:1] or name.words]
            word = name.kind.split("_")[0].upper() or "NAME"
            before = re.compile(_BEFORE_NAME.replace("KIND", _KINDS.get(word, word)))
            after = re.compile(
                _AFTER_NAME.replace("KIND", {"ROUTE": "route|line", "STOP": "station"}.get(word, "(?!)"))
            )
            marks.put(name.span, word + "2" * key.startswith("other_"), before, after)

    def _implied(self, text: str, conditions: dict[str, Condition]) -> Iterator[tuple[str, Condition]]:
        """The filters that words such as "wheelchair" and "ferry" stand for."""
        flag = next((flag for flag in WORDS["flags"] if says(flag["pattern"], text)), None)
        if flag and not any(key.startswith(flag["filter"][1].split("_")[0]) for key in conditions):
            table, column, value = flag["filter"]
            yield column, Condition(table, column, (value,))
        named = [modes for words, modes in WORDS["modes"].items() if says(rf"\b({words})\b", text)]
        if len(named) == 1 and not {"route", "trip_id"} & conditions.keys():
            present = self._types_at(conditions["stop"]) if "stop" in conditions else self._types
            types = tuple(kind for kind in present if mode_name(kind) in named[0])
            # People say "bus" or "train" of whatever runs, so a mode that is not there filters only routes.
            if 0 < len(types) < len(present) or (not types and says(r"(bus|rail|tram|subway|ferry) @routes", text)):
                yield "route_type", Condition("routes", "route_type", types or (-1,))

    def _types_at(self, stop: Condition) -> list[int]:
        """The route types that call at a stop."""
        if len(self._types) < 2:
            return self._types
        routes = "SELECT route_id FROM calls WHERE list_has_any(?, [stop_id, place_id])"
        query = f"SELECT DISTINCT route_type FROM routes WHERE route_type NOT NULL AND route_id IN ({routes})"
        return sorted(kind for (kind,) in self._index.rows(query, list(stop.ids)))

    def _linked(self, conditions: dict[str, Condition]) -> bool:
        if not {"stop", "other_stop"} <= conditions.keys():
            return False
        ends = (list(conditions[key].ids) for key in ("stop", "other_stop"))
        calls = "(FROM derived.pattern_calls WHERE list_has_any(?, [stop_id, place_id]))"
        query = f"FROM {calls} a JOIN {calls} b USING (pattern) WHERE a.stop_sequence < b.stop_sequence LIMIT 1"
        return bool(self._index.rows(query, *ends))


def _condition(name: Name) -> Condition:
    entities = name.meanings if name.together else name.meanings[:1]
    ids = tuple(each for entity in entities for each in entity.ids)
    column, values = entities[0].column, tuple(value for entity in entities for value in entity.values)
    if any(entity.column != column for entity in entities):
        column, values = "place_id" if name.kind == "stop" else "route_id", ids
    if name.kind == "headsign":
        return Condition("trips", "trip_headsign", values)
    return Condition("places" if name.kind == "stop" else _TABLE_OF.get(column, "routes"), column, values, ids)


def _zones(conditions: dict[str, Condition]) -> dict[str, Condition]:
    """Two zones are the ends of a fare rule."""
    if "other_zone_id" in conditions and "zone_id" in conditions:
        for key, column in (("zone_id", "origin_id"), ("other_zone_id", "destination_id")):
            conditions[column] = Condition("fare_rules", column, conditions.pop(key).values)
    return conditions


def _codes(marks: Marks) -> Iterator[tuple[str, Condition]]:
    """Filters such as "route_type 3" and "wheelchair_boarding set to 1"."""
    for table in TABLES.values():
        for column in table.fields.values():
            if column.kind == "integer" and "_" in column.name and column.name != "direction_id":
                words = column.name.replace("_", "s?(?:[_ ]| of )")
                pattern = rf"\b{words}(?: (?:value|code|is|of|set|equal|equals|to|as))* ?=? ?[\"']?(\d+)\b[\"']?"
                if (found := re.search(pattern, marks.original, re.I)) and marks.is_free(found.span()):
                    counted = "routes with " if found[0].lower().startswith("routes of") else ""
                    marks.put(found.span(), f"{counted}{column.name} CODE")
                    yield column.name, Condition(table.name, column.name, (int(found[1]),))


def _days(resolved: Resolved, marks: Marks) -> dict[str, Dates]:
    """The question's days, each under its key. "Weekends" are found as two days, and are one period here."""
    dates: list[Dates] = []
    for each in resolved.dates:
        if dates and dates[-1].span == each.span:
            first, last = sorted((dates[-1].first, each.first))
            each = replace(each, first=first, last=last, weekdays=(*dates.pop().weekdays, *each.weekdays))
        dates.append(each)
    days = dict(zip(("day", "other_day", "third_day"), dates, strict=False))
    # The span of "next" or "now" is a date's too, and the model needs those words.
    present = [time.span for time in resolved.times if time.from_now]
    for key, day in days.items():
        if day.span not in present:
            placeholder = "DAY" if key == "day" else "DAY2"
            is_bound = re.search(
                r"(?i)\b(after|before|since|until|(later|earlier) than) $", marks.original[: day.span[0]]
            )
            marks.put(day.span, placeholder if is_bound else f"on {placeholder}", _BEFORE_DAY)
    return days


def _as_meant(time: Times, text: str) -> Times:
    """A moment as the bound that the rest of the question makes of it."""
    if time.kind == "at" and says("@deadline", text):
        return replace(time, kind="before", start=None, end=time.start, arriving=True)
    if time.kind == "at" and says("@from_then", text):
        return replace(time, kind="after", words=f"at or after {time.words}")
    return time


def _window(resolved: Resolved, marks: Marks, unread: set[str]) -> Times | None:
    """The question's time, or the window between its two."""
    for time in resolved.times:
        if time.from_now and time.kind == "between":
            marks.put(time.span, "in the next DURATION")
        elif time.kind != "now":
            words = {"between": "between TIME and TIME", "before": "by TIME" if time.arriving else "before TIME"}
            marks.put(time.span, words.get(time.kind, f"{time.kind} TIME"), _BEFORE_TIME)
    # "In the morning" only says which 7 o'clock is meant.
    times = [time for time in resolved.times if not time.vague and time.kind != "now"] or resolved.times
    if len(times) == 2 and times[0].end is None and times[1].start is None:
        return replace(times[0], kind="between", end=times[1].end, arriving=times[1].arriving)
    if len(times) == 2 and times[1].kind == "at" and says("@joined_times", marks.text()):
        return replace(times[0], kind="between", end=times[1].start)
    if len({(time.start, time.end) for time in times}) > 1:
        unread.add("times")
    return times[0] if times else None
