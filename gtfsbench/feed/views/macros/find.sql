-- Places and routes by an inexact name, and stops by position.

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

/*
macro = "find_stop"
meaning = "Places by an inexact name, best first."
arguments = [{ name = "words", kind = "text" }]
columns = "place_id, place_name, stop_lat, stop_lon, score"
*/
SELECT p.place_id, p.place_name, own.stop_lat, own.stop_lon, round(max(greatest(
    (p.stop_id = asked.words)::INTEGER, derived.likeness(asked.folded, p.folded_stop_name)
)), 3) AS score
FROM derived.places p JOIN derived.places own ON own.stop_id = p.place_id,
    (SELECT $words AS words, derived.folded($words) AS folded) asked
GROUP BY p.place_id, p.place_name, own.stop_lat, own.stop_lon
HAVING score >= 0.75
QUALIFY rank() OVER (ORDER BY score DESC) <= 10
ORDER BY score DESC, p.place_name, p.place_id;

/*
macro = "find_route"
meaning = "Routes by an inexact name, best first."
arguments = [{ name = "words", kind = "text" }]
columns = "route_id, route_short_name, route_long_name, mode, agency_id, score"
*/
SELECT route_id, route_short_name, route_long_name, mode, agency_id, round(greatest(
    (route_id = asked.words)::INTEGER,
    list_max(list_transform(
        [route_short_name, route_long_name, route_short_name || ' ' || route_long_name],
        lambda name: derived.likeness(asked.folded, derived.folded(name))
    ))
), 3) AS score
FROM derived.routes, (SELECT $words AS words, derived.folded($words) AS folded) asked
WHERE score >= 0.75
QUALIFY rank() OVER (ORDER BY score DESC) <= 10
ORDER BY score DESC, route_short_name, route_id;

/*
macro = "stops_near"
meaning = "Stops and platforms within a distance of a point, nearest first."
arguments = [
    { name = "lat", kind = "number" },
    { name = "lon", kind = "number" },
    { name = "metres", kind = "number", default = "500" },
]
columns = "stop_id, stop_name, place_id, place_name, stop_lat, stop_lon, distance_m"

[[requires]]
that = "abs($lat) <= 90 AND abs($lon) <= 180"
error = "Give the latitude, then the longitude, in degrees."
*/
SELECT
    stop_id, stop_name, place_id, place_name, stop_lat, stop_lon,
    main.metres_between(asked.lat, asked.lon, stop_lat, stop_lon) AS distance_m
FROM derived.places, (SELECT $lat AS lat, $lon AS lon, $metres AS metres) asked
WHERE location_type = 0 AND abs(stop_lat - asked.lat) <= asked.metres / 111000 AND distance_m <= asked.metres
ORDER BY distance_m, stop_id;
