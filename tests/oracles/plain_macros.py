"""The summaries and macros in slow, plain Python, on a `PlainFeed`. Each returns its rows as dicts."""

from collections import Counter, defaultdict
from itertools import pairwise
from statistics import mean, median

from plain_feed import clock, clock_at, day_start, grouped, metres, on_the_clock, plus, seconds

PERIODS = {"am_peak": (6, 9), "midday": (9, 15), "pm_peak": (15, 19), "evening": (19, 24)}


def pick(row, columns):
    return {column: getattr(row, column) for column in columns.split()}


def known(function, values):
    """Aggregate the values that are not None, as SQL does."""
    values = [value for value in values if value is not None]
    return function(values) if values else None


def runs_on(feed, day):
    return [run for run in feed.runs if run.date == day]


def counted_runs(feed, day):
    return [run for run in runs_on(feed, day) if run.is_counted]


def _headway(minutes, opens, closes):
    """The mean gap between these times, if they cover the hours."""
    gaps = [b - a for a, b in pairwise(minutes)]
    if not gaps or max(gaps) > max(120, (closes - opens) / 2):
        return None
    uncovered = max(*gaps, minutes[0] - opens + closes - minutes[-1])
    return mean(gaps) if uncovered <= max(2 * mean(gaps), 45, (closes - opens) / 4) else None


def day_types(feed):
    def pattern(day):
        runs = runs_on(feed, day)
        return frozenset(Counter((run.outline[1:], *run.stop_ids, *run.times) for run in runs).items())

    return list(grouped(sorted({run.date for run in feed.runs}), pattern).values())


def _edge(departure, day, time):
    return time and on_the_clock(day, seconds(time), departure.stop_zone)


def _is_within(departure, day, opens, closes):
    if not opens and not closes:
        return departure.date == day
    if departure.instant < _edge(departure, day, opens or "00:00"):
        return False
    return departure.instant < _edge(departure, day, closes or "24:00") or (not closes and departure.date == day)


def _leaving(feed, day, opens, closes):
    rows = [row for row in feed.departures if not row.is_repeat and _is_within(row, day, opens, closes)]
    return sorted(rows, key=lambda row: row.instant)


def _waits(rows, day, opens, closes):
    gaps = [(b.instant - a.instant) / 60 for a, b in pairwise(rows)]
    first = opens and min(row.instant - _edge(row, day, opens) for row in rows) / 60
    last = closes and min(_edge(row, day, closes) - row.instant for row in rows) / 60
    longest = known(max, [first, *gaps, last])
    headway = known(mean, gaps)
    if opens and closes:
        edges = (_edge(rows[0], day, time) / 60 for time in (opens, closes))
        headway = _headway([row.instant / 60 for row in rows], *edges)
    return gaps, {"departures": len(rows), "mean_minutes": headway, "longest_wait_minutes": longest}


def departures_at(feed, place, day, opens, closes):
    rows = [row for row in _leaving(feed, day, opens, closes) if place in (row.stop_id, row.place_id)]
    return [pick(row, "date trip_id stop_id departure_time local_clock") for row in rows]


def stop_frequency(feed, day, opens, closes):
    """For a road that runs north, along which stops are numbered."""
    for stop, rows in grouped(_leaving(feed, day, opens, closes), lambda row: row.stop_id).items():
        sides = defaultdict(list)
        for same in grouped(rows, lambda row: row.route_id).values():
            north = [row.next_place_id.replace("S", "3") > stop[0] for row in same]
            is_spur = len(set(north)) == 1 and {row.direction_id for row in same} == {0, 1}
            for row, side in zip(same, north, strict=True):
                sides[side != (is_spur and row.direction_id == 1)].append(row)
        ways = [sorted(way, key=lambda row: row.instant) for way in sides.values()]
        waits = [_waits(way, day, opens, closes)[1]["longest_wait_minutes"] for way in ways]
        yield {
            "stop_id": stop,
            "route_ids": sorted({row.route_id for row in rows}),
            "departures": len(rows),
            "longest_wait_minutes": known(max, waits),
            "better_wait_minutes": known(min, waits),
        }


def _first_passes(feed, day, opens, closes):
    """By route, direction and place: when each run first leaves it, on the day or within the hours."""
    rows = {id(row): row for row in (*_leaving(feed, day, None, None), *_leaving(feed, day, opens, closes))}.values()
    ways = grouped(
        sorted(rows, key=lambda row: row.instant),
        lambda row: (
            row.route_id,
            row.direction_id,
            row.place_id,
            None if row.direction_id in (0, 1) else row.next_place_id,
        ),
    )
    return {way: [same[0] for same in grouped(rows, lambda row: row.outline).values()] for way, rows in ways.items()}


def _at_busiest_places(passes):
    def rank(way):
        return -len(passes[way]), min(row.stop_sequence for row in passes[way]), way[2:]

    rivals = grouped(
        [(way, None if way[3] is None else row.calls[-1].place_id) for way, rows in passes.items() for row in rows],
        lambda item: (item[0][:2], item[1]),
    )
    return {way: passes[way] for way in {min((way for way, _ in items), key=rank) for items in rivals.values()}}


def _headways(passes, day, opens, closes):
    for way, passing in passes.items():
        if rows := [row for row in passing if _is_within(row, day, opens, closes)]:
            gaps, waits = _waits(rows, day, opens, closes)
            yield {
                **dict(zip(("route_id", "direction_id", "place_id", "next_place_id"), way, strict=True)),
                **{f"{each.__name__}_minutes": known(each, gaps) for each in (min, max)},
                "median_minutes": waits["mean_minutes"] and median(gaps),
                **waits,
            }


def headways(feed, place, day, opens, closes):
    passes = {way: rows for way, rows in _first_passes(feed, day, opens, closes).items() if way[2] == place}
    return list(_headways(passes, day, opens, closes))


def route_headways(feed, day, opens, closes):
    return list(_headways(_at_busiest_places(_first_passes(feed, day, opens, closes)), day, opens, closes))


def _shortest_ride(trip, origin, destination):
    def length(ride):
        a, b = ride
        return b.arrival_seconds - a.departure_seconds if b.arrival_seconds >= (a.departure_seconds or 1e9) else None

    rides = [
        (a, b)
        for a in trip.calls
        for b in trip.calls
        if a.can_board
        and b.can_alight
        and a.stop_sequence < b.stop_sequence
        and b.arrival_seconds >= (a.departure_seconds or 0)
        and (a.place_id, b.place_id) == (origin, destination)
    ]
    rides.sort(
        key=lambda ride: (length(ride) is None, length(ride) or 0, ride[1].stop_sequence, -ride[0].stop_sequence)
    )
    return (*rides[0], length(rides[0])) if rides else None


def direct_trips(feed, origin, destination, day):
    for run in runs_on(feed, day):
        if not run.is_repeat and (ride := _shortest_ride(run, origin, destination)):
            a, b, length = ride
            arrives = day_start(day, run.zone) + b.arrival_seconds + run.shift
            yield {
                "trip_id": run.trip_id,
                "departure_time": clock(plus(a.departure_seconds, run.shift)),
                "local_arrival": clock_at(arrives, feed.stops[b.stop_id].zone or run.zone),
                "minutes": length and length / 60,
            }


def fares_between(feed, origin, destination):
    rules = grouped(feed.table("fare_rules"), lambda rule: rule.fare_id)
    zones = feed.stops[origin].zone_id, feed.stops[destination].zone_id
    routes = {trip.route_id for trip in feed.trips if _shortest_ride(trip, origin, destination)}
    return [
        {"route_id": route, "fare_id": fare.fare_id, "price": float(fare.price), "has_no_rule": not rules[fare.fare_id]}
        for route in routes
        for fare in feed.table("fare_attributes")
        if not rules[fare.fare_id]
        or any(
            rule.route_id in (None, route)
            and rule.origin_id in (None, zones[0])
            and rule.destination_id in (None, zones[1])
            for rule in rules[fare.fare_id]
        )
    ]


def stops_near(feed, point, reach):
    stops = [stop for stop in feed.stops.values() if stop.position and stop.location_type == 0]
    found = [{"stop_id": stop.stop_id, "distance_m": metres(point, stop.position)} for stop in stops]
    return [row for row in found if row["distance_m"] <= reach]


def blocks(feed, day):
    return [
        {
            "block_id": block,
            "runs": len(runs),
            "start_seconds": known(min, (run.start_seconds for run in runs)),
            "end_seconds": known(max, (run.end_seconds for run in runs)),
            "running_seconds": known(sum, (run.duration_seconds for run in runs)),
        }
        for block, runs in grouped(counted_runs(feed, day), lambda run: run.block_id).items()
        if block
    ]


def _most_at_once(spans):
    return known(max, (sum(start <= moment < end for start, end in spans) for moment, _ in spans))


def peak_vehicles(feed, routes, day, opens, closes):
    """For routes of one time zone."""
    moving, held = [], []
    runs = [run for run in feed.runs if run.is_counted and run.route_id in routes and run.duration_seconds is not None]
    runs = [run for run in runs if closes or run.date == day or (opens and run.date < day)]
    runs.sort(key=lambda run: (run.start_seconds, run.end_seconds))
    for (date, block), chain in grouped(runs, lambda run: (run.date, run.block_id)).items():
        for run, following in zip(chain, [*chain[1:], None], strict=True):
            layover = following.start_seconds - run.end_seconds if block and following else 0
            start, end = (day_start(date, run.zone) + count for count in (run.start_seconds, run.end_seconds))
            if opens or closes:
                start = max(start, on_the_clock(day, seconds(opens or "00:00"), run.zone))
            if not closes or start < on_the_clock(day, seconds(closes), run.zone):
                moving.append((start, end))
                held.append((start, end + layover * (0 <= layover <= 3600)))
    return _most_at_once(moving), _most_at_once(held)


def _variants(feed):
    """By route and direction, the trips of each sequence of stops, the commonest first."""
    return {
        way: sorted(grouped(trips, lambda trip: tuple(trip.stop_ids)).values(), key=lambda same: -len(same))
        for way, trips in grouped(feed.trips, lambda trip: (trip.route_id, trip.direction_id)).items()
    }


def route_stops(feed):
    for (route, direction), variants in _variants(feed).items():
        served = Counter(stop for trips in variants for trip in trips for stop in set(trip.stop_ids))
        usual = variants[0][0].stop_ids
        for position, stop in [*enumerate(usual, 1), *((None, stop) for stop in served if stop not in usual)]:
            yield {
                "route_id": route,
                "direction_id": direction,
                "position": position,
                "stop_id": stop,
                "trips": served[stop],
            }


def route_shapes(feed):
    for route, shape in {(trip.route_id, trip.shape_id) for trip in feed.trips if trip.shape_id}:
        for point in feed.shapes[shape]:
            sequence, lon = int(point.shape_pt_sequence), float(point.shape_pt_lon)
            yield {"route_id": route, "shape_id": shape, "shape_pt_sequence": sequence, "shape_pt_lon": lon}


def _typical_runs(feed, trips, typical_days):
    counts = {kind: Counter(run.trip_id for run in counted_runs(feed, day)) for kind, day in typical_days.items()}
    return {f"{kind}_runs": sum(count[trip.trip_id] for trip in trips) for kind, count in counts.items()}


def patterns(feed, typical_days):
    for variants in _variants(feed).values():
        for variant, trips in enumerate(variants, 1):
            yield {
                **pick(trips[0], "route_id direction_id stop_ids"),
                **_typical_runs(feed, trips, typical_days),
                "variant": variant,
                "trips": len(trips),
                "distance_km": known(median, (trip.distance_km for trip in trips)),
                "mean_minutes": known(mean, (trip.duration_seconds and trip.duration_seconds / 60 for trip in trips)),
            }


def segments(feed, typical_days):
    def length(trip, at):
        if None not in trip.along[at : at + 2]:
            return trip.along[at + 1] - trip.along[at]
        ends = [call.position for call in trip.calls[at : at + 2]]
        return metres(*ends) if all(ends) else None

    def duration(trip, at):
        leaves, arrives = trip.calls[at].departure_seconds, trip.calls[at + 1].arrival_seconds
        return arrives - leaves if leaves is not None and arrives >= leaves else None

    steps = [(trip, at) for trip in feed.trips for at in range(trip.call_count - 1)]
    for (a, b), same in grouped(steps, lambda step: tuple(step[0].stop_ids[step[1] :][:2])).items():
        if a != b:
            yield {
                "from_stop_id": a,
                "to_stop_id": b,
                "trips": len(same),
                **_typical_runs(feed, [trip for trip, _ in same], typical_days),
                "distance_m": known(median, (length(*step) for step in same)),
                "mean_seconds": known(mean, (duration(*step) for step in same)),
            }


def route_summary(feed, day):
    passes = _at_busiest_places(_first_passes(feed, day, None, None))
    for route, listed in grouped(runs_on(feed, day), lambda run: run.route_id).items():
        runs = [run for run in listed if run.is_counted]
        ways = [[row.departure_seconds / 60 for row in rows] for way, rows in passes.items() if way[0] == route]

        def within(first_hour, end_hour, ways=ways):
            return [[at for at in minutes if 60 * first_hour <= at < 60 * end_hour] for minutes in ways]

        def headway(first_hour, end_hour):
            each = [_headway(way, 60 * first_hour, 60 * end_hour) for way in within(first_hour, end_hour) if way]
            return None if None in each else known(max, each)

        timed, paced = [run for run in runs if run.duration_seconds], [run for run in runs if run.speed_kmh]
        yield {
            "route_id": route,
            "runs": len(runs),
            "repeats": sum(run.is_duplicate for run in listed),
            "empty_runs": sum(not run.is_boardable for run in listed),
            "unmeasured_runs": sum(None in (run.distance_km, run.duration_seconds) for run in runs),
            "first_departure": clock(known(min, (run.start_seconds for run in runs))),
            "last_departure": clock(known(max, (run.start_seconds for run in runs))),
            "last_arrival": clock(known(max, (run.end_seconds for run in runs))),
            "service_hours": known(sum, (run.duration_seconds / 3600 for run in timed)),
            "service_km": known(sum, (run.distance_km for run in runs)),
            "speed_kmh": 3600 * sum(run.distance_km for run in paced) / sum(run.duration_seconds for run in paced),
            "peak_vehicles": _most_at_once([(run.start_seconds, run.end_seconds) for run in timed]),
            **{f"{name}_minutes": headway(*hours) for name, hours in PERIODS.items()},
            "longest_wait_minutes": known(
                max, (b - a for way in within(7, 19) for a, b in pairwise([420, *way, 1140]))
            ),
        }


def route_totals(feed, first, last):
    for route, listed in grouped([run for run in feed.runs if first <= run.date <= last], lambda r: r.route_id).items():
        runs = [run for run in listed if run.is_counted]
        yield {
            "route_id": route,
            "runs": len(runs),
            "repeats": sum(run.is_duplicate for run in listed),
            "empty_runs": sum(not run.is_boardable for run in listed),
            "service_hours": sum(run.duration_seconds or 0 for run in runs) / 3600,
            "service_km": known(sum, (run.distance_km for run in runs)),
        }
