"""Write timetables as an Excel workbook that is ready to print."""

import math
import re
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from rich.cells import cell_len

from gtfsbench.ask.output.columns import distinct_names
from gtfsbench.ask.output.grid import Grid
from gtfsbench.feed.planning.workbook import HEADER_STYLE, LINE_HEIGHT, lines_needed, set_up_page
from gtfsbench.formats.atomic import open_atomically
from gtfsbench.formats.spreadsheet import new_workbook, write_cell

if TYPE_CHECKING:
    from xlsxwriter import Workbook

_NARROWEST_STOP, _WIDEST_STOP = 28, 45  # characters
_MOST_ROWS_ON_A_PAGE = 45


def write_timetables(grids: list[Grid], path: Path) -> None:
    """Write a sheet for each grid. Every printed page repeats the stops, the runs' numbers, the title and the key."""
    routes = (re.sub(r"[^\w .-]", " ", grid.route)[:14].strip().lower() for grid in grids)  # Excel ignores case
    plain = (f"{route} direction {grid.direction}" for route, grid in zip(routes, grids, strict=True))
    with open_atomically(path) as file, new_workbook(file) as workbook:
        for name, grid in zip(distinct_names(list(plain)), grids, strict=True):
            _write_sheet(workbook, name, grid)


def _write_sheet(workbook: "Workbook", name: str, grid: Grid) -> None:
    sheet, runs = workbook.add_worksheet(name), len(grid.header) - 1
    stop_width = min(max(_NARROWEST_STOP, *(cell_len(row[0]) for row in grid.rows)), _WIDEST_STOP) + 2
    run_width = min(max(len(cell) for row in (grid.header, *grid.rows) for cell in row[1:]), 12) + 2
    sheet.set_column(0, 0, stop_width)
    sheet.set_column(1, runs, run_width)
    sheet.freeze_panes(1, 1)
    title = f"{grid.title} ({date.fromisoformat(grid.date[:10]):%A})"
    for number, row in enumerate([[title, *grid.header[1:]], *grid.rows]):
        look = HEADER_STYLE if number == 0 else {"bg_color": "#F2F2F2"} if number % 2 == 0 else {}
        stop, time = (workbook.add_format({**look, "text_wrap": True, "align": side}) for side in ("left", "center"))
        sheet.set_row(number, LINE_HEIGHT * lines_needed(row[0], stop_width - (2 if number else 5)) + 2)
        for at, cell in enumerate(row):
            write_cell(sheet, number, at, cell, time if at else stop)
    notes = [grid.key] if grid.key else []
    notes += [f"Timepoints only: {grid.stops_left_out:,} other stops are not shown."] if grid.stops_left_out else []
    for number, note in enumerate(notes, len(grid.rows) + 1):
        write_cell(sheet, number, 0, note)

    set_up_page(sheet, "\n".join(notes))
    sheet.print_area(0, 0, len(grid.rows), runs)  # on paper, the notes are in the footer
    sheet.repeat_rows(0)
    sheet.repeat_columns(0)
    sheet.fit_to_pages(0, math.ceil(len(grid.rows) / _MOST_ROWS_ON_A_PAGE))
