"""The views and macros in a line each, for prompts and help. A test holds this to what the database really has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    name: str
    parameters: str | None  # None for a view
    columns: str  # empty for a macro that gives one value
    meaning: str

    @property
    def signature(self) -> str:
        """`runs(date, trip_id, ...)` for a view, and `blocks(day)` for a macro."""
        return f"{self.name}({self.columns if self.parameters is None else self.parameters})"


_DEPARTURES = (
    "date, trip_id, route_id, route_short_name, route_long_name, direction_id, headsign, stop_sequence, stop_id, "
    "stop_name, place_id, place_name, departure_time, departure_seconds, wall_clock, run_start_seconds, is_estimated, "
    "is_frequency_based"
)
_HEADWAYS = (
    "route_id, route_short_name, direction_id, headsign, place_id, place_name, next_place_id, departures, "
    "first_time, last_time, mean_minutes, median_minutes, min_minutes, max_minutes"
)

VIEWS = (
    Entry("service_dates", None, "service_id, date", "Each date on which a service runs, exceptions applied."),
    Entry(
        "places",
        None,
        "stop_id, stop_name, place_id, place_name, location_type, stop_lat, stop_lon",
        "Each stop with its place: its station, or itself.",
    ),
    Entry(
        "calls",
        None,
        "trip_id, route_id, route_short_name, route_long_name, service_id, direction_id, headsign, stop_sequence, "
        "stop_id, stop_name, place_id, place_name, arrival_time, departure_time, arrival_seconds, departure_seconds, "
        "is_estimated, can_board, can_alight",
        "Each stop time with its trip, route and stop; blank times are filled.",
    ),
    Entry(
        "runs",
        None,
        "date, trip_id, route_id, route_short_name, route_long_name, route_type, mode, agency_id, direction_id, "
        "headsign, service_id, block_id, start_time, end_time, start_seconds, end_seconds, is_frequency_based",
        "Each vehicle journey on each service date, frequencies expanded.",
    ),
    Entry("departures", None, _DEPARTURES, "Each call of a run at which riders can board, on each service date."),
    Entry(
        "trip_lengths",
        None,
        "trip_id, route_id, route_short_name, direction_id, call_count, is_loop, duration_seconds, distance_km, "
        "measured_by, speed_kmh",
        "Each trip's duration, distance and mean speed.",
    ),
)

MACROS = (
    Entry(
        "departures_at",
        "place, day, route := NULL",
        _DEPARTURES,
        "A day's departures from a stop or station, in order.",
    ),
    Entry(
        "headways",
        "place, day, from_time := NULL, until_time := NULL, route := NULL",
        _HEADWAYS,
        "Minutes between departures at a place, for each route and direction.",
    ),
    Entry(
        "route_headways",
        "route, day, from_time := NULL, until_time := NULL",
        _HEADWAYS,
        "Minutes between a route's runs in each direction, at the place that most of them serve.",
    ),
    Entry(
        "direct_trips",
        "origin, destination, day",
        "trip_id, route_id, route_short_name, headsign, from_stop_id, to_stop_id, departure_time, arrival_time, "
        "minutes, departure_seconds, arrival_seconds, is_estimated, is_frequency_based",
        "The runs that go from one place to another without a change.",
    ),
    Entry(
        "stops_near",
        "lat, lon, metres := 500",
        "stop_id, stop_name, place_id, place_name, stop_lat, stop_lon, distance_m",
        "Stops and platforms within a distance of a point, nearest first.",
    ),
    Entry(
        "blocks",
        "day",
        "block_id, runs, route_ids, start_time, end_time, start_seconds, end_seconds, running_seconds",
        "Each vehicle block that works on a day.",
    ),
    Entry(
        "peak_vehicles",
        "day, route := NULL",
        "vehicles, peak_time, with_layovers, runs_without_block",
        "The most runs under way at once; with_layovers adds vehicles that wait within a block.",
    ),
    Entry(
        "fares_between",
        "origin, destination",
        "route_id, route_short_name, fare_id, price, currency, rider_category_id, fare_media_id, timeframe_group_id",
        "The fares of one ride between two places, cheapest first.",
    ),
    Entry(
        "route_stops",
        "route",
        "route_id, direction_id, position, stop_id, stop_name, place_id, stop_lat, stop_lon, trips",
        "The stops that a route serves in each direction, in order.",
    ),
    Entry(
        "route_shapes",
        "route",
        "route_id, shape_id, shape_pt_sequence, shape_pt_lat, shape_pt_lon",
        "The points of a route's shapes, in order.",
    ),
    Entry(
        "find_stop",
        "words",
        "place_id, place_name, stop_lat, stop_lon, score",
        "Places by an inexact name, best first.",
    ),
    Entry(
        "find_route",
        "words",
        "route_id, route_short_name, route_long_name, mode, agency_id, score",
        "Routes by an inexact name, best first.",
    ),
    Entry("clock_text", "seconds", "", "90600 as '25:10:00'."),
    Entry("clock_seconds", "clock", "", "'25:10' as 90600."),
    Entry("metres_between", "lat1, lon1, lat2, lon2", "", "The great-circle distance between two points."),
)
