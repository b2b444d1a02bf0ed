"""Replies kept across runs: one SQLite file for each model."""

import sqlite3
from pathlib import Path

from pydantic import ValidationError

from gtfsbench.locations import cache_dir
from gtfsbench.models.exchange import Model, ModelWrapper, Reply, Request
from gtfsbench.record import digest
from gtfsbench.terminal import notice


def request_key(request: Request) -> str:
    """Return a hash of everything in a request that can change its reply."""
    return digest(request.model_dump(exclude={"shared"}))


class ReplyStore:
    """Replies by key. Many processes may share one, and a killed process leaves it whole."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, timeout=5, isolation_level=None, check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL)"
        )

    def get(self, key: str) -> Reply | None:
        row = self._database.execute("SELECT reply FROM replies WHERE key = ?", (key,)).fetchone()
        try:
            return Reply.model_validate_json(row[0]) if row else None
        except ValidationError:  # written by another release
            return None

    def put(self, key: str, reply: Reply) -> None:
        self._database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", (key, reply.model_dump_json()))

    def close(self) -> None:
        self._database.close()


class CachedModel(ModelWrapper):
    """Asks `model` only what it has not answered before. A cache that fails is given up, and the work goes on."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._store: ReplyStore | None = None
        self._failed = False

    def cached(self, request: Request) -> Reply | None:
        if self._failed:
            return None
        try:
            self._store = self._store or ReplyStore(cache_dir("replies") / f"{digest(self.fingerprint())}.sqlite")
            reply = self._store.get(request_key(request))
            if reply is None and request.hard_cap:  # one that was asked without a hard cap will do, if it kept to it
                soft = self._store.get(request_key(request.model_copy(update={"hard_cap": False})))
                reply = soft if soft and soft.completion_tokens <= request.max_tokens else None
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)
            return None
        return reply and reply.model_copy(update={"cached": True})

    async def reply(self, request: Request) -> Reply:
        if reply := self.cached(request):
            return reply
        reply = await self.model.reply(request)
        # `too-long` is an error too: the server may come back with a larger context.
        if self._store and not self._failed and reply.finish not in ("api-error", "too-long"):
            try:
                self._store.put(request_key(request), reply)
            except sqlite3.Error as error:
                self._give_up(error)
        return reply

    def _give_up(self, error: Exception) -> None:
        self._failed = True
        notice(f"Going on without the reply cache ({error}). Free some space, or delete the cache's `replies` folder.")

    async def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None
        await self.model.close()
