"""What a program reads and filters on, as the parsers of SQL and Python record it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from gtfsbench.formats.readings import read_time, split_timestamp

Constant = str | int | float
Operator = Literal["=", "like", "range"]  # `=` stands for IN as well, and `like` ignores case


@dataclass(frozen=True)
class Filter:
    """A comparison of a column with constants, or a constant argument of a macro."""

    column: str  # for an argument, the parameter's name
    operator: Operator
    values: tuple[Constant, ...]
    negated: bool = False
    optional: bool = False  # rows may pass without it, as on one side of an OR or inside an aggregate
    macro: str = ""
    in_pandas: bool = False  # on a table of `feed`, whose dates are YYYYMMDD

    @property
    def selects(self) -> bool:
        """Whether it keeps the rows that have one of its values."""
        return self.operator != "range" and not self.negated


@dataclass
class ParsedProgram:
    """The tables, columns, filters and constants of a program. Comments are ignored."""

    parsed: bool = True
    relations: set[str] = field(default_factory=set)  # tables, views and macros
    columns: set[str] = field(default_factory=set)  # with `*` where it selects them all
    functions: set[str] = field(default_factory=set)
    filters: list[Filter] = field(default_factory=list)
    texts: set[str] = field(default_factory=set)
    numbers: set[float] = field(default_factory=set)
    dates: list[date] = field(default_factory=list)
    times: set[int] = field(default_factory=set)  # in seconds

    def add_constant(self, value: Constant | date) -> None:
        """Record a constant, and the date and the time that it spells."""
        if isinstance(value, int | float):
            self.numbers.add(value)
        elif isinstance(value, str):
            self.texts.add(value)
            if (seconds := read_time(value) or split_timestamp(value)[1]) is not None:
                self.times.add(int(seconds))
        if isinstance(value, str | date) and (day := as_date(value)) and day not in self.dates:
            self.dates.append(day)


def as_date(value: object) -> date | None:
    """Return the date that a constant spells, as 2026-12-25 or as 20261225."""
    if found := re.fullmatch(r"(\d{4}-\d\d-\d\d|(?:19|20)\d{6})(?:[ T].*)?", str(value)):
        with suppress(ValueError):
            return date.fromisoformat(found[1])
    return None
