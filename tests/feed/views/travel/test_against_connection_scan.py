"""Journeys and reach against an independent connection scan, on random feeds and on real ones."""

import os
import random
from collections import defaultdict
from datetime import date

import pytest
from connection_scan import Network
from small_feeds import CALLS, WEEK, rows, small_feed

from gtfsbench.feed.loading.load import load_feed

DAY = date(2024, 1, 16)


def clock(seconds):
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def add_calls(draw, calls, trip, stops, time, closed):
    """Add a trip's calls, and return when it ends. The call at `closed` is mostly shut, and a few are too late."""
    for at, stop in enumerate(stops):
        leaves = time + draw.choice([0, 0, 60])
        late = 600 * (0 < at < len(stops) - 1 and draw.random() < 0.05)
        limits = ",".join(draw.choice("011" if at == closed else "00000001") for _ in range(2))
        calls.append(f"{trip},{clock(time + late)},{clock(leaves + late)},{stop},{3 * at},{limits}")
        time = leaves + 60 * draw.randint(0, 5)
    return leaves


def random_tables(seed, towns):
    """Towns too far apart to meet, in one feed, since a load costs more than a search. Service spans midnight."""
    draw = random.Random(seed)
    stops, routes, trips, calls, periods, rules = ([] for _ in range(6))
    for town in range(towns):
        ids = [f"s{town}_{number}" for number in range(12)]
        stations = [f"S{town}_{number}" for number in range(2)]
        for place, stop in enumerate([*stations, *ids], -2):
            parent = stations[place % 2] if 0 <= place < 4 else ""
            position = f"{40 + town + draw.uniform(0, 0.018):.6f},{draw.uniform(10, 10.024):.6f}"
            stops.append(f"{stop},{stop},{position},{int(place < 0)},{parent}")
        lines, named = [f"r{town}_{number}" for number in range(6)], []
        for route in lines:
            routes.append(f"{route},a,{route},3")
            path = draw.sample(ids, draw.randint(2, 5))
            path += path[:1] * (draw.random() < 0.2)
            for number in range(4):
                service = draw.choice(["daily", "daily", "daily", "mon", "tue", "wed"])
                start = draw.choice([0, 23 * 3600]) + 60 * draw.randint(0, 100)
                trip, way = f"{route}_{number}", path if draw.random() < 0.6 else path[::-1]
                # Some vehicles go on as another trip: by a block, by a rule, or by a block that a rule overrides.
                link = draw.choice(["", "", "", "", "block", "block", "4", "5"])
                block = trip if link in ("block", "5") else ""
                named.append(trip)
                trips.append(f"{route},{service},{trip},{block}")
                end = add_calls(draw, calls, trip, way, start, closed=len(way) - 1 if link else None)
                if link:
                    trips.append(f"{draw.choice(lines)},{service},{trip}+,{block}")
                    onward = [way[-1], *draw.sample([stop for stop in ids if stop not in way], 2)]
                    add_calls(draw, calls, f"{trip}+", onward, end + 60 * draw.randint(0, 3), closed=0)
                    rules += [f",,{link},,,{trip},,{trip}+"] * (link != "block")
                if draw.random() < 0.25:
                    periods.append(f"{trip},{clock(start + 60)},{clock(start + 3660)},{draw.choice([600, 900])}")
        for _ in range(14):
            a = draw.choice([*ids, *stations])
            b, kind = draw.choice([a, draw.choice([*ids, *stations])]), draw.choice([0, 1, 2, 2, 3, 3])
            ends = (draw.choice([",", ",", f"{draw.choice(lines)},", f",{draw.choice(named)}"]) for _ in range(2))
            rules.append(f"{a},{b},{kind},{60 * draw.randint(0, 12) if kind == 2 else ''},{','.join(ends)}")
    weeks = {"daily": "1,1,1,1,1,1,1", "mon": "1,0,0,0,0,0,0", "tue": "0,1,0,0,0,0,0", "wed": "0,0,1,0,0,0,0"}
    rule = "from_stop_id,to_stop_id,transfer_type,min_transfer_time,from_route_id,from_trip_id,to_route_id,to_trip_id"
    tables = {
        "stops": ["stop_id,stop_name,stop_lat,stop_lon,location_type,parent_station", *stops],
        "routes": ["route_id,agency_id,route_short_name,route_type", *routes],
        "trips": ["route_id,service_id,trip_id,block_id", *trips],
        "stop_times": [f"{CALLS},pickup_type,drop_off_type", *calls],
        "frequencies": ["trip_id,start_time,end_time,headway_secs", *periods],
        "transfers": [rule, *rules],
        "calendar": [WEEK, *(f"{name},{days},20240101,20240131" for name, days in weeks.items())],
    }
    return {name: "|".join(lines) for name, lines in tables.items()}


def search_all(feed, network, day, macro, searches, sign=1):
    """Run the macro behind `journeys` or `reachable` on many searches at once, which is far quicker than one by one."""
    values = ", ".join(
        f"({number}, {network.platforms(origin)}, {network.platforms(destination)}, {start}, {deadline})"
        for number, (origin, destination, start, deadline) in enumerate(searches)
    )
    query = f"""
        WITH searches(search, origin, destination, depart_after, arrive_by) AS (VALUES {values}), scope AS (
            SELECT DATE '{day}' AS day, derived.feed_zone() AS zone, {sign} AS sign, NULL::INTEGER AS max_rides,
                {network.max_walk} AS max_walk_m, min(depart_after) AS from_seconds, max(arrive_by) AS until_seconds
            FROM searches
        ) FROM derived.{macro}('searches', 'scope')"""
    found = defaultdict(list)
    with feed.connect() as connection:
        for row in connection.sql(query).to_arrow_table().to_pylist():
            found[row["search"]].append(row)
    return [found[number] for number in range(len(searches))]


def check_legs(network, origin, destination, journey):
    """The legs lead from the origin to the destination, on the stated number of rides."""
    legs = journey["legs"]
    assert (network.place[legs[0]["from_stop_id"]], network.place[legs[-1]["to_stop_id"]]) == (origin, destination)
    assert [leg["to_stop_id"] for leg in legs[:-1]] == [leg["from_stop_id"] for leg in legs[1:]]
    rides = [leg for leg in legs if leg["trip_id"]]
    assert max(len(rides) - 1, 0) == journey["transfers"]
    for leg in rides:
        assert (leg["trip_id"], leg["from_stop_id"], leg["departs"]) in network.boardings
        assert (leg["trip_id"], leg["to_stop_id"], leg["arrives"]) in network.alightings


def compare_journeys(feed, forwards, backwards, day, searches, sign, both_ends):
    """Compare each search's best times, and for the first `both_ends` the other end too. Return the transfers seen."""
    forwards.boardings = {(h.trip, h.here, clock(h.departure % 86400)) for h in forwards.hops if h.can_board}
    forwards.alightings = {(h.trip, h.there, clock(h.arrival % 86400)) for h in forwards.hops if h.can_alight}
    forwards.boardings |= {(b.trip, b.calls[0]["stop_id"], clock(b.starts % 86400)) for _, b in forwards.through}
    forwards.alightings |= {(a.trip, a.calls[-1]["stop_id"], clock(a.ends % 86400)) for a, _ in forwards.through}
    first, second = (forwards, backwards)[::sign]
    near, far = ("departure_seconds", "arrival_seconds")[::sign]
    seen = []
    for number, journeys in enumerate(search_all(feed, forwards, day, "best_journeys", searches, sign)):
        origin, destination, *times = searches[number]
        a, b = (origin, destination)[::sign]
        start, deadline = (sign * time for time in times[::sign])
        assert {j["transfers"]: sign * j[far] for j in journeys} == first.best(a, b, start, deadline), searches[number]
        for journey in journeys:
            seen.append(journey["transfers"])
            check_legs(forwards, origin, destination, journey)
            if number < both_ends:
                others = second.best(b, a, -sign * journey[far], -start)
                assert -sign * journey[near] == others[journey["transfers"]], searches[number]
    return seen


def compare_reach(feed, network, day, searches):
    for (origin, _, start, deadline), places in zip(
        searches, search_all(feed, network, day, "earliest_arrivals", searches), strict=True
    ):
        assert {row["place_id"]: (row["seconds"], row["transfers"]) for row in places} == reach(
            network, origin, start, deadline
        )


def reach(network, origin, start, deadline):
    found = network.arrivals(origin, start, deadline).items()
    return {place: min((time, max(n - 1, 0)) for n, time in times.items()) for place, times in found if times}


@pytest.fixture(scope="module")
def random_feed(tmp_path_factory):
    return small_feed(
        tmp_path_factory.mktemp("random"), **random_tables(int(os.environ.get("VIEWS_SEED", "1")), towns=25)
    )


@pytest.mark.parametrize(("sign", "max_walk"), [(1, 400), (-1, 250)])
@pytest.mark.slow
def test_random_feeds(random_feed, sign, max_walk):
    forwards, backwards = (Network(random_feed.files, DAY, max_walk, each) for each in (1, -1))
    draw, towns = random.Random(sign), defaultdict(list)
    for place in sorted(set(forwards.place.values())):
        towns[place[1:].partition("_")[0]].append(place)
    starts = (draw.choice([0, 23 * 3600]) + draw.randint(0, 3000) for _ in range(500))
    searches = [(*draw.sample(draw.choice([*towns.values()]), 2), start, start + 7200) for start in starts]
    transfers = compare_journeys(random_feed, forwards, backwards, DAY, searches, sign, both_ends=500)
    assert min(transfers.count(0), transfers.count(1)) > 50
    assert max(transfers) >= 2
    assert len(forwards.through) > 100
    compare_reach(random_feed, forwards, DAY, searches[:100])


@pytest.mark.slow
def test_a_direct_ride_narrows_the_search_and_hides_no_better_journey(random_feed):
    network, draw = Network(random_feed.files, DAY), random.Random(0)
    hops = [hop for hop in network.hops if hop.can_board and hop.can_alight and 84600 < hop.departure < 88200]
    for hop in draw.sample(hops, 6):
        origin, destination, start = network.place[hop.here], network.place[hop.there], hop.departure - 1800
        call = f"journeys(['{origin}'], ['{destination}'], '{DAY}', '{clock(start)}')"
        found = dict(rows(random_feed, f"SELECT transfers, arrival_seconds FROM {call}"))
        assert found == network.best(origin, destination, start, start + 14400), call


@pytest.mark.parametrize(
    ("name", "day", "hour"),
    [
        ("feeds/nyc-subway.zip", date(2025, 1, 8), 23),  # stations, transfers.txt, midnight
        ("more-feeds/county-connection-winter.zip", None, 7),  # buses, and changes on foot
        ("feeds/sao-paulo.zip", date(2019, 10, 16), 4),  # frequencies
    ],
)
@pytest.mark.slow
def test_200_random_pairs_of_a_real_feed(data, name, day, hour):
    feed = load_feed(data / name)
    day = day or rows(feed, "SELECT typical_day('weekday')")[0][0]
    forwards, backwards = (Network(feed.files, day, 400, sign, (hour, hour + 3)) for sign in (1, -1))
    draw = random.Random(name)
    places = sorted({forwards.place[hop.here] for hop in forwards.hops if 0 <= hop.departure - hour * 3600 < 7200})
    starts = (hour * 3600 + draw.randint(0, 1800) for _ in range(200))
    searches = [(*draw.sample(places, 2), start, start + 6000) for start in starts]
    transfers = compare_journeys(feed, forwards, backwards, day, searches, 1, both_ends=15)
    assert len(transfers) > 50, len(transfers)
    assert max(transfers) >= 1
    compare_reach(feed, forwards, day, searches[:10])
