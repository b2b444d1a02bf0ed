"""The summary of a feed that is small enough to work out by hand."""

from datetime import date

import pytest
from small_feeds import WEEK, small_feed, timetable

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
    assert waits == [10, 15, 15, None, 720]  # nothing runs the other way by day
    peaks = {row["period"]: row["vehicles"] for row in tables["peak_vehicles"].records()[:5]}
    assert peaks == {"all day": 3, "am peak": 3, "midday": 3, "pm peak": 2, "evening": 1}
    [whole] = tables["whole_feed"].records()
    assert (whole["days_with_service"], whole["runs"], whole["service_hours"]) == (24, 19 * 53 + 5, 19 * 27.5 + 5)
    about = dict(tables["about"].rows)
    assert about["Dates"].endswith("24 with service, less than a year")
    assert about["Kilometres measured by"] == "straight lines"


@pytest.mark.slow
def test_totals_that_leave_runs_out_say_so(tmp_path):
    tables = summarise_feed(small_feed(tmp_path, trips="route_id,service_id,trip_id|r,s,t|r,s,without_calls"))
    assert any("3 runs of these days have no length" in text for _, text in tables["about"].rows)


def test_a_feed_that_never_runs_is_refused(tmp_path):
    with pytest.raises(InputError, match="no trip runs on any date"):
        summarise_feed(small_feed(tmp_path, calendar=f"{WEEK}|s,0,0,0,0,0,0,0,20240101,20241231"))
