"""A feed's tables as DataFrames by gtfs-kit's conventions, and the `feed` and `sql` that a program sees."""

import re
from typing import Any

import gtfs_kit
import pandas as pd
import pyarrow as pa

from worker.database import connect, quoted, require_one_query
from worker.protocol import Settings

_SMALL = 50_000  # rows of a table that is loaded before anyone asks for it
# gtfs-kit's own 16- and 32-bit integers overflow silently, as in `headway_secs * 60`.
_DTYPES = {pa.string(): pd.StringDtype(), pa.large_string(): pd.StringDtype(), pa.int64(): pd.Int64Dtype()}


class Tables:
    """One feed's database, and the frames that have been made from it so far."""

    def __init__(self, settings: Settings, feed: str | None) -> None:
        # Only a connection without threads can be used after a fork.
        self.connection = connect(settings, feed, threads=1)
        self.frames: dict[str, pd.DataFrame] = {}
        self.files: dict[str, tuple[int, list[str]]] = {}
        self.types: dict[str, dict[str, str]] = {}
        self.unit = "km"
        if feed is None:
            return
        ask = self.connection.execute
        self.files = {name: (rows, columns) for name, rows, columns in ask(_FILES).fetchall() if rows}
        for table, column, kind in ask(_COLUMNS).fetchall():
            self.types.setdefault(table, {})[column] = kind
        for (unit,) in ask("SELECT value FROM meta.facts WHERE key = 'distance_unit'").fetchall():
            self.unit = unit

    def load_for(self, program: str) -> bool:
        """Load the small tables, and the large ones that the program names. Return whether any was new."""
        named = set(re.findall(r"\.\s*(\w+)", program))
        wanted = {name for name, (rows, _) in self.files.items() if rows <= _SMALL or name in named}
        new = sorted(wanted - self.frames.keys())
        for name in new:
            self.frame(name)
        return bool(new)

    def frame(self, name: str) -> pd.DataFrame:
        if name not in self.frames:
            types = self.types[name]
            columns = ", ".join(_selected(column, types[column]) for column in self.files[name][1] if column in types)
            arrow: Any = self.connection.sql(f"SELECT {columns} FROM main.{quoted(name)}").to_arrow_table()
            self.frames[name] = arrow.to_pandas(types_mapper=_DTYPES.get, use_threads=False)
        return self.frames[name]

    def sql(self, text: str) -> pd.DataFrame:
        """Return the result of one DuckDB query on the feed's tables, views and macros."""
        with self.connection.cursor() as cursor:
            require_one_query(cursor, text)
            frame: pd.DataFrame = cursor.execute(text).df()
        narrow = {name: str(kind) for name, kind in frame.dtypes.items() if kind.kind in "iu" and kind.itemsize < 8}
        return frame.astype({name: "Int64" if kind[0].isupper() else "int64" for name, kind in narrow.items()})


_FILES = 'SELECT name, "rows", "columns" FROM meta.files'
_COLUMNS = """
    SELECT table_name, column_name, data_type FROM duckdb_columns()
    WHERE schema_name = 'main' AND table_oid IN (SELECT table_oid FROM duckdb_tables())
"""


def _selected(column: str, kind: str) -> str:
    name = quoted(column)
    if kind == "DATE":
        return f"strftime({name}, '%Y%m%d') AS {name}"
    if "INT" in kind:
        return f"{name}::BIGINT AS {name}"
    return f"{name}::DOUBLE AS {name}" if kind.startswith("DECIMAL") else name


class Feed(gtfs_kit.Feed):  # type: ignore[misc]
    """A gtfs-kit feed whose tables become DataFrames when first used. A table that the feed lacks is None."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self.dist_units = tables.unit

    def __getattr__(self, name: str) -> pd.DataFrame | None:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._tables.files:
            # The copy shares its data until it is written to, so `sql` and a new `feed` keep the published rows.
            frame = self._tables.frame(name).copy(deep=False)
            setattr(self, name, frame)
            return frame
        if name in gtfs_kit.constants.DTYPES or name in self._tables.types:
            return None
        tables = ", ".join(sorted(self._tables.files))
        raise AttributeError(f"feed has no '{name}'. Its tables are {tables}. For a view, use sql('SELECT ...').")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._tables.files})

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return gtfs_kit.Feed.copy(self)
