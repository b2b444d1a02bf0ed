"""Numbers, dates and times as people and their tools spell them, turned into the reference's spelling."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

from gtfsbench.feed.spec import Kind


class Reading(NamedTuple):
    text: str
    form: str = ""  # How the value strayed from the reference, in words for a notice.


class WrongType(ValueError):
    """The value is not of its field's type. The message says what is wanted."""


class Ambiguous(WrongType):
    """The value has two readings."""


SECONDS = "times in seconds"
DECIMAL_COMMAS = "decimal commas"
# A thousand and something in one country, and one and a fraction in the next.
GROUPED_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([,.' \xa0\u202f’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", re.ASCII)
_CLOCK = re.compile(r"(\d{1,4}):([0-5]?\d)(?::([0-5]?\d)(?:[.,]0+)?)?(?:[ \xa0\u202f]*([ap])\.?m\.?)?", re.ASCII | re.I)
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00(\.0+)?)?Z?|12:00(:00)? AM)$")
_MONTH_NAMES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def read_float(value: str) -> Reading:
    form = ""
    if not _PLAIN_NUMBER.fullmatch(value):
        if _PLAIN_NUMBER.fullmatch(value.replace(",", ".")):
            value, form = value.replace(",", "."), DECIMAL_COMMAS
        elif grouped := _GROUPED.fullmatch(value):
            value, form = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}", "thousands separators"
        else:
            raise WrongType("is not a number")
    if not math.isfinite(float(value)):
        raise WrongType("is too large a number")
    return Reading(repr(float(value)), form)


def read_integer(value: str) -> Reading:
    if GROUPED_OR_DECIMAL.fullmatch(value):
        raise Ambiguous("is ambiguous: the mark may set off thousands or decimals. Write it with digits alone")
    with suppress(WrongType):
        text, form = read_float(value)
        if float(text).is_integer() and abs(float(text)) < 2**31:
            return Reading(str(int(float(text))), form)
    raise WrongType("is not a whole number below 2,147,483,648")


def read_date(value: str) -> Reading:
    bare = re.sub(r"^(\d)\.(\d{7})[eE]\+0?7$", r"\1\2", _MIDNIGHT.sub("", value))
    form = "dates that are not YYYYMMDD"
    candidates: list[tuple[str, ...]]
    if match := re.fullmatch(r"(\d{4})(\d\d)(\d\d)(\.0+)?", bare):
        candidates, form = [match.groups()[:3]], "" if len(value) == 8 else form
    elif match := re.fullmatch(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", bare):
        candidates = [match.groups()]
    elif match := re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})", bare):
        first, mark, second, year = match.groups()
        # No country writes the month first with dots.
        candidates = [(year, second, first)] if mark == "." else [(year, second, first), (year, first, second)]
    else:
        candidates = []
    days = set()
    for parts in candidates:
        with suppress(ValueError):
            days.add(date(*map(int, parts)))
    for pattern in () if candidates else _MONTH_NAMES:
        with suppress(ValueError):
            days.add(datetime.strptime(re.sub(r"[-,\s]+", " ", bare), pattern).date())
    if len(days) > 1:
        raise Ambiguous(f"is ambiguous: it may be {' or '.join(map(str, sorted(days)))}. Write dates as YYYYMMDD")
    if not days or (day := days.pop()).year < 1000:
        raise WrongType("is not a date. Write dates as YYYYMMDD")
    return Reading(f"{day:%Y%m%d}", form)


def read_time(value: str) -> Reading:
    if match := _CLOCK.fullmatch(value):
        hours, minutes, seconds = (int(part or 0) for part in match.groups()[:3])
        form = "" if re.fullmatch(r"\d+:\d\d:\d\d", value) else "times that are not HH:MM:SS"
        if match[4]:
            if not 1 <= hours <= 12:
                raise WrongType("is not a time. Write times as HH:MM:SS")
            hours = hours % 12 + (12 if match[4] in "pP" else 0)
        return Reading(f"{hours:02}:{minutes:02}:{seconds:02}", form)
    # With a leading zero, as in 0805, digits are a clock without its colon, and no count of seconds.
    if match := re.fullmatch(r"(0|[1-9]\d{0,6})([.,]0)?", value, re.ASCII):
        total = int(match[1])
        return Reading(f"{total // 3600:02}:{total // 60 % 60:02}:{total % 60:02}", SECONDS)
    raise WrongType("is not a time. Write times as HH:MM:SS")


READERS: dict[Kind, Callable[[str], Reading]] = {
    "integer": read_integer,
    "float": read_float,
    "date": read_date,
    "time": read_time,
}
