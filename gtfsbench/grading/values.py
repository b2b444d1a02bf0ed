"""One value in any of its spellings. Each reader gives None for what is not of its type."""

import datetime
import math
import re
import unicodedata
from decimal import Decimal

from pydantic import JsonValue

from gtfsbench.grading.verdict import AnswerType

# No leading zeros: "007" is an id, and never the number 7.
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d{0,99})(?:\.\d{0,99})?|\.\d{1,99})(?:[eE][-+]?\d{1,2})?", re.ASCII)
_ZONE = r"(?:z|[-+]\d\d(?::?\d\d)?)?"  # ignored: a timestamp is read as the clock on the wall shows it
_CLOCK = re.compile(
    r"(?:(?P<days>\d{1,4}) days?,? |(?P<date>\d{4}-\d\d-\d\d)[t ])?"
    r"(?P<hours>\d{1,6})(?::(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d{1,9})?))?)?"
    rf" ?(?:(?P<half>[ap])\.?m\.?)?(?(date){_ZONE})",
    re.ASCII,
)
_SPAN = re.compile(
    r"(?:pt)?(?:(\d{1,6}) ?h(?:ours?|rs?)?,? ?(?:and )?)?(?:(\d{1,9}) ?m(?:in(?:ute)?s?)?,? ?(?:and )?)?"
    r"(?:(\d{1,9}(?:\.\d{1,9})?) ?s(?:ec(?:ond)?s?)?)?",
    re.ASCII,
)
_DATE_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def type_of(value: JsonValue) -> AnswerType:
    """The type that a scalar's JSON form implies."""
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
    """192 and 192.0 are "192". Case, the form of accents and runs of spaces do not count."""
    if value is None or isinstance(value, list | dict):
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(unicodedata.normalize("NFC", str(value)).casefold().split())


def as_number(value: JsonValue) -> Decimal | None:
    """A finite number, or text that is one and nothing else."""
    if isinstance(value, bool) or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if isinstance(value, int | float):
        return Decimal(str(value))
    return Decimal(value.strip()) if isinstance(value, str) and _NUMBER.fullmatch(value.strip()) else None


def as_seconds(value: JsonValue) -> Decimal | None:
    """A time of the service day, or a duration. Hours never wrap: 01:10:00 is not 25:10:00."""
    if (number := as_number(value)) is not None:
        return number
    text = as_text(value) or ""
    if (clock := _CLOCK.fullmatch(text)) and (clock["minutes"] or clock["half"]):
        hours = int(clock["hours"])
        if clock["half"]:
            if not 1 <= hours <= 12:
                return None
            hours = hours % 12 + (12 if clock["half"] == "p" else 0)
        hours += 24 * int(clock["days"] or 0)
        return hours * 3600 + int(clock["minutes"] or 0) * 60 + Decimal(clock["seconds"] or 0)
    if (span := _SPAN.fullmatch(text)) and any(span.groups()):
        return int(span[1] or 0) * 3600 + int(span[2] or 0) * 60 + Decimal(span[3] or 0)
    return None


def as_moment(value: JsonValue) -> tuple[str, Decimal] | None:
    """A timestamp as its date and its seconds since midnight."""
    clock = _CLOCK.fullmatch(as_text(value) or "") if isinstance(value, str) else None
    seconds = as_seconds(value) if clock and clock["date"] else None
    return (clock["date"], seconds) if clock and seconds is not None else None


def as_date(value: JsonValue) -> datetime.date | None:
    """03/05/2023 is no date here: nothing says which number is the month."""
    text = re.sub(r"[t ]00:00(:00(\.0+)?)?$|^[a-z]+day,? |(?<=\d)(st|nd|rd|th)\b|,", "", as_text(value) or "")
    if not re.search(r"\d{4}", text):  # each failed form is slow, and a result may have thousands of rows
        return None
    for form in ("%Y%m%d",) if len(text) == 8 and text.isdigit() else _DATE_FORMS:
        try:
            return datetime.datetime.strptime(text, form).date()
        except ValueError:
            continue
    return None


def as_boolean(value: JsonValue) -> bool | None:
    """True for true, yes and 1, and false for their opposites."""
    return _TRUTHS.get(as_text(value) or "")
