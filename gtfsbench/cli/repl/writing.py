"""The REPL's commands that write files: /save, /plot, /map, /summary, /diff and /keep."""

import re
from itertools import count
from pathlib import Path

from gtfsbench.ask.keep import keep_question, standing_alone
from gtfsbench.ask.output.files import MAPS, check_format, save_rows
from gtfsbench.cli.repl.session import Session
from gtfsbench.cli.terminal.answer import say
from gtfsbench.cli.terminal.planning import show_diff, show_summary, write_and_show
from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.planning.diff import compare_feeds
from gtfsbench.feed.planning.summary import summarise_feed
from gtfsbench.grounding.program.read import read_program
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve

_PICTURES = (".png", ".svg", ".pdf")
_ROUTES_OF_A_STOP = "SELECT DISTINCT place_id, place_name, route_id FROM calls WHERE place_id IN {ids}"
_QUESTION_FILES = (".jsonl", ".csv", ".xlsx")


def save(session: Session, name: str) -> None:
    """Write all rows of the last result to a file."""
    result = session.result()
    path = Path(name.strip("'\"")).expanduser() if name else _unused_path("result", ".csv")
    check_format(path)
    verb = _confirm_replacing(session, path)
    say(f"{verb} {path}: {save_rows(session.talk.index, session.talk.fetch_all_rows(result), path)}.")


def plot(session: Session, text: str) -> None:
    """Draw a chart of the last result."""
    from gtfsbench.ask.output.chart import draw_chart

    path, columns = _file_among(text, _PICTURES)
    path = path or _unused_path("plot", ".png")
    result, verb = session.talk.fetch_all_rows(session.result()), _confirm_replacing(session, path)
    draw_chart(result, path, session.title, columns.replace(",", " ").split())
    say(f"{verb} {path}.")


def map_(session: Session, text: str) -> None:
    """Draw a map of the last result, or of a named route or stop."""
    talk = session.talk
    text, _, colour = f" {text}".partition(" by ")
    path, words = _file_among(text.strip(), MAPS)
    path = path or _unused_path("map", ".png")
    if words:
        session.last = session.run_on(words, stop=_ROUTES_OF_A_STOP, route="FROM route_stops({ids})")
        session.title = " and ".join(f"{match.kind.title()} {match.name}" for match in session.last.grounds.names)
        if session.last.status != "ok":
            raise InputError(session.last.verdict)
    result, verb = talk.fetch_all_rows(session.result()), _confirm_replacing(session, path)
    save_rows(talk.index, result, path, title=session.title, colour=colour.strip() or None)
    say(f"{verb} {path}{f': {session.title}' if words else ''}.")


def summary(session: Session, text: str) -> None:
    """Summarise the typical days, or the day given or set with /date, and write a workbook if one is named."""
    path, rest = _file_among(text, (".xlsx",))
    _confirm_replacing(session, path)
    day = rest or session.talk.date
    write_and_show(summarise_feed(session.talk.feed, str(day) if day else None), show_summary, path)


def diff(session: Session, text: str) -> None:
    """Compare this feed with a newer one, or one of its days with another."""
    path, rest = _file_among(text, (".xlsx",))
    _confirm_replacing(session, path)
    feed, source, days = session.talk.feed, rest.strip("'\""), rest.split()
    if len(days) == 2 and not Path(source).expanduser().exists() and not source.lower().endswith(".zip"):
        tables = compare_feeds(feed, feed, days[0], days[1])
    elif source:
        tables = compare_feeds(feed, load_feed(source, encoding=feed.encoding))
    else:
        raise InputError("Give a newer feed, or two days: /diff summer.zip, or /diff weekday 2026-12-25")
    write_and_show(tables, show_diff, path)


def keep(session: Session, text: str) -> None:
    """Add the last answer to a question file."""
    result = session.result()
    path, question = _file_among(text, _QUESTION_FILES)
    if not question and (result.question is None or result.follows_up):
        raise InputError("Give the question in full, so that it stands alone: /keep How many trips run on 2026-12-25?")
    talk, asked = session.talk, session.talk.last_question
    query = asked.query if asked and not question else Query(question, now=talk.now)
    resolved = asked.resolved if asked and not question else resolve(talk.index, query)
    question = standing_alone(query, resolved)
    used = read_program(result.program).dates if result.program else ()
    if used and not any(each.first <= day <= each.last for each in resolved.dates for day in used):
        raise InputError(f"The program is about {used[0]}, and the question is not. Write that date in the question.")
    kept = keep_question(session.talk, result, question, path or session.kept_in)
    session.kept_in = path or session.kept_in
    say(f"Kept as {kept.id} in {session.kept_in}: {question}")


def _file_among(text: str, suffixes: tuple[str, ...]) -> tuple[Path | None, str]:
    """Split off a file name, which may be quoted, from the start or the end of the text. Return it and the rest."""
    ending = "|".join(map(re.escape, suffixes))
    name = rf"""(?:"[^"]+(?:{ending})"|'[^']+(?:{ending})'|\S+(?:{ending}))"""
    if not (found := re.search(rf"^{name}(?!\S)|(?<!\S){name}$", text, re.IGNORECASE)):
        return None, text
    return Path(found[0].strip("'\"")).expanduser(), (text[: found.start()] + text[found.end() :]).strip()


def _unused_path(stem: str, suffix: str) -> Path:
    names = (Path(f"{stem}{f'-{number}' * (number > 1)}{suffix}") for number in count(1))
    return next(path for path in names if not path.exists())


def _confirm_replacing(session: Session, path: Path | None) -> str:
    """Ask before a file is replaced, except in a script. Return the verb with which to report the writing."""
    if not path or not path.exists():
        return "Wrote"
    if session.lines.reply("That file exists. Replace it? (y/N) ") not in (None, "y", "yes"):
        raise InputError(f"{path} was left as it is.")
    return "Replaced"
