import pytest

from gtfsbench.grading.compare import grade_rows
from gtfsbench.grading.verdict import Expected
from gtfsbench.locations import bundled
from gtfsbench.sets.official.retrieval import published_answer, read_checks, read_retrieval


@pytest.fixture(scope="module")
def questions(data):
    return {int(question.id.split("/")[1]): question for question in read_retrieval(audited=True).questions}


def accepts(expected, answer):
    rows = [[each] for each in answer] if isinstance(answer, list) else [[answer]]
    return grade_rows(expected, rows).outcome == "correct"


@pytest.mark.parametrize(
    ("question", "typed", "expected"),
    [
        ("Give the stop_id of the depot.", "17", Expected(answer="17")),
        ("How many stop_id are there?", "17", Expected(answer=17)),
        ("Give the stop_sequence of stop_id 5.", "17", Expected(answer=17)),
        ("Give the arrival_time of trip_id 5.", "90600", Expected(answer="25:10:00")),
        ("Give the stop_name.", "Elm & 5th", Expected(answer="Elm & 5th")),
        ("Give the trip_ids.", "11 & 12", Expected(answer=["11", "12"])),
        ("Give the trip_ids.", "[11 12]", Expected(answer=["11", "12"])),
        ("Give each stop_name.", "['Elm St'\n 'Oak']", Expected(answer=["Elm St", "Oak"])),
        ("Give the top route_id.", "1 or 2", Expected(answer="1", alternatives=("2", ["1", "2"]))),
        ("Give the mean.", "2.5", Expected(answer=2.5, tolerance=0.05)),
        ("Give the mean.", "2.75(3)", Expected(answer=2.75, tolerance=0.005, alternatives=(3,))),
    ],
)
def test_a_typed_answer_gets_a_type(question, typed, expected):
    assert published_answer(question, typed) == expected


def test_both_golds_keep_all_88(questions):
    published = read_retrieval(audited=False).questions
    assert list(questions) == list(range(1, 89))
    assert [question.category for question in published] == ["simple"] * 47 + ["complex"] * 41
    assert [question.answer for question in published] == [q.published.answer for q in questions.values()]
    assert (published[55].answer, questions[56].answer) == ("X9", "49B")
    assert (published[72].answer, questions[73].answer) == (3, 2)
    assert questions[61].answer is None
    assert [number for number, question in questions.items() if "shapes" in question.needs] == [20, 34]


def test_each_verdict_follows_from_the_answers(questions):
    checks = read_checks()
    for question in questions.values():
        published = (question.published.answer, *question.published.alternatives)
        # A row that puts the value beside its group is another layout, not another answer.
        audited = [answer for answer in (question.answer, *question.alternatives) if not str(answer).startswith("[[")]
        if not all(accepts(question, answer) for answer in published):
            verdict = "wrong"
        else:
            verdict = "confirmed" if all(accepts(question.published, answer) for answer in audited) else "ambiguous"
        assert checks[question.id].verdict == verdict, question.id


def test_the_audit_does_not_repeat_the_questions(questions):
    audit = bundled("questions", "audits", "gtfs-retrieval.toml").read_text(encoding="utf-8")
    assert not [question.id for question in questions.values() if question.question[8:-1] in audit]
