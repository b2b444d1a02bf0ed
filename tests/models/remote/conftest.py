import json

import pytest


@pytest.fixture
def run_on(cli, tmp_path, monkeypatch):
    """Run two multiple-choice questions, whose answer is b, on the model at a server."""
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path / "cache"))
    rows = [{"question": f"Which is item{n}?", "options": {"a": "stops", "b": "trips"}, "answer": "b"} for n in (1, 2)]
    (tmp_path / "two.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    folders = (f"run{n}" for n in range(99))

    def run(url, *options, **more):
        command = ("run", "--mode", "mcq", "--set", "two.jsonl", "--model", "m", "--concurrency", 1, "--json")
        return cli(*command, *(("--base-url", url) if url else ()), "--out", next(folders), *options, **more)

    return run
