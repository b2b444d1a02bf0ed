-- Where a route goes.

/*
macro = "route_stops"
meaning = "The stops that a route serves in each direction, in order. A loop's repeated stops are listed each time."
if_empty = "No trip of that route has any stops."
arguments = [{ name = "route", kind = "route" }]
columns = "route_id, direction_id, position, stop_id, stop_name, place_id, stop_lat, stop_lon, trips"
*/
-- `position` follows the stops that most of the direction's trips take, and is null for any other stop.
WITH _patterns AS (
    SELECT route_id, direction_id, stop_ids, count(*) AS trips, row_number() OVER (
        PARTITION BY route_id, direction_id ORDER BY count(*) DESC, min(trip_id)
    ) = 1 AS is_usual
    FROM derived.trips JOIN derived.pattern_stops USING (pattern)
    WHERE route_id IN (SELECT unnest($route))
    GROUP BY route_id, direction_id, stop_ids
), _served AS (
    SELECT route_id, direction_id, stop_id, sum(trips)::BIGINT AS trips
    FROM (SELECT *, unnest(list_distinct(stop_ids)) AS stop_id FROM _patterns) GROUP BY route_id, direction_id, stop_id
), _usual AS (
    SELECT route_id, direction_id, unnest(stop_ids) AS stop_id, generate_subscripts(stop_ids, 1) AS position
    FROM _patterns WHERE is_usual
)
SELECT s.route_id, s.direction_id, u.position, s.stop_id, p.stop_name, p.place_id, p.stop_lat, p.stop_lon, s.trips
FROM _served s JOIN derived.places p USING (stop_id)
LEFT JOIN _usual u ON u.route_id = s.route_id AND u.stop_id = s.stop_id
    AND u.direction_id IS NOT DISTINCT FROM s.direction_id
ORDER BY s.route_id, s.direction_id, u.position, s.stop_id;

/*
macro = "route_shapes"
meaning = "The points of a route's shapes, in order."
if_empty = "No trip of that route has a shape."
arguments = [{ name = "route", kind = "route" }]
columns = "route_id, shape_id, shape_pt_sequence, shape_pt_lat, shape_pt_lon"

[[requires]]
that = "(SELECT count(*) > 0 FROM standard.shapes)"
error = "Shapes are not in this feed. route_stops gives the stops of a route."
*/
SELECT DISTINCT route_id, shape_id, shape_pt_sequence, shape_pt_lat, shape_pt_lon
FROM standard.shapes JOIN (
    SELECT DISTINCT route_id, shape_id FROM derived.trips WHERE route_id IN (SELECT unnest($route))
) USING (shape_id)
ORDER BY route_id, shape_id, shape_pt_sequence;
