"""Drawing a template's parameters from a feed, and computing its answer."""

import datetime
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import duckdb
from pydantic import JsonValue

from gtfsbench.grading.compare import answer_from_rows
from gtfsbench.locations import bundled
from gtfsbench.sets.generated.ties import tie_breaks

Value = str | int | float | datetime.date
PATIENCE = 12  # draws in a row without a usable answer, after which a template is given up

_LONGEST_LIST = 20
_MOST_DRAWS = 1000  # for each template


def prepare_draws(connection: duckdb.DuckDBPyConnection, seed: int) -> None:
    """Make the temporary tables that templates draw from."""
    connection.execute(f"SET VARIABLE seed = '{seed:d}'")
    connection.execute(bundled("questions", "templates", "draws.sql").read_text(encoding="utf-8"))


def has_tables(connection: duckdb.DuckDBPyConnection, tables: Collection[str]) -> bool:
    """Whether the feed has rows in each of these tables."""
    filled = {name for (name,) in connection.execute("SELECT name FROM meta.files WHERE rows > 0").fetchall()}
    return filled.issuperset(tables)


def draw_rows(
    connection: duckdb.DuckDBPyConnection, name: str, query: str, keys: Sequence[str], extras: Collection[str] = ()
) -> Iterator[dict[str, Value]]:
    """The query's distinct rows that have every key, in an order that the seed and `name` fix.

    A row also has those of the `extras` that are not null.
    """
    wanted = {*extras, *keys}
    columns = ", ".join(f"'{column}'" for column in sorted(wanted))
    selected = f"COLUMNS(lambda name: name IN ({columns}))" if wanted else "1"
    known = " AND ".join(f"{column} IS NOT NULL" for column in keys) or "true"
    key = ", ".join([f"'{name}'", *keys])
    cursor = connection.execute(
        f"FROM (SELECT DISTINCT {selected} FROM ({query}) WHERE {known}) "
        f"ORDER BY md5(concat_ws('/', getvariable('seed'), {key})) LIMIT {_MOST_DRAWS}"
    )
    names = [column[0] for column in cursor.description]
    for row in cursor.fetchall():
        drawn = {column: value for column, value in zip(names, row, strict=True) if can_be_quoted(value)}
        if drawn.keys() >= set(keys):
            yield drawn


def can_be_quoted(value: Value | None) -> bool:
    """Whether the value can stand between double quotes in a question."""
    return value is not None and not any(character < " " or character == '"' for character in str(value))


def reference_answer(
    connection: duckdb.DuckDBPyConnection, sql: str, *, many: bool = False, may_be_zero: bool = False
) -> JsonValue:
    """The reference's result, or None if it would make a poor question: empty, zero, tied or a long list."""
    try:
        rows, *others = [connection.execute(query).fetchall() for query in tie_breaks(sql) or [sql]]
    except duckdb.BinderException as error:
        if "Ambiguous reference" not in str(error):
            raise
        return None  # The feed has a column of its own, such as trips.route_short_name, that a join confuses.
    if any(other != rows for other in others) or not 0 < len(rows) <= (_LONGEST_LIST if many else 1):
        return None
    if any(value is None or (value == 0 and not may_be_zero) for (value,) in rows):
        return None
    return answer_from_rows([[as_json(value)] for (value,) in sorted(rows)])


def as_json(value: Any) -> JsonValue:
    """A value from DuckDB, as an answer holds it."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, float):  # The last digits of a sum depend on the order in which threads finish.
        return int(value) if value.is_integer() else round(value, 6)
    return value if isinstance(value, int) else str(value)


def tolerance_for(answer: JsonValue, absolute: float | None, relative: float | None) -> float | None:
    """The larger of the two tolerances, as an absolute one."""
    if relative and isinstance(answer, int | float):
        return max(absolute or 0, round(relative * answer, 4))
    return absolute


def literal(value: Value) -> str:
    """The value as SQL."""
    return str(value) if isinstance(value, int | float) else "'" + str(value).replace("'", "''") + "'"
