"""Summaries, comparisons, timetables and maps, from the command line and the REPL."""

import re
import subprocess
import sys
from datetime import timedelta

import openpyxl
import pytest
from small_feeds import CALLS, DEFAULTS, small_feed, timetable

from gtfsbench.feed.planning.tables import Sheet
from gtfsbench.feed.planning.workbook import write_workbook

LOCAL = ("--sandbox", "local")


def records(sheet):
    """The rows of a summary's sheet, below its title and caption."""
    header, *rows = list(sheet.values)[2:]
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_summarys_workbook_is_ready_to_hand_over(cli, tmp_path):
    cli("feed", "summary", "--date", "2026-01-10", "--miles", "--out", "service.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "service.xlsx")
    sheet = workbook["Day routes"]
    *routes, _, total = records(sheet)
    assert sheet["A2"].value.startswith("Saturday 2026-01-10, the whole service day. AM peak 06:00-09:00")
    assert (routes[0]["Route"], total["Route"]) == ("1 Hillcrest - General Hospital", "Total")
    assert total["Runs"] == sum(route["Runs"] for route in routes) == 136
    assert total["Last arrival"] == timedelta(hours=26, minutes=16)
    assert total["Distance (miles)"] == pytest.approx(759.09 / 1.609344, abs=0.01)
    assert sheet.auto_filter.ref.endswith(str(3 + len(routes)))
    assert (sheet.print_title_rows, sheet.page_setup.orientation) == ("$1:$3", "landscape")
    [whole] = records(workbook["Whole feed"])
    assert records(workbook["Route totals"])[-1]["Service hours"] == whole["Service hours"] > 30_000
    assert "Station or stop" in records(workbook["Day stops"])[0]
    assert "times are blank" in records(workbook.worksheets[-1])[0]["Notice"]


def test_a_column_is_wide_enough_for_its_largest_number(tmp_path):
    write_workbook({"all": Sheet(("days", "service_km"), [(365, 123_456_789.1)])}, tmp_path / "a.xlsx")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active.column_dimensions["B"].width > len("123,456,789.1")


def test_a_feed_without_stations_names_each_stop_once_in_the_workbook(cli, tmp_path):
    cli("feed", "summary", small_feed(tmp_path).source, "--out", "service.xlsx")
    stop = records(openpyxl.load_workbook(tmp_path / "service.xlsx")["Weekday stops"])[0]
    assert list(stop.values()).count("Alder") == 1
    assert stop["First departure"] == timedelta(hours=8)


def test_a_saved_timetable_has_timepoints_numbers_and_both_times_at_a_long_wait(cli, tmp_path):
    calls = ("08:00:00,08:00:00,A,1,1", "08:05:00,08:05:00,D,2,0", "08:10:00,08:40:00,B,3,0", "09:00:00,09:00:00,C,4,1")
    feed = small_feed(
        tmp_path,
        stops=f"{DEFAULTS['stops']}|D,Damson,40.005,-88",
        trips="route_id,service_id,trip_id,trip_short_name|r,s,t,IC 12",
        stop_times="|t,".join((f"{CALLS},timepoint", *calls)),
    )
    arguments = ("exec", feed.source, "--sql", "FROM timetable('Red', 'weekday')", "--save", "red.xlsx", *LOCAL)
    done = cli(*arguments)
    assert (done.stdout, done.stderr) == ("", "Wrote red.xlsx: a timetable of 1 run at timepoints only.\n")
    sheet = openpyxl.load_workbook(tmp_path / "red.xlsx").active
    header, *rows, _ = sheet.values
    assert (header[1], sheet.print_title_cols) == ("IC 12", "$A:$A")
    assert rows == [("Alder", "08:00"), ("Birch (arrives)", "08:10"), ("Birch (leaves)", "08:40"), ("Cedar", "09:00")]
    cli(*arguments, "--all-stops")
    assert ("Damson", "08:05") in openpyxl.load_workbook(tmp_path / "red.xlsx").active.values


def test_load_notices_are_repeated_only_where_they_bear_on_the_answer(cli, tmp_path):
    feed = small_feed(tmp_path, stop_times=timetable(t="A 11:11, C 11:22", lost="A 09:00, C 09:10"))
    (tmp_path / "small" / "levels.txt").write_text("level_id,level_index\n1,0\n", encoding="utf-8")  # a new feed

    def is_noticed(query):
        return "not in trips.txt" in cli("exec", feed.source, "--sql", query, *LOCAL).stderr

    queries = ("FROM routes", "FROM routes", "FROM stop_times", "FROM route_summary('weekday')", "FROM places")
    assert [is_noticed(query) for query in queries] == [True, False, True, True, False]
    assert "not in trips.txt" in cli("feed", "info", feed.source).stdout


def test_piped_output_is_not_wrapped(monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    command = [
        sys.executable,
        "-m",
        "gtfsbench",
        "exec",
        "--sql",
        "SELECT repeat('word ', 60), 1 FROM range(5)",
        *LOCAL,
    ]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.count("word " * 60) == 5


def test_a_comparison_prints_no_table_twice_and_ends_with_what_it_left_out(cli, tmp_path):
    feeds = [tmp_path / name for name in ("old", "new")]
    for folder, calls in zip(feeds, ("A 08:00, C 08:10", "A 08:00, C 08:40"), strict=True):
        folder.mkdir()
        small_feed(folder, stop_times=timetable(t=calls))
    shown = cli("feed", "diff", *(folder / "small" for folder in feeds)).stdout
    assert re.findall("Service.*", shown) == ["Service: weekday, Saturday, Sunday"]
    assert "0.17 > 0.67 (+0.5)" in shown
    assert shown.split("\n\n")[-1].startswith("Not compared: headsigns")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("feed", "diff"), "--old-day"),
        (("feed", "diff", "--new-day", "2030-01-01"), "outside the feed's dates, 2026-01-01 to 2027-12-31"),
        (("feed", "diff", "--new-day", "someday"), "someday is not a date"),
        (("feed", "summary", "--out", "service.csv"), "ends in .xlsx"),
        (("exec", "--sql", "SELECT 1", "--date", "weekday", *LOCAL), "unless the program holds $date"),
        (("exec", "--sql", "SELECT 1", "--save", "result.doc"), "Cannot tell the format"),
    ],
)
def test_bad_input_is_named(cli, tmp_path, arguments, cause):
    assert cause in cli(*arguments, status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_day_without_service_is_said_and_not_shown_as_an_empty_table(cli):
    done = cli("exec", "--sql", "FROM timetable('3', '2026-12-25')", *LOCAL)
    assert (done.stdout, "nothing runs on route 3 Old Town Loop on 2026-12-25" in done.stderr) == ("", True)


def test_the_repl_summarises_and_compares(cli, tmp_path):
    shown = cli("repl", *LOCAL, stdin="/summary\n/diff weekday 2026-12-25 'two days.xlsx'\n").stdout
    assert "Wednesday 2026-01-07" in shown
    assert "232 > 64" in shown
    assert records(openpyxl.load_workbook(tmp_path / "two days.xlsx")["Days"])[0]["Change in runs"] == 64 - 232


def test_routes_that_all_have_one_colour_get_their_own_on_a_map(cli, tmp_path):
    feed = small_feed(
        tmp_path,
        routes="route_id,route_short_name,route_type,route_color|1,1,3,7AC142|2,2,3,7AC142|3,3,3,7AC142",
        trips="route_id,service_id,trip_id|1,s,t|2,s,u|3,s,v",
        stop_times=timetable(t="A 08:00, B 08:10", u="B 08:00, C 08:10", v="A 09:00, C 09:10"),
    )
    cli("exec", feed.source, "--sql", "FROM patterns", "--save", "map.html", *LOCAL)
    page = (tmp_path / "map.html").read_text(encoding="utf-8")
    assert len(set(re.findall(r'<i style="background: (#\w+)', page))) == 3


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("FROM journeys('Alder', 'Cedar', 'weekday', depart_after := '20:30')", "The last one leaves at 08:00"),
        ("FROM departures_at('Birch', '2024-01-15')", "on demand, from 07:00"),
    ],
)
def test_an_empty_result_says_why(cli, tmp_path, query, reason):
    feed = small_feed(
        tmp_path,
        trips="route_id,service_id,trip_id|r,s,t|r,s,u",
        stop_times=f"{CALLS},start_pickup_drop_off_window,end_pickup_drop_off_window,pickup_type,drop_off_type"
        "|t,08:00:00,08:00:00,A,1,,,,|t,08:10:00,08:10:00,C,2,,,,|u,,,B,1,07:00:00,19:00:00,2,1|u,,,C,2,07:00:00,19:00:00,1,2",
    )
    done = cli("exec", feed.source, "--sql", query, *LOCAL)
    assert (done.stdout, reason in done.stderr.splitlines()[-1]) == ("", True)
