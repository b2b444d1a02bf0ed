from itertools import combinations

import numpy as np
import pytest
from reported import repeated, result, stored

from gtfsbench.report.scores.stats import accuracy_interval
from gtfsbench.report.summary import Summary


def test_the_figures_agree_with_plain_counting(tmp_path):
    signs = {"q1": "++++", "q2": "+a+b", "q3": "aa+?", "q4": "????", "q5": "???+", "q6": "a+b+"}
    summary = Summary(stored(tmp_path, repeated(signs | {"unfinished": "++", "failed": "+++!"})[::-1], repeats=4))
    right = np.array([[sign == "+" for sign in each] for each in signs.values()])
    repeats = summary.repeats
    assert (repeats.questions, repeats.accuracies) == (6, pytest.approx(right.mean(axis=0)))
    assert (repeats.mean, repeats.standard_deviation) == pytest.approx((right.mean(), right.mean(axis=0).std(ddof=1)))
    for k in range(1, 5):
        chances = [right[:, some].any(axis=1).mean() for some in combinations(range(4), k)]
        assert repeats.pass_at[k].value == pytest.approx(np.mean(chances))
    assert (repeats.majority.correct, repeats.majority.scored) == (4, 6)


def test_repeating_the_same_replies_does_not_narrow_the_interval(tmp_path):
    signs = {f"q{number}": "+a"[number % 2] * 10 for number in range(40)}
    summary = Summary(stored(tmp_path, repeated(signs), repeats=10))
    assert summary.interval == pytest.approx(summary.repeats.pass_at[1].interval)
    assert summary.interval == pytest.approx(accuracy_interval([(1, 1), (1, 0)] * 20), abs=0.005)


@pytest.mark.parametrize(
    ("answers", "wins"),
    [
        ([("-", 5), ("+", "X9"), ("+", "x9")], True),
        ([("+", 1), ("-", ["a", "b"]), ("-", ["b", "a"])], False),
        ([("+", 1), ("-", 2), ("-", "2.0")], False),
        ([("-", 6540003612020), ("-", 6540003612021), ("+", 1), ("+", 1)], True),
        ([("-", 5), ("+", "R1"), ("+", "Harbour Line")], False),  # the vote cannot know that both are right
    ],
)
def test_a_vote_goes_by_the_answers_alone(tmp_path, answers, wins):
    some = [
        result("q", sign, answer=answer).model_copy(update={"id": f"q#{repeat}", "repeat": repeat})
        for repeat, (sign, answer) in enumerate(answers, 1)
    ]
    assert Summary(stored(tmp_path, some, repeats=len(some))).repeats.majority.correct == wins
