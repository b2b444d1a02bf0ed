"""The tables of one run."""

from collections.abc import Iterator

from gtfsbench.formats.lists import first_few, listed
from gtfsbench.report import names
from gtfsbench.report.entry import Entry
from gtfsbench.report.measures import further_measures
from gtfsbench.report.scores.result_summary import money_unit
from gtfsbench.report.scores.score import Breakdown, Score, grouped
from gtfsbench.report.summary import Summary
from gtfsbench.report.tables.categories import category_notes
from gtfsbench.report.tables.table import Table, amount, count, money, number, percent, score_cell, span

_MODES = {"ps": "Programs", "zs": "Zero-shot", "mcq": "Multiple choice"}
_PLAINLY = {
    "lenient": "lenient (extra columns allowed)",
    "robust": "robust (on altered feeds too)",
    "published answers": "by the published answers",
}
# The title and the note of the table for each topic of `further_measures`.
_TOPICS = {
    "repeats": ("repeats", "Over the questions scored in every repeat. pass@k is the chance that one of k is right."),
    "warnings": ("warnings", "The first five rows add up to all the scored questions."),
    "trap": ("traps", "A model fell into a trap if it gave the same answer as a program that ignores the trap."),
    "option": ("position bias", "A model without position bias chooses each option as often as it is right."),
}
_LONGEST_CONSTANT = 30
_BRIEF_ROWS = 9  # categories that would make a summary longer than this are left to --details


def run_table(entry: Entry, *, details: bool) -> Table:
    """Return a run's scores. Without `details`, it leaves out the tags, and gradings that change nothing."""
    summary, info = entry.summary, entry.info
    rows, notes = [], [*category_notes([summary]), *_notes(summary), *_cost(entry, details=details)]
    if summary.has_overall:
        rows.append(_row(f"all, by the {summary.gold} answers" if summary.gold else "all", summary))
        views = {name: view for name, view in entry.views.items() if details or _counts(view) != _counts(summary)}
        rows += [_row(_PLAINLY.get(name, name), view) for name, view in views.items()]
    if rows and not details and len(rows) + len(summary.categories) > _BRIEF_ROWS:
        notes.append(f"`report --details` shows the {len(summary.categories)} categories.")
    elif len(summary.categories) > 1 or summary.dimensions:
        for name, score in summary.categories.items():
            rows.append(_row(f"{name} †" if name in summary.caveats else name, score, summary.floors.get(name)))
    if details:
        rows += [_row(f"{tag}: {name}", score) for tag, some in summary.tags.items() for name, score in some.items()]
        version = f"version {info.set_version}, " if info.set_version else ""
        settings = [*names.chosen_settings(info.settings), *([f"sandbox {info.sandbox}"] if info.sandbox else [])]
        notes += [*info.notices, f"Set: {version}fingerprint {summary.set_fingerprint}."]
        notes += [f"Settings: {', '.join(settings)}."] if settings else []
    title = [
        _MODES[info.settings.mode],
        summary.recipe and f"recipe {entry.levels['recipe']}",
        "raw tables" if summary.track == "raw" else None,
        summary.feed and f"on {summary.feed}, {names.feed_extent(info)}",
    ]
    header = ["", "Score", "Right", "95% interval", "Trivial baseline", "Other failures"]
    return Table(", ".join(filter(None, title)), header, rows, notes, words=(0, 5), name="scores")


def further_tables(entry: Entry) -> Iterator[Table]:
    """Yield the tables that only --details shows, for the figures that the run has."""
    for topic, measures in grouped(further_measures(entry.summary), lambda each: each.part.partition(":")[0]).items():
        title, note = _TOPICS[topic]
        rows = []
        for each in measures:
            name = ": ".join([*each.part.split(": ", 1)[1:], each.measure])
            rows.append(
                [name, percent(each.value), f"{each.count:,}/{each.of:,}" if each.of else "", span(each.interval)]
            )
        yield Table(f"{entry.label}: {title}", ["", "Share", "Count", "95% interval"], rows, [note])


def _counts(view: Breakdown) -> dict[str, tuple[int, int]]:
    return {name: (score.correct, score.scored) for name, score in view.categories.items()}


def _row(name: str, score: Score, floor: float | None = None) -> list[str]:
    others = ", ".join(f"{n:,} {kind}" for kind, n in score.outcomes.items() if kind not in ("correct", "wrong"))
    lead = score.lead
    trivial = amount(lead and lead[0], floor) if floor is not None and (lead or floor <= 1) else ""
    counts = ["", ""] if lead else [count(score), span(score.interval)]
    return [name, score_cell(score, with_interval=False), *counts, trivial, others]


def _notes(summary: Summary) -> Iterator[str]:
    if bounds := summary.bounds:
        constant = bounds.constant if len(bounds.constant) <= _LONGEST_CONSTANT else "the commonest answer"
        always = "Always declining" if constant == "decline" else f"Always answering {constant}"
        yield f"{always} would score {percent(bounds.floor / bounds.questions)}."
    if (repeats := summary.repeats) and summary.has_overall:
        lowest, highest = percent(min(repeats.accuracies)), percent(max(repeats.accuracies))
        yield f"Each question was asked {repeats.repeats} times. The repeats scored from {lowest} to {highest}."
    if (trust := summary.trust) and (wrong := trust["wrong_with_warning"] + trust["wrong_without_warning"]):
        yield f"Wrong answers that came with no warning: {trust['wrong_without_warning']:,} of {wrong:,}."
    if authors := summary.authors:
        agreed = f"{authors.total - len(authors.differing):,} of {authors.total:,}"
        others = f" The others: {first_few(authors.differing, 7)}." if authors.differing else ""
        yield f"By the published answers, we grade {agreed} replies as the authors did.{others}"


def _cost(entry: Entry, *, details: bool) -> Iterator[str]:
    summary, cost = entry.summary, entry.summary.per_right_answer
    paid = "" if summary.cost is None else f" The run cost {number(summary.cost)} {money_unit(entry.info)}"
    paid += paid and (f", without {summary.unpriced:,} unpriced questions." if summary.unpriced else ".")
    if cost.tokens:
        parts = [f"{number(cost.tokens)} tokens", f"{number(cost.seconds)} s", *([money(cost)] if cost.unit else [])]
        yield f"Each right answer took {listed(parts)}.{paid}"
    if details or (summary.prompt_tokens and not cost.tokens):
        tokens = f"{summary.prompt_tokens:,} prompt and {summary.completion_tokens:,} reply tokens"
        yield f"In all: {tokens}, and {summary.seconds:,.1f} s summed over the questions.{'' if cost.tokens else paid}"
