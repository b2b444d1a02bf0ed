"""Changes to the timetable: on typical days, and date by date."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from gtfsbench.feed.planning.changes.matching import Route
from gtfsbench.feed.planning.changes.versions import Version, Versions
from gtfsbench.feed.planning.tables import Row, Sheet, query
from gtfsbench.formats.clock import clock_text

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday")
HEADWAYS = ("am_peak_minutes", "midday_minutes", "pm_peak_minutes", "evening_minutes", "longest_wait_minutes")
_TOTALS = "old_runs new_runs runs_change old_service_hours new_service_hours service_hours_change"
_SPAN_AND_HEADWAYS = " ".join(f"old_{name} new_{name}" for name in ("first_departure", "last_arrival", *HEADWAYS))
_RUNS = """
    WITH _dates AS (SELECT unnest({dates}::DATE[]) AS date), _services AS (FROM derived.services_of('_dates'))
    SELECT date, route_id, count(*), sum(hash(run)), coalesce(sum(end_seconds - start_seconds), 0), min(start_seconds),
        max(end_seconds), coalesce(list(run) FILTER (list_contains({compared}::DATE[], date)), [])
    FROM (
        SELECT *, hash(start_seconds, end_seconds, ride, hours) AS run
        FROM derived.runs_of('_services') LEFT JOIN rides USING (trip_id) LEFT JOIN windows USING (trip_id)
        WHERE is_counted
    ) GROUP BY date, route_id"""

Days = Mapping[str, tuple[date, date]]  # the old and the new date of each kind of day


class _Runs(NamedTuple):
    """The runs of one route_id on one date."""

    route_id: str
    runs: int
    signature: int
    seconds: int
    start: int | None
    end: int | None
    hashes: list[int]  # one for each run, on the days that are compared run by run


class _Timetable:
    """One feed's runs on each of its dates."""

    def __init__(self, version: Version, compared: Collection[date]) -> None:
        # For each date with service, a date that has the same services.
        self.calendar = {**version.calendar, **{day: day for day in compared}}
        self._runs: dict[date | None, dict[str, _Runs]] = {day: {} for day in (None, *self.calendar.values())}
        dates, listed = ([str(day) for day in days if day] for days in (self._runs, compared))
        for day, *fields in version.connection.sql(_RUNS.format(dates=dates, compared=listed)).fetchall():
            self._runs[day][fields[0]] = _Runs(*fields)
        self._summary = cache(lambda day: query(version.connection, f"FROM route_summary('{day}')").by("route_id"))

    def of_day(self, day: date | None) -> Collection[_Runs]:
        return self._runs[day].values()

    def of_route(self, day: date | None, route: Route | None) -> list[_Runs]:
        return [self._runs[day][key] for key in route.route_ids if key in self._runs[day]] if route else []

    def headways(self, day: date, parts: list[_Runs]) -> Row:
        """Return a route's headways. They are not known for one that runs under several ids on that day."""
        return self._summary(day).get(parts[0].route_id, {}) if len(parts) == 1 else {}


def service_changes(versions: Versions, days: Days, *, by_date: bool) -> dict[str, Sheet]:
    """Return the tables `days`, `service` and `dates`."""
    old = _Timetable(versions.old, {day for day, _ in days.values()})
    new = _Timetable(versions.new, {day for _, day in days.values()})
    service = list(_changed_routes(versions, old, new, days))
    listed = {row["day_type"] for row in service}
    totals = [
        {"day_type": kind, "old_date": a, "new_date": b} | _figures(old.of_day(a), new.of_day(b))
        for kind, (a, b) in days.items()
        if kind not in WEEKDAYS or kind in listed
    ]
    overlap = versions.old.first_date <= versions.new.last_date and versions.new.first_date <= versions.old.last_date
    dates = _changed_dates(versions, old, new, days) if by_date and overlap else []
    return {
        "days": Sheet.of(f"day_type old_date new_date {_TOTALS}", totals),
        "service": Sheet.of(f"day_type route route_id {_TOTALS} same_runs {_SPAN_AND_HEADWAYS}", service),
        "dates": Sheet.of("change first_date last_date weekdays dates old_runs new_runs runs_change routes", dates),
    }


def _figures(old: Collection[_Runs], new: Collection[_Runs]) -> Row:
    record: Row = {}
    for side, parts in (("old", old), ("new", new)):
        starts = [part.start for part in parts if part.start is not None]
        ends = [part.end for part in parts if part.end is not None]
        record[f"{side}_runs"] = sum(part.runs for part in parts)
        record[f"{side}_service_hours"] = sum(part.seconds for part in parts) / 3600
        record[f"{side}_first_departure"] = clock_text(min(starts)) if starts else None
        record[f"{side}_last_arrival"] = clock_text(max(ends)) if ends else None
    for name in ("runs", "service_hours"):
        record[f"{name}_change"] = record[f"new_{name}"] - record[f"old_{name}"]
    return record


def _changed_routes(versions: Versions, old: _Timetable, new: _Timetable, days: Days) -> Iterator[Row]:
    """Yield each route and kind of day whose runs differ. A single weekday is listed only if it changed differently."""
    on_weekdays = {}
    for kind, (old_day, new_day) in days.items():
        for a, b in versions.route_pairs:
            old_parts, new_parts = old.of_route(old_day, a), new.of_route(new_day, b)
            before, after = (Counter(run for part in parts for run in part.hashes) for parts in (old_parts, new_parts))
            change = (before - after, after - before) if a and b else bool(before or after)
            if kind == "weekday":
                on_weekdays[a, b] = change
            if before != after and not (kind in WEEKDAYS and change == on_weekdays[a, b]) and (route := b or a):
                sides = {"old": old.headways(old_day, old_parts), "new": new.headways(new_day, new_parts)}
                yield {
                    "day_type": kind,
                    "route": route.name,
                    "route_id": route.route_id,
                    "same_runs": (before & after).total(),
                    **_figures(old_parts, new_parts),
                    **{f"{side}_{name}": found.get(name) for side, found in sides.items() for name in HEADWAYS},
                }


class _DayChange(NamedTuple):
    """How one date differs: its runs in each feed, and each changed route with its old and new signature."""

    old_runs: int
    new_runs: int
    routes: tuple[tuple[str, int, int], ...]


def _changed_dates(versions: Versions, old: _Timetable, new: _Timetable, days: Days) -> Iterator[Row]:
    """Yield the stretches of dates whose service differs. Dates that changed as a typical day did make one row."""

    @cache
    def change_between(old_day: date | None, new_day: date | None) -> _DayChange:
        routes = []
        for a, b in versions.route_pairs:
            before = sum(part.signature for part in old.of_route(old_day, a))
            after = sum(part.signature for part in new.of_route(new_day, b))
            if before != after and (route := b or a):
                routes.append((route.name, before, after))
        figures = _figures(old.of_day(old_day), new.of_day(new_day))
        return _DayChange(figures["old_runs"], figures["new_runs"], tuple(routes))

    typical = {change_between(*dates).routes for dates in days.values()}
    changed = defaultdict(list)
    # If the new feed ends before the old one, the dates after its end have lost their service.
    first, last = max(versions.old.first_date, versions.new.first_date), versions.old.last_date
    for day in (first + timedelta(offset) for offset in range((last - first).days + 1)):
        if (change := change_between(old.calendar.get(day), new.calendar.get(day))).routes:
            changed[change].append(day)
    stretches = (
        (stretch, change)
        for change, dates in changed.items()
        for stretch in ([dates] if change.routes in typical else _weekly_stretches(dates))
    )
    for stretch, (old_runs, new_runs, routes) in sorted(stretches):
        kind = "no service" if not new_runs else "new service" if not old_runs else "other runs"
        yield {
            "change": "as on typical days" if routes in typical else kind,
            "first_date": stretch[0],
            "last_date": stretch[-1],
            "weekdays": ", ".join(name for _, name in sorted({(day.weekday(), f"{day:%a}") for day in stretch})),
            "dates": len(stretch),
            "old_runs": old_runs,
            "new_runs": new_runs,
            "runs_change": new_runs - old_runs,
            "routes": "; ".join(name for name, *_ in routes),
        }


def _weekly_stretches(dates: list[date]) -> list[list[date]]:
    """Split sorted dates, so that a stretch is every date of some days of the week from its first date to its last."""
    stretches = [dates[:1]]
    for day in dates[1:]:
        stretch = stretches[-1]
        a_week_before = (day - timedelta(7 + back) for back in range((day - stretch[-1]).days))
        if all((each in stretch[-7:]) == ((day - each).days == 7) for each in a_week_before if each >= stretch[0]):
            stretch.append(day)
        else:
            stretches.append([day])
    return stretches
