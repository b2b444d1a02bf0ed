"""Find the rows of the feed that a question is about."""

from functools import lru_cache
from typing import Any

from gtfsbench.formats.sql import identifier
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.program.read import read_program
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve
from gtfsbench.sets.question import Question

_MOST_NAMES, _MOST_ROWS = 4, 25


def rows_about(index: FeedIndex, question: Question) -> list[dict[str, Any]]:
    """Return the rows that hold an id or a date that the question names, and the reference's other tables."""
    resolved = resolve(index, Query(question.question, now=question.now))
    sought: list[tuple[str, tuple[str, ...]]] = [("date", (str(each.first),)) for each in resolved.dates]
    for entity in [entity for name in resolved.names for entity in name.meanings][:_MOST_NAMES]:
        columns = (entity.kind, f"{entity.kind}_id", f"trip_{entity.kind}")
        sought += [(column, entity.ids) for column in columns]
    found = [(table, *each) for each in sought for table, columns in index.tables.items() if each[0] in columns]
    read = read_program(question.reference).relations if question.reference else set()
    read -= {table for table, _, _ in found}
    found += [(table, "", ()) for table in index.tables if table in read]
    return [rows for each in dict.fromkeys(found) if (rows := _rows(index, *each))["rows"]]


@lru_cache(maxsize=1024)
def _rows(index: FeedIndex, table: str, column: str, values: tuple[str, ...]) -> dict[str, Any]:
    where, parameters = (f"WHERE {identifier(column)}::VARCHAR IN ?", [list(values)]) if column else ("", [])
    source, columns = f"FROM {identifier(table)} {where}", index.tables[table]
    cells = ", ".join(f"coalesce({identifier(name)}::VARCHAR, '')" for name in columns)
    rows = index.rows(f"SELECT {cells} {source} LIMIT {_MOST_ROWS}", *parameters)
    more = len(rows) == _MOST_ROWS and index.rows(f"SELECT count(*) {source}", *parameters)[0][0] - _MOST_ROWS
    title = f"{table}, where {column} is {' or '.join(values)}" if column else table
    return {"title": title, "columns": columns, "rows": rows, "more": f"and {more:,} more rows" if more else None}
