-- Every name by which a stop or a route can be asked for, and what tells places of one name apart.

-- Translations name a record or a value. The older form of the file, still used in Japan, has only the value.
CREATE TEMP TABLE translated AS
SELECT table_name, field_name, record_id, coalesce(field_value, trans_id) AS original, translation
FROM standard.translations WHERE table_name IS NULL OR field_name IN ('stop_name', 'route_short_name', 'route_long_name');

-- A station's names also stand for its platforms.
CREATE TABLE derived.stop_names AS
WITH own AS (
    SELECT stop_id AS named_id, stop_name AS name, 'name' AS kind FROM derived.places
    UNION ALL
    SELECT record_id, translation, 'translation' FROM translated WHERE field_name = 'stop_name'
    UNION ALL
    SELECT stop_id, translation, 'translation' FROM translated JOIN derived.places ON original = stop_name
    WHERE field_name IS DISTINCT FROM 'route_short_name' AND field_name IS DISTINCT FROM 'route_long_name'
), spelt AS MATERIALIZED (
    SELECT name, folded, derived.place_words(folded) AS words
    FROM (SELECT name, derived.folded(name) AS folded FROM own GROUP BY name)
)
SELECT stop_id, place_id, hub_id, name, kind, folded, words FROM (
    FROM own JOIN spelt USING (name)
    UNION ALL BY NAME
    SELECT *, lower(name) AS folded FROM (
        SELECT stop_id AS named_id, unnest([stop_id, stop_code]) AS name, unnest(['id', 'code']) AS kind FROM derived.places
    )
    WHERE name IS NOT NULL
)
JOIN (SELECT *, unnest([stop_id, nullif(place_id, stop_id)]) AS named_id FROM derived.places) USING (named_id);

CREATE TABLE derived.route_names AS
WITH own AS MATERIALIZED (
    SELECT
        route_id, unnest([route_id, route_short_name, route_long_name, route_short_name || ' ' || route_long_name]) AS name,
        unnest(['id', 'name', 'name', 'full name']) AS kind
    FROM derived.routes
    UNION
    SELECT route_id, translation, 'translation' FROM translated JOIN derived.routes ON record_id = route_id
    WHERE table_name = 'routes'
    UNION
    SELECT route_id, translation, 'translation' FROM translated
    JOIN (SELECT route_id, unnest([route_short_name, route_long_name]) AS original FROM derived.routes) USING (original)
    WHERE field_name IS DISTINCT FROM 'stop_name'
), spelt AS MATERIALIZED (
    SELECT name, folded, derived.route_words(folded) AS words
    FROM (SELECT name, derived.folded(name) AS folded FROM own GROUP BY name)
)
SELECT route_id, name, kind, folded, if(kind = 'id', NULL, words) AS words FROM own JOIN spelt USING (name);

CREATE TABLE derived.place_details AS
WITH served AS (
    SELECT
        c.place_id, array_to_string(list_sort(list(DISTINCT route))[:8], ', ') AS routes,
        arg_max(n.place_name, (trips, n.place_name)) AS towards
    FROM derived.pattern_calls c
    JOIN (
        SELECT pattern, coalesce(route_short_name, route_long_name, route_id) AS route, count(*) AS trips
        FROM derived.trips JOIN derived.routes USING (route_id) GROUP BY ALL
    ) USING (pattern)
    LEFT JOIN derived.places n ON n.stop_id = c.next_place_id
    GROUP BY c.place_id
)
SELECT
    p.place_id, p.place_name, p.stop_lat, p.stop_lon, p.stop_code, s.routes, s.towards,
    format('{} ({})', coalesce(p.place_name, ''), concat_ws(
        '; ', 'id ' || derived.quoted(p.place_id), 'code ' || p.stop_code, coalesce('routes ' || s.routes, 'no route'),
        'towards ' || s.towards
    )) AS label
FROM derived.places p LEFT JOIN served s USING (place_id) WHERE p.stop_id = p.place_id;
