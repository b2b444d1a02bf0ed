"""Find each model's best recipe, overall and in each category."""

from collections.abc import Callable, Mapping, Sequence

from gtfsbench.report.entry import Entry
from gtfsbench.report.scores.score import Score, grouped
from gtfsbench.report.summary import Summary


class Winner:
    """The best of some scores, and the runs that have it."""

    def __init__(self, scores: Sequence[tuple[Entry, Score]]) -> None:
        self.score = max((score for _, score in scores), key=_merit)
        self.runs = [entry for entry, score in scores if _merit(score) == _merit(self.score)]


class Best:
    """The best of one model's finished runs with the same questions, answers and seed."""

    def __init__(self, runs: Sequence[Entry]) -> None:
        self.runs, first = runs, runs[0].summary
        self.overall = Winner([(entry, Score(entry.results)) for entry in runs]) if first.has_overall else None
        self.categories = _winners(runs, lambda summary: summary.categories)
        self.types = _winners(runs, lambda summary: summary.tags.get("type", {}))
        most = sum(won.score.correct for won in self.categories.values())
        self.potential = most / first.scored if self.overall else None  # if each category had its best run


def best_runs(entries: Sequence[Entry]) -> list[Best]:
    """Return the best runs of each model that has several on the same questions, answers and seed."""

    def contest(entry: Entry) -> str:
        settings, fingerprints = entry.info.settings, entry.info.fingerprints
        return repr([settings.model, *map(fingerprints.get, ("model", "questions", "answers")), settings.seed])

    # A run that missed some questions could win by having missed the hard ones.
    finished = [entry for entry in entries if entry.summary.complete and not entry.info.is_baseline]
    fit = [entry for entry in finished if 0 < entry.summary.scored == entry.summary.total]
    return [Best(runs) for runs in grouped(fit, contest).values() if len(runs) > 1]


def _winners(runs: Sequence[Entry], scores: Callable[[Summary], Mapping[str, Score]]) -> dict[str, Winner]:
    shared = [name for name in scores(runs[0].summary) if all(name in scores(entry.summary) for entry in runs)]
    return {name: Winner([(entry, scores(entry.summary)[name]) for entry in runs]) for name in shared}


def _merit(score: Score) -> tuple[float, float]:
    # Coverage comes before the mean, which a run could lower by predicting only the easy rows.
    if lead := score.lead:
        return lead[1].coverage, -(lead[1].mean or 0)
    return score.accuracy or 0, 0
