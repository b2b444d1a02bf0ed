"""Score predictions by how far off they are: a point in metres, a series by MAE and RMSE."""

import math
import re
import unicodedata
from collections.abc import Sequence

from gtfsbench.grading.verdict import Expected, Verdict

FURTHEST = 100_000  # metres: STBench counts a point this far off as a failure, and leaves it out of the mean

_NUMBER = r"(?<![\w.])-?\d{1,12}(?:\.\d+)?(?:[eE][-+]?\d{1,2})?(?!\d)"
_DEGREES = re.compile(r"(?<![\w.])(-?\d{1,3}\.\d+)(?: ?°? ?([NSEW])\b)?")
_SERIES = re.compile(rf"{_NUMBER}(?:(?:\s*[,;]\s*(?:and )?|\s+){_NUMBER})*")
_CONCLUSION = re.compile(
    r"(?i)\banswer\b|\\boxed|\b(?:next|predicted) (?:point|position|location|\w*flows?|values)\b[^.\n(\[]{0,60}?"
    r"(?:\b(?:is|are|be)\b|:)"
)
_NEXT_QUESTION = re.compile(r"\nQuestion:|\nHere is the historical")


def grade_prediction(expected: Expected, text: str, *, cut_off: bool = False) -> Verdict | None:
    """Grade the prediction in `text`, or return None if it has none.

    It is `correct` within the tolerance, which is in metres for a point and is an MAE for a series.
    """
    gold = [float(str(value)) for value in expected.answer] if isinstance(expected.answer, list) else []
    text = re.sub(r"[*`$]", "", unicodedata.normalize("NFKC", text)).replace("−", "-").strip()
    text = _NEXT_QUESTION.split(text)[0]
    if cut_off:
        text = text.rstrip("0123456789.-")  # the last number may have lost digits
    conclusions = [text[found.end() :] for found in list(_CONCLUSION.finditer(text))[-5:]]
    # A reply that continues the cue begins with its prediction. Any other must conclude with it, or hold no other.
    places = [(part, True) for part in reversed(conclusions)]
    if re.match(r"[\s:\[(]*(?:-?\d+\.\d|-?\d+,)", text):
        places.append((text, True))
    elif not cut_off:
        places.append((text, False))
    for part, first in places:
        found = _points(part) if expected.type == "point" else _series(part, len(gold))
        if found and (first or len(set(found)) == 1):
            return _verdict(expected, found[0], gold)
    return None


def metres(start: Sequence[float], end: Sequence[float]) -> float:
    """Return the geodesic distance between two (longitude, latitude) points."""
    from pyproj import Geod

    return float(Geod(ellps="WGS84").inv(start[0], start[1], end[0], end[1])[2])


def series_errors(predicted: Sequence[float], gold: Sequence[float]) -> dict[str, float]:
    """Return the mean absolute error and the root mean squared error."""
    errors = [abs(one - other) for one, other in zip(predicted, gold, strict=True)]
    return {"mae": sum(errors) / len(errors), "rmse": math.sqrt(sum(error**2 for error in errors) / len(errors))}


def _verdict(expected: Expected, predicted: tuple[float, ...], gold: list[float]) -> Verdict:
    if expected.type != "point":
        figures = series_errors(predicted, gold)
    elif abs(predicted[0]) > 180 or abs(predicted[1]) > 90:
        return Verdict(outcome="wrong", answer=list(predicted), reason="This is not a longitude and then a latitude.")
    elif (distance := metres(predicted, gold)) >= FURTHEST:
        return Verdict(outcome="wrong", answer=list(predicted), reason="100 km or more away, so left out of the mean.")
    else:
        figures = {"metres": distance}
    close = next(iter(figures.values())) <= (expected.tolerance or 0)
    return Verdict(outcome="correct" if close else "wrong", answer=list(predicted), figures=figures)


def _points(text: str) -> list[tuple[float, ...]]:
    """Find pairs of decimals. Longitude comes first, unless the text names them the other way round."""
    numbers = list(_DEGREES.finditer(text))
    points: list[tuple[float, ...]] = []
    for one, other in zip(numbers[::2], numbers[1::2], strict=False):
        pair = tuple(-abs(float(part[1])) if part[2] in ("S", "W") else float(part[1]) for part in (one, other))
        named = re.search(r"(?i)\blon(?:gitude)?\b|\blng\b", text[one.end() : other.start()])
        before = re.search(r"(?i)\blat(?:itude)?\b\W*(?:is |of )?$", text[max(0, one.start() - 20) : one.start()])
        points.append(pair[::-1] if one[2] in ("N", "S") or (named and before) else pair)
    return points


def _series(text: str, length: int) -> list[tuple[float, ...]]:
    """Return the first `length` values of each run of at least that many numbers."""
    text = re.sub(r"(?m)^\s*(?:\d+[.)]|-) +(?=\d)", "", text)  # the numbers and bullets of a list are not values
    runs = [re.findall(_NUMBER, run[0]) for run in _SERIES.finditer(text)]
    return [tuple(map(float, run[:length])) for run in runs if len(run) >= length > 0]
