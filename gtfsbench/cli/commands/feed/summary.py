"""`gtfsbench feed summary`."""

from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, FeedArgument
from gtfsbench.terminal import notice

_ROUTE_COLUMNS = (
    "route runs first_departure last_arrival service_hours service_km peak_vehicles am_peak_minutes midday_minutes"
)


def command(
    feed: FeedArgument = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.xlsx", help="Write the whole summary as a workbook.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise the service on typical days: runs, span, headways, hours, kilometres and vehicles, by route."""
    from gtfsbench.cli.terminal.planning import print_tables_as_json, show_tables
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.feed.planning.summary import summarise_feed
    from gtfsbench.feed.planning.tables import Table, check_workbook_name, title, write_workbook

    if out:
        check_workbook_name(out)
    tables = summarise_feed(load_feed(feed))
    if out:
        write_workbook(tables, out)
        notice(f"Wrote {out}.")
    if as_json:
        print_tables_as_json(tables)
        return
    shown = {title(name): tables[name] for name in ("about", "overview")}
    for name in [name for name, table in tables.items() if name.endswith("_routes") and table.rows][:1]:
        routes = (
            route | {"route": route["route_short_name"] or route["route_long_name"] or route["route_id"]}
            for route in tables[name].records()
        )
        shown[title(name)] = Table.of(_ROUTE_COLUMNS, routes)
    show_tables(shown)
    if not out:
        print("\nFor every day type, column and stop, with definitions, add --out FILE.xlsx.")
