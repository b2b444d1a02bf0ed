"""Lay out a table for the terminal, with its numbers rounded for reading and its columns fitted to the width."""

import json
import math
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
_FEW_ROWS = 3  # up to this many, a table that is too wide is shown as a list of fields for each row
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
        value = rows[0][0]
        return _text(value if exact or not isinstance(value, float) else _rounded(value, _EXACT_DECIMALS))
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
        cells = [null if value is None else _cut(cell) for value, cell in zip(values, cells, strict=True)]
        columns.append(_Column(_text(name), cells, all(isinstance(value, int | float | None) for value in values)))
    if _span(columns) <= width:
        return _block(columns)
    for column in columns:
        words = re.findall(r"[^_ ]*[_ ]|[^_ ]+", column.header)
        column.width = max(map(_width, ["", *column.cells, *words]))
        column.header = _broken(words, column.width)
    if _span(columns) > width and not grid and (0 < len(rows) <= _FEW_ROWS or "legs" in names):
        return _records([_text(name) for name in names], columns, width)
    while (over := _span(columns) - width) > 0:
        if (widest := max(columns, key=lambda column: column.width)).width <= _NARROWEST_TEXT:
            break
        widest.width = max(widest.width - over, _NARROWEST_TEXT)
    return "\n\n".join(map(_block, _blocks(columns, width)))


def _readable(name: str, values: list[Any]) -> list[str]:
    """Round a column to two decimals, or three digits of a small number, if any of its values has many."""
    floats = [value for value in values if isinstance(value, float)]
    if _COORDINATE.search(name):
        return [_text(round(value, _EXACT_DECIMALS) if isinstance(value, float) else value) for value in values]
    if all(value == round(value, _EXACT_DECIMALS) for value in floats):
        return [_text(value) for value in values]
    return [
        _text(value) if not isinstance(value, float) else f"{value:.3g}" if 0 < abs(value) < 0.01 else f"{value:.2f}"
        for value in values
    ]


def _rounded(value: float, decimals: int) -> float:
    """Round to some decimals, but keep three digits of a small number."""
    return round(value, max(decimals, 2 - math.floor(math.log10(abs(value))))) if 0 < abs(value) < 1e15 else value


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


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"


def _width(text: str) -> int:
    return max(map(cell_len, text.split("\n")))


def _span(columns: list[_Column]) -> int:
    return sum(column.width for column in columns) + len(_GAP) * (len(columns) - 1)


def _broken(words: list[str], width: int) -> str:
    lines = [""]
    for word in words:
        if cell_len(lines[-1] + word) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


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
            yield _GAP.join(_padded(part, column) for part, column in zip(parts, columns, strict=True)).rstrip()

    body = (line for row in zip(*(column.cells for column in columns), strict=True) for line in lines(row))
    return "\n".join([*lines([column.header for column in columns]), "─" * _span(columns), *body])


def _padded(text: str, column: _Column) -> str:
    gap = " " * (column.width - cell_len(text))
    return gap + text if column.right else text + gap


def _records(names: list[str], columns: list[_Column], width: int) -> str:
    """Show each row as a list of its fields, and the lists side by side if they fit."""
    rows = list(zip(*(column.cells for column in columns), strict=True))
    turned = [_Column(first, others, right=at > 0) for at, (first, *others) in enumerate((names, *rows))]
    if len(rows) > 1 and "legs" not in names and _span(turned) <= width:
        return _block(turned)
    margin = max(map(_width, names)) + 2
    records = []
    for row in rows:
        fields = (
            name + " " * (margin - cell_len(name)) + ("\n" + " " * margin).join(_lines(cell, max(width - margin, 20)))
            for name, cell in zip(names, row, strict=True)
        )
        records.append("\n".join(fields))
    return "\n\n".join(records)
