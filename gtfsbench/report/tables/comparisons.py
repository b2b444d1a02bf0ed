"""The tables of paired differences and of each model's best recipe."""

from gtfsbench.formats.lists import first_few
from gtfsbench.report.best import Best
from gtfsbench.report.comparison import Comparison, Difference
from gtfsbench.report.report import Report
from gtfsbench.report.tables.table import Table, p_text, percent, score_cell


def differences_table(report: Report, most: int | None) -> Table:
    """Return a row for each test, or only for the `most` with the lowest p-values."""
    lowest = sorted(report.tests, key=lambda test: test[2].uncorrected_p_value)[:most]
    note = f"The p-values are paired by cluster, with Holm's correction for {len(report.tests)} tests."
    if len(lowest) < len(report.tests):
        note += f" These are the {most} lowest, and `report --details` shows all."
    rows = [
        [f"{each.label} {task}".strip(), *_points(difference), f"{difference.count:,}", p_text(difference.p_value)]
        for each, task, difference in sorted(lowest, key=report.tests.index)
    ]
    header, notes = ["", "Points", "95% interval", "Questions", "p"], [note] if len(rows) > 1 else []
    return Table("Differences on the same questions", header, rows, notes, name="differences")


def comparison_table(each: Comparison) -> Table:
    """Return one comparison by category, with the questions that flipped."""
    rows = [
        [name or "all", *_points(d), *(f"{n:,}" for n in (d.both, d.neither, d.gained, d.lost)), percent(d.consistency)]
        for name, d in (each.tested | (each.categories if len(each.categories) > 1 else {})).items()
    ]
    sides = ((each.second_level, each.gained), (each.first_level, each.lost))
    notes = [f"Only {level} is right on {first_few(ids)}." for level, ids in sides if ids]
    header = ["", "Points", "95% interval", "Both right", "Both wrong", *(f"Only {level}" for level, _ in sides)]
    return Table(each.label, [*header, "Consistent"], rows, notes)


def best_table(best: Best) -> Table:
    """Return a model's best run, overall and for each category and type."""
    winners = [("all", best.overall), *best.categories.items(), *best.types.items()]
    rows = [[name, "; ".join(run.label for run in won.runs), score_cell(won.score)] for name, won in winners if won]
    notes = ["The best scores are optimistic, because they were chosen on these same questions."]
    if best.potential is not None:
        notes.insert(0, f"With the best run for each category, the accuracy would be {percent(best.potential)}.")
    title = "The best runs of {model} on {set}".format_map(best.runs[0].levels)
    return Table(title, ["", "Best", "Score"], rows, notes, words=(0, 1))


def _points(each: Difference) -> list[str]:
    """Write a difference and its interval in percentage points, with their signs."""
    middle, low, high = (f"{100 * value:+.1f}" if value else "0.0" for value in (each.difference, *each.interval))
    return [middle, f"{low} to {high}"]
