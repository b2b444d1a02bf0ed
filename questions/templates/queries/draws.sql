-- What templates draw their parameters from. The variable `seed` is set first.

-- Not `hash` or `random`, whose values may change with DuckDB's version.
CREATE TEMP MACRO luck(key) AS (md5_number(concat(getvariable('seed'), '/', key)) % 1000000007)::BIGINT;
CREATE TEMP MACRO one_of(items, key) AS items[1 + luck(key) % nullif(len(items), 0)];

-- This hides the view of the same name, which would measure every trip again for each question.
CREATE TEMP TABLE trip_lengths AS FROM trip_lengths;

-- In the next four tables a name is null unless it singles its row out, in any letter case. A route's name must
-- not be another route's id either, since "route 5" could mean both.
CREATE TEMP TABLE named_routes AS
WITH shared AS (
    SELECT lower(name) AS name
    FROM (SELECT route_id, unnest([route_id, route_short_name, route_long_name]) AS name FROM routes)
    WHERE name IS NOT NULL GROUP BY ALL HAVING count(DISTINCT route_id) > 1
)
SELECT
    route_id,
    if(lower(route_short_name) IN (FROM shared), NULL, route_short_name) AS route_short_name,
    if(lower(route_long_name) IN (FROM shared), NULL, route_long_name) AS route_long_name
FROM routes QUALIFY count(*) OVER (PARTITION BY route_id) = 1;

CREATE TEMP TABLE named_stops AS
SELECT
    stop_id, parent_station,
    if(count(*) OVER (PARTITION BY lower(stop_name)) > 1, NULL, stop_name) AS stop_name
FROM stops QUALIFY count(*) OVER (PARTITION BY stop_id) = 1 AND coalesce(location_type, 0) = 0;

-- A station often shares its name with its own platforms, which is no ambiguity.
CREATE TEMP TABLE named_stations AS
SELECT
    stop_id AS station_id,
    if(count(DISTINCT place_id) OVER (PARTITION BY lower(stop_name)) > 1, NULL, stop_name) AS station_name
FROM places QUALIFY location_type = 1;

CREATE TEMP TABLE named_agencies AS
SELECT agency_id, if(count(*) OVER (PARTITION BY lower(agency_name)) > 1, NULL, agency_name) AS agency_name
FROM (SELECT DISTINCT * FROM agency) QUALIFY count(*) OVER (PARTITION BY agency_id) = 1;

-- Places where departures depend on a convention: a time is blank, a trip calls there twice in a row, or the clock is
-- not the agency's.
CREATE TEMP TABLE unsure_places AS
SELECT p.place_id FROM stop_times s JOIN places p USING (stop_id) WHERE s.arrival_seconds + s.departure_seconds IS NULL
UNION SELECT place_id FROM derived.pattern_calls WHERE place_id = next_place_id
UNION SELECT place_id FROM derived.places WHERE timezone IS NOT NULL;

CREATE TEMP TABLE untimed_routes AS
SELECT DISTINCT route_id FROM derived.trips
WHERE route_id IS NOT NULL AND (end_seconds >= start_seconds) IS NOT TRUE;

-- Routes take turns to give a trip, so that a busy one does not fill the set.
CREATE TEMP TABLE drawn_trips AS
SELECT * EXCLUDE (turn) FROM (
    SELECT
        trip_id, route_id, service_id, direction_id, block_id, shape_id,
        row_number() OVER (PARTITION BY route_id ORDER BY luck(trip_id), trip_id) AS turn
    FROM (FROM trips WHERE trip_id IS NOT NULL QUALIFY count(*) OVER (PARTITION BY trip_id) = 1)
    ORDER BY turn, luck(trip_id), trip_id LIMIT 400
);

-- A row is one ride: a trip, a date on which it runs, a stop, a later stop, and a time shortly before it leaves the
-- first. Parameters taken from one row therefore fit together.
CREATE TEMP TABLE draws AS
WITH days AS (
    SELECT service_id, list(date ORDER BY date) AS dates
    -- A calendar may run to the year 9999.
    FROM service_dates SEMI JOIN drawn_trips USING (service_id) WHERE date BETWEEN '2000-01-01' AND '2059-12-31'
    GROUP BY ALL
), stopping AS (
    SELECT
        trip_id,
        list(struct_pack(stop_id, place_id, stop_sequence, departure_seconds) ORDER BY stop_sequence) AS calls,
        list(stop_id) AS stop_ids,
        max(departure_seconds) AS last_seconds
    FROM calls SEMI JOIN drawn_trips USING (trip_id) WHERE stop_id IS NOT NULL GROUP BY ALL
), published AS (
    SELECT trip_id, max(departure_seconds) AS last_seconds
    FROM stop_times SEMI JOIN drawn_trips USING (trip_id)
    GROUP BY ALL HAVING count(*) = count(DISTINCT stop_sequence)
), rides AS (
    SELECT
        drawn_trips.*, stop_ids,
        concat(trip_id, '/', take) AS key,
        one_of(dates, key || 'date') AS date,
        one_of(range(1, len(calls)), key || 'from') AS position,
        calls[position] AS here,
        one_of(calls[position + 1:], key || 'to') AS there,
        stopping.last_seconds = published.last_seconds AND trip_id NOT IN (SELECT trip_id FROM frequencies)
            AS fixed_times
    FROM drawn_trips CROSS JOIN range(3) takes(take)
    LEFT JOIN days USING (service_id)
    LEFT JOIN (published JOIN stopping USING (trip_id)) USING (trip_id)
)
SELECT
    trip_id, service_id, direction_id, block_id, shape_id, date, r.*, a.stop_id, a.stop_name, here.stop_sequence,
    b.stop_id AS to_stop_id, b.stop_name AS to_stop_name, s.*,
    date + (1 + luck(key || 'other') % 6)::INTEGER AS other_date,
    clock_text(here.departure_seconds // 1800 * 1800) AS time,
    clock_text(here.departure_seconds // 1800 * 1800 + 3600 * (1 + luck(key || 'until') % 3)) AS later_time,
    fixed_times,  -- the trip runs once a day, at the times written in stop_times.txt
    here.place_id NOT IN (FROM unsure_places) AS stop_timed,
    rides.route_id NOT IN (FROM untimed_routes) AS route_timed,
    NOT EXISTS (FROM untimed_routes) AS feed_timed,
    here.stop_id <> there.stop_id AND len(list_filter(stop_ids, lambda id: id IN (here.stop_id, there.stop_id))) = 2
        AS visited_once
FROM rides
LEFT JOIN named_routes r USING (route_id)
LEFT JOIN named_stops a ON a.stop_id = here.stop_id
LEFT JOIN named_stops b ON b.stop_id = there.stop_id AND there.place_id <> here.place_id
LEFT JOIN named_stations s ON s.station_id = here.place_id;

-- Trips whose length is the same by shape_dist_traveled and by the shape's own points, so that either reading is right.
CREATE TEMP VIEW measured_trips AS
SELECT trip_id FROM drawn_trips JOIN trip_lengths USING (trip_id) JOIN (
    SELECT shape_id, sum(step) / 1000 AS shape_km FROM (
        SELECT shape_id, metres_between(
            shape_pt_lat, shape_pt_lon, lag(shape_pt_lat) OVER along, lag(shape_pt_lon) OVER along
        ) AS step
        FROM shapes SEMI JOIN drawn_trips USING (shape_id)
        WINDOW along AS (PARTITION BY shape_id ORDER BY shape_pt_sequence)
    ) GROUP BY ALL
) USING (shape_id)
WHERE abs(distance_km - shape_km) < 0.01 * shape_km;
