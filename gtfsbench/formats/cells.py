"""Convert between values and the text of spreadsheet cells, so that each value reads back as it was written."""

import datetime as dt
import json
import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from pydantic import JsonValue

DecimalMark = Literal[".", ","] | None

# Text that a sheet would trim, run as a formula or refuse is written as this prefix and a JSON string.
_ESCAPE = 'json:"'
# A spreadsheet may split a line at semicolons or tabs, whatever the file meant, so a cell can begin there too.
_UNSAFE = re.compile(
    r"(?:^|[;\t\n]\"?)[=+\-@＝＋－＠]|[\x00-\x08\x0b-\x1f\xa0\ud800-\udfff\ufeff\ufffe\uffff]|_x[0-9A-Fa-f]{4}_"
    r"|^\u200b|\u200b$"
)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d))?(?:\s*([ap])\.?m\.?)?", re.IGNORECASE)
_NAMED_DATES = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%b-%y", "%Y/%m/%d")
EXCEL_ERRORS = ("#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!")
_AS_TEXT = "If it is text, put it in double quotes, or put 'text' in a column named 'type'"


class Cell(str):
    """Text that is escaped already, and so is written to a sheet as it is."""


def cell_text(cell: str) -> str:
    """Return the text that a cell stands for. It undoes `text_cell`."""
    return str(json.loads(cell.removeprefix("json:"))) if cell.startswith(_ESCAPE) else cell


def text_cell(text: str) -> Cell:
    """Return the cell for a text, escaped if a spreadsheet would run it as a formula or change it."""
    plain = text and text == text.strip() and not text.startswith(("json:", *EXCEL_ERRORS)) and _is_safe(text)
    return Cell(text if plain or _NUMBER.fullmatch(text) else f"json:{_escaped(text)}")


def _is_safe(text: str) -> bool:
    return not _UNSAFE.search(text) and unicodedata.is_normalized("NFC", text)


def decimal_mark(cells: Iterable[str], delimiter: str) -> DecimalMark:
    """Return the decimal mark of a sheet, if it shows. Between commas, `12,5` could as well be two ids."""
    if delimiter == ",":
        return "."
    marks = {match[1] for cell in cells if (match := re.fullmatch(r"-?\d+([.,])(\d{1,2}|\d{4,})", cell))}
    return "," if "," in marks else "." if marks or delimiter != ";" else None


def cell_value(cell: str, mark: DecimalMark = ".") -> JsonValue:
    """Read a cell as a number, time, date, truth value, JSON list or text. Raise ValueError if it is ambiguous."""
    if cell.startswith(_ESCAPE):
        return cell_text(cell)
    if cell.startswith(("[", "{", '"')) or cell.lower() in ("null", "true", "false"):
        try:
            return load_json(cell.lower() if cell.isalpha() else cell)
        except ValueError:
            if cell.startswith("[") and cell.endswith("]"):
                raise ValueError(f'{cell} is not a JSON list, such as ["007", 12]. {_AS_TEXT}') from None
    for read in (_clock, _date):
        if text := read(unicodedata.normalize("NFKC", cell)):
            return text
    return _number(cell, mark)


def value_cell(value: JsonValue) -> Cell:
    """Return the plainest cell that `cell_value` reads as `value`."""
    if isinstance(value, str):
        with suppress(ValueError):
            if text_cell(value) == value == cell_value(value):
                return Cell(value)
    written = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Cell(written if _NUMBER.fullmatch(written) else f"json:{written}")
    return Cell(written if _is_safe(written) else _escaped(value))


def _escaped(value: JsonValue) -> str:
    """JSON in ASCII, with nothing like `_x000D_`, which is an escape to Excel."""
    return re.sub("_(?=x[0-9A-Fa-f]{4}_)", r"\\u005f", json.dumps(value)).replace(";", r"\u003b")


def load_json(text: str) -> JsonValue:
    """Parse JSON, and refuse repeated keys and numbers that are not finite."""
    value: JsonValue = DECODER.decode(text)
    return value


def _object(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice in one object")
    return found


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_finite, parse_float=_finite)


def clock_text(seconds: float) -> str:
    """Format seconds as HH:MM:SS. The hours may pass 24."""
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def _clock(cell: str) -> str | None:
    if not (match := _CLOCK.fullmatch(cell)):
        return None
    hour = int(match[1])
    if match[4]:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if match[4].lower() == "p" else 0)
    return f"{hour:02}:{match[2]}:{match[3] or '00'}"


def _date(cell: str) -> str | None:
    day = re.sub(r"[ T]0?0:00(:00)?$", "", cell)
    forms: tuple[str, ...] = ()
    if match := re.fullmatch(r"\d{1,2}([/.-])\d{1,2}\1(\d{4}|\d{2})", day):
        year = "%Y" if len(match[2]) == 4 else "%y"
        forms = tuple(match[1].join((*order, year)) for order in (("%d", "%m"), ("%m", "%d")))
        forms = forms[:1] if match[1] == "." else forms  # nobody puts the month first with dots
    elif 8 <= len(day) <= 20 and day[-1].isdigit() and not day.isdigit():
        forms = ("%Y-%m-%d", *_NAMED_DATES)
    readings = set()
    for form in forms:
        with suppress(ValueError):
            readings.add(dt.datetime.strptime(day, form).date().isoformat())
    if len(readings) > 1:
        raise ValueError(f"{cell} could be {' or '.join(sorted(readings))}. Write the date in that form")
    return readings.pop() if readings else None


def _number(cell: str, mark: DecimalMark) -> JsonValue:
    """A number, or the text itself: `007`, `1E5` and a run of 20 digits are ids."""
    if re.fullmatch(r"json:(-?\d[\d.e+-]*|true|false)", cell):
        return load_json(cell.removeprefix("json:"))
    if re.fullmatch(r"\d([.,]\d+)?E\+\d\d", cell):
        raise ValueError(f"{cell} is a number that a spreadsheet has cut short. Format the cell as text and retype it")
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if re.fullmatch(r"\([\d.,]+\)|[\d.,]+-|[-+]?(nan|inf|infinity)|n/a", text, re.IGNORECASE):
        raise ValueError(f"{cell} is not a plain number. Write one such as -87.6, or null for none. {_AS_TEXT}")
    if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text) and mark != text[-4]:
        raise ValueError(f"{cell} could have a decimal mark or a thousands mark. Write it without grouping. {_AS_TEXT}")
    if re.fullmatch(r"-?[1-9]\d{0,2}(([,'’ ])\d{3})(\2\d{3})*\.\d+", text):
        text = re.sub(r"[^-.\d]", "", text)
    elif mark != "." and re.fullmatch(r"-?(\d+|[1-9]\d{0,2}([. ]\d{3})+),\d+", text):
        text = re.sub(r"[^-,\d]", "", text).replace(",", ".")
    elif re.fullmatch(r"-?\d+(,\d+)+|-?[1-9]\d{0,2}(([.'’ ]\d{3}){2,}|['’ ]\d{3})", text):
        raise ValueError(f"{cell} could be one number or several. Write 1234.5, or a list as [1, 2]. {_AS_TEXT}")
    if not _NUMBER.fullmatch(text):
        return cell
    return float(text) if "." in text else int(text)
