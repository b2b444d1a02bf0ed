"""The views in slow, plain Python, from the GTFS reference and docs/views.md. It shares no code with the product."""

import csv
import math
from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from itertools import accumulate, pairwise
from types import SimpleNamespace as Row
from zoneinfo import ZoneInfo

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
RADIUS = 6371008.8


def seconds(text):
    return text and sum(int(part) * unit for part, unit in zip(text.split(":"), (3600, 60, 1), strict=False))


def clock(count):
    return None if count is None else f"{count // 3600:02}:{count // 60 % 60:02}:{count % 60:02}"


def metres(a, b):
    """By the chord between two points of latitude and longitude."""
    ends = [(math.radians(lat), math.radians(lon)) for lat, lon in (a, b)]
    points = [(math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)) for lat, lon in ends]
    return 2 * RADIUS * math.asin(math.dist(*points) / 2)


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def day_start(day, zone):
    """Noon less 12 hours, as Unix time."""
    return int(datetime.combine(day, time(12), ZoneInfo(zone)).timestamp()) - 43200


def on_the_clock(day, count, zone):
    """The Unix time at which clocks show this many seconds after the day's midnight."""
    return int((datetime.combine(day, time(), ZoneInfo(zone)) + timedelta(seconds=count)).timestamp())


def clock_at(instant, zone):
    return instant and datetime.fromtimestamp(instant, UTC).astimezone(ZoneInfo(zone)).replace(tzinfo=None)


def plus(count, shift):
    return None if count is None else count + shift


class PlainFeed:
    """Rows carry the names of the views' columns. `kilometres` is taken to be the feed's unit of distance."""

    def __init__(self, folder):
        self._folder = folder
        self.stops = {stop.stop_id: stop for stop in self.table("stops")}
        for stop in self.stops.values():
            place = self.stops[stop.parent_station or stop.stop_id]
            stop.place_id, stop.place_name, stop.zone = place.stop_id, place.stop_name, place.stop_timezone
            stop.location_type = int(stop.location_type or 0)
            position = (float(stop.stop_lat), float(stop.stop_lon))
            stop.position = position if any(position) else None
            stop.stop_lat, stop.stop_lon = stop.position or (None, None)
        points = sorted(self.table("shapes"), key=lambda point: int(point.shape_pt_sequence))
        self.shapes = grouped(points, lambda point: point.shape_id)
        self.service_dates = self._service_dates()
        self.trips = self._trips()
        self.calls = [call for trip in self.trips for call in trip.calls]
        self.runs = self._runs()
        self.departures = list(self._departures())

    def table(self, name):
        with (self._folder / f"{name}.txt").open() as file:
            return [Row(**{key: value or None for key, value in row.items()}) for row in csv.DictReader(file)]

    def _service_dates(self):
        found = set()
        for row in self.table("calendar"):
            day = date.fromisoformat(row.start_date)
            while day <= date.fromisoformat(row.end_date):
                if getattr(row, WEEKDAYS[day.weekday()]) == "1":
                    found.add((row.service_id, day))
                day += timedelta(1)
        for row in self.table("calendar_dates"):
            (found.add if row.exception_type == "1" else found.discard)((row.service_id, date.fromisoformat(row.date)))
        return [Row(service_id=service, date=day) for service, day in sorted(found)]

    def _trips(self):
        zones = {agency.agency_id: agency.agency_timezone for agency in self.table("agency")}
        route_zones = {route.route_id: zones[route.agency_id] for route in self.table("routes")}
        calls = grouped(sorted(self.table("stop_times"), key=lambda c: int(c.stop_sequence)), lambda c: c.trip_id)
        periods = grouped(self.table("frequencies"), lambda period: period.trip_id)
        trips = sorted(self.table("trips"), key=lambda trip: trip.trip_id)
        for trip in trips:
            trip.zone, trip.direction_id = route_zones[trip.route_id], trip.direction_id and int(trip.direction_id)
            trip.calls = self._repaired(calls[trip.trip_id])
            trip.stop_ids, trip.call_count = [call.stop_id for call in trip.calls], len(trip.calls)
            trip.is_loop = trip.calls[0].place_id == trip.calls[-1].place_id
            timed = [call for call in trip.calls if call.arrival_time]
            trip.start, end = timed[0].departure_seconds, timed[-1].arrival_seconds
            trip.end, trip.duration_seconds = (end, end - trip.start) if end >= trip.start else (None, None)
            trip.measured_by, trip.along = self._measure(trip)
            trip.distance_km = trip.measured_by and trip.along[-1] / 1000
            has_speed = trip.distance_km and trip.duration_seconds and timed == trip.calls
            trip.speed_kmh = 3600 * trip.distance_km / trip.duration_seconds if has_speed else None
            trip.is_frequency_based = trip.trip_id in periods
            trip.shifts = [
                start - trip.start
                for period in periods.get(trip.trip_id, ())
                for start in range(seconds(period.start_time), seconds(period.end_time), int(period.headway_secs))
            ] or [0]
        return trips

    def _repaired(self, calls):
        latest, days = 0, 0
        for at, call in enumerate(calls):
            stop = self.stops[call.stop_id]
            call.stop_sequence, call.place_id, call.position = int(call.stop_sequence), stop.place_id, stop.position
            call.units = call.shape_dist_traveled and float(call.shape_dist_traveled)
            call.pickup_code, call.drop_off_code = int(call.pickup_type or 0), int(call.drop_off_type or 0)
            call.is_estimated = call.arrival_time is None and 0 < at < len(calls) - 1
            for name in ("arrival", "departure"):
                if (count := seconds(getattr(call, f"{name}_time"))) is not None:
                    days += latest - count > 43200
                    latest = count
                setattr(call, f"{name}_seconds", plus(count, 86400 * days))
        for before, call, after in zip([None, *calls], calls, [*calls[1:], None], strict=False):
            call.previous_place_id = before and before.place_id
            call.next_place_id = after and after.place_id
            call.can_board = call.next_place_id not in (None, call.place_id) and call.pickup_code != 1
            call.can_alight = before is not None and before.place_id != call.place_id and call.drop_off_code != 1
        for a, b in pairwise(at for at, call in enumerate(calls) if call.arrival_time):
            for at in range(a + 1, b):
                span = calls[b].arrival_seconds - calls[a].departure_seconds
                estimate = math.floor(calls[a].departure_seconds + span * _share(calls[a : b + 1], at - a) + 0.5)
                calls[at].arrival_seconds = calls[at].departure_seconds = estimate
        for call in calls:
            call.arrival_time, call.departure_time = clock(call.arrival_seconds), clock(call.departure_seconds)
        return calls

    def _measure(self, trip):
        """Return how a trip is measured, and the metres to each of its calls."""
        calls = trip.calls
        straight = _running_total(calls, metres)
        published = None
        if calls[0].units is not None:
            unit = 1 if max(call.units for call in calls) > 100 else 1000
            restarts = [(a, b) for a, b in pairwise(calls) if b.units < a.units]
            if all(a.position and b.position for a, b in restarts):
                steps = (
                    metres(a.position, b.position) if b.units < a.units else unit * (b.units - a.units)
                    for a, b in pairwise(calls)
                )
                published = list(accumulate(steps, initial=0))
            if unit == 1000 and not restarts:
                return "shape_dist_traveled", published
        has_ends = calls[0].position and calls[-1].position
        if has_ends and trip.shape_id:
            shape = [(float(point.shape_pt_lat), float(point.shape_pt_lon)) for point in self.shapes[trip.shape_id]]
            return "shape", _running_total(calls, lambda a, b: abs(_along(shape, a) - _along(shape, b)))
        if published:
            return "shape_dist_traveled", published
        return ("straight lines", straight) if has_ends else (None, [None] * len(calls))

    def _runs(self):
        runs = []
        for day, services in grouped(self.service_dates, lambda row: row.date).items():
            outlines = defaultdict(list)
            running = [trip for trip in self.trips if trip.service_id in {row.service_id for row in services}]
            for trip in sorted(running, key=lambda trip: trip.block_id is None):
                for shift in trip.shifts:
                    run = Row(**vars(trip), date=day, shift=shift, trip=trip)
                    run.start_seconds, run.end_seconds = trip.start + shift, plus(trip.end, shift)
                    run.times = [plus(call.departure_seconds, shift) for call in trip.calls]
                    ends = (trip.stop_ids[0], trip.stop_ids[-1], run.start_seconds, run.end_seconds)
                    run.outline = (day, trip.route_id, *ends)
                    run.is_boardable = any(call.can_board for call in trip.calls)
                    alike = [other for other in outlines[run.outline] if run.is_boardable and _is_alike(run, other)]
                    run.is_repeat = bool(alike)
                    run.is_duplicate = any(o.times == run.times and run.block_id in (None, o.block_id) for o in alike)
                    run.is_counted = run.is_boardable and not run.is_duplicate
                    outlines[run.outline] += [run] * run.is_boardable
                    runs.append(run)
        return runs

    def _departures(self):
        for run in self.runs:
            for call, count in zip(run.calls, run.times, strict=True):
                if call.can_board and count is not None:
                    instant, zone = day_start(run.date, run.zone) + count, self.stops[call.stop_id].zone or run.zone
                    row = Row(**vars(run) | vars(call), instant=instant, stop_zone=zone)
                    row.departure_seconds, row.departure_time = count, clock(count)
                    row.wall_clock, row.local_clock = clock_at(instant, run.zone), clock_at(instant, zone)
                    yield row


def _is_alike(run, other):
    return run.stop_ids == other.stop_ids and all(
        a == b or abs(a - b) <= 120 for a, b in zip(run.times, other.times, strict=True)
    )


def _share(calls, at):
    """How far one of these calls lies from the first towards the last."""
    first, here, last = calls[0].units, calls[at].units, calls[-1].units
    if here is not None and first <= here <= last and first < last:
        return (here - first) / (last - first)
    if all(call.position for call in calls):
        totals = _running_total(calls, metres)
        return totals[at] / totals[-1]
    return at / (len(calls) - 1)


def _running_total(calls, distance):
    """Add up the distances between the calls that have a position. The others get None."""
    steps = (distance(a, b) for a, b in pairwise(call.position for call in calls if call.position))
    totals = accumulate(steps, initial=0)
    return [next(totals) if call.position else None for call in calls]


def _along(shape, stop):
    """The metres along a shape to its point nearest the stop, in a flat map around the stop."""
    flat = [complex((lon - stop[1]) * math.cos(math.radians(stop[0])), lat - stop[0]) for lat, lon in shape]
    lengths = [metres(a, b) for a, b in pairwise(shape)]
    choices = []
    for at, (a, b) in enumerate(pairwise(flat)):
        share = min(1, max(0, (-a / (b - a)).real))
        choices.append((abs(a + share * (b - a)), sum(lengths[:at]) + share * lengths[at]))
    return min(choices)[1]
