"""Lay out the rows of the `timetable` macro as a grid, with a row for each stop and a column for each run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from gtfsbench.feed.views.catalogue import MACROS

Call = dict[str, Any]
RunCalls = dict[int, Call]  # by position

_LONG_WAIT_MINUTES = 5
_LIMITS = {(False, True): "a", (True, False): "b", (False, False): "x"}  # by whether riders may board, and alight
_MARKS = {
    "|": "| = does not stop here",
    "+": "+1 = one day after the service date",
    "-": "-1 = the day before the service date",
    "~": "~ = estimated time",
    "a": "a = alighting only",
    "b": "b = boarding only",
    "x": "x = no boarding or alighting",
}


@dataclass(frozen=True)
class Grid:
    """One direction of one route on one date."""

    route_id: str
    route: str
    destination: str
    direction: int
    date: str
    header: list[str]
    rows: list[list[str]]  # a stop's name, then a cell for each run
    stops_left_out: int

    @property
    def title(self) -> str:
        return f"Route {self.route} to {self.destination} (direction {self.direction}), {self.date}"

    @property
    def key(self) -> str:
        """A line that explains each mark in the grid. It is empty if there are no marks."""
        used = set("".join(cell for row in self.rows for cell in row[1:]))
        meanings = [meaning for mark, meaning in _MARKS.items() if mark in used]
        return f"Key: {'; '.join(meanings)}" if meanings else ""


def timetable_grids(columns: Sequence[str], rows: Sequence[Sequence[Any]], *, all_stops: bool = True) -> list[Grid]:
    """Return a grid for each route and direction, or no grids if the result is not that of the `timetable` macro.

    Without `all_stops`, a grid has only the timepoints, the stops with a long wait, and the ends of each run.
    """
    if not any(macro.name == "timetable" and macro.columns == ", ".join(columns) for macro in MACROS):
        return []
    tables = defaultdict(list)
    for row in rows:
        call = dict(zip(columns, row, strict=True))
        if not isinstance(call["run"], int) or not isinstance(call["position"], int):
            return []
        tables[call["date"], call["route_id"], call["direction_id"]].append(call)
    return [_grid(calls, all_stops) for calls in tables.values()]


def _grid(calls: list[Call], all_stops: bool) -> Grid:
    stops = {call["position"]: str(call["place_name"] or call["place_id"] or "(no stop)") for call in calls}
    runs: dict[int, RunCalls] = defaultdict(dict)
    for call in sorted(calls, key=lambda call: (call["run"], call["position"])):
        runs[call["run"]][call["position"]] = call
    ends = [(min(run), max(run)) for run in runs.values()]
    waits = {
        position
        for run in runs.values()
        for position, call in list(run.items())[1:-1]
        if (call["dwell_minutes"] or 0) >= _LONG_WAIT_MINUTES and call["can_board"] and call["can_alight"]
    }
    timepoints = {call["position"] for call in calls if call["is_timepoint"]}
    shown = sorted(stops if all_stops or not timepoints else timepoints.union(waits, *ends))
    names = [stops[at] + label for at in shown for label in ((" (arrives)", " (leaves)") if at in waits else ("",))]
    cells = (list(_run_cells(run, shown, waits)) for run in runs.values())
    numbers = [next(iter(run.values()))["trip_short_name"] or "" for run in runs.values()]
    destinations = [stops[last] for _, last in ends]
    return Grid(
        route_id=calls[0]["route_id"],
        route=calls[0]["route"],
        destination=max(dict.fromkeys(destinations), key=destinations.count),
        direction=calls[0]["direction_id"],
        date=str(calls[0]["date"]),
        header=["number", *numbers] if any(numbers) else ["run", *map(str, runs)],
        rows=[list(row) for row in zip(names, *cells, strict=True)],
        stops_left_out=len(stops) - len(shown),
    )


def _run_cells(run: RunCalls, positions: list[int], waits: set[int]) -> Iterator[str]:
    """Yield a run's column, with two cells at each stop that has a long wait."""
    first, last = min(run), max(run)
    for position in positions:
        if (call := run.get(position)) is None:
            yield from ["|" if first < position < last else ""] * (1 + (position in waits))
            continue
        limit = _LIMITS.get((call["can_board"], call["can_alight"]), "")
        mark = "" if (position, limit) in ((first, "b"), (last, "a")) else limit
        time = _time(call, "local_time") + mark
        if position not in waits:
            yield time
        elif call["can_board"]:
            yield from (_time(call, "local_arrival") if call["can_alight"] else "", time)
        else:
            yield from (time, "")


def _time(call: Call, column: str) -> str:
    if not call[column]:
        return "no time"
    moment = str(call[column])
    days = (date.fromisoformat(moment[:10]) - date.fromisoformat(str(call["date"])[:10])).days
    return f"{moment[11:16]}{f'{days:+}' if days else ''}{'~' if call['is_estimated'] else ''}"
