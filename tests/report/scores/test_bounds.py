import pytest
from reported import result, stored

from gtfsbench.report.summary import Summary


@pytest.mark.parametrize(
    ("answers", "constant", "floor"),
    [
        ([{"answer": 7}, {"answer": 7.0}, {"answer": "7"}, {"answer": 2}, {"answer": 2}], "7", 3),
        ([{"answer": "a"}, {"answer": "b"}, {"answer": "c", "alternatives": ["b"]}], '"b"', 2),
        ([{"answer": None, "answerable": False}] * 2 + [{"answer": None}], "decline", 2),
    ],
)
def test_the_floor_is_the_best_constant_answer(tmp_path, answers, constant, floor):
    bounds = Summary(stored(tmp_path, [result(f"q{at}", "-", each) for at, each in enumerate(answers)])).bounds
    assert (bounds.constant, bounds.floor, bounds.questions) == (constant, floor, len(answers))
