-- Given the runs of each journey in order, where to board and leave each one so as to walk least. RAPTOR alone boards
-- a run wherever it first can, even at the end of a needless walk.
-- `found` names a relation of journey, search, runs, departure and arrival; `ends` one of search, is_origin, stop_id
-- (where a ride may start or end), end_stop_id, seconds and metres (of the walk between the two).
CREATE MACRO derived.journey_rides(found, ends, calls, links) AS TABLE
WITH RECURSIVE _ridden AS MATERIALIZED (
    SELECT r.journey, r.leg, c.*
    FROM (SELECT journey, unnest(runs) AS run, generate_subscripts(runs, 1) AS leg FROM query_table(found)) r
    JOIN query_table(calls) c USING (run)
), _boardings(journey, leg, position, metres, steps) AS (
    -- `steps` are the stops of the journey in turn, each with the walk that led to it or the run that did.
    SELECT f.journey, 1, b.position, e.metres, [
        {
            stop_id: e.end_stop_id, position: NULL::INTEGER, run: NULL::INTEGER, arrival: NULL::INTEGER,
            departure: b.departure - e.seconds
        },
        {stop_id: b.at_stop_id, position: b.position, run: NULL, arrival: b.departure, departure: b.departure}
    ]
    FROM query_table(found) f
    JOIN _ridden b ON b.journey = f.journey AND b.leg = 1
    JOIN query_table(ends) e ON e.search = f.search AND e.is_origin AND e.stop_id = b.stop_id
    WHERE b.departure - e.seconds >= f.departure
    UNION ALL
    SELECT p.journey, b.leg, b.position, p.metres + x.metres, p.steps || [
        {stop_id: a.at_stop_id, position: a.position, run: a.run, arrival: a.arrival, departure: a.arrival},
        {stop_id: b.at_stop_id, position: b.position, run: NULL, arrival: a.arrival + x.seconds, departure: b.departure}
    ]
    FROM _boardings p
    JOIN _ridden a ON a.journey = p.journey AND a.leg = p.leg AND a.position > p.position
    JOIN query_table(links) x ON x.from_node = a.node
    JOIN _ridden b ON b.journey = p.journey AND b.leg = p.leg + 1 AND b.node = x.to_node
    WHERE b.departure >= a.arrival + x.seconds
    QUALIFY row_number() OVER (
        PARTITION BY p.journey, b.position ORDER BY p.metres + x.metres, a.position, p.position DESC
    ) = 1
)
SELECT f.journey, p.metres + e.metres AS metres, p.steps || [
    {stop_id: a.at_stop_id, position: a.position, run: a.run, arrival: a.arrival, departure: a.arrival},
    {stop_id: e.end_stop_id, position: NULL, run: NULL, arrival: a.arrival + e.seconds, departure: NULL}
] AS steps
FROM query_table(found) f
JOIN _boardings p ON p.journey = f.journey AND p.leg = len(f.runs)
JOIN _ridden a ON a.journey = p.journey AND a.leg = p.leg AND a.position > p.position
JOIN query_table(ends) e ON e.search = f.search AND NOT e.is_origin AND e.stop_id = a.stop_id
WHERE a.arrival + e.seconds <= f.arrival
QUALIFY row_number() OVER (PARTITION BY f.journey ORDER BY p.metres + e.metres, a.position, p.position DESC) = 1;

-- The best journeys of many searches at once. `searches` names a relation of search, origin and destination (lists of
-- stops), depart_after and arrive_by. `scope` also has zone, max_rides and sign: 1 to arrive soonest, -1 to leave last.
-- A first pass finds the best time at one end for each number of rides, and a second, from there in the opposite
-- direction, the best time at the other.
CREATE MACRO derived.best_journeys(searches, scope) AS TABLE
WITH _w AS MATERIALIZED (
    FROM query_table(scope)
), _runs AS MATERIALIZED (
    FROM derived.window_runs('_w')
), _calls AS MATERIALIZED (
    FROM derived.window_calls('_runs', '_w')
), _ways AS MATERIALIZED (
    FROM derived.window_links('_calls', '_runs', '_w')
), _goals AS (
    -- In the time of the first pass, which runs backwards if `sign` is -1.
    SELECT
        q.search, q.origin, q.destination, w.sign, w.max_rides,
        if(w.sign = 1, q.depart_after, -q.arrive_by) AS start, if(w.sign = 1, q.arrive_by, -q.depart_after) AS deadline
    FROM query_table(searches) q, _w w
), _end_stops AS MATERIALIZED (
    SELECT search, true AS is_origin, unnest(origin) AS stop_id FROM _goals
    UNION ALL
    SELECT search, false, unnest(destination) FROM _goals
), _ends AS MATERIALIZED (
    SELECT e.search, e.is_origin, x.*, is_origin = ((SELECT sign FROM _w) = 1) AS is_start
    FROM _end_stops e JOIN derived.end_walks('_end_stops', '_w') x ON x.end_stop_id = e.stop_id
    QUALIFY row_number() OVER (PARTITION BY search, is_origin, x.stop_id ORDER BY seconds, metres, end_stop_id) = 1
), _on_foot AS (
    SELECT e.*, g.sign, g.start FROM _ends e JOIN _goals g USING (search)
    WHERE e.is_origin AND list_contains(g.destination, e.stop_id) AND g.start + e.seconds <= g.deadline
    QUALIFY row_number() OVER (PARTITION BY search ORDER BY e.seconds, e.stop_id) = 1
), _first_starts AS (
    SELECT search, e.stop_id, g.start + e.seconds AS seconds, g.deadline, g.max_rides
    FROM _goals g JOIN _ends e USING (search) WHERE e.is_start
), _first_pass AS (
    SELECT r.search, r.rides, min(r.seconds + e.seconds) AS seconds
    FROM derived.raptor('_calls', '_ways', '_first_starts', (SELECT sign FROM _w)) r
    JOIN _ends e ON e.search = r.search AND e.stop_id = r.stop_id AND NOT e.is_start
    GROUP BY ALL
    UNION ALL
    SELECT search, 0, start + seconds FROM _on_foot
), _optimal AS MATERIALIZED (
    -- Walking all the way and one ride both have no transfer, so only the better of them is kept.
    SELECT row_number() OVER (ORDER BY search, rides) AS journey, * FROM (
        SELECT p.*, g.start FROM _first_pass p JOIN _goals g USING (search)
        WHERE p.seconds <= g.deadline
        QUALIFY (p.seconds < min(p.seconds) OVER (
            PARTITION BY search ORDER BY rides ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )) IS NOT FALSE
    )
    QUALIFY rides = max(rides) OVER (PARTITION BY search, greatest(rides, 1))
), _second_starts AS (
    SELECT o.journey AS search, e.stop_id, e.seconds - o.seconds AS seconds, -o.start AS deadline, o.rides AS max_rides
    FROM _optimal o JOIN _ends e USING (search) WHERE NOT e.is_start AND o.rides > 0
), _second_pass AS MATERIALIZED (
    SELECT
        o.journey, o.search, if(w.sign = 1, list_reverse(r.runs), r.runs) AS runs,
        -if(w.sign = 1, r.seconds + e.seconds, o.seconds) AS departure,
        if(w.sign = 1, o.seconds, r.seconds + e.seconds) AS arrival
    FROM derived.raptor('_calls', '_ways', '_second_starts', (SELECT -sign FROM _w)) r
    JOIN _optimal o ON o.journey = r.search
    JOIN _ends e ON e.search = o.search AND e.stop_id = r.stop_id AND e.is_start, _w w
    QUALIFY row_number() OVER (PARTITION BY o.journey ORDER BY r.seconds + e.seconds, r.rides, e.metres, r.runs) = 1
), _paths AS (
    FROM derived.journey_rides('_second_pass', '_ends', '_calls', '_ways')
    UNION ALL
    SELECT o.journey, f.metres, [
        {stop_id: f.end_stop_id, position: NULL, run: NULL, arrival: NULL, departure: if(f.sign = 1, f.start, -o.seconds)},
        {stop_id: f.stop_id, position: NULL, run: NULL, arrival: if(f.sign = 1, o.seconds, -f.start), departure: NULL}
    ]
    FROM _optimal o JOIN _on_foot f USING (search) WHERE o.rides = 0
), _legs AS (
    SELECT
        p.journey, p.metres, p.leg, p.a.departure AS departure, p.b.arrival AS arrival,
        p.a.position AS from_sequence, p.b.position AS to_sequence,
        derived.clock_at(w.day, p.a.departure, w.zone, f.timezone) AS local_departure,
        derived.clock_at(w.day, p.b.arrival, w.zone, t.timezone) AS local_arrival,
        {
            mode: if(p.b.run IS NULL, 'walk', coalesce(o.mode, 'other')),
            route: coalesce(o.route_short_name, o.route_long_name, r.route_id),
            from_stop: f.stop_name, departs: local_departure::TIME::VARCHAR,
            to_stop: t.stop_name, arrives: local_arrival::TIME::VARCHAR,
            from_stop_id: f.stop_id, to_stop_id: t.stop_id, route_id: r.route_id, trip_id: r.trip_id
        } AS details
    FROM (
        SELECT journey, metres, unnest(steps[:-2]) AS a, unnest(steps[2:]) AS b, unnest(range(len(steps) - 1)) AS leg
        FROM _paths
    ) p
    JOIN derived.places f ON f.stop_id = p.a.stop_id
    JOIN derived.places t ON t.stop_id = p.b.stop_id
    LEFT JOIN _runs r ON r.run = p.b.run
    LEFT JOIN derived.routes o ON o.route_id = r.route_id, _w w
    WHERE p.b.run IS NOT NULL OR f.stop_id <> t.stop_id
)
SELECT
    o.search, derived.day_clock(min(l.departure)) AS departure_time,
    derived.day_clock(max(l.arrival)) AS arrival_time, (max(l.arrival) - min(l.departure)) / 60 AS minutes,
    greatest(o.rides - 1, 0) AS transfers, coalesce(string_agg(l.details.route, ', ' ORDER BY l.leg), 'walk') AS routes,
    round(l.metres)::INTEGER AS walk_m, list(l.details ORDER BY l.leg) AS legs,
    min(l.departure) AS departure_seconds, max(l.arrival) AS arrival_seconds,
    arg_min(l.local_departure, l.leg) AS local_departure, arg_max(l.local_arrival, l.leg) AS local_arrival,
    list({
        trip_id: l.details.trip_id, from_sequence: l.from_sequence, to_sequence: l.to_sequence, departure: l.departure,
        arrival: l.arrival, local_departure: l.local_departure, local_arrival: l.local_arrival
    } ORDER BY l.leg) FILTER (l.details.trip_id IS NOT NULL) AS rides
FROM _optimal o JOIN _legs l USING (journey)
GROUP BY o.search, o.rides, l.metres;

-- The `scope` of best_journeys for one search, which also has that search's columns. `asked` names a relation of one
-- row: origin, destination, day, after, before, max_transfers and max_walk_m.
CREATE MACRO derived.journey_scope(asked) AS TABLE
WITH _times AS (
    SELECT
        a.*, if(after IS NULL AND before IS NOT NULL, -1, 1) AS sign,
        derived.service_seconds(day, coalesce(after, 0), zone, derived.zone_of(origin)) AS after_seconds,
        derived.service_seconds(day, before, zone, derived.zone_of(destination)) AS before_seconds
    FROM (SELECT *, derived.feed_zone() AS zone FROM query_table(asked)) a
), _widest AS MATERIALIZED (
    SELECT
        origin, destination, day, day AS date, zone, sign, floor(max_transfers) + 1 AS max_rides, max_walk_m,
        if(sign = 1, after_seconds, least(0, before_seconds - 14400 - longest))::INTEGER AS opens,
        coalesce(before_seconds, greatest(100800, after_seconds + 14400, latest))::INTEGER AS closes
    FROM _times, (
        SELECT coalesce(max(end_seconds - start_seconds), 0) AS longest, max(end_seconds + shift) AS latest
        FROM derived.journeys
    )
), _direct AS (
    -- No journey is listed that is worse than a direct ride, so the best of those narrows the hours to search.
    SELECT min(x.arrival_seconds + j.shift) AS first_arrival, max(x.departure_seconds + j.shift) AS last_departure
    FROM derived.rides('_widest') x JOIN derived.journeys j USING (trip_id)
    JOIN derived.services_of('_widest') USING (service_id) JOIN _widest w ON w.zone = j.timezone
    WHERE NOT j.is_backward AND x.departure_seconds + j.shift >= w.opens AND x.arrival_seconds + j.shift <= w.closes
)
SELECT
    1 AS search, origin, destination, day, zone, sign, max_rides, max_walk_m,
    if(sign = 1, opens, coalesce(last_departure, opens))::INTEGER AS from_seconds,
    if(sign = 1, coalesce(first_arrival, closes), closes)::INTEGER AS until_seconds,
    from_seconds AS depart_after, until_seconds AS arrive_by
FROM _widest, _direct;

/*
macro = "journeys"
meaning = "The best journey between two places for each number of transfers, best first, with its legs."
if_empty = "No journey fits those times and limits."
arguments = [
    { name = "origin", kind = "place" },
    { name = "destination", kind = "place" },
    { name = "day", kind = "day" },
    { name = "depart_after", kind = "time", default = "NULL" },
    { name = "arrive_by", kind = "time", default = "NULL" },
    { name = "max_transfers", kind = "number", default = "NULL" },
    { name = "max_walk_m", kind = "number", default = "400" },
]
columns = """departure_time, arrival_time, minutes, transfers, routes, walk_m, legs, departure_seconds, \
arrival_seconds, local_departure, local_arrival"""
requires = [
    { that = "NOT list_has_any($origin, $destination)", error = "The origin and the destination are the same place." },
    { that = "$depart_after < $arrive_by", error = "arrive_by must be after depart_after. For a time in the night, write '25:00'." },
    { that = "coalesce($arrive_by, $depart_after) <= 604800", error = "A search covers a week at most: give a time up to '168:00'." },
    { that = "$max_transfers >= 0", error = "max_transfers must be 0 or more." },
    { that = "$max_walk_m BETWEEN 0 AND 2000", error = "max_walk_m must be from 0 to 2000 metres." },
]
*/
WITH _asked AS MATERIALIZED (
    SELECT
        $origin AS origin, $destination AS destination, $day AS day, $depart_after AS after, $arrive_by AS before,
        $max_transfers AS max_transfers, $max_walk_m AS max_walk_m
), _scope AS MATERIALIZED (
    FROM derived.journey_scope('_asked')
)
SELECT * EXCLUDE (search, rides) FROM derived.best_journeys('_scope', '_scope')
ORDER BY transfers DESC;
