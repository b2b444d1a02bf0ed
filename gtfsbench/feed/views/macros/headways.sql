-- The time between departures. Repeated runs are left out.

-- When each run first leaves each place. `source` names a relation like departures_around, whose hub_id says which
-- stops count as one. Without direction_id, the next place and the terminus tell the directions apart.
-- Near repeats count as one run, or their gaps of no length would halve the mean.
CREATE MACRO derived.first_passes(source) AS TABLE
SELECT
    d.route_id, d.direction_id, d.hub_id, n.next_place_id, min(n.terminus) AS terminus,
    min(d.place_id) AS place_id, min(d.headsign) AS headsign, min(d.stop_sequence) AS stop_sequence,
    min(d.instant) AS instant, min(d.day_seconds) AS day_seconds, arg_min(d.in_window, d.instant) AS in_window,
    min(d.opens) AS opens, min(d.closes) AS closes
FROM query_table(source) d
LEFT JOIN (
    SELECT
        pattern, stop_sequence, stop_id, place_id, next_place_id,
        arg_max(place_id, stop_sequence) OVER (PARTITION BY pattern) AS terminus
    FROM derived.pattern_calls WHERE pattern IN (SELECT pattern FROM derived.trips WHERE direction_id IS NULL)
    QUALIFY next_place_id <> place_id
) n ON n.pattern = if(d.direction_id IS NULL, d.pattern, NULL) AND n.stop_sequence = d.stop_sequence
    AND n.stop_id = d.stop_id
LEFT JOIN derived.near_repeats x ON x.trip_id = d.trip_id AND x.run_seconds = d.run_start_seconds
GROUP BY
    d.route_id, d.direction_id, d.hub_id, n.next_place_id, d.date, coalesce(x.outline, hash(d.trip_id)),
    d.run_start_seconds;

-- Of the first passes in `passes`, those at the place that most of a direction's runs serve, since short workings do
-- not all start at the same place. Without direction_id, there is one such place on the way to each terminus.
CREATE MACRO derived.at_busiest_places(passes) AS TABLE
WITH _counted AS (
    SELECT
        route_id, direction_id, hub_id, next_place_id, count(*) AS runs, min(stop_sequence) AS stop_sequence,
        unnest(list(DISTINCT terminus)) AS terminus
    FROM query_table(passes) GROUP BY route_id, direction_id, hub_id, next_place_id
), _busiest AS (
    FROM _counted QUALIFY row_number() OVER (
        PARTITION BY route_id, direction_id, terminus ORDER BY runs DESC, stop_sequence, hub_id, next_place_id
    ) = 1
)
SELECT p.* FROM query_table(passes) p
SEMI JOIN _busiest b ON b.route_id = p.route_id AND b.hub_id = p.hub_id
    AND b.direction_id IS NOT DISTINCT FROM p.direction_id AND b.next_place_id IS NOT DISTINCT FROM p.next_place_id;

CREATE MACRO derived.headways_of(passes) AS TABLE
WITH _gaps AS (
    SELECT *, (instant - lag(instant) OVER (
        PARTITION BY route_id, direction_id, hub_id, next_place_id ORDER BY instant
    )) / 60 AS gap
    FROM query_table(passes) WHERE in_window
)
SELECT
    g.route_id, r.route_short_name, g.direction_id,
    string_agg(DISTINCT headsign, ' / ' ORDER BY headsign) AS headsign,
    min(g.place_id) AS place_id, arg_min(p.place_name, g.place_id) AS place_name, next_place_id, count(*) AS departures,
    derived.day_clock(min(day_seconds)) AS first_time, derived.day_clock(max(day_seconds)) AS last_time,
    avg(gap) AS mean_minutes, median(gap) AS median_minutes, min(gap) AS min_minutes, max(gap) AS max_minutes,
    greatest(max(gap), min(instant - opens) / 60, min(closes - instant) / 60) AS longest_wait_minutes
FROM _gaps g LEFT JOIN derived.routes r USING (route_id) LEFT JOIN derived.places p ON p.stop_id = g.place_id
GROUP BY g.route_id, r.route_short_name, g.direction_id, g.hub_id, next_place_id;

/*
macro = "headways"
meaning = """Minutes between departures at a place, for each route and direction. longest_wait_minutes also counts \
the wait from from_time and up to until_time."""
arguments = [
    { name = "place", kind = "place" },
    { name = "day", kind = "day" },
    { name = "from_time", kind = "time", default = "NULL" },
    { name = "until_time", kind = "time", default = "NULL" },
    { name = "route", kind = "route", default = "NULL" },
]
columns = """route_id, route_short_name, direction_id, headsign, place_id, place_name, next_place_id, departures, \
first_time, last_time, mean_minutes, median_minutes, min_minutes, max_minutes, longest_wait_minutes"""
*/
WITH _hours AS (
    SELECT $day AS day, $from_time AS from_seconds, $until_time AS until_seconds
), _chosen AS (
    FROM derived.departures_around('_hours')
    WHERE stop_id IN (SELECT unnest($place)) AND coalesce(route_id, '') IN (SELECT unnest($route))
), _passes AS (
    FROM derived.first_passes('_chosen')
)
FROM derived.headways_of('_passes')
ORDER BY route_short_name, route_id, direction_id, place_id, next_place_id;

/*
macro = "route_headways"
meaning = "Minutes between a route's runs in each direction, at the place that most of them serve."
arguments = [
    { name = "route", kind = "route" },
    { name = "day", kind = "day" },
    { name = "from_time", kind = "time", default = "NULL" },
    { name = "until_time", kind = "time", default = "NULL" },
]
columns = """route_id, route_short_name, direction_id, headsign, place_id, place_name, next_place_id, departures, \
first_time, last_time, mean_minutes, median_minutes, min_minutes, max_minutes, longest_wait_minutes"""
*/
WITH _hours AS (
    SELECT $day AS day, $from_time AS from_seconds, $until_time AS until_seconds
), _chosen AS (
    SELECT * REPLACE (place_id AS hub_id) FROM derived.departures_around('_hours')
    WHERE route_id IN (SELECT unnest($route))
), _passes AS (
    FROM derived.first_passes('_chosen')
), _busiest_passes AS (
    FROM derived.at_busiest_places('_passes')
)
FROM derived.headways_of('_busiest_passes')
ORDER BY route_short_name, route_id, direction_id, next_place_id;

/*
macro = "stop_frequency"
meaning = """Each stop's departures in some hours, all routes together. A stop is served every N minutes if \
longest_wait_minutes, which counts the window's edges, is at most N."""
arguments = [
    { name = "day", kind = "day" },
    { name = "from_time", kind = "time", default = "NULL" },
    { name = "until_time", kind = "time", default = "NULL" },
]
columns = """stop_id, stop_name, place_id, place_name, departures, longest_wait_minutes, mean_minutes, first_time, \
last_time, route_ids, stop_lat, stop_lon"""
*/
WITH _hours AS (
    SELECT $day AS day, $from_time AS from_seconds, $until_time AS until_seconds
), _gaps AS (
    SELECT
        stop_id, route_id, instant, day_seconds, opens, closes,
        (instant - lag(instant) OVER (PARTITION BY stop_id ORDER BY instant)) / 60 AS gap
    FROM derived.departures_around('_hours') WHERE in_window
), _stops AS (
    SELECT
        stop_id, count(*) AS departures,
        greatest(max(gap), min(instant - opens) / 60, min(closes - instant) / 60) AS longest_wait_minutes,
        avg(gap) AS mean_minutes, derived.day_clock(min(day_seconds)) AS first_time,
        derived.day_clock(max(day_seconds)) AS last_time, list_sort(list_distinct(list(route_id))) AS route_ids
    FROM _gaps GROUP BY stop_id
)
SELECT
    stop_id, p.stop_name, coalesce(p.place_id, stop_id) AS place_id, p.place_name, s.* EXCLUDE (stop_id),
    p.stop_lat, p.stop_lon
FROM _stops s LEFT JOIN derived.places p USING (stop_id)
ORDER BY longest_wait_minutes, departures DESC, stop_id;
