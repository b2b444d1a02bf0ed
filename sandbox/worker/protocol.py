"""The messages between the host and the worker. Each is one line.

The worker opens with `{"version", "missing"}`. The host then sends a `Request` as JSON, or `stop` to end the program
that is running, or `forget` to end the session. Each request gets one line back: the supervisor's record of it
(`id`, `seconds`, `lost`), a tab, and the reply. Only the reply passes through a process that ran the program.
"""

import json
from typing import Any, NamedTuple, Protocol

VERSION = 2
PROBE = "probe/file"  # in the folder of feeds, to try whether it can be read


class Settings(NamedTuple):
    language: str
    feeds: str  # the folder that holds the feeds
    libraries: list[str]  # folders to import from, beside the interpreter's own
    megabytes: int  # for each program
    restricted: bool
    repeatable: bool  # SQL runs on one thread, so that no race decides a tie or the order of rows


class Request(NamedTuple):
    id: int
    program: str
    feed: str | None  # a folder in the folder of feeds, which holds `feed.duckdb` and the published `files`
    variables: dict[str, Any]
    session: bool
    timeout: float
    max_rows: int
    max_bytes: int


class Runner(Protocol):
    """Runs the programs of one language."""

    def prepare(self, request: Request) -> bool:
        """In the supervisor: load what the program will need, and return whether earlier forks are now out of date."""

    def run(self, request: Request) -> bytes:
        """In a confined fork: run the program and return the reply."""


class Blocked(BaseException):
    """The program asked for something that programs may not do. Its own `except Exception` must not hide that."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode(errors="replace")


def failure(status: str, error: str, line: int | None = None, printed: str = "") -> bytes:
    error = error if len(error) <= 2000 else f"{error[:1500]} ... {error[-400:]}"
    return encode({"status": status, "error": error, "line": line, "printed": printed})


def out_of_memory(megabytes: int) -> str:
    return f"The program needed more than {megabytes} MB of memory. Filter before joining, and avoid cross joins."
