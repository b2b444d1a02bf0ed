"""The REPL's /summary and /diff."""

from pathlib import Path

from gtfsbench.cli.repl.session import Session
from gtfsbench.cli.repl.writing import file_among, permit
from gtfsbench.cli.terminal.answer import say
from gtfsbench.cli.terminal.planning import show_diff, show_summary
from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.planning.diff import compare_feeds
from gtfsbench.feed.planning.summary import summarise_feed
from gtfsbench.feed.planning.tables import Tables
from gtfsbench.feed.planning.workbook import write_workbook


def summary(session: Session, text: str) -> None:
    """Summarise the typical days, or the day given or set with /date, and write a workbook if one is named."""
    path, rest = file_among(text, (".xlsx",))
    day = rest or session.talk.date
    tables = summarise_feed(session.talk.feed, str(day) if day else None)
    show_summary(tables)
    _write(session, tables, path)


def diff(session: Session, text: str) -> None:
    """Compare this feed with a newer one, or one of its days with another."""
    path, rest = file_among(text, (".xlsx",))
    feed, source, days = session.talk.feed, rest.strip("'\""), rest.split()
    if len(days) == 2 and not Path(source).expanduser().exists() and not source.lower().endswith(".zip"):
        tables = compare_feeds(feed, feed, days[0], days[1])
    elif source:
        tables = compare_feeds(feed, load_feed(source, encoding=feed.encoding))
    else:
        raise InputError("Give a newer feed, or two days: /diff summer.zip, or /diff weekday 2026-12-25")
    show_diff(tables)
    _write(session, tables, path)


def _write(session: Session, tables: Tables, path: Path | None) -> None:
    if path:
        verb = permit(session, path)
        write_workbook(tables, path)
        say(f"{verb} {path}.")
