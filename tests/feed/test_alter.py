import re
import shutil

import pytest

from gtfsbench.feed.alter import altered_feed, named_in
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.spec import TABLES
from gtfsbench.locations import bundled

pytestmark = pytest.mark.slow

TEXT = 'Does trip "1-WEE-0-0700" or the night owl serve Café Léon or stop 307 on 2026-12-25?'


def rows(feed, sql):
    with feed.connect() as connection:
        return connection.execute(sql).fetchall()


def faults(feed):
    """The kinds of fault that a feed has, and of difficulty that could trip a program."""
    checks = {
        "backwards": "FROM calls QUALIFY arrival_seconds < lag(departure_seconds) OVER "
        "(PARTITION BY trip_id ORDER BY stop_sequence)",
        "short trip": "FROM trip_lengths WHERE call_count < 2",
        "untimed": "FROM trip_lengths WHERE duration_seconds IS NULL",
        "past midnight": "FROM stop_times WHERE departure_seconds >= 86400",
        "shared stop name": "SELECT 1 FROM stops GROUP BY stop_name HAVING count(*) > 1",
        "shared route name": "SELECT 1 FROM routes GROUP BY route_short_name HAVING count(route_short_name) > 1",
    }
    for (name,) in rows(feed, "SELECT name FROM meta.files"):
        if table := TABLES.get(name):
            if table.key:
                checks[f"repeated {name}"] = f"SELECT 1 FROM {name} GROUP BY {', '.join(table.key)} HAVING count(*) > 1"
            for field in table.fields.values():
                if known := " EXCEPT ".join(f"SELECT {column} FROM {target}" for target, column in field.references):
                    used = f"SELECT {field.name} FROM {name} WHERE {field.name} IS NOT NULL"
                    checks[f"dangling {name}.{field.name}"] = f"{used} EXCEPT {known}"
    with feed.connect() as connection:
        return {name for name, sql in checks.items() if connection.execute(f"FROM ({sql}) LIMIT 1").fetchall()}


@pytest.fixture(scope="module")
def demo():
    return load_feed()


@pytest.fixture(scope="module")
def copies(demo):
    return [altered_feed(demo, named_in(demo, [TEXT]), seed) for seed in range(3)]


def test_named_in_finds_whole_names_and_dates(demo):
    found = named_in(demo, [TEXT, "Is Libraryland open on 20260101?"])
    assert {"1-WEE-0-0700", "Night Owl", "Café Léon", "307", "2026-12-25", "2026-01-01"} <= found
    assert not {"Library", "3", "Museum"} & found


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT trip_id, route_id, service_id FROM trips WHERE trip_id = '1-WEE-0-0700'",
        "SELECT DISTINCT route_id, direction_id FROM calls WHERE route_long_name = 'Night Owl' ORDER BY ALL",
        "SELECT DISTINCT stop_id, stop_name FROM calls WHERE stop_name = 'Café Léon' OR stop_id = '307' ORDER BY ALL",
        "SELECT service_id FROM service_dates WHERE date = '2026-12-25' AND service_id >= 'A' ORDER BY ALL",
        "SELECT name, columns FROM meta.files ORDER BY ALL",
        "SELECT value FROM meta.facts WHERE key = 'distance_unit'",
    ],
)
def test_what_is_kept_survives(demo, copies, sql):
    assert rows(demo, sql)
    assert all(rows(copy, sql) == rows(demo, sql) for copy in copies)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM routes",
        "SELECT count(*) FROM stops",
        "SELECT count(*) FROM trips",
        "SELECT count(*) FROM runs WHERE date = '2026-12-25'",
        "SELECT count(DISTINCT date) FROM service_dates",
        "SELECT min(departure_time) FROM stop_times WHERE trip_id = '1-WEE-0-0700'",
        "SELECT duration_seconds FROM trip_lengths WHERE trip_id = '1-WEE-0-0700'",
        "SELECT stop_lat FROM stops WHERE stop_id = '307'",
        "SELECT max(price) FROM fare_attributes",
    ],
)
def test_a_constant_goes_wrong(demo, copies, sql):
    assert sum(rows(copy, sql) != rows(demo, sql) for copy in copies) >= 2


def test_row_order_no_longer_gives_the_first_stop(demo, copies):
    lucky = "SELECT stop_id FROM stop_times WHERE trip_id = '1-WEE-0-0700' ORDER BY rowid LIMIT 1"
    right = lucky.replace("rowid", "stop_sequence")
    assert rows(demo, lucky) == rows(demo, right)
    assert all(rows(copy, right) == rows(demo, right) for copy in copies)
    assert any(rows(copy, lucky) != rows(copy, right) for copy in copies)


def test_the_demo_stays_valid(demo, copies):
    assert all(faults(copy) == faults(demo) == {"past midnight"} for copy in copies)


@pytest.mark.parametrize("name", ["spec-sample", "caltrain-nested", "sandy-flex-fares2", "sao-paulo", "region-nord"])
def test_a_copy_of_a_real_feed_has_no_new_fault(data, name):
    feed = load_feed(data / "feeds" / f"{name}.zip")
    copy = altered_feed(feed, (), 0)
    assert faults(copy) <= faults(feed)
    assert rows(copy, "SELECT count(*) FROM trips") != rows(feed, "SELECT count(*) FROM trips")


def test_the_same_seed_gives_the_same_copy(demo, copies, tmp_path, monkeypatch):
    assert altered_feed(demo, sorted(named_in(demo, [TEXT])), 0).database == copies[0].database
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path / "it's empty"))
    assert altered_feed(load_feed(), named_in(demo, [TEXT]), 0).fingerprint == copies[0].fingerprint
    assert len({copy.fingerprint for copy in copies}) == 3


def test_a_feeds_own_columns_and_tables_are_carried_over(tmp_path):
    folder = shutil.copytree(bundled("feeds", "demo"), tmp_path / "feed")
    for name in ("trips", "stops", "routes", "stop_times"):
        header, body = (folder / f"{name}.txt").read_text(encoding="utf-8").split("\n", 1)
        body = re.sub(r"(?m)(?<=.)$", ",x,y,z", body)
        (folder / f"{name}.txt").write_text(f"{header},id,shift,place_id\n{body}", encoding="utf-8")
    (folder / "kept.txt").write_text("note\nhello\n", encoding="utf-8")
    copy = altered_feed(load_feed(folder), (), 0)
    assert rows(copy, "SELECT DISTINCT id, shift, place_id FROM stop_times") == [("x", "y", "z")]
    assert rows(copy, "FROM kept") == [("hello",)]
