"""The table of errors by category."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gtfsbench.report.error_counts import LABELLED_BY, ErrorCounts, pooled_agreement
from gtfsbench.report.report import Report
from gtfsbench.report.tables.table import NOTHING, Table, percent, span

_OF_A_SAMPLE = (
    "Only a random sample was labelled. Each category has its share of the labelled failures, its count, "
    "and a 95% interval for its share of all failures."
)
_COUNTED = "Failures are counted after overruled grades. Suggestions are not labels, and are not counted."


def set_error_table(report: Report, name: str, *, with_paper: bool) -> Table | None:
    """Return a set's table, if a run has labels, or if it has programs and the set's paper has such a table."""
    entries = {report.short_label(entry.levels): entry for entry in report.entries_of(name)}
    counted = {label: entry.errors for label, entry in entries.items() if entry.errors}
    rows = report.published[name].rows if name in report.published else []
    theirs = {row.name: row.errors for row in rows if row.errors}
    waiting = "; ".join(
        f"{entry.summary.scored - entry.summary.correct:,} ({label})"
        for label, entry in entries.items()
        if theirs and with_paper and not entry.errors and entry.levels["mode"] == "ps"
    )
    if not (counted or waiting):
        return None
    table = error_table(counted, theirs)
    more = [f"Failures with no label yet: {waiting}. `gtfsbench annotate RUN` labels them."] if waiting else []
    return replace(table, title=f"{table.title} on {name}", notes=[*table.notes, *more], name=f"errors {name}")


def error_table(counted: Mapping[str, ErrorCounts], published: Mapping[str, Mapping[str, int]]) -> Table:
    """Build the table of errors, from the counts of each run and the published counts of each model, by name."""
    ours = {f"{name}, {LABELLED_BY[by]}": (each, by) for name, each in counted.items() for by in each.errors}
    totals = Counter[str]()
    for counts in (*(each.errors[by] for each, by in ours.values()), *published.values()):
        totals.update(counts)
    rows = [
        [name, *(_cell(*own, name) for own in ours.values()), *(f"{c.get(name, 0):,}" for c in published.values())]
        for name in sorted(totals, key=lambda name: (-totals[name], name))
    ]
    title, notes = "Errors", [_COUNTED] if counted else []
    if any(each.sample for each in counted.values()):
        title, notes = "Errors in a sample of the failures", [_OF_A_SAMPLE, *notes]
        sizes = [f"{each.sample:,}" if each.sample else NOTHING for each, _ in ours.values()]
        rows.append(["in the sample", *sizes, *[NOTHING] * len(published)])
    failures = [*(each.failures for each, _ in ours.values()), *(sum(c.values()) for c in published.values())]
    rows.append(["all failures", *(f"{count:,}" for count in failures)])
    notes += [f"{name}: {note}" for name, each in counted.items() for note in _notes(each)]
    if sum(bool(each.agreement) for each in counted.values()) > 1:
        notes += [f"All runs together: {each.sentence}" for each in pooled_agreement(counted.values())]
    warnings = [f"{name}: {text}" for name, each in counted.items() if each.sample for text in _warnings(each)]
    return Table(title, ["", *ours, *(f"{name} (published)" for name in published)], rows, notes, warnings)


def _cell(counted: ErrorCounts, by: str, category: str) -> str:
    count, total = counted.errors[by].get(category, 0), sum(counted.errors[by].values())
    if not counted.sample:
        return f"{count:,}"
    return f"{percent(count / total)}\n{count:,}/{total:,}\n{span(counted.intervals[by].get(category))}".strip()


def _notes(counted: ErrorCounts) -> Iterator[str]:
    states = {
        "failures with no category": counted.uncategorised,
        "labels in dispute (settle them with annotate --disagreements)": counted.disputed,
        "labels not counted, since their results have changed": counted.stale,
        "labels not counted, since they are outside the sample": counted.outside_sample,
    }
    yield from (f"{state}: {count:,}." for state, count in states.items() if count)
    yield from (each.sentence for each in counted.agreement)
    yield from (each.sentence for each in counted.suggestions)


def _warnings(counted: ErrorCounts) -> Iterator[str]:
    if not counted.sample_is_current:
        yield "The run's failures have changed since the sample was drawn. Repeat annotate --sample."
    if len(counted.errors) > 1:
        yield "People labelled part of the sample and a model the rest, so each column describes only its own part."
    if missing := counted.uncategorised:
        yield f"The sample is not finished, so its shares may change: {missing:,} of its failures have no category."
