-- What leaves a place, and what goes straight to another.

/*
macro = "departures_at"
meaning = """A service day's departures from a stop or station, in order. Given hours, it has what leaves in them, \
last night's trips included."""
if_empty = "Nothing that riders may board leaves then."
arguments = [
    { name = "place", kind = "place" },
    { name = "day", kind = "day" },
    { name = "route", kind = "route", default = "NULL" },
    { name = "from_time", kind = "time", default = "NULL" },
    { name = "until_time", kind = "time", default = "NULL" },
]
columns = """date, trip_id, route_id, route_short_name, route_long_name, direction_id, headsign, stop_sequence, \
stop_id, stop_name, place_id, place_name, departure_time, departure_seconds, wall_clock, run_start_seconds, \
is_estimated, is_frequency_based, local_clock"""
*/
WITH _hours AS (SELECT $day AS day, $from_time AS from_seconds, $until_time AS until_seconds)
SELECT * EXCLUDE (is_repeat, pattern, hub_id, timezone, stop_timezone, instant, day_seconds, opens, closes, in_window)
FROM derived.departures_around('_hours')
WHERE in_window AND stop_id IN (SELECT unnest($place)) AND coalesce(route_id, '') IN (SELECT unnest($route))
ORDER BY instant, route_id, trip_id, stop_sequence;

-- For each trip, whatever its dates, the shortest ride between the places. `ends` names a relation of one row: origin
-- and destination, each a list of stops. Both sets of calls are found first, or every pair of calls would be joined.
CREATE MACRO derived.rides(ends) AS TABLE
WITH _boardings AS MATERIALIZED (
    FROM derived.timed_calls WHERE can_board AND stop_id IN (SELECT unnest(origin) FROM query_table(ends))
), _alightings AS MATERIALIZED (
    FROM derived.timed_calls WHERE can_alight AND stop_id IN (SELECT unnest(destination) FROM query_table(ends))
)
SELECT
    a.trip_id, a.stop_headsign, a.stop_id AS from_stop_id, b.stop_id AS to_stop_id,
    a.stop_sequence AS from_sequence, b.stop_sequence AS to_sequence, a.departure_seconds, b.arrival_seconds,
    a.is_estimated OR b.is_estimated AS is_estimated, a.stop_timezone AS from_timezone, b.stop_timezone AS to_timezone,
    b.arrival_seconds - a.departure_seconds AS seconds
FROM _boardings a JOIN _alightings b ON b.trip_id = a.trip_id AND b.stop_sequence > a.stop_sequence
WHERE (b.arrival_seconds >= a.departure_seconds) IS NOT FALSE
QUALIFY row_number() OVER (PARTITION BY a.trip_id ORDER BY seconds, b.stop_sequence, a.stop_sequence DESC) = 1;

/*
macro = "direct_trips"
meaning = "The runs that go from one place to another without a change."
if_empty = "No run goes there without a change on that day."
arguments = [
    { name = "origin", kind = "place" },
    { name = "destination", kind = "place" },
    { name = "day", kind = "day" },
]
columns = """trip_id, route_id, route_short_name, headsign, from_stop_id, to_stop_id, departure_time, arrival_time, \
minutes, departure_seconds, arrival_seconds, is_estimated, is_frequency_based, local_departure, local_arrival, \
direction_id"""
*/
WITH _ends AS (
    SELECT $origin AS origin, $destination AS destination
), _rides AS (
    SELECT
        r.*, x.* EXCLUDE (trip_id) REPLACE (
            x.departure_seconds + coalesce(r.start_seconds - t.start_seconds, 0) AS departure_seconds,
            x.arrival_seconds + coalesce(r.start_seconds - t.start_seconds, 0) AS arrival_seconds
        ), t.timezone
    FROM derived.runs_on($day) r JOIN derived.rides('_ends') x USING (trip_id) JOIN derived.trips t USING (trip_id)
    WHERE NOT r.is_repeat
)
SELECT
    trip_id, route_id, route_short_name, coalesce(stop_headsign, headsign) AS headsign, from_stop_id, to_stop_id,
    main.clock_text(departure_seconds) AS departure_time, main.clock_text(arrival_seconds) AS arrival_time,
    seconds / 60 AS minutes, departure_seconds, arrival_seconds, is_estimated, is_frequency_based,
    derived.clock_at(date, departure_seconds, timezone, from_timezone) AS local_departure,
    derived.clock_at(date, arrival_seconds, timezone, to_timezone) AS local_arrival, direction_id
FROM _rides
ORDER BY departure_seconds, arrival_seconds, trip_id;
