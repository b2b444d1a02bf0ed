import json
import os
import subprocess
import sys

import pytest
from sandboxes import need_docker

LOCAL = ("--sandbox", "local")


def test_json_and_the_notice_that_docker_is_absent(cli, tmp_path):
    absent = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    done = cli("exec", "--sql", "SELECT route_id FROM routes ORDER BY 1", "--max-rows", 2, "--json", env=absent)
    expected = {"status": "ok", "columns": ["route_id"], "rows": [["1"], ["2"]], "truncated": True, "sandbox": "local"}
    assert expected.items() <= done.json.items()
    assert "Programs run in the local sandbox instead" in done.stderr
    assert "--sandbox local" in cli("exec", "--sql", "SELECT 1", "--sandbox", "docker", env=absent, status=1).stderr


@pytest.mark.slow
def test_docker_is_the_first_choice(cli):
    need_docker()
    done = cli("exec", "--sql", "DROP TABLE stops", "--json", status=1)
    assert (done.json["status"], done.json["sandbox"], "rows" in done.json) == ("blocked", "docker", False)


def test_a_table_is_shown_as_text(cli):
    done = cli("exec", "--sql", "SELECT chr(27) || '[2J[bold]' AS name, NULL AS n FROM range(150)", *LOCAL)
    assert "\\x1b[2J[bold]   NULL" in done.stdout
    assert "150 rows; the first 100 shown" in done.stdout


@pytest.mark.parametrize("arguments", [(), ("--sql", "SELECT 1", "--python", "x"), ("no.zip", "--sql", "SELECT 1")])
def test_bad_usage(cli, arguments):
    assert cli("exec", *arguments, *LOCAL, status=2).stderr.startswith("Error: ")


# The real command, on a kernel that is made to deny having Landlock by a seccomp filter of the test's own.
WITHOUT_LANDLOCK = """
import ctypes, struct
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50000 | 38), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code)), 0, 0) == 0
from gtfsbench.cli.main import main
main()
"""


def without_landlock(*arguments, **environment):
    command = [sys.executable, "-c", WITHOUT_LANDLOCK, *arguments, *LOCAL, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment})
    return done.returncode, json.loads(done.stdout), done.stderr


@pytest.mark.slow
def test_without_confinement_only_sql_runs():
    status, result, said = without_landlock("exec", "--sql", "SELECT 1")
    assert (status, result["rows"], "no Landlock" in said, "only SQL runs" in said) == (0, [[1]], True, True)
    status, result, _ = without_landlock("exec", "--python", "result = 1")
    assert (status, "GTFSBENCH_UNCONFINED=1" in result["error"]) == (1, True)


@pytest.mark.slow
def test_the_opt_in_is_loud_and_the_check_sees_what_it_costs():
    status, result, said = without_landlock("sandbox", "check", GTFSBENCH_UNCONFINED="1")
    assert (status, "UNCONFINED" in said) == (1, True)
    broken = [check["protection"] for check in result["checks"] if not check["holds"]]
    assert broken == ["Python reads no other files", "Python reads no other feed's files"]
