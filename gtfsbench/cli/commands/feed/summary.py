"""`gtfsbench feed summary`."""

from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, EncodingOption, FeedArgument
from gtfsbench.terminal import notice


def command(
    feed: FeedArgument = None,
    date: Annotated[
        str | None,
        typer.Option("--date", metavar="DAY", help="A date, 'weekday' or a day's name. Default: the typical days."),
    ] = None,
    miles: Annotated[bool, typer.Option("--miles", help="Give distances in miles, and speeds in mph.")] = False,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.xlsx", help="Write the whole summary as a workbook.")
    ] = None,
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Summarise the service by route: runs, span, headways, hours, distance and vehicles."""
    from gtfsbench.cli.terminal.planning import print_tables_as_json, show_summary
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.feed.notices import notices_for
    from gtfsbench.feed.planning.summary import summarise_feed
    from gtfsbench.feed.planning.workbook import check_workbook_name, write_workbook

    if out:
        check_workbook_name(out)
    loaded = load_feed(feed, encoding=encoding)
    for text in (*loaded.new_notices, *notices_for(loaded, "route_summary")):
        notice(text)
    tables = summarise_feed(loaded, date, miles=miles)
    if out:
        write_workbook(tables, out)
        notice(f"Wrote {out}.")
    if as_json:
        print_tables_as_json(tables)
        return
    show_summary(tables)
    if not out:
        print("\nFor every day type, column and stop, with definitions, add --out FILE.xlsx.")
