"""Find a feed in the cache by its content, or build it there."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from gtfsbench.errors import HarnessError, InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.cache import DATABASE, cached_feed, link_or_copy, writing
from gtfsbench.formats.text import chosen_encoding
from gtfsbench.formats.urls import public_url
from gtfsbench.locations import bundled, cache_dir

if TYPE_CHECKING:
    import duckdb

_ALWAYS_HASH_BELOW = 1 << 20
# A file can change again within one tick of the file system's clock, and look untouched.
_COARSEST_CLOCK_SECONDS = 2


def load_feed(
    source: str | Path | None = None, *, encoding: str | None = None, make_source: Callable[[], object] | None = None
) -> LoadedFeed:
    """Load the feed in a zip, in a folder or at a URL as typed tables and views. None is the demo feed.

    `encoding` is used for any file that is not UTF-8. By default it is detected.
    `make_source` is for a source that is itself stored in the cache. It is called to write the source if it is missing.
    """
    notices: list[str] = []
    if isinstance(source, str) and re.match(r"\w\w+://", source):
        from gtfsbench.feed.loading.download import download_feed

        path, name = download_feed(source, notices), public_url(source)
        make_source = partial(download_feed, source, [])
    else:
        path = bundled("feeds", "demo") if source is None else Path(source).expanduser()
        name, path = str(path), path.absolute()
        if make_source and not path.exists():
            make_source()
        if source == "" or not (path.is_file() or path.is_dir()):
            raise InputError(f"There is no feed at '{source}'. Give a GTFS zip, a folder of GTFS files or a URL.")
    content, encoding = _fingerprint(path, name), chosen_encoding(encoding)
    fingerprint = hashlib.sha256(f"{content} {encoding}".encode()).hexdigest()[:32] if encoding else content

    def build(database: Path) -> list[str]:
        from gtfsbench.feed.loading.build import build_database

        if make_source and not path.exists():
            make_source()
        if not path.exists():
            raise HarnessError(f"The cached copy of {name} is lost, and the feed is no longer there. Put it back.")
        found = build_database(path, name, database, encoding)
        if _fingerprint(path, name) != content:
            raise InputError(f"{name} changed while it was in use. Try again once it is written.")
        return found

    feed = _from_cache(name, fingerprint, encoding, build)
    return replace(feed, notices=(*notices, *feed.notices), new_notices=(*notices, *feed.new_notices))


def derive_feed(
    feed: LoadedFeed, key: object, change: Callable[["duckdb.DuckDBPyConnection"], Sequence[str] | None]
) -> LoadedFeed:
    """Return a cached copy of `feed` whose database `change` has altered. It has a fingerprint of its own.

    `key` is JSON-like, and must differ whenever the result of `change` would. The notices that `change` returns are
    added to the feed's. `change` is called again if the copy is lost from the cache.
    """
    from gtfsbench.record import digest

    def build(database: Path) -> Sequence[str]:
        feed.restore()
        shutil.copyfile(feed.database, database)
        for file in feed.files.iterdir():
            link_or_copy(file, database.with_name("files") / file.name)
        with writing(database, feed.source) as connection:
            return change(connection) or ()

    copy = _from_cache(feed.source, digest([feed.fingerprint, key]), feed.encoding, build)
    return replace(copy, notices=(*feed.notices, *copy.notices), new_notices=(*feed.new_notices, *copy.notices))


def _from_cache(
    name: str, fingerprint: str, encoding: str | None, build: Callable[[Path], Sequence[str]]
) -> LoadedFeed:
    folder = cache_dir("feeds") / f"{fingerprint}-{code_version()}"
    restore = partial(cached_feed, folder, build)
    was_cached = folder.exists()
    notices = tuple(restore())
    with suppress(OSError):
        os.utime(folder)  # `gtfsbench cache prune` goes by the last use
    return LoadedFeed(name, fingerprint, folder / DATABASE, notices, () if was_cached else notices, encoding, restore)


def _fingerprint(path: Path, name: str) -> str:
    """Hash the feed's content. The hash of a big feed is remembered for as long as its files are untouched."""
    if path.is_dir():
        from gtfsbench.feed.loading.source import folder_files

        files = folder_files(path, name)
    else:
        files = {"": path}
    stats = [file.stat() for file in files.values()]
    if sum(stat.st_size for stat in stats) < _ALWAYS_HASH_BELOW:
        return _hash_files(files.items())
    state = [(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
    memo = cache_dir("feeds", "seen") / hashlib.sha256(ascii((path.resolve(), [*files], state)).encode()).hexdigest()
    if memo.is_file() and re.fullmatch(b"[0-9a-f]{32}", known := memo.read_bytes()):
        return known.decode()
    settled = all(abs(time.time() - stat.st_ctime) > _COARSEST_CLOCK_SECONDS for stat in stats)
    fingerprint = _hash_files(files.items())
    if settled:
        with suppress(OSError):  # it only saves time
            memo.write_bytes(fingerprint.encode())
    return fingerprint


def _hash_files(files: Iterable[tuple[str, Path]]) -> str:
    total = hashlib.sha256()
    for name, path in files:
        with path.open("rb") as file:
            total.update(os.fsencode(name) + b"\0" + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:32]


@cache
def code_version() -> str:
    """Hash the code that shapes a database, so that an upgrade never serves what older code built."""
    package = Path(__file__).parents[2]
    paths = (path for folder in ("feed", "formats") for path in (package / folder).rglob("*"))
    files = sorted(path for path in paths if path.suffix in (".py", ".sql", ".toml"))
    return _hash_files((path.name, path) for path in files)[:8]
