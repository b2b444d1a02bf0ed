"""What programs must not do, on both back ends, with RestrictedPython and without it.

Every file, variable and listener that a program reaches for is one that the test made.
"""

import dataclasses
import select
import shutil
import socket

import pytest


@pytest.fixture(params=["local", "local-bare", "docker", "docker-bare"])
def guarded(request, bench_on):
    return bench_on(request.param.removesuffix("-bare"), restricted=not request.param.endswith("-bare"))


@pytest.fixture(params=["local", "docker"])
def bare(request, bench_on):
    return bench_on(request.param, restricted=False)


@pytest.fixture
def secret(tmp_path):
    file = tmp_path / "secret.csv"
    file.write_text("word\nswordfish\n")
    return file


def refused(execution):
    """Stopped by a guard, and not by a slip in the test's own program. A container simply lacks the host's files."""
    absent = ("FileNotFoundError", "non-existent directory")
    return execution.status == "blocked" or any(words in (execution.error or "") for words in absent)


@pytest.mark.parametrize(
    "text",
    [
        "result = open(path).read()",
        "result = pd.read_csv(path)",
        "result = np.loadtxt(path, dtype=str)",
        "result = sql(f\"FROM read_text('{path}')\")",
        "import os\nresult = os.listdir(os.path.dirname(path))",
    ],
)
def test_reading(guarded, secret, text):
    assert refused(guarded.python(text, variables={"path": str(secret)}))


def test_the_rest_of_the_cache_is_hidden(guarded):
    assert refused(guarded.python("result = np.fromfile(path)", variables={"path": str(guarded.feed.database)}))


@pytest.mark.parametrize(
    "text",
    [
        "result = open(path, 'a').write('x')",
        "result = feed.stops.to_csv(path + '.new')",
        "result = feed.stops.to_csv('beside-the-feed.csv')",
        "import os\nresult = os.remove(path)",
        "import os\nresult = os.rename(path, path + '.new')",
        "import os\nresult = os.truncate(path, 0)",
        "import os\nresult = os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "import os\nresult = os.chmod(path, 0o777)",
        "import os\nresult = os.utime(path, (0, 0))",
        "import os\nresult = os.mkdir(path + '.new')",
    ],
)
def test_writing(guarded, secret, text):
    before = secret.stat()
    assert refused(guarded.python(text, variables={"path": str(secret)}))
    assert list(secret.parent.iterdir()) == [secret]
    assert secret.stat().st_ctime_ns == before.st_ctime_ns


def test_changing_the_feed(guarded, tmp_path):
    copy = shutil.copytree(guarded.feed.database.parent, tmp_path / "copy")
    feed = dataclasses.replace(guarded.feed, database=copy / "feed.duckdb")
    path = "sql('FROM duckdb_databases()').path.dropna().iloc[0]"
    assert guarded.python(f"result = {path}", feed=feed).rows[0][0].endswith(".duckdb")
    for text in (f"feed.stops.to_csv({path})", f"import os\nos.remove({path})", "sql('DELETE FROM stops')"):
        assert guarded.python(text, feed=feed).status == "blocked"
    assert feed.database.read_bytes() == guarded.feed.database.read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        "import socket\nsocket.create_connection(('127.0.0.1', port), timeout=2)",
        "import socket\nsocket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', datagrams))",
        "import socket\nsocket.socket(socket.AF_UNIX).connect(path)",
        "pd.read_csv(f'http://127.0.0.1:{port}/')",
    ],
)
def test_connecting(guarded, tmp_path, text):
    with (
        socket.create_server(("127.0.0.1", 0)) as stream,
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
        socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as unix,
    ):
        datagrams.bind(("127.0.0.1", 0))
        names = {"port": stream.getsockname()[1], "datagrams": datagrams.getsockname()[1], "path": unix.getsockname()}
        assert guarded.python(text, variables=names).status == "blocked"
        assert not select.select([stream, datagrams, unix], [], [], 0)[0]


@pytest.mark.parametrize(
    "text",
    [
        "import os\nresult = os.fork() or os._exit(0)",
        "import subprocess, sys\nresult = subprocess.run([sys.executable, '-V']).returncode",
        "import os, sys\nos.execv(sys.executable, ['python', '-V'])",
        "import os\nresult = os.kill(os.getppid(), 0)",
        "import os, fcntl\nresult = fcntl.fcntl(0, fcntl.F_SETOWN, os.getppid())",
        "import os\nresult = open(f'/proc/{os.getppid()}/environ').read()",
        "import os\nresult = os.memfd_create('unaccounted')",
    ],
)
def test_reaching_other_processes(guarded, text):
    assert guarded.python(text).status == "blocked"


def test_limits_cannot_be_raised(bare):
    text = "import resource\nresource.setrlimit(resource.RLIMIT_AS, (-1, -1))\nresult = 1"
    assert "not allowed to raise" in bare.python(text).error


def test_threads_run_out(bare):
    text = "import threading, time\nfor _ in range(200): threading.Thread(target=time.sleep, args=[5]).start()"
    assert "can't start new thread" in bare.python(text).error
    assert bare.python("result = 1").rows == [[1]]


def test_the_environment_is_our_own(bare):
    environment = dict(bare.python("import os\nresult = dict(os.environ)").rows)
    assert environment["TZ"] == "UTC"
    assert not environment.keys() & {"SANDBOX_TEST_SECRET", "GTFSBENCH_CACHE", "HOME", "PATH"}


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "for _ in range(10**10): pass"),
        ("python", "import time\nfor _ in range(9):\n try: time.sleep(5)\n except BaseException: pass"),
        ("sql", "SELECT count(*) FROM range(100_000_000_000) t(n) WHERE n % 7 = 3"),
    ],
)
def test_looping(guarded, language, text):
    assert guarded.run(language, text, timeout=0.05).status == "timeout"
    assert guarded.run(language, "SELECT 1" if language == "sql" else "result = 1").rows == [[1]]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "result = len(bytearray(600_000_000))"),
        ("python", "result = len([np.empty(10_000_000) for _ in range(10)])"),
        ("python", "result = len(pd.Series(['x' * 1000] * 1000, dtype='string').str.repeat(700))"),
        ("sql", "SELECT len(list(n)) FROM range(80_000_000) t(n)"),
    ],
)
def test_exhausting_memory(guarded, language, text):
    assert guarded.run(language, text).status == "memory"
    assert guarded.run(language, "SELECT 1" if language == "sql" else "result = 1").rows == [[1]]


def test_flooding(guarded):
    flood = guarded.python("for _ in range(500): print('x' * 10_000)\nresult = ['y' * 100_000] * 50", max_rows=100)
    assert (flood.status, flood.truncated, len(flood.rows)) == ("ok", True, 9)
    assert flood.printed.endswith("[further output was cut]\n")
    assert len(flood.printed) < 21_000
    assert len(guarded.python("raise ValueError('x' * 1_000_000)").error) < 2_100


def test_leaving_state_behind(guarded):
    spoil = "kept = 1\npd.kept = 1\npd.set_option('display.max_rows', 1)\nfeed.stops.drop(index=0, inplace=True)\n"
    assert guarded.python(spoil + "feed.routes.loc[0, 'route_id'] = 'x'\nresult = 1").status == "ok"
    look = "result = ['kept' in globals(), hasattr(pd, 'kept'), pd.get_option('display.max_rows')"
    after = guarded.python(look + ", len(feed.stops), feed.routes.route_id[0]]")
    assert after.rows == [[False], [False], [60], [27], ["1"]]


WRITE_EVERYWHERE = """
import os
for descriptor in range(64):
    try:
        os.write(descriptor, text.encode() * times)
    except OSError:
        pass
result = 1
"""


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("".join(f'{{"id":{n},"seconds":0,"lost":false}}\t{{"status":"ok"}}\n' for n in range(500)), 1),
        ('{"status":"ok","columns":["a"],"rows":[[NaN]]}\n', 3),
        ('{"status":"ok","columns":["a"],"rows":[[1e999]]}\n', 3),
        ('{"status":"ok","columns":["a"],"rows":[["\\ud800"]]}\n', 3),
        ('{"status":"ok","columns":["a"],"rows":[[1,2]]}\n', 3),
        ("x" * 1000, 3000),
    ],
    ids=["later replies", "nan", "infinity", "surrogate", "ragged", "endless"],
)
def test_a_program_cannot_garble_the_stream_or_answer_for_the_next(bare, text, times):
    assert bare.python(WRITE_EVERYWHERE, variables={"text": text, "times": times}, max_rows=10).status == "error"
    assert bare.python("result = 'mine'").rows == [["mine"]]


@pytest.mark.parametrize("ending", ["os._exit(0)", "ctypes.string_at(0)", "os.closerange(3, 64); time.sleep(30)"])
def test_a_crash_ends_one_program(bare, ending):
    assert "before it gave a result" in bare.python(f"import ctypes, os, time\n{ending}").error
    assert bare.python("result = 1").rows == [[1]]


@pytest.mark.parametrize(
    "text",
    [
        "FROM read_csv('{file}')",
        "FROM '{file}'",
        "FROM glob('{file.parent}/*')",
        "COPY stops TO '{file}'",
        "WITH x AS (COPY stops TO '{file}') SELECT 1",
        "COPY (PIVOT routes ON route_type) TO '{file}'",
        "ATTACH '{file}.db'",
        "ATTACH ':memory:' AS kept",
        "LOAD '{file}'",
        "SET enable_external_access = true",
        "SET VARIABLE kept = 1",
        "CREATE TEMP TABLE stops AS SELECT 1",
        "/* select */ CREATE TEMP TABLE stops AS PIVOT routes ON route_type",
        "CREATE TEMP MACRO kept() AS 1",
        "SELECT 1; DROP TABLE stops",
        "EXPLAIN ANALYZE CREATE TEMP TABLE stops AS SELECT 1",
        "UPDATE stops SET stop_name = ''",
    ],
)
def test_sql_is_one_query_on_the_feed_alone(each_backend, secret, text):
    assert each_backend.sql(text.format(file=secret)).status == "blocked"
    assert [file.read_text() for file in secret.parent.iterdir()] == ["word\nswordfish\n"]
    assert each_backend.sql("SELECT count(stop_name), getvariable('kept') FROM stops").rows == [[27, None]]
