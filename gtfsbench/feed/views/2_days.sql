-- Kinds of day, and the service of one day or of some hours.

/*
view = "day_types"
meaning = """Each pattern of service, with a date that has it and how many dates do. \
sum(dates * runs) counts all the feed's runs. Duplicates (repeats) and empty_runs are counted apart."""
columns = "date, dates, first_date, last_date, weekdays, runs, repeats, service_hours, service_ids, empty_runs"
*/
FROM derived.day_types;

-- 'weekday' or a day's name in full, from such as 'Saturdays' or 'sat'; otherwise null.
CREATE MACRO derived.kind_of_day(given) AS CAST(
    '{week=weekday, mon=monday, tue=tuesday, tues=tuesday, wed=wednesday, wednes=wednesday, thu=thursday, '
        || 'thurs=thursday, fri=friday, sat=saturday, satur=saturday, sun=sunday}' AS MAP(VARCHAR, VARCHAR)
)[regexp_replace(lower(trim(given::VARCHAR)), 'days?$', '')];

/*
macro = "typical_day"
meaning = "A date with the commonest service of a kind of day: 'weekday', 'saturday', 'sunday' or any day's name."
arguments = [{ name = "kind", kind = "text" }]
*/
CASE
    WHEN derived.kind_of_day($kind) IS NULL THEN error(format(
        '{} is not a kind of day. Give ''weekday'', or a name such as ''saturday''.', coalesce($kind::VARCHAR, 'NULL')
    ))
    WHEN derived.typical_date(derived.kind_of_day($kind)) IS NULL
        THEN error(format('The feed''s dates include no {}.', derived.kind_of_day($kind)))
    ELSE derived.typical_date(derived.kind_of_day($kind))
END;

/*
macro = "derived.runs_on"
meaning = "The rows of runs for one date."
arguments = [{ name = "day", kind = "date" }]
columns = "date, ..."
*/
WITH _day AS (SELECT $day AS date), _services AS (FROM derived.services_of('_day')) FROM derived.runs_of('_services');

-- `hours` names a relation of one row: day, from_seconds and until_seconds. With neither time it means that day's
-- service. With either it means those hours on the clock, whichever service date a run belongs to.

-- The service dates that can have a run in those hours.
CREATE MACRO derived.dates_around(hours) AS TABLE
SELECT day + unnest(if(coalesce(from_seconds, until_seconds) IS NULL, [0], generate_series(
    least(0, ceil((coalesce(from_seconds, 0) - latest_seconds - clock_difference) / 86400)::BIGINT),
    (coalesce(until_seconds, 86400) + clock_difference) // 86400
)))::INTEGER AS date
FROM query_table(hours), derived.time_limits;

-- The departures of the day and of those hours on each stop's own clock, without repeats. `instant`, `opens` and
-- `closes` are Unix times: of the departure, and of the window's edges where they were given.
CREATE MACRO derived.departures_around(hours) AS TABLE
WITH _dates AS (
    FROM derived.dates_around(hours)
), _services AS (
    FROM derived.services_of('_dates')
), _clocks AS MATERIALIZED (
    SELECT
        d.date, z.timezone, z.stop_timezone, w.day, coalesce(w.from_seconds, w.until_seconds) IS NULL AS is_whole_day,
        derived.day_start(d.date, z.timezone) AS date_starts, derived.day_start(w.day, z.timezone) AS day_starts,
        derived.instant_at(w.day, w.from_seconds, z.stop_timezone) AS opens,
        derived.instant_at(w.day, w.until_seconds, z.stop_timezone) AS closes,
        derived.instant_at(w.day, 0, z.stop_timezone) AS midnight,
        derived.instant_at(w.day, 86400, z.stop_timezone) AS next_midnight
    FROM query_table(hours) w, _dates d, derived.zone_pairs z
)
SELECT
    d.* EXCLUDE (is_counted), c.date_starts + d.departure_seconds AS instant, instant - c.day_starts AS day_seconds, c.opens, c.closes,
    c.is_whole_day OR instant >= coalesce(c.opens, c.midnight)
        AND coalesce(instant < c.closes, d.date = c.day OR instant < c.next_midnight) AS in_window
FROM derived.departures_of('_services') d JOIN _clocks c USING (date, timezone, stop_timezone)
WHERE NOT d.is_repeat AND (d.date = c.day OR in_window);

-- A time before the day's start, as a stop far east of its agency can have, is shown as a time of the evening before.
CREATE MACRO derived.day_clock(seconds) AS main.clock_text(if(seconds < 0, seconds % 86400 + 86400, seconds));
