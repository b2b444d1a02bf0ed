"""The facts that the readers of SQL and Python collect about a program."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

Constant = str | int | float
Operator = Literal["=", "like", "<", "<=", ">", ">="]

# The same comparison with its sides swapped.
MIRRORED: dict[Operator, Operator] = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_DATE = re.compile(r"(\d{4}-\d\d-\d\d|(?:19|20)\d{6})(?:[ T].*)?")
_TIME = re.compile(r"(?:\d{4}-\d\d-\d\d[ T])?(\d{1,3}):(\d\d)(?::(\d\d))?")


@dataclass(frozen=True)
class Filter:
    """A comparison of a column with constants, or a constant argument of a macro."""

    column: str  # for an argument, the parameter's name
    operator: Operator  # `=` stands for IN as well, and `like` ignores case
    values: tuple[Constant, ...]
    negated: bool = False
    optional: bool = False  # one side of an OR, so rows may pass without it
    macro: str = ""
    in_pandas: bool = False  # on a table of `feed`, whose dates are YYYYMMDD

    @property
    def selects(self) -> bool:
        """Whether it keeps the rows that have one of its values."""
        return self.operator in ("=", "like") and not self.negated


@dataclass
class Reading:
    """What a program reads and filters on. Comments are no part of it."""

    parsed: bool = True
    is_limited: bool = False  # whether it keeps only the first rows
    relations: set[str] = field(default_factory=set)  # tables, views and macros
    columns: set[str] = field(default_factory=set)  # with `*` where it selects them all
    functions: set[str] = field(default_factory=set)
    filters: list[Filter] = field(default_factory=list)
    texts: set[str] = field(default_factory=set)
    numbers: set[float] = field(default_factory=set)
    dates: list[date] = field(default_factory=list)
    kinds_of_day: list[str] = field(default_factory=list)  # the arguments of typical_day
    times: set[int] = field(default_factory=set)  # in seconds

    def add_constant(self, value: Constant | date) -> None:
        """Note a constant, and the date and the time that it spells."""
        if isinstance(value, int | float):
            self.numbers.add(value)
            return
        if isinstance(value, str):
            self.texts.add(value)
        if (day := as_date(value)) and day not in self.dates:
            self.dates.append(day)
        if isinstance(value, str) and (seconds := as_seconds(value)) is not None:
            self.times.add(seconds)

    def filters_on(self, *columns: str) -> list[Filter]:
        """The filters on any of these columns or parameters."""
        return [each for each in self.filters if each.column in columns]


def as_seconds(value: Constant) -> int | None:
    """The time of day that a constant gives, as '07:30', as a timestamp or as seconds."""
    if isinstance(value, str):
        found = _TIME.fullmatch(value)
        return int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3] or 0) if found else None
    return round(value) if 0 <= value < 1_000_000 else None


def as_date(value: object) -> date | None:
    """The date that a constant spells, as 2026-12-25 or as 20261225."""
    if found := _DATE.fullmatch(str(value)):
        with suppress(ValueError):
            return date.fromisoformat(found[1])
    return None
