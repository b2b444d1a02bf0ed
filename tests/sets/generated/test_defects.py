from functools import partial

import pytest
from small_feeds import MONDAY, WEEK, small_feed, timetable

from gtfsbench.sets.generated.defects import has_defect
from gtfsbench.sets.generated.queries import QueriesGenerator

ROUTES = "route_id,agency_id,route_short_name,route_type|r,a,Red,3|g,a,Green,3"
TRIPS = "route_id,service_id,trip_id|r,s,t|r,s,u|g,s,v"


def routes_asked_about(feed, name):
    [template] = [template for template in QueriesGenerator.templates() if template.name == name]
    with feed.connect() as connection:
        return {drawn.values["route_id"] for drawn in QueriesGenerator(connection, 0).questions(template)}


@pytest.mark.parametrize(
    ("second_trip", "routes"),
    [("A 09:00, C 09:10", {"r", "g"}), ("A 08:00, C 08:10", {"g"}), ("A 09:00, C 08:50", {"g"})],
    ids=["tidy", "repeated", "backward"],
)
def test_runs_are_not_counted_on_a_route_with_a_defect(tmp_path, second_trip, routes):
    calls = timetable(t="A 08:00, C 08:10", u=second_trip, v="B 08:00, C 08:10")
    calendar = f"{WEEK}|s,1,1,1,1,1,1,1,20240115,20240117"
    feed = small_feed(tmp_path, routes=ROUTES, trips=TRIPS, stop_times=calls, calendar=calendar)
    assert routes_asked_about(feed, "route-trips-on-date") == routes


@pytest.mark.parametrize(("end", "routes"), [("20241231", {"r"}), ("99991231", set())])
def test_the_days_of_an_endless_calendar_are_not_counted(tmp_path, end, routes):
    feed = small_feed(tmp_path, calendar=f"{WEEK}|s,1,1,1,1,1,1,1,20240101,{end}")
    assert routes_asked_about(feed, "route-service-days") == routes


def test_only_what_a_defect_touches_is_skipped(tmp_path):
    stops = "stop_id,stop_name,stop_lat,stop_lon|A,Alder,0,0|B,Birch,40.01,-88|C,Cedar,40.04,-88"
    calls = timetable(t="A 08:00, C 08:10", u="A 08:00, C 08:10", v="B 08:00, C 08:10")
    with small_feed(tmp_path, routes=ROUTES, trips=TRIPS, stops=stops, stop_times=calls).connect() as connection:
        affects, days = partial(has_defect, QueriesGenerator(connection, 0).fetch), [f"'{MONDAY}'"]
        assert affects("FROM runs", {}, days)
        assert not affects("FROM runs", {}, ["'2023-01-01'"])
        assert affects("FROM departures", {"stop": "Alder"}, days)
        assert not affects("FROM departures", {"stop": "Birch"}, days)
        assert affects("FROM trip_lengths", {"trip_id": "t"}, [])
        assert not affects("FROM trip_lengths", {"trip_id": "v"}, [])
        assert not affects("FROM trips", {"trip_id": "t"}, [])
