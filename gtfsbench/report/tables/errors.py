"""The table of errors by category."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gtfsbench.annotation.agreement import agreements
from gtfsbench.report.error_counts import LABELLED_BY, ErrorCounts, Sample
from gtfsbench.report.tables.table import NOTHING, Table, percent, span

_OF_A_SAMPLE = (
    "Only a random sample was labelled. Each category has its share of the labelled failures, its count, "
    "and a 95% interval for its share of all failures."
)


class _Column(NamedTuple):
    counts: Mapping[str, int]
    failures: int
    sample: Sample | None = None
    by: str = ""

    def cell(self, category: str) -> str:
        count, total = self.counts.get(category, 0), sum(self.counts.values())
        if not self.sample:
            return f"{count:,}"
        interval = self.sample.intervals[self.by].get(category, self.sample.unseen[self.by])
        return f"{percent(count / total)}\n{count:,}/{total:,}\n{span(interval)}"


def error_table(counted: Mapping[str, ErrorCounts], published: Mapping[str, Mapping[str, int]]) -> Table:
    """Build the table of errors, from the counts of each run and the published counts of each model, by name."""
    columns = {
        f"{name}, {LABELLED_BY[by]}": _Column(counts, each.failures, each.sample, by)
        for name, each in counted.items()
        for by, counts in each.errors.items()
    }
    columns |= {f"{name} (published)": _Column(counts, sum(counts.values())) for name, counts in published.items()}
    totals = sum((Counter(column.counts) for column in columns.values()), Counter[str]())
    names = sorted(totals, key=lambda name: (-totals[name], name))
    rows = [[name, *(column.cell(name) for column in columns.values())] for name in names]
    notes = ["Failures are counted after overruled grades. Suggestions are not labels, and are not counted."]
    if is_sampled := any(each.sample for each in counted.values()):
        rows.append(["in the sample", *(f"{c.sample.size:,}" if c.sample else NOTHING for c in columns.values())])
        notes.insert(0, _OF_A_SAMPLE)
    rows.append(["all failures", *(f"{column.failures:,}" for column in columns.values())])
    notes += [f"{name}: {note}" for name, each in counted.items() for note in _notes(each)]
    if sum(bool(each.agreement) for each in counted.values()) > 1:
        pooled = agreements(rating for each in counted.values() for rating in each.ratings)
        notes += [f"All runs together: {each.sentence}" for each in pooled]
    warnings = [f"{name}: {warning}" for name, each in counted.items() for warning in _warnings(each)]
    return Table(
        "Errors in a sample of the failures" if is_sampled else "Errors", ["", *columns], rows, notes, warnings
    )


def _uncategorised(counted: ErrorCounts) -> int:
    named = sum(sum(counts.values()) for counts in counted.errors.values())
    return (counted.sample.size if counted.sample else counted.failures) - named


def _notes(counted: ErrorCounts) -> Iterator[str]:
    states = {
        "failures with no category": _uncategorised(counted),
        "labels in dispute (settle them with annotate --disagreements)": counted.disputed,
        "labels not counted, since their results have changed": counted.stale,
        "labels not counted, since they are outside the sample": counted.sample and counted.sample.left_out,
    }
    yield from (f"{state}: {count:,}." for state, count in states.items() if count)
    yield from (each.sentence for each in counted.agreement)
    yield from (each.sentence for each in counted.suggestions)


def _warnings(counted: ErrorCounts) -> Iterator[str]:
    if counted.sample and not counted.sample.is_current:
        yield "The run has other failures than when the sample was drawn. Repeat annotate --sample, and label the rest."
    if counted.sample and len(counted.errors) > 1:
        yield "People labelled part of the sample and a model the rest, so each column describes only its own part."
    if counted.sample and (missing := _uncategorised(counted)):
        yield f"The sample is not finished, so its shares may change: {missing:,} of its failures have no category."
