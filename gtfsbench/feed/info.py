"""A summary of a loaded feed."""

import datetime
from collections import Counter
from typing import TypeVar

from duckdb import DuckDBPyConnection

from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.spec import mode_name
from gtfsbench.feed.views.defects import Defect, find_defects
from gtfsbench.record import Record

_Row = TypeVar("_Row", bound=Record)


class Agency(Record):
    agency_id: str | None
    name: str | None
    timezone: str | None


class Service(Record):
    """The dates on which any trip runs. The busiest date's trips are its runs, so frequencies are expanded."""

    first_date: datetime.date
    last_date: datetime.date
    days: int
    busiest_date: datetime.date
    busiest_trips: int
    busiest_repeats: int  # Of those runs, the ones that repeat another.


class DayType(Record):
    """A row of the view `day_types`: a pattern of service, with one of its dates."""

    date: datetime.date
    dates: int
    weekdays: str
    runs: int


class Exceptions(Record):
    """A summary of calendar_dates.txt: the dates that it covers, and how many services it adds and removes."""

    dates: int
    first_date: datetime.date
    last_date: datetime.date
    added: int
    removed: int


class FeedInfo(Record):
    source: str
    fingerprint: str
    agencies: tuple[Agency, ...]
    modes: dict[str, int]  # Routes of each mode, the commonest first.
    counts: dict[str, int]  # Rows of each table that the feed has.
    service: Service | None
    day_types: tuple[DayType, ...]  # Sorted by their share of the feed's runs, largest first.
    exceptions: Exceptions | None
    distance_unit: str | None
    notices: tuple[str, ...]
    defects: tuple[Defect, ...]  # The trips behind each notice that counts trips.


_AGENCIES = "SELECT agency_id, agency_name, agency_timezone FROM agency GROUP BY ALL ORDER BY min(rowid)"
_SERVICE = """
    SELECT min(first_date) OVER (), max(last_date) OVER (), sum(dates) OVER (), first_date, runs, repeats
    FROM day_types ORDER BY runs DESC, first_date LIMIT 1
"""
_DAY_TYPES = "SELECT date, dates, weekdays, runs FROM day_types ORDER BY dates * runs DESC, date"
_EXCEPTIONS = """
    SELECT count(DISTINCT date), min(date), max(date), count_if(exception_type = 1), count_if(exception_type = 2)
    FROM (SELECT DISTINCT service_id, date, exception_type FROM calendar_dates WHERE exception_type IN (1, 2))
    HAVING count(date) > 0
"""


def describe_feed(feed: LoadedFeed, *, measure: bool = True) -> FeedInfo:
    """Describe a feed. `measure` also checks the length and speed of each trip, which takes seconds on a big feed."""
    with feed.connect() as connection:
        types = connection.execute("SELECT route_type, count(DISTINCT route_id) FROM routes GROUP BY ALL").fetchall()
        modes: Counter[str] = Counter()
        for route_type, routes in types:
            modes[mode_name(route_type)] += routes
        defects = find_defects(connection) if measure else []
        return FeedInfo(
            source=feed.source,
            fingerprint=feed.fingerprint,
            agencies=_records(connection, Agency, _AGENCIES),
            modes=dict(sorted(modes.items(), key=lambda item: (-item[1], item[0]))),
            counts=dict(connection.execute("SELECT name, rows FROM meta.files ORDER BY name").fetchall()),
            service=next(iter(_records(connection, Service, _SERVICE)), None),
            day_types=_records(connection, DayType, _DAY_TYPES),
            exceptions=next(iter(_records(connection, Exceptions, _EXCEPTIONS)), None),
            distance_unit=dict(connection.execute("FROM meta.facts").fetchall()).get("distance_unit"),
            notices=(*feed.notices, *(defect.notice for defect in defects if defect.notice not in feed.notices)),
            defects=tuple(defects),
        )


def _records(connection: DuckDBPyConnection, record: type[_Row], query: str) -> tuple[_Row, ...]:
    """Return the rows of a query whose columns are in the order of the record's fields."""
    rows = connection.execute(query).fetchall()
    return tuple(record(**dict(zip(record.model_fields, row, strict=True))) for row in rows)
