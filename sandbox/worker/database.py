"""A locked-down DuckDB connection, and the rule that SQL is one query."""

import re
from pathlib import Path

import duckdb

from worker.protocol import Blocked, Settings

_QUERY_START = re.compile(
    r"(?:\s|--[^\n]*|/\*.*?\*/)*+(?:(?:select|with|from|values|pivot\w*|unpivot)\b|\()", re.I | re.S
)


def connect(settings: Settings, feed: str | None, *, threads: int) -> duckdb.DuckDBPyConnection:
    """Open a feed read-only, or an empty database. Nothing else can be read, and no setting changed."""
    connection = duckdb.connect(
        Path(settings.feeds, feed, "feed.duckdb") if feed else ":memory:",
        read_only=bool(feed),
        config={
            "threads": threads,
            "async_threads": 0,
            "memory_limit": f"{settings.megabytes}MiB",
            "temp_directory": "",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        },
    )
    # DuckDB may evaluate a branch that a query does not take, and would then fail a right query for dividing by zero.
    connection.execute("SET GLOBAL error_on_division_by_zero = false")
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    return connection


def require_one_query(cursor: duckdb.DuckDBPyConnection, text: str) -> None:
    """Refuse all but a single query, since even a read-only connection can attach databases and create macros."""
    if "\0" in text:  # DuckDB would read no further, and answer a different query
        raise duckdb.ParserException("Parser Error: the query holds a NUL character.")
    statements = cursor.extract_statements(text)
    if not statements:
        raise duckdb.ParserException("Parser Error: the program holds no query.")
    if len(statements) > 1:
        raise Blocked(f"A program is one query, and this has {len(statements)} statements. Combine them with WITH.")
    kind = statements[0].type.name
    # A query with a PIVOT is parsed as several steps, and so is any other statement with one.
    pivots = kind == "MULTI" and _QUERY_START.match(text)
    if kind != "SELECT" and not pivots:
        raise Blocked("Only a query is allowed, and the feed cannot be changed. Use SELECT, with WITH for its steps.")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
