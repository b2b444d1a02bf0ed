"""A feed's tables as rows of text, fetched as they are needed."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from operator import itemgetter

from duckdb import DuckDBPyConnection

from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.trimming.candidates import one_of
from gtfsbench.feed.write import published_columns, text_rows


class Row(dict[str, str]):
    """The cells of a row by column. A column that the feed lacks reads as blank."""

    def __missing__(self, column: str) -> str:
        return ""


def values(rows: Iterable[Row], *columns: str) -> set[str]:
    """Return what the rows hold in these columns, apart from blanks."""
    return {row[column] for row in rows for column in columns} - {""}


def having(rows: Iterable[Row], column: str, wanted: Collection[str]) -> list[Row]:
    return [row for row in rows if row[column] in wanted]


class FeedText:
    """Reads a feed's tables as text. It remembers the rows of the latest trim, so callers must not change them."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._connection = connection
        self.columns = published_columns(connection)
        self.sizes: dict[str, int] = dict(connection.execute("SELECT name, rows FROM meta.files").fetchall())
        self.tables = [table for table in TABLES if table in self.columns]
        self.rows = lru_cache(len(self.tables) + 4)(self._rows)

    def part(self, table: str, column: str, wanted: Collection[str]) -> list[Row]:
        """Return the rows that have a wanted value in a column, sorted by it."""
        return sorted(self.rows(table, one_of(column, wanted)), key=itemgetter(column))

    def counts(self, table: str, column: str) -> dict[str, int]:
        return dict(self._connection.execute(f"SELECT {column}, count(*) FROM {table} GROUP BY ALL").fetchall())

    def _rows(self, table: str, where: str = "true") -> list[Row]:
        if not (columns := self.columns.get(table)):
            return []
        return [Row(zip(columns, cells, strict=True)) for cells in text_rows(self._connection, table, columns, where)]
