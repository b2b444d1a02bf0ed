"""Write rows as CSV or as an Excel workbook. Numbers stay numbers, and no text can become a formula."""

import csv
import datetime as dt
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtfsbench.errors import InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.formats.cells import Cell, text_cell

if TYPE_CHECKING:
    from openpyxl import Workbook

MAX_CELL, MAX_ROWS = 32_767, 1_048_576  # Excel's own limits
_EXACT_BELOW = 10**15  # Excel keeps 15 digits
_WIDEST, _LONGEST_INLINE_LIST = 50, 255  # characters

Table = Iterable[Sequence[object]]  # the header, then the rows
Choices = Mapping[str, Sequence[str]]  # for a column's name, the values of its drop-down list


def write_table(path: Path, rows: Table, *, choices: Choices | None = None) -> None:
    """Write a .csv or .xlsx file, whole or not at all."""
    match path.suffix.lower():
        case ".csv":
            write_atomically(path, csv_bytes(rows))
        case ".xlsx":
            write_atomically(path, workbook_bytes({"result": rows}, choices=choices))
        case _:
            raise InputError(f"Cannot tell the format of {path}. End its name in .csv or .xlsx.")


def csv_bytes(rows: Table) -> bytes:
    """Return a CSV file that Excel opens rightly."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_stored, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads UTF-8


def workbook_bytes(
    tables: Mapping[str, Table], *, choices: Choices | None = None, number_formats: Mapping[str, str] | None = None
) -> bytes:
    """Return a workbook with a sheet for each table. `number_formats` says, by column name, how Excel shows floats."""
    import openpyxl

    stored = {title: [list(map(_stored, row)) for row in table] for title, table in tables.items()}
    for rows in stored.values():
        if len(rows) > MAX_ROWS or any(isinstance(cell, str) and len(cell) > MAX_CELL for row in rows for cell in row):
            raise InputError(
                f"An Excel sheet holds {MAX_ROWS - 1:,} rows, and a cell {MAX_CELL:,} characters. Save as .csv."
            )
    workbook = openpyxl.Workbook(write_only=True)
    for title, rows in stored.items():
        _fill(workbook.create_sheet(title), rows, choices or {}, number_formats or {})
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def _stored(value: object) -> object:
    """Return what a cell holds for a value: None, a number, a date or escaped text."""
    match value:
        case None | "":
            return None
        case int() if abs(value) >= _EXACT_BELOW:
            return str(value)
        case float() if not math.isfinite(value):
            return None if math.isnan(value) else text_cell(str(value))
        case Cell() | int() | float() | Decimal() | dt.date():
            return value
        case list() | dict():
            return text_cell(json.dumps(value, ensure_ascii=False, default=str))
    return text_cell(str(value))


def _fill(sheet: Any, rows: list[list[object]], choices: Choices, number_formats: Mapping[str, str]) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    formats = {at: number_formats.get(str(name)) for at, name in enumerate(rows[0] if rows else ())}

    def styled(value: object, at: int, *, bold: bool) -> object:
        if isinstance(value, float) and (number_format := formats.get(at)):
            cell = WriteOnlyCell(sheet, value)
            cell.number_format = number_format
            return cell
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type, cell.number_format = "s", "@"  # text now, and after the user edits it
        if bold:
            cell.font = Font(bold=True)
        return cell

    sheet.freeze_panes = "A2"
    for at, name in enumerate(rows[0] if rows else ()):
        letter = get_column_letter(at + 1)
        longest = max(len(str(row[at] or "")) for row in rows[:200] if at < len(row))
        sheet.column_dimensions[letter].width = min(longest, _WIDEST) + 2
        if values := choices.get(str(name)):
            menu = DataValidation(type="list", formula1=_list_formula(sheet.parent, values), allow_blank=True)
            menu.add(f"{letter}2:{letter}{max(len(rows), 2)}")
            sheet.data_validations.append(menu)
    for number, row in enumerate(rows):
        sheet.append([styled(value, at, bold=number == 0) for at, value in enumerate(row)])


def _list_formula(workbook: "Workbook", values: Sequence[str]) -> str:
    """Return the formula of a drop-down list. Values that Excel cannot take inline go on a hidden sheet."""
    if len(",".join(values)) <= _LONGEST_INLINE_LIST and not set(',"') & set("".join(values)):
        return f'"{",".join(values)}"'
    hidden = workbook.create_sheet(f"choices{len(workbook.sheetnames)}")
    hidden.sheet_state = "hidden"
    for value in values:
        hidden.append([_stored(value)])
    return f"{hidden.title}!$A$1:$A${len(values)}"
