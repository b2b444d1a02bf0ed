"""Coroutines for callers that do not await, whether or not their own thread is running an event loop."""

import asyncio
import threading
from collections.abc import Coroutine
from functools import cache
from typing import TypeVar

T = TypeVar("T")
_WIND_DOWN = 5.0  # seconds


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for the whole process, because a model's connections belong to the loop that opened them."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="gtfsbench", daemon=True).start()
    return loop


def wait_for(work: Coroutine[object, object, T]) -> T:
    """Ctrl-C cancels the work, and gives it a moment to release what it holds."""
    ended = threading.Event()

    async def watched() -> T:
        try:
            return await work
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(watched(), _loop())
    try:
        while not ended.wait(0.2):  # on Windows, a wait without end cannot be interrupted
            pass
    except KeyboardInterrupt:
        future.cancel()
        ended.wait(_WIND_DOWN)
        raise
    return future.result()
