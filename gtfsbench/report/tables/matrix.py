"""The table of models by sets and feeds."""

from gtfsbench.report.matrix import Cell, Column, Matrix
from gtfsbench.report.tables.table import NOTHING, Table, percent, score_cell


def matrix_table(matrix: Matrix) -> Table:
    """A row for each model and recipe, and a column for each set and feed."""
    sets = list(dict.fromkeys(column.set for column in matrix.columns))
    by_feed = len(sets) == 1 and all(column.feed for column in matrix.columns)
    has_mean = any(row.mean is not None for row in matrix.rows)
    header = ["", *(_heading(column, feed_only=by_feed) for column in matrix.columns), *["mean"] * has_mean]
    rows = [
        [
            f"{row.label}\nruns {', '.join(key for cell in row.cells if cell for key in cell.runs)}",
            *map(_cell, row.cells),
            *[percent(row.mean)] * has_mean,
        ]
        for row in matrix.rows
    ]
    notes = ["Below each accuracy are its count and its 95% interval."]
    if any(cell and cell.standard_deviation is not None for row in matrix.rows for cell in row.cells):
        notes.append(
            "Seeds and repeats are counted together, and SD is the standard deviation between them, in points."
        )
    notes += ["The mean gives each feed the same weight."] * has_mean
    notes += [f"{_heading(column)}: {'; '.join(column.identities)}." for column in matrix.columns]
    warnings = [
        f"On {_heading(column)}, the rows differ in their questions or answers, so they are not like for like."
        for column in matrix.columns
        if not column.same_questions
    ]
    return Table(f"Models by feed, on {sets[0]}" if by_feed else "Models by set", header, rows, notes, warnings)


def _heading(column: Column, *, feed_only: bool = False) -> str:
    name = column.feed if feed_only else column.name
    return f"{name}, {column.gold} answers" if column.gold else name


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return NOTHING
    lines = [score_cell(cell)]
    if cell.standard_deviation is not None:
        over = f"{cell.seeds} seeds" if cell.seeds > 1 else f"{cell.repeats} repeats"
        lines.append(f"SD {100 * cell.standard_deviation:.1f}, {over}")
    return "\n".join([*lines, *filter(None, [cell.status])])
