"""`gtfs-everyday`: questions that are worded as riders and planners ask them."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta

import duckdb

from gtfsbench.sets.generated.generator import Filling, Generator, sql_value
from gtfsbench.sets.generated.templates import Template, Value, placeholders, render
from gtfsbench.sets.generated.wording import day_words, route_words, stop_words, time_words, typical_day_words

_VEHICLES = {
    "bus": ("bus", "buses"),
    "tram": ("tram", "trams"),
    **dict.fromkeys(("rail", "subway"), ("train", "trains")),
}
_ROUTE_NAMES = ("route_short_name", "route_long_name")


class EverydayGenerator(Generator):
    """Writes names, days and times as people do, and gives each question the moment at which it is asked."""

    name = "gtfs-everyday"
    version = "2"
    categories = ("routes", "stops", "journeys", "network", "unanswerable")
    draw = "FROM everyday"
    equal_categories = False
    any_form = True
    columns = {"day": "date", "today": "date", "other_day": "other_date", "now": "time"} | dict.fromkeys(
        ("vehicle", "vehicles")
    )
    clear_names = {
        **{name: f"SELECT {name} FROM named_routes" for name in _ROUTE_NAMES},
        **dict.fromkeys(("stop", "other"), "SELECT place_name FROM clear_places"),
    }

    def __init__(self, connection: duckdb.DuckDBPyConnection, seed: int) -> None:
        super().__init__(connection, seed)
        self.run_script("queries", "draws.sql")
        self.run_script("everyday", "draws.sql")
        self._place_names = [name for (name,) in self.fetch("SELECT DISTINCT place_name FROM places") if name]
        # Where modes are mixed, "the last bus" would ask for less than the reference gives.
        [(mode,)] = self.fetch("SELECT string_agg(DISTINCT mode) FROM derived.routes")
        self._vehicle = _VEHICLES.get(mode, ("service", "services"))

    def names(self, template: Template) -> set[str]:
        return set(_ROUTE_NAMES)

    def fill(self, template: Template, values: Mapping[str, Value]) -> Filling:
        random, keys = self.random(template, values), self.keys(template)
        words = {key: str(values[key]) for key in keys}
        words["vehicle"], words["vehicles"] = self._vehicle
        sql = {key: sql_value(values[key]) for key in keys}
        twelve_hours = random.random() < 0.7
        for key in keys:
            if key in ("stop", "other"):
                words[key] = stop_words(words[key], self._place_names, random)
            elif key in ("time", "until"):
                words[key] = time_words(words[key], twelve_hours=twelve_hours)
            elif key == "route":
                short_name, long_name = (str(values.get(name, "")) for name in _ROUTE_NAMES)
                words[key] = route_words(short_name, long_name, random)

        day, other_day, now = values.get("date"), values.get("other_date"), None
        if isinstance(day, date) and "today" in placeholders(template.reference):
            departure = datetime.combine(day, time.fromisoformat(str(values["time"])))
            now = departure - timedelta(minutes=random.randint(1, 14))
            sql |= {"today": sql["date"], "now": f"'{now:%H:%M:%S}'"}
        elif isinstance(day, date):
            words["day"], sql["day"], today = (typical_day_words if other_day else day_words)(day, random)
            if isinstance(other_day, date):
                words["other_day"], sql["other_day"], _ = typical_day_words(other_day, random)
            now = datetime.combine(today, time(4, 30) if words["day"] == "today" else time(12))

        phrasing = random.choice(template.questions)
        # Half of those who type in lower case do so for names too. A route keeps its case: "the a" would be no name.
        if phrasing.islower() and random.random() < 0.5:
            words = {name: value if name == "route" else value.lower() for name, value in words.items()}
        return Filling(render(phrasing, words), sql, now)
