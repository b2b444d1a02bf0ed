"""Run programs on a pool of warm workers, in Docker or in local processes."""

import os
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from gtfsbench.errors import GtfsbenchError, HarnessError, InputError
from gtfsbench.execute.backend import Start, choose_backend
from gtfsbench.execute.mount import FeedMount
from gtfsbench.execute.program import Execution, Language, Program
from gtfsbench.execute.worker import NAMES_LOST, MountError, Settings, Worker, WorkerDied
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.cache import is_read_error, mark_damaged
from gtfsbench.terminal import notice

_LONGEST_PROGRAM = 1_000_000  # characters
_BYTES_A_ROW, _FEWEST_BYTES = 1_000, 1_000_000
_NOTHING: dict[Language, str] = {"sql": "SELECT 1", "python": "result = None"}
_TRIES = 3


def open_sandbox(backend: str = "auto", *, restricted: bool = True, repeatable: bool = False) -> "Sandbox":
    """Open a sandbox on `docker`, `local` or (`auto`) Docker if it works here. Use it in a `with` block.

    `restricted=False` leaves RestrictedPython out, to check that the boundary holds without it.
    `repeatable=True` runs SQL on one thread, since several would break a tie differently each time.
    """
    if backend not in ("auto", "docker", "local"):
        raise InputError(f"There is no sandbox called '{backend}'. Choose auto, docker or local.")
    megabytes = os.environ.get("GTFSBENCH_MEMORY") or "2048"
    if not megabytes.isdecimal() or not 128 <= int(megabytes) <= 1 << 24:
        raise InputError(f"GTFSBENCH_MEMORY is '{megabytes}'. Give the megabytes that a program may use, 128 or more.")
    return Sandbox(backend, int(megabytes), restricted=restricted, repeatable=repeatable)


class Sandbox(AbstractContextManager["Sandbox"]):
    """Runs programs. Threads may share one. Nothing is started until it is needed."""

    def __init__(self, backend: str, megabytes: int, *, restricted: bool, repeatable: bool) -> None:
        self.megabytes = megabytes
        self._wanted, self._restricted, self._repeatable = backend, restricted, repeatable
        self._chosen: tuple[str, Start] | None = None
        self._mount: FeedMount | None = None
        self._change = threading.Condition()
        self._workers: set[Worker] = set()
        self._outdated: set[Worker] = set()  # they see a mount that has been deleted
        self._rebuilt: set[Path] = set()
        self._idle: dict[Language, list[Worker]] = {"sql": [], "python": []}
        self._busy: Counter[Language] = Counter()
        # More programs at once than cores would make timeouts depend on what else is running.
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._most = min(cores, 4)
        self._sessions: dict[str, Worker] = {}
        self._in_session: set[str] = set()
        self._warned = self._closed = self._has_started = self._fell_back = False
        self._interrupts = 0

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def backend(self) -> str:
        """Return `docker` or `local`. Under `auto`, this starts a container to find out whether Docker works."""
        if self._wanted == "auto" and not (self._has_started or self._closed) and self._choice()[0] == "docker":
            language: Language = "python" if self._idle["python"] else "sql"
            self.run(Program(language=language, text=_NOTHING[language]))
        return self._choice()[0]

    def warm(self, language: Language, feed: LoadedFeed | None = None) -> None:
        """Start a worker in the background, and have it open the feed."""
        with self._change:
            if self._idle[language] or not self._busy[language]:
                worker = self._take(language)
                self._idle[language].append(worker)
                if feed:
                    name = self._open_mount().add(feed)
                    worker.send_ahead(_request(_NOTHING[language], name, {}, session=False, max_rows=1))

    def run(
        self,
        program: Program,
        *,
        feed: LoadedFeed | None = None,
        variables: Mapping[str, object] | None = None,
        session: str | None = None,
        timeout: float = 10.0,
        max_rows: int = 10_000,
    ) -> Execution:
        """Run a program, and return its result or its error. If the sandbox fails, retry, then raise `HarnessError`.

        `variables` hold JSON values: names in Python, `getvariable('name')` in SQL. The Python programs of one
        `session` share their names, and a trailing expression is their result.
        """
        if not timeout > 0 or max_rows < 1:
            raise InputError("A program's timeout and its number of rows must be above zero.")
        if len(program.text) > _LONGEST_PROGRAM:
            return Execution(status="error", error=f"The program is longer than {_LONGEST_PROGRAM:,} characters.")
        session = session if program.language == "python" else None
        interrupts = self._interrupts
        for _ in range(_TRIES):
            try:
                mount = self._open_mount()
                name = mount.add(feed) if feed else None
                request = _request(program.text, name, variables or {}, session=session is not None, max_rows=max_rows)
                with self._worker(program.language, session) as worker:
                    self._check_confinement(program.language, worker.wait())
                    if self._interrupts != interrupts:  # while it waited for a worker
                        return Execution(status="error", error="The program was interrupted.")
                    execution = worker.ask(request, min(timeout, 1e6))
            except WorkerDied:
                if session is not None and not self._closed:
                    notice(f"The sandbox's worker died. {NAMES_LOST}")
            except (GtfsbenchError, FileNotFoundError) as error:
                was_deleted = self._mount and not self._mount.exists()
                if self._closed or not (was_deleted or (isinstance(error, MountError) and self._fall_back())):
                    raise
            else:
                if not (feed and name) or (mount.is_intact(name) and not self._discard_if_corrupt(feed, execution)):
                    return execution
        if self._closed:
            raise HarnessError("The sandbox was closed while a program ran.")
        raise HarnessError(
            f"The sandbox failed {_TRIES} times in a row: its worker was killed, or the cache keeps changing. This is"
            " not the program's fault. Free some memory, try `gtfsbench sandbox check`, and run the command again."
        )

    def interrupt(self) -> None:
        """End the programs that other threads are running, which Ctrl-C does not reach. Each returns an error."""
        with self._change:
            self._interrupts += 1
            running = self._workers.difference(*self._idle.values())
        for worker in running:
            worker.tell(b"stop")

    def end_session(self, name: str) -> None:
        """Forget a session's names. Its worker goes back to the pool."""
        with self._change:
            self._change.wait_for(lambda: name not in self._in_session)
            if worker := self._sessions.pop(name, None):
                worker.tell(b"forget")
                self._idle["python"].append(worker)

    def close(self) -> None:
        with self._change:
            self._closed = True
            workers, self._workers = self._workers, set()
            self._change.notify_all()
        for worker in workers:
            worker.end()
        if self._mount:
            self._mount.remove()

    def _choice(self) -> tuple[str, Start]:
        with self._change:
            self._chosen = self._chosen or choose_backend(self._wanted)
            return self._chosen

    def _fall_back(self) -> bool:
        """Under `auto`, switch to the local sandbox after Docker could not mount the cache. Return whether to retry."""
        with self._change:
            if self._wanted == "auto" and not self._has_started and self._choice()[0] == "docker":
                notice("The Docker engine cannot mount the cache. Programs run in the local sandbox instead.")
                self._chosen, self._outdated, self._fell_back = choose_backend("local"), set(self._workers), True
            return self._fell_back

    def _open_mount(self) -> FeedMount:
        """Return the mount. If the cache has been deleted, make a new one."""
        with self._change:
            if self._closed:
                raise HarnessError("The sandbox is closed.")
            if self._mount and not self._mount.exists():
                self._mount.remove()
                self._mount, self._outdated = None, set(self._workers)
                if self._sessions:
                    notice(f"The cache was deleted. {NAMES_LOST}")
                    self._sessions.clear()
            self._mount = self._mount or FeedMount()
            return self._mount

    def _discard_if_corrupt(self, feed: LoadedFeed, execution: Execution) -> bool:
        """Mark the feed as damaged after a read error, and return True. A program can fake one, so do it only once."""
        with self._change:
            if feed.database in self._rebuilt or not is_read_error(execution.error or ""):
                return False
            self._rebuilt.add(feed.database)
            mark_damaged(feed.database.parent)
            self._open_mount().forget(feed)
            return True

    def _take(self, language: Language) -> Worker:
        """Take an idle worker from the pool, or start a new one."""
        folder = self._open_mount().folder
        while self._idle[language]:
            worker = self._idle[language].pop()
            if worker.alive and worker not in self._outdated:
                return worker
            worker.end()
            self._workers.discard(worker)
        settings = Settings(language, self.megabytes, self._restricted, self._repeatable)
        worker = Worker(partial(self._choice()[1], settings, folder))
        self._workers.add(worker)
        return worker

    @contextmanager
    def _worker(self, language: Language, session: str | None) -> Iterator[Worker]:
        with self._change:
            self._change.wait_for(
                lambda: self._closed or (self._busy[language] < self._most and session not in self._in_session)
            )
            worker = self._sessions[session] if session in self._sessions else self._take(language)
            self._busy[language] += 1
            if session is not None:
                self._sessions[session] = worker
                self._in_session.add(session)
        try:
            yield worker
        finally:
            with self._change:
                self._busy[language] -= 1
                if session is None:
                    self._idle[language].append(worker)
                else:
                    self._in_session.discard(session)
                    if not worker.alive:
                        self._sessions.pop(session, None)
                self._change.notify_all()

    def _check_confinement(self, language: Language, missing: dict[str, str]) -> None:
        """Refuse Python, or warn, if the kernel lacks Landlock or seccomp. A container can do without Landlock."""
        self._has_started = True
        absent = " or ".join(
            f"{name} ({reason})" for name, reason in missing.items() if self.backend == "local" or name != "Landlock"
        )
        if not absent:
            return
        if self.backend == "docker":
            warning = f"The container has no {absent}, so programs are kept from this machine but not from each other."
        elif os.environ.get("GTFSBENCH_UNCONFINED") == "1":
            warning = f"This system has no {absent}. Python runs UNCONFINED, and can reach whatever you can."
        elif language == "sql":
            warning = f"This system has no {absent}, so only SQL runs, behind DuckDB's own locks."
        else:
            raise HarnessError(
                f"Python programs cannot be confined: this system has no {absent}. Use SQL, or start Docker,"
                " or set GTFSBENCH_UNCONFINED=1 to run them with all your own rights."
            )
        with self._change:
            if not self._warned:
                self._warned = True
                notice(warning)


def _request(
    text: str, feed: str | None, variables: Mapping[str, object], *, session: bool, max_rows: int
) -> dict[str, object]:
    return {
        "program": text,
        "feed": feed,
        "variables": dict(variables),
        "session": session,
        "max_rows": min(max_rows, 1 << 40),
        "max_bytes": max(max_rows * _BYTES_A_ROW, _FEWEST_BYTES),
    }
