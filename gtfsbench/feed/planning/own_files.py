"""Read a user's CSV, Excel, Parquet or GeoJSON file, or a DataFrame, as an Arrow table with ids as text."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from gtfsbench.errors import InputError
from gtfsbench.feed.planning.column_types import read_column
from gtfsbench.feed.spec import TABLES
from gtfsbench.formats.sheets import column_key, read_sheet
from gtfsbench.formats.text import read_text

if TYPE_CHECKING:
    import pandas as pd

_FIELDS = {
    name: field
    for table in ("agency", "routes", "trips", "stops", "stop_times")
    for name, field in TABLES[table].fields.items()
}
_GTFS_NAMES = (*_FIELDS, "place_id")
_ID = re.compile(
    r"(.*_)?(id|code|geoid\d*|fips|zip|zipcode|postcode)"
    r"|(stop|route|line|trip|station|block|platform|zone)(_?(id|code|no|nr|num|number|name))?"
)


def read_file(path: Path, notices: list[str]) -> pa.Table:
    """Read the table in a file, whose format is told by the ending of its name."""
    match path.suffix.lower():
        case ".parquet":
            return _read_parquet(path)
        case ".geojson" | ".json":
            return _read_geojson(path, notices)
        case ".csv" | ".tsv" | ".txt" | ".xlsx" | ".xlsm":
            return _read_sheet(path, notices)
    raise InputError(f"Cannot tell the format of {path}. Give a .csv, .xlsx, .parquet or .geojson file.")


def read_frame(frame: "pd.DataFrame", source: str) -> pa.Table:
    """Convert a DataFrame. A named index becomes columns, and a GeoDataFrame's shapes become WKT in degrees."""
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
    return _table(names, columns, source)


def _read_sheet(path: Path, notices: list[str]) -> pa.Table:
    sheet = read_sheet(path)
    width = len(sheet.header)
    if long := next((line for line, cells in sheet.rows if any(cells[width:])), None):
        raise InputError(
            f"{path}, line {long}: there are more values than the {width} of the header. "
            f"Name every column, and put quotes around a value that holds '{sheet.delimiter}'."
        )
    mark = "." if sheet.delimiter == "," else None
    names, columns = [], []
    for place, name in enumerate(sheet.header):
        cells = [row[place] if place < len(row) else "" for _, row in sheet.rows]
        lines: dict[str, int] = {}
        for cell, (line, _) in zip(cells, sheet.rows, strict=True):
            if cell:
                lines.setdefault(cell, line)
        if name or lines:
            values = (
                {cell: cell for cell in lines} if _is_id(name) else read_column(lines, name, mark, str(path), notices)
            )
            names.append(name)
            columns.append(pa.array([values.get(cell) for cell in cells]))
    return _table(names, columns, str(path))


def _read_parquet(path: Path) -> pa.Table:
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(path).read()
        if b"geo" in (table.schema.metadata or {}):
            import geopandas

            return read_frame(geopandas.read_parquet(path), str(path))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} is not a Parquet file that can be read: {error}") from None
    return _table(table.column_names, table.columns, str(path))


def _read_geojson(path: Path, notices: list[str]) -> pa.Table:
    import geopandas
    import pandas as pd
    from shapely.errors import ShapelyError
    from shapely.geometry import shape

    try:
        document = json.loads(read_text(path, notices))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}).") from None
    try:
        if document["type"] != "FeatureCollection":
            document = {"features": [document if document["type"] == "Feature" else {"geometry": document}]}
        features = document["features"]
        rows = [({"id": each["id"]} if "id" in each else {}) | (each.get("properties") or {}) for each in features]
        shapes = [shape(each["geometry"]) if each.get("geometry") else None for each in features]
        # Older GeoJSON, as QGIS still writes it, may name a projection.
        crs = (document.get("crs") or {}).get("properties", {}).get("name")
        frame = pd.DataFrame(rows, dtype=object).map(_json_cell)
        return read_frame(frame.assign(geometry=geopandas.GeoSeries(shapes, crs=crs)), str(path))
    except (LookupError, TypeError, AttributeError, ValueError, RuntimeError, ShapelyError) as error:
        raise InputError(f"{path} is not GeoJSON that can be read ({error!r}). Export a FeatureCollection.") from None


def _json_cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def _is_id(name: str) -> bool:
    key = column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
    if key in _FIELDS:
        return _FIELDS[key].sql_type == "VARCHAR" and not _FIELDS[key].twin
    return bool(_ID.fullmatch(key))


def _table(names: list[str], columns: list[Any], source: str) -> pa.Table:
    """Name the columns, a GTFS field as the feed spells it, and make ids text."""
    if not columns or not len(columns[0]):
        raise InputError(f"{source} holds no table: it needs a header and at least one row.")
    names = [
        column_key(name) if column_key(name) in _GTFS_NAMES else name.strip() or f"column_{place}"
        for place, name in enumerate(names, 1)
    ]
    if twice := [name for name, count in Counter(map(str.lower, names)).items() if count > 1]:
        raise InputError(f"{source} has several columns called '{twice[0]}'. Give each a name of its own.")
    return pa.table([_typed(name, column) for name, column in zip(names, columns, strict=True)], names=names)


def _typed(name: str, column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_null(column.type) or (_is_id(name) and pa.types.is_integer(column.type)):
        return column.cast(pa.string())
    if _is_id(name) and pa.types.is_floating(column.type):  # pandas makes floats of whole numbers beside a blank
        return pa.array([None if value is None else repr(value).removesuffix(".0") for value in column.to_pylist()])
    return column
