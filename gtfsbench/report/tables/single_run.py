"""The tables of one run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from gtfsbench.report import names
from gtfsbench.report.entry import Entry
from gtfsbench.report.scores.mistakes import WarningCounts
from gtfsbench.report.scores.repeats import Repeats
from gtfsbench.report.scores.score import Breakdown, Score
from gtfsbench.report.summary import Summary
from gtfsbench.report.tables.table import (
    Table,
    amount,
    count,
    coverage,
    money_unit,
    number,
    percent,
    score_cell,
    some_ids,
    span,
)

_MODES = {"ps": "Programs", "zs": "Zero-shot", "mcq": "Multiple choice"}
_PLAINLY = {
    "lenient": "lenient (extra columns allowed)",
    "robust": "robust (on altered feeds too)",
    "published answers": "by the published answers",
}
_LONGEST_CONSTANT = 30
_BRIEF_ROWS = 9  # categories that would make a summary longer than this are left to --details


def run_table(entry: Entry, *, details: bool) -> Table:
    """Return a run's scores. Without `details`, it leaves out the tags, and gradings that change nothing."""
    summary, info = entry.summary, entry.run.info
    rows, notes = [], list(_notes(summary))
    if summary.has_overall:
        rows.append(_row(f"all, by the {summary.gold} answers" if summary.gold else "all", summary))
        views = entry.views if details else _changed(entry)
        rows += [_row(_PLAINLY.get(name, name), view) for name, view in views.items()]
    fits = details or not summary.has_overall or len(rows) + len(summary.categories) <= _BRIEF_ROWS
    if not fits:
        notes.append(f"`report --details` shows the {len(summary.categories)} categories.")
    elif len(summary.categories) > 1 or summary.dimensions:
        for heading, some in groupby(summary.categories, summary.dimensions.get):
            rows += [[heading or "By category"]] if heading or details else []
            for name in some:
                shown = f"{name} †" if name in summary.caveats else name
                rows.append(_row(shown, summary.categories[name], summary.floors.get(name)))
    if details:
        for tag, scores in summary.tags.items():
            rows += [[f"By {tag}"], *(_row(value, score) for value, score in scores.items())]
        settings = [*names.chosen_settings(info.settings), *([f"sandbox {info.sandbox}"] if info.sandbox else [])]
        notes += [*info.notices, f"Set: {names.set_identity(info)}.", _totals(summary)]
        notes += [f"Settings: {', '.join(settings)}."] if settings else []
    method = [_MODES[info.settings.mode], f"recipe {entry.levels['recipe']}" if info.settings.recipe else None]
    title = ", ".join(filter(None, [*method, "raw tables" if summary.track == "raw" else None]))
    if summary.feed:
        title += f", on {summary.feed}, {names.feed_extent(info)}"
    header = ["", "Score", "Right", "95% interval", "Trivial baseline", "Other failures"]
    return Table(title, header, rows, notes, words=(0, 5), name="scores").without_empty_columns()


def further_tables(entry: Entry) -> list[Table]:
    """Return the tables that only --details shows, for the figures that the run has."""
    summary, changed = entry.summary, _changed(entry)
    tables = [
        _by_category(summary, changed) if changed and len(summary.categories) > 1 else None,
        _repeats(summary.repeats) if summary.repeats and summary.has_overall else None,
        _warnings(summary.trust, summary.scored) if summary.trust and summary.scored else None,
        _traps(summary) if summary.traps else None,
        _positions(summary) if summary.positions else None,
    ]
    return [replace(table, title=f"{entry.label}: {table.title}") for table in tables if table]


def _changed(entry: Entry) -> dict[str, Breakdown]:
    def counts(view: Breakdown) -> dict[str, tuple[int, int]]:
        return {name: (score.correct, score.scored) for name, score in view.categories.items()}

    return {name: view for name, view in entry.views.items() if counts(view) != counts(entry.summary)}


def _notes(summary: Summary) -> Iterator[str]:
    yield from (f"† {name}: {caveat}" for name, caveat in summary.caveats.items())
    if bounds := summary.bounds:
        constant = bounds.constant if len(bounds.constant) <= _LONGEST_CONSTANT else "the commonest answer"
        always = "Always declining" if constant == "decline" else f"Always answering {constant}"
        yield f"{always} would score {percent(bounds.floor / bounds.questions)}."
    if (repeats := summary.repeats) and summary.has_overall:
        lowest, highest = percent(min(repeats.accuracies)), percent(max(repeats.accuracies))
        yield f"Each question was asked {repeats.repeats} times. The repeats scored from {lowest} to {highest}."
    if (trust := summary.trust) and (wrong := trust.wrong_with_warning + trust.wrong_without_warning):
        yield f"Wrong answers that came with no warning: {trust.wrong_without_warning:,} of {wrong:,}."
    if authors := summary.authors:
        agreed = f"{authors.total - len(authors.differing):,} of {authors.total:,}"
        others = f" The others: {some_ids(authors.differing, 7)}." if authors.differing else ""
        yield f"By the published answers, we grade {agreed} replies as the authors did.{others}"
    if (cost := summary.per_right_answer) and cost.tokens:
        parts = [f"{number(cost.tokens)} tokens", f"{number(cost.seconds)} s"]
        parts += [] if cost.money is None else [f"{number(cost.money)} {money_unit(summary.currency)}"]
        paid = f" The run cost {number(summary.cost)} {money_unit(summary.currency)}." if summary.cost else ""
        yield f"Each right answer took {names.listed(parts)}.{paid}"
    elif summary.prompt_tokens:
        yield _totals(summary)


def _totals(summary: Summary) -> str:
    cost = "no prices were given" if summary.cost is None else f"{number(summary.cost)} {money_unit(summary.currency)}"
    if summary.cost is not None and summary.unpriced:
        cost += f", without {summary.unpriced:,} of the questions, which had no prices"
    tokens = f"{summary.prompt_tokens:,} prompt and {summary.completion_tokens:,} reply tokens"
    return f"In all: {tokens}; {summary.seconds:,.1f} s summed over the questions; {cost}."


def _row(name: str, score: Score, floor: float | None = None) -> list[str]:
    others = ", ".join(f"{n:,} {kind}" for kind, n in score.outcomes.items() if kind not in ("correct", "wrong"))
    lead = score.lead
    trivial = "" if floor is None else amount(lead and lead[0], floor) if lead or floor <= 1 else ""
    if lead:
        means = ", ".join(amount(figure, each.mean) for figure, each in score.figures.items())
        return [name, f"{means}\n{coverage(lead[1])}", "", "", trivial, others]
    return [name, percent(score.accuracy), count(score), span(score.interval), trivial, others]


def _by_category(summary: Summary, views: Mapping[str, Breakdown]) -> Table:
    rows = [
        [name, score_cell(score), *(score_cell(view.categories.get(name)) for view in views.values())]
        for name, score in summary.categories.items()
    ]
    return Table("other gradings by category", ["", "all", *views], rows)


def _repeats(repeats: Repeats) -> Table:
    each = repeats.accuracies
    rows = [
        ["mean", percent(repeats.mean), span(repeats.pass_at[1].interval)],
        ["standard deviation", f"{100 * repeats.standard_deviation:.1f} points", ""],
        ["lowest to highest", f"{percent(min(each))} to {percent(max(each))}", ""],
        *([f"pass@{k}", percent(at.value), span(at.interval)] for k, at in repeats.pass_at.items() if k > 1),
        ["majority vote", percent(repeats.majority.accuracy), span(repeats.majority.interval)],
    ]
    notes = [
        f"Over the {repeats.questions:,} questions that were scored in every repeat.",
        "pass@k is the chance that at least one of k repeats is right. A tied vote goes to the earlier answer.",
    ]
    return Table(f"{repeats.repeats} repeats", ["", "Score", "95% interval"], rows, notes)


def _warnings(trust: WarningCounts, scored: int) -> Table:
    counts = {
        "right": (trust.right, f"{trust.right_with_warning:,} with a warning"),
        "wrong, with a warning": (trust.wrong_with_warning, ""),
        "wrong, with no warning": (trust.wrong_without_warning, ""),
        "declined": (trust.declined, f"{trust.declined_rightly:,} rightly"),
        "no answer": (trust.no_answer, ""),
    }
    rows = [[name, percent(n / scored), f"{n:,}/{scored:,}", some if n else ""] for name, (n, some) in counts.items()]
    return Table("warnings", ["", "Share", "Count", "Of which"], rows, words=(0, 3)).without_empty_columns()


def _traps(summary: Summary) -> Table:
    rows = [
        [name, *(f"{n:,}" for n in (trap.total, trap.correct, trap.fell_in, trap.total - trap.correct - trap.fell_in))]
        for name, trap in summary.traps.items()
    ]
    note = "A model fell into a trap if its answer is that of the program that overlooks it."
    return Table("traps", ["Trap", "Asked", "Right", "Fell in", "Failed otherwise"], rows, [note])


def _positions(summary: Summary) -> Table:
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
    note = "Of the rotated questions. A model without position bias chooses each option as often as it is right."
    return Table("position bias", header, rows, [note])
