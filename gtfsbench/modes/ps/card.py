"""The card: what a model needs to know of one feed, in few enough tokens for a small one to use."""

from collections.abc import Iterator

from gtfsbench.feed.loading.tables import quoted
from gtfsbench.feed.spec import TABLES, mode_name
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.grounding.index import FeedIndex, literal

_UNITS = {"m": "metres", "km": "kilometres", "ft": "feet", "mi": "miles"}
_LONGEST_SAMPLE = 24
_MOST_TABLES, _MOST_COLUMNS = 30, 30
# Their meaning is plain from their names.
_PLAIN_ENUMS = {"direction_id", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}


def feed_card(index: FeedIndex) -> str:
    tables = list(index.tables)[:_MOST_TABLES]
    macros = ", ".join(macro.signature for macro in MACROS).replace(" := NULL", "?")
    return "\n".join(
        (
            "Tables, with sample values:",
            *(_table_line(index, table) for table in tables),
            "\nViews:",
            *(f"{view.signature}: {view.meaning}" for view in VIEWS),
            f"\nFunctions: {macros}",
            "\nThis feed:",
            *_facts(index, tables),
        )
    )


def _table_line(index: FeedIndex, table: str) -> str:
    """Only the columns that hold something, each with a sample where its name does not show its form."""
    columns = index.tables[table][:_MOST_COLUMNS]
    samples = index.rows(f"SELECT {', '.join(f'min({quoted(c)})' for c in columns)} FROM {quoted(table)}")[0]
    fields = TABLES[table].fields if table in TABLES else {}
    shown = []
    for column, sample in zip(columns, samples, strict=True):
        if sample is None:
            continue
        field = fields.get(column)
        name = _name(column)
        if field is None or (field.kind == "text" and not field.references and field.type in ("id", "text", "color")):
            name += f" {literal(sample)}" if len(str(sample)) <= _LONGEST_SAMPLE else ""
        shown += [name, field.twin] if field and field.twin else [name]
    return f"{_name(table)}({', '.join(shown)})"


def _name(identifier: str) -> str:
    return identifier if identifier.isidentifier() else quoted(" ".join(identifier[:60].split()))


def _facts(index: FeedIndex, tables: list[str]) -> Iterator[str]:
    first, last = index.rows("SELECT min(date), max(date) FROM service_dates")[0]
    if first:
        yield f"Service runs from {first} to {last}."
    for (unit,) in index.rows("SELECT value FROM meta.facts WHERE key = 'distance_unit'"):
        yield f"shape_dist_traveled is in {_UNITS[unit]}."
    for table in tables:
        for field in TABLES[table].fields.values() if table in TABLES else ():
            if field.values and field.name in index.tables[table] and field.name not in _PLAIN_ENUMS:
                used = index.rows(f"SELECT DISTINCT {field.name} FROM {table} WHERE {field.name} NOTNULL ORDER BY 1")
                meaning = mode_name if field.name == "route_type" else field.values.get
                if meanings := [f"{value} {meaning(value)}" for (value,) in used[:12] if meaning(value)]:
                    yield f"{field.name}: {'; '.join(meanings)}."
