-- Summaries of the service for each route, pair of stops and sequence of stops.

-- Of a sorted list of minutes after midnight, those from one hour until another.
CREATE MACRO derived.in_hours(times, first_hour, end_hour) AS
    [minute FOR minute IN times IF minute >= 60 * first_hour AND minute < 60 * end_hour];

-- An aggregate of such lists: the mean gap between the times that lie in those hours.
CREATE MACRO derived.mean_gap(times, first_hour, end_hour) AS
    sum(derived.in_hours(times, first_hour, end_hour)[-1] - derived.in_hours(times, first_hour, end_hour)[1])
    / nullif(sum(greatest(len(derived.in_hours(times, first_hour, end_hour)) - 1, 0)), 0);

/*
macro = "route_summary"
meaning = """Each route's service on a day: runs, span, hours, kilometres, speed, peak vehicles, and mean minutes \
between runs in each period."""
arguments = [{ name = "day", kind = "day" }]
columns = """route_id, route_short_name, route_long_name, mode, runs, first_departure, last_departure, last_arrival, \
service_hours, service_km, speed_kmh, peak_vehicles, am_peak_minutes, midday_minutes, pm_peak_minutes, \
evening_minutes, longest_wait_minutes, repeats, unmeasured_runs, measured_by"""
*/
WITH _runs AS MATERIALIZED (
    SELECT *, route_id AS fleet, end_seconds AS free_seconds FROM derived.runs_on($day)
), _totals AS (
    SELECT
        r.route_id, r.route_short_name, r.route_long_name, r.mode, count(*) AS runs,
        main.clock_text(min(r.start_seconds)) AS first_departure, main.clock_text(max(r.start_seconds)) AS last_departure,
        main.clock_text(max(r.end_seconds)) AS last_arrival,
        sum(t.duration_seconds) / 3600 AS service_hours, sum(t.distance_km) AS service_km,
        sum(t.distance_km) FILTER (t.speed_kmh IS NOT NULL) * 3600
            / sum(t.duration_seconds) FILTER (t.speed_kmh IS NOT NULL) AS speed_kmh,
        count(*) FILTER (r.is_repeat) AS repeats,
        count(*) FILTER (t.distance_km IS NULL OR t.duration_seconds IS NULL) AS unmeasured_runs,
        string_agg(DISTINCT t.measured_by, ', ' ORDER BY t.measured_by) AS measured_by
    FROM _runs r JOIN derived.measured_trips('_runs') t USING (trip_id)
    GROUP BY r.route_id, r.route_short_name, r.route_long_name, r.mode
), _hours AS (
    SELECT $day AS day, NULL::INTEGER AS from_seconds, NULL::INTEGER AS until_seconds
), _departures AS (
    SELECT * REPLACE (place_id AS hub_id) FROM derived.departures_around('_hours')
), _passes AS (
    FROM derived.first_passes('_departures')
), _directions AS (
    SELECT route_id, list(day_seconds / 60 ORDER BY day_seconds) AS times FROM derived.at_busiest_places('_passes')
    GROUP BY route_id, direction_id, hub_id, next_place_id
), _headways AS (
    SELECT
        route_id, derived.mean_gap(times, 6, 9) AS am_peak_minutes, derived.mean_gap(times, 9, 15) AS midday_minutes,
        derived.mean_gap(times, 15, 19) AS pm_peak_minutes, derived.mean_gap(times, 19, 24) AS evening_minutes,
        max(list_max([edges[i + 1] - edges[i] FOR i IN range(1, len(edges))])) AS longest_wait_minutes
    FROM (SELECT *, [7 * 60.0] || derived.in_hours(times, 7, 19) || [19 * 60.0] AS edges FROM _directions)
    GROUP BY route_id
)
SELECT
    t.* EXCLUDE (repeats, unmeasured_runs, measured_by), v.peak_vehicles, h.* EXCLUDE (route_id),
    t.repeats, t.unmeasured_runs, t.measured_by
FROM _totals t LEFT JOIN _headways h USING (route_id)
LEFT JOIN (SELECT fleet, max(moving) AS peak_vehicles FROM derived.vehicle_counts('_runs') GROUP BY fleet) v
    ON v.fleet IS NOT DISTINCT FROM t.route_id
ORDER BY try_cast(t.route_short_name AS INTEGER), t.route_short_name, t.route_id;

-- How many times each trip runs on a typical weekday, Saturday and Sunday.
CREATE MACRO derived.typical_runs(trips) AS TABLE
WITH _days AS (
    SELECT kind, derived.typical_date(kind) AS date FROM unnest(['weekday', 'saturday', 'sunday']) _(kind)
)
SELECT
    trip_id, count(*) FILTER (kind = 'weekday') AS weekday_runs, count(*) FILTER (kind = 'saturday') AS saturday_runs,
    count(*) FILTER (kind = 'sunday') AS sunday_runs
FROM derived.journeys LEFT JOIN (derived.services_of('_days') JOIN _days USING (date)) USING (service_id)
WHERE trip_id IN (SELECT trip_id FROM query_table(trips))
GROUP BY trip_id;

/*
view = "segments"
meaning = """Each pair of stops that a trip serves one after the other, all routes together: its length, mean running \
time and speed, and runs on typical days."""
columns = """from_stop_id, from_stop_name, to_stop_id, to_stop_name, route_ids, trips, weekday_runs, saturday_runs, \
sunday_runs, distance_m, mean_seconds, speed_kmh"""
*/
WITH _steps AS (
    SELECT
        path, position, lag(stop_id) OVER along AS from_stop_id, stop_id AS to_stop_id, coalesce(
            metres - lag(metres) OVER along, if(lag(stop_lat) OVER along IS NULL, NULL, straight_step)
        ) AS metres
    FROM derived.path_calls('standard.trips') WINDOW along AS (PARTITION BY path ORDER BY position)
), _timed AS (
    SELECT
        trip_id, row_number() OVER along AS position, arrival_seconds - lag(departure_seconds) OVER along AS seconds
    FROM derived.timed_calls WINDOW along AS (PARTITION BY trip_id ORDER BY stop_sequence, departure_seconds, stop_id)
), _segments AS (
    SELECT
        from_stop_id, to_stop_id, list_sort(list(DISTINCT t.route_id)) AS route_ids, count(*) AS trips,
        sum(weekday_runs)::BIGINT AS weekday_runs, sum(saturday_runs)::BIGINT AS saturday_runs,
        sum(sunday_runs)::BIGINT AS sunday_runs, median(s.metres) AS distance_m,
        avg(c.seconds) FILTER (c.seconds >= 0) AS mean_seconds
    FROM _timed c JOIN derived.trips t USING (trip_id) JOIN derived.typical_runs('standard.trips') USING (trip_id)
    JOIN _steps s USING (path, position)
    WHERE from_stop_id <> to_stop_id
    GROUP BY from_stop_id, to_stop_id
)
SELECT
    from_stop_id, a.stop_name AS from_stop_name, to_stop_id, b.stop_name AS to_stop_name,
    s.* EXCLUDE (from_stop_id, to_stop_id), 3.6 * distance_m / nullif(mean_seconds, 0) AS speed_kmh
FROM _segments s
LEFT JOIN derived.places a ON a.stop_id = from_stop_id
LEFT JOIN derived.places b ON b.stop_id = to_stop_id;

/*
view = "patterns"
meaning = """Each distinct sequence of stops of a route and direction, where variant 1 has the most trips: its length, \
mean minutes, and runs on typical days."""
columns = """route_id, route_short_name, direction_id, variant, headsign, first_stop_name, last_stop_name, stops, \
trips, weekday_runs, saturday_runs, sunday_runs, distance_km, mean_minutes, stop_ids, trip_id"""
*/
WITH _patterns AS (
    SELECT
        route_id, direction_id, stop_ids, min(trip_id) AS trip_id,
        string_agg(DISTINCT trip_headsign, ' / ' ORDER BY trip_headsign) AS headsign, count(*) AS trips,
        sum(weekday_runs)::BIGINT AS weekday_runs, sum(saturday_runs)::BIGINT AS saturday_runs,
        sum(sunday_runs)::BIGINT AS sunday_runs, median(distance_km) AS distance_km,
        avg(duration_seconds) / 60 AS mean_minutes
    FROM derived.measured_trips('standard.trips')
    JOIN derived.pattern_stops USING (pattern) JOIN derived.typical_runs('standard.trips') USING (trip_id)
    GROUP BY route_id, direction_id, stop_ids
)
SELECT
    p.route_id, r.route_short_name, direction_id,
    row_number() OVER (PARTITION BY p.route_id, direction_id ORDER BY trips DESC, trip_id) AS variant, headsign,
    a.stop_name AS first_stop_name, b.stop_name AS last_stop_name, len(stop_ids) AS stops,
    trips, weekday_runs, saturday_runs, sunday_runs, distance_km, mean_minutes, stop_ids, trip_id
FROM _patterns p LEFT JOIN derived.routes r USING (route_id)
LEFT JOIN derived.places a ON a.stop_id = stop_ids[1]
LEFT JOIN derived.places b ON b.stop_id = stop_ids[-1]
ORDER BY p.route_id, direction_id, variant;
