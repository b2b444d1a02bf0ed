"""Hands each program to a confined fork, and times it. The supervisor itself never runs a program."""

import contextlib
import gc
import json
import os
import select
import signal
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple, NoReturn

from worker.confine import Confinement
from worker.protocol import VERSION, Request, Runner, Settings, encode, failure, out_of_memory

_GRACE = 0.5  # seconds that a session's program gets to stop by itself, which saves the session's names
_BESIDE_ROWS = 300_000  # bytes of a reply for its error and what was printed
_NOT_CONFINED = 71  # the exit status of a fork that could not be confined


class Fork(NamedTuple):
    pid: int
    requests: int
    replies: int
    folder: Path | None  # what it may read besides the libraries


class Ended(Exception):
    """No reply will come. The arguments are the status and the message to send in its place."""


class Died(Ended):
    """The fork's process ended before it replied."""


class Supervisor:
    def __init__(self, runner: Runner, settings: Settings) -> None:
        self.runner, self.settings = runner, settings
        self.confinement = Confinement(settings)
        self.forks: list[Fork] = []
        self.dying: list[int] = []
        self.spare: Fork | None = None  # forked ahead for the next Python program
        self.lasting: Fork | None = None  # runs every query, or every program of the session
        self.messages: deque[bytes] = deque()
        self.unfinished = bytearray()
        # A library that prints must not reach the host's stream.
        self.host = os.dup(1)
        os.dup2(2, 1)

    def serve(self) -> NoReturn:
        try:
            _write(self.host, encode({"version": VERSION, "missing": self.confinement.missing}))
            while True:
                while not self.messages:
                    self._listen()
                message = self.messages.popleft()
                if message == b"forget" and self.lasting:
                    self._end(self.lasting)
                elif message.startswith(b"{"):
                    self._answer(message)
        except (EOFError, BrokenPipeError):
            for fork in list(self.forks):
                self._end(fork)
            os._exit(0)

    def _listen(self) -> None:
        chunk = os.read(0, 1 << 16)
        if not chunk:
            raise EOFError
        self.unfinished += chunk
        if b"\n" in chunk:
            *lines, self.unfinished = self.unfinished.split(b"\n")
            self.messages.extend(map(bytes, lines))

    def _answer(self, message: bytes) -> None:
        request = Request(**json.loads(message))
        lasts = request.session or self.settings.language == "sql"
        # Something else may have killed the fork, so the program is blamed only if it dies twice.
        for last_try in (request.session, True):
            fork = self._fork_for(request, lasts)
            started = time.monotonic()
            with contextlib.suppress(BrokenPipeError):  # a dead fork shows as the end of its replies
                _write(fork.requests, message)
            if not lasts:
                self.spare = self._fork(fork.folder)
            received, alive = bytearray(), True
            try:
                reply = self._await(fork, request, started + request.timeout, received)
            except Ended as ended:
                if isinstance(ended, Died) and not last_try:
                    continue
                reply = failure(*ended.args)
                alive = request.session and self._interrupt(fork, request, received)
            break
        account = {"id": request.id, "seconds": time.monotonic() - started, "lost": request.session and not alive}
        _write(self.host, encode(account) + b"\t" + reply)
        if not (lasts and alive):
            self._end(fork)

    def _fork_for(self, request: Request, lasts: bool) -> Fork:
        """Return the fork that will run the request. A lasting fork can read all feeds, as it may get another later."""
        if lasts and self.lasting:
            return self.lasting
        feeds = Path(self.settings.feeds)
        folder = feeds if lasts else feeds / request.feed if request.feed else None
        outdated = self.runner.prepare(request)
        if self.spare and (outdated or self.spare.folder != folder):
            self._end(self.spare)
        fork, self.spare = self.spare or self._fork(folder), None
        if lasts:
            self.lasting = fork
        return fork

    def _await(self, fork: Fork, request: Request, deadline: float, received: bytearray, obey: bool = True) -> bytes:
        while True:
            if obey and b"stop" in self.messages:
                raise Ended("error", "The program was interrupted.")
            left = deadline - time.monotonic()
            ready = select.select([0, fork.replies], [], [], max(left, 0))[0]
            if 0 in ready:
                self._listen()
            if fork.replies in ready:
                chunk = os.read(fork.replies, 1 << 16)
                if not chunk:
                    raise self._death(fork)
                received += chunk
                if b"\n" in chunk:
                    return bytes(received[: received.index(b"\n")])
                if len(received) > request.max_bytes + _BESIDE_ROWS:
                    raise Ended("error", "The program sent more output than is allowed.")
            if left <= 0:
                raise Ended("timeout", f"The program did not finish within {request.timeout:g} s.")

    def _interrupt(self, fork: Fork, request: Request, received: bytearray) -> bool:
        """Ask a session's program to stop, and return whether it did."""
        if fork not in self.forks:
            return False
        os.kill(fork.pid, signal.SIGINT)
        try:
            self._await(fork, request, time.monotonic() + _GRACE, received, obey=False)
        except Ended:
            return False
        return True

    def _death(self, fork: Fork) -> Died:
        """Work out why a fork's replies have ended."""
        # A fork that merely closed its pipe is still running, and must not be waited for.
        code = None
        for _ in range(100):
            pid, status = os.waitpid(fork.pid, os.WNOHANG)
            if pid:
                code = os.waitstatus_to_exitcode(status)
                break
            time.sleep(0.005)
        self._end(fork, running=code is None)
        if code == _NOT_CONFINED:
            raise EOFError  # not the program's fault: end this worker, and the host starts another
        if code == -signal.SIGKILL:  # we did not send it, so it came from the kernel's out-of-memory killer
            return Died("memory", out_of_memory(self.settings.megabytes))
        how = f"crashed ({signal.strsignal(-code)})" if code and code < 0 else "ended its process"
        return Died("error", f"The program {how} before it gave a result.")

    def _end(self, fork: Fork, *, running: bool = True) -> None:
        if fork not in self.forks:
            return
        self.forks.remove(fork)
        self.spare = None if fork == self.spare else self.spare
        self.lasting = None if fork == self.lasting else self.lasting
        os.close(fork.requests)
        os.close(fork.replies)
        if running:
            os.kill(fork.pid, signal.SIGKILL)
            self.dying.append(fork.pid)
        # Tearing down a large process takes as long as running a small program, so it is collected later.
        self.dying = [pid for pid in self.dying if not os.waitpid(pid, os.WNOHANG)[0]]

    def _fork(self, folder: Path | None) -> Fork:
        (inward, requests), (replies, outward) = os.pipe(), os.pipe()
        supervisor = os.getpid()
        pid = os.fork()
        if pid:
            os.close(inward)
            os.close(outward)
            self.forks.append(Fork(pid, requests, replies, folder))
            return self.forks[-1]
        status = _NOT_CONFINED
        try:
            gc.freeze()  # or a collection would touch, and so copy, every page of the supervisor
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            null = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):
                os.dup2(null, stream)
            for other in (null, self.host, requests, replies, *(end for fork in self.forks for end in fork[1:3])):
                os.close(other)
            self.messages.clear()
            self.confinement.apply(supervisor, folder)
            status = 0
            for message in os.fdopen(inward, "rb"):
                _write(outward, self.runner.run(Request(**json.loads(message))))
        finally:
            os._exit(status)


def _write(descriptor: int, line: bytes) -> None:
    rest = memoryview(line + b"\n")
    while rest:
        rest = rest[os.write(descriptor, rest) :]
