-- Dates are of one type if their runs have the same routes, stops and times, whatever the ids of trips and services.

-- The duplicates of each group. Those with the same service and originals are added up before dates multiply them.
CREATE TEMP TABLE group_duplicates AS
WITH batches AS (
    SELECT service_id, originals, count(*) AS runs, sum(duration) AS seconds, row_number() OVER () AS batch FROM (
        SELECT trip_id, run_seconds, list_sort(list(original_service_id)) AS originals
        FROM derived.repeats WHERE is_duplicate GROUP BY trip_id, run_seconds
    ) JOIN signed USING (trip_id, run_seconds)
    GROUP BY service_id, originals
)
SELECT date, sum(runs)::BIGINT AS runs, sum(seconds) AS seconds FROM (
    SELECT DISTINCT o.date, b.batch, b.runs, b.seconds, b.service_id
    FROM (SELECT *, unnest(originals) AS original FROM batches) b JOIN group_services o ON o.service_id = b.original
) SEMI JOIN group_services USING (date, service_id)
GROUP BY date;

CREATE TEMP TABLE typed_groups AS
SELECT
    g.*, hash(s.signature, x.runs) AS day_type, coalesce(s.runs, 0) - coalesce(x.runs, 0) AS runs,
    coalesce(x.runs, 0) AS repeats, s.empty_runs,
    (coalesce(s.seconds, 0) - coalesce(x.seconds, 0)) / 3600 AS service_hours, s.service_ids
FROM derived.date_groups g
LEFT JOIN (
    SELECT
        date, sum(signature) AS signature, sum(runs)::BIGINT AS runs, sum(empty_runs)::BIGINT AS empty_runs,
        sum(seconds) AS seconds, list_sort(list(service_id)) AS service_ids
    FROM group_services JOIN (
        SELECT
            service_id, sum(hash(signature)) AS signature, count_if(is_boardable) AS runs,
            count_if(NOT is_boardable) AS empty_runs, sum(duration) FILTER (is_boardable) AS seconds
        FROM signed GROUP BY service_id
    ) USING (service_id)
    GROUP BY date
) s USING (date)
LEFT JOIN group_duplicates x USING (date);

-- A few dates of each group. The lower a date's `oddness`, the better it stands for its type.
CREATE TEMP TABLE example_dates AS
SELECT
    day_type, number, date, (
        NOT is_stated, date IN (SELECT date FROM standard.calendar_dates WHERE date IS NOT NULL),
        strftime(date, '%m-%d') NOT BETWEEN '01-07' AND '12-19', isodow(date) IN (1, 5), date
    ) AS oddness
FROM (
    SELECT day_type, number, is_stated, date + 7 * unnest(range(least(dates, 4)))::INTEGER AS date FROM typed_groups
);

CREATE TABLE derived.day_types AS
SELECT
    e.date, sum(dates)::BIGINT AS dates, min(g.date) AS first_date, max(last_date) AS last_date,
    array_to_string(list_select(
        ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'], list_sort(list(DISTINCT isodow(g.date)))
    ), ', ') AS weekdays,
    min(runs) AS runs, min(repeats) AS repeats, min(service_hours) AS service_hours,
    any_value(service_ids) FILTER (g.number = e.number) AS service_ids, min(empty_runs) AS empty_runs
FROM typed_groups g
JOIN (FROM example_dates QUALIFY row_number() OVER (PARTITION BY day_type ORDER BY oddness) = 1) e USING (day_type)
WHERE runs > 0
GROUP BY e.date
ORDER BY dates DESC, e.date;

-- The commonest type wins, and among equals the one nearest the median number of runs. Three things would mislead:
-- a few services that outlast the rest, holidays where no two ordinary days are alike, and one event on a day of the
-- week that has no service otherwise. Only feed_info.txt's dates are used, if they have service and that kind of day.
CREATE TEMP TABLE typical_days AS
WITH kinded AS (
    FROM (SELECT *, unnest(if(isodow(date) <= 5, ['weekday'], []) || [lower(dayname(date))]) AS kind FROM typed_groups)
    QUALIFY is_stated OR NOT bool_or(is_stated) OVER (PARTITION BY kind) OR NOT bool_or(is_stated AND runs > 0) OVER ()
), levels AS (
    SELECT kind, coalesce(min(runs) FILTER (busier < 3), 0) / 4 AS fewest FROM (
        SELECT *, sum(dates) OVER (PARTITION BY kind ORDER BY runs DESC, date) - dates AS busier FROM kinded
        WHERE runs > 0
    ) GROUP BY kind
), types AS (
    SELECT
        kind, day_type, min(runs) AS runs, sum(dates) AS dates, bool_and(runs > 0 AND runs >= fewest) AS is_full,
        min(date) AS first_date
    FROM kinded LEFT JOIN levels USING (kind) GROUP BY kind, day_type
), counted AS (
    SELECT
        *, coalesce(sum(dates) FILTER (is_full) OVER (PARTITION BY kind), 0) AS served,
        sum(dates) FILTER (is_full) OVER (PARTITION BY kind ORDER BY runs) AS up_to_here
    FROM types
), compared AS (
    SELECT
        *, min(runs) FILTER (2 * up_to_here >= served) OVER (PARTITION BY kind) AS median_runs,
        served <= 3 AND served * 4 <= max(served) FILTER (kind <> 'weekday') OVER () AS is_rarely_served
    FROM counted
), chosen AS (
    FROM compared QUALIFY row_number() OVER (
        PARTITION BY kind ORDER BY
            is_rarely_served AND runs = 0 DESC, is_full DESC, dates * 5 < served AND runs < 0.75 * median_runs,
            dates DESC, abs(runs - median_runs), runs DESC, first_date
    ) = 1
)
SELECT kind, arg_min(e.date, e.oddness) AS date
FROM chosen JOIN kinded USING (kind, day_type) JOIN example_dates e USING (number)
GROUP BY kind;
