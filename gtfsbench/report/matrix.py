"""Pool runs into cells, and lay the cells out by the factors that vary."""

from collections.abc import Sequence
from statistics import fmean, stdev

from gtfsbench.errors import InputError
from gtfsbench.report.entry import Entry
from gtfsbench.report.factors import EVERY_FACTOR, Factors, Levels, by_levels, label
from gtfsbench.report.scores.cost import Cost
from gtfsbench.report.scores.score import Breakdown

_FOR_COLUMNS = ("budget", "feed", "set", "mode", "recipe", "shots")  # in order of preference
_LEAST_FILLED = 0.7  # a sparser grid reads better as a list


class Layout:
    """The factors of the rows and of the columns, completed from those that the user named, and the pooled ones.

    Seeds are pooled unless they are named. So are feeds, if both the rows and the columns are given. Any other factor
    that was not named goes to the rows, since a score across models or budgets would mean nothing.
    """

    def __init__(self, factors: Factors, rows: Sequence[str], columns: Sequence[str], *, pool_feeds: bool) -> None:
        rows, columns = _factor_names(rows, factors), _factor_names(columns, factors)
        named = [*rows, *columns, *(["feed"] if pool_feeds else [])]
        if twice := next((name for name in named if named.count(name) > 1), None):
            raise InputError(f"The factor {twice} is used twice. Put it in the rows, in the columns or in neither.")
        poolable = ("seed", "feed") if pool_feeds or (rows and columns) else ("seed",)
        self.pooled = [name for name in factors.varying if name in poolable and name not in (*rows, *columns)]
        left = [name for name in factors.varying if name not in (*rows, *columns, *self.pooled)]

        def count(*names: str) -> int:
            return len({tuple(map(own.get, names)) for own in factors.levels})

        def fills_a_grid(name: str) -> bool:
            others = [other for other in (*rows, *left) if other != name]
            filled = count(name, *others) / (count(name) * count(*others))
            return bool(others) and filled >= _LEAST_FILLED and all(name in own for own in factors.levels)

        candidates = [*(name for name in _FOR_COLUMNS if name in left), *(left if rows else ())]
        self.columns = columns or list(filter(fills_a_grid, candidates))[:1]
        self.rows = [*rows, *(name for name in left if name not in self.columns)]


def _factor_names(given: Sequence[str], factors: Factors) -> list[str]:
    wanted = [name.strip().lower().replace("-", "_") for text in given for name in text.split(",")]
    for name in wanted:
        if name not in (*EVERY_FACTOR, "category"):
            raise InputError(f"There is no factor '{name}'. Choose from: {', '.join([*factors.varying, 'category'])}.")
    return list(dict.fromkeys(wanted))


class Cell(Breakdown):
    """The score and the cost of the runs that differ only in a pooled factor, or of one category of theirs."""

    def __init__(self, runs: Sequence[Entry], levels: Levels, label: str) -> None:
        results = [r for entry in runs for r in entry.results if levels.get("category") in (None, r.category)]
        super().__init__(results)
        self.runs, self.levels, self.label = runs, levels, label
        self.seeds, self.repeats = len(by_levels(runs, ["seed"])), runs[0].info.settings.repeats
        self.standard_deviation = None if "category" in levels or self.accuracy is None else self._spread()
        self.complete = all(entry.summary.complete for entry in runs)
        tokens = [entry.summary.feed_tokens or 0 for entry in runs]
        self.feed_tokens = fmean(tokens) if all(tokens) else None
        self.per_question, self.per_right_answer = Cost(results, self.scored), Cost(results, self.correct)

    @property
    def questions(self) -> frozenset[str | None]:
        """The fingerprints of the questions of its runs."""
        return frozenset(entry.info.fingerprints.get("questions") for entry in self.runs)

    def _spread(self) -> float | None:
        """Return the standard deviation of the accuracy between seeds, or else between repeats."""
        first, *others = summaries = [entry.summary for entry in self.runs]
        if others and self.seeds == len(summaries) and all(summary.scored for summary in summaries):
            return stdev(summary.correct / summary.scored for summary in summaries)
        return first.repeats.standard_deviation if first.repeats and not others else None


def pool(entries: Sequence[Entry], factors: Factors, layout: Layout) -> list[Cell]:
    """Return a cell for each combination of the factors that are not pooled."""
    cells = []
    for runs in by_levels(entries, [name for name in factors.varying if name not in layout.pooled]):
        levels = {name: value for name, value in runs[0].levels.items() if name not in layout.pooled}
        cells.append(Cell(runs, levels, factors.label(levels) or levels["model"]))
    return cells


class Row:
    """A row of the matrix. It has a mean accuracy if the columns are feeds, and it has a score on each."""

    def __init__(self, label: str, cells: Sequence[Cell | None], layout: Layout) -> None:
        self.label, self.cells = label, cells
        scores = [cell.accuracy for cell in cells if cell and cell.complete and cell.accuracy is not None]
        self.mean = fmean(scores) if layout.columns == ["feed"] and len(scores) == len(cells) > 1 else None


class Matrix:
    """The cells, arranged in rows and columns."""

    def __init__(self, cells: Sequence[Cell], factors: Factors, layout: Layout) -> None:
        if "category" in (*layout.rows, *layout.columns):
            cells = [Cell(c.runs, {**c.levels, "category": name}, c.label) for c in cells for name in c.categories]

        def headings(names: Sequence[str]) -> list[str]:
            ordered = sorted(cells, key=lambda cell: factors.order(cell.levels, names))
            return list(dict.fromkeys(label(cell.levels, names) for cell in ordered))

        placed = {(label(cell.levels, layout.rows), label(cell.levels, layout.columns)): cell for cell in cells}
        self.columns = headings(layout.columns)
        only = "all" if "model" in layout.columns else factors.levels[0]["model"]
        self.rows = [
            Row(row or only, [placed.get((row, column)) for column in self.columns], layout)
            for row in headings(layout.rows)
        ]
