"""Find a feed in the cache by its content, or build it there."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.locations import bundled, cache_dir

_ALWAYS_HASH_BELOW = 1 << 20
# A file can change again within one tick of the file system's clock, and look untouched.
_COARSEST_CLOCK_SECONDS = 2


def load_feed(source: str | Path | None = None) -> LoadedFeed:
    """The feed in a zip, in a folder or at a URL, as typed tables and views. None is the demo feed."""
    notices: list[str] = []
    if isinstance(source, str) and re.match(r"\w\w+://", source):
        from gtfsbench.feed.loading.download import download_feed, public_url

        path, name = download_feed(source, notices), public_url(source)
    else:
        path = bundled("feeds", "demo") if source is None else Path(source).expanduser()
        name = str(path)
        if source == "" or not (path.is_file() or path.is_dir()):
            raise InputError(f"There is no feed at '{source}'. Give a GTFS zip, a folder of GTFS files or a URL.")
    fingerprint = _fingerprint(path, name)
    folder = cache_dir("feeds") / f"{fingerprint}-{_code_version()}"
    database = folder / "feed.duckdb"
    found = _cached_notices(database)
    if found is None:
        found = _build(path, name, fingerprint, database)
    return LoadedFeed(name, fingerprint, database, (*notices, *found))


def _cached_notices(database: Path) -> list[str] | None:
    """The notices of a feed that is whole in the cache."""
    try:
        record = json.loads(database.parent.with_suffix(".json").read_bytes())
        return list(record["notices"]) if record["bytes"] == database.stat().st_size else None
    except (OSError, ValueError, KeyError):
        return None


def _build(path: Path, name: str, fingerprint: str, database: Path) -> list[str]:
    from filelock import FileLock

    from gtfsbench.feed.loading.build import build_database

    folder = database.parent
    with FileLock(folder.with_suffix(".lock")):
        if (notices := _cached_notices(database)) is not None:
            return notices
        # The lock is ours, so whatever lies here was left by a process that was killed.
        scratch = folder.with_suffix(".building")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            built = scratch / database.name
            notices = build_database(path, name, built)
            if _fingerprint(path, name) != fingerprint:
                raise InputError(f"{name} changed while it was being read. Try again once it is written.")
            # The sandbox reads the file as another user.
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
            built.chmod(0o644)
            record = scratch / "record.json"
            record.write_text(json.dumps({"bytes": built.stat().st_size, "notices": notices}), encoding="utf-8")
            built.replace(database)
            record.replace(folder.with_suffix(".json"))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return notices


def _fingerprint(path: Path, name: str) -> str:
    """A hash of the content. That of a big source is remembered for as long as its files are untouched."""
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
        memo.write_bytes(fingerprint.encode())
    return fingerprint


def _hash_files(files: Iterable[tuple[str, Path]]) -> str:
    total = hashlib.sha256()
    for name, path in files:
        with path.open("rb") as file:
            total.update(os.fsencode(name) + b"\0" + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:32]


@cache
def _code_version() -> str:
    """Changes with the code that shapes a database, so that an upgrade never serves what older code built."""
    package = Path(__file__).parents[2]
    paths = (path for folder in ("feed", "formats") for path in (package / folder).rglob("*"))
    files = sorted(path for path in paths if path.suffix in (".py", ".sql", ".toml"))
    return _hash_files((path.name, path) for path in files)[:8]
