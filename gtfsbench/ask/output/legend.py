"""Choose a map's colours: classes for numbers, the feed's own colours for routes, and a colour for each other value."""

import colorsys
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import count, pairwise
from typing import Any, NamedTuple

from gtfsbench.ask.output.columns import COLOURS, label
from gtfsbench.formats.natural_order import natural_key

_SCALE = ("#f2c80f", "#5ec962", "#21918c", "#3b528b", "#440154")  # light to dark, after viridis
_GREY = "#999999"
_MOST_CATEGORIES = 1000


class Legend(NamedTuple):
    """A text and a colour for each entry, and a function that gives the position of a value's entry."""

    entries: list[tuple[str, str]]
    entry_of: Callable[[Any], int]


def class_legend(values: list[Any]) -> Legend:
    """Split numbers into up to five classes of about equal size. Each has a round upper bound, and includes it."""
    known = sorted(value for value in values if value is not None)
    if len(distinct := sorted(set(known))) <= len(_SCALE):
        bounds, texts = distinct[:-1], [number_text(value) for value in distinct]
    else:
        bounds = _round_bounds(known) or _round_bounds(distinct) or distinct[:1]
        between = (f"over {low:,.12g} to {high:,.12g}" for low, high in pairwise(bounds))
        texts = [f"up to {bounds[0]:,.12g}", *between, f"over {bounds[-1]:,.12g}"]
    step = (len(_SCALE) - 1) / max(len(bounds), 1)
    entries = [(text, _SCALE[round(place * step)]) for place, text in enumerate(texts)]
    entries += [("no value", _GREY)] if None in values else []
    return Legend(entries, lambda value: len(texts) if value is None else bisect_left(bounds, value))


def _round_bounds(known: list[float]) -> list[float]:
    """Round each quintile to a step of 1, 5, 10, 50 and so on that is small beside it and beside the values' spread."""
    deciles = [known[(len(known) - 1) * tenth // 10] for tenth in range(11)]
    bounds = set()
    for quintile in deciles[2:9:2]:
        largest = min(abs(quintile), deciles[9] - deciles[1]) / 2 or abs(quintile) / 4 or 1
        unit = 10.0 ** math.floor(math.log10(largest))
        step = 5 * unit if 5 * unit <= largest else unit
        bounds.add(float(f"{round(quintile / step) * step:.12g}"))
    return sorted(bound for bound in bounds if known[0] <= bound < known[-1])


def category_legend(values: list[Any], names: Mapping[str, str], colours: Mapping[str, str]) -> Legend:
    """Give each value an entry. `names` and `colours` hold those that the feed has for some values."""
    counts = Counter(str(value) for value in values if value is not None)
    common = [value for value, _ in counts.most_common(_MOST_CATEGORIES)]
    common.sort(key=lambda value: natural_key(names.get(value, value)))
    spare = _distinct_colours()
    entries = [(label(names.get(value, value), 60), colours.get(value) or next(spare)) for value in common]
    if others := ["other"] * (len(counts) > len(common)) + ["no value"] * (None in values):
        entries.append((", or ".join(others), _GREY))
    places = {value: place for place, value in enumerate(common)}
    return Legend(entries, lambda value: len(common) if value is None else places.get(str(value), len(common)))


def _distinct_colours() -> Iterator[str]:
    yield from COLOURS
    for number in count():  # steps of the golden angle never come back to a hue
        channels = colorsys.hls_to_rgb(number * 0.381966 % 1, (0.3, 0.45, 0.6)[number % 3], 0.75)
        yield "#" + "".join(f"{round(255 * channel):02X}" for channel in channels)


def number_text(value: float) -> str:
    """Round a number to two decimals, or to three digits if it is small."""
    return f"{value:.3g}" if abs(value) < 1 else f"{round(value, 2):,.12g}"
