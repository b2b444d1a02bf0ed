"""Programs and their results in the terminal."""

from gtfsbench.cli.terminal.table import result_text
from gtfsbench.execute.program import FAILURES, Execution, Program
from gtfsbench.terminal import console, printable


def show_program(program: Program) -> None:
    """Show a program with its syntax coloured."""
    from rich.syntax import Syntax

    text = printable(program.text).strip("\n")
    console().print(Syntax(text, program.language, theme="ansi_dark", background_color="default", word_wrap=True))


def show_execution(execution: Execution, *, max_rows: int = 20, exact: bool = True) -> None:
    """Show what the program printed, then its error or its result. Numbers are rounded unless `exact`."""
    if execution.printed:
        console().print(printable(execution.printed).rstrip("\n"), style="dim", soft_wrap=True)
    if execution.status != "ok":
        console().print(printable(describe_failure(execution)), style="red", soft_wrap=True)
    elif execution.columns:
        columns, rows = execution.columns, execution.rows
        console().out(result_text(columns, rows, truncated=execution.truncated, max_rows=max_rows, exact=exact))


def describe_failure(execution: Execution) -> str:
    """Say in one message how a program failed."""
    return f"{FAILURES[execution.status]}: {execution.error}"
