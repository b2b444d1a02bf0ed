"""A feed with its published tables only, for `--tables raw`."""

from typing import TYPE_CHECKING

from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.load import derive_feed
from gtfsbench.formats.sql import identifier

if TYPE_CHECKING:  # a run without a feed should not wait for DuckDB to load
    from duckdb import DuckDBPyConnection

_OURS = """
    SELECT DISTINCT if(function_type = 'macro', 'MACRO', 'MACRO TABLE'), function_name FROM duckdb_functions()
    WHERE NOT internal AND database_name = current_database() AND schema_name = 'main'
    UNION ALL
    SELECT 'VIEW', view_name FROM duckdb_views()
    WHERE NOT internal AND database_name = current_database() AND schema_name = 'main'
"""


def raw_feed(feed: LoadedFeed) -> LoadedFeed:
    """Return a cached copy of the feed without our views, macros and derived tables. The `_seconds` columns stay."""
    return derive_feed(feed, "raw", _drop_ours)


def _drop_ours(connection: "DuckDBPyConnection") -> None:
    for kind, name in connection.execute(_OURS).fetchall():
        connection.execute(f"DROP {kind} IF EXISTS main.{identifier(name)} CASCADE")
    connection.execute("DROP SCHEMA IF EXISTS derived CASCADE; DROP SCHEMA IF EXISTS standard CASCADE")
