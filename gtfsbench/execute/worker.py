"""Talk to one worker from the host, by the protocol in `sandbox/worker/protocol.py`."""

import contextlib
import itertools
import json
import math
import queue
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from gtfsbench.errors import HarnessError
from gtfsbench.execute.program import Execution, Language
from gtfsbench.terminal import notice

VERSION = 2
LIBRARIES = (
    *("duckdb", "geopandas", "gtfs-kit", "networkx", "numpy", "pandas", "pyarrow", "pyproj", "RestrictedPython"),
    *("shapely", "tzdata"),
)
NAMES_LOST = "The session has ended, and the names that it held are lost."
_GRACE_SECONDS = 120.0  # added to a program's timeout, for a worker to start or to load a large table


class Settings(NamedTuple):
    """What a worker is started with."""

    language: Language
    megabytes: int
    restricted: bool
    repeatable: bool = False


class Channel(Protocol):
    """A running worker's input and output, as a back end provides them."""

    def write(self, data: bytes) -> None: ...
    def read(self) -> Iterator[bytes]: ...
    def end(self) -> None: ...


class MountError(HarnessError):
    """The worker cannot read the folder of feeds, as when the Docker engine runs on another machine."""


class WorkerDied(Exception):
    """The worker ended, or stopped answering, before it replied."""


class Worker:
    """A worker that starts in the background and runs one program at a time."""

    def __init__(self, start: Callable[[], Channel]) -> None:
        self._channel: Channel | None = None
        self._started, self._ready = threading.Event(), threading.Event()
        self._fault: Exception | None = None
        self._missing: dict[str, str] = {}
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._ids = itertools.count()
        self._writing = threading.Lock()
        self.alive = True
        threading.Thread(target=self._listen, args=(start,), daemon=True).start()

    def wait(self) -> dict[str, str]:
        """Wait for the worker to start. Return the kinds of confinement that its system lacks, with the reasons."""
        if not self._ready.wait(_GRACE_SECONDS):
            self._fault = HarnessError(f"The sandbox did not start within {_GRACE_SECONDS:g} s.")
        if self._fault:
            self.end()
            raise self._fault
        return self._missing

    def ask(self, request: dict[str, object], timeout: float) -> Execution:
        """Send a request, and wait for its result."""
        number = next(self._ids)
        message = json.dumps({**request, "id": number, "timeout": timeout}).encode()
        try:
            self.tell(message)
            while True:
                line = self._replies.get(timeout=timeout + _GRACE_SECONDS)
                if line is None:
                    raise WorkerDied
                head, _, reply = line.partition(b"\t")
                account = json.loads(head)
                if account["id"] == number:
                    return _execution(reply, account["seconds"], lost=account["lost"])
                if account["lost"]:  # by an interrupted program, whose reply no one waited for
                    notice(f"The interrupted program had to be killed. {NAMES_LOST}")
        except KeyboardInterrupt:
            self.tell(b"stop")
            raise
        except (queue.Empty, WorkerDied):
            self.end()
            raise WorkerDied from None

    def send_ahead(self, request: dict[str, object]) -> None:
        """Send a request in the background once the worker has started. Its reply is ignored."""
        message = json.dumps({**request, "id": -1, "timeout": _GRACE_SECONDS}).encode()
        threading.Thread(target=self.tell, args=(message,), daemon=True).start()

    def tell(self, message: bytes) -> None:
        """Send one line, without waiting for a reply."""
        self._started.wait()
        try:
            # A worker that cannot be written to is dead, which shows as the end of its output.
            with self._writing, contextlib.suppress(OSError, ValueError):
                if self._channel:
                    self._channel.write(message + b"\n")
        except KeyboardInterrupt:
            self.end()  # half a message may have been sent
            raise

    def end(self) -> None:
        self.alive = False
        self._started.wait()
        channel, self._channel = self._channel, None
        if channel:
            channel.end()

    def _listen(self, start: Callable[[], Channel]) -> None:
        said = b""
        try:
            self._channel = channel = start()
            self._started.set()
            for line in _lines(channel.read()):
                if self._ready.is_set():
                    if line.startswith(b'{"id":'):  # anything else is a library's warning
                        self._replies.put(line)
                elif line.startswith(b'{"version":'):
                    self._read_greeting(line)
                else:
                    said = line.strip() or said
            if not self._ready.is_set():
                reason = said.decode(errors="replace")[:500].rstrip(".") or "it gave no reason"
                kind = MountError if "cannot read the cache" in reason else HarnessError
                raise kind(f"The sandbox did not start: {reason}. Try: gtfsbench sandbox check")
        except Exception as error:
            if not self._ready.is_set():
                self._fault = error
        finally:
            self.alive = False
            self._started.set()
            self._ready.set()
            self._replies.put(None)

    def _read_greeting(self, line: bytes) -> None:
        greeting = json.loads(line)
        if greeting["version"] != VERSION:
            raise HarnessError("The sandbox image is for another version of gtfsbench. Unset GTFSBENCH_IMAGE.")
        self._missing = greeting["missing"]
        self._ready.set()


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    unfinished: list[bytes] = []
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*unfinished, end])
            unfinished.clear()
        unfinished.append(rest)


def _execution(reply: bytes, seconds: float, *, lost: bool) -> Execution:
    """Parse and validate a reply, which comes from the program's own process and so cannot be trusted."""
    try:
        fields = json.loads(reply, parse_constant=_finite, parse_float=_finite)
        execution = Execution.model_validate({**fields, "seconds": seconds})
        if any(len(row) != len(execution.columns) for row in execution.rows):
            raise ValueError("ragged rows")
        if b"\\ud" in reply or b"\\uD" in reply or not reply.isascii():
            execution.model_dump_json()  # fails on half of a surrogate pair, which no file could hold
    except (ValueError, TypeError, RecursionError):
        execution = Execution(status="error", error="The program's process sent a malformed result.", seconds=seconds)
    return execution.model_copy(update={"error": f"{execution.error} {NAMES_LOST}"}) if lost else execution


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
