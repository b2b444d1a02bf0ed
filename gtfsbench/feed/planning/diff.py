"""Find what changed for riders between two feeds, or between two days of one."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from duckdb import DuckDBPyConnection

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.planning.changes.fares import fare_changes
from gtfsbench.feed.planning.changes.matching import MOVED_METRES
from gtfsbench.feed.planning.changes.network import accessibility_changes, route_changes, stop_changes
from gtfsbench.feed.planning.changes.service import WEEKDAYS, Days, service_changes
from gtfsbench.feed.planning.changes.versions import MOST_DAYS, Version, Versions
from gtfsbench.feed.planning.summary import DEFINITIONS, PERIOD_HOURS, definitions_table
from gtfsbench.feed.planning.tables import Sheet, Tables, date_meant, query, typical_dates

CHANGES = ("routes", "service", "dates", "stops", "fares", "accessibility")  # the tables that list only changes
GIVEN = "given"  # the day type of days that the user chose

_CAPTIONS = {
    "days": "Whole service days.",
    "routes": "Routes that run, with the stops where riders may board or alight, at any hour.",
    "service": f"Whole service days. {PERIOD_HOURS}",
    "dates": "Whole service days, each compared with the same date in the other feed.",
    "stops": "Stops where riders may board or alight, at any hour.",
    "fares": "At any hour, unless a row says otherwise.",
    "accessibility": "At any hour.",
}
_DEFINITIONS = {
    "day_type": "The typical day of each kind is compared. A single weekday is listed only where it changed in another "
    "way than the typical weekday did.",
    "route": "Routes are matched by their names and stops, so ids may have been renumbered.",
    "same_runs": "Runs that keep their times at every stop that the route serves in both feeds.",
    "moved_m": f"Metres in a straight line. A shift of up to {MOVED_METRES} m is taken for a correction, and left out.",
    **{name: DEFINITIONS[name] for name in ("runs", "service_hours", "headway", "longest_wait_minutes")},
}
_NEVER_COMPARED = "headsigns, train numbers, stop codes, route colours, vehicle blocks and agency details"
_FILES_NOT_COMPARED = {
    "shapes": "the paths between stops",
    "transfers": "transfer rules",
    "pathways": "the ways through stations",
    "translations": "translations",
    "locations": "on-demand zones",
    "location_groups": "the stops of on-demand groups",
    "booking_rules": "booking rules",
    "timeframes": "the dates of fare periods",
}


def compare_feeds(old: LoadedFeed, new: LoadedFeed, old_day: str | None = None, new_day: str | None = None) -> Tables:
    """Return the tables of the comparison, in the order of the workbook's sheets.

    Without days, the whole feeds are compared. If one day is given, the other is the typical day of the same weekday.
    """
    # A macro reads the current database, so each feed needs a connection of its own.
    with old.connect() as before, new.connect() as after:
        old_date = None if old_day is None else date_meant(before, old_day, old.source)
        new_date = None if new_day is None else date_meant(after, new_day, new.source)
        if given := old_date or new_date:
            name = "weekday" if "weekday" in (old_day, new_day) else f"{given:%A}"
            old_date = old_date or date_meant(before, name, old.source)
            new_date = new_date or date_meant(after, name, new.source)
        days = {GIVEN: (old_date, new_date)} if old_date and new_date else _typical_days(before, after)
        versions = Versions(Version(before, old_date), Version(after, new_date))
        found = {
            **service_changes(versions, days, by_date=not given),
            "routes": route_changes(versions, one_day=bool(given)),
            "stops": stop_changes(versions),
            "fares": fare_changes(versions),
            "accessibility": accessibility_changes(versions),
        }
        left_out = [(text,) for text in _not_compared(versions, found, days)]
    feeds = {"Old feed": old} if old.fingerprint == new.fingerprint else {"Old feed": old, "New feed": new}
    return {
        "about": Sheet(("item", "value"), [("Old feed", Path(old.source).name), ("New feed", Path(new.source).name)]),
        **{name: replace(found[name], caption=caption) for name, caption in _CAPTIONS.items()},
        "not_compared": Sheet(("what",), left_out),
        "definitions": definitions_table(_DEFINITIONS),
        "notices": Sheet(("feed", "notice"), [(side, text) for side, feed in feeds.items() for text in feed.notices]),
    }


def _typical_days(old: DuckDBPyConnection, new: DuckDBPyConnection) -> Days:
    before, after = (typical_dates(each, ("weekday", "saturday", "sunday", *WEEKDAYS)) for each in (old, new))
    if not (days := {kind: (before[kind], day) for kind, day in after.items() if kind in before}):
        raise InputError("The feeds have no kind of day in common, or one has no dates. Give --old-day and --new-day.")
    return days


def _not_compared(versions: Versions, found: Tables, days: Days) -> Iterator[str]:
    old, new = versions.old, versions.new
    if GIVEN in days:
        yield "any other day"
    else:
        gaps: list[tuple[str, date, date]] = []
        for side, this, other in (("old", old, new), ("new", new, old)):
            if this.first_date < other.first_date:
                gaps.append((side, this.first_date, min(this.last_date, other.first_date - timedelta(1))))
        if new.last_date > old.last_date:
            gaps.append(("new", max(new.first_date, old.last_date + timedelta(1)), new.last_date))
        elif new.last_date < old.first_date:
            gaps.append(("old", old.first_date, old.last_date))
        for side, first, last in gaps:
            yield f"single dates from {first} to {last}, which only the {side} feed covers"
        if (old.last_date - old.first_date).days + 1 == MOST_DAYS:
            yield f"dates after {old.last_date}"
    published = "SELECT name FROM meta.files WHERE rows > 0"
    files = {name for version in (old, new) for (name,) in query(version.connection, published).rows}
    if files & {"fare_rules", "fare_leg_rules"} and (found["routes"].rows or found["stops"].rows):
        yield "fares that came or went with a route or a zone"
    yield from (words for name, words in _FILES_NOT_COMPARED.items() if name in files)
    yield _NEVER_COMPARED
