"""The tables that a summary or a comparison consists of."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from duckdb import DuckDBPyConnection, InvalidInputException

from gtfsbench.errors import InputError
from gtfsbench.formats.sql import literal

Row = dict[str, Any]


@dataclass(frozen=True)
class Sheet:
    """One table of the output, which is a sheet of the workbook. The caption says which dates and hours it covers."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    total: Row | None = None

    @classmethod
    def of(cls, columns: str, records: Iterable[Mapping[str, Any]], caption: str = "") -> "Sheet":
        """Make a table of the records' values for `columns`, which are separated by spaces."""
        names = columns.split()
        return cls(names, [[record.get(name) for name in names] for record in records], caption)

    def records(self) -> list[Row]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def by(self, column: str) -> dict[Any, Row]:
        """Return the records by their value in one column."""
        return {record[column]: record for record in self.records()}


Tables = dict[str, Sheet]  # by a name such as `day_types`, whose sheet is "Day types"


def query(connection: DuckDBPyConnection, sql: str, caption: str = "") -> Sheet:
    """Return the result of one of our own queries."""
    result = connection.execute(sql)
    return Sheet([column[0] for column in result.description], result.fetchall(), caption)


def typical_dates(connection: DuckDBPyConnection, kinds: Sequence[str]) -> dict[str, date]:
    """Return the typical date of each kind of day that the feed's dates include."""
    found = query(connection, f"SELECT kind, derived.typical_date(kind) FROM unnest({list(kinds)}) _(kind)")
    return {kind: day for kind, day in found.rows if day}


def date_meant(connection: DuckDBPyConnection, words: str, source: str) -> date:
    """Return the date for words such as `2026-12-25` or `saturday`. It must be one of the feed's dates."""
    try:
        day: date = query(connection, f"FROM derived.feed_day_meant({literal(words)})").rows[0][0]
    except InvalidInputException as error:
        raise InputError(f"{source}: {str(error).removeprefix('Invalid Input Error: ')}") from None
    return day


def first_names(names: str, most: int) -> str:
    """Shorten a list such as "A; B; C; D" to "A; B and 2 more"."""
    parts = names.split("; ")
    return f"{'; '.join(parts[:most])} and {len(parts) - most:,} more" if len(parts) > most else names


def day_name(kind: str) -> str:
    """Return a kind of day as it is written in a sentence: weekday, or Saturday."""
    return kind if kind == "weekday" else kind.title()
