"""A report on one run or many: every figure, from which each format takes what it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gtfsbench.report import titles
from gtfsbench.report.comparison import Best, Entry, Pair, best_runs, pairs, related
from gtfsbench.report.error_counts import count_errors
from gtfsbench.report.matrix import Matrix, build_matrix
from gtfsbench.report.methods import methods_paragraph
from gtfsbench.report.published import Published, published_for
from gtfsbench.report.scores.result_summary import read_results
from gtfsbench.report.scores.score import in_order
from gtfsbench.report.summary import summarise
from gtfsbench.runs.folder import Run
from gtfsbench.runs.shards import parts_of


@dataclass(frozen=True)
class Group:
    """Runs that have questions in common."""

    entries: Sequence[Entry]
    pairs: Sequence[Pair]
    best: Sequence[Best]
    published: Published | None

    @property
    def name(self) -> str:
        """The sets and feeds of its runs."""
        return " and ".join(dict.fromkeys(titles.set_name(entry.run) for entry in self.entries))

    @property
    def categories(self) -> list[str]:
        """Every category that one of its runs has."""
        return in_order(name for entry in self.entries for name in entry.summary.categories)

    @property
    def has_overall(self) -> bool:
        """Whether a score across the categories means anything."""
        return all(entry.summary.has_overall for entry in self.entries)

    @property
    def figures(self) -> dict[str, str]:
        """The categories that are scored by a figure, with its name."""
        scores = [each for entry in self.entries for each in entry.summary.categories.items()]
        return {name: lead[0] for name, score in scores if (lead := score.lead)}

    @property
    def floors(self) -> dict[str, float]:
        """The trivial score of each category, where all the runs have the same."""
        every = [each for entry in self.entries for each in entry.summary.floors.items()]
        return {name: floor for name, floor in every if all(floor == its for other, its in every if other == name)}


@dataclass(frozen=True)
class Report:
    """The runs, the groups in which they are compared, and the table of models by sets."""

    entries: Sequence[Entry]
    groups: Sequence[Group]
    matrix: Matrix | None

    @cached_property
    def methods(self) -> str:
        """A paragraph for a methods section."""
        return methods_paragraph(self.entries)

    @property
    def warnings(self) -> list[str]:
        """What keeps the runs from being compared as equals."""
        found = [warning for group in self.groups for pair in group.pairs for warning in pair.warnings]
        # In a study, where every model meets every set, nobody expects the sets to be compared.
        is_study = self.matrix and all(all(row.cells) for row in self.matrix.rows)
        if len(self.groups) > 1 and not is_study:
            groups = "; ".join(f"{', '.join(e.key for e in group.entries)} ({group.name})" for group in self.groups)
            found.insert(0, f"These have no question in common, and are not compared with each other: {groups}.")
        return found

    def as_json(self) -> dict[str, Any]:
        """What `report --json` prints."""
        return {
            "runs": [
                {
                    "key": entry.key,
                    "label": entry.label,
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
            "comparisons": [pair.model_dump(mode="json") for group in self.groups for pair in group.pairs],
            "best": [best.model_dump(mode="json") for group in self.groups for best in group.best],
            "published": [_published(group, group.published) for group in self.groups if group.published],
            "methods": self.methods,
            "warnings": self.warnings,
        }


def build_report(runs: Sequence[Run]) -> Report:
    """Read the runs, and compute every figure."""
    entries = []
    for place, (run, label) in enumerate(zip(runs, titles.distinct_labels(runs), strict=True)):
        results = read_results(run)
        summary, errors = summarise(run, results), count_errors(run, results)
        entries.append(Entry(titles.key_of(place), label, run, results, summary, errors))
    groups = []
    for group in related(entries):
        papers = [published_for(entry.run.info) for entry in group]
        published = papers[0] if all(paper is papers[0] for paper in papers) else None
        groups.append(Group(group, pairs(group), best_runs(group), published))
    return Report(entries, groups, build_matrix(entries))


def _published(group: Group, published: Published) -> dict[str, Any]:
    return {"runs": [entry.key for entry in group.entries], **published.model_dump(mode="json")}
