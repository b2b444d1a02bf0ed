"""Say why a result has no rows, or why a headway or a fare in it is null."""

import re
from contextlib import suppress
from typing import Any

import duckdb

from gtfsbench.feed.views.catalogue import MACROS, Entry
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.checks.case import CheckedProgram

_CONDITION = re.compile(r"(?i)\b(where|having|join|qualify|except|intersect|offset)\b")
_NO_HEADWAY = """
    SELECT printf('Route %s to %s has no headway for these hours, because it departs only %s in them.',
        coalesce(route_short_name, route_id), coalesce(headsign, 'its terminus'),
        if(first_time = last_time, 'at ' || first_time, 'from ' || first_time || ' to ' || last_time))
    FROM {call} WHERE NOT is_covered AND (len({routes}::VARCHAR[]) = 0 OR route_id IN {routes})"""
_NULLS = {
    "headways": _NO_HEADWAY,
    "route_headways": _NO_HEADWAY,
    "fares_between": "SELECT note FROM {call} WHERE price IS NULL",
}
_NEAREST = """
    SELECT max(departure_time) FILTER (departure_seconds < $1), min(departure_time) FILTER (departure_seconds >= $1)
    FROM departures WHERE date = $2 AND (len($3) = 0 OR stop_id IN $3) AND (len($4) = 0 OR route_id IN $4)"""


def explain_blanks(case: CheckedProgram) -> list[str]:
    """Return the notes for a program that ran. An aggregate silently skips nulls, so it gets the notes too."""
    macros = [macro for macro in MACROS if macro.name in case.relations]
    if not case.rows:
        if case.program.language != "sql":
            return []
        if _CONDITION.search(case.program.text):
            return ["No row meets the conditions of the query."]
        return [macro.if_empty + _nearest_departures(case, macro) for macro in macros if macro.if_empty]
    if not any(None in row for row in case.rows) and not case.reading.functions & {"avg", "min", "max", "median"}:
        return []
    shows_means = case.reading.columns & {"*", "mean_minutes", "median_minutes"} or not case.reading.columns
    notes = [note for macro in macros if macro.name in _NULLS for note in _nulls(case, macro)]
    notes = notes if shows_means or "fares_between" in case.relations else []
    return [*notes[:2], f"The same holds for {len(notes) - 2:,} more."] if len(notes) > 3 else notes


def _nulls(case: CheckedProgram, macro: Entry) -> list[str]:
    """Call the macro again with the program's constants, and return the reason for each null."""
    filters = [each for each in case.reading.filters if each.macro == macro.name]
    given: dict[str, Any] = {each.column: each.values[0] if len(each.values) == 1 else each.values for each in filters}
    if len(given) == len(filters):  # or it is called twice
        values = [given.get(each.name) for each in macro.arguments or ()]
        call = f"{macro.name}({', '.join('?' * len(values))})"
        query = _NULLS[macro.name].format(call=call, routes=f"[{', '.join(map(literal, case.selected('route')))}]")
        with suppress(duckdb.Error):  # an argument is not a constant
            return [note for (note,) in case.index.rows(query, *values)]
    return []


def _nearest_departures(case: CheckedProgram, macro: Entry) -> str:
    """Name the departures before and after the hours that were given to a macro."""
    if "until_time" not in macro.signature or len(case.days) != 1 or not case.reading.times:
        return ""
    arguments = (min(case.reading.times), case.days[0], case.selected("stop"), case.selected("route"))
    nearest = " and ".join(filter(None, case.index.rows(_NEAREST, *arguments)[0]))
    return nearest and f" The nearest departures of that service day are at {nearest}."
