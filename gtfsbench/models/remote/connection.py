"""HTTP to an endpoint: time limits, retries, and slowing down when the server asks for it."""

import asyncio
import math
import random
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import TYPE_CHECKING, Any

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.models.remote.address import Address
from gtfsbench.models.remote.errors import WAYS_OUT, WORTH_RETRYING, Fault, parse_json, read_fault
from gtfsbench.terminal import notice

if TYPE_CHECKING:
    from ssl import SSLContext

    from openai import AsyncOpenAI

FIRST_WAIT = 0.5  # seconds; it grows with each attempt
_LONGEST_RETRY_AFTER = 900
_CONNECT_SECONDS = 4.0

Call = Callable[["AsyncOpenAI", type[Any]], Awaitable[Any]]  # given the client and `cast_to`, makes one request
Pay = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]  # makes one attempt, within a cost limit


class Throttle:
    """Admits everyone until the server pushes back. Then it halves the requests in flight, and regains them slowly."""

    def __init__(self) -> None:
        self.limit = math.inf
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._lowered_at = self._paused_until = -math.inf

    async def __aenter__(self) -> None:
        while True:
            if (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            elif self._active + 1 > self.limit:
                self._waiting.append(turn := asyncio.get_running_loop().create_future())
                try:
                    await turn
                except asyncio.CancelledError:
                    self._wake()
                    raise
            else:
                self._active += 1
                return

    async def __aexit__(self, *_: object) -> None:
        self._active -= 1
        self._wake()

    def _wake(self) -> None:
        free = self.limit - self._active
        while self._waiting and free >= 1:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                free -= 1

    def succeeded(self) -> None:
        """Raise the limit a little."""
        self.limit += 0.5 / self.limit

    def pushed_back(self, started: float, pause: float) -> None:
        """Halve the limit after a request that began at `started` was turned away, and pause every request."""
        now = time.monotonic()
        if started > self._lowered_at:  # requests that were already under way tell nothing new
            self.limit, self._lowered_at = max(1, min(self.limit, self._active) / 2), now
        if pause >= 10 and now > self._paused_until:
            notice(f"The endpoint asks for a pause of {pause:.0f} s.")
        self._paused_until = max(self._paused_until, now + pause)


class Connection:
    """The HTTP clients of one endpoint, which share a throttle."""

    def __init__(self, address: Address, attempts: int, timeout: float) -> None:
        self.address, self.attempts = address, attempts
        self._timeout = timeout
        self._throttle = Throttle()
        # A client scans all its connections twice for each request, so each request in flight has a client to itself.
        self._idle: list[AsyncOpenAI] = []
        self._clients: list[AsyncOpenAI] = []
        self._tls: SSLContext | None = None
        self._reached = False

    async def send(
        self,
        call: Call,
        read: Callable[[bytes], Any],
        *,
        attempts: int | None = None,
        timeout: float | None = None,
        pay: Pay | None = None,
    ) -> Any:
        """What `read` makes of the body of a 200, or else the last `Fault`. `read` may return a `Fault` too."""
        once = partial(self._once, call, read, timeout or self._timeout)
        hangs, result = 0, None
        for attempt in range(attempts or self.attempts):
            if result:
                await asyncio.sleep(retry_wait(attempt, result))
            async with self._throttle:
                result = await (pay(once) if pay else once())
            if not isinstance(result, Fault):
                return result
            hangs += result.kind == "hung"
            # A hung request may still be charged, and an endpoint that never answered is unlikely to start now.
            never_up = result.kind == "unreachable" and not self._reached and attempt > 0
            if result.kind not in WORTH_RETRYING or hangs == 2 or never_up:
                break
        return result

    async def _once(self, call: Call, read: Callable[[bytes], Any], deadline: float) -> Any:
        client = self._idle.pop() if self._idle else self._new_client()
        import httpx2
        import openai

        started = time.monotonic()
        try:
            async with asyncio.timeout(deadline):
                response = await call(client, httpx2.Response)
        except openai.APIStatusError as error:
            response = error.response
        except TimeoutError:
            self._throttle.pushed_back(started, 0)
            return Fault("hung", f"no reply within {deadline:g} s", maybe_charged=True)
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            down = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
            message = str(cause or "") or type(cause).__name__
            return Fault("unreachable" if down else "transient", message, maybe_charged=not down)
        finally:
            if not client.is_closed():
                self._idle.append(client)
        self._reached = True
        status = response.status_code
        result = read(response.content) if status == 200 else read_fault(status, parse_json(response.content))
        if not isinstance(result, Fault):
            self._throttle.succeeded()
        elif result.kind in WORTH_RETRYING:
            pause = retry_after(response.headers) or result.delay
            if pause > _LONGEST_RETRY_AFTER:
                raise self.stop(result, f"It asks for a pause of {pause / 60:.0f} minutes: try again after that.")
            if pause or result.kind == "rate-limit":
                self._throttle.pushed_back(started, pause)
        return result

    def _new_client(self) -> "AsyncOpenAI":
        authorization = self.address.authorization()
        import httpx2
        import openai

        self._tls = self._tls or httpx2.create_ssl_context()
        try:
            http_client = openai.DefaultAsyncHttpxClient(verify=self._tls)
        except (ImportError, ValueError, httpx2.InvalidURL) as error:
            cause = "a SOCKS proxy needs `pip install socksio`" if isinstance(error, ImportError) else "it is malformed"
            raise InputError(f"Cannot use the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY: {cause}.") from None
        client = openai.AsyncOpenAI(
            http_client=http_client,
            api_key="in the header",
            base_url=self.address.url,
            default_headers={"Authorization": authorization},
            default_query=self.address.query or None,
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
        )
        self._clients.append(client)
        return client

    def shown(self, fault: Fault) -> Fault:
        """`fault` as it may be shown and stored."""
        message = self.address.redact(fault.message)[:400]
        return replace(fault, message=message.encode(errors="replace").decode())

    def stop(self, fault: Fault, way_out: str | None = None) -> GtfsbenchError:
        """The error that ends a run."""
        verb = "cannot be reached" if fault.kind == "unreachable" else "failed"
        way_out = way_out or WAYS_OUT.get(fault.kind, "Try again later.").format(key=self.address.key_variable)
        return GtfsbenchError(f"The endpoint {self.address.url} {verb} ({self.shown(fault).message}). {way_out}")

    async def close(self) -> None:
        clients, self._clients, self._idle = self._clients, [], []
        for client in clients:
            await client.close()


def retry_wait(attempt: int, fault: Fault) -> float:
    """The seconds to wait after this many attempts. Six attempts outlast a rate window of one minute."""
    if fault.kind == "rate-limit":
        return FIRST_WAIT * 4.0 ** min(attempt - 1, 3) * random.uniform(1, 1.25)
    return FIRST_WAIT * 2.0 ** min(attempt - 1, 6) * random.uniform(0.5, 1)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a response asks its client to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        text = headers.get(name, "")
        try:
            date = parsedate_tz(text)
            seconds = mktime_tz(date) - time.time() if date else float(text) * unit
        except (ValueError, OverflowError):
            continue
        if 0 <= seconds < math.inf:
            return seconds
    return 0.0
