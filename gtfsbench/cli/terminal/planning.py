"""Show a feed's summary or a comparison of feeds."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic_core import to_jsonable_python

from gtfsbench.cli.options import print_json
from gtfsbench.cli.terminal.table import table_text
from gtfsbench.feed.planning.diff import CHANGES, GIVEN
from gtfsbench.feed.planning.headings import heading
from gtfsbench.feed.planning.tables import Row, Sheet, Tables, day_name, first_names
from gtfsbench.feed.planning.workbook import write_workbook
from gtfsbench.terminal import console, notice, printable

_ROUTE_COLUMNS = (
    "route runs first_departure last_arrival service_hours service_km service_miles peak_vehicles am_peak_minutes "
    "midday_minutes longest_wait_minutes"
)
_SERVICE_COLUMNS = (
    "route runs service_hours first_departure last_arrival am_peak_minutes midday_minutes pm_peak_minutes "
    "evening_minutes same_runs"
)
_SHOWN_ROWS, _SHOWN_NAMES = 10, 3  # rows of each kind of change, and names in one cell

_Sections = Iterator[tuple[str, Sheet]]  # each table with its heading


def write_and_show(tables: Tables, show: Callable[[Tables], None], out: Path | None, *, as_json: bool = False) -> None:
    """Write the workbook if one is named. Then show the tables, or print a JSON list of rows for each."""
    if out:
        write_workbook(tables, out)
        notice(f"Wrote {out}.")
    if as_json:
        print_json(to_jsonable_python({name: table.records() for name, table in tables.items()}))
    else:
        show(tables)


def show_summary(tables: Tables) -> None:
    """Show a summary's dates, its totals, and the routes of the first kind of day that has service."""
    shown = {heading(name): tables[name] for name in ("about", "overview")}
    for name in [name for name, table in tables.items() if name.endswith("_routes") and table.rows][:1]:
        columns = " ".join(column for column in _ROUTE_COLUMNS.split() if column in tables[name].columns)
        shown[heading(name)] = Sheet.of(columns, tables[name].records())
    _show(shown)


def show_diff(tables: Tables) -> None:
    """Show the changes, with the old and the new value of a figure in one cell, and then what was not compared."""
    _show(dict(_diff_sections(tables)))
    if not any(tables[name].rows for name in CHANGES):
        console().out("\nNothing changed for riders in what was compared.")
    if tables["service"].rows:
        console().out("\nA headway is blank, or none, where the service does not cover the period.")
    left_out = "; ".join(what for (what,) in tables["not_compared"].rows)
    console().out("\n" + textwrap.fill(f"Not compared: {left_out}.", console().width, break_on_hyphens=False))


def _show(tables: Tables) -> None:
    for place, (title, table) in enumerate(tables.items()):
        console().out("\n" * bool(place) + printable(title), style="bold")
        print(table_text(table.columns, to_jsonable_python(table.rows), null=""))


def _diff_sections(tables: Tables) -> _Sections:
    days = map(_side_by_side, tables["days"].records())
    yield "Days compared (old > new)", Sheet.of("day_type date runs service_hours", days)
    if routes := tables["routes"].records():
        rows = (_briefly(row, "stops_added", "stops_removed") | {"route": _named(row, "route")} for row in routes)
        yield "Routes", _without_blank_columns("change route stops_added stops_removed", list(rows))
    yield from _service_sections(tables["service"])
    dates = [_briefly(_side_by_side(row), "routes") for row in tables["dates"].records()]
    yield from _first_rows("Dates", "change", "change first_date last_date weekdays dates runs routes", dates)
    stops = [row | {"stop": _named(row, "stop_name")} for row in tables["stops"].records()]
    yield from _first_rows("Stops", "change", "change stop stop_id moved_m", stops)
    fares = [_briefly(row, "applies_to") for row in tables["fares"].records()]
    yield from _first_rows("Fares", "change", "change fare rider old new applies_to", fares)
    yield from _first_rows("Accessibility", "feature", "feature kind name old new", tables["accessibility"].records())


def _service_sections(service: Sheet) -> _Sections:
    """Yield a table for each kind of day. Days whose tables would be the same share one."""
    rows, kinds = defaultdict(list), defaultdict(list)
    for row in service.records():
        rows[row["day_type"]].append(_side_by_side(row))
    for kind, records in rows.items():
        table = _without_blank_columns(_SERVICE_COLUMNS, records)
        kinds[tuple(table.columns), tuple(map(tuple, table.rows))].append(kind)
    for (columns, cells), names in kinds.items():
        yield "Service" if names == [GIVEN] else f"Service: {', '.join(map(day_name, names))}", Sheet(columns, cells)


def _first_rows(title: str, kind: str, columns: str, records: list[Row]) -> _Sections:
    """Yield a table of the first rows for each value of the column `kind`, if there are any."""
    counts: Counter[str] = Counter()
    shown = []
    for record in records:
        counts[record[kind]] += 1
        shown += [record] if counts[record[kind]] <= _SHOWN_ROWS else []
    if len(shown) < len(records):
        title += ": " + "; ".join(f"{count:,} {name}" for name, count in counts.items())
        title += f". The first {_SHOWN_ROWS} of each are shown; --out FILE.xlsx writes them all"
    if shown:
        yield title, _without_blank_columns(columns, shown)


def _without_blank_columns(columns: str, records: list[Row]) -> Sheet:
    used = (name for name in columns.split() if any(record.get(name) is not None for record in records))
    return Sheet.of(" ".join(used), records)


def _side_by_side(row: Row) -> Row:
    """Add a field `x`, such as "44 > 40 (-4)", for each pair of fields `old_x` and `new_x`."""

    def text(value: object) -> str:
        if isinstance(value, float):
            return f"{round(value, 2):.12g}"
        return "none" if value is None else str(value).removesuffix(":00")

    cells: Row = {}
    for name in (name.removeprefix("old_") for name in row if name.startswith("old_")):
        old, new, change = text(row[f"old_{name}"]), text(row[f"new_{name}"]), row.get(f"{name}_change")
        if old != new:
            cells[name] = f"{old} > {new}" + (f" ({round(change, 2):+.12g})" if change else "")
        elif row[f"old_{name}"] is not None:
            cells[name] = old
    return row | cells


def _named(row: Row, column: str) -> str:
    return f"{row[column]} (was {row[f'old_{column}']})" if "renamed" in row["change"] else str(row[column])


def _briefly(row: Row, *columns: str) -> Row:
    """Shorten the lists of names in some columns."""
    return row | {column: first_names(row[column], _SHOWN_NAMES) for column in columns if row[column]}
