"""Runs SQL programs, each on a fresh cursor of a long-lived connection."""

import ctypes
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial

import duckdb

from worker.cells import table_reply
from worker.database import connect, quoted, require_one_query
from worker.protocol import Blocked, Request, Settings, failure, out_of_memory

_OPEN_FEEDS = 4
# Table functions that change the database's state from inside a query, or that can call one that does by name.
_STATEFUL = re.compile(r"(en|dis)able_|checkpoint|truncate_|_log\b|_grammar|_resource|\bquery\b|json_execute|U&", re.I)


class SqlRunner:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        threads = 1 if settings.repeatable else min(os.cpu_count() or 1, 4)
        self.connection = lru_cache(_OPEN_FEEDS)(partial(connect, settings, threads=threads))

    def prepare(self, request: Request) -> bool:
        return False  # DuckDB's threads would not survive the fork, so the fork opens the feed

    def run(self, request: Request) -> bytes:
        reconnect = bool(_STATEFUL.search(request.program))
        try:
            with self.connection(request.feed).cursor() as cursor:
                require_one_query(cursor, request.program)
                for name, value in request.variables.items():
                    cursor.execute(f"SET VARIABLE {quoted(name)} = ?", [value])
                cursor.execute(request.program)
                return table_reply([column[0] for column in cursor.description], _rows(cursor, request), request)
        except (Blocked, duckdb.PermissionException) as error:
            return failure("blocked", str(error))
        except (MemoryError, duckdb.OutOfMemoryException):
            reconnect = True
            return failure("memory", out_of_memory(self.settings.megabytes))
        except Exception as error:
            reconnect |= isinstance(error, duckdb.FatalException | duckdb.InternalException)
            line = re.search(r"^LINE (\d+):", str(error), re.MULTILINE)
            return failure("error", str(error), int(line[1]) if line else None)
        finally:
            if reconnect:
                self.connection.cache_clear()  # which closes the connections


def _rows(cursor: duckdb.DuckDBPyConnection, request: Request) -> Iterator[Sequence[object]]:
    kinds = [str(column[1]).partition("(")[0] for column in cursor.description]
    batches: Iterable[list[tuple[object, ...]]] = iter(lambda: cursor.fetchmany(2048), [])
    if "GEOMETRY" in kinds:  # it would arrive as bytes, and only DuckDB is at hand to convert them to WKT
        cursor.abort()
        casts = (f"#{place}" + ("::VARCHAR" if kind == "GEOMETRY" else "") for place, kind in enumerate(kinds, 1))
        batches = [cursor.sql(request.program).project(", ".join(casts)).limit(request.max_rows + 1).fetchall()]
    for batch in batches:
        yield from (tuple(map(_as_written, row, kinds)) for row in batch) if "FLOAT" in kinds else batch


def _as_written(value: object, kind: str) -> object:
    """Return a 32-bit float as the shortest decimal that rounds to it: 0.1, and not 0.10000000149."""
    if kind != "FLOAT" or not isinstance(value, float):
        return value
    shorter = (float(f"{value:.{digits}g}") for digits in (6, 7, 8, 9))
    return next((number for number in shorter if ctypes.c_float(number).value == value), value)
