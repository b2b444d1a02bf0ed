"""A table of text that any format can show, and the way that each kind of number is written."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import floor, log10

from gtfsbench.report.scores.score import Figure, Score
from gtfsbench.report.scores.stats import Interval
from gtfsbench.terminal import printable

NOTHING = "–"
_UNITS = {"metres": "{:,.1f} m", "mae": "MAE {:,.2f}", "rmse": "RMSE {:,.2f}"}


@dataclass
class Table:
    """A row of one cell is a heading. A cell's second line is a detail of its first."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    spans: list[str] = field(default_factory=list)  # for each column, the heading that it shares with its neighbours
    words: tuple[int, ...] = (0,)  # the columns that hold no numbers
    name: str = ""  # for its LaTeX file and label; by default, its title

    def inline(self) -> "Table":
        """Return the table with each cell on one line, and its details in brackets."""

        def joined(cell: str) -> str:
            first, *details = cell.split("\n")
            return f"{first} ({', '.join(details)})" if details else first

        return replace(self, rows=[list(map(joined, row)) for row in self.rows])

    def without_empty_columns(self) -> "Table":
        """Drop the columns that no row fills, except the first two."""
        full = [row for row in self.rows if len(row) > 1]
        kept = [at for at in range(len(self.header)) if at < 2 or any(row[at] not in ("", NOTHING) for row in full)]
        return self.columns(kept)

    def width(self, at: int) -> int:
        """Count the characters that a column needs, if its heading is wrapped at spaces and hyphens."""
        from rich.cells import cell_len

        texts = [*re.split(r"\s|(?<=-)", self.header[at]), *(row[at] for row in self.rows if len(row) > 1)]
        return max(1, *(cell_len(printable(text)) for text in texts))

    def fitted(self, room: int, words: int) -> Iterator["Table"]:
        """Cut the table into parts that are `room` characters wide, if its columns of words wrap at `words`.

        Each part has the first column, and at most one span.
        """
        widths = [
            2 + (min(self.width(at), words) if at in self.words else self.width(at)) for at in range(len(self.header))
        ]
        kept = [0]
        for at in range(1, len(self.header)):
            is_full = sum(widths[each] for each in (*kept, at)) > room + 2
            if len(kept) > 1 and (is_full or (self.spans and self.spans[at] != self.spans[at - 1])):
                yield self.columns(kept)
                kept = [0]
            kept.append(at)
        yield self.columns(kept)

    def columns(self, kept: list[int]) -> "Table":
        """Return the table with only these columns."""
        return replace(
            self,
            header=[self.header[at] for at in kept],
            rows=[[row[at] for at in kept] if len(row) > 1 else row for row in self.rows],
            spans=[self.spans[at] for at in kept] if self.spans else [],
            words=tuple(new for new, old in enumerate(kept) if old in self.words),
        )


def percent(share: float | None) -> str:
    """Write a share as a percentage. Rounding never makes it 100% or 0%."""
    if share is None:
        return NOTHING
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def span(interval: Interval | None) -> str:
    """Write an interval in percent."""
    return f"{100 * interval[0]:.1f}–{100 * interval[1]:.1f}" if interval else ""


def points(difference: float) -> str:
    """Write a difference of shares in percentage points, with its sign."""
    return f"{100 * difference:+.1f}" if difference else "0.0"


def amount(figure: str | None, value: float | None) -> str:
    """Write a mean of the named figure, or else an accuracy."""
    return percent(value) if figure is None or value is None else _UNITS[figure].format(value)


def count(score: Score) -> str:
    """Write the right answers over the scored ones."""
    return f"{score.correct:,}/{score.scored:,}" if score.scored else NOTHING


def some_ids(ids: Sequence[str], most: int = 5) -> str:
    """List the first few ids, and say how many more there are."""
    return ", ".join(ids[:most]) + (f" and {len(ids) - most:,} more" if len(ids) > most else "")


def coverage(figure: Figure) -> str:
    """Write how many questions have this figure, of those that could have had it."""
    return f"coverage {figure.count:,}/{figure.possible:,}"


def score_cell(score: Score | None, *, with_interval: bool = True) -> str:
    """Write an accuracy with its interval, or a mean error with its coverage."""
    if score is None or not score.scored:
        return NOTHING
    if lead := score.lead:
        return f"{amount(lead[0], lead[1].mean)}\n{coverage(lead[1])}"
    if score.accuracy is None:
        return "by task"
    return percent(score.accuracy) + (f"\n{span(score.interval)}" if with_interval else "")


def number(value: float | None) -> str:
    """Write a cost to three significant digits, or to a whole number if it is larger."""
    if value is None:
        return NOTHING
    return f"{value:,.{max(0, 2 - floor(log10(value)))}f}" if value else "0"


def money_unit(currency: str | None) -> str:
    """Name the unit of money. Early runs did not record their currency."""
    return currency or "price units"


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
