import shutil
import signal
import subprocess
import sys

from small_feeds import small_feed, timetable

from gtfsbench.locations import bundled


def test_json_describes_the_demo_feed(cli):
    info = cli("feed", "info", "--json").json
    trips = bundled("feeds", "demo", "trips.txt").read_text(encoding="utf-8").splitlines()
    assert info["counts"]["trips"] == len(trips) - 1
    assert {"bus", "tram", "ferry"} <= set(info["modes"])
    assert info["service"]["first_date"] <= info["service"]["busiest_date"] <= info["service"]["last_date"]
    assert info["distance_unit"] == "m"


def test_the_busiest_day_counts_runs_and_the_calendar_is_given_in_brief(cli, tmp_path):
    feed = small_feed(
        tmp_path,
        frequencies="trip_id,start_time,end_time,headway_secs|t,06:00:00,07:00:00,600",
        calendar_dates="service_id,date,exception_type|s,20240101,2|s,20241225,2|s,20250101,1",
    )
    shown = cli("feed", "info", feed.source).stdout
    assert "busiest on 2024-01-02, with 6 run(s)" in shown
    assert "exceptions on 3 date(s) from 2024-01-01 to 2025-01-01: 1 add a service, and 2 remove one" in shown
    assert "6 run(s) on 365 date(s)" in shown


def test_json_names_every_trip_behind_a_notice(cli, tmp_path):
    calls = timetable(t="A 08:00, C 08:10", fast="A 09:00, C 09:01", slow="A 09:00, C 19:00")
    feed = small_feed(tmp_path, trips="route_id,service_id,trip_id|r,s,t|r,s,fast|r,s,slow", stop_times=calls)
    info = cli("feed", "info", feed.source, "--json").json
    [defect] = info["defects"]
    assert (defect["kind"], defect["trip_ids"]) == ("impossible_speed", ["fast", "slow"])
    assert info["notices"] == [defect["notice"]]


def test_text_shows_notices_and_keeps_a_feed_from_driving_the_terminal(cli, tmp_path):
    folder = shutil.copytree(bundled("feeds", "demo"), tmp_path / "feed")
    (folder / "agency.txt").write_text("agency_name;agency_url\n\x1b[2JLine;x\n", encoding="utf-8")
    shown = cli("feed", "info", folder).stdout
    assert r"\x1b[2JLine (no time zone)" in shown
    assert "agency.txt: read with ';' between fields" in shown


def test_a_missing_feed_is_one_message(cli):
    assert "There is no feed at 'absent.zip'" in cli("feed", "info", "absent.zip", status=2).stderr


ENDLESS_QUERIES = """
import threading
from gtfsbench.cli.main import main
from gtfsbench.feed import info

def describe_feed(feed):
    connection = feed.connect()
    [(limit,)] = connection.sql("SELECT current_setting('memory_limit')").fetchall()
    threading.Timer(0.2, print, [limit], {"flush": True}).start()
    while True:  # DuckDB may finish a task before it looks for a signal, so none is long.
        connection.execute("SELECT count(*) FROM range(30_000_000) t(n) WHERE n % 7 = 3").fetchall()

info.describe_feed = describe_feed
main()
"""


def test_our_own_queries_have_a_memory_limit_and_stop_at_ctrl_c():
    command = [sys.executable, "-c", ENDLESS_QUERIES, "feed", "info"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "2.3 GiB\n"
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), process.stderr.read().strip()) == (130, "")
        finally:
            process.kill()
