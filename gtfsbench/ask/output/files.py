"""Save a result as CSV, Excel, Parquet, GeoJSON or a map."""

import io
import json
from dataclasses import replace
from pathlib import Path

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.output.columns import distinct_names
from gtfsbench.ask.output.geometry import find_features
from gtfsbench.ask.output.grid import Grid, timetable_grids
from gtfsbench.ask.output.timetable_sheet import write_timetables
from gtfsbench.errors import InputError
from gtfsbench.feed.planning.route_names import route_names
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.formats.spreadsheet import write_table
from gtfsbench.grounding.index import FeedIndex

MAPS = (".html", ".png", ".svg", ".pdf")
FORMATS = (".csv", ".xlsx", ".parquet", ".geojson", *MAPS)


def check_format(path: Path) -> None:
    """Refuse a path that cannot be written, before any work is spent on the result."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of: {', '.join(FORMATS)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file's name.")


def save_rows(
    index: FeedIndex,
    answer: Answer,
    path: Path,
    *,
    title: str | None = None,
    colour: str | None = None,
    all_stops: bool = False,
) -> str:
    """Write every row with its numbers in full, in the format of the name's ending. Return what was written, in words.

    A timetable goes into CSV and Excel as its grid. Excel's is for print, with only timepoints unless `all_stops`.
    `title` and `colour`, a column, are for a map, whose title is otherwise the question or the file's name.
    """
    check_format(path)
    suffix, rows = path.suffix.lower(), f"{len(answer.rows):,} row{'s' * (len(answer.rows) != 1)}"
    if suffix in MAPS:
        named = path.stem.replace("_", " ").replace("-", " ")
        _save_map(index, answer, path, title or answer.question or named[:1].upper() + named[1:], colour)
        return f"a map of {rows}"
    as_grid = suffix in (".csv", ".xlsx")
    if as_grid and (grids := timetable_grids(answer.columns, answer.rows, all_stops=all_stops or suffix == ".csv")):
        return _save_timetables(index, grids, path)
    if as_grid:
        write_table(path, [answer.columns, *answer.rows])
    elif suffix == ".parquet":
        write_atomically(path, _parquet(answer))
    else:
        collection = {"type": "FeatureCollection", "features": find_features(index, answer)}
        write_atomically(path, json.dumps(collection, ensure_ascii=False).encode())
    return rows


def _save_map(index: FeedIndex, answer: Answer, path: Path, title: str, colour: str | None) -> None:
    from gtfsbench.ask.output.map_content import map_content

    content = map_content(index, answer, title, colour)
    if path.suffix.lower() == ".html":
        from gtfsbench.ask.output.web_map import write_web_map

        write_web_map(index, content, path)
    else:
        from gtfsbench.ask.output.map import draw_map

        draw_map(index, content, path)


def _save_timetables(index: FeedIndex, grids: list[Grid], path: Path) -> str:
    if path.suffix.lower() == ".csv":
        rows: list[list[str]] = []
        for grid in grids:
            rows += [[], [grid.title, *grid.header[1:]], *grid.rows, *[[f"Key: {grid.key}"]] * bool(grid.key)]
        write_table(path, rows[1:])
    else:
        with index.feed.connect() as connection:
            names = route_names(connection)
        write_timetables([replace(grid, route=names.get(grid.route_id, grid.route)) for grid in grids], path)
    runs = sum(len(grid.header) - 1 for grid in grids)
    at_timepoints = " at timepoints only" if any(grid.stops_left_out for grid in grids) else ""
    return f"a timetable of {runs:,} run{'s' * (runs != 1)}{at_timepoints}"


def _parquet(answer: Answer) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = []
    for place in range(len(answer.columns)):
        values = [row[place] for row in answer.rows]
        try:
            columns.append(pa.array(values))
        except (pa.ArrowException, OverflowError):  # a Python program may mix types in a column
            texts = [each if isinstance(each, str | None) else json.dumps(each, ensure_ascii=False) for each in values]
            columns.append(pa.array(texts))
    content = io.BytesIO()
    pq.write_table(pa.table(columns, names=distinct_names(answer.columns)), content)
    return content.getvalue()
