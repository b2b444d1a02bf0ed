import csv
import io
import zipfile

import pytest
from small_feeds import WEEK, small_feed, timetable

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.planning.diff import compare_feeds

STOPS = "stop_id,stop_name,stop_lat,stop_lon"
ROUTES = "route_id,agency_id,route_short_name,route_type"
TRIPS = "route_id,service_id,trip_id"
CALENDAR = f"{WEEK}|s,1,1,1,1,1,1,1,20240101,20241231|wed,0,0,1,0,0,0,0,20240101,20241231"


def cells(table, names):
    return [tuple(row[name] for name in names.split()) for row in table.records()]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return small_feed(
        tmp_path_factory.mktemp("old"),
        stops=f"{STOPS}|A,Alder,40,-88|B,Birch,40.01,-88|C,Cedar,40.04,-88|D,Damson,40.06,-88|E,Elm,40.08,-88",
        routes=f"{ROUTES}|r,a,Red,3|g,a,Green,3|s,a,School,3",
        trips=f"{TRIPS}|r,s,r1|r,s,r2|g,s,g1|s,s,s1|s,wed,s2",
        calendar=CALENDAR,
        stop_times=timetable(
            r1="A 08:00, B 08:10, C 08:30",
            r2="A 09:00, B 09:10, C 09:30",
            g1="C 10:00, D 10:15",
            s1="D 07:00, E 07:30",
            s2="E 13:00, D 13:30",
        ),
    )


def test_each_kind_of_change(old, tmp_path):
    new = small_feed(
        tmp_path,
        stops=f"{STOPS}|1,Alder,40.001,-88|2,Birch Road,40.01,-88|3,Cedar,40.04,-88|4,Damson,40.06,-88|5,Fir,41,-88",
        routes=f"{ROUTES}|1,a,Red,3|2,a,Lime,3|3,a,Blue,0",
        trips=f"{TRIPS}|1,s,r1|1,s,r2|1,wed,r3|2,s,g1|3,s,b1",
        calendar=CALENDAR,
        stop_times=timetable(
            r1="1 08:00, 2 08:10, 3 08:30",
            r2="1 09:00, 2 09:12, 3 09:30",
            r3="1 23:45, 2 24:00, 3 24:15",
            g1="3 10:00, 4 10:15",
            b1="1 06:00, 5 07:00",
        ),
    )
    tables = compare_feeds(old, new)
    assert cells(tables["routes"], "change route route_id old_route") == [
        ("added", "Blue", "3", None),
        ("renamed", "Lime", "2", "Green"),
        ("removed", "School", "s", None),
    ]
    assert cells(tables["stops"], "change stop_name moved_m") == [
        ("added", "Fir", None),
        ("moved", "Alder", 111),  # a thousandth of a degree of latitude
        ("now alighting only", "Damson", None),  # only the school bus left from there
        ("removed", "Elm", None),
        ("renamed", "Birch Road", None),
    ]
    service = cells(tables["service"], "day_type route old_runs new_runs new_service_hours new_last_arrival same_runs")
    assert [row for row in service if row[0] not in ("saturday", "sunday")] == [
        ("weekday", "Red", 2, 2, 1, "09:30:00", 1),  # one run is retimed at its middle stop alone
        ("weekday", "Blue", 0, 1, 1, "07:00:00", 0),
        ("weekday", "School", 1, 0, 0, None, 0),
        ("wednesday", "Red", 2, 3, 1.5, "24:15:00", 1),
    ]


def test_a_route_is_what_runs_and_a_stop_that_keeps_its_id_is_moved(old, tmp_path):
    new = small_feed(
        tmp_path,
        stops=f"{STOPS}|A,Alder,40,-88|B,Beech,40.5,-88|C,Cedar,40.04,-88|D,Damson,40.06,-88|U,Unused,41,-88",
        routes=f"{ROUTES}|r,a,Red,3|g,a,Green,3|g2,a,G1,3|s,a,School,3",
        trips=f"{TRIPS}|r,s,r1|r,s,r2|g2,s,g1",
        calendar=CALENDAR,
        stop_times=timetable(r1="A 08:00, B 08:10, C 08:30", r2="A 09:00, B 09:10, C 09:30", g1="C 10:00, D 10:15"),
    )
    tables = compare_feeds(old, new)
    assert cells(tables["routes"], "change route old_route") == [
        ("renamed", "G1", "Green"),
        ("removed", "School", None),
    ]
    assert cells(tables["stops"], "change stop_name") == [
        ("moved, renamed", "Beech"),
        ("now alighting only", "Damson"),
        ("removed", "Elm"),
    ]
    assert cells(compare_feeds(new, old)["routes"], "change route")[-1] == ("added", "School")


def test_a_route_is_paired_with_its_namesake_that_runs(tmp_path):
    (tmp_path / "old").mkdir()
    routes = f"{ROUTES},route_long_name|local,a,Local,2,Local"
    old = small_feed(
        tmp_path / "old",
        routes=f"{routes}|limited,a,Limited,2,Limited",
        trips=f"{TRIPS}|local,s,t|limited,s,u",
        stop_times=timetable(t="A 08:00, C 08:30", u="A 09:00, C 09:20"),
    )
    new = small_feed(
        tmp_path,
        routes=f"{routes}|l1,a,L1,2,Local",
        trips=f"{TRIPS}|l1,s,t",
        stop_times=timetable(t="A 08:00, C 08:30"),
    )
    changes = cells(compare_feeds(old, new)["routes"], "change route_id old_route_id")
    assert changes == [("renamed", "l1", "local"), ("removed", "limited", None)]


def test_headways_and_the_dates_that_only_one_feed_covers(tmp_path):
    def every(minutes, dates):
        (folder := tmp_path / str(minutes)).mkdir()
        frequencies = f"trip_id,start_time,end_time,headway_secs|t,06:00:00,09:00:00,{minutes * 60}"
        return small_feed(folder, frequencies=frequencies, calendar=f"{WEEK}|s,1,1,1,1,1,1,1,{dates}")

    tables = compare_feeds(every(10, "20240101,20240331"), every(20, "20240201,20240324"))
    columns = "runs_change old_am_peak_minutes new_am_peak_minutes new_midday_minutes same_runs"
    assert cells(tables["service"], columns) == [(-9, 10, 20, None, 9)] * 3
    assert [
        (change, str(first), dates) for change, first, dates in cells(tables["dates"], "change first_date dates")
    ] == [
        ("as on typical days", "2024-02-01", 53),
        ("no service", "2024-03-25", 7),
    ]
    assert "from 2024-01-01 to 2024-01-31, which only the old feed covers" in tables["not_compared"].rows[0][0]


def test_one_day_is_compared_with_the_typical_day_of_its_name(old):
    [day] = compare_feeds(old, old, new_day="2024-03-06")["days"].records()
    assert (f"{day['old_date']:%A}", day["old_runs"], day["new_runs"]) == ("Wednesday", 5, 5)
    with pytest.raises(InputError, match="2025-01-01 is outside the feed's dates"):
        compare_feeds(old, old, "weekday", "2025-01-01")


def test_a_real_pair_against_its_published_files(data):
    paths = [data / "more-feeds" / f"county-connection-{season}.zip" for season in ("winter", "summer")]

    def published(name, field):
        files = (zipfile.ZipFile(path).read(f"{name}.txt").decode("utf-8-sig") for path in paths)
        return [{row[field] for row in csv.DictReader(io.StringIO(text))} for text in files]

    tables = compare_feeds(*map(load_feed, paths))
    # The agency keeps its ids, except that two stops got new ones as they shifted by a few metres.
    renumbered = {"1715": "2295", "1981": "2294"}
    for table, field, used_in in (("routes", "route_id", "trips"), ("stops", "stop_id", "stop_times")):
        (before, after), (used_before, used_after) = published(table, field), published(used_in, field)
        changes = cells(tables[table], f"change {field}")
        assert {key for change, key in changes if change == "removed"} == used_before - after - {*renumbered} != set()
        assert {key for change, key in changes if change == "added"} == used_after - before - {*renumbered.values()}


def test_a_fare_rise_is_reported_even_if_its_zones_have_no_stops(tmp_path):
    def priced(price, child):
        (folder := tmp_path / price).mkdir()
        return small_feed(
            folder,
            fare_attributes=f"fare_id,price,currency_type,payment_method,transfers|f,{price},USD,0,0",
            fare_rules="fare_id,origin_id|f,nowhere",
            rider_categories="rider_category_id,rider_category_description|2,Child",
            fare_rider_categories=f"fare_id,rider_category_id,price|f,2,{child}",
        )

    fares = compare_feeds(priced("2.00", "1"), priced("3.50", "1.25"))["fares"]
    assert cells(fares, "rider old_price new_price") == [(None, 2, 3.5), ("Child", 1, 1.25)]


def test_fares_v2_name_the_rider_the_medium_and_what_they_pay_for(tmp_path):
    def priced(ride, day_pass, **tables):
        (folder := tmp_path / ride).mkdir()
        return small_feed(
            folder,
            routes=f"{ROUTES},network_id|r,a,Red,3,bus",
            fare_media="fare_media_id,fare_media_type|m,2",
            rider_categories="rider_category_id,rider_category_name,is_default_fare_category|1,Adult,1",
            fare_products="fare_product_id,fare_product_name,rider_category_id,fare_media_id,amount,currency"
            f"|p,Single,1,m,{ride},USD|q,Day pass,,,{day_pass},USD",
            fare_leg_rules="network_id,fare_product_id|bus,p",
            **tables,
        )

    joined = priced("2.50", "7", fare_leg_join_rules="from_network_id,to_network_id|bus,bus")
    assert cells(compare_feeds(priced("2.00", "6"), joined)["fares"], "rider price_change new applies_to") == [
        (None, 1, "7.00 USD, Day pass", "a ticket or pass sold anywhere"),
        ("Adult (default), transit card", 0.5, "2.50 USD, Single", "rides on network bus"),
        (None, None, "0.00, both legs are priced as one", "a transfer from network bus to network bus"),
    ]


def test_a_stretch_of_dates_never_hides_a_date_that_kept_its_service(tmp_path):
    off = "|".join(f"s,202403{day:02},2" for day in (2, 3, 9, 10, 16, 23, 24))  # four weekends, except the 17th
    (tmp_path / "old").mkdir()
    old, new = (
        small_feed(tmp_path / "old"),
        small_feed(tmp_path, calendar_dates=f"service_id,date,exception_type|{off}"),
    )
    stretches = cells(compare_feeds(old, new)["dates"], "first_date last_date weekdays dates")
    assert [(first.day, last.day, *rest) for first, last, *rest in stretches] == [
        (2, 16, "Sat, Sun", 5),
        (23, 24, "Sat, Sun", 2),
    ]
