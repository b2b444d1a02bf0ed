"""The score of some results, overall and by category."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import TypeVar

from gtfsbench.formats.natural_order import natural_key
from gtfsbench.record import Record
from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.stats import Interval, accuracy_interval, clusters
from gtfsbench.sets.official.stbench_tasks import TASKS

T = TypeVar("T")
_ORDER = {name: place for place, name in enumerate((*TASKS, "simple", "complex", "single", "multiple"))}


class Figure(Record):
    """A mean error, such as a distance in metres."""

    mean: float | None
    count: int  # the questions that the mean is over
    possible: int  # those that could have had this figure
    coverage: float


class Score(Record):
    """An accuracy with its counts and its 95% interval."""

    total: int
    scored: int  # the questions that the model got to answer, and that have labels
    correct: int
    accuracy: float | None  # of those scored
    interval: Interval | None
    outcomes: dict[str, int]
    figures: dict[str, Figure]

    @property
    def lead(self) -> tuple[str, Figure] | None:
        """The figure to quote in place of the accuracy, if these are all predictions."""
        return next(((name, f) for name, f in self.figures.items() if f.possible == self.scored), None)


class Breakdown(Score):
    """A score, and the score of each category."""

    categories: dict[str, Score]

    @property
    def has_overall(self) -> bool:
        """Whether it has, or will have, one accuracy across its categories."""
        return self.accuracy is not None or not self.scored


def breakdown(results: Sequence[ResultSummary]) -> Breakdown:
    """Score the results, and each category of them."""
    categories = grouped(results, lambda result: result.category)
    whole = score(results)
    if stbench_tasks(results) and (len(categories) > 1 or whole.lead):  # STBench has no accuracy across its tasks
        whole = whole.model_copy(update={"accuracy": None, "interval": None})
    return Breakdown(**dict(whole), categories={name: score(some) for name, some in categories.items()})


def stbench_tasks(results: Sequence[ResultSummary]) -> dict[str, str]:
    """Return the dimension of each STBench task among the results."""
    return {r.category: r.tags["dimension"] for r in results if "dimension" in r.tags and r.category in TASKS}


def score(results: Sequence[ResultSummary]) -> Score:
    """Score the results as one group."""
    scored = [result for result in results if result.scored]
    correct = sum(result.correct for result in scored)
    figures: defaultdict[str, list[float | None]] = defaultdict(list)
    for result in scored:
        for name, value in result.figures.items() if result.figures else ():
            figures[name].append(value)
    return Score(
        total=len(results),
        scored=len(scored),
        correct=correct,
        accuracy=correct / len(scored) if scored else None,
        interval=accuracy_interval(clusters((each.cluster, each.correct) for each in scored)) if scored else None,
        outcomes=dict(Counter(result.outcome for result in results).most_common()),
        figures={name: _figure(values) for name, values in figures.items()},
    )


def grouped(items: Iterable[T], key: Callable[[T], str | None]) -> dict[str, list[T]]:
    """Group items by a name, with the names `in_order`. An item without a name is left out."""
    groups: defaultdict[str, list[T]] = defaultdict(list)
    for item in items:
        if (name := key(item)) is not None:
            groups[name].append(item)
    return {name: groups[name] for name in in_order(groups)}


def in_order(names: Iterable[str]) -> list[str]:
    """Return the distinct names, sorted by `category_key`."""
    return sorted(set(names), key=category_key)


def category_key(name: str) -> tuple[int, list[str | int], str]:
    """Return a key for the order in which the papers list categories, and then natural order."""
    return _ORDER.get(name, len(_ORDER)), natural_key(name), name


def _figure(values: Sequence[float | None]) -> Figure:
    known = [value for value in values if value is not None]
    mean = fmean(known) if known else None
    return Figure(mean=mean, count=len(known), possible=len(values), coverage=len(known) / len(values))
