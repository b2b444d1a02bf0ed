"""The cache of loaded feeds: build an entry once, and again if it is deleted or damaged."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtfsbench.errors import HarnessError
from gtfsbench.locations import MAKE_ROOM, cache_errors
from gtfsbench.terminal import notice

if TYPE_CHECKING:
    import duckdb

DATABASE = "feed.duckdb"
MEMORY_LIMIT = "2500MB"  # for each database that this process opens. Past it, DuckDB spills to disk.
_WRITING: dict[str, Any] = {
    "memory_limit": MEMORY_LIMIT,
    "threads": min(os.cpu_count() or 1, 8),  # each needs its share of the memory
    "write_buffer_row_group_count": 1,
    "checkpoint_threshold": "1TB",
    "max_vacuum_tasks": 0,  # or DuckDB would compress most rows a second time, only to fill up its row groups
    "fsync_mode": "NONE",  # every block has a checksum, and a damaged feed is built again
}
_RECORD = "record.json"
_READ_ERROR = re.compile(r"\b(IO|Serialization|Data Corruption) Error: |Corrupt database file|\[Errno 5\]")


def cached_feed(folder: Path, build: Callable[[Path], Sequence[str]]) -> list[str]:
    """Return the notices of the feed in `folder`, first calling `build(database)` if it is missing or damaged."""
    if (notices := _stored_notices(folder)) is not None:
        return notices
    from filelock import FileLock

    with cache_errors():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            notices = _stored_notices(folder)  # another process may have built it meanwhile
            return _build_entry(folder, build) if notices is None else notices


def _build_entry(folder: Path, build: Callable[[Path], Sequence[str]]) -> list[str]:
    if folder.exists():
        notice(f"The cached feed in {folder} is damaged, so it is being built again.")
    # We hold the lock, so a scratch folder can only have been left by a process that was killed.
    scratch = folder.with_suffix(".building")
    shutil.rmtree(scratch, ignore_errors=True)
    (scratch / "files").mkdir(parents=True)
    try:
        notices = list(build(scratch / DATABASE))
        for path in _contents(scratch):
            path.chmod(0o644)  # the sandbox reads them as another user
        record = {"files": file_states(scratch), "notices": notices}
        (scratch / _RECORD).write_text(json.dumps(record), encoding="utf-8")
        shutil.rmtree(folder, ignore_errors=True)
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return notices


@contextmanager
def writing(database: Path, name: str) -> Iterator["duckdb.DuckDBPyConnection"]:
    """Open a new database for writing, and turn a lack of memory or disk space into a clear error."""
    import duckdb

    try:
        with duckdb.connect(database, config=_WRITING) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
            connection.execute("CHECKPOINT")
    except duckdb.Error as error:
        # A write that fails in a commit or a checkpoint comes wrapped in another kind of error.
        wrapped = re.search(r"Could not (write|fsync|truncate)", str(error))
        if not (wrapped or isinstance(error, duckdb.OutOfMemoryException | duckdb.IOException)):
            raise
        raise HarnessError(f"Cannot load {name}: {str(error).splitlines()[0].rstrip('.')}. {MAKE_ROOM}") from None


def is_read_error(message: str) -> bool:
    """Return whether this is what DuckDB or Python says when a file cannot be read back from the disk."""
    return bool(_READ_ERROR.search(message))


def describe_database_error(error: Exception) -> str | None:
    """Return a message if one of our own queries failed for lack of memory or disk, or on a damaged file."""
    cause = str(error).partition("\n")[0].rstrip(".")
    if cause.startswith("Out of Memory Error") or "No space left" in cause:
        return f"{cause}. Free some space for temporary files (TMPDIR), or use a smaller feed."
    if is_read_error(cause):
        return f"A file of the cache is damaged ({cause}). Run `gtfsbench cache prune --all`, and try again."
    return None


def file_states(folder: Path) -> dict[str, list[int]]:
    """Return the size and modification time of a feed's database and published files. Any write changes them."""
    stats = {path.name: path.stat() for path in _contents(folder)}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}


def mark_damaged(folder: Path) -> None:
    """Mark the feed so that it is rebuilt the next time it is used."""
    with cache_errors():
        (folder / _RECORD).unlink(missing_ok=True)


def link_or_copy(source: Path, target: Path) -> None:
    """Make a hard link to a file, or copy the file if the file system has no hard links."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _contents(folder: Path) -> list[Path]:
    return [folder / DATABASE, *(folder / "files").iterdir()]


def _stored_notices(folder: Path) -> list[str] | None:
    """Return the notices of a feed that is intact in the cache, or else None."""
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        return list(record["notices"]) if record["files"] == file_states(folder) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
