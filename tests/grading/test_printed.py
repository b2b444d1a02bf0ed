import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtfsbench.grading.printed import grade_printed
from gtfsbench.grading.verdict import Expected

STOPS = pd.DataFrame({"name": ["Oak St", "Elm, North", "Oak St"], "trips": [4, 12, 4]}, index=[3, 8, 20])
NAMES = ["Oak St", "Elm, North"]


@pytest.mark.parametrize(
    ("printed", "answer"),
    [
        ("4\n", 4),
        ("Number of routes: 4", 4),
        ("Number of stops on route 7 = 4", 4),
        ("There are 4 routes in the feed.", 4),
        ("Loading stops.txt\nNumber of routes: 4", 4),
        ("The route_long_name of route 7 is: Harbour Line", "Harbour Line"),
        ("The name of route 7 is Harbour Line", "Harbour Line"),
        ("Oak: North", "Oak: North"),
        ("08:05:00", "08:05:00"),
        ("First departure: 08:05:00", "08:05:00"),
        ("http://example.org/7", "http://example.org/7"),
        ("Oak St\nElm, North", NAMES),
        (NAMES, NAMES),
        (set(NAMES), NAMES),
        (f"Stops: {NAMES}", NAMES),
        (np.array(NAMES), NAMES),
        (np.array([4.0, 12.0]), [4, 12]),
        (np.arange(60), list(range(60))),
        (repr(np.array([4, 12])), [4, 12]),
        (list(np.array([4, 12])), [4, 12]),
        (STOPS["name"].unique(), NAMES),
        (STOPS["name"], NAMES),
        (f"Stops:\n{STOPS['name']}", NAMES),
        (STOPS[["name"]], NAMES),
        (STOPS, [["Oak St", 4], ["Elm, North", 12]]),
        (STOPS.groupby("name")["trips"].sum(), [["Oak St", 8], ["Elm, North", 12]]),
        (STOPS["name"][:0], None),
        (STOPS[:0], None),
        ({"R1": 2, "R2": 3}, [["R1", 2], ["R2", 3]]),
        ("R1: 2\nR2: 3", [["R1", 2], ["R2", 3]]),
        (None, None),
    ],
)
def test_printed_output_is_read(printed, answer):
    assert grade_printed(Expected(answer=answer), str(printed)).outcome == "correct"


@pytest.mark.parametrize(
    ("printed", "answer"),
    [("Route 4: 5", 4), ("R1: 2\nR2: 3", 3), ("3\n4", 4), (STOPS["trips"], 4), (STOPS["name"], 3), ("No idea", 0)],
)
def test_output_that_merely_contains_the_answer_is_wrong(printed, answer):
    assert grade_printed(Expected(answer=answer), str(printed)).outcome == "wrong"


@given(st.lists(st.sampled_from(["[", "]", "{", "(", ")", "'", ": ", "\n", "4", "  ", "a", ",", "dtype: int64"])))
def test_any_output_gets_a_verdict(parts):
    assert grade_printed(Expected(answer=4), "".join(parts)).outcome in ("correct", "wrong")
