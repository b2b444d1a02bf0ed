"""Write the programs of /timetable and /map."""

from collections.abc import Sequence
from datetime import date

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.names import Match

_AT_A_STOP = """\
SELECT coalesce(route_short_name, route_long_name) AS route, headsign, departure_seconds // 3600 AS hour,
    string_agg(departure_time[-5:-4] || if(is_estimated, '~', ''), ' ' ORDER BY departure_seconds) AS minutes
FROM departures_at({ids}, '{day}')
GROUP BY route_id, route, direction_id, headsign, hour ORDER BY route, route_id, direction_id, headsign, hour"""
_OF_A_ROUTE = "FROM timetable({ids}, '{day}')"
_MAPS = {
    "route": "FROM route_stops({ids})",
    "stop": "SELECT DISTINCT place_id, place_name, route_id FROM calls WHERE place_id IN {ids}",
}


def timetable_program(matches: Sequence[Match], day: date) -> Program:
    """Return the query for a stop's departures by hour, or for a route's timetable."""
    return _filled({"stop": _AT_A_STOP, "route": _OF_A_ROUTE}, matches, day)


def map_program(matches: Sequence[Match]) -> Program:
    """Return the query for a route's stops, or for a stop with its routes."""
    return _filled(_MAPS, matches, None)


def _filled(templates: dict[str, str], matches: Sequence[Match], day: date | None) -> Program:
    if len({match.kind for match in matches}) > 1:
        raise InputError("Choose stops or routes, not both.")
    ids = f"[{', '.join(literal(match.id) for match in matches)}]"
    return Program(language="sql", text=templates[matches[0].kind].format(ids=ids, day=day))
