"""Read a user's CSV, Excel, Parquet or GeoJSON file, or a DataFrame, as DuckDB relations with ids as text."""

import csv
import glob
import io
import json
import re
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.source import Member, copy_member
from gtfsbench.feed.loading.tables import read_table
from gtfsbench.feed.own_columns import GTFS_NAMES, TextSheet, is_id, is_label, typed_columns
from gtfsbench.feed.own_totals import remove_totals, remove_units
from gtfsbench.formats.delimited import Rows
from gtfsbench.formats.readings import split_timestamp
from gtfsbench.formats.sheets import Sheet, column_key, is_workbook, read_workbook
from gtfsbench.formats.sql import identifier, literal
from gtfsbench.formats.text import open_text, read_text

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

MAX_UNPACKED_BYTES = 2 * 2**30
_NO_TABLE = "holds no table: it needs a header and at least one row."


def read_tables(
    connection: DuckDBPyConnection, source: "Path | pa.Table", encoding: str | None, notices: list[str]
) -> Iterator[tuple[str, DuckDBPyRelation]]:
    """Yield each table of a file, with its worksheet's title if there are several. Each is valid until the next."""
    if not isinstance(source, Path):
        yield "", _from_arrow(connection, source, "The DataFrame")
    elif (suffix := source.suffix.lower()) == ".parquet":
        yield "", _read_parquet(connection, source)
    elif suffix in (".geojson", ".json"):
        yield "", _from_arrow(connection, _read_geojson(source, encoding, notices), source)
    elif suffix not in (".csv", ".tsv", ".txt", ".xlsx", ".xlsm"):
        raise InputError(f"Cannot tell the format of {source}. Give a .csv, .xlsx, .parquet or .geojson file.")
    else:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            files = _worksheets(source, scratch, notices) if is_workbook(source) else {"": source}
            for title, path in files.items():
                name = f"{source}, sheet '{title}'" if title else str(source)
                member = Member(name, path.stat().st_size, partial(io.FileIO, path), encoding)
                yield title, _read_csv(connection, member, scratch, notices)


def read_frame(frame: "pd.DataFrame") -> "pa.Table":
    """Convert a DataFrame. A named index becomes columns, and a GeoDataFrame's shapes become WKT in degrees."""
    import pyarrow as pa

    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(level=levels)
    names, columns = [], []
    for name, values in frame.items():
        if values.dtype.name == "geometry":
            import geopandas

            shapes = geopandas.GeoSeries(values)
            shapes = shapes.to_crs(4326) if shapes.crs else shapes
            name, values = "geometry", shapes.to_wkt(rounding_precision=-1)
        try:
            column = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # mixed types, as in ids that are only partly numbers
            column = pa.array(values.astype("string"), from_pandas=True)
        names.append(str(name))
        columns.append(column)
    return pa.table(columns, names=names)


def _worksheets(path: Path, scratch: Path, notices: list[str]) -> dict[str, Path]:
    """Write each table of a workbook as a CSV file. The title is blank if there is only one."""

    def repeat_merged(name: str, cell: str) -> bool:
        note = f"{path}: a merged number in '{name}' is kept in its first row only, so that sums count it once."
        if not is_label(name, cell) and note not in notices:
            notices.append(note)
        return is_label(name, cell)

    sheets = read_workbook(path, GTFS_NAMES, repeat_merged)
    filled = {title: sheet for title, sheet in sheets.items() if sheet.rows}
    # A sheet of notes has one column.
    tables = {title: sheet for title, sheet in filled.items() if any(sheet.header[1:])} or filled
    if not tables:
        raise InputError(f"{path} {_NO_TABLE}")
    notices += [f"{path}: left out the sheet '{name}', which holds no table." for name in sheets if name not in tables]
    files = [_write_csv(sheet, scratch / f"sheet{at}") for at, sheet in enumerate(tables.values())]
    return dict(zip(tables if len(tables) > 1 else [""], files, strict=True))


def _write_csv(sheet: Sheet, path: Path) -> Path:
    """Write each row on the line that it has in the worksheet, so that messages name the right row."""
    rows = {sheet.rows[0][0] - 1: sheet.header, **dict(sheet.rows)}
    with path.open("w", encoding="utf-8", newline="") as file:
        for line in range(1, max(rows) + 1):
            cells = rows.get(line, [])
            cells += [""] * (len(sheet.header) - len(cells))
            csv.writer(file, quoting=csv.QUOTE_ALL).writerow(" ".join(cell.splitlines()) for cell in cells)
    return path


def _read_csv(connection: DuckDBPyConnection, member: Member, scratch: Path, notices: list[str]) -> DuckDBPyRelation:
    copy = copy_member(member, scratch)
    header = read_table(connection, "_text", {}, copy, notices, known=GTFS_NAMES, temporary=True)
    _check_names(header.published, member.file)

    def line_of(name: str, cell: str) -> int:
        at = header.names.index(name)
        with open_text(copy.path, member.file, [], member.encoding) as text:
            rows = Rows(text, member.file, GTFS_NAMES, [], required=False)
            found = (line for line, cells in rows if cells[at:] and cell in (cells[at], split_timestamp(cells[at])[0]))
            return next(found, 0)

    [counts] = connection.sql("SELECT count(COLUMNS(*)) FROM _text").fetchall()
    columns = zip(header.names, header.published, counts, strict=True)
    names = [name for name, published, count in columns if published or count]
    sheet = TextSheet(connection, "_text", names, member.file, header.delimiter, line_of, notices)
    remove_units(sheet)
    remove_totals(sheet)
    return _named(connection.sql(f"SELECT {', '.join(typed_columns(sheet))} FROM _text"), names, member.file)


def _read_parquet(connection: DuckDBPyConnection, path: Path) -> DuckDBPyRelation:
    file = literal(glob.escape(str(path)))
    try:
        # A small file can state billions of rows, or repeat one long text in each of them.
        query = f"SELECT sum(greatest(total_uncompressed_size, 8 * num_values)) FROM parquet_metadata({file})"
        [(size,)] = connection.sql(query).fetchall()
        rows = connection.sql(f"FROM read_parquet({file}, hive_partitioning = false)")
        kinds = enumerate(map(str, rows.types), 1)
        texts = [f"sum(strlen(#{at}::VARCHAR))" for at, kind in kinds if re.search("VARCHAR|BLOB", kind)]
        if (size or 0) <= MAX_UNPACKED_BYTES and texts:
            size = max(size or 0, sum(filter(None, rows.aggregate(", ".join(texts)).fetchall()[0])))
        if (size or 0) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB. Sum its rows up first.")
        if connection.sql(f"FROM parquet_kv_metadata({file}) WHERE key = 'geo'").fetchall():
            import geopandas

            return _from_arrow(connection, read_frame(geopandas.read_parquet(path)), path)
    except (duckdb.Error, OSError, ValueError) as error:
        raise InputError(f"{path} is not a Parquet file that can be read: {str(error).splitlines()[0]}") from None
    return _named(rows, rows.columns, path)


def _read_geojson(path: Path, encoding: str | None, notices: list[str]) -> "pa.Table":
    import geopandas
    import pandas as pd
    from shapely.errors import ShapelyError
    from shapely.geometry import shape

    try:
        document = json.loads(unicodedata.normalize("NFC", read_text(path, notices, encoding)))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path} is nested too deeply, or has a number too long, to be GeoJSON.") from None
    try:
        if document["type"] != "FeatureCollection":
            document = {"features": [document if document["type"] == "Feature" else {"geometry": document}]}
        features = document["features"]
        rows = [({"id": each["id"]} if "id" in each else {}) | (each.get("properties") or {}) for each in features]
        shapes = [shape(each["geometry"]) if each.get("geometry") else None for each in features]
        # Older GeoJSON, as QGIS still writes it, may name a projection.
        crs = (document.get("crs") or {}).get("properties", {}).get("name")
        frame = pd.DataFrame(rows, dtype=object).map(_json_cell)
        return read_frame(frame.assign(geometry=geopandas.GeoSeries(shapes, crs=crs)))
    except (LookupError, TypeError, AttributeError, ValueError, RuntimeError, ShapelyError) as error:
        raise InputError(f"{path} is not GeoJSON that can be read ({error!r}). Export a FeatureCollection.") from None


def _json_cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def _from_arrow(connection: DuckDBPyConnection, table: "pa.Table", source: object) -> DuckDBPyRelation:
    _check_names(table.column_names, source)
    return _named(connection.from_arrow(table), table.column_names, source)


def _check_names(names: list[str], source: object) -> None:
    if not names:
        raise InputError(f"{source} {_NO_TABLE}")
    if twice := [name for name, count in Counter(_plain_name(n).lower() for n in names).items() if name and count > 1]:
        raise InputError(f"{source} has several columns called '{twice[0]}'. Give each a name of its own.")


def _plain_name(name: str) -> str:
    return column_key(name) if column_key(name) in GTFS_NAMES else name.strip()


def _named(rows: DuckDBPyRelation, names: list[str], source: object) -> DuckDBPyRelation:
    """Name the columns, with a GTFS field spelt as in the feed, and make ids text."""
    if not rows.aggregate("count(*)").fetchall()[0][0]:
        raise InputError(f"{source} {_NO_TABLE}")
    columns = []
    for at, (name, kind) in enumerate(zip(names, rows.types, strict=True), 1):
        sql = f"#{at}"
        if kind.id == "null" or (is_id(name) and kind.id.endswith(("int", "integer"))):
            sql = f"{sql}::VARCHAR"
        elif is_id(name) and kind.id in ("float", "double"):  # pandas makes floats of whole numbers beside a blank
            sql = rf"regexp_replace({sql}::VARCHAR, '\.0$', '')"
        columns.append(f"{sql} AS {identifier(_plain_name(name) or f'column_{at}')}")
    return rows.project(", ".join(columns))
