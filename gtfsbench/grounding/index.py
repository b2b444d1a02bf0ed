"""Look up which tables of a feed have a column, and which columns have a value."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from rapidfuzz import process, utils

from gtfsbench.feed.loaded import FeedReader, LoadedFeed
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import VIEWS
from gtfsbench.formats.sql import identifier
from gtfsbench.grounding.calendar import Calendar
from gtfsbench.grounding.question.gazetteer import LONGEST_NAME, Gazetteer

# The columns of the views that show another column's values.
_SHOWS = {
    "place_id": ("stop_id",),
    "place_name": ("stop_name",),
    "headsign": ("trip_headsign", "stop_headsign"),
}
# What a question may name, by table, likeliest first: "route 7" is the 7 that riders see.
_NAMED = {
    "routes": ("route_short_name", "route_long_name", "route_id"),
    "stops": ("stop_name", "stop_id", "stop_code", "zone_id"),
    "trips": ("trip_short_name", "trip_id", "service_id", "shape_id", "block_id", "trip_headsign"),
    "agency": ("agency_id", "agency_name"),
    "fare_attributes": ("fare_id",),
}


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
        tables = defaultdict(list)
        for table, columns in self.tables.items():
            fields = TABLES[table].fields if table in TABLES else {}
            for column in filter(None, (*columns, *(fields[c].seconds_column for c in columns if c in fields))):
                tables[column].append(table)
        for view in VIEWS:
            for column in view.columns.split(", "):
                tables[column].append(view.name)
        return dict(tables)

    def is_text(self, column: str) -> bool:
        """Tell whether a column holds ids or names, and not numbers, dates or times."""
        fields = [table.fields[column] for table in TABLES.values() if column in table.fields]
        return column in _SHOWS or (bool(fields) and all(field.kind == "text" for field in fields))

    def _sources(self, column: str) -> list[tuple[str, str]]:
        return [(t, c) for t, columns in self.tables.items() for c in _SHOWS.get(column, (column,)) if c in columns]

    def has(self, column: str, value: str, *, like: bool = False) -> bool:
        """Tell whether any table has the value in this column. With `like`, the value is a pattern."""
        query = f"SELECT 1 FROM {{}} WHERE {{}}::VARCHAR {'ILIKE' if like else '='} ? LIMIT 1"
        return any(self.rows(query.format(*map(identifier, source)), value) for source in self._sources(column))

    def nearest(self, column: str, value: str) -> list[str]:
        """Return the values most like this one. A model reads them, so the user's own tables are never searched."""
        sources = [(table, name) for table, name in self._sources(column) if table in TABLES]
        queries = (f"SELECT DISTINCT {c} FROM {t} WHERE length({c}) <= {LONGEST_NAME}" for t, c in sources)
        known = sorted({each for query in queries for (each,) in self.rows(query)})
        found = process.extract(value[:LONGEST_NAME], known, processor=utils.default_process, limit=3, score_cutoff=86)
        return [each for each, *_ in found]

    def find(self, text: str, kind: str = "") -> list[tuple[str, str, str]]:
        """Return each table, column and value that is this id or name, whatever its case and accents.

        With a `kind`, such as `route`, only the columns whose names start with it are searched.
        """
        columns = [(t, c) for t in _NAMED for c in _NAMED[t] if c in self.tables.get(t, ()) and c.startswith(kind)]
        known = " UNION ALL ".join(
            f"SELECT DISTINCT {n} AS n, {c} AS known FROM {t}" for n, (t, c) in enumerate(columns)
        )
        query = f"FROM ({known}) WHERE derived.folded(known) = derived.folded($1) ORDER BY known <> $1, n, known"
        return [(*columns[n], value) for n, value in self.rows(query, text)] if columns else []
