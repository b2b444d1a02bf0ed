"""The cache of loaded feeds: build an entry once, notice when it is damaged, and remove entries that are not used."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

DATABASE = "feed.duckdb"
_RECORD = "record.json"


def cached_feed(folder: Path, build: Callable[[Path], Sequence[str]]) -> list[str]:
    """Return the notices of the feed in `folder`, first calling `build(database)` if it is missing or damaged."""
    if (notices := _stored_notices(folder)) is not None:
        return notices
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if (notices := _stored_notices(folder)) is not None:
            return notices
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


def file_states(folder: Path) -> dict[str, list[int]]:
    """Return the size and modification time of a feed's database and published files. Any write changes them."""
    stats = {path.name: path.stat() for path in _contents(folder)}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}


def mark_damaged(folder: Path) -> None:
    """Have the feed built again at its next use."""
    (folder / _RECORD).unlink(missing_ok=True)


def link_or_copy(source: Path, target: Path) -> None:
    """Give a file of the cache a second name, or copy it where the file system has no hard links."""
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
