"""A map as one HTML file with Leaflet inside it, which needs no network."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from gtfsbench.ask.output.columns import label
from gtfsbench.ask.output.geometry import Feature
from gtfsbench.ask.output.legend import number_text
from gtfsbench.ask.output.map_content import MapContent
from gtfsbench.feed.planning.headings import heading
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.grounding.index import FeedIndex

_TILE_HOST = "https://tile.openstreetmap.org"
_NETWORK = """
    SELECT DISTINCT list_sort([here, next]) FROM (
        SELECT [stop_lat, stop_lon] AS here, lead(here) OVER (PARTITION BY pattern ORDER BY stop_sequence) AS next
        FROM derived.pattern_calls JOIN places USING (stop_id) WHERE stop_lat <> 0 OR stop_lon <> 0
    ) WHERE here[1] + here[2] + next[1] + next[2] IS NOT NULL ORDER BY ALL"""


def write_web_map(index: FeedIndex, content: MapContent, path: Path) -> None:
    """Write a page that shows the map over the feed's whole network."""
    network = [line for (line,) in index.rows(_NETWORK)]
    data = {
        "features": [_with_texts(feature, content) for feature in content.features],
        "origins": content.origins,
        "network": network,
        "stops": sorted({tuple(point) for line in network for point in line}),
        "tileHost": _TILE_HOST,
    }
    leaflet, assets = files("xstatic.pkg.leaflet") / "data", files("gtfsbench.ask.output") / "assets"
    script = "\n".join(file.read_text(encoding="utf-8") for file in (leaflet / "leaflet.js", assets / "map.js"))
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.from_string((assets / "map.html").read_text(encoding="utf-8")).render(
        content=content,
        data=data,
        tile_host=_TILE_HOST,
        leaflet_css=(leaflet / "leaflet.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_atomically(path, page.encode(errors="backslashreplace"))


def _with_texts(feature: Feature, content: MapContent) -> Feature:
    """Replace a feature's properties with the label under the pointer and the fields of its pop-up."""
    row, column = feature["properties"], content.column
    names = (value for key, value in row.items() if value and key.lower().endswith("name"))
    route = content.route_names.get(str(row.get("route_id"))) if feature["geometry"]["type"] != "Point" else None
    parts = [label(name) for name in ([route] if route else dict.fromkeys(map(str, names)))][:2]
    if column and column != "route_id" and row.get(column) is not None:
        parts.append(f"{content.legend_title}: {label(_text(column, row[column]))}")
    shown = {"route": route, **row} if route else row
    repeated = {name.removesuffix("_time") + "_seconds" for name in row if name.endswith("_time")}
    repeated |= {"route_short_name", "route_long_name"} if route else set()
    fields = [
        (heading(name), _text(name, value))
        for name, value in shown.items()
        if value is not None and name not in repeated
    ]
    return feature | {"properties": None, "label": " · ".join(parts), "fields": fields}


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(_text(name, item) for item in value)
    if isinstance(value, float) and not name.endswith(("lat", "lon")):
        return number_text(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
