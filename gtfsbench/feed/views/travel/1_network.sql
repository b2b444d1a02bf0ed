-- What a journey search runs on: the calls within a window of time, and the ways to change between them.
-- docs/views.md gives the rules. `scope` names a relation of one row: day, zone, from_seconds, until_seconds
-- and max_walk_m. All seconds count from the start of that service day, whichever date a run belongs to.

CREATE MACRO derived.feed_zone() AS (SELECT mode(_trips.timezone ORDER BY _trips.timezone) FROM derived.trips _trips);

CREATE MACRO derived.zone_of(stop_ids) AS (
    SELECT min(_stops.timezone) FROM derived.places _stops WHERE list_contains(stop_ids, _stops.stop_id)
);

-- A time on a stop's own clock, in seconds of the service day.
CREATE MACRO derived.service_seconds(day, seconds, zone, stop_zone) AS (
    epoch(timezone(coalesce(stop_zone, zone, 'UTC'), day + to_seconds(seconds))) - derived.day_start(day, zone)
)::INTEGER;

-- The runs of any service date that are under way in the window. `shift` moves a trip's times to those of the run.
-- A run whose times go back is listed again for each `late_call`, with boarding only there, so that no ride does.
CREATE MACRO derived.window_runs(scope) AS TABLE
WITH _dates AS (
    SELECT day + unnest(range(
        (from_seconds - (SELECT max(end_seconds + shift) FROM derived.journeys)) // 86400 - 1,
        until_seconds // 86400 + 2
    ))::INTEGER AS date
    FROM query_table(scope)
), _services AS (
    FROM derived.services_of('_dates')
), _days AS (
    SELECT d.date, z.timezone, derived.day_start(d.date, z.timezone) - derived.day_start(w.day, w.zone) AS seconds
    FROM _dates d, (SELECT DISTINCT timezone FROM derived.trips) z, query_table(scope) w
)
SELECT row_number() OVER (ORDER BY trip_id, date, starts, late_call.stop_sequence)::INTEGER AS run, * FROM (
    SELECT
        j.trip_id, j.route_id, s.date, (j.shift + d.seconds)::INTEGER AS shift,
        (j.run_seconds + d.seconds)::INTEGER AS starts, (j.end_seconds + j.shift + d.seconds)::INTEGER AS ends,
        [late.stop_sequence FOR late IN j.late_calls] AS late_sequences, unnest(list_concat([NULL], j.late_calls)) AS late_call
    FROM derived.journeys j
    JOIN _services s USING (service_id)
    JOIN _days d ON d.date = s.date AND d.timezone IS NOT DISTINCT FROM j.timezone, query_table(scope) w
    WHERE NOT j.is_backward
        AND coalesce(j.run_seconds, 0) + d.seconds <= w.until_seconds
        AND coalesce(j.end_seconds + j.shift, 172800) + d.seconds >= w.from_seconds
);

-- The pairs of runs between which a rider may stay aboard. `runs` names a relation like window_runs.
CREATE MACRO derived.through_runs(runs) AS TABLE
SELECT x.*, a.run AS from_run, b.run AS to_run, a.ends, b.starts
FROM derived.through_trips x
JOIN query_table(runs) a ON a.trip_id = x.from_trip_id
JOIN query_table(runs) b ON b.trip_id = x.to_trip_id
WHERE b.starts - a.ends BETWEEN 0 AND x.longest_wait AND a.run <> b.run;

-- transfers.txt with each station replaced by its platforms. Where several rules fit, the highest `rank` applies: the
-- most specific as the GTFS reference orders them, then one that names the platforms themselves.
CREATE VIEW derived.transfer_rules AS
WITH _ends AS (
    SELECT trip_id, first_stop_id, last_stop_id FROM derived.trips JOIN derived.pattern_ends USING (pattern)
    WHERE trip_id IN (SELECT unnest([from_trip_id, to_trip_id]) FROM standard.transfers WHERE transfer_type = 4)
), _members AS (
    SELECT DISTINCT unnest([stop_id, place_id]) AS named_id, stop_id FROM derived.places
)
SELECT
    a.stop_id AS from_stop_id, b.stop_id AS to_stop_id, t.from_trip_id, t.to_trip_id,
    if(t.from_trip_id IS NULL, t.from_route_id, NULL) AS from_route_id,
    if(t.to_trip_id IS NULL, t.to_route_id, NULL) AS to_route_id,
    coalesce(t.transfer_type, 0) AS transfer_type, t.min_transfer_time,
    CASE WHEN t.from_trip_id IS NOT NULL THEN 30 WHEN t.from_route_id IS NOT NULL THEN 10 ELSE 0 END
        + CASE WHEN t.to_trip_id IS NOT NULL THEN 30 WHEN t.to_route_id IS NOT NULL THEN 10 ELSE 0 END
        + (a.named_id = a.stop_id)::INTEGER + (b.named_id = b.stop_id)::INTEGER AS rank
FROM standard.transfers t
LEFT JOIN _ends f ON f.trip_id = t.from_trip_id
LEFT JOIN _ends n ON n.trip_id = t.to_trip_id
JOIN _members a ON a.named_id = coalesce(t.from_stop_id, f.last_stop_id)
JOIN _members b ON b.named_id = coalesce(t.to_stop_id, n.first_stop_id)
WHERE t.transfer_type IS DISTINCT FROM 5;

-- A `node` is a stop, or a stop together with a route or a trip that a transfer rule names there: all the calls at one
-- node have the same ways to change. `arrival` is null where riders may not alight, `departure` where they may not board.
-- A rider who stays aboard passes through two more nodes, which have no `stop_id` because they lead to no stop.
CREATE MACRO derived.window_calls(runs, scope) AS TABLE
WITH _named AS (
    SELECT
        unnest([from_stop_id, to_stop_id]) AS stop_id, unnest([from_route_id, to_route_id]) AS route_id,
        unnest([from_trip_id, to_trip_id]) AS trip_id
    FROM derived.transfer_rules
)
SELECT
    r.run, c.stop_sequence AS position, c.stop_id, c.stop_id AS at_stop_id,
    hash(c.stop_id, nr.route_id, nt.trip_id) AS node, nr.route_id IS NOT NULL OR nt.trip_id IS NOT NULL AS is_named,
    if(
        c.can_alight AND (r.late_call IS NULL OR position IN r.late_call.alightings), c.arrival_seconds + r.shift, NULL
    ) AS arrival,
    if(
        c.can_board AND coalesce(position = r.late_call.stop_sequence, position NOT IN r.late_sequences, true),
        c.departure_seconds + r.shift, NULL
    ) AS departure
FROM derived.timed_calls c
JOIN query_table(runs) r USING (trip_id)
LEFT JOIN (SELECT DISTINCT stop_id, route_id FROM _named WHERE route_id IS NOT NULL) nr
    ON nr.stop_id = c.stop_id AND nr.route_id = r.route_id
LEFT JOIN (SELECT DISTINCT stop_id, trip_id FROM _named WHERE trip_id IS NOT NULL) nt
    ON nt.stop_id = c.stop_id AND nt.trip_id = r.trip_id
WHERE c.departure_seconds + r.shift >= (SELECT from_seconds FROM query_table(scope))
    AND c.arrival_seconds + r.shift <= (SELECT until_seconds FROM query_table(scope))
UNION ALL
SELECT DISTINCT unnest([
    (from_run, from_sequence, NULL::VARCHAR, from_stop_id, hash('end', from_run), false, ends, NULL::INTEGER),
    (to_run, to_sequence, NULL, to_stop_id, hash('start', to_run), false, NULL, starts)
], recursive := true)
FROM derived.through_runs(runs);

-- The stops at which vehicles can call, each as a `node` of its own.
CREATE VIEW derived.platforms AS
SELECT stop_id, stop_id AS node FROM derived.places
WHERE location_type = 0 OR stop_id IN (SELECT stop_id FROM derived.pattern_calls);

-- `a` and `b` are rows with a stop_id and a place_id. A walk within a station takes at least two minutes.
CREATE MACRO derived.walk_seconds(a, b, metres) AS
    if(a.stop_id = b.stop_id, 0, greatest(ceil(metres / 1.2), if(a.place_id = b.place_id, 120, 0)))::INTEGER;

-- The walks from `starts` to `ends`, which each name a relation of node and stop_id. A stop is compared only with those
-- of its own place, and those in the same or a neighbouring cell of a grid.
CREATE MACRO derived.walks(starts, ends, scope) AS TABLE
WITH _cells AS MATERIALIZED (
    SELECT
        stop_id, place_id, stop_lat, stop_lon, max_walk_m, if(max_walk_m >= 1 AND abs(stop_lat) < 89, stop_lat, NULL) AS lat,
        floor(lat * 111000 / max_walk_m)::INTEGER AS y,
        floor(stop_lon * 111000 * min(cos(radians(lat))) OVER () / max_walk_m)::INTEGER AS x
    FROM derived.places, (SELECT max_walk_m FROM query_table(scope))
), _from AS (
    FROM query_table(starts) JOIN _cells USING (stop_id)
), _to AS (
    FROM query_table(ends) JOIN _cells USING (stop_id)
)
SELECT
    a.node AS from_node, b.node AS to_node, main.metres_between(a.stop_lat, a.stop_lon, b.stop_lat, b.stop_lon) AS metres,
    ceil(metres / 1.2)::INTEGER AS seconds
FROM (FROM _from, range(-1, 2) _x(dx), range(-1, 2) _y(dy)) a JOIN _to b ON b.x = a.x + dx AND b.y = a.y + dy
WHERE a.place_id <> b.place_id AND metres <= a.max_walk_m
UNION ALL
SELECT
    a.node, b.node, coalesce(main.metres_between(a.stop_lat, a.stop_lon, b.stop_lat, b.stop_lon), 0) AS metres,
    derived.walk_seconds(a, b, metres)
FROM _from a JOIN _to b USING (place_id);

-- The walks with which a journey may start or end at the stops in `stops`. Transfer rules do not govern them.
CREATE MACRO derived.end_walks(stops, scope) AS TABLE
WITH _at_ends AS (
    FROM derived.platforms WHERE stop_id IN (SELECT stop_id FROM query_table(stops))
)
SELECT from_node AS end_stop_id, to_node AS stop_id, metres, seconds
FROM derived.walks('_at_ends', 'derived.platforms', scope) WHERE from_node <> to_node
UNION ALL
SELECT DISTINCT stop_id, stop_id, 0, 0 FROM query_table(stops);

-- The ways from a node at which a ride ends to one at which a ride starts. `seconds` is the least time between the two.
CREATE MACRO derived.window_links(calls, runs, scope) AS TABLE
WITH _nodes AS MATERIALIZED (
    -- The runs at a named node are alike to every rule, so any one of them stands for it.
    SELECT n.*, r.route_id, r.trip_id FROM (
        SELECT node, stop_id, min(run) FILTER (is_named) AS run, min(arrival) AS arrival, max(departure) AS departure
        FROM query_table(calls) GROUP BY node, stop_id
    ) n
    LEFT JOIN query_table(runs) r USING (run)
), _alighting AS (
    SELECT node, stop_id FROM _nodes WHERE arrival IS NOT NULL
), _boarding AS (
    SELECT node, stop_id FROM _nodes WHERE departure IS NOT NULL
), _ruled AS MATERIALIZED (
    SELECT
        a.node AS from_node, b.node AS to_node, t.from_stop_id, t.to_stop_id,
        max((t.rank, t.transfer_type = 3, coalesce(t.min_transfer_time, -1), t.transfer_type)) AS rule
    FROM derived.transfer_rules t JOIN _nodes a ON a.stop_id = t.from_stop_id JOIN _nodes b ON b.stop_id = t.to_stop_id
    WHERE (t.from_route_id IS NULL OR t.from_route_id = a.route_id) AND (t.to_route_id IS NULL OR t.to_route_id = b.route_id)
        AND (t.from_trip_id IS NULL OR t.from_trip_id = a.trip_id) AND (t.to_trip_id IS NULL OR t.to_trip_id = b.trip_id)
    GROUP BY ALL
)
FROM derived.walks('_alighting', '_boarding', scope) ANTI JOIN _ruled USING (from_node, to_node)
UNION ALL
SELECT
    from_node, to_node, coalesce(main.metres_between(a.stop_lat, a.stop_lon, b.stop_lat, b.stop_lon), 0) AS metres,
    CASE WHEN rule[4] IN (1, 4) THEN 0 WHEN rule[3] >= 0 THEN rule[3] ELSE derived.walk_seconds(a, b, metres) END::INTEGER
FROM _ruled JOIN derived.places a ON a.stop_id = from_stop_id JOIN derived.places b ON b.stop_id = to_stop_id
WHERE rule[4] <> 3
UNION ALL
SELECT hash('end', from_run), hash('start', to_run), 0, 0 FROM derived.through_runs(runs);
