"""The tables that lead a report on several runs: accuracy and cost by the factors that vary."""

from collections.abc import Iterator

from gtfsbench.formats.lists import listed
from gtfsbench.report import names
from gtfsbench.report.factors import by_levels
from gtfsbench.report.matrix import Cell, Matrix
from gtfsbench.report.report import Report
from gtfsbench.report.scores.result_summary import money_unit
from gtfsbench.report.tables.table import Table, count, money, number, percent, score_cell

_NOT_NOTED = ("budget", "limit", "shard", "gold", "encoding")


def overview(report: Report, matrix: Matrix) -> list[Table]:
    """Return a grid and a table of costs, or else one list with both."""
    layout, notes = report.layout, list(_notes(report))
    title = "Accuracy" + (f" on {next(iter(report.sets))}" if len(report.sets) == 1 else "")
    title += f" by {_words(factors)}" if (factors := [*layout.rows, *layout.columns]) else ""
    is_grid = layout.columns or "category" in layout.rows
    has_costs = any(cell.per_right_answer.tokens for cell in report.cells)
    header, rows = ["", "Accuracy", "Right", "Tokens", "Money", "Seconds"], []
    for cell in report.cells:
        cost, score = cell.per_right_answer, score_cell(cell, with_interval=False) if is_grid else _cell(cell)
        rows.append([cell.label, score, count(cell), number(cost.tokens), money(cost), number(cost.seconds)])
    if not is_grid:
        title += ", and the cost of each right answer" if has_costs else ""
        return [Table(title, header, rows, notes, name="accuracy")]
    columns = [_words(layout.rows), *(column or "accuracy" for column in matrix.columns), "mean"]
    grid = [[row.label, *map(_cell, row.cells), percent(row.mean)] for row in matrix.rows]
    costs = [Table("Cost of each right answer", header, rows, name="cost")] if has_costs else []
    return [Table(title, columns, grid, notes, name="accuracy"), *costs]


def _cell(cell: Cell | None) -> str:
    lines = [score_cell(cell)]
    if cell:
        lines += [f"SD {100 * cell.standard_deviation:.1f}"] if cell.standard_deviation is not None else []
        lines += [f"no data for {cell.scored - cell.with_data.scored:,}"] if cell.with_data else []
        lines += [] if cell.complete else ["unfinished"]
    return "\n".join(lines)


def _notes(report: Report) -> Iterator[str]:
    """Say what the table's labels do not: the feeds, the answers, and the settings that go with each mode."""
    entries, varying, settings = report.ordered, report.factors.varying, []
    for entry in entries:
        own = entry.info.settings
        recipe = [f"recipe {entry.levels['recipe']}"] if own.recipe and "recipe" not in varying else []
        if chosen := [*recipe, *names.chosen_settings(own, ignoring=(*varying, *_NOT_NOTED))]:
            subject = entry.levels.get("recipe", own.mode) if "recipe" in varying else own.mode
            settings.append(f"{subject} with {', '.join(chosen)}")
    golds = listed(entry.summary.gold for entry in entries if entry.summary.gold)
    samples = listed(f"{entry.summary.sample:,}" for entry in entries if entry.summary.sample)
    units = {money_unit(entry.info) for entry in entries if entry.summary.cost}
    paid = number(sum(entry.summary.cost or 0 for entry in entries))
    has_spread = any(cell.standard_deviation is not None for cell in report.cells)
    said = {
        "Ranges are 95% intervals.": True,
        **{f"Each cell pools its {name}s.": True for name in report.layout.pooled},
        "SD is the standard deviation between seeds, or else between repeats.": has_spread,
        f"Graded by the {golds} answers.": golds,
        f"The questions are a sample of {samples}.": samples,
        f"The runs cost {paid} {''.join(units)} in all.": len(units) == 1,
        f"Settings: {'; '.join(dict.fromkeys(settings))}.": settings,
    }
    yield " ".join(sentence for sentence, holds in said.items() if holds)
    for group in by_levels([entry for entry in entries if "feed" in entry.levels], ["feed"]):
        amounts = "; ".join(names.feed_extents(entry.info for entry in group)).replace("; trimmed to ", "; to ")
        yield f"Feed: {group[0].levels['feed']}, {amounts}."


def _words(factors: list[str]) -> str:
    return listed(name.replace("_", " ") for name in factors)
