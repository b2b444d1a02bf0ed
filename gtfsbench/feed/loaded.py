"""A feed that has been loaded into the cache."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb

MEMORY_LIMIT = "2500MB"  # for each database that this process opens. Past it, DuckDB spills to disk.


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
    # Builds the folder again if it has been deleted or changed, and otherwise does nothing.
    restore: Callable[[], object] = field(default=lambda: None, compare=False, repr=False)

    @property
    def files(self) -> Path:
        """The folder of the feed's tables as they were published, under their usual names, such as `stops.txt`."""
        return self.database.with_name("files")

    def connect(self) -> "duckdb.DuckDBPyConnection":
        """Open a read-only connection for our own queries. Other people's programs go to the sandbox."""
        import duckdb

        self.restore()
        spill = Path(tempfile.gettempdir(), f"gtfsbench-{os.getpid()}-{self.database.parent.name}")
        return duckdb.connect(
            self.database, read_only=True, config={"memory_limit": MEMORY_LIMIT, "temp_directory": str(spill)}
        )
