-- A row for each stop and route, with defaults filled in. Where an id is repeated, its first row counts.

CREATE TEMP TABLE zones AS SELECT lower(name) AS written, name AS timezone FROM pg_timezone_names();

CREATE TEMP TABLE agencies AS
SELECT agency_id, timezone, a.rowid AS line FROM standard.agency a JOIN zones ON written = lower(agency_timezone);

-- A platform has its station's time zone, and by default its access.
-- A hub is a place together with those of its name within 300 m, such as both sides of a street.
CREATE TABLE derived.places AS
WITH RECURSIVE once AS (
    SELECT *, derived.is_position(stop_lat, stop_lon) AS has_position
    FROM standard.stops WHERE rowid IN (SELECT min(rowid) FROM standard.stops WHERE stop_id IS NOT NULL GROUP BY stop_id)
), placed AS (
    SELECT
        s.stop_id, s.stop_name, place.stop_id AS place_id, place.stop_name AS place_name,
        coalesce(s.location_type, 0) AS location_type, s.zone_id, s.stop_code,
        if(s.has_position, s.stop_lat, NULL) AS stop_lat, if(s.has_position, s.stop_lon, NULL) AS stop_lon,
        derived.folded(s.stop_name) AS folded_stop_name, derived.folded(place.stop_name) AS folded_place_name,
        coalesce(nullif(s.wheelchair_boarding, 0), nullif(parent.wheelchair_boarding, 0), place.wheelchair_boarding, 0)
            AS wheelchair_boarding,
        z.timezone
    FROM once s
    LEFT JOIN once parent ON parent.stop_id = s.parent_station
    LEFT JOIN once grandparent ON grandparent.stop_id = parent.parent_station
    JOIN once place ON place.stop_id = coalesce(grandparent.stop_id, parent.stop_id, s.stop_id)
    LEFT JOIN zones z ON z.written = lower(place.stop_timezone)
), namesakes AS MATERIALIZED (
    -- A name that hundreds of places share is a placeholder.
    SELECT folded_place_name, stop_lat, stop_lon, min(place_id) AS spot, list(place_id) AS place_ids
    FROM placed WHERE stop_id = place_id GROUP BY folded_place_name, stop_lat, stop_lon
    QUALIFY sum(count(*)) OVER (PARTITION BY folded_place_name) BETWEEN 2 AND 200
), near AS MATERIALIZED (
    SELECT a.spot, b.spot AS other, metres_between(a.stop_lat, a.stop_lon, b.stop_lat, b.stop_lon) AS metres
    FROM namesakes a JOIN namesakes b USING (folded_place_name) WHERE metres <= 300
), hubs AS (
    -- Each round makes hubs of the places that come first among those left near them. A long street whose stops all
    -- have its name so becomes several hubs, and never one.
    SELECT DISTINCT spot, NULL::VARCHAR AS hub_id FROM near
    UNION ALL (
        WITH remaining AS (
            SELECT spot FROM hubs WHERE hub_id IS NULL
        ), pairs AS (
            FROM near WHERE spot IN (FROM remaining) AND other IN (FROM remaining)
        )
        SELECT spot, arg_min(hub_id, (metres, hub_id)) FROM pairs
        LEFT JOIN (SELECT spot AS hub_id FROM pairs GROUP BY spot HAVING min(other) = spot) ON hub_id = other
        GROUP BY spot
    )
)
SELECT placed.*, coalesce(hub_id, place_id) AS hub_id FROM placed LEFT JOIN (
    SELECT unnest(place_ids) AS place_id, hub_id FROM namesakes JOIN hubs USING (spot) WHERE hub_id IS NOT NULL
) USING (place_id)
ORDER BY stop_id;

CREATE TABLE derived.routes AS
SELECT
    route_id, route_short_name, route_long_name, route_type, coalesce(mode, 'other') AS mode,
    coalesce(agency_id, (SELECT min(agency_id) FROM standard.agency HAVING count(DISTINCT agency_id) = 1)) AS agency_id,
    network_id, a.timezone
FROM standard.routes r LEFT JOIN modes USING (route_type)
LEFT JOIN (SELECT agency_id, arg_min(timezone, line) AS timezone FROM agencies GROUP BY agency_id) a USING (agency_id)
WHERE r.rowid IN (SELECT min(rowid) FROM standard.routes WHERE route_id IS NOT NULL GROUP BY route_id);
