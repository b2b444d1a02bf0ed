"""Find out whether a defect of the feed makes a question's answer uncertain."""

from collections.abc import Callable, Mapping
from typing import Any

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
SELECT struct_pack(services, trip_ids, route_ids := [route_id], stop_ids, place_ids, place_names) FROM (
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
_ENDLESS_CALENDAR = "FROM derived.service_span WHERE year(last_date) >= 2060"
_SERVICES = "WITH day AS (SELECT {}::DATE AS date) SELECT service_id FROM derived.services_of('day')"


def has_defect(
    fetch: Callable[[str], list[Any]], reference: str, values: Mapping[str, object], days: list[str]
) -> bool:
    """Look for a defective trip among those that a question is about. `fetch` returns the rows of a query.

    The question is given by its reference, the values that were drawn for it and the SQL for each of its days.
    """
    # Such a calendar ends on a date that stands for "until further notice", so its days cannot be counted.
    if not days and ("FROM runs" in reference or "FROM day_types" in reference) and fetch(_ENDLESS_CALENDAR):
        return True
    rows = fetch(_SUSPECTS.format(_UNCERTAIN_RUNS)) if days else []
    rows = rows + fetch(_SUSPECTS.format(_UNCERTAIN_LENGTHS)) if "trip_lengths" in reference else rows
    suspects = [suspect for (suspect,) in rows]
    if "journeys(" not in reference:  # a journey may use any trip of its day
        for column in values.keys() & _TOUCHED.keys():
            suspects = [suspect for suspect in suspects if values[column] in (suspect[_TOUCHED[column]] or ())]
    if not days or not suspects:
        return bool(suspects)
    running = ({service for (service,) in fetch(_SERVICES.format(day))} for day in days)
    return any(services.issuperset(suspect["services"]) for services in running for suspect in suspects)
