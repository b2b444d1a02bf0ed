"""Print a report in the terminal."""

import textwrap

from gtfsbench.report.headline import headline
from gtfsbench.report.report import Report
from gtfsbench.report.tables.contents import tables_of
from gtfsbench.report.tables.table import Table
from gtfsbench.terminal import console, printable

_WIDEST_WORDS = 30
_MOST_TESTS = 8


def show_report(report: Report, *, details: bool = False) -> None:
    """Print the result, the warnings and the tables."""
    out = console()
    out.print(printable(headline(report)), style="bold")
    for warning in report.warnings:
        out.print(printable(warning), style="yellow")
    for table in tables_of(report, details=details, most_tests=None if details else _MOST_TESTS):
        show_table(table)
    if len(report.entries) == 1:
        out.print(printable(f"Run: {report.entries[0].run.path}"), soft_wrap=True)
    elif details:
        out.print()
        for entry in report.entries:
            out.print(printable(f"{entry.label}: {entry.run.path}"), soft_wrap=True)


def show_table(table: Table) -> None:
    """Print a table. Columns that do not fit the terminal continue in a second table below."""
    from rich.cells import cell_len
    from rich.table import Table as Grid
    from rich.text import Text

    out, table = console(), table.inline()
    out.print()
    out.print(printable(table.title), style="bold")
    for warning in table.warnings:
        out.print(printable(warning), style="yellow")
    for part in table.fitted(out.width, min(_WIDEST_WORDS, out.width // 4)):
        grid = Grid(box=None, pad_edge=False, header_style="underline")
        widths = [part.width(at) for at in range(len(part.header))]
        roomy = [max(cell_len(printable(text)), width) for text, width in zip(part.header, widths, strict=True)]
        widths = roomy if sum(roomy) + 2 * len(roomy) <= out.width else widths
        for at, heading in enumerate(map(printable, part.header)):
            if at in part.words:
                grid.add_column(Text(heading), overflow="fold")
            else:  # a number is never cut or folded
                wrapped = Text(textwrap.fill(heading, widths[at]))
                grid.add_column(wrapped, justify="right", width=widths[at], overflow="fold")
        for row in part.rows:
            grid.add_row(*(Text(printable(cell)) for cell in row))
        out.print(grid)
    for note in table.notes:
        out.print(printable(note), style="dim")
