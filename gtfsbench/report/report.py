"""A report on one run or many: every figure, from which each format takes what it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gtfsbench.report import titles as naming
from gtfsbench.report.comparison import Best, Entry, Pair, best_runs, pairs, related
from gtfsbench.report.error_counts import judged
from gtfsbench.report.published import Published, published_for
from gtfsbench.report.result_summary import read_marks
from gtfsbench.report.summary import in_order, summarise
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
        return " and ".join(dict.fromkeys(naming.set_name(entry.run) for entry in self.entries))

    @property
    def categories(self) -> list[str]:
        return in_order(name for entry in self.entries for name in entry.summary.categories)

    @property
    def has_overall(self) -> bool:
        return all(entry.summary.has_overall for entry in self.entries)

    @property
    def figures(self) -> dict[str, str]:
        """The categories that are scored by a figure, with its name."""
        scores = [each for entry in self.entries for each in entry.summary.categories.items()]
        return {name: lead[0] for name, score in scores if (lead := score.lead)}

    @property
    def floors(self) -> dict[str, float]:
        """Those on which all the runs agree."""
        every = [each for entry in self.entries for each in entry.summary.floors.items()]
        return {name: floor for name, floor in every if all(floor == its for other, its in every if other == name)}


@dataclass(frozen=True)
class Report:
    entries: Sequence[Entry]
    groups: Sequence[Group]

    @property
    def warnings(self) -> list[str]:
        """What keeps the runs from being compared as equals."""
        found = [warning for group in self.groups for pair in group.pairs for warning in pair.warnings]
        if len(self.groups) > 1:
            groups = "; ".join(f"{', '.join(e.key for e in group.entries)} ({group.name})" for group in self.groups)
            found.insert(0, f"These have no question in common, and are not compared with each other: {groups}.")
        return found

    def as_json(self) -> dict[str, Any]:
        return {
            "runs": [
                {
                    "key": entry.key,
                    "label": entry.label,
                    **entry.summary.model_dump(mode="json"),
                    "folders": [str(part.path) for part in parts_of(entry.run)],
                    "complete": entry.summary.complete,
                    "annotation": entry.judged and entry.judged.model_dump(mode="json"),
                    "warnings": naming.warnings(entry.summary),
                    **entry.run.info.model_dump(mode="json", include={"settings", "fingerprints", "notices"}),
                }
                for entry in self.entries
            ],
            "comparisons": [pair.model_dump(mode="json") for group in self.groups for pair in group.pairs],
            "best": [best.model_dump(mode="json") for group in self.groups for best in group.best],
            "published": [_published(group, group.published) for group in self.groups if group.published],
            "warnings": self.warnings,
        }


def build_report(runs: Sequence[Run]) -> Report:
    entries = []
    for place, (run, label) in enumerate(zip(runs, naming.labels(runs), strict=True)):
        marks = read_marks(run)
        entries.append(Entry(naming.key_of(place), label, run, marks, summarise(run, marks), judged(run, marks)))
    groups = []
    for group in related(entries):
        papers = [published_for(entry.run.info) for entry in group]
        published = papers[0] if all(paper is papers[0] for paper in papers) else None
        groups.append(Group(group, pairs(group), best_runs(group), published))
    return Report(entries, groups)


def _published(group: Group, published: Published) -> dict[str, Any]:
    return {"runs": [entry.key for entry in group.entries], **published.model_dump(mode="json")}
