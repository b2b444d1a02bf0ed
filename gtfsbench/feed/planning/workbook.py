"""Write a summary or a comparison as an Excel workbook that is ready to read, filter and print."""

import math
import re
import textwrap
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.cells import cell_len

from gtfsbench.errors import InputError
from gtfsbench.feed.planning.headings import heading
from gtfsbench.feed.planning.tables import Sheet, Tables, first_names
from gtfsbench.formats.atomic import open_atomically
from gtfsbench.formats.readings import read_time
from gtfsbench.formats.spreadsheet import new_workbook, write_cell

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.worksheet import Worksheet

HEADER_STYLE = {"bold": True, "text_wrap": True, "valign": "top", "bg_color": "#E7ECF2", "bottom": 1}
HEADER_STYLE |= {"left": 2, "left_color": "white"}  # keeps long headings apart
LINE_HEIGHT = 15  # points

_HEADER_ROW = 2  # below the title and the caption
_WIDEST, _WIDEST_PROSE = 45, 110  # characters
_MOST_NAMES = 30  # in one cell, as Excel limits the height of a row
_PAGE_WIDTH = 200  # characters that can still be read when they are shrunk to fit a page
_FOOTER_WIDTH = 110  # characters that stay clear of the page number
_REDUNDANT = ("route_short_name", "route_long_name", "place_id")  # other columns already say this
_MOST_REPEATED_ROWS = 1000  # a longer table that an earlier sheet has already is not printed again
_CLOCK = "[hh]:mm"  # the brackets keep 25:10 from becoming 01:10
_NUMBER_FORMATS = {  # by the end of a column's name
    "departure|arrival|_time": _CLOCK,
    "price_change": "+0.00;-0.00;0",
    "hours_change": "+#,##0.0;-#,##0.0;0",
    "_change": "+#,##0;-#,##0;0",
    "price": "#,##0.00",
    "_hours|_minutes|_km|_kmh|_miles|_mph": "#,##0.0",
    "_lat|_lon": "0.00000",
}


def check_workbook_name(path: Path) -> None:
    """Refuse a path that cannot be a workbook, before any work is spent on it."""
    if path.suffix.lower() != ".xlsx" or path.is_dir():
        raise InputError(f"Cannot write a workbook to {path}. Give a file name that ends in .xlsx.")


def write_workbook(tables: Tables, path: Path) -> None:
    """Write a sheet for each table. Numbers are stored in full, and shown rounded."""
    check_workbook_name(path)
    with open_atomically(path) as file, new_workbook(file, rows_in_order=True) as workbook:
        for name, table in tables.items():
            first = next(other for other in tables if tables[other].rows == table.rows)
            if first != name and len(table.rows) > _MOST_REPEATED_ROWS:
                note = f'The figures are the same as on the sheet "{heading(first)}".'
                table = Sheet(("note",), [(note,)], table.caption)
            _write_sheet(workbook, heading(name), table)


def set_up_page(sheet: "Worksheet", footer: str) -> None:
    """Print on landscape A4 with narrow margins, and with a note and the page number at the foot of each page."""
    sheet.set_landscape()
    sheet.set_paper(9)
    sheet.set_margins(left=0.5, right=0.5, top=0.5, bottom=0.7)
    lines = "\n".join(textwrap.fill(line, _FOOTER_WIDTH) for line in footer.splitlines())
    sheet.set_footer(f"&L{lines}&RPage &P of &N", {"margin": 0.25})


def lines_needed(text: str, width: int) -> int:
    """Count the lines that a text needs in a column of this width. LibreOffice does not fit row heights itself."""
    return len(textwrap.wrap(text, width)) or 1


class _Column(NamedTuple):
    heading: str
    values: list[Any]  # as Excel stores them
    total: Any
    look: dict[str, Any]
    width: int
    is_number: bool


def _write_sheet(workbook: "Workbook", title: str, table: Sheet) -> None:
    sheet, last_row = workbook.add_worksheet(title), _HEADER_ROW + len(table.rows)
    every = {name: [row[at] for row in table.rows] for at, name in enumerate(table.columns)}
    if every.get("place_name") == every.get("stop_name"):  # the feed has no stations
        every.pop("place_name", None)
    columns = [_column(table, name, values) for name, values in every.items() if name not in _REDUNDANT]
    set_up_page(sheet, table.caption)  # the second page of a wide table shows only the start of its caption row
    sheet.fit_to_pages(math.ceil(sum(column.width for column in columns) / _PAGE_WIDTH), 0)
    sheet.repeat_rows(0, _HEADER_ROW)
    sheet.repeat_columns(0)
    sheet.freeze_panes(_HEADER_ROW + 1, 1)
    if len(columns) > 2:
        sheet.autofilter(_HEADER_ROW, 0, last_row, len(columns) - 1)
    write_cell(sheet, 0, 0, title, workbook.add_format({"bold": True, "font_size": 14}))
    write_cell(sheet, 1, 0, table.caption, workbook.add_format({"font_color": "#555555"}))

    header_lines = max(lines_needed(column.heading, column.width - 2) for column in columns)
    sheet.set_row(_HEADER_ROW, LINE_HEIGHT * (header_lines + 1))  # the last line is for the filter's buttons
    for at, column in enumerate(columns):
        # Only the first column is repeated on a second page, so it must hold the whole title.
        sheet.set_column(at, at, column.width if at else max(column.width, 1.6 * len(title)))
        write_cell(sheet, _HEADER_ROW, at, column.heading, workbook.add_format(column.look | HEADER_STYLE))

    styles = [workbook.add_format(column.look) for column in columns]
    writers = [sheet.write_number if column.is_number else partial(write_cell, sheet) for column in columns]
    wrapped = [(at, column.width - 4) for at, column in enumerate(columns) if column.look["text_wrap"]]
    for number, row in enumerate(zip(*(column.values for column in columns), strict=True), _HEADER_ROW + 1):
        if long := [lines_needed(row[at], width) for at, width in wrapped if len(row[at] or "") > width]:
            sheet.set_row(number, LINE_HEIGHT * max(long))
        for at, value in enumerate(row):
            if value is not None:
                writers[at](number, at, value, styles[at])
    if not table.rows:
        write_cell(sheet, last_row + 1, 0, "None")
    elif table.total:  # after a blank row, so that sorting and filtering leave it alone
        for at, column in enumerate(columns):
            style = workbook.add_format(column.look | {"bold": True, "top": 1})
            write_cell(sheet, last_row + 2, at, column.total if at else "Total", style)


@cache
def _in_days(clock: str | None) -> float | None:
    """Return a time as Excel stores it, which is in days."""
    return float(read_time(clock) or 0) / 86400 if clock else None


def _column(table: Sheet, name: str, values: list[Any]) -> _Column:
    total, widest = (table.total or {}).get(name), _WIDEST if len(table.columns) > 2 else _WIDEST_PROSE
    example = next((value for value in values if value is not None), "")
    code = next((code for ending, code in _NUMBER_FORMATS.items() if re.search(f"({ending})$", name)), "#,##0")
    numbers = (abs(value) for value in (*values, total) if isinstance(value, int | float))
    longest = max(len(f"{max(numbers, default=0):,.1f}"), 6)  # in a narrower column, Excel would show ###
    if code == _CLOCK:
        *values, total = map(_in_days, (*values, total))
    elif isinstance(example, date):
        code, longest = "yyyy-mm-dd", 10
    elif isinstance(example, str):
        values = [value and first_names(value, _MOST_NAMES) for value in values]
        code, longest = "@", max((cell_len(value) for value in set(values) if value), default=0)
    look = {"num_format": code, "valign": "top", "text_wrap": longest > widest}
    look |= {"align": "left", "indent": 1} if code == "@" else {"align": "right"}
    width = max(min(longest, widest), *map(len, heading(name).split())) + (4 if code == "@" else 3)
    return _Column(heading(name), values, total, look, width, code == _CLOCK or isinstance(example, int | float))
