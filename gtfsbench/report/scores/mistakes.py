"""Count wrong answers with and without a warning, and the traps that a model fell into."""

from collections import Counter
from collections.abc import Sequence

from gtfsbench.record import Record
from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.score import in_order


class WarningCounts(Record):
    """Right and wrong answers, with and without warnings. The first five add up to the scored results."""

    right: int = 0
    wrong_with_warning: int = 0
    wrong_without_warning: int = 0
    declined: int = 0
    no_answer: int = 0  # the program failed, or the reply held none
    right_with_warning: int = 0  # of `right`
    declined_rightly: int = 0  # of `declined`: the feed holds no answer, so the outcome is `correct`


class Trap(Record):
    """The results of the questions that have one trap."""

    total: int
    correct: int
    fell_in: int  # the answer is that of the program that falls into it


def count_warnings(results: Sequence[ResultSummary]) -> WarningCounts:
    """Sort the scored results by whether they are right, and whether the asker was warned."""
    counts = Counter[str]()
    for result in (result for result in results if result.scored):
        if result.declined:
            counts.update(declined=1, declined_rightly=int(result.correct))
        elif result.correct:
            counts.update(right=1, right_with_warning=int(result.warned))
        elif result.outcome == "wrong":
            counts["wrong_with_warning" if result.warned else "wrong_without_warning"] += 1
        else:
            counts["no_answer"] += 1
    return WarningCounts(**counts)


def count_traps(results: Sequence[ResultSummary]) -> dict[str, Trap]:
    """Count the results for each trap that a scored question has."""
    cases = [(*trap, each.correct) for each in results if each.scored and each.traps for trap in each.traps.items()]
    total = Counter(name for name, _, _ in cases)
    correct = Counter(name for name, _, right in cases if right)
    fell_in = Counter(name for name, fell, _ in cases if fell)
    return {name: Trap(total=total[name], correct=correct[name], fell_in=fell_in[name]) for name in in_order(total)}
