-- The earliest arrival at each place, for many searches at once. `searches` names a relation of search, origin (a list
-- of stops), depart_after and arrive_by. `scope` also has max_rides.
CREATE MACRO derived.earliest_arrivals(searches, scope) AS TABLE
WITH _w AS MATERIALIZED (
    FROM query_table(scope)
), _runs AS MATERIALIZED (
    FROM derived.window_runs('_w')
), _calls AS MATERIALIZED (
    FROM derived.window_calls('_runs', '_w')
), _ways AS MATERIALIZED (
    FROM derived.window_links('_calls', '_runs', '_w')
), _origins AS MATERIALIZED (
    SELECT *, unnest(origin) AS stop_id FROM query_table(searches)
), _starts AS MATERIALIZED (
    SELECT
        q.search, x.stop_id, q.depart_after + x.seconds AS seconds, q.arrive_by AS deadline,
        (SELECT max_rides FROM _w) AS max_rides
    FROM _origins q JOIN derived.end_walks('_origins', '_w') x ON x.end_stop_id = q.stop_id
), _alighted AS MATERIALIZED (
    FROM derived.raptor('_calls', '_ways', '_starts', 1)
), _arrivals AS (
    SELECT r.search, x.stop_id, r.seconds + x.seconds AS seconds, r.rides - 1 AS transfers
    FROM _alighted r JOIN derived.end_walks('_alighted', '_w') x ON x.end_stop_id = r.stop_id
    UNION ALL
    SELECT search, stop_id, seconds, 0 FROM _starts
)
SELECT search, p.place_id, a.seconds, a.transfers
FROM _arrivals a JOIN derived.places p USING (stop_id) JOIN query_table(searches) q USING (search)
WHERE a.seconds <= q.arrive_by
QUALIFY row_number() OVER (PARTITION BY search, p.place_id ORDER BY a.seconds, a.transfers) = 1;

/*
macro = "reachable"
meaning = "The places that can be reached within some minutes of leaving, with transfers and short walks, soonest first."
arguments = [
    { name = "origin", kind = "place" },
    { name = "day", kind = "day" },
    { name = "time", kind = "time" },
    { name = "minutes", kind = "number" },
    { name = "max_transfers", kind = "number", default = "NULL" },
    { name = "max_walk_m", kind = "number", default = "400" },
]
columns = "place_id, place_name, arrival_time, minutes, transfers, stop_lat, stop_lon, arrival_seconds, local_arrival"
requires = [
    { that = "coalesce($time <= 604800, false)", error = "Give the time of leaving, such as '07:30'." },
    { that = "coalesce($minutes BETWEEN 0 AND 10080, false)", error = "minutes must be from 0 to 10080, a week." },
    { that = "$max_transfers >= 0", error = "max_transfers must be 0 or more." },
    { that = "$max_walk_m BETWEEN 0 AND 2000", error = "max_walk_m must be from 0 to 2000 metres." },
]
*/
WITH _asked AS MATERIALIZED (
    SELECT
        $origin AS from_stops, $day AS date, $time AS after, $minutes AS allowed, $max_transfers AS most,
        $max_walk_m AS metres, derived.feed_zone() AS zone, derived.zone_of($origin) AS from_zone
), _scope AS MATERIALIZED (
    SELECT
        date AS day, zone, floor(most) + 1 AS max_rides, least(metres, 2000) AS max_walk_m, from_stops,
        derived.service_seconds(date, least(after, 604800), zone, from_zone) AS from_seconds,
        (from_seconds + floor(least(allowed, 10080) * 60))::INTEGER AS until_seconds
    FROM _asked
), _search AS (
    SELECT 1 AS search, from_stops AS origin, from_seconds AS depart_after, until_seconds AS arrive_by FROM _scope
)
SELECT
    p.place_id, p.place_name, derived.day_clock(a.seconds) AS arrival_time,
    (a.seconds - w.from_seconds) / 60 AS minutes, a.transfers, p.stop_lat, p.stop_lon, a.seconds AS arrival_seconds,
    derived.clock_at(w.day, a.seconds, w.zone, p.timezone) AS local_arrival
FROM derived.earliest_arrivals('_search', '_scope') a JOIN derived.places p ON p.stop_id = a.place_id, _scope w
ORDER BY a.seconds, p.place_id;
