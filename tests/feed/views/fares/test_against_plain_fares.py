"""Fares against a brute-force implementation, on random feeds. VIEWS_SEEDS=20 tries more feeds."""

import os
import random
from datetime import datetime, timedelta
from itertools import product

import pytest
from plain_fares import Ride, cheapest_v1, cheapest_v2
from plain_feed import clock, seconds
from small_feeds import MONDAY, rows, small_feed

STOPS, ROUTES, ZONES = "ABCDEFG", "pqrs", "xxyyyzz"
CATEGORIES, MEDIA = ("adult", "child"), ("cash", "card")
# Each route goes on from where the one before it ends.
PATHS = {"p": "ABC", "q": "CD", "r": "DEF", "s": "FG"}


def _network(rng):
    starts = {f"{route}{n}": 3600 * n + 1500 * at for at, route in enumerate(ROUTES) for n in (7, 8, 9)}
    return {
        "agency": [{"agency_id": name, "agency_name": name, "agency_timezone": "UTC"} for name in "ab"],
        "stops": [
            {"stop_id": stop, "stop_lat": 40 + at / 50, "stop_lon": 8, "zone_id": ZONES[at]}
            for at, stop in enumerate(STOPS)
        ],
        "routes": [
            {"route_id": route, "agency_id": rng.choice("aab"), "network_id": rng.choice("mmn")} for route in ROUTES
        ],
        "trips": [{"route_id": trip[0], "service_id": "s", "trip_id": trip} for trip in starts],
        "stop_times": [
            {"trip_id": trip, "stop_id": stop, "stop_sequence": at}
            | dict.fromkeys(("arrival_time", "departure_time"), clock(start + 600 * at))
            for trip, start in starts.items()
            for at, stop in enumerate(PATHS[trip[0]])
        ],
    }


def _table(rng, count, **choices):
    return [{column: rng.choice(values) for column, values in choices.items()} for _ in range(count)]


def _fares_v1(rng):
    fares = _table(
        rng,
        7,
        price=range(4, 12),
        transfers=["", 0, 1, 2],
        agency_id=["", "a", "b"],
        transfer_duration=["", 1500, 3600],
    )
    rules = _table(rng, 15, route_id=["", *ROUTES], origin_id=["", "", *"xy"], destination_id=["", "", *"yz"])
    rules = [rule | {"fare_id": f"f{at % 6}", "contains_id": ""} for at, rule in enumerate(rules)]
    rules += [dict.fromkeys(rules[0], "") | {"fare_id": "f6", "contains_id": zone} for zone in rng.sample("xyz", 2)]
    return {
        "fare_attributes": [fare | {"fare_id": f"f{at}", "currency_type": "EUR"} for at, fare in enumerate(fares)],
        "fare_rules": rules,
        "fare_rider_categories": [
            {"fare_id": f"f{at}", "rider_category_id": "child", "price": rng.randrange(4)} for at in (0, 2, 3)
        ],
    }


def _fares_v2(rng):
    kinds = [[("", "")], [(c, "") for c in CATEGORIES], [("", "card")], list(product(CATEGORIES, MEDIA))]
    products = [
        {"fare_product_id": f"f{n}", "rider_category_id": category, "fare_media_id": medium}
        | {"amount": rng.randrange(3, 12) if n < 5 else rng.randrange(-1, 4), "currency": "EUR"}
        for n in range(8)
        for category, medium in kinds[n % 4]
    ]
    frames = ["", "", "", "peak"]
    leg_rules = _table(
        rng,
        16,
        leg_group_id=["g", "g", "h"],
        network_id=["", "m", "n"],
        from_area_id=["", "", "", "x"],
        to_area_id=["", "", "", "z"],
        from_timeframe_group_id=frames,
        to_timeframe_group_id=frames,
        fare_product_id=[f"f{n}" for n in range(5)],
        **({"rule_priority": ["", "", 1]} if rng.random() < 0.5 else {}),
    )
    transfer_rules = _table(
        rng,
        6,
        from_leg_group_id=["", "g", "h"],
        to_leg_group_id=["", "g", "h"],
        transfer_count=[-1, 1, 2],
        duration_limit=["", 1500, 3600],
        duration_limit_type=range(4),
        fare_transfer_type=range(3),
        fare_product_id=["", "f5", "f6", "f7"],
    )
    for rule in transfer_rules:
        if not rule["from_leg_group_id"] or rule["from_leg_group_id"] != rule["to_leg_group_id"]:
            rule["transfer_count"] = ""
    joins = _table(rng, 2, from_network_id="mn", to_network_id="mn", from_stop_id=["", "C", "D", "F"])
    return {
        "fare_products": products,
        "fare_leg_rules": leg_rules,
        "fare_transfer_rules": transfer_rules,
        "fare_leg_join_rules": [rule | {"to_stop_id": rule["from_stop_id"]} for rule in joins],
        "stop_areas": [{"area_id": zone, "stop_id": stop} for stop, zone in zip(STOPS, ZONES, strict=True)],
        "timeframes": [
            {"timeframe_group_id": "peak", "start_time": "07:30:00", "end_time": "08:50:00", "service_id": "s"}
        ],
        "rider_categories": [{"rider_category_id": "adult", "is_default_fare_category": 1}],
    }


@pytest.fixture(scope="module", params=product((1, 2), range(int(os.environ.get("VIEWS_SEEDS", "2")))), ids=str)
def case(request, tmp_path_factory):
    version, seed = request.param
    rng = random.Random(seed)
    tables = _network(rng) | _fares_v1(rng) | (_fares_v2(rng) if version == 2 else {})
    texts = {
        name: "|".join([",".join(table[0]), *(",".join(str(row[column]) for column in table[0]) for row in table)])
        for name, table in tables.items()
    }
    return version, rng, tables, small_feed(tmp_path_factory.mktemp("fares"), **texts)


def expected(version, tables, rides):
    """The least that each kind of rider pays. A medium of None stands for one that no product names."""
    if version == 1:
        return {(category, None): cheapest_v1(tables, rides, category) for category in CATEGORIES}
    return {rider: cheapest_v2(tables, rides, *rider) for rider in product(CATEGORIES, (*MEDIA, None))}


def test_random_sequences_of_rides(case):
    """The pricing is given many journeys at once, which is far quicker than finding each."""
    version, rng, tables, feed = case
    agency = {route["route_id"]: route["agency_id"] for route in tables["routes"]}
    zone, midnight = dict(zip(STOPS, ZONES, strict=True)), datetime.fromisoformat(MONDAY)
    journeys, values = [], []
    for way in range(150):
        now, rides = 60 * rng.randrange(400, 540), []
        for number in range(1, rng.randint(1, 4) + 1):
            ride = Ride(rng.choice(ROUTES), rng.sample(STOPS, rng.randint(2, 3)), now, now + 300 * rng.randint(1, 4))
            now = ride.arrival + 300 * rng.randint(0, 3)
            rides.append(ride)
            a, b = ride.stops[0], ride.stops[-1]
            clocks = ", ".join(f"TIMESTAMP '{midnight + timedelta(seconds=time)}'" for time in ride[2:])
            facts = (way, number, ride.route, agency[ride.route], [zone[stop] for stop in ride.stops], *ride[2:])
            values.append(f"({str((*facts, a, a, zone[a], b, b, zone[b], False))[1:-1]}, {clocks})")
        journeys.append(rides)
    found = rows(
        feed,
        f"""WITH given(
            way, ride, route_id, agency_id, zones, departure, arrival, from_stop_id, from_place_id, from_zone_id,
            to_stop_id, to_place_id, to_zone_id, stays_aboard, local_departure, local_arrival
        ) AS (VALUES {", ".join(values)})
        SELECT way, rider_category_id, {"fare_media_id" if version == 2 else "NULL"}, price
        FROM derived.fares_v{version}('given')""",
    )
    assert len({way for way, *_ in found}) > 20
    for way, rides in enumerate(journeys):
        fares = sorted((fare for fare in found if fare[0] == way), key=lambda fare: -fare[3])
        cheapest = {(category or "adult", medium): price for _, category, medium, price in fares}
        prices = expected(version, tables, rides)
        assert cheapest == {rider: price for rider, price in prices.items() if price is not None}, rides


def test_the_fare_of_a_journey_with_changes(case):
    version, rng, tables, feed = case
    ends = f"'{rng.choice('AB')}', '{rng.choice('EFG')}', '{MONDAY}', '{rng.choice(['07:00', '08:00'])}'"
    [(legs,)] = rows(feed, f"SELECT legs FROM journeys({ends})")
    rides = [
        Ride(
            leg["route_id"],
            STOPS[STOPS.index(leg["from_stop_id"]) : STOPS.index(leg["to_stop_id"]) + 1],
            seconds(leg["departs"]),
            seconds(leg["arrives"]),
        )
        for leg in legs
    ]
    fares = rows(feed, f"SELECT rider_category_id, fare_media_id, price FROM fares_between({ends})")
    prices = expected(version, tables, rides)
    # A row names a category or a medium only if its price depends on it.
    for (category, medium), price in prices.items():
        assert price is None or price in [p for c, m, p in fares if c in (None, category) and m in (None, medium)]
    assert {price for *_, price in fares} <= set(prices.values())
    adult = [price for (category, _), price in prices.items() if category == "adult" and price is not None]
    assert not adult or fares[0][2] == min(adult)
