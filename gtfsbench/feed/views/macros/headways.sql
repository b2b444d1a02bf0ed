-- The time between departures. Repeated runs are left out.

-- Whether one direction's departures cover the hours from `opens` to `closes`, so that their mean gap is a headway for
-- those hours. They do not if a gap, or the time before the first and after the last together, is longer than each of:
-- twice the mean gap, 45 minutes, and a quarter of the hours. Among a few departures no gap is twice the mean, so a gap
-- must also be within half the hours, or two hours. This is an aggregate, and only `gap` is in minutes.
CREATE MACRO derived.hours_are_covered(instant, gap, opens, closes) AS min(closes - opens) IS NULL
    OR greatest(60 * max(gap), min(instant - opens) + min(closes - instant))
        <= greatest(120 * avg(gap), 2700, min(closes - opens) / 4)
        AND coalesce(60 * max(gap), 0) <= greatest(7200, min(closes - opens) / 2);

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
    if(derived.hours_are_covered(instant, gap, opens, closes), avg(gap), NULL) AS mean_minutes,
    if(mean_minutes IS NULL, NULL, median(gap)) AS median_minutes, min(gap) AS min_minutes, max(gap) AS max_minutes,
    greatest(max(gap), min(instant - opens) / 60, min(closes - instant) / 60) AS longest_wait_minutes,
    derived.hours_are_covered(instant, gap, opens, closes) AS is_covered
FROM _gaps g LEFT JOIN derived.routes r USING (route_id) LEFT JOIN derived.places p ON p.stop_id = g.place_id
GROUP BY g.route_id, r.route_short_name, g.direction_id, g.hub_id, next_place_id;

/*
macro = "headways"
meaning = """Minutes between departures at a place, for each route and direction. longest_wait_minutes also counts \
the wait from from_time and up to until_time. The mean and median are null if service does not cover those hours."""
if_empty = "Nothing that riders may board leaves then."
arguments = [
    { name = "place", kind = "place" },
    { name = "day", kind = "day" },
    { name = "from_time", kind = "time", default = "NULL" },
    { name = "until_time", kind = "time", default = "NULL" },
    { name = "route", kind = "route", default = "NULL" },
]
columns = """route_id, route_short_name, direction_id, headsign, place_id, place_name, next_place_id, departures, \
first_time, last_time, mean_minutes, median_minutes, min_minutes, max_minutes, longest_wait_minutes, is_covered"""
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
if_empty = "Nothing that riders may board leaves then."
arguments = [
    { name = "route", kind = "route" },
    { name = "day", kind = "day" },
    { name = "from_time", kind = "time", default = "NULL" },
    { name = "until_time", kind = "time", default = "NULL" },
]
columns = """route_id, route_short_name, direction_id, headsign, place_id, place_name, next_place_id, departures, \
first_time, last_time, mean_minutes, median_minutes, min_minutes, max_minutes, longest_wait_minutes, is_covered"""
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

-- Sorts the ways through each stop into two directions, because direction_id means nothing across routes. `source`
-- names a relation like departures_around. A way `is_reverse` if it heads against the stop's busiest way.
CREATE MACRO derived.stop_directions(source) AS TABLE
WITH _ways AS (
    SELECT
        d.*, c.place_id, c.next_place_id, nullif(c.previous_place_id, c.next_place_id) AS from_place_id,
        sum(departures) OVER (PARTITION BY d.stop_id, c.previous_place_id, c.next_place_id) AS traffic
    FROM (
        SELECT stop_id, route_id, direction_id, pattern, stop_sequence, count(*) AS departures
        FROM query_table(source) GROUP BY stop_id, route_id, direction_id, pattern, stop_sequence
    ) d
    LEFT JOIN derived.pattern_calls c USING (pattern, stop_sequence)
), _headings AS (
    -- The heading is from the place before to the place after, so that a turn at the stop does not reverse it.
    SELECT w.*, if(coalesce(a.stop_lat, b.stop_lat) IS NULL, NULL, radians(derived.bearing(
        coalesce(a.stop_lat, here.stop_lat), coalesce(a.stop_lon, here.stop_lon),
        coalesce(b.stop_lat, here.stop_lat), coalesce(b.stop_lon, here.stop_lon)
    ))) AS heading
    FROM _ways w LEFT JOIN derived.places here ON here.stop_id = w.place_id
    LEFT JOIN derived.places a ON a.stop_id = w.from_place_id LEFT JOIN derived.places b ON b.stop_id = w.next_place_id
), _compared AS (
    -- Without positions, any other next place is taken to lie the other way.
    SELECT *, coalesce(
        cos(heading - first(heading) OVER busiest) < 0, next_place_id <> first(next_place_id) OVER busiest, false
    ) AS heads_back
    FROM _headings WINDOW busiest AS (PARTITION BY stop_id ORDER BY traffic DESC, next_place_id, from_place_id)
)
-- A route's own two directions are always kept apart, even where both leave a spur by the same road.
SELECT stop_id, route_id, direction_id, pattern, stop_sequence, heads_back <> coalesce(
    direction_id = 1 AND min(direction_id) OVER route = 0 AND min(heads_back) OVER route = max(heads_back) OVER route,
    false
) AS is_reverse
FROM _compared WINDOW route AS (PARTITION BY stop_id, route_id);

/*
macro = "stop_frequency"
meaning = """Each stop's departures in some hours, all routes together. Waits are those of its worse direction. A stop \
is served every N minutes if longest_wait_minutes, which counts the window's edges, is at most N."""
if_empty = "Nothing that riders may board leaves then."
arguments = [
    { name = "day", kind = "day" },
    { name = "from_time", kind = "time", default = "NULL" },
    { name = "until_time", kind = "time", default = "NULL" },
]
columns = """stop_id, stop_name, place_id, place_name, departures, longest_wait_minutes, mean_minutes, first_time, \
last_time, route_ids, stop_lat, stop_lon, directions, better_wait_minutes, is_covered"""
*/
WITH _hours AS (
    SELECT $day AS day, $from_time AS from_seconds, $until_time AS until_seconds
), _departures AS MATERIALIZED (
    SELECT stop_id, route_id, direction_id, pattern, stop_sequence, instant, day_seconds, opens, closes
    FROM derived.departures_around('_hours') WHERE in_window
), _gaps AS (
    SELECT
        d.*, w.is_reverse, (instant - lag(instant) OVER (PARTITION BY d.stop_id, w.is_reverse ORDER BY instant)) / 60 AS gap
    FROM _departures d JOIN derived.stop_directions('_departures') w
        ON w.pattern = d.pattern AND w.stop_sequence = d.stop_sequence AND w.route_id IS NOT DISTINCT FROM d.route_id
        AND w.direction_id IS NOT DISTINCT FROM d.direction_id
), _directions AS (
    SELECT
        stop_id, count(*) AS departures, avg(gap) AS mean_gap, list(DISTINCT route_id) AS route_ids,
        greatest(max(gap), min(instant - opens) / 60, min(closes - instant) / 60) AS longest_wait,
        min(day_seconds) AS earliest, max(day_seconds) AS latest,
        derived.hours_are_covered(instant, gap, opens, closes) AS covered
    FROM _gaps GROUP BY stop_id, is_reverse
)
SELECT
    stop_id, p.stop_name, coalesce(p.place_id, stop_id) AS place_id, p.place_name, sum(departures)::BIGINT AS departures,
    max(longest_wait) AS longest_wait_minutes, if(bool_and(covered), max(mean_gap), NULL) AS mean_minutes,
    derived.day_clock(min(earliest)) AS first_time, derived.day_clock(max(latest)) AS last_time,
    list_sort(list_distinct(flatten(list(route_ids)))) AS route_ids, p.stop_lat, p.stop_lon,
    count(*) AS directions, min(longest_wait) AS better_wait_minutes, bool_and(covered) AS is_covered
FROM _directions LEFT JOIN derived.places p USING (stop_id)
GROUP BY stop_id, p.stop_name, p.place_id, p.place_name, p.stop_lat, p.stop_lon
ORDER BY longest_wait_minutes, departures DESC, stop_id;
