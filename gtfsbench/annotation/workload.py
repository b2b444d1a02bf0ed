"""One author's work on a run, or on all the runs of a sweep."""

from collections.abc import Sequence
from typing import NamedTuple

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.annotation.case import describe
from gtfsbench.formats.natural_order import natural_key
from gtfsbench.record import digest
from gtfsbench.runs.records import Result


class Item(NamedTuple):
    """A result to judge, and the annotator of its run."""

    annotator: Annotator
    result: Result

    @property
    def code(self) -> str:
        """The run's name in blind mode. It differs for each result, so that results cannot be grouped by model."""
        return f"r{digest([self.annotator.run_name, self.result.id])[:10]}"

    @property
    def run_shown(self) -> str:
        """The run's name, or in blind mode its code."""
        return self.code if self.annotator.blind else self.annotator.run_name

    def matches(self, words: str) -> bool:
        """Whether every word is in its id, categories or text. The word `todo` means not yet judged by this author."""
        annotator, result = self
        own = annotator.own(result)
        category = own.category or next((found.category for found in annotator.suggestions(result)), None)
        text = "\n".join(filter(None, (result.id, result.category, category, own.note, *describe(result)))).casefold()
        return all(not own.is_judgement if word == "todo" else word in text for word in words.casefold().split())


class Workload:
    """The annotators of some runs. They share one codebook, so that a key means the same for every failure."""

    def __init__(self, annotators: Sequence[Annotator]) -> None:
        self.annotators, self.is_sweep = annotators, len(annotators) > 1
        self.blind, self.settling = annotators[0].blind, annotators[0].kind == "settlement"
        self.codebook = {name: category for each in annotators for name, category in each.codebook.items()}
        for annotator in annotators:
            annotator.codebook = self.codebook

    def items(self, *, correct_too: bool = False) -> list[Item]:
        """Return the results to judge, with those of one question together. In blind mode the order hides the run."""

        def place(item: Item) -> tuple[object, ...]:
            settings = item.annotator.run.info.settings
            return settings.set, settings.feed or "", natural_key(item.result.id), item.run_shown

        every = (Item(each, result) for each in self.annotators for result in each.results(correct_too=correct_too))
        return sorted(every, key=place)

    def by_run(self, items: Sequence[Item]) -> list[tuple[Annotator, list[Result]]]:
        """Return each annotator with its share of the items."""
        return [(each, [item.result for item in items if item.annotator is each]) for each in self.annotators]
