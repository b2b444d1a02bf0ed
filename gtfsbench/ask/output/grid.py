"""The rows of the `timetable` macro as a printed timetable: a row for each stop and a column for each run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from gtfsbench.feed.views.catalogue import MACROS

_MARKS = {
    "|": "does not call",
    "+": "days after the service date",
    "~": "estimated",
    "a": "alighting only",
    "b": "boarding only",
    "x": "no boarding or alighting",
}


@dataclass(frozen=True)
class Grid:
    """One direction of one route on one date."""

    name: str  # short, as for a sheet
    title: str
    header: list[str]
    rows: list[list[str]]  # a stop's name, then a cell for each run

    @property
    def key(self) -> str:
        """The meaning of each mark that the grid uses."""
        used = set("".join(cell for row in self.rows for cell in row[1:]))
        return "; ".join(f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in used)


def timetable_grids(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[Grid]:
    """Return the grids of a result that has just the columns of `timetable`, and none for any other result."""
    if not any(macro.name == "timetable" and macro.columns == ", ".join(columns) for macro in MACROS):
        return []
    tables = defaultdict(list)
    for row in rows:
        call = dict(zip(columns, row, strict=True))
        if not isinstance(call["run"], int) or not isinstance(call["position"], int):
            return []
        tables[call["date"], call["route_id"], call["direction_id"]].append(call)
    return [_grid(calls) for calls in tables.values()]


def _grid(calls: list[dict[str, Any]]) -> Grid:
    stops = {call["position"]: call["place_name"] or call["place_id"] or "(no stop)" for call in calls}
    runs: dict[int, dict[int, dict[str, Any]]] = defaultdict(dict)
    for call in sorted(calls, key=lambda call: call["run"]):
        runs[call["run"]][call["position"]] = call
    spans = {run: (min(cells), max(cells)) for run, cells in runs.items()}
    rows = [
        [str(stops[position]), *(_cell(runs[run].get(position), position, *spans[run]) for run in runs)]
        for position in sorted(stops)
    ]
    ends = [stops[last] for _, last in spans.values()]
    route, day, direction = calls[0]["route"], calls[0]["date"], calls[0]["direction_id"]
    title = f"Route {route} to {max(ends, key=ends.count)} (direction {direction}), {day}"
    return Grid(f"{route} direction {direction}", title, ["run", *map(str, runs)], rows)


def _cell(call: dict[str, Any] | None, position: int, first: int, last: int) -> str:
    if call is None:
        return "|" if first < position < last else ""
    if not call["local_time"]:
        return "no time"
    moment = str(call["local_time"])
    days = (date.fromisoformat(moment[:10]) - date.fromisoformat(str(call["date"])[:10])).days
    limit = {(False, True): "a", (True, False): "b", (False, False): "x"}.get((call["can_board"], call["can_alight"]))
    if (position, limit) in ((first, "b"), (last, "a")):
        limit = None
    return f"{moment[11:16]}{f'{days:+}' if days else ''}{'~' if call['is_estimated'] else ''}{limit or ''}"
