"""Count a run's errors by category, and apply overruled grades."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gtfsbench.annotation.agreement import Agreement, agreements
from gtfsbench.annotation.labels import Labels, read_labels
from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.score import Breakdown
from gtfsbench.report.scores.stats import accuracy_interval, clusters
from gtfsbench.runs.annotations import read_sample
from gtfsbench.runs.folder import Run

LABELLED_BY = {"person": "labelled by people", "model": "model-labelled"}


class Overruled:
    """The score once overruled grades are applied."""

    def __init__(self, results: Sequence[ResultSummary], grades: Mapping[str, bool]) -> None:
        regraded = [result.regraded(grades.get(result.id)) for result in results]
        self.changed = sum(old is not new for old, new in zip(results, regraded, strict=True))
        self.score = Breakdown(regraded)


class ErrorCounts:
    """What annotators said of a run. People's labels and a model's are counted apart."""

    def __init__(self, run: Run, results: Sequence[ResultSummary], parts: Sequence[Labels]) -> None:
        self.labels = labels = {id: label for part in parts for id, label in part.questions.items()}
        grades = {id: label.grade == "correct" for id, label in labels.items() if label.grade}
        peoples = {id: grade for id, grade in grades.items() if labels[id].by == "person"}
        self.by_people = Overruled(results, peoples) if peoples else None
        self.with_models = Overruled(results, grades) if grades != peoples else None
        failures = [result for result in results if result.scored and not grades.get(result.id, result.correct)]
        self.failures = len(failures)

        # Once every failure has a label, the counts are exact, whether or not the work began with a sample.
        drawn, self.sample_is_current = (None, True) if all(r.id in labels for r in failures) else _drawn(run, results)
        counted = [result for result in failures if drawn is None or result.id in drawn]
        self.sample = len(counted) if len(counted) < len(failures) else None  # its size, with identical repeats
        self.outside_sample = sum(r.id in labels for r in failures) - sum(r.id in labels for r in counted)
        named: dict[str, list[tuple[str, str]]] = {}  # by kind of annotator: each failure's question and category
        for result in counted:
            if (label := labels.get(result.id)) and label.category:
                named.setdefault(label.by, []).append((result.question_id, label.category))
        self.errors = {
            by: dict(Counter(name for _, name in named[by]).most_common()) for by in LABELLED_BY if by in named
        }
        self.uncategorised = len(counted) - sum(map(len, named.values()))
        # The interval of each category's share. The repeats of a question are alike, so they form one cluster.
        self.intervals = {
            by: {name: accuracy_interval(clusters((id, its == name) for id, its in named[by])) for name in counts}
            for by, counts in self.errors.items()
            if self.sample
        }

        self.stale = sum(len(part.stale) for part in parts)
        self.disputed = sum(label.disputed for label in labels.values())
        self._ratings = [rating for part in parts for rating in part.ratings]
        self.agreement = agreements(self._ratings)
        self.suggestions = [each for part in parts for each in part.suggestions]

    def views(self) -> dict[str, Breakdown]:
        """Return the overruled scores, by name."""
        named = {"overruled by people": self.by_people, "overruled, model-labelled": self.with_models}
        where = " in a sample" if self.sample else ""
        return {f"{name} ({each.changed:,} changed{where})": each.score for name, each in named.items() if each}


def count_errors(run: Run, results: Sequence[ResultSummary]) -> ErrorCounts | None:
    """Count the labels of a run. Return None if it has none; suggestions are not labels."""
    parts = [read_labels(part) for part in run.parts]
    return ErrorCounts(run, results, parts) if any(part.questions or part.stale for part in parts) else None


def pooled_agreement(counted: Iterable[ErrorCounts]) -> list[Agreement]:
    """Compare each two annotators over several runs."""
    return agreements(rating for each in counted for rating in each._ratings)


def _drawn(run: Run, results: Sequence[ResultSummary]) -> tuple[set[str] | None, bool]:
    """Return the ids in the run's samples, if there are any, and whether those cover the run as it is now."""
    failed = {result.id for result in results if result.scored and not result.correct}
    samples = [read_sample(part.path, failed & {r.id for r in part.results(attempts=False)}) for part in run.parts]
    drawn = {id for sample in samples if sample for id in sample[0]} if any(samples) else None
    return drawn, all(sample and sample[1] for sample in samples)
