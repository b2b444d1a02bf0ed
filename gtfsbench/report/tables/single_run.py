"""The tables of one run."""

from collections.abc import Mapping
from itertools import groupby

from gtfsbench.report import titles as naming
from gtfsbench.report.summary import Breakdown, Score, Summary
from gtfsbench.report.tables.table import Table, amount, count, coverage, percent, score_cell, span
from gtfsbench.runs.folder import Run

KINDS = {
    "original": "originals",
    "kept": '"None of these", answer kept',
    "removed": '"None of these", answer removed',
    "rotation": "options rotated",
}
_FILES = {"present": "with every file needed", "left-out": "needing a file left out"}


def run_tables(run: Run, summary: Summary, title: str, views: Mapping[str, Breakdown]) -> list[Table]:
    tables = [_scores(run, summary, title, views)]
    if views and (len(summary.categories) > 1 or not summary.has_overall):
        rows = [
            [name, score_cell(score), *(score_cell(view.categories.get(name)) for view in views.values())]
            for name, score in summary.categories.items()
        ]
        tables.append(Table(f"{title}: by category", ["", "all", *views], rows))
    if summary.positions:
        tables.append(_positions(summary, title))
    return tables


def other_views(summary: Summary) -> dict[str, Breakdown]:
    """Other gradings of the run, and parts of it."""
    views = {
        "published answers": summary.published,
        "robust": summary.robust,
        "plain, on the same questions": plain_beside_robust(summary),
        **{name: summary.variants.get(kind) for kind, name in KINDS.items()},
        **{name: summary.files.get(state) for state, name in _FILES.items()},
    }
    return {name: view for name, view in views.items() if view}


def plain_beside_robust(summary: Summary) -> Breakdown | None:
    """Needed only where some questions could not be checked, so that the plain score is over others."""
    plain = summary.robust_plain
    return plain if plain and plain.scored != summary.scored else None


def usage(summary: Summary) -> str:
    cost = "no prices given" if summary.cost is None else f"cost {summary.cost:,.4f}"
    if summary.cost is not None and summary.unpriced:
        cost += f", without {summary.unpriced:,} of the questions, which had no prices"
    tokens = f"{summary.prompt_tokens:,} prompt and {summary.completion_tokens:,} reply tokens"
    return f"{tokens}; {summary.seconds:,.1f} s summed over the questions; {cost}."


def _scores(run: Run, summary: Summary, title: str, views: Mapping[str, Breakdown]) -> Table:
    rows = []
    if summary.has_overall:
        rows.append(_row("all, audited answers" if summary.published else "all", summary))
        rows += [_row(name, view) for name, view in views.items()]
    if not summary.has_overall or len(summary.categories) > 1 or summary.floors or summary.caveats:
        for heading, names in groupby(summary.categories, lambda name: summary.dimensions.get(name, "By category")):
            rows.append([heading])
            for name in names:
                shown = f"{name} †" if name in summary.caveats else name
                rows.append(_row(shown, summary.categories[name], summary.floors.get(name)))
    for tag, scores in summary.tags.items():
        rows += [[f"By {tag}"], *(_row(value, score) for value, score in scores.items())]
    notes = [f"† {name}: {caveat}" for name, caveat in summary.caveats.items()]
    if not summary.has_overall and len(summary.categories) > 1:
        notes.append("This benchmark has no score across its tasks.")
    notes += [*run.info.notices, f"Settings: {naming.settings_line(run)}.", usage(summary)]
    header = ["", "Score", "Correct", "95% interval", "Trivial", "Other outcomes"]
    return Table(title, header, rows, notes, naming.warnings(summary), words=(0, 5)).without_empty_columns()


def _row(name: str, score: Score, floor: float | None = None) -> list[str]:
    others = ", ".join(
        f"{n:,} {outcome}" for outcome, n in score.outcomes.items() if outcome not in ("correct", "wrong")
    )
    lead = score.lead
    trivial = "" if floor is None else amount(lead and lead[0], floor) if lead or floor <= 1 else ""
    if lead:
        means = [amount(figure, each.mean) for figure, each in score.figures.items()]
        return [name, "\n".join([*means, coverage(lead[1])]), f"{count(score)}\nby our bar", "", trivial, others]
    return [name, percent(score.accuracy), count(score), span(score.interval), trivial, others]


def _positions(summary: Summary, title: str) -> Table:
    total = sum(place.total for place in summary.positions.values())
    rows = [
        [
            label,
            percent(at.total / total),
            percent(at.chosen / total),
            percent(at.accuracy),
            count(at),
            span(at.interval),
        ]
        for label, at in summary.positions.items()
    ]
    header = ["Option", "Is right", "Was chosen", "Accuracy when right", "Correct", "95% interval"]
    note = "Of the rotated questions. A model with no liking for a place chooses each as often as it is right."
    return Table(f"{title}: position bias", header, rows, [note])
