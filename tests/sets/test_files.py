import datetime as dt
import json

import openpyxl
import pytest
from same_questions import same

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.grading.compare import is_answer
from gtfsbench.sets.files import read_questions, write_questions

CLEAN = 'id,question,answer\n007,"Where, exactly?",Café\nq2,How far?,1234.5\nq3,Until?,25:10:00\nq4,From?,2024-01-15\n'


@pytest.fixture
def read(tmp_path):
    def run(content, name="set.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_questions(tmp_path / name)

    return run


@pytest.mark.parametrize(
    ("cell", "answer"),
    [
        ("4", 4),
        ("-87.66", -87.66),
        ("１６１", 161),
        ('"1,234.5"', 1234.5),
        ("007", "007"),
        ("1E5", "1E5"),
        ("NA", "NA"),
        ("12345678901234567890", "12345678901234567890"),
        ('"""192"""', "192"),
        ("25:10:00", "25:10:00"),
        ("8:05", "08:05:00"),
        ("12:05 AM", "00:05:00"),
        ("8:05:00 PM", "20:05:00"),
        ("1/15/2024", "2024-01-15"),
        ("05.03.2024", "2024-03-05"),
        ("15-Jan-24", "2024-01-15"),
        ("2024-01-15 00:00:00", "2024-01-15"),
        ("TRUE", True),
        ("null", None),
        ('"[""007"", 7]"', ["007", 7]),
        ("[Express] Airport", "[Express] Airport"),
    ],
)
def test_an_answer_cell_has_its_plain_meaning(read, cell, answer):
    assert repr(read(f"question,answer\nWhat?,{cell}\n")[0].answer) == repr(answer)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n") + ",,,,\n\n",
        CLEAN.replace("How far", "How\xa0far"),
        f"```csv\n{CLEAN}```\n",
        'Our "new questions\n\n' + CLEAN.replace("id,question,answer", " ID , Question,ANSWER"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("; ", ", ").replace("1234.5", "1.234,5"),
        CLEAN.replace(",", "\t").replace("\t ", ", ").replace("2024-01-15", "2024/01/15"),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(read, saved):
    assert same(read(saved), read(CLEAN))
    assert [question.id for question in read(saved)] == ["007", "q2", "q3", "q4"]


@pytest.mark.parametrize(
    ("question", "answer", "encoding"),
    [("Jak się nazywa przystanek za Łódź Żabieniec?", "Świętokrzyska", "1250"), ("東京駅の次は?", "神田", "932")],
)
def test_a_sheet_in_an_older_encoding_is_read_and_the_encoding_is_named(read, capsys, question, answer, encoding):
    (found,) = read(f"question;answer\r\n{question};{answer}\r\n".encode(f"cp{encoding}"))
    assert (found.question, found.answer) == (question, answer)
    assert encoding in capsys.readouterr().err


def test_json_may_be_lines_an_array_or_indented(read):
    records = [{"question": "How many?", "answer": 4}, {"id": 7, "question": "Which?", "answer": "007"}]
    lines = read("\ufeff" + "\r\n\r\n".join(map(json.dumps, records)), "a.jsonl")
    assert [(question.id, question.answer) for question in lines] == [("q1", 4), ("7", "007")]
    assert same(read(json.dumps(records, indent=2), "a.json"), lines)


def test_what_excel_converted_is_read_as_it_was_typed(tmp_path):
    typed = [
        (dt.datetime(2024, 3, 5), "d/m/yyyy", "2024-03-05"),
        (dt.time(8, 5), "h:mm", "08:05:00"),
        (90_600 / 86_400, "[h]:mm:ss", "25:10:00"),
        (90_600 / 86_400, "h:mm:ss", "25:10:00"),
        (7, "000", "007"),
        (6550025444020, "0.00E+00", 6550025444020),
        (0.1 + 0.2, "General", 0.3),
        (False, "General", False),
    ]
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on this workbook"])
    sheet = workbook.create_sheet("Questions")
    sheet.append(["Question", "Answer"])
    for value, form, _ in typed:
        sheet.append(["What?", value])
        sheet.cell(sheet.max_row, 2).number_format = form
    workbook.save(tmp_path / "a.xlsx")
    assert [question.answer for question in read_questions(tmp_path / "a.xlsx")] == [want for *_, want in typed]

    sheet.append(["What?", 12345678901234567890])
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"line 10: .* cut short"):
        read_questions(tmp_path / "a.xlsx")


def test_options_come_from_columns_and_answers_may_name_them_in_any_way(read):
    rows = ["1,3,007,B", "x,y,,(a)", "x,y,z,z", 'x,y,z,"a, c"']
    questions = read("question,Option b,Option a,Option c,answer\n" + "".join(f"Which?,{row}\n" for row in rows))
    assert list(questions[0].options.items()) == [("a", "3"), ("b", "1"), ("c", "007")]
    assert list(questions[1].options) == ["a", "b"]
    assert [question.answer for question in questions] == ["b", "a", "c", ["a", "c"]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,What?,03/05/2024", "2024-03-05 or 2024-05-03"),
        ('b,What?,"1,234"', "decimal mark or a thousands mark"),
        ('b,What?,"12,5"', "one number or several"),
        ("b,How many stops?,about 12", "not one exact number"),
        ("b,How long?,10-15 minutes", "not one exact number"),
        ("b,How many hours?,54 minutes", "not in the unit"),
        ("b,What?,(87.6)", "not a plain number"),
        ("b,What?,6.55003E+12", "cut short"),
        ("b,What is the last date?,45306", "turned into a number"),
        ("b,From which day?,45306", "turned into a number"),
        ("b,What?,#N/A", "spreadsheet error"),
        ("b,What?,[007]", "not a JSON list"),
        ("b,What?,", "'answer' is missing"),
        ("b,,4", "'question' is missing"),
        (",Total,4", "row of totals"),
        ("b,Where, exactly?,4", "more cells than columns"),
        ('b,"What?,4\nc,Next?,5', "quote is never closed"),
        ("a,What?,4", "also used on line 2"),
    ],
)
def test_a_bad_row_is_named_by_its_line(read, row, cause):
    with pytest.raises(InputError, match=rf"set\.csv, line 4: .*{cause}"):
        read(f'id,question,answer\na,"Two\nlines?",1\n{row}\n')


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ('"answer": }', "not valid JSON"),
        ('"answer": NaN}', "not a finite number"),
        ('"answer": 1, "answer": 2}', "twice"),
        ('"answer": {"a": 1}}', "a list of rows"),
        ('"answer": "31/01/2024"}', "YYYY-MM-DD"),
        ('"answer": 1, "tolerence": 2}', "Rename it 'tolerance'"),
        ('"answer": 1, "tolerance": -2}', "'tolerance'"),
        ('"answer": "soon", "type": "time"}', "is not a time"),
        ('"answer": "c", "options": {"a": "x", "b": "y"}}', "not one of the options"),
        ('"answer": "a", "options": {"a": "x"}}', "two or more"),
        ('"answer": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_object_is_named_by_its_line(read, rest, cause):
    with pytest.raises(InputError, match=rf"line 3: .*{cause}"):
        read(f'{{"question": "How many?", "answer": 4}}\n\n{{"question": "What?", {rest}\n', "a.jsonl")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no questions"),
        (b"a,b\n1,2\n", "no header row"),
        (b"question,answer,Answer\nx,1,2\n", "two columns"),
        (b"PK\x03\x04 cut short", "not an Excel workbook"),
        (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
    ],
)
def test_a_bad_file_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_an_unknown_column_is_reported(read, capsys):
    assert read("question,answer,Reviewer\nHow many?,4,x\n")[0].answer == 4
    assert "ignored reviewer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "language"),
    [("SELECT 1", "sql"), ("from stops", "sql"), ("from math import pi", "python"), ("result = 1", "python")],
)
def test_a_reference_may_be_bare_text(read, text, language):
    assert read(f"question,answer,reference\nWhat?,1,{text}\n")[0].reference == Program(language=language, text=text)


def test_an_apostrophe_that_only_keeps_a_spelling_does_not_make_text(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["question", "answer"])
    workbook.active.append(["What is the fare?", "2.50"])
    workbook.active["B2"].quotePrefix = True
    workbook.save(tmp_path / "a.xlsx")
    assert [(each.answer, each.tolerance) for each in read_questions(tmp_path / "a.xlsx")] == [(2.5, 0.005)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"question": "Cut \\ud83d", "answer": 1}', "line 1.*incomplete character"),
        ("question,answer,tolerance\nHow far?,1,1e999\n", "line 2.*tolerance"),
        ('{"question": "Where?", "type": "point", "answer": [1.5]}', "line 1.*longitude"),
        ('{"question": "Next?", "type": "series", "answer": ["x"]}', "line 1.*list of numbers"),
    ],
)
def test_what_a_run_could_not_store_or_grade_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_workbook_with_damaged_contents_is_refused(read, tmp_path):
    write_questions(read(CLEAN), tmp_path / "whole.xlsx")
    content = (tmp_path / "whole.xlsx").read_bytes()
    start = content.index(name := b"xl/worksheets/sheet1.xml") + len(name)
    with pytest.raises(InputError, match="not an Excel workbook"):
        read(content[:start] + b"\xff" + content[start + 1 :], "set.xlsx")


@pytest.mark.parametrize(
    ("question", "cell", "right", "wrong"),
    [
        ("Which routes?", "110, 110N, 111", [["111", "110", "110N"], [110, "110N", 111]], [["110", "111"], "110"]),
        ("Which routes?", "110,110N", [["110", "110N"]], ["110"]),
        ("Which stops?", "Pier; Mill and Park", [["Park", "Pier", "Mill"]], ["Pier"]),
        ("Which stop?", "Main St, North", ["Main St, North"], ["Main St"]),
        ("Which stop?", "5 Mile & Oak", ["5 Mile & Oak"], [5]),
        ("Which route?", "22S", ["22S"], [22]),
        ("Which route has the highest number of trips?", "22 Clark", ["22 Clark"], [23]),
        ("When?", "8:05, 9:05 PM", [["21:05:00", "08:05:00"]], ["08:05:00"]),
        ("How long is the ride?", "54 minutes", [54, "00:54:00", 3240], [55, 0.9]),
        ("How many minutes?", "54 min", [54, 54.0], [3240]),
        ("How many minutes?", "1 h 30 min", [90], [1.5]),
        ("How long is the ride?", "1 hour 30 minutes", ["01:30:00", 90], [30]),
        ("How far?", "1.20 km", [1.203], [1.24]),
        ("How many stops?", "12 stops", [12], [13]),
        ("Is there a tram?", "Yes", [True, "yes"], [False]),
        ("Is there a tram?", "no.", [False, 0], [True]),
        ("Which trams?", "None", [None, []], ["T1"]),
        ("What share?", "90.9%", [90.909, 0.90909], [90.8, 0.91]),
        ("What share?", "90.0 %", [90.04, 0.9], [90.2, 0.88]),
        ("Which route?", "A or B", ["A", "B", ["B", "A"]], ["C"]),
        ("Which route?", "1, 2 or 3", ["1", 3], ["4"]),
        ("What is it?", "2.50", [2.5, 2.504], [2.45, 2.51]),
        ("What is it?", "$2.5", [2.5], [2.45]),
        ("What is it?", "$12,400.50", [12400.5], [12400.45]),
        ("What are they?", "1.50, 2.50", [[2.5, 1.5]], [[2.45, 1.5]]),
    ],
)
def test_an_answer_is_graded_as_its_author_meant(read, question, cell, right, wrong):
    [asked] = read(f'Question:,Correct Answer\n{question},"{cell}"\n')
    assert [answer for answer in right + wrong if is_answer(asked, answer)] == right


def test_trailing_zeros_count_in_json_and_in_a_workbook(read, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["question", "expected answer"])
    for value, form in ((2.5, "0.00"), (0.909, "0.0%")):
        workbook.active.append(["What?", value])
        workbook.active.cell(workbook.active.max_row, 2).number_format = form
    workbook.save(tmp_path / "a.xlsx")
    price, share = read_questions(tmp_path / "a.xlsx")
    for asked in (price, *read('{"question": "What?", "answer": 2.50}', "a.jsonl")):
        assert (is_answer(asked, 2.5), is_answer(asked, 2.45)) == (True, False)
    assert is_answer(share, 90.909)


def test_an_export_of_an_earlier_release_keeps_its_text_answers(read):
    [asked] = read('question,answer,tags\nWhich stop?,"Oak & Elm, North","{""topic"": ""stops""}"\n')
    assert (asked.answer, asked.alternatives) == ("Oak & Elm, North", ())


def test_categories_that_look_alike_get_a_notice(read, capsys):
    read("question,answer,category\nWhen?,1,dates\nWhy?,1,Dates\n")
    assert "scored apart" in " ".join(capsys.readouterr().err.split())


def test_a_stray_byte_does_not_garble_the_other_accents(read):
    questions = read("question,answer\nWhere?,Särkiniemi\nAnd?,Yliopistö\n".encode() + b"Last?,Caf\xe9\n")
    assert [question.answer for question in questions] == ["Särkiniemi", "Yliopistö", "Café"]
