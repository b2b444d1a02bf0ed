import json
import os
import re
import shutil
import socket
import subprocess
import sys

import pytest
from asking import lines, question_file, sql
from scripted import Response, ScriptedServer

from gtfsbench.locations import bundled

PAPER = ("run", "--mode", "ps", "--recipe", "paper", "--language", "sql", "--sandbox", "local", "--limit", 2)
REFERENCE = ("--model", "baseline:reference")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*PAPER, *REFERENCE, "--feed", "absent.zip"), "absent.zip"),
        ((*PAPER, *REFERENCE, "--feed", "text.zip"), "zip"),
        ((*PAPER, *REFERENCE, "--set", "questions.jsonl"), "line 2"),
        ((*PAPER, *REFERENCE, "--set", "nonesuch"), "neither a file nor a set"),
        ((*PAPER, "--model", "gpt-x"), "OPENAI_API_KEY"),
        ((*PAPER, *REFERENCE, "--augment"), "--augment has no effect"),
        ((*PAPER, *REFERENCE, "--shard", "0/2"), "counts from 1"),
        ((*PAPER, *REFERENCE, "--max-cost", 1), "needs prices"),
        (("run", "--mode", "mcq", "--set", "gtfs-queries", *REFERENCE), "--mode ps or zs"),
        ((*PAPER, "--base-url", "http://127.0.0.1/v1", *REFERENCE), "--base-url has no effect"),
        (("run", "--mode", "ps", *REFERENCE, "--shots", 2, "--without", "examples"), "Drop one"),
        (("run", "--mode", "sql"), "no mode 'sql'"),
    ],
)
def test_bad_input_gets_one_clear_message(cli, tmp_path, arguments, cause):
    (tmp_path / "text.zip").write_text("no zip")
    question_file(tmp_path, {"question": "How many?", "answer": 1}, {"question": "And?"})
    done = cli(*arguments, "--json", status=2)
    assert cause in done.json["error"]
    assert done.stderr.count("Error:") == 1


def test_an_endpoint_that_is_down_gets_one_clear_message(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        done = cli(*PAPER, "--model", "m", "--base-url", url, status=1)
    assert done.stderr.count("Error:") == 1
    assert url in done.stderr


def test_a_set_with_its_own_feed_refuses_another(cli, data):
    done = cli(*PAPER, *REFERENCE, "--set", "gtfs-retrieval", "--feed", data / "feeds" / "spec-sample.zip", status=2)
    assert "only of its own feed" in done.stderr


def test_the_references_score_all_of_the_audited_88(cli, data):
    summary = cli("run", "--mode", "ps", "--set", "gtfs-retrieval", *REFERENCE, "--sandbox", "local", "--json").json
    assert (summary["total"], summary["correct"], summary["is_baseline"]) == (88, 88, True)
    assert summary["published"]["correct"] < summary["published"]["total"] == 88


def test_a_feeds_notices_are_stored_and_its_credentials_are_not(cli, tmp_path):
    folder = shutil.copytree(bundled("feeds", "demo"), tmp_path / "feed")
    (folder / "agency.txt").write_bytes((folder / "agency.txt").read_bytes().replace(b"Lark", b"L\xe4rk", 1))
    archive = tmp_path / shutil.make_archive(tmp_path / "feed", "zip", folder)
    file = question_file(tmp_path, {"question": "How many?", "answer": 1})
    with ScriptedServer(None) as server:
        server.route = lambda *request: Response(body=archive.read_bytes())
        url = server.url.replace("://", "://me:hunter2@") + "/gtfs.zip?api_key=hunter2"
        done = cli(*PAPER, *REFERENCE, "--set", file, "--feed", url, "--out", "run")
    stored = (tmp_path / "run" / "run.json").read_text()
    assert "hunter2" not in stored + done.stdout + done.stderr
    assert "/gtfs.zip" in json.loads(stored)["settings"]["feed"]
    assert any("agency.txt" in notice and notice in done.stderr for notice in json.loads(stored)["notices"])


def test_a_question_file_without_a_feed_says_that_it_got_the_demo_feed(cli, tmp_path):
    file = question_file(tmp_path, {"question": "How many?", "answer": 1})
    assert "asked about the demo feed" in cli(*PAPER, *REFERENCE, "--set", file, "--out", "run").stderr
    stored = json.loads((tmp_path / "run" / "run.json").read_text())["feed"]
    assert (stored["name"], stored["trimmed"]) == ("the demo feed", False)


def test_a_notice_is_stored_without_the_folder_that_it_names(cli, data, tmp_path):
    done = cli("run", "--mode", "mcq", "--set", "stbench", "--limit", 1, "--model", "baseline:random", "--out", "run")
    assert str(data) in done.stderr
    assert str(data) not in (tmp_path / "run" / "run.json").read_text()


def test_samples_with_different_seeds_do_not_share_replies(cli, tmp_path):
    file = question_file(tmp_path, {"question": "How many?", "answer": 1})
    with ScriptedServer(lambda body: "No program.") as server:
        endpoint = ("--model", "sampled", "--base-url", server.url, "--temperature", 1)
        for seed in (0, 1):
            cli(*PAPER, "--set", file, *endpoint, "--seed", seed, "--out", seed)
    assert len(server.requests) == 2
    assert lines(tmp_path / "1")[0]["attempts"][0]["request"]["sample"] == 1


@pytest.mark.parametrize("shown", ["--dry-run", "--show"])
def test_piped_output_is_not_padded_to_a_width(cli, tmp_path, shown):
    file = question_file(tmp_path, {"question": "How many?", "answer": 7, "reference": sql("SELECT 7")})
    command = [sys.executable, "-m", "gtfsbench", *map(str, (*PAPER, *REFERENCE, "--set", file, shown))]
    unset = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    printed = subprocess.run(command, env=unset, capture_output=True, encoding="utf-8", check=True).stdout
    assert "How many?" in printed
    assert not re.search(r"(.)\1{200}", printed)
