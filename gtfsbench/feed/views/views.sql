-- The views. Tables are named with their schema, so that a query's own WITH clause cannot stand in for one.

CREATE VIEW service_dates AS
SELECT c.service_id, d.date
FROM main.calendar c JOIN derived.days d ON d.date BETWEEN c.start_date AND c.end_date
WHERE [c.monday, c.tuesday, c.wednesday, c.thursday, c.friday, c.saturday, c.sunday][isodow(d.date)] = 1
UNION
SELECT service_id, date FROM main.calendar_dates WHERE exception_type = 1 AND date IS NOT NULL
EXCEPT
SELECT service_id, date FROM main.calendar_dates WHERE exception_type = 2;

-- The calendar's own range: a day inside it may well have no service.
CREATE VIEW derived.service_span AS
SELECT min(date) AS first_date, max(date) AS last_date FROM (
    SELECT unnest([start_date, end_date]) AS date FROM main.calendar
    UNION ALL
    SELECT date FROM main.calendar_dates WHERE exception_type = 1
);

CREATE VIEW places AS
SELECT stop_id, stop_name, place_id, place_name, location_type, stop_lat, stop_lon FROM derived.places;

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
    p.stop_name, p.place_id, p.place_name
FROM main.stop_times st JOIN derived.places p USING (stop_id) JOIN derived.trips t USING (trip_id)
WHERE t.timing IS NULL
UNION ALL
SELECT * EXCLUDE (position, is_unwrapped, is_flexible) FROM derived.repaired_calls;

CREATE VIEW calls AS
SELECT
    trip_id, t.route_id, r.route_short_name, r.route_long_name, t.service_id, t.direction_id,
    coalesce(c.stop_headsign, t.trip_headsign) AS headsign,
    c.stop_sequence, c.stop_id, c.stop_name, c.place_id, c.place_name,
    clock_text(c.arrival_seconds) AS arrival_time, clock_text(c.departure_seconds) AS departure_time,
    c.arrival_seconds, c.departure_seconds, c.is_estimated, c.can_board, c.can_alight
FROM derived.timed_calls c JOIN derived.trips t USING (trip_id) LEFT JOIN derived.routes r USING (route_id);

-- Each journey of a trip on any day that it runs, and how far its times lie from those in stop_times.txt.
CREATE VIEW derived.journeys AS
SELECT
    t.*, f.run_seconds IS NOT NULL AS is_frequency_based,
    coalesce(f.run_seconds, t.start_seconds) AS run_seconds, coalesce(f.run_seconds - t.start_seconds, 0) AS shift
FROM derived.trips t
LEFT JOIN (
    SELECT DISTINCT trip_id, unnest(range(start_seconds, until_seconds, headway_secs))::INTEGER AS run_seconds
    FROM derived.periods WHERE headway_secs > 0
) f USING (trip_id);

CREATE VIEW runs AS
SELECT
    d.date, j.trip_id, j.route_id, r.route_short_name, r.route_long_name, r.route_type, r.mode, r.agency_id,
    j.direction_id, j.trip_headsign AS headsign, j.service_id, j.block_id,
    clock_text(j.run_seconds) AS start_time, clock_text(j.end_seconds + j.shift) AS end_time,
    j.run_seconds AS start_seconds, j.end_seconds + j.shift AS end_seconds, j.is_frequency_based
FROM derived.journeys j JOIN main.service_dates d USING (service_id) LEFT JOIN derived.routes r USING (route_id);

CREATE VIEW departures AS
SELECT
    d.date, j.trip_id, j.route_id, r.route_short_name, r.route_long_name, j.direction_id,
    coalesce(c.stop_headsign, j.trip_headsign) AS headsign,
    c.stop_sequence, c.stop_id, c.stop_name, c.place_id, c.place_name,
    clock_text(c.departure_seconds + j.shift) AS departure_time,
    c.departure_seconds + j.shift AS departure_seconds,
    d.date + to_seconds(c.departure_seconds + j.shift + coalesce(
        if(c.departure_seconds + j.shift < z.change_seconds, z.shift_before, z.shift_after), 0
    )) AS wall_clock,
    j.run_seconds AS run_start_seconds, c.is_estimated, j.is_frequency_based
FROM derived.timed_calls c
JOIN derived.journeys j USING (trip_id)
JOIN main.service_dates d USING (service_id)
LEFT JOIN derived.routes r USING (route_id)
LEFT JOIN derived.clock_changes z ON z.date = d.date
WHERE c.can_board AND c.departure_seconds IS NOT NULL;

CREATE VIEW trip_lengths AS
WITH along_shape AS (
    SELECT
        trip_id, count(*) AS call_count,
        if(count(shape_dist_traveled) FILTER (stop_sequence IN (first_sequence, last_sequence)) >= 2,
            max(shape_dist_traveled) - min(shape_dist_traveled), NULL
        ) * (
            SELECT CASE value WHEN 'm' THEN 1 WHEN 'km' THEN 1000 WHEN 'ft' THEN 0.3048 WHEN 'mi' THEN 1609.344 END
            FROM meta.facts WHERE key = 'distance_unit'
        ) AS metres
    FROM derived.timed_calls JOIN derived.trips USING (trip_id) GROUP BY trip_id
), whole_shape AS (
    SELECT shape_id, sum(step) AS metres FROM (
        SELECT shape_id, metres_between(
            shape_pt_lat, shape_pt_lon, lag(shape_pt_lat) OVER along, lag(shape_pt_lon) OVER along
        ) AS step
        FROM main.shapes WINDOW along AS (PARTITION BY shape_id ORDER BY shape_pt_sequence)
    ) GROUP BY shape_id
), straight AS (
    SELECT
        pattern, if(count(metres_to_next) = count(*) - 1, sum(metres_to_next), NULL) AS metres,
        count(DISTINCT place_id) > 1 AND arg_min(place_id, stop_sequence) = arg_max(place_id, stop_sequence) AS is_loop
    FROM derived.pattern_calls GROUP BY pattern
)
SELECT
    t.trip_id, t.route_id, r.route_short_name, t.direction_id, coalesce(a.call_count, 0) AS call_count, s.is_loop,
    t.end_seconds - t.start_seconds AS duration_seconds,
    coalesce(nullif(a.metres, 0), w.metres, s.metres) / 1000 AS distance_km,
    CASE
        WHEN a.metres > 0 THEN 'shape_dist_traveled' WHEN w.metres IS NOT NULL THEN 'shape'
        WHEN s.metres IS NOT NULL THEN 'straight lines'
    END AS measured_by,
    if(duration_seconds > 0, distance_km * 3600 / duration_seconds, NULL) AS speed_kmh
FROM derived.trips t
LEFT JOIN along_shape a USING (trip_id)
LEFT JOIN whole_shape w USING (shape_id)
LEFT JOIN straight s USING (pattern)
LEFT JOIN derived.routes r USING (route_id)
WHERE t.trip_id IN (SELECT trip_id FROM main.trips);
