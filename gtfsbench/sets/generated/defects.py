"""Whether a defect of the feed makes a question's answer uncertain."""

from collections.abc import Mapping
from functools import cached_property

import duckdb

# For each parameter of a question, the condition on the trips that it is about.
_CALLS_AT = "trip_id IN (SELECT trip_id FROM calls WHERE {})"
_ABOUT = {
    "trip_id": "trip_id = {}",
    **dict.fromkeys(("route", "route_id"), "route_id = {}"),
    **dict.fromkeys(("stop_id", "to_stop_id"), _CALLS_AT.format("stop_id = {}")),
    **dict.fromkeys(("stop", "other"), _CALLS_AT.format("place_name = {}")),
    "station_id": _CALLS_AT.format("place_id = {}"),
}
_DAYS = ("date", "other_date", "day", "other_day", "today")


class DefectCheck:
    """Looks for a defective trip among those that a question is about."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def affects(self, reference: str, parameters: Mapping[str, str]) -> bool:
        """Check the question that has this reference. `parameters` holds the SQL for each of its values."""
        days = [value for name, value in parameters.items() if name in _DAYS]
        if not days and self._is_endless and any(view in reference for view in ("FROM runs", "FROM day_types")):
            return True
        suspects = []
        if days and self._has_uncertain_runs:
            suspects.append("is_repeat OR trip_id IN (FROM uncertain_runs)")
        if "trip_lengths" in reference and self._has_uncertain_lengths:
            suspects.append("trip_id IN (FROM uncertain_lengths)")
        if not suspects:
            return False
        about = [_ABOUT[name].format(value) for name, value in parameters.items() if name in _ABOUT]
        if "journeys(" in reference:  # it may ride any trip of its day
            about = []
        condition = " AND ".join([f"({' OR '.join(suspects)})", *about])
        sources = [f"derived.runs_on({day})" for day in days] or ["trips"]
        return any(self._connection.execute(f"FROM {each} WHERE {condition} LIMIT 1").fetchall() for each in sources)

    @cached_property
    def _is_endless(self) -> bool:
        """Whether the calendar ends on a date that stands for "until further notice"."""
        return bool(self._connection.execute("FROM derived.service_span WHERE year(last_date) >= 2060").fetchall())

    @cached_property
    def _has_uncertain_runs(self) -> bool:
        repeats = self._connection.execute("FROM derived.defects WHERE defect = 'repeat' LIMIT 1").fetchall()
        return self._collect("uncertain_runs", "'backward', 'bad_frequency', 'near_repeat'") or bool(repeats)

    @cached_property
    def _has_uncertain_lengths(self) -> bool:
        return self._collect(
            "uncertain_lengths", "'no_position', 'no_distance', 'corrected_distance', 'impossible_speed'"
        )

    def _collect(self, table: str, defects: str) -> bool:
        """Keep the trips with these defects in a temporary table, and return whether there are any."""
        query = f"CREATE TEMP TABLE {table} AS SELECT trip_id FROM derived.defects WHERE defect IN ({defects})"
        return self._connection.execute(query).fetchall() != [(0,)]
