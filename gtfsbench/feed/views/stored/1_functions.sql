-- Functions of single values. None reads a table, so none can mistake an argument for a column of its own.

/*
macro = "clock_text"
meaning = "90600 as '25:10:00'."
arguments = [{ name = "seconds", kind = "number" }]
*/
printf('%02d:%02d:%02d', $seconds::BIGINT // 3600, $seconds::BIGINT // 60 % 60, $seconds::BIGINT % 60);

/*
macro = "clock_seconds"
meaning = "'25:10' as 90600."
arguments = [{ name = "clock", kind = "time" }]
*/
CASE
    WHEN $clock IS NULL THEN NULL
    WHEN regexp_full_match($clock::VARCHAR, '\d{1,3}:[0-5]\d(:[0-5]\d)?') THEN epoch($clock::VARCHAR::INTERVAL)::INTEGER
    ELSE error(format('{} is not a time. Write it as ''07:30'' or ''25:10:00''.', $clock))
END;

/*
macro = "metres_between"
meaning = "The great-circle distance between two points."
arguments = [
    { name = "lat1", kind = "number" },
    { name = "lon1", kind = "number" },
    { name = "lat2", kind = "number" },
    { name = "lon2", kind = "number" },
]
*/
-- The haversine formula, on a sphere of the Earth's mean radius. The factor keeps rounding from passing 1.
2 * 6371008.8 * asin((1 - 1e-15) * sqrt(abs(
    sin(radians($lat2 - $lat1) / 2) ** 2
    + cos(radians($lat1)) * cos(radians($lat2)) * sin(radians($lon2 - $lon1) / 2) ** 2
)));

-- The compass direction in which the shortest way between two points starts, in degrees from north.
CREATE MACRO derived.bearing(lat1, lon1, lat2, lon2) AS (360 + degrees(atan2(
    sin(radians(lon2 - lon1)) * cos(radians(lat2)),
    cos(radians(lat1)) * sin(radians(lat2)) - sin(radians(lat1)) * cos(radians(lat2)) * cos(radians(lon2 - lon1))
))) % 360;

-- Publishers write 0,0 for a position that they do not know.
CREATE MACRO derived.is_position(lat, lon) AS abs(lat) <= 90 AND abs(lon) <= 180 AND abs(lat) + abs(lon) > 0.001;

-- A name in lower case, without accents or repeated spaces.
CREATE MACRO derived.folded(words) AS
    trim(regexp_replace(replace(lower(strip_accents(words)), '’', ''''), '[\s\p{Z}]+', ' ', 'g'));

-- The words of a folded name in alphabetical order, without punctuation and with common abbreviations made alike.
CREATE MACRO derived.loose_words(folded) AS nullif(array_to_string(list_sort([
    coalesce(CAST(
        '{street=st, saint=st, str=st, avenue=ave, av=ave, road=rd, boulevard=blvd, drive=dr, lane=ln, square=sq, '
            || 'centre=ctr, center=ctr, place=pl, highway=hwy, parkway=pkwy, mount=mt, mountain=mt, heights=hts, '
            || 'junction=jct, university=univ, international=intl, hauptbahnhof=hbf, bahnhof=bhf, harbour=harbor, '
            || 'fort=ft, north=n, south=s, east=e, west=w}' AS MAP(VARCHAR, VARCHAR)
    )[word], word)
    FOR word IN regexp_extract_all(replace(folded, '''', ''), '[\pL\pM\pN]+|\+') IF word NOT IN ('and', 'at', 'the')
]), ' '), '');

CREATE MACRO derived.place_words(folded) AS derived.loose_words(regexp_replace(folded, ' (station|stn|stop)$', ''));

CREATE MACRO derived.route_words(folded) AS
    derived.loose_words(regexp_replace(folded, '\b(route|line|bus|train|tram)\b', '', 'g'));

CREATE MACRO derived.quoted(words) AS coalesce('''' || replace(words, '''', '''''') || '''', 'NULL');

-- As Unix time. GTFS starts a service day 12 hours before noon, which is not midnight when the clocks change.
CREATE MACRO derived.day_start(day, zone) AS
    epoch(timezone(coalesce(zone, 'UTC'), day + INTERVAL 12 HOUR))::BIGINT - 43200;

-- The Unix time at which the clocks of a zone show so many seconds after the day's midnight.
CREATE MACRO derived.instant_at(day, seconds, zone) AS epoch(timezone(zone, day + to_seconds(seconds)))::BIGINT;

-- What the clock at a stop shows at a time of a service day. `stop_zone` is null where it is the agency's.
CREATE MACRO derived.clock_at(day, seconds, zone, stop_zone) AS
    timezone(coalesce(stop_zone, zone, 'UTC'), to_timestamp(derived.day_start(day, zone) + seconds));
