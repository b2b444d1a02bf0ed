-- On-demand service (GTFS Flex), which has windows of time in place of departures.

-- Whether a point lies within a ring of [longitude, latitude] points: a line from it to the east crosses it an odd
-- number of times.
CREATE MACRO derived.ring_contains(ring, lat, lon) AS len([
    i FOR i IN range(1, len(ring)) IF (ring[i][2] > lat) <> (ring[i + 1][2] > lat)
        AND lon < ring[i][1] + (lat - ring[i][2]) * (ring[i + 1][1] - ring[i][1]) / (ring[i + 1][2] - ring[i][2])
]) % 2 = 1;

/*
macro = "on_demand"
meaning = "The on-demand services that pick up or set down at a place on a day, with their hours and how to book."
if_empty = "No on-demand service picks up or sets down there on that day."
arguments = [{ name = "place", kind = "place" }, { name = "day", kind = "day" }]
columns = """route_id, route_short_name, route_long_name, from_time, until_time, can_board, can_alight, phone_number, \
booking_url, message"""
*/
WITH _stops AS MATERIALIZED (
    FROM derived.places WHERE stop_id IN (SELECT unnest($place))
), _zones AS (
    -- A point in a hole lies within two rings.
    SELECT id FROM (
        SELECT id, unnest(flatten(try_cast(if(points LIKE '[[[[%', points, '[' || points || ']') AS DOUBLE[][][][]))) AS ring
        FROM (
            SELECT id, regexp_extract(replace(geometry, ' ', ''), '"coordinates":(\[[^"}]*\])', 1) AS points
            FROM standard.locations
        )
    ), _stops
    GROUP BY id, stop_id HAVING count_if(derived.ring_contains(ring, stop_lat, stop_lon)) % 2 = 1
), _day AS (
    SELECT $day AS date
)
SELECT
    route_id, r.route_short_name, r.route_long_name,
    st.start_pickup_drop_off_window AS from_time, st.end_pickup_drop_off_window AS until_time,
    bool_or(st.pickup_type IS DISTINCT FROM 1) AS can_board, bool_or(st.drop_off_type IS DISTINCT FROM 1) AS can_alight,
    min(b.phone_number) AS phone_number, min(coalesce(b.booking_url, b.info_url)) AS booking_url, min(b.message) AS message
FROM standard.stop_times st JOIN derived.trips t USING (trip_id) JOIN derived.services_of('_day') USING (service_id)
LEFT JOIN derived.routes r USING (route_id)
LEFT JOIN standard.booking_rules b ON b.booking_rule_id = coalesce(st.pickup_booking_rule_id, st.drop_off_booking_rule_id)
WHERE st.start_pickup_drop_off_window IS NOT NULL AND (st.pickup_type = 1 AND st.drop_off_type = 1) IS NOT TRUE AND (
    st.stop_id IN (SELECT stop_id FROM _stops) OR st.location_id IN (FROM _zones)
    OR st.location_group_id IN (
        SELECT location_group_id FROM standard.location_group_stops g JOIN _stops s ON g.stop_id IN (s.stop_id, s.place_id)
    )
)
GROUP BY route_id, r.route_short_name, r.route_long_name, from_time, until_time
ORDER BY from_time, route_id, until_time;
