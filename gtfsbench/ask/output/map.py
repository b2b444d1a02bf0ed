"""A map of a result's stops and shapes, over the feed's other stops. It needs no tiles and no network."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.output.columns import COLOURS, label
from gtfsbench.ask.output.geometry import Feature, find_features, find_paths, route_names
from gtfsbench.ask.output.picture import picture
from gtfsbench.ask.output.web_map import write_web_map
from gtfsbench.errors import InputError
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.terminal import notice

Position = tuple[float, float]  # longitude, latitude

_KM_A_DEGREE = 111.195
_MOST_NAMES = 150


def draw_map(index: FeedIndex, answer: Answer, path: Path, title: str, colour: str | None = None) -> None:
    """Write a map as a picture, or as a page that pans and zooms if `path` ends in .html."""
    if path.suffix.lower() == ".html":
        write_web_map(index, answer, path, title, colour)
        return
    if colour:
        raise InputError("Only an .html map is coloured by a column. End the file's name in .html.")
    features = find_features(index, answer)
    if lost := sum(feature["geometry"] is None for feature in features):
        notice(f"{lost:,} of {len(features):,} rows have no position, and are not on the map.")
    stops, lines = _stops_and_lines(features, dict(index.rows("SELECT stop_id, place_name FROM places")))
    if not lines and "route_id" in answer.columns:
        lines = find_paths(index, "route_id", [feature["properties"]["route_id"] for feature in features])
    everywhere = [*stops, *(point for each in lines.values() for line in each for point in line)]
    with picture(path, title) as figure:
        axes = figure.subplots()
        _frame(axes, everywhere)
        others = index.rows("SELECT stop_lon, stop_lat FROM places WHERE stop_lon + stop_lat NOTNULL")
        axes.scatter([x for x, _ in others], [y for _, y in others], s=5, color="#C4C4C4", linewidths=0)
        names = route_names(index)
        for (route, paths), ink in zip(lines.items(), cycle(COLOURS)):
            name = f" {label(names.get(route) or route)}"
            axes.add_collection(LineCollection(paths, colors=ink, linewidths=2, label=name), autolim=False)
        size = 20 if len(stops) < 300 else 6
        axes.scatter([x for x, _ in stops], [y for _, y in stops], s=size, c="white", edgecolors="#222222", zorder=3)
        if any(lines) and len(lines) <= len(COLOURS):
            figure.legend(loc="outside lower center", ncols=min(len(lines), 2), frameon=False)
        figure.suptitle(" ")
        _name_stops(axes, stops)


def _stops_and_lines(
    features: list[Feature], places: dict[str, str]
) -> tuple[dict[Position, Any], dict[str, list[Any]]]:
    """Return the name at each point, termini first, and the lines of each route."""
    stops: dict[Position, Any] = {}
    lines = defaultdict(list)
    for feature in sorted(features, key=lambda feature: feature["properties"].get("position") != 1):
        properties = feature["properties"]
        name = places.get(str(properties.get("stop_id"))) or properties.get("place_name") or properties.get("stop_name")
        for line in _point_lists(feature["geometry"]["coordinates"]) if feature["geometry"] else ():
            if feature["geometry"]["type"].endswith("Point"):
                stops |= {(x, y): name for x, y, *_ in line}
            else:
                lines[str(properties.get("route_id") or "")].append([point[:2] for point in line])
    return stops, lines


def _point_lists(coordinates: Any) -> Iterator[Any]:
    if isinstance(coordinates[0], int | float):
        yield [coordinates]
    elif isinstance(coordinates[0][0], int | float):
        yield coordinates
    else:
        for part in coordinates:
            yield from _point_lists(part)


def _frame(axes: Axes, points: list[Position]) -> None:
    """Fit the axes to the points, with one scale east and north, and add a scale bar."""
    xs, ys = zip(*points, strict=True)
    x, y = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
    shrink = max(math.cos(math.radians(y)), 0.05)
    width, height = (max(xs) - min(xs)) * shrink, max(ys) - min(ys)
    longer = max(width, height, 0.004)
    width, height = max(width * 1.3, longer * 0.9), max(height * 1.15, longer * 0.55)
    axes.set(xlim=(x - width / shrink / 2, x + width / shrink / 2), ylim=(y - height / 2, y + height / 2))
    axes.set_aspect(1 / shrink)
    axes.set_axis_off()
    axes.figure.figure.set_size_inches(9, 1 + 9 * min(height / width, 1.1))
    fifth = width * _KM_A_DEGREE / 5
    unit = 10 ** math.floor(math.log10(fifth))
    km = max((step * unit for step in (2, 5) if step * unit <= fifth), default=unit)
    axes.plot([0.02, 0.02 + km / fifth / 5], [0.01, 0.01], color="#222222", transform=axes.transAxes)
    axes.text(0.02, 0.02, f"{km:g} km" if km >= 1 else f"{km * 1000:g} m", transform=axes.transAxes)


def _name_stops(axes: Axes, stops: dict[Position, Any]) -> None:
    """Write each name once, where it covers no other name and no stop."""
    named = list({str(name): point for point, name in stops.items() if name}.items())
    if len(named) > _MOST_NAMES:
        return
    axes.figure.figure.draw_without_rendering()
    taken = [Bbox.from_bounds(x - 2, y - 2, 4, 4) for x, y in axes.transData.transform(list(stops))] if named else []
    for name, point in named:
        for offset, side in (((7, -2), "left"), ((-7, -2), "right"), ((0, 8), "center"), ((0, -13), "center")):
            text = axes.annotate(
                label(name, 32), point, offset, textcoords="offset points", ha=side, fontsize=7.5, in_layout=False
            )
            text.set_path_effects([withStroke(linewidth=2.5, foreground="white")])
            box = text.get_window_extent().padded(1)
            if box.x0 > 0 and box.x1 < axes.figure.bbox.x1 and not box.count_overlaps(taken):
                taken.append(box)
                break
            text.remove()
