"""Send HTTP requests to an endpoint, with timeouts, retries and throttling."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import TYPE_CHECKING, Any

import anyio

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.models.remote.address import Address, withhold_openai_headers
from gtfsbench.models.remote.errors import ADVICE, WORTH_RETRYING, Fault, parse_json, read_fault
from gtfsbench.terminal import notice

if TYPE_CHECKING:
    from ssl import SSLContext

    from openai import AsyncOpenAI

FIRST_WAIT = 0.5  # seconds; it grows with each attempt
_LONGEST_RETRY_AFTER = 900
_CONNECT_SECONDS, _LOOK_UP_SECONDS = 4.0, 10.0

Call = Callable[["AsyncOpenAI", type[Any]], Awaitable[Any]]  # given the client and `cast_to`, makes one request
Read = Callable[[Any], Any]  # given the parsed body of a 200, returns a result or a `Fault`
Pay = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]  # makes one attempt, within a cost limit


class Throttle:
    """Halves the number of simultaneous requests when the server is overloaded, and raises it again slowly."""

    def __init__(self) -> None:
        self._slots = anyio.CapacityLimiter(math.inf)
        self._limit = math.inf
        self._lowered_at = self._paused_until = -math.inf

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Wait until a request may be sent."""
        async with self._slots:
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            yield

    def succeeded(self) -> None:
        """Raise the limit a little."""
        if self._limit < math.inf:
            self._limit += 0.5 / self._limit
            self._slots.total_tokens = int(self._limit)

    def pushed_back(self, started: float, pause: float) -> None:
        """Halve the limit after a request that began at `started` was turned away, and pause every request."""
        now = time.monotonic()
        if started > self._lowered_at:  # Earlier requests were sent under the old limit.
            self._limit, self._lowered_at = max(1, min(self._limit, self._slots.borrowed_tokens) / 2), now
            self._slots.total_tokens = int(self._limit)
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
        self, call: Call, read: Read, *, attempts: int = 0, timeout: float = 0, pay: Pay | None = None
    ) -> Any:
        """Retry until `read` accepts the body of a 200, and return its result. Otherwise return the last `Fault`."""
        once = partial(self._once, call, read, timeout or self._timeout)
        hangs, result = 0, None
        for attempt in range(attempts or self.attempts):
            if result:
                await asyncio.sleep(retry_wait(attempt, result))
            async with self._throttle.slot():
                result = await (pay(once) if pay else once())
            if not isinstance(result, Fault):
                return result
            hangs += result.kind == "hung"
            # A hung request may still be charged, and an endpoint that never answered is unlikely to start now.
            never_up = result.kind == "unreachable" and not self._reached and attempt > 0
            if result.kind not in WORTH_RETRYING or hangs == 2 or never_up:
                break
        return result

    async def look_up(self, url: str, body: object = None) -> dict[str, Any] | None:
        """Fetch an optional page, without retries. Return its JSON object or its `text`, or None if no reply comes."""

        def call(client: "AsyncOpenAI", raw: type[Any]) -> Awaitable[Any]:
            return client.post(url, cast_to=raw, body=body) if body else client.get(url, cast_to=raw)

        response = await self._request(call, _LOOK_UP_SECONDS)
        if isinstance(response, Fault) or response.status_code in (429, 500, 502, 503, 504):
            return None
        return found if isinstance(found := parse_json(response.content), dict) else {"text": found}

    async def _once(self, call: Call, read: Read, deadline: float) -> Any:
        started = time.monotonic()
        if isinstance(response := await self._request(call, deadline), Fault):
            if response.kind == "hung":
                self._throttle.pushed_back(started, 0)
            return response
        self._reached = True
        status, payload = response.status_code, parse_json(response.content)
        result = read(payload) if status == 200 else read_fault(status, payload)
        if not isinstance(result, Fault):
            self._throttle.succeeded()
        elif result.kind in WORTH_RETRYING:
            pause = retry_after(response.headers) or result.delay
            if pause > _LONGEST_RETRY_AFTER:
                raise self.stop(result, f"It asks for a pause of {pause / 60:.0f} minutes: try again after that.")
            if pause or result.kind == "rate-limit":
                self._throttle.pushed_back(started, pause)
        return result

    async def _request(self, call: Call, deadline: float) -> Any:
        """Return the HTTP response, whatever its status, or a `Fault` if none came."""
        client = self._idle.pop() if self._idle else self._new_client()
        import httpx2
        import openai

        try:
            async with asyncio.timeout(deadline):
                return await call(client, httpx2.Response)
        except openai.APIStatusError as error:
            return error.response
        except TimeoutError:
            return Fault("hung", f"no reply within {deadline:g} s", maybe_charged=True)
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            down = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
            message = str(cause or "") or type(cause).__name__
            return Fault("unreachable" if down else "transient", message, maybe_charged=not down)
        finally:
            if not client.is_closed():
                self._idle.append(client)

    def _new_client(self) -> "AsyncOpenAI":
        authorization = self.address.authorization()
        import httpx2
        import openai

        self._tls = self._tls or httpx2.create_ssl_context()
        try:
            http_client = openai.DefaultAsyncHttpxClient(
                verify=self._tls, event_hooks={"request": [withhold_openai_headers]}
            )
        except (ImportError, ValueError, httpx2.InvalidURL) as error:
            cause = "a SOCKS proxy needs `pip install socksio`" if isinstance(error, ImportError) else "it is malformed"
            raise InputError(f"Cannot use the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY: {cause}.") from None
        client = openai.AsyncOpenAI(
            http_client=http_client,
            api_key="in the header",
            base_url=self.address.base_url,
            default_headers={"Authorization": authorization},
            default_query=self.address.query or None,
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
        )
        self._clients.append(client)
        return client

    def message(self, fault: Fault) -> str:
        """Return the server's message in a form that is safe to show and to store."""
        return self.address.redact(fault.message)[:400].encode(errors="replace").decode()

    def stop(self, fault: Fault, advice: str | None = None) -> GtfsbenchError:
        """Return the error that ends a run."""
        verb = "cannot be reached" if fault.kind == "unreachable" else "failed"
        advice = advice or ADVICE.get(fault.kind, "Try again later.").format(key_advice=self.address.key_advice())
        return GtfsbenchError(f"The endpoint {self.address.url} {verb} ({self.message(fault)}). {advice}")

    async def close(self) -> None:
        clients, self._clients, self._idle = self._clients, [], []
        for client in clients:
            await client.close()


def retry_wait(attempt: int, fault: Fault) -> float:
    """Return the seconds to wait after this many attempts. Six attempts outlast a rate window of one minute."""
    if fault.kind == "rate-limit":
        return FIRST_WAIT * 4.0 ** min(attempt - 1, 3) * random.uniform(1, 1.25)
    return FIRST_WAIT * 2.0 ** min(attempt - 1, 6) * random.uniform(0.5, 1)


def retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds that a response asks its client to wait."""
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
