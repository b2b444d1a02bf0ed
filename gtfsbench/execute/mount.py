"""The folder that a sandbox can read. It holds links to the feeds in use, and hides the rest of the cache."""

import contextlib
import shutil
import stat
import threading
import uuid
from pathlib import Path

from filelock import FileLock

from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.cache import file_states, link_or_copy
from gtfsbench.locations import cache_dir, cache_errors


class FeedMount:
    """A folder with a subfolder for each feed. A lock shows other processes that it is in use."""

    def __init__(self) -> None:
        remove_abandoned_mounts()
        self._home = cache_dir("sandboxes") / uuid.uuid4().hex
        # The container's user must read the inner folder. The outer one keeps this machine's other users out.
        with cache_errors():
            self._home.mkdir(mode=0o700)
            self._in_use = FileLock(self._home / "in-use", thread_local=False)
            self._in_use.acquire()
            self.folder = self._home / "feeds"
            _make_public(self.folder)
            # A worker reads this when it starts, to learn whether it will be able to read a feed.
            _make_public(self.folder / "probe")
            (self.folder / "probe" / "file").touch()
            (self.folder / "probe" / "file").chmod(0o644)
        self._lock = threading.Lock()
        self._names: dict[Path, str] = {}
        self._states: dict[str, object] = {}

    def exists(self) -> bool:
        return (self.folder / "probe" / "file").is_file()

    def add(self, feed: LoadedFeed) -> str:
        """Mount a feed, and return the name of its subfolder. Running workers see it at once.

        A feed that was deleted or damaged is rebuilt, and gets a new name so that workers open it afresh.
        """
        with self._lock, cache_errors():
            name = self._names.get(feed.database)
            if name is None or not self.is_intact(name):
                feed.restore()
                name = uuid.uuid4().hex
                _make_public(self.folder / name)
                _make_public(self.folder / name / feed.files.name)
                for file in (feed.database, *feed.files.iterdir()):
                    _place(file, self.folder / name / file.relative_to(feed.database.parent))
                self._names[feed.database], self._states[name] = name, file_states(self.folder / name)
            return name

    def is_intact(self, name: str) -> bool:
        """Return whether a mounted feed's files are still as they were when it was added."""
        try:
            return file_states(self.folder / name) == self._states.get(name)
        except OSError:
            return False

    def forget(self, feed: LoadedFeed) -> None:
        """Treat the mounted copy of a feed as damaged."""
        self._states.pop(self._names.get(feed.database, ""), None)

    def remove(self) -> None:
        self._in_use.release()
        shutil.rmtree(self._home, ignore_errors=True)


def _make_public(folder: Path) -> None:
    folder.mkdir()
    folder.chmod(0o755)


def _place(source: Path, target: Path) -> None:
    """Make a file readable at `target` by the container's user, without changing who can read `source`."""
    if source.stat().st_mode & stat.S_IROTH:
        link_or_copy(source, target)
    else:
        shutil.copyfile(source, target)
        target.chmod(0o644)


def remove_abandoned_mounts() -> int:
    """Remove the mounts of processes that were killed, and return how many there were."""
    removed = 0
    for folder in cache_dir("sandboxes").glob("*/feeds"):  # its owner takes the lock before making this folder
        with contextlib.suppress(OSError):  # which includes a lock that is held
            with FileLock(folder.with_name("in-use"), blocking=False):
                shutil.rmtree(folder)
            shutil.rmtree(folder.parent)
            removed += 1
    return removed
