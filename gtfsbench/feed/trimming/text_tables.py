"""A feed's tables as rows of text, fetched as they are needed: the big ones a trip or a shape at a time."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.trimming.candidates import one_of
from gtfsbench.feed.write import Row, published_columns, text_rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@dataclass(frozen=True)
class TextTable:
    """Rows of text. A column that the feed lacks reads as blank in every row."""

    columns: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()

    def cells(self, column: str) -> list[str]:
        if column not in self.columns:
            return [""] * len(self.rows)
        at = self.columns.index(column)
        return [row[at] for row in self.rows]

    def values(self, *columns: str) -> set[str]:
        return {cell for column in columns for cell in self.cells(column)} - {""}

    def tuples(self, *columns: str) -> Iterator[Row]:
        return zip(*map(self.cells, columns), strict=True)

    def where(self, test: Callable[..., object], *columns: str) -> "TextTable":
        kept = (row for row, cells in zip(self.rows, self.tuples(*columns), strict=True) if test(*cells))
        return replace(self, rows=tuple(kept))

    def having(self, column: str, values: Collection[str]) -> "TextTable":
        return self.where(values.__contains__, column)

    def changed(self, column: str, change: Callable[[str], str]) -> "TextTable":
        if column not in self.columns:
            return self
        at = self.columns.index(column)
        return replace(self, rows=tuple((*row[:at], change(row[at]), *row[at + 1 :]) for row in self.rows))

    def without(self, column: str) -> "TextTable":
        if column not in self.columns:
            return self
        at = self.columns.index(column)
        columns, *rows = (row[:at] + row[at + 1 :] for row in (self.columns, *self.rows))
        return TextTable(columns, tuple(rows))


class FeedText:
    """Reads a feed's tables as text, and remembers what it has read."""

    def __init__(self, connection: "DuckDBPyConnection") -> None:
        self._connection = connection
        self._columns = published_columns(connection)
        self._whole: dict[str, TextTable] = {}
        self._parts: dict[str, dict[str, list[Row]]] = {}
        self.sizes: dict[str, int] = dict(connection.execute("SELECT name, rows FROM meta.files").fetchall())
        self.tables = [table for table in TABLES if table in self._columns]

    def whole(self, table: str) -> TextTable:
        if table not in self._whole:
            self._whole[table] = self._read(table, "true")
        return self._whole[table]

    def sample(self, table: str) -> TextTable:
        return self._read(table, "rowid < 50")

    def part(self, table: str, column: str, values: Collection[str]) -> TextTable:
        """Return the rows that have one of `values`, sorted by it. Always ask a table by the same column."""
        known = self._parts.setdefault(table, {})
        if missing := {value: list[Row]() for value in values if value not in known}:
            sheet = self._read(table, one_of(column, missing))
            for value, row in zip(sheet.cells(column), sheet.rows, strict=True):
                missing[value].append(row)
            known.update(missing)
        return TextTable(
            tuple(self._columns.get(table, ())), tuple(row for value in sorted(values) for row in known[value])
        )

    def counts(self, table: str, column: str) -> dict[str, int]:
        return dict(self._connection.execute(f"SELECT {column}, count(*) FROM {table} GROUP BY ALL").fetchall())

    def _read(self, table: str, where: str) -> TextTable:
        if not (columns := self._columns.get(table)):
            return TextTable()
        return TextTable(tuple(columns), tuple(text_rows(self._connection, table, columns, where)))
