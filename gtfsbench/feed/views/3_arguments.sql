-- How a macro reads each kind of argument. A name that fits nothing, or several things, is an error and never a guess.
-- `given` is always a column of the macro's bound arguments.

CREATE MACRO derived.is_list(given) AS typeof(given) LIKE '%[]';

CREATE MACRO derived.items(given) AS TABLE
SELECT item, derived.folded(item) AS folded_item, derived.is_list(given) AS in_list FROM (
    SELECT unnest(if(
        derived.is_list(given) AND given::VARCHAR <> '[]', try_cast(given::VARCHAR AS VARCHAR[]), [given::VARCHAR]
    )) AS item
);

CREATE MACRO derived.quoted(words) AS coalesce('''' || replace(words, '''', '''''') || '''', 'NULL');

-- A list of stops. A station stands for its platforms, a platform for itself, and a hub's name for all its stops.
-- Inside a list an id wins over a name, so there is always a way to say what is meant.
CREATE MACRO derived.stops_meant(given) AS TABLE
WITH _matches AS (
    SELECT i.item, p.stop_id, p.place_id, p.hub_id, (p.stop_id = i.item OR p.place_id = i.item) AS by_id
    FROM derived.items(given) i
    LEFT JOIN derived.places p ON i.item IN (p.stop_id, p.place_id)
        OR i.folded_item IN (p.folded_stop_name, p.folded_place_name)
    QUALIFY by_id OR NOT i.in_list OR bool_or(by_id) OVER (PARTITION BY i.item) IS NOT TRUE
)
SELECT flatten(list(stop_ids)) AS stop_ids FROM (
    SELECT CASE count(DISTINCT hub_id)
        WHEN 1 THEN list(stop_id)
        WHEN 0 THEN error(format(
            'No stop or station has the id or name {0}. To look for it: FROM find_stop({0})', derived.quoted(item)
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

-- A list of routes. NULL means all of them, with '' for trips that name none.
CREATE MACRO derived.routes_meant(given) AS TABLE
WITH _matches AS (
    SELECT i.item, i.in_list, r.*, r.route_id = i.item AS by_id
    FROM derived.items(given) i
    LEFT JOIN derived.routes r ON r.route_id = i.item
        OR i.folded_item IN (derived.folded(r.route_short_name), derived.folded(r.route_long_name))
    QUALIFY by_id OR NOT i.in_list OR bool_or(by_id) OVER (PARTITION BY i.item) IS NOT TRUE
)
SELECT flatten(list(route_ids)) AS route_ids FROM (
    SELECT CASE
        WHEN item IS NULL AND NOT in_list THEN (SELECT list(DISTINCT coalesce(route_id, '')) FROM derived.trips)
        WHEN count(route_id) = 1 THEN list(route_id)
        WHEN count(route_id) = 0 THEN error(format(
            'No route has the id or name {0}. To look for it: FROM find_route({0})', derived.quoted(item)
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
    FROM _matches GROUP BY item, in_list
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
