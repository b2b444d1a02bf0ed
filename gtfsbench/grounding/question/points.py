"""Find the coordinates in a question."""

import re
from collections.abc import Iterator

from gtfsbench.grounding.resolved import Point


def _degrees(name: str) -> str:
    return rf"""(?P<{name}_label>(?:lat(?:itude)?|lo?ng?(?:itude)?)(?:\s+of)?[\s:=]*)?(?P<{name}_lead>[NSEW]\s?)?
        (?P<{name}>[-−+]?\d{{1,3}}(?:\.\d+|°\s?\d\d?['′](?:\s?[\d.]+["″])?))\s?(?:°|deg(?:rees)?)?
        (?:\s?(?P<{name}_side>north|south|east|west|[NSEW])\b)?"""


_POINT = re.compile(rf"(?ix)(?<![\w.]){_degrees('one')}(?:\s*[,;/]\s*|\s+)(?:and\s+)?{_degrees('other')}")


def find_points(text: str) -> Iterator[Point]:
    """Find pairs such as `40.75, -73.98`, `40.75 N 73.98 W` and `lat 40.75 lon -73.98`."""
    for found in _POINT.finditer(text):
        (lat, hint), (lon, _) = _read(found, "one"), _read(found, "other")
        if hint.startswith(("lo", "ln", "e", "w")):
            lat, lon = lon, lat
        # "7.30 and 9.15" are times, and "2.50, 3.75" are prices.
        is_position = hint or re.search(r"\.\d{3}|[-−°]", found[0])
        if is_position and abs(lat) <= 90 and abs(lon) <= 180:
            words = found[0].rstrip()
            yield Point(words, (found.start(), found.start() + len(words)), lat, lon)


def _read(found: re.Match[str], name: str) -> tuple[float, str]:
    """Return one coordinate in degrees, and the label or compass letter that tells which it is."""
    side = (found[f"{name}_side"] or found[f"{name}_lead"] or "").lower()
    parts = re.findall(r"\d+(?:\.\d+)?", found[name])
    value = sum(float(part) / 60**position for position, part in enumerate(parts))
    is_negative = found[name][0] in "-−" or side.startswith(("s", "w"))
    return -value if is_negative else value, side or (found[f"{name}_label"] or "").lower()
