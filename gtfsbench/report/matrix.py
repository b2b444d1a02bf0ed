"""Pool runs into cells, and lay the cells out by the factors that vary."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from gtfsbench.errors import InputError
from gtfsbench.record import Record
from gtfsbench.report.entry import Entry
from gtfsbench.report.factors import EVERY_FACTOR, Factors, by_levels, label
from gtfsbench.report.scores.cost import Cost, cost_of
from gtfsbench.report.scores.score import Breakdown, breakdown

_FOR_COLUMNS = ("budget", "feed", "set", "mode", "recipe", "shots")  # in order of preference
_LEAST_FILLED = 0.7  # a sparser grid reads better as a list


class Layout(NamedTuple):
    """The factors of the rows and of the columns, and those that are pooled within a cell."""

    rows: list[str]
    columns: list[str]
    pooled: list[str]


class Cell(Breakdown):
    """The score and the cost of the runs that differ only in a pooled factor."""

    label: str
    levels: dict[str, str]
    runs: list[str]
    seeds: int
    repeats: int
    standard_deviation: float | None  # of the accuracy: between seeds if there are several, or else between repeats
    complete: bool
    feed_tokens: float | None
    currency: str | None
    per_question: Cost | None
    per_right_answer: Cost | None


class Row(Record):
    """A row of the matrix."""

    label: str
    cells: list[Cell | None]
    mean: float | None  # of its accuracies, if the columns are feeds and it has a score on each


class Column(Record):
    """A column of the matrix."""

    label: str
    levels: dict[str, str]


class Matrix(Record):
    """The accuracy by the factors that vary."""

    columns: list[Column]
    rows: list[Row]


def choose_layout(factors: Factors, rows: Sequence[str], columns: Sequence[str], *, pool_feeds: bool) -> Layout:
    """Complete the layout that the user asked for.

    Seeds are pooled unless they are named. So are feeds, if both the rows and the columns are given. Any other factor
    that was not named goes to the rows, since a score across models or budgets would mean nothing.
    """
    rows, columns = _factor_names(rows, factors), _factor_names(columns, factors)
    if twice := set(rows) & set(columns) or {"feed"} & {*rows, *columns} & ({"feed"} if pool_feeds else set()):
        raise InputError(f"The factor {twice.pop()} is used twice. Put it in the rows, in the columns or in neither.")
    left = [name for name in factors.varying if name not in (*rows, *columns)]
    pooled = [name for name in left if name == "seed" or (name == "feed" and (pool_feeds or (rows and columns)))]
    left = [name for name in left if name not in pooled]

    def count(names: Sequence[str]) -> int:
        return len(by_levels(factors.levels, lambda own: own, names))

    def fills_a_grid(name: str) -> bool:
        others = [other for other in (*rows, *left) if other != name]
        filled = count([name, *others]) / (count([name]) * count(others))
        return bool(others) and filled >= _LEAST_FILLED and all(name in own for own in factors.levels)

    if not columns:
        candidates = [*(name for name in _FOR_COLUMNS if name in left), *(left if rows else ())]
        columns = list(filter(fills_a_grid, candidates))[:1]
    return Layout([*rows, *(name for name in left if name not in columns)], columns, pooled)


def _factor_names(given: Sequence[str], factors: Factors) -> list[str]:
    wanted = [name.strip().lower().replace("-", "_") for text in given for name in text.split(",")]
    for name in wanted:
        if name not in (*EVERY_FACTOR, "category"):
            raise InputError(f"There is no factor '{name}'. Choose from: {', '.join([*factors.varying, 'category'])}.")
    return list(dict.fromkeys(wanted))


def pool(entries: Sequence[Entry], factors: Factors, layout: Layout, *, by_category: bool = False) -> list[Cell]:
    """Return a cell for each combination of the factors that are not pooled, in the order of their levels."""
    kept = [name for name in factors.varying if name not in layout.pooled]
    cells: list[Cell] = []
    for group in by_levels(sorted(entries, key=lambda entry: factors.order(entry.levels)), lambda e: e.levels, kept):
        levels = {name: value for name, value in group[0].levels.items() if name not in layout.pooled}
        whole = _cell(group, levels, factors.label(levels) or levels["model"])
        parts = (_cell(group, levels | {"category": name}, whole.label) for name in whole.categories)
        cells += parts if by_category else [whole]
    return cells


def _cell(entries: Sequence[Entry], levels: dict[str, str], name: str) -> Cell:
    results = [r for entry in entries for r in entry.results if levels.get("category") in (None, r.category)]
    score, summaries = breakdown(results), [entry.summary for entry in entries]
    seeds = by_levels(entries, lambda entry: entry.levels, ["seed"])
    spread = None
    if "category" not in levels and score.accuracy is not None:
        if len(seeds) == len(entries) > 1 and all(summary.scored for summary in summaries):
            spread = stdev(summary.correct / summary.scored for summary in summaries)
        elif len(entries) == 1 and summaries[0].repeats:
            spread = summaries[0].repeats.standard_deviation
    tokens = [summary.feed_tokens for summary in summaries if summary.feed_tokens]
    if len({summary.currency for summary in summaries}) > 1:
        results = [result._replace(full_cost=None) for result in results]
    return Cell(
        **dict(score),
        label=name,
        levels=levels,
        runs=[entry.key for entry in entries],
        seeds=len(seeds),
        repeats=entries[0].run.info.settings.repeats,
        standard_deviation=spread,
        complete=all(summary.complete for summary in summaries),
        feed_tokens=fmean(tokens) if len(tokens) == len(entries) else None,
        currency=summaries[0].currency,
        per_question=cost_of(results, score.scored),
        per_right_answer=cost_of(results, score.correct),
    )


def build_matrix(entries: Sequence[Entry], factors: Factors, layout: Layout) -> Matrix:
    """Arrange the cells in rows and columns."""
    cells = pool(entries, factors, layout, by_category="category" in (*layout.rows, *layout.columns))

    def lines(names: Sequence[str]) -> list[tuple[dict[str, str], list[Cell]]]:
        groups = by_levels(cells, lambda cell: cell.levels, names)
        found = [
            ({name: group[0].levels[name] for name in names if name in group[0].levels}, group) for group in groups
        ]
        return sorted(found, key=lambda line: [factors.order({name: line[0].get(name, "")}) for name in names])

    columns, rows = lines(layout.columns), []
    for levels, group in lines(layout.rows):
        placed = [next((cell for cell in group if any(cell is each for each in down)), None) for _, down in columns]
        scores = [cell.accuracy for cell in placed if cell and cell.complete and cell.accuracy is not None]
        has_mean = layout.columns == ["feed"] and len(scores) == len(placed) > 1
        name = label(levels, layout.rows) or group[0].levels["model"]
        rows.append(Row(label=name, cells=placed, mean=fmean(scores) if has_mean else None))
    return Matrix(columns=[Column(label=label(own, layout.columns), levels=own) for own, _ in columns], rows=rows)
