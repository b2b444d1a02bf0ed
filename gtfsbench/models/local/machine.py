"""Read the settings of local models, and let Ctrl-C stop their slow steps."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gtfsbench.errors import InputError


def setting(variable: str) -> int | None:
    """Read a positive whole number from the environment, if it is set."""
    if not (text := os.environ.get(variable, "").strip()):
        return None
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"{variable} is '{text}'. Set it to a whole number above 0, or unset it.")
    return int(text)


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
