"""Look up which dates a feed covers, which are typical, and what time it is there."""

from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import duckdb

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import FeedReader

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Calendar:
    """The dates of one feed."""

    def __init__(self, reader: FeedReader) -> None:
        self._reader = reader
        self._typical: dict[str, date | None] = {}
        self.first, self.last = reader.rows("SELECT first_date, last_date FROM derived.service_span", [])[0]
        self._zone: str = reader.rows("SELECT coalesce(any_value(agency_timezone), '') FROM agency", [])[0][0]

    @cached_property
    def country(self) -> str | None:
        """The two-letter code of the country that has the agency's time zone."""
        from babel.core import get_global

        zone = get_global("zone_aliases").get(self._zone, self._zone)
        countries = get_global("zone_territories")
        return countries.get(self._zone) or countries.get(zone)

    def covers(self, day: date) -> bool:
        """Tell whether a date is in the calendar's range. It may still have no service."""
        return self.overlaps(day, day)

    def overlaps(self, first: date, last: date) -> bool:
        """Tell whether any date of a period is in the calendar's range."""
        return self.first is not None and self.last is not None and self.first <= last and first <= self.last

    def span(self) -> str:
        """Return the range, in words."""
        return f"{self.first} to {self.last}" if self.first else "no dates"

    def now(self) -> datetime:
        """Return the time on the agency's clock, which need not be the user's."""
        return self.on_clock(datetime.now(UTC)).replace(second=0, microsecond=0)

    def on_clock(self, moment: datetime) -> datetime:
        """Return a moment as the agency's clock shows it. One without a zone is on that clock already."""
        if moment.tzinfo is None:
            return moment
        with suppress(KeyError, ValueError, OSError):
            return moment.astimezone(ZoneInfo(self._zone)).replace(tzinfo=None)
        return moment.astimezone().replace(tzinfo=None)

    def differs_from(self, zone: str) -> bool:
        """Tell whether a time zone's clock differs from the agency's, in winter or in summer."""
        with suppress(KeyError, ValueError, OSError):
            moments = (datetime(self.now().year, month, 15, tzinfo=ZoneInfo(zone)) for month in (1, 7))
            return any(self.on_clock(each) != each.replace(tzinfo=None) for each in moments)
        return False

    def typical(self, kind: str) -> date | None:
        """Return what `typical_day` gives for `weekday` or a day's name, or None where it gives no date."""
        if kind not in self._typical:
            try:
                self._typical[kind] = self._reader.rows("SELECT typical_day(?)", [kind])[0][0]
            except duckdb.InvalidInputException:
                return None
        return self._typical[kind]

    def services(self, day: date) -> frozenset[str]:
        """Return the ids of the services that run on a date."""
        rows = self._reader.rows("SELECT service_id FROM service_dates WHERE date = ?", [day])
        return frozenset(key for (key,) in rows)


def read_moment(text: str) -> datetime:
    """Read the value of `--now`."""
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"--now takes a date and time such as 2026-03-10T08:00, and not '{text}'.") from None
