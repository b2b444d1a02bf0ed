"""What a map of a result shows, whether it is written as a picture or as a page."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import shapely

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.output.columns import COLOURS, check_columns, is_measure, is_numeric
from gtfsbench.ask.output.geometry import Feature, find_features, find_paths
from gtfsbench.ask.output.legend import Legend, category_legend, class_legend
from gtfsbench.errors import InputError
from gtfsbench.feed.planning.headings import heading
from gtfsbench.feed.planning.route_names import route_names
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.program.read import read_program
from gtfsbench.grounding.program.reading import ParsedProgram
from gtfsbench.terminal import notice, printable

_MOST_FEATURES = 100_000
_THINNEST, _WIDENING, _WIDEST = 3, 4, 19  # pixels
_CELLS_ACROSS = 150  # about five pixels each, when the whole map is in view
# White is what GTFS gives a route that has no colour.
_ROUTE_COLOURS = """
    SELECT route_id, '#' || upper(ltrim(route_color, '#')) AS colour FROM routes
    WHERE regexp_full_match(colour, '#[0-9A-F]{6}') AND colour <> '#FFFFFF'"""
_DAYS = """
    SELECT DISTINCT derived.day_meant(words) AS day FROM unnest(?::VARCHAR[]) _(words), derived.service_span
    WHERE day BETWEEN first_date AND last_date ORDER BY day"""


@dataclass(frozen=True)
class MapContent:
    """GeoJSON features in drawing order, each with its `colour`, its legend `entry` and its line `width`."""

    features: list[Feature]
    title: str
    subtitle: str  # the feed and the day
    note: str
    column: str | None  # the one that gives the colours
    legend: list[tuple[str, str]]  # text and colour
    origins: list[list[float]]  # where a reach starts
    route_names: dict[str, str]

    @property
    def legend_title(self) -> str:
        return "Route" if self.column == "route_id" else heading(printable(self.column or ""))


def map_content(index: FeedIndex, answer: Answer, title: str, colour: str | None = None) -> MapContent:
    """Place and colour a result's rows. `colour` names a column."""
    if len(answer.rows) > _MOST_FEATURES and "shape_pt_lat" not in answer.columns:
        raise InputError(f"{len(answer.rows):,} rows are too many for a map. Group them, or keep {_MOST_FEATURES:,}.")
    everything = find_features(index, answer)
    features = [feature for feature in everything if feature["geometry"]]
    note = ""
    if lost := len(everything) - len(features):
        notice(note := f"{lost:,} of {len(everything):,} rows have no position, and are not on the map.")
    has_lines = any("Line" in feature["geometry"]["type"] for feature in features)
    path_key = next((name for name in ("trip_id", "shape_id") if has_lines and name in answer.columns), None)
    if path_key and "route_id" not in answer.columns:
        routes = dict(index.rows(f"SELECT {path_key}, min(route_id) FROM trips GROUP BY ALL"))
        for feature in features:
            feature["properties"]["route_id"] = routes.get(str(feature["properties"].get(path_key)))
    column = _colour_column(features, colour or (path_key and "route_id"))
    origins = _origins(answer, features)
    with index.feed.connect() as connection:
        names = route_names(connection)
    legend = _legend(index, features, column, names)
    if "route_id" in answer.columns and all(feature["geometry"]["type"] == "Point" for feature in features):
        paths = find_paths(index, "route_id", [feature["properties"]["route_id"] for feature in features])
        lines = (({"type": "MultiLineString", "coordinates": paths[key]}, {"route_id": key}) for key in paths)
        features += [{"type": "Feature", "geometry": line, "properties": row} for line, row in lines]
    for feature in features:
        entry = legend.entry_of(feature["properties"].get(column))
        ink = legend.entries[entry][1] if entry < len(legend.entries) else "#999999" if column else COLOURS[0]
        feature |= {"entry": entry, "colour": ink, "width": _THINNEST + 1}
    if column in ("route_id", "route"):
        _widen_hidden_lines(features)

    def height(feature: Feature) -> tuple[object, ...]:
        """Lay points over lines, thin lines over wide ones, and high values over low ones, except in a reach."""
        rank = -feature["entry"] if origins else feature["entry"]
        has_value = feature["properties"].get(column) is not None
        return feature["geometry"]["type"] == "Point", -feature["width"], feature.get("depth", 0), has_value, rank

    features.sort(key=height)
    subtitle = _subtitle(index, answer)
    return MapContent(features, printable(title), subtitle, note, column, legend.entries, origins, names)


def _colour_column(features: list[Feature], chosen: str | None) -> str | None:
    """Return the chosen column, or else the first that holds amounts, or else the route's."""
    names: list[str] = list(dict.fromkeys(name for feature in features for name in feature["properties"]))
    if chosen:
        check_columns([chosen], names)
        return chosen
    for name in names:
        if is_measure(name) and is_numeric([feature["properties"].get(name) for feature in features]):
            return name
    return next((name for name in ("route_id", "route") if name in names), None)


def _legend(index: FeedIndex, features: list[Feature], column: str | None, routes: dict[str, str]) -> Legend:
    if column is None:
        return Legend([], lambda _: 0)
    rows = [feature["properties"] for feature in features]
    values = [row.get(column) for row in rows]
    if is_numeric(values) and not column.endswith(("_id", "_type")):
        return class_legend(values)
    colours = {}
    if column in ("route_id", "route", "route_short_name", "route_long_name"):
        by_id = dict(index.rows(_ROUTE_COLOURS))
        colours = {str(row.get(column)): by_id.get(str(row.get("route_id")), "") for row in rows}
    if len(colours) > 2 and len(set(colours.values())) == 1:  # a company's one colour tells no route from another
        colours = {}
    return category_legend(values, routes if column == "route_id" else {}, colours)


def _widen_hidden_lines(features: list[Feature]) -> None:
    """Lay short routes over long ones, and widen a route that those above would hide, so that its edges show."""
    routes = defaultdict(list)
    for feature in features:
        if "Line" in feature["geometry"]["type"]:
            routes[feature["entry"]].append(feature)
    if len(routes) < 2:
        return
    lines = {entry: [shapely.geometry.shape(each["geometry"]) for each in parts] for entry, parts in routes.items()}
    west, south, east, north = shapely.total_bounds([line for each in lines.values() for line in each])
    size = max(east - west, north - south, 1e-4) / _CELLS_ACROSS
    points = {entry: shapely.get_coordinates(shapely.segmentize(each, size / 2)) for entry, each in lines.items()}
    cells = {entry: set(map(tuple, (each // size).tolist())) for entry, each in points.items()}
    covered: dict[object, int] = defaultdict(int)  # the widest line so far in each cell of a grid
    for depth, entry in enumerate(sorted(cells, key=lambda entry: len(cells[entry]))):
        above = sorted(covered[cell] for cell in cells[entry])
        width = min(above[len(above) // 5] + _WIDENING, _WIDEST) if above[len(above) // 5] else _THINNEST
        for cell in cells[entry]:
            covered[cell] = max(covered[cell], width)
        for feature in routes[entry]:
            feature |= {"width": width, "depth": -depth}


def _origins(answer: Answer, features: list[Feature]) -> list[list[float]]:
    """Return the places that a result of `reachable` takes no time to reach."""
    is_reach = "reachable" in answer.program.text if answer.program else "arrival_time" in answer.columns
    points = (each for each in features if is_reach and each["geometry"]["type"] == "Point")
    return [each["geometry"]["coordinates"] for each in points if each["properties"].get("minutes") == 0]


def _subtitle(index: FeedIndex, answer: Answer) -> str:
    """Name the feed, and the days that the program or the rows name, or else all the feed's dates."""
    [(agencies,)] = index.rows("SELECT coalesce(list_sort(list_distinct(list(agency_name))), []) FROM agency")
    source = Path(index.feed.source).name
    feed = f"{', '.join(agencies)} ({source})" if 0 < len(agencies) <= 3 else source
    if "date" in answer.columns:
        words = {str(row[answer.columns.index("date")]) for row in answer.rows}
    else:  # the program's constants, unless they are compared with an id or a name
        parsed = read_program(answer.program) if answer.program else ParsedProgram()
        names = {value for each in parsed.filters if each.column.endswith(("_id", "_name")) for value in each.values}
        words = {*(parsed.texts - names), *map(str, parsed.dates)}
    days = [f"{day:%A} {day}" for (day,) in index.rows(_DAYS, sorted(words))]
    if not days:
        [(first, last)] = index.rows("SELECT first_date, last_date FROM derived.service_span")
        days = [f"feed dates {first} to {last}"] if first else []
    when = " and ".join(days) if len(days) < 3 else f"{len(days):,} dates from {days[0]} to {days[-1]}"
    return printable(" · ".join(filter(None, (feed, when))))
