"""Faults of the cache, the disk and the engine are repaired or raised. None is a program's result."""

import json
import os
import resource
import shutil
import subprocess
import sys

import pytest
from docker import APIClient
from sandboxes import need_docker, own_cache
from scripted import ScriptedServer

import gtfsbench
from gtfsbench.errors import HarnessError
from gtfsbench.execute import container
from gtfsbench.execute.engine import connect
from gtfsbench.execute.image import build_image, current_tags
from gtfsbench.execute.mount import FeedMount
from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.execute.worker import Settings
from gtfsbench.feed.loaded import FeedReader
from gtfsbench.feed.loading.load import load_feed

ONE = Program(language="sql", text="SELECT 1")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    return own_cache(tmp_path / "cache", monkeypatch)


def rot(database, start=3 * 4096):
    """Damage a file as a disk does, with no change to its size or its date."""
    before = database.stat()
    with database.open("r+b") as file:
        file.seek(start)
        file.write(b"?" * (before.st_size - start))
    os.utime(database, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("backend", ["local", "docker"])
@pytest.mark.slow
def test_a_run_goes_on_when_the_cache_is_deleted_and_then_cut_short(cache, tmp_path, backend):
    if backend == "docker":
        need_docker()
    counts = {"routes": 7, "stops": 27, "agency": 2}
    lines = (json.dumps({"question": f"Count the rows of table_{name}", "answer": n}) for name, n in counts.items())
    (tmp_path / "set.jsonl").write_text("\n".join(lines))

    def script(body):
        table = body["messages"][-1]["content"].rpartition("table_")[2].split()[0]
        if table == "stops":
            shutil.rmtree(cache)
        elif table == "agency":
            os.truncate(next(cache.glob("feeds/*/feed.duckdb")), 20_000)
        return f"```sql\nSELECT count(*) FROM {table}\n```"

    with ScriptedServer(script) as server:
        options = {"model": "m", "base_url": server.url, "sandbox": backend, "concurrency": 1, "out": tmp_path / "run"}
        gtfsbench.run(mode="ps", questions=str(tmp_path / "set.jsonl"), **options)
    results = map(json.loads, (tmp_path / "run" / "results.jsonl").read_text().splitlines())
    assert [result["outcome"] for result in results] == ["correct"] * 3
    assert len(server.requests) == 3


@pytest.mark.slow
def test_damage_that_only_reading_shows_is_repaired_for_programs_and_for_our_own_queries(cache, capsys):
    feed = load_feed()
    query = "SELECT count(DISTINCT stop_name) FROM stops JOIN stop_times USING (stop_id)"
    with feed.connect() as connection:
        ((expected,),) = connection.execute(query).fetchall()
    rot(feed.database)
    with open_sandbox("local") as sandbox:
        assert sandbox.run(Program(language="sql", text=query), feed=feed).rows == [[expected]]
    reader = FeedReader(feed)
    rot(feed.database)
    assert reader.rows(query) == [(expected,)]
    reader.close()
    rot(feed.database, start=0)
    with feed.connect() as connection:
        assert connection.execute(query).fetchall() == [(expected,)]
    assert capsys.readouterr().err.count("is damaged, so it is being built again") == 3


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # permissions would not bind root, as whom tests may run
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(HarnessError, match=r"cannot be written.*Set GTFSBENCH_CACHE"):
        load_feed()
    with pytest.raises(HarnessError, match="cannot be written"):
        open_sandbox("local").run(ONE)


@pytest.mark.parametrize("room", [20_000, 600_000], ids=["while unpacking", "while writing the database"])
def test_a_full_disk_is_named_and_leaves_no_half_built_feed(tmp_path, room):
    done = subprocess.run(
        [sys.executable, "-B", "-m", "gtfsbench", "feed", "info"],
        env=os.environ | {"GTFSBENCH_CACHE": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Free some space" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert not [path for path in (tmp_path / "feeds").iterdir() if path.is_dir()]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: folder / "not-shared", "cannot mount .* Set GTFSBENCH_CACHE"),
        (lambda folder: folder / "probe", "cannot read the cache .* Set GTFSBENCH_CACHE"),
        (lambda folder: folder.chmod(0o700) or folder, r"cannot read the cache \(Permission denied"),
    ],
    ids=["refused", "empty", "denied"],
)
@pytest.mark.slow
def test_a_mount_that_fails_names_the_way_out_and_auto_falls_back(monkeypatch, capsys, spoil, message):
    need_docker()
    start = container.Container.__init__
    monkeypatch.setattr(container.Container, "__init__", lambda *given: start(*given[:-1], spoil(given[-1])))
    with open_sandbox("docker") as sandbox, pytest.raises(HarnessError, match=message):
        sandbox.run(ONE, feed=load_feed())
    with open_sandbox("auto") as sandbox:
        sandbox.warm("python")
        assert sandbox.run(ONE, feed=load_feed()).rows == [[1]]
        assert sandbox.run(Program(language="python", text="1"), session="a").rows == [[1]]
    with open_sandbox("auto") as sandbox:
        assert sandbox.backend == "local"
    assert capsys.readouterr().err.count("cannot mount the cache") == 2


@pytest.mark.parametrize("backend", ["local", "docker"])
def test_a_mount_that_landlock_refuses_works_in_a_container_and_is_named_outside_one(monkeypatch, backend):
    if backend == "docker":
        need_docker()
    make = FeedMount.__init__

    def as_on_docker_desktop(mount):
        """The file that a worker tries first can be read, but not under a Landlock rule for its folder."""
        make(mount)
        (mount.folder / "probe" / "file").rename(mount.folder / "file")
        (mount.folder / "probe" / "file").symlink_to("../file")

    monkeypatch.setattr(FeedMount, "__init__", as_on_docker_desktop)
    stops = Program(language="python", text="len(pd.read_csv('stops.txt'))")
    with open_sandbox(backend) as sandbox:
        if backend == "docker":
            assert sandbox.run(stops, feed=load_feed()).rows == [[27]]
        else:
            with pytest.raises(HarnessError, match="move GTFSBENCH_CACHE"):
                sandbox.run(stops, feed=load_feed())


def test_labels_are_turned_off_only_under_selinux(tmp_path, monkeypatch):
    mount = FeedMount()
    for offered, wanted in ((["name=seccomp"], []), (["name=seccomp", "name=selinux"], ["label=disable"])):
        client = APIClient(f"unix://{tmp_path}/unused", version="1.41")
        monkeypatch.setattr(client, "info", lambda offered=offered: {"SecurityOptions": offered})
        options = container.container_options(client, Settings("sql", 256, True), mount.folder)
        assert options["host_config"]["SecurityOpt"] == ["no-new-privileges", *wanted]
    mount.remove()


@pytest.mark.slow
def test_the_image_builds_with_a_credential_helper_that_is_gone(tmp_path, monkeypatch, capsys):
    need_docker()
    (tmp_path / "config.json").write_text('{"credsStore": "uninstalled"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    assert build_image(connect()) == current_tags().sandbox
    assert "docker-credential-uninstalled" in capsys.readouterr().err
