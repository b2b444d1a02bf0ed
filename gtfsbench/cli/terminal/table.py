"""Lay out a table for the terminal, with its numbers rounded for reading and its columns fitted to the width."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from gtfsbench.ask.output.grid import timetable_grids
from gtfsbench.terminal import console, printable

_GAP = "   "
_LONGEST_CELL = 2000
_NARROWEST_TEXT = 30
_FEW_ROWS = 3  # up to this many, a table that is too wide is turned, so that each row is a column
_EXACT_DECIMALS = 6  # a number with no more than these was published or rounded on purpose
_COORDINATE = re.compile(r"(?i)(?<![a-z])(lat|lon|lng|latitude|longitude)(?![a-z])")
_LEG = {"mode", "route", "from_stop", "departs", "to_stop", "arrives"}


@dataclass
class _Column:
    header: str
    cells: list[str]
    right: bool
    width: int = 0

    def __post_init__(self) -> None:
        self.width = max(_width(text) for text in (self.header, *self.cells))

    def padded(self, text: str) -> str:
        gap = " " * (self.width - cell_len(text))
        return gap + text if self.right else text + gap

    def break_header(self) -> None:
        """Narrow the column to its cells, or to its header's longest word."""
        self.width = max(map(_width, ["-", *self.cells, *re.split(r"(?<=[_ ])", self.header)]))
        self.header = "\n".join(re.findall(rf".{{1,{self.width}}}(?:(?<=[_ ])|$)", self.header))


def result_text(
    columns: Sequence[str],
    rows: Sequence[Sequence[Any]],
    *,
    truncated: bool = False,
    max_rows: int | None = None,
    exact: bool = False,
) -> str:
    """Return a result as it is shown: one value alone, a timetable as its grid, or else a table and a count of rows."""
    if len(rows) == len(columns) == 1 and not truncated:
        return _text(rows[0][0] if exact else _rounded(rows[0][0]))
    if not truncated and (grids := timetable_grids(columns, rows)):
        texts = (
            f"{printable(grid.title)}\n{table_text(grid.header, grid.rows, grid=True)}\n{grid.key}" for grid in grids
        )
        return "\n\n".join(text.rstrip() for text in texts)
    shown = rows[:max_rows]
    count = f"{len(rows):,} row{'' if len(rows) == 1 else 's'}{', and more that was cut off' if truncated else ''}"
    count += f"; the first {len(shown):,} shown" if len(shown) < len(rows) else ""
    return f"{table_text(columns, shown, exact=exact)}\n{count}"


def table_text(
    names: Sequence[str], rows: Sequence[Sequence[Any]], *, exact: bool = False, grid: bool = False, null: str = "NULL"
) -> str:
    """Lay a table out. One that is too wide has its headers broken between words, then its columns put in blocks."""
    width = console().width
    columns = []
    for place, name in enumerate(names):
        values = [row[place] for row in rows]
        cells = [_text(value) for value in values] if exact else _readable(name, values)
        cells = [null if value is None else cell for value, cell in zip(values, cells, strict=True)]
        cells = [cell[:_LONGEST_CELL] + "…" * (len(cell) > _LONGEST_CELL) for cell in cells]
        columns.append(_Column(_text(name), cells, all(isinstance(value, int | float | None) for value in values)))
    if _span(columns) > width:
        headers = [column.header for column in columns]
        for column in columns:
            column.break_header()
        if _span(columns) > width and not grid and (0 < len(rows) <= _FEW_ROWS or "legs" in names):
            turned = (headers, *zip(*(column.cells for column in columns), strict=True))
            columns = [_Column(first, others, right=False) for first, *others in turned]
            for column in columns[1:]:
                column.right = column.width < _NARROWEST_TEXT
    while (over := _span(columns) - width) > 0:
        if (widest := max(columns, key=lambda column: column.width)).width <= _NARROWEST_TEXT:
            break
        widest.width = max(widest.width - over, _NARROWEST_TEXT)
    return "\n\n".join(map(_block, _blocks(columns, width)))


def _readable(name: str, values: list[Any]) -> list[str]:
    """Round a column to two decimals, or three digits of a small number, if any of its values has many."""
    floats = [value for value in values if isinstance(value, float)]
    if _COORDINATE.search(name) or all(value == round(value, _EXACT_DECIMALS) for value in floats):
        return [_text(_rounded(value)) for value in values]
    return [
        _text(value) if not isinstance(value, float) else f"{value:.3g}" if 0 < abs(value) < 0.01 else f"{value:.2f}"
        for value in values
    ]


def _rounded(value: Any) -> Any:
    """Round a number to six decimals, but keep three digits of a small one."""
    if not isinstance(value, float):
        return value
    return round(value, _EXACT_DECIMALS) if abs(value) >= 1e-4 else float(f"{value:.3g}")


def _text(value: Any) -> str:
    if value is None:
        return "NULL"
    if value and isinstance(value, list) and all(isinstance(leg, dict) and leg.keys() >= _LEG for leg in value):
        value = "\n".join(
            f"{str(leg['departs'])[:5]} {leg['from_stop']} > {str(leg['arrives'])[:5]} {leg['to_stop']}"
            f" ({leg['mode']} {leg['route'] or ''}".rstrip()
            + ")"
            for leg in value
        )
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).replace("\t", "\\t")


def _width(text: str) -> int:
    return max(map(cell_len, text.split("\n")))


def _span(columns: list[_Column]) -> int:
    return sum(column.width for column in columns) + len(_GAP) * (len(columns) - 1)


def _lines(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return text.split("\n")
    return [line.plain.rstrip() for line in Text(text).wrap(console(), width, overflow="fold")]


def _blocks(columns: list[_Column], width: int) -> Iterator[list[_Column]]:
    """Split the columns into tables that fit. Each repeats the first column, which usually says what the row is."""
    block = columns[:1]
    for column in columns[1:]:
        if len(block) > 1 and _span([*block, column]) > width:
            yield block
            block = columns[:1]
        block.append(column)
    yield block


def _block(columns: list[_Column]) -> str:
    def lines(texts: Sequence[str]) -> Iterator[str]:
        split = (_lines(text, column.width) for text, column in zip(texts, columns, strict=True))
        for parts in zip_longest(*split, fillvalue=""):
            yield _GAP.join(column.padded(part) for part, column in zip(parts, columns, strict=True)).rstrip()

    body = (line for row in zip(*(column.cells for column in columns), strict=True) for line in lines(row))
    return "\n".join([*lines([column.header for column in columns]), "─" * _span(columns), *body])
