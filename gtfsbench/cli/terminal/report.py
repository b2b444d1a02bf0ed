"""Runs and comparisons in the terminal."""

from collections.abc import Sequence

from gtfsbench.report import titles
from gtfsbench.report.report import Report, build_report
from gtfsbench.report.summary import Summary
from gtfsbench.report.tables.comparisons import comparison_tables, overview, own_tables
from gtfsbench.report.tables.single_run import run_tables
from gtfsbench.report.tables.table import NOTHING, Table
from gtfsbench.runs.folder import Run
from gtfsbench.terminal import console, printable

_WIDEST_NAME = 30
_WIDEST_WORDS = 12


def show_summary(run: Run, summary: Summary) -> None:
    """Print one run's tables."""
    for table in run_tables(run, summary, titles.heading(run), summary.gradings | summary.parts):
        show_table(table)
    console().print(printable(f"Run: {run.path}"), soft_wrap=True)


def show_comparison(runs: Sequence[Run]) -> None:
    """Print the tables that compare runs."""
    report = build_report(runs)
    _show(report, comparison_tables(report))


def show_report(report: Report) -> None:
    """Print every table of a report."""
    _show(report, [*own_tables(report), *comparison_tables(report)])


def _show(report: Report, tables: Sequence[Table]) -> None:
    tables = [*tables, *overview(report)]  # last, where it stays in view
    for table in tables:
        show_table(table)
    console().print()
    for entry in report.entries:
        console().print(printable(f"{entry.key}: {entry.run.path}"), soft_wrap=True)
    shown = {warning for table in tables for warning in table.warnings}
    for warning in report.warnings:
        if warning not in shown:
            console().print(printable(warning), style="yellow")


def show_table(table: Table) -> None:
    """Print a table. One that is too wide goes on below."""
    from rich import box
    from rich.table import Table as Grid
    from rich.text import Text

    def cell(text: str) -> Text:
        first, _, detail = printable(text).partition("\n")
        return Text.assemble(first, (f"\n{detail}", "dim") if detail else "")

    out = console()
    out.print()
    out.print(printable(table.title), style="bold")
    for warning in table.warnings:
        out.print(printable(warning), style="yellow")
    for part in map(table.columns, table.column_groups(out.width, min(_WIDEST_NAME, out.width // 4), _WIDEST_WORDS)):
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for at, heading in enumerate(part.header):
            text = Text(printable((part.spans[1] if part.spans and at == 0 else "") or heading))
            if at in part.words:
                grid.add_column(text, overflow="fold")
            else:  # a number is never cut or folded
                grid.add_column(text, justify="right", overflow="fold", width=part.width(at))
        for row in _filled(part.rows):
            grid.add_row(*map(cell, row), style="italic cyan" if len(row) == 1 else None)
        out.print(grid)
    for note in table.notes:
        out.print(printable(note), style="dim")


def _filled(rows: list[list[str]]) -> list[list[str]]:
    """Without the rows that this part of a table has nothing for, or a heading left with none."""
    rows = [row for row in rows if set(row[1:]) != {NOTHING}]
    return rows[:-1] if rows and len(rows[-1]) == 1 else rows
