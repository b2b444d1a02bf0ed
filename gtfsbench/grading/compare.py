"""Compare a table of values with the expected answer."""

import re
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from functools import partial
from itertools import islice, product

from pydantic import JsonValue

from gtfsbench.grading.quantities import as_quantity, asks_for_amount, asks_for_count, asks_for_money
from gtfsbench.grading.values import as_boolean, as_date, as_list, as_moment, as_number, as_seconds, as_text, type_of
from gtfsbench.grading.verdict import Expected, Verdict

Row = Sequence[JsonValue]

TOO_LARGE = "The result was too large to return whole."
OTHER_ORDER = "The values are right, but not their order."
OTHER_COLUMNS = "The answer is there, beside other columns."
_ROUNDING_ERROR = Decimal("1e-9")  # that floating point leaves on a sum that should be whole
_MOST_COLUMN_CHOICES = 100
_COLOUR = re.compile(r"#[0-9a-f]{6}")


def answer_from_rows(rows: Sequence[Row]) -> JsonValue:
    """Return a result in the form of an answer: null, a scalar, a list, or a list of rows."""
    if not rows:
        return None
    if all(len(row) == 1 for row in rows):
        return rows[0][0] if len(rows) == 1 else [row[0] for row in rows]
    return [list(row) for row in rows]


def grade_rows(expected: Expected, rows: Sequence[Row], *, truncated: bool = False) -> Verdict:
    """Grade strictly: the result must be the answer and nothing more."""
    answer = answer_from_rows(rows)
    if truncated:
        return Verdict(outcome="wrong", answer=answer, reason=TOO_LARGE)
    if is_answer(expected, answer):
        return Verdict(outcome="correct", answer=answer)
    return Verdict(outcome="wrong", answer=answer, reason=_near_miss(expected, answer))


def is_answer(expected: Expected, answer: JsonValue) -> bool:
    """Return whether this is the expected answer, or one of its alternatives."""
    got = _table(answer)
    return any(_matches(expected, right, got) for right in (expected.answer, *expected.alternatives))


def holds_answer(expected: Expected, answer: JsonValue) -> bool:
    """Grade leniently: whether some of a result's columns, in any order, are the answer. Extra rows are still wrong."""
    got = _table(answer)
    columns = list(zip(*got, strict=False))
    same = partial(_same_row, expected)
    for right in (expected.answer, *expected.alternatives):
        # Each wanted column can only be one that has the same set of values.
        choices = [
            [at for at, column in enumerate(columns) if _same_set(_column(wanted), _column(column), same)]
            for wanted in zip(*_table(right), strict=False)
        ]
        for chosen in islice(product(*choices), _MOST_COLUMN_CHOICES) if choices else ():
            if len(set(chosen)) == len(chosen) and _matches(expected, right, [[r[at] for at in chosen] for r in got]):
                return True
    return is_answer(expected, answer)


def answer_key(answer: JsonValue, *, ordered: bool = False) -> Hashable:
    """Return a key that is equal for answers that agree to six digits. The expected answer plays no part."""

    def spelling(cell: JsonValue) -> str:
        number = as_seconds(cell)
        if number is None:
            return as_text(cell) or repr(cell)
        return str(int(number)) if number == number.to_integral_value() else f"{float(number):.6g}"

    rows = [tuple(map(spelling, row)) for row in _table(answer)]
    return tuple(rows) if ordered else frozenset(rows)


def _table(answer: JsonValue) -> list[Row]:
    """Return an answer as rows. An empty table and a table of nulls both say that nothing matches."""
    if isinstance(answer, dict):
        answer = [[key, value] for key, value in answer.items()]
    rows: list[Row] = list(map(as_list, as_list(answer)))
    return rows if any(cell is not None for row in rows for cell in row) else []


def _column(cells: Row) -> list[Row]:
    return [[cell] for cell in cells]


def _matches(expected: Expected, right: JsonValue, got: list[Row]) -> bool:
    """Return whether the rows are this one accepted answer."""
    wanted, same_row = _table(right), partial(_same_row, expected)
    if not wanted or not got:
        return not wanted and not got
    if len(got) > 1 and _is_amount(expected, right):
        return False  # four rows of 1 are four counts, as a stray GROUP BY gives
    # A list may come as one row, and one row as a list.
    if len(got) == 1 and len(wanted) > 1 and len(wanted[0]) == 1:
        got = _column(got[0])
    elif len(wanted) == 1 and len(got) == len(wanted[0]) > 1 and all(len(row) == 1 for row in got):
        got = [[row[0] for row in got]]
    if expected.ordered:
        return len(wanted) == len(got) and all(map(same_row, wanted, got))
    return _same_set(wanted, got, same_row)


def _is_amount(expected: Expected, right: JsonValue) -> bool:
    is_number = not isinstance(right, list) and (expected.type or type_of(right)) == "number"
    return is_number and asks_for_amount(expected.wording)


def _same_set(wanted: list[Row], got: list[Row], same_row: Callable[[Row, Row], bool]) -> bool:
    wanted, got = _distinct(wanted), _distinct(got)
    return (
        len(got) >= len(wanted) and _all_in(got, wanted, lambda g, w: same_row(w, g)) and _all_in(wanted, got, same_row)
    )


def _distinct(rows: list[Row]) -> list[Row]:
    """Remove duplicate rows, and sort the rest in an order that does not depend on how values are spelt."""

    def rank(cell: JsonValue) -> tuple[Decimal, str]:
        number = as_seconds(str(cell).replace("-", "") if type_of(cell) == "date" else cell)
        return (Decimal(0), as_text(cell) or "") if number is None else (number, "")

    def identity(cell: JsonValue) -> object:
        return as_seconds(cell) if type_of(cell) == "time" else as_text(cell) or cell

    distinct = {repr(list(map(identity, row))): row for row in rows}
    return sorted(distinct.values(), key=lambda row: list(map(rank, row)))


def _all_in(rows: list[Row], others: list[Row], same: Callable[[Row, Row], bool]) -> bool:
    """Return whether every row is among `others`. Each search starts at the same index, so equal sets are fast."""
    count = len(others)
    return all(any(same(row, others[(at + step) % count]) for step in range(count)) for at, row in enumerate(rows))


def _same_row(expected: Expected, wanted: Row, got: Row) -> bool:
    return len(wanted) == len(got) and all(_same_value(expected, w, g) for w, g in zip(wanted, got, strict=True))


def _same_value(expected: Expected, wanted: JsonValue, got: JsonValue) -> bool:
    if wanted is None or got is None or isinstance(wanted, list | dict):
        return wanted == got
    kind = expected.type or type_of(wanted)
    if moment := as_moment(got):
        if wanted_moment := as_moment(wanted):
            return moment[0] == wanted_moment[0] and _close(expected, wanted_moment[1], moment[1])
        if any(as_moment(cell) for other in expected.alternatives for row in _table(other)[:1] for cell in row):
            return False  # the question knows the date, so the same time on another day is wrong
    # An answer may spell a date as the feed's files do, 20240115, while a program returns a DATE.
    if (kind == "date" or type_of(got) == "date") and (date := as_date(wanted)):
        return date == as_date(got)
    if kind == "boolean" and (truth := as_boolean(wanted)) is not None:
        return truth == as_boolean(got)
    if kind == "time" and (seconds := as_seconds(wanted)) is not None:
        return _close(expected, seconds, as_seconds(got))
    if kind == "number" and (number := as_number(wanted)) is not None:
        other = as_number(got)
        if other is None and isinstance(got, str):
            other = as_quantity(got, expected.wording)
        return _close(expected, number, other)
    return _without_hash(wanted) == _without_hash(got)


def _without_hash(value: JsonValue) -> str | None:
    """Remove the # of a colour, which GTFS leaves out."""
    text = as_text(value)
    return text[1:] if text and _COLOUR.fullmatch(text) else text


def _close(expected: Expected, wanted: Decimal, got: Decimal | None) -> bool:
    return got is not None and abs(wanted - got) <= _tolerance(expected, wanted) + _ROUNDING_ERROR


def _tolerance(expected: Expected, number: Decimal) -> Decimal:
    """Return the stated tolerance, or else half of the last decimal shown. Counts and integers must be exact."""
    if expected.tolerance is not None:
        return Decimal(str(expected.tolerance))
    exponent = int(number.as_tuple().exponent)
    if exponent >= 0 or (number == number.to_integral_value() and asks_for_count(expected.wording)):
        return Decimal(0)
    if asks_for_money(expected.wording):  # As a float, 2.50 has lost its last digit.
        exponent = min(exponent, -2)
    # Past twelve digits, what is shown is the noise of floating point and not a claim of precision.
    return Decimal(5).scaleb(min(-1, max(exponent, number.adjusted() - 11)) - 1)


def _near_miss(expected: Expected, answer: JsonValue) -> str | None:
    """Explain a result that holds the answer, but with other values or in another order."""
    wanted, got = _table(expected.answer), _table(answer)
    if expected.ordered and is_answer(expected.model_copy(update={"ordered": False}), answer):
        return OTHER_ORDER
    if got and len(got[0]) > 1 and holds_answer(expected, answer):
        return OTHER_COLUMNS
    if len(wanted) == 1 and any(_same_row(expected, wanted[0], row) for row in got):
        return "The answer is there, among other rows."
    return None
