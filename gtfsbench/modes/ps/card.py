"""The card: a description of a feed for a prompt, short enough for a small model."""

from collections.abc import Iterator

from gtfsbench.feed.own_data import OwnTable, own_tables
from gtfsbench.feed.spec import TABLES, mode_name
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.formats.sql import identifier, literal
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.modes.prompts import read_prompts

_UNITS = {"m": "metres", "km": "kilometres", "ft": "feet", "mi": "miles"}
_LONGEST_SAMPLE = 24
_MOST_TABLES, _MOST_COLUMNS = 30, 30
# Their meaning is plain from their names.
_PLAIN_ENUMS = {"direction_id", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
# A question's names are resolved for the model, and it can see a route's shape with a plain query.
_LEFT_OUT = {"find_stop", "find_route", "route_shapes"}


def feed_card(index: FeedIndex, *, views: bool = True) -> str:
    """Describe the views and macros, which are the same for every feed, and then this feed's tables and facts."""
    own, rules = own_tables(index.feed), read_prompts("ps", "card")["rules"]
    tables = [name for name in index.tables if name not in {table.name for table in own}][:_MOST_TABLES]
    columns = {table: _filled_columns(index, table) for table in tables}
    view_lines = (f"{view.signature}: {view.meaning}" for view in VIEWS)
    parts = [
        *([[rules], ["Views:", *view_lines], ["Functions:", *_macro_lines()]] if views else []),
        ["Tables:", *(_table_line(table, filled) for table, filled in columns.items())],
        ["The user's own tables:", *map(_own_table_line, own)] if own else [],
        ["Sample values, one column to a line. Values on different lines do not belong together:"]
        + [line for table, filled in columns.items() for line in _sample_lines(index, table, filled)],
        ["This feed:", *_facts(index, tables)],
    ]
    return "\n\n".join("\n".join(part) for part in parts if part)


def _macro_lines() -> Iterator[str]:
    """Describe each macro. Output columns that were listed before are referred to, to save tokens."""
    seen = {view.columns: view.name for view in VIEWS}
    for macro in MACROS:
        if macro.name not in _LEFT_OUT:
            columns = f"as {seen[macro.columns]}" if macro.columns in seen else macro.columns
            gives = f" -> ({columns})" if macro.columns else ""
            yield f"{macro.signature.replace(' := NULL', '?')}{gives}: {macro.meaning}"
            seen.setdefault(macro.columns, macro.name)


def _filled_columns(index: FeedIndex, table: str) -> list[str]:
    columns = index.tables[table][:_MOST_COLUMNS]
    [counts] = index.rows(f"SELECT {', '.join(f'count({identifier(c)})' for c in columns)} FROM {identifier(table)}")
    return [column for column, count in zip(columns, counts, strict=True) if count]


def _table_line(table: str, columns: list[str]) -> str:
    fields = TABLES[table].fields if table in TABLES else {}
    seconds = {name: field.seconds_column for name, field in fields.items()}
    names = (name for column in columns for name in (column, seconds.get(column)) if name)
    return f"{_name(table)}({', '.join(map(_name, names))})"


def _own_table_line(table: OwnTable) -> str:
    """Give names and types only: the user's data may be private."""
    columns = ", ".join(f"{_name(name)} {sql_type}" for name, sql_type in table.columns.items())
    return f"{_name(table.name)}({columns}): {table.meaning}"


def _sample_lines(index: FeedIndex, table: str, columns: list[str]) -> Iterator[str]:
    """Show the least and greatest value of each column whose name does not tell what its values look like."""
    for column in columns:
        field = TABLES[table].fields.get(column) if table in TABLES else None
        if field is None or (not field.references and field.type in ("id", "text", "color")):
            [values] = index.rows(
                f"SELECT min({identifier(column)}), max({identifier(column)}) FROM {identifier(table)}"
            )
            short = (value for value in values if len(str(value)) <= _LONGEST_SAMPLE and str(value).isprintable())
            if shown := ", ".join(map(literal, dict.fromkeys(short))):
                yield f"{_name(table)}.{_name(column)}: {shown}"


def _name(name: str) -> str:
    return name[:60] if name.isidentifier() else identifier(" ".join(name[:60].split()))


def _facts(index: FeedIndex, tables: list[str]) -> Iterator[str]:
    if index.calendar.first:
        yield f"Its calendar covers {index.calendar.span()}."
    for (unit,) in index.rows("SELECT value FROM meta.facts WHERE key = 'distance_unit'"):
        yield f"shape_dist_traveled is in {_UNITS[unit]}."
    for table in tables:
        for field in TABLES[table].fields.values() if table in TABLES else ():
            if field.values and field.name in index.tables[table] and field.name not in _PLAIN_ENUMS:
                used = index.rows(f"SELECT DISTINCT {field.name} FROM {table} WHERE {field.name} NOTNULL ORDER BY 1")
                meaning = mode_name if field.name == "route_type" else field.values.get
                if meanings := [f"{value} {meaning(value)}" for (value,) in used[:12] if meaning(value)]:
                    yield f"{field.name}: {'; '.join(meanings)}."
