-- Fares v2. Rides are joined into fare legs, each leg is matched to products, and transfer rules combine their prices.
-- `rides` names a relation like derived.rides_to_price.

-- A platform is in its station's areas unless it has its own.
CREATE VIEW derived.stop_areas AS
SELECT p.stop_id, coalesce(own.areas, station.areas, []) AS areas
FROM derived.places p
LEFT JOIN (SELECT stop_id, list(area_id) AS areas FROM standard.stop_areas GROUP BY stop_id) own USING (stop_id)
LEFT JOIN (SELECT stop_id, list(area_id) AS areas FROM standard.stop_areas GROUP BY stop_id) station
    ON station.stop_id = p.place_id;

-- Rides are one fare leg where a join rule says so, or the rider stays aboard. A leg on several networks is on none.
CREATE MACRO derived.fare_legs(rides) AS TABLE
WITH _rides AS (
    SELECT r.*, n.network_id FROM query_table(rides) r LEFT JOIN derived.route_networks n USING (route_id)
), _joined AS (
    SELECT DISTINCT b.way, b.ride FROM _rides a JOIN _rides b ON b.way = a.way AND b.ride = a.ride + 1
    JOIN standard.fare_leg_join_rules x ON x.from_network_id = a.network_id AND x.to_network_id = b.network_id
    WHERE (x.from_stop_id IS NULL OR x.from_stop_id IN (a.to_stop_id, a.to_place_id))
        AND (x.to_stop_id IS NULL OR x.to_stop_id IN (b.from_stop_id, b.from_place_id))
)
SELECT
    way, leg, leg = max(leg) OVER (PARTITION BY way) AS is_last,
    if(count(DISTINCT [network_id]) = 1, min(network_id), NULL) AS network_id,
    arg_min(from_stop_id, ride) AS from_stop_id, arg_max(to_stop_id, ride) AS to_stop_id,
    min(departure) AS departure, max(arrival) AS arrival,
    arg_min(local_departure, ride) AS local_departure, arg_max(local_arrival, ride) AS local_arrival
FROM (
    SELECT r.*, count_if(j.ride IS NULL AND NOT r.stays_aboard) OVER (PARTITION BY way ORDER BY ride) AS leg
    FROM _rides r LEFT JOIN _joined j USING (way, ride)
)
GROUP BY way, leg;

-- The leg rules that match each leg. A leg without times matches every timeframe.
CREATE MACRO derived.matched_legs(rides) AS TABLE
WITH _legs AS MATERIALIZED (
    FROM derived.fare_legs(rides)
), _dates AS (
    SELECT DISTINCT unnest([local_departure::DATE, local_arrival::DATE]) AS date FROM _legs
), _timeframes AS (
    SELECT
        l.way, l.leg, l.is_departure, list(t.timeframe_group_id) AS groups
    FROM (
        SELECT way, leg, unnest([true, false]) AS is_departure, unnest([local_departure, local_arrival]) AS clock FROM _legs
    ) l
    JOIN derived.services_of('_dates') s ON s.date = l.clock::DATE JOIN standard.timeframes t USING (service_id)
    WHERE epoch(l.clock::TIME) >= coalesce(t.start_seconds, 0) AND epoch(l.clock::TIME) < coalesce(t.end_seconds, 86400)
    GROUP BY l.way, l.leg, l.is_departure
)
SELECT
    l.way, l.leg, l.is_last, l.departure, l.arrival, x.leg_group_id, x.fare_product_id,
    coalesce(x.from_timeframe_group_id, x.to_timeframe_group_id) AS timeframe_group_id
FROM _legs l
JOIN derived.stop_areas a ON a.stop_id = l.from_stop_id
JOIN derived.stop_areas b ON b.stop_id = l.to_stop_id
LEFT JOIN _timeframes leaving ON leaving.way = l.way AND leaving.leg = l.leg AND leaving.is_departure
LEFT JOIN _timeframes arriving ON arriving.way = l.way AND arriving.leg = l.leg AND NOT arriving.is_departure
CROSS JOIN derived.named_by_leg_rules
CROSS JOIN standard.fare_leg_rules x
WHERE derived.rule_fits(x.network_id, [l.network_id], networks, has_priority)
    AND derived.rule_fits(x.from_area_id, a.areas, origins, has_priority)
    AND derived.rule_fits(x.to_area_id, b.areas, destinations, has_priority)
    AND (l.departure IS NULL OR (x.from_timeframe_group_id IS NULL OR x.from_timeframe_group_id IN leaving.groups)
        AND (x.to_timeframe_group_id IS NULL OR x.to_timeframe_group_id IN arriving.groups))
-- A rule for some hours outranks the others only in those hours, so without times it hides none of them.
QUALIFY (coalesce(x.rule_priority, 0) >= max(coalesce(x.rule_priority, 0))
    FILTER (l.departure IS NOT NULL OR coalesce(x.from_timeframe_group_id, x.to_timeframe_group_id) IS NULL)
    OVER (PARTITION BY l.way, l.leg)) IS NOT FALSE;

-- The ways to pay for each journey, as in fares_v1. Each `rider` is one category with one medium.
CREATE MACRO derived.fares_v2(rides) AS TABLE
WITH RECURSIVE _offers AS MATERIALIZED (
    SELECT {category: c.rider_category_id, medium: m.fare_media_id} AS rider, p.fare_id, p.price, p.currency, p AS ticket
    FROM derived.prices p
    JOIN derived.rider_categories c ON p.rider_category_id IS NULL OR p.rider_category_id = c.rider_category_id
    JOIN (SELECT DISTINCT fare_media_id FROM derived.prices) m
        ON p.fare_media_id IS NULL OR p.fare_media_id = m.fare_media_id
    -- Where a category is the default, an ordinary rider belongs to it.
    WHERE p.price IS NOT NULL AND (c.rider_category_id IS NOT NULL
        OR NOT EXISTS (FROM derived.rider_categories WHERE is_default_category AND rider_category_id IS NOT NULL))
), _legs AS MATERIALIZED (
    FROM derived.matched_legs(rides) l JOIN _offers o ON o.fare_id = l.fare_product_id
), _transfers AS MATERIALIZED (
    -- The rules between each pair of leg groups, for the riders who can buy their product. A blank group stands for
    -- those that no rule names, and a blank product is free.
    SELECT
        a.leg_group_id AS from_group, b.leg_group_id AS to_group, x.fare_transfer_type, x.duration_limit,
        x.duration_limit_type, nullif(x.transfer_count, -1) AS most, o.rider, o.currency,
        coalesce(o.price, 0) AS price, if(o.fare_id IS NULL, [], [o.ticket]) AS bought
    FROM (
        SELECT *, list(from_leg_group_id) OVER () AS froms, list(to_leg_group_id) OVER () AS tos
        FROM standard.fare_transfer_rules
    ) x
    CROSS JOIN (SELECT DISTINCT leg_group_id FROM _legs WHERE leg_group_id IS NOT NULL) a
    CROSS JOIN (SELECT DISTINCT leg_group_id FROM _legs WHERE leg_group_id IS NOT NULL) b
    LEFT JOIN _offers o ON o.fare_id = x.fare_product_id
    WHERE derived.rule_fits(x.from_leg_group_id, [a.leg_group_id], x.froms, false)
        AND derived.rule_fits(x.to_leg_group_id, [b.leg_group_id], x.tos, false)
        AND (x.fare_product_id IS NULL OR o.fare_id IS NOT NULL)
), _paid AS (
    -- `streak` counts the transfers in a row within the last leg's group, and `since` has the times of the leg at which
    -- they began. `is_transfer` says that a rule applied to the last change.
    SELECT
        way, leg, is_last, rider, currency, leg_group_id, timeframe_group_id, price, [ticket] AS bought,
        false AS is_transfer, 0 AS streak, [departure, arrival] AS since, [departure, arrival] AS times
    FROM _legs WHERE leg = 1
    UNION ALL (
        WITH _changes AS (
            SELECT
                p.*, l AS next, p.leg_group_id = l.leg_group_id AS stays_in_group,
                if(stays_in_group, p.since, p.times) AS counted_from, row_number() OVER () AS change
            FROM _paid p JOIN _legs l ON l.way = p.way AND l.leg = p.leg + 1 AND l.currency = p.currency
                AND l.rider IS NOT DISTINCT FROM p.rider
        ), _ruled AS (
            -- Of the rules that hold, those with the lowest transfer_count apply.
            SELECT c.change, x.fare_transfer_type AS kind, x.price AS transfer_price, x.bought AS transfer_bought
            FROM _changes c JOIN _transfers x ON x.from_group = c.leg_group_id AND x.to_group = c.next.leg_group_id
            WHERE (x.currency IS NULL OR x.currency = c.currency AND x.rider IS NOT DISTINCT FROM c.rider)
                AND (if(c.stays_in_group, c.streak, 0) < x.most) IS NOT FALSE
                AND (if(x.duration_limit_type IN (0, 3), c.next.arrival, c.next.departure)
                    - c.counted_from[if(x.duration_limit_type IN (2, 3), 2, 1)] <= x.duration_limit) IS NOT FALSE
            QUALIFY rank() OVER (PARTITION BY c.change ORDER BY x.most) = 1
        ), _steps AS (
            SELECT
                *, kind IS NULL OR kind = 1 AS pays_next_leg, (kind = 2 AND NOT is_transfer) IS TRUE AS replaces_leg,
                (kind IS NOT NULL AND stays_in_group) IS TRUE AS extends_streak
            FROM _changes LEFT JOIN _ruled USING (change)
        )
        FROM (
            SELECT
                way, next.leg, next.is_last, rider, currency, next.leg_group_id,
                coalesce(timeframe_group_id, next.timeframe_group_id) AS timeframe_group_id,
                price - if(replaces_leg, bought[-1].price, 0) + coalesce(transfer_price, 0)
                    + if(pays_next_leg, next.price, 0) AS price,
                list_concat(if(replaces_leg, bought[:-2], bought), transfer_bought, if(pays_next_leg, [next.ticket], []))
                    AS bought,
                kind IS NOT NULL AS is_transfer, if(extends_streak, streak + 1, 0) AS streak,
                if(extends_streak, since, [next.departure, next.arrival]) AS since, [next.departure, next.arrival] AS times
            FROM _steps
        )
        QUALIFY row_number() OVER (
            PARTITION BY way, rider, currency, leg_group_id, is_transfer, streak, bought[-1] ORDER BY price, bought
        ) = 1
    )
)
SELECT
    way, rider.category AS rider_category_id, rider.medium AS fare_media_id, currency, price, bought, timeframe_group_id
FROM _paid WHERE is_last;
