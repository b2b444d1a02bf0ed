"""Fares by brute force, from the GTFS reference. It shares no code with the product.

`tables` maps a file's name to its rows, as dicts with "" for a blank. A ride has a route, its stops in order, and its
departure and arrival in seconds of a day on which every timeframe's service runs.
"""

from itertools import pairwise, product
from typing import NamedTuple


class Ride(NamedTuple):
    route: str
    stops: list
    departure: int
    arrival: int


def _lookup(rows, key, column):
    return {row[key]: row[column] for row in rows}


def _cuts(rides):
    """Yield each way to cut a list into consecutive parts."""
    if not rides:
        yield []
    for size in range(1, len(rides) + 1):
        yield from ([rides[:size], *rest] for rest in _cuts(rides[size:]))


def _is_valid(tables, fare, rides):
    zone, agency = _lookup(tables["stops"], "stop_id", "zone_id"), _lookup(tables["routes"], "route_id", "agency_id")
    if fare["agency_id"] and any(agency[ride.route] != fare["agency_id"] for ride in rides):
        return False
    if fare["transfers"] != "" and len(rides) - 1 > fare["transfers"]:
        return False
    if fare["transfer_duration"] and rides[-1].departure - rides[0].departure > fare["transfer_duration"]:
        return False
    rules = [
        rule
        for rule in tables["fare_rules"]
        if rule["fare_id"] == fare["fare_id"]
        and rule["origin_id"] in ("", zone[rides[0].stops[0]])
        and rule["destination_id"] in ("", zone[rides[-1].stops[-1]])
        and rule["route_id"] in ("", *(ride.route for ride in rides))
    ]
    contained = {rule["contains_id"] for rule in rules} - {""}
    if contained and contained != {zone[stop] for ride in rides for stop in ride.stops}:
        return False
    return all(any(rule["route_id"] in ("", ride.route) for rule in rules) for ride in rides)


def cheapest_v1(tables, rides, category):
    """The least that a rider of this category pays, or None. Every fare must have a rule."""
    own = _lookup(
        [r for r in tables["fare_rider_categories"] if r["rider_category_id"] == category], "fare_id", "price"
    )
    totals = []
    for parts in _cuts(rides):
        prices = [
            [own.get(f["fare_id"], f["price"]) for f in tables["fare_attributes"] if _is_valid(tables, f, part)]
            for part in parts
        ]
        totals += [sum(map(min, prices))] if all(prices) else []
    return min(totals, default=None)


def _fare_legs(tables, rides):
    network = _lookup(tables["routes"], "route_id", "network_id")
    legs = [[rides[0]]]
    for a, b in pairwise(rides):
        is_joined = any(
            (rule["from_network_id"], rule["to_network_id"]) == (network[a.route], network[b.route])
            and rule["from_stop_id"] in ("", a.stops[-1])
            and rule["to_stop_id"] in ("", b.stops[0])
            for rule in tables["fare_leg_join_rules"]
        )
        if is_joined:
            legs[-1].append(b)
        else:
            legs.append([b])
    return legs


def _fits(rules, rule, column, value, blank_is_any=False):
    if rule[column]:
        return rule[column] == value
    return blank_is_any or not value or all(other[column] != value for other in rules)


def _leg_rules(tables, leg):
    rules, area = tables["fare_leg_rules"], _lookup(tables["stop_areas"], "stop_id", "area_id")
    networks = {_lookup(tables["routes"], "route_id", "network_id")[ride.route] for ride in leg}
    facts = {
        "network_id": networks.pop() if len(networks) == 1 else None,
        "from_area_id": area.get(leg[0].stops[0]),
        "to_area_id": area.get(leg[-1].stops[-1]),
    }

    def is_within(group, seconds):
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:00"
        frames = [frame for frame in tables["timeframes"] if frame["timeframe_group_id"] == group]
        return not group or any(frame["start_time"] <= clock < frame["end_time"] for frame in frames)

    found = [
        rule
        for rule in rules
        if all(_fits(rules, rule, column, value, "rule_priority" in rule) for column, value in facts.items())
        and is_within(rule["from_timeframe_group_id"], leg[0].departure)
        and is_within(rule["to_timeframe_group_id"], leg[-1].arrival)
    ]
    top = max((rule.get("rule_priority") or 0 for rule in found), default=0)
    return [rule for rule in found if (rule.get("rule_priority") or 0) == top]


def cheapest_v2(tables, rides, category, medium):
    """The least that a rider of this category pays with this medium, or None."""
    legs, rules = _fare_legs(tables, rides), tables["fare_transfer_rules"]

    def prices(rule):
        return [
            row["amount"]
            for row in tables["fare_products"]
            if row["fare_product_id"] == rule["fare_product_id"]
            and row["rider_category_id"] in ("", category)
            and row["fare_media_id"] in ("", medium)
        ]

    def transfers(groups, at, first):
        """The kinds and prices of the rules for the change before leg `at`, counted from leg `first`."""
        found = []
        for rule in rules:
            kind = rule["duration_limit_type"]
            start = legs[first][-1].arrival if kind in (2, 3) else legs[first][0].departure
            end = legs[at][-1].arrival if kind in (0, 3) else legs[at][0].departure
            most = rule["transfer_count"] if rule["transfer_count"] not in ("", -1) else 99
            if (
                _fits(rules, rule, "from_leg_group_id", groups[at - 1])
                and _fits(rules, rule, "to_leg_group_id", groups[at])
                and at - first <= most
                and end - start <= (rule["duration_limit"] or 10**9)
            ):
                costs = prices(rule) if rule["fare_product_id"] else [0]
                found += [(most, rule["fare_transfer_type"], cost) for cost in costs]
        return [(kind, cost) for most, kind, cost in found if most == min(found)[0]]

    totals = []
    choices = [[(r["leg_group_id"], price) for r in _leg_rules(tables, leg) for price in prices(r)] for leg in legs]
    for chosen in product(*choices):
        groups, costs = zip(*chosen, strict=True)
        total, first, was_transfer = costs[0], 0, False
        for at in range(1, len(legs)):
            first = first if groups[at] == groups[at - 1] else at - 1
            added = [
                (cost, cost + costs[at], cost if was_transfer else cost - costs[at - 1])[kind]
                for kind, cost in transfers(groups, at, first)
            ]
            total += min(added, default=costs[at])
            was_transfer = bool(added)
            first = first if added and groups[at] == groups[at - 1] else at
        totals.append(total)
    return min(totals, default=None)
