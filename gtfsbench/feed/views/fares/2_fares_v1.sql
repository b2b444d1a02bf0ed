-- Fares v1. A journey is cut into stretches of consecutive rides, and each stretch needs one ticket.
-- `rides` names a relation like derived.rides_to_price.

-- The fares that are valid for each stretch. A fare's transfers expire `transfer_duration` after the first boarding.
-- Each ride must fit one of its rules, if it has any, and its `contains_id` rules must name exactly the zones passed.
-- A fare with no rules applies everywhere, though among fares that have rules it is often a leftover.
CREATE MACRO derived.valid_tickets(rides) AS TABLE
WITH _stretches AS (
    SELECT
        a.way, a.ride AS first_ride, b.ride AS last_ride, list_distinct(list(r.route_id)) AS route_ids,
        list(r.agency_id) AS agency_ids, list_sort(list_distinct(flatten(list(r.zones)))) AS zones,
        any_value(a.from_zone_id) AS from_zone_id, any_value(b.to_zone_id) AS to_zone_id,
        count(*) FILTER (r.ride > a.ride AND NOT r.stays_aboard) AS changes,
        max(r.departure - a.departure) FILTER (r.ride > a.ride AND NOT r.stays_aboard) AS seconds
    FROM query_table(rides) a
    JOIN query_table(rides) b ON b.way = a.way AND b.ride >= a.ride
    JOIN query_table(rides) r ON r.way = a.way AND r.ride BETWEEN a.ride AND b.ride
    GROUP BY a.way, a.ride, b.ride
)
SELECT
    s.way, s.first_ride, s.last_ride, f.fare_id,
    count(x.fare_id) = 0 AND EXISTS (FROM standard.fare_rules) AS has_no_rule
FROM _stretches s CROSS JOIN standard.fare_attributes f LEFT JOIN standard.fare_rules x ON x.fare_id = f.fare_id
WHERE list_bool_and([agency_id = f.agency_id FOR agency_id IN s.agency_ids]) IS NOT FALSE
    AND (s.changes <= f.transfers AND s.seconds <= f.transfer_duration) IS NOT FALSE
    AND (x.route_id IS NULL OR x.route_id IN s.route_ids)
    AND (x.origin_id IS NULL OR x.origin_id = s.from_zone_id)
    AND (x.destination_id IS NULL OR x.destination_id = s.to_zone_id)
GROUP BY s.way, s.first_ride, s.last_ride, s.route_ids, s.zones, f.fare_id
HAVING (bool_or(x.route_id IS NULL) OR list_has_all(list(x.route_id), s.route_ids))
    AND (count(x.contains_id) = 0 OR list_sort(list_distinct(list(x.contains_id))) = s.zones);

-- The ways to pay for each journey. `bought` lists the rows of derived.prices that add up to `price`.
CREATE MACRO derived.fares_v1(rides) AS TABLE
WITH RECURSIVE _tickets AS MATERIALIZED (
    -- A category that has no price of its own for a fare pays the standard one.
    SELECT t.*, c.rider_category_id, p.price, p.currency, p AS ticket
    FROM derived.valid_tickets(rides) t JOIN derived.prices p USING (fare_id)
    JOIN derived.rider_categories c ON p.rider_category_id IS NULL OR p.rider_category_id = c.rider_category_id
    WHERE p.price IS NOT NULL
    QUALIFY p.rider_category_id IS NOT NULL
        OR count(p.rider_category_id) OVER (PARTITION BY t.fare_id, c.rider_category_id) = 0
), _paid AS (
    SELECT way, last_ride, rider_category_id, currency, price, has_no_rule, [ticket] AS bought
    FROM _tickets WHERE first_ride = 1
    UNION ALL
    SELECT
        p.way, t.last_ride, p.rider_category_id, p.currency, p.price + t.price, p.has_no_rule OR t.has_no_rule,
        p.bought || [t.ticket]
    FROM _paid p JOIN _tickets t ON t.way = p.way AND t.first_ride = p.last_ride + 1 AND t.currency = p.currency
        AND t.rider_category_id IS NOT DISTINCT FROM p.rider_category_id
    QUALIFY row_number() OVER (
        PARTITION BY p.way, t.last_ride, p.rider_category_id, p.currency, p.has_no_rule OR t.has_no_rule
        ORDER BY p.price + t.price, p.bought, t.ticket
    ) = 1
)
SELECT * EXCLUDE (last_ride) FROM _paid SEMI JOIN (
    SELECT way, max(ride) AS last_ride FROM query_table(rides) GROUP BY way
) USING (way, last_ride);
