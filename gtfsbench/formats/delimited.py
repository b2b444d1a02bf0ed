"""Split a text file into a header and rows, whatever its delimiter, title lines, line ends and quoting."""

import csv
import re
import unicodedata
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from itertools import dropwhile, islice
from typing import TextIO

from gtfsbench.errors import InputError

MAX_COLUMNS = 1_000
MAX_LINE_BYTES = 1 << 20
MAX_TITLE_LINES = 30
PADDING = " \t\xa0\u3000\ufeff\u200b"

_DELIMITERS = ",;\t|"
_MAX_LINES_IN_A_VALUE = 10_000


class Rows:
    """The rows under a file's header, each as its line number and its cells. Blank rows are skipped.

    The header is the line that names `known` columns. If there are some and they are `required`, it must name one.
    """

    def __init__(
        self, text: TextIO, file: str, known: Collection[str], notices: list[str], *, required: bool = True
    ) -> None:
        self._file, self._notices = file, notices
        self._lines = self._numbered(text)
        self._ahead: deque[tuple[int, str]] = deque()
        self._odd: dict[str, list[int]] = {}
        self.delimiter = ","
        self.header_line, self.header_cells = 0, list[str]()  # as they are in the file
        self.header = self._find_header(known, required)

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        blank = f"{PADDING}{self.delimiter}"
        while taken := self._next():
            number, line = taken
            if '"' in line:
                if any(cells := self._split_quoted(number, line)):
                    yield number, cells
            elif line.strip(blank):
                yield number, [cell.strip(PADDING) for cell in line.split(self.delimiter)]
        for what, (first, count) in self._odd.items():
            self._notices.append(f"{self._file}: {count:,} line(s) {what}, first on line {first}.")

    def note(self, what: str, line: int) -> None:
        """Count an irregular line. Each kind gets one notice at the end of the file."""
        self._odd.setdefault(what, [line, 0])[1] += 1

    def _numbered(self, text: TextIO) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE_BYTES + 1), ""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise InputError(f"{self._file}, line {number}: over the limit of {MAX_LINE_BYTES:,} bytes for a line.")
            # DOS ended files with Ctrl-Z, and some exporters pad them with NUL.
            line = line.rstrip("\n\x1a\0")
            if "\0" in line:
                raise InputError(f"{self._file}, line {number}: this is binary data. Save the file as CSV in UTF-8.")
            if not unicodedata.is_normalized("NFC", line):
                self.note("had accents stored apart from their letters, now composed (NFC)", number)
                line = unicodedata.normalize("NFC", line)
            yield number, line

    def _next(self) -> tuple[int, str] | None:
        return self._ahead.popleft() if self._ahead else next(self._lines, None)

    def _find_header(self, known: Collection[str], required: bool) -> list[str]:
        blank = f'{PADDING}{_DELIMITERS}"'
        top = list(islice(dropwhile(lambda taken: not taken[1].strip(blank), self._lines), MAX_TITLE_LINES))
        if not top:
            return []

        def split(line: str, delimiter: str) -> list[str]:
            return _cells(line, delimiter, strict=True) or line.split(delimiter)

        def best_delimiter(line: str) -> str:
            return max(_DELIMITERS, key=lambda mark: (known_names(split(line, mark), known), len(split(line, mark))))

        rows = [split(line, best_delimiter(line)) for _, line in top]
        titles = header_position(rows, known)
        if known and required and not known_names(rows[titles], known):
            wanted = ", ".join(list(known)[:3])
            raise InputError(f"{self._file}, line {top[0][0]}: no header row. Add a first line of names: {wanted}...")
        self._ahead.extend(top[titles + 1 :])
        self.delimiter = best_delimiter(top[titles][1])
        if titles:
            self._notices.append(f"{self._file}: skipped {titles} title line(s) above the header.")
        if self.delimiter != ",":
            self._notices.append(f"{self._file}: read with {self.delimiter!r} between fields, in place of commas.")
        cells = rows[titles]
        while cells and not cells[-1].strip(PADDING):
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise InputError(f"{self._file} has more than the limit of {MAX_COLUMNS:,} columns.")
        self.header_line, self.header_cells = top[titles][0], [cell.strip(PADDING) for cell in cells]
        return [column_name(cell, known) for cell in cells]

    def _split_quoted(self, number: int, line: str) -> list[str]:
        if (cells := _cells(line, self.delimiter, strict=True)) is not None:
            return cells
        # Either a quoted value goes on in the next lines, or a quote inside a value was not doubled.
        further: list[tuple[int, str]] = []
        whole, quotes = line, line.count('"')
        while quotes % 2 and len(further) < _MAX_LINES_IN_A_VALUE and len(whole) < MAX_LINE_BYTES:
            if not (taken := self._next()):
                break
            further.append(taken)
            whole += f"\n{taken[1]}"
            quotes += taken[1].count('"')
        what = "hold a quoted value that goes on in the next line"
        cells = _cells(whole, self.delimiter, strict=True) if further else None
        if cells is None or any(cells[len(self.header) :]):
            self._ahead.extendleft(reversed(further))
            what = "hold a bare quote inside a quoted value, which is kept"
            cells = _cells(line, self.delimiter, strict=False)
            if cells is None or len(cells) < len(self.header):
                raise InputError(
                    f"{self._file}, line {number}: a quote is never closed. Close it, and double any quote in a value."
                )
        self.note(what, number)
        return cells


def header_position(rows: Sequence[Sequence[str]], known: Collection[str]) -> int:
    """Return the index of the header among the first rows of a table. The rows above it are titles."""
    # A title may hold one column's name, as in "date,2024-05-03", but hardly two.
    named = [min(2, known_names(row, known)) for row in rows]
    if any(named):
        return named.index(max(named))
    is_wide = [any(row[1:]) for row in rows]
    # In a table of one column, few rows hold a delimiter.
    return is_wide.index(True) if 2 * sum(is_wide) > sum(map(any, rows)) else [*map(any, rows), True].index(True)


def known_names(row: Sequence[str], known: Collection[str]) -> int:
    """Count the cells of a row that name a known column."""
    return sum(column_name(cell, known) in known for cell in row[:MAX_COLUMNS])


def column_name(cell: str, known: Collection[str]) -> str:
    """Return the known name that a header cell spells, in any case or spacing, or else the cell as it is."""
    name = cell.strip(PADDING)
    if name.startswith('"') and name.endswith('"'):
        name = name[1:-1].strip(PADDING)
    standard = re.sub(r"[\s-]+", "_", name.lower())
    return standard if standard in known else name


def _cells(line: str, delimiter: str, *, strict: bool) -> list[str] | None:
    """Split one row, or return None if its quotes do not pair up. Unless strict, a bare quote is part of its value."""
    if strict and " " not in line and "\t" not in line and line.isascii():
        try:
            return next(csv.reader((line,), delimiter=delimiter, strict=True))
        except csv.Error:
            pass
    cells, position, pattern = [], 0, _cell_pattern(delimiter, strict)
    while match := pattern.match(line, position):
        quoted, bare, more = match.groups()
        cells.append((bare if quoted is None else quoted.replace('""', '"')).strip(PADDING))
        if not more:
            return cells
        position = match.end()
    return None


@cache
def _cell_pattern(delimiter: str, strict: bool) -> re.Pattern[str]:
    mark, space = re.escape(delimiter), f"[{PADDING.replace(delimiter, '')}]*+"
    inside = '(?:[^"]++|"")*+' if strict else ".*?"
    return re.compile(rf'{space}(?:"({inside})"{space}|(?!")([^{mark}\n]*+))({mark}|\Z)', re.DOTALL)
