"""One author's work on a run, or on all the runs of a sweep."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.formats.natural_order import natural_key
from gtfsbench.record import digest
from gtfsbench.runs.records import Result


class Item(NamedTuple):
    """A result to judge, and the annotator of its run."""

    annotator: Annotator
    result: Result

    @property
    def code(self) -> str:
        """Stands for the run in blind mode. It differs for each result, so it does not show which share a model."""
        return f"r{digest([self.annotator.run_name, self.result.id])[:10]}"

    @property
    def run_shown(self) -> str:
        """The run's name, or in blind mode its code."""
        return self.code if self.annotator.blind else self.annotator.run_name


class Workload:
    """The annotators of some runs. They offer the same categories."""

    def __init__(self, annotators: Sequence[Annotator]) -> None:
        self.annotators, self.is_sweep, self.blind = annotators, len(annotators) > 1, annotators[0].blind
        self.categories = list(dict.fromkeys(name for annotator in annotators for name in annotator.categories))
        for annotator in annotators:
            annotator.categories = self.categories

    def items(self, *, correct_too: bool = False) -> list[Item]:
        """The results to judge, with those of one question together. In blind mode their order hides the run."""

        def place(item: Item) -> tuple[object, ...]:
            settings = item.annotator.run.info.settings
            return settings.set, settings.feed or "", natural_key(item.result.id), item.run_shown

        every = (Item(each, result) for each in self.annotators for result in each.results(correct_too=correct_too))
        return sorted(every, key=place)

    def by_run(self, items: Sequence[Item]) -> list[tuple[Annotator, list[Result]]]:
        """Each annotator, with its share of the items."""
        return [(each, [item.result for item in items if item.annotator is each]) for each in self.annotators]


def matching(items: Iterable[Item], words: str) -> list[Item]:
    """The items that match a filter."""
    return [item for item in items if item.annotator.matches(item.result, words)]
