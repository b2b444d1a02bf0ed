"""Write rows as CSV or as an Excel workbook. Numbers stay numbers, and no text can become a formula."""

import csv
import datetime as dt
import io
import json
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from gtfsbench.errors import InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.formats.cells import Cell, ExactText, cell_text, text_cell

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

MAX_CELL, MAX_ROWS, MAX_COLUMNS = 32_767, 1_048_576, 16_384  # Excel's own limits
_EXACT_BELOW = 10**15  # Excel keeps 15 digits
_WIDEST, _LONGEST_INLINE_LIST = 50, 255  # characters
_TALLEST = 20  # lines of a row

Table = Iterable[Sequence[object]]  # the header, then the rows
Choices = Mapping[str, Sequence[str]]  # for a column's name, the values of its drop-down list


def write_table(path: Path, rows: Table) -> None:
    """Write a .csv or .xlsx file, whole or not at all."""
    match path.suffix.lower():
        case ".csv":
            write_atomically(path, csv_bytes(rows))
        case ".xlsx":
            write_atomically(path, workbook_bytes({"result": rows}))
        case _:
            raise InputError(f"Cannot tell the format of {path}. End its name in .csv or .xlsx.")


def csv_bytes(rows: Table) -> bytes:
    """Return a CSV file that Excel opens correctly."""

    def escaped(value: object) -> object:
        stored = value if isinstance(value, Cell) else _stored(value)
        return text_cell(stored) if isinstance(stored, str) and not isinstance(stored, Cell) else stored

    text = io.StringIO()
    csv.writer(text).writerows(map(escaped, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the byte order mark, Excel misreads UTF-8


@contextmanager
def new_workbook(target: BinaryIO, *, rows_in_order: bool = False) -> Iterator["Workbook"]:
    """Open an XlsxWriter workbook. If each sheet is written row by row, `rows_in_order` keeps memory constant."""
    import xlsxwriter

    options = {"strings_to_formulas": False, "strings_to_urls": False, "remove_timezone": True}
    storage = {"constant_memory" if rows_in_order else "in_memory": True}
    with xlsxwriter.Workbook(target, {**options, **storage, "default_date_format": "yyyy-mm-dd"}) as workbook:
        yield workbook


def write_cell(sheet: "Worksheet", row: int, column: int, value: object, style: "Format | None" = None) -> None:
    """Write a value with its own type. A time or a duration needs a `style` with a format such as `[h]:mm`."""
    stored = _stored(value)
    if row >= MAX_ROWS or column >= MAX_COLUMNS or (isinstance(stored, str) and len(stored) > MAX_CELL):
        raise InputError(
            f"An Excel sheet holds {MAX_ROWS - 1:,} rows and {MAX_COLUMNS:,} columns, "
            f"and a cell {MAX_CELL:,} characters. Save as .csv."
        )
    if isinstance(stored, str):
        sheet.write_string(row, column, stored.encode(errors="backslashreplace").decode(), style)
    else:
        sheet.write(row, column, stored, style)


def _add_drop_down(workbook: "Workbook", sheet: "Worksheet", column: int, last_row: int, values: Sequence[str]) -> None:
    """Give cells a drop-down list. Values that Excel cannot take inline go on a hidden sheet."""
    source: list[str] | str = list(values)
    if len(",".join(values)) > _LONGEST_INLINE_LIST or set(',"') & set("".join(values)):
        hidden = workbook.add_worksheet(f"choices{len(workbook.worksheets())}")
        hidden.hide()
        for row, value in enumerate(values):
            write_cell(hidden, row, 0, value)
        source = f"={hidden.name}!$A$1:$A${len(values)}"
    sheet.data_validation(1, column, max(last_row, 1), column, {"validate": "list", "source": source})


def workbook_bytes(
    tables: Mapping[str, Table], *, choices: Choices | None = None, hidden: Collection[str] = (), wrap: bool = False
) -> bytes:
    """Return a workbook with a plain sheet for each table. Its text reads back exactly as it was written.

    `hidden` names columns to hide. With `wrap`, long text is wrapped and each column has a filter.
    """
    content = io.BytesIO()
    with new_workbook(content, rows_in_order=True) as workbook:
        # With the format "@", a cell is still text after the user edits it.
        as_text = {"num_format": "@", **({"text_wrap": True, "valign": "top"} if wrap else {})}
        heading, text, exact = (workbook.add_format(as_text | more) for more in ({"bold": 1}, {}, {"quote_prefix": 1}))
        timestamp = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        duration = workbook.add_format({"num_format": "[h]:mm:ss"})
        whole = workbook.add_format({"num_format": "0"})
        by_type = {dt.datetime: timestamp, dt.time: duration, dt.timedelta: duration, int: whole}
        for title, table in tables.items():
            rows = [list(map(_stored, row)) for row in table]
            sheet = workbook.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            if wrap:
                sheet.autofilter(0, 0, len(rows) - 1, len(rows[0]) - 1)
            for column, name in enumerate(rows[0] if rows else ()):
                longest = max(len(str(row[column] or "")) for row in rows[:200] if column < len(row))
                values = (choices or {}).get(str(name), ())
                width = min(max(longest, *map(len, values), 14 * wrap), _WIDEST) + 2
                sheet.set_column(column, column, width, text if wrap else None, {"hidden": name in hidden})
                if values:
                    _add_drop_down(workbook, sheet, column, len(rows) - 1, values)
            for number, row in enumerate(rows):
                if wrap:  # LibreOffice does not fit a row to its text when it opens the file
                    lines = max(sum(len(line) // _WIDEST + 1 for line in str(cell).split("\n")) for cell in row)
                    sheet.set_row(number, 15 * min(lines, _TALLEST) + 3)
                for column, value in enumerate(row):
                    style = by_type.get(type(value))
                    if isinstance(value, str):
                        is_plain = isinstance(value, Cell) or (type(value) is str and text_cell(value) == value)
                        style = heading if number == 0 else text if is_plain else exact
                    write_cell(sheet, number, column, value, style)
    return content.getvalue()


def _stored(value: object) -> object:
    """Return what a cell holds for a value: None, a number, a date, a time or text."""
    match value:
        case float():
            return value if math.isfinite(value) else None if math.isnan(value) else str(value)
        case int():
            return value if abs(value) < _EXACT_BELOW else str(value)
        case None | "":
            return None
        case Cell():
            return cell_text(value) or value  # an empty cell could not say that its text is empty
        case ExactText() | Decimal() | dt.date() | dt.time() | dt.timedelta():
            return value
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
