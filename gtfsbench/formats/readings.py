"""Read text as a number, a date or a time, in the spellings that people and spreadsheets use.

Some text has two readings: `1,200` and `03/05/2024` depend on the writer's country. The functions here return every
reading, keyed by the convention under which it holds, and the caller chooses one or reports the ambiguity.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import TypeVar

Value = TypeVar("Value")

ORDERS = DAY_FIRST, MONTH_FIRST = "day first", "month first"
CURRENCY_SIGNS = "$€£¥₹₩"

_TO_ASCII = str.maketrans("０１２３４５６７８９：．－−\xa0\u202f’", "0123456789:.--  '")
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(?:\d*|[1-9]\d{{0,2}}(?P<group>[{grouping}' ])\d{{3}}(?:(?P=group)\d{{3}})*)"
        rf"(?:\{mark}\d*)?(?:[eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, grouping in ((".", ","), (",", "."))
}
_AMOUNT = re.compile(rf"([-+(]?)(?:([{CURRENCY_SIGNS}]) ?)?([-+(]?[\d.,' ]*\d) ?([%{CURRENCY_SIGNS}]?)(\)?)")
_ID = re.compile(r"[-+]?0\d.*|\d{16,}|\d+[eE]\d+", re.ASCII)
_CLOCK = re.compile(
    r"(\d{1,6})(?::([0-5]?\d(?=:)|[0-5]\d)(?::([0-5]?\d(?:[.,]\d{1,9})?))?)?(?: ?([ap])\.?m\.?)?", re.ASCII | re.I
)
# A time zone is ignored: a timestamp is read as the local clock shows it.
_TIMESTAMP = re.compile(r"(.*\d)[ T](\d\d?:\d\d[\d:.]*(?: ?[ap]\.?m\.?)?)(?:Z|[-+]\d\d(?::?\d\d)?)?", re.ASCII | re.I)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
_DATE_DECORATION = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=\d)(?:st|nd|rd|th)\b")
_LAST_SHORT_YEAR = 68  # 99 could be 1999 in a survey, or 2099 in a calendar


def only(readings: Mapping[str, Value]) -> Value | None:
    """Return the value if all readings agree, and None if there is no reading or they differ."""
    values = set(readings.values())
    return values.pop() if len(values) == 1 else None


def number_readings(text: str) -> dict[str, Decimal]:
    """Return the number under each decimal mark, `.` and `,`, with which the text is valid. Trailing zeros are kept."""
    text = in_ascii(text)
    return {
        mark: Decimal(text.replace(match["group"] or " ", "").replace(mark, "."))
        for mark, pattern in _NUMBERS.items()
        if (match := pattern.fullmatch(text))
    }


def split_amount(text: str) -> tuple[str, str]:
    """Split text such as `$12,400.50` or `45%` into its number and its symbol. Other text has the symbol ''.

    Accountants write a negative amount of money in brackets.
    """
    if match := _AMOUNT.fullmatch(in_ascii(text)):
        sign, before, digits, after, closing = match.groups()
        if bool(before) != bool(after) and ("(" in sign + digits) == bool(closing):
            return (sign + digits).replace("(", "-"), before or after
    return text, ""


def looks_like_id(text: str) -> bool:
    """Return whether digits are more likely an id than a number: `007`, `1E5`, or a run of more than 15."""
    return bool(_ID.fullmatch(text))


def read_time(text: str) -> Decimal | None:
    """Return the seconds since midnight of `8:05`, `25:10:00` or `8 pm`, or None. The hours may pass 24."""
    match = _CLOCK.fullmatch(in_ascii(text))
    if not match or not (match[2] or match[4]):
        return None
    hours = int(match[1])
    if match[4]:
        if hours > 12:
            return None
        hours = hours % 12 + (12 if match[4] in "pP" else 0)
    return hours * 3600 + int(match[2] or 0) * 60 + Decimal((match[3] or "0").replace(",", "."))


def split_timestamp(text: str) -> tuple[str, Decimal | None]:
    """Split a timestamp into the text of its date and its seconds since midnight. Other text has None for seconds."""
    if (match := _TIMESTAMP.fullmatch(in_ascii(text))) and (seconds := read_time(match[2])) is not None:
        return match[1], seconds
    return text, None


def date_readings(text: str) -> dict[str, date]:
    """Return the date under each order, DAY_FIRST and MONTH_FIRST, in which it is valid. Midnight may follow it."""
    day, seconds = split_timestamp(text)
    readings = {}
    for order, (year, month, number) in ({} if seconds else _date_parts(in_ascii(day).lower())).items():
        if len(year) == 2 and int(year) <= _LAST_SHORT_YEAR:
            year = f"20{year}"
        with suppress(ValueError):
            if int(year) >= 1000:
                readings[order] = date(int(year), _MONTHS.get(month) or int(month), int(number))
    return readings


def _date_parts(text: str) -> dict[str, tuple[str, ...]]:
    """Return the year, month and day that the text has under each order."""
    text = _DATE_DECORATION.sub("", text)
    if match := re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)", text):
        first, separator, second, year = match.groups()
        day_first: dict[str, tuple[str, ...]] = {DAY_FIRST: (year, second, first)}
        # No country writes the month first with dots.
        return day_first if separator == "." else {**day_first, MONTH_FIRST: (year, first, second)}
    for pattern in (
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        r"(?P<day>\d\d?)[-. ]+(?P<month>[a-z]+)[-,. ]+(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]+)[-. ]+(?P<day>\d\d?)[-, ]+(?P<year>\d{4})",
    ):
        if match := re.fullmatch(pattern, text):
            return dict.fromkeys(ORDERS, match.group("year", "month", "day"))
    return {}


def in_ascii(text: str) -> str:
    """Replace full-width digits, typographic signs and no-break spaces with their ASCII forms, and trim the text."""
    return (text if text.isascii() else text.translate(_TO_ASCII)).strip()
