"""The `cli` fixture without a new process for each command, for folders with many tests of one command."""

import json
import sys
from types import SimpleNamespace

import pytest

from gtfsbench.cli import main
from gtfsbench.terminal import console


@pytest.fixture
def cli_in_process(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(main, "gc", SimpleNamespace(set_threshold=lambda *_: None, freeze=lambda: None))

    def run(*args, status=0, env=None):
        capsys.readouterr()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["gtfsbench", *map(str, args)])
            for name, value in {"COLUMNS": "120", **(env or {})}.items():
                patch.setenv(name, value)
            console.cache_clear()  # a console keeps the width that it was made with
            with pytest.raises(SystemExit) as ended:
                main.main()
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == status, out + err
        return SimpleNamespace(stdout=out, stderr=err, json=json.loads(out) if "--json" in args and out else None)

    return run
