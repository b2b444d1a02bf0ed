import pytest
from reported import result, stored

from gtfsbench.report.summary import summarise
from gtfsbench.sets.official.retrieval import read_retrieval


@pytest.mark.parametrize(
    ("answers", "constant", "floor"),
    [
        ([{"answer": 7}, {"answer": 7.0}, {"answer": "7"}, {"answer": 2}, {"answer": 2}], "7", 3),
        ([{"answer": "a"}, {"answer": "b"}, {"answer": "c", "alternatives": ["b"]}], '"b"', 2),
        ([{"answer": None, "answerable": False}] * 2 + [{"answer": None}], "decline", 2),
    ],
)
def test_the_floor_is_the_best_constant_answer(tmp_path, answers, constant, floor):
    bounds = summarise(stored(tmp_path, [result(f"q{at}", "-", each) for at, each in enumerate(answers)])).bounds
    assert (bounds.constant, bounds.floor, bounds.ceiling) == (constant, floor, len(answers))


@pytest.mark.parametrize(("gold", "ceilings"), [("audited", (88, 74)), ("published", (74, None))])
def test_the_papers_set_has_a_lower_ceiling_by_its_published_answers(data, tmp_path, gold, ceilings):
    questions = read_retrieval(audited=gold == "audited").questions
    some = [result(each.id, "-", dict(each), published_correct=each.published and False) for each in questions]
    bounds = summarise(stored(tmp_path, some, set="gtfs-retrieval", gold=gold)).bounds
    assert (bounds.ceiling, bounds.published_ceiling) == ceilings
    if gold == "audited":
        assert (bounds.constant, bounds.floor) == ("1", 10)
