"""A result as a Leaflet map in one HTML file, which needs no network."""

import base64
import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from importlib.resources import files
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.output.columns import COLOURS, check_columns, is_measure, is_numeric, label
from gtfsbench.ask.output.geometry import Feature, find_features, find_paths, route_names
from gtfsbench.errors import InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.terminal import notice, printable

_MOST_FEATURES = 100_000
_MOST_CATEGORIES = 100
_TILE_HOST = "https://tile.openstreetmap.org"
_SCALE = ("#f2c80f", "#5ec962", "#21918c", "#3b528b", "#440154")  # light to dark, after viridis
_NO_VALUE = "#999999"
_NETWORK = """
    SELECT DISTINCT list_sort([here, next]) FROM (
        SELECT [stop_lat, stop_lon] AS here, lead(here) OVER (PARTITION BY pattern ORDER BY stop_sequence) AS next
        FROM derived.pattern_calls JOIN places USING (stop_id) WHERE stop_lat <> 0 OR stop_lon <> 0
    ) WHERE here[1] + here[2] + next[1] + next[2] IS NOT NULL ORDER BY ALL"""


class _Legend(NamedTuple):
    entries: list[tuple[str, str]]  # text and colour
    colour: Callable[[Any], str]


def write_web_map(index: FeedIndex, answer: Answer, path: Path, title: str, colour: str | None = None) -> None:
    """Write the map. It is coloured by the column `colour`, or else by the first measure, or else by route."""
    if len(answer.rows) > _MOST_FEATURES and "shape_pt_lat" not in answer.columns:
        raise InputError(f"{len(answer.rows):,} rows are too many for a map. Group them, or keep {_MOST_FEATURES:,}.")
    everything = find_features(index, answer)
    features = [feature for feature in everything if feature["geometry"]]
    note = ""
    if lost := len(everything) - len(features):
        notice(note := f"{lost:,} of {len(everything):,} rows have no position, and are not on the map.")
    column = _colour_column(features, colour)
    routes = route_names(index)
    values = [feature["properties"].get(column) for feature in features]
    legend = _classes(values) if column and is_numeric(values) else _categories(values, column, routes)
    if is_numeric(values):  # the highest values are drawn on top
        features.sort(key=lambda feature: feature["properties"].get(column) or 0)
    if "route_id" in answer.columns and all(feature["geometry"]["type"] == "Point" for feature in features):
        paths = find_paths(index, "route_id", [feature["properties"]["route_id"] for feature in features])
        lines = [({"type": "MultiLineString", "coordinates": paths[key]}, {"route_id": key}) for key in paths]
        features = [*({"geometry": line, "properties": named} for line, named in lines), *features]
    network = [line for (line,) in index.rows(_NETWORK)]
    data = {
        "features": [_drawn(feature, column, legend, routes) for feature in features],
        "network": network,
        "stops": sorted({tuple(point) for line in network for point in line}),
        "tileHost": _TILE_HOST,
    }
    write_atomically(path, _page(printable(title), note, column, legend.entries, data))


def _colour_column(features: list[Feature], chosen: str | None) -> str | None:
    names: list[str] = list(dict.fromkeys(name for feature in features for name in feature["properties"]))
    if chosen:
        check_columns([chosen], names)
        return chosen
    for name in names:
        if is_measure(name) and is_numeric([feature["properties"].get(name) for feature in features]):
            return name
    return next((name for name in ("route_id", "route") if name in names), None)


def _classes(values: list[Any]) -> _Legend:
    """Split numbers into classes of about equal size, each named by the least and the greatest value in it."""
    known = sorted(value for value in values if value is not None)
    tops = sorted(set(known))
    if len(tops) > len(_SCALE):
        tops = sorted({known[-(-len(known) * part // len(_SCALE)) - 1] for part in range(1, len(_SCALE) + 1)})
    colours = [_SCALE[round(place * (len(_SCALE) - 1) / max(len(tops) - 1, 1))] for place in range(len(tops))]
    least = {bisect_left(tops, value): value for value in reversed(known)}
    entries = [
        (" – ".join(dict.fromkeys(map(_number, (least[place], top)))), colours[place]) for place, top in enumerate(tops)
    ]
    entries += [("no value", _NO_VALUE)] if None in values else []
    return _Legend(entries, lambda value: _NO_VALUE if value is None else colours[bisect_left(tops, value)])


def _categories(values: list[Any], column: str | None, routes: dict[str, str]) -> _Legend:
    if column is None:
        return _Legend([], lambda _: COLOURS[0])
    counts = Counter(str(value) for value in values if value is not None)
    common = sorted((value for value, _ in counts.most_common(_MOST_CATEGORIES)), key=lambda text: (len(text), text))
    colours = dict(zip(common, cycle(COLOURS)))
    names = routes if column == "route_id" else {}
    entries = [(label(names.get(value) or value), colour) for value, colour in colours.items()]
    if others := ["other"] * (len(counts) > len(common)) + ["no value"] * (None in values):
        entries.append((", or ".join(others), _NO_VALUE))
    return _Legend(entries, lambda value: _NO_VALUE if value is None else colours.get(str(value), _NO_VALUE))


def _number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 1 else f"{round(value, 2):,.12g}"


def _drawn(feature: Feature, column: str | None, legend: _Legend, routes: dict[str, str]) -> Feature:
    """Add what the page shows of a feature: its colour, the label under the pointer, and the fields of its pop-up."""
    properties = feature["properties"]
    names = (value for key, value in properties.items() if value and key.lower().endswith("name"))
    route = routes.get(str(properties.get("route_id"))) if feature["geometry"]["type"] != "Point" else None
    parts = [label(name) for name in ([route] if route else dict.fromkeys(map(str, names)))][:2]
    if (value := properties.get(column)) is not None and column != "route_id":
        parts.append(f"{column}: {_number(value) if is_numeric([value]) else label(value)}")
    return {
        "type": "Feature",
        "geometry": feature["geometry"],
        "colour": legend.colour(value),
        "label": " · ".join(parts),
        "fields": list(properties.items()),
    }


def _page(title: str, note: str, column: str | None, legend: list[tuple[str, str]], data: dict[str, Any]) -> bytes:
    leaflet, assets = files("xstatic.pkg.leaflet") / "data", files("gtfsbench.ask.output") / "assets"
    script = "\n".join(file.read_text(encoding="utf-8") for file in (leaflet / "leaflet.js", assets / "map.js"))
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.from_string((assets / "map.html").read_text(encoding="utf-8")).render(
        title=title,
        note=note,
        column=column,
        legend=legend,
        data=data,
        tile_host=_TILE_HOST,
        leaflet_css=(leaflet / "leaflet.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode(errors="backslashreplace")
