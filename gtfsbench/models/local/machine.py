"""How much of this machine an embedded model may use, and how its slow steps are stopped."""

import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gtfsbench.errors import InputError, import_extra


def setting(variable: str) -> int | None:
    """A positive whole number from the environment, if it is set."""
    if not (text := os.environ.get(variable, "").strip()):
        return None
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"{variable} is '{text}'. Set it to a whole number above 0, or unset it.")
    return int(text)


def threads() -> int:
    """The physical cores that this process may use. Threads spin as they wait, so one too many is very slow."""
    if chosen := setting("GTFSBENCH_THREADS"):
        return chosen
    if not hasattr(os, "sched_getaffinity"):
        return max(1, (os.cpu_count() or 1) // 2)
    cpus = os.sched_getaffinity(0)
    cores = len({_read(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") or cpu for cpu in cpus})
    quota, _, period = _read("/sys/fs/cgroup/cpu.max").partition(" ")
    return min(cores, math.ceil(int(quota) / int(period))) if quota.isdecimal() else cores


class FreeThreads:
    """How many threads can run at the moment. Beside one busy process, a thread on every core is many times slower."""

    _INTERVAL = 0.3  # seconds: the system counts idle time in hundredths

    def __init__(self) -> None:
        self._most = self._count = threads()
        self._fixed = self._most == 1 or setting("GTFSBENCH_THREADS") is not None
        self._last = (0.0, 0.0) if self._fixed else self._clocks()

    def count(self) -> int:
        """The processors that were idle or ours since the last look, and at most `threads()`."""
        if not self._fixed and time.monotonic() - self._last[0] >= self._INTERVAL:
            (then, before), self._last = self._last, self._clocks()
            free = (self._last[1] - before) / (self._last[0] - then)
            self._count = max(1, min(self._most, math.floor(free + 0.3)))
        return self._count

    @staticmethod
    def _clocks() -> tuple[float, float]:
        """The time, and the processor seconds that other processes have left to this one."""
        cpus = import_extra("psutil", "local").cpu_times(percpu=True)
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        if allowed and max(allowed) < len(cpus):
            cpus = [cpus[number] for number in allowed]
        return time.monotonic(), time.process_time() + sum(cpu.idle + getattr(cpu, "iowait", 0) for cpu in cpus)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C stop a blocking step at once. Under `asyncio.run`, it would wait for the next `await`."""
    earlier = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(earlier):
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)


def _read(path: str) -> str:
    try:
        return Path(path).read_text(encoding="ascii")
    except OSError:
        return ""
