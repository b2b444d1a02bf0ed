"""Build a query of `gtfs-hard` from the named subqueries, or parts, that it reads."""

import re
import textwrap
from collections.abc import Mapping

import duckdb

from gtfsbench.sets.generated.templates import read_toml, render, render_macros

_READS = re.compile(r"\b(?:FROM|JOIN) (\w+)")


class StoredParts:
    """Temporary tables for the parts that many questions share."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._by_query: dict[str, str] = {}
        self._by_rows: dict[object, str] = {}

    def table(self, part: str, query: str) -> str:
        """Return a table with the query's rows.

        Queries with the same rows share a table. So where a trap changes nothing, as when a date is no holiday, the
        naive program has the same text as the reference and need not be run.
        """
        if query not in self._by_query:
            table = f"{part}_{len(self._by_query)}"
            self._connection.execute(f"CREATE TEMP TABLE {table} AS {query}")
            checksum = self._connection.execute(f"SELECT sum(hash(each_row)) FROM {table} each_row").fetchone()
            self._by_query[query] = self._by_rows.setdefault((part, checksum), table)
            if self._by_query[query] != table:
                self._connection.execute(f"DROP TABLE {table}")
        return self._by_query[query]


def build_query(
    body: str,
    own_parts: Mapping[str, str],
    values: Mapping[str, object],
    *,
    reading: str = "",
    stored: StoredParts | None = None,
) -> str:
    """Fill in the body, and put a WITH clause of every part that it reads before it.

    `reading` names a trap to fall into or a defect to leave out.
    Without `stored`, the query reads only the published tables.
    """
    shared = read_toml("hard", "parts.toml")
    parts = {**shared["parts"], **own_parts}
    context = {**render_macros(shared["macros"]), **values, "reading": reading, "all_trips": stored is not None}

    def with_parts(template: str) -> str:
        needed: dict[str, str] = {}
        entered: set[str] = set()

        def add_parts(text: str) -> None:
            for name in _READS.findall(text):
                if name not in parts or name in entered:
                    continue
                entered.add(name)
                if stored and name in shared["stored"]:
                    needed[name] = f"FROM {stored.table(name, with_parts(parts[name]))}"
                else:
                    part = render(parts[name], context)
                    add_parts(part)
                    needed[name] = part

        text = render(template, context)
        add_parts(text)
        clauses = ",\n".join(f"{name} AS (\n{textwrap.indent(part, '    ')}\n)" for name, part in needed.items())
        return f"WITH RECURSIVE {clauses}\nFROM (\n{textwrap.indent(text, '    ')}\n)" if needed else text

    return with_parts(body)
