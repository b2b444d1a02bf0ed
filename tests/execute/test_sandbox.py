"""The pool: sessions, interrupts, many feeds and threads, and the lives of workers."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sandboxes import containers_of, eventually, need_docker, processes_of

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.execute.engine import connect
from gtfsbench.execute.mount import remove_abandoned_mounts
from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.locations import bundled

ONE = Program(language="sql", text="SELECT 1")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def session(each_backend):
    yield lambda text, **options: each_backend.python(text, session="talk", **options)
    each_backend.sandbox.end_session("talk")


def test_a_session_keeps_its_names_until_it_ends(each_backend, session):
    assert session("x = 20\ndef double(n): return 2 * n").columns == []
    assert session("double(x) + 2").rows == [[42]]
    assert session("result = x").rows == session("result = x").rows == [[20]]
    assert session("print(result)").rows == []  # an earlier program's result is not this one's
    assert session("1 / 0").status == "error"
    assert session("x, feed", feed=None).rows == [[20, None]]
    each_backend.sandbox.end_session("talk")
    assert "NameError" in each_backend.python("result = x").error
    assert "NameError" in session("x").error


def test_a_time_out_says_whether_it_cost_the_session_its_names(session):
    session("import time\nx = 1")
    stopped = session("time.sleep(30)", timeout=0.2)
    assert (stopped.status, "lost" in stopped.error, session("x").rows) == ("timeout", False, [[1]])
    killed = session("for _ in range(9):\n try: time.sleep(5)\n except BaseException: pass", timeout=0.2)
    assert (killed.status, "names that it held are lost" in killed.error) == ("timeout", True)
    assert "NameError" in session("x").error


def test_an_interrupt_ends_the_program_and_nothing_else(each_backend, session):
    session("import time\nx = 1")
    each_backend.sql("SELECT 1")
    for run, slow, quick in [
        (session, "time.sleep(300)", "x"),
        (each_backend.sql, "SELECT sleep_ms(300000)", "SELECT 1"),
    ]:
        threading.Timer(0.3, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            run(slow, timeout=600)
        assert run(quick, timeout=1).rows == [[1]]


def test_another_thread_can_interrupt(each_backend):
    with ThreadPoolExecutor(6) as pool:
        running = [pool.submit(each_backend.sql, "SELECT sleep_ms(50000)") for _ in range(6)]
        time.sleep(0.5)
        each_backend.sandbox.interrupt()
        assert {future.result().error for future in running} == {"The program was interrupted."}
    assert each_backend.sql("SELECT 1").rows == [[1]]


def test_threads_get_their_own_results(bench):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: bench.sql(f"SELECT {n}").rows, range(64))) == [[[n]] for n in range(64)]


def test_feeds_that_come_later_and_private_ones_are_served(each_backend, tmp_path):
    each_backend.python("result = 1")
    shutil.copytree(bundled("feeds", "demo"), tmp_path / "feed")
    with (tmp_path / "feed" / "stops.txt").open("a") as stops:
        stops.write("NEW,Newtown,53.6,-5.3\n")
    (tmp_path / "feed" / "notes.txt").write_text("note\n" + "007\n" * 60_000)
    later = load_feed(tmp_path / "feed")
    later.database.chmod(0o600)
    for feed, count in [(later, 28), (each_backend.feed, 27), (later, 28)]:
        assert each_backend.sql("SELECT count(*) FROM stops", feed=feed).rows == [[count]]
        assert each_backend.python("result = len(feed.stops)", feed=feed).rows == [[count]]
    # A large table becomes a frame only once it is asked for.
    assert each_backend.python("result = 'notes' in feed._tables.frames", feed=later).rows == [[False]]
    lazily = each_backend.python("result = getattr(feed, 'notes').shape", feed=later)
    assert (lazily.rows, lazily.printed) == ([[60_000, 1]], "")
    assert each_backend.python("result = feed.notes.note[0]", feed=later).rows == [["007"]]


def test_nothing_starts_until_it_is_needed_and_nothing_stays(cache):
    with open_sandbox("local") as sandbox:
        assert sandbox.backend == "local"
        assert not cache.exists()
        sandbox.warm("sql")
        assert sandbox.run(ONE).rows == [[1]]
        workers = processes_of(cache)
        assert len(workers) == 2  # the supervisor that was warmed, and its fork
        assert os.getpgrp() not in map(os.getpgid, workers)  # or the terminal's Ctrl-C would reach them
    eventually(lambda: not processes_of(cache))
    assert not list((cache / "sandboxes").iterdir())
    with pytest.raises(GtfsbenchError, match="closed"):
        sandbox.run(ONE)


@pytest.mark.slow
def test_a_dead_container_is_replaced(cache):
    need_docker()
    with open_sandbox("docker") as sandbox:
        sandbox.run(ONE)
        (first,) = containers_of(cache)
        details = connect().inspect_container(first)
        connect().kill(first)
        assert sandbox.run(ONE).rows == [[1]]
    assert not containers_of(cache)
    host = details["HostConfig"]
    assert (details["Config"]["User"], host["NetworkMode"], host["CapDrop"]) == ("65534:65534", "none", ["ALL"])
    assert (host["ReadonlyRootfs"], host["SecurityOpt"], host["PidsLimit"]) == (True, ["no-new-privileges"], 64)
    assert host["Memory"] == host["MemorySwap"] > 0
    assert [(mount["Destination"], mount["RW"]) for mount in details["Mounts"]] == [("/feeds", False)]


CLIENT = """
import sys
from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import open_sandbox
sandbox = open_sandbox(sys.argv[1])
print(sandbox.run(Program(language="sql", text="SELECT 1")).status, flush=True)
sandbox.run(Program(language="sql", text="SELECT sleep_ms(100000)"), timeout=100)
"""


@pytest.mark.parametrize(("backend", "workers_of"), [("local", processes_of), ("docker", containers_of)])
def test_no_worker_outlives_a_killed_client(cache, backend, workers_of):
    if backend == "docker":
        need_docker()
    with subprocess.Popen([sys.executable, "-c", CLIENT, backend], stdout=subprocess.PIPE) as client:
        try:
            assert client.stdout.readline() == b"ok\n"
            assert workers_of(cache)
            assert remove_abandoned_mounts() == 0
        finally:
            client.kill()
    eventually(lambda: not workers_of(cache))
    assert remove_abandoned_mounts() == 1


def test_bad_settings_are_refused(monkeypatch):
    with pytest.raises(InputError, match="auto, docker or local"):
        open_sandbox("chroot")
    with pytest.raises(InputError, match="above zero"):
        open_sandbox("local").run(ONE, timeout=float("nan"))
    monkeypatch.setenv("GTFSBENCH_MEMORY", "2GB")
    with pytest.raises(InputError, match="megabytes"):
        open_sandbox()
