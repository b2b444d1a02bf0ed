"""The summary of a feed that is small enough to work out by hand."""

from datetime import date

import pytest
from small_feeds import DEFAULTS, WEEK, small_feed, timetable

from gtfsbench.errors import InputError
from gtfsbench.feed.planning.summary import summarise_feed

KM = 4.4478  # from A to C: 0.04 degrees of latitude


@pytest.mark.slow
def test_typical_days_totals_and_periods(tmp_path):
    feed = small_feed(
        tmp_path,
        calendar=f"{WEEK}|week,1,1,1,1,1,0,0,20240101,20240128|sat,0,0,0,0,0,1,0,20240101,20240128",
        calendar_dates="service_id,date,exception_type|week,20240101,2|sat,20240101,1",
        trips="route_id,service_id,trip_id,direction_id|r,week,often,0|r,week,late,1|r,sat,once,0",
        stop_times=timetable(often="A 07:00, C 07:30", late="C 23:30, A 25:00", once="A 10:00, C 11:00"),
        frequencies="trip_id,start_time,end_time,headway_secs|often,07:00:00,09:00:00,600|often,09:00:00,19:00:00,900",
    )
    tables = summarise_feed(feed)
    weekday, saturday, sunday = tables["overview"].records()
    assert weekday.pop("date") != date(2024, 1, 1)
    assert weekday == {
        "day_type": "weekday",
        "routes": 1,
        "runs": 12 + 40 + 1,
        "repeats": 0,
        "empty_runs": 0,
        "first_departure": "07:00:00",
        "last_arrival": "25:00:00",
        "service_hours": 52 / 2 + 1.5,
        "service_km": pytest.approx(53 * KM, rel=1e-4),
        "peak_vehicles": 3,
        "frequent_stops": 1,
    }
    assert (saturday["runs"], saturday["frequent_stops"], sunday["runs"], sunday["service_km"]) == (1, 0, 0, 0)
    [route] = tables["weekday_routes"].records()
    waits = [route[f"{name}_minutes"] for name in ("am_peak", "midday", "pm_peak", "evening", "longest_wait")]
    assert waits == [None, 15, 15, None, 720]  # nothing runs before 07:00, or the other way by day
    peaks = {row["period"]: row["vehicles"] for row in tables["peak_vehicles"].records()[:5]}
    assert peaks == {"all day": 3, "am peak": 3, "midday": 3, "pm peak": 2, "evening": 1}
    [whole] = tables["whole_feed"].records()
    assert (whole["days_with_service"], whole["runs"], whole["service_hours"]) == (24, 19 * 53 + 5, 19 * 27.5 + 5)
    about = dict(tables["about"].rows)
    assert about["Dates"].endswith("(less than a year), of which 24 have service")
    assert about["Distance measured by"] == "straight lines"


@pytest.mark.slow
def test_totals_that_leave_runs_out_say_so(tmp_path):
    stops, calls = f"{DEFAULTS['stops']}|N,Nowhere,0,0", timetable(t="A 08:00, C 08:10", lost="A 09:00, N 09:10")
    tables = summarise_feed(
        small_feed(tmp_path, trips="route_id,service_id,trip_id|r,s,t|r,s,lost", stops=stops, stop_times=calls)
    )
    assert dict(tables["about"].rows)["Caution"].startswith("366 of 732 runs have no length")


def test_a_feed_that_never_runs_is_refused(tmp_path):
    with pytest.raises(InputError, match="no trip runs on any date"):
        summarise_feed(small_feed(tmp_path, calendar=f"{WEEK}|s,0,0,0,0,0,0,0,20240101,20241231"))


def test_one_day_with_a_midday_gap_two_directions_and_namesakes(tmp_path):
    feed = small_feed(
        tmp_path,
        routes="route_id,route_short_name,route_long_name,route_type|r,5,Green,3|g,5,Green,3|h,5,5 Hopper,3",
        trips="route_id,service_id,trip_id,direction_id|r,s,out,0|r,s,back,1|g,s,gap,0|h,s,once,0",
        stop_times=timetable(
            out="A 06:00, B 06:05, C 06:10",
            back="C 06:00, B 06:05, A 06:10",
            gap="A 09:00, C 09:10",
            once="A 9:00, C 9:30",
        ),
        frequencies="trip_id,start_time,end_time,headway_secs|out,06:00:00,20:00:00,1800|back,06:15:00,20:00:00,1800"
        "|gap,09:00:00,09:41:00,1200|gap,15:10:00,16:00:00,1200",
    )
    tables = summarise_feed(feed, "2024-03-09", miles=True)
    [day] = tables["overview"].records()
    assert (day["date"], day["runs"], day["frequent_stops"]) == (date(2024, 3, 9), 63, 0)
    assert day["service_miles"] == pytest.approx(63 * KM / 1.609344, rel=1e-4)
    midday = {route["route"]: route["midday_minutes"] for route in tables["day_routes"].records()}
    assert midday == {"5 Green (id g)": None, "5 Green (id r)": 30, "5 Hopper": None}
    assert tables["route_totals"].by("route_id")["h"]["service_hours"] == 366 / 2
