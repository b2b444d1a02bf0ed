import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtfsbench.grading.compare import answer_from_rows, grade_rows, holds_answer
from gtfsbench.grading.verdict import Expected
from gtfsbench.sets.question import Question


def column(*values):
    return [[value] for value in values]


def outcome(answer, rows, **more):
    return grade_rows(Expected(answer=answer, **more), rows).outcome


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("192", 192),
        ("192", 192.0),
        (192, "192"),
        ("007", "007"),
        ("12345678901234567890", 12345678901234567890),
        ("Café  Nord", "cafe\u0301 nord"),
        (4, 4.0),
        (12.0, 12.004),
        (0.0, 0.01),
        ("FFFFFF", "#ffffff"),
        ("#000000", "000000"),
        (1200, "1,200"),
        (3, 0.1 * 30),
        (12.75, 12.7512),
        (12.75, 12.745),
        (0.30000000000000004, 0.3),
        ("25:10:00", 90600),
        ("25:10:00", "25:10"),
        ("25:10:00", "1 days 01:10:00"),
        ("25:10:00", "1 day, 1:10:00"),
        ("08:05:00", "8:05"),
        ("08:05:00", "29100.0"),
        ("08:05:00", "1900-01-01 08:05:00"),
        ("20:05:00", "8:05 PM"),
        ("00:05:00", "12:05 a.m."),
        ("12:00:00", "12 pm"),
        ("01:30:00", "1 hour 30 minutes"),
        ("01:30:00", "PT1H30M"),
        ("2024-01-15", "20240115"),
        ("2024-01-15", 20240115),
        ("2024-01-15", "2024-01-15T00:00:00"),
        ("2024-01-15", "Monday, January 15th, 2024"),
        ("2024-08-01", "1st August 2024"),
        ("20240115", "2024-01-15"),
        (True, "Yes"),
        (False, False),
        (None, None),
        ([], None),
    ],
)
def test_spellings_of_one_value(answer, value):
    assert outcome(answer, [[value]]) == "correct"


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("007", 7),
        ("7", "007"),
        (7, "007"),
        ("1.10", 1.1),
        ("1e3", 1000),
        (12345678901234567890, 12345678901234567891),
        (4, 4.2),
        (4, 4.04),
        (12.0, 12.06),
        ("FFFFFF", "#fffffe"),
        ("9", "#9"),
        (1_000_000_000, 1_000_000_001),
        (12.75, 12.76),
        (12.75, 13),
        (1, True),
        (0, False),
        (0, None),
        (None, 0),
        ("None", None),
        ("25:10:00", "01:10:00"),
        ("01:10:00", 90600),
        ("08:05:00", "8:05 PM"),
        ("08:00:00", 8),
        ("2024-01-02", "01/02/2024"),
        ("2024-01-15", "2024-01-15 08:00:00"),
        ("X9", "route X9"),
        (True, 2),
        (3, float("nan")),
    ],
)
def test_different_values(answer, value):
    assert outcome(answer, [[value]]) == "wrong"


def test_tolerance_replaces_the_precision_shown():
    assert outcome(100, [[100.9]], tolerance=1) == "correct"
    assert outcome(100, [[101.1]], tolerance=1) == "wrong"
    assert outcome(12.75, [[12.751]], tolerance=0) == "wrong"
    assert outcome("08:00:00", [["08:00:30"]], tolerance=60) == "correct"


def test_a_stated_type_overrules_the_form():
    assert outcome(32794, [["09:06:34"]], type="time") == "correct"
    assert outcome("08:05", [["8:05"]], type="text") == "wrong"


def test_lists_are_sets():
    assert outcome(["a", "7"], column(7, "a", "a")) == "correct"
    assert outcome(["a", "7"], [["7", "a"]]) == "correct"
    assert outcome(["a", "7"], [[["7", "a"]]]) == "correct"
    assert outcome(["a", "7"], column("a")) == "wrong"
    assert outcome(["a", "7"], column("a", "7", "b")) == "wrong"
    assert outcome(["a", "7"], column("a", "7", None)) == "wrong"
    assert outcome(["a"], []) == "wrong"


def test_a_long_list_in_another_spelling_and_order():
    seconds = range(0, 180_000, 60)
    clocks = [f"{second // 3600:02}:{second // 60 % 60:02}:00" for second in seconds]
    assert outcome(clocks, column(*reversed(seconds))) == "correct"
    assert outcome(clocks, column(*seconds[:-1], 1)) == "wrong"


def test_one_value_cannot_stand_for_two():
    assert outcome([1.0, 1.2], column(1.1), tolerance=0.5) == "wrong"


def test_order_counts_when_asked_for():
    assert outcome(["a", "b", "a"], column("a", "b", "a"), ordered=True) == "correct"
    verdict = grade_rows(Expected(answer=["a", "b"], ordered=True), column("b", "a"))
    assert (verdict.outcome, verdict.reason) == ("wrong", "The values are right, but not their order.")


def test_rows():
    answer = [["R1", 2], ["R2", 3]]
    assert outcome(answer, [["R2", 3], ["R1", 2]]) == "correct"
    assert outcome(answer, [["R2", 2], ["R1", 3]]) == "wrong"
    assert outcome([[41.5, -87.25]], column(41.5, -87.25)) == "correct"
    assert outcome([[41.5, -87.25]], column(-87.25, 41.5)) == "wrong"


def test_alternatives_are_each_whole():
    assert outcome("a", column("b"), alternatives=["b"]) == "correct"
    assert outcome("a", column("a", "b"), alternatives=["b"]) == "wrong"
    assert outcome(0, [], alternatives=[None]) == "correct"


def test_a_table_that_merely_contains_the_answer_is_wrong():
    among = grade_rows(Expected(answer=3), column(1, 2, 3))
    beside = grade_rows(Expected(answer="X9"), [["X9", 12]])
    assert (among.outcome, among.reason) == ("wrong", "The answer is there, among other rows.")
    assert (beside.outcome, beside.reason) == ("wrong", "The answer is there, beside other columns.")


@pytest.mark.parametrize(
    ("wording", "verdict"),
    [
        ("How many agencies are there?", "wrong"),
        ("Count the stations.", "wrong"),
        ("What is the total number of trips?", "wrong"),
        ("Combien de lignes ?", "wrong"),
        ("What is the stop_sequence of stop 5024?", "correct"),
        ("Which direction_id do the trips of route 7 have?", "correct"),
    ],
)
def test_repeated_rows_are_right_for_a_lookup_and_wrong_for_a_count(wording, verdict):
    assert grade_rows(Question(id="q", question=wording, answer=1), column(1, 1, 1, 1)).outcome == verdict


def test_an_expected_list_with_repeats_is_a_set():
    assert outcome(["a", "b", "a"], column("b", "a")) == "correct"
    assert outcome(["a", "b", "a"], [["b", "a"]]) == "correct"
    assert outcome(["8:05", "08:05:00", "9:00"], column("08:05:00", "09:00:00")) == "correct"
    assert outcome([3, 3], column(3)) == "correct"
    assert outcome(["a", "b", "a"], column("a", "a")) == "wrong"


@pytest.mark.parametrize(
    ("value", "verdict"),
    [
        ("25:10:00", "correct"),
        (90600, "correct"),
        ("2024-01-16T01:10:00", "correct"),
        ("2024-01-16 01:10:00-06:00", "correct"),
        ("2024-01-15 01:10:00", "wrong"),
        ("2024-01-16 01:11:00", "wrong"),
    ],
)
@pytest.mark.parametrize("kind", [None, "time"])
def test_a_timestamp_must_have_the_right_date(value, verdict, kind):
    assert outcome("25:10:00", [[value]], type=kind, alternatives=["2024-01-16 01:10:00"]) == verdict


def test_the_same_time_on_another_day_is_wrong():
    assert outcome("08:05:00", [["2024-01-17 08:05:00"]], alternatives=["2024-01-16 08:05:00"]) == "wrong"


@pytest.mark.parametrize(
    ("answer", "result", "lenient"),
    [
        ("X9", [["X9", 12]], True),
        (["a", "b"], [[1, "b"], [2, "a"]], True),
        ([["R1", 2], ["R2", 3]], [[3, "x", "R2"], [2, "y", "R1"]], True),
        ([["R1", 2], ["R2", 3]], [[2, "x", "R2"], [3, "y", "R1"]], False),
        ("X9", [["X9", 12], ["49B", 3]], False),
        (1, [["a", 1], ["b", 1]], False),
        (None, [["a", 1]], False),
    ],
)
def test_lenient_grading_allows_extra_columns_but_no_extra_rows(answer, result, lenient):
    assert outcome(answer, result) == "wrong"
    assert holds_answer(Expected(answer=answer), result) is lenient


def test_a_result_that_was_cut_short_is_never_right():
    assert grade_rows(Expected(answer=["a"]), column("a"), truncated=True).outcome == "wrong"


cells = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
tables = st.integers(1, 3).flatmap(lambda width: st.lists(st.lists(cells, min_size=width, max_size=width), max_size=5))


@given(tables, st.randoms())
def test_a_result_is_its_own_answer_in_any_order(rows, random):
    assert outcome(answer_from_rows(rows), random.sample(rows, len(rows))) == "correct"


@given(tables, tables)
def test_any_result_gets_a_verdict(wanted, got):
    assert outcome(answer_from_rows(wanted), got) in ("correct", "wrong")


@pytest.mark.parametrize(
    ("wording", "verdict"),
    [
        ("How many trips run?", "wrong"),
        ("How many km long is it?", "correct"),
        ("What is the average number of stops?", "correct"),
    ],
)
def test_a_count_is_exact_even_if_it_was_typed_with_a_decimal(wording, verdict):
    assert grade_rows(Question(id="q", question=wording, answer=12.0), [[12.004]]).outcome == verdict
