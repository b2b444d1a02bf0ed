"""The figures of a run that asked each question several times."""

from collections import Counter
from collections.abc import Sequence
from math import comb
from statistics import fmean, stdev

from gtfsbench.record import Record
from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.score import Score, grouped, score
from gtfsbench.report.scores.stats import Interval, accuracy_interval, clusters

_USUAL_K = (2, 3, 5, 10, 20, 50, 100)


class PassAtK(Record):
    """The chance that at least one of k repeats is right."""

    value: float
    interval: Interval


class Repeats(Record):
    """Figures over the questions that were scored in every repeat."""

    repeats: int
    questions: int
    accuracies: list[float]  # of each repeat
    mean: float
    standard_deviation: float  # of `accuracies`
    pass_at: dict[int, PassAtK]
    majority: Score


def summarise_repeats(results: Sequence[ResultSummary], repeats: int) -> Repeats | None:
    """Summarise two or more repeats, if some question was scored in all of them. `results` are in order of repeat."""
    if repeats < 2:
        return None
    by_question = grouped(results, lambda result: result.question_id if result.scored else None)
    questions = [each for each in by_question.values() if len(each) == repeats]
    if not questions:
        return None
    accuracies = [fmean(result.correct for result in repeat) for repeat in zip(*questions, strict=True)]
    return Repeats(
        repeats=repeats,
        questions=len(questions),
        accuracies=accuracies,
        mean=fmean(accuracies),
        standard_deviation=stdev(accuracies),
        pass_at={k: _pass_at(k, questions) for k in (1, *(k for k in _USUAL_K if k < repeats), repeats)},
        majority=score(list(map(_majority, questions))),
    )


def _pass_at(k: int, questions: Sequence[Sequence[ResultSummary]]) -> PassAtK:
    """Estimate pass@k as Chen et al. (2021) do: the share of all choices of k repeats that hold a right one."""
    chances = [
        (tries[0].cluster, 1 - comb(sum(not each.correct for each in tries), k) / comb(len(tries), k))
        for tries in questions
    ]
    # pass@1 is the accuracy, and has its interval. For a larger k, a question counts as one trial at most.
    trials = chances if k > 1 else [(each.cluster, each.correct) for tries in questions for each in tries]
    return PassAtK(value=fmean(chance for _, chance in chances), interval=accuracy_interval(clusters(trials)))


def _majority(tries: Sequence[ResultSummary]) -> ResultSummary:
    """Return the first result with the commonest answer. A tie goes to the answer that came first."""
    votes = Counter(result.vote for result in tries if result.vote is not None)
    return max(tries, key=lambda result: 0 if result.vote is None else votes[result.vote])
