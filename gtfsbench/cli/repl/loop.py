"""The REPL's table of commands, and its loop."""

import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import duckdb
from rapidfuzz import process

from gtfsbench.ask.conversation import Conversation, check_text
from gtfsbench.cli.repl import asking, exploring, writing
from gtfsbench.cli.repl.lines import Pipe
from gtfsbench.cli.repl.session import Session
from gtfsbench.cli.terminal.answer import say
from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.execute.program import Program
from gtfsbench.feed.spec import TABLES
from gtfsbench.grounding.checks.case import DERIVED
from gtfsbench.grounding.program.read import read_program
from gtfsbench.terminal import notice


class Command(NamedTuple):
    """A command's function, and its line in /help."""

    act: Callable[[Session, str], None]
    takes: str
    does: str


def _help(session: Session, _: str) -> None:
    say("Type a question in plain language. A follow-up keeps its context.")
    for name, command in COMMANDS.items():
        say(f"  {f'{name} {command.takes}':<29}{command.does}")
    say("Tab completes. Ctrl-R searches the history. Ctrl-C cancels what is running.")


COMMANDS = {
    "/sql": Command(partial(asking.run, "sql"), "[QUERY]", "Run SQL. Alone, it opens an editor"),
    "/py": Command(partial(asking.run, "python"), "[PROGRAM]", "Run Python, or open an editor. Variables are kept"),
    "/edit": Command(asking.edit, "[PROGRAM]", "Change the last program and run it again"),
    "/tables": Command(exploring.tables, "", "List the tables, views and macros"),
    "/schema": Command(exploring.schema, "[NAME]", "Show the columns of one table or view, or of all"),
    "/find": Command(exploring.find, "WORDS", "Find stops and routes by an inexact name"),
    "/timetable": Command(exploring.timetable, "NAME [DATE]", "Show a stop's departures, or a route's timetable"),
    "/summary": Command(writing.summary, "[DAY] [FILE]", "Summarise the service on typical days, or on one"),
    "/diff": Command(writing.diff, "FEED|DAY DAY [FILE]", "Compare with a newer feed, or one day with another"),
    "/date": Command(asking.date, "[DATE|off]", "Fix the service date, which is $date in a program"),
    "/save": Command(writing.save, "[FILE]", "Write all rows: .csv, .xlsx, .parquet or .geojson"),
    "/plot": Command(writing.plot, "[X Y...] [FILE]", "Chart the result: .png, .svg or .pdf"),
    "/map": Command(writing.map_, "[NAME] [FILE] [by COL]", "Map the result, a route or a stop: a picture or .html"),
    "/keep": Command(writing.keep, "[FILE] [QUESTION]", "Add the question and its program to a question file"),
    "/model": Command(asking.model, "[MODEL]", "Show or change the model"),
    "/recipe": Command(asking.recipe, "[RECIPE]", "Show or change the recipe"),
    "/reset": Command(asking.reset, "", "Forget earlier questions, Python's variables and the date"),
    "/help": Command(_help, "", "Show this"),
    "/quit": Command(lambda session, _: None, "", "Leave, as Ctrl-D does"),
}
_OTHER_NAMES = {"/exit": "/quit", "/q": "/quit", "/python": "/py", "exit": "/quit", "quit": "/quit", "help": "/help"}
_SQL_OPENING = re.compile(r"(?i)(SELECT|FROM|WITH|DESCRIBE|SUMMARIZE)\s")


def converse(talk: Conversation, price_file: Path | None) -> int:
    """Run the REPL, and return its exit status: 1 for a script that had a failing line."""
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    exploring.greet(talk)
    if sys.stdin.isatty() and sys.stdout.isatty():
        from gtfsbench.cli.repl.keyboard import Keyboard

        session = Session(talk, Keyboard(talk.index, COMMANDS), price_file)
    else:
        session = Session(talk, Pipe(), price_file)
    while True:
        try:
            line = session.lines.line(f"gtfs{f' {talk.date}' if talk.date else ''}> ").strip()
        except EOFError:
            line = "/quit"
        except KeyboardInterrupt:
            if session.lines.interactive:
                continue
            return 130
        if (line := _OTHER_NAMES.get(line.lower(), line)).lower() == "/quit":
            return int(session.failed and not session.lines.interactive)
        try:
            _carry_out(session, line)
        except BrokenPipeError:
            raise
        except (KeyboardInterrupt, EOFError, duckdb.InterruptException):
            _complain(session, "Cancelled.")
        except RuntimeError as error:
            if str(error) != "Query interrupted":  # what DuckDB makes of Ctrl-C
                raise
            _complain(session, "Cancelled.")
        except (GtfsbenchError, duckdb.Error) as error:
            _complain(session, f"Error: {error}")
        except OSError as error:
            _complain(session, f"Error: {error.strerror or error}. Nothing was written.")


def _carry_out(session: Session, line: str) -> None:
    check_text(line)
    if _is_sql(session, line):
        asking.run("sql", session, line)
    elif line.startswith("/"):
        name, *rest = line.split(maxsplit=1)
        name = _OTHER_NAMES.get(name.lower(), name.lower())
        if name not in COMMANDS:
            close = process.extractOne(name, [*COMMANDS], score_cutoff=70)
            raise InputError(f"There is no command {name}. " + (f"Did you mean {close[0]}?" if close else "See /help."))
        COMMANDS[name].act(session, "".join(rest))
    elif line:
        asking.ask(session, line)


def _is_sql(session: Session, line: str) -> bool:
    """Tell whether a line is SQL: it starts with a keyword in capitals, or parses and reads a table."""
    if not (opening := _SQL_OPENING.match(line)):
        return False
    if opening[1].isupper() and not line.isupper():
        return True
    reading = read_program(Program(language="sql", text=line))
    is_known = reading.relations & {*session.talk.index.tables, *TABLES, *DERIVED}
    is_arithmetic = not reading.relations and not reading.columns
    # Words may parse by chance, as in "from places nearby".
    return reading.parsed and bool(is_arithmetic or (is_known and not line.endswith("?")))


def _complain(session: Session, text: str) -> None:
    session.failed = True
    notice(text)
