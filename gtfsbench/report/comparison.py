"""Compare the runs that differ in one factor, question by question."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations

from gtfsbench.record import Record
from gtfsbench.report import names
from gtfsbench.report.entry import Entry
from gtfsbench.report.factors import Factors, label
from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.score import grouped
from gtfsbench.report.scores.stats import Interval, clusters, difference_interval, holm, paired_p_value

LEVEL = 0.05
_OTHER_QUESTIONS = ("set", "feed", "seed")  # runs that differ in these answer other questions, or are mere repeats
_CHANGES_ANSWERS = ("budget", "gold")
Paired = list[tuple[ResultSummary, ResultSummary]]


class Difference(Record):
    """Two sides' results on the same questions."""

    count: int
    both: int  # right
    neither: int
    gained: int  # only the second side is right
    lost: int  # only the first is
    difference: float  # the second's accuracy, less the first's
    interval: Interval
    consistency: float  # the share on which both are right or both are wrong
    uncorrected_p_value: float
    p_value: float | None = None  # after Holm's correction; null for a category that is not tested by itself


class Comparison(Record):
    """Two levels of one factor, with all else equal. Each side is one run, or several that are pooled."""

    factor: str
    first: str  # the keys of its runs
    second: str
    first_level: str
    second_level: str
    levels: dict[str, str]  # those that the two sides share
    given: str  # the same in words, for the factors that vary
    warnings: list[str]
    overall: Difference | None  # null for STBench, whose tasks are tested one by one
    p_value: float | None = None  # that of `overall`
    categories: dict[str, Difference]  # without those that are scored by their error
    gained: list[str]
    lost: list[str]

    @property
    def label(self) -> str:
        """The two levels, and what they share."""
        return f"{self.second_level} vs {self.first_level}" + (f" ({self.given})" if self.given else "")

    @property
    def tested(self) -> dict[str, Difference]:
        """The differences that have a p-value, by category. The overall one has an empty name."""
        return {"": self.overall} if self.overall else self.categories


def compare(entries: Sequence[Entry], factors: Factors, pooled: Collection[str]) -> tuple[list[Comparison], list[str]]:
    """Return every comparison, with p-values corrected for their number, and warnings of runs that have none."""
    pairs: defaultdict[tuple[str, str, str], list[tuple[Entry, Entry]]] = defaultdict(list)
    confounded = {}
    for first, second in combinations(sorted(entries, key=lambda entry: factors.order(entry.levels)), 2):
        differing = _differing(first, second, factors)
        if set(differing) & set(_OTHER_QUESTIONS):
            continue
        if len(differing) == 1:
            sides = [factors.label(entry.levels, without=pooled) for entry in (first, second)]
            pairs[differing[0], sides[0], sides[1]].append((first, second))
        else:
            confounded[first, second] = differing
    comparisons, warnings = [], []
    for (factor, *sides), runs in sorted(pairs.items(), key=lambda item: factors.varying.index(item[0][0])):
        if comparison := _comparison(factor, runs, factors, pooled):
            comparisons.append(comparison)
        else:
            warnings.append(f"({sides[0]}) and ({sides[1]})")
    if warnings:
        more = f", nor are {len(warnings) - 1} more pairs" if len(warnings) > 1 else ""
        warnings = [f"{warnings[0]} are not compared{more}, since under half of their questions can be paired."]
    paired = {entry for runs in pairs.values() for pair in runs for entry in pair}
    for (first, second), differing in confounded.items():
        if not {first, second} <= paired:
            paired |= {first, second}
            warnings.append(
                f"({first.label}) and ({second.label}) are not compared: they differ in {names.listed(differing)}."
            )
    return _corrected([each for each in comparisons if each.tested]), warnings


def _differing(first: Entry, second: Entry, factors: Factors) -> list[str]:
    """List the factors in which two runs differ, without the differences that only follow from another."""
    one, other = first.levels, second.levels
    found = [name for name in factors.varying if name in one and name in other and one[name] != other[name]]
    infos = first.run.info, second.run.info
    same_data = all(names.is_trimmed(info) is False for info in infos)
    follows = {
        # No recipe suits two modes, and `guided` suits only the models that were tuned for it.
        "recipe": "mode" in found or ("model" in found and "guided" in (one["recipe"], other["recipe"])),
        # Programs on the whole feed are the match of zero-shot at a budget that trimmed nothing.
        "budget": "mode" in found and same_data and not all(info.settings.budget for info in infos),
        # One model may be given a different --name in each run.
        "model": len(found) > 1 and len({(info.settings.model, info.model_title) for info in infos}) == 1,
    }
    return [name for name in found if not follows.get(name)]


def _comparison(
    factor: str, runs: Sequence[tuple[Entry, Entry]], factors: Factors, pooled: Collection[str]
) -> Comparison | None:
    """Pair the results of each two runs. Return None if too few questions are shared to stand for the runs."""
    paired: Paired = []
    left_out = Counter[str]()
    for first, second in runs:
        named = [(result, second.by_id[result.id]) for result in first.results if result.id in second.by_id]
        asked = [(a, b) for a, b in named if a.asked == b.asked]
        alike = [(a, b) for a, b in asked if a.expected == b.expected or factor in _CHANGES_ANSWERS]
        scored = [(a, b) for a, b in alike if a.scored and b.scored]
        paired += scored
        left_out["in only one run"] += len(first.results) + len(second.results) - 2 * len(named)
        left_out["with the same id but another text"] += len(named) - len(asked)
        left_out["with different expected answers"] += len(asked) - len(alike)
        left_out["with an API error or no label"] += len(alike) - len(scored)
    if not paired or 2 * len(paired) < sum(min(entry.summary.planned for entry in pair) for pair in runs):
        return None
    one, other = runs[0][0].levels, runs[0][1].levels
    shared = {name: value for name, value in one.items() if other.get(name) == value and name not in pooled}
    own = [name for name in factors.varying if name not in shared and name not in pooled]
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
    categories = grouped(paired, lambda two: two[0].category)
    return Comparison(
        factor=factor,
        first=", ".join(first.key for first, _ in runs),
        second=", ".join(second.key for _, second in runs),
        first_level=label(one, own),
        second_level=label(other, own),
        levels=shared,
        given=factors.label(shared),
        warnings=[f"The comparison is on {len(paired):,} questions. Left out: {reasons}."] if reasons else [],
        overall=_difference(paired) if runs[0][0].summary.has_overall else None,
        categories={name: _difference(some) for name, some in categories.items() if not some[0][0].figures},
        gained=[a.id for a, b in paired if b.correct > a.correct],
        lost=[a.id for a, b in paired if b.correct < a.correct],
    )


def _difference(paired: Paired) -> Difference:
    changes = [other.correct - one.correct for one, other in paired]
    gained, lost, both = changes.count(1), changes.count(-1), sum(a.correct and b.correct for a, b in paired)
    groups = clusters(zip((one.cluster for one, _ in paired), changes, strict=True))
    return Difference(
        count=len(paired),
        both=both,
        neither=changes.count(0) - both,
        gained=gained,
        lost=lost,
        difference=(gained - lost) / len(paired),
        interval=difference_interval(groups),
        consistency=changes.count(0) / len(paired),
        uncorrected_p_value=paired_p_value(groups),
    )


def _corrected(comparisons: Sequence[Comparison]) -> list[Comparison]:
    p_values = iter(holm([d.uncorrected_p_value for each in comparisons for d in each.tested.values()]))
    corrected = []
    for each in comparisons:
        tested = {name: d.model_copy(update={"p_value": next(p_values)}) for name, d in each.tested.items()}
        update = {"overall": tested[""], "p_value": tested[""].p_value} if each.overall else {"categories": tested}
        corrected.append(each.model_copy(update=update))
    return corrected
