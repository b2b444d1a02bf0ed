import csv
import io
import json
from collections import Counter, defaultdict
from datetime import date
from functools import cache

import gtfs_kit
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_feeds import rows, small_feed, timetable

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.trimming.trim import BudgetTooSmall, trim_feed
from gtfsbench.feed.write import write_feed
from gtfsbench.models.tokens import count_tokens

AMPLE = 10**7


@pytest.fixture(scope="module")
def demo():
    return load_feed()


def trim(feed, budget, **options):
    return trim_feed(feed, budget, **{"count_tokens": count_tokens, "as_published": False} | options)


def tables(trimmed):
    found = defaultdict(list)
    for name, text in trimmed.files.items():
        is_csv = name.endswith(".txt")
        found[name.partition(".")[0]] = (
            list(csv.DictReader(io.StringIO(text))) if is_csv else json.loads(text)["features"]
        )
    return found


def values(table, column):
    return {row[column] for row in table if row.get(column)}


@cache
def calls_by_trip(feed):
    return dict(rows(feed, "SELECT trip_id, count(DISTINCT stop_sequence) FROM stop_times GROUP BY 1"))


def check(feed, trimmed, budget):
    """What holds of every trimmed feed. Returns its tables."""
    assert trimmed.tokens == sum(map(count_tokens, trimmed.files.values())) <= budget
    found = tables(trimmed)
    assert all(found[name] for name in ("agency", "stops", "routes", "trips", "stop_times"))
    for table in TABLES.values():
        for field in (field for field in table.fields.values() if field.references):
            known = set().union(*(values(found[target], key) for target, key in field.references))
            assert values(found[table.name], field.name) <= known, (table.name, field.name)
    published = calls_by_trip(feed)
    kept = Counter(call["trip_id"] for call in found["stop_times"])
    assert kept == {trip["trip_id"]: published[trip["trip_id"]] for trip in found["trips"]}
    assert len(kept) == len(found["trips"])
    return found


@settings(max_examples=3)
@given(budgets=st.sets(st.integers(1000, 25_000), min_size=4, max_size=4), seed=st.integers(), shapes=st.booleans())
def test_a_larger_budget_gives_a_valid_feed_with_all_the_trips_of_a_smaller(demo, budgets, seed, shapes):
    smaller = set()
    for budget in sorted(budgets):
        trimmed = trim(demo, budget, seed=seed, shapes=shapes)
        found = check(demo, trimmed, budget)
        assert smaller <= (smaller := values(found["trips"], "trip_id"))
        assert trimmed.tokens >= (0.6 if budget < 8000 else 0.9) * budget
        assert ("shapes.txt" in trimmed.files, "shape_id" in found["trips"][0]) == (shapes, shapes)


def test_trims_are_nested_even_if_another_tokenizer_counts_them(demo):
    by_characters, by_tokens = (tables(trim(demo, 6000, count_tokens=count)) for count in (len, count_tokens))
    assert values(by_characters["trips"], "trip_id") < values(by_tokens["trips"], "trip_id")


@settings(max_examples=5)
@given(
    routes=st.sets(st.sampled_from(["1", "2", "T", "F"]), min_size=1),
    day=st.dates(date(2026, 1, 1), date(2027, 12, 31)),
)
def test_filters_keep_exactly_the_trips_that_match(demo, routes, day):
    found = check(demo, trim(demo, AMPLE, routes=sorted(routes), dates=(day, day)), AMPLE)
    running = rows(demo, f"SELECT trip_id, route_id FROM runs WHERE date = '{day}'")
    assert values(found["trips"], "trip_id") == {trip for trip, route in running if route in routes}
    claimed = values(found["calendar"], "start_date") | values(found["calendar"], "end_date")
    assert claimed | values(found["calendar_dates"], "date") == {f"{day:%Y%m%d}"}


def test_the_seed_alone_decides(demo):
    assert trim(demo, 5000, seed=1) == trim(demo, 5000, seed=1) != trim(demo, 5000, seed=2)


def test_a_small_cut_is_varied_and_another_reader_takes_it(demo, tmp_path):
    trimmed = trim(demo, 3000)
    found = tables(trimmed)
    assert len(found["routes"]) >= 3
    assert values(found["trips"], "direction_id") == {"0", "1"}
    assert found["calendar_dates"]
    assert max(values(found["stop_times"], "arrival_time")) > "24:00:00"
    write_feed(trimmed.files, tmp_path / "cut.zip")
    kit = gtfs_kit.read_feed(tmp_path / "cut.zip", dist_units="m")
    assert len(kit.get_trips("20260318")) > 0
    assert len(kit.get_trips("20260321")) + len(kit.get_trips("20260322")) > 0


def test_a_budget_too_small_names_the_least_that_would_do(demo):
    with pytest.raises(BudgetTooSmall) as refusal:
        trim(demo, -1)
    least = refusal.value.least
    assert len(check(demo, trim(demo, least), least)["trips"]) == 1
    with pytest.raises(BudgetTooSmall, match=f"would do is {least}"):
        trim(demo, least - 1, seed=9)


def test_the_papers_feed_fits_whole_but_for_its_shapes(data):
    folder = data / "gtfs-llm" / "gtfs_filter"
    trimmed = trim_feed(load_feed(folder), 16_000, count_tokens=count_tokens)
    assert (trimmed.dropped_rows, trimmed.left_out) == (False, ("shapes",))
    assert set(trimmed.files) == {path.name for path in folder.iterdir()} - {"shapes.txt"}
    for name, kept in tables(trimmed).items():
        published = list(csv.DictReader(io.StringIO((folder / f"{name}.txt").read_text(encoding="utf-8"))))
        assert [[*row] for row in kept] == [[*row] for row in published]
        for column in (column for column in published[0] if column.endswith("_id")):
            assert [row[column] for row in kept] == [row[column] for row in published]


@pytest.mark.parametrize(
    "name", ["berlin", "caltrain-nested", "ctran-flex", "sao-paulo", "spec-sample", "cta-broken-ids"]
)
def test_real_feeds(data, name):
    feed = load_feed(data / "feeds" / f"{name}.zip")
    small, trimmed = trim(feed, 4000), trim(feed, 16_000)
    assert values(check(feed, small, 4000)["trips"], "trip_id") <= values(
        check(feed, trimmed, 16_000)["trips"], "trip_id"
    )
    assert trimmed.tokens >= 14_400 or trimmed.rows["trips"] == trim(feed, AMPLE).rows["trips"]


def test_stations_stay_with_their_platforms_and_transfers_with_their_stations(data):
    feed = load_feed(data / "feeds" / "nyc-subway.zip")
    found = check(feed, trim(feed, 6000), 6000)
    called, stops = values(found["stop_times"], "stop_id"), values(found["stops"], "stop_id")
    parents = dict(rows(feed, "SELECT stop_id, parent_station FROM stops"))
    assert stops == called | {parents[stop] for stop in called}
    between = [pair for pair in rows(feed, "SELECT from_stop_id, to_stop_id FROM transfers") if set(pair) <= stops]
    assert [(row["from_stop_id"], row["to_stop_id"]) for row in found["transfers"]] == between != []


@pytest.fixture(scope="module")
def fared(tmp_path_factory):
    return small_feed(
        tmp_path_factory.mktemp("fared"),
        stops="stop_id,stop_name,stop_lat,stop_lon,zone_id|A,Alder,40,-88,1|B,Birch,40.01,-88,2|C,Cedar,40.04,-88,3",
        routes="route_id,route_short_name,route_type|r,5,3|q,5,3|idle,7,3",
        trips="route_id,service_id,trip_id|r,s,t|q,s,u|r,s,broken|r,s,empty",
        stop_times=timetable(t="A 08:00, B 08:05", u="A 09:00, C 09:10", broken="A 10:00, gone 10:05, B 10:10"),
        fare_attributes="fare_id,price,currency_type,payment_method,transfers|flat,9,USD,0,|q,2,USD,0,|all,3,USD,0,",
        fare_rules="fare_id,route_id,contains_id|q,q,|all,,1|all,,2|all,,3",
        translations="table_name,field_name,language,translation,record_id,field_value"
        f"|stops,stop_name,fr,{'Aulne ' * 500}!,A,|stops,stop_name,fr,Cèdre,C,|stops,stop_name,fr,Bouleau,,Birch",
        depots="name|North",
    )


def test_rows_go_with_what_they_name_and_no_fare_widens(fared):
    trimmed = trim(fared, AMPLE, routes=["r"])
    found = check(fared, trimmed, AMPLE)
    assert values(found["trips"], "trip_id") == {"t"}
    assert values(found["fare_attributes"], "fare_id") == {"flat"}
    assert [row["translation"][:5] for row in found["translations"]] == ["Aulne", "Boule"]
    assert (trimmed.dropped_rows, trimmed.left_out) == (True, ("depots",))
    assert any("missing route, service or stop: 2" in notice for notice in trimmed.notices)


def test_bulky_optional_tables_go_before_trips_do(fared):
    trimmed = trim(fared, 600, as_published=True)
    assert (trimmed.dropped_rows, trimmed.left_out) == (False, ("translations", "depots"))
    assert (trimmed.rows["trips"], trimmed.rows["fare_rules"]) == (4, 4)
    assert "Left out translations.txt, to make room for trips." in trimmed.notices


def test_an_area_keeps_whole_the_trips_that_call_in_it(fared):
    found = check(fared, trim(fared, AMPLE, area=(40.03, -89, 41, -87)), AMPLE)
    assert values(found["stops"], "stop_id") == {"A", "C"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"routes": ["r", "nope"]}, "No route has the id or name 'nope'"),
        ({"routes": ["5"]}, "'5' fits 2 routes.*'q'.*'r'.*one id instead"),
        ({"routes": ["r", "7"]}, "No trip runs on the route 7"),
        ({"dates": (date(2031, 1, 1), date(2031, 1, 1))}, "No trip runs on 2031-01-01"),
        ({"area": (1, 2, 3, 4)}, "No trip runs in the area 1,2,3,4"),
        ({"area": (41, -89, 40, -87)}, "not south,west,north,east"),
        ({"routes": ["r"], "area": (40.03, -89, 41, -87)}, "on the route r and in the area"),
    ],
)
def test_a_filter_that_matches_nothing_names_its_value(fared, options, message):
    with pytest.raises(InputError, match=message):
        trim(fared, AMPLE, **options)
