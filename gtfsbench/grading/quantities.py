"""Read numbers as people write them, with fractions and units, and find what a question says about its number."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from gtfsbench.formats.readings import in_ascii, number_readings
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
_MONEY = re.compile(r"\b(?:fares?|prices?|costs?|pay|dollars?|euros?|tickets?)\b|[$€£]")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(f"{_SMALL} {_TEENS}".split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
NUMBER_WORD = rf"(?:{'|'.join(_WORDS)})\b"
_IN_WORDS = re.compile(rf"^(?:({_TENS.replace(' ', '|')})[ -](?={NUMBER_WORD}))?({NUMBER_WORD})(?!-)")
_FRACTION = re.compile(r"(?<![\w.,/])(?:(\d{1,9})(?: and | ?-| +))?(\d{1,9}) ?/ ?([1-9]\d{0,8})(?![\d/]|[.,]\d)")
_LOOKUP = re.compile(r"\b(?:what|which|when|where|give|list|name|show|return|find|look up)\b")


def asks_for_amount(wording: str) -> bool:
    """Return whether the answer is counted or measured. Otherwise it is looked up, like a `route_type`."""
    wording = wording.lower()
    return bool(_AMOUNT.search(wording)) or not _LOOKUP.search(wording)


def asks_for_count(wording: str) -> bool:
    """Return whether the answer is a plain count of things, and so a whole number."""
    wording = wording.lower()
    return bool(_COUNT.search(wording)) and not _RATE.search(wording) and unit_asked(wording) is None


def asks_for_money(wording: str) -> bool:
    """Return whether the answer is an amount of money, and so is exact to the cent."""
    return bool(_MONEY.search(wording.lower())) and not _RATE.search(wording.lower()) and unit_asked(wording) is None


def in_decimals(text: str) -> str:
    """Write the numbers in lower-case text as decimals: `2½`, `5/2`, `2,5`, `two and a half` and `25 × 10^-1`."""
    text = re.sub(
        "[¼-¾⅐-⅞]|[¹²³⁰-⁹]+[⁄/][₀-₉]+", lambda sign: " " + unicodedata.normalize("NFKC", sign[0]), in_ascii(text)
    )
    text = " ".join(text.replace("\N{FRACTION SLASH}", "/").split()).replace("- ", "-", text.startswith("-"))
    text = _IN_WORDS.sub(lambda words: str(_WORDS[words[1] or "zero"] + _WORDS[words[2]]), text)
    text = re.sub(r"^half(?: an?\b|$)", "1/2", re.sub(r"(?<=\d) and a half\b", " 1/2", text))
    text = _FRACTION.sub(lambda parts: f"{int(parts[1] or 0) + int(parts[2]) / int(parts[3]):.12g}", text)
    text = re.sub(r"(?<=\d) ?[×x*·] ?10\^(-?\d{1,2})\b", r"e\1", text)

    def decimal(match: re.Match[str]) -> str:
        readings = number_readings(match[0])
        is_plain = not readings or ("." in readings and "e" not in match[0])
        return match[0] if is_plain else f"{next(iter(readings.values())):f}"

    return re.sub(r"\d[\d.,]*(?:e[-+]?\d\d?\b)?(?<=\d)", decimal, text)


@lru_cache(maxsize=256)
def unit_asked(wording: str) -> Unit | None:
    """Return the unit in which a question wants its answer, if it names one."""
    found = (match for pattern in _ASKS_IN if (match := pattern.search(wording.lower())))
    return next((_unit(match[1]) for match in found), None)


def is_quantity(text: str) -> bool:
    """Return whether lower-case text is a number with or without a unit, or a duration."""
    return bool(_QUANTITY.fullmatch(text)) or (text.count(":") != 1 and as_seconds(text) is not None)


def as_quantity(text: str, wording: str) -> Decimal | None:
    """Read a number such as `1,200` or `300 seconds`, in the unit that the question asks for.

    Return None if the text is not a quantity, or measures something else.
    """
    text, wanted = " ".join(in_ascii(text).lower().split()), unit_asked(wording)
    if not (quantity := _QUANTITY.fullmatch(text)):
        # "05:00" could be hours or minutes.
        seconds = as_seconds(text) if wanted and wanted.dimension == "time" and text.count(":") != 1 else None
        return seconds / wanted.size if wanted and seconds is not None else None
    number = as_number(quantity[1])
    if number is not None and quantity[2]:
        is_share = re.search(r"(?i)share|fraction|proportion", wording) and not re.search(r"(?i)per ?cent|%", wording)
        return number / 100 if is_share else number
    if number is None or not (quantity[3] and wanted):
        return number
    given = _unit("min" if quantity[3] == "m" and wanted.dimension == "time" else quantity[3])
    return number * given.size / wanted.size if given.dimension == wanted.dimension else None


def _unit(name: str) -> Unit:
    return next(unit for pattern, unit in _UNITS.items() if re.fullmatch(pattern, name))
