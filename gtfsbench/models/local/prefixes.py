"""The key-value state after a prompt's shared prefix, kept on disk so that the next command need not compute it."""

import zlib
from contextlib import suppress
from pathlib import Path

from gtfsbench.formats.atomic import write_atomically
from gtfsbench.locations import cache_dir

MOST_BYTES = 2**31  # of all states together; the least recently used go first
LARGEST = 2**29  # of one state, which passes through memory whole
_CHECKSUM = 4


def load_state(key: str) -> bytes | None:
    """The state saved under `key`, unless it is missing or damaged."""
    try:
        with _path(key).open("rb") as file:
            checksum, state = file.read(_CHECKSUM), file.read(LARGEST)
    except OSError:
        return None
    with suppress(OSError):
        _path(key).touch()
    return state if state and checksum == _checksum(state) else None


def save_state(key: str, state: bytes) -> None:
    """Save a state and delete the oldest beyond the limit. A full or read-only disk only costs time."""
    with suppress(OSError):
        write_atomically(_path(key), _checksum(state) + state)
        total = 0
        for path in sorted(_path(key).parent.glob("*.state"), key=lambda path: -path.stat().st_mtime_ns):
            total += path.stat().st_size
            if total > MOST_BYTES:
                path.unlink()


def _path(key: str) -> Path:
    return cache_dir("models", "prefixes") / f"{key}.state"


def _checksum(state: bytes) -> bytes:
    return zlib.crc32(state).to_bytes(_CHECKSUM)
