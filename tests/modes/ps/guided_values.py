"""A meaning on the demo feed for every placeholder, so that any short program can be expanded and run."""

from datetime import date, datetime

from gtfsbench.modes.ps.guided.expand import Context
from gtfsbench.modes.ps.guided.placeholders import Meaning, placeholder_name


def _named(kind, column, *ids):
    position = "53.6, -5.3" if kind == "stop" else ""
    return [Meaning(kind, key, f"['{key}']", f"{column} = '{key}'", (key,), position=position) for key in ids]


def _values(kind, *values):
    return [Meaning(kind, value.strip("'"), value, f"date = {value}" if kind == "day" else "") for value in values]


_BY_KIND = [
    _named("route", "route_id", "1", "2", "T", "X4"),
    _named("stop", "place_id", "301", "201", "304", "305"),
    _named("sign", "trip_headsign", "Airport", "Harbour"),
    *(
        _named(kind, f"{kind}_id", "A", "B", "C")
        for kind in ("agency", "trip", "service", "shape", "block", "zone", "fare")
    ),
    _named("rider", "rider_category_id", "A", "B"),
    _values("day", "'2026-12-23'", "'2026-12-26'", "'2026-12-27'"),
    _values("time", "'07:00:00'", "'09:00:00'", "'16:00:00'", "'18:00:00'"),
    _values("n", "1", "20", "30"),
    _values("text", "'Park'", "'Road'"),
    [Meaning("hours", "morning", ends=("'06:00:00'", end)) for end in ("'12:00:00'", "'11:00:00'")],
    [Meaning("point", "here", position=position) for position in ("53.6, -5.3", "53.61, -5.3")],
]
MEANINGS = {placeholder_name(each.kind, number): each for kind in _BY_KIND for number, each in enumerate(kind, 1)}
CONTEXT = Context(MEANINGS, date(2026, 12, 23), datetime(2026, 12, 23, 9), {})
