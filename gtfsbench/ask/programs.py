"""Programs that no model writes: those behind /timetable and /map, and a user's own with its `$date` filled in."""

import re
from collections.abc import Sequence
from datetime import date

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.feed.loading.tables import literal
from gtfsbench.grounding.names import Match

_AT_A_STOP = """\
SELECT coalesce(route_short_name, route_long_name) AS route, headsign, departure_seconds // 3600 AS hour,
    string_agg(departure_time[-5:-4] || if(is_estimated, '~', ''), ' ' ORDER BY departure_seconds) AS minutes
FROM departures_at({ids}, '{day}')
GROUP BY route_id, route, direction_id, headsign, hour ORDER BY route, route_id, direction_id, headsign, hour"""
_OF_A_ROUTE = "FROM timetable({ids}, '{day}')"
_DATE_MARK = r"""'\$date'|"\$date"|\$date\b"""
_PYTHON_TEXT = r"""#.*|(?P<quote>"{3}|'{3}|["'])(?s:\\.|[^\\])*?(?P=quote)"""
_MAPS = {
    "route": "FROM route_stops({ids})",
    "stop": "SELECT DISTINCT place_id, place_name, route_id FROM calls WHERE place_id IN {ids}",
}


def timetable_program(matches: Sequence[Match], day: date) -> Program:
    """A stop's departures by hour, or a route's timetable."""
    return _filled({"stop": _AT_A_STOP, "route": _OF_A_ROUTE}, matches, day)


def map_program(matches: Sequence[Match]) -> Program:
    """A route's stops, or a stop with its routes."""
    return _filled(_MAPS, matches, None)


def _filled(templates: dict[str, str], matches: Sequence[Match], day: date | None) -> Program:
    if len({match.kind for match in matches}) > 1:
        raise InputError("Choose stops or routes, not both.")
    ids = f"[{', '.join(literal(match.id) for match in matches)}]"
    return Program(language="sql", text=templates[matches[0].kind].format(ids=ids, day=day))


def with_date(program: Program, day: date) -> Program:
    """Put a date in place of `$date`: in Python as YYYYMMDD, like `feed`'s dates, except inside a query."""

    def in_sql(text: str) -> str:
        return re.sub(_DATE_MARK, f"'{day}'", text)

    def in_python(found: re.Match[str]) -> str:
        return f"'{day:%Y%m%d}'" if re.fullmatch(_DATE_MARK, found[0]) else in_sql(found[0])

    is_sql, pattern = program.language == "sql", f"{_PYTHON_TEXT}|{_DATE_MARK}"
    return program.model_copy(
        update={"text": in_sql(program.text) if is_sql else re.sub(pattern, in_python, program.text)}
    )
