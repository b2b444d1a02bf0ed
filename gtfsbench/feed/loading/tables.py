"""Load one file as a typed table. DuckDB reads a clean file as it is; any other is repaired first."""

import glob
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import duckdb

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.repair import repair_csv, repair_geojson
from gtfsbench.feed.loading.source import Copy
from gtfsbench.feed.spec import Field
from gtfsbench.formats.delimited import MAX_COLUMNS, MAX_LINE_BYTES, PADDING, Rows
from gtfsbench.formats.sql import identifier, literal
from gtfsbench.formats.text import open_text

# Raising this stops the strict read, and the file is then repaired.
_UNUSUAL = "error('unusual')"


def free_name(name: str, taken: Collection[str]) -> str:
    """Return `name` or, if it is taken, `name_published`, `name_published_2`... `taken` must be in lower case."""
    free, attempt = name, 0
    while free.lower() in taken:
        attempt += 1
        free = f"{name}_published" if attempt == 1 else f"{name}_published_{attempt}"
    return free


def table_definition(
    table: str, fields: Mapping[str, Field], published: Collection[str] = (), *, temporary: bool = False
) -> str:
    """Return a CREATE TABLE with the reference's columns, the publisher's own, and each time in seconds."""
    columns = {name: field.sql_type for name, field in fields.items()}
    columns |= {name: "VARCHAR" for name in published if name not in fields}
    time_of = {field.seconds_column: name for name, field in fields.items() if field.seconds_column}
    columns |= dict.fromkeys(time_of, "INTEGER")
    if published and table == "stop_times":
        # Most of a load goes on this table: compressing its times, and storing the dozen columns that it usually lacks.
        for name in columns:
            if time_of.get(name, name) not in published:
                columns[name] += " GENERATED ALWAYS AS (NULL)"
            elif name in time_of.values():
                columns[name] += " USING COMPRESSION uncompressed"
    definitions = ", ".join(f"{identifier(name)} {definition}" for name, definition in columns.items())
    return f"CREATE OR REPLACE {'TEMP' * temporary} TABLE {identifier(table)} ({definitions})"


class Header(NamedTuple):
    """The columns of a file that was loaded. A file with no header has none, and makes no table."""

    names: list[str]  # in the table
    published: list[str]  # in the file, where a name may be blank or repeated
    delimiter: str


def read_table(
    connection: duckdb.DuckDBPyConnection,
    table: str,
    fields: Mapping[str, Field],
    copy: Copy,
    notices: list[str],
    *,
    known: Collection[str] = (),
    temporary: bool = False,
) -> Header:
    """Create a table from a file. Columns outside `fields` are text. `known` names help to find the header."""

    def fill(file: Copy, header: list[str], first_cell: str | None) -> list[str]:
        names, renamings = _column_names(header, fields, copy.member.file)
        connection.execute(table_definition(table, fields, names, temporary=temporary))
        try:
            _insert(connection, table, fields, file, names, first_cell)
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            connection.execute(f"DROP TABLE {identifier(table)}")
            raise
        notices.extend(renamings)
        return names

    split = partial(Rows, file=copy.member.file, known=fields or known, required=bool(fields))
    if copy.is_plain and not copy.member.is_geojson:
        with suppress(UnicodeDecodeError, duckdb.InvalidInputException, duckdb.ConversionException):
            oddities: list[str] = []
            with copy.path.open(encoding="utf-8-sig") as plain:
                rows = split(plain, notices=oddities)
            if rows.header_line == 1 and len(rows.header) > 1 and not oddities:
                return Header(fill(copy, rows.header, rows.header_cells[0]), rows.header, ",")
    repaired = replace(copy, path=copy.path.with_suffix(".repaired"), characters=frozenset())
    with open_text(copy.path, copy.member.file, notices, copy.member.encoding) as text:
        if copy.member.is_geojson:
            header, delimiter = repair_geojson(text, repaired.path, copy.member.file), ","
        else:
            repair_csv(rows := split(text, notices=notices), repaired.path, copy.member.file, fields, notices)
            header, delimiter = rows.header, rows.delimiter
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{copy.member.file} has more than the limit of {MAX_COLUMNS:,} columns.")
    try:
        return Header(fill(repaired, header, None) if header else [], header, delimiter)
    except duckdb.InvalidInputException as error:
        raise InputError(f"Cannot read {copy.member.file}: {str(error).splitlines()[0]}") from None
    finally:
        repaired.path.unlink()


def _insert(
    connection: duckdb.DuckDBPyConnection,
    table: str,
    fields: Mapping[str, Field],
    copy: Copy,
    names: list[str],
    first_cell: str | None,
) -> None:
    """Read a CSV file strictly: anything unusual is an error, and nothing is left to DuckDB's guesses.

    `first_cell` is the header's first cell, which is used to detect a repeated header. It is None for a repaired file.
    """
    cells = [f"c{at}" for at in range(len(names))]
    values = {name: _value(cell, fields.get(name), copy.characters) for name, cell in zip(names, cells, strict=True)}
    for name, cell in zip(names, cells, strict=True):
        if name in fields and (seconds := fields[name].seconds_column):
            values[seconds] = f"epoch({cell}::INTERVAL)"
    types = ", ".join(f"{cell}: 'VARCHAR'" for cell in cells)
    is_repaired = first_cell is None
    # A repaired row can be longer than any line: it may hold several, or a polygon.
    longest = min(copy.path.stat().st_size + MAX_LINE_BYTES, 1 << (26 if copy.member.is_geojson else 23))
    keep = f"""CASE
        WHEN c0 = {literal(first_cell or "")} THEN {_UNUSUAL}
        WHEN c0 BETWEEN '!' AND '~' THEN true
        ELSE trim(concat({", ".join(cells)}), '{PADDING}') <> '' END"""
    connection.execute(f"""
        INSERT INTO {identifier(table)} ({", ".join(map(identifier, values))})
        SELECT {", ".join(values.values())}
        FROM read_csv(
            {literal(glob.escape(str(copy.path)))}, columns = {{{types}}}, header = true, auto_detect = false,
            delim = ',', quote = '"', escape = '"', strict_mode = true, hive_partitioning = false,
            max_line_size = {longest if is_repaired else MAX_LINE_BYTES}, buffer_size = {max(longest, 1 << 25)})
        WHERE {"true" if is_repaired else keep}
    """)


def _value(cell: str, field: Field | None, characters: Collection[str]) -> str:
    """Return SQL for a cell's value. DuckDB's own casts would take 1.5 for 2, and 08:05:0x for a time."""
    match field.kind if field else "text":
        case "integer":
            return rf"""CASE
                WHEN strlen({cell}) = 1 OR {cell} GLOB '[0-9][0-9]' THEN {cell}
                WHEN NOT regexp_full_match({cell}, ' *-?\d+(\.0)? *') THEN {_UNUSUAL}
                ELSE {cell} END::INTEGER"""
        case "float":
            return f"if(contains({cell}, '_') OR NOT isfinite({cell}::DOUBLE), {_UNUSUAL}, {cell}::DOUBLE)"
        case "date":
            return rf"if(NOT regexp_full_match({cell}, '[1-9]\d{{7}}'), {_UNUSUAL}, strptime({cell}, '%Y%m%d')::DATE)"
        case "time":
            return rf"""CASE
                WHEN {cell} GLOB '[0-9][0-9]:[0-5][0-9]:[0-5][0-9]' OR {cell} IS NULL THEN {cell}
                WHEN regexp_full_match({cell}, ' ?\d:[0-5]\d:[0-5]\d') THEN '0' || right({cell}, 7)
                WHEN regexp_full_match({cell}, '[1-9]\d\d\d?:[0-5]\d:[0-5]\d') THEN {cell}
                ELSE {_UNUSUAL} END"""
    cases = []
    if '"' in characters:
        cases.append(f"WHEN contains({cell}, chr(10)) OR contains({cell}, chr(13)) THEN {_UNUSUAL}")
    if padded := [f"{end}({cell}, '{mark}')" for mark in PADDING if mark in characters for end in ("prefix", "suffix")]:
        trimmed = f"""if(contains({cell}, '"'), {_UNUSUAL}, nullif(trim({cell}, '{PADDING}'), ''))"""
        cases.append(f"WHEN {' OR '.join(padded)} THEN {trimmed}")
    return f"CASE {' '.join(cases)} ELSE {cell} END" if cases else cell


def _column_names(header: list[str], fields: Mapping[str, Field], file: str) -> tuple[list[str], list[str]]:
    # A column named rowid would hide the order of the rows.
    taken = {"rowid", *(field.seconds_column for field in fields.values() if field.seconds_column)}
    names, notices = [], []
    for at, published in enumerate(header, 1):
        names.append(name := free_name(published or f"column_{at}", taken))
        taken.add(name.lower())
        if name != published:
            reason = f"the name {published} is taken" if published else "it has no name"
            notices.append(f"{file}: column {at} is loaded as {name}, because {reason}.")
    return names, notices
