"""Where things are in a feed: which tables have a column, and which columns have a value."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.tables import quoted
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import VIEWS

# The columns of the views that show another column's values.
SHOWS = {
    "place_id": ("stop_id",),
    "place_name": ("stop_name",),
    "headsign": ("trip_headsign", "stop_headsign"),
}
# What a question may name, by table, likeliest first: "route 7" is the 7 that riders see.
NAMED = {
    "routes": ("route_short_name", "route_long_name", "route_id"),
    "stops": ("stop_name", "stop_id", "stop_code", "zone_id"),
    "trips": ("trip_id", "service_id", "shape_id", "block_id", "trip_headsign", "trip_short_name"),
    "agency": ("agency_id", "agency_name"),
    "fare_attributes": ("fare_id",),
}


class Value(NamedTuple):
    table: str
    column: str
    value: str


def literal(text: str) -> str:
    """`text` as a SQL string on one line."""
    return "'" + " ".join(text.splitlines()).replace("'", "''") + "'"


class FeedIndex:
    def __init__(self, feed: LoadedFeed) -> None:
        self.feed = feed
        self._connection = feed.connect()

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Our own queries only. Safe to call from any thread."""
        with self._connection.cursor() as cursor:
            return cursor.execute(sql, parameters).fetchall()

    @cached_property
    def tables(self) -> dict[str, list[str]]:
        """The published columns of each file that has rows, standard files first."""
        files = dict(self.rows("SELECT name, columns FROM meta.files WHERE rows > 0"))
        return {name: files[name] for name in (*TABLES, *sorted(files)) if name in files}

    @cached_property
    def holders(self) -> dict[str, list[str]]:
        """For each column, the tables and then the views that have it."""
        holders = defaultdict(list)
        for table, columns in self.tables.items():
            fields = TABLES[table].fields if table in TABLES else {}
            for column in (*columns, *(fields[c].twin for c in columns if c in fields)):
                if column:
                    holders[column].append(table)
        for view in VIEWS:
            for column in view.columns.split(", "):
                holders[column].append(view.name)
        return dict(holders)

    def is_text(self, column: str) -> bool:
        """Whether it holds ids or names, and not numbers, dates or times."""
        fields = [table.fields[column] for table in TABLES.values() if column in table.fields]
        return column in SHOWS or (bool(fields) and all(field.kind == "text" for field in fields))

    def _sources(self, column: str) -> list[tuple[str, str]]:
        names = SHOWS.get(column, (column,))
        return [(table, name) for table, columns in self.tables.items() for name in names if name in columns]

    def has(self, column: str, value: str) -> bool:
        return any(
            self.rows(f"SELECT 1 FROM {quoted(table)} WHERE {quoted(name)} = ? LIMIT 1", value)
            for table, name in self._sources(column)
        )

    def nearest(self, column: str, value: str, most: int = 3) -> list[str]:
        """The values of `column` that are most like `value`."""
        sources = [f"SELECT {quoted(name)} AS known FROM {quoted(table)}" for table, name in self._sources(column)]
        query = f"""
            SELECT known, derived.likeness(derived.folded(?), derived.folded(known)) AS score
            FROM (SELECT DISTINCT known FROM ({" UNION ALL ".join(sources)})) WHERE score >= 0.75
            ORDER BY score DESC, known LIMIT {most}"""
        return [known for known, _ in self.rows(query, value[:200])] if sources else []

    def find(self, texts: Collection[str]) -> dict[str, list[Value]]:
        """For each of `texts` that is an id or a name, whatever its case and accents, the columns that hold it."""
        columns = [(table, c) for table, names in NAMED.items() for c in names if c in self.tables.get(table, ())]
        if not texts or not columns:
            return {}
        known = " UNION ALL ".join(
            f"SELECT DISTINCT {place} AS place, {column} AS known FROM {table}"
            for place, (table, column) in enumerate(columns)
        )
        query = f"""
            SELECT asked, place, known FROM ({known}) JOIN (SELECT DISTINCT unnest(?::VARCHAR[]) AS asked)
            ON derived.folded(known) = derived.folded(asked) ORDER BY known <> asked, place, known"""
        found = defaultdict(list)
        for asked, place, value in self.rows(query, list(texts)):
            table, column = columns[place]
            found[asked].append(Value(table, column, value))
        return dict(found)
