"""Runs against each other: which of them can be compared, their paired differences, and each model's best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from gtfsbench.record import Record
from gtfsbench.report.error_counts import ErrorCounts
from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.score import Breakdown, Score, grouped, in_order
from gtfsbench.report.scores.stats import Interval, clusters, difference_interval
from gtfsbench.report.summary import Summary
from gtfsbench.runs.folder import Run
from gtfsbench.sets.catalogue import needs_feed

_ALL_PAIRS_UP_TO = 4


@dataclass(frozen=True, eq=False)
class Entry:
    """A run in a report."""

    key: str  # A, B, C...
    label: str
    run: Run
    results: Sequence[ResultSummary]
    summary: Summary
    errors: ErrorCounts | None

    @cached_property
    def by_id(self) -> dict[str, ResultSummary]:
        """Its results, by id."""
        return {result.id: result for result in self.results}

    @property
    def gradings(self) -> dict[str, Breakdown]:
        """Its scores under other gradings, the annotators' included."""
        return self.summary.gradings | (self.errors.views() if self.errors else {})

    @property
    def views(self) -> dict[str, Breakdown]:
        """Its other gradings, and the scores of its parts."""
        return self.gradings | self.summary.parts

    @property
    def model(self) -> tuple[str, str | None]:
        """Equal for runs of the same model."""
        return self.run.info.settings.model, self.run.info.fingerprints.get("model")


class Difference(Record):
    """Two runs' results on the same questions."""

    count: int
    both: int  # right
    neither: int
    gained: int  # only the second run is right
    lost: int  # only the first is
    difference: float  # the second's accuracy, less the first's
    interval: Interval
    consistency: float  # the share on which both are right or both are wrong


class Pair(Record):
    """The comparison of two runs, which are named by their keys."""

    first: str
    second: str
    warnings: list[str]
    overall: Difference | None
    categories: dict[str, Difference]
    gained: list[str]
    lost: list[str]


class Winner(Record):
    """The run with the best score."""

    runs: list[str]  # several, if they tie
    score: Score


class Best(Record):
    """The best of one model's finished runs with the same questions, answers and seed."""

    runs: list[str]
    overall: Winner | None
    categories: dict[str, Winner]
    types: dict[str, Winner]
    potential: float | None  # the accuracy if each category had its best run


def related(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Groups of runs that have questions in common."""
    groups: list[list[Entry]] = []
    for entry in entries:
        near = [group for group in groups if any(_overlap(entry, other) for other in group)]
        merged = sorted([entry, *(other for group in near for other in group)], key=entries.index)
        groups = [*(group for group in groups if group not in near), merged]
    return sorted(groups, key=lambda group: entries.index(group[0]))


def pairs(group: Sequence[Entry]) -> list[Pair]:
    """Compare every two runs. Of many, compare each with the first, and with the first of its own model."""
    firsts = {entry.model: entry for entry in reversed(group)}
    return [
        compare(first, second)
        for first, second in combinations(group, 2)
        if len(group) <= _ALL_PAIRS_UP_TO or first in (group[0], firsts[second.model])
    ]


def compare(first: Entry, second: Entry) -> Pair:
    """Compare two runs on the questions that both were scored on, with the same text and the same expected answer."""
    named = [(result, second.by_id[result.id]) for result in first.results if result.id in second.by_id]
    asked = [(one, other) for one, other in named if one.asked == other.asked]
    alike = [(one, other) for one, other in asked if one.expected == other.expected]
    paired = [(one, other) for one, other in alike if one.scored and other.scored]
    left_out = {
        f"only in {first.key}": len(first.results) - len(named),
        f"only in {second.key}": len(second.results) - len(named),
        "with the same id but another text": len(named) - len(asked),
        "with different expected answers": len(asked) - len(alike),
        "with an API error or no label": len(alike) - len(paired),
    }
    warnings = []
    if feeds_differ([first, second]):
        warnings.append(f"{first.key} and {second.key} were run on different feeds, or on different parts of one.")
    if reasons := [f"{count:,} {reason}" for reason, count in left_out.items() if count]:
        basis = f"{first.key} and {second.key} are compared on {len(paired):,} of their questions."
        warnings.append(f"{basis} Left out: {'; '.join(reasons)}.")
    return Pair(
        first=first.key,
        second=second.key,
        warnings=warnings,
        overall=_difference(paired) if paired and first.summary.has_overall else None,
        categories={name: _difference(some) for name, some in grouped(paired, lambda two: two[0].category).items()},
        gained=[one.id for one, other in paired if other.correct > one.correct],
        lost=[one.id for one, other in paired if other.correct < one.correct],
    )


def feeds_differ(entries: Sequence[Entry]) -> bool:
    """Whether the runs saw different data. Zero-shot's copy of a feed that lost no rows counts as that feed."""
    infos = [entry.run.info for entry in entries]
    if len({(info.settings.set, info.settings.feed, info.fingerprints.get("answers")) for info in infos}) == 1:
        infos = [info for info in infos if info.settings.mode != "zs" or info.answers_recomputed is not False]
    return len({info.fingerprints.get("feed") for info in infos}) > 1


def best_runs(group: Sequence[Entry]) -> list[Best]:
    """For each model with several comparable runs, the best of them. Another seed is no rival recipe."""

    def contest(entry: Entry) -> str | None:
        summary, prints, seed = entry.summary, entry.run.info.fingerprints, entry.run.info.settings.seed
        # A run that missed some questions could win by having missed the hard ones.
        fit = summary.complete and summary.scored == summary.total and not summary.is_baseline
        return repr((entry.model, prints.get("questions"), prints.get("answers"), seed)) if fit else None

    return [_best(rivals) for rivals in grouped(group, contest).values() if len(rivals) > 1]


def _best(rivals: Sequence[Entry]) -> Best:
    def each(scores: dict[str, dict[str, Score]]) -> dict[str, Winner]:
        names = in_order(name for some in scores.values() for name in some)
        return {name: _winner({key: some[name] for key, some in scores.items() if name in some}) for name in names}

    sample = rivals[0].summary
    categories = each({entry.key: entry.summary.categories for entry in rivals})
    overall = _winner({entry.key: entry.summary for entry in rivals}) if sample.has_overall else None
    return Best(
        runs=[entry.key for entry in rivals],
        overall=overall,
        categories=categories,
        types=each({entry.key: entry.summary.tags.get("type", {}) for entry in rivals}),
        potential=sum(won.score.correct for won in categories.values()) / sample.scored if overall else None,
    )


def _winner(scores: dict[str, Score]) -> Winner:
    def merit(score: Score) -> tuple[float, float]:
        """Coverage comes before the mean, which a run could lower by predicting only the easy rows."""
        if lead := score.lead:
            return lead[1].coverage, -(lead[1].mean or 0)
        return score.accuracy or 0, 0

    best = max(scores.values(), key=merit)
    return Winner(runs=[key for key, score in scores.items() if merit(score) == merit(best)], score=best)


def _difference(paired: Sequence[tuple[ResultSummary, ResultSummary]]) -> Difference:
    changes = [other.correct - one.correct for one, other in paired]
    gained, lost, both = changes.count(1), changes.count(-1), sum(a.correct and b.correct for a, b in paired)
    return Difference(
        count=len(paired),
        both=both,
        neither=changes.count(0) - both,
        gained=gained,
        lost=lost,
        difference=(gained - lost) / len(paired),
        interval=difference_interval(clusters(zip((one.cluster for one, _ in paired), changes, strict=True))),
        consistency=changes.count(0) / len(paired),
    )


def _overlap(one: Entry, other: Entry) -> bool:
    first, second = one.run.info.settings, other.run.info.settings
    # Two feeds may both get "How many routes are there?" under one id, but that is not the same question.
    if needs_feed(first.set) and first.feed != second.feed and feeds_differ([one, other]):
        return False
    same = one.run.info.fingerprints.get("questions") == other.run.info.fingerprints.get("questions")
    return same or any(
        result.id in other.by_id and other.by_id[result.id].asked == result.asked for result in one.results
    )
