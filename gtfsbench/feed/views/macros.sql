-- The table macros that answer a planner's questions. Their WITH clauses are named with a leading underscore, and
-- tables with their schema, so that neither can be confused with those of the query that calls them.

CREATE MACRO departures_at(place, day, route := NULL) AS TABLE
FROM (
    SELECT d.* FROM main.departures d
    WHERE d.date = derived.day_meant(day)
        AND d.stop_id IN (SELECT unnest(stop_ids) FROM derived.stops_meant(place))
        AND coalesce(d.route_id, '') IN (SELECT unnest(route_ids) FROM derived.routes_meant(route))
    UNION ALL BY NAME FROM derived.check_place(place)
    UNION ALL BY NAME FROM derived.check_route(route)
    UNION ALL BY NAME FROM derived.check_day(day)
)
ORDER BY departure_seconds, route_id, trip_id, stop_sequence;

-- `source` names a relation of departures. Without direction_id, the next place tells the directions apart.
CREATE MACRO derived.headways_of(source, from_time, until_time) AS TABLE
WITH _once AS (
    SELECT
        d.route_id, d.route_short_name, d.direction_id, d.place_id, d.place_name,
        if(d.direction_id IS NULL, n.next_place_id, NULL) AS next_place_id,
        min(d.headsign) AS headsign, min(d.departure_seconds) AS seconds, min(d.stop_sequence) AS stop_sequence,
        min(if(d.direction_id IS NULL, e.place_id, NULL)) AS terminus
    FROM query_table(source) d
    JOIN derived.trips t USING (trip_id)
    JOIN (SELECT pattern, arg_max(place_id, stop_sequence) AS place_id FROM derived.pattern_calls GROUP BY pattern) e
        USING (pattern)
    LEFT JOIN derived.pattern_calls n ON n.pattern = t.pattern AND n.stop_sequence = d.stop_sequence
        AND n.stop_id = d.stop_id AND n.next_place_id <> n.place_id
    GROUP BY 1, 2, 3, 4, 5, 6, d.trip_id, d.run_start_seconds
), _gaps AS (
    SELECT *, (seconds - lag(seconds) OVER (
        PARTITION BY route_id, direction_id, place_id, next_place_id ORDER BY seconds
    )) / 60 AS gap
    FROM _once
    WHERE seconds >= coalesce(main.clock_seconds(from_time), 0)
        AND (seconds < main.clock_seconds(until_time)) IS NOT FALSE
)
SELECT
    route_id, route_short_name, direction_id, string_agg(DISTINCT headsign, ' / ' ORDER BY headsign) AS headsign,
    place_id, place_name, next_place_id, count(*) AS departures,
    main.clock_text(min(seconds)) AS first_time, main.clock_text(max(seconds)) AS last_time,
    avg(gap) AS mean_minutes, median(gap) AS median_minutes, min(gap) AS min_minutes, max(gap) AS max_minutes,
    min(stop_sequence) AS stop_sequence, list(DISTINCT terminus) AS termini
FROM _gaps
GROUP BY route_id, route_short_name, direction_id, place_id, place_name, next_place_id;

CREATE MACRO derived.check_hours(from_time, until_time) AS TABLE
FROM derived.check_that(
    coalesce(main.clock_seconds(from_time), 0) < main.clock_seconds(until_time),
    'until_time must be after from_time. For one in the night, write ''25:00''.'
);

CREATE MACRO headways(place, day, from_time := NULL, until_time := NULL, route := NULL) AS TABLE
WITH _chosen AS (FROM main.departures_at(place, day, route))
FROM (
    SELECT * EXCLUDE (stop_sequence, termini) FROM derived.headways_of('_chosen', from_time, until_time)
    UNION ALL BY NAME FROM derived.check_place(place)
    UNION ALL BY NAME FROM derived.check_route(route)
    UNION ALL BY NAME FROM derived.check_day(day)
    UNION ALL BY NAME FROM derived.check_hours(from_time, until_time)
)
ORDER BY route_short_name, route_id, direction_id, place_id, next_place_id;

-- Measured where most of a direction's runs call, since short workings do not all start at the same place. Without
-- direction_id, it is measured on the way to each terminus.
CREATE MACRO route_headways(route, day, from_time := NULL, until_time := NULL) AS TABLE
WITH _chosen AS (
    SELECT d.* FROM main.departures d
    WHERE d.date = derived.day_meant(day) AND d.route_id IN (SELECT unnest(route_ids) FROM derived.routes_meant(route))
), _busiest AS (
    FROM (SELECT *, unnest(termini) AS terminus FROM derived.headways_of('_chosen', NULL, NULL))
    QUALIFY row_number() OVER (
        PARTITION BY route_id, direction_id, terminus ORDER BY departures DESC, stop_sequence, place_id, next_place_id
    ) = 1
)
FROM (
    SELECT h.* EXCLUDE (stop_sequence, termini) FROM derived.headways_of('_chosen', from_time, until_time) h
    SEMI JOIN _busiest b ON (b.route_id, b.place_id) = (h.route_id, h.place_id)
        AND b.direction_id IS NOT DISTINCT FROM h.direction_id AND b.next_place_id IS NOT DISTINCT FROM h.next_place_id
    UNION ALL BY NAME FROM derived.check_route(route)
    UNION ALL BY NAME FROM derived.check_day(day)
    UNION ALL BY NAME FROM derived.check_hours(from_time, until_time)
)
ORDER BY route_short_name, route_id, direction_id, next_place_id;

-- For each trip, whatever its dates, the shortest ride from one place to the other.
CREATE MACRO derived.rides(origin, destination) AS TABLE
SELECT
    a.trip_id, a.stop_headsign, a.stop_id AS from_stop_id, b.stop_id AS to_stop_id,
    a.stop_sequence AS from_sequence, b.stop_sequence AS to_sequence, a.departure_seconds, b.arrival_seconds,
    a.is_estimated OR b.is_estimated AS is_estimated
FROM derived.timed_calls a JOIN derived.timed_calls b ON b.trip_id = a.trip_id AND b.stop_sequence > a.stop_sequence
WHERE a.can_board AND a.stop_id IN (SELECT unnest(stop_ids) FROM derived.stops_meant(origin))
    AND b.can_alight AND b.stop_id IN (SELECT unnest(stop_ids) FROM derived.stops_meant(destination))
QUALIFY row_number() OVER (
    PARTITION BY a.trip_id ORDER BY b.arrival_seconds - a.departure_seconds, b.stop_sequence, a.stop_sequence DESC
) = 1;

CREATE MACRO direct_trips(origin, destination, day) AS TABLE
FROM (
    SELECT
        j.trip_id, j.route_id, r.route_short_name, coalesce(x.stop_headsign, j.trip_headsign) AS headsign,
        x.from_stop_id, x.to_stop_id,
        main.clock_text(x.departure_seconds + j.shift) AS departure_time,
        main.clock_text(x.arrival_seconds + j.shift) AS arrival_time,
        (x.arrival_seconds - x.departure_seconds) / 60 AS minutes,
        x.departure_seconds + j.shift AS departure_seconds, x.arrival_seconds + j.shift AS arrival_seconds,
        x.is_estimated, j.is_frequency_based
    FROM derived.rides(origin, destination) x
    JOIN derived.journeys j USING (trip_id)
    JOIN main.service_dates d USING (service_id)
    LEFT JOIN derived.routes r USING (route_id)
    WHERE d.date = derived.day_meant(day)
    UNION ALL BY NAME FROM derived.check_place(origin)
    UNION ALL BY NAME FROM derived.check_place(destination)
    UNION ALL BY NAME FROM derived.check_day(day)
)
ORDER BY departure_seconds, arrival_seconds, trip_id;

CREATE MACRO stops_near(lat, lon, metres := 500) AS TABLE
SELECT * EXCLUDE (route_id) FROM (
    SELECT
        stop_id, stop_name, place_id, place_name, stop_lat, stop_lon,
        main.metres_between(lat, lon, stop_lat, stop_lon) AS distance_m
    FROM derived.places WHERE location_type = 0 AND distance_m <= metres
    UNION ALL BY NAME FROM derived.check_that(
        abs(lat) <= 90 AND abs(lon) <= 180, 'Give the latitude, then the longitude, in degrees.'
    )
)
ORDER BY distance_m, stop_id;

CREATE MACRO blocks(day) AS TABLE
SELECT * EXCLUDE (route_id) FROM (
    SELECT
        block_id, count(*) AS runs, list(DISTINCT route_id ORDER BY route_id) AS route_ids,
        main.clock_text(min(start_seconds)) AS start_time, main.clock_text(max(end_seconds)) AS end_time,
        min(start_seconds) AS start_seconds, max(end_seconds) AS end_seconds,
        sum(end_seconds - start_seconds)::BIGINT AS running_seconds
    FROM main.runs WHERE date = derived.day_meant(day) AND block_id IS NOT NULL GROUP BY block_id
    UNION ALL BY NAME FROM derived.check_day(day)
    UNION ALL BY NAME FROM derived.check_that(
        (SELECT count(block_id) > 0 FROM derived.trips), 'Blocks are not in this feed: no trip has a block_id.'
    )
)
ORDER BY start_seconds, block_id;

-- A run that ends as another starts does not overlap it. A vehicle waits between the runs of its block if the gap is an
-- hour at most, and otherwise is taken to be off the road.
CREATE MACRO peak_vehicles(day, route := NULL) AS TABLE
WITH _runs AS (
    SELECT
        start_seconds, end_seconds, block_id IS NULL AS has_no_block,
        if(has_no_block, NULL, lead(start_seconds) OVER (
            PARTITION BY block_id ORDER BY start_seconds, end_seconds
        )) AS next_seconds,
        if(next_seconds - end_seconds BETWEEN 0 AND 3600, next_seconds, end_seconds) AS free_seconds
    FROM main.runs
    WHERE date = derived.day_meant(day) AND end_seconds >= start_seconds
        AND coalesce(route_id, '') IN (SELECT unnest(route_ids) FROM derived.routes_meant(route))
), _levels AS (
    SELECT
        seconds,
        sum(sum(moves)) OVER (ORDER BY seconds)::BIGINT AS moving,
        sum(sum(holds)) OVER (ORDER BY seconds)::BIGINT AS held
    FROM (
        SELECT
            unnest([start_seconds, end_seconds, free_seconds]) AS seconds,
            unnest([1, -1, 0]) AS moves, unnest([1, 0, -1]) AS holds
        FROM _runs
    )
    GROUP BY seconds
)
SELECT * EXCLUDE (route_id) FROM (
    SELECT
        max(moving) AS vehicles, main.clock_text(arg_max(seconds, (moving, -seconds))) AS peak_time,
        if((SELECT bool_and(has_no_block) FROM _runs), NULL, max(held)) AS with_layovers,
        (SELECT count(*) FROM _runs WHERE has_no_block) AS runs_without_block
    FROM _levels HAVING count(*) > 0
    UNION ALL BY NAME FROM derived.check_that(
        (SELECT count(start_seconds) > 0 FROM derived.trips), 'Times are not in this feed: no trip has any.'
    )
    UNION ALL BY NAME FROM derived.check_route(route)
    UNION ALL BY NAME FROM derived.check_day(day)
);

-- `position` follows the pattern that most of the direction's trips take, and is null for a stop that is off it.
CREATE MACRO route_stops(route) AS TABLE
WITH _patterns AS (
    SELECT route_id, direction_id, pattern, count(*) AS trips, row_number() OVER (
        PARTITION BY route_id, direction_id ORDER BY count(*) DESC, min(trip_id)
    ) = 1 AS is_usual
    FROM derived.trips
    WHERE pattern IS NOT NULL AND route_id IN (SELECT unnest(route_ids) FROM derived.routes_meant(route))
    GROUP BY route_id, direction_id, pattern
), _visits AS (
    SELECT pattern, stop_id, dense_rank() OVER (PARTITION BY pattern ORDER BY min(stop_sequence)) AS position
    FROM derived.pattern_calls WHERE pattern IN (SELECT pattern FROM _patterns) GROUP BY pattern, stop_id
)
FROM (
    SELECT
        route_id, direction_id, min(position) FILTER (is_usual) AS position,
        stop_id, stop_name, place_id, stop_lat, stop_lon, sum(trips)::BIGINT AS trips
    FROM _patterns JOIN _visits USING (pattern) JOIN derived.places USING (stop_id) GROUP BY ALL
    UNION ALL BY NAME FROM derived.check_route(route)
)
ORDER BY route_id, direction_id, position, stop_id;

CREATE MACRO route_shapes(route) AS TABLE
FROM (
    SELECT DISTINCT route_id, shape_id, shape_pt_sequence, shape_pt_lat, shape_pt_lon
    FROM main.shapes JOIN (
        SELECT DISTINCT route_id, shape_id FROM derived.trips
        WHERE route_id IN (SELECT unnest(route_ids) FROM derived.routes_meant(route))
    ) USING (shape_id)
    UNION ALL BY NAME FROM derived.check_route(route)
    UNION ALL BY NAME FROM derived.check_that(
        (SELECT count(*) > 0 FROM main.shapes), 'Shapes are not in this feed. route_stops gives the stops of a route.'
    )
)
ORDER BY route_id, shape_id, shape_pt_sequence;
