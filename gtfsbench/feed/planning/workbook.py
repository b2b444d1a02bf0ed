"""Write a summary or a comparison as an Excel workbook that is ready to read, filter and print."""

import re
import textwrap
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtfsbench.errors import InputError
from gtfsbench.feed.planning.headings import heading
from gtfsbench.feed.planning.tables import Table, Tables
from gtfsbench.formats.atomic import open_atomically
from gtfsbench.formats.spreadsheet import new_workbook, write_cell

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.worksheet import Worksheet

HEADER_STYLE = {"bold": True, "text_wrap": True, "valign": "top", "bg_color": "#E7ECF2", "bottom": 1}
LINE_HEIGHT = 15  # points

_HEADER_ROW = 2  # below the title and the caption
_WIDEST, _WIDEST_PROSE, _LONGEST_CELL = 45, 110, 1000  # characters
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
            _write_sheet(workbook, heading(name), table)


def set_up_page(sheet: "Worksheet") -> None:
    """Print on landscape A4 with narrow margins, and with the sheet's name and the page number at the foot."""
    sheet.set_landscape()
    sheet.set_paper(9)
    sheet.set_margins(left=0.5, right=0.5, top=0.5, bottom=0.7)
    sheet.set_footer("&L&A&RPage &P of &N")


def _write_sheet(workbook: "Workbook", title: str, table: Table) -> None:
    sheet, headings = workbook.add_worksheet(title), [heading(name) for name in table.columns]
    set_up_page(sheet)
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0, _HEADER_ROW)
    sheet.freeze_panes(_HEADER_ROW + 1, 1)
    if len(headings) > 2 and table.rows:
        sheet.autofilter(_HEADER_ROW, 0, _HEADER_ROW + len(table.rows), len(headings) - 1)
    write_cell(sheet, 0, 0, title, workbook.add_format({"bold": True, "font_size": 14}))
    write_cell(sheet, 1, 0, table.caption, workbook.add_format({"font_color": "#555555"}))

    columns = list(zip(*table.rows, strict=True)) or [() for _ in headings]
    looks = [_look(name, values) for name, values in zip(table.columns, columns, strict=True)]
    header_lines = 1
    for at, (text, values, look) in enumerate(zip(headings, columns, looks, strict=True)):
        longest = max((len(value) for value in values if isinstance(value, str)), default=0)
        widest = _WIDEST if len(headings) > 2 else _WIDEST_PROSE
        width = max(min(longest, widest), *map(len, text.split()), 8) + 3
        look["text_wrap"] = longest > widest
        header_lines = max(header_lines, len(textwrap.wrap(text, width - 2)))
        sheet.set_column(at, at, width)
        write_cell(sheet, _HEADER_ROW, at, text, workbook.add_format({**HEADER_STYLE, "align": look["align"]}))
    sheet.set_row(_HEADER_ROW, LINE_HEIGHT * (header_lines + 1))  # the last line is for the filter's buttons

    _write_rows(workbook, sheet, _HEADER_ROW + 1, table.rows or [["None"]], looks if table.rows else [{}])
    if table.total and table.rows:  # after a blank row, so that sorting and filtering leave it alone
        total = ["Total", *(table.total.get(name) for name in table.columns[1:])]
        bold = [{**look, "bold": True, "top": 1} for look in looks]
        _write_rows(workbook, sheet, _HEADER_ROW + len(table.rows) + 2, [total], bold)


def _look(name: str, values: Sequence[Any]) -> dict[str, Any]:
    """Return the format of a column's cells."""
    example = next((value for value in values if value is not None), None)
    named = next((code for ending, code in _NUMBER_FORMATS.items() if re.search(f"({ending})$", name)), "#,##0")
    if isinstance(example, str | list) and named != _CLOCK:
        return {"num_format": "@", "align": "left", "valign": "top", "indent": 1}
    return {"num_format": "yyyy-mm-dd" if isinstance(example, date) else named, "align": "right", "valign": "top"}


def _write_rows(
    workbook: "Workbook", sheet: "Worksheet", first: int, rows: Sequence[Sequence[Any]], looks: list[dict[str, Any]]
) -> None:
    styles = [workbook.add_format(look) for look in looks]
    clocks = {at for at, look in enumerate(looks) if look.get("num_format") == _CLOCK}
    for number, row in enumerate(rows, first):
        for at, value in enumerate(row):
            if isinstance(value, str):
                value = _days(value) if at in clocks else _shortened(value)
            write_cell(sheet, number, at, value, styles[at])


def _shortened(text: str) -> str:
    """Cut a list of names that is too long to show in one row."""
    if len(text) <= _LONGEST_CELL:
        return text
    kept = text[:_LONGEST_CELL].rpartition("; ")[0]
    return f"{kept} and {text[len(kept) :].count('; '):,} more" if kept else f"{text[:_LONGEST_CELL]}…"


def _days(clock: str) -> float:
    """Return a time such as 25:10:00 in days, which is how Excel stores times."""
    hours, minutes, seconds = map(int, clock.split(":"))
    return (hours * 3600 + minutes * 60 + seconds) / 86400
