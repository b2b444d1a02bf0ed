"""Find out whether a defect of the feed makes a question's answer uncertain."""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import Any

import duckdb

# For each column of a draw, the column of `_SUSPECTS` that lists the values which a defect touches.
_TOUCHED = {
    "trip_id": "trip_ids",
    **dict.fromkeys(("route", "route_id"), "route_ids"),
    **dict.fromkeys(("stop_id", "to_stop_id"), "stop_ids"),
    **dict.fromkeys(("stop", "other"), "place_names"),
    "station_id": "place_ids",
}
# Defective trips, grouped by route, stops and services. A defect shows on the days on which all its services run.
_SUSPECTS = """
SELECT services, trip_ids, [route_id] AS route_ids, stop_ids, place_ids, place_names FROM (
    SELECT pattern, route_id, [service_id, coalesce(other_service_id, service_id)] AS services,
        list(trip_id) AS trip_ids
    FROM ({}) _(trip_id, other_service_id) JOIN derived.trips USING (trip_id) GROUP BY ALL
) LEFT JOIN (
    SELECT pattern, list(stop_id) AS stop_ids, list(p.place_id) AS place_ids, list(place_name) AS place_names
    FROM derived.pattern_calls JOIN derived.places p USING (stop_id) GROUP BY pattern
) USING (pattern)
"""
# These include every run that is not `is_counted`, so an answer is the same with and without that filter.
_UNCERTAIN_RUNS = """
SELECT trip_id, original_service_id FROM derived.repeats
UNION ALL SELECT trip_id, NULL FROM derived.defects
WHERE defect IN ('backward', 'goes_back', 'unordered', 'empty', 'bad_frequency', 'near_repeat')
"""
_UNCERTAIN_LENGTHS = """
SELECT trip_id, NULL::VARCHAR FROM derived.defects
WHERE defect IN ('no_position', 'no_distance', 'corrected_distance', 'impossible_speed')
"""


class DefectCheck:
    """Looks for a defective trip among those that a question is about."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._suspects, self._services = cache(self._read_suspects), cache(self._read_services)

    def affects(self, reference: str, values: Mapping[str, object], days: Iterable[str]) -> bool:
        """Check a question by its reference, the values that were drawn for it and the SQL for each of its days."""
        days = set(days)
        if not days and self._is_endless and any(view in reference for view in ("FROM runs", "FROM day_types")):
            return True
        suspects = [
            *(self._suspects(_UNCERTAIN_RUNS) if days else ()),
            *(self._suspects(_UNCERTAIN_LENGTHS) if "trip_lengths" in reference else ()),
        ]
        if "journeys(" not in reference:  # a journey may use any trip of its day
            for column in values.keys() & _TOUCHED.keys():
                suspects = [suspect for suspect in suspects if values[column] in suspect[_TOUCHED[column]]]
        if not days:
            return bool(suspects)
        return any(suspect["services"] <= self._services(day) for suspect in suspects for day in days)

    @cached_property
    def _is_endless(self) -> bool:
        """Tell whether the calendar ends on a date that stands for "until further notice"."""
        return bool(self._connection.execute("FROM derived.service_span WHERE year(last_date) >= 2060").fetchall())

    def _read_suspects(self, trips: str) -> list[dict[str, set[Any]]]:
        cursor = self._connection.execute(_SUSPECTS.format(trips))
        names = [column[0] for column in cursor.description]
        return [{name: set(cell or ()) for name, cell in zip(names, row, strict=True)} for row in cursor.fetchall()]

    def _read_services(self, day: str) -> set[str]:
        query = f"WITH day AS (SELECT {day}::DATE AS date) SELECT service_id FROM derived.services_of('day')"
        return {service for (service,) in self._connection.execute(query).fetchall()}
