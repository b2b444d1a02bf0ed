"""Read one value in any of its spellings. Each function returns None for a value that is not of its type."""

import datetime
import math
import re
import unicodedata
from decimal import Decimal

from pydantic import JsonValue

from gtfsbench.formats.readings import date_readings, number_readings, only, read_time, split_timestamp
from gtfsbench.grading.verdict import AnswerType

_LONGEST_VALUE = 100  # characters of a number, a time or a date
_AMOUNT = r"(\d{1,9}(?:\.\d{1,12})?)"
_DURATION = re.compile(
    rf"(?:pt)?(?:{_AMOUNT} ?h(?:ours?|rs?)?,? ?(?:and )?)?(?:{_AMOUNT} ?m(?:in(?:ute)?s?)?,? ?(?:and )?)?"
    rf"(?:{_AMOUNT} ?s(?:ec(?:ond)?s?)?)?",
    re.ASCII,
)
_DAYS = re.compile(r"(?:(\d{1,4}) days?,? )?(.*)")  # as Python and pandas print a time span
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def type_of(value: JsonValue) -> AnswerType:
    """Return the type that a scalar's JSON form implies."""
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int | float):
        return "number"
    if isinstance(value, str) and re.fullmatch(r"\d{1,3}:[0-5]\d(:[0-5]\d)?", value):
        return "time"
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value) and as_date(value):
        return "date"
    return "text"


def as_text(value: JsonValue) -> str | None:
    """Return text without differences of case, Unicode form or spacing. Both 192 and 192.0 become "192"."""
    if value is None or isinstance(value, list | dict):
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(unicodedata.normalize("NFC", str(value)).casefold().split())


def as_number(value: JsonValue) -> Decimal | None:
    """Read a finite number, or text that is only a number. "007" is an id, and never the number 7."""
    if isinstance(value, str):
        is_id = len(value) > _LONGEST_VALUE or re.match(r"\s*[-+]?0\d", value)
        return None if is_id else number_readings(value).get(".")
    if type(value) is int or (isinstance(value, float) and math.isfinite(value)):
        return Decimal(str(value))
    return None


def as_seconds(value: JsonValue) -> Decimal | None:
    """Read a time of the service day, or a duration. Hours never wrap: 01:10:00 is not 25:10:00."""
    if (number := as_number(value)) is not None:
        return number
    text = _short_text(value)
    if (days := _DAYS.fullmatch(text)) and (seconds := read_time(days[2])) is not None:
        return int(days[1] or 0) * 86400 + seconds
    if (duration := _DURATION.fullmatch(text)) and any(duration.groups()):
        hours, minutes, seconds = map(Decimal, duration.groups("0"))
        return hours * 3600 + minutes * 60 + seconds
    return moment[1] if (moment := as_moment(text)) else None


def as_moment(value: JsonValue) -> tuple[datetime.date, Decimal] | None:
    """Read a timestamp as its date and its seconds since midnight."""
    day, seconds = split_timestamp(_short_text(value))
    return (date, seconds) if seconds is not None and (date := as_date(day)) else None


def as_date(value: JsonValue) -> datetime.date | None:
    """Read a date that has only one meaning. In 03/05/2023, nothing says which number is the month."""
    return only(date_readings(_short_text(value)))


def as_boolean(value: JsonValue) -> bool | None:
    """Read true, yes and 1 as true, and their opposites as false."""
    return _TRUTHS.get(as_text(value) or "")


def is_a(kind: AnswerType | None, value: JsonValue) -> bool:
    """Return whether the value can be read as this type. Null can be read as any."""
    readers = {"number": as_number, "time": as_seconds, "date": as_date, "boolean": as_boolean}
    return value is None or kind not in readers or readers[kind](value) is not None


def as_list(value: JsonValue) -> list[JsonValue]:
    """Return a list as it is, and any other value as a list of one."""
    return value if isinstance(value, list) else [value]


def _short_text(value: JsonValue) -> str:
    return text if len(text := as_text(value) or "") <= _LONGEST_VALUE else ""
