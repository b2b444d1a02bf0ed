"""A filter on one column, and how to apply it to rows that lack that column."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from gtfsbench.grounding.index import literal

# The keys by which each table is reached, most specific first.
_KEYS = {
    "agency": ("agency_id",),
    "routes": ("route_id",),
    "trips": ("trip_id", "route_id", "service_id", "shape_id"),
    "stop_times": ("trip_id", "stop_id"),
    "calls": ("trip_id", "route_id"),
    "stops": ("stop_id",),
    "places": ("stop_id",),
    "calendar": ("service_id",),
    "calendar_dates": ("service_id",),
    "service_dates": ("service_id",),
    "shapes": ("shape_id",),
    "frequencies": ("trip_id",),
    "fare_rules": ("fare_id", "route_id"),
    "fare_attributes": ("fare_id",),
}
_BRIDGES = {name: _KEYS[name] for name in ("trips", "stop_times", "fare_rules")} | {"routes": ("route_id", "agency_id")}


@dataclass(frozen=True)
class Condition:
    """`column`, of `table`, has one of `values`."""

    table: str
    column: str
    values: tuple[str | int, ...]
    ids: tuple[str, ...] = ()  # of a stop or a route, as a macro takes them

    def sql(self, columns: Collection[str]) -> str | None:
        """The condition for rows with these columns, through as few other tables as possible, if there is a way."""
        if self.column in columns:
            return is_among(self.column, self.values)
        if self.column == "trip_headsign" and "headsign" in columns:
            return is_among("headsign", self.values)
        if self.table == "routes" and self.ids:
            return Condition("routes", "route_id", self.ids).sql(columns)
        return _through(columns, self, tuple(_BRIDGES))


def is_among(column: str, values: Collection[str | int]) -> str:
    """`column = 'a'`, or `column IN ('a', 'b')`."""
    listed = ", ".join(literal(value) if isinstance(value, str) else str(value) for value in values)
    return f"{column} = {listed}" if len(values) == 1 else f"{column} IN ({listed})"


def joined(filters: list[str]) -> list[str]:
    """The filters, with those that look in the same other table as one, so that a single row there meets them all."""
    by_start: dict[str, list[str]] = {}
    for each in filters:
        found = re.fullmatch(r"(\w+ IN \(SELECT \w+ FROM \w+ WHERE )(.*)\)", each, re.DOTALL)
        by_start.setdefault(found[1] if found else each, []).extend([found[2]] if found else [])
    return [f"{start}{' AND '.join(inner)})" if inner else start for start, inner in by_start.items()]


def _through(columns: Collection[str], condition: Condition, bridges: tuple[str, ...]) -> str | None:
    if key := next((key for key in _KEYS.get(condition.table, ()) if key in columns), None):
        return f"{key} IN (SELECT {key} FROM {condition.table} WHERE {is_among(condition.column, condition.values)})"
    ways = []
    for bridge in bridges:
        # Fares and routes share an agency without being related by it.
        usable = [
            key for key in _BRIDGES[bridge] if key in columns and (key != "agency_id" or "fare_id" not in columns)
        ]
        if not usable:
            continue
        if condition.column in _BRIDGES[bridge]:
            inner: str | None = is_among(condition.column, condition.values)
        else:
            inner = _through(_BRIDGES[bridge], condition, tuple(other for other in bridges if other != bridge))
        if inner:
            ways.append(f"{usable[0]} IN (SELECT {usable[0]} FROM {bridge} WHERE {inner})")
    return min(ways, key=lambda way: way.count("SELECT"), default=None)
