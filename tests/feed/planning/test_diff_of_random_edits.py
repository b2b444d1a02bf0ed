"""`feed diff` must report exactly the edits that were made to a random feed, whatever its ids and row order."""

import copy
import csv
import random
from datetime import date, timedelta

import pytest

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.planning.diff import CHANGES, compare_feeds
from gtfsbench.formats.clock import clock_text

FIRST = date(2026, 3, 2)  # a Monday; the calendar has twelve weeks
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SERVICES = {"week": "1111100", "sat": "0000010", "wed": "0010000"}
# The columns that hold each kind of id.
IDS = (
    ("stop_id",),
    ("route_id",),
    ("trip_id",),
    ("service_id",),
    ("fare_id",),
    ("zone_id", "origin_id", "destination_id"),
    ("area_id", "from_area_id"),
    ("network_id",),
    ("leg_group_id", "from_leg_group_id", "to_leg_group_id"),
    ("fare_product_id",),
    ("rider_category_id",),
)


class Network:
    """A feed in which every line has its own stops and fares, so that edits to different lines are independent."""

    def __init__(self, rng, lines):
        self.rng, names = rng, "stops routes trips stop_times fare_attributes fare_rules calendar_dates stop_areas"
        self.tables = {name: [] for name in f"{names} fare_products fare_leg_rules fare_transfer_rules".split()}
        self.tables["agency"] = [{"agency_name": "A", "agency_url": "https://example.org", "agency_timezone": "UTC"}]
        self.tables["rider_categories"] = [
            {"rider_category_id": n, "rider_category_name": n} for n in ("Adult", "Child")
        ]
        span = {"start_date": f"{FIRST:%Y%m%d}", "end_date": f"{FIRST + timedelta(83):%Y%m%d}"}
        self.tables["calendar"] = [
            {"service_id": key, **dict(zip(DAYS, flags, strict=True)), **span} for key, flags in SERVICES.items()
        ]
        for line in range(lines):
            self.add_line(line)

    def add(self, table, **row):
        self.tables[table].append(row)

    def rows(self, table, **wanted):
        return [row for row in self.tables[table] if wanted.items() <= row.items()]

    def change(self, table, wanted, **values):
        for row in self.rows(table, **wanted):
            row.update(values)

    def add_line(self, n):
        """Add a line whose four stations each have two platforms with the same name and position."""
        self.add("routes", route_id=f"r{n}", route_short_name=f"L{n}", route_type=3, network_id=f"n{n}")
        for at in range(4):
            place = {
                "stop_name": f"Stop {n}.{at}",
                "stop_lat": 40 + at / 100,
                "stop_lon": n / 10,
                "wheelchair_boarding": 1,
            }
            for direction in (0, 1):
                self.add("stops", stop_id=f"s{n}.{at}.{direction}", zone_id=f"z{n}.{at // 3}", **place)
                self.add("stop_areas", area_id=f"a{n}", stop_id=f"s{n}.{at}.{direction}")
        for service in ("week", "sat"):
            for direction in (0, 1):
                for hour in self.rng.sample(range(6, 22), self.rng.randint(2, 4)):
                    self.add_trip(n, service, direction, hour)
        fare = {"currency_type": "EUR", "payment_method": 0, "transfers": 1}
        self.add("fare_attributes", fare_id=f"f{n}", price=self.rng.randint(1, 4), **fare)
        self.add("fare_rules", fare_id=f"f{n}", route_id=f"r{n}", origin_id=f"z{n}.0", destination_id=f"z{n}.1")
        for rider, amount in (("Adult", 3), ("Child", 1)):
            self.add("fare_products", fare_product_id=f"p{n}", rider_category_id=rider, amount=amount, currency="EUR")
        self.add(
            "fare_leg_rules", leg_group_id=f"g{n}", network_id=f"n{n}", from_area_id=f"a{n}", fare_product_id=f"p{n}"
        )
        self.add("fare_transfer_rules", from_leg_group_id=f"g{n}", to_leg_group_id=f"g{n}", fare_transfer_type=0)

    def add_trip(self, n, service, direction, hour):
        key = f"t{len(self.tables['stop_times'])}"
        self.add("trips", route_id=f"r{n}", service_id=service, trip_id=key, wheelchair_accessible=1)
        for turn, at in enumerate(range(4) if direction == 0 else range(3, -1, -1)):
            times = dict.fromkeys(("arrival_time", "departure_time"), clock_text(hour * 3600 + turn * 300))
            self.add("stop_times", trip_id=key, stop_id=f"s{n}.{at}.{direction}", stop_sequence=turn * 2, **times)

    def scramble(self):
        """Shuffle each kind of id, so that old ids are used again for other things, and shuffle the rows."""
        rows = [row for table in self.tables.values() for row in table]
        for columns in IDS:
            used = sorted({row[name] for row in rows for name in columns if name in row})
            new = dict(zip(used, self.rng.sample(used, len(used)), strict=True))
            for row in rows:
                row.update({name: new[row[name]] for name in columns if name in row})
        for table in self.tables.values():
            self.rng.shuffle(table)

    def load(self, folder):
        folder.mkdir()
        for name, rows in self.tables.items():
            with (folder / f"{name}.txt").open("w", newline="", encoding="utf-8") as file:
                writer = csv.DictWriter(file, list({key: None for row in rows for key in row}) or ["service_id"])
                writer.writeheader()
                writer.writerows(rows)
        return load_feed(folder)


# Each edit changes line `n`, and returns what the comparison must say of it.


def close_a_stop(feed, n):
    feed.change("stop_times", {"stop_id": f"s{n}.1.0"}, pickup_type=1, drop_off_type=1)
    return [("stops", "no longer served", f"Stop {n}.1"), ("routes", "stops changed", f"L{n}")]


def end_boarding_at_a_stop(feed, n):
    feed.change("stop_times", {"stop_id": f"s{n}.2.0"}, pickup_type=1)
    return [("stops", "now alighting only", f"Stop {n}.2"), *on_all_days(n)]


def move_a_stop(feed, n):
    feed.change("stops", {"stop_id": f"s{n}.1.1"}, stop_lon=n / 10 + feed.rng.uniform(0.001, 0.004))
    return [("stops", "moved", f"Stop {n}.1")]


def rename_a_stop(feed, n):
    feed.change("stops", {"stop_id": f"s{n}.2.1"}, stop_name="New name")
    return [("stops", "renamed", "New name")]


def add_a_stop(feed, n):
    feed.add("stops", stop_id="extra", stop_name="Extra", stop_lat=40.005, stop_lon=n / 10)
    for call in feed.rows("stop_times", stop_id=f"s{n}.0.0"):
        feed.add("stop_times", trip_id=call["trip_id"], stop_id="extra", stop_sequence=1)
    return [("stops", "added", "Extra"), ("routes", "stops changed", f"L{n}")]


def withdraw_a_route(feed, n):
    gone = {trip["trip_id"] for trip in feed.rows("trips", route_id=f"r{n}")}
    for table in ("trips", "stop_times"):
        feed.tables[table] = [row for row in feed.tables[table] if row["trip_id"] not in gone]
    stops = [("stops", "no longer served", f"Stop {n}.{at}") for at in range(4)] * 2
    return [("routes", "removed", f"L{n}"), *stops, *on_all_days(n)]


def add_a_route(feed, _):
    feed.add_line(99)
    stops = [("stops", "added", f"Stop 99.{at}") for at in range(4)] * 2
    return [("routes", "added", "L99"), *stops, *on_all_days(99)]


def rename_a_route(feed, n):
    feed.change("routes", {"route_id": f"r{n}"}, route_short_name="Renamed")
    return [("routes", "renamed", "Renamed")]


def retime_one_call(feed, n):
    trip = feed.rng.choice(feed.rows("trips", route_id=f"r{n}", service_id="week"))
    [call] = feed.rows("stop_times", trip_id=trip["trip_id"], stop_sequence=2)
    call["departure_time"] = call["departure_time"][:3] + "06:00"
    return [("service", "weekday", f"L{n}")]


def add_a_saturday_run(feed, n):
    feed.add_trip(n, "sat", 0, 24)
    return [("service", "saturday", f"L{n}")]


def add_a_wednesday_run(feed, n):
    feed.add_trip(n, "wed", 1, 23)
    return [("service", "wednesday", f"L{n}")]


def lose_wheelchair_boarding(feed, n):
    feed.change("stops", {"stop_id": f"s{n}.0.0"}, wheelchair_boarding=2)
    return [("accessibility", "wheelchair boarding", f"Stop {n}.0")]


def lose_room_for_wheelchairs(feed, n):
    feed.rng.choice(feed.rows("trips", route_id=f"r{n}"))["wheelchair_accessible"] = feed.rng.choice((0, 2))
    return [("accessibility", "wheelchairs on board", f"L{n}")]


def raise_a_fare(feed, n):
    feed.rows("fare_attributes", fare_id=f"f{n}")[0]["price"] += 1.5
    return [("fares", "changed", 1.5)]


def end_free_transfers(feed, n):
    feed.change("fare_attributes", {"fare_id": f"f{n}"}, transfers=0)
    return [("fares", "changed", 0)]


def raise_a_child_fare(feed, n):
    feed.change("fare_products", {"fare_product_id": f"p{n}", "rider_category_id": "Child"}, amount=1.25)
    return [("fares", "changed", 0.25)]


def limit_a_transfer(feed, n):
    feed.change("fare_transfer_rules", {"from_leg_group_id": f"g{n}"}, duration_limit=1800, duration_limit_type=1)
    return [("fares", "changed", 0)]


def move_a_stop_to_another_zone(feed, n):
    feed.change("stops", {"stop_id": f"s{n}.2.0"}, zone_id=f"z{n}.1")
    return [("fares", "other zone", None)]


def cancel_some_days(feed, _):
    monday, days = FIRST + timedelta(7 * feed.rng.randint(1, 4)), feed.rng.randint(1, 5)
    for day in range(days):
        for service in ("week", "wed"):
            feed.add("calendar_dates", service_id=service, date=f"{monday + timedelta(day):%Y%m%d}", exception_type=2)
    return [("dates", "no service", (monday, monday + timedelta(days - 1), days))]


def run_on_a_sunday(feed, _):
    sunday = FIRST + timedelta(7 * feed.rng.randint(6, 10) - 1)
    feed.add("calendar_dates", service_id="sat", date=f"{sunday:%Y%m%d}", exception_type=1)
    return [("dates", "new service", (sunday, sunday, 1))]


def on_all_days(n):
    return [("service", kind, f"L{n}") for kind in ("weekday", "saturday")]


EDITS = (
    *(close_a_stop, end_boarding_at_a_stop, move_a_stop, rename_a_stop, add_a_stop, withdraw_a_route, add_a_route),
    *(rename_a_route, retime_one_call, add_a_saturday_run, add_a_wednesday_run, lose_wheelchair_boarding),
    *(lose_room_for_wheelchairs, raise_a_fare, end_free_transfers, raise_a_child_fare, limit_a_transfer),
    *(move_a_stop_to_another_zone, cancel_some_days, run_on_a_sunday),
)
SAID = {
    "routes": lambda row: (row["change"], row["route"]),
    "service": lambda row: (row["day_type"], row["route"]),
    "stops": lambda row: (row["change"], row["stop_name"]),
    "fares": lambda row: (row["change"], row["price_change"]),
    "accessibility": lambda row: (row["feature"], row["name"]),
    "dates": lambda row: (row["change"], (row["first_date"], row["last_date"], row["dates"])),
}


def reported_and_expected(folder, seed, edits, scrambled):
    old = Network(random.Random(seed), len(edits) + 2)
    new = copy.deepcopy(old)
    expected = [said for line, edit in enumerate(edits) for said in edit(new, line)]
    if scrambled:
        new.scramble()
    tables = compare_feeds(old.load(folder / "old"), new.load(folder / "new"))
    reported = [(name, *SAID[name](row)) for name in CHANGES for row in tables[name].records()]
    usual = [said for said in reported if said[1] == "as on typical days"]
    assert bool(usual) == any(said[0] == "service" for said in expected)
    return sorted((said for said in reported if said not in usual), key=str), sorted(expected, key=str)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))])
def test_exactly_the_edits_are_reported(tmp_path, seed):
    """Each pair of seeds shares out all the edits."""
    edits = random.Random(seed // 2).sample(EDITS, len(EDITS))[seed % 2 :: 2]
    reported, expected = reported_and_expected(tmp_path, seed, edits, scrambled=seed % 4 < 2)
    assert reported == expected


def test_other_ids_and_row_order_are_no_change(tmp_path):
    assert reported_and_expected(tmp_path, 0, [], scrambled=True) == ([], [])
