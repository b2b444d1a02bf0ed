-- The price list. A feed with leg rules uses Fares v2, and its Fares v1 tables are ignored.

-- Each fare or fare product, for each rider category and medium. A null category or medium stands for any.
CREATE VIEW derived.prices AS
SELECT DISTINCT
    fare_product_id AS fare_id, fare_product_name AS fare_name, amount AS price, currency, rider_category_id, fare_media_id
FROM standard.fare_products WHERE derived.has_fares_v2()
UNION
SELECT fare_id, NULL, price, currency_type, NULL, NULL FROM standard.fare_attributes WHERE NOT derived.has_fares_v2()
UNION
SELECT fare_id, NULL, try_cast(c.price AS DOUBLE), f.currency_type, c.rider_category_id, NULL
FROM standard.fare_rider_categories c JOIN standard.fare_attributes f USING (fare_id) WHERE NOT derived.has_fares_v2();

-- The categories that have a price, with a row for the null category. If Fares v2 names a category for every product
-- and marks none as the default, the one whose cheapest product costs most is taken, since the others are concessions.
CREATE VIEW derived.rider_categories AS
WITH _categories AS (
    SELECT
        p.rider_category_id, min(coalesce(c.rider_category_name, c.rider_category_description)) AS name,
        bool_or(c.is_default_fare_category = 1) AND derived.has_fares_v2() AS is_marked,
        min(p.price) FILTER (p.fare_id IN (SELECT fare_product_id FROM standard.fare_leg_rules)) AS cheapest
    FROM derived.prices p LEFT JOIN standard.rider_categories c USING (rider_category_id) GROUP BY p.rider_category_id
)
SELECT
    rider_category_id, coalesce(name, rider_category_id, 'Standard') AS rider_category,
    (rider_category_id IS NULL OR is_marked OR cheapest = max(cheapest) OVER ()
        AND bool_or(is_marked OR rider_category_id IS NULL AND cheapest IS NOT NULL) OVER () IS NOT TRUE) IS TRUE
        AS is_default_category
FROM _categories;

CREATE VIEW derived.route_networks AS
SELECT route_id, coalesce(min(n.network_id), min(r.network_id)) AS network_id
FROM derived.routes r LEFT JOIN standard.route_networks n USING (route_id) GROUP BY route_id;

-- What the leg rules name. Where they have priorities, a blank matches anything. Otherwise it matches what none names.
CREATE VIEW derived.named_by_leg_rules AS
SELECT
    list(DISTINCT network_id) AS networks, list(DISTINCT from_area_id) AS origins,
    list(DISTINCT to_area_id) AS destinations,
    EXISTS (FROM meta.files WHERE name = 'fare_leg_rules' AND 'rule_priority' IN columns) AS has_priority
FROM standard.fare_leg_rules;

CREATE MACRO derived.rule_fits(ruled, actual, named, has_priority) AS
    if(ruled IS NULL, has_priority OR NOT list_has_any(actual, named), list_contains(actual, ruled));

/*
view = "fare_prices"
meaning = """The price list: each fare, for each route that it can apply to and each rider category. \
is_default_category marks an ordinary rider's price."""
columns = """fare_id, fare_name, price, currency, route_id, rider_category_id, rider_category, is_default_category, \
fare_media_id"""
*/
WITH _routes AS (
    SELECT f.fare_id, r.route_id
    FROM standard.fare_attributes f
    LEFT JOIN (SELECT DISTINCT fare_id, route_id FROM standard.fare_rules) x USING (fare_id)
    JOIN derived.routes r ON (r.route_id = x.route_id) IS NOT FALSE AND (r.agency_id = f.agency_id) IS NOT FALSE
    WHERE NOT derived.has_fares_v2()
    UNION
    SELECT x.fare_product_id, r.route_id
    FROM (SELECT DISTINCT fare_product_id, network_id FROM standard.fare_leg_rules) x, derived.route_networks r,
        derived.named_by_leg_rules
    WHERE derived.rule_fits(x.network_id, [r.network_id], networks, has_priority)
)
SELECT
    fare_id, p.fare_name, p.price, p.currency, r.route_id, p.rider_category_id, c.rider_category, c.is_default_category,
    p.fare_media_id
FROM derived.prices p LEFT JOIN _routes r USING (fare_id)
JOIN derived.rider_categories c ON c.rider_category_id IS NOT DISTINCT FROM p.rider_category_id;
