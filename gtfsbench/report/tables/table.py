"""A table of text that any format can show, and the way that each kind of number is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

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

    def without_empty_columns(self) -> "Table":
        """The table without the columns that no row fills, beyond the first two."""
        full = [row for row in self.rows if len(row) > 1]
        kept = [at for at in range(len(self.header)) if at < 2 or any(row[at] for row in full)]
        return self.columns(kept)

    def width(self, at: int) -> int:
        """The characters that a column needs if only its heading may be wrapped."""
        from rich.cells import cell_len

        lines = [line for row in self.rows if len(row) > 1 for line in row[at].split("\n")]
        return max(cell_len(printable(text)) for text in ("-", *self.header[at].split(), *lines))

    def column_groups(self, room: int, first: int, words: int) -> Iterator[list[int]]:
        """The columns in groups that fit `room` characters. Each has the first column, and at most one span.

        The first column may be wrapped to the width `first`, and other columns of words to `words`.
        """
        start = min(self.width(0), first)
        kept, used = [0], start
        for at in range(1, len(self.header)):
            needed = (min(self.width(at), words) if at in self.words else self.width(at)) + 2
            if len(kept) > 1 and (used + needed > room or (self.spans and self.spans[at] != self.spans[at - 1])):
                yield kept
                kept, used = [0], start
            kept.append(at)
            used += needed
        yield kept

    def columns(self, kept: list[int]) -> "Table":
        """The table with only these columns."""
        return Table(
            self.title,
            [self.header[at] for at in kept],
            [[row[at] for at in kept] if len(row) > 1 else row for row in self.rows],
            self.notes,
            self.warnings,
            [self.spans[at] for at in kept] if self.spans else [],
            tuple(new for new, old in enumerate(kept) if old in self.words),
        )


def percent(share: float | None) -> str:
    """A share as a percentage. Rounding never makes it 100% or 0%."""
    if share is None:
        return NOTHING
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def span(interval: Interval | None) -> str:
    """An interval in percent."""
    return f"{100 * interval[0]:.1f}–{100 * interval[1]:.1f}" if interval else ""


def points(difference: float) -> str:
    """A difference of shares in percentage points, with its sign."""
    return f"{100 * difference:+.1f}" if difference else "0.0"


def amount(figure: str | None, value: float | None) -> str:
    """A mean of the named figure, or else an accuracy."""
    return percent(value) if figure is None or value is None else _UNITS[figure].format(value)


def count(score: Score) -> str:
    """The right answers over the scored ones."""
    return f"{score.correct:,}/{score.scored:,}" if score.scored else NOTHING


def some_ids(ids: Sequence[str], most: int = 5) -> str:
    """The first few ids, and how many more there are."""
    return ", ".join(ids[:most]) + (f" and {len(ids) - most:,} more" if len(ids) > most else "")


def coverage(figure: Figure) -> str:
    """The questions that have this figure, over those that could have had it."""
    return f"coverage {figure.count:,}/{figure.possible:,}"


def score_cell(score: Score | None) -> str:
    """A score with all that it should be quoted with."""
    if score is None or not score.scored:
        return NOTHING
    if lead := score.lead:
        return f"{amount(lead[0], lead[1].mean)}\n{coverage(lead[1])}"
    return f"{percent(score.accuracy)}\n{count(score)}\n{span(score.interval)}"
