"""Loading whole feeds: sources, limits, checks, the cache, and the real feeds' counts."""

import hashlib
import os
import random
import subprocess
import sys
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import gtfsbench
from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.feed.info import describe_feed
from gtfsbench.feed.loading import download, source
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.spec import TABLES, mode_name

FILES = {
    "agency.txt": "agency_name,agency_url,agency_timezone\nLine,https://example.org,Europe/Paris\n",
    "stops.txt": "stop_id,stop_name,stop_lat,stop_lon\na,A,48,2\nb,B,48.01,2\n",
    "routes.txt": "route_id,route_short_name,route_type\nr,1,700\nc,2,200\n",
    "trips.txt": "route_id,service_id,trip_id\nr,s,t\n",
    "stop_times.txt": "trip_id,arrival_time,departure_time,stop_id,stop_sequence\n"
    "t,08:10:00,08:10:00,b,10\nt,08:00:00,08:00:00,a,2\n",
    "calendar_dates.txt": "service_id,date,exception_type\ns,20240115,1\n",
}


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return path


def query(feed, sql):
    with feed.connect() as connection:
        return connection.execute(sql).fetchall()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return zipped(tmp_path_factory.mktemp("small") / "feed.zip", FILES)


def test_the_spec_refers_only_to_itself():
    for table in TABLES.values():
        assert set(table.key) <= set(table.fields)
        for field in table.fields.values():
            assert bool(field.values) == (field.type == "enum")
            assert all(column in TABLES[target].fields for target, column in field.references)
    assert [mode_name(value) for value in (3, 700, 200, 405, 1000, 8)] == [
        *("bus", "bus", "coach", "monorail", "ferry", "other")
    ]


def test_every_table_and_column_exists_with_its_type(small):
    feed = load_feed(small)
    assert feed.notices == ()
    assert {path.name for path in feed.database.parent.iterdir()} == {"feed.duckdb", "files", "record.json"}
    columns = "SELECT table_name, column_name, data_type FROM duckdb_columns WHERE schema_name = 'main'"
    assert set(query(feed, columns)) >= {
        (table.name, field.name, field.sql_type) for table in TABLES.values() for field in table.fields.values()
    }
    calls = query(feed, "SELECT stop_sequence, departure_seconds, pickup_type FROM stop_times ORDER BY rowid")
    assert calls == [(10, 29400, None), (2, 28800, None)]
    assert describe_feed(feed).modes == {"bus": 1, "coach": 1}


def test_an_untidy_zip_loads_whole(tmp_path):
    extra = {
        "shapes.txt": "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence\n",
        "levels.txt": "",
        "runs.txt": "run,driver\n007,Ann\n",
        "meta.txt": "a,b\n1,2\n",
        'it\'s "ours".txt': "select,from\nx,y\n",
        "licence.txt": "Free to use\nas it is, and as it was\n",
        "map.pdf": "%PDF",
    }
    files = {f"in/side/{name.upper()}": text for name, text in (FILES | extra).items()}
    feed = load_feed(zipped(tmp_path / "feed.zip", files | {"__MACOSX/in/._stops.txt": "\0", "notes.txt": "x"}))
    assert query(feed, "SELECT trip_id, start_seconds FROM runs") == [("t", 28800)]
    assert query(feed, "FROM runs_published") == [("007", "Ann")]
    assert query(feed, 'FROM meta_published, "it\'s ""ours"""') == [("1", "2", "x", "y")]
    assert describe_feed(feed).counts["shapes"] == 0
    for named in ("RUNS.TXT is loaded as", "META.TXT", "LICENCE.TXT", "MAP.PDF", "LEVELS.TXT is empty", "notes.txt"):
        assert any(named in notice for notice in feed.notices), named


def test_faults_load_as_published_with_a_count(tmp_path):
    faults = {
        "stop_times.txt": FILES["stop_times.txt"] + "t,08:00:00,08:00:00,a,2\nu,,,x,1\nu,,,y,2\nu,,,y,\n",
        "trips.txt": FILES["trips.txt"] + "r,s,t\nr,s,idle\n",
        "stops.txt": FILES["stops.txt"] + "c,C,91,2\n",
        "routes.txt": FILES["routes.txt"] + "q,3,8\n",
        "frequencies.txt": "trip_id,start_time,end_time\n",
    }
    files = {name: text for name, text in (FILES | faults).items() if name != "agency.txt"}
    feed = load_feed(zipped(tmp_path / "feed.zip", files))
    assert query(feed, "SELECT count(*) FROM stop_times") == [(6,)]
    for expected in (
        "The feed has no agency.txt",
        "frequencies.txt lacks the required column(s) headway_secs",
        "stop_times.txt: 3 row(s) have a trip_id that is not in trips.txt (trip_id u)",
        "stop_times.txt: 3 row(s) have a stop_id that is not in stops.txt (2 values",
        "stop_times.txt: 1 row(s) have a blank stop_sequence",
        "stop_times.txt: 1 duplicate row(s)",
        "trips.txt: 1 duplicate row(s)",
        "trips.txt: 1 row(s) have no stop times (trip_id idle)",
        "stops.txt: 1 row(s) have a stop_lat outside",
        "routes.txt: 1 row(s) have a route_type that GTFS does not define",
    ):
        assert any(notice.startswith(expected) for notice in feed.notices), expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"bus/stops.txt": "", "rail/stops.txt": ""}, "2 feeds: bus/, rail/"),
        ({"inner.zip": ""}, "zips inside it: inner.zip"),
        (FILES | {"../up.txt": ""}, "leaves the zip"),
        (FILES | {"..\\up.txt": ""}, "leaves the zip"),
        (FILES | {"/top.txt": ""}, "leaves the zip"),
        (FILES | {"STOPS.txt": ""}, "Remove one"),
        (FILES | {f"{number}.txt": "" for number in range(2_000)}, "limit of 2,000 files"),
        (FILES | {"shapes.txt": "\n" * 200_000}, "over the limit of 100,000"),
    ],
)
def test_bad_zips_are_refused(tmp_path, monkeypatch, files, message):
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(InputError, match=message):
        load_feed(zipped(tmp_path / "feed.zip", files))


def test_a_zip_of_very_many_files_is_refused_before_they_are_listed(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 100)  # above which ZIP64 is written
    path = zipped(tmp_path / "feed.zip", {f"{number}.txt": "" for number in range(2_001)})
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(InputError, match="limit of 2,000 files"):
        load_feed(path)


def test_what_is_no_feed_is_refused(tmp_path, small):
    whole = small.read_bytes()
    for content, message in (
        (b"<html>", "not a zip"),
        (whole[:99], "cut short"),
        (whole[:45] + b"?" + whole[46:], "unpack"),
    ):
        (tmp_path / "feed.zip").write_bytes(content)
        with pytest.raises(InputError, match=message):
            load_feed(tmp_path / "feed.zip")
    for place, message in ((tmp_path / "absent", "no feed at"), ("", "no feed at"), (tmp_path, "no GTFS files")):
        with pytest.raises(InputError, match=message):
            load_feed(place)


@pytest.mark.slow
def test_the_cache_follows_content_and_repairs_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path / "it's a [cache]*"))
    for folder in (tmp_path / "one", tmp_path / "two" / "nested"):
        folder.mkdir(parents=True)
        for name, text in FILES.items():
            (folder / name).write_text(text, encoding="utf-8")
    feed = load_feed(tmp_path / "one")
    built = feed.database.stat().st_mtime_ns
    assert load_feed(tmp_path / "two").database.stat().st_mtime_ns == built
    feed.database.write_bytes(b"cut")
    assert query(load_feed(tmp_path / "one"), "SELECT count(*) FROM stops") == [(2,)]
    (tmp_path / "one" / "stops.txt").write_text(FILES["stops.txt"].replace("A", "Z"), encoding="utf-8")
    assert query(load_feed(tmp_path / "one"), "SELECT max(stop_name) FROM stops") == [("Z",)]


def test_the_chosen_encoding_is_part_of_what_names_a_feed(tmp_path, monkeypatch):
    stops = FILES["stops.txt"].replace("A", "Łódź Żabieniec").encode("cp1250")
    routes = "route_id;route_long_name;route_type\nr;Kraków;3\n"
    path = zipped(tmp_path / "feed.zip", FILES | {"stops.txt": stops, "routes.txt": routes})
    names = "SELECT max(stop_name), max(route_long_name) FROM stops, routes"
    detected = load_feed(path)
    monkeypatch.setenv("GTFSBENCH_ENCODING", "windows-1252")
    chosen = load_feed(path)
    assert query(detected, names) == [("Łódź Żabieniec", "Kraków")]
    assert query(chosen, names) == [("£ódŸ ¯abieniec", "Kraków")]  # a UTF-8 file stays UTF-8
    assert chosen.fingerprint != detected.fingerprint
    monkeypatch.setenv("GTFSBENCH_ENCODING", "base64")
    with pytest.raises(InputError, match="no encoding called 'base64'"):
        load_feed(path)


def test_a_big_file_is_hashed_again_only_once_it_changes(tmp_path, monkeypatch):
    path = zipped(tmp_path / "feed.zip", FILES | {"photo.jpg": random.Random(0).randbytes(2_000_000)})
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 60)  # a file that was written a moment ago is always hashed
    first = load_feed(path)
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert load_feed(path).fingerprint == first.fingerprint
    path.write_bytes(b"something else")
    with pytest.raises(InputError, match="not a zip"):
        load_feed(path)


def test_two_processes_build_once_and_a_later_one_imports_nothing_heavy(tmp_path, small):
    program = (
        "import sys; from gtfsbench.feed.loading.load import load_feed; feed = load_feed(sys.argv[1]);"
        "print(feed.database.stat().st_ino, *sorted({'duckdb', 'pandas', 'pydantic'} & set(sys.modules)))"
    )
    command, env = [sys.executable, "-c", program, small], os.environ | {"GTFSBENCH_CACHE": str(tmp_path)}
    both = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    outputs = sorted(process.communicate()[0].split() for process in both)
    later = subprocess.check_output(command, env=env, text=True).split()
    assert len(later) == 1
    assert [output[0] for output in outputs] == later * 2


@pytest.mark.slow
def test_a_url_is_fetched_again_only_when_it_changes_and_its_key_is_never_stored(small, monkeypatch, tmp_path, capsys):
    answers, body = [], small.read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answers.append(404 if "absent" in self.path else 304 if self.headers["If-None-Match"] == "v1" else 200)
            self.send_response(answers[-1])
            self.send_header("ETag", "v1")
            self.send_header("Content-Length", str(len(body) + ("cut" in self.path)))
            self.end_headers()
            self.wfile.write(body if answers[-1] == 200 else b"")

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        url = f"{root}/feed.zip?code=SECRET&v=2"
        first, second = load_feed(url), load_feed(url)
        assert answers == [200, 304]
        assert first == second
        assert (first.source, first.database) == (f"{root}/feed.zip?code=...&v=...", load_feed(small).database)
        (tmp_path / "set.jsonl").write_text('{"question": "How many stops?", "answer": 2}')
        gtfsbench.run("zs", tmp_path / "set.jsonl", feed=url, model="baseline:constant=2", out=tmp_path / "run")
        stored = "".join(file.read_text("latin-1") for file in (tmp_path / "run").iterdir())
        assert "code=..." in stored
        assert "SECRET" not in stored + capsys.readouterr().err
        with pytest.raises(InputError, match="404"):
            load_feed(f"{root}/absent")
        with pytest.raises(GtfsbenchError, match="without sending complete"):
            load_feed(f"{root}/cut")
        monkeypatch.setattr(download, "MAX_DOWNLOAD_BYTES", 10)
        with pytest.raises(InputError, match="over the limit"):
            load_feed(f"{root}/other")
        monkeypatch.delattr(Handler, "do_GET")  # the server now answers every request with an error
        assert "downloaded earlier" in load_feed(url).notices[0]
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "trips", "stop_times", "day", "trips_that_day"),
    [
        ("amtrak", 3181, 39729, "2021-09-07", 1013),
        ("berlin", 348, 8865, "2021-02-05", 146),
        ("caltrain-nested", 188, 2697, "2018-07-18", 92),
        ("donan-jp", 541, 20594, "2020-08-14", 253),
        ("region-nord", 1098, 26890, "2019-01-17", 822),
        ("sandy-flex-fares2", 174, 510, "2025-09-01", 16),
        ("sao-paulo", 36, 860, "2008-01-31", 36),
        ("spec-sample", 11, 28, "2007-01-31", 7),
    ],
)
def test_the_counts_of_real_feeds(data, name, trips, stop_times, day, trips_that_day):
    counts = f"""SELECT (SELECT count(*) FROM trips), (SELECT count(*) FROM stop_times),
        (SELECT count(*) FROM trips JOIN service_dates USING (service_id) WHERE date = '{day}')"""
    assert query(load_feed(data / "feeds" / f"{name}.zip"), counts) == [(trips, stop_times, trips_that_day)]


@pytest.mark.parametrize(
    ("name", "notice"),
    [
        ("berlin", "(121 values of parent_station"),
        ("cta-broken-ids", "stop_times.txt: 58 row(s) have a trip_id that is not in trips.txt"),
        ("region-nord", "Windows-1252, as in 'Smååsan'"),
        ("sandy-flex-fares2", "shape_id that is not in shapes.txt"),
        ("sao-paulo", "calendar.txt: 6 duplicate row(s)"),
    ],
)
def test_the_faults_of_real_feeds(data, name, notice):
    assert notice in " ".join(load_feed(data / "feeds" / f"{name}.zip").notices)


def test_an_export_with_iso_dates_and_times_in_seconds(data):
    feed = load_feed(data / "gtfs-llm" / "gtfs_filter")
    info = describe_feed(feed)
    assert [info.counts[table] for table in ("trips", "stop_times", "stops")] == [8, 102, 63]
    assert (info.distance_unit, str(info.service.first_date)) == ("ft", "2023-05-03")
    assert query(feed, "SELECT arrival_time, arrival_seconds FROM stop_times LIMIT 1") == [("09:06:34", 32794)]


@pytest.mark.parametrize("damage", ["data", "offset"])
def test_a_damaged_member_is_refused_by_name(tmp_path, damage):
    path = tmp_path / "feed.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("agency.txt", "agency_id,agency_name\na,Agency\n")
    content = path.read_bytes()
    path.write_bytes(content.replace(b"BZh", b"BZ?") if damage == "data" else content[:-5] + b"\x7f" + content[-4:])
    with pytest.raises(InputError, match=r"Cannot unpack agency\.txt"):
        load_feed(path)
