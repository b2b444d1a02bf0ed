"""A result as a file: CSV, Excel, Parquet or GeoJSON."""

import io
import json
from pathlib import Path

from pydantic import JsonValue

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.output.geometry import distinct_names, find_features
from gtfsbench.errors import InputError
from gtfsbench.formats import sheets
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.formats.cells import text_cell
from gtfsbench.grounding.index import FeedIndex

FORMATS = (".csv", ".xlsx", ".parquet", ".geojson")
_EXCEL_ROWS = 1_048_575
_EXCEL_DIGITS = 10**15


def check_format(path: Path, suffixes: tuple[str, ...] = FORMATS) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of: {', '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file's name.")


def save_rows(index: FeedIndex, answer: Answer, path: Path) -> None:
    check_format(path)
    match path.suffix.lower():
        case ".csv":
            content = sheets.csv_bytes(["" if cell is None else str(cell) for cell in row] for row in _cells(answer))
        case ".xlsx":
            content = _workbook(answer)
        case ".parquet":
            content = _parquet(answer)
        case _:
            collection = {"type": "FeatureCollection", "features": find_features(index, answer)}
            content = json.dumps(collection, ensure_ascii=False).encode()
    write_atomically(path, content)


def _text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _cells(answer: Answer) -> list[list[str | float | None]]:
    return [list(map(_cell, answer.columns)), *(list(map(_cell, row)) for row in answer.rows)]


def _cell(value: JsonValue) -> str | float | None:
    """Numbers stay numbers, and no text can become a formula."""
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < _EXCEL_DIGITS):
        return value
    if isinstance(value, int):
        return str(value)
    return text_cell(text) if (text := _text(value)) else None


def _workbook(answer: Answer) -> bytes:
    import openpyxl

    rows = _cells(answer)
    too_long = any(isinstance(cell, str) and len(cell) > sheets.MAX_CELL for row in rows for cell in row)
    if len(answer.rows) > _EXCEL_ROWS or too_long:
        raise InputError(f"An Excel sheet holds {_EXCEL_ROWS:,} rows of short texts. Save as .csv or .parquet.")
    workbook = openpyxl.Workbook(write_only=True)
    worksheet = workbook.create_sheet("result")
    worksheet.freeze_panes = "A2"
    for row in rows:
        worksheet.append(row)
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def _parquet(answer: Answer) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = []
    for place in range(len(answer.columns)):
        values = [row[place] for row in answer.rows]
        try:
            columns.append(pa.array(values))
        except (pa.ArrowException, OverflowError):  # a Python program may mix types in a column
            columns.append(pa.array([None if value is None else _text(value) for value in values]))
    content = io.BytesIO()
    pq.write_table(pa.table(columns, names=distinct_names(answer.columns)), content)
    return content.getvalue()
