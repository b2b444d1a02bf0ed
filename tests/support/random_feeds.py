"""Random small feeds, each with every kind of defect that the views deal with."""

import csv
import random
from datetime import date, timedelta
from itertools import accumulate, pairwise

from plain_feed import WEEKDAYS, clock, metres, seconds

# Chicago's clocks change on the second Sunday after each of these Mondays.
FIRST_DAYS = (date(2024, 2, 26), date(2024, 10, 21))
KINDS = (
    *("plain", "blank", "wrapped", "night", "backward", "out and back", "frequency", "copy", "edited copy"),
    *("detour", "shunt", "no pickup", "no first time", "early", "copy of a run", "empty"),
)
STOPS = 7


def write_random_feed(seed, folder):
    rng = random.Random(seed)
    first_day = FIRST_DAYS[seed % 2]
    # A winding road. Stop n lies beside the middle of its line 2n.
    road = [(41 + 0.006 * n, -88 + rng.uniform(-0.002, 0.002)) for n in range(2 * STOPS + 2)]
    lengths = [metres(*ends) for ends in pairwise(road)]
    kilometres = [(sum(lengths[: 2 * n]) + lengths[2 * n] / 2) / 1000 for n in range(STOPS)]
    tables = {
        "agency": [
            {"agency_id": name, "agency_name": name, "agency_url": "https://example.org", "agency_timezone": zone}
            for name, zone in (("a", "America/Chicago"), ("b", rng.choice(["America/Chicago", "America/Denver"])))
        ],
        "routes": [
            {"route_id": name, "route_short_name": f"Line {name}", "agency_id": agency, "route_type": mode}
            for name, agency, mode in (("r", "a", 3), ("q", "a", 700), ("p", "b", 2))
        ],
        "stops": _stops(rng, road),
        "shapes": [
            {"shape_id": name, "shape_pt_lat": lat, "shape_pt_lon": lon, "shape_pt_sequence": 5 * at}
            for name, points in (("north", road), ("south", road[::-1]))
            for at, (lat, lon) in enumerate(points)
        ],
        **_calendar(rng, first_day),
        **_fares(rng),
        **{name: [] for name in ("trips", "stop_times", "frequencies")},
    }
    for number in range(4 * len(KINDS)):
        _add_trip(rng, tables, f"t{rng.randrange(100)}-{number}", KINDS[number % len(KINDS)], kilometres)
    for name, rows in tables.items():
        with (folder / f"{name}.txt").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
            writer.writeheader()
            writer.writerows(rows if name == "agency" else rng.sample(rows, len(rows)))


def _stops(rng, road):
    """Stop 3 and stop 3b are the platforms of a station. One stop is at 0,0, and two are in other time zones."""
    stops = [
        {
            "stop_id": str(n),
            "stop_name": f"Stop {n}",
            "stop_lat": (road[2 * n][0] + road[2 * n + 1][0]) / 2,
            "stop_lon": (road[2 * n][1] + road[2 * n + 1][1]) / 2 + rng.uniform(-0.0002, 0.0002),
            "location_type": rng.choice(["", 0]),
            "zone_id": f"z{n // 3}",
        }
        for n in range(STOPS)
    ]
    rng.choice([stops[1], stops[5]]).update(stop_lat=0, stop_lon=0)
    stops[2]["stop_timezone"] = "America/Los_Angeles"
    station = stops[3] | {"stop_id": "S", "stop_name": "Hub", "location_type": 1, "stop_timezone": "America/New_York"}
    stops[3]["parent_station"] = "S"
    return [*stops, station, stops[3] | {"stop_id": "3b", "stop_name": "Stop 3b"}]


def _calendar(rng, first_day):
    def day(offset):
        return f"{first_day + timedelta(offset):%Y%m%d}"

    weeks = {"daily": [1] * 7, "weekdays": [1] * 5 + [0] * 2, "some": [rng.randrange(2) for _ in range(7)]}
    changes = {("weekdays", rng.randrange(5), 2), ("some", rng.randrange(28), rng.choice([1, 2])), ("extra", 13, 1)}
    return {
        "calendar": [
            {"service_id": name, **dict(zip(WEEKDAYS, week, strict=True)), "start_date": day(0), "end_date": day(27)}
            for name, week in weeks.items()
        ],
        "calendar_dates": [{"service_id": s, "date": day(at), "exception_type": e} for s, at, e in sorted(changes)],
    }


def _fares(rng):
    return {
        "fare_attributes": [
            {"fare_id": f"f{n}", "price": n + 1, "currency_type": "USD", "payment_method": 0, "transfers": ""}
            for n in range(6)
        ],
        # The cheapest fare has no rule.
        "fare_rules": [
            {
                "fare_id": f"f{1 + n % 5}",
                "route_id": rng.choice(["", "r", "q", "p"]),
                "origin_id": rng.choice(["", "z0", "z1"]),
                "destination_id": rng.choice(["", "z1", "z2"]),
            }
            for n in range(12)
        ],
    }


def _add_trip(rng, tables, trip_id, kind, kilometres):
    service = rng.choice(["daily", "daily", "daily", "weekdays", "some", "extra"])
    if kind in ("copy", "edited copy", "detour", "copy of a run"):
        _add_copy(rng, tables, trip_id, kind, service)
        return
    route, direction = rng.choice("rrqp"), rng.randrange(2)
    visits = list(range(rng.choice([0, 0, 1]), rng.choice([5, 6, 7])))[:: -1 if direction else 1]
    if kind == "out and back":
        visits += visits[-2::-1]
    if kind == "shunt":
        visits.insert(visits.index(3), 3)
    hours = {"wrapped": (23.7, 23.9), "night": (24, 27), "early": (0, 3)}.get(kind, (6, 21))
    now = 60 * int(60 * rng.uniform(*hours))
    unit = rng.choice([None, None, None, 1, 1, 1, 1, 1000])
    steps = (abs(kilometres[a] - kilometres[b]) for a, b in pairwise(visits))
    distances = list(accumulate(steps, initial=rng.choice([0, 2.5])))
    if rng.random() < 0.2:
        distances[3:] = [distance - distances[3] for distance in distances[3:]]
    calls = []
    for at, visit in enumerate(visits):
        arrival, now = now, now + rng.choice([0, 0, 60])
        times = [clock(time % 86400 if kind == "wrapped" else time) for time in (arrival, now)]
        is_blank = (kind == "blank" and 0 < at < len(visits) - 1 and at != 3) or (kind == "no first time" and at == 0)
        calls.append(
            {
                "trip_id": trip_id,
                "stop_sequence": 4 * at + 2,
                "stop_id": "3b" if visit == 3 and (direction or visits[at - 1] == 3) else str(visit),
                "arrival_time": "" if is_blank else times[0],
                "departure_time": "" if is_blank else times[1],
                "shape_dist_traveled": round(unit * distances[at], 3) if unit else "",
                "pickup_type": rng.choice({"no pickup": [1, 2], "empty": [1]}.get(kind, ["", 0])),
                "drop_off_type": rng.choice([1, 3]) if kind == "no pickup" else "",
            }
        )
        now += 60 * rng.randrange(5, 12) * (-1 if kind == "backward" else 1)
    tables["stop_times"] += calls
    tables["trips"].append(
        {
            "trip_id": trip_id,
            "route_id": route,
            "service_id": service,
            "direction_id": "" if route == "q" else direction,
            "shape_id": rng.choice(["", "south" if direction else "north"]),
            "block_id": "" if kind == "frequency" else rng.choice(["", "b1", "b2", "b3"]),
        }
    )
    if kind == "frequency":
        start = 3600 * rng.choice([6, 7, 16, 23])
        period = {"start_time": clock(start), "end_time": clock(start + 7200), "headway_secs": rng.choice([900, 1700])}
        tables["frequencies"].append({"trip_id": trip_id, **period})


def _add_copy(rng, tables, trip_id, kind, service):
    """Add a trip like an earlier one: the same, the same as a frequency's first run, a minute off, or a stop short."""
    periods = {period["trip_id"]: period for period in tables["frequencies"]}
    model = rng.choice([trip for trip in tables["trips"] if (trip["trip_id"] in periods) == (kind == "copy of a run")])
    calls = [call | {"trip_id": trip_id} for call in tables["stop_times"] if call["trip_id"] == model["trip_id"]]
    if kind == "copy of a run":
        _delay(calls, seconds(periods[model["trip_id"]]["start_time"]) - seconds(calls[0]["departure_time"]))
    if kind == "edited copy":
        _delay(calls[2:3], rng.choice([60, 180]))
    if kind == "detour":
        del calls[2]
    tables["stop_times"] += calls
    block = rng.choice(["", model["block_id"], "relief"])
    tables["trips"].append(model | {"trip_id": trip_id, "service_id": service, "block_id": block})


def _delay(calls, delay):
    for call in calls:
        for name in ("arrival_time", "departure_time"):
            call[name] = call[name] and clock(seconds(call[name]) + delay)
