"""The REPL's /summary and /diff."""

from pathlib import Path

from gtfsbench.cli.repl.session import Session
from gtfsbench.cli.repl.writing import file_among, permit
from gtfsbench.cli.terminal.answer import say
from gtfsbench.cli.terminal.planning import show_diff, show_summary
from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.planning.diff import compare_feeds, with_explanations
from gtfsbench.feed.planning.summary import summarise_feed
from gtfsbench.feed.planning.tables import Tables, write_workbook


def summary(session: Session, text: str) -> None:
    """Show what `feed summary` shows, and write its workbook if one is named."""
    path, rest = file_among(text, (".xlsx",))
    if rest:
        raise InputError("Give nothing, or a workbook's name: /summary service.xlsx")
    tables = summarise_feed(session.talk.feed)
    show_summary(tables)
    _write(session, tables, path)


def diff(session: Session, text: str) -> None:
    """Compare this feed with a newer one, or one of its days with another."""
    path, rest = file_among(text, (".xlsx",))
    feed, source, days = session.talk.feed, rest.strip("'\""), rest.split()
    if len(days) == 2 and not Path(source).expanduser().exists() and not source.lower().endswith(".zip"):
        new, tables = feed, compare_feeds(feed, feed, days[0], days[1])
    elif source:
        new = load_feed(source)
        tables = compare_feeds(feed, new)
    else:
        raise InputError("Give a newer feed, or two days: /diff summer.zip, or /diff weekday 2026-12-25")
    show_diff(tables)
    _write(session, with_explanations(tables, feed, new), path)


def _write(session: Session, tables: Tables, path: Path | None) -> None:
    if path:
        verb = permit(session, path)
        write_workbook(tables, path)
        say(f"{verb} {path}.")
