"""The figures of a run that asked each question several times."""

from collections import Counter
from collections.abc import Sequence
from math import comb
from statistics import fmean, stdev

from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.score import Score
from gtfsbench.report.scores.stats import accuracy_interval, clusters

_USUAL_K = (1, 2, 3, 5, 10, 20, 50, 100)
Tries = Sequence[ResultSummary]  # the repeats of one question, in order


class PassAtK:
    """The chance that at least one of k repeats is right, by the estimate of Chen et al. (2021)."""

    def __init__(self, k: int, questions: Sequence[Tries]) -> None:
        chances = [
            (tries[0].cluster, 1 - comb(sum(not each.correct for each in tries), k) / comb(len(tries), k))
            for tries in questions
        ]
        # pass@1 is the accuracy, and has its interval. For a larger k, a question counts as one trial at most.
        trials = chances if k > 1 else [(each.cluster, each.correct) for tries in questions for each in tries]
        self.value = fmean(chance for _, chance in chances)
        self.interval = accuracy_interval(clusters(trials))


class Repeats:
    """Figures over the questions that were scored in every repeat."""

    def __init__(self, questions: Sequence[Tries]) -> None:
        self.repeats, self.questions = len(questions[0]), len(questions)
        self.accuracies = [fmean(result.correct for result in repeat) for repeat in zip(*questions, strict=True)]
        self.mean, self.standard_deviation = fmean(self.accuracies), stdev(self.accuracies)
        self.pass_at = {k: PassAtK(k, questions) for k in (*_USUAL_K, self.repeats) if k <= self.repeats}
        self.majority = Score(list(map(_majority, questions)))


def _majority(tries: Tries) -> ResultSummary:
    """Return the first result with the commonest answer. A tie goes to the answer that came first."""
    votes = Counter(result.vote for result in tries if result.vote is not None)
    return max(tries, key=lambda result: 0 if result.vote is None else votes[result.vote])
