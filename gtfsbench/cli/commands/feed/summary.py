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
    """Summarise the service. It gives each route's runs, span, headways, hours, distance and vehicles."""
    from gtfsbench.cli.terminal.planning import show_summary, write_and_show
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.feed.notices import notices_for
    from gtfsbench.feed.planning.summary import summarise_feed
    from gtfsbench.feed.planning.workbook import check_workbook_name

    if out:
        check_workbook_name(out)
    loaded = load_feed(feed, encoding=encoding)
    for text in (*loaded.new_notices, *notices_for(loaded, "route_summary")):
        notice(text)
    write_and_show(summarise_feed(loaded, date, miles=miles), show_summary, out, as_json=as_json)
    if not out and not as_json:
        print("\nFor every day type, column and stop, with definitions, add --out FILE.xlsx.")
