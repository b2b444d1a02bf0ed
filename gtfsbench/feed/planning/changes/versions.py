"""Read what riders get from each of two feeds, and pair their stops and routes."""

import json
from collections import defaultdict
from datetime import date

from duckdb import DuckDBPyConnection

from gtfsbench.feed.planning.changes.matching import Route, Stop, match_routes, match_stops
from gtfsbench.feed.planning.route_names import route_names
from gtfsbench.formats.sql import literal

MOST_DAYS = 36_525  # a calendar that never ends is read for a century

# The dates on which anything runs, and the trips of those dates.
_RUNNING = """
    CREATE TEMP TABLE dates AS SELECT unnest({dates}) AS date FROM derived.service_span;
    CREATE TEMP TABLE calendars AS
        SELECT list(service_id ORDER BY service_id) AS services, date FROM derived.services_of('dates') GROUP BY date;
    CREATE TEMP TABLE running AS FROM derived.trips
        WHERE service_id IN (SELECT unnest(services) FROM calendars) AND is_boardable;
    CREATE TEMP TABLE served AS
        SELECT route_id, stop_id, bool_or(can_board) AS can_board, bool_or(can_alight) AS can_alight,
            sum(hash(departure_seconds)) AS times
        FROM derived.timed_calls JOIN running USING (trip_id)
        WHERE (can_board OR can_alight) AND stop_id IN (SELECT stop_id FROM derived.places) GROUP BY ALL"""
_STOPS = """
    SELECT stop_id, coalesce(p.stop_name, p.place_name, ''), coalesce(p.folded_stop_name, p.folded_place_name, ''),
        stop_code, p.stop_lat, p.stop_lon, if(p.place_id <> stop_id, p.place_name, NULL), p.wheelchair_boarding,
        list_concat(routes, next_stops, [times::VARCHAR]), can_board, can_alight
    FROM derived.places p LEFT JOIN (
        SELECT stop_id, list(concat_ws(' ', route_short_name, route_long_name)) AS routes, sum(times) AS times,
            bool_or(can_board) AS can_board, bool_or(can_alight) AS can_alight
        FROM served LEFT JOIN derived.routes USING (route_id) GROUP BY stop_id
    ) USING (stop_id)
    LEFT JOIN (
        SELECT c.stop_id, list(DISTINCT n.folded_place_name) AS next_stops
        FROM derived.pattern_calls c JOIN derived.places n ON n.stop_id = c.next_place_id GROUP BY c.stop_id
    ) USING (stop_id)
    WHERE p.location_type = 0 OR routes IS NOT NULL ORDER BY stop_id"""
_ROUTES = """
    SELECT list(route_id ORDER BY route_id) AS ids, coalesce(agency_name, ''), mode, coalesce(route_short_name, ''),
        coalesce(route_long_name, ''), flatten(list(stops))
    FROM derived.routes SEMI JOIN running USING (route_id)
    LEFT JOIN (SELECT route_id, list(stop_id) AS stops FROM served GROUP BY ALL) USING (route_id)
    LEFT JOIN (SELECT agency_id, min(agency_name) AS agency_name FROM agency GROUP BY ALL) USING (agency_id)
    GROUP BY 2, 3, 4, 5, if(coalesce(route_short_name, route_long_name) IS NULL, route_id, NULL)
    ORDER BY length(min(route_short_name)), 4, 5, ids"""
# A trip's `ride` is a hash of where and when riders may board and alight, counted from its start. It covers only the
# stops that its route serves in both feeds, so that one closed stop does not make every run a different run.
_RIDES = """
    CREATE TEMP TABLE rides AS
    SELECT trip_id, hash(sum(hash(hash(
        shared_id, if(can_board, coalesce(pickup_type, 0), 1), if(can_alight, coalesce(drop_off_type, 0), 1),
        if(can_board AND NOT is_estimated, departure_seconds - start_seconds, NULL),
        if(can_alight AND NOT is_estimated, arrival_seconds - start_seconds, NULL)
    )))) AS ride
    FROM derived.timed_calls JOIN running USING (trip_id) JOIN (
        SELECT ids[1] AS route_id, ids[2] AS stop_id, ids[3] AS shared_id
        FROM unnest({shared}::JSON::VARCHAR[][]) _(ids)
    ) USING (route_id, stop_id)
    WHERE can_board OR can_alight GROUP BY trip_id;
    CREATE TEMP TABLE windows AS
    SELECT trip_id, hash(sum(hash(hash(start_pickup_drop_off_window, end_pickup_drop_off_window)))) AS hours
    FROM stop_times WHERE start_pickup_drop_off_window IS NOT NULL GROUP BY trip_id"""


class Version:
    """One feed's stops, running routes and calendar. With a `day`, only what runs on that day counts.

    The connection keeps the temporary tables that the comparisons read.
    """

    def __init__(self, connection: DuckDBPyConnection, day: date | None) -> None:
        self.connection = connection
        every_day = f"[first_date + n::INTEGER FOR n IN range(least(last_date - first_date + 1, {MOST_DAYS}))]"
        connection.execute(_RUNNING.format(dates=f"[DATE '{day}']" if day else every_day))
        [(self.first_date, self.last_date)] = connection.sql("SELECT min(date), max(date) FROM dates").fetchall()
        # For each date with service, the first date that has the same services.
        firsts = "SELECT date, min(date) OVER (PARTITION BY services) FROM calendars"
        self.calendar: dict[date, date] = dict(connection.sql(firsts).fetchall())

        self.stops: dict[str, Stop] = {}
        self.access: dict[Stop, tuple[bool, bool]] = {}  # whether riders may board, and alight, at each served stop
        for *fields, traits, can_board, can_alight in connection.sql(_STOPS).fetchall():
            stop = self.stops[fields[0]] = Stop(*fields, traits=frozenset(traits))  # type: ignore[misc]
            if can_board or can_alight:
                self.access[stop] = can_board, can_alight

        found = connection.sql(_ROUTES).fetchall()
        names = route_names(connection, among={ids[0] for ids, *_ in found})
        self.routes = [
            Route(tuple(ids), agency, mode, short, long, names[ids[0]], frozenset(stops or ()))
            for ids, agency, mode, short, long, stops in found
        ]


class Versions:
    """An old and a new version, with the new stop and the new route for each old one that remains.

    Pairing them gives each connection the temporary tables `rides` and `windows`.
    """

    def __init__(self, old: Version, new: Version) -> None:
        self.old, self.new = old, new
        self.stops = match_stops(list(old.stops.values()), list(new.stops.values()))
        new_ids = {a.stop_id: b.stop_id for a, b in self.stops.items()}
        self.routes = match_routes(old.routes, new.routes, new_ids)

        # The old and the new version of every route. One of them is None if the route was added or removed.
        earlier = {b: a for a, b in self.routes.items()}
        self.route_pairs: list[tuple[Route | None, Route | None]] = [(earlier.get(b), b) for b in new.routes]
        self.route_pairs += [(a, None) for a in old.routes if a not in self.routes]

        shared: dict[Version, list[tuple[str, str, str]]] = defaultdict(list)
        for a, b in self.routes.items():
            for stop in a.stops:
                if (new_id := new_ids.get(stop)) in b.stops:
                    shared[old] += [(route_id, stop, new_id) for route_id in a.route_ids]
                    shared[new] += [(route_id, new_id, new_id) for route_id in b.route_ids]
        for version in (old, new):
            version.connection.execute(_RIDES.format(shared=literal(json.dumps(shared[version]))))
