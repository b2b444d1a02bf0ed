"""The reply forms here are model-written. None comes from a reply to a set that we report on."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtfsbench.grading.choice import read_choice

FILES = {"a": "stops.txt", "b": "trips.txt", "c": "routes.txt", "d": "stop_times.txt"}
COUNTS = {"A": "3", "B": "4", "C": "12", "D": "None of these"}
TERMS = {"a": "A station", "b": "A trip", "c": "A trip and a route", "d": "trip"}
WINDS = {"1": "North", "2": "Northeast", "3": "East", "4": "Southeast"}
CITIES = {"0": "St. Olaf, MN", "1": "Avon, MN", "2": "Avon Lake, OH"}
LISTS = {"1": "[3, 1]", "2": "[2]", "3": "[3, 1, 2]", "4": "[1]"}
ROADS = {"1": "road 4", "2": "road 3", "3": "road 12", "4": "road 1"}
TIMES = {"1": "3 times", "2": "1 times", "3": "0 times"}
YES_NO = {"Yes": "Yes", "No": "No"}
DETOUR = {"normal": "normal", "anomalous": "anomalous"}
MODES = {"1": "car", "2": "bike", "3": "pedestrian"}
PLACES = {"A": "桌子上", "B": "桌子下面", "C": "门口", "D": "以上选项都不是"}
TEN = {letter: f"value {number}" for number, letter in enumerate("ABCDEFGHIJ")}
TWINS = {"a": "Bus", "b": "bus", "c": "tram", "d": "tram"}
SIGNS = {"a": "1", "b": "-1", "c": "1.5", "d": "*"}


def table(*groups):
    """Groups of options, the labels that are meant, and replies."""
    return [
        pytest.param(options, reply, tuple(labels.split()), id=ascii(reply)[:70])
        for options, labels, *replies in groups
        for reply in replies
    ]


SINGLE = table(
    (FILES, "b", "b", "B", " b\n", "b.", "b)", "(b)", "[B]", "B:", "'b'", '"B"', "Ｂ", "（Ｂ）", "【B】", "- b", "b!"),
    (FILES, "b", "**b)**", "**B**", "*b*", "__B__", "`b`", "$B$", "<b>B</b>", "### B", "> B", "```\nB\n```"),
    (FILES, "b", "b) trips.txt", "B. trips.txt", "B.trips.txt", "b trips.txt", "B - trips.txt", "B (trips.txt)"),
    (FILES, "b", "trips.txt", "Trips.txt.", "`trips.txt`", "trips.txt (b)", "The trips.txt", "Option B", "choice (b)"),
    (FILES, "b", r"\boxed{B}", r"$\boxed{\text{B}}$", r"\[ \boxed{\textbf{(B)}} \]", r"\(B\)", "<answer>B</answer>"),
    (
        FILES,
        "b",
        "ANSWER: $B$",
        "Answer: b",
        "answer:B",
        "**Answer:** B",
        "**Answer**: (b)",
        "Answer - B",
        "Answer = B",
    ),
    (
        FILES,
        "b",
        "Answer:\n\nb) trips.txt",
        "## Answer\nB",
        "Final answer: B.",
        "Answer: Option B",
        "Answer: trips.txt",
    ),
    (FILES, "b", '{"answer": "B"}', '```json\n{"why": "not a", "answer": "b"}\n```', '{"answer": ["B"]}', "Answer B"),
    (FILES, "b", "The answer is B.", "The correct answer is: b", "The right option is (b).", "My choice is B"),
    (FILES, "b", "The answer would be b.", "I choose B.", "I'd go with b)", "I think the answer is B because of ids."),
    (FILES, "b", "The answer to this question is b.", "The best answer is **b) trips.txt**.", "It's B.", "It is (b)."),
    (FILES, "b", "B is correct.", "Option B is the correct answer.", "b) trips.txt is the right choice", "Sure! B."),
    (FILES, "b", "The file that lists trips is trips.txt.", "It is kept in the trips.txt file.", "That is option B."),
    (FILES, "b", "b\n\nExplanation: stops.txt (a) lists stops.", "B, because A lists stops.", "B\nA is wrong."),
    (FILES, "b", "b) trips.txt\n\na) lists stops\nc) lists routes", "Trips have their own file.\n\nB", "B, not A."),
    (FILES, "b", "b\nQuestion: Which file lists routes?\nAnswer: c", "The answer is B. The answer is not C."),
    (FILES, "b", "B. The other answers are A, C and D, which are wrong.", "b) trips.txt, which links to routes.txt"),
    (FILES, "b", "The answer is B. A common wrong answer is C.", "The answer is B, a file of trips.", "B. A trip is."),
    (
        FILES,
        "c",
        "A is wrong, so the answer is C",
        "A is wrong, so C.",
        "Not A. The answer is C.",
        "A. Wrong\nC. Correct",
    ),
    (FILES, "c", "The answer is A. Wait, no. The answer is C.", "A is incorrect. B is incorrect. C is correct."),
    (FILES, "c", "a) stops.txt: stops\nb) trips.txt: trips\nc) routes.txt: routes\n\nAnswer: c"),
    (FILES, "c", "Answer: C. If the answer is A, ids would clash.", "To answer: a route has its own file. Answer: c"),
    (FILES, "c", "1. Trips are in b.\n2. Routes are apart.\nTherefore, (c).", "A route is in one file, so it is C."),
    (
        FILES,
        "a",
        "a",
        "A.",
        "The answer is a.",
        "Answer: A",
        "a) stops.txt\nExplanation:\nb) is for trips",
        "A because",
    ),
    (FILES, "a", "a) stops.txt\n\nThe others are wrong:\nb) lists trips\nc) lists routes"),
    (FILES, "a", "The answer is a) stops.txt.\nb) lists trips, and c) routes."),
    (FILES, "b", "The correct label is B.", "Label: b", "b -> trips.txt", "Solution: B", "Réponse : B", "I'd say B."),
    (FILES, "b", "The answer isn't A; it's B.", "The most appropriate option is B.", "I believe it's b."),
    (FILES, "b", "Answer: A... no wait, B.\nFinal: B", "Some might say the answer is A, but it is B."),
    (FILES, "b", "A: The file is trips.txt.", "B. Neither A or C lists trips."),
    (FILES, "", "A: I don't know", "A) is about stops, and so irrelevant.", "One might think the answer is A."),
    (FILES, "", "C++ is used", "D.C. Metro has feeds", "A. I am not sure; maybe B.", "Answer: A. No wait, that fails."),
    (SIGNS, "", "1. Buses are common.\n2. They have a type.", "a, b, c, d"),
    (PLACES, "C", "我认为是C", "应该是C。", "答：C", "综上，C。"),
    (FILES, "d", "stop_times.txt", "stop\\_times.txt", "D) `stop_times.txt`"),
    (FILES, "a c", "A and C", "a, c", "Answer: A, C"),
    (FILES, "", "", "   ", "a trip is a journey", "A trip is a journey.", "The answer is a file of stops.", "e", "(E)"),
    (FILES, "", "I don't know.", "None of the above", "All of the above", "A or B", "The answer is A or B.", "b/c"),
    (FILES, "", "The answer is not B.", "A is wrong.", "It is not trips.txt.", "Is it B?", "B?", "Either (a) or (b)."),
    (
        FILES,
        "",
        "a) stops.txt\nb) trips.txt\nc) routes.txt\nd) stop_times.txt",
        "a) stops.txt b) trips.txt c) routes.txt",
    ),
    (FILES, "", "b) stops.txt", "Both stops.txt and trips.txt matter.", "Answer: LABEL", "a.m. trips", "bad", "cab"),
    (FILES, "", "I don't think the answer is B.", "A is correct. B is correct.", "Option B is not correct.", "A-list"),
    (FILES, "", "Let's look at option A.", "Plan B failed", "Answer: A trip has stops.", "B is a letter", "2", "D'oh"),
    (
        FILES,
        "",
        "The answer is either A or C.",
        "If B is correct, so be it.",
        "Answer: b\nOn reflection the answer is E.",
    ),
    (FILES, "", "stops.txt is the wrong file.", "stops.txt, trips.txt or routes.txt", "The answer is B or maybe C"),
    (COUNTS, "B", "B. 4", "4", "The answer is 4.", "b) 4 stops"),
    (COUNTS, "D", "None of the above", "None of these.", "D. None of the above", "The answer is none of the options."),
    (COUNTS, "", "4.5", "123", "3 or 4", "None of the stops is a station", "1", "4:30", "12,000"),
    (TERMS, "b", "A trip", "a trip.", "Answer: A trip", "B. A trip"),
    (TERMS, "c", "A trip and a route", "The answer is a trip and a route."),
    (TERMS, "", "a trip is a journey"),
    (WINDS, "2", "2", "2)", "2) Northeast.", "(2)", "2)Northeast", "Option (2)", "Northeast", "north-east", "②"),
    (WINDS, "2", "2).\nQuestion: A has a longitude of 3. Answer: Option (4)", "B is in the Northeast from A."),
    (WINDS, "2", "A lies at 3.5 degrees and B at 4.1. Answer: Option (2)", "2) Northeast, since 1.5 < 3", "North East"),
    (WINDS, "", "115.6249", "9)", "12", "3.5 degrees", "1. Take the difference.\n2. Take the angle.", "3) North"),
    (WINDS, "", "1) North, (2) Northeast, (3) East, (4) Southeast", "4 points are given", "Northwest", "2-3"),
    (CITIES, "0", "0", "0): St. Olaf, MN", "St. Olaf, MN"),
    (CITIES, "2", "Avon Lake, OH", "2): Avon Lake"),
    (LISTS, "1", "1): [3, 1]", "(1): [3, 1].", "[3, 1]", "[3,1]", "Answer: Option 1"),
    (LISTS, "2", "[2]"),
    (LISTS, "4", "[1]"),
    (LISTS, "", "[3]", "[4, 2]"),
    (ROADS, "1", "road 4", "1) road 4", "You should take road 4.", "1"),
    (ROADS, "3", "Road 12"),
    (ROADS, "", "road 2", "The answer is road 2."),
    (TIMES, "1", "3 times", "1) 3 times."),
    (TIMES, "3", "3) times.", "3"),
    (YES_NO, "Yes", "Yes'", "yes", "Yes'.", "'Yes'", "YES.", "Yes, they are.", "The answer is 'Yes'", "Yes they are"),
    (YES_NO, "No", "No'.", "No, it is not.", "Note the offset. Answer: No", "no\n", "No, yes-men would say so"),
    (
        YES_NO,
        "",
        "Not sure",
        "I know little",
        "No idea",
        "There is no way to tell.",
        "Yes or No",
        "Yesterday",
        "Yes/No",
    ),
    (DETOUR, "normal", " normal", "normal.", "This trajectory is normal.", " normal because there is no detour"),
    (DETOUR, "anomalous", " anomalous", "Abnormal", "an anomaly.", '"This trajectory is anomalous"'),
    (
        DETOUR,
        "",
        "not normal",
        "This trajectory is not anomalous.",
        "normal or anomalous",
        "normally",
        "normal if short",
    ),
    (MODES, "2", " a bike.", "Bicycle", "(2) bike.", "2", "It was most likely generated by a bicycle."),
    (MODES, "", "careful", "a scooter"),
    (
        PLACES,
        "B",
        "答案：B",
        "答案是B。",
        "正确答案为B选项",
        "选B",
        "故选B。",
        "【答案】B",
        "B．桌子下面",
        "桌子下面",
        "B选项正确",
    ),
    (
        PLACES,
        "B",
        "想法：A不对，C也不对。\n答案：B",
        "A错误，所以选B",
        "答案：B（桌子下面）",
        "B。因为A不符合材料。",
        "答案是B因为猫在下面",
    ),
    (PLACES, "D", "以上选项都不是", "以上均不对。", "答案：D.以上选项都不是"),
    (PLACES, "A C", "答案：A、C"),
    (
        PLACES,
        "",
        "无法判断",
        "A或B",
        "答案不是A",
        "A选项错误",
        "如果答案是A，就说不通",
        "不选A",
        "A点在东边",
        "不正确的是A",
    ),
    (TEN, "I", "I", "The answer is I."),
    (TEN, "C", "I think the answer is C"),
    (TEN, "", "I am unsure", "I'm unsure"),
    (TWINS, "b", "bus"),
    (TWINS, "d", "d) tram"),
    (TWINS, "", "tram", "BUS"),
    (SIGNS, "b", "-1"),
    (SIGNS, "c", "1.5"),
)
MULTIPLE = table(
    (
        PLACES,
        "A C",
        "答案：A、C",
        "AC",
        "A,C",
        "A，C",
        "C、A",
        "A C",
        "A和C",
        '["A", "C"]',
        "答案是AC。",
        "ac",
        "Ａ、Ｃ",
        "A；C",
    ),
    (
        PLACES,
        "A C",
        "A. 桌子上\nC. 门口",
        "A.桌子上、C.门口",
        "答案：\n- A\n- C",
        "A正确，B错误，C正确。",
        "桌子上、门口",
        "CA",
    ),
    (PLACES, "A B C D", "ABCD", "A、B、C、D"),
    (PLACES, "B", "B", "答案：B\n解析：A和C都不对"),
    (PLACES, "", "A. 桌子上\nB. 桌子下面\nC. 门口\nD. 以上选项都不是", "A、E", "A、B或C"),
    (
        FILES,
        "a c",
        "a and c",
        "(a), (c)",
        "A & C",
        "The answers are A and C.",
        "Both A and C are correct.",
        "Both a and c",
    ),
    (
        FILES,
        "a c",
        "Options A and C",
        "A, C. B is wrong.",
        r"\boxed{A, C}",
        "A and C, B is wrong",
        "a) stops.txt c) routes.txt",
    ),
    (FILES, "a b d", "A, B, and D"),
    (FILES, "", "bad", "a cab", "A and C are wrong"),
)
CUT_OFF = table(
    (FILES, "b", "b", "B)", "b) trips.t", "The answer is B", "B. This file holds the", "Answer: b\n\nThe reason is th"),
    (FILES, "", "The correct answer is", "The answer is a", "Let us see. Option A", "The file is stops.txt, or"),
    (FILES, "", "a) stops.txt lists stops.\nb) trips", "Going through them:\nA", "A. " + "It lists stops. " * 20),
    (WINDS, "2", "2) Northeast. Question: A has a longitude of"),
    (WINDS, "", "1. First, take the difference of the two"),
)


@pytest.mark.parametrize(("options", "reply", "labels"), SINGLE)
def test_single(options, reply, labels):
    assert read_choice(reply, options) == labels


@pytest.mark.parametrize(("options", "reply", "labels"), MULTIPLE)
def test_multiple(options, reply, labels):
    assert read_choice(reply, options, multiple=True) == labels


@pytest.mark.parametrize(("options", "reply", "labels"), CUT_OFF)
def test_cut_off(options, reply, labels):
    assert read_choice(reply, options, cut_off=True) == labels


@pytest.mark.parametrize("reply", ["A, C,", "答案：A、", "A and", "AC"])
def test_a_list_that_may_have_gone_on_is_no_answer(reply):
    assert read_choice(reply, PLACES, multiple=True, cut_off=True) == ()
    assert read_choice("A, C.\nBoth fit the", PLACES, multiple=True, cut_off=True) == ("A", "C")


@given(st.text(), st.lists(st.text(max_size=8), min_size=2, max_size=4), st.booleans(), st.booleans())
@pytest.mark.slow
def test_any_text_gives_only_labels(reply, texts, multiple, cut_off):
    options = dict(zip("abcd", texts, strict=False))
    assert set(read_choice(reply, options, multiple=multiple, cut_off=cut_off)) <= set(options)


@given(
    st.lists(st.sampled_from(["a", "b", "A", "1", "a trip", "b)", "", "c and d", "Answer: a"]), min_size=4, max_size=4)
)
def test_a_bare_label_is_that_label_whatever_the_options_say(texts):
    options = dict(zip("abcd", texts, strict=True))
    assert [read_choice(label, options) for label in options] == [(label,) for label in options]


@pytest.mark.parametrize("loop", ["a ", "A, ", "answer is ", "is correct ", "_", "(", "\n", "a) stops.txt ", "so "])
def test_a_model_stuck_in_a_loop_is_still_read_at_its_end(loop):
    assert read_choice(loop * 20_000 + "\n\nFinal answer: C", FILES, multiple=True) == ("c",)


def test_a_loop_of_mentions_is_no_choice():
    sentence = "The calls are kept in stop_times.txt. "
    assert read_choice(sentence * 2, FILES) == ("d",)
    assert read_choice(sentence * 100, FILES) == ()
