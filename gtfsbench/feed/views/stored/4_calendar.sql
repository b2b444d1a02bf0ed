-- The calendar as groups of dates that must have the same services. Their number grows with the calendar's rows, and
-- not with its length.

-- The calendar's own range: a day inside it may well have no service.
CREATE TABLE derived.service_span AS
SELECT min(date) AS first_date, max(date) AS last_date FROM (
    SELECT unnest([start_date, end_date]) AS date FROM standard.calendar
    UNION ALL
    SELECT date FROM standard.calendar_dates WHERE exception_type = 1
);

-- The dates for which feed_info.txt says that the feed is reliable. Either may be null.
CREATE TABLE derived.stated_span AS
SELECT min(feed_start_date) AS first_date, max(feed_end_date) AS last_date FROM standard.feed_info;

-- The services that run on each date of the relation named `dates`.
CREATE MACRO derived.services_of(dates) AS TABLE
SELECT c.service_id, d.date
FROM query_table(dates) d JOIN standard.calendar c ON d.date BETWEEN c.start_date AND c.end_date
WHERE [c.monday, c.tuesday, c.wednesday, c.thursday, c.friday, c.saturday, c.sunday][isodow(d.date)] = 1
UNION
SELECT service_id, date FROM standard.calendar_dates SEMI JOIN query_table(dates) USING (date) WHERE exception_type = 1
EXCEPT
SELECT service_id, date FROM standard.calendar_dates WHERE exception_type = 2;

-- A group is one day of the week, from `date` to `last_date`, between two changes to the calendar.
CREATE TABLE derived.date_groups AS
WITH changes AS (
    SELECT unnest([start_date, end_date + 1]) AS date FROM standard.calendar
    UNION
    SELECT unnest([date, date + 1]) FROM standard.calendar_dates
    UNION
    SELECT unnest([first_date, last_date + 1]) FROM derived.stated_span
), stretches AS (
    SELECT date AS starts, lead(date) OVER (ORDER BY date) - date AS days FROM changes WHERE date IS NOT NULL
)
SELECT
    starts + day::INTEGER AS date, (days - day + 6) // 7 AS dates, date + 7 * (dates - 1)::INTEGER AS last_date,
    row_number() OVER () AS number, (date BETWEEN stated.first_date AND stated.last_date) IS NOT FALSE AS is_stated
FROM stretches JOIN range(7) _(day) ON day < days, derived.service_span s, derived.stated_span stated
WHERE date BETWEEN s.first_date AND s.last_date;

CREATE TEMP TABLE group_services AS FROM derived.services_of('derived.date_groups');
