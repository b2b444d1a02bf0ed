"""What annotation adds to a run's figures: its errors by category, and its score with overruled grades."""

from collections import Counter
from collections.abc import Sequence

from gtfsbench.annotation.agreement import Agreement
from gtfsbench.annotation.labels import Label, SuggestionScore, read_labels
from gtfsbench.record import Record
from gtfsbench.report.result_summary import Mark
from gtfsbench.report.summary import Breakdown, breakdown
from gtfsbench.runs.folder import Run
from gtfsbench.runs.shards import parts_of


class Overruled(Record):
    changed: int
    score: Breakdown


class Judged(Record):
    """What people hold and what a model holds are never added up without saying so."""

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
        named = {"overruled by people": self.by_people, "overruled, model-labelled": self.with_models}
        return {f"{name} ({each.changed:,} changed)": each.score for name, each in named.items() if each}


def judged(run: Run, marks: Sequence[Mark]) -> Judged | None:
    """None for a run that nobody has labelled. Suggestions are no labels."""
    parts = [read_labels(part) for part in parts_of(run)]
    labels = {id: label for part in parts for id, label in part.questions.items()}
    stale = sum(len(part.stale) for part in parts)
    if not (labels or stale):
        return None
    grades = {id: label.grade == "correct" for id, label in labels.items() if label.grade}
    peoples = {id: grade for id, grade in grades.items() if labels[id].by == "person"}
    failures = [mark.id for mark in marks if mark.scored and not grades.get(mark.id, mark.correct)]
    errors: dict[str, Counter[str]] = {}
    for label in filter(None, map(labels.get, failures)):
        if label.category:
            errors.setdefault(label.by, Counter())[label.category] += 1
    return Judged(
        labels=labels,
        failures=len(failures),
        errors={by: dict(errors[by].most_common()) for by in ("person", "model") if by in errors},
        by_people=_overruled(marks, peoples) if peoples else None,
        with_models=_overruled(marks, grades) if grades != peoples else None,
        stale=stale,
        disputed=sum(label.disputed for label in labels.values()),
        agreement=[each for part in parts for each in part.agreement],
        suggestions=[each for part in parts for each in part.suggestions],
    )


def _overruled(marks: Sequence[Mark], grades: dict[str, bool]) -> Overruled:
    regraded = [
        mark._replace(outcome="correct" if grades[mark.id] else "wrong") if mark.id in grades else mark
        for mark in marks
    ]
    return Overruled(
        changed=sum(old != new for old, new in zip(marks, regraded, strict=True)), score=breakdown(regraded)
    )
