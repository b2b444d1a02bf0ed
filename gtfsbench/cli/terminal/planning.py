"""A feed's summary and a comparison of feeds, in the terminal and as JSON."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator

from pydantic_core import to_jsonable_python

from gtfsbench.cli.options import print_json
from gtfsbench.cli.terminal.table import table_text
from gtfsbench.feed.planning.diff import CHANGES, GIVEN
from gtfsbench.feed.planning.headings import heading
from gtfsbench.feed.planning.tables import Record, Table, Tables, day_name
from gtfsbench.terminal import console, printable

_ROUTE_COLUMNS = (
    "route runs first_departure last_arrival service_hours service_km service_miles peak_vehicles am_peak_minutes "
    "midday_minutes longest_wait_minutes"
)
_SERVICE_COLUMNS = (
    "route runs service_hours first_departure last_arrival am_peak_minutes midday_minutes pm_peak_minutes "
    "evening_minutes same_runs"
)
_SHOWN_ROWS, _SHOWN_NAMES = 10, 3  # rows of each kind of change, and names in one cell

_Sections = Iterator[tuple[str, Table]]  # each table with its heading


def print_tables_as_json(tables: Tables) -> None:
    """Print an object with a list of records for each table."""
    print_json(to_jsonable_python({name: table.records() for name, table in tables.items()}))


def show_summary(tables: Tables) -> None:
    """Show a summary's dates, its totals, and the routes of the first kind of day that has service."""
    shown = {heading(name): tables[name] for name in ("about", "overview")}
    for name in [name for name, table in tables.items() if name.endswith("_routes") and table.rows][:1]:
        columns = " ".join(column for column in _ROUTE_COLUMNS.split() if column in tables[name].columns)
        shown[heading(name)] = Table.of(columns, tables[name].records())
    _show(shown)


def show_diff(tables: Tables) -> None:
    """Show the changes, with the old and the new value of a figure in one cell, and then what was not compared."""
    _show(dict(_diff_sections(tables)))
    if not any(tables[name].rows for name in CHANGES):
        console().out("\nNothing changed for riders in what was compared.")
    left_out = "; ".join(what for (what,) in tables["not_compared"].rows)
    console().out("\n" + textwrap.fill(f"Not compared: {left_out}.", console().width, break_on_hyphens=False))


def _show(tables: Tables) -> None:
    for place, (title, table) in enumerate(tables.items()):
        console().out("\n" * bool(place) + printable(title), style="bold")
        console().out(table_text(table.columns, to_jsonable_python(table.rows), null=""))


def _diff_sections(tables: Tables) -> _Sections:
    days = map(_side_by_side, tables["days"].records())
    yield "Days compared (old > new)", Table.of("day_type date runs service_hours", days)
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


def _service_sections(service: Table) -> _Sections:
    """Yield a table for each kind of day. Days whose tables would be the same share one."""
    rows, kinds = defaultdict(list), defaultdict(list)
    for row in service.records():
        rows[row["day_type"]].append(_side_by_side(row))
    for kind, records in rows.items():
        table = _without_blank_columns(_SERVICE_COLUMNS, records)
        kinds[tuple(table.columns), tuple(map(tuple, table.rows))].append(kind)
    for (columns, cells), names in kinds.items():
        yield "Service" if names == [GIVEN] else f"Service: {', '.join(map(day_name, names))}", Table(columns, cells)


def _first_rows(title: str, kind: str, columns: str, records: list[Record]) -> _Sections:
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


def _without_blank_columns(columns: str, records: list[Record]) -> Table:
    used = (name for name in columns.split() if any(record.get(name) is not None for record in records))
    return Table.of(" ".join(used), records)


def _side_by_side(row: Record) -> Record:
    """Add a field `x`, such as "44 > 40 (-4)", for each pair of fields `old_x` and `new_x`."""

    def text(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.1f}".removesuffix(".0")
        return "none" if value is None else str(value).removesuffix(":00")

    cells: Record = {}
    for name in (name.removeprefix("old_") for name in row if name.startswith("old_")):
        old, new, change = text(row[f"old_{name}"]), text(row[f"new_{name}"]), row.get(f"{name}_change")
        if old != new:
            cells[name] = f"{old} > {new}" + (f" ({round(change, 1):+g})" if change else "")
        elif row[f"old_{name}"] is not None:
            cells[name] = old
    return row | cells


def _named(row: Record, column: str) -> str:
    return f"{row[column]} (was {row[f'old_{column}']})" if "renamed" in row["change"] else str(row[column])


def _briefly(row: Record, *columns: str) -> Record:
    """Shorten the lists of names in some columns."""
    lists = {column: row[column].split("; ") for column in columns if row[column]}
    return row | {
        column: f"{'; '.join(names[:_SHOWN_NAMES])} and {len(names) - _SHOWN_NAMES:,} more"
        for column, names in lists.items()
        if len(names) > _SHOWN_NAMES
    }
