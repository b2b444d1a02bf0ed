"""Give a column of a user's sheet its type. The whole column decides, since one cell is often ambiguous."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial

from gtfsbench.errors import InputError
from gtfsbench.formats.cells import EXCEL_ERRORS
from gtfsbench.formats.clock import clock_text
from gtfsbench.formats.readings import read_time

Readings = dict[str, object]  # the value of each distinct cell

_NO_VALUE = {"na", "n/a", "nan", "null", "none", "-", "–", "—", *map(str.lower, EXCEL_ERRORS)}
_NUMBERS = {
    mark: re.compile(
        rf"[-+−]?(?=\{mark}?\d)(0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}([{grouping}'’ \xa0\u202f]\d{{3}}){{1,4}})?"
        rf"(\{mark}\d+)?([eE][-+]\d\d?)?",
        re.ASCII,
    )
    for mark, grouping in ((".", ","), (",", "."))
}
_NEARLY_A_NUMBER = re.compile(r"[-(<>~$€£¥ ]*[\d.,' ]*\d[-)%$€£¥ ]*")
_CLOCK = re.compile(r"\d{1,3}:[0-5]\d(:[0-5]\d)?( ?[ap]m)?", re.IGNORECASE)
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%b-%y"),
)
_TIMES_OF_DAY = (" %H:%M", " %H:%M:%S", "T%H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


def read_column(lines: Mapping[str, int], name: str, mark: str | None, file: str, notices: list[str]) -> Readings:
    """Return the value of each cell as a number, date, time or truth value, or as text unless all are of one kind.

    `lines` has each distinct cell that is not blank, with the first line that holds it. `mark` is the sheet's decimal
    mark, where it is known.
    """
    cells = [cell for cell in lines if cell.lower() not in _NO_VALUE]
    numbers = {each: found for each in _NUMBERS if (found := _read_all(partial(_number, mark=each), cells))}
    forms = (*_DATES, "%Y%m%d") if re.search(r"(?i)date|day$", name) else _DATES
    readings = (
        [found for form in forms if (found := _read_dates(cells, form))]
        or ([numbers[mark]] if mark in numbers else list(numbers.values()))
        or [found for read in (_truth, _clock) if (found := _read_all(read, cells))]
    )
    if not readings:
        if cells and 2 * sum(bool(_NEARLY_A_NUMBER.fullmatch(cell)) for cell in cells) >= len(cells):
            odd = next((cell for cell in cells if not _NUMBERS[mark or "."].fullmatch(cell)), cells[0])
            notices.append(f"{file}, line {lines[odd]}: '{odd}' is not a plain number, so '{name}' is read as text.")
        return {cell: cell for cell in lines}
    for cell in cells:
        if len(values := {reading[cell] for reading in readings}) > 1:
            raise InputError(
                f"{file}, line {lines[cell]}: {cell} in '{name}' could be {' or '.join(sorted(map(str, values)))}. "
                "Write dates as 2026-12-25, and numbers without a thousands mark."
            )
    if blank := next((cell for cell in lines if cell.lower() in _NO_VALUE), None):
        notices.append(f"{file}, line {lines[blank]}: '{blank}' in '{name}' is read as no value.")
    return readings[0]


def _read_all(read: Callable[[str], object], cells: Iterable[str]) -> Readings | None:
    with suppress(ValueError):
        return {cell: read(cell) for cell in cells}
    return None


def _number(cell: str, mark: str) -> int | float:
    if not _NUMBERS[mark].fullmatch(cell):
        raise ValueError(cell)
    plain = re.sub(rf"[^-+\deE\{mark}]", "", cell.replace("−", "-")).replace(mark, ".")
    return int(plain) if plain.lstrip("-+").isdigit() else float(plain)


def _read_dates(cells: list[str], form: str) -> Readings | None:
    """Read dates of one form. They stay dates unless some have a time of day."""

    def read(cell: str) -> datetime:
        if len(cell) >= 8 or not cell.isdigit():  # strptime would take 202411 for the first of January
            for time in ("", *_TIMES_OF_DAY):
                with suppress(ValueError):
                    return datetime.strptime(cell, form + time)
        raise ValueError(cell)

    with suppress(ValueError):
        moments = {cell: read(cell) for cell in cells}
        timed = any(moment.time() != datetime.min.time() for moment in moments.values())
        return {cell: moment if timed else moment.date() for cell, moment in moments.items()}
    return None


def _truth(cell: str) -> bool:
    return bool(("false", "true").index(cell.lower()))


def _clock(cell: str) -> object:
    if not _CLOCK.fullmatch(cell):
        raise ValueError(cell)
    return clock_text(float(read_time(cell) or 0))
