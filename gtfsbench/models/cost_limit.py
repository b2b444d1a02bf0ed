"""Enforce `--max-cost`. Each request is checked before it is sent, so retries and repairs count too."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from gtfsbench.errors import GtfsbenchError
from gtfsbench.models.prices import Prices
from gtfsbench.record import Record

T = TypeVar("T")


class CostLimitReached(GtfsbenchError):
    """A request was not sent, because it might have passed the limit."""


class Charge(Record):
    """The cost of a request. One with a key replaces any earlier charge with that key."""

    cost: float
    key: str | None = None


@dataclass
class CostLimit:
    """The limit of a run, or of all the runs of a sweep."""

    most: float = math.inf
    spent: float = 0.0
    reached: bool = False
    counted_ahead: dict[Path, float] = field(default_factory=dict)  # the part of `spent` of each run not yet resumed


class Meter:
    """Admits and charges the requests of one run.

    Requests run together only if their highest possible costs all fit the limit. Near the limit, a request runs alone
    if the highest cost seen so far fits, so only that one request can pass the limit. A line of a batch never does so.
    """

    def __init__(self, prices: Prices, limit: CostLimit) -> None:
        self.prices, self.limit = prices, limit
        self._log: Callable[[Charge], None] = lambda charge: None
        self._by_key: dict[str, float] = {}
        self.in_flight: set[object] = set()  # requests, and lines of batches
        self._reserved = 0.0
        self._highest_cost: float | None = None
        self._finished = asyncio.Event()

    @property
    def is_limited(self) -> bool:
        return self.limit.most < math.inf

    def resume(self, earlier: Iterable[Charge], log: Callable[[Charge], None]) -> None:
        """Count what the run has spent before, and pass each new charge to `log`."""
        for charge in earlier:
            self._charge(charge)
        self._log = log

    async def pay(self, send: Callable[[], Awaitable[T]], worst: float, cost: Callable[[T], float | None]) -> T:
        """Await `send` once it is admitted. `cost` gives None where the charge is unknown, and then `worst` counts."""
        worst = await self._admit(worst, strict=False)
        self.in_flight.add(send)
        self._reserved += worst
        try:
            result = await send()
            if (paid := cost(result)) is None:
                self._charge(Charge(cost=worst, key=f"unanswered-{len(self._by_key)}"))
            elif paid:
                self._charge(Charge(cost=paid))
            return result
        finally:
            self._reserved -= worst
            self._finish(send)

    async def reserve(self, line: str, worst: float) -> None:
        """Admit a line of a batch. Its highest possible cost counts until it is settled, even after a restart."""
        self.settle(line, 0.0)  # an earlier process may have reserved it, and ended before sending it
        self._charge(Charge(cost=await self._admit(worst, strict=True), key=line))
        self.in_flight.add(line)

    def settle(self, line: str, cost: float) -> None:
        """Replace a line's reservation by its cost."""
        if cost != self._by_key.get(line, 0.0):
            self._charge(Charge(cost=cost, key=line))
        if line in self.in_flight:
            self._finish(line)

    async def _admit(self, worst: float, *, strict: bool) -> float:
        """Wait until the request fits, and return the amount to reserve for it."""
        limit = self.limit
        while self.is_limited:
            worst = max(worst, self._highest_cost or 0.0)
            left = limit.most - limit.spent - self._reserved
            if not self.in_flight and (left <= 0 or left < (worst if strict else self._highest_cost or 0.0)):
                limit.reached = True
            if limit.reached:
                raise CostLimitReached(f"Stopped at a cost of {limit.spent:.4f}, to stay within --max-cost.")
            # The first request goes alone, since a server may count far more tokens than we do.
            if not self.in_flight or (worst <= left and (strict or self._highest_cost is not None)):
                break
            await self._finished.wait()
        return worst

    def _finish(self, request: object) -> None:
        self.in_flight.discard(request)
        self._finished.set()
        self._finished.clear()

    def _charge(self, charge: Charge) -> None:
        self.limit.spent += charge.cost
        if charge.key is None:
            self._highest_cost = max(self._highest_cost or 0.0, charge.cost)
        else:
            self.limit.spent -= self._by_key.get(charge.key, 0.0)
            self._by_key[charge.key] = charge.cost
        self._log(charge)
