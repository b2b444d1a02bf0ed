"""Find each model's best recipe, overall and in each category."""

from collections.abc import Sequence

from gtfsbench.record import Record
from gtfsbench.report.entry import Entry
from gtfsbench.report.scores.score import Score, grouped, in_order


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


def best_runs(entries: Sequence[Entry]) -> list[Best]:
    """Return the best runs of each model that has several on the same questions, answers and seed."""

    def contest(entry: Entry) -> str | None:
        summary, prints, seed = entry.summary, entry.run.info.fingerprints, entry.run.info.settings.seed
        # A run that missed some questions could win by having missed the hard ones.
        fit = summary.complete and summary.scored == summary.total and not summary.is_baseline
        return (
            repr([entry.run.info.settings.model, *map(prints.get, ("model", "questions", "answers")), seed])
            if fit
            else None
        )

    return [_best(rivals) for rivals in grouped(entries, contest).values() if len(rivals) > 1]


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
        # Coverage comes before the mean, which a run could lower by predicting only the easy rows.
        if lead := score.lead:
            return lead[1].coverage, -(lead[1].mean or 0)
        return score.accuracy or 0, 0

    best = max(scores.values(), key=merit)
    return Winner(runs=[key for key, score in scores.items() if merit(score) == merit(best)], score=best)
