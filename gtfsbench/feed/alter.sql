-- Alters the copies of a feed's tables in this database. The feed itself is attached as `original`, the table `kept`
-- holds the ids, names and dates that must survive, and the variable `seed` is set.
--
-- Nothing here brings in a difficulty that the feed did not have: no repeated name, no new blank, no new file and no
-- first time past 24:00. A program that is right for the feed is then right for the copy.

-- From 0 up to 1.
CREATE MACRO luck(purpose, key) AS
    (md5_number(concat_ws('/', getvariable('seed'), purpose, key)) % 1000000)::INTEGER / 1000000;
CREATE MACRO one_to(most, purpose, key) AS 1 + floor(most * luck(purpose, key))::INTEGER;
CREATE MACRO is_kept(name) AS coalesce(name IN (SELECT value FROM kept), false);

-- New ids are numbers, since all the old ones may be. New names share no word or digit with an old one.
SET VARIABLE last_id = (
    SELECT coalesce(max(id) FILTER (id BETWEEN 900000000 AND 2000000000), 900000000) FROM (
        SELECT try_cast(unnest([trip_id, block_id, service_id, route_id]) AS BIGINT) AS id FROM trips
        UNION ALL SELECT try_cast(stop_id AS BIGINT) FROM stops
        UNION ALL SELECT try_cast(route_id AS BIGINT) FROM routes
        UNION ALL SELECT try_cast(service_id AS BIGINT) FROM (FROM calendar UNION ALL BY NAME FROM calendar_dates)
    )
);
CREATE MACRO new_id(number) AS (getvariable('last_id') + number)::VARCHAR;
CREATE MACRO new_name(old, id) AS if(old IS NULL, NULL, 'Q' || translate(id, '0123456789', 'zxqjvkwbfg'));

-- What goes. Each thing that is kept holds on to a trip for every service that it had.

CREATE TABLE kept_stops AS
WITH named AS (
    SELECT stop_id, place_id FROM stops s JOIN original.places p USING (stop_id)
    WHERE is_kept(stop_id) OR is_kept(s.stop_name) OR is_kept(stop_code) OR is_kept(place_id) OR is_kept(place_name)
)
SELECT stop_id FROM named UNION SELECT place_id FROM named;

CREATE TABLE kept_routes AS
SELECT route_id FROM routes WHERE is_kept(route_id) OR is_kept(route_short_name) OR is_kept(route_long_name)
UNION SELECT min(route_id) FROM routes GROUP BY agency_id, route_type;

CREATE TABLE kept_trips AS
WITH held AS (
    SELECT trip_id, service_id, ['route', route_id, direction_id::VARCHAR] AS holder
    FROM trips SEMI JOIN kept_routes USING (route_id)
    UNION ALL
    SELECT trip_id, service_id, ['stop', stop_id, route_id, direction_id::VARCHAR]
    FROM stop_times JOIN trips USING (trip_id) SEMI JOIN kept_stops USING (stop_id)
    UNION ALL
    SELECT trip_id, service_id, ['name', name]
    FROM trips, unnest([trip_id, trip_short_name, trip_headsign, block_id, shape_id, service_id]) names(name)
    WHERE is_kept(name) OR name = service_id
)
SELECT DISTINCT arg_min(trip_id, (luck('hold', trip_id), trip_id)) AS trip_id FROM held GROUP BY holder, service_id;

CREATE TABLE gone_routes AS
SELECT DISTINCT route_id FROM routes ANTI JOIN kept_routes USING (route_id)
ANTI JOIN (FROM trips SEMI JOIN kept_trips USING (trip_id)) USING (route_id)
WHERE luck('drop route', route_id) < 0.15;

CREATE TABLE gone_trips AS
SELECT DISTINCT trip_id FROM trips ANTI JOIN kept_trips USING (trip_id)
WHERE luck('drop trip', trip_id) < 0.25 OR route_id IN (FROM gone_routes);

-- Calls that a trip cannot lose: its ends, and the turning point between two calls at one place.
CREATE TABLE fixed_calls AS
SELECT pattern, stop_sequence, stop_id FROM original.derived.pattern_calls
QUALIFY (lag(place_id) OVER (PARTITION BY pattern ORDER BY stop_sequence) <> next_place_id) IS NOT TRUE;

CREATE TABLE gone_stops AS
SELECT DISTINCT stop_id FROM stops ANTI JOIN kept_stops USING (stop_id) ANTI JOIN fixed_calls USING (stop_id)
WHERE coalesce(location_type, 0) = 0 AND parent_station IS NULL AND luck('drop stop', stop_id) < 0.15
    AND stop_id NOT IN (SELECT min(stop_id) FROM original.derived.places GROUP BY zone_id);

UPDATE stop_times s SET arrival_seconds = r.arrival_seconds, departure_seconds = r.departure_seconds
FROM original.derived.repaired_calls r
WHERE r.is_unwrapped AND NOT r.is_estimated AND (r.trip_id, r.stop_sequence) = (s.trip_id, s.stop_sequence);

DELETE FROM stop_times WHERE stop_id IN (FROM gone_stops) OR trip_id IN (FROM gone_trips);

DELETE FROM stop_times WHERE rowid IN (
    SELECT s.rowid FROM stop_times s JOIN original.derived.trips USING (trip_id)
    ANTI JOIN fixed_calls USING (pattern, stop_sequence)
    WHERE luck('skip', concat(trip_id, '/', stop_sequence)) < 0.1 AND stop_id IS NOT NULL
        AND NOT (trip_id IN (FROM kept_trips) AND stop_id IN (FROM kept_stops))
);

-- Times are drawn towards 24:00. That keeps their order, so blocks still work, and changes durations and headways.

SET VARIABLE pace = 0.87 + 0.07 * luck('pace', '');
SET VARIABLE tick = (SELECT if(bool_and(departure_seconds % 60 = 0) IS FALSE, 1, 60) FROM stop_times);
CREATE MACRO moved(seconds) AS
    floor((86400 + (seconds - 86400) * getvariable('pace')) / getvariable('tick'))::INTEGER * getvariable('tick');

UPDATE stop_times SET
    arrival_seconds = moved(arrival_seconds), departure_seconds = moved(departure_seconds),
    start_pickup_drop_off_window_seconds = moved(start_pickup_drop_off_window_seconds),
    end_pickup_drop_off_window_seconds = moved(end_pickup_drop_off_window_seconds);
UPDATE frequencies SET
    start_seconds = moved(start_seconds),
    end_seconds = moved(end_seconds + if(start_seconds - end_seconds > 43200, 86400, 0)),
    headway_secs = headway_secs + 60 * one_to(4, 'headway', trip_id);

-- What is new: copies of routes, stops and trips. Never as many routes or stops come as went, with or without the
-- one new station.

CREATE MACRO how_many(purpose, gone) AS if(gone - one_to(3, purpose, '') IN (0, 1), gone + 1, one_to(3, purpose, ''));

CREATE TABLE new_routes AS
SELECT route_id, new_id(row_number() OVER (ORDER BY luck('copy route', route_id), route_id)) AS id
FROM (SELECT DISTINCT route_id FROM routes ANTI JOIN gone_routes USING (route_id))
ORDER BY id LIMIT (SELECT how_many('routes', count(*)) FROM gone_routes);

INSERT INTO routes
SELECT r.* REPLACE (
    id AS route_id,
    new_name(route_short_name, id) AS route_short_name, new_name(route_long_name, id) || 'o' AS route_long_name
) FROM routes r JOIN new_routes USING (route_id);

CREATE TABLE new_stops AS
SELECT stop_id, new_id(10 + row_number() OVER (ORDER BY stop_id)) AS id FROM (
    SELECT stop_id FROM original.places ANTI JOIN gone_stops USING (stop_id) WHERE location_type IN (0, 1)
    QUALIFY row_number() OVER (PARTITION BY location_type ORDER BY luck('copy stop', stop_id), stop_id)
        <= if(location_type = 1, 1, (SELECT how_many('stops', count(*)) FROM gone_stops))
);

INSERT INTO stops
SELECT s.* REPLACE (
    id AS stop_id, new_name(stop_name, id) AS stop_name, if(stop_code IS NULL, NULL, id) AS stop_code,
    stop_lat - sign(stop_lat) * 0.001 * (1 + luck('north', id)) AS stop_lat
) FROM stops s JOIN new_stops USING (stop_id);

CREATE TABLE new_trips AS
WITH staying AS (
    SELECT trip_id, route_id, end_seconds > 79200 OR trip_id IN (SELECT trip_id FROM frequencies) AS may_end_late
    FROM original.derived.trips SEMI JOIN trips USING (trip_id) ANTI JOIN gone_trips USING (trip_id)
), copied AS (
    SELECT trip_id, route_id, may_end_late FROM staying
    QUALIFY luck('copy trip', trip_id) < 0.4 OR row_number() OVER (ORDER BY luck('copy trip', trip_id), trip_id) = 1
    UNION ALL
    SELECT trip_id, id, may_end_late FROM staying JOIN new_routes USING (route_id)
    QUALIFY row_number() OVER (PARTITION BY id ORDER BY luck('copy trip', trip_id), trip_id) <= 6
)
SELECT
    trip_id, route_id AS new_route_id, new_id(100 + row_number() OVER (ORDER BY trip_id, route_id)) AS id,
    60 * one_to(45, 'shift', id) * if(may_end_late OR luck('earlier', id) < 0.5, -1, 1) AS shift,
    luck('new service', id) < 0.3 AS on_new_service
FROM copied;

INSERT INTO trips
SELECT t.* REPLACE (
    id AS trip_id, new_route_id AS route_id, if(on_new_service, new_id(99), service_id) AS service_id,
    if(block_id IS NULL, NULL, id) AS block_id, if(trip_short_name IS NULL, NULL, id) AS trip_short_name
) FROM trips t JOIN new_trips USING (trip_id);

INSERT INTO stop_times
SELECT s.* REPLACE (
    t.id AS trip_id, if(on_new_service, coalesce(n.id, s.stop_id), s.stop_id) AS stop_id,
    arrival_seconds + shift AS arrival_seconds, departure_seconds + shift AS departure_seconds
) FROM stop_times s JOIN new_trips t USING (trip_id) LEFT JOIN new_stops n USING (stop_id);

INSERT INTO frequencies
SELECT f.* REPLACE (id AS trip_id, start_seconds + shift AS start_seconds, end_seconds + shift AS end_seconds)
FROM frequencies f JOIN new_trips USING (trip_id);

-- Calendars. On a date that is kept, every service that ran still runs.

CREATE TABLE days AS FROM original.service_dates;

DELETE FROM calendar_dates
WHERE NOT is_kept(date::VARCHAR) AND luck('drop exception', concat(service_id, date)) < 0.2
    AND (service_id, date) NOT IN (SELECT (service_id, min(date)) FROM calendar_dates GROUP BY service_id);

INSERT INTO calendar_dates BY NAME
SELECT service_id, date, 2 AS exception_type
FROM days ANTI JOIN original.calendar_dates USING (service_id, date)
WHERE NOT is_kept(date::VARCHAR) AND EXISTS (FROM original.calendar_dates)
QUALIFY row_number() OVER (PARTITION BY service_id ORDER BY luck('cancel', concat(service_id, date)), date)
    <= least(one_to(3, 'cancel', service_id), count(*) OVER (PARTITION BY service_id) // 2);

-- Only the feed's outer dates move, so that one season's timetable never runs into the next.
UPDATE calendar SET
    start_date = start_date - if(start_date = (SELECT min(start_date) FROM calendar), 7 * one_to(4, 'start', ''), 0),
    end_date = end_date + if(end_date = (SELECT max(end_date) FROM calendar), 7 * one_to(4, 'end', ''), 0)
WHERE start_date > DATE '0002-01-01' AND end_date < DATE '9999-01-01';

INSERT INTO calendar BY NAME
SELECT
    new_id(99) AS service_id, min(start_date) AS start_date, max(end_date) AS end_date,
    (one_to(7, 'rest', '') <> 1)::INTEGER AS monday, (one_to(7, 'rest', '') <> 2)::INTEGER AS tuesday,
    (one_to(7, 'rest', '') <> 3)::INTEGER AS wednesday, (one_to(7, 'rest', '') <> 4)::INTEGER AS thursday,
    (one_to(7, 'rest', '') <> 5)::INTEGER AS friday, (one_to(7, 'rest', '') <> 6)::INTEGER AS saturday,
    (one_to(7, 'rest', '') <> 7)::INTEGER AS sunday
FROM calendar HAVING count(*) > 0;

INSERT INTO calendar_dates BY NAME
SELECT DISTINCT new_id(99) AS service_id, date, 1 AS exception_type FROM days
WHERE NOT EXISTS (FROM calendar) AND (luck('add', date) < 0.8 OR date = (SELECT min(date) FROM days));

-- The map shrinks towards its middle, and distances along shapes with it.

SET VARIABLE scale = 0.74 + 0.08 * luck('scale', '');
SET VARIABLE middle = (SELECT [median(stop_lat), median(stop_lon)] FROM stops);
CREATE MACRO shrunk(degrees, axis) AS
    round(degrees + (1 - getvariable('scale')) * (coalesce(getvariable('middle')[axis], 0) + 0.001 - degrees), 6);

UPDATE stops SET stop_lat = shrunk(stop_lat, 1), stop_lon = shrunk(stop_lon, 2);
UPDATE stop_times SET shape_dist_traveled = round(shape_dist_traveled * getvariable('scale'), 6);
UPDATE shapes SET
    shape_pt_lat = shrunk(shape_pt_lat, 1), shape_pt_lon = shrunk(shape_pt_lon, 2),
    shape_dist_traveled = round(shape_dist_traveled * getvariable('scale'), 6);

-- One more point, about 10 cm on, changes the count of points and not the length.
INSERT INTO shapes
SELECT * REPLACE (
    shape_pt_sequence + 1 AS shape_pt_sequence, round(shape_pt_lat - 0.000001, 6) AS shape_pt_lat,
    shape_dist_traveled + 0.000001 AS shape_dist_traveled
) FROM shapes QUALIFY shape_pt_sequence = max(shape_pt_sequence) OVER (PARTITION BY shape_id);

-- Values that a constant could otherwise state.

CREATE MACRO flipped(flag, key) AS if(flag IN (1, 2) AND luck('flip', key) < 0.3, 3 - flag, flag);

UPDATE stops SET wheelchair_boarding = flipped(wheelchair_boarding, stop_id);
UPDATE trips SET
    wheelchair_accessible = flipped(wheelchair_accessible, trip_id),
    bikes_allowed = flipped(bikes_allowed, trip_id || 'bikes');
UPDATE routes SET route_color = upper(md5(getvariable('seed') || route_color)[:6]) WHERE NOT is_kept(route_color);
UPDATE fare_attributes SET price = round(price * (1 + one_to(3, 'price', '')), 4);
UPDATE fare_products SET amount = round(amount * (1 + one_to(3, 'price', '')), 4);
UPDATE transfers SET min_transfer_time = min_transfer_time + 60 * one_to(3, 'transfer', '');
UPDATE agency SET agency_url = rtrim(agency_url, '/') || '/' || one_to(99, 'url', '');

-- A name changes only if nothing that bears it is kept: a program may fairly find by name what was asked for by id.
UPDATE stops SET stop_name = stop_name || ' Qz'
WHERE stop_name NOT IN (SELECT stop_name FROM stops SEMI JOIN kept_stops USING (stop_id) WHERE stop_name IS NOT NULL);
UPDATE routes SET route_long_name = route_long_name || ' Qz'
WHERE route_long_name NOT IN (
    SELECT route_long_name FROM routes SEMI JOIN kept_routes USING (route_id) WHERE route_long_name IS NOT NULL
);
UPDATE trips SET trip_headsign = trip_headsign || ' Qz' WHERE NOT is_kept(trip_headsign);
