"""Read a cell of a question sheet as its author meant it, and write a value so that it reads back the same."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from pydantic import JsonValue

from gtfsbench.formats import readings
from gtfsbench.formats.cells import PLAIN_NUMBER, Cell, cell_text, is_safe, safe_json, text_cell
from gtfsbench.formats.clock import clock_text
from gtfsbench.formats.json_lines import DECODER
from gtfsbench.grading.quantities import UNIT, as_quantity, unit_asked
from gtfsbench.grading.values import as_seconds

_AS_TEXT = "If it is text, put it in double quotes, or put 'text' in a column named 'type'"
_WORDS: dict[str, JsonValue] = {"true": True, "yes": True, "false": False, "no": False}
_ALTERNATIVES = re.compile(r",? or |(?<=\d) / (?=\d)", re.IGNORECASE)
_ITEMS = re.compile(r",? (?:and|&) |, | ?[;\n] ?|(?<=[^\W\d]),|,(?=\d*[^\W\d])", re.IGNORECASE)
_NUMBER_AND_WORDS = re.compile(r"([-−]?\d(?:[\d.,]*\d)?) ?([^\W\d]\D*)")
_NOT_EXACT = re.compile(
    r"(?:about|approx\w*\.?|around|roughly|over|under|at (?:least|most)|(?:more|less) than|[~≈<>≤≥]) ?\d.*"
    r"|\d[\d.,]* ?(?:[-–±]|to) ?\d\D*?[\d.,]*\D*|\d[\d.,]* ?(?:\+|k\b|thousand|million).*",
    re.IGNORECASE,
)
_ASKS_FOR_AMOUNT = re.compile(r"\bhow (?:many|much|long|far|often)\b|\bis the (?:number of|average|total)\b", re.I)


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """Return the decimal mark of a sheet, if it shows. Between commas, `12,5` could as well be two ids."""
    if delimiter == ",":
        return "."
    marks = {match[1] for cell in cells if (match := re.fullmatch(r"-?\d+([.,])(\d{1,2}|\d{4,})\D*", cell))}
    return "," if "," in marks else "." if marks or delimiter != ";" else None


def read_answer(cell: str, question: str, mark: str | None) -> dict[str, Any]:
    """Return the `answer` in a cell, with the `alternatives`, `type` and `tolerance` that its spelling implies.

    Raise ValueError if the cell is ambiguous.
    """
    fields = {"answer": cell_value(cell, mark)}
    if cell.startswith(("[", '"', "{", "json:")):
        return fields
    if fields["answer"] == cell:
        return _amount(cell, question, mark) or _several(cell, question, mark) or _word(cell)
    return fields | implied_tolerance([_number(cell, mark)] if isinstance(fields["answer"], float) else [])


def cell_value(cell: str, mark: str | None = ".") -> JsonValue:
    """Read a cell as one number, time, date, truth value, JSON value or text. Raise ValueError if it is ambiguous."""
    if cell.startswith('json:"'):
        return cell_text(cell)
    if re.fullmatch(r'[\[{"].*|null|true|false|json:(-?\d[\d.e+-]*|true|false)', cell, re.IGNORECASE | re.DOTALL):
        try:
            value: JsonValue = DECODER.decode(cell.lower() if cell.isalpha() else cell.removeprefix("json:"))
            return value
        except ValueError:
            if cell.startswith("[") and cell.endswith("]"):
                raise ValueError(f'{cell} is not a JSON list, such as ["007", 12]. {_AS_TEXT}') from None
    if (seconds := readings.read_time(cell)) is not None:
        return clock_text(float(seconds))
    if not cell.isdigit() and (days := sorted(set(map(str, readings.date_readings(cell).values())))):
        if len(days) > 1:
            raise ValueError(f"{cell} could be {' or '.join(days)}. Write the date in that form")
        return days[0]
    number = _number(cell, mark)
    return str(cell) if number is None else _as_json(number)


def value_cell(value: JsonValue, question: str) -> Cell:
    """Return the plainest cell that reads back as `value` and nothing more."""
    if isinstance(value, str):
        with suppress(ValueError):
            if text_cell(value) == value and read_answer(value, question, ".") == {"answer": value}:
                return Cell(value)
    written = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Cell(written if PLAIN_NUMBER.fullmatch(written) else f"json:{written}")
    return Cell(written if is_safe(written) else safe_json(value))


def _number(cell: str, mark: str | None) -> Decimal | None:
    """Return the number in a cell, or None for text and ids."""
    if re.fullmatch(r"\d([.,]\d+)?E\+\d\d", cell):
        raise ValueError(f"{cell} is a number that a spreadsheet has cut short. Format the cell as text and retype it")
    if re.fullmatch(r"\([\d.,]+\)|[\d.,]+-|[-+]?(nan|inf|infinity)|n/a", cell, re.IGNORECASE):
        raise ValueError(f"{cell} is not a plain number. Write one such as -87.6, or null for none. {_AS_TEXT}")
    if readings.looks_like_id(cell) or re.search(r"^\+|[eE]|[.,]$", cell):
        return None
    found = readings.number_readings(cell)
    if len(set(found.values())) > 1:
        if mark != cell[-4]:
            raise ValueError(
                f"{cell} could have a decimal mark or a thousands mark. Write it without grouping. {_AS_TEXT}"
            )
        return found[mark]
    # With no decimals after them, digits in groups could be a list of ids.
    own = (number for its, number in found.items() if cell.isdigit() or its == "." or mark != ".")
    number = next((n for n in own if n.as_tuple().exponent or cell.lstrip("-−").isdigit()), None)
    if number is None and (found or re.fullmatch(r"-?\d+(,\d+)+", cell)):
        raise ValueError(f"{cell} could be one number or several. Write 1234.5, or a list as 1, 2. {_AS_TEXT}")
    return number


def _as_json(number: Decimal) -> JsonValue:
    return float(number) if number.as_tuple().exponent else int(number)


def implied_tolerance(numbers: Iterable[Decimal | None]) -> dict[str, float]:
    """Return the tolerance of numbers such as 2.50, whose last zero a float would lose."""
    last = min((n for n in numbers if n is not None), key=lambda n: int(n.as_tuple().exponent), default=Decimal(1))
    exponent = int(last.as_tuple().exponent)
    ends_in_zero = exponent < -1 and last.as_tuple().digits[-1] == 0
    return {"tolerance": float(Decimal(5).scaleb(exponent - 1))} if ends_in_zero else {}


def _amount(cell: str, question: str, mark: str | None) -> dict[str, Any] | None:
    """Read `$2.50`, `90.9%`, `54 minutes`, `1 h 30 min` or `12 stops`."""
    digits, unit = readings.split_amount(cell)
    if not unit and _NOT_EXACT.fullmatch(cell) and _ASKS_FOR_AMOUNT.search(question):
        raise ValueError(f"{cell} is not one exact number. Write a number, and a column named 'tolerance'. {_AS_TEXT}")
    if not unit and (match := _NUMBER_AND_WORDS.fullmatch(cell)):
        digits, unit = match[1], match[2].lower().removesuffix(".")
    is_unit = bool(re.fullmatch(UNIT, unit)) and (" " in cell or len(unit) > 1)  # 5M and 22S are routes
    is_share = unit in ("%", "percent", "per cent")
    is_money = bool(re.fullmatch(f"[{readings.CURRENCY_SIGNS}]|usd|eur|gbp|dollars?|euros?", unit))
    is_counted = bool(unit) and " " in cell and _ASKS_FOR_AMOUNT.search(question) and not _ALTERNATIVES.search(cell)
    seconds = as_seconds(cell) if " " in cell or is_unit else None
    asked = as_quantity(cell, question) if seconds is not None and unit_asked(question) else None
    if not (is_unit or is_share or is_money or is_counted) or (number := _number(digits, mark)) is None:
        if seconds is None or ":" in cell:
            return None
        if asked is None:
            return {"answer": clock_text(float(seconds)), "alternatives": [float(seconds / 60)]}
        return {"answer": float(asked)}
    if is_share:
        # As text, the two numbers keep their own numbers of decimals, and so their own tolerances.
        return {"answer": f"{number:f}", "alternatives": [f"{number.scaleb(-2):f}"], "type": "number"}
    if is_unit and as_quantity(f"{number} {unit}", question) != number:
        raise ValueError(f"{cell} is not in the unit that the question asks for. Write it in that unit")
    precise = number.quantize(Decimal("0.01")) if is_money else number
    fields = {"answer": _as_json(number), **implied_tolerance([precise])}
    if seconds is not None and asked is None:
        fields["alternatives"] = [clock_text(float(seconds))]
    return fields


def _several(cell: str, question: str, mark: str | None) -> dict[str, Any] | None:
    """Read `A or B`, or a list such as `110, 110N, 111`. A name may hold a comma too, so the whole text stays right."""
    is_choice = bool(_ALTERNATIVES.search(cell))
    pieces = re.split(f"{_ALTERNATIVES.pattern}|, ", cell, flags=re.IGNORECASE) if is_choice else _ITEMS.split(cell)
    if len(parts := list(filter(None, map(str.strip, pieces)))) < 2:
        return None
    values = [_item(part, question, mark) for part in parts]
    answers: list[JsonValue] = [*values, values] if is_choice else [values]
    has_names = any(
        part == value and not re.fullmatch(r"\S*\d\S*", part) for part, value in zip(parts, values, strict=True)
    )
    answers.insert(0 if has_names else len(answers), str(cell))
    numbers = (readings.number_readings(readings.split_amount(part)[0]).get(mark or ".") for part in parts)
    return {"answer": answers[0], "alternatives": answers[1:], **implied_tolerance(numbers)}


def _item(part: str, question: str, mark: str | None) -> JsonValue:
    """Read one of several values. Digits alone are an id, unless the question asks for an amount."""
    if part.isdigit() and not _ASKS_FOR_AMOUNT.search(question):
        return part
    amount = _amount(part, question, mark)
    return amount["answer"] if amount and "type" not in amount else cell_value(part, mark)


def _word(cell: str) -> dict[str, Any]:
    word = cell.lower().removesuffix(".")
    if word in ("none", "nothing"):
        return {"answer": str(cell), "alternatives": [None]}
    return {"answer": _WORDS.get(word, str(cell))}
