-- Pairs of trips between which a rider may stay aboard: the in-seat transfers of transfers.txt, and trips of one block
-- that meet at a place where the first sets nobody down or the second picks nobody up.
CREATE TABLE derived.through_trips AS
WITH ended AS (
    SELECT t.* EXCLUDE (first_sequence, last_sequence), e.* EXCLUDE (pattern)
    FROM derived.trips t JOIN derived.pattern_ends e USING (pattern) WHERE t.late_calls IS NULL
), in_blocks AS (
    -- The runs of a frequency share a block_id, but not a vehicle.
    FROM ended ANTI JOIN derived.periods USING (trip_id)
    WHERE block_id IN (SELECT block_id FROM ended WHERE is_boardable AND (starts_closed OR ends_closed))
), pairs AS (
    SELECT from_trip_id, to_trip_id, 12 * 3600 AS longest_wait FROM standard.transfers WHERE transfer_type = 4
    UNION ALL
    SELECT a.trip_id, b.trip_id, 3600 FROM in_blocks a
    JOIN in_blocks b ON b.block_id = a.block_id AND b.first_place_id = a.last_place_id
    WHERE a.is_boardable AND (a.ends_closed OR b.starts_closed AND b.is_boardable)
        AND b.start_seconds - a.end_seconds BETWEEN 0 AND 3600
)
SELECT
    from_trip_id, to_trip_id, max(longest_wait) AS longest_wait, a.last_stop_id AS from_stop_id,
    a.last_sequence AS from_sequence, b.first_stop_id AS to_stop_id, b.first_sequence AS to_sequence
FROM pairs ANTI JOIN (FROM standard.transfers WHERE transfer_type = 5) USING (from_trip_id, to_trip_id)
JOIN ended a ON a.trip_id = from_trip_id JOIN ended b ON b.trip_id = to_trip_id
GROUP BY ALL;
