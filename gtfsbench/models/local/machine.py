"""How much of this machine an embedded model may use, and how its slow steps are stopped."""

import math
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gtfsbench.errors import InputError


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
