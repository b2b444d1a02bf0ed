"""A set's accuracy and consistency by category, beside any published figures."""

from collections.abc import Iterator, Mapping, Sequence

from gtfsbench.report.matrix import Cell
from gtfsbench.report.published import Published
from gtfsbench.report.report import Report
from gtfsbench.report.scores.score import Breakdown, category_key, grouped
from gtfsbench.report.summary import Summary
from gtfsbench.report.tables.table import NOTHING, Table, amount, percent, score_cell


def scores_by_label(report: Report, name: str) -> dict[str, Breakdown]:
    """Return the scores of a set's cells. Those with variants are followed by their original questions alone."""
    scores: dict[str, Breakdown] = {}
    for cell in report.sets[name]:
        scores[label := report.short_label(cell.levels)] = cell
        if len(cell.runs) == 1 and (originals := cell.runs[0].summary.variants.get("original")):
            scores[f"{label}, without variants"] = originals
    return scores


def consistencies(report: Report, name: str) -> dict[str, dict[str, float]]:
    """Measure consistency in each way that the set's paper does, by category. The overall share has an empty name."""
    published, found = report.published.get(name), {}
    for each in report.comparisons:
        if published and (each.levels["set"], each.factor) == (name, published.paired_by):
            sides = ", ".join(filter(None, [report.within_set(each.levels), each.first_level]))
            for theirs in published.agreement:
                found[f"{sides} and {each.second_level}: {theirs.measure}"] = {
                    category: d.consistency if theirs.measure == "consistent" else d.both / d.count
                    for category, d in (each.tested | each.categories).items()
                }
    return found


def category_table(report: Report, name: str, *, details: bool) -> Table:
    """Return a row for each run and a column for each category, as the papers have it."""
    cells, published = report.sets[name], report.published.get(name)
    summaries = [entry.summary for entry in report.entries_of(name)]
    categories = sorted({category for cell in cells for category in cell.categories}, key=category_key)
    figures = {category: lead[0] for cell in cells for category, s in cell.categories.items() if (lead := s.lead)}
    rows = []
    for label, score in scores_by_label(report, name).items():
        as_published = score.runs[0].summary.published if isinstance(score, Cell) and len(score.runs) == 1 else None
        parts = [*map(score.categories.get, categories), score if score.has_overall else None, as_published]
        rows.append([label, *(score_cell(part, with_interval=details) for part in parts)])

    others: dict[str, Mapping[str, float]] = {**consistencies(report, name)}
    title = f"Accuracy{' and consistency' if others else ''} by category on {name}"
    if (details or summaries[0].dimensions) and all(summary.floors == summaries[0].floors for summary in summaries):
        others["trivial baseline"] = summaries[0].floors
    if published and details:
        others |= {f"{row.name} (published)": row.categories for row in published.rows}
    for label, values in others.items():
        if values.keys() & categories:
            shown = [amount(figures.get(category), values.get(category)) for category in categories]
            rows.append([label, *shown, percent(values.get("")), NOTHING])
    notes = [*category_notes(summaries), *(_published_notes(published, details=details) if published else [])]
    marked = [f"{c} †" if any(c in summary.caveats for summary in summaries) else c for c in categories]
    return Table(title, ["", *marked, "all", "by published answers"], rows, notes, name=f"categories {name}")


def category_notes(summaries: Sequence[Summary]) -> Iterator[str]:
    """Name the tasks of each dimension of STBench, and give the caveats of the categories that are marked."""
    dimensions = {task: dimension for summary in summaries for task, dimension in summary.dimensions.items()}
    for dimension, tasks in grouped(sorted(dimensions, key=category_key), dimensions.get).items():
        yield f"{dimension}: {', '.join(tasks)}."
    yield from dict.fromkeys(f"† {name}: {caveat}" for each in summaries for name, caveat in each.caveats.items())


def _published_notes(published: Published, *, details: bool) -> Iterator[str]:
    figures = [f"{row.name} {percent(row.overall)}" for row in published.rows if row.overall is not None]
    figures += [f"{each.name}, {each.measure} {percent(each.share)}" for each in published.agreement]
    if figures:
        yield f"Published, by the authors' answers: {'; '.join(figures)}."
    elif not details:
        yield f"`report --details` adds the {len(published.rows)} published models."
    if details:
        yield from (f"Published figures are from {published.source}.", *published.notes)
    if published.agreement:
        yield f"Consistent means that two {published.paired_by}s are both right or both wrong."
