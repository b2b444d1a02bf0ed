import csv
import io
import zipfile

import pytest
from small_feeds import WEEK, small_feed, timetable

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.planning.diff import compare_feeds
from gtfsbench.feed.planning.matching import Stop, match_stops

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


def test_ids_that_changed_places_are_no_change(old, tmp_path):
    new = small_feed(
        tmp_path,
        stops=f"{STOPS}|E,Alder,40,-88|D,BIRCH,40.0101,-88|A,Cedar,40.04,-88|B,Damson,40.06,-88|C,Elm,40.08,-88",
        routes=f"{ROUTES}|g,a,Red,3|s,a,Green,3|r,a,School,3",
        trips=f"{TRIPS}|g,s,t1|g,s,t2|s,s,t3|r,s,t4|r,wed,t5",
        calendar=CALENDAR,
        stop_times=timetable(
            t2="E 08:00, D 08:10, A 08:30",
            t1="E 09:00, D 09:10, A 09:30",
            t3="A 10:00, B 10:15",
            t4="B 07:00, C 07:30",
            t5="C 13:00, B 13:30",
        ),
    )
    tables = compare_feeds(old, new)
    assert [tables[name].rows for name in ("routes", "service", "stops")] == [[], [], []]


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


def test_the_two_sides_of_a_street_are_not_swapped():
    old = [Stop("1", "Elm", "elm", None, 40, -88), Stop("2", "Elm", "elm", None, 40.0002, -88)]
    new = [Stop("1", "Elm", "elm", None, 40.00021, -88), Stop("2", "Elm", "elm", None, 40.00001, -88)]
    assert match_stops(old, new) == {old[0]: new[1], old[1]: new[0]}


def test_namesakes_at_one_position_are_told_apart_by_their_routes():
    def bays(*routes):
        return [Stop(str(key), "Elm", "elm", None, 40, -88, frozenset(names)) for key, names in enumerate(routes)]

    old, new = bays("12", "3", ""), bays("", "124", "3")
    assert match_stops(old, new) == {old[0]: new[1], old[1]: new[2], old[2]: new[0]}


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
    for table, field in (("routes", "route_id"), ("stops", "stop_id")):
        before, after = published(table, field)
        changes = cells(tables[table], f"change {field}")
        assert {key for change, key in changes if change == "removed"} == before - after - {*renumbered} != set()
        assert {key for change, key in changes if change == "added"} == after - before - {*renumbered.values()}
