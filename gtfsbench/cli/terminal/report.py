"""Runs and comparisons in the terminal."""

from collections.abc import Iterator, Sequence

from gtfsbench.report import titles as naming
from gtfsbench.report.report import Report, build_report
from gtfsbench.report.summary import Summary
from gtfsbench.report.tables.comparisons import all_tables, comparison_tables
from gtfsbench.report.tables.single_run import other_views, run_tables
from gtfsbench.report.tables.table import NOTHING, Table
from gtfsbench.runs.folder import Run
from gtfsbench.terminal import console, printable

_WIDEST_NAME = 30
_WIDEST_HEADING = 12


def show_summary(run: Run, summary: Summary) -> None:
    for table in run_tables(run, summary, naming.labels([run])[0], other_views(summary)):
        show_table(table)
    console().print(printable(f"Run: {run.path}"), soft_wrap=True)


def show_comparison(runs: Sequence[Run]) -> None:
    report = build_report(runs)
    _show(report, comparison_tables(report))


def show_report(report: Report) -> None:
    _show(report, all_tables(report))


def _show(report: Report, tables: Sequence[Table]) -> None:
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
    for part in _parts(table, out.width):
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for at, heading in enumerate(part.header):
            text = Text(printable((part.spans[1] if part.spans and at == 0 else "") or heading))
            if at in part.words:
                grid.add_column(text, overflow="fold")
            else:  # a number is never cut or folded
                grid.add_column(text, justify="right", overflow="fold", width=_width(part, at))
        for row in _filled(part.rows):
            grid.add_row(*map(cell, row), style="italic cyan" if len(row) == 1 else None)
        out.print(grid)
    for note in table.notes:
        out.print(printable(note), style="dim")


def _filled(rows: list[list[str]]) -> list[list[str]]:
    """Without the rows that this part of a table has nothing for, or a heading left with none."""
    rows = [row for row in rows if set(row[1:]) != {NOTHING}]
    return rows[:-1] if rows and len(rows[-1]) == 1 else rows


def _parts(table: Table, width: int) -> Iterator[Table]:
    """A table that is too wide goes on below, and so does each span of columns."""
    start = min(_width(table, 0), _WIDEST_NAME, width // 4)
    kept, used = [0], start
    for at in range(1, len(table.header)):
        needed = (_WIDEST_HEADING if at in table.words else _width(table, at)) + 2
        if len(kept) > 1 and (used + needed > width or (table.spans and table.spans[at] != table.spans[at - 1])):
            yield table.columns(kept)
            kept, used = [0], start
        kept.append(at)
        used += needed
    yield table.columns(kept)


def _width(table: Table, at: int) -> int:
    from rich.cells import cell_len

    lines = [line for row in table.rows if len(row) > 1 for line in row[at].split("\n")]
    return max(cell_len(printable(text)) for text in ("-", *table.header[at].split(), *lines))
