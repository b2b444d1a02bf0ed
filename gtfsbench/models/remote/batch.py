"""A model behind the Batch API. Requests are collected and sent together, and replies come back in any order."""

import asyncio
import json
import sqlite3
import time
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from gtfsbench.errors import GtfsbenchError
from gtfsbench.models.cache import request_key
from gtfsbench.models.exchange import Reply, Request
from gtfsbench.models.remote.batch_api import BatchApi, Unavailable
from gtfsbench.models.remote.batch_log import Ledger
from gtfsbench.models.remote.endpoint import EndpointModel, Result, route
from gtfsbench.models.remote.errors import ADVICE, WORTH_RETRYING, Fault, read_fault
from gtfsbench.models.remote.request_body import Dialect
from gtfsbench.models.remote.response import Response, read_response
from gtfsbench.record import digest
from gtfsbench.terminal import notice

MOST_LINES = 50_000
MOST_BYTES = 200_000_000
QUIET_SECONDS = 1.0  # a round goes out once no request has joined it for this long
_LONGEST_GATHERING = 300
_LONGEST_POLL = 60
_LONGEST_OUTAGE = 3600
_UNANSWERED = Fault("transient", "the batch ended without a reply to this request")


class BatchModel(EndpointModel):
    """Collects requests into rounds, and keeps a ledger of them in `folder`."""

    concurrency = 1_000_000

    def __init__(self, name: str, base_url: str | None, folder: Path, **options: Any) -> None:
        super().__init__(name, base_url, **options)
        self._count_tokens = lru_cache(maxsize=64)(self.count_tokens)  # a shared prefix is counted once
        self._folder = folder
        self._api = BatchApi(self._connection)
        self._unsent: dict[str, tuple[str, dict[str, Any]]] = {}  # by line: the route and the body
        self._waiting: dict[str, asyncio.Future[Result | None]] = {}  # by line. None: its batch never started
        self._charged: set[str] = set()
        self._worker: asyncio.Task[None] | None = None
        self._queue_limit: int | None = None  # lines at once, when the account's queue has proved too small

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._folder)

    async def reply(self, request: Request) -> Reply:
        key = request_key(request)
        try:
            reply = await super().reply(request)
            if reply.finish in ("api-error", "too-long"):
                self._ledger.forget_rejections(key)
        except sqlite3.Error as error:
            raise GtfsbenchError(f"Cannot record batches in {self._folder}: {error}. Is the disk full?") from None
        duplicate = key in self._charged  # identical requests share a line, which is paid for once
        self._charged.add(key)
        return reply.model_copy(update={"cached": True}) if duplicate else reply

    async def close(self) -> None:
        if self._worker:
            self._worker.cancel()
            await asyncio.wait([self._worker])
        if ledger := self.__dict__.pop("_ledger", None):
            ledger.close()
        await super().close()

    def _first_dialect(self, request: Request, *, retry: bool) -> Dialect:
        key = request_key(request) + ("-retry" if retry else "")
        return self._ledger.first_dialect(key, super()._first_dialect(request, retry=retry))

    def _failed(self, request: Request, fault: Fault) -> Reply:
        try:
            return super()._failed(request, fault)
        except GtfsbenchError:
            self._ledger.forget_rejections("")  # or the next run would stop at them without asking the server
            raise

    async def _send(self, request: Request, dialect: Dialect) -> Result:
        body = dialect.body(self.name, request, self._params)
        line, attempts = f"{request_key(request)}-{digest(body)[:16]}", 0
        while True:
            result = await self._result(line, request, dialect, body)
            if meter := self._meter:  # a batch charges only for the lines that it answered
                meter.settle(line, self._cost(meter, request, result or _UNANSWERED) or 0.0)
            attempts += result is not None
            is_temporary = isinstance(result, Fault) and result.kind in WORTH_RETRYING
            if result and (attempts >= self._connection.attempts or not is_temporary):
                return result

    async def _result(self, line: str, request: Request, dialect: Dialect, body: dict[str, Any]) -> Result | None:
        """Return a line's stored response, or else wait for its batch, after queueing it if it was never sent."""
        if (meter := self._meter) and line not in meter.in_flight and not self._ledger.has(line):
            await meter.reserve(line, self._highest_cost(meter, request, dialect, self._count_tokens))
        if response := self._ledger.response(line):
            return _read(*response)
        if meter:
            meter.in_flight.add(line)
        if not self._ledger.has(line):
            self._unsent[line] = (route(request), body)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(self._waiting.setdefault(line, asyncio.Future()))

    async def _work(self) -> None:
        """Send and poll until no request waits. An error is raised in every waiting request."""
        try:
            await self._rounds()
        except Exception as error:
            while self._waiting:
                self._waiting.popitem()[1].set_exception(error)
            self._unsent.clear()

    async def _rounds(self) -> None:
        pause, last_contact = QUIET_SECONDS, time.monotonic()
        while self._waiting:
            seen, started = 0, time.monotonic()
            while seen < len(self._unsent) and time.monotonic() - started < _LONGEST_GATHERING:
                seen = len(self._unsent)
                await asyncio.sleep(QUIET_SECONDS)
            try:
                while self._unsent and not (self._queue_limit and self._ledger.open_batches()):
                    await self._submit()
                    pause = QUIET_SECONDS
                for file, batch in self._ledger.open_batches():
                    await self._poll(file, batch)
                last_contact = time.monotonic()
            except Unavailable:
                # With batches under way, a break in the network is no reason to give up a day's wait.
                if not self._api.worth_waiting or time.monotonic() - last_contact > _LONGEST_OUTAGE:
                    raise
                self._notice_once("The endpoint is not answering. The batches are safe, and we will try for an hour.")
            if self._waiting:
                await asyncio.sleep(pause)
                pause = min(pause * 1.3, _LONGEST_POLL)

    async def _submit(self) -> None:
        """Start a batch with as many unsent lines of one route as it may hold."""
        path = next(iter(self._unsent.values()))[0]
        lines: list[str] = []
        content = bytearray()
        for line, body in [(line, body) for line, (its_path, body) in self._unsent.items() if its_path == path]:
            text = json.dumps({"custom_id": line, "method": "POST", "url": f"/v1{path}", "body": body}).encode() + b"\n"
            if len(text) > MOST_BYTES:
                del self._unsent[line]
                self._resolve(line, Fault("too-long", "the request is larger than a whole batch may be"))
            elif len(content) + len(text) > MOST_BYTES or len(lines) == (self._queue_limit or MOST_LINES):
                break
            else:
                lines.append(line)
                content += text
        if lines:
            self._ledger.uploaded(file := await self._api.upload(bytes(content)), lines)
            for line in lines:
                del self._unsent[line]
            self._ledger.created(file, batch := await self._api.create(file, path))
            notice(f"Sent {len(lines):,} requests as {batch}. It may take a day; the same command picks it up.")

    async def _poll(self, file: str, batch_id: str | None) -> None:
        """Check on a batch, and collect its responses if it has ended."""
        if batch_id is None:  # the process ended, or the network broke, while the batch was being created
            if (batch_id := await self._api.find(file)) is None:
                self._end(file, {}, None)
                return
            self._ledger.created(file, batch_id)
        batch = await self._api.status(batch_id)
        if batch["status"] in ("completed", "expired"):
            lines = self._end(file, await self._api.responses(batch), _UNANSWERED)
            notice(f"{batch_id}, of {lines:,} requests, has {batch['status']}.")
        elif batch["status"] == "cancelled":
            self._end(file, await self._api.responses(batch), None)
            raise GtfsbenchError(f"{batch_id} was cancelled. Its replies are kept; the same command sends the rest.")
        elif batch["status"] == "failed":
            errors = (batch.get("errors") or {}).get("data")
            queue_full = "token_limit_exceeded" in str(errors)
            crowded = len(self._ledger.open_batches()) > 1
            lines = self._end(file, {}, None)
            if not queue_full or (lines == 1 and not crowded):
                raise self._connection.stop(read_fault(400, errors), f"{batch_id} did not start, and cost nothing.")
            self._queue_limit = lines if crowded else lines // 2
            self._notice_once("The account's batch queue is full, so smaller batches will go one at a time.")

    def _end(self, file: str, responses: dict[str, tuple[int, Any]], otherwise: Fault | None) -> int:
        """Store a batch's final responses, wake its requests, and return how many lines it had."""
        results, final = {}, []
        for line, (status, body) in responses.items():
            results[line] = result = _read(status, body)
            # An error that is temporary, or that stops the run, must not be met again on a resume.
            if isinstance(result, Response) or result.kind not in (*WORTH_RETRYING, *ADVICE):
                text = json.dumps(body) if status == 200 else self._connection.address.redact(json.dumps(body))
                final.append((status, text.encode(), line))
        lines = self._ledger.ended(file, final)
        # Requests wake on the next turn of the loop, by when a fatal error has been raised to them instead.
        for line in lines:
            asyncio.get_running_loop().call_soon(self._resolve, line, results.get(line, otherwise))
        return len(lines)

    def _resolve(self, line: str, result: Result | None) -> None:
        if future := self._waiting.pop(line, None):
            future.set_result(result)


def _read(status: int, body: Any) -> Result:
    return read_response(body) if status == 200 else read_fault(status, body)
