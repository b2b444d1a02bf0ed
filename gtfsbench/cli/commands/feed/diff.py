"""`gtfsbench feed diff`."""

from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, EncodingOption
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice


def command(
    old: Annotated[
        str | None, typer.Argument(metavar="OLD", help="A zip, a folder or a URL. Default: the demo feed.")
    ] = None,
    new: Annotated[str | None, typer.Argument(metavar="NEW", help="Leave it out to compare two days of OLD.")] = None,
    old_day: Annotated[
        str | None,
        typer.Option("--old-day", metavar="DAY", help="A date, 'weekday' or a day's name. Default: the whole feed."),
    ] = None,
    new_day: Annotated[
        str | None, typer.Option("--new-day", metavar="DAY", help="The day to compare it with. Default: a typical one.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.xlsx", help="Write every change to a workbook.")
    ] = None,
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Compare two feeds, or two days. It covers routes, timetables, dates, stops, fares and accessibility."""
    from gtfsbench.cli.terminal.planning import show_diff, write_and_show
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.feed.notices import notices_for
    from gtfsbench.feed.planning.diff import compare_feeds
    from gtfsbench.feed.planning.workbook import check_workbook_name

    if new is None and old_day is None and new_day is None:
        raise InputError("Give two feeds, or two days of one: --old-day weekday --new-day 2026-12-25.")
    if out:
        check_workbook_name(out)
    feeds = [load_feed(source, encoding=encoding) for source in ([old] if new is None else [old, new])]
    for feed in feeds:
        for text in (*feed.new_notices, *notices_for(feed, "runs")):
            notice(f"{Path(feed.source).name}: {text}")
    write_and_show(compare_feeds(feeds[0], feeds[-1], old_day, new_day), show_diff, out, as_json=as_json)
