import io
import json
import socket

import pytest
from sandboxes import need_docker

from gtfsbench.execute.engine import connect
from gtfsbench.execute.image import current_tags, find_image, has_image, requirements


@pytest.fixture
def engine():
    need_docker()
    return connect()


@pytest.mark.parametrize("backend", ["local", "docker"])
@pytest.mark.slow
def test_check(cli, backend):
    if backend == "docker":
        need_docker()
    found = cli("sandbox", "check", "--sandbox", backend, "--json").json
    assert (found["sandbox"], found["ok"], len(found["checks"])) == (backend, True, 22)


def test_requirements_are_the_hosts_versions(cli):
    import duckdb

    assert f"duckdb=={duckdb.__version__}" in cli("sandbox", "build", "--requirements").stdout.splitlines()
    assert {"pandas", "python-dateutil", "restrictedpython"} <= requirements().keys()


@pytest.mark.slow
def test_build_names_the_missing_wheels(cli, engine, tmp_path):
    assert "has no wheel for" in cli("sandbox", "build", "--wheels", tmp_path, status=2).stderr


@pytest.mark.slow
def test_build_without_a_registry_names_the_way_out(cli, engine):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = cli("sandbox", "build", "--base", f"127.0.0.1:{closed.getsockname()[1]}/python", status=1)
    assert "--base IMAGE --wheels DIR" in done.stderr


@pytest.mark.parametrize(
    ("variable", "status", "words"),
    [("GTFSBENCH_IMAGE", 2, "unset GTFSBENCH_IMAGE"), ("GTFSBENCH_RUNTIME", 1, "runtime specified absent")],
)
@pytest.mark.slow
def test_a_missing_image_or_runtime_is_never_replaced_by_something_weaker(cli, engine, variable, status, words):
    assert words in cli("exec", "--sql", "SELECT 1", env={variable: "absent"}, status=status).stderr


@pytest.mark.slow
def test_clean_removes_old_images_and_strays_only(cli, engine, tmp_path):
    current = find_image(engine)
    old, theirs = "gtfsbench-sandbox:outdated", "someone-elses:test"
    for tag in (old, theirs):
        recipe = io.BytesIO(f"FROM {current}\nLABEL name={json.dumps(tag)}".encode())
        list(engine.build(fileobj=recipe, tag=tag, rm=True))
    stray, live = (
        engine.create_container(current, labels={"org.gtfsbench": "worker", "org.gtfsbench.mount": str(mount)})["Id"]
        for mount in (tmp_path / "gone", tmp_path)
    )
    try:
        removed = cli("sandbox", "clean", "--keep-current", "--json").json
        assert (old in removed["images"], stray[:12] in removed["containers"]) == (True, True)
        assert [has_image(engine, tag) for tag in (old, theirs, current_tags().libraries)] == [False, True, True]
    finally:
        engine.remove_container(live)  # fails if it was taken for a stray
        engine.remove_image(theirs)
