/*
macro = "next_departures"
meaning = """The next departures from a place at or after a moment on its clock, such as '2026-12-24 23:50', \
whichever service day they belong to."""
if_empty = "The feed has no departure from there in the eight days from that moment."
arguments = [
    { name = "place", kind = "place" },
    { name = "moment", kind = "text" },
    { name = "count", kind = "number", default = "5" },
    { name = "route", kind = "route", default = "NULL" },
]
columns = """local_clock, wait_minutes, route_id, route_short_name, route_long_name, direction_id, headsign, stop_id, \
stop_name, place_id, place_name, trip_id, date, departure_time, departure_seconds, is_estimated, is_frequency_based"""

[[requires]]
that = "try_cast($moment AS TIMESTAMP) IS NOT NULL"
error = "The moment needs a date and a time. Write it as '2026-12-24 23:50'."

[[requires]]
that = "coalesce($count >= 1, false)"
error = "count must be 1 or more."
*/
WITH _asked AS MATERIALIZED (
    SELECT
        -- A moment with an offset, as now() gives, is an instant. Any other is on the place's clock.
        if(
            regexp_matches(written, ':\d\d(\.\d+)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)$'),
            timezone(zone, try_cast(written AS TIMESTAMPTZ)), try_cast(written AS TIMESTAMP)
        ) AS clock,
        epoch(timezone(zone, clock)) AS asked_at
    FROM (SELECT coalesce(derived.zone_of($place), derived.feed_zone(), 'UTC') AS zone, $moment AS written)
), _day AS (
    -- The feed's last night counts as within its dates.
    SELECT if(clock < last_date + to_seconds(latest_seconds), least(clock::DATE, last_date), clock::DATE) AS wanted, clock
    FROM _asked, derived.service_span, derived.time_limits WHERE clock IS NOT NULL
), _hours AS MATERIALIZED (
    -- Eight days are enough for any weekly service.
    SELECT day, ceil(epoch(clock - day::TIMESTAMP))::INTEGER AS from_seconds, from_seconds + 8 * 86400 AS until_seconds
    FROM (SELECT clock, (FROM derived.feed_day_meant(wanted)) AS day FROM _day)
), _dates AS (
    FROM derived.dates_around('_hours')
), _services AS (
    FROM derived.services_of('_dates')
), _calls AS MATERIALIZED (
    -- Found first, or eight days of the whole network's departures would be.
    FROM derived.timed_calls WHERE can_board AND stop_id IN (SELECT unnest($place))
), _departures AS (
    SELECT
        r.*, c.* EXCLUDE (trip_id), t.timezone,
        c.departure_seconds + coalesce(r.start_seconds - t.start_seconds, 0) AS seconds,
        derived.day_start(r.date, t.timezone) + seconds AS instant
    FROM derived.runs_of('_services') r JOIN _calls c USING (trip_id) JOIN derived.trips t USING (trip_id)
    WHERE NOT r.is_repeat AND coalesce(r.route_id, '') IN (SELECT unnest($route))
)
SELECT
    derived.clock_at(date, seconds, timezone, stop_timezone) AS local_clock, (instant - asked_at) / 60 AS wait_minutes,
    route_id, route_short_name, route_long_name, direction_id, coalesce(stop_headsign, headsign) AS headsign, stop_id,
    stop_name, place_id, place_name, trip_id, date, main.clock_text(seconds) AS departure_time,
    seconds AS departure_seconds, is_estimated, is_frequency_based
FROM _departures, _asked
WHERE instant - asked_at BETWEEN 0 AND 8 * 86400
QUALIFY row_number() OVER (ORDER BY instant, route_id, trip_id, stop_sequence) <= $count
ORDER BY instant, route_id, trip_id, stop_sequence;
