"""Count the kinds of mistake: wrong answers without a warning, traps, and position bias."""

from collections import Counter
from collections.abc import Sequence

from gtfsbench.report.scores.result_summary import ResultSummary
from gtfsbench.report.scores.score import Score, grouped


def count_warnings(results: Sequence[ResultSummary]) -> dict[str, int]:
    """Count right and wrong answers, with and without warnings. The first five add up to the scored results."""
    declined = [result for result in results if result.scored and result.declined]
    answered = [result for result in results if result.scored and not result.declined]
    right = [result.warned for result in answered if result.correct]
    wrong = [result.warned for result in answered if result.outcome == "wrong"]
    return {
        "right": len(right),
        "wrong_with_warning": wrong.count(True),
        "wrong_without_warning": wrong.count(False),
        "declined": len(declined),
        "no_answer": len(answered) - len(right) - len(wrong),
        "right_with_warning": right.count(True),
        "declined_rightly": sum(result.correct for result in declined),
    }


def count_traps(results: Sequence[ResultSummary]) -> dict[str, dict[str, int]]:
    """Count the questions that have each trap, and how many of their answers are right or fell into it."""
    cases = [(name, result.correct, fell) for result in results if result.scored for name, fell in result.traps]
    return {
        name: {"total": len(some), "correct": sum(case[1] for case in some), "fell_in": sum(case[2] for case in some)}
        for name, some in grouped(cases, lambda case: case[0]).items()
    }


class Position(Score):
    """The rotated questions whose right option stands at one place, and how often that place was chosen in all."""

    def __init__(self, results: Sequence[ResultSummary], chosen: int) -> None:
        super().__init__(results)
        self.chosen = chosen


def positions(results: Sequence[ResultSummary]) -> dict[str, Position]:
    """Measure position bias on the rotated questions, since only they have their answer at every position."""
    sources = {result.cluster for result in results if result.kind == "rotation"}
    rotated = [r for r in results if r.cluster in sources and r.kind in ("original", "rotation") and r.right]
    chosen = Counter(result.chosen for result in rotated if result.chosen)
    right = grouped(rotated, lambda result: result.right if result.scored else None)
    labels = sorted({*right, *chosen}, key=lambda label: (len(label), label))
    return {label: Position(right.get(label, []), chosen[label]) for label in labels}
