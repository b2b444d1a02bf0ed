"""Where things are in a feed: which tables have a column, and which columns have a value."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

from rapidfuzz import fuzz, process, utils

from gtfsbench.feed.loaded import FeedReader, LoadedFeed
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import VIEWS
from gtfsbench.formats.sql import identifier
from gtfsbench.formats.sql import literal as literal
from gtfsbench.grounding.calendar import Calendar
from gtfsbench.grounding.question.gazetteer import LONGEST_NAME, Gazetteer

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
    "trips": ("trip_short_name", "trip_id", "service_id", "shape_id", "block_id", "trip_headsign"),
    "agency": ("agency_id", "agency_name"),
    "fare_attributes": ("fare_id",),
}


class Value(NamedTuple):
    """A value, and where the feed has it."""

    table: str
    column: str
    value: str


class FeedIndex:
    """Look-ups in one feed, outside the sandbox. Each part is built when it is first needed."""

    def __init__(self, feed: LoadedFeed) -> None:
        self.feed = feed
        self._reader = FeedReader(feed)

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Run one of our own queries, never a user's or a model's. Safe to call from any thread."""
        return self._reader.rows(sql, parameters)

    def close(self) -> None:
        """Release the feed's database."""
        self._reader.close()

    @cached_property
    def calendar(self) -> Calendar:
        """The feed's dates."""
        return Calendar(self._reader)

    @cached_property
    def gazetteer(self) -> Gazetteer:
        """The feed's names."""
        return Gazetteer(self._reader, self.tables)

    @cached_property
    def tables(self) -> dict[str, list[str]]:
        """The published columns of each file that has rows, standard files first."""
        files = dict(self.rows("SELECT name, columns FROM meta.files WHERE rows > 0"))
        return {name: files[name] for name in (*TABLES, *sorted(files)) if name in files}

    @cached_property
    def tables_by_column(self) -> dict[str, list[str]]:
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
        return column in (*SHOWS, "mode") or (bool(fields) and all(field.kind == "text" for field in fields))

    def _sources(self, column: str) -> list[tuple[str, str]]:
        names = SHOWS.get(column, (column,))
        return [(identifier(t), identifier(c)) for t, columns in self.tables.items() for c in names if c in columns]

    def has(self, column: str, value: str, *, like: bool = False) -> bool:
        """Whether any table has the value in this column. With `like`, the value is a pattern."""
        sources = [("derived.routes", column)] if column == "mode" else self._sources(column)
        test = "ILIKE" if like else "="
        return any(self.rows(f"SELECT 1 FROM {t} WHERE {c}::VARCHAR {test} ? LIMIT 1", value) for t, c in sources)

    def nearest(self, column: str, value: str, most: int = 3) -> list[str]:
        """The values of `column` that are most like `value`."""
        queries = (
            f"SELECT DISTINCT {c} FROM {t} WHERE length({c}) <= {LONGEST_NAME}" for t, c in self._sources(column)
        )
        known = sorted({each for query in queries for (each,) in self.rows(query)})
        found = process.extract(
            value[:LONGEST_NAME],
            known,
            scorer=fuzz.WRatio,
            processor=utils.default_process,
            limit=most,
            score_cutoff=86,
        )
        return [each for each, *_ in found]

    def find(self, texts: Collection[str], kind: str = "") -> dict[str, list[Value]]:
        """For each of `texts` that is an id or a name, whatever its case and accents, the columns that hold it.

        With a `kind`, such as `route`, only the columns whose names start with it are searched.
        """
        columns = [
            (table, column)
            for table, names in NAMED.items()
            for column in names
            if column in self.tables.get(table, ()) and column.startswith(kind)
        ]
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
