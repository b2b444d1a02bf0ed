"""A report on one run or many. It holds the figures that every output format shows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from gtfsbench.formats.lists import first_few, listed
from gtfsbench.report.best import best_runs
from gtfsbench.report.comparison import Comparison, compare
from gtfsbench.report.entry import Entry
from gtfsbench.report.factors import Factors, Levels, by_levels
from gtfsbench.report.matrix import Layout, Matrix, pool
from gtfsbench.report.methods import methods_paragraph
from gtfsbench.report.published import published_for
from gtfsbench.report.summary import to_json
from gtfsbench.runs.folder import Run


class Report:
    """The runs, their cells and their comparisons. `rows` and `columns` name the factors of the main table."""

    def __init__(
        self, runs: Sequence[Run], *, rows: Sequence[str] = (), columns: Sequence[str] = (), pool_feeds: bool = False
    ) -> None:
        self.factors = factors = Factors(runs)
        self.layout = layout = Layout(factors, rows, columns, pool_feeds=pool_feeds)
        self.entries = [
            Entry(run, place, levels, factors.label(levels) or levels["model"])
            for place, (run, levels) in enumerate(zip(runs, factors.levels, strict=True))
        ]
        self.ordered = sorted(self.entries, key=lambda entry: factors.order(entry.levels, factors.varying))
        self.cells = pool(self.ordered, factors, layout)
        self.matrix = Matrix(self.cells, factors, layout) if len(runs) > 1 or rows or columns else None
        self.comparisons, self._not_compared = compare(self.ordered, factors, layout.pooled)
        self.tests = [(each, task, difference) for each in self.comparisons for task, difference in each.tested.items()]
        self.best = best_runs(self.entries)
        self.sets = {cells[0].levels["set"]: cells for cells in by_levels(self.cells, ["set"])}
        on_one_feed = by_levels(self.cells, ["set", "feed"])
        self.unlike_sets = [cells[0].levels["set"] for cells in on_one_feed if len({c.questions for c in cells}) > 1]
        papers = {name: [published_for(entry.info) for entry in self.entries_of(name)] for name in self.sets}
        self.published = {name: found[0] for name, found in papers.items() if found[0] and all(found)}

    def entries_of(self, name: str) -> list[Entry]:
        """Return the runs of a set."""
        return [entry for entry in self.ordered if entry.levels["set"] == name]

    def within_set(self, levels: Levels, *without: str) -> str:
        """Name these levels by the factors that vary within their set. The name is empty if none does."""
        entries = self.entries_of(levels["set"])
        fixed = [name for name in self.factors.varying if len({entry.levels.get(name) for entry in entries}) == 1]
        return self.factors.label(levels, without=(*fixed, *without))

    def short_label(self, levels: Levels, *without: str) -> str:
        """Name a run or a cell within its set."""
        return self.within_set(levels, *without) or levels["model"]

    @cached_property
    def methods(self) -> str:
        """A paragraph for a methods section."""
        return methods_paragraph(self.ordered, tests=len(self.tests))

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before quoting a score or a difference."""
        found = [*_once_each(self.entries), *_once_each(self.comparisons)]
        if self.unlike_sets:
            found.append(
                f"The runs of {listed(self.unlike_sets)} had different questions, so they are not like for like. "
                "To give them the same questions, make them in one command, with a --budget if one is zero-shot."
            )
        return [*found, *self._not_compared]

    def as_json(self) -> dict[str, Any]:
        """Return what `report --json` prints."""
        runs = [
            {
                **to_json(entry.summary),
                **{name: getattr(entry, name) for name in ("key", "label", "levels", "warnings")},
                **entry.info.model_dump(include={"settings", "fingerprints", "notices"}),
                "folders": [part.path for part in entry.run.parts],
                "complete": entry.summary.complete,
                "annotation": entry.errors,
            }
            for entry in self.entries
        ]
        published = [{"runs": self.entries_of(name), **dict(each)} for name, each in self.published.items()]
        whole = {"factors": self.factors.varying, "pooled": self.layout.pooled, "runs": runs, "published": published}
        whole |= {name: getattr(self, name) for name in ("matrix", "comparisons", "best", "methods", "warnings")}
        return {name: to_json(value) for name, value in whole.items()}


def _once_each(subjects: Sequence[Entry | Comparison]) -> Iterator[str]:
    """Yield each distinct warning, after the names of those that it is about, unless it is about all of them."""
    for text in dict.fromkeys(text for each in subjects for text in each.warnings):
        labels = [each.label for each in subjects if text in each.warnings]
        yield text if len(labels) == len(subjects) else f"{first_few(labels, 3, '; ')}: {text}"
