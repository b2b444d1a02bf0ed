-- The views. Tables are named with their schema, so that a query's own WITH clause cannot stand in for one.
-- An enum with its default filled in has a name of its own, such as pickup_code. Under the table's name, it would be
-- ambiguous in a query that joins the view to that table.

/*
view = "service_dates"
meaning = "Each date on which a service runs, exceptions applied."
columns = "service_id, date"
*/
FROM derived.services_of('derived.days');

/*
view = "places"
meaning = "Each stop with its place: its station, or itself. Places of one name within 300 m share a hub_id."
columns = "stop_id, stop_name, place_id, place_name, location_type, stop_lat, stop_lon, wheelchair_code, hub_id"
*/
SELECT
    stop_id, stop_name, place_id, place_name, location_type, stop_lat, stop_lon, wheelchair_boarding AS wheelchair_code,
    hub_id
FROM derived.places;

CREATE VIEW derived.repaired_calls AS
SELECT t.trip_id, c.* EXCLUDE (timing) REPLACE (
    c.arrival_seconds + t.delay AS arrival_seconds, c.departure_seconds + t.delay AS departure_seconds
)
FROM derived.timings c JOIN derived.trips t USING (timing);

CREATE VIEW derived.timed_calls AS
SELECT
    st.trip_id, st.stop_sequence, st.stop_id, st.stop_headsign, st.shape_dist_traveled,
    st.arrival_seconds, st.departure_seconds, false AS is_estimated,
    st.stop_sequence < t.last_sequence AND st.pickup_type IS DISTINCT FROM 1 AS can_board,
    st.stop_sequence > t.first_sequence AND st.drop_off_type IS DISTINCT FROM 1 AS can_alight,
    p.stop_name, p.place_id, p.place_name, p.hub_id, p.timezone AS stop_timezone,
    st.pickup_type, st.drop_off_type, st.timepoint
FROM standard.stop_times st JOIN derived.places p USING (stop_id) JOIN derived.trips t USING (trip_id)
WHERE t.timing IS NULL
UNION ALL
SELECT * EXCLUDE (position, is_unwrapped, is_flexible, is_renumbered) FROM derived.repaired_calls;

/*
view = "calls"
meaning = "Each stop time with its trip, route and stop; blank times are filled."
columns = """trip_id, route_id, route_short_name, route_long_name, service_id, direction_id, headsign, stop_sequence, \
stop_id, stop_name, place_id, place_name, arrival_time, departure_time, arrival_seconds, departure_seconds, \
is_estimated, can_board, can_alight, pickup_code, drop_off_code, is_timepoint, hub_id"""
*/
SELECT
    trip_id, t.route_id, r.route_short_name, r.route_long_name, t.service_id, t.direction_id,
    coalesce(c.stop_headsign, t.trip_headsign) AS headsign,
    c.stop_sequence, c.stop_id, c.stop_name, c.place_id, c.place_name,
    clock_text(c.arrival_seconds) AS arrival_time, clock_text(c.departure_seconds) AS departure_time,
    c.arrival_seconds, c.departure_seconds, c.is_estimated, c.can_board, c.can_alight,
    coalesce(c.pickup_type, 0) AS pickup_code, coalesce(c.drop_off_type, 0) AS drop_off_code,
    c.timepoint IS DISTINCT FROM 0 AS is_timepoint, c.hub_id
FROM derived.timed_calls c JOIN derived.trips t USING (trip_id) LEFT JOIN derived.routes r USING (route_id);

-- `services` names a relation of service_id and date.
CREATE MACRO derived.runs_of(services) AS TABLE
SELECT
    d.date, j.trip_id, j.route_id, r.route_short_name, r.route_long_name, r.route_type, r.mode, r.agency_id,
    j.direction_id, j.trip_headsign AS headsign, j.service_id, j.block_id,
    main.clock_text(j.run_seconds) AS start_time, main.clock_text(j.end_seconds + j.shift) AS end_time,
    j.run_seconds AS start_seconds, j.end_seconds + j.shift AS end_seconds, j.is_frequency_based,
    x.trip_id IS NOT NULL AS is_repeat, j.wheelchair_accessible AS wheelchair_code, j.bikes_allowed AS bikes_code,
    j.cars_allowed AS cars_code, j.exact_times IS DISTINCT FROM 0 AS has_exact_times,
    j.is_boardable, x.is_duplicate IS TRUE AS is_duplicate, j.is_boardable AND x.is_duplicate IS NOT TRUE AS is_counted
FROM query_table(services) d
JOIN derived.journeys j USING (service_id)
LEFT JOIN derived.routes r USING (route_id)
LEFT JOIN derived.repeats_of(services) x ON x.date = d.date AND x.trip_id = j.trip_id AND x.run_seconds = j.run_seconds;

/*
view = "runs"
meaning = """Each vehicle journey on each service date, frequencies expanded. For totals, filter on is_counted: it \
leaves out runs that nobody may board, and duplicates. is_repeat marks a run that leaves together with another."""
columns = """date, trip_id, route_id, route_short_name, route_long_name, route_type, mode, agency_id, direction_id, \
headsign, service_id, block_id, start_time, end_time, start_seconds, end_seconds, is_frequency_based, is_repeat, \
wheelchair_code, bikes_code, cars_code, has_exact_times, is_boardable, is_duplicate, is_counted"""
*/
FROM derived.runs_of('main.service_dates');

-- The columns of `run_calls`, and three more for the macros.
CREATE MACRO derived.run_calls_of(services) AS TABLE
SELECT
    d.date, j.trip_id, j.route_id, r.route_short_name, r.route_long_name, j.service_id, j.direction_id,
    coalesce(c.stop_headsign, j.trip_headsign) AS headsign,
    c.stop_sequence, c.stop_id, c.stop_name, c.place_id, c.place_name,
    main.clock_text(c.arrival_seconds + j.shift) AS arrival_time,
    main.clock_text(c.departure_seconds + j.shift) AS departure_time,
    c.arrival_seconds + j.shift AS arrival_seconds, c.departure_seconds + j.shift AS departure_seconds,
    c.is_estimated, c.can_board, c.can_alight,
    coalesce(c.pickup_type, 0) AS pickup_code, coalesce(c.drop_off_type, 0) AS drop_off_code,
    c.timepoint IS DISTINCT FROM 0 AS is_timepoint, c.hub_id, j.run_seconds AS run_start_seconds, j.is_frequency_based,
    x.trip_id IS NOT NULL AS is_repeat, j.is_boardable AND x.is_duplicate IS NOT TRUE AS is_counted,
    j.pattern, j.timezone, coalesce(c.stop_timezone, j.timezone) AS stop_timezone
FROM query_table(services) d
JOIN derived.journeys j USING (service_id)
JOIN derived.timed_calls c USING (trip_id)
LEFT JOIN derived.routes r USING (route_id)
LEFT JOIN derived.repeats_of(services) x ON x.date = d.date AND x.trip_id = j.trip_id AND x.run_seconds = j.run_seconds;

/*
view = "run_calls"
meaning = "Each call of each run on each service date, arrivals at the last stop included."
columns = """date, trip_id, route_id, route_short_name, route_long_name, service_id, direction_id, headsign, \
stop_sequence, stop_id, stop_name, place_id, place_name, arrival_time, departure_time, arrival_seconds, \
departure_seconds, is_estimated, can_board, can_alight, pickup_code, drop_off_code, is_timepoint, hub_id, \
run_start_seconds, is_frequency_based, is_repeat, is_counted"""
*/
SELECT * EXCLUDE (pattern, timezone, stop_timezone) FROM derived.run_calls_of('main.service_dates');

-- The columns of `departures`, and the same three more.
CREATE MACRO derived.departures_of(services) AS TABLE
SELECT
    date, trip_id, route_id, route_short_name, route_long_name, direction_id, headsign, stop_sequence, stop_id,
    stop_name, place_id, place_name, departure_time, departure_seconds,
    derived.clock_at(date, departure_seconds, timezone, NULL) AS wall_clock,
    run_start_seconds, is_estimated, is_frequency_based, is_repeat,
    derived.clock_at(date, departure_seconds, timezone, stop_timezone) AS local_clock,
    is_counted, hub_id, pattern, timezone, stop_timezone
FROM derived.run_calls_of(services)
WHERE can_board AND departure_seconds IS NOT NULL;

/*
view = "departures"
meaning = """Each call of a run at which riders can board, on each service date. wall_clock is its date and time in \
the agency's time zone, and local_clock in the stop's."""
columns = """date, trip_id, route_id, route_short_name, route_long_name, direction_id, headsign, stop_sequence, \
stop_id, stop_name, place_id, place_name, departure_time, departure_seconds, wall_clock, run_start_seconds, \
is_estimated, is_frequency_based, is_repeat, local_clock, is_counted, hub_id"""
*/
SELECT * EXCLUDE (pattern, timezone, stop_timezone) FROM derived.departures_of('main.service_dates');
