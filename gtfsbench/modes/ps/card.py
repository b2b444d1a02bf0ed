"""The card: what a model needs to know of one feed, in few enough tokens for a small one to use."""

from collections.abc import Iterator

from gtfsbench.feed.loading.tables import quoted
from gtfsbench.feed.own_data import own_tables
from gtfsbench.feed.spec import TABLES, mode_name
from gtfsbench.feed.views.catalogue import MACROS, VIEWS, Entry
from gtfsbench.grounding.index import FeedIndex, literal

_UNITS = {"m": "metres", "km": "kilometres", "ft": "feet", "mi": "miles"}
_LONGEST_SAMPLE = 24
_MOST_TABLES, _MOST_COLUMNS = 30, 30
# Their meaning is plain from their names.
_PLAIN_ENUMS = {"direction_id", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
_RULES = """\
For anything on a date, use these: they apply the calendar, its exceptions and frequencies.
A run is one journey of a vehicle. A departure is a call where riders can board, so never a run's last stop.
`date` is the service date: its 25:10:00 is 01:10 the next morning, and wall_clock is that moment as a TIMESTAMP.
A place is a station with its platforms, or a lone stop. Give a place or a route by name, id or list of ids.
Where a question needs a day and gives none, use typical_day('weekday')."""
# A question's names are resolved for the model, and it can see a route's shape with a plain query.
_LEFT_OUT = {"find_stop", "find_route", "route_shapes"}


def feed_card(index: FeedIndex, *, views: bool = True) -> str:
    """Describe the views and macros, which are the same for every feed, and then this feed's tables and facts."""
    own = own_tables(index.feed)
    tables = [name for name in index.tables if name not in {table.name for table in own}][:_MOST_TABLES]
    parts = [
        *([[_RULES], ["Views:", *map(_view_line, VIEWS)], ["Functions:", *_macro_lines()]] if views else []),
        ["Tables, with sample values:", *(_table_line(index, table) for table in tables)],
        ["The user's own tables:", *(f"{_table_line(index, t.name)}: {t.meaning}" for t in own)] if own else [],
        ["This feed:", *_facts(index, tables)],
    ]
    return "\n\n".join("\n".join(part) for part in parts if part)


def _view_line(view: Entry) -> str:
    return f"{view.signature}: {view.meaning}"


def _macro_lines() -> Iterator[str]:
    """Each with its output columns. A list of columns that has been given already is named, not repeated."""
    seen = {view.columns: view.name for view in VIEWS}
    for macro in MACROS:
        if macro.name not in _LEFT_OUT:
            columns = f"as {seen[macro.columns]}" if macro.columns in seen else macro.columns
            gives = f" -> ({columns})" if macro.columns else ""
            yield f"{macro.signature.replace(' := NULL', '?')}{gives}: {macro.meaning}"
            seen.setdefault(macro.columns, macro.name)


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
            written = literal(sample) if isinstance(sample, str) else str(sample)
            name += f" {written}" if len(written) <= _LONGEST_SAMPLE + 2 else ""
        shown += [name, field.twin] if field and field.twin else [name]
    return f"{_name(table)}({', '.join(shown)})"


def _name(identifier: str) -> str:
    return identifier[:60] if identifier.isidentifier() else quoted(" ".join(identifier[:60].split()))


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
