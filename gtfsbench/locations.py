"""Where bundled files, official sets and the cache lie, and what to say when the disk fails."""

import errno
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from gtfsbench.errors import CacheError

MAKE_ROOM = "Free some space, as with `gtfsbench cache prune`, or set GTFSBENCH_CACHE to a folder on another disk."
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_CANNOT_WRITE = (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.EEXIST)
_PACKAGE = Path(__file__).resolve().parent


def bundled(folder: str, *parts: str) -> Path:
    """Return a path under `feeds`, `questions` or `sandbox`: inside the package in a wheel, beside it in a checkout."""
    inside = _PACKAGE / folder
    return (inside if inside.is_dir() else _PACKAGE.parent / folder).joinpath(*parts)


def question_data(*parts: str) -> dict[str, Any]:
    """Read a bundled TOML file under `questions`."""
    return tomllib.loads(bundled("questions", *parts).read_text(encoding="utf-8"))


def cache_root() -> Path:
    """Return the cache's own folder, which may not exist yet."""
    return Path(os.environ.get("GTFSBENCH_CACHE") or platformdirs.user_cache_dir("gtfsbench")).expanduser().resolve()


def cache_dir(*parts: str) -> Path:
    """Return a folder of the cache, creating it if need be. Everything in it can be made again."""
    folder = cache_root().joinpath(*parts)
    with cache_errors():
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def cache_errors() -> Iterator[None]:
    """Turn a failure to write the cache into an error that names the cause and the way out."""
    try:
        yield
    except OSError as error:
        if error.errno in _DISK_FULL:
            raise CacheError(
                f"The disk of the cache at {cache_root()} is full ({error.strerror}). {MAKE_ROOM}"
            ) from None
        place = Path(os.fsdecode(error.filename or "")).absolute()
        if error.errno in _CANNOT_WRITE and (place.is_relative_to(cache_root()) or place in cache_root().parents):
            raise CacheError(
                f"The cache at {cache_root()} cannot be written ({error.strerror}). "
                "Set GTFSBENCH_CACHE to a folder that you can write."
            ) from None
        raise


def describe_os_error(error: OSError) -> str:
    """Return a message for any other failure of a file, with the way out if there is a usual one."""
    cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    if error.errno in _DISK_FULL:
        return f"{cause}. The disk is full. Free some space, as with `gtfsbench cache prune`, and try again."
    return f"{cause}. Write to another folder." if error.errno == errno.EROFS else cause


def data_dir() -> Path:
    """Return the folder of the official sets. It may be absent, or read-only."""
    return Path(os.environ.get("GTFSBENCH_DATA") or platformdirs.user_data_dir("gtfsbench")).expanduser()
