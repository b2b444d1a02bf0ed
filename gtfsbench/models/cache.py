"""The reply cache, which is one SQLite file for each model."""

import asyncio
import sqlite3
from contextlib import suppress
from functools import cached_property

from pydantic import ValidationError

from gtfsbench.locations import cache_dir
from gtfsbench.models.exchange import Model, ModelWrapper, Reply, Request
from gtfsbench.record import digest
from gtfsbench.terminal import notice

_SCHEMA = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL);
"""
_GET, _PUT = "SELECT reply FROM replies WHERE key = ?", "INSERT OR REPLACE INTO replies VALUES (?, ?)"


def request_key(request: Request) -> str:
    """Return a hash of everything in a request that can change its reply."""
    return digest(request.model_dump(exclude={"shared"}))


class CachedModel(ModelWrapper):
    """Caches the replies of a model. If the cache cannot be used, requests go straight to the model."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._failed = self._asked_version = False
        self._asking_version = asyncio.Lock()

    @cached_property
    def _database(self) -> sqlite3.Connection:
        path = cache_dir("replies") / f"{digest(self.fingerprint())}.sqlite"
        database = sqlite3.connect(path, timeout=5, isolation_level=None, check_same_thread=False)
        database.executescript(_SCHEMA)
        return database

    @cached_property
    def _version(self) -> str:
        """The version that the server last reported. It serves dry runs, and runs while the server is down."""
        return self._execute(_GET, "version") or ""

    def cached(self, request: Request) -> Reply | None:
        """Return the stored reply to a request, if there is one."""
        return self._stored_reply(self._version + request_key(request))

    def _stored_reply(self, key: str) -> Reply | None:
        if stored := self._execute(_GET, key):
            with suppress(ValidationError):  # Another release may have written it.
                return Reply.model_validate_json(stored).model_copy(update={"cached": True})
        return None

    async def reply(self, request: Request) -> Reply:
        async with self._asking_version:
            if not self._asked_version and (version := await self.model.served_version()) is not None:
                self._version = version
                self._execute(_PUT, "version", version)
            self._asked_version = True
        if reply := self._stored_reply(key := self._version + request_key(request)):
            return reply
        reply = await self.model.reply(request)
        if reply.finish not in ("api-error", "too-long"):  # The server may come back with a larger context.
            self._execute(_PUT, key, reply.model_dump_json())
        return reply

    async def close(self) -> None:
        if database := self.__dict__.pop("_database", None):
            database.close()
        await self.model.close()

    def _execute(self, statement: str, *values: str) -> str | None:
        try:
            row = None if self._failed else self._database.execute(statement, values).fetchone()
        except (sqlite3.Error, OSError) as error:
            row, self._failed = None, True
            notice(f"Going on without the reply cache ({error}). Free some space, or delete its folder `replies`.")
        return row[0] if row else None
