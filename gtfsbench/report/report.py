"""A report on one run or many. It holds every figure, and each format takes from it what it shows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from gtfsbench.report import names
from gtfsbench.report.best import best_runs
from gtfsbench.report.comparison import compare
from gtfsbench.report.entry import Entry, read_entries
from gtfsbench.report.factors import Factors, Levels, by_levels
from gtfsbench.report.matrix import Cell, build_matrix, choose_layout, pool
from gtfsbench.report.methods import methods_paragraph
from gtfsbench.report.published import Published, published_for
from gtfsbench.runs.folder import Run
from gtfsbench.runs.shards import parts_of

_MOST_NAMED = 3  # runs that one warning names


class Report:
    """The runs, their cells and their comparisons. `rows` and `columns` name the factors of the main table."""

    def __init__(
        self, runs: Sequence[Run], *, rows: Sequence[str] = (), columns: Sequence[str] = (), pool_feeds: bool = False
    ) -> None:
        self.factors = factors = Factors(runs)
        self.layout = layout = choose_layout(factors, rows, columns, pool_feeds=pool_feeds)
        self.entries = read_entries(runs, factors)
        self.by_key = {entry.key: entry for entry in self.entries}
        self.cells = pool(self.entries, factors, layout)
        self.matrix = build_matrix(self.entries, factors, layout) if len(runs) > 1 or rows or columns else None
        self.comparisons, self._not_compared = compare(self.entries, factors, layout.pooled)
        self.best = best_runs(self.entries)

    @cached_property
    def sets(self) -> dict[str, list[Cell]]:
        """The cells of each set."""
        return {group[0].levels["set"]: group for group in by_levels(self.cells, lambda cell: cell.levels, ["set"])}

    def within_set(self, levels: Levels, *without: str) -> str:
        """Name these levels by the factors that vary within their set. The name is empty if none does."""
        cells = self.sets[levels["set"]]
        fixed = [name for name in self.factors.varying if len({cell.levels.get(name) for cell in cells}) == 1]
        return self.factors.label(levels, without=(*fixed, *without))

    def short_label(self, levels: Levels, *without: str) -> str:
        """Name a run or a cell within its set."""
        return self.within_set(levels, *without) or levels["model"]

    def entries_of(self, *cells: Cell) -> list[Entry]:
        """Return the runs of these cells."""
        return [self.by_key[key] for cell in cells for key in cell.runs]

    def published(self, name: str) -> Published | None:
        """Return the published figures of a set, if all its runs can be set beside them."""
        papers = [published_for(entry.run.info) for entry in self.entries_of(*self.sets[name])]
        return papers[0] if all(papers) else None

    @cached_property
    def methods(self) -> str:
        """A paragraph for a methods section."""
        ordered = self.entries_of(*self.cells)
        return methods_paragraph(ordered, tests=sum(len(each.tested) for each in self.comparisons))

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before quoting a score or a difference."""
        found = [
            *_once_each([(entry.label, entry.summary.warnings) for entry in self.entries]),
            *_once_each([(each.label, each.warnings) for each in self.comparisons]),
        ]
        for group in by_levels(self.cells, lambda cell: cell.levels, ["set", "feed"]):
            asked = {frozenset(e.run.info.fingerprints.get("questions") for e in self.entries_of(c)) for c in group}
            if len(asked) > 1:
                where = names.listed(filter(None, map(group[0].levels.get, ("set", "feed"))))
                found.append(
                    f"The runs on {where} were asked different questions, so their scores are not like for like."
                )
        return [*found, *self._not_compared]

    def as_json(self) -> dict[str, Any]:
        """Return what `report --json` prints."""
        return {
            "factors": self.factors.varying,
            "pooled": self.layout.pooled,
            "runs": [
                {
                    "key": entry.key,
                    "label": entry.label,
                    "levels": entry.levels,
                    **entry.summary.model_dump(mode="json"),
                    "folders": [str(part.path) for part in parts_of(entry.run)],
                    "complete": entry.summary.complete,
                    "annotation": entry.errors and entry.errors.model_dump(mode="json"),
                    "warnings": entry.summary.warnings,
                    **entry.run.info.model_dump(mode="json", include={"settings", "fingerprints", "notices"}),
                }
                for entry in self.entries
            ],
            "matrix": self.matrix and self.matrix.model_dump(mode="json"),
            "comparisons": [each.model_dump(mode="json") for each in self.comparisons],
            "best": [best.model_dump(mode="json") for best in self.best],
            "published": [
                {"runs": [entry.key for entry in self.entries_of(*cells)], **published.model_dump(mode="json")}
                for name, cells in self.sets.items()
                if (published := self.published(name))
            ],
            "methods": self.methods,
            "warnings": self.warnings,
        }


def _once_each(warnings: Sequence[tuple[str, list[str]]]) -> Iterator[str]:
    """Yield each distinct warning, after the names of those that it is about, unless it is about all of them."""
    for text in dict.fromkeys(text for _, texts in warnings for text in texts):
        labels = [label for label, texts in warnings if text in texts]
        more = f" and {len(labels) - _MOST_NAMED} more" if len(labels) > _MOST_NAMED else ""
        yield text if len(labels) == len(warnings) else f"{'; '.join(labels[:_MOST_NAMED])}{more}: {text}"
