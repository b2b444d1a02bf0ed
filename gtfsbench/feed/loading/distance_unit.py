"""Work out the unit of `shape_dist_traveled`, which GTFS leaves to the publisher, from the coordinates."""

import duckdb

METRES = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}

_POINTS = {
    "stop_times": """
        SELECT t.trip_id AS path, t.stop_sequence AS position, s.stop_lat AS lat, s.stop_lon AS lon,
            t.shape_dist_traveled AS along
        FROM stop_times t JOIN stops s USING (stop_id)
        WHERE t.shape_dist_traveled IS NOT NULL AND t.trip_id IN (
            SELECT trip_id FROM stop_times WHERE shape_dist_traveled > 0 AND rowid % {stride} = 0)""",
    "shapes": """
        SELECT shape_id AS path, shape_pt_sequence AS position, shape_pt_lat AS lat, shape_pt_lon AS lon,
            shape_dist_traveled AS along
        FROM shapes
        WHERE shape_dist_traveled IS NOT NULL AND shape_id IN (
            SELECT shape_id FROM shapes WHERE shape_dist_traveled > 0 AND rowid % {stride} = 0)""",
}
# The median, over trips or shapes, of the straight-line length divided by the published length.
_METRES_PER_UNIT = """
    WITH points AS ({points}), steps AS (
        SELECT path, along - lag(along) OVER way AS claimed, 111195 * sqrt(
            (lat - lag(lat) OVER way) ** 2 + ((lon - lag(lon) OVER way) * cos(radians(lat))) ** 2) AS straight
        FROM points WHERE abs(lat) <= 90 AND (lat <> 0 OR lon <> 0)
        WINDOW way AS (PARTITION BY path ORDER BY position))
    SELECT median(ratio) FROM (
        SELECT sum(straight) / sum(claimed) AS ratio FROM steps WHERE straight IS NOT NULL AND claimed >= 0
        GROUP BY path HAVING sum(claimed) > 0 AND sum(straight) > 0)
"""
_SAMPLE = {"stop_times": 200, "shapes": 20}


def infer_units(connection: duckdb.DuckDBPyConnection, notices: list[str]) -> dict[str, str]:
    """Return `distance_unit` and, if shapes.txt differs from stop_times.txt, `shapes_distance_unit`."""
    ratios = {}
    for table, points in _POINTS.items():
        [(rows,)] = connection.execute(f"SELECT count(*) FROM {table} WHERE shape_dist_traveled > 0").fetchall()
        if rows:
            query = _METRES_PER_UNIT.format(points=points.format(stride=rows // _SAMPLE[table] + 1))
            [(ratios[table],)] = connection.execute(query).fetchall()
    calls, shapes = (_fitting(ratios.get(table)) for table in _POINTS)
    if shapes and (not calls or shapes[0] in calls):
        if not calls and ratios.get("stop_times"):
            notices.append(f"shape_dist_traveled is in {shapes[0]} in shapes.txt, but fits no unit in stop_times.txt.")
            return {"shapes_distance_unit": shapes[0]}
        return {"distance_unit": shapes[0]}
    if shapes:
        notices.append(f"shape_dist_traveled is in {calls[0]} in stop_times.txt, but in {shapes[0]} in shapes.txt.")
        return {"distance_unit": calls[0], "shapes_distance_unit": shapes[0]}
    if calls:
        return {"distance_unit": calls[0]}
    if ratios:
        notices.append("shape_dist_traveled fits none of m, km, ft and mi, so its unit is unknown.")
    return {}


def _fitting(metres_per_unit: float | None) -> list[str]:
    """Return the units that fit, likeliest first. A path can wind, but is never shorter than a straight line."""
    directness = {unit: (metres_per_unit or 0) / metres for unit, metres in METRES.items()}
    fitting = [unit for unit in METRES if 0.5 < directness[unit] < 1.1]
    return sorted(fitting, key=lambda unit: (directness[unit] > 1.03, -directness[unit]))
