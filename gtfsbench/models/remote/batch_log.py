"""Record batches and their responses on disk, so that a restart pays for nothing twice."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gtfsbench.models.remote.errors import parse_json
from gtfsbench.models.remote.request_body import Dialect

_TABLES = """
CREATE TABLE IF NOT EXISTS batches (file TEXT PRIMARY KEY, batch TEXT);
CREATE TABLE IF NOT EXISTS lines (id TEXT PRIMARY KEY, file TEXT NOT NULL, status INTEGER, body BLOB);
CREATE INDEX IF NOT EXISTS lines_by_file ON lines (file);
CREATE TABLE IF NOT EXISTS dialects (request TEXT PRIMARY KEY, dialect TEXT NOT NULL);
"""


class Ledger:
    """The batches of a run. Each is known by its input file, which exists before anything can be charged."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(folder / "ledger.sqlite")
        self._database.executescript(_TABLES)

    def first_dialect(self, request: str, learned: Dialect) -> Dialect:
        """Return the dialect in which a request was first sent, so that a restart builds the same lines."""
        row = self._database.execute("SELECT dialect FROM dialects WHERE request = ?", (request,)).fetchone()
        if row:
            return Dialect.model_validate_json(row[0])
        # It reaches the disk with the next `uploaded`, before which it does not matter.
        self._database.execute("INSERT INTO dialects VALUES (?, ?)", (request, learned.model_dump_json()))
        return learned

    def has(self, line: str) -> bool:
        """Return whether a line has been sent."""
        return bool(self._database.execute("SELECT 1 FROM lines WHERE id = ?", (line,)).fetchone())

    def response(self, line: str) -> tuple[int, Any] | None:
        """Return the status and body of a line's response, if it has come."""
        row = self._database.execute("SELECT status, body FROM lines WHERE id = ? AND status", (line,)).fetchone()
        return (row[0], parse_json(row[1])) if row else None

    def open_batches(self) -> list[tuple[str, str | None]]:
        """Return each input file whose results are not in yet, and its batch if one is known to exist."""
        return self._database.execute("SELECT file, batch FROM batches").fetchall()

    def uploaded(self, file: str, lines: Iterable[str]) -> None:
        with self._database:
            self._database.execute("INSERT INTO batches VALUES (?, NULL)", (file,))
            self._database.executemany("INSERT INTO lines (id, file) VALUES (?, ?)", ((line, file) for line in lines))

    def created(self, file: str, batch: str) -> None:
        with self._database:
            self._database.execute("UPDATE batches SET batch = ? WHERE file = ?", (batch, file))

    def ended(self, file: str, kept: Iterable[tuple[int, bytes, str]]) -> list[str]:
        """Keep each (status, body, line), forget the file's other lines, and return all of its lines."""
        with self._database:
            lines = [line for (line,) in self._database.execute("SELECT id FROM lines WHERE file = ?", (file,))]
            self._database.executemany("UPDATE lines SET status = ?, body = ? WHERE id = ? AND status IS NULL", kept)
            self._database.execute("DELETE FROM lines WHERE file = ? AND status IS NULL", (file,))
            self._database.execute("DELETE FROM batches WHERE file = ?", (file,))
        return lines

    def forget_rejections(self, request: str) -> None:
        """Let a request that ended in an error be sent again. With "", that is every such request."""
        with self._database:
            self._database.execute("DELETE FROM lines WHERE id GLOB ? AND status != 200", (f"{request}*",))

    def close(self) -> None:
        self._database.close()
