"""Draw a chart of a result: bars for names, lines over times and dates, and a count by hour for a list of times."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.output.columns import COLOURS, check_columns, distinct_names, is_measure, is_numeric, label
from gtfsbench.ask.output.picture import picture
from gtfsbench.errors import InputError
from gtfsbench.formats.clock import clock_text
from gtfsbench.formats.readings import read_time
from gtfsbench.terminal import notice

Columns = dict[str, list[Any]]

_MOST_BARS, _MOST_PANELS = 100, 4
_CLOCK = re.compile(r"\d+:\d\d:\d\d")
_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")
_ROUTE_LABELS = ("route_short_name", "headsign")


def draw_chart(answer: Answer, path: Path, title: str, chosen: Sequence[str] = ()) -> None:
    """Write a chart. The first of the `chosen` columns goes along the axis, and the others are drawn."""
    names = distinct_names(answer.columns)
    table = {name: [row[place] for row in answer.rows] for place, name in enumerate(names)}
    check_columns(chosen, names)
    shown = list(chosen or names)
    numbers = [name for name in shown[1:] if is_numeric(table[name])]
    measures = [name for name in numbers if chosen or is_measure(name)]
    clocks = [name for name in shown if _all_match(_CLOCK, table[name])]
    with picture(path, title) as figure:
        if measures:
            if len(measures) > _MOST_PANELS and not chosen:
                measures = [name for name in measures if name.startswith(("mean", "departures"))] or measures
            labels = [name for name in shown if name not in measures]
            if not chosen and len(labels) > 3:  # a macro's whole result
                route_labels = [name for name in _ROUTE_LABELS if any(table.get(name, ()))]
                labels = ["departure_time"] if "departure_time" in labels else route_labels or labels[:2]
            if left_out := measures[_MOST_PANELS:]:
                notice(f"A chart has {_MOST_PANELS} panels at most, so it leaves out {', '.join(left_out)}.")
            _panels(figure, table, labels, measures[:_MOST_PANELS])
        elif clocks:
            clock = "departure_time" if "departure_time" in clocks else clocks[0]
            _by_hour(figure.subplots(), table[clock], clock)
        else:
            raise InputError("There is nothing to draw. Select a label and a number, or a column of times.")


def _panels(figure: Figure, table: Columns, labels: list[str], measures: list[str]) -> None:
    along = _positions(table[labels[0]]) if not labels[0].endswith(("_id", "_type")) else None
    groups = [_joined(table, labels[1:], row) for row in range(len(table[labels[0]]))]
    if along and len(set(groups)) <= len(COLOURS):
        figure.set_figheight(3 + 2 * len(measures))
        panels = figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0]
        for axes, measure in zip(panels, measures, strict=True):
            _lines(axes, along, table[measure], groups)
            axes.set_ylabel(label(measure))
        if any(groups):
            panels[0].legend(title=label(", ".join(labels[1:])), frameon=False)
        _mark_axis(panels[-1], labels[0], table[labels[0]])
        return
    if len(groups) > _MOST_BARS:
        raise InputError(f"{len(groups):,} bars are too many to read. Group the rows, or keep {_MOST_BARS} at most.")
    figure.set_figheight(1.8 + 0.27 * len(groups))
    panels = figure.subplots(ncols=len(measures), sharey=True, squeeze=False)[0]
    for axes, measure, colour in zip(panels, measures, COLOURS, strict=False):
        values = table[measure]
        bars = axes.barh(range(len(values)), [value or 0 for value in values], color=colour)
        axes.bar_label(bars, ["none" if v is None else f"{round(v, 2):,.10g}" for v in values], padding=3)
        axes.set_xlabel(label(measure))
        axes.margins(x=0.15, y=0.02)
    panels[0].set_yticks(range(len(groups)), [_joined(table, labels, row) for row in range(len(groups))])
    panels[0].set_title(label(" · ".join(labels)), loc="left", fontsize=9)
    panels[0].invert_yaxis()


def _lines(axes: Axes, along: list[Any], values: list[Any], groups: list[str]) -> None:
    series = defaultdict(list)
    for position, value, group in zip(along, values, groups, strict=True):
        series[group].append((position, float("nan") if value is None else value))
    for (group, points), colour in zip(series.items(), COLOURS, strict=False):
        xs, ys = zip(*sorted(points), strict=True)
        joined = "-" if len(set(xs)) == len(xs) else ""
        width = 1.3 if len(xs) < 100 else 0.3
        axes.plot(xs, ys, f"o{joined}", markersize=3, linewidth=width, color=colour, label=f" {group}")
    axes.axhline(0, linewidth=0)  # a scale that leaves zero out exaggerates every change
    axes.grid(axis="y", alpha=0.3)


def _by_hour(axes: Axes, clocks: list[Any], name: str) -> None:
    counts = Counter(int(clock.partition(":")[0]) for clock in clocks if clock)
    axes.bar_label(axes.bar(list(counts), list(counts.values()), width=0.92, align="edge", color=COLOURS[0]))
    axes.set_ylabel("rows in each hour")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    _mark_axis(axes, name, clocks)


def _mark_axis(axes: Axes, name: str, values: list[Any]) -> None:
    axes.set_xlabel(label(name))
    if _all_match(_CLOCK, values):
        axes.xaxis.set_major_locator(MaxNLocator(14, integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(lambda hour, _: clock_text(round(hour * 60) * 60)[:-3])
    elif is_numeric(values):
        axes.xaxis.set_major_locator(MaxNLocator(12, integer=all(isinstance(value, int) for value in values)))


def _positions(values: list[Any]) -> list[Any] | None:
    """Return the values as positions on an axis, if every one is a number, a time or a date."""
    if None in values or len(values) < 2:
        return None
    if _all_match(_CLOCK, values):
        return [float(read_time(value) or 0) / 3600 for value in values]
    if _all_match(_DATE, values):
        try:
            return [datetime.fromisoformat(value) for value in values]
        except ValueError:
            return None
    return values if is_numeric(values) else None


def _joined(table: Columns, names: list[str], row: int) -> str:
    return " · ".join(label(table[name][row]) for name in names)


def _all_match(pattern: re.Pattern[str], values: list[Any]) -> bool:
    return any(values) and all(isinstance(v, str) and pattern.fullmatch(v) for v in values if v is not None)
