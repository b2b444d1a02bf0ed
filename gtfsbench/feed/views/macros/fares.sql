-- The fares of a single ride, by Fares v2 where the feed has leg rules and otherwise by Fares v1.

-- Each distinct way to ride between the places. With no direct ride there is no route, and only zones can match.
CREATE MACRO derived.legs(ends) AS TABLE
WITH _direct AS (
    SELECT DISTINCT x.route_id, x.from_stop_id, x.to_stop_id,
        list_sort(list(DISTINCT c.zone_id) FILTER (c.zone_id IS NOT NULL)) AS zones
    FROM (
        SELECT DISTINCT route_id, pattern, from_stop_id, to_stop_id, from_sequence, to_sequence
        FROM derived.rides(ends) JOIN derived.trips USING (trip_id)
    ) x
    JOIN derived.pattern_calls c ON c.pattern = x.pattern AND c.stop_sequence BETWEEN x.from_sequence AND x.to_sequence
    GROUP BY x.route_id, x.pattern, x.from_stop_id, x.to_stop_id, x.from_sequence, x.to_sequence
)
FROM _direct
UNION ALL
SELECT NULL, a.stop_id, b.stop_id, NULL FROM derived.places a, derived.places b
WHERE NOT EXISTS (FROM _direct) AND a.location_type = 0 AND b.location_type = 0
    AND a.stop_id IN (SELECT unnest(origin) FROM query_table(ends))
    AND b.stop_id IN (SELECT unnest(destination) FROM query_table(ends));

-- A fare with no rules applies everywhere, though among fares that have rules it is often a leftover.
-- The `contains_id` rules must name exactly the zones that the ride passes.
CREATE MACRO derived.fares_v1(legs) AS TABLE
SELECT
    l.route_id, f.fare_id, f.price, f.currency_type AS currency,
    count(x.fare_id) = 0 AND EXISTS (FROM standard.fare_rules) AS has_no_rule
FROM query_table(legs) l
JOIN derived.places a ON a.stop_id = l.from_stop_id
JOIN derived.places b ON b.stop_id = l.to_stop_id
LEFT JOIN derived.routes r ON r.route_id = l.route_id
JOIN standard.fare_attributes f ON (f.agency_id = r.agency_id) IS NOT FALSE
LEFT JOIN standard.fare_rules x ON x.fare_id = f.fare_id
WHERE (x.route_id IS NULL OR x.route_id = l.route_id)
    AND (x.origin_id IS NULL OR x.origin_id = a.zone_id)
    AND (x.destination_id IS NULL OR x.destination_id = b.zone_id)
GROUP BY l.route_id, l.from_stop_id, l.to_stop_id, l.zones, f.fare_id, f.price, f.currency_type
HAVING count(x.contains_id) = 0 OR list_sort(list(DISTINCT x.contains_id) FILTER (x.contains_id IS NOT NULL)) = l.zones;

-- A platform is in its station's areas unless it has its own.
CREATE VIEW derived.stop_areas AS
SELECT p.stop_id, coalesce(own.areas, station.areas, []) AS areas
FROM derived.places p
LEFT JOIN (SELECT stop_id, list(area_id) AS areas FROM standard.stop_areas GROUP BY stop_id) own USING (stop_id)
LEFT JOIN (SELECT stop_id, list(area_id) AS areas FROM standard.stop_areas GROUP BY stop_id) station
    ON station.stop_id = p.place_id;

-- Where rules have priorities, a blank matches anything. Otherwise it matches whatever no rule names.
CREATE MACRO derived.rule_fits(ruled, actual, named, has_priority) AS
    if(ruled IS NULL, has_priority OR NOT list_has_any(actual, named), list_contains(actual, ruled));

CREATE MACRO derived.fares_v2(legs) AS TABLE
WITH _named AS (
    SELECT
        list(DISTINCT network_id) AS networks, list(DISTINCT from_area_id) AS origins,
        list(DISTINCT to_area_id) AS destinations,
        EXISTS (FROM meta.files WHERE name = 'fare_leg_rules' AND 'rule_priority' IN columns) AS has_priority
    FROM standard.fare_leg_rules
), _matched AS (
    SELECT l.route_id, x.fare_product_id, x.from_timeframe_group_id, x.to_timeframe_group_id
    FROM query_table(legs) l
    JOIN derived.stop_areas a ON a.stop_id = l.from_stop_id
    JOIN derived.stop_areas b ON b.stop_id = l.to_stop_id
    LEFT JOIN derived.routes r ON r.route_id = l.route_id
    LEFT JOIN standard.route_networks n ON n.route_id = l.route_id
    CROSS JOIN _named
    CROSS JOIN standard.fare_leg_rules x
    WHERE derived.rule_fits(x.network_id, [coalesce(n.network_id, r.network_id)], networks, has_priority)
        AND derived.rule_fits(x.from_area_id, a.areas, origins, has_priority)
        AND derived.rule_fits(x.to_area_id, b.areas, destinations, has_priority)
    -- A rule for some hours outranks the others only in those hours, so it hides none of them.
    QUALIFY (coalesce(x.rule_priority, 0) >= max(coalesce(x.rule_priority, 0))
        FILTER (x.from_timeframe_group_id IS NULL AND x.to_timeframe_group_id IS NULL)
        OVER (PARTITION BY l.route_id, l.from_stop_id, l.to_stop_id)) IS NOT FALSE
)
SELECT
    m.route_id, p.fare_product_id AS fare_id, p.amount AS price, p.currency, p.rider_category_id, p.fare_media_id,
    coalesce(m.from_timeframe_group_id, m.to_timeframe_group_id) AS timeframe_group_id
FROM _matched m JOIN standard.fare_products p USING (fare_product_id);

/*
macro = "fares_between"
meaning = "The fares of one ride between two places, cheapest first. A fare that has_no_rule while others do comes last."
arguments = [{ name = "origin", kind = "place" }, { name = "destination", kind = "place" }]
columns = """route_id, route_short_name, fare_id, price, currency, rider_category_id, fare_media_id, \
timeframe_group_id, has_no_rule"""

[[requires]]
that = "EXISTS (FROM standard.fare_attributes) OR EXISTS (FROM standard.fare_leg_rules)"
error = "Fares are not in this feed."
*/
WITH _ends AS (
    SELECT $origin AS origin, $destination AS destination
), _legs AS (
    FROM derived.legs('_ends')
)
SELECT DISTINCT
    route_id, r.route_short_name, fare_id, price, currency, rider_category_id, fare_media_id, timeframe_group_id,
    f.has_no_rule IS TRUE AS has_no_rule
FROM (
    FROM derived.fares_v1('_legs') WHERE NOT EXISTS (FROM standard.fare_leg_rules)
    UNION ALL BY NAME FROM derived.fares_v2('_legs')
) f
LEFT JOIN derived.routes r USING (route_id)
ORDER BY has_no_rule, price, route_id, fare_id, rider_category_id, fare_media_id, timeframe_group_id;
