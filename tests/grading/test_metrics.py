import math

import pytest

from gtfsbench.grading.metrics import grade_prediction
from gtfsbench.grading.verdict import Expected

POINT = Expected(answer=[10.5, 0.0], type="point", tolerance=100)
FLOW = Expected(answer=[10.0, 20.0, 30.0], type="series", tolerance=1)


@pytest.mark.parametrize(
    "reply",
    [
        " [10.501, 0.0].",
        "(10.501, 0.0, 1477967091)",
        "10.501,0.0",
        "10.501 and 0.0. The one after is (10.6, 0.1)",
        "**(10.501, 0.0)**",
        "The longitude and latitude of the next point is (10.501, 0.0).",
        "Longitude: 10.501, latitude: 0.0",
        "latitude 0.0 and longitude 10.501",
        "0.0° N, 10.501° E",
        "The last point is (10.4, 0.2), so the next point will be (10.501, 0.0).",
        "It moves 0.05 a step from (10.4, 0.2).\nAnswer: [10.501, 0.0]",
        "[10.501, 0.0]\nQuestion: Below is (3.5, 4.5). Answer: The next point is (3.6, 4.6)",
        "10.501, 0.0 is my answer",
    ],
)
def test_a_point_is_scored_in_metres(reply):
    verdict = grade_prediction(POINT, reply)
    assert verdict.answer == [10.501, 0.0]
    # A thousandth of a degree of the equator, whose radius is 6,378,137 m.
    assert verdict.figures == {"metres": pytest.approx(math.radians(0.001) * 6_378_137)}
    assert verdict.outcome == "wrong"


def test_a_near_point_is_correct_and_signs_count():
    assert grade_prediction(POINT, "[10.5005, 0.0]").outcome == "correct"
    assert grade_prediction(Expected(answer=[-86.8, 36.1], type="point"), "(-86.8, 36.1)").figures == {"metres": 0}


@pytest.mark.parametrize("reply", ["[11.5, 0.0]", "[34.2, 108.9]", "[-10.5, 0.0]", "[500.1, 0.0]"])
def test_a_wild_point_is_wrong_and_has_no_figure(reply):
    verdict = grade_prediction(POINT, reply)
    assert (verdict.outcome, verdict.figures) == ("wrong", {})


@pytest.mark.parametrize("reply", ["", "unknown", "10.501", "It went from (10.3, 0.0) to (10.4, 0.0).", "[NaN, NaN]"])
def test_no_point_is_guessed(reply):
    assert grade_prediction(POINT, reply) is None


def test_a_number_that_may_have_lost_digits_is_not_read():
    assert grade_prediction(POINT, "(10.501, 0.0", cut_off=True) is None
    assert grade_prediction(POINT, "The taxi was last at (10.5, 0.0), and", cut_off=True) is None
    assert grade_prediction(POINT, "(10.501, 0.0, 14779", cut_off=True).answer == [10.501, 0.0]
    assert grade_prediction(FLOW, "13, 16, 3", cut_off=True) is None


@pytest.mark.parametrize(
    "reply",
    [
        "13, 16, 30]",
        "[13.0, 16.0, 30.0].",
        "13, 16, 30, 44, 45",
        "The predicted inflows for the 3 time steps are: [13, 16, 30]",
        "For the 3 steps: 13, 16, and 30.",
        "The past was [1, 2, 3, 4]. Answer: [13, 16, 30]",
        "1. 13\n2. 16\n3. 30",
        "1. 13.0\n2. 16.0\n3. 30.0",
    ],
)
def test_a_series_is_scored_by_its_errors(reply):
    assert grade_prediction(FLOW, reply).figures == pytest.approx({"mae": 7 / 3, "rmse": math.sqrt(25 / 3)})


@pytest.mark.parametrize("reply", ["13]", "13, 16]", "Either [1, 2, 3] or [4, 5, 6]", "From 2015-04-27 08:30:00 on"])
def test_no_series_is_guessed(reply):
    assert grade_prediction(FLOW, reply) is None
