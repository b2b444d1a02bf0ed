"""Make altered copies of a feed, to expose programs that were right only by luck. The changes are in `alter.sql`."""

import json
import re
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import duckdb

from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.write import published_columns, render_tables, write_feed
from gtfsbench.formats.sql import identifier, literal
from gtfsbench.locations import cache_dir
from gtfsbench.record import digest

# The ids and names that a question may mention, and that a copy could otherwise lose or change.
_NAMES = {
    "routes": "route_id, route_short_name, route_long_name, route_color",
    "stops": "stop_id, stop_name, stop_code",
    "trips": "trip_id, trip_short_name, trip_headsign, block_id, shape_id, service_id",
}
# Only Latin letters and digits make words, since Japanese and Chinese put no space around a name.
_WORD = re.compile("[a-z0-9]+")
_DATE = re.compile(r"(?<!\d)(\d{4})-?(\d\d)-?(\d\d)(?!\d)")
_DROPPED = {("routes", "route_id"), ("stops", "stop_id"), ("trips", "trip_id")}


def named_in(feed: LoadedFeed, texts: Iterable[str]) -> set[str]:
    """Return the feed's ids and names that occur in any of the texts, in any letter case, and the dates there."""
    text = "\n".join(texts).casefold()
    words = set(_WORD.findall(text))
    query = " UNION ".join(f"SELECT unnest([{columns}]) FROM {table}" for table, columns in _NAMES.items())
    with feed.connect() as connection:
        names = [name for (name,) in connection.execute(query).fetchall() if name]
    found = {name for name in names if words.issuperset(_WORD.findall(name.casefold())) and name.casefold() in text}
    return found | {"-".join(parts) for parts in _DATE.findall(text)}


def altered_feed(feed: LoadedFeed, keep: Collection[str], seed: int) -> LoadedFeed:
    """Return a copy with other trips, times, calendars, places and row order. Everything named in `keep` remains."""
    kept = sorted(set(keep))
    # The name of the feed's folder is a hash of its content and of this code.
    path = cache_dir("altered") / f"{digest([feed.database.parent.name, kept, seed])}.zip"
    copy = load_feed(path, make_source=lambda: write_feed(_altered_files(feed, kept, seed), path))
    return replace(copy, source=f"{feed.source}, altered by seed {seed}")


def _altered_files(feed: LoadedFeed, kept: list[str], seed: int) -> dict[str, str]:
    feed.restore()
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect(config={"temp_directory": scratch}) as connection:
        database = literal(str(feed.database))
        connection.execute(f"ATTACH {database} AS original (READ_ONLY); SET VARIABLE seed = '{seed:d}'")
        connection.execute("CREATE TABLE kept AS SELECT unnest(?::JSON::VARCHAR[]) AS value", [json.dumps(kept)])
        for name in TABLES:
            connection.execute(f"CREATE TABLE {name} AS FROM original.main.{name}")
        connection.execute("CREATE SCHEMA meta; CREATE TABLE meta.files AS FROM original.meta.files")
        # A non-standard column, such as trips.id, could clash with a name in the script, so it is renamed meanwhile.
        extras = [
            (name, identifier(column), identifier(f"extra {column}"))
            for name, columns in published_columns(connection).items()
            for column in columns
            if name in TABLES and column not in TABLES[name].fields
        ]
        for name, column, hidden in extras:
            connection.execute(f"ALTER TABLE {name} RENAME {column} TO {hidden}")
        connection.execute(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
        _delete_dropped(connection)
        for name, column, hidden in extras:
            connection.execute(f"ALTER TABLE {name} RENAME {hidden} TO {column}")
        return _shuffled_files(connection, seed)


def _shuffled_files(connection: duckdb.DuckDBPyConnection, seed: int) -> dict[str, str]:
    # Use a separate database, because a feed's extra table may have the same name as one that the script made.
    connection.execute("ATTACH ':memory:' AS shuffled; USE shuffled; CREATE SCHEMA meta")
    connection.execute("CREATE TABLE meta.files AS FROM original.meta.files")
    for name in published_columns(connection):
        timed = [field for field in TABLES[name].fields.values() if field.seconds_column] if name in TABLES else []
        times = ", ".join(f"original.clock_text({field.seconds_column}) AS {field.name}" for field in timed)
        connection.execute(
            f"CREATE TABLE {identifier(name)} AS SELECT * {f'REPLACE ({times})' if times else ''} "
            f"FROM {'memory' if name in TABLES else 'original'}.main.{identifier(name)} "
            f"ORDER BY hash(concat_ws('/', {seed:d}, *COLUMNS(*)))"
        )
    return render_tables(connection)


def _delete_dropped(connection: duckdb.DuckDBPyConnection) -> None:
    """Delete the routes, stops and trips that the script chose, and every row that refers to one."""
    for table in TABLES.values():
        for field in table.fields.values():
            for target, _ in _DROPPED.intersection([(table.name, field.name), *field.references]):
                connection.execute(f"DELETE FROM {table.name} WHERE {field.name} IN (FROM gone_{target})")
    for target, _ in _DROPPED:
        tables = "'trips', 'stop_times'" if target == "trips" else f"'{target}'"
        connection.execute(
            f"DELETE FROM translations WHERE table_name IN ({tables}) AND record_id IN (FROM gone_{target})"
        )
