"""Compare the runs that differ in one factor, question by question."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations

from gtfsbench.formats.lists import first_few, listed
from gtfsbench.report.entry import Entry
from gtfsbench.report.factors import Factors, label
from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.score import grouped
from gtfsbench.report.scores.stats import clusters, difference_interval, holm, paired_p_value

_OTHER_QUESTIONS = {"set", "feed", "seed"}  # runs that differ in these answer other questions, or are mere repeats
_CHANGES_ANSWERS = ("budget", "gold")


class Difference:
    """Two sides' results on the same questions. `gained` counts those on which only the second side is right."""

    def __init__(self, paired: Sequence[tuple[ResultSummary, ResultSummary]]) -> None:
        counts = Counter((one.correct, other.correct) for one, other in paired)
        self.count, self.both, self.neither = len(paired), counts[True, True], counts[False, False]
        self.gained, self.lost = counts[False, True], counts[True, False]
        self.difference = (self.gained - self.lost) / self.count
        self.consistency = (self.both + self.neither) / self.count
        groups = clusters((one.cluster, other.correct - one.correct) for one, other in paired)
        self.interval, self.uncorrected_p_value = difference_interval(groups), paired_p_value(groups)
        self.p_value: float | None = None  # after Holm's correction, if this difference is one of the report's tests


class Comparison:
    """Two levels of one factor, with all else equal. Each side is one run, or several that are pooled."""

    def __init__(
        self, factor: str, runs: Sequence[tuple[Entry, Entry]], factors: Factors, pooled: Collection[str]
    ) -> None:
        one, other = runs[0][0].levels, runs[0][1].levels
        self.factor = factor
        self.first, self.second = (", ".join(entry.key for entry in side) for side in zip(*runs, strict=True))
        self.levels = {name: value for name, value in one.items() if other.get(name) == value and name not in pooled}
        own = [name for name in factors.varying if name not in (*self.levels, *pooled)]
        self.first_level, self.second_level, self.given = label(one, own), label(other, own), factors.label(self.levels)
        self.label = f"{self.second_level} vs {self.first_level}" + (f" ({self.given})" if self.given else "")
        self.complete = all(entry.summary.complete for pair in runs for entry in pair)

        paired, left_out = _paired(factor, runs)
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
        self.warnings = [f"The comparison is on {len(paired):,} questions. Left out: {reasons}."] if reasons else []
        self.is_partial = bool(reasons)
        if 2 * len(paired) < sum(min(entry.summary.planned for entry in pair) for pair in runs):
            paired = []  # so few questions do not represent the runs
        fair = [(a, b) for a, b in paired if a.lacked_data == b.lacked_data]
        if 0 < len(fair) < len(paired):
            points = 100 * Difference(fair).difference
            self.warnings.append(
                f"For {len(paired) - len(fair):,} of the compared questions, only one side got the files needed. "
                f"On the other {len(fair):,}, {self.second_level} vs {self.first_level} is {points:+.1f} points."
            )
        self.overall = Difference(paired) if paired and runs[0][0].summary.has_overall else None
        self.p_value: float | None = None  # that of `overall`
        by_category = grouped(paired, lambda two: two[0].category)
        self.categories = {name: Difference(some) for name, some in by_category.items() if not some[0][0].figures}
        self.gained = [a.id for a, b in paired if b.correct > a.correct]
        self.lost = [a.id for a, b in paired if b.correct < a.correct]

    @property
    def tested(self) -> dict[str, Difference]:
        """The differences that get a p-value: the overall one, with an empty name, or for STBench each task's."""
        return {"": self.overall} if self.overall else self.categories


def compare(entries: Sequence[Entry], factors: Factors, pooled: Collection[str]) -> tuple[list[Comparison], list[str]]:
    """Return every comparison, with p-values corrected for their number, and warnings about unpaired runs."""
    pairs: defaultdict[tuple[str, ...], list[tuple[Entry, Entry]]] = defaultdict(list)
    confounded = {}
    for first, second in combinations(entries, 2):
        differing = _differing(first, second, factors)
        if _OTHER_QUESTIONS.isdisjoint(differing) and len(differing) == 1:
            sides = (factors.label(entry.levels, without=pooled) for entry in (first, second))
            pairs[differing[0], *sides].append((first, second))
        elif _OTHER_QUESTIONS.isdisjoint(differing):
            confounded[first, second] = differing
    by_factor = sorted(pairs, key=lambda key: factors.varying.index(key[0]))
    every = [Comparison(key[0], pairs[key], factors, pooled) for key in by_factor]

    tests = [difference for each in every for difference in each.tested.values()]
    for difference, p_value in zip(tests, holm([each.uncorrected_p_value for each in tests]), strict=True):
        difference.p_value = p_value
    for each in every:
        each.p_value = each.overall.p_value if each.overall else None

    unpaired = first_few([each.label for each in every if each.warnings and not each.tested], 2, "; ")
    warnings = [f"Not compared, since under half of the questions can be paired: {unpaired}."] if unpaired else []
    mentioned = {entry for runs in pairs.values() for pair in runs for entry in pair}
    for (first, second), differing in confounded.items():
        if not {first, second} <= mentioned:
            mentioned |= {first, second}
            reason = f"they differ in {listed(differing)}"
            warnings.append(f"({first.label}) and ({second.label}) are not compared: {reason}.")
    return [each for each in every if each.tested], warnings


def _differing(first: Entry, second: Entry, factors: Factors) -> list[str]:
    """List the factors in which two runs differ, without the differences that only follow from another."""
    one, other = first.levels, second.levels
    found = [name for name in factors.varying if name in one and name in other and one[name] != other[name]]
    infos = first.info, second.info
    same_data = first.summary.trimmed is second.summary.trimmed is False
    follows = {
        # No recipe suits two modes, and `guided` suits only the models that were tuned for it.
        "recipe": "mode" in found or ("model" in found and "guided" in (one["recipe"], other["recipe"])),
        # Zero-shot at a budget that trimmed nothing has the same data as programs on the whole feed.
        "budget": "mode" in found and same_data and not all(info.settings.budget for info in infos),
        # One model may be given a different --name in each run.
        "model": len(found) > 1 and len({(info.settings.model, info.model_title) for info in infos}) == 1,
    }
    return [name for name in found if not follows.get(name)]


def _paired(
    factor: str, runs: Sequence[tuple[Entry, Entry]]
) -> tuple[list[tuple[ResultSummary, ResultSummary]], dict[str, int]]:
    """Pair the results of each two runs, and count those that cannot be paired by their reason."""
    named = [(a, second.by_id[a.id]) for first, second in runs for a in first.results if a.id in second.by_id]
    asked = [(a, b) for a, b in named if a.asked == b.asked]
    alike = [(a, b) for a, b in asked if a.expected == b.expected or factor in _CHANGES_ANSWERS]
    scored = [(a, b) for a, b in alike if a.scored and b.scored]
    read = [(a, b) for a, b in scored if "too-long" not in (a.outcome, b.outcome)]
    return read, {
        "in only one run": sum(len(entry.results) for pair in runs for entry in pair) - 2 * len(named),
        "with the same id but another text": len(named) - len(asked),
        "with different expected answers": len(asked) - len(alike),
        "with an API error or no label": len(alike) - len(scored),
        "with a prompt too long for the model": len(scored) - len(read),
    }
