"""What a program looks for that its feed does not have. Its zero then says nothing about the network."""

from collections.abc import Iterator

from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.grounding.index import SHOWS, FeedIndex, literal
from gtfsbench.grounding.programs import Filter, Reading

DERIVED = frozenset(entry.name for entry in (*VIEWS, *MACROS))
_CALENDARS = {"calendar", "calendar_dates"}


def find_lacks(index: FeedIndex, reading: Reading) -> list[str]:
    absent = {name for name in reading.relations if name in TABLES and name not in index.tables}
    if reading.relations >= _CALENDARS and not absent >= _CALENDARS:  # either of them is a whole calendar
        absent -= _CALENDARS
    empty = sorted(_empty_columns(index, reading))
    return [
        *(f"it has no {TABLES[name].file}" for name in sorted(absent)),
        *(f"it gives no {column}" for column in empty),
        *(lack for each in reading.filters if each.column not in empty and (lack := _lacking_value(index, each))),
    ]


def _empty_columns(index: FeedIndex, reading: Reading) -> Iterator[str]:
    tables = [TABLES[name] for name in index.tables if name in TABLES]
    tables = tables if reading.relations & DERIVED else [table for table in tables if table.name in reading.relations]
    words = reading.words | ({"departure_time"} if reading.relations & {"departures", "departures_at"} else set())
    holders: dict[str, list[str]] = {}
    for table in tables:
        for field in table.fields.values():
            if field.name in words or field.twin in words:
                holders.setdefault(field.name, []).append(table.name)
    of_views = {column for entry in (*VIEWS, *MACROS) for column in entry.columns.split(", ")}
    for column, names in holders.items():
        if reading.relations & DERIVED and column in of_views and column in ("date", "start_time", "end_time"):
            continue  # the views have their own columns of these names
        if not any(index.rows(f"SELECT 1 FROM {name} WHERE {column} NOTNULL LIMIT 1") for name in names):
            yield column


def _lacking_value(index: FeedIndex, wanted: Filter) -> str | None:
    column, value, pattern = wanted
    if column == "mode":
        sources = [("derived.routes", column)]
    else:
        sources = [
            (table.name, field.name)
            for table in TABLES.values()
            for field in table.fields.values()
            if field.name in SHOWS.get(column, (column,)) and table.name in index.tables
            # Where no stop is accessible, or no service runs on Sundays, zero is the true count.
            if field.kind == "text" or column == "route_type"
        ]
    test = "ILIKE" if pattern else "="
    queries = (f"SELECT 1 FROM {table} WHERE {name}::VARCHAR {test} ? LIMIT 1" for table, name in sources)
    if not sources or (pattern and value.count("%") > 4) or any(index.rows(query, value) for query in queries):
        return None
    nearest = [] if pattern or not column.endswith("name") else index.nearest(column, value)
    instead = f" (the nearest: {', '.join(map(literal, nearest))})" if nearest else ""
    return f"no {column} is {'like ' if pattern else ''}{literal(value)}{instead}"
