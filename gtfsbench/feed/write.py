"""Write a feed's tables as GTFS files, with the published columns and the spelling that the reference asks for."""

import csv
import io
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.source import TABLE_SUFFIXES, folder_files
from gtfsbench.feed.spec import TABLES
from gtfsbench.formats.atomic import open_atomically
from gtfsbench.formats.sql import identifier

if TYPE_CHECKING:  # a run without a feed should not wait for DuckDB to load
    from duckdb import DuckDBPyConnection

# An amount of money has as many decimals as ISO 4217 gives its currency: two, except for these.
_DECIMALS = {0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF", 3: "BHD IQD JOD KWD LYD OMR TND"}


def file_name(table: str) -> str:
    return TABLES[table].file if table in TABLES else f"{table}.txt"


def published_columns(connection: "DuckDBPyConnection") -> dict[str, list[str]]:
    """Return the tables that the feed really has, each with its columns in their published order."""
    return dict(connection.execute("SELECT name, columns FROM meta.files ORDER BY rowid").fetchall())


def render_tables(connection: "DuckDBPyConnection") -> dict[str, str]:
    """Return the text of each table in `meta.files`, by file name. Times come from their text columns."""
    return {
        file_name(table): render_file(table, columns, text_rows(connection, table, columns))
        for table, columns in published_columns(connection).items()
    }


def text_rows(
    connection: "DuckDBPyConnection", table: str, columns: Sequence[str], where: str = "true"
) -> Iterator[tuple[str, ...]]:
    """Yield a table's rows as text, in their published order. A blank is the empty string."""
    cells = ", ".join(f"coalesce({_as_text(table, column)}, '')" for column in columns)
    connection.execute(f"SELECT {cells} FROM {identifier(table)} WHERE {where} ORDER BY rowid")
    while rows := connection.fetchmany(10_000):
        yield from rows


def _as_text(table: str, column: str) -> str:
    name = identifier(column)
    field = TABLES[table].fields.get(column) if table in TABLES else None
    if field and field.kind == "date":
        return f"strftime({name}, '%Y%m%d')"
    if not field or field.kind != "float":
        return f"{name}::VARCHAR"
    plain = f"""if({name}::VARCHAR LIKE '%e%', rtrim(rtrim(printf('%.20f', {name}), '0'), '.'),
        regexp_replace({name}::VARCHAR, '\\.0$', ''))"""
    if field.type != "currency amount":
        return plain
    cases = " ".join(f"WHEN currency IN {tuple(codes.split())} THEN {count}" for count, codes in _DECIMALS.items())
    money = f"printf('%.' || CASE {cases} ELSE 2 END || 'f', {name})"
    return f"if({money}::DOUBLE = {name}, {money}, {plain})"


def render_file(table: str, columns: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Return the text of a table's file."""
    if table == "locations":
        features = [_feature(dict(zip(columns, row, strict=True))) for row in rows]
        collection = {"type": "FeatureCollection", "features": features}
        return json.dumps(collection, ensure_ascii=False, separators=(",", ":")) + "\n"
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(chain([columns], rows))
    return text.getvalue()


def _feature(cells: dict[str, str]) -> dict[str, object]:
    name, geometry = cells.pop("id", ""), json.loads(cells.pop("geometry", "") or "null")
    properties = {key: value for key, value in cells.items() if value}
    return {"type": "Feature", "id": name, "properties": properties, "geometry": geometry}


def refuse_to_replace(source: str, out: Path) -> None:
    """Raise an error if `out` is the feed at `source`, or the subfolder that holds its files."""
    if out.exists() and (given := Path(source)).exists():
        homes = {file.parent for file in folder_files(given, source).values()} if given.is_dir() else set()
        if any(map(out.samefile, {given, *homes})):
            raise InputError(f"{out} is the feed itself. Give another name.")


def write_feed(files: Mapping[str, str], path: Path) -> None:
    """Write a zip if `path` ends in .zip, and otherwise a folder. The same files always give the same bytes."""
    if path.suffix.lower() == ".zip":
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give another name for the zip.")
        with open_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, text in files.items():
                member = zipfile.ZipInfo(name)
                member.external_attr = 0o644 << 16
                archive.writestr(member, text, zipfile.ZIP_DEFLATED)
        return
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give a name that ends in .zip, or a folder.")
    # A table left over from another feed would become part of this one.
    others = (file for file in path.glob("*") if file.name not in files)
    strays = [file.name for file in others if file.suffix[1:].strip().lower() in (*TABLE_SUFFIXES, "geojson")]
    if strays:
        raise InputError(f"{path} already holds {min(strays)}, which is not part of this feed. Give an empty folder.")
    path.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (path / name).write_text(text, encoding="utf-8", newline="")
