"""Save a result as CSV, Excel, Parquet, GeoJSON or a map."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.output.columns import distinct_names
from gtfsbench.ask.output.geometry import find_features
from gtfsbench.ask.output.grid import Grid, timetable_grids
from gtfsbench.ask.output.timetable_sheet import write_timetables
from gtfsbench.errors import InputError
from gtfsbench.feed.planning.route_names import route_names
from gtfsbench.formats.atomic import open_atomically, write_atomically
from gtfsbench.formats.spreadsheet import write_table
from gtfsbench.grounding.index import FeedIndex

MAPS = (".html", ".png", ".svg", ".pdf")
FORMATS = (".csv", ".xlsx", ".parquet", ".geojson", *MAPS)


def check_format(path: Path, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the command's inputs, before any work is done."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of: {', '.join(FORMATS)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file's name.")
    if path.exists() and any(given and Path(given).exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path} is an input of this command. Save under another name.")


def save_rows(
    index: FeedIndex,
    answer: Answer,
    path: Path,
    *,
    title: str | None = None,
    colour: str | None = None,
    all_stops: bool = False,
) -> str:
    """Write every row in the format that the file's extension names, and return a description of what was written.

    In CSV and Excel, a timetable is written as a grid. Excel's has only the timepoints, unless `all_stops` is set.
    A map is coloured by the column `colour`. Its default title is the question, or else the file's name.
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
        _save_parquet(answer, path)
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
            rows += [[], [grid.title, *grid.header[1:]], *grid.rows, *([[grid.key]] if grid.key else [])]
        write_table(path, rows[1:])
    else:
        with index.feed.connect() as connection:
            names = route_names(connection)
        write_timetables([replace(grid, route=names.get(grid.route_id, grid.route)) for grid in grids], path)
    runs = sum(len(grid.header) - 1 for grid in grids)
    at_timepoints = " at timepoints only" if any(grid.stops_left_out for grid in grids) else ""
    return f"a timetable of {runs:,} run{'s' * (runs != 1)}{at_timepoints}"


def _save_parquet(answer: Answer, path: Path) -> None:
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
    with open_atomically(path) as file:
        pq.write_table(pa.table(columns, names=distinct_names(answer.columns)), file)
