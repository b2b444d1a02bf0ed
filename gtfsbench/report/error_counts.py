"""Count a run's errors by category, and apply overruled grades."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pydantic import Field

from gtfsbench.annotation.agreement import Agreement, agreements
from gtfsbench.annotation.labels import Label, SuggestionScore, read_labels
from gtfsbench.record import Record
from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.score import Breakdown, breakdown
from gtfsbench.report.scores.stats import Interval, accuracy_interval, clusters
from gtfsbench.runs.annotations import read_sample
from gtfsbench.runs.folder import Run
from gtfsbench.runs.shards import JoinedRun, parts_of

LABELLED_BY = {"person": "labelled by people", "model": "model-labelled"}


class Overruled(Record):
    """The score once overruled grades are applied."""

    changed: int
    score: Breakdown


class Sample(Record):
    """The part of a run's failures that was drawn for labelling."""

    size: int  # once overruled grades are applied, and with every identical repeat
    left_out: int  # labelled failures outside the sample, which would bias its shares
    is_current: bool  # whether it was drawn from the failures that the run has now
    # The 95% interval of each category's share among the failures, laid out as `ErrorCounts.errors` is.
    intervals: dict[str, dict[str, Interval]]
    unseen: dict[str, Interval]  # the same for a category that the sample does not have


class ErrorCounts(Record):
    """What annotators said of a run. People's labels and a model's are counted apart."""

    labels: dict[str, Label]
    failures: int  # once overruled grades are applied
    errors: dict[str, dict[str, int]]  # of those failures, or of the sample: by `person` or `model`, then by category
    sample: Sample | None
    by_people: Overruled | None
    with_models: Overruled | None  # by people's grades and models' together
    stale: int
    disputed: int
    agreement: list[Agreement]
    suggestions: list[SuggestionScore]
    ratings: list[dict[str, str]] = Field(exclude=True)  # for each failure, each annotator's category

    def views(self) -> dict[str, Breakdown]:
        """Return the overruled scores, by name."""
        named = {"overruled by people": self.by_people, "overruled, model-labelled": self.with_models}
        where = " in a sample" if self.sample else ""
        return {f"{name} ({each.changed:,} changed{where})": each.score for name, each in named.items() if each}


def count_errors(run: Run, results: Sequence[ResultSummary]) -> ErrorCounts | None:
    """Count the labels of a run. Return None if it has none; suggestions are not labels."""
    parts = [read_labels(part) for part in parts_of(run)]
    labels = {id: label for part in parts for id, label in part.questions.items()}
    stale = sum(len(part.stale) for part in parts)
    if not (labels or stale):
        return None
    grades = {id: label.grade == "correct" for id, label in labels.items() if label.grade}
    peoples = {id: grade for id, grade in grades.items() if labels[id].by == "person"}
    failures = [result for result in results if result.scored and not grades.get(result.id, result.correct)]
    # Once every failure has a label, the counts are exact, whether or not the work began with a sample.
    drawn, is_current = (None, True) if all(each.id in labels for each in failures) else _drawn(run, results)
    counted = [result for result in failures if drawn is None or result.id in drawn]
    named = {by: _categories(counted, labels, by) for by in LABELLED_BY}
    named = {by: found for by, found in named.items() if found}
    errors = {by: dict(Counter(category for _, category in found).most_common()) for by, found in named.items()}
    sample = Sample(
        size=len(counted),
        left_out=sum(result.id in labels for result in failures) - sum(result.id in labels for result in counted),
        is_current=is_current,
        intervals={by: {name: _interval(named[by], name) for name in counts} for by, counts in errors.items()},
        unseen={by: _interval(found, None) for by, found in named.items()},
    )
    ratings = [rating for part in parts for rating in part.ratings]
    return ErrorCounts(
        labels=labels,
        failures=len(failures),
        errors=errors,
        sample=sample if len(counted) < len(failures) else None,
        by_people=_overruled(results, peoples) if peoples else None,
        with_models=_overruled(results, grades) if grades != peoples else None,
        stale=stale,
        disputed=sum(label.disputed for label in labels.values()),
        agreement=agreements(ratings),
        suggestions=[each for part in parts for each in part.suggestions],
        ratings=ratings,
    )


def _drawn(run: Run, results: Sequence[ResultSummary]) -> tuple[set[str] | None, bool]:
    """Return the ids in the run's samples, if there are any, and whether those cover the run as it is now."""
    failed, samples = {result.id for result in results if result.scored and not result.correct}, []
    for part in parts_of(run):
        own = {result.id for result in part.results(attempts=False)} if isinstance(run, JoinedRun) else failed
        samples.append(read_sample(part.path, failed & own))
    drawn = {id for sample in samples if sample for id in sample[0]} if any(samples) else None
    return drawn, all(sample and sample[1] for sample in samples)


def _categories(results: Sequence[ResultSummary], labels: Mapping[str, Label], by: str) -> list[tuple[str, str]]:
    """Return the question and the category of each result that this kind of annotator has put in a category."""
    labelled = ((result.question_id, labels[result.id]) for result in results if result.id in labels)
    return [(question, label.category) for question, label in labelled if label.category and label.by == by]


def _interval(named: Sequence[tuple[str, str]], category: str | None) -> Interval:
    """Return the interval of a category's share. The repeats of a question are alike, so they form one cluster."""
    return accuracy_interval(clusters((question, name == category) for question, name in named))


def _overruled(results: Sequence[ResultSummary], grades: dict[str, bool]) -> Overruled:
    regraded = [
        result._replace(outcome="correct" if grades[result.id] else "wrong") if result.id in grades else result
        for result in results
    ]
    return Overruled(
        changed=sum(old != new for old, new in zip(results, regraded, strict=True)), score=breakdown(regraded)
    )
