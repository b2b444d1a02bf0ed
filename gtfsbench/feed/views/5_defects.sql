-- What is wrong with each trip. defects.py says what each kind means.

-- Those that cost little to find, and that every load reports.
CREATE VIEW derived.load_defects AS
SELECT DISTINCT trip_id, 'repeat' AS defect FROM derived.repeats
UNION ALL
SELECT trip_id, 'empty' FROM derived.trips WHERE NOT is_boardable
UNION ALL
SELECT trip_id, 'goes_back' FROM derived.trips WHERE goes_back AND NOT is_backward
UNION ALL
SELECT DISTINCT trip_id, 'near_repeat' FROM derived.near_repeats WHERE is_later
UNION ALL
SELECT trip_id, 'backward' FROM derived.trips WHERE is_backward
UNION ALL
SELECT trip_id, defect FROM derived.trips JOIN (
    SELECT DISTINCT timing, unnest([
        if(is_unwrapped, 'wrapped', NULL), if(is_estimated, 'estimated', NULL), if(is_renumbered, 'unordered', NULL),
        CASE WHEN is_flexible THEN 'flexible' WHEN departure_seconds IS NULL THEN 'untimed' END
    ]) AS defect
    FROM derived.timings
) USING (timing)
WHERE defect IS NOT NULL
UNION ALL
SELECT DISTINCT trip_id, 'bad_frequency' FROM derived.periods
WHERE (headway_secs > 0 AND until_seconds > start_seconds) IS NOT TRUE AND trip_id IS NOT NULL
UNION ALL
SELECT trip_id, 'no_position' FROM derived.trips WHERE pattern IN (
    SELECT pattern FROM derived.pattern_calls JOIN derived.places USING (stop_id) WHERE stop_lat IS NULL
)
UNION ALL
SELECT trip_id, 'other_timezone' FROM derived.trips t SEMI JOIN (
    SELECT DISTINCT pattern, timezone FROM derived.pattern_calls JOIN derived.places USING (stop_id)
) z ON z.pattern = t.pattern AND z.timezone <> t.timezone;

-- The highest mean speed that is possible, in km/h. A timetable rounds its times, so a minute is added to each duration.
CREATE MACRO derived.top_speed(mode) AS CASE
    WHEN mode = 'air' THEN 1000 WHEN mode IN ('rail', 'other') THEN 350
    WHEN mode IN ('aerial lift', 'funicular', 'cable tram') THEN 50
    WHEN mode IN ('ferry', 'tram', 'trolleybus') THEN 100 ELSE 130
END;

-- Those that need every trip to be measured. Each branch names its defect as a constant, so a filter can skip it.
CREATE VIEW derived.defects WITH (DEFER_BINDING) AS
WITH _measured AS (
    FROM derived.measured_trips('standard.trips') LEFT JOIN (SELECT route_id, mode FROM derived.routes) USING (route_id)
)
SELECT trip_id, route_id, service_id, defect FROM derived.load_defects LEFT JOIN derived.trips USING (trip_id)
UNION ALL
SELECT trip_id, route_id, service_id, 'no_distance' FROM _measured WHERE distance_km IS NULL AND call_count > 0
UNION ALL
SELECT trip_id, route_id, service_id, 'corrected_distance' FROM _measured WHERE is_corrected AND distance_km > 0
UNION ALL
SELECT trip_id, route_id, service_id, 'impossible_speed' FROM _measured
WHERE distance_km * 3600 > derived.top_speed(coalesce(mode, 'other')) * (duration_seconds + 60)
    OR distance_km * 3600 < duration_seconds - 600 OR duration_seconds = 0 AND distance_km > 0;
