/*
view = "trip_lengths"
meaning = "Each trip's duration, distance and mean speed."
columns = """trip_id, route_id, route_short_name, direction_id, call_count, is_loop, duration_seconds, distance_km, \
measured_by, speed_kmh"""
*/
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
