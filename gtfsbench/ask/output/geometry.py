"""Locate a result's rows, by their own coordinates or by the ids that they hold."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from typing import Any

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.output.columns import distinct_names
from gtfsbench.errors import InputError
from gtfsbench.grounding.index import FeedIndex

Feature = dict[str, Any]  # as in GeoJSON
Row = dict[str, Any]

_STOP_IDS = ("stop_id", "place_id")
_WKT = re.compile(r"(?:MULTI)?(?:POINT|LINESTRING|POLYGON) ?\(")


def find_features(index: FeedIndex, answer: Answer) -> list[Feature]:
    """Return a GeoJSON feature for each row, shape or leg of a journey. One with no position has no geometry."""
    rows: list[Row] = [dict(zip(distinct_names(answer.columns), row, strict=True)) for row in answer.rows]
    columns = answer.columns
    latitude = next((name for name in columns if re.search(r"(?i)(^|_)lat(itude)?$", name)), None)
    longitude = next((name for name in columns if re.search(r"(?i)(^|_)(lon(gitude)?|lng)$", name)), None)
    drawn = next((name for name in columns if any(_WKT.match(str(row[name])) for row in rows[:100])), None)
    if {"shape_pt_lat", "shape_pt_lon"} <= set(columns):
        features = list(_lines(rows))
    elif latitude and longitude:
        without_text = ({name: value for name, value in row.items() if name != drawn} for row in rows)
        features = [_feature(_point(row[longitude], row[latitude]), row) for row in without_text]
    elif drawn:
        features = [_feature(_from_text(row.pop(drawn)), row) for row in rows]
    elif "legs" in columns and all(_are_legs(row["legs"]) for row in rows):
        legs = [{"journey": str(number), **leg} for number, row in enumerate(rows, 1) for leg in row["legs"]]
        features = list(_between_stops(index, legs, "stop_id"))
    elif "trip_id" not in columns and (key := next((key for key in _STOP_IDS if _has_ends(columns, key)), None)):
        features = list(_between_stops(index, rows, key))
    elif ids := [name for name in (*_STOP_IDS, "from_stop_id", "to_stop_id") if name in columns]:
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
    """Return the lines of each shape, trip or route. A trip without a shape goes straight from stop to stop."""
    shapes = f"""
        SELECT shape_id, list([shape_pt_lon, shape_pt_lat] ORDER BY shape_pt_sequence) AS line FROM shapes
        WHERE shape_pt_lat + shape_pt_lon NOTNULL
            AND (shape_id IN (SELECT shape_id FROM derived.trips WHERE {key} IN $1) OR shape_id IN $1)
        GROUP BY ALL HAVING count(*) > 1"""
    of_trips = f"""
        WITH _shapes AS ({shapes}), _patterns AS (
            SELECT pattern, list([stop_lon, stop_lat] ORDER BY stop_sequence) AS line
            FROM derived.pattern_calls JOIN places USING (stop_id) WHERE stop_lat + stop_lon NOTNULL GROUP BY ALL
        )
        SELECT {key}, coalesce(s.line, p.line) AS path
        FROM (SELECT DISTINCT {key}, shape_id AS own, pattern FROM derived.trips WHERE {key} IN $1) t
        LEFT JOIN (SELECT shape_id AS own, line FROM _shapes) s USING (own) LEFT JOIN _patterns p USING (pattern)
        WHERE len(path) > 1 GROUP BY ALL ORDER BY ALL"""
    paths = defaultdict(list)
    for owner, line in index.rows(shapes if key == "shape_id" else of_trips, sorted({str(each) for each in ids})):
        paths[owner].append(line)
    return paths


def _are_legs(legs: object) -> bool:
    return isinstance(legs, list) and all(isinstance(leg, dict) and _has_ends(leg, "stop_id") for leg in legs)


def _has_ends(columns: Container[str], key: str) -> bool:
    return f"from_{key}" in columns and f"to_{key}" in columns


def _known_stops(index: FeedIndex) -> dict[str, tuple[dict[str, Any] | None, str | None]]:
    rows = index.rows("SELECT stop_id, stop_lon, stop_lat, stop_name FROM places")
    return {key: (_point(longitude, latitude), name) for key, longitude, latitude, name in rows}


def _stops(index: FeedIndex, rows: list[Row], ids: list[str]) -> Iterator[Feature]:
    known = _known_stops(index)
    for row in rows:
        for column in ids:
            point, name = known.get(str(row[column]), (None, None))
            yield _feature(point, {"stop_name": name, **row})


def _between_stops(index: FeedIndex, rows: list[Row], key: str) -> Iterator[Feature]:
    """Yield a straight line for each row, from one stop to another."""
    known = _known_stops(index)
    for row in rows:
        ends = [known.get(str(row[f"{end}_{key}"]), (None, None))[0] for end in ("from", "to")]
        line = [point["coordinates"] for point in ends if point]
        yield _feature(_geometry("LineString", line) if len(line) == 2 else None, row)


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
    on_earth = abs(longitude) <= 180 and abs(latitude) <= 90
    # Feeds put a stop at 0,0 when they do not know where it is.
    return _geometry("Point", [longitude, latitude]) if on_earth and (longitude or latitude) else None


def _from_text(text: object) -> dict[str, Any] | None:
    import shapely

    shape = shapely.from_wkt(text, on_invalid="ignore") if isinstance(text, str) and _WKT.match(text) else None
    if shape is None or shape.is_empty:
        return None
    if any(abs(bound) > limit for bound, limit in zip(shape.bounds, (180, 90, 180, 90), strict=True)):
        raise InputError("The geometry is not in degrees. Convert it first: .to_crs(4326)")
    return dict(shapely.geometry.mapping(shape))


def _geometry(kind: str, coordinates: object) -> dict[str, Any] | None:
    return {"type": kind, "coordinates": coordinates} if coordinates else None


def _feature(geometry: dict[str, Any] | None, properties: Row) -> Feature:
    return {"type": "Feature", "geometry": geometry, "properties": properties}
