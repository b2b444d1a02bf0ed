"""The `cli` fixture, which runs gtfsbench's commands."""

import gc
import io
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from gtfsbench.cli.main import main
from gtfsbench.terminal import console


@pytest.fixture
def cli(request, tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder and check its exit status. With --json, `.json` is what it printed.

    The command runs in the test's process, which is much faster, unless the test is marked `own_process`.
    """
    monkeypatch.chdir(tmp_path)

    def run(*args, status=0, env=None, stdin=""):
        arguments = list(map(str, args))
        with monkeypatch.context() as patch:
            for name, value in {"COLUMNS": "120", **(env or {})}.items():
                patch.setenv(name, value)
            if request.node.get_closest_marker("own_process"):
                exit_status, out, err = _in_new_process(arguments, stdin)
            else:
                exit_status, out, err = _in_this_process(arguments, stdin, patch, capsys)
        assert exit_status == status, out + err
        assert "Traceback" not in err, err
        return SimpleNamespace(stdout=out, stderr=err, json=json.loads(out) if "--json" in args and out else None)

    return run


def _in_new_process(arguments, stdin):
    command = [sys.executable, "-m", "gtfsbench", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=600)
    return done.returncode, done.stdout, done.stderr


def _in_this_process(arguments, stdin, patch, capsys):
    patch.setattr(sys, "argv", ["gtfsbench", *arguments])
    patch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode())), encoding="utf-8"))
    patch.setattr(gc, "freeze", lambda: None)  # this process goes on, so its garbage must still be collected
    console.cache_clear()  # a console keeps the width that it was made with
    capsys.readouterr()
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code or 0, *capsys.readouterr()
