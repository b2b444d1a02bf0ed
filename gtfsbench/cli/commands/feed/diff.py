"""`gtfsbench feed diff`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gtfsbench.cli.options import AsJson
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice

if TYPE_CHECKING:
    from gtfsbench.feed.planning.tables import Tables

_SHOWN_STOPS, _SHOWN_NAMES = 40, 3


def command(
    old: Annotated[
        str | None, typer.Argument(metavar="OLD", help="A zip, a folder or a URL. Default: the demo feed.")
    ] = None,
    new: Annotated[str | None, typer.Argument(metavar="NEW", help="Leave it out to compare two days of OLD.")] = None,
    old_day: Annotated[
        str | None,
        typer.Option("--old-day", metavar="DAY", help="A date, 'weekday' or a day's name. Default: all types."),
    ] = None,
    new_day: Annotated[
        str | None, typer.Option("--new-day", metavar="DAY", help="The day to compare it with. Default: a typical one.")
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", metavar="FILE.xlsx", help="Write every change.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what changed for riders between two feeds, or two days: routes, stops, runs, span and service hours."""
    from gtfsbench.cli.terminal.planning import print_tables_as_json, show_tables
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.feed.planning.diff import compare_feeds
    from gtfsbench.feed.planning.tables import check_workbook_name, write_workbook

    if new is None and old_day is None and new_day is None:
        raise InputError("Give two feeds, or two days of one: --old-day weekday --new-day 2026-12-25.")
    if out:
        check_workbook_name(out)
    feeds = [load_feed(source) for source in ([old] if new is None else [old, new])]
    for feed in feeds:
        for text in feed.notices:
            notice(f"{Path(feed.source).name}: {text}")
    tables = compare_feeds(feeds[0], feeds[-1], old_day, new_day)
    if out:
        write_workbook(tables, out)
        notice(f"Wrote {out}.")
    if as_json:
        print_tables_as_json(tables)
        return
    show_tables(dict(_for_reading(tables)))
    if not any(tables[name].rows for name in ("routes", "service", "stops")):
        print("\nNothing changed for riders.")
    elif len(tables["stops"].rows) > _SHOWN_STOPS:
        print(f"The first {_SHOWN_STOPS} stops are shown. For all, add --out FILE.xlsx or --json.")


def _for_reading(tables: "Tables") -> Iterator[tuple[str, Any]]:
    """Yield the tables that have rows, with the old and the new value of a figure in one cell."""
    from gtfsbench.feed.planning.tables import Table

    days, routes, service, stops = (tables[name].records() for name in ("days", "routes", "service", "stops"))
    yield "Days compared", Table.of("day_type date runs service_hours", map(_side_by_side, days))
    if routes:
        rows = [
            (row["change"], _named(row, "route"), _briefly(row["stops_added"]), _briefly(row["stops_removed"]))
            for row in routes
        ]
        yield "Routes", Table(("change", "route", "stops_added", "stops_removed"), rows)
    for day in days:
        if changed := [_side_by_side(row) for row in service if row["day_type"] == day["day_type"]]:
            columns = "route runs service_hours first_departure last_arrival same_runs"
            yield f"Service, {day['day_type']}", Table.of(columns, changed)
    if stops:
        counts = ", ".join(f"{n:,} {change}" for change, n in Counter(row["change"] for row in stops).items())
        shown = [row | {"stop": _named(row, "stop_name")} for row in stops[:_SHOWN_STOPS]]
        yield f"Stops: {counts}", Table.of("change stop stop_id moved_m", shown)


def _side_by_side(row: dict[str, Any]) -> dict[str, Any]:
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
