"""A feed's summary and a comparison of feeds, in the terminal and as JSON."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic_core import to_jsonable_python

from gtfsbench.cli.options import print_json
from gtfsbench.cli.terminal.table import table_text
from gtfsbench.feed.planning.tables import Table, Tables, title
from gtfsbench.terminal import console, printable

_ROUTE_COLUMNS = (
    "route runs first_departure last_arrival service_hours service_km peak_vehicles am_peak_minutes midday_minutes "
    "longest_wait_minutes"
)
_SERVICE_COLUMNS = "route runs service_hours first_departure last_arrival same_runs"
_SHOWN_STOPS, _SHOWN_NAMES = 10, 3  # stops of each kind of change, and names in one cell


def print_tables_as_json(tables: Tables) -> None:
    """Print an object with a list of records for each table."""
    print_json(to_jsonable_python({name: table.records() for name, table in tables.items()}))


def show_summary(tables: Tables) -> None:
    """Show a summary's dates, its totals, and the routes of the first kind of day that has service."""
    shown = {title(name): tables[name] for name in ("about", "overview")}
    for name in [name for name, table in tables.items() if name.endswith("_routes") and table.rows][:1]:
        routes = (
            route | {"route": route["route_short_name"] or route["route_long_name"] or route["route_id"]}
            for route in tables[name].records()
        )
        shown[title(name)] = Table.of(_ROUTE_COLUMNS, routes)
    _show(shown)


def show_diff(tables: Tables) -> None:
    """Show the changes, with the old and the new value of a figure in one cell."""
    _show(dict(_diff_sections(tables)))
    if not any(tables[name].rows for name in ("routes", "service", "stops")):
        console().out("\nNothing changed for riders.")


def _show(tables: Tables) -> None:
    for place, (heading, table) in enumerate(tables.items()):
        console().out("\n" * bool(place) + printable(heading), style="bold")
        console().out(table_text(table.columns, to_jsonable_python(table.rows), null=""))


def _diff_sections(tables: Tables) -> Iterator[tuple[str, Table]]:
    days, routes, service, stops = (tables[name].records() for name in ("days", "routes", "service", "stops"))
    yield "Days compared (old > new)", Table.of("day_type date runs service_hours", map(_side_by_side, days))
    if routes:
        rows = [
            (row["change"], _named(row, "route"), _briefly(row["stops_added"]), _briefly(row["stops_removed"]))
            for row in routes
        ]
        yield "Routes", Table(("change", "route", "stops_added", "stops_removed"), rows)
    for day in days:
        if changed := [_side_by_side(row) for row in service if row["day_type"] == day["day_type"]]:
            yield f"Service, {day['day_type']}" if len(days) > 1 else "Service", Table.of(_SERVICE_COLUMNS, changed)
    if stops:
        counts = Counter(row["change"] for row in stops)
        shown = [row for change in counts for row in [row for row in stops if row["change"] == change][:_SHOWN_STOPS]]
        heading = "Stops: " + "; ".join(f"{count:,} {change}" for change, count in counts.items())
        heading += f". Up to {_SHOWN_STOPS} of each are shown, and the workbook has all" * (len(shown) < len(stops))
        named = (row | {"stop": _named(row, "stop_name")} for row in shown)
        yield heading, Table.of("change stop stop_id moved_m", named)


def _side_by_side(row: dict[str, Any]) -> dict[str, Any]:
    """Add a field `x`, as "old > new", for each pair of fields `old_x` and `new_x`."""

    def text(value: object) -> str:
        if isinstance(value, str):
            return value.removesuffix(":00")
        return "none" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)

    names = [name.removeprefix("old_") for name in row if name.startswith("old_")]
    return row | {
        name: " > ".join(dict.fromkeys(text(row[f"{side}_{name}"]) for side in ("old", "new"))) for name in names
    }


def _named(row: dict[str, Any], column: str) -> str:
    return f"{row[column]} (was {row[f'old_{column}']})" if "renamed" in row["change"] else str(row[column])


def _briefly(names: str | None) -> str:
    listed = names.split("; ") if names else []
    return "; ".join(listed[:_SHOWN_NAMES]) + (f" and {len(listed) - _SHOWN_NAMES} more" * (len(listed) > _SHOWN_NAMES))
