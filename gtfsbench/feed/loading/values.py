"""Convert numbers, dates and times from other common formats to those of the GTFS reference."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from gtfsbench.feed.spec import Kind
from gtfsbench.formats import readings
from gtfsbench.formats.clock import clock_text


class RepairedValue(NamedTuple):
    text: str
    form: str = ""  # the value's unusual format, in words for a notice


class WrongType(ValueError):
    """The value is not of its field's type. The message says what is wanted."""


class Ambiguous(WrongType):
    """The value has two readings."""


SECONDS = "times in seconds"
DECIMAL_COMMAS = "decimal commas"


def has_two_readings(value: str) -> bool:
    """Return whether a number is ambiguous, as 1,200 is: its comma may mark thousands or decimals."""
    return len(set(readings.number_readings(value).values())) > 1


def read_float(value: str) -> RepairedValue:
    """Read a number. An ambiguous one is read as having decimals, and the caller checks that against the file."""
    if not (found := readings.number_readings(value)):
        raise WrongType("is not a number")
    mark = min(found, key=lambda each: (abs(found[each]), each != "."))
    if not math.isfinite(number := float(found[mark])):
        raise WrongType("is too large a number")
    is_grouped = re.search(r"[^-+\deE]", value.replace(mark, ""))
    return RepairedValue(repr(number), "thousands separators" if is_grouped else DECIMAL_COMMAS if mark == "," else "")


def read_integer(value: str) -> RepairedValue:
    if has_two_readings(value):
        raise Ambiguous("is ambiguous: the mark may separate thousands or decimals. Write it with digits alone")
    with suppress(WrongType):
        text, form = read_float(value)
        if float(text).is_integer() and abs(float(text)) < 2**31:
            return RepairedValue(str(int(float(text))), form)
    raise WrongType("is not a whole number below 2,147,483,648")


def read_date(value: str) -> RepairedValue:
    # pandas and spreadsheets take YYYYMMDD for a number, and save it as 20240115.0 or 2.0240115E+07.
    bare = re.sub(r"^(\d)\.(\d{7})[eE]\+0?7$|^(\d{8})\.0+$", r"\1\2\3", value)
    days = sorted(set(readings.date_readings(bare).values()))
    if len(days) > 1:
        raise Ambiguous(f"is ambiguous: it may be {' or '.join(map(str, days))}. Write dates as YYYYMMDD")
    if not days or re.fullmatch(r"\d\d?[-/.]\d\d?[-/.]\d\d", bare):  # in 24/01/15, the year may come first
        raise WrongType("is not a date. Write dates as YYYYMMDD")
    text = f"{days[0]:%Y%m%d}"
    return RepairedValue(text, "" if text == value else "dates that are not YYYYMMDD")


def read_time(value: str) -> RepairedValue:
    if (seconds := readings.read_time(value)) is not None and seconds % 1 == 0 and seconds < 10_000 * 3600:
        form = "" if re.fullmatch(r"\d+:\d\d:\d\d", value) else "times that are not HH:MM:SS"
        return RepairedValue(clock_text(int(seconds)), form)
    # With a leading zero, as in 0805, digits are a clock time without its colon, and not a count of seconds.
    if match := re.fullmatch(r"(0|[1-9]\d{0,6})([.,]0)?", value, re.ASCII):
        return RepairedValue(clock_text(int(match[1])), SECONDS)
    raise WrongType("is not a time. Write times as HH:MM:SS")


READERS: dict[Kind, Callable[[str], RepairedValue]] = {
    "integer": read_integer,
    "float": read_float,
    "date": read_date,
    "time": read_time,
}
