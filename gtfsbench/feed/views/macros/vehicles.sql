-- Blocks, and the number of vehicles in service.

/*
macro = "blocks"
meaning = "Each vehicle block that works on a day."
if_empty = "No run of that day has a block_id."
arguments = [{ name = "day", kind = "day" }]
columns = "block_id, runs, route_ids, start_time, end_time, start_seconds, end_seconds, running_seconds"

[[requires]]
that = "(SELECT count(block_id) > 0 FROM derived.trips)"
error = "Blocks are not in this feed: no trip has a block_id."
*/
SELECT
    block_id, count(*) AS runs, list(DISTINCT route_id ORDER BY route_id) AS route_ids,
    main.clock_text(min(start_seconds)) AS start_time, main.clock_text(max(end_seconds)) AS end_time,
    min(start_seconds) AS start_seconds, max(end_seconds) AS end_seconds,
    sum(end_seconds - start_seconds)::BIGINT AS running_seconds
FROM derived.runs_on($day) WHERE is_counted AND block_id IS NOT NULL GROUP BY block_id
ORDER BY start_seconds, block_id;

-- How many vehicles of each `fleet` are `moving` from each moment on, and how many are `held` by a run or a layover.
-- `spans` names a relation of fleet, start_seconds, end_seconds and free_seconds. A run that ends as another starts
-- does not overlap it.
CREATE MACRO derived.vehicle_counts(spans) AS TABLE
SELECT fleet, seconds, (sum(sum(moves)) OVER so_far)::BIGINT AS moving, (sum(sum(holds)) OVER so_far)::BIGINT AS held
FROM (
    SELECT
        fleet, unnest([start_seconds, end_seconds, free_seconds]) AS seconds,
        unnest([1, -1, 0]) AS moves, unnest([1, 0, -1]) AS holds
    FROM query_table(spans) WHERE end_seconds >= start_seconds
)
GROUP BY fleet, seconds
WINDOW so_far AS (PARTITION BY fleet ORDER BY seconds);

/*
macro = "peak_vehicles"
meaning = "The most runs under way at once, in a day or some hours; with_layovers adds vehicles waiting within a block."
if_empty = "No run is under way then."
arguments = [
    { name = "day", kind = "day" },
    { name = "route", kind = "route", default = "NULL" },
    { name = "from_time", kind = "time", default = "NULL" },
    { name = "until_time", kind = "time", default = "NULL" },
]
columns = "vehicles, peak_time, with_layovers, runs_without_block"

[[requires]]
that = "(SELECT count(start_seconds) > 0 FROM derived.trips)"
error = "Times are not in this feed: no trip has any."
*/
WITH _hours AS (
    SELECT $day AS day, $from_time AS from_seconds, $until_time AS until_seconds
), _dates AS (
    FROM derived.dates_around('_hours')
), _services AS (
    FROM derived.services_of('_dates')
), _clocks AS MATERIALIZED (
    -- In seconds of `day`, as are the times below.
    SELECT
        d.date, z.timezone, derived.day_start(w.day, z.timezone) AS day_starts,
        derived.day_start(d.date, z.timezone) - day_starts AS date_starts,
        if(coalesce(w.from_seconds, w.until_seconds) IS NULL, 0,
            derived.instant_at(w.day, coalesce(w.from_seconds, 0), z.timezone) - day_starts) AS opens,
        derived.instant_at(w.day, w.until_seconds, z.timezone) - day_starts AS closes
    FROM _hours w, _dates d, (SELECT DISTINCT timezone FROM derived.zone_pairs) z
    WHERE d.date <= w.day OR w.until_seconds IS NOT NULL
), _runs AS (
    -- A vehicle waits between the runs of its block if the gap is an hour at most, and otherwise is taken to be off
    -- the road.
    SELECT
        opens, closes, block_id IS NULL AS has_no_block,
        r.start_seconds + date_starts AS starts, r.end_seconds + date_starts AS ends,
        if(has_no_block, NULL, lead(r.start_seconds) OVER (
            PARTITION BY r.date, block_id ORDER BY r.start_seconds, r.end_seconds
        )) - r.end_seconds AS layover,
        ends + if(layover BETWEEN 0 AND 3600, layover, 0) AS frees
    FROM derived.runs_of('_services') r
    JOIN (SELECT trip_id, timezone FROM derived.trips) USING (trip_id) JOIN _clocks USING (date, timezone)
    WHERE r.is_counted AND r.end_seconds >= r.start_seconds AND coalesce(route_id, '') IN (SELECT unnest($route))
), _spans AS (
    SELECT
        1 AS fleet, has_no_block, greatest(starts, opens) AS start_seconds, greatest(ends, opens) AS end_seconds,
        frees AS free_seconds
    FROM _runs WHERE (starts >= opens OR frees > opens) AND (starts < closes) IS NOT FALSE
)
SELECT
    max(moving) AS vehicles, derived.day_clock(arg_max(seconds, (moving, -seconds))) AS peak_time,
    if((SELECT bool_and(has_no_block) FROM _spans), NULL, max(held)) AS with_layovers,
    (SELECT count(*) FROM _spans WHERE has_no_block) AS runs_without_block
FROM derived.vehicle_counts('_spans') HAVING count(*) > 0;
