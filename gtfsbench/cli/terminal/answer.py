"""Print an answer: its program, its result, notes and warnings, and then its time and cost."""

import os
import pydoc
import sys
from itertools import groupby

from pydantic import JsonValue

from gtfsbench.ask.answer import ABSENCES, Answer
from gtfsbench.cli.terminal.program import show_program
from gtfsbench.cli.terminal.table import result_text
from gtfsbench.models.exchange import is_in_process
from gtfsbench.terminal import console, printable


def show_answer(answer: Answer, *, program: bool = True) -> None:
    """Print an answer. `program` is false for one that the user has just typed."""
    if program and answer.program:
        show_program(answer.program)
    if answer.printed:
        say(answer.printed.rstrip("\n"), "dim")
    if answer.status != "ok":
        say(answer.verdict, "bold yellow" if answer.status in (*ABSENCES, "declined") else "red")
    else:
        show_table(answer.columns, answer.rows, truncated=answer.truncated)
    grounds = answer.grounds
    for (words, _, name), found in groupby(grounds.names, lambda match: (match.words, match.kind, match.name)):
        first, *others = found
        what = f"{first.kind} {name} (ids {', '.join(each.id for each in (first, *others))})" if others else first
        _ground("Name", f'"{words}" is {"" if first.exact else "taken as "}{what}')
    for day in grounds.dates:
        _ground("Date", str(day))
    for times in grounds.times:
        _ground("Time", times)
    for note in grounds.notes:
        _ground("Note", note)
    for warning in grounds.warnings:
        _ground("Check", warning, "yellow")
    if answer.model:
        say(_spent(answer), "dim")


def say(text: str, style: str | None = None) -> None:
    """Print a line, with control characters spelt out."""
    console().print(printable(text), style=style, soft_wrap=True)


def show_table(columns: list[str], rows: list[list[JsonValue]], *, truncated: bool = False) -> None:
    """Print every row, in a pager where the terminal cannot hold them."""
    text = result_text(columns, rows, truncated=truncated) + "\n"
    if text.count("\n") >= console().height and sys.stdin.isatty() and sys.stdout.isatty():
        os.environ.setdefault("LESS", "FSX")  # long lines scroll sideways, and the page stays on the screen
        pydoc.pager(text)
        say(f"{len(rows):,} rows" + (", and more that was cut off" if truncated else ""), "dim")
    else:
        console().file.write(text)


def _ground(title: str, text: str, style: str = "dim") -> None:
    say(f"{title + ':':<7}{' '.join(text.splitlines())}", style)


def _spent(answer: Answer) -> str:
    parts = [f"{answer.seconds:.1f} s", f"{answer.prompt_tokens:,} + {answer.completion_tokens:,} tokens"]
    if answer.attempts > 1:
        parts.append(f"{answer.attempts} attempts")
    if answer.cached:
        parts.append("from the cache")
    elif answer.cost is not None:
        parts.append(f"cost {answer.cost:.4f}")
    else:
        parts.append("no cost" if is_in_process(str(answer.model)) else "cost unknown without prices")
    return f"{', '.join(parts)}; {answer.model}"
