"""Cut a feed to a budget of tokens, and optionally to routes, dates or an area."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.trimming import rows as select
from gtfsbench.feed.trimming.candidates import Area, Dates, TripGroup, find_candidates
from gtfsbench.feed.trimming.order import Contents, ordered_trips
from gtfsbench.feed.trimming.text_tables import FeedText, Row
from gtfsbench.feed.write import file_name, render_file

_BULKY = 0.1  # A set of optional tables that would add more than this share to a trimmed feed is left out.
_ALL_EXTRAS = frozenset(table for tables in select.EXTRAS for table in tables)


@dataclass(frozen=True)
class Trimmed:
    """The files of a trimmed feed, and what was left out of them."""

    files: dict[str, str]  # by file name
    tokens: int  # the sum over the files
    rows: dict[str, int]  # by table
    notices: tuple[str, ...]
    dropped_rows: bool  # whether anything is missing or changed, apart from the tables left out
    left_out: tuple[str, ...]  # tables omitted on purpose: shapes, unknown tables and bulky optional ones
    whole_trips: int  # how many trips the feed had

    @property
    def characters(self) -> int:
        """The size of the files, which is the same for every tokenizer."""
        return sum(map(len, self.files.values()))


class BudgetTooSmall(InputError):
    """Even the smallest trip does not fit. `least` is the budget that it needs."""

    def __init__(self, budget: int, least: int) -> None:
        super().__init__(f"A budget of {budget} tokens cannot hold one whole trip. The least that would do is {least}.")
        self.least = least


def trim_feed(
    feed: LoadedFeed,
    budget: int,
    *,
    count_tokens: Callable[[str], int],
    seed: int = 0,
    routes: Collection[str] = (),
    dates: Dates | None = None,
    area: Area | None = None,
    shapes: bool = False,
    as_published: bool = True,
) -> Trimmed:
    """Return valid GTFS of whole trips, within `budget`. With the same seed, a larger budget keeps all these trips.

    With `as_published`, a feed that fits with all its rows is not made valid: it keeps its faults, and the `shape_id`s
    of shapes that were left out, so that answers about the published feed still hold.
    """
    with feed.connect() as connection:
        source = FeedText(connection)
        trimmer = _Trimmer(source, budget, lru_cache(256)(count_tokens), dates, shapes)
        # Each row takes at least one token, which rules out a big feed without reading it.
        needed = (source.sizes[table] for table in source.tables if table not in _ALL_EXTRAS | trimmer.never)
        may_fit_whole = not (routes or dates or area) and sum(needed) <= budget
        if may_fit_whole and as_published and (trimmed := trimmer.with_extras_that_fit(trimmer.published)):
            return trimmed
        groups = find_candidates(connection, routes, dates, area, trimmer.notices)
        if sum(group.calls * len(group.trips) for group in groups) <= budget:
            trips = {trip for group in groups for trip in group.trips}
            for whole in (True, False) if may_fit_whole and not as_published else (False,):
                if trimmed := trimmer.with_extras_that_fit(partial(trimmer.cut, trips, whole=whole)):
                    return trimmed
        return trimmer.sampled(groups, seed)


class _Trimmer:
    def __init__(
        self, source: FeedText, budget: int, count: Callable[[str], int], dates: Dates | None, shapes: bool
    ) -> None:
        self._source, self._budget, self._count, self._dates = source, budget, count, dates
        self.never = frozenset(() if shapes else ("shapes",))
        self.notices: list[str] = []
        # Station entrances go with pathways, and a feed may have them without that table.
        self._extras = [tables for tables in select.EXTRAS if "pathways" in tables or set(tables) & set(source.tables)]

    def published(self, omitted: frozenset[str]) -> Trimmed:
        return self._result(select.all_rows(self._source, omitted | self.never), omitted, [])

    def cut(self, trips: Collection[str], omitted: frozenset[str], *, whole: bool = False) -> Trimmed:
        """Return valid GTFS of these trips. If they are the `whole` feed, rows that no trip uses stay too."""
        tables = select.trip_rows(self._source, trips, omitted | self.never)
        if not whole:
            select.drop_unused(tables, keep_entrances="pathways" not in omitted)
        if self._dates:
            select.clip_dates(tables, self._dates)
        notices = select.drop_invalid_rows(tables)
        if not whole:
            select.drop_unnamed(tables)
        return self._result({table: rows for table, rows in tables.items() if rows}, omitted, notices)

    def with_extras_that_fit(self, make: Callable[[frozenset[str]], Trimmed]) -> Trimmed | None:
        """Return the feed with as many sets of optional tables as fit, or None if it does not fit without them."""
        best = make(omitted := _ALL_EXTRAS)
        if best.tokens > self._budget:
            return None
        for tables in sorted(self._extras, key=lambda tables: make(_ALL_EXTRAS.difference(tables)).characters):
            if (more := make(omitted.difference(tables))).tokens <= self._budget:
                best, omitted = more, omitted.difference(tables)
        return best

    def sampled(self, groups: list[TripGroup], seed: int) -> Trimmed:
        """Keep as many of the ordered trips as fit: double their number until it is too large, and then bisect.

        The sizes that are tried do not depend on the budget, so a larger budget never ends with fewer trips.
        """
        contents = Contents(self._source, with_shapes=not self.never, with_exceptions=not self._dates)
        order = ordered_trips(groups, contents, seed)
        trips, omitted = [next(order)], _ALL_EXTRAS
        best = self.cut(trips, omitted)
        if best.tokens > self._budget:
            raise BudgetTooSmall(self._budget, best.tokens)
        while more := list(islice(order, fits := len(trips))):
            trips += more
            bulky = self._bulky_extras(trips)
            if (trimmed := self.cut(trips, bulky)).tokens > self._budget:
                break
            best, omitted = trimmed, bulky
        too_many = len(trips)
        while too_many - fits > max(1, fits // 100):
            middle = (fits + too_many) // 2
            if (trimmed := self.cut(trips[:middle], omitted)).tokens <= self._budget:
                best, fits = trimmed, middle
            else:
                too_many = middle
        return best

    def _bulky_extras(self, trips: Collection[str]) -> frozenset[str]:
        """Return the optional tables that would take too much room beside these trips."""
        most = (1 + _BULKY) * self.cut(trips, _ALL_EXTRAS).characters
        small = [each for each in self._extras if self.cut(trips, _ALL_EXTRAS.difference(each)).characters <= most]
        return _ALL_EXTRAS.difference(*small)

    def _result(self, kept: Mapping[str, list[Row]], omitted: frozenset[str], notices: list[str]) -> Trimmed:
        sizes, standard = self._source.sizes, self._source.tables
        rows, files = {table: len(kept[table]) for table in standard if table in kept}, {}
        for table in rows:
            columns = next(iter(kept[table]), self._source.columns[table])
            files[file_name(table)] = render_file(table, columns, (row.values() for row in kept[table]))
        reasons = {
            "as shapes were not asked for": [table for table in self.never if sizes.get(table)],
            "to make room for trips": [table for table in standard if table in omitted and sizes[table]],
            "as they are not in the GTFS reference": [table for table in sizes if table not in standard],
        }
        left_out = tuple(table for tables in reasons.values() for table in tables)
        lost = any(rows.get(table, 0) < size for table, size in sizes.items() if table not in left_out)
        omissions = [
            f"Left out {', '.join(map(file_name, tables))}, {why}." for why, tables in reasons.items() if tables
        ]
        if (trips := rows.get("trips", 0)) < sizes.get("trips", 0):
            omissions.insert(0, f"Kept {trips:,} of {sizes['trips']:,} trips, and the rows that go with them.")
        elif lost:
            omissions.insert(0, "Kept every trip. Left out rows that no trip uses, or whose reference is missing.")
        return Trimmed(
            files=files,
            tokens=sum(map(self._count, files.values())),
            rows=rows,
            notices=(*omissions, *self.notices, *notices),
            dropped_rows=lost or bool(notices or self._dates),
            left_out=left_out,
            whole_trips=sizes.get("trips", 0),
        )
