"""Fill a call's SQL from a question's slots, or find that it does not fit."""

import re
import textwrap
from collections.abc import Collection
from dataclasses import dataclass, replace

from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.index import literal
from gtfsbench.grounding.resolved import Dates, Times
from gtfsbench.modes.ps.guided.catalogue import SOURCES, WORDS, Call, Source, says
from gtfsbench.modes.ps.guided.conditions import Condition, is_among, joined
from gtfsbench.modes.ps.guided.slots import Slots, seconds_of

_PLACEHOLDER = re.compile(r"\{(\w+)(\?)?(?::((?:[^{}]|\{\w+\})*))?\}")
_COLUMNS = {name: list(table.fields) for name, table in TABLES.items()} | {
    entry.name: entry.columns.split(", ") for entry in (*VIEWS, *MACROS)
}
_PLACE_COLUMNS = _COLUMNS["places"]
_DEFAULTS = {"radius": "400", "count": "5"}


class NoFit(Exception):
    """The call needs something that the question does not give, or has no use for something that it does."""


@dataclass(frozen=True)
class Compiled:
    """A query, and what was assumed in writing it."""

    sql: str
    assumptions: tuple[Finding, ...] = ()


class Filling:
    """One try at writing a query. It keeps track of the slots that have been used."""

    def __init__(self, slots: Slots, call: Call, *, assume_day: bool) -> None:
        self._assumptions: list[Finding] = []
        self._optional: set[str] = set()
        today = slots.now.date()
        if call.from_now and not slots.time and all(day.first == day.last == today for day in slots.days.values()):
            days = {"day": Dates("", (0, 0), "relative", today, today)}
            slots = replace(slots, time=Times("", (0, 0), "now", seconds_of(slots.now), None), days=slots.days or days)
            self._optional = {"time", "day"}
        elif slots.time and slots.time.kind == "at" and call.around and (moment := slots.time.start) is not None:
            slots = replace(
                slots, time=replace(slots.time, kind="between", start=max(0, moment - 3600), end=moment + 3600)
            )
            self._assume("assumed", "This takes the hour before that time and the hour after it.")
        elif slots.time and slots.time.vague and slots.time.kind == "between" and (call.from_now or call.onwards):
            self._optional = {"end"}  # "in the morning" may only say when to start
        elif slots.time and slots.time.kind == "now" and call.any_date:
            self._optional = {"time"}
        self.slots, self._call, self._assume_day = slots, call, assume_day
        self.used = set(call.ignores)
        self.columns: Collection[str] = ()

    def finished(self, sql: str) -> Compiled:
        """The query, if it has used every slot."""
        unused = self.slots.given - self.used - self._optional
        if "end" in self._optional and "start" in self.used:
            unused -= {"time"}
        if "destination" in self.used and self._call.answer == "time":
            self._assume(
                "assumed", "The question does not say from where, so this is the time at the trip's first stop."
            )
        if unused == {"route_type"} and "route_type" not in self.slots.text:
            self._assume("unused-name", "This takes every mode of transport, though the question names one.")
        elif unused:
            raise NoFit
        return Compiled(sql, tuple(self._assumptions))

    def query(self, source: Source, select: str, *, alias: str = "", join: str = "") -> str:
        """`select` from the source. Where it has `{rows}`, it is a whole query and that is its FROM and WHERE."""
        given = self.slots.given | ({"linked"} if self.slots.linked else set())
        refused = given & {*source.refuses, *self._call.refuses}
        if refused or not given >= set(source.needs) or not says(source.cue, self.slots.text):
            raise NoFit
        self.used |= set(source.ignores)
        if source.assumes:
            self._assume("assumed", source.assumes)
        rows, where = self.filled(source.rows).lstrip("\n") + join, self.filled(source.where)
        self.columns = columns_of(source)
        if "{rows" not in select:
            select = f"SELECT {select}{f' AS {alias}' if alias else ''}\n{{rows}}"
        parts = re.split(r"\{rows(?::((?:[^{}]|\{\w+\})*))?\}", select)
        before, also, after = (self.filled(part or "") for part in parts)
        filters = [f"({where})" if re.search(r"\bOR\b", where) else where, *self._filters(source), also]
        condition = "\n  AND ".join(filter(None, filters))
        rest = f"\n{after.strip()}" if after.strip() else ""
        return f"{before.strip()}\nFROM {rows}" + (f"\nWHERE {condition}" if condition else "") + rest

    def filled(self, template: str) -> str:
        """The template with SQL for each placeholder. One that ends in `?` is NULL where the question lacks it."""

        def fill(found: re.Match[str]) -> str:
            if (sql := self._placeholder(found[1]) or found[3] or _DEFAULTS.get(found[1])) is None and not found[2]:
                raise NoFit
            if found[1] == "radius" and "radius" not in self.slots.amounts:
                self._assume("assumed", f"The question gives no distance, so this takes {sql} metres.")
            return sql or "NULL"

        return _PLACEHOLDER.sub(fill, template)

    def _placeholder(self, name: str) -> str | None:
        slots, time = self.slots, self.slots.time
        if name in SOURCES:
            return textwrap.indent(self.query(SOURCES[name], "{rows}").strip(), "  ").strip()
        if name in WORDS["choices"]:
            return str(next(sql for pattern, sql in WORDS["choices"][name] if says(pattern, slots.text)))
        if name in ("day", "other_day"):
            day = self._day(name)
            return f"'{day.first}'" if day and day.first == day.last else None
        if name == "share":
            return self._share()
        if name in slots.amounts:
            self.used.add(name)
            return slots.amounts[name]
        if name == "instant":
            day = self._day("day") if time and time.kind in ("at", "now") and (time.start or 0) < 86400 else None
            clock = self._time("moment", time) if time and day and day.first == day.last else None
            return f"'{day.first} {clock[1:]}" if day and clock else None
        if name in ("start", "end", "moment", "hours"):
            return self._time(name, time) if time else None
        key = "stop" if name == "at_place" else re.sub(r"^(at|on)_", "", name)
        if (condition := slots.conditions.get(key)) is None:
            return None
        self.used.add(key)
        if name == "at_place":
            return Condition("places", "place_id", condition.ids).sql(["place_id"])
        if key != name:
            return condition.sql(_PLACE_COLUMNS if "stop" in key else ["route_id"])
        return f"[{', '.join(map(literal, condition.ids))}]"

    def _time(self, name: str, time: Times) -> str | None:
        """A bound of the question's time. The time counts as used once each bound that it has is."""
        is_moment = time.kind in ("at", "now")
        if name == "hours":
            return f"{(time.end - time.start) / 3600:g}" if time.end and time.start is not None else None
        seconds = time.end if name == "end" else time.start
        if seconds is None or (name == "moment" and not is_moment):
            return None
        if is_moment and name == "start" and not (self._call.from_now or self._call.onwards):
            return None
        self.used.add(name)
        if (time.start is None or self.used & {"start", "moment"}) and (time.end is None or "end" in self.used):
            self.used.add("time")
        return _clock(seconds)

    def _share(self) -> str | None:
        """The filter that a percentage is of: the last of those that the question gives."""
        for key in ("wheelchair_accessible", "wheelchair_boarding", "bikes_allowed", "route_type", "direction_id"):
            if key in self.slots.conditions and not self.slots.time:
                self.used.add(key)
                return self.slots.conditions[key].sql(self.columns)
        return None

    def _day(self, name: str) -> Dates | None:
        if day := self.slots.days.get(name):
            self.used.add(name)
            if day.kind == "typical" and day.first != day.last:
                self._assume("assumed", f"This takes {day.first} and {day.last} together, as a typical weekend.")
            return day
        if name != "day" or not self._assume_day or (usual := self.slots.usual_day) is None:
            return None
        if usual != self.slots.now.date():
            self._assume("unasked-date", f"The question names no day, so this is for a typical weekday, {usual}.")
        return Dates("", (0, 0), "fixed", usual, usual)

    def _filters(self, source: Source) -> list[str]:
        """A condition for each slot that is left and that these columns can be filtered on."""
        filters = self._date_filters()
        for key, condition in self.slots.conditions.items():
            if key not in self.used and not key.startswith("other_") and (sql := condition.sql(self.columns)):
                self.used.add(key)
                filters.append(sql)
        if (time := self.slots.time) and source.time and "time" not in self.used:
            words = self.slots.text + time.words.lower()
            strict = time.kind == "after" and not says("@start_included", words)
            if start := self._time("start", time):
                filters.append(f"{source.time} {'>' if strict else '>='} {start}")
            if end := self._time("end", time):
                closed = time.arriving or says("@end_included", words)
                column = source.arrival if time.arriving and source.arrival else source.time
                filters.append(f"{column} {'<=' if closed else '<'} {end}")
        return joined(filters)

    def _date_filters(self) -> list[str]:
        if "day" in self.used:
            return []
        if says("@day_as_bound", self.slots.text):
            raise NoFit
        if "date" not in self.columns:
            day = self.slots.days.get("day")
            if day is None or day.first != day.last or "service_id" not in self.columns:
                return []
            self._day("day")
            return [f"service_id IN (SELECT service_id FROM service_dates WHERE date = '{day.first}')"]
        if self._call.any_date and "day" not in self.slots.days:
            return []
        if (day := self._day("day")) is None:
            raise NoFit
        weekdays = [is_among("isodow(date)", [number + 1 for number in day.weekdays])] if day.weekdays else []
        if day.kind == "typical" and day.first != day.last and not self._call.any_date:
            return [is_among("date", [str(day.first), str(day.last)])]
        if day.kind != "typical" and day.first != day.last:
            return [f"date BETWEEN '{day.first}' AND '{day.last}'", *weekdays]
        return weekdays if self._call.any_date and weekdays else [f"date = '{day.first}'"]

    def _assume(self, kind: str, message: str) -> None:
        if (finding := Finding(kind=kind, message=message)) not in self._assumptions:
            self._assumptions.append(finding)


def columns_of(source: Source) -> list[str]:
    """The columns to filter on: the source's own list, or those declared for the view or macro that it starts with."""
    if source.columns is not None:
        return source.columns.split(", ")
    return _COLUMNS.get(re.split(r"\W", source.rows)[0], [])


def in_unit(call: Call, text: str) -> tuple[str, str]:
    """The unit that the question asks for, and the SQL that converts the call's result to it."""
    others = WORDS["units"].get(call.unit, ())
    return next(((unit, sql) for pattern, unit, sql in others if says(pattern, text)), (call.unit, ""))


def _clock(seconds: int) -> str:
    return f"'{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}'"
