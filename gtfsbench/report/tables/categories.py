"""A set's accuracy and consistency by category, beside any published figures."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gtfsbench.report.comparison import Comparison, Difference
from gtfsbench.report.matrix import Cell
from gtfsbench.report.published import Published
from gtfsbench.report.report import Report
from gtfsbench.report.scores.score import Breakdown, in_order
from gtfsbench.report.tables.table import NOTHING, Table, amount, percent, score_cell


class Agreement(NamedTuple):
    """How often the two sides of a comparison agree, overall and in each category."""

    label: str
    overall: float | None
    categories: Mapping[str, float]


def scores_by_label(report: Report, name: str) -> dict[str, Breakdown]:
    """Return the scores of a set's cells. Those with variants are followed by their original questions alone."""
    scores: dict[str, Breakdown] = {}
    for cell in report.sets[name]:
        label = report.short_label(cell.levels)
        scores[label] = cell
        entry, *pooled = report.entries_of(cell)
        if not pooled and (originals := entry.summary.variants.get("original")):
            scores[f"{label}, without variants"] = originals
    return scores


def agreements(report: Report, name: str) -> list[Agreement]:
    """Measure consistency across the same factor as the set's paper does, in each of the ways that it does."""
    published = report.published(name)
    if not published:
        return []

    def measured(each: Comparison, measure: str) -> Agreement:
        def share(difference: Difference) -> float:
            return difference.consistency if measure == "consistent" else difference.both / difference.count

        given = report.within_set(each.levels)
        label = f"{given + ', ' if given else ''}{each.first_level} and {each.second_level}: {measure}"
        return Agreement(
            label, share(each.overall) if each.overall else None, {c: share(d) for c, d in each.categories.items()}
        )

    pairs = [each for each in report.comparisons if each.levels["set"] == name and each.factor == published.paired_by]
    return [measured(each, theirs.measure) for each in pairs for theirs in published.agreement]


def category_table(report: Report, name: str, *, details: bool) -> Table:
    """Return a row for each run and a column for each category, as the papers have it."""
    cells, published = report.sets[name], report.published(name)
    summaries = [entry.summary for entry in report.entries_of(*cells)]
    categories = in_order(category for cell in cells for category in cell.categories)
    figures = {category: lead[0] for cell in cells for category, s in cell.categories.items() if (lead := s.lead)}
    caveats = {category: caveat for summary in summaries for category, caveat in summary.caveats.items()}
    dimensions = {task: dimension for summary in summaries for task, dimension in summary.dimensions.items()}

    def theirs(label: str, whole: float | None, values: Mapping[str, float]) -> list[str]:
        return [label, *(amount(figures.get(c), values.get(c)) for c in categories), percent(whole), NOTHING]

    rows = []
    for label, score in scores_by_label(report, name).items():
        runs = report.entries_of(score) if isinstance(score, Cell) else []
        as_published = runs[0].summary.published if len(runs) == 1 else None
        parts = [*map(score.categories.get, categories), score if score.has_overall else None, as_published]
        rows.append([label, *(score_cell(part, with_interval=details) for part in parts)])
    rows += [theirs(*each) for each in agreements(report, name)]
    if (
        (details or dimensions)
        and summaries[0].floors
        and all(summary.floors == summaries[0].floors for summary in summaries)
    ):
        rows.append(theirs("trivial baseline", None, summaries[0].floors))
    if published and details:
        found = [row for row in published.rows if row.categories.keys() & categories]
        rows += [theirs(f"{row.name} (published)", None, row.categories) for row in found]
    notes = [f"† {category}: {caveat}" for category, caveat in caveats.items()]
    notes += _published_notes(published, details=details) if published else []
    header = ["", *(f"{c} †" if c in caveats else c for c in categories), "all", "by published answers"]
    spans = ["", *(dimensions.get(category, "") for category in categories), "", ""] if dimensions else []
    title = f"Accuracy{' and consistency' if agreements(report, name) else ''} by category on {name}"
    return Table(title, header, rows, notes, spans=spans, name=f"categories {name}").without_empty_columns()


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
