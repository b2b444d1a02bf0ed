"""Turn the files of a feed into one DuckDB file: tables, `meta`, checks and views."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import duckdb

from gtfsbench.errors import HarnessError, InputError
from gtfsbench.feed.loading.cache import writing
from gtfsbench.feed.loading.checks import check_tables
from gtfsbench.feed.loading.distance_unit import infer_units
from gtfsbench.feed.loading.source import Copy, Member, copy_member, open_members
from gtfsbench.feed.loading.tables import free_name, read_table, table_definition
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import VIEWS
from gtfsbench.feed.views.install import install_views
from gtfsbench.formats.sql import identifier, literal
from gtfsbench.locations import MAKE_ROOM
from gtfsbench.terminal import progress

_STANDARD_FILES = {table.file for table in TABLES.values()}
_SHOW_PROGRESS_ABOVE_BYTES = 50 * 10**6
_SETUP = """
    CREATE SCHEMA meta;
    CREATE TABLE meta.files (name VARCHAR, rows BIGINT, columns VARCHAR[]);
    CREATE TABLE meta.facts (key VARCHAR, value VARCHAR);
"""


def build_database(path: Path, name: str, database: Path, encoding: str | None) -> list[str]:
    """Write the database, move the published files into `files` beside it, and return the notices."""
    notices: list[str] = []
    with ExitStack() as stack:
        members = stack.enter_context(open_members(path, name, notices))
        standard, others = _sort_members([replace(member, encoding=encoding) for member in members], notices)
        size = sum(member.size for member in (*standard.values(), *others))
        if shutil.disk_usage(database.parent).free < 1.5 * size:
            raise HarnessError(f"Loading {name} needs {1.5 * size / 1e6:,.1f} MB on the cache's disk. {MAKE_ROOM}")
        if size > _SHOW_PROGRESS_ABOVE_BYTES:
            stack.enter_context(progress(f"Loading {name} for the first time"))
        connection = stack.enter_context(writing(database, name))
        connection.execute(_SETUP)
        checking = stack.enter_context(connection.cursor()).execute("SET enable_progress_bar = false")
        pool = stack.enter_context(ThreadPoolExecutor(1))
        published = _read_tables(connection, standard, others, database.parent, notices, pool)
        # Most checks and most steps of the views keep only one core busy, so the two run side by side.
        faults = pool.submit(lambda: list(check_tables(checking, published)))
        of_units: list[str] = []
        for key, value in infer_units(connection, of_units).items():
            connection.execute(f"INSERT INTO meta.facts VALUES ({literal(key)}, {literal(value)})")
        of_views = install_views(connection)
        return notices + faults.result() + of_units + of_views


def _sort_members(members: list[Member], notices: list[str]) -> tuple[dict[str, Member], list[Member]]:
    """Return the file of each standard table, and the files of other tables."""
    standard: dict[str, Member] = {}
    others = []
    for member in sorted(members, key=lambda member: member.file.strip().lower() not in _STANDARD_FILES):
        if not member.table:
            notices.append(f"Left out {member.file}, which is not a table.")
        elif member.table not in TABLES or (member.table == "locations" and not member.is_geojson):
            others.append(member)
        elif (first := standard.setdefault(member.table, member)) is not member:
            if member.file.strip().lower() == first.file.strip().lower():
                raise InputError(f"The feed has both {first.file!r} and {member.file!r}. Remove one.")
            others.append(member)
    return standard, others


def _read_tables(
    connection: duckdb.DuckDBPyConnection,
    members: dict[str, Member],
    others: list[Member],
    scratch: Path,
    notices: list[str],
    pool: ThreadPoolExecutor,
) -> dict[str, list[str]]:
    """Create every table, and return the columns of the standard ones that the feed has."""
    published = {}
    # Unpacking stop_times.txt keeps one core busy, and the other tables are read meanwhile.
    early = {name: pool.submit(copy_member, members[name], scratch) for name in members.keys() & {"stop_times"}}
    for member in others:
        _read_other(connection, member, scratch, notices)
    for name in sorted(TABLES, key=lambda name: name in early):
        if name in members:
            copy = early[name].result() if name in early else copy_member(members[name], scratch)
            if columns := _read(connection, name, copy, notices):
                published[name] = columns
            _keep(copy, TABLES[name].file)
        if name not in published:
            connection.execute(table_definition(name, TABLES[name].fields))
    return published


def _read_other(connection: duckdb.DuckDBPyConnection, member: Member, scratch: Path, notices: list[str]) -> None:
    """Load a table that GTFS does not define, under a name that no view has taken."""
    names = "SELECT lower(table_name) FROM information_schema.tables WHERE table_schema = 'main'"
    taken = {"meta", *TABLES, *(view.name for view in VIEWS), *(row[0] for row in connection.execute(names).fetchall())}
    name = free_name(str(member.table), taken)
    copy = copy_member(member, scratch)
    try:
        if _read(connection, name, copy, notices) and name != member.table:
            notices.append(f"{member.file} is loaded as {name}, because the name {member.table} is taken.")
    except InputError as error:
        notices.append(f"Left out {member.file}, which is not a GTFS file and cannot be read as a table. {error}")
    _keep(copy, member.file.strip())


def _keep(copy: Copy, name: str) -> None:
    """Keep the unpacked file for programs to read. If two files have the same name, the first is kept."""
    with suppress(OSError, ValueError):  # a zip can hold names that this file system cannot
        if not (target := copy.path.with_name("files") / name).exists():
            copy.path.rename(target)
    copy.path.unlink(missing_ok=True)


def _read(connection: duckdb.DuckDBPyConnection, table: str, copy: Copy, notices: list[str]) -> list[str]:
    columns = read_table(connection, table, TABLES[table].fields if table in TABLES else {}, copy, notices).names
    if columns:
        row = f"SELECT {literal(table)}, count(*), [{', '.join(map(literal, columns))}] FROM {identifier(table)}"
        connection.execute(f"INSERT INTO meta.files {row}")
    else:
        notices.append(f"{copy.member.file} is empty.")
    return columns
