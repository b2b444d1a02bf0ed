"""Numbers as people write them, with separators and units, and what a question's wording says of its number."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from gtfsbench.grading.values import as_number, as_seconds


class Unit(NamedTuple):
    """A unit of measure, with its size in seconds, metres or km/h."""

    dimension: str
    size: Decimal


# Speeds come first, or "km/h" would be read as "km".
_UNITS = {
    r"km/h(?:r|our)?|kph|kmh|(?:km|kilomet(?:re|er)s) (?:per|an) hour": Unit("speed", Decimal(1)),
    r"mph|miles (?:per|an) hour": Unit("speed", Decimal("1.609344")),
    r"m/s|met(?:re|er)s per second": Unit("speed", Decimal("3.6")),
    r"s|secs?|seconds?": Unit("time", Decimal(1)),
    r"mins?|minutes?": Unit("time", Decimal(60)),
    r"h|hrs?|hours?": Unit("time", Decimal(3600)),
    r"days?": Unit("time", Decimal(86400)),
    r"m|met(?:re|er)s?": Unit("length", Decimal(1)),
    r"kms?|kilomet(?:re|er)s?": Unit("length", Decimal(1000)),
    r"ft|foot|feet": Unit("length", Decimal("0.3048")),
    r"mi|miles?": Unit("length", Decimal("1609.344")),
}
UNIT = rf"(?:{'|'.join(_UNITS)})(?![\w'’])"
NUMBER = r"[-+]?(?:\d{1,3}(?:[, '’]\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?"
_QUANTITY = re.compile(rf"({NUMBER}) ?(?:(%|per ?cent)|\(?({UNIT})\)?)?")
# In order of how plainly each names the unit of the answer. "Within 500 metres" is a condition, and names none.
_ASKS_IN = (
    re.compile(rf"\b(?:in|how many|number of) (?:[a-z]+[ -])??({UNIT})"),
    re.compile(rf"(?<![\d\w'’])(?<!\d[ -])(?=hours|minutes|seconds|kilomet|km|met(?:re|er)s|miles|feet|mph)({UNIT})"),
)
_AMOUNT = re.compile(
    r"\b(?:how (?:many|much|long|far|often|frequent)|(?<!sequence )number of|count|total|sum|average|mean|median|size"
    r"|share|percent(?:age)?|fraction|frequency|headway)\b"
)
_COUNT = re.compile(r"\b(?:how many|number of|count)\b")
_RATE = re.compile(r"\b(?:average|mean|median|per|an hour|a day|times as|share|ratio|percent(?:age)?)\b")
_LOOKUP = re.compile(r"\b(?:what|which|when|where|give|list|name|show|return|find|look up)\b")


def asks_for_amount(wording: str) -> bool:
    """Whether the answer is counted or measured. Otherwise it is looked up, like a `route_type` or a latitude."""
    wording = wording.lower()
    return bool(_AMOUNT.search(wording)) or not _LOOKUP.search(wording)


def asks_for_count(wording: str) -> bool:
    """Whether the answer is a plain count of things, and so a whole number."""
    wording = wording.lower()
    return bool(_COUNT.search(wording)) and not _RATE.search(wording) and unit_asked(wording) is None


@lru_cache(maxsize=256)
def unit_asked(wording: str) -> Unit | None:
    """The unit in which a question wants its answer, if it names one."""
    found = (match for pattern in _ASKS_IN if (match := pattern.search(wording.lower())))
    return next((_unit(match[1]) for match in found), None)


def is_quantity(text: str) -> bool:
    """Whether lower-case text is a number with or without a unit, or a duration."""
    return bool(_QUANTITY.fullmatch(text)) or (text.count(":") != 1 and as_seconds(text) is not None)


def as_quantity(text: str, wording: str) -> Decimal | None:
    """A number such as `1,200` or `300 seconds`, in the unit that the question asks for.

    None if the text is no quantity, or measures something else.
    """
    text, wanted = " ".join(text.lower().replace("\N{MINUS SIGN}", "-").split()), unit_asked(wording)
    if not (quantity := _QUANTITY.fullmatch(text)):
        # "05:00" could be hours or minutes.
        seconds = as_seconds(text) if wanted and wanted.dimension == "time" and text.count(":") != 1 else None
        return seconds / wanted.size if wanted and seconds is not None else None
    number = as_number(re.sub("[, '’]", "", quantity[1]))
    if number is not None and quantity[2]:
        is_share = re.search(r"(?i)share|fraction|proportion", wording) and not re.search(r"(?i)per ?cent|%", wording)
        return number / 100 if is_share else number
    if number is None or not (quantity[3] and wanted):
        return number
    given = _unit("min" if quantity[3] == "m" and wanted.dimension == "time" else quantity[3])
    return number * given.size / wanted.size if given.dimension == wanted.dimension else None


def _unit(name: str) -> Unit:
    return next(unit for pattern, unit in _UNITS.items() if re.fullmatch(pattern, name))
