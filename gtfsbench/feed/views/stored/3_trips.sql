-- A summary of each trip, and the repaired calls of irregular trips. Sorting every stop time would double the time of a
-- load, so only irregular trips, and one trip of each stopping pattern, are sorted.

-- The one pass over all stop times. Trips with the same stops at the same sequence numbers share a `pattern`.
-- Those that differ only in their start also share a `rhythm`: a weighted sum of their times since that start.
CREATE TEMP TABLE spans AS
SELECT
    trip_id,
    hash(sum(hash(hash(stop_id, stop_sequence)))) AS pattern,
    hash(sum(hash(hash(stop_id, arrival_seconds, departure_seconds)))) AS stops_and_times,
    sum(hash(hash(shape_dist_traveled), stop_sequence)) AS distances,
    count(*)::INTEGER AS call_count,
    min(if(pickup_type = 1, NULL, stop_sequence)) AS first_pickup,
    max(if(drop_off_type = 1, NULL, stop_sequence)) AS last_drop_off,
    min(stop_sequence) AS first_sequence,
    max(stop_sequence) AS last_sequence,
    arg_min(departure_seconds, stop_sequence) AS start_seconds,
    arg_max(arrival_seconds, stop_sequence) AS end_seconds,
    min(least(arrival_seconds, departure_seconds)) AS earliest,
    max(greatest(arrival_seconds, departure_seconds)) AS latest,
    sum((hash(stop_sequence) >> 40)::BIGINT * (1021::BIGINT * arrival_seconds + departure_seconds))
        - 1022::BIGINT * earliest * sum((hash(stop_sequence) >> 40)::BIGINT) AS rhythm,
    -- A clock can only have wrapped in a trip whose times lie over 12 hours apart.
    count(arrival_seconds + departure_seconds) < count(*) OR latest - earliest > 43200 AS has_odd_times
FROM standard.stop_times
WHERE trip_id IS NOT NULL
GROUP BY trip_id;

CREATE TEMP TABLE published_patterns AS
SELECT
    pattern, st.stop_sequence, st.stop_id,
    p.place_id IS NULL OR st.stop_sequence IS NULL
        OR (p.place_id = lead(p.place_id) OVER along OR st.stop_sequence = lead(st.stop_sequence) OVER along) IS TRUE
        AS is_odd
FROM standard.stop_times st
JOIN (SELECT pattern, min(trip_id) AS trip_id FROM spans GROUP BY pattern) USING (trip_id)
LEFT JOIN derived.places p USING (stop_id)
WINDOW along AS (PARTITION BY pattern ORDER BY st.stop_sequence, st.rowid);

CREATE TEMP TABLE odd_trips AS
SELECT trip_id, earliest FROM spans
WHERE has_odd_times OR pattern IN (SELECT pattern FROM published_patterns WHERE is_odd);

-- Irregular trips that differ only in when they start share a `timing`, and only the earliest of them is repaired.
CREATE TEMP TABLE irregular AS
SELECT
    trip_id, timing, coalesce(earliest - min(earliest) OVER (PARTITION BY timing), 0) AS delay,
    row_number() OVER (PARTITION BY timing ORDER BY earliest, trip_id) = 1 AS is_model
FROM (
    SELECT trip_id, earliest, hash(sum(hash(hash(
        stop_sequence, stop_id, location_id, location_group_id, stop_headsign, pickup_type, drop_off_type,
        arrival_seconds - earliest, departure_seconds - earliest, shape_dist_traveled, start_pickup_drop_off_window,
        timepoint
    )))) AS timing
    FROM standard.stop_times JOIN odd_trips USING (trip_id)
    GROUP BY trip_id, earliest
);

CREATE TEMP TABLE repeated AS
SELECT rowid AS line FROM standard.stop_times
WHERE trip_id IN (
    SELECT trip_id FROM irregular JOIN spans USING (trip_id)
    WHERE is_model AND pattern IN (SELECT pattern FROM published_patterns WHERE is_odd)
)
QUALIFY row_number() OVER (
    PARTITION BY trip_id, stop_sequence, stop_id, location_id, location_group_id,
        if(stop_sequence IS NULL, arrival_seconds, NULL)
    ORDER BY rowid
) > 1;

CREATE TABLE derived.timings AS
WITH published AS (
    SELECT
        timing, st.rowid AS line, st.stop_sequence, st.shape_dist_traveled AS shape_distance,
        -- Zones of flexible service have no stop, and two calls in one zone are still a ride.
        CASE WHEN st.stop_id IS NOT NULL THEN hash(coalesce(p.place_id, st.stop_id)) ELSE hash(st.rowid) END AS place,
        p.stop_lat, p.stop_lon,
        coalesce(st.arrival_seconds, st.departure_seconds) AS arrival,
        coalesce(st.departure_seconds, st.arrival_seconds) AS departure,
        st.start_pickup_drop_off_window IS NOT NULL AS is_flexible,
        -- Calls with one stop_sequence are ordered by time or, if one has no time, as they stand in the file.
        st.stop_sequence IS NULL OR count(*) OVER ties > 1 AS is_tied,
        if(bool_and(arrival IS NOT NULL) OVER ties, arrival, NULL) AS tie_break
    FROM standard.stop_times st JOIN irregular USING (trip_id) LEFT JOIN derived.places p USING (stop_id)
    WHERE is_model AND st.rowid NOT IN (SELECT line FROM repeated)
    WINDOW ties AS (PARTITION BY timing, st.stop_sequence)
), neighboured AS (
    SELECT
        *,
        row_number() OVER along AS position,
        place <> lead(place) OVER along AS leaves,
        place <> lag(place) OVER along AS arrives,
        metres_between(lag(stop_lat) OVER along, lag(stop_lon) OVER along, stop_lat, stop_lon) AS step,
        (lag(departure IGNORE NULLS) OVER along - arrival > 43200) IS TRUE AS wraps_before,
        (arrival - departure > 43200) IS TRUE AS wraps_within
    FROM published
    WINDOW along AS (PARTITION BY timing ORDER BY stop_sequence, tie_break, line)
), unwrapped AS (
    SELECT
        timing, line, position, shape_distance, leaves, arrives, is_flexible,
        bool_or(is_tied) OVER (PARTITION BY timing) AS is_renumbered,
        sum(wraps_before::INTEGER + wraps_within::INTEGER) OVER so_far AS days,
        arrival + 86400 * (days - wraps_within::INTEGER) AS arrival_seconds,
        departure + 86400 * days AS departure_seconds,
        sum(coalesce(step, 0)) OVER so_far AS metres,
        count(step) OVER so_far AS measured
    FROM neighboured
    WINDOW so_far AS (PARTITION BY timing ORDER BY position ROWS UNBOUNDED PRECEDING)
), marked AS (
    SELECT *, if(arrival_seconds IS NULL, NULL, struct_pack(
        arrival_seconds, departure_seconds, shape_distance, metres, measured, position
    )) AS timed
    FROM unwrapped
), bracketed AS (
    SELECT *, lag(timed IGNORE NULLS) OVER along AS a, lead(timed IGNORE NULLS) OVER along AS b
    FROM marked
    WINDOW along AS (PARTITION BY timing ORDER BY position)
), estimated AS (
    -- By distance along the shape; failing that, by straight lines between stops; failing that, evenly.
    SELECT *, if(arrival_seconds IS NULL AND NOT is_flexible, round(
        a.departure_seconds + (b.arrival_seconds - a.departure_seconds) * CASE
            WHEN b.shape_distance > a.shape_distance AND shape_distance BETWEEN a.shape_distance AND b.shape_distance
                THEN (shape_distance - a.shape_distance) / (b.shape_distance - a.shape_distance)
            WHEN b.metres > a.metres AND b.measured - a.measured = b.position - a.position
                THEN (metres - a.metres) / (b.metres - a.metres)
            ELSE (position - a.position) / (b.position - a.position)
        END
    ), NULL) AS estimate
    FROM bracketed
)
SELECT
    timing, if(is_renumbered, position::INTEGER, st.stop_sequence) AS stop_sequence,
    st.stop_id, st.stop_headsign, st.shape_dist_traveled,
    coalesce(e.arrival_seconds, estimate)::INTEGER AS arrival_seconds,
    coalesce(e.departure_seconds, estimate)::INTEGER AS departure_seconds,
    estimate IS NOT NULL AS is_estimated,
    leaves IS TRUE AND st.pickup_type IS DISTINCT FROM 1 AS can_board,
    arrives IS TRUE AND st.drop_off_type IS DISTINCT FROM 1 AS can_alight,
    p.stop_name, coalesce(p.place_id, st.stop_id) AS place_id, p.place_name,
    coalesce(p.hub_id, st.stop_id) AS hub_id, p.timezone AS stop_timezone,
    st.pickup_type, st.drop_off_type, if(e.arrival_seconds IS NULL, 0, st.timepoint) AS timepoint,
    position::INTEGER AS position, days > 0 AS is_unwrapped, is_flexible, is_renumbered
FROM estimated e JOIN standard.stop_times st ON st.rowid = e.line LEFT JOIN derived.places p USING (stop_id);

-- The timings of irregular trips, and the rhythms of others, in which a time is earlier than the one before it.
-- `late_calls` are those that leave after a later call arrives, each with the calls to which a ride from it is possible.
CREATE TEMP TABLE going_back AS
WITH models AS MATERIALIZED (
    SELECT key, stop_sequence, arrival_seconds, departure_seconds FROM standard.stop_times JOIN (
        SELECT hash(rhythm) AS key, min(trip_id) AS trip_id FROM spans ANTI JOIN odd_trips USING (trip_id) GROUP BY key
    ) USING (trip_id)
    UNION ALL
    SELECT timing, stop_sequence, arrival_seconds, departure_seconds FROM derived.timings
), faulty AS (
    SELECT key FROM models QUALIFY departure_seconds < arrival_seconds
        OR arrival_seconds < lag(departure_seconds) OVER (PARTITION BY key ORDER BY stop_sequence)
), boardings AS (
    SELECT
        a.key, a.stop_sequence, bool_or(b.arrival_seconds < a.departure_seconds) AS is_late,
        coalesce(list(b.stop_sequence) FILTER (b.arrival_seconds >= a.departure_seconds), []) AS alightings
    FROM (FROM models WHERE key IN (FROM faulty)) a JOIN models b ON b.key = a.key AND b.stop_sequence > a.stop_sequence
    GROUP BY a.key, a.stop_sequence
)
SELECT key, list({stop_sequence: stop_sequence, alightings: alightings}) FILTER (is_late) AS late_calls
FROM boardings GROUP BY key;

-- Trips that only stop_times.txt names are here too, with no route or service. A trip that would end before it starts
-- has no end, so that it takes nothing from a sum of durations. One that `lacks_times` at an end runs from the first
-- time that it has to the last. A trip `is_boardable` if riders may board it, or stay aboard from another.
CREATE TABLE derived.trips AS
WITH timed AS (
    SELECT
        trip_id, t.route_id, t.service_id, t.direction_id, t.block_id, t.shape_id, t.trip_headsign,
        t.trip_short_name, coalesce(r.pattern, s.pattern) AS pattern,
        hash(coalesce(r.pattern, s.pattern), t.shape_id, s.distances) AS path,
        s.first_sequence, s.last_sequence, timing, i.delay,
        coalesce(r.has_pickup, s.first_pickup < s.last_sequence, false)
            OR (trip_id IN (SELECT to_trip_id FROM standard.transfers WHERE transfer_type = 4)) IS TRUE AS is_boardable,
        s.first_pickup IS DISTINCT FROM s.first_sequence AS starts_closed,
        s.last_drop_off IS DISTINCT FROM s.last_sequence AS ends_closed, g.key IS NOT NULL AS goes_back, g.late_calls,
        if(timing IS NULL, s.start_seconds, r.start_seconds + i.delay) AS start_seconds,
        if(timing IS NULL, s.end_seconds, r.end_seconds + i.delay) AS end_seconds,
        coalesce(r.call_count, s.call_count, 0) AS call_count, r.lacks_times IS TRUE AS lacks_times,
        coalesce(o.timezone, (SELECT arg_min(timezone, line) FROM agencies), 'UTC') AS timezone,
        coalesce(t.wheelchair_accessible, 0) AS wheelchair_accessible, coalesce(t.bikes_allowed, 0) AS bikes_allowed,
        coalesce(t.cars_allowed, 0) AS cars_allowed
    FROM (
        FROM standard.trips WHERE rowid IN (SELECT min(rowid) FROM standard.trips WHERE trip_id IS NOT NULL GROUP BY trip_id)
    ) t
    FULL JOIN spans s USING (trip_id)
    LEFT JOIN irregular i USING (trip_id)
    LEFT JOIN (
        SELECT
            timing, arg_min(departure_seconds, position) AS start_seconds,
            arg_max(arrival_seconds, position) AS end_seconds, count(*)::INTEGER AS call_count,
            count(departure_seconds) < count(*) AS lacks_times, bool_or(can_board) AS has_pickup,
            hash(sum(hash(hash(stop_id, stop_sequence)))) AS pattern
        FROM derived.timings GROUP BY timing
    ) r USING (timing)
    LEFT JOIN going_back g ON g.key = coalesce(timing, hash(s.rhythm))
    LEFT JOIN derived.routes o ON o.route_id = t.route_id
)
SELECT
    * REPLACE (if(end_seconds < start_seconds, NULL, end_seconds) AS end_seconds),
    (end_seconds < start_seconds) IS TRUE AS is_backward
FROM timed;

CREATE TABLE derived.pattern_calls AS
SELECT
    pattern, stop_sequence, stop_id, p.place_id, p.zone_id, lead(p.place_id) OVER along AS next_place_id,
    lag(p.place_id) OVER along AS previous_place_id
FROM (
    SELECT pattern, stop_sequence, stop_id FROM published_patterns
    WHERE pattern IN (SELECT pattern FROM derived.trips WHERE timing IS NULL)
    UNION
    SELECT pattern, stop_sequence, stop_id FROM derived.timings
    JOIN (SELECT pattern, min(timing) AS timing FROM derived.trips GROUP BY pattern) USING (timing)
)
LEFT JOIN derived.places p USING (stop_id)
WINDOW along AS (PARTITION BY pattern ORDER BY stop_sequence);

CREATE TABLE derived.periods AS
SELECT DISTINCT
    trip_id, start_seconds, headway_secs,
    end_seconds + if(start_seconds - end_seconds > 43200, 86400, 0) AS until_seconds,
    coalesce(exact_times, 0) AS exact_times
FROM standard.frequencies;

-- Each journey of a trip on any day that it runs, and how far its times lie from those in stop_times.txt.
CREATE VIEW derived.journeys AS
SELECT
    t.*, f.run_seconds IS NOT NULL AS is_frequency_based, f.exact_times,
    coalesce(f.run_seconds, t.start_seconds) AS run_seconds, coalesce(f.run_seconds - t.start_seconds, 0) AS shift
FROM derived.trips t
LEFT JOIN (
    SELECT trip_id, run_seconds, max(exact_times) AS exact_times FROM (
        SELECT trip_id, exact_times, unnest(range(start_seconds, until_seconds, headway_secs))::INTEGER AS run_seconds
        FROM derived.periods WHERE headway_secs > 0
    ) GROUP BY trip_id, run_seconds
) f USING (trip_id);

-- How far a departure can lie from midnight of its service date: by its time, and by the difference between clocks.
CREATE TABLE derived.time_limits AS
SELECT
    greatest(
        (SELECT max(greatest(run_seconds, end_seconds + shift)) FROM derived.journeys),
        (SELECT max(latest) FROM spans), 0
    ) AS latest_seconds,
    if(count(DISTINCT timezone) > 1, 27 * 3600, 3600) AS clock_difference
FROM (SELECT timezone FROM derived.trips UNION SELECT timezone FROM derived.places);

-- Each time zone that trips count their times in, with each that a stop of theirs may lie in.
CREATE TABLE derived.zone_pairs AS
SELECT DISTINCT t.timezone, coalesce(p.timezone, t.timezone) AS stop_timezone
FROM (SELECT DISTINCT timezone FROM derived.trips) t, (SELECT timezone FROM derived.places UNION SELECT NULL) p;

CREATE TABLE derived.pattern_ends AS
SELECT
    pattern, min(stop_sequence) AS first_sequence, max(stop_sequence) AS last_sequence,
    arg_min(stop_id, stop_sequence) AS first_stop_id, arg_max(stop_id, stop_sequence) AS last_stop_id,
    arg_min(place_id, stop_sequence) AS first_place_id, arg_max(place_id, stop_sequence) AS last_place_id
FROM derived.pattern_calls GROUP BY pattern;

-- The stops of each pattern in order.
CREATE VIEW derived.pattern_stops AS
SELECT pattern, list(stop_id ORDER BY stop_sequence) AS stop_ids
FROM derived.pattern_calls WHERE stop_id IS NOT NULL GROUP BY pattern;
