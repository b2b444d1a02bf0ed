import runpy

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.locations import bundled


def test_the_committed_timetable_is_what_the_script_writes():
    script = runpy.run_path(str(bundled("feeds", "make_demo.py")))
    names = ("trips.txt", "stop_times.txt", "frequencies.txt", "shapes.txt")
    committed = {name: bundled("feeds", "demo", name).read_text(encoding="utf-8") for name in names}
    assert committed == script["timetable_files"]()


def test_the_only_notice_is_of_the_times_left_blank_on_purpose():
    [notice] = load_feed().notices
    assert "times are blank" in notice


def test_every_day_of_two_years_has_service_and_no_vehicle_is_in_two_places():
    with load_feed().connect() as connection:
        assert connection.sql("SELECT count(DISTINCT date) FROM runs").fetchall() == [(730,)]
        overlaps = """FROM runs WHERE block_id IS NOT NULL
            QUALIFY start_seconds < lag(end_seconds) OVER (PARTITION BY date, block_id ORDER BY start_seconds)"""
        assert connection.sql(overlaps).fetchall() == []
