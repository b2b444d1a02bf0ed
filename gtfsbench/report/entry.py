"""A run in a report, with its results, its figures and its levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gtfsbench.report.error_counts import ErrorCounts, count_errors
from gtfsbench.report.factors import Factors, Levels
from gtfsbench.report.scores.result_summary import ResultSummary, read_results
from gtfsbench.report.scores.score import Breakdown
from gtfsbench.report.summary import Summary, summarise
from gtfsbench.runs.folder import Run


@dataclass(frozen=True, eq=False)
class Entry:
    """A run in a report."""

    key: str  # A, B, C and so on, by which the JSON and the CSV refer to it
    label: str
    levels: Levels
    run: Run
    results: Sequence[ResultSummary]
    summary: Summary
    errors: ErrorCounts | None

    @cached_property
    def by_id(self) -> dict[str, ResultSummary]:
        """Its results, by id."""
        return {result.id: result for result in self.results}

    @property
    def views(self) -> dict[str, Breakdown]:
        """Its scores under other gradings, the annotators' included, and the scores of its parts."""
        return self.summary.gradings | (self.errors.views() if self.errors else {}) | self.summary.parts


def read_entries(runs: Sequence[Run], factors: Factors) -> list[Entry]:
    """Read each run's results and labels, and compute its figures."""
    entries = []
    for place, (run, levels) in enumerate(zip(runs, factors.levels, strict=True)):
        results, label = read_results(run), factors.label(levels) or levels["model"]
        entries.append(
            Entry(_key(place), label, levels, run, results, summarise(run, results), count_errors(run, results))
        )
    return entries


def _key(place: int) -> str:
    return (_key(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
