-- Runs that have the route, stops and times of another on the same date. The one with the first trip_id is the original.

-- Journeys with the same route, stops and times share a `signature`. A frequency's times are worked out only where
-- another journey starts and ends with it.
CREATE TEMP TABLE signed AS
WITH journeys AS (
    FROM derived.journeys WHERE service_id IS NOT NULL
), shifted AS (
    SELECT
        trip_id, shift,
        hash(sum(hash(hash(stop_id, arrival_seconds + shift, departure_seconds + shift)))) AS stops_and_times
    FROM main.stop_times JOIN (
        SELECT trip_id, shift FROM journeys WHERE EXISTS (FROM derived.periods)
        QUALIFY shift <> 0 AND count(*) OVER (PARTITION BY route_id, run_seconds, end_seconds + shift) > 1
    ) USING (trip_id)
    GROUP BY trip_id, shift
)
SELECT
    trip_id, service_id, run_seconds, j.end_seconds - j.start_seconds AS duration,
    hash(route_id, run_seconds, coalesce(f.stops_and_times, s.stops_and_times), if(run_seconds IS NULL, trip_id, NULL))
        AS signature
FROM journeys j LEFT JOIN spans s USING (trip_id) LEFT JOIN shifted f USING (trip_id, shift);

SET VARIABLE date_groups = (SELECT count(*) + 1 FROM date_groups);

-- A journey is a repeat on the dates of `original_service_id`.
CREATE TABLE derived.repeats AS
WITH dated AS (
    FROM signed JOIN (
        SELECT service_id, bitstring_agg(number, 0, getvariable('date_groups')) AS groups
        FROM group_services JOIN date_groups USING (date) GROUP BY service_id
    ) USING (service_id)
    WHERE run_seconds IS NOT NULL
), overlapping AS (
    FROM dated WHERE signature IN (
        SELECT signature FROM dated GROUP BY signature HAVING sum(bit_count(groups)) > bit_count(bit_or(groups))
    )
)
SELECT DISTINCT j.trip_id, j.run_seconds, j.service_id, j.duration, o.service_id AS original_service_id
FROM overlapping j
JOIN (SELECT signature, service_id, groups, min(trip_id) AS trip_id FROM overlapping GROUP BY ALL) o USING (signature)
WHERE o.trip_id < j.trip_id AND bit_count(j.groups & o.groups) > 0;

-- The repeats on each date of the relation named `services`.
CREATE MACRO derived.repeats_of(services) AS TABLE
SELECT DISTINCT s.date, x.trip_id, x.run_seconds, x.service_id, x.duration
FROM query_table(services) s JOIN derived.repeats x ON x.original_service_id = s.service_id;
