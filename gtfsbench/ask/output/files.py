"""Save a result as CSV, Excel, Parquet, GeoJSON or an HTML map."""

import io
import json
import re
from pathlib import Path

from pydantic import JsonValue

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.output.columns import distinct_names
from gtfsbench.ask.output.geometry import find_features
from gtfsbench.ask.output.grid import Grid, timetable_grids
from gtfsbench.errors import InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.formats.spreadsheet import csv_bytes, workbook_bytes
from gtfsbench.grounding.index import FeedIndex

FORMATS = (".csv", ".xlsx", ".parquet", ".geojson", ".html")


def check_format(path: Path, suffixes: tuple[str, ...] = FORMATS) -> None:
    """Refuse a path that cannot be written, before any work is spent on the result."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of: {', '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file's name.")


def save_rows(
    index: FeedIndex, answer: Answer, path: Path, *, title: str | None = None, colour: str | None = None
) -> None:
    """Write every row with its numbers in full, in the format of the name's ending.

    A timetable goes into CSV and Excel as its grid. `title` and `colour`, a column, are for an HTML map, whose title
    is otherwise the question or the file's name.
    """
    check_format(path)
    grids = timetable_grids(answer.columns, answer.rows)
    match path.suffix.lower():
        case ".html":
            from gtfsbench.ask.output.web_map import write_web_map

            named = path.stem.replace("_", " ").replace("-", " ")
            write_web_map(index, answer, path, title or answer.question or named[:1].upper() + named[1:], colour)
            return
        case ".csv" if grids:
            content = csv_bytes([row for grid in grids for row in (*_grid_rows(grid), [])][:-1])
        case ".csv":
            content = csv_bytes([answer.columns, *answer.rows])
        case ".xlsx" if grids:
            names = distinct_names([re.sub(r"[^\w .-]", " ", grid.name)[-26:].strip().lower() for grid in grids])
            content = workbook_bytes({name: _grid_rows(grid) for name, grid in zip(names, grids, strict=True)})
        case ".xlsx":
            content = workbook_bytes({"result": [answer.columns, *answer.rows]})
        case ".parquet":
            content = _parquet(answer)
        case _:
            collection = {"type": "FeatureCollection", "features": find_features(index, answer)}
            content = json.dumps(collection, ensure_ascii=False).encode()
    write_atomically(path, content)


def _text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _grid_rows(grid: Grid) -> list[list[str]]:
    return [[grid.title, *grid.header[1:]], *grid.rows, *([[f"Key: {grid.key}"]] if grid.key else [])]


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
