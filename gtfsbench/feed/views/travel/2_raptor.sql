-- RAPTOR (Delling, Pajor and Werneck, 2012) as set operations: round k finds the earliest arrivals with k rides.
-- It makes many searches at once. `starts` names a relation of search, stop_id, seconds, deadline and max_rides.
--
-- With `sign` -1 time runs backwards, so that the same search finds latest departures: each run is ridden from its end,
-- and the seconds of `starts` and of the result are negated.
--
-- Returns a row for each stop that a ride reaches sooner than with fewer rides, with the runs that lead there.
CREATE MACRO derived.raptor(calls, links, starts, sign) AS TABLE
WITH RECURSIVE _sign AS (
    SELECT sign AS s
), _limits AS (
    SELECT search, min(seconds) AS earliest, min(deadline) AS deadline, min(max_rides) AS max_rides
    FROM query_table(starts) GROUP BY search
), _events AS MATERIALIZED (
    SELECT
        run, s * position AS position, node, stop_id,
        if(s = 1, departure, -arrival) AS board, if(s = 1, arrival, -departure) AS alight
    FROM query_table(calls), _sign
    WHERE coalesce(board, alight) >= (SELECT min(earliest) FROM _limits)
        AND coalesce(alight, board) <= (SELECT max(deadline) FROM _limits)
), _edges AS MATERIALIZED (
    SELECT if(s = 1, from_node, to_node) AS from_node, if(s = 1, to_node, from_node) AS to_node, seconds
    FROM query_table(links), _sign
), _nodes AS (
    SELECT DISTINCT node, stop_id FROM _events
), _labels(search, rides, node, is_ready, seconds, previous, runs) USING KEY (search, rides, node, is_ready) AS (
    -- A label is an arrival at a node or, if `is_ready`, the time from which one can board there. `previous` is the
    -- best such time of earlier rounds, which have already tried every run that leaves from then on.
    SELECT search, 0, node, true, min(seconds)::INTEGER, min(deadline)::INTEGER + 1, []::INTEGER[]
    FROM query_table(starts) JOIN _nodes USING (stop_id) GROUP BY search, node
    UNION ALL (
        WITH _best AS (
            SELECT search, node, is_ready, min(seconds) AS seconds FROM recurring._labels GROUP BY ALL
        ), _boarded AS (
            SELECT l.search, e.run, min(e.position) AS position, arg_min(e.node, e.position) AS node
            FROM _events e JOIN _labels l ON l.node = e.node
            WHERE l.is_ready AND e.board - l.seconds BETWEEN 0 AND l.previous - l.seconds - 1
            GROUP BY ALL
        ), _reached AS (
            SELECT b.search, e.node, min(e.alight) AS seconds, arg_min(e.run, e.alight * 4294967296 + e.run) AS run
            FROM _events e JOIN _boarded b ON b.run = e.run
            WHERE e.position - b.position > 0 AND e.alight IS NOT NULL
            GROUP BY ALL
        ), _arrivals AS MATERIALIZED (
            SELECT a.search, l.rides + 1 AS rides, a.node, a.seconds, list_append(l.runs, a.run) AS runs, m.deadline, m.max_rides
            FROM _reached a
            JOIN _limits m ON m.search = a.search
            LEFT JOIN _best o ON o.search = a.search AND o.node = a.node AND NOT o.is_ready
            JOIN _boarded b ON b.search = a.search AND b.run = a.run
            JOIN _labels l ON l.search = b.search AND l.node = b.node AND l.is_ready
            WHERE a.seconds < coalesce(o.seconds, m.deadline + 1)
        ), _changes AS (
            SELECT
                a.search, a.rides, a.deadline, x.to_node AS node, min(a.seconds + x.seconds) AS seconds,
                arg_min(a.node, (a.seconds + x.seconds) * 4294967296 + a.runs[-1]) AS from_node
            FROM _arrivals a JOIN _edges x ON x.from_node = a.node
            WHERE (a.rides < a.max_rides) IS NOT FALSE
            GROUP BY a.search, a.rides, a.deadline, x.to_node
        )
        SELECT search, rides, node, false, seconds, NULL, runs FROM _arrivals
        UNION ALL
        SELECT c.search, c.rides, c.node, true, c.seconds, coalesce(o.seconds, c.deadline + 1), a.runs
        FROM _changes c
        LEFT JOIN _best o ON o.search = c.search AND o.node = c.node AND o.is_ready
        JOIN _arrivals a ON a.search = c.search AND a.node = c.from_node
        WHERE c.seconds < coalesce(o.seconds, c.deadline + 1)
    )
)
SELECT search, rides, stop_id, seconds, runs FROM _labels JOIN _nodes USING (node) WHERE NOT is_ready;
