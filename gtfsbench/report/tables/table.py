"""A table of text that any format can show, and the way that each kind of number is written."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from math import floor, log10

from gtfsbench.report.scores.cost import Cost
from gtfsbench.report.scores.score import Score
from gtfsbench.report.scores.stats import Interval
from gtfsbench.terminal import printable

NOTHING = "–"
_UNITS = {"metres": "{:,.1f} m", "mae": "MAE {:,.2f}", "rmse": "RMSE {:,.2f}"}


@dataclass
class Table:
    """A table of text. A cell's later lines are details. Empty columns after the second are dropped."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    words: tuple[int, ...] = (0,)  # the columns that hold no numbers
    name: str = ""  # for its LaTeX file and label; by default, its title

    def __post_init__(self) -> None:
        kept = [at for at in range(len(self.header)) if at < 2 or any(row[at].strip(NOTHING) for row in self.rows)]
        self._keep(kept)

    def inline(self) -> "Table":
        """Return the table with each cell on one line, and its details in brackets."""

        def joined(cell: str) -> str:
            first, *details = cell.split("\n")
            return f"{first} ({', '.join(details)})" if details else first

        return replace(self, rows=[list(map(joined, row)) for row in self.rows])

    def width(self, at: int) -> int:
        """Count the characters that a column needs, if its heading is wrapped at spaces and hyphens."""
        from rich.cells import cell_len

        texts = [*re.split(r"\s|(?<=-)", self.header[at]), *(row[at] for row in self.rows)]
        return max(1, *(cell_len(printable(text)) for text in texts))

    def fitted(self, room: int, words: int) -> list["Table"]:
        """Cut the table into parts that are `room` wide, if its words wrap at `words`. Each has the first column."""
        widths = [min(self.width(at), words if at in self.words else room) for at in range(len(self.header))]
        parts = [[0]]
        for at in range(1, len(widths)):
            if len(parts[-1]) > 1 and sum(2 + widths[each] for each in parts[-1]) + widths[at] > room:
                parts.append([0])
            parts[-1].append(at)
        return [copy(self)._keep(part) for part in parts]

    def _keep(self, columns: list[int]) -> "Table":
        self.header, *self.rows = ([row[at] for at in columns] for row in (self.header, *self.rows))
        self.words = tuple(new for new, old in enumerate(columns) if old in self.words)
        return self


def percent(share: float | None) -> str:
    """Write a share as a percentage. Rounding never makes it 100% or 0%."""
    if share is None:
        return NOTHING
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def span(interval: Interval | None) -> str:
    """Write an interval in percent."""
    return f"{100 * interval[0]:.1f}–{100 * interval[1]:.1f}" if interval else ""


def amount(figure: str | None, value: float | None) -> str:
    """Write a mean of the named figure, or else an accuracy."""
    return percent(value) if figure is None or value is None else _UNITS[figure].format(value)


def count(score: Score) -> str:
    """Write the right answers over the scored ones."""
    return f"{score.correct:,}/{score.scored:,}" if score.accuracy is not None else NOTHING


def score_cell(score: Score | None, *, with_interval: bool = True) -> str:
    """Write an accuracy with its interval, or a mean error with its coverage."""
    if score is None or not score.scored:
        return NOTHING
    if lead := score.lead:
        means = ", ".join(amount(name, figure.mean) for name, figure in score.figures.items())
        return f"{means}\ncoverage {lead[1].count:,}/{lead[1].possible:,}"
    if score.accuracy is None:
        return "by task"
    return percent(score.accuracy) + (f"\n{span(score.interval)}" if with_interval else "")


def number(value: float | None) -> str:
    """Write a cost to three significant digits, or to a whole number if it is larger."""
    if value is None:
        return NOTHING
    return f"{value:,.{max(0, 2 - floor(log10(value)))}f}" if value else "0"


def money(cost: Cost) -> str:
    """Write a price with its unit."""
    return NOTHING if cost.money is None else f"{number(cost.money)} {cost.unit}"


def p_text(p_value: float | None) -> str:
    """Write a p-value."""
    return "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def slug(text: str, taken: set[str]) -> str:
    """Make a name that is safe for a file and for a LaTeX label, and add it to those `taken`."""
    name = stem = "-".join(re.findall("[a-z0-9]+", text.lower()))[:70] or "table"
    while name in taken:
        name = f"{stem}-{len(taken)}" if name == stem else f"{name}x"
    taken.add(name)
    return name
