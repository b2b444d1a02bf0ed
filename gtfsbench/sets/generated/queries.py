"""`gtfs-queries`: questions that spell out their ids, dates and units."""

from collections.abc import Mapping
from dataclasses import dataclass

import duckdb

from gtfsbench.sets.generated.generator import Filling, Generator, sql_value
from gtfsbench.sets.generated.templates import Template, Value, placeholders, render

_PER_RUN = " Treat each run of a frequency-based trip as a trip of its own."
_ROUTES, _STOPS = " JOIN routes USING (route_id)", " JOIN stops USING (stop_id)"
# The ways to refer to each entity, starting with its id. The key is a column of the draw, which is null if its value
# is ambiguous. Then come the words, the column that SQL filters on, and the join that gives that column.
_ENTITIES = {
    "route": {
        "route_id": ('the route with route_id "{}"', "route_id", ""),
        "route_short_name": ('route "{}"', "route_short_name", _ROUTES),
        "route_long_name": ('the route named "{}"', "route_long_name", _ROUTES),
    },
    **{
        stop: {
            f"{stop}_id": ('the stop with stop_id "{}"', "stop_id", ""),
            f"{stop}_name": ('the stop "{}"', "stop_name", _STOPS),
        }
        for stop in ("stop", "to_stop")
    },
    "station": {
        "station_id": ('the station with stop_id "{}"', "place_id", ""),
        "station_name": ('the station "{}"', "place_name", ""),
    },
    "agency": {
        "agency_id": ('the agency with agency_id "{}"', "agency_id", ""),
        "agency_name": ('the agency "{}"', "agency_name", " JOIN agency USING (agency_id)"),
    },
}


@dataclass(frozen=True)
class _Filter:
    """An entity in SQL, where a template writes `FROM trips{route.join} WHERE {route.column} = {route}`."""

    value: str
    column: str
    join: str

    def __str__(self) -> str:
        return self.value


class QueriesGenerator(Generator):
    """Refers to a route, stop, station or agency by its id or by a name, the same in the text as in the SQL."""

    name = "gtfs-queries"
    version = "1"
    categories = ("simple", "complex")
    draw = "FROM draws"
    columns = {entity: next(iter(ways)) for entity, ways in _ENTITIES.items()}
    clear_names = {
        **{name: f"SELECT {name} FROM named_routes" for name in ("route_short_name", "route_long_name")},
        **dict.fromkeys(("stop_name", "to_stop_name"), "SELECT stop_name FROM named_stops"),
        "station_name": "SELECT station_name FROM named_stations",
        "agency_name": "SELECT agency_name FROM named_agencies",
    }

    def __init__(self, connection: duckdb.DuckDBPyConnection, seed: int) -> None:
        super().__init__(connection, seed)
        self.run_script("queries", "draws.sql")
        query = "SELECT DISTINCT route_id FROM trips JOIN frequencies USING (trip_id)"
        self._frequency_routes = {route for (route,) in self.fetch(query)}

    def names(self, template: Template) -> set[str]:
        return {column for name in placeholders(template.reference) for column in _ENTITIES.get(name, ())}

    def fill(self, template: Template, values: Mapping[str, Value]) -> Filling:
        random, words = self.random(template, values), dict(values)
        sql: dict[str, object] = {key: sql_value(values[key]) for key in self.keys(template)}
        for entity in sorted(placeholders(template.reference) & _ENTITIES.keys()):
            drawn = random.choice([column for column in _ENTITIES[entity] if column in values])
            phrase, column, join = _ENTITIES[entity][drawn]
            words[entity], sql[entity] = phrase.format(values[drawn]), _Filter(sql_value(values[drawn]), column, join)
        text = render(random.choice(template.questions), words)
        routes = self._frequency_routes & {values["route_id"]} if "route_id" in values else self._frequency_routes
        return Filling(text[0].upper() + text[1:], sql, note=_PER_RUN if template.per_run and routes else "")
