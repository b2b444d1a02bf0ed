"""An answer in the terminal: its program, its result, the grounds for trust, then time and cost."""

import json
import os
import pydoc
import sys

from pydantic import JsonValue
from rich.cells import cell_len

from gtfsbench.ask.answer import ABSENCES, Answer
from gtfsbench.cli.terminal.program import show_execution, show_program
from gtfsbench.execute.program import Execution
from gtfsbench.terminal import console, printable

_WIDEST_COLUMN = 60


def show_answer(answer: Answer, *, program: bool = True) -> None:
    if program and answer.program:
        show_program(answer.program)
    if answer.printed:
        say(answer.printed.rstrip("\n"), "dim")
    if answer.status != "ok":
        say(answer.verdict, "bold yellow" if answer.status in ABSENCES else "red")
    else:
        show_table(answer.columns, answer.rows, truncated=answer.truncated)
    grounds = answer.grounds
    for match in grounds.names:
        brief = match.model_copy(update={"detail": ""})
        _ground("Name", f'"{match.words}" is {"" if match.exact else "taken as "}{brief}')
    for day in grounds.dates:
        _ground("Date", str(day))
    for note in grounds.notes:
        _ground("Note", note)
    for warning in grounds.warnings:
        _ground("Check", warning, "yellow")
    if answer.model:
        say(_spent(answer), "dim")


def say(text: str, style: str | None = None) -> None:
    console().print(printable(text), style=style, soft_wrap=True)


def show_table(columns: list[str], rows: list[list[JsonValue]], *, truncated: bool = False) -> None:
    """All of it: in a pager where a terminal cannot hold it."""
    out = console()
    if len(rows) < out.height and not truncated:
        with out.capture() as capture:
            show_execution(Execution(status="ok", columns=columns, rows=rows), max_rows=len(rows))
        if len(rows) < 2 or capture.get().count("\n") < out.height:
            out.file.write(capture.get())
            return
    grid = _grid(columns, rows)
    if sys.stdin.isatty() and sys.stdout.isatty():
        os.environ.setdefault("LESS", "FSX")  # long lines scroll sideways, and the page stays on the screen
        pydoc.pager(grid)
    else:
        out.file.write(grid)
    say(f"{len(rows):,} rows" + (", and more that was cut off" if truncated else ""), "yellow" if truncated else "dim")


def _grid(columns: list[str], rows: list[list[JsonValue]]) -> str:
    """A line for each row. Rich would take seconds over thousands of them."""
    padded = []
    for place, name in enumerate(columns):
        values = [row[place] for row in rows]
        texts = [_one_line(value) for value in (name, *values)]
        width = min(max(map(cell_len, texts)), _WIDEST_COLUMN)
        right = all(isinstance(value, int | float | None) for value in values)
        gaps = [" " * (width - cell_len(text)) for text in texts]
        padded.append([gap + text if right else text + gap for text, gap in zip(texts, gaps, strict=True)])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*padded, strict=True))


def _one_line(value: JsonValue) -> str:
    text = "NULL" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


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
        in_process = str(answer.model).partition(":")[0] in ("local", "hf", "baseline")
        parts.append("no cost" if in_process else "cost unknown without prices")
    return f"{', '.join(parts)}; {answer.model}"
