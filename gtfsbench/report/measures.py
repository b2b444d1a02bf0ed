"""List a run's further figures in one form, from which both the tables of `--details` and the CSV are made."""

from collections.abc import Iterator
from dataclasses import dataclass

from gtfsbench.report.scores.stats import Interval
from gtfsbench.report.summary import Summary


@dataclass
class Measure:
    """One figure. `part` is its topic, and then any subject after a colon, as in `trap: holiday`."""

    part: str
    measure: str
    value: float | None
    count: int | None = None
    of: int | None = None
    interval: Interval | None = None


def share(part: str, measure: str, count: int, of: int, interval: Interval | None = None) -> Measure:
    """Return a count as a share of a total."""
    return Measure(part, measure, count / of if of else None, count, of, interval)


def further_measures(summary: Summary) -> Iterator[Measure]:
    """Yield the figures of repeats, warnings, traps and position bias, where the run has them."""
    if (repeats := summary.repeats) and summary.has_overall:
        yield from (Measure("repeats", f"repeat {n}", each) for n, each in enumerate(repeats.accuracies, 1))
        yield Measure("repeats", "mean", repeats.mean)
        yield Measure("repeats", "standard deviation", repeats.standard_deviation)
        yield from (
            Measure("repeats", f"pass@{k}", at.value, interval=at.interval) for k, at in repeats.pass_at.items()
        )
        yield share("repeats", "majority vote", repeats.majority.correct, repeats.questions, repeats.majority.interval)
    for name, count in (summary.trust or {}).items():
        yield share("warnings", name.replace("_", " "), count, summary.scored)
    for name, trap in summary.traps.items():
        yield share(f"trap: {name}", "right", trap["correct"], trap["total"])
        yield share(f"trap: {name}", "fell in", trap["fell_in"], trap["total"])
    rotated = sum(place.total for place in summary.positions.values())
    for label, place in summary.positions.items():
        yield share(f"option: {label}", "is right", place.total, rotated)
        yield share(f"option: {label}", "chosen", place.chosen, rotated)
        yield share(f"option: {label}", "accuracy when right", place.correct, place.scored, place.interval)
