-- How far trips go. Trips with the same stops, shape and shape_dist_traveled share a `path`, which is measured once.
-- docs/views.md gives the rules.

-- Where each stop lies along its shape: every point at which the shape passes it within 300 m, and `gap`, how closely.
-- `stops` names a relation of shape_id, stop_id, stop_lat and stop_lon. A stop is compared with boxes around 32 lines of
-- the shape, and then only with the lines in the boxes near it.
CREATE MACRO derived.shape_passes(stops) AS TABLE
WITH _lines AS MATERIALIZED (
    SELECT
        *, row_number() OVER along AS line, line // 32 AS box,
        sum(metres) OVER (along ROWS UNBOUNDED PRECEDING) - metres AS metres_before
    FROM (
        SELECT *, main.metres_between(lat, lon, next_lat, next_lon) AS metres FROM (
            SELECT
                shape_id, shape_pt_lat AS lat, shape_pt_lon AS lon, row_number() OVER points AS point,
                lead(lat) OVER points AS next_lat, lead(lon) OVER points AS next_lon
            FROM standard.shapes
            WHERE shape_id IN (SELECT shape_id FROM query_table(stops)) AND derived.is_position(lat, lon)
            WINDOW points AS (PARTITION BY shape_id ORDER BY shape_pt_sequence, rowid)
        )
    )
    WHERE metres > 0
    WINDOW along AS (PARTITION BY shape_id ORDER BY point)
), _boxes AS (
    SELECT
        shape_id, box, min(least(lat, next_lat)) - 0.003 AS south, max(greatest(lat, next_lat)) + 0.003 AS north,
        0.003 / cos(radians(max(abs(lat)))) AS margin,
        min(least(lon, next_lon)) - margin AS west, max(greatest(lon, next_lon)) + margin AS east,
        sum(sum(metres)) OVER (PARTITION BY shape_id) AS length
    FROM _lines GROUP BY shape_id, box
), _nearby AS MATERIALIZED (
    SELECT s.*, b.box, b.length, cos(radians(stop_lat)) AS narrowing
    FROM (SELECT DISTINCT shape_id, stop_id, stop_lat, stop_lon FROM query_table(stops)) s JOIN _boxes b USING (shape_id)
    WHERE stop_lat BETWEEN south AND north AND stop_lon BETWEEN west AND east
), _projected AS (
    SELECT
        shape_id, stop_id, line, length, metres_before + share * metres AS along,
        111195 * sqrt((x - share * dx) ** 2 + (y - share * dy) ** 2) AS gap
    FROM (
        SELECT
            shape_id, stop_id, line, length, metres_before, metres,
            (stop_lon - lon) * narrowing AS x, stop_lat - lat AS y,
            (next_lon - lon) * narrowing AS dx, next_lat - lat AS dy,
            greatest(0, least(1, (x * dx + y * dy) / (dx * dx + dy * dy))) AS share
        FROM _nearby JOIN _lines USING (shape_id, box)
    )
    WHERE gap <= 300
), _closest AS (
    FROM _projected
    WINDOW lines AS (PARTITION BY shape_id, stop_id ORDER BY line)
    QUALIFY (lag(line) OVER lines = line - 1 AND lag(gap) OVER lines < gap - 0.01) IS NOT TRUE
        AND (lead(line) OVER lines = line + 1 AND lead(gap) OVER lines < gap - 0.01) IS NOT TRUE
)
SELECT
    shape_id, stop_id, along, min(length) - along AS remaining, min(gap) AS gap,
    min(gap) <= min(min(gap)) OVER (PARTITION BY shape_id, stop_id) + 50 AS is_among_closest
FROM _closest GROUP BY shape_id, stop_id, along
QUALIFY row_number() OVER (PARTITION BY shape_id, stop_id ORDER BY min(gap), along) <= 12;

-- What speaks against going `metres` along a shape to the next stop, in the same terms as a stop's gap from the shape.
CREATE MACRO derived.step_cost(metres) AS if(metres >= 0, metres / 50, 30 - metres);

-- The distance of each call from the start of its path, along the shape. Where the shape passes a stop more than once,
-- the Viterbi algorithm finds the passes that lie closest to the stops and go forwards. `calls` is as in path_calls.
CREATE MACRO derived.along_shapes(calls) AS TABLE
WITH _choices AS (
    -- A shape that starts at the first stop or ends at the last does so for this trip, even if it passes them again.
    SELECT path, position, any_value(call_count) AS call_count, list({
        cost: gap - if(
            is_among_closest AND (position = 1 AND along < 200 OR position = call_count AND remaining < 200), 1000, 0
        ),
        way: [along]
    }) AS passes
    FROM query_table(calls) JOIN derived.shape_passes(calls) USING (shape_id, stop_id) GROUP BY path, position
), _ways AS (
    SELECT path, list(position ORDER BY position) AS positions, if(
        -- A trip that calls only at the two ends of a loop goes all the way round.
        any_value(call_count) = 2 AND count(*) = 2 AND count(DISTINCT list_sort([p.way FOR p IN passes])) = 1,
        [list_min([p.way[1] FOR p IN any_value(passes)]), list_max([p.way[1] FOR p IN any_value(passes)])],
        list_min(list_reduce(list(passes ORDER BY position), lambda so_far, next_passes: [
            list_min([
                {cost: a.cost + b.cost + derived.step_cost(b.way[1] - a.way[-1]), way: a.way || b.way} FOR a IN so_far
            ])
            FOR b IN next_passes
        ])).way
    ) AS way
    FROM _choices GROUP BY path HAVING 2 * count(*) > any_value(call_count)
), _steps AS (
    SELECT
        c.path, c.position, c.straight_step, w.along - lag(w.along) OVER calls_in_order AS step
    FROM query_table(calls) c
    LEFT JOIN (SELECT path, unnest(positions) AS position, unnest(way) AS along FROM _ways) w USING (path, position)
    WHERE c.path IN (SELECT path FROM _ways) AND c.stop_lat IS NOT NULL
    WINDOW calls_in_order AS (PARTITION BY c.path ORDER BY c.position)
)
-- A step to or from a stop off the shape is a straight line. So is a long step against the way of most others, which
-- crosses the point where a loop's shape starts.
SELECT path, position, sum(coalesce(if(onward >= -3 * straight_step - 300, abs(step), NULL), straight_step, 0)) OVER (
    PARTITION BY path ORDER BY position
) AS metres
FROM (SELECT *, if(sum(sign(step)) OVER (PARTITION BY path) < -1, -step, step) AS onward FROM _steps);

-- Each call of the paths of the trips in the relation named `trips`, with its distance from the path's start.
-- `is_corrected` says that the path's shape_dist_traveled or shape could not be taken as it is.
CREATE MACRO derived.path_calls(trips) AS TABLE
WITH _paths AS (
    SELECT path, min(trip_id) AS trip_id, any_value(shape_id) AS shape_id, any_value(call_count) AS call_count
    FROM derived.trips WHERE trip_id IN (SELECT trip_id FROM query_table(trips)) GROUP BY path
), _stepped AS (
    SELECT
        path, shape_id, call_count, c.stop_id, c.place_id, p.stop_lat, p.stop_lon,
        row_number() OVER along AS position, c.shape_dist_traveled AS published,
        published - lag(published IGNORE NULLS) OVER along AS published_step,
        published_step < 0 AND p.stop_lat + lag(p.stop_lat) OVER along IS NULL AS is_lost_step,
        lag(p.stop_lat IGNORE NULLS) OVER along AS lat_before, lag(p.stop_lon IGNORE NULLS) OVER along AS lon_before
    FROM derived.timed_calls c JOIN _paths USING (trip_id) LEFT JOIN derived.places p USING (stop_id)
    WINDOW along AS (PARTITION BY path ORDER BY c.stop_sequence, c.departure_seconds, c.stop_id)
), _calls AS MATERIALIZED (
    -- Where shape_dist_traveled starts again, that one step is a straight line, or lost if a position is missing.
    SELECT
        *, if(stop_lat IS NULL, NULL, sum(coalesce(straight_step, 0)) OVER so_far) AS straight,
        if(published IS NULL, NULL, sum(greatest(published_step, 0)) OVER so_far) AS units,
        sum(if(published_step < 0, coalesce(straight_step, 0), 0)) OVER so_far AS restarts
    FROM (SELECT *, main.metres_between(lat_before, lon_before, stop_lat, stop_lon) AS straight_step FROM _stepped)
    WINDOW so_far AS (PARTITION BY path ORDER BY position)
), _totals AS (
    SELECT
        path, max(straight) AS straight, max(restarts) AS restarts, bool_or(published_step < 0) IS TRUE AS does_restart,
        if(
            count(units) FILTER (position IN (1, call_count)) = 2 AND count_if(is_lost_step IS TRUE) = 0,
            nullif(max(units), 0), NULL
        ) AS units,
        count(straight) FILTER (position IN (1, call_count)) = 2 AS has_both_ends,
        max(units) FILTER (straight IS NOT NULL) - min(units) FILTER (straight IS NOT NULL) AS units_between_positions
    FROM _calls GROUP BY path
), _units AS MATERIALIZED (
    -- A way can wind, but is never much shorter than the straight lines. The feed's own unit comes first.
    SELECT
        path, metres_per_unit, is_feed_unit, units * metres_per_unit + restarts AS metres,
        coalesce(units_between_positions, 0) * metres_per_unit + restarts AS compared,
        is_feed_unit AND NOT does_restart AND (metres <= 1.6 * straight OR NOT has_both_ends) AS is_trusted
    FROM _totals, (
        SELECT metres_per_unit, unit IN (SELECT value FROM meta.facts WHERE key = 'distance_unit') AS is_feed_unit
        FROM (VALUES ('m', 1), ('km', 1000), ('ft', 0.3048), ('mi', 1609.344)) _(unit, metres_per_unit)
    )
    WHERE metres IS NOT NULL AND compared >= 0.9 * coalesce(straight, 0) - 50 AND if(
        coalesce(straight, 0) < 100, is_feed_unit, compared <= if(is_feed_unit, 3 * straight + 500, 2 * straight)
    )
    QUALIFY row_number() OVER (PARTITION BY path ORDER BY is_feed_unit DESC, metres) = 1
), _doubtful AS MATERIALIZED (
    FROM _calls WHERE shape_id IS NOT NULL AND path NOT IN (SELECT path FROM _units WHERE is_trusted)
), _shaped AS MATERIALIZED (
    FROM derived.along_shapes('_doubtful')
), _methods AS (
    SELECT t.path, t.units, t.does_restart, u.metres_per_unit, u.is_feed_unit, u.metres AS published_metres, s.metres, CASE
        WHEN u.is_trusted THEN 'shape_dist_traveled'
        WHEN t.has_both_ends AND s.metres > 0 AND s.metres >= 0.9 * t.straight - 50 THEN 'shape'
        WHEN u.metres > 0 THEN 'shape_dist_traveled'
        WHEN t.has_both_ends AND t.straight > 0 THEN 'straight lines'
    END AS measured_by
    FROM _totals t LEFT JOIN _units u USING (path)
    LEFT JOIN (SELECT path, max(metres) AS metres FROM _shaped GROUP BY path) s USING (path)
)
SELECT
    path, position, c.call_count, c.stop_id, c.place_id, c.stop_lat, c.straight_step, m.measured_by,
    CASE m.measured_by
        WHEN 'shape_dist_traveled' THEN c.units * m.metres_per_unit + c.restarts
        WHEN 'shape' THEN s.metres
        WHEN 'straight lines' THEN c.straight
    END AS metres,
    m.does_restart OR CASE m.measured_by
        WHEN 'shape_dist_traveled' THEN NOT m.is_feed_unit
        WHEN 'shape' THEN m.units IS NOT NULL
            AND (m.is_feed_unit AND abs(m.published_metres / m.metres - 1) < 0.05) IS NOT TRUE
        ELSE m.units IS NOT NULL OR c.shape_id IN (SELECT shape_id FROM standard.shapes)
    END IS TRUE AS is_corrected
FROM _calls c JOIN _methods m USING (path) LEFT JOIN _shaped s USING (path, position);

-- The trips in the relation named `trips`, each with its distance.
CREATE MACRO derived.measured_trips(trips) AS TABLE
SELECT
    t.*, p.* EXCLUDE (path), t.end_seconds - t.start_seconds AS duration_seconds,
    if(duration_seconds > 0 AND NOT t.lacks_times, distance_km * 3600 / duration_seconds, NULL) AS speed_kmh
FROM derived.trips t LEFT JOIN (
    SELECT
        path, max(metres) / 1000 AS distance_km, any_value(measured_by) AS measured_by,
        bool_or(is_corrected) AS is_corrected,
        count(DISTINCT place_id) > 1 AND arg_min(place_id, position) = arg_max(place_id, position) AS is_loop
    FROM derived.path_calls(trips) GROUP BY path
) p USING (path)
WHERE t.trip_id IN (SELECT trip_id FROM query_table(trips));

/*
view = "trip_lengths"
meaning = "Each trip's duration, distance, mean speed, ends, and compass bearing from its first stop to its last."
columns = """trip_id, route_id, route_short_name, direction_id, call_count, is_loop, duration_seconds, distance_km, \
measured_by, speed_kmh, first_stop_id, last_stop_id, first_place_name, last_place_name, first_departure, \
last_arrival, bearing"""
*/
SELECT
    t.trip_id, t.route_id, r.route_short_name, t.direction_id, t.call_count::BIGINT AS call_count, t.is_loop,
    t.duration_seconds, t.distance_km, t.measured_by, t.speed_kmh, a.stop_id AS first_stop_id, b.stop_id AS last_stop_id,
    a.place_name AS first_place_name, b.place_name AS last_place_name,
    clock_text(t.start_seconds) AS first_departure, clock_text(t.end_seconds) AS last_arrival,
    if(a.place_id = b.place_id, NULL, derived.bearing(a.stop_lat, a.stop_lon, b.stop_lat, b.stop_lon)) AS bearing
FROM derived.measured_trips('standard.trips') t LEFT JOIN derived.routes r USING (route_id)
LEFT JOIN derived.pattern_ends e USING (pattern)
LEFT JOIN derived.places a ON a.stop_id = e.first_stop_id
LEFT JOIN derived.places b ON b.stop_id = e.last_stop_id;
