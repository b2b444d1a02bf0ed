-- How a macro reads each kind of argument. A name that fits nothing, or several things, is an error and never a guess.
-- `given` is always a column of the macro's bound arguments.

CREATE MACRO derived.is_list(given) AS typeof(given) LIKE '%[]';

CREATE MACRO derived.items(given) AS TABLE
SELECT item, derived.folded(item) AS folded_item, derived.is_list(given) AS in_list FROM (
    SELECT unnest(if(
        derived.is_list(given) AND given::VARCHAR <> '[]', try_cast(given::VARCHAR AS VARCHAR[]), [given::VARCHAR]
    )) AS item
);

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

-- How well a row of stop_names or route_names fits an item, where lowest is best, or null. An id and a name rank
-- alike, except that inside a list the id wins, so there is always a way to say what is meant.
CREATE MACRO derived.name_rank(asked, asked_words, known) AS CASE
    WHEN known.kind = 'id' THEN if(known.name = asked.item, (NOT asked.in_list)::INTEGER, NULL)
    WHEN known.folded = asked.folded_item THEN if(known.kind = 'name', 1, 2)
    WHEN known.words = asked_words THEN 3
END;

-- A list of stops. A station stands for its platforms, a platform for itself, and a hub's name for all its stops.
CREATE MACRO derived.stops_meant(given) AS TABLE
WITH _items AS MATERIALIZED (
    SELECT *, derived.place_words(folded_item) AS item_words FROM derived.items(given)
), _matches AS MATERIALIZED (
    SELECT i.item, n.stop_id, n.place_id, n.hub_id FROM _items i, derived.stop_names n
    WHERE derived.name_rank(i, i.item_words, n) IS NOT NULL
    QUALIFY rank() OVER (PARTITION BY i.item ORDER BY derived.name_rank(i, i.item_words, n)) = 1
), _nearest AS (
    SELECT i.item, n.place_id, max(derived.likeness(i.folded_item, n.folded)) AS score
    FROM (FROM _items ANTI JOIN _matches USING (item)) i, derived.stop_names n
    WHERE n.words IS NOT NULL GROUP BY i.item, n.place_id HAVING score >= 0.75
)
SELECT flatten(list(stop_ids)) AS stop_ids FROM (
    SELECT CASE count(DISTINCT hub_id)
        WHEN 1 THEN list(DISTINCT stop_id)
        WHEN 0 THEN error(format('No stop or station has the id or name {}. {}', derived.quoted(item), coalesce(
            'The nearest names are: ' || nullif(array_to_string(list(label ORDER BY score DESC, label)[:5], ', '), ''),
            format('To look for it: FROM find_stop({})', derived.quoted(item))
        )))
        ELSE error(format(
            '{} fits {} places: {}. Give one id, or several to take them together, in a list: [{}]',
            derived.quoted(item), count(DISTINCT place_id), array_to_string(list_sort(list(DISTINCT label))[:8], ', '),
            array_to_string(list_sort(list(DISTINCT derived.quoted(place_id)))[:20], ', ')
        ))
    END AS stop_ids
    FROM _items LEFT JOIN (FROM _matches UNION ALL BY NAME FROM _nearest) USING (item)
    LEFT JOIN derived.place_details USING (place_id)
    GROUP BY item
);

-- A list of routes. NULL means all of them, with '' for trips that name none.
CREATE MACRO derived.routes_meant(given) AS TABLE
WITH _items AS MATERIALIZED (
    SELECT *, derived.route_words(folded_item) AS item_words FROM derived.items(given)
), _matches AS MATERIALIZED (
    SELECT DISTINCT i.item, n.route_id FROM _items i, derived.route_names n
    WHERE derived.name_rank(i, i.item_words, n) IS NOT NULL
    QUALIFY rank() OVER (PARTITION BY i.item ORDER BY derived.name_rank(i, i.item_words, n)) = 1
), _nearest AS (
    SELECT i.item, n.route_id, max(derived.likeness(i.folded_item, n.folded)) AS score
    FROM (FROM _items ANTI JOIN _matches USING (item)) i, derived.route_names n
    WHERE n.words IS NOT NULL GROUP BY i.item, n.route_id HAVING score >= 0.75
), _labelled AS (
    SELECT *, format('{} (id {}{})', concat_ws(' ', route_short_name, route_long_name), derived.quoted(route_id),
        coalesce('; agency ' || agency_id, '')) AS label
    FROM (FROM _matches UNION ALL BY NAME FROM _nearest) JOIN derived.routes USING (route_id)
)
SELECT flatten(list(route_ids)) AS route_ids FROM (
    SELECT CASE
        WHEN item IS NULL AND NOT in_list THEN (SELECT list(DISTINCT coalesce(route_id, '')) FROM derived.trips)
        WHEN count(route_id) = count(score) THEN error('No route has the id or name ' || derived.quoted(item) || '. ' || coalesce(
            'The nearest names are: ' || nullif(array_to_string(list(label ORDER BY score DESC, label)[:5], ', '), ''),
            format('To look for it: FROM find_route({})', derived.quoted(item))
        ))
        WHEN count(route_id) = 1 THEN list(route_id)
        ELSE error(format(
            '{} fits {} routes: {}. Give one id, or several to take them together, in a list: [{}]',
            derived.quoted(item), count(*), array_to_string(list(label ORDER BY route_id)[:20], ', '),
            array_to_string(list(derived.quoted(route_id) ORDER BY route_id)[:20], ', ')
        ))
    END AS route_ids
    FROM (SELECT DISTINCT item, in_list FROM _items) LEFT JOIN _labelled USING (item) GROUP BY item, in_list
);

-- A date or a kind of day as a date, and anything else as null.
CREATE MACRO derived.day_meant(given) AS coalesce(
    try_cast(given::VARCHAR AS DATE), try_strptime(regexp_extract(given::VARCHAR, '^\d{8}$'), '%Y%m%d')::DATE,
    derived.typical_date(derived.kind_of_day(given))
);

CREATE MACRO derived.feed_day_meant(given, is_optional := false) AS TABLE
SELECT CASE
    WHEN is_optional AND written IS NULL THEN NULL
    WHEN date IS NULL AND derived.kind_of_day(written) IS NULL
        THEN error(format('{} is not a date. Write it as ''YYYY-MM-DD''.', coalesce(written, 'NULL')))
    WHEN first_date IS NULL THEN error('This feed has no service dates.')
    WHEN date BETWEEN first_date AND last_date THEN date
    ELSE error(format('{} is outside the feed''s dates, {} to {}.', written, first_date, last_date))
END AS date
FROM (SELECT given::VARCHAR AS written, derived.day_meant(given) AS date), derived.service_span;

CREATE MACRO derived.direction_meant(given) AS CASE
    WHEN given IS NULL OR given::VARCHAR IN ('0', '1') THEN given::INTEGER
    ELSE error(format('{} is not a direction. Give a direction_id: 0 or 1.', given))
END;
