-- Summaries of the service for each route, pair of stops and sequence of stops.

/*
macro = "route_summary"
meaning = """Each route's service on a day: runs, span, hours, kilometres, speed, peak vehicles, and the worse \
direction's mean minutes between runs in each period that it covers. Duplicates (repeats) and empty_runs are counted apart."""
if_empty = "Nothing runs on that day."
arguments = [{ name = "day", kind = "day" }]
columns = """route_id, route_short_name, route_long_name, mode, runs, first_departure, last_departure, last_arrival, \
service_hours, service_km, speed_kmh, peak_vehicles, am_peak_minutes, midday_minutes, pm_peak_minutes, \
evening_minutes, longest_wait_minutes, repeats, unmeasured_runs, measured_by, empty_runs"""
*/
WITH _all_runs AS MATERIALIZED (
    FROM derived.runs_on($day)
), _runs AS MATERIALIZED (
    SELECT *, route_id AS fleet, end_seconds AS free_seconds FROM _all_runs WHERE is_counted
), _counts AS (
    SELECT
        route_id, route_short_name, route_long_name, mode, count(*) FILTER (is_counted) AS runs,
        count(*) FILTER (is_duplicate) AS repeats, count(*) FILTER (NOT is_boardable) AS empty_runs
    FROM _all_runs GROUP BY route_id, route_short_name, route_long_name, mode
), _totals AS (
    SELECT
        r.route_id,
        main.clock_text(min(r.start_seconds)) AS first_departure, main.clock_text(max(r.start_seconds)) AS last_departure,
        main.clock_text(max(r.end_seconds)) AS last_arrival,
        sum(t.duration_seconds) / 3600 AS service_hours, sum(t.distance_km) AS service_km,
        sum(t.distance_km) FILTER (t.speed_kmh IS NOT NULL) * 3600
            / sum(t.duration_seconds) FILTER (t.speed_kmh IS NOT NULL) AS speed_kmh,
        count(*) FILTER (t.distance_km IS NULL OR t.duration_seconds IS NULL) AS unmeasured_runs,
        string_agg(DISTINCT t.measured_by, ', ' ORDER BY t.measured_by) AS measured_by
    FROM _runs r JOIN derived.measured_trips('_runs') t USING (trip_id)
    GROUP BY r.route_id
), _hours AS (
    SELECT $day AS day, NULL::INTEGER AS from_seconds, NULL::INTEGER AS until_seconds
), _departures AS (
    SELECT * REPLACE (place_id AS hub_id) FROM derived.departures_around('_hours')
), _passes AS (
    FROM derived.first_passes('_departures')
), _gaps AS (
    -- A row for each period and pass. One outside the period is kept with a null time, so that its direction counts.
    SELECT
        route_id, direction_id, hub_id, next_place_id, period, 3600 * first_hour AS starts, 3600 * end_hour AS ends,
        if(day_seconds >= starts AND day_seconds < ends, day_seconds, NULL) AS seconds,
        (seconds - lag(seconds) OVER (
            PARTITION BY route_id, direction_id, hub_id, next_place_id, period ORDER BY day_seconds
        )) / 60 AS gap
    FROM derived.at_busiest_places('_passes'), (
        VALUES ('am', 6, 9), ('midday', 9, 15), ('pm', 15, 19), ('evening', 19, 24), ('daytime', 7, 19)
    ) _(period, first_hour, end_hour)
), _periods AS (
    SELECT route_id, period, if(bool_and(is_covered) FILTER (passes > 0), max(mean_gap), NULL) AS headway, max(wait) AS wait
    FROM (
        SELECT
            route_id, period, count(seconds) AS passes, avg(gap) AS mean_gap,
            derived.hours_are_covered(seconds, gap, starts, ends) AS is_covered,
            coalesce(greatest(max(gap), min(seconds - starts) / 60, min(ends - seconds) / 60), min(ends - starts) / 60) AS wait
        FROM _gaps GROUP BY route_id, direction_id, hub_id, next_place_id, period
    )
    GROUP BY route_id, period
), _headways AS (
    SELECT
        route_id, max(headway) FILTER (period = 'am') AS am_peak_minutes,
        max(headway) FILTER (period = 'midday') AS midday_minutes, max(headway) FILTER (period = 'pm') AS pm_peak_minutes,
        max(headway) FILTER (period = 'evening') AS evening_minutes,
        max(wait) FILTER (period = 'daytime') AS longest_wait_minutes
    FROM _periods GROUP BY route_id
)
SELECT
    c.* EXCLUDE (repeats, empty_runs), t.* EXCLUDE (route_id, unmeasured_runs, measured_by), v.peak_vehicles,
    h.* EXCLUDE (route_id), c.repeats, coalesce(t.unmeasured_runs, 0) AS unmeasured_runs, t.measured_by, c.empty_runs
FROM _counts c
LEFT JOIN _totals t ON t.route_id IS NOT DISTINCT FROM c.route_id
LEFT JOIN _headways h ON h.route_id = c.route_id
LEFT JOIN (SELECT fleet, max(moving) AS peak_vehicles FROM derived.vehicle_counts('_runs') GROUP BY fleet) v
    ON v.fleet IS NOT DISTINCT FROM c.route_id
ORDER BY try_cast(c.route_short_name AS INTEGER), c.route_short_name, c.route_id;

-- How many times each trip runs on the dates in the relation named `days`, where each date stands for `dates` of them
-- and has a `label` to add up by. `runs` leaves out `repeats` (duplicates) and `empty_runs`.
CREATE MACRO derived.trip_runs(days) AS TABLE
WITH _services AS MATERIALIZED (
    FROM derived.services_of(days)
), _scheduled AS (
    SELECT trip_id, label, is_boardable, sum(dates) AS runs FROM derived.journeys JOIN (
        SELECT service_id, label, sum(dates) AS dates FROM _services JOIN query_table(days) USING (date) GROUP BY ALL
    ) USING (service_id)
    GROUP BY trip_id, label, is_boardable
), _duplicates AS (
    SELECT trip_id, label, sum(dates) AS runs
    FROM derived.repeats_of('_services') JOIN _services USING (date, service_id) JOIN query_table(days) USING (date)
    WHERE is_duplicate GROUP BY trip_id, label
)
SELECT
    trip_id, label, coalesce(x.runs, 0) AS repeats, if(is_boardable, 0, s.runs) AS empty_runs,
    s.runs - repeats - empty_runs AS runs
FROM _scheduled s LEFT JOIN _duplicates x USING (trip_id, label);

/*
macro = "route_totals"
meaning = "Each route's runs, hours and kilometres over all the feed's dates, or from one day to another, both included."
if_empty = "Nothing runs on those dates."
arguments = [{ name = "from_day", kind = "day", default = "NULL" }, { name = "until_day", kind = "day", default = "NULL" }]
columns = """route_id, route_short_name, route_long_name, mode, runs, service_hours, service_km, repeats, empty_runs, \
unmeasured_runs"""
requires = [{ that = "$from_day <= $until_day", error = "until_day must not be before from_day." }]
*/
WITH _days AS MATERIALIZED (
    -- A group's dates are a week apart, so those within the range are counted without being listed.
    SELECT date, 1 AS label, floor((least(last_date, until_day) - date) / 7)::BIGINT
        - ceil((greatest(date, from_day) - date) / 7)::BIGINT + 1 AS dates
    FROM derived.date_groups, (SELECT $from_day AS from_day, $until_day AS until_day)
), _within AS MATERIALIZED (
    FROM _days WHERE dates > 0
), _trips AS MATERIALIZED (
    FROM derived.trip_runs('_within')
)
SELECT
    route_id, r.route_short_name, r.route_long_name, r.mode, sum(runs)::BIGINT AS runs,
    sum(runs * duration_seconds) / 3600 AS service_hours, sum(runs * distance_km) AS service_km,
    sum(repeats)::BIGINT AS repeats, sum(empty_runs)::BIGINT AS empty_runs,
    sum(if(distance_km IS NULL OR duration_seconds IS NULL, runs, 0))::BIGINT AS unmeasured_runs
FROM _trips JOIN derived.measured_trips('_trips') USING (trip_id) LEFT JOIN derived.routes r USING (route_id)
GROUP BY route_id, r.route_short_name, r.route_long_name, r.mode
ORDER BY try_cast(r.route_short_name AS INTEGER), r.route_short_name, route_id;

-- How many times each trip runs on a typical weekday, Saturday and Sunday.
CREATE VIEW derived.typical_runs WITH (DEFER_BINDING) AS
WITH _days AS (
    SELECT label, derived.typical_date(label) AS date, 1 AS dates FROM unnest(['weekday', 'saturday', 'sunday']) _(label)
)
SELECT
    trip_id, sum(if(label = 'weekday', runs, 0)) AS weekday_runs, sum(if(label = 'saturday', runs, 0)) AS saturday_runs,
    sum(if(label = 'sunday', runs, 0)) AS sunday_runs
FROM derived.trips LEFT JOIN derived.trip_runs('_days') USING (trip_id)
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
    FROM _timed c JOIN derived.trips t USING (trip_id) JOIN derived.typical_runs USING (trip_id)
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
    JOIN derived.pattern_stops USING (pattern) JOIN derived.typical_runs USING (trip_id)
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
