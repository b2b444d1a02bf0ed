"""The tables that lead a report on several runs: accuracy and cost by the factors that vary."""

from collections.abc import Iterator
from dataclasses import replace

from gtfsbench.report import names
from gtfsbench.report.factors import by_levels
from gtfsbench.report.matrix import Cell, Matrix
from gtfsbench.report.report import Report
from gtfsbench.report.scores.cost import Cost
from gtfsbench.report.tables.table import NOTHING, Table, count, money_unit, number, percent, score_cell

_UNKNOWN = Cost(tokens=None, money=None, seconds=None)
_NOT_NOTED = ("budget", "limit", "shard", "gold", "encoding")


def overview(report: Report, matrix: Matrix) -> list[Table]:
    """Return a grid and a table of costs, or else one list with both."""
    layout, sets = report.layout, list(report.sets)
    title = f"Accuracy{f' on {sets[0]}' if len(sets) == 1 else ''} by {_words([*layout.rows, *layout.columns])}"
    notes = list(_notes(report))
    if not layout.columns and "category" not in layout.rows:
        return [_costs(report, title if layout.rows else "Accuracy", notes, "accuracy")]
    header = [_words(layout.rows), *(column.label or "accuracy" for column in matrix.columns), "mean"]
    rows = [[row.label, *map(_cell, row.cells), percent(row.mean)] for row in matrix.rows]
    grid = Table(title, header, rows, notes, name="accuracy").without_empty_columns()
    has_costs = any(cell.per_right_answer and cell.per_right_answer.tokens for cell in report.cells)
    return [grid, *([_costs(report, "Cost of each right answer", [], "cost")] if has_costs else [])]


def _costs(report: Report, title: str, notes: list[str], name: str) -> Table:
    units = {
        money_unit(cell.currency) for cell in report.cells if cell.per_right_answer and cell.per_right_answer.money
    }
    leads = name == "accuracy"

    def row(cell: Cell) -> list[str]:
        cost = cell.per_right_answer or _UNKNOWN
        money = number(cost.money)
        if len(units) > 1 and money != NOTHING:
            money += f" {money_unit(cell.currency)}"
        score = _cell(cell) if leads else score_cell(cell, with_interval=False)
        return [
            cell.label,
            score,
            count(cell) if cell.has_overall else NOTHING,
            number(cost.tokens),
            money,
            number(cost.seconds),
        ]

    header = ["", "Accuracy", "Right", "Tokens", next(iter(units)) if len(units) == 1 else "Money", "Seconds"]
    table = Table(title, header, list(map(row, report.cells)), notes, name=name).without_empty_columns()
    return (
        replace(table, title=f"{title}, and the cost of each right answer")
        if leads and "Tokens" in table.header
        else table
    )


def _cell(cell: Cell | None) -> str:
    lines = [score_cell(cell)]
    if cell and cell.standard_deviation is not None:
        lines.append(f"SD {100 * cell.standard_deviation:.1f}")
    return "\n".join([*lines, *(["unfinished"] if cell and not cell.complete else [])])


def _notes(report: Report) -> Iterator[str]:
    """Say what the table's labels do not: the feeds, the answers, and the settings that go with each mode."""
    entries, varying = report.entries_of(*report.cells), report.factors.varying
    said = ["Ranges are 95% intervals."]
    said += [f"Each cell pools its {name}s." for name in report.layout.pooled]
    if any(cell.standard_deviation is not None for cell in report.cells):
        said.append("SD is the standard deviation between seeds, or else between repeats.")
    if golds := [entry.summary.gold for entry in entries if entry.summary.gold]:
        said.append(f"Graded by the {names.listed(golds)} answers.")
    if samples := [f"{entry.summary.sample:,}" for entry in entries if entry.summary.sample]:
        said.append(f"The questions are a sample of {names.listed(samples)}.")
    own: dict[str, None] = {}
    for entry in entries:
        settings = entry.run.info.settings
        recipe = [f"recipe {entry.levels['recipe']}"] if settings.recipe and "recipe" not in varying else []
        if chosen := [*recipe, *names.chosen_settings(settings, ignoring=(*varying, *_NOT_NOTED))]:
            own[f"{settings.mode} with {', '.join(chosen)}"] = None
    paid = [entry.summary for entry in entries if entry.summary.cost]
    if len(units := {money_unit(summary.currency) for summary in paid}) == 1:
        said.append(f"The runs cost {number(sum(summary.cost or 0 for summary in paid))} {units.pop()} in all.")
    yield " ".join([*said, *([f"Settings: {'; '.join(own)}."] if own else [])])
    feeds = by_levels([entry for entry in entries if "feed" in entry.levels], lambda entry: entry.levels, ["feed"])
    for group in feeds:
        amounts = "; ".join(names.feed_extents(entry.run.info for entry in group)).replace("; trimmed to ", "; to ")
        yield f"Feed: {group[0].levels['feed']}, {amounts}."


def _words(factors: list[str]) -> str:
    return names.listed(name.replace("_", " ") for name in factors)
