"""Draw a result's stops and lines over the feed's other stops, as a picture. It needs no tiles and no network."""

import math
from pathlib import Path
from typing import Any

import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox

from gtfsbench.ask.output.columns import label
from gtfsbench.ask.output.map_content import MapContent
from gtfsbench.ask.output.picture import picture
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.terminal import notice

Position = tuple[float, float]  # longitude, latitude

_KM_A_DEGREE = 111.195
_MOST_NAMES, _MOST_LEGEND_ENTRIES, _CHARACTERS_ACROSS = 150, 60, 145


def draw_map(index: FeedIndex, content: MapContent, path: Path) -> None:
    """Write a map as a .png, .svg or .pdf file."""
    places = dict(index.rows("SELECT stop_id, place_name FROM places"))
    lines: list[tuple[list[Position], str, float]] = []
    fills: dict[Position, str] = {}
    names: dict[Position, Any] = {}
    for feature in content.features:
        shape = shapely.geometry.shape(feature["geometry"])
        for part in shapely.get_parts(shape.boundary if "Polygon" in shape.geom_type else shape):
            positions = [(x, y) for x, y, *_ in part.coords]
            if feature["geometry"]["type"].endswith("Point"):
                row = feature["properties"]
                name = places.get(str(row.get("stop_id"))) or row.get("place_name") or row.get("stop_name")
                fills |= dict.fromkeys(positions, feature["colour"])
                names |= dict.fromkeys(positions, name)
            else:
                lines.append((positions, feature["colour"], feature["width"] * 0.55))
    with picture(path, content.title) as figure:
        axes = figure.subplots()
        axes.set_title(label(content.subtitle, 130), fontsize=8.5, color="#555555")
        _frame(axes, [*fills, *(point for line, *_ in lines for point in line)])
        others = index.rows("SELECT stop_lon, stop_lat FROM places WHERE stop_lon + stop_lat NOTNULL")
        axes.scatter([x for x, _ in others], [y for _, y in others], s=5, color="#C4C4C4", linewidths=0)
        if lines:
            paths, colours, widths = zip(*lines, strict=True)
            for ink, outline in (("#777777", 0.6), (colours, 0)):  # pale colours need an outline
                layer = LineCollection(paths, colors=ink, linewidths=[width + outline for width in widths])
                axes.add_collection(layer, autolim=False)
        xs, ys, size = [x for x, _ in fills], [y for _, y in fills], 24 if len(fills) < 300 else 10
        axes.scatter(xs, ys, s=size, c=list(fills.values()), edgecolors="#222222", linewidths=0.5, zorder=3)
        handles: list[Any] = [Patch(color=colour, label=f" {text}") for text, colour in content.legend]
        if content.origins:
            handles += axes.plot(*zip(*content.origins, strict=True), "r*", markersize=15, label=" Start", zorder=4)
        if len(handles) > _MOST_LEGEND_ENTRIES:
            notice(f"{path.name} has no legend, as {len(handles):,} entries do not fit. An .html map lists them all.")
        elif handles:
            columns = _CHARACTERS_ACROSS // (max(len(handle.get_label()) for handle in handles) + 8)
            figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(handles) / columns))
            look: dict[str, Any] = {"loc": "outside lower center", "frameon": False, "fontsize": 8}
            figure.legend(handles=handles, title=content.legend_title, ncols=columns, **look)
        figure.suptitle(" ")  # reserves the title's space, so that names are placed on the final layout
        _name_stops(axes, names)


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
    axes.set(xticks=[], yticks=[], frame_on=False)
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
