-- Places and routes by an inexact name, and stops by position.

-- An id or a code must be given exactly.
CREATE MACRO derived.name_score(asked, asked_words, known) AS CASE
    WHEN known.kind IN ('id', 'code') THEN (known.folded = asked)::INTEGER
    ELSE greatest(derived.likeness(asked, known.folded), if(known.words = asked_words, 0.995, 0))
END;

/*
macro = "find_stop"
meaning = "Places by an inexact or translated name, or by the code on their sign, best first."
if_empty = "No stop has a name or a code like that."
arguments = [{ name = "words", kind = "text" }]
columns = "place_id, place_name, stop_lat, stop_lon, score, stop_code, routes, towards"
*/
SELECT place_id, place_name, stop_lat, stop_lon, score, coalesce(code, stop_code) AS stop_code, routes, towards
FROM (
    SELECT
        place_id, round(max(derived.name_score(asked, asked_words, n)), 3) AS score,
        min(name) FILTER (kind = 'code' AND folded = asked) AS code
    FROM derived.stop_names n,
        (SELECT derived.folded($words) AS asked, derived.place_words(derived.folded($words)) AS asked_words)
    GROUP BY place_id HAVING score >= 0.75
)
JOIN derived.place_details USING (place_id)
QUALIFY rank() OVER (ORDER BY score DESC) <= 10
ORDER BY score DESC, code IS NULL, place_name, place_id;

/*
macro = "find_route"
meaning = "Routes by an inexact name, best first."
if_empty = "No route has a name like that."
arguments = [{ name = "words", kind = "text" }]
columns = "route_id, route_short_name, route_long_name, mode, agency_id, score"
*/
SELECT route_id, route_short_name, route_long_name, mode, agency_id, score
FROM (
    SELECT route_id, round(max(derived.name_score(asked, asked_words, n)), 3) AS score
    FROM derived.route_names n,
        (SELECT derived.folded($words) AS asked, derived.route_words(derived.folded($words)) AS asked_words)
    GROUP BY route_id HAVING score >= 0.75
)
JOIN derived.routes USING (route_id)
QUALIFY rank() OVER (ORDER BY score DESC) <= 10
ORDER BY score DESC, route_short_name, route_id;

/*
macro = "stops_near"
meaning = "Stops and platforms within a distance of a point, nearest first."
if_empty = "No stop lies within that distance of the point."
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
