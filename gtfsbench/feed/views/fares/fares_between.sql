-- The fare between two places: the rides to price are found here, and priced by Fares v1 or v2.

-- The day on which to look for a journey: one on which both places are served, and the typical weekday if that is one.
-- `ends` names a relation of one row: origin and destination, each a list of stops.
CREATE MACRO derived.day_serving(ends) AS TABLE
WITH _days AS MATERIALIZED (
    SELECT date, dates * runs AS weight FROM derived.day_types UNION ALL SELECT derived.typical_date('weekday'), NULL
), _serving AS (
    SELECT DISTINCT t.service_id, c.stop_id IN e.origin AS is_origin
    FROM derived.pattern_calls c JOIN derived.trips t USING (pattern), query_table(ends) e
    WHERE c.stop_id IN e.origin OR c.stop_id IN e.destination
)
SELECT date FROM _days LEFT JOIN (derived.services_of('_days') JOIN _serving USING (service_id)) USING (date)
WHERE date IS NOT NULL GROUP BY date, weight ORDER BY count(DISTINCT is_origin) DESC, weight DESC NULLS FIRST, date LIMIT 1;

-- The rides of each `way` between two places. `asked` names a relation of one row: origin, destination, day and after,
-- of which the last two may be null. Without a time, the ways are the direct routes, and have no times. If there is
-- none, or a time is given, they are the quickest journey for each number of transfers.
CREATE MACRO derived.rides_to_price(asked) AS TABLE
WITH _given AS MATERIALIZED (
    SELECT *, day AS date FROM query_table(asked)
), _direct AS MATERIALIZED (
    SELECT row_number() OVER () AS way, 1 AS ride, min(trip_id) AS trip_id, from_sequence, to_sequence
    FROM derived.rides('_given') JOIN derived.trips USING (trip_id), _given
    WHERE after IS NULL AND (day IS NULL OR service_id IN (SELECT service_id FROM derived.services_of('_given')))
    GROUP BY route_id, pattern, from_sequence, to_sequence
), _wanted AS MATERIALIZED (
    SELECT
        g.origin, g.destination, coalesce(g.day, d.date) AS day, g.after, NULL::INTEGER AS before,
        NULL::INTEGER AS max_transfers, 400 AS max_walk_m
    FROM _given g, derived.day_serving('_given') d WHERE NOT EXISTS (FROM _direct)
), _scope AS MATERIALIZED (
    FROM derived.journey_scope('_wanted')
), _searches AS MATERIALIZED (
    -- The day's first journey can have a long wait in the night, so one in the morning is looked for too.
    SELECT s.origin, s.destination, s.arrive_by, hours AS search, s.depart_after + 3600 * hours AS depart_after
    FROM _scope s, _wanted w, unnest([0, 8]) _(hours) WHERE hours = 0 OR w.after IS NULL
), _rides AS (
    FROM _direct
    UNION ALL BY NAME
    SELECT transfers AS way, generate_subscripts(rides, 1) AS ride, unnest(rides, recursive := true) FROM (
        FROM derived.best_journeys('_searches', '_scope')
        QUALIFY row_number() OVER (PARTITION BY transfers ORDER BY minutes, search DESC) = 1
    )
), _passed AS (
    SELECT
        r.way, r.ride, t.route_id, list_distinct(list(c.zone_id)) AS zones,
        arg_min(c, c.stop_sequence) AS boarding, arg_max(c, c.stop_sequence) AS alighting
    FROM _rides r JOIN derived.trips t USING (trip_id)
    JOIN derived.pattern_calls c ON c.pattern = t.pattern AND c.stop_sequence BETWEEN r.from_sequence AND r.to_sequence
    GROUP BY r.way, r.ride, t.route_id
)
SELECT
    way, ride, route_id, o.route_short_name, coalesce(o.route_short_name, o.route_long_name, route_id) AS route,
    o.agency_id, p.zones, r.departure, r.arrival, r.local_departure, r.local_arrival,
    boarding.stop_id AS from_stop_id, boarding.place_id AS from_place_id, boarding.zone_id AS from_zone_id,
    alighting.stop_id AS to_stop_id, alighting.place_id AS to_place_id, alighting.zone_id AS to_zone_id,
    x.to_trip_id IS NOT NULL AS stays_aboard
FROM (
    SELECT *, lag(trip_id) OVER rides AS trip_before, lag(to_sequence) OVER rides AS sequence_before FROM _rides
    WINDOW rides AS (PARTITION BY way ORDER BY ride)
) r
JOIN _passed p USING (way, ride) LEFT JOIN derived.routes o USING (route_id)
LEFT JOIN derived.through_trips x ON x.from_trip_id = r.trip_before AND x.from_sequence = r.sequence_before
    AND x.to_trip_id = r.trip_id AND x.to_sequence = r.from_sequence;

/*
macro = "fares_between"
meaning = """The fares between two places, changes included. The first row is what an ordinary rider pays; other rider \
categories follow. Where no fare is known, price is null and note says why."""
arguments = [
    { name = "origin", kind = "place" },
    { name = "destination", kind = "place" },
    { name = "day", kind = "day", default = "NULL" },
    { name = "depart_after", kind = "time", default = "NULL" },
]
columns = """route_id, route_short_name, fare_id, price, currency, rider_category_id, fare_media_id, \
timeframe_group_id, has_no_rule, rider_category, is_default_category, fare_name, fare_media, routes, transfers, \
tickets, note"""
requires = [
    { that = "EXISTS (FROM standard.fare_attributes) OR derived.has_fares_v2()", error = "Fares are not in this feed." },
    { that = "$depart_after <= 604800", error = "A search covers a week at most: give a time up to '168:00'." },
]
*/
WITH _ends AS MATERIALIZED (
    SELECT $origin AS origin, $destination AS destination, $day AS day, $depart_after AS after
), _to_price AS MATERIALIZED (
    FROM derived.rides_to_price('_ends')
), _journeys AS MATERIALIZED (
    SELECT
        way, if(count(*) = 1, min(route_id), NULL) AS route_id,
        if(count(*) = 1, min(route_short_name), NULL) AS route_short_name, string_agg(route, ', ' ORDER BY ride) AS routes,
        count(*) - 1 AS transfers, 'For the journey on ' || strftime(min(local_departure), '%Y-%m-%d at %H:%M.') AS note
    FROM _to_price GROUP BY way
), _fares AS (
    -- A journey with changes has only its cheapest fare for each kind of rider.
    FROM (
        FROM derived.fares_v1('_to_price') WHERE NOT derived.has_fares_v2()
        UNION ALL BY NAME
        FROM derived.fares_v2('_to_price') WHERE derived.has_fares_v2()
    )
    JOIN _journeys USING (way)
    QUALIFY transfers = 0 OR row_number() OVER (
        PARTITION BY way, rider_category_id, fare_media_id, currency, has_no_rule
        ORDER BY round(price, 6), len(bought), bought
    ) = 1
), _listed AS MATERIALIZED (
    -- A category or a medium is named only where it has a price of its own.
    SELECT DISTINCT
        route_id, route_short_name, array_to_string([ticket.fare_id FOR ticket IN bought], ' + ') AS fare_id,
        round(price, 6) AS price, currency, list_max([ticket.rider_category_id FOR ticket IN bought]) AS category,
        list_max([ticket.fare_media_id FOR ticket IN bought]) AS medium, timeframe_group_id,
        has_no_rule IS TRUE AS has_no_rule,
        array_to_string([coalesce(ticket.fare_name, ticket.fare_id) FOR ticket IN bought], ' + ') AS fare_name,
        routes, transfers, len(bought) AS tickets, note
    FROM _fares
)
SELECT
    route_id, route_short_name, fare_id, price, currency, category AS rider_category_id, medium AS fare_media_id,
    timeframe_group_id, has_no_rule, c.rider_category, c.is_default_category, fare_name,
    coalesce(m.name, medium) AS fare_media, routes, transfers, tickets, note
FROM _listed
JOIN derived.rider_categories c ON c.rider_category_id IS NOT DISTINCT FROM category
LEFT JOIN (SELECT fare_media_id, min(fare_media_name) AS name FROM standard.fare_media GROUP BY ALL) m
    ON m.fare_media_id = medium
UNION ALL BY NAME
SELECT false AS has_no_rule, true AS is_default_category, coalesce(
    'No fare rule of the feed fits the journey by ' || string_agg(DISTINCT routes, ' or by ' ORDER BY routes) || '.',
    'No journey by transit was found between these places, so there is no fare.'
) AS note
FROM _journeys HAVING NOT EXISTS (FROM _listed)
ORDER BY is_default_category DESC, has_no_rule, price, transfers, routes, route_id, fare_id, rider_category_id,
    fare_media_id, timeframe_group_id;
