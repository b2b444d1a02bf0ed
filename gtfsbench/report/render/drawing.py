"""Draw a chart with matplotlib, at a width that suits a paper."""

import textwrap
from collections.abc import Sequence
from itertools import pairwise
from math import inf

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from gtfsbench.formats.figures import figure_bytes, figure_style
from gtfsbench.report.render.charts import Chart, Mark
from gtfsbench.terminal import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a6bbf", "#8c6d31")
_MARKERS = "os^Dv<>PX"
_INK = "#1c2530"
_WIDTH, _LINE = 5.2, 0.15  # inches
_STYLE = {"font.size": 8.5, "legend.frameon": False, "grid.color": "#e3e7eb"}


def draw(chart: Chart, kind: str) -> bytes:
    """Return the chart as an `svg`, `png` or `pdf` file."""
    with figure_style(f"{chart.name}.{kind}", _STYLE):
        figure = Figure(layout="constrained")
        axes = figure.subplots()
        height, handles = _lines(axes, chart) if chart.across else _bars(axes, chart)
        if any(chart.series):
            labels = [_wrapped(label, 64) for label in chart.series]
            columns = 2 if len(labels) > 1 and max(map(len, labels)) <= 32 else 1
            figure.legend(handles, labels, loc="outside upper center", ncols=columns)
            height += 0.2 + 1.2 * _LINE * sum(label.count("\n") + 1 for label in labels) / columns
        figure.set_size_inches(_WIDTH, height)
        return figure_bytes(figure, kind, dpi=250)


def _lines(axes: Axes, chart: Chart) -> tuple[float, list[Artist]]:
    handles: list[Artist] = []
    for at, marks in enumerate(chart.series.values()):
        colour = _COLOURS[at % len(_COLOURS)]
        places, values = [float(mark.at) for mark in marks], [100 * mark.value for mark in marks]
        handles += axes.plot(
            places, values, color=colour, marker=_MARKERS[at % len(_MARKERS)], ms=5, mfc="none", clip_on=False
        )
        axes.errorbar(places, values, _errors(marks), fmt="none", ecolor=colour, lw=0.8, capsize=2, alpha=0.55)
    places = [float(mark.at) for marks in chart.series.values() for mark in marks]
    if 0 < 4 * min(places) < max(places):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(places) < 100 * min(places) else (1,)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_xlim(0, 1.1 * max(places))
        axes.xaxis.set_major_locator(MaxNLocator(5))
    if chart.kind == "curve":  # a tick at each point, but not two so close that their labels would touch
        ticks = sorted(set(map(round, places)))
        axes.set_xticks(
            [tick for tick, after in pairwise([*ticks, inf]) if after / tick > (ticks[-1] / ticks[0]) ** 0.12]
        )
        axes.minorticks_off()
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10f}".rstrip("0").rstrip(".")))
    axes.set(xlabel=chart.across, ylabel=chart.values, ylim=(0, 100))
    axes.grid(axis="y")
    return 3.0, handles


def _bars(axes: Axes, chart: Chart) -> tuple[float, list[Artist]]:
    labels = list(dict.fromkeys(mark.at for marks in chart.series.values() for mark in marks))
    thickness, handles = 0.8 / len(chart.series), list[Artist]()
    for at, marks in enumerate(chart.series.values()):
        places = [labels.index(mark.at) - 0.4 + (at + 0.5) * thickness for mark in marks]
        values, colour = [100 * mark.value for mark in marks], _COLOURS[at % len(_COLOURS)]
        if chart.kind == "differences":
            handles += axes.plot(values, places, "o", color=colour, ms=4, zorder=3)
        else:
            hatch = "////" if at >= len(_COLOURS) else None
            handles.append(axes.barh(places, values, 0.9 * thickness, color=colour, hatch=hatch)[0])
        if any(mark.interval for mark in marks):
            axes.errorbar(values, places, xerr=_errors(marks), fmt="none", ecolor=_INK, lw=0.8, capsize=1.5)
    texts = [_wrapped(str(label), 36) for label in labels]
    axes.set_yticks(range(len(labels)), texts)
    axes.set(xlabel=chart.values, ylim=(len(labels) - 0.5, -0.5))
    if chart.kind == "differences":
        axes.axvline(0, color=_INK, lw=0.8)
    else:
        axes.set_xlim(0, 100)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    lines = max(0.8 * len(chart.series), *(text.count("\n") + 1 for text in texts))
    return 0.6 + len(labels) * _LINE * (lines + 0.6), handles


def _errors(marks: Sequence[Mark]) -> list[list[float]]:
    """Return the lengths of the lower whiskers and of the upper ones."""
    limits = [(mark.value, *(mark.interval or (mark.value, mark.value))) for mark in marks]
    lengths = [(max(0, value - low), max(0, high - value)) for value, low, high in limits]
    return [[100 * length for length in side] for side in zip(*lengths, strict=True)]


def _wrapped(text: str, width: int) -> str:
    """Wrap a label. Capitals and East Asian characters are wider, so such text gets fewer to a line."""
    wide = sum(character.isupper() or ord(character) > 0x2E7F for character in text) / max(len(text), 1)
    return "\n".join(textwrap.fill(line, int(width / (1 + wide))) for line in printable(text).split("\n"))
