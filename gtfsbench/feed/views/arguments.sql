-- How the macros read a place, a route and a day. A name that fits none, or several, is an error, never a guess.

CREATE MACRO derived.is_list(given) AS typeof(given) LIKE '%[]';

CREATE MACRO derived.items(given) AS TABLE
SELECT unnest(if(
    derived.is_list(given) AND given::VARCHAR <> '[]', try_cast(given::VARCHAR AS VARCHAR[]), [given::VARCHAR]
)) AS item;

CREATE MACRO derived.quoted(words) AS '''' || replace(words, '''', '''''') || '''';

-- From 0 to 1. Holding every word that was asked for ranks above being spelt alike.
CREATE MACRO derived.likeness(asked, known) AS CASE
    WHEN asked = '' THEN 0
    WHEN known = asked THEN 1
    WHEN list_bool_and(list_transform(string_split(asked, ' '), lambda word: contains(known, word)))
        THEN 0.9 + 0.09 * least(1, length(asked) / length(known))
    ELSE 0.89 * greatest(jaro_winkler_similarity(asked, known), list_avg(list_transform(
        string_split(asked, ' '),
        lambda word: list_max(list_transform(
            regexp_split_to_array(known, '[ /-]'), lambda other: jaro_winkler_similarity(word, other)
        ))
    )))
END;

CREATE MACRO find_stop(words) AS TABLE
SELECT p.place_id, p.place_name, own.stop_lat, own.stop_lon, round(max(greatest(
    (p.stop_id = words::VARCHAR)::INTEGER, derived.likeness(derived.folded(words::VARCHAR), p.folded_stop_name)
)), 3) AS score
FROM derived.places p JOIN derived.places own ON own.stop_id = p.place_id
GROUP BY p.place_id, p.place_name, own.stop_lat, own.stop_lon
HAVING score >= 0.75
QUALIFY rank() OVER (ORDER BY score DESC) <= 10
ORDER BY score DESC, p.place_name, p.place_id;

CREATE MACRO find_route(words) AS TABLE
SELECT route_id, route_short_name, route_long_name, mode, agency_id, round(greatest(
    (route_id = words::VARCHAR)::INTEGER,
    list_max(list_transform(
        [route_short_name, route_long_name, route_short_name || ' ' || route_long_name],
        lambda name: derived.likeness(derived.folded(words::VARCHAR), derived.folded(name))
    ))
), 3) AS score
FROM derived.routes
WHERE score >= 0.75
QUALIFY rank() OVER (ORDER BY score DESC) <= 10
ORDER BY score DESC, route_short_name, route_id;

-- One row: the stops meant. A station stands for its platforms, and a platform for itself. Inside a list an id wins
-- over a name, so there is always a way to say what is meant.
CREATE MACRO derived.stops_meant(given) AS TABLE
WITH _matches AS (
    SELECT i.item, p.stop_id, p.place_id, p.place_name, (p.stop_id = i.item OR p.place_id = i.item) AS by_id
    FROM derived.items(given) i
    LEFT JOIN derived.places p ON i.item IN (p.stop_id, p.place_id)
        OR derived.folded(i.item) IN (p.folded_stop_name, p.folded_place_name)
    QUALIFY by_id OR NOT derived.is_list(given) OR bool_or(by_id) OVER (PARTITION BY i.item) IS NOT TRUE
)
SELECT flatten(list(stop_ids)) AS stop_ids FROM (
    SELECT CASE count(DISTINCT place_id)
        WHEN 1 THEN list(stop_id)
        WHEN 0 THEN error(format(
            'No stop or station has the id or name {0}. To look for it: FROM find_stop({0})',
            coalesce(derived.quoted(item), 'NULL')
        ))
        ELSE error(format(
            '{0} fits {1} places. Give one id, or several to take them together, in a list: [{2}]. '
                || 'To see where they are: FROM find_stop({0})',
            derived.quoted(item), count(DISTINCT place_id),
            array_to_string(list_sort(list(DISTINCT derived.quoted(place_id)))[:20], ', ')
        ))
    END AS stop_ids
    FROM _matches GROUP BY item
);

-- One row: the routes meant, or for NULL all of them, with '' for trips that name none.
CREATE MACRO derived.routes_meant(given) AS TABLE
WITH _matches AS (
    SELECT i.item, r.*, r.route_id = i.item AS by_id
    FROM derived.items(given) i
    LEFT JOIN derived.routes r ON given IS NULL OR r.route_id = i.item
        OR derived.folded(i.item) IN (derived.folded(r.route_short_name), derived.folded(r.route_long_name))
    QUALIFY by_id OR NOT derived.is_list(given) OR bool_or(by_id) OVER (PARTITION BY i.item) IS NOT TRUE
)
SELECT flatten(list(route_ids)) AS route_ids FROM (
    SELECT CASE
        WHEN given IS NULL THEN (SELECT list(DISTINCT coalesce(route_id, '')) FROM derived.trips)
        WHEN count(route_id) = 1 THEN list(route_id)
        WHEN count(route_id) = 0 THEN error(format(
            'No route has the id or name {0}. To look for it: FROM find_route({0})',
            coalesce(derived.quoted(item), 'NULL')
        ))
        ELSE error(format(
            '{} fits {} routes: {}. Give one id, or several to take them together, in a list: [{}]',
            derived.quoted(item), count(*),
            array_to_string(list(
                concat_ws(' ', route_short_name, route_long_name, '(agency ' || agency_id || ')') ORDER BY route_id
            )[:20], '; '),
            array_to_string(list(derived.quoted(route_id) ORDER BY route_id)[:20], ', ')
        ))
    END AS route_ids
    FROM _matches GROUP BY item
);

CREATE MACRO derived.day_meant(given) AS coalesce(
    try_cast(given::VARCHAR AS DATE), try_strptime(regexp_extract(given::VARCHAR, '^\d{8}$'), '%Y%m%d')::DATE
);

-- The checks below give no rows. Each macro appends them to its result, because a plan that finds no service that day
-- stops early, and would never reach an error inside its joins.
CREATE MACRO derived.check_day(given) AS TABLE
SELECT NULL AS route_id FROM derived.service_span WHERE CASE
    WHEN derived.day_meant(given) IS NULL
        THEN error(format('{} is not a date. Write it as ''YYYY-MM-DD''.', coalesce(given::VARCHAR, 'NULL')))
    WHEN first_date IS NULL THEN error('This feed has no service dates.')
    WHEN derived.day_meant(given) NOT BETWEEN first_date AND last_date
        THEN error(format('{} is outside the feed''s dates, {} to {}.', given, first_date, last_date))
END;

CREATE MACRO derived.check_place(given) AS TABLE
SELECT NULL AS route_id FROM derived.stops_meant(given) WHERE stop_ids IS NULL;

CREATE MACRO derived.check_route(given) AS TABLE
SELECT NULL AS route_id FROM derived.routes_meant(given) WHERE route_ids IS NULL;

CREATE MACRO derived.check_that(holds, message) AS TABLE
SELECT NULL AS route_id WHERE CASE WHEN NOT holds THEN error(message) END;
