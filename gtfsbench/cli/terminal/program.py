"""Programs and their results in the terminal."""

import json

from pydantic import JsonValue

from gtfsbench.execute.program import FAILURES, Execution, Program
from gtfsbench.terminal import console, printable

_LONGEST_CELL = 500


def show_program(program: Program) -> None:
    from rich.syntax import Syntax

    text = printable(program.text).strip("\n")
    console().print(Syntax(text, program.language, theme="ansi_dark", background_color="default", word_wrap=True))


def show_execution(execution: Execution, *, max_rows: int = 20) -> None:
    """What the program printed, then its error, its one value, or the first rows of its table."""
    if execution.printed:
        console().print(printable(execution.printed).rstrip("\n"), style="dim", soft_wrap=True)
    if execution.status != "ok":
        console().print(printable(describe_failure(execution)), style="red", soft_wrap=True)
    elif len(execution.rows) == len(execution.columns) == 1 and not execution.truncated:
        console().print(_text(execution.rows[0][0]), style="bold", soft_wrap=True)
    elif execution.columns:
        shown = execution.rows[:max_rows]
        _show_rows([printable(name) for name in execution.columns], shown)
        count = f"{len(execution.rows):,} row{'' if len(execution.rows) == 1 else 's'}"
        count += ", and more that was cut off" if execution.truncated else ""
        console().print(count + (f"; the first {len(shown):,} shown" if shown != execution.rows else ""), style="dim")


def describe_failure(execution: Execution) -> str:
    return f"{FAILURES[execution.status]}: {execution.error}"


def _show_rows(names: list[str], rows: list[list[JsonValue]]) -> None:
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table

    texts = [[_cut(_text(value)) for value in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    width = 0
    for position, name in enumerate(names):
        numeric = all(isinstance(row[position], int | float | None) for row in rows)
        table.add_column(name, justify="right" if numeric else "left", overflow="fold")
        width += 3 + min(max(cell_len(text) for text in [name, *(row[position] for row in texts)]), 24)
    if width - 3 > console().width and rows:
        # Squeezed columns would break ids and numbers apart, so each row becomes a list of its fields.
        table = Table(box=None, show_header=False, pad_edge=False)
        table.add_column(style="bold", overflow="fold")
        table.add_column(overflow="fold")
        texts = [list(field) for row in texts for field in [*zip(names, row, strict=True), ("", "")]]
    for row in texts:
        table.add_row(*row)
    console().print(table)


def _text(value: object) -> str:
    if value is None:
        return "NULL"
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"
