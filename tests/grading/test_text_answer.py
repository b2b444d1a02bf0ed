import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtfsbench.grading.compare import grade_rows
from gtfsbench.grading.text_answer import read_stated
from gtfsbench.grading.verdict import Expected
from gtfsbench.sets.question import Question


def outcome(reply, answer, wording="", **more):
    expected = Question(id="q", question=wording, answer=answer)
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
        ("Answer: none", 0),
        ("Answer: No trips.", 0),
        ("There are no such routes.", 0),
        ("There are no such routes.", None),
        ("Answer: 3 (Bus)", 3),
        ("Answer: 3, counting the depot.", 3),
        ("Answer: 3 stops (A, B and C)", 3),
        ("Answer: 3. The other 2 are closed.", 3),
        ("Answer: 3 — one for each route", 3),
        ("Answer: 3 (not counting the depot)", 3),
        ("8, one per row", 8),
        ("Answer: 4 trips on route 7", 4),
        ("Answer: 08:05:00 (from Oak)", "08:05:00"),
        ("Answer: January 15, 2024 (a Monday)", "2024-01-15"),
        ("Answer: Yes, on weekdays", True),
        ("Answer: X9 (Ashland Express)", "X9"),
        ("Answer: Route X9", "X9"),
        ("Answer: The route is X9.", "X9"),
        ("Answer: Oak (North)", "Oak (North)"),
        ("Answer: a, b (both buses)", ["a", "b"]),
        ("≈ 4.2", 4.2),
        ("Answer: roughly 4.2 km", 4.2),
        (r"Answer: $\approx 4.2$", 4.2),
        (r"Answer: \(4.2\)", 4.2),
        (r"\boxed{1{,}200}", 1200),
        (r"So \[ \boxed{1\,200 \text{ trips}} \]", 1200),
        (r"\boxed{\text{Main St}}", "Main St"),
        ("Answer: 1\N{NARROW NO-BREAK SPACE}200", 1200),
        ("I count 7 and 9.\n\n## Answer\n\n1200", 1200),
        ("Route 7 has most.\n**Final Answer**\n1,200\n\nThat is 3 more.", 1200),
        ("Of 7 routes.\nAnswer\n------\n$$\n1200\n$$", 1200),
        ("I see 7. <answer>1200</answer>", 1200),
        ("Answer: #ffffff", "FFFFFF"),
        ("Answer: `#FFFFFF` (white)", "ffffff"),
        ("Answer: a, b, a", ["a", "b"]),
        ("a\nb", ["a", "b"]),
        ("Question: How many?\nAnswer: 4", 4),
        ("Answer: 3\nWait, did I count the depot?\nAnswer: 4", 4),
        ("Answer: 4\n\nQuestion: How many stops?\nAnswer: 7", 4),
        ("I cannot tell from stops.txt alone, so I use trips.txt.\nAnswer: 4", 4),
    ],
)
def test_a_stated_answer_is_read(reply, answer):
    assert outcome(reply, answer) == "correct"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Route 4 is served by 5 trips.\nAnswer: 5", 4),
        ("Answer: [3, 4]", 4),
        ("Answer: 7", "007"),
        ("Answer: N/A", 0),
        ("Answer: 5 (there are 4 more)", 4),
        ("Answer: Oak, Elm", "Oak"),
        ("Answer: Oak (or Elm)", "Oak"),
        ("Answer: 2\n\nQuestion: How many stops are there?\nAnswer: 7", 7),
        ("Answer: 2\nQ2: And stops?\nAnswer: 7", 7),
        ("Answer: 2\n\nHow many stops does route 5 have?\n\nAnswer: 7", 7),
        ("Answer: 2 Question: How many stops? Answer: 7", 7),
        ("2\n\n### Question\nCount the stops.\nAnswer: 7", 7),
    ],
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
        ("Answer: one third", 1),
        ("Answer: two point five", 2),
        ("Answer: 2 and a quarter", 2),
        ("Answer: 4/0", 4),
        ("Answer: 1/2/2024", 0.5),
        ("Answer: 4k", 4),
        ("Answer: 4 (or 5)", 4),
        ("Answer: 4, or 5 with the depot", 4),
        ("Answer: 4 (maybe 5)", 4),
        ("Answer: 4, 5", 4),
        ("Answer: 4 to 6", 4),
        ("Answer: 4 - 6", 4),
        ("Answer: 49B", 49),
        ("Sorry, I can't answer that, as there are 4 files missing.", 4),
        ("I don't have access to the feed. Usually the answer is 4.", 4),
        ("Answer: 4 files are needed, so this cannot be determined", 4),
        ("There is not enough information.\nAnswer: none", 0),
        ("I am unable to determine this.\nAnswer: none", None),
    ],
)
def test_doubt_is_unreadable(reply, answer):
    assert outcome(reply, answer) == "unreadable"


@pytest.mark.parametrize(
    ("wording", "reply", "answer", "verdict"),
    [
        ("How many minutes does it take?", "5 hours", 5, "wrong"),
        ("How many minutes does it take?", "Answer: 5 (hours)", 5, "wrong"),
        ("How many minutes does it take?", r"\boxed{5} hours", 5, "wrong"),
        ("How many minutes does it take?", "5 km", 5, "wrong"),
        ("How many minutes does it take?", "5 min", 5, "correct"),
        ("How many minutes does it take?", "Answer: 5 minutes on average", 5, "correct"),
        ("What is the wait, in minutes?", "300 seconds", 5, "correct"),
        ("What is the wait, in minutes?", "Answer: 1 hour and 30 minutes", 90, "correct"),
        ("What is the wait, in minutes?", "Answer: 00:05:00", 5, "correct"),
        ("What is the longest wait (minutes) within 2 hours of noon?", "5 h", 5, "wrong"),
        ("How many service hours are run?", "12 service hours", 12, "correct"),
        ("How far is it in km?", "4,200 m", 4.2, "correct"),
        ("How far is it in km?", "4.2 miles", 4.2, "wrong"),
        ("What is its speed in km/h?", "20 mph", 20, "wrong"),
        ("What is its speed in kilometres per hour?", "20 km/h", 20, "correct"),
        ("How many stops are within 500 metres?", "5 stops", 5, "correct"),
        ("What share of trips is accessible?", "25%", 0.25, "correct"),
        ("What percentage of trips is accessible?", "25%", 25, "correct"),
        ("What is the direction_id of trip 7?", "Answer: none", 0, "wrong"),
    ],
)
def test_the_question_decides_the_unit(wording, reply, answer, verdict):
    assert outcome(reply, answer, wording) == verdict


HALVES = [
    "2½",
    "2 ½",
    "2 ¹⁄₂",
    "2 1/2",
    "2-1/2",
    "5/2",
    "5⁄2",
    "2,5",
    "２．５",
    "two and a half",
    "2 and 1/2",
    "25 × 10^-1",
]
HALVES += [r"\frac{5}{2}", r"$\dfrac{5}{2}$", r"\(2\tfrac12\)", r"2\frac{1}{2}", r"0.25 \times 10^{1}", "25e-1"]


@pytest.mark.parametrize("number", HALVES)
@pytest.mark.parametrize("frame", ["Answer: {}", "Answer: about {} hours", "So it is \\boxed{{{}}}."])
def test_fractions_and_other_ways_to_write_a_number(number, frame):
    verdicts = [outcome(frame.format(number), answer, "How many hours?") for answer in (2.5, 2, 5, 25)]
    assert verdicts == ["correct", "wrong", "wrong", "wrong"]


@pytest.mark.parametrize(
    ("stated", "answer"),
    [
        ("-2½", -2.5),
        ("-½", -0.5),
        (r"-\frac{5}{2}", -2.5),
        ("⅓", 0.33),
        ("twenty-one trips", 21),
        ("fifteen", 15),
        ("1.200,5", 1200.5),
        ("1,200", 1200),
        ("2½ hours", "02:30:00"),
        ("half an hour", "00:30:00"),
        ("1/2", "1/2"),
        ("01/15/2024", "2024-01-15"),
    ],
)
def test_a_number_is_read_as_the_expected_type(stated, answer):
    assert outcome(f"Answer: {stated}", answer) == "correct"


def test_a_fare_is_exact_to_the_cent_even_as_a_float():
    verdicts = [outcome(stated, 2.50, "What is the fare on route 1?") for stated in ("2.45", "2.54", "$2.50", "2.5")]
    assert verdicts == ["wrong", "wrong", "correct", "correct"]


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


@pytest.mark.parametrize(
    ("reply", "answer", "verdict"),
    [
        ("Route 7 has 63 stops.", 63, "correct"),
        ("Route 7 has 63 stops.", 7, "wrong"),
        ("The first bus leaves Oak at 8:05 AM.", "08:05:00", "correct"),
        ("I count each row of the file.\n\nSo there are 63 stops in total.", 63, "correct"),
        ("Oak Street\nUniversity of Elm", ["University of Elm", "Oak Street"], "correct"),
        ("Answer: 2\n\nHow many trips does this route have?\nAnswer: 7", 7, "wrong"),
        ("Answer: 2\n\nHow long do I wait at the stop that is nearest?\nAnswer: 7", 7, "wrong"),
        ("Answer: 2\nIs that really all?\nAnswer: 7", 7, "correct"),
    ],
)
def test_a_sentence_is_read_for_what_it_concludes(reply, answer, verdict):
    assert outcome(reply, answer) == verdict


@pytest.mark.parametrize(
    "reply",
    ["It does not have 4 stops.", "I have 4 files.", "If it has 4 stops, it is short.", "It has 4 or 5 stops."],
)
def test_a_sentence_that_only_mentions_the_number_is_not_right(reply):
    assert outcome(reply, 4) != "correct"
