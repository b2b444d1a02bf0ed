"""The one folder that a sandbox can read: links to the feeds that it was given, and nothing else of the cache."""

import contextlib
import os
import shutil
import stat
import threading
import uuid
from pathlib import Path

from gtfsbench.errors import GtfsbenchError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.locations import cache_dir
from gtfsbench.record import digest


class Shelf:
    def __init__(self) -> None:
        sweep()
        self._home = cache_dir("sandboxes") / uuid.uuid4().hex
        # The container's user must read the inner folder. The outer one keeps this machine's other users out.
        self._home.mkdir(mode=0o700)
        self.folder = self._home / "feeds"
        self.folder.mkdir()
        self.folder.chmod(0o755)
        self._lock = threading.Lock()
        self._names: set[str] = set()
        self._mark = (self._home / "in-use").open("wb", buffering=0)
        with contextlib.suppress(OSError):  # where locks do not work, the shelf is just never swept
            _claim(self._mark.fileno())
            self._mark.write(b"locked")

    def add(self, feed: LoadedFeed) -> str:
        """The feed's file name on the shelf. Running workers see it at once."""
        name = f"feed_{digest([str(feed.database), feed.fingerprint])}.duckdb"
        with self._lock:
            if name not in self._names:
                try:
                    _place(feed.database, self.folder / name)
                except FileNotFoundError:
                    raise GtfsbenchError("The cache was deleted while in use. Run the command again.") from None
                self._names.add(name)
        return name

    def remove(self) -> None:
        self._mark.close()
        shutil.rmtree(self._home, ignore_errors=True)


def _place(source: Path, target: Path) -> None:
    if source.stat().st_mode & stat.S_IROTH:
        with contextlib.suppress(OSError):  # not every file system has links
            return os.link(source.resolve(), target)
    shutil.copyfile(source, target)
    return target.chmod(0o444 if os.name == "posix" else 0o666)


def _claim(descriptor: int) -> None:
    """Lock an open file until it is closed, or raise OSError. Windows needs no lock: it cannot delete an open file."""
    if os.name == "posix":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def sweep() -> int:
    """Remove the shelves of processes that were killed, and count them."""
    removed = 0
    for mark in cache_dir("sandboxes").glob("*/in-use"):
        with contextlib.suppress(OSError):
            with mark.open("r+b") as file:
                if not file.read():  # its owner is only now taking the lock
                    continue
                _claim(file.fileno())
            mark.unlink()
            shutil.rmtree(mark.parent)
            removed += 1
    return removed
