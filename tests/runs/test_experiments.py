"""The curve over budgets and the paper's study: each is one command, which finishes after being killed."""

import csv
import io
import subprocess
import sys
import threading
import zipfile

import pytest
from scripted import Response, ScriptedServer

from gtfsbench.models.tokens import count_tokens
from gtfsbench.runs.shards import open_runs

LOCAL = ("--sandbox", "local")


def trips_of(run):
    text = zipfile.ZipFile(run.path / "feed.zip").read("trips.txt").decode()
    return {row["trip_id"] for row in csv.DictReader(io.StringIO(text))}


def killed_and_finished(cli, folder, arguments, stall_at):
    """Kill the command at a request, and run it again. Returns the requests of both, and what the second printed."""
    stuck = threading.Event()

    def script(body):
        if len(server.requests) == stall_at:
            stuck.set()
            return Response(delay=600)
        return "Answer: a" if "Answer: VALUE" in str(body) or "label" in str(body) else "```sql\nSELECT 1\n```"

    with ScriptedServer(script) as server:
        arguments = [*map(str, arguments), "--model", "m", "--base-url", server.url, "--concurrency", "1", *LOCAL]
        command = [sys.executable, "-m", "gtfsbench", *arguments, "--no-cache"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
            while not stuck.wait(0.1):
                assert process.poll() is None
            process.kill()
        return server.requests, cli(*arguments, "--no-cache")


@pytest.mark.slow
def test_the_curve(cli, tmp_path):
    budgets = ("--budget", 9000, "--budget", 2000, "--budget", 128_000)
    modes = ("--mode", "zs", "--mode", "ps", "--recipe", "paper", "--language", "sql")
    command = ("run", *modes, *budgets, "--limit", 5, "--out", "curve")
    requests, _ = killed_and_finished(cli, tmp_path, command, stall_at=8)
    assert len(requests) == 6 * 5 + 1
    runs = sorted(open_runs([tmp_path / "curve"]), key=lambda run: (run.info.settings.budget, run.info.settings.mode))
    assert len({frozenset(result.id for result in run.results()) for run in runs}) == 1
    assert [run.info.feed for run in runs[::2]] == [run.info.feed for run in runs[1::2]]
    assert trips_of(runs[0]) < trips_of(runs[2]) < trips_of(runs[4])
    assert [run.info.feed.trimmed for run in runs[::2]] == [True, True, False]
    for run in runs:
        archive, feed = zipfile.ZipFile(run.path / "feed.zip"), run.info.feed
        assert feed.tokens == sum(count_tokens(archive.read(name).decode()) for name in archive.namelist())
        assert feed.tokens < feed.prompt_tokens <= run.info.settings.budget
    assert cli("verify", "curve", *LOCAL, "--json").json["verified"]
    assert len(cli("report", "curve").stdout.splitlines()) <= 60


def test_the_papers_study(cli, data, tmp_path):
    requests, done = killed_and_finished(cli, tmp_path, ("run", "--config", "paper", "--limit", 20), stall_at=25)
    assert len(requests) == 3 * 20 + 1
    assert "Skipped" not in done.stderr
    runs = {run.info.settings.mode: run for run in open_runs([tmp_path / "runs" / "paper"])}
    assert {mode: (run.info.settings.set, run.info.settings.recipe) for mode, run in runs.items()} == {
        "mcq": ("gtfs-understanding", "plain"),
        "zs": ("gtfs-retrieval", "plain"),
        "ps": ("gtfs-retrieval", "paper"),
    }
    assert {bool(question.variant) for question in runs["mcq"].questions()} == {True, False}
    assert cli("verify", "runs/paper", *LOCAL, "--json").json["verified"]
    assert len(cli("report", "runs/paper").stdout.splitlines()) <= 60
