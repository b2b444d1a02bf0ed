-- Runs that have the route, stops and times of another on the same date.
-- The original is the one that comes first by `precedence`: a run with a block, and then the first trip_id.

-- Journeys of one route that start and end at the same stops and times share an `outline`. If all their stops and
-- times are the same, they also share a `signature`. A frequency's times are worked out only where its outline recurs.
CREATE TEMP TABLE signed AS
WITH journeys AS (
    SELECT
        trip_id, service_id, route_id, block_id, is_boardable, run_seconds, shift,
        end_seconds - start_seconds AS duration,
        hash(route_id, run_seconds, duration, hash([first_stop_id, last_stop_id]), is_boardable) AS outline
    FROM derived.journeys LEFT JOIN derived.pattern_ends USING (pattern)
    WHERE service_id IS NOT NULL
), shifted AS (
    SELECT
        trip_id, shift,
        hash(sum(hash(hash(stop_id, arrival_seconds + shift, departure_seconds + shift)))) AS stops_and_times
    FROM standard.stop_times JOIN (
        SELECT trip_id, shift FROM journeys
        WHERE shift <> 0 AND outline IN (SELECT outline FROM journeys GROUP BY outline HAVING count(*) > 1)
    ) USING (trip_id)
    GROUP BY trip_id, shift
)
SELECT
    trip_id, service_id, block_id, is_boardable, run_seconds, shift, duration, outline,
    row_number() OVER (ORDER BY block_id IS NULL, trip_id) AS precedence,
    hash(outline, coalesce(f.stops_and_times, s.stops_and_times), if(run_seconds IS NULL, trip_id, NULL)) AS signature
FROM journeys LEFT JOIN spans s USING (trip_id) LEFT JOIN shifted f USING (trip_id, shift);

SET VARIABLE date_groups = (SELECT count(*) + 1 FROM derived.date_groups);

-- The journeys whose outline occurs twice on some date. `groups` has a bit for each group of dates on which one runs.
CREATE TEMP TABLE overlapping AS
WITH dated AS (
    FROM signed JOIN (
        SELECT service_id, bitstring_agg(number, 0, getvariable('date_groups')) AS groups
        FROM group_services JOIN derived.date_groups USING (date) GROUP BY service_id
    ) USING (service_id)
    WHERE run_seconds IS NOT NULL AND is_boardable
)
FROM dated WHERE outline IN (
    SELECT outline FROM dated GROUP BY outline HAVING sum(bit_count(groups)) > bit_count(bit_or(groups))
);

-- Pairs of signatures with the same stops, and departures within two minutes, as in two editions of one timetable.
CREATE TEMP TABLE alike AS
WITH versions AS (
    SELECT outline, signature, min(trip_id) AS trip_id, arg_min(shift, trip_id) AS shift
    FROM overlapping GROUP BY outline, signature QUALIFY count(*) OVER (PARTITION BY outline) > 1
), listed AS (
    SELECT
        outline, signature, list(stop_id ORDER BY stop_sequence) AS stop_ids,
        list(departure_seconds + shift ORDER BY stop_sequence) AS times
    FROM versions JOIN standard.stop_times USING (trip_id) GROUP BY outline, signature
)
SELECT a.signature, b.signature AS other_signature FROM listed a JOIN listed b USING (outline, stop_ids)
WHERE list_max([abs(a.times[i] - b.times[i]) FOR i IN range(1, len(a.times) + 1)]) <= 120;

-- Each journey with the services on which an earlier trip has its outline, on a date that they share.
CREATE TEMP TABLE rivals AS
SELECT
    j.trip_id, j.run_seconds, j.service_id, o.service_id AS original_service_id,
    bool_or(j.signature = o.signature OR alike.signature IS NOT NULL) AS is_repeat
FROM overlapping j JOIN (
    SELECT outline, signature, service_id, groups, min(precedence) AS precedence FROM overlapping GROUP BY ALL
) o USING (outline)
LEFT JOIN alike ON alike.signature = j.signature AND alike.other_signature = o.signature
WHERE o.precedence < j.precedence AND bit_count(j.groups & o.groups) > 0
GROUP BY ALL;

-- An exact copy is a duplicate unless it has a block of its own, which makes it a second vehicle.
CREATE TEMP TABLE duplicates AS
SELECT DISTINCT j.trip_id, j.run_seconds, o.service_id AS original_service_id, true AS is_duplicate
FROM overlapping j JOIN (
    SELECT signature, service_id, block_id, min(precedence) AS precedence FROM overlapping
    GROUP BY signature, service_id, ROLLUP (block_id)
) o ON o.signature = j.signature AND o.block_id IS NOT DISTINCT FROM j.block_id
WHERE o.precedence < j.precedence;

-- A journey is a repeat, and perhaps a duplicate, on the dates of `original_service_id`.
CREATE TABLE derived.repeats AS
SELECT trip_id, run_seconds, service_id, original_service_id, is_duplicate IS TRUE AS is_duplicate
FROM rivals LEFT JOIN duplicates USING (trip_id, run_seconds, original_service_id) WHERE is_repeat;

-- Trips that share an outline and differ between its ends. The original is not named in the notice.
CREATE TABLE derived.near_repeats AS
SELECT trip_id, run_seconds, outline, trip_id IN (SELECT trip_id FROM rivals WHERE NOT is_repeat) AS is_later
FROM overlapping
WHERE outline IN (
    SELECT outline FROM overlapping JOIN rivals USING (trip_id, run_seconds) WHERE NOT is_repeat
);

-- The repeats on each date of the relation named `services`.
CREATE MACRO derived.repeats_of(services) AS TABLE
SELECT s.date, x.trip_id, x.run_seconds, x.service_id, bool_or(x.is_duplicate) AS is_duplicate
FROM query_table(services) s JOIN derived.repeats x ON x.original_service_id = s.service_id
GROUP BY s.date, x.trip_id, x.run_seconds, x.service_id;
