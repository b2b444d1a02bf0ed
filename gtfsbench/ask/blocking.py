"""Run a coroutine for a caller that does not await, whether or not its own thread is running an event loop."""

import asyncio
import atexit
import threading
from collections.abc import Coroutine
from functools import cache
from typing import TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal

T = TypeVar("T")


@cache
def _portal() -> BlockingPortal:
    """Start one loop for the whole process, because a model's connections belong to the loop that opened them."""
    manager = start_blocking_portal()
    atexit.register(manager.__exit__, None, None, None)
    return manager.__enter__()


def wait_for(work: Coroutine[object, object, T]) -> T:
    """Return the coroutine's result. Ctrl-C cancels it, and gives it five seconds to release what it holds."""
    ended = threading.Event()

    async def watched() -> T:
        try:
            return await asyncio.create_task(work)  # a task of its own is cancelled once, and can still clean up
        finally:
            ended.set()

    future = _portal().start_task_soon(watched)
    try:
        while not ended.wait(0.2):  # on Windows, a wait without a timeout cannot be interrupted
            pass
    except KeyboardInterrupt:
        future.cancel()
        ended.wait(5)
        raise
    return future.result()
