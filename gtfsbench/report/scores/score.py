"""The score of some results, overall and by category.

Here and in the other figures of a report, the public attributes of an object are what its JSON holds.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import TypeVar

from gtfsbench.formats.natural_order import natural_key
from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.stats import accuracy_interval, clusters
from gtfsbench.sets.official.stbench_tasks import TASKS

T = TypeVar("T")
_ORDER = {name: place for place, name in enumerate((*TASKS, "simple", "complex", "single", "multiple"))}


class Figure:
    """A mean error, such as a distance in metres, over the predictions that could be read."""

    def __init__(self, values: Sequence[float | None]) -> None:
        known = [value for value in values if value is not None]
        self.mean = fmean(known) if known else None
        self.count, self.possible = len(known), len(values)
        self.coverage = self.count / self.possible


class Score:
    """An accuracy with its counts and its 95% interval."""

    def __init__(self, results: Sequence[ResultSummary]) -> None:
        scored = [result for result in results if result.scored]
        self.total, self.scored = len(results), len(scored)
        self.correct = sum(result.correct for result in scored)
        self.accuracy = self.correct / self.scored if scored else None
        self.interval = accuracy_interval(clusters((r.cluster, r.correct) for r in scored)) if scored else None
        self.outcomes = dict(Counter(result.outcome for result in results).most_common())
        errors = [error for result in scored for error in result.figures]
        self.figures = {
            name: Figure([value for _, value in some]) for name, some in grouped(errors, lambda e: e[0]).items()
        }

    @property
    def lead(self) -> tuple[str, Figure] | None:
        """The figure to quote in place of the accuracy, if these are all predictions."""
        return next(((name, f) for name, f in self.figures.items() if f.possible == self.scored), None)


class Breakdown(Score):
    """A score, and the score of each category."""

    def __init__(self, results: Sequence[ResultSummary]) -> None:
        super().__init__(results)
        self.categories = scores_by(results, lambda result: result.category)
        if stbench_tasks(results) and (len(self.categories) > 1 or self.lead):  # STBench has no score across tasks
            self.accuracy = self.interval = None
        # The score without the questions that the model had no chance on, if there are any.
        fair = [result for result in results if not result.lacked_data]
        self.with_data = Score(fair) if len(fair) < len(results) and self.accuracy is not None else None

    @property
    def has_overall(self) -> bool:
        """Whether it has, or will have, one accuracy across its categories."""
        return self.accuracy is not None or not self.scored


def scores_by(results: Sequence[ResultSummary], key: Callable[[ResultSummary], str | None]) -> dict[str, Score]:
    """Score each group of the results."""
    return {name: Score(some) for name, some in grouped(results, key).items()}


def stbench_tasks(results: Sequence[ResultSummary]) -> dict[str, str]:
    """Return the dimension of each STBench task among the results."""
    return {r.category: r.tags["dimension"] for r in results if "dimension" in r.tags and r.category in TASKS}


def grouped(items: Iterable[T], key: Callable[[T], str | None]) -> dict[str, list[T]]:
    """Group items by a name, in the order of `category_key`. An item without a name is left out."""
    groups: defaultdict[str, list[T]] = defaultdict(list)
    for item in items:
        if (name := key(item)) is not None:
            groups[name].append(item)
    return {name: groups[name] for name in sorted(groups, key=category_key)}


def category_key(name: str) -> tuple[int, list[str | int], str]:
    """Return a key for the order in which the papers list categories, and then natural order."""
    return _ORDER.get(name, len(_ORDER)), natural_key(name), name
