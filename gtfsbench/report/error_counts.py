"""Count a run's errors by category, and apply overruled grades."""

from collections import Counter
from collections.abc import Sequence

from gtfsbench.annotation.agreement import Agreement
from gtfsbench.annotation.labels import Label, SuggestionScore, read_labels
from gtfsbench.record import Record
from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.score import Breakdown, breakdown
from gtfsbench.runs.folder import Run
from gtfsbench.runs.shards import parts_of


class Overruled(Record):
    """The score once overruled grades are applied."""

    changed: int
    score: Breakdown


class ErrorCounts(Record):
    """What annotators said of a run. People's labels and a model's are counted apart."""

    labels: dict[str, Label]
    failures: int  # once overruled grades are applied
    errors: dict[str, dict[str, int]]  # of those failures: by `person` or `model`, then by category
    by_people: Overruled | None
    with_models: Overruled | None  # by people's grades and models' together
    stale: int
    disputed: int
    agreement: list[Agreement]
    suggestions: list[SuggestionScore]

    def views(self) -> dict[str, Breakdown]:
        """The overruled scores, by name."""
        named = {"overruled by people": self.by_people, "overruled, model-labelled": self.with_models}
        return {f"{name} ({each.changed:,} changed)": each.score for name, each in named.items() if each}


def count_errors(run: Run, results: Sequence[ResultSummary]) -> ErrorCounts | None:
    """None for a run that nobody has labelled. Suggestions are no labels."""
    parts = [read_labels(part) for part in parts_of(run)]
    labels = {id: label for part in parts for id, label in part.questions.items()}
    stale = sum(len(part.stale) for part in parts)
    if not (labels or stale):
        return None
    grades = {id: label.grade == "correct" for id, label in labels.items() if label.grade}
    peoples = {id: grade for id, grade in grades.items() if labels[id].by == "person"}
    failures = [result.id for result in results if result.scored and not grades.get(result.id, result.correct)]
    errors: dict[str, Counter[str]] = {}
    for label in filter(None, map(labels.get, failures)):
        if label.category:
            errors.setdefault(label.by, Counter())[label.category] += 1
    return ErrorCounts(
        labels=labels,
        failures=len(failures),
        errors={by: dict(errors[by].most_common()) for by in ("person", "model") if by in errors},
        by_people=_overruled(results, peoples) if peoples else None,
        with_models=_overruled(results, grades) if grades != peoples else None,
        stale=stale,
        disputed=sum(label.disputed for label in labels.values()),
        agreement=[each for part in parts for each in part.agreement],
        suggestions=[each for part in parts for each in part.suggestions],
    )


def _overruled(results: Sequence[ResultSummary], grades: dict[str, bool]) -> Overruled:
    regraded = [
        result._replace(outcome="correct" if grades[result.id] else "wrong") if result.id in grades else result
        for result in results
    ]
    return Overruled(
        changed=sum(old != new for old, new in zip(results, regraded, strict=True)), score=breakdown(regraded)
    )
