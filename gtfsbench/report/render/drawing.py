"""Draw a chart. It is narrow, with headings above its bars, so that it suits a phone and a paper's column."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator

from gtfsbench.formats.figures import figure_bytes, figure_style
from gtfsbench.report.render.charts import Chart
from gtfsbench.terminal import printable

_WIDTH, _LINE, _MARGIN = 4.1, 0.19, 0.1  # inches
_INK, _FAINT = "#1c2530", "#5b6673"
_STYLE = {"font.size": 8.5, "text.color": _INK}


def draw(chart: Chart, kind: str) -> bytes:
    """The chart as an `svg`, `png` or `pdf` file."""
    with figure_style(f"{chart.name}.{kind}", _STYLE):
        return figure_bytes(_figure(chart), kind, dpi=250)


def _figure(chart: Chart) -> Figure:
    title = _wrapped(chart.title, 10, "bold")
    legend = [(_wrapped(name, 8, indent=0.14), colour) for name, colour in chart.legend.items()]
    notes = _wrapped(" ".join(chart.notes), 7.5)
    rows = sum(len(bars) + 1.25 for bars in chart.blocks.values())
    above = 0.7 + 1.1 * len(title) + sum(0.75 * len(lines) + 0.1 for lines, _ in legend) + 0.3
    height = above + rows + 1.6 + 0.7 * len(notes)  # in lines, as is every height here
    figure = Figure(figsize=(_WIDTH, height * _LINE))
    left = _MARGIN / _WIDTH

    def write(x: float, down: float, lines: list[str], step: float, **style: float | str) -> float:
        for line in lines:
            figure.text(x, 1 - (down + step / 2) / height, line, style, va="center")
            down += step
        return down

    down = write(left, 0.5, title, 1.1, size=10, weight="bold") + 0.2
    for lines, colour in legend:
        corner = (left, 1 - (down + 0.6) / height)
        figure.add_artist(Rectangle(corner, 0.09 / _WIDTH, 0.45 / height, facecolor=colour))
        down = write(left + 0.14 / _WIDTH, down, lines, 0.75, size=8) + 0.1
    write(left, above + rows + 1.2, notes, 0.7, size=7.5, color=_FAINT)

    bars = [bar for some in chart.blocks.values() for bar in some]
    start = left + (0.08 + 0.085 * max(len(bar.key) for bar in bars)) / _WIDTH
    end = 1 - left - (0.1 + 0.068 * max(len(bar.text) for bar in bars)) / _WIDTH
    axes = figure.add_axes((start, 1 - (above + rows) / height, end - start, rows / height))
    axes.set_ylim(rows, 0)
    _scale(axes, chart)
    row = 0.75
    for heading, some in chart.blocks.items():
        lines = _wrapped(heading, 8.5, "bold", indent=0.12)
        shown = "".join(lines[:1]) + "…" * (len(lines) > 1)
        ground = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        figure.text(left, 1 - (above + row) / height, shown, weight="bold", va="center", bbox=ground)
        if (floor := chart.floors.get(heading)) is not None:
            axes.plot([floor, floor], [row + 0.45, row + len(some) + 0.55], color=_INK, lw=0.9, ls=(0, (2, 1.5)))
        for bar in some:
            row += 1
            look = {"facecolor": "white", "edgecolor": bar.colour, "hatch": "/////"} if bar.published else {}
            axes.barh(row, bar.value, height=0.72, **({"facecolor": bar.colour} | look))  # type: ignore[arg-type]
            if bar.interval:
                axes.plot(bar.interval, [row, row], color=_INK, lw=0.9, marker="|", markersize=4, clip_on=False)
            figure.text(left, 1 - (above + row) / height, bar.key, va="center", color=_FAINT)
            figure.text(end + 0.1 / _WIDTH, 1 - (above + row) / height, bar.text, va="center", size=8)
        row += 1.25
    return figure


def _scale(axes: Axes, chart: Chart) -> None:
    bars = [bar for some in chart.blocks.values() for bar in some]
    reach = max(abs(value) for bar in bars for value in (bar.value, *(bar.interval or ()), *chart.floors.values()))
    if chart.axis == "share":
        axes.set_xlim(0, 1)
        axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "25%", "50%", "75%", "100%"])
    else:
        reach = 1.05 * reach or 1
        axes.set_xlim(-reach if chart.axis == "points" else 0, reach)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if chart.axis == "points":
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:+g}" if value else "0"))
        axes.axvline(0, color=_FAINT, lw=0.8)
    axes.set_yticks([])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=7.5, labelcolor=_FAINT)
    axes.grid(axis="x", color="#e3e7eb", lw=0.6)
    axes.set_axisbelow(True)


def _wrapped(text: str, size: float, weight: str = "normal", *, indent: float = 0) -> list[str]:
    """Lines that fit in the widest of the fonts, since a reader of the SVG may have no other."""
    font = FontProperties(family="DejaVu Sans", size=size, weight=weight)
    room = 72 * (_WIDTH - 2 * _MARGIN - indent)  # points

    def fits(line: str) -> bool:
        return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] <= room

    def wrap(line: str) -> list[str]:
        tries = (textwrap.wrap(line, width, break_on_hyphens=False) for width in range(int(2 * room / size), 0, -2))
        return next(parts for parts in tries if all(map(fits, parts)))

    lines = printable(text).replace("\ufffe", "").replace("\uffff", "").split("\n")  # XML refuses these two
    joined = wrap(" – ".join(lines))
    return joined if len(lines) == 1 or len(joined) == 1 else [part for line in lines for part in wrap(line)]
