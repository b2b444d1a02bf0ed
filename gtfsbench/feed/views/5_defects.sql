-- What is wrong with each trip. defects.py says what each kind means.

-- Those that cost little to find, and that every load reports.
CREATE VIEW derived.load_defects AS
SELECT DISTINCT trip_id, 'repeat' AS defect FROM derived.repeats
UNION ALL
SELECT trip_id, 'backward' FROM derived.trips WHERE is_backward
UNION ALL
SELECT trip_id, defect FROM derived.trips JOIN (
    SELECT DISTINCT timing, unnest([
        if(is_unwrapped, 'wrapped', NULL), if(is_estimated, 'estimated', NULL),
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

CREATE VIEW derived.defects AS
SELECT trip_id, route_id, service_id, defect FROM derived.load_defects LEFT JOIN derived.trips USING (trip_id);
