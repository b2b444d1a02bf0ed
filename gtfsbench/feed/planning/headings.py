"""Plain headings for the names of tables and columns."""

# A name that is not listed only has its underscores replaced.
_HEADINGS = {
    "am_peak_minutes": "AM peak headway (min)",
    "midday_minutes": "midday headway (min)",
    "pm_peak_minutes": "PM peak headway (min)",
    "evening_minutes": "evening headway (min)",
    "longest_wait_minutes": "longest wait (min)",
    "mean_minutes": "mean headway (min)",
    "service_km": "distance (km)",
    "service_miles": "distance (miles)",
    "runs_change": "change in runs",
    "service_hours_change": "change in hours",
    "price_change": "change in price",
    "same_runs": "unchanged runs",
    "repeats": "duplicate runs",
    "with_layovers": "vehicles with layovers",
    "first_time": "first departure",
    "last_time": "last departure",
    "route_short_name": "short name",
    "route_long_name": "long name",
    "stop_name": "stop",
    "place_name": "station or stop",
    "place_id": "station or stop id",
    "stop_lat": "latitude",
    "stop_lon": "longitude",
}
_UNITS = {"m": "m", "km": "km", "kmh": "km/h", "mph": "mph", "minutes": "min", "seconds": "s"}


def heading(name: str) -> str:
    """Return a name such as `speed_kmh` as a heading such as "Speed (km/h)"."""
    side, _, rest = name.partition("_")
    measure, _, unit = name.rpartition("_")
    if side in ("old", "new", "from", "to") and rest in _HEADINGS:
        words = f"{side} {_HEADINGS[rest]}"
    else:
        words = _HEADINGS.get(name) or (f"{measure} ({_UNITS[unit]})" if measure and unit in _UNITS else name)
    return words[:1].upper() + words[1:].replace("_", " ")
