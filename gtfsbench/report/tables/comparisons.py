"""The tables of paired differences and of each model's best recipe."""

from collections.abc import Sequence

from gtfsbench.report.best import Best
from gtfsbench.report.comparison import Comparison, Difference
from gtfsbench.report.report import Report
from gtfsbench.report.tables.table import Table, p_text, percent, points, score_cell, some_ids


def differences_table(comparisons: Sequence[Comparison], most: int | None) -> Table:
    """Return a row for each test, or only for the `most` with the lowest p-values."""
    tests = [(each, task, difference) for each in comparisons for task, difference in each.tested.items()]
    notes = [f"The p-values are paired by cluster, with Holm's correction for {len(tests)} tests."] * (len(tests) > 1)
    if most and len(tests) > most:
        lowest = sorted(range(len(tests)), key=lambda at: tests[at][2].uncorrected_p_value)[:most]
        tests = [tests[at] for at in sorted(lowest)]
        notes[0] += f" These are the {most} lowest, and `report --details` shows all."
    rows = [
        [
            f"{each.second_level} vs {each.first_level}",
            ", ".join(filter(None, (each.given, task))),
            *_points(difference),
            f"{difference.count:,}",
            p_text(difference.p_value),
        ]
        for each, task, difference in tests
    ]
    header = ["", "With", "Points", "95% interval", "Questions", "p"]
    table = Table("Differences on the same questions", header, rows, notes, words=(0, 1), name="differences")
    return table if any(row[1] for row in rows) else table.columns([0, 2, 3, 4, 5])


def comparison_table(each: Comparison) -> Table:
    """Return one comparison by category, with the questions that flipped."""

    def row(name: str, d: Difference) -> list[str]:
        counts = (f"{n:,}" for n in (d.both, d.neither, d.gained, d.lost))
        return [name, *_points(d), *counts, percent(d.consistency)]

    rows = [row("all", each.overall)] if each.overall else []
    if len(each.categories) > 1 or not rows:
        rows += [row(name, difference) for name, difference in each.categories.items()]
    sides = ((each.second_level, each.gained), (each.first_level, each.lost))
    notes = [f"Only {level} is right on {some_ids(ids)}." for level, ids in sides if ids]
    header = ["", "Points", "95% interval", "Both right", "Both wrong", *(f"Only {level}" for level, _ in sides)]
    return Table(each.label, [*header, "Consistent"], rows, notes)


def best_table(report: Report, best: Best) -> Table:
    """Return a model's best run, overall and for each category and type."""
    winners = [*([("all", best.overall)] if best.overall else []), *best.categories.items(), *best.types.items()]
    rows = [
        [name, "; ".join(report.by_key[key].label for key in won.runs), score_cell(won.score)] for name, won in winners
    ]
    notes = ["A best score flatters, since it was chosen on these same questions."]
    if best.potential is not None:
        notes.insert(0, f"With the best run for each category, the accuracy would be {percent(best.potential)}.")
    levels = report.by_key[best.runs[0]].levels
    title = f"The best runs of {levels['model']} on {levels['set']}"
    return Table(title, ["", "Best", "Score"], rows, notes, words=(0, 1))


def _points(difference: Difference) -> list[str]:
    return [points(difference.difference), " to ".join(map(points, difference.interval))]
