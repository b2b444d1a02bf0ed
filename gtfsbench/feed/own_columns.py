"""Infer the type of each column of a user's sheet from all its cells, because one cell is often ambiguous.

Python reads only a column's distinct values, and DuckDB converts the rows.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from duckdb import DuckDBPyConnection

from gtfsbench.errors import InputError
from gtfsbench.feed.spec import TABLES
from gtfsbench.formats import readings
from gtfsbench.formats.cells import EXCEL_ERRORS
from gtfsbench.formats.clock import clock_text
from gtfsbench.formats.sheets import column_key
from gtfsbench.formats.sql import identifier, literal

_JOINED_TABLES = ("agency", "routes", "trips", "stops", "stop_times")
_FIELDS = {name: field for table in _JOINED_TABLES for name, field in TABLES[table].fields.items()}
GTFS_NAMES = (*_FIELDS, "place_id")
_ID = re.compile(
    r"(.*_)?(id|code|geoid\d*|fips|zip|zipcode|postcode)"
    r"|(stop|route|line|trip|station|block|platform|zone)(_?(id|code|no|nr|num|number|name))?"
)
# 45306 is read as a date only in columns with these names. In `weekday` or `year_to_date` it may count riders.
_DATE_NAME = re.compile(r"(?!.*to_date)(.*_)?date(_.*)?|(service_)?(day|week|month)|.*_(ending|beginning)|timestamp")
_LABEL_NAME = re.compile(rf"{_DATE_NAME.pattern}|(fiscal_)?year|.*direction|.*type")
_SERIAL = re.compile(r"\d{5}([.,]\d+)?")
_DAY_ZERO, _SERIAL_DAYS = datetime(1899, 12, 30), range(32_874, 54_789)  # as spreadsheets count 1990 to 2049
_NO_VALUE = ("na", "n/a", "nan", "null", "none", "-", "–", "—", "$-", "$ -", *map(str.lower, EXCEL_ERRORS))
_TIME_OF_DAY = r"[ T]\d\d?:\d\d.*"

Readings = dict[str, dict[str, Any]]  # by convention, the value of each distinct cell


@dataclass
class TextSheet:
    """A user's sheet, loaded into DuckDB as a table of text."""

    connection: DuckDBPyConnection
    table: str
    names: list[str]
    file: str
    delimiter: str
    line_of: Callable[[str, str], int]  # finds the first line that has a value in a column
    notices: list[str]

    def values(self, query: str) -> list[Any]:
        """Return the rows of a query."""
        return self.connection.execute(query).fetchall()

    def at(self, name: str, cell: str) -> str:
        """Return the start of a message about a cell."""
        return f"{self.file}, line {self.line_of(name, cell)}: '{cell}' in '{name}'"


def is_id(name: str) -> bool:
    """Return whether a column's name says that it holds ids, which stay text."""
    if (key := _key(name)) in _FIELDS:
        return _FIELDS[key].kind == "text"
    return bool(_ID.fullmatch(key))


def is_label(name: str, cell: str) -> bool:
    """Return whether a cell describes its row, as a name or a date does, and is not an amount that could be summed."""
    return is_id(name) or bool(_LABEL_NAME.fullmatch(_key(name))) or not _read_amount(cell)


def typed_columns(sheet: TextSheet) -> list[str]:
    """Return SQL for each column as numbers, dates, times or truth values, or as text unless all are of one kind."""
    columns = {name: _Column(sheet, name, at) for at, name in enumerate(sheet.names) if not is_id(name)}
    dates = {name: column.as_dates() for name, column in columns.items()}
    numbers = {name: _read_all(_read_amount, column.shapes()) for name, column in columns.items() if not dates[name]}
    shown = {mark for found in numbers.values() if len(found) == 1 for mark in found}
    # Semicolons between the fields hint that a point may group thousands.
    marks = shown | {"."} if sheet.delimiter == "," or not (shown or sheet.delimiter == ";") else shown
    typed = {}
    for name, column in columns.items():
        found = numbers.get(name, {})
        found = {mark: found[mark] for mark in marks if mark in found} or found
        if sql := dates[name] or (found and column.as_numbers(found)) or column.as_times() or column.as_truths():
            typed[name] = sql
            column.note_blanks()
        else:
            column.note_nearly_numbers()
    return [typed.get(name) or _as_text(sheet, name) for name in sheet.names]


class _Column:
    """The distinct cells of one column. Each `as_` method returns SQL, or None if a cell is of another type."""

    def __init__(self, sheet: TextSheet, name: str, place: int) -> None:
        self.sheet, self.name, self.cells = sheet, name, f"_cells_{place}"
        cells = f"SELECT DISTINCT {identifier(name)} AS cell FROM {sheet.table}"
        sheet.connection.execute(f"CREATE OR REPLACE TEMP TABLE {self.cells} AS {cells}")
        is_blank = f"strlen(cell) < 8 AND lower(cell) IN ({', '.join(map(literal, _NO_VALUE))})"
        deleted = sheet.values(f"DELETE FROM {self.cells} WHERE cell IS NULL OR {is_blank} RETURNING cell")
        self.blanks = sorted(cell for (cell,) in deleted if cell)
        self.first = self.distinct(limit="LIMIT 1")
        self.sql = identifier(name)
        if self.blanks:
            self.sql = f"if({self.sql} IN ({', '.join(map(literal, self.blanks))}), NULL, {self.sql})"

    def distinct(self, part: str = "cell", limit: str = "") -> list[str]:
        """Return the distinct values of an expression on the cells."""
        return [cell for (cell,) in self.sheet.values(f"SELECT DISTINCT {part} FROM (FROM {self.cells} {limit})")]

    def shapes(self) -> Iterator[str]:
        """Yield one cell of each shape. Whether a cell is a number does not depend on which digits it has."""
        query = f"SELECT min(cell) FROM {self.cells} GROUP BY translate(cell, '23456789', '11111111') ORDER BY 1"
        yield from self.first  # for a column of text, the caller stops here and the query never runs
        yield from (cell for (cell,) in self.sheet.values(query))

    def as_numbers(self, found: Readings) -> str | None:
        mark, numbers = self._one_reading(found)
        symbols = {readings.split_amount(cell)[1] for cell, number in numbers.items() if number}
        if len(symbols - {""}) > 1 or symbols == {"%", ""}:
            return None
        # Currency signs and thousands marks are dropped. `translate` drops the characters that are listed last.
        changes = {old: new for old in set("".join(numbers)) if (new := _in_plain_number(old, mark)) != old}
        old = "".join(sorted(changes, key=lambda character: not changes[character]))
        new = "".join(changes[character] for character in old)
        text = f"translate({self.sql}, {literal(old)}, {literal(new)})" if old else self.sql
        if "%" in symbols:
            self.sheet.notices.append(f"{self.sheet.file}: '{self.name}' is read as fractions, so 45% is 0.45.")
            return f"({text} || 'e-2')::DOUBLE"
        is_whole = not any(re.search(f"[eE{mark}]", cell) for cell in numbers)
        return f"{text}::{'BIGINT' if is_whole else 'DOUBLE'}"

    def as_dates(self) -> str | None:
        """Read dates. They become timestamps if some have a time of day."""
        takes_digits = bool(re.search(r"date|day$", _key(self.name)))
        takes_serials = bool(_DATE_NAME.fullmatch(_key(self.name)))

        def read_day(cell: str) -> Mapping[str, date]:
            if takes_serials and _SERIAL.fullmatch(cell) and int(cell[:5]) in _SERIAL_DAYS:
                moment = _DAY_ZERO + timedelta(seconds=round(float(cell.replace(",", ".")) * 86_400))
                return dict.fromkeys(readings.ORDERS, moment if cell[5:].strip(".,0") else moment.date())
            return readings.date_readings(cell) if takes_digits or takes_serials or not cell.isdigit() else {}

        day, time = f"regexp_replace({{}}, '{_TIME_OF_DAY}', '')", f"regexp_extract({{}}, '{_TIME_OF_DAY}')"
        first = [readings.split_timestamp(cell)[0] for cell in self.first]
        if not _read_all(read_day, first) or not (found := _read_all(read_day, self.distinct(day.format("cell")))):
            return None
        times = {
            cell: readings.split_timestamp(f"0{cell}")[1] if cell else 0 for cell in self.distinct(time.format("cell"))
        }
        if None in times.values():
            return None
        _, days = self._one_reading(found)
        if serial := min((cell for cell in days if _SERIAL.fullmatch(cell)), default=None):
            self.sheet.notices.append(f"{self.sheet.at(self.name, serial)} is read as the date {days[serial]}.")
        kind = "TIMESTAMP" if any(isinstance(each, datetime) for each in days.values()) else "DATE"
        sql = self._look_up(self.sql if set(times) == {""} else day.format(self.sql), days, kind)
        if any(times.values()):
            sql += f" + to_seconds({self._look_up(time.format(self.sql), times, 'DOUBLE')})"
        return sql

    def as_times(self) -> str | None:
        def read(cell: str) -> dict[str, str]:
            return {} if (seconds := readings.read_time(cell)) is None else {"": clock_text(float(seconds))}

        found = _read_all(read, self.first) and _read_all(read, self.distinct())
        return self._look_up(self.sql, found[""], "VARCHAR") if found else None

    def as_truths(self) -> str | None:
        words = set(map(str.lower, self.distinct(limit="LIMIT 50")))  # the two words have 48 spellings
        return f"{self.sql}::BOOLEAN" if words and words <= {"true", "false"} else None

    def note_blanks(self) -> None:
        if self.blanks:
            self.sheet.notices.append(f"{self.sheet.at(self.name, self.blanks[0])} is read as no value.")

    def note_nearly_numbers(self) -> None:
        """If a text column is mostly numbers, add a notice that names a cell which is not."""
        sample = self.distinct(limit="LIMIT 1000")
        if sample and 2 * sum(bool(re.fullmatch(r"[^\w:/]*[\d.,' ]*\d\W*", cell)) for cell in sample) >= len(sample):
            odd = next((cell for cell in self.shapes() if not _read_amount(cell)), max(sample))
            self.sheet.notices.append(
                f"{self.sheet.at(self.name, odd)} is not a number like the others, so the column is read as text."
            )

    def _look_up(self, sql: str, values: Mapping[str, object], kind: str) -> str:
        """Return SQL that replaces each cell with its value. Unlike a join, this keeps the rows in order."""
        name = f"{self.cells}_{kind}"
        cells, listed = (
            f"string_split({literal('|'.join(map(str, each)))}, '|')" for each in (values, values.values())
        )
        self.sheet.connection.execute(f"""
            CREATE OR REPLACE TEMP TYPE {name} AS ENUM (SELECT unnest({cells}));
            SET VARIABLE {name} = {listed}::{kind}[]""")
        return f"getvariable('{name}')[enum_code(({sql})::{name})::INTEGER + 1]"

    def _one_reading(self, found: Readings) -> tuple[str, dict[str, Any]]:
        """Return a convention and its values. Refuse the column if another convention gives other values."""
        convention = min(found, key=lambda each: each != ".")
        for cell in sorted(found[convention]):
            if len(values := {reading[cell] for reading in found.values()}) > 1:
                shown = sorted(f"{each.normalize():f}" if isinstance(each, Decimal) else str(each) for each in values)
                raise InputError(
                    f"{self.sheet.at(self.name, cell)} could be {' or '.join(shown)}. "
                    "Write dates as 2026-12-25, and numbers without a thousands mark."
                )
        return convention, found[convention]


def _key(name: str) -> str:
    return column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))


def _in_plain_number(character: str, mark: str) -> str:
    plain = readings.in_ascii(character)
    return {"(": "-", mark: "."}.get(plain, plain if plain in "0123456789+-eE" else "")


def _as_text(sheet: TextSheet, name: str) -> str:
    column = identifier(name)
    if is_id(name) and not sheet.values(f"FROM {sheet.table} WHERE NOT suffix({column}, '.0') LIMIT 1"):
        return f"{column}[:-3]"  # pandas saves whole numbers beside a blank as 101.0
    return f"replace({column}, chr(160), ' ')"


def _read_amount(cell: str) -> dict[str, Decimal]:
    digits = re.sub(r"^\((\d.*)\)$", r"-\1", readings.split_amount(cell)[0])  # accountants put losses in brackets
    return {} if readings.looks_like_id(digits) else readings.number_readings(digits)


def _read_all(read: Callable[[str], Mapping[str, Any]], cells: Iterable[str]) -> Readings:
    """Return the values of the cells under each convention that fits them all."""
    found: Readings | None = None
    for cell in cells:
        values = read(cell)
        found = {each: found[each] if found else {} for each in values if found is None or each in found}
        if not found:
            break
        for convention, known in found.items():
            known[cell] = values[convention]
    return found or {}
