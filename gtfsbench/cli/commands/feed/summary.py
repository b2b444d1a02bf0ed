"""`gtfsbench feed summary`."""

from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, FeedArgument
from gtfsbench.terminal import notice


def command(
    feed: FeedArgument = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.xlsx", help="Write the whole summary as a workbook.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise the service on typical days: runs, span, headways, hours, kilometres and vehicles, by route."""
    from gtfsbench.cli.terminal.planning import print_tables_as_json, show_summary
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.feed.planning.summary import summarise_feed
    from gtfsbench.feed.planning.tables import check_workbook_name, write_workbook

    if out:
        check_workbook_name(out)
    tables = summarise_feed(load_feed(feed))
    if out:
        write_workbook(tables, out)
        notice(f"Wrote {out}.")
    if as_json:
        print_tables_as_json(tables)
        return
    show_summary(tables)
    if not out:
        print("\nFor every day type, column and stop, with definitions, add --out FILE.xlsx.")
