"""The tables that a summary or a comparison consists of."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from gtfsbench.errors import InputError
from gtfsbench.formats.sql import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Record = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """Rows with named columns. The caption says which dates and hours they cover; it and the total are for print."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    total: Record | None = None

    @classmethod
    def of(cls, columns: str, records: Iterable[Mapping[str, Any]], caption: str = "") -> "Table":
        """Make a table of the records' values for `columns`, which are separated by spaces."""
        names = columns.split()
        return cls(names, [[record.get(name) for name in names] for record in records], caption)

    def records(self) -> list[Record]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def by(self, column: str) -> dict[Any, Record]:
        """Return the records by their value in one column."""
        return {record[column]: record for record in self.records()}


Tables = dict[str, Table]  # by a name such as `day_types`, whose sheet is "Day types"


def query(connection: "DuckDBPyConnection", sql: str, caption: str = "") -> Table:
    """Return the result of one of our own queries."""
    result = connection.execute(sql)
    return Table([column[0] for column in result.description], result.fetchall(), caption)


def typical_dates(connection: "DuckDBPyConnection", kinds: Sequence[str]) -> dict[str, date]:
    """Return the typical date of each kind of day that the feed's dates include."""
    found = query(connection, f"SELECT kind, derived.typical_date(kind) FROM unnest({list(kinds)}) _(kind)")
    return {kind: day for kind, day in found.rows if day}


def date_meant(connection: "DuckDBPyConnection", words: str, source: str) -> date:
    """Return the date for words such as `2026-12-25` or `saturday`. It must be one of the feed's dates."""
    import duckdb

    try:
        day: date = query(connection, f"FROM derived.feed_day_meant({literal(words)})").rows[0][0]
    except duckdb.InvalidInputException as error:
        raise InputError(f"{source}: {str(error).removeprefix('Invalid Input Error: ')}") from None
    return day


def day_name(kind: str) -> str:
    """Return a kind of day as it is written in a sentence: weekday, or Saturday."""
    return kind if kind == "weekday" else kind.title()


def write_workbook(tables: Tables, path: Any) -> None:
    """See `workbook.write_workbook`."""
    from importlib import import_module

    import_module("gtfsbench.feed.planning.workbook").write_workbook(tables, path)
