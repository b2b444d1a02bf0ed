-- What the templates of gtfs-everyday draw their values from. It builds on queries/draws.sql.

-- Names that a rider could give with no doubt about the place: one stop, one station, or bays that lie close together.
CREATE TEMP TABLE clear_places AS
WITH route_names AS (SELECT lower(unnest([route_short_name, route_long_name])) AS name FROM routes)
SELECT min(place_name) AS place_name, bool_and(place_id NOT IN (FROM unsure_places)) AS stop_timed
FROM places p
WHERE location_type IN (0, 1) AND place_name IS NOT NULL
GROUP BY lower(place_name)
HAVING count(DISTINCT place_name) = 1 AND min(length(place_name)) BETWEEN 3 AND 60
    AND (
        count(DISTINCT place_id) = 1
        OR metres_between(min(p.stop_lat), min(p.stop_lon), max(p.stop_lat), max(p.stop_lon)) < 150
    )
    AND lower(min(place_name)) NOT IN (SELECT name FROM route_names WHERE name IS NOT NULL);

CREATE TEMP TABLE everyday AS
WITH rides AS (
    SELECT
        d.route_id, d.date, d.other_date, d.route_timed, d.feed_timed, t.trip_headsign AS headsign,
        d.route_short_name, d.route_long_name,
        coalesce(d.route_short_name, d.route_long_name) IS NOT NULL AS is_named,
        a.place_name AS stop, a.stop_timed, nullif(b.place_name, a.place_name) AS other, b.stop_timed AS other_timed,
        -- Small hours are left out, since people do not say which service day they mean.
        if(clock_seconds(d.time) BETWEEN 5 * 3600 AND 20 * 3600, d.time, NULL) AS time,
        clock_text(clock_seconds(d.time) + 3600 * (2 + luck(d.trip_id) % 2)) AS until,
        concat(d.trip_id, '/', d.date, '/', d.stop_id, '/', d.to_stop_id) AS key
    FROM draws d
    JOIN trips t USING (trip_id)
    LEFT JOIN places here ON here.stop_id = d.stop_id
    LEFT JOIN clear_places a ON a.place_name = here.place_name
    LEFT JOIN places there ON there.stop_id = d.to_stop_id
    LEFT JOIN clear_places b ON b.place_name = there.place_name
)
SELECT
    * EXCLUDE (route_id, is_named),
    if(is_named, route_id, NULL) AS route,
    luck(key || 'coin') % 2 = 0 AS coin,
    [10, 20, 30, 50, 100][1 + luck(key || 'n') % 5] AS n,
    -- The stop of some other ride, which this route may well not serve.
    nullif(lead(stop IGNORE NULLS) OVER (ORDER BY luck(key), key), stop) AS elsewhere
FROM rides;

-- Rides with a day of that same week on which the route does not run.
CREATE TEMP TABLE days_off AS
SELECT e.* REPLACE (other_date AS date) FROM everyday e
ANTI JOIN (
    SELECT route_id, date FROM service_dates JOIN (SELECT DISTINCT route_id, service_id FROM trips) USING (service_id)
    WHERE date IN (SELECT other_date FROM everyday)
) r ON r.date = e.other_date AND r.route_id = e.route
WHERE other_date <= (SELECT max(date) FROM everyday);
