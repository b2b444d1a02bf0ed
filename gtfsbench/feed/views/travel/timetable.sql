-- The rows of a printed timetable are one list of places in which every stopping pattern can be read from top to
-- bottom. Patterns are merged into it one by one, the longest first, each along its longest common subsequence.

-- That subsequence, as pairs [place in `stops`, place in `merged`], by Hunt and Szymanski's method: `chains[k + 1]` is
-- the common subsequence of length k that ends earliest in `merged`.
CREATE MACRO derived.common_stops(merged, stops) AS list_reduce(
    [
        [[pair]] FOR pair IN flatten([
            [[i, j] FOR j IN range(len(merged), 0, -1) IF merged[j] = stops[i]] FOR i IN range(1, len(stops) + 1)
        ])
    ],
    lambda chains, found: [
        if(
            k > 1 AND chains[k - 1][-1][2] < found[1][1][2] AND (found[1][1][2] < chains[k][-1][2]) IS NOT FALSE,
            chains[k - 1] || found[1], chains[k]
        )
        FOR k IN range(1, len(chains) + 1 + (chains[-1][-1][2] < found[1][1][2])::INTEGER)
    ],
    [[[0::BIGINT, 0]]]
)[-1][2:];

-- A stop that is not yet in the list goes just above the pattern's next one that is, or else at the end.
CREATE MACRO derived.merged_stops(merged, stops, pairs) AS [
    entry.place_id FOR entry IN list_sort(
        [{above: j, turn: len(stops) + 1, place_id: merged[j]} FOR j IN range(1, len(merged) + 1)] || [
            {
                above: coalesce([pair[2] FOR pair IN pairs IF pair[1] > i][1], len(merged) + 1),
                turn: i, place_id: stops[i]
            }
            FOR i IN range(1, len(stops) + 1) IF NOT list_contains([pair[1] FOR pair IN pairs], i)
        ]
    )
];

-- The row of each of a pattern's stops: found from the top, then pulled down towards its last, to leave fewest gaps.
CREATE MACRO derived.rows_of_stops(merged, stops) AS list_reduce(
    [[i] FOR i IN range(len(stops), 0, -1)],
    lambda below, i: [below[1] - list_position(list_reverse(merged[:below[1] - 1]), stops[i[1]])] || below,
    [1 + list_reduce(range(1, len(stops) + 1), lambda above, i: above + list_position(merged[above + 1:], stops[i]), 0::BIGINT)]
)[:-2];

/*
macro = "timetable"
meaning = "A route's printed timetable: each call of each run, where run is the column of the grid and position its row."
if_empty = "The route has no run with times on that day."
arguments = [
    { name = "route", kind = "route" },
    { name = "day", kind = "day" },
    { name = "direction", kind = "direction", default = "NULL" },
]
columns = """date, route_id, route, direction_id, run, position, trip_id, headsign, stop_id, stop_name, place_id, \
place_name, arrival_time, departure_time, local_time, is_estimated, can_board, can_alight, is_timepoint, \
trip_short_name, dwell_minutes, local_arrival"""

[[requires]]
that = """$direction IS NULL OR NOT EXISTS (
    SELECT 1 FROM derived.trips _trips WHERE list_contains($route, _trips.route_id)
    HAVING bool_and(_trips.direction_id IS NOT DISTINCT FROM 1 - $direction)
)"""
error = "No trip of that route has that direction_id. Leave the direction out to see the one that it has."
*/
WITH RECURSIVE _runs AS MATERIALIZED (
    SELECT
        r.route_id, r.direction_id, r.trip_id, r.date, r.headsign, t.timezone, t.trip_short_name,
        coalesce(r.route_short_name, r.route_long_name, r.route_id) AS route,
        coalesce(r.start_seconds - t.start_seconds, 0) AS shift
    FROM derived.runs_on($day) r JOIN derived.trips t USING (trip_id)
    WHERE r.is_boardable AND NOT r.is_repeat AND r.route_id IN (SELECT unnest($route))
), _calls AS MATERIALIZED (
    SELECT
        c.*, p.stop_lat, p.stop_lon, p.timezone AS stop_zone, coalesce(c.place_id, '') AS row_id,
        row_number() OVER (PARTITION BY c.trip_id ORDER BY c.stop_sequence, c.departure_seconds) AS turn
    FROM derived.timed_calls c LEFT JOIN derived.places p USING (stop_id)
    WHERE c.trip_id IN (SELECT trip_id FROM _runs)
), _trips AS (
    SELECT
        route_id, direction_id, trip_id, list(row_id ORDER BY turn) AS stops,
        arg_max(stop_lat, turn) - arg_min(stop_lat, turn) AS north,
        (arg_max(stop_lon, turn) - arg_min(stop_lon, turn)) * cos(radians(avg(stop_lat))) AS east
    FROM (SELECT DISTINCT route_id, direction_id, trip_id FROM _runs) JOIN _calls USING (trip_id)
    GROUP BY route_id, direction_id, trip_id
), _directed AS MATERIALIZED (
    -- A trip with no direction_id is given that of the route's longest trip if it heads the same way, else the other.
    FROM (
        SELECT route_id, trip_id, stops, coalesce(direction_id, if(
            north * first(north) OVER longest + east * first(east) OVER longest < 0,
            1 - coalesce(first(direction_id) OVER longest, 0), coalesce(first(direction_id) OVER longest, 0)
        )) AS direction_id
        FROM _trips
        WINDOW longest AS (PARTITION BY route_id ORDER BY _trips.direction_id IS NULL, len(stops) DESC, trip_id)
    )
    WHERE (direction_id = $direction) IS NOT FALSE
), _patterns AS MATERIALIZED (
    SELECT route_id, direction_id, stops, row_number() OVER (
        PARTITION BY route_id, direction_id ORDER BY len(stops) DESC, count(*) DESC, stops
    ) AS turn
    FROM _directed GROUP BY route_id, direction_id, stops
), _merged AS (
    SELECT route_id, direction_id, turn, stops AS places FROM _patterns WHERE turn = 1
    UNION ALL
    SELECT route_id, direction_id, turn, derived.merged_stops(places, stops, shared) FROM (
        SELECT p.*, m.places, derived.common_stops(m.places, p.stops) AS shared
        FROM _merged m JOIN _patterns p USING (route_id, direction_id) WHERE p.turn = m.turn + 1
    )
), _rows AS (
    SELECT route_id, direction_id, p.stops, derived.rows_of_stops(m.places, p.stops) AS numbers
    FROM _patterns p JOIN (
        SELECT route_id, direction_id, arg_max(places, turn) AS places FROM _merged GROUP BY ALL
    ) m USING (route_id, direction_id)
), _cells AS (
    SELECT
        d.route_id, d.direction_id, r.route, r.shift, r.date, r.timezone, r.trip_short_name, c.*,
        coalesce(c.stop_headsign, r.headsign) AS headsign,
        dense_rank() OVER (PARTITION BY d.route_id, d.direction_id ORDER BY n.numbers[c.turn]) AS position,
        c.departure_seconds + r.shift AS seconds,
        count(seconds) OVER (PARTITION BY d.route_id, d.direction_id, n.numbers[c.turn]) AS runs_here
    FROM _directed d JOIN _rows n USING (route_id, direction_id, stops)
    JOIN _runs r ON r.trip_id = d.trip_id JOIN _calls c ON c.trip_id = d.trip_id
), _offsets AS (
    -- Runs go from left to right by their time at the busiest row, or the time at which they would be there.
    SELECT *, median(seconds - busiest_seconds) OVER (PARTITION BY route_id, direction_id, position) AS usual_offset
    FROM (
        SELECT *, max(seconds) FILTER (position = busiest) OVER (PARTITION BY trip_id, shift) AS busiest_seconds
        FROM (
            SELECT *, first(position) OVER (PARTITION BY route_id, direction_id ORDER BY runs_here DESC, position) AS busiest
            FROM _cells
        )
    )
), _ordered AS (
    SELECT *, coalesce(busiest_seconds, avg(seconds - usual_offset) OVER run, min(seconds) OVER run) AS run_order
    FROM _offsets WINDOW run AS (PARTITION BY trip_id, shift)
)
SELECT
    date, route_id, route, direction_id,
    dense_rank() OVER (PARTITION BY route_id, direction_id ORDER BY run_order, trip_id, shift) AS run,
    position, trip_id, headsign, stop_id, stop_name, place_id, place_name,
    main.clock_text(arrival_seconds + shift) AS arrival_time, main.clock_text(seconds) AS departure_time,
    derived.clock_at(date, if(can_board, seconds, arrival_seconds + shift), timezone, stop_zone) AS local_time,
    is_estimated, can_board, can_alight, timepoint IS DISTINCT FROM 0 AS is_timepoint, trip_short_name,
    (departure_seconds - arrival_seconds) / 60 AS dwell_minutes,
    derived.clock_at(date, arrival_seconds + shift, timezone, stop_zone) AS local_arrival
FROM _ordered
ORDER BY route_id, direction_id, run, position;
