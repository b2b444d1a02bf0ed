"""`gtfsbench run` against a faulty endpoint: nothing is lost, and nothing is counted or paid for twice."""

import json
import re
import subprocess
import sys
import time
from collections import Counter

import pytest
from scripted import Response, ScriptedServer, error, in_turn, prompt_of
from scripted_batches import BatchServer

from gtfsbench.models.remote import batch

RIGHT = Response("b", usage={"prompt_tokens": 1000, "completion_tokens": 0})
PRICES = ("--price-in", 1000, "--price-out", 0)  # so that a right reply costs 1


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path / "cache"))
    rows = [
        {"id": f"q{n}", "question": f"Which is item{n}?", "options": {"a": "stops", "b": "trips"}, "answer": "b"}
        for n in range(12)
    ]
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    return ("run", "--mode", "mcq", "--set", "set.jsonl", "--model", "m", "--json", *PRICES)


def number(body):
    return int(re.findall(r"item(\d+)", prompt_of(body))[-1])


def lines(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text(encoding="utf-8").splitlines()]


def test_each_fault_costs_one_question_at_most_and_a_resume_asks_only_those(cli, command, tmp_path):
    faults = {
        0: in_turn(error(500), RIGHT),
        1: in_turn(error(429, headers={"Retry-After": "0.1"}), RIGHT),
        2: in_turn(Response(drop=True), RIGHT),
        3: in_turn(Response(body=b"<html>")),
        4: in_turn(Response(body={"choices": []})),
        5: in_turn(Response(delay=600)),
        6: in_turn(error(400, code="context_length_exceeded")),
        7: in_turn(Response(None, finish="content_filter", usage=RIGHT.usage)),
        8: in_turn(Response(None, usage=RIGHT.usage)),
    }
    with ScriptedServer(lambda body: faults.get(number(body), in_turn(RIGHT))(body)) as server:
        run = (*command, "--base-url", server.url, "--attempts", 2)
        first = cli(*run, "--out", "run", "--request-timeout", 2).json
        faults.clear()
        server.requests.clear()
        second = cli(*run, "--out", "run").json
        assert sorted(map(number, server.requests)) == [3, 4, 5]
        server.requests.clear()
        cli(*run, "--out", "again")
        assert list(map(number, server.requests)) == [6]  # the rest is cached, and the error was not
    assert first["outcomes"] == {"correct": 6, "api-error": 3, "too-long": 1, "refused": 1, "empty": 1}
    assert first["accuracy"] == pytest.approx(6 / 9)
    assert (second["total"], second["correct"], second["accuracy"]) == (12, 9, 0.75)
    assert sum(line["cost"] for line in lines(tmp_path / "run")) == 11
    assert sum(line["cost"] for line in lines(tmp_path / "again")) == 1


def test_an_empty_account_stops_the_run_intact_and_no_credential_is_kept(cli, command, tmp_path):
    broke = error(429, "hush-key has no quota", code="insufficient_quota")
    with ScriptedServer(in_turn(*[RIGHT] * 5, error(400, "hush-key?"), broke, RIGHT)) as server:
        url = server.url.replace("//", "//ann:hush-word@") + "?token=hush-token"
        run = (*command, "--base-url", url, "--concurrency", 1, "--no-cache", "--out", "run")
        stopped = cli(*run, status=1, env={"OPENAI_API_KEY": "hush-key"})
        assert "credit" in stopped.json["error"]
        assert len(server.requests) == 7
        assert cli(*run).json["correct"] == 12
    assert len(server.requests) == 14
    assert "hush" not in stopped.stdout + stopped.stderr
    assert not any(b"hush" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_the_servers_words_are_shown_and_rejected_questions_do_not_block_the_rest(cli, command):
    with ScriptedServer(lambda body: error(400, "we dislike this") if number(body) < 10 else RIGHT) as server:
        run = (*command, "--base-url", server.url, "--concurrency", 1)
        assert "API error on q0: HTTP 400: we dislike this" in cli(*run, status=1).stderr
        assert cli(*run).json["outcomes"] == {"api-error": 10, "correct": 2}


def test_an_endpoint_that_is_down_gives_one_message(cli, command):
    with ScriptedServer(prompt_of) as server:
        pass
    assert cli(*command, "--base-url", server.url, status=1).stderr.count("cannot be reached") == 1


def test_a_missing_key_stops_a_run_but_not_a_dry_run(cli, command):
    with ScriptedServer(prompt_of) as proxy:  # were anything sent, it would go no further than this
        env = {"https_proxy": proxy.url}
        cli(*command, "--dry-run", env=env)
        assert cli(*command, status=2, env=env).stderr.count("Set OPENAI_API_KEY") == 1


@pytest.mark.slow
def test_a_batch_run_survives_being_killed_while_it_waits(cli, command, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "QUIET_SECONDS", 0.01)
    flaky = in_turn(error(500), RIGHT)
    with BatchServer(lambda body: flaky(body) if number(body) == 3 else RIGHT) as server:
        server.hold = True
        run = (*command, "--base-url", server.url, "--batch", "--out", "run")
        argv = [sys.executable, "-m", "gtfsbench", *map(str, run)]
        with subprocess.Popen(argv, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
            while not server.batches and process.poll() is None:
                time.sleep(0.02)
            process.kill()
        assert server.sizes == [12]
        server.hold = False
        assert cli(*run).json["outcomes"] == {"correct": 12}
    assert server.sizes == [12, 1]
    assert Counter(line["id"] for line in lines(tmp_path / "run")) == {f"q{n}": 1 for n in range(12)}
    assert sum(line["cost"] for line in lines(tmp_path / "run")) == 12


def test_a_multiple_choice_run_loads_no_large_library(tmp_path):
    (tmp_path / "one.csv").write_text("question,a,b,answer\nWhich?,stops,trips,b\n")
    run = ["run", "--mode", "mcq", "--set", "one.csv", "--model", "baseline:random"]
    done = subprocess.run([sys.executable, "-Ximporttime", "-m", "gtfsbench", *run], cwd=tmp_path, capture_output=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert done.returncode == 0
    assert loaded & {"pydantic", "duckdb", "pandas", "numpy", "sqlglot", "docker", "tiktoken"} == {"pydantic"}
