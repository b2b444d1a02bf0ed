"""Add the user's own tables, such as ridership or districts, to a copy of a feed's database."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.load import derive_feed
from gtfsbench.formats.sql import identifier, literal
from gtfsbench.record import Record

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

OwnData: TypeAlias = "str | Path | Iterable[str | Path] | Mapping[str, str | Path | pd.DataFrame]"

_MAX_BYTES = 256 * 2**20
# The columns by which a table joins the feed, and where the feed has their values.
_KEYS = {
    key: f"{key.partition('_')[0]}s"
    for key in ("stop_id", "stop_code", "place_id", "route_id", "route_short_name", "trip_id")
}
_STOP_COLUMNS = ("stop_id", "stop_name", "place_id", "place_name", "stop_lat", "stop_lon")


class OwnTable(Record):
    """A table that the user added. A model is shown this, so it holds names and types but no values."""

    name: str
    source: str  # the file's name, or "a DataFrame"
    rows: int
    columns: dict[str, str]  # with their SQL types
    meaning: str


def with_tables(feed: LoadedFeed, tables: "OwnData | None") -> LoadedFeed:
    """Return the feed with a table for each file, named after it, or for each entry of a mapping.

    A workbook with several sheets gives `NAME_SHEET` for each.
    A table of areas comes with a second, `NAME_stops`, of the stops within each. The new notices say what was added.
    """
    if not (sources := _named_sources(tables)):
        return feed
    key = [(name, _fingerprint(source)) for name, source in sources]
    return derive_feed(feed, key, lambda connection: _add(connection, sources, feed.encoding))


def own_tables(feed: LoadedFeed) -> tuple[OwnTable, ...]:
    """List the tables that `with_tables` added to a feed."""
    with feed.connect() as connection:
        records = connection.sql("SELECT value FROM meta.facts WHERE key = 'own_table' ORDER BY rowid").fetchall()
    return tuple(OwnTable.model_validate_json(record) for (record,) in records)


def _named_sources(tables: "OwnData | None") -> list[tuple[str, "Path | pa.Table"]]:
    if tables is None:
        return []
    if isinstance(tables, Mapping):
        given = list(tables.items())
    else:
        paths = [tables] if isinstance(tables, str | Path) or hasattr(tables, "columns") else list(tables)
        if not all(isinstance(path, str | Path) for path in paths):
            raise InputError("A DataFrame needs a name for its table: tables={'riders': frame}.")
        given = [(Path(path).stem, path) for path in dict.fromkeys(map(str, paths))]
    sources: list[tuple[str, Path | pa.Table]] = []
    for name, source in given:
        if isinstance(source, str | Path):
            sources.append((_table_name(name), Path(source).expanduser()))
        elif hasattr(source, "columns") and hasattr(source, "index"):
            from gtfsbench.feed.own_files import read_frame

            sources.append((_table_name(name), read_frame(source)))
        else:
            raise InputError(f"The table '{name}' is a {type(source).__name__}. Give a file's name or a DataFrame.")
    return sources


def _table_name(words: str) -> str:
    """Make a name that needs no quotes in SQL or Python: `Riders 2026` becomes `riders_2026`."""
    name = re.sub(r"\W+", "_", words.lower()).strip("_")
    return name if name[:1].isalpha() else f"data_{name}".rstrip("_")


def _fingerprint(source: "Path | pa.Table") -> str:
    if isinstance(source, Path):
        if not source.is_file():
            raise InputError(f"There is no file at '{source}'. Give a CSV, Excel, Parquet or GeoJSON file.")
        if source.stat().st_size > _MAX_BYTES:
            raise InputError(f"{source} is over the limit of {_MAX_BYTES >> 20} MB. Sum its rows up, or use Parquet.")
        with source.open("rb") as file:
            return f"{source!a} {hashlib.file_digest(file, 'sha256').hexdigest()}"
    import pyarrow as pa

    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, source.schema) as writer:
        writer.write_table(source)
    return hashlib.sha256(sink.getvalue()).hexdigest()


def _add(
    connection: "DuckDBPyConnection", sources: list[tuple[str, "Path | pa.Table"]], encoding: str | None
) -> list[str]:
    import duckdb

    from gtfsbench.feed.own_files import read_tables

    notices: list[str] = []
    for name, source in sources:
        origin = source.name if isinstance(source, Path) else "a DataFrame"
        try:
            for sheet, rows in read_tables(connection, source, encoding, notices):
                notices += _add_table(connection, _table_name(f"{name} {sheet}"), rows, origin)
        except (duckdb.NotImplementedException, duckdb.InvalidInputException, duckdb.ConversionException) as error:
            raise InputError(f"Cannot add {origin}: {error}") from None
    return notices


def _add_table(connection: "DuckDBPyConnection", name: str, rows: "DuckDBPyRelation", origin: str) -> list[str]:
    meaning, within = f"The user's own table, from {origin}.", None
    if "geometry" in rows.columns:
        meaning += " geometry is WKT in degrees, for maps."
        table, within = _locate(connection, rows.to_arrow_table(), name, origin)
        rows = connection.from_arrow(table)
    if keys := [key for key in _KEYS if key in rows.columns]:
        meaning += f" It joins the feed on {' and '.join(keys)}."
    notices = [_create(connection, name, rows, origin, meaning), *_unknown_ids(connection, name, keys)]
    if within is not None:
        meaning = f"A row for each stop within each area of {name}, with that area's columns."
        notices.append(_create(connection, f"{name}_stops", connection.from_arrow(within), origin, meaning))
        if not within.num_rows:
            notices.append(f"{origin}: no stop lies within any area. GeoJSON gives the longitude first.")
    return notices


def _create(connection: "DuckDBPyConnection", name: str, rows: "DuckDBPyRelation", origin: str, meaning: str) -> str:
    """Store a table with its description, and return a notice of it."""
    # A bound parameter would make DuckDB import pandas, which takes longer than reading most files.
    taken = "FROM information_schema.tables WHERE table_catalog <> 'temp' AND table_schema = 'main'"
    if connection.execute(f"{taken} AND lower(table_name) = {literal(name)}").fetchall():
        raise InputError(f"Cannot add {origin} as '{name}': there is already a table of that name. Rename it.")
    rows.create(identifier(name))
    [(count,)] = connection.execute(f"SELECT count(*) FROM {identifier(name)}").fetchall()
    columns = dict(zip(rows.columns, map(str, rows.types), strict=True))
    record = OwnTable(name=name, source=origin, rows=count, columns=columns, meaning=meaning)
    connection.execute(f"INSERT INTO meta.facts VALUES ('own_table', {literal(record.model_dump_json())})")
    listed = ", ".join(map(literal, columns))
    connection.execute(f"INSERT INTO meta.files (name, rows, columns) VALUES ({literal(name)}, {count}, [{listed}])")
    return f"Added the table {name}({', '.join(columns)}) from {origin}: {count:,} row(s)."


def _unknown_ids(connection: "DuckDBPyConnection", name: str, keys: list[str]) -> Iterator[str]:
    """Report rows that a join would silently lose, such as ids without their leading zeros."""
    for key in keys:
        ids = f"SELECT {key}::VARCHAR AS {key}, count(*) AS n FROM {identifier(name)} GROUP BY ALL"
        query = f"SELECT sum(n), min({key}) FROM ({ids}) ANTI JOIN {_KEYS[key]} USING ({key}) GROUP BY {key} IS NULL"
        for count, example in connection.sql(f"{query} ORDER BY 2").fetchall():
            what = f"no {key}" if example is None else f"a {key} that is not in the feed, such as '{example}'"
            yield f"{name}: {count:,} row(s) have {what}."


def _locate(
    connection: "DuckDBPyConnection", table: "pa.Table", name: str, origin: str
) -> tuple["pa.Table", "pa.Table | None"]:
    """Return the table, with `lat` and `lon` if it has points, and the stops within its areas if it has any."""
    import pyarrow as pa
    import shapely

    texts = [text if isinstance(text, str) else None for text in table["geometry"].to_pylist()]
    shapes = shapely.from_wkt(texts, on_invalid="ignore")
    if (abs(shapely.bounds(shapes)) > (360, 90, 360, 90)).any():
        raise InputError(f"The geometry of {origin} is not in degrees, longitude first. Export it in EPSG:4326.")
    is_point = (shapely.get_type_id(shapes) == shapely.GeometryType.POINT) & ~shapely.is_empty(shapes)
    if is_point.any() and not {"lat", "lon"} & set(map(str.lower, table.column_names)):
        for column, axis in (("lat", "y"), ("lon", "x")):
            values = [getattr(shape, axis) if point else None for shape, point in zip(shapes, is_point, strict=True)]
            table = table.append_column(column, pa.array(values))
    if not (is_area := shapely.get_dimensions(shapes) == 2).any():
        return table, None
    stops = connection.sql(
        f"SELECT {', '.join(_STOP_COLUMNS)} FROM places WHERE location_type = 0 AND stop_lat + stop_lon IS NOT NULL"
    ).to_arrow_table()
    points = shapely.points(stops["stop_lon"].to_numpy(), stops["stop_lat"].to_numpy())
    shapes[~is_area] = None
    area_rows, stop_rows = shapely.STRtree(points).query(shapely.make_valid(shapes), predicate="intersects")
    within = table.drop_columns("geometry")
    names = [f"{name}_{column}" if column.lower() in _STOP_COLUMNS else column for column in within.column_names]
    columns = [*(column.take(area_rows) for column in within.columns), *stops.take(stop_rows).columns]
    return table, pa.table(columns, names=[*names, *_STOP_COLUMNS])
