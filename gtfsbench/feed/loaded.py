"""A feed that has been loaded into the cache."""

import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtfsbench.errors import HarnessError
from gtfsbench.feed.loading.cache import MEMORY_LIMIT, is_read_error, mark_damaged

if TYPE_CHECKING:
    import duckdb


@dataclass(frozen=True)
class LoadedFeed:
    """A DuckDB file and the feed's published files, in a folder of the cache. Neither is ever written again.

    Schema `main` holds a table for each file, the views and the macros. Schema `meta` holds
    `files(name, rows, columns)`, one row for each table that the feed really has with its published columns in order,
    and `facts(key, value)`, which includes `distance_unit` (`m`, `km`, `ft` or `mi`) where the feed shows one.
    """

    source: str
    fingerprint: str
    database: Path
    notices: tuple[str, ...] = ()
    # The notices to show now: all on a first load, and later only those about a download or the user's own tables.
    new_notices: tuple[str, ...] = field(default=(), compare=False)
    encoding: str | None = None  # Given by the user for files that are not UTF-8.
    # Builds the folder again if it has been deleted or changed, and otherwise does nothing.
    restore: Callable[[], object] = field(default=lambda: None, compare=False, repr=False)

    @property
    def files(self) -> Path:
        """The folder of the feed's tables as they were published, under their usual names, such as `stops.txt`."""
        return self.database.with_name("files")

    def connect(self) -> "duckdb.DuckDBPyConnection":
        """Open a read-only connection for our own queries. Other people's programs go to the sandbox."""
        import duckdb

        spill = Path(tempfile.gettempdir(), f"gtfsbench-{os.getpid()}-{self.database.parent.name}")
        config: dict[str, Any] = {"memory_limit": MEMORY_LIMIT, "temp_directory": str(spill)}
        self.restore()
        try:
            return duckdb.connect(self.database, read_only=True, config=config)
        except duckdb.Error as error:
            if not is_read_error(str(error)):
                raise
        mark_damaged(self.database.parent)
        self.restore()
        return duckdb.connect(self.database, read_only=True, config=config)


class FeedReader:
    """A long-lived connection for our own queries, which rebuilds a damaged feed. Threads may share it."""

    def __init__(self, feed: LoadedFeed) -> None:
        self._feed, self._connection, self._lock = feed, feed.connect(), threading.Lock()

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        """Run a query. If the database cannot be read, build it again and repeat the query."""
        import duckdb

        with self._lock:
            for _ in range(2):
                try:
                    return self._connection.execute(query, parameters).fetchall()
                except duckdb.Error as error:
                    if not is_read_error(cause := str(error)):
                        raise
                self._connection.close()
                mark_damaged(self._feed.database.parent)
                self._connection = self._feed.connect()
        raise HarnessError(f"The cached feed cannot be read ({cause.splitlines()[0]}). Run the command again.")

    def close(self) -> None:
        self._connection.close()
