"""List what the cache holds, and choose what can go."""

import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gtfsbench.feed.loading.cache import DATABASE
from gtfsbench.feed.loading.load import code_version
from gtfsbench.locations import cache_errors, cache_root

# The folders of each part. Replies cost money and models are slow to convert, so they are pruned only when named.
# The folder `trimmed` is never pruned, since it holds the only copy of the feeds of runs from version 0.2 and earlier.
PARTS = {
    "feeds": ("feeds", "feeds/seen", "feeds/trimmed", "altered"),
    "downloads": ("feeds/downloads",),
    "replies": ("replies",),
    "models": ("models", "models/prefixes", "models/digests", "models/repositories", "embeddings"),
}
CHEAP_PARTS = ("feeds", "downloads")
# Everything that we store is named by a hash. GTFSBENCH_CACHE may be a folder that holds other things too.
_OUR_NAME = re.compile(r"[0-9a-f]{32,64}(-\w+)?(?=\.|$)")


@dataclass(frozen=True)
class CacheEntry:
    """The files and folders that share one name, such as a download and its headers."""

    part: str
    paths: list[Path]
    size: int
    last_used: float
    outdated: bool  # a feed that another version of gtfsbench built

    def is_stale(self, days: float) -> bool:
        """Whether another version built it, or it has not been used for this many days."""
        return self.outdated or time.time() - self.last_used >= days * 86_400


def cache_entries() -> Iterator[CacheEntry]:
    """Yield every entry. A file that has several hard links is counted once."""
    counted: set[int] = set()
    for part, folders in PARTS.items():
        for folder in folders:
            named = defaultdict(list)
            for path in sorted((cache_root() / folder).glob("*")):
                if name := _OUR_NAME.match(path.name):
                    named[name[0]].append(path)
            for key, paths in named.items():
                with suppress(FileNotFoundError):  # another command has just removed it
                    files = [file.lstat() for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
                    size = sum(file.st_size for file in files if file.st_ino not in counted)
                    counted |= {file.st_ino for file in files}
                    outdated = folder == "feeds" and not key.endswith(code_version())
                    yield CacheEntry(part, paths, size, max(path.lstat().st_mtime for path in paths), outdated)


def remove_entry(entry: CacheEntry) -> bool:
    """Remove an entry, unless a running command is building it or has it in a sandbox. Return whether it went."""
    from filelock import FileLock, Timeout

    if any((path / DATABASE).is_file() and (path / DATABASE).stat().st_nlink > 1 for path in entry.paths):
        return False
    with cache_errors():
        try:
            for lock in (path for path in entry.paths if path.suffix == ".lock"):
                with FileLock(lock, blocking=False):
                    pass
        except Timeout:
            return False
        for path in entry.paths:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    return True
