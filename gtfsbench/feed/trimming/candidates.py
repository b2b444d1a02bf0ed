"""The trips that a trimmed feed may hold: those that are complete and pass the filters, in groups of similar trips."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date

from duckdb import DuckDBPyConnection, InvalidInputException

from gtfsbench.errors import InputError
from gtfsbench.formats.sql import literal

Dates = tuple[date, date]  # the first and the last
Area = tuple[float, float, float, float]  # south, west, north, east


@dataclass(frozen=True, eq=False)
class TripGroup:
    """Trips that differ only in their times, so each adds about the same size and variety to a trimmed feed."""

    trips: list[str]
    route: str
    service: str
    shape: str | None
    calls: int
    stops: frozenset[str]  # with their stations, and the zones of flexible service
    traits: frozenset[str]  # what makes a feed varied: a direction, weekday, weekend, exception, late


def one_of(column: str, values: Iterable[str]) -> str:
    """Return an SQL condition. One JSON literal is far quicker to parse than a long list of values."""
    return f"""{column} IN (SELECT unnest(from_json({literal(json.dumps(sorted(values)))}, '["VARCHAR"]')))"""


_SOUND = """
    route_id IN (SELECT route_id FROM routes)
    AND service_id IN (SELECT service_id FROM calendar UNION ALL SELECT service_id FROM calendar_dates)
    AND pattern IN (
        SELECT pattern FROM derived.pattern_calls GROUP BY pattern
        HAVING count(*) > 1 AND count(stop_id) = count(place_id)
    )
    AND trip_id NOT IN (
        SELECT trip_id FROM stop_times WHERE trip_id IS NOT NULL AND stop_id IS NULL
            AND (location_id IN (SELECT id FROM locations)) IS NOT TRUE
            AND (location_group_id IN (SELECT location_group_id FROM location_groups)) IS NOT TRUE
    )
"""

# A service's calendar row says whether it runs on weekdays or weekends. If it has none, its added dates are used.
_GROUPS = """
    WITH chosen AS (
        SELECT t.*, z.zones, coalesce(f.last_start + end_seconds - start_seconds, end_seconds) AS last_seconds
        FROM derived.trips t LEFT JOIN (
            SELECT trip_id, max(until_seconds - headway_secs) AS last_start FROM derived.periods GROUP BY trip_id
        ) f USING (trip_id) LEFT JOIN (
            SELECT trip_id, list_sort(list(DISTINCT coalesce(location_id, location_group_id))) AS zones
            FROM stop_times WHERE stop_id IS NULL GROUP BY trip_id
        ) z USING (trip_id)
        WHERE {where}
    ), weekly AS (
        SELECT service_id, bool_or(1 IN (monday, tuesday, wednesday, thursday, friday)) AS weekday,
            bool_or(1 IN (saturday, sunday)) AS weekend
        FROM calendar GROUP BY service_id HAVING weekday OR weekend
    ), dated AS (
        SELECT service_id, bool_or(exception_type = 1 AND isodow(date) < 6) AS weekday,
            bool_or(exception_type = 1 AND isodow(date) > 5) AS weekend
        FROM calendar_dates WHERE {in_dates} GROUP BY service_id
    )
    SELECT list(trip_id ORDER BY trip_id) AS trips, route_id, service_id, shape_id, pattern, zones, [
        'direction ' || direction_id,
        if(coalesce(w.weekday, d.weekday), 'weekday', NULL),
        if(coalesce(w.weekend, d.weekend), 'weekend', NULL),
        if(d.service_id IS NOT NULL, 'exception', NULL),
        if(last_seconds > (SELECT least(86400, max(last_seconds) - 3600) FROM chosen), 'late', NULL)
    ] AS traits
    FROM chosen LEFT JOIN weekly w USING (service_id) LEFT JOIN dated d USING (service_id)
    GROUP BY route_id, service_id, shape_id, pattern, zones, traits
    ORDER BY trips[1]
"""


def find_candidates(
    connection: DuckDBPyConnection, routes: Collection[str], dates: Dates | None, area: Area | None, notices: list[str]
) -> list[TripGroup]:
    """Return the groups of trips that pass the filters. A filter that matches nothing is an error."""

    def count(*conditions: str) -> int:
        where = " AND ".join(f"({condition})" for condition in conditions)
        return int(connection.execute(f"SELECT count(*) FROM derived.trips WHERE {where}").fetchall()[0][0])

    if unsound := count("trip_id IN (SELECT trip_id FROM trips)", f"({_SOUND}) IS NOT TRUE"):
        notices.append(f"Trips left out for having under two calls, or a missing route, service or stop: {unsound:,}.")
    route_ids = {name: _route_id(connection, name) for name in routes}
    filters = {f"on the route {', '.join(routes)}": one_of("route_id", route_ids.values())} if routes else {}
    in_dates = "true"
    if dates:
        in_dates = f"date BETWEEN '{dates[0]}' AND '{dates[1]}'"
        words = f"on {dates[0]}" if dates[0] == dates[1] else f"from {dates[0]} to {dates[1]}"
        filters[words] = f"service_id IN (SELECT service_id FROM service_dates WHERE {in_dates})"
    if area:
        filters[f"in the area {','.join(map(str, area))} (south,west,north,east)"] = _calls_in(area)
    for words, condition in filters.items():
        if not count(_SOUND, condition):
            raise InputError(f"No trip runs {words}. `gtfsbench feed info` shows what the feed covers.")

    where = " AND ".join([_SOUND, *filters.values()])
    groups = connection.execute(_GROUPS.format(where=where, in_dates=in_dates)).fetchall()
    if not groups:
        raise InputError(
            f"No trip runs {' and '.join(filters)}. Loosen a filter."
            if filters
            else "The feed has no whole trip to keep. `gtfsbench feed info` shows what is wrong with it."
        )
    served = {group[1] for group in groups}
    for name, route_id in route_ids.items():
        if route_id not in served:
            raise InputError(f"No trip runs {' and '.join([f'on the route {name}', *list(filters)[1:]])}.")
    patterns = {
        pattern: (calls, frozenset(filter(None, stops)))
        for pattern, calls, stops in connection.execute(
            "SELECT pattern, count(*), list(stop_id) || list(place_id) FROM derived.pattern_calls GROUP BY pattern"
        ).fetchall()
    }
    return [
        TripGroup(trips, route, service, shape, calls, stops.union(zones or ()), frozenset(filter(None, traits)))
        for trips, route, service, shape, pattern, zones, traits in groups
        for calls, stops in [patterns[pattern]]
    ]


def _route_id(connection: DuckDBPyConnection, name: str) -> str:
    """Find a route by its id or its name, as the macros do."""
    try:
        return str(connection.execute(f"FROM derived.routes_meant({literal(name)})").fetchall()[0][0][0])
    except InvalidInputException as error:
        cause = str(error).removeprefix("Invalid Input Error: ")
        raise InputError(re.sub(r", or several to take them together.*", " instead.", cause)) from None


def _calls_in(area: Area) -> str:
    south, west, north, east = map(float, area)
    if not (-90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180):
        raise InputError(f"The area {','.join(map(str, area))} is not south,west,north,east in degrees.")
    # A box whose west is east of its east crosses the 180th meridian.
    return f"""pattern IN (
        SELECT pattern FROM derived.pattern_calls JOIN derived.places USING (stop_id)
        WHERE stop_lat BETWEEN {south} AND {north}
            AND (stop_lon >= {west} {"AND" if west <= east else "OR"} stop_lon <= {east})
    )"""
