"""The titled tables that a summary or a comparison consists of, and their workbook."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtfsbench.errors import InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.formats.spreadsheet import workbook_bytes

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_UNITS = ("_hours", "_minutes", "_km", "_kmh")


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, columns: str, records: Iterable[Mapping[str, Any]]) -> "Table":
        """Make a table of the records' values for `columns`, which are separated by spaces."""
        return cls(columns.split(), [[record.get(name) for name in columns.split()] for record in records])

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


Tables = dict[str, Table]  # by a name such as `day_types`, whose sheet is "Day types"


def query(connection: "DuckDBPyConnection", sql: str, *parameters: object) -> Table:
    """Return the result of one of our own queries."""
    result = connection.execute(sql, parameters)
    return Table([column[0] for column in result.description], result.fetchall())


def typical_dates(connection: "DuckDBPyConnection", kinds: Iterable[str]) -> dict[str, date]:
    """Return the typical date of each kind of day that the feed's dates include."""
    found = query(connection, "SELECT kind, derived.typical_date(kind) FROM unnest(?) _(kind)", list(kinds))
    return {kind: day for kind, day in found.rows if day}


def title(name: str) -> str:
    """Return a table's name as a heading."""
    return name.replace("_", " ").capitalize()


def check_workbook_name(path: Path) -> None:
    """Refuse a path that cannot be a workbook, before any work is spent on it."""
    if path.suffix.lower() != ".xlsx" or path.is_dir():
        raise InputError(f"Cannot write a workbook to {path}. Give a file's name that ends in .xlsx.")


def write_workbook(tables: Tables, path: Path) -> None:
    """Write a sheet for each table. Measures are stored in full, and shown with one decimal."""
    check_workbook_name(path)
    sheets = {title(name): [table.columns, *table.rows] for name, table in tables.items()}
    measures = (name for table in tables.values() for name in table.columns if name.endswith(_UNITS))
    write_atomically(path, workbook_bytes(sheets, number_formats=dict.fromkeys(measures, "#,##0.0")))
