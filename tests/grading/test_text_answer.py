import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtfsbench.grading.compare import grade_rows
from gtfsbench.grading.text_answer import read_stated
from gtfsbench.grading.verdict import Expected


def outcome(reply, answer, **more):
    expected = Expected(answer=answer)
    rows = read_stated(reply, expected, **more)
    return "unreadable" if rows is None else grade_rows(expected, rows).outcome


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("4", 4),
        ("Answer: 4", 4),
        ("**Answer:** 4", 4),
        ("**Answer: 4**", 4),
        ("I count 3, then 1 more.\n\nAnswer: **4**.", 4),
        ("Answer: 3\nNo, wait.\nFinal answer: 4", 4),
        ("Answer: 4\nThere are 7 trips on them.", 4),
        ("There are 4 routes in the feed.", 4),
        ("There are four routes.", 4),
        ("The answer is 1,234 trips.", 1234),
        ("Answer: 12.5 km", 12.5),
        (r"So it is $\boxed{4}$", 4),
        ("<think>Answer: 5</think>4", 4),
        ('```json\n{"answer": 4}\n```', 4),
        ("Answer: 007", "007"),
        ("Answer: 1.10", "1.10"),
        ('The name of route 7 is "Harbour Line".', "Harbour Line"),
        ('Answer: "Main St."', "Main St."),
        ("Answer: Oak, North Side", "Oak, North Side"),
        ("Answer: 8:05 AM", "08:05:00"),
        ("Answer: January 15, 2024", "2024-01-15"),
        ("Yes, it runs on Sundays.", True),
        ('Answer: ["a", 7]', ["7", "a"]),
        ("Answer: ['a, b', '007']", ["007", "a, b"]),
        ('Answer: [\n  "a",\n  "b"\n]', ["a", "b"]),
        ("Answer: a, b and c", ["a", "b", "c"]),
        ("The routes are:\n- a\n- b", ["a", "b"]),
        ("Answer:\n1. a\n2. b\n\nThat is all.", ["a", "b"]),
        ('Answer: [["a", 1], ["b", 2]]', [["a", 1], ["b", 2]]),
        ("Answer: none", None),
        ("Answer: []", None),
        ("There are **4** routes.", 4),
        ("Answer: **4** routes", 4),
        ("Answer: There are 4 routes.", 4),
        ("Answer: 4\nThis answer is based on routes.txt.", 4),
        ("Answer: 4\nIf the answer is 5, a file is missing.", 4),
        ("If we count them, the answer is 4.", 4),
        ("At first \\boxed{3}, but I missed one.\nAnswer: 4", 4),
        ("Answer: \N{MINUS SIGN}1,234", -1234),
        ("Answer: Main St.", "Main St."),
        ("Answer: Main St.", "Main St"),
        ("Answer: Oak, Main St.", ["Main St.", "Oak"]),
        ("Answer:\n1. a\n\n2. b\n\nThat is all.", ["a", "b"]),
        ("Answer: The routes are:\n- a\n- b", ["a", "b"]),
        ("Answer: (41.5, -87.25)", [[41.5, -87.25]]),
        ('Answer: [1, "a"]', [1, "a"]),
    ],
)
def test_a_stated_answer_is_read(reply, answer):
    assert outcome(reply, answer) == "correct"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [("Route 4 is served by 5 trips.\nAnswer: 5", 4), ("Answer: [3, 4]", 4), ("Answer: 7", "007"), ("Answer: none", 0)],
)
def test_the_expected_value_is_not_looked_for(reply, answer):
    assert outcome(reply, answer) == "wrong"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("", 4),
        ("Answer: 4 or 5", 4),
        ("Answer: four or five", 4),
        ("Answer: 4 thousand", 4),
        ("It is not 4.", 4),
        ("Route 4 has many trips.\nRoute 5 has few.", 4),
        ("I am not able to tell.", 4),
        ("Answer: early", "08:00:00"),
        ("I don't think the answer is 4.", 4),
        ("I cannot tell whether there are 4 routes.", 4),
        ("Answer: 4 is not right", 4),
        ("Answer: 4 and a half", 4),
        ("Answer: 4k", 4),
        ("Answer: 5 (there are 4 more)", 4),
    ],
)
def test_doubt_is_unreadable(reply, answer):
    assert outcome(reply, answer) == "unreadable"


def test_a_list_with_blank_lines_is_read_to_its_end():
    assert outcome("Answer:\n1. a\n\n2. b", "a") == "wrong"


@pytest.mark.parametrize(
    ("reply", "outcome"), [("Tram", "wrong"), ("3", "correct"), ("Bus", "correct"), ("a, b", "correct")]
)
def test_each_alternative_is_read_in_its_own_form(reply, outcome):
    expected = Expected(answer=3, alternatives=("bus", ["a", "b"]))
    assert grade_rows(expected, read_stated(f"Answer: {reply}", expected)).outcome == outcome


def test_half_a_character_is_never_stored():
    expected = Expected(answer="a")
    assert "wrong" in grade_rows(expected, read_stated('Answer: "\\ud800"', expected)).model_dump_json()


def test_a_reply_that_was_cut_off_counts_only_if_its_answer_is_whole():
    assert outcome("Answer: 12", 12, cut_off=True) == "unreadable"
    assert outcome("Answer: 12\nBecause the", 12, cut_off=True) == "correct"


@given(
    st.lists(st.sampled_from(["Answer:", "[", "]", '"', ",", "\n", "4", " is ", "```", "{", "}", "- ", "none"])),
    st.sampled_from([4, "a", ["a"], [["a", 1]], None, "08:00:00"]),
)
def test_any_reply_gets_an_outcome(parts, answer):
    assert outcome("".join(parts), answer) in ("correct", "wrong", "unreadable")
