import csv

import openpyxl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from same_questions import same

from gtfsbench.errors import InputError
from gtfsbench.sets.catalogue import open_set
from gtfsbench.sets.files import append_question, read_questions, write_questions
from gtfsbench.sets.question import Question

SUFFIXES = ("jsonl", "csv", "xlsx")
AWKWARD = ["007", "192", "=1+1", "-5", "@a", " x ", "8:05", "null", "TRUE", "[1]", '"q"', 'json:"x"', "json:1", "#N/A"]
AWKWARD += ["a\r\nb", "_x000D_", "1,234", '5" ,', 'say "x" \nthen', "\xa0é", "1E+05", ""]
AWKWARD += ["Yes", "1, 2", "A or B", "5 km", "9%", "e\u0301", "\u200bx", "many\n" * 300 + "lines"]
texts = st.sampled_from(AWKWARD) | st.text(max_size=6)
scalars = texts | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
open_questions = st.builds(
    Question,
    id=st.just(""),
    question=texts.filter(str.strip),
    answer=scalars | st.just(45306) | st.lists(scalars, max_size=3),
    type=st.sampled_from([None, "text"]),
    alternatives=st.lists(scalars, max_size=2),
    tolerance=st.none() | st.floats(0, 10),
    cue=st.none() | texts.filter(bool),
)
closed_questions = st.builds(
    Question,
    id=st.just(""),
    question=st.just("Which?"),
    options=st.fixed_dictionaries({"a": texts, "b": texts}, optional={"c": texts}),
    answer=st.sampled_from(["a", "b", ["a"], ["a", "b"]]),
)


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(phases=[Phase.generate])  # shrinking through files takes minutes
@given(st.lists(open_questions | closed_questions, min_size=1, max_size=8))
def test_written_questions_read_back_the_same(tmp_path, suffix, questions):
    questions = [question.model_copy(update={"id": f"00{number}"}) for number, question in enumerate(questions)]
    write_questions(questions, tmp_path / f"a.{suffix}")
    assert same(read_questions(tmp_path / f"a.{suffix}"), questions)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_text_survives_in_every_place(tmp_path, suffix):
    questions = [Question(id=f"{text}!", question=f"{text}?", answer=text, cue=text or None) for text in AWKWARD]
    questions.append(Question(id="n", question="Which date has how many calls?", answer=45306))
    write_questions(questions, tmp_path / f"a.{suffix}")
    assert same(read_questions(tmp_path / f"a.{suffix}"), questions)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", ["gtfs-retrieval", "gtfs-understanding", "stbench/DD", "stbench/TP"])
def test_official_sets_read_back_the_same(data, tmp_path, name, suffix):
    questions = open_set(name).questions[:330]
    write_questions(questions, tmp_path / f"a.{suffix}")
    assert same(read_questions(tmp_path / f"a.{suffix}"), questions)


def test_no_cell_is_a_formula(tmp_path):
    texts = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1"]
    questions = [Question(id=text, category=text, question=text, answer=text) for text in texts]
    questions += [Question(id=f"m{text}", question="?", options={"a": text, "b": "x"}, answer="a") for text in texts]
    write_questions(questions, tmp_path / "a.csv")
    write_questions(questions, tmp_path / "a.xlsx")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@\t\r"))]
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}


def test_a_workbook_shows_each_answer_as_it_is(tmp_path):
    answers = [3, "3", "007", "A or B", "Yes", "8:05", "=1", " x ", "#N/A", 45306]
    questions = [
        Question(id=f"{number}{kind}", question="Which date?", answer=answer, type=kind)
        for number, answer in enumerate(answers)
        for kind in (None, "text")
    ]
    questions.append(Question(id="f", question="How far?", answer=21.5, tolerance=1e-6))
    questions.append(Question(id="m", question="Which?", options={"1": "4", "3": "=5"}, answer="3"))
    write_questions(questions, tmp_path / "a.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.values
    assert [row[header.index("answer")] for row in rows] == [question.answer for question in questions]
    assert not [cell for row in rows for cell in row if "json:" in str(cell)]
    assert same(read_questions(tmp_path / "a.xlsx"), questions)


@pytest.mark.parametrize("suffix", SUFFIXES[:2])
def test_appending_starts_a_file_and_keeps_ids_apart(tmp_path, suffix):
    path = tmp_path / f"kept.{suffix}"
    question = Question(id="q1", question="How many?", answer=4)
    added = [append_question(question, path), append_question(question.model_copy(update={"tolerance": 1.0}), path)]
    assert [each.id for each in added] == ["q1", "q2"]
    assert read_questions(path) == added


def test_appending_keeps_what_a_person_wrote(tmp_path):
    question = Question(id="new", question="How many?", answer=4)
    line = '{"question":"Old?", "answer":1, "note":"mine"}'
    (tmp_path / "a.jsonl").write_text(line, encoding="utf-8")
    append_question(question, tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").read_text(encoding="utf-8").splitlines()[0] == line
    assert len(read_questions(tmp_path / "a.jsonl")) == 2

    (tmp_path / "set.csv").write_bytes(b"question,answer,note\nOld?,1,mine\n")
    with pytest.raises(InputError, match="losing its layout"):
        append_question(question, tmp_path / "set.csv")
