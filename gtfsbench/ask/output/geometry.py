"""Where a result's rows are on the ground: by their own coordinates, or by the ids that they hold."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gtfsbench.ask.answer import Answer
from gtfsbench.errors import InputError
from gtfsbench.grounding.index import FeedIndex

Feature = dict[str, Any]  # as in GeoJSON
Row = dict[str, Any]

_STOP_IDS = ("stop_id", "place_id", "from_stop_id", "to_stop_id")
_WKT = re.compile(r"(?:MULTI)?(?:POINT|LINESTRING|POLYGON) ?\(")


def find_features(index: FeedIndex, answer: Answer) -> list[Feature]:
    """A feature for each row, but one line for all the points of a shape. A row with no position has no geometry."""
    rows = [dict(zip(distinct_names(answer.columns), row, strict=True)) for row in answer.rows]
    columns = answer.columns
    latitude = next((name for name in columns if re.search(r"(?i)(^|_)lat(itude)?$", name)), None)
    longitude = next((name for name in columns if re.search(r"(?i)(^|_)(lon(gitude)?|lng)$", name)), None)
    drawn = next((name for name in columns if any(_WKT.match(str(row[name])) for row in rows[:100])), None)
    if {"shape_pt_lat", "shape_pt_lon"} <= set(columns):
        features = list(_lines(rows))
    elif latitude and longitude:
        features = [_feature(_point(row[longitude], row[latitude]), row) for row in rows]
    elif drawn:
        features = [_feature(_from_text(row.pop(drawn)), row) for row in rows]
    elif ids := [name for name in _STOP_IDS if name in columns]:
        features = list(_stops(index, rows, ids if ids[0] == "from_stop_id" else ids[:1]))
    elif key := next((name for name in ("shape_id", "trip_id", "route_id") if name in columns), None):
        paths = find_paths(index, key, [row[key] for row in rows])
        features = [_feature(_geometry("MultiLineString", paths.get(str(row[key]))), row) for row in rows]
    else:
        raise InputError("The result has no positions. Select stop_lat and stop_lon, or a stop, trip or route id.")
    if not any(feature["geometry"] for feature in features):
        raise InputError("No row of the result has a position in this feed.")
    return features


def find_paths(index: FeedIndex, key: str, ids: list[Any]) -> dict[str, list[list[list[float]]]]:
    """The lines of each shape, trip or route. A trip without a shape goes straight from stop to stop."""
    query = f"""
        WITH _shapes AS (
            SELECT shape_id, list([shape_pt_lon, shape_pt_lat] ORDER BY shape_pt_sequence) AS line FROM shapes
            WHERE shape_pt_lat + shape_pt_lon NOTNULL
                AND (shape_id IN (SELECT shape_id FROM derived.trips WHERE {key} IN $1) OR shape_id IN $1)
            GROUP BY ALL
        ), _patterns AS (
            SELECT pattern, list([stop_lon, stop_lat] ORDER BY stop_sequence) AS line
            FROM derived.pattern_calls JOIN places USING (stop_id) WHERE stop_lat + stop_lon NOTNULL GROUP BY ALL
        )
        SELECT {key}, coalesce(s.line, p.line) AS path
        FROM (SELECT DISTINCT {key}, shape_id AS own, pattern FROM derived.trips WHERE {key} IN $1) t
        LEFT JOIN (SELECT shape_id AS own, line FROM _shapes) s USING (own) LEFT JOIN _patterns p USING (pattern)
        WHERE len(path) > 1 GROUP BY ALL ORDER BY ALL"""
    if key == "shape_id":
        query = query[: query.index(", _patterns")] + " FROM _shapes WHERE len(line) > 1"
    paths = defaultdict(list)
    for owner, line in index.rows(query, sorted({str(each) for each in ids})):
        paths[owner].append(line)
    return paths


def distinct_names(columns: list[str]) -> list[str]:
    """A join may give two columns one name, and a format with keys would lose one of them."""
    names: list[str] = []
    for column in columns:
        name, count = column, 1
        while name in names or (count > 1 and name in columns):
            name = f"{column}_{(count := count + 1)}"
        names.append(name)
    return names


def _stops(index: FeedIndex, rows: list[Row], ids: list[str]) -> Iterator[Feature]:
    known = {key: rest for key, *rest in index.rows("SELECT stop_id, stop_lon, stop_lat, stop_name FROM places")}
    for row in rows:
        for column in ids:
            longitude, latitude, name = known.get(str(row[column]), (None, None, None))
            yield _feature(_point(longitude, latitude), {"stop_name": name, **row})


def _lines(rows: list[Row]) -> Iterator[Feature]:
    shapes = defaultdict(list)
    for row in rows:
        shapes[str(row.get("route_id")), str(row.get("shape_id"))].append(row)
    for points in shapes.values():
        if all(isinstance(row.get("shape_pt_sequence"), int) for row in points):
            points.sort(key=lambda row: row["shape_pt_sequence"])
        line = [point["coordinates"] for row in points if (point := _point(row["shape_pt_lon"], row["shape_pt_lat"]))]
        shared = {name: value for name, value in points[0].items() if all(row[name] == value for row in points)}
        yield _feature(_geometry("LineString", line) if len(line) != 1 else _geometry("Point", line[0]), shared)


def _point(longitude: object, latitude: object) -> dict[str, Any] | None:
    if not isinstance(longitude, int | float) or not isinstance(latitude, int | float):
        return None
    return _geometry("Point", [longitude, latitude]) if abs(longitude) <= 180 and abs(latitude) <= 90 else None


def _from_text(text: object) -> dict[str, Any] | None:
    import shapely

    shape = shapely.from_wkt(text, on_invalid="ignore") if isinstance(text, str) and _WKT.match(text) else None
    if shape is None or shape.is_empty:
        return None
    if not (_point(*shape.bounds[:2]) and _point(*shape.bounds[2:])):
        raise InputError("The geometry is not in degrees. Convert it first: .to_crs(4326)")
    return dict(shapely.geometry.mapping(shape))


def _geometry(kind: str, coordinates: object) -> dict[str, Any] | None:
    return {"type": kind, "coordinates": coordinates} if coordinates else None


def _feature(geometry: dict[str, Any] | None, properties: Row) -> Feature:
    return {"type": "Feature", "geometry": geometry, "properties": properties}
