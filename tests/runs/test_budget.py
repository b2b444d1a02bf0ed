import json
import re
from itertools import pairwise

import pytest
from asking import lines, question_file, sql
from scripted import ScriptedServer, prompt_of

from gtfsbench.models.tokens import count_tokens
from gtfsbench.runs.folder import Run

TRIPS = {"id": "trips", "question": "How many trips are there?", "answer": 99999}
LOCAL = ("--sandbox", "local", "--json")


def count_the_trips(body):
    turns = body["messages"]
    sent = next(after for before, after in pairwise(turns) if "trips.txt" in before["content"])
    return f"Answer: {len(sent['content'].splitlines()) - 1}"


@pytest.mark.slow
def test_the_answer_is_true_of_the_feed_that_the_model_saw(cli, tmp_path):
    file = question_file(tmp_path, {**TRIPS, "reference": sql("SELECT count(*) FROM trips")})
    with ScriptedServer(count_the_trips) as server:
        endpoint = ("--model", "m", "--base-url", server.url)
        summary = cli("run", "--mode", "zs", "--set", file, "--budget", 5000, *endpoint, *LOCAL).json
    assert summary["correct"] == 1
    assert Run(summary["run"]).info.answers_recomputed
    assert 4000 < count_tokens(prompt_of(server.requests[0])) + 4 * len(server.requests[0]["messages"]) <= 5000


def test_fixed_answers_refuse_a_feed_that_lost_rows(cli, tmp_path):
    file = question_file(tmp_path, TRIPS)
    done = cli("run", "--mode", "zs", "--set", file, "--budget", 5000, "--model", "baseline:constant=1", status=2)
    assert "are fixed" in done.stderr


@pytest.mark.slow
def test_both_modes_get_the_same_feed_and_questions(cli, tmp_path):
    both = ("run", "--mode", "zs", "--mode", "ps", "--recipe", "paper", "--budget", 6000, "--limit", 12)
    runs = cli(*both, "--model", "baseline:reference", *LOCAL).json["runs"]
    assert [run["correct"] for run in runs] == [12, 12]
    zs, ps = (json.loads((tmp_path / run["run"] / "run.json").read_text())["fingerprints"] for run in runs)
    assert [zs[name] == ps[name] for name in ("feed", "questions", "answers", "prompts")] == [True, True, True, False]


@pytest.mark.slow
def test_the_least_budget_that_is_named_works(cli):
    command = ("run", "--mode", "zs", "--model", "baseline:reference", "--limit", 2, *LOCAL, "--budget")
    least = re.search(r"--budget (\d+)", cli(*command, 100, status=2).stderr)[1]
    assert cli(*command, least).json["correct"] == 2


def test_the_papers_feed_goes_whole_but_for_its_shapes(cli, data, tmp_path):
    with ScriptedServer(lambda body: "Answer: 1") as server:
        endpoint = ("--model", "m", "--base-url", server.url, "--no-cache")
        summary = cli("run", "--mode", "zs", "--set", "gtfs-retrieval", *endpoint, "--out", "run", *LOCAL).json
    assert summary["total"] == len(server.requests) == 88
    prefix = server.requests[0]["messages"][:-1]
    assert all(body["messages"][:-1] == prefix for body in server.requests)
    sent = {
        re.search(r"\w+\.txt", ask["content"])[0]: len(given["content"].splitlines())
        for ask, given in zip(prefix[2:-1:2], prefix[3::2], strict=True)
    }
    files = [file for file in (data / "gtfs-llm" / "gtfs_filter").iterdir() if file.name != "shapes.txt"]
    assert sent == {file.name: len(file.read_text().splitlines()) for file in files}
    flagged = [line for line in lines(tmp_path / "run") if "left-out" in line["question"].get("tags", {})]
    assert flagged
    assert all(line["question"]["tags"]["left-out"] == "shapes" for line in flagged)


def test_published_answers_are_never_replaced_by_our_references(cli, data):
    command = ("run", "--set", "gtfs-retrieval", "--gold", "published", "--model", "baseline:constant=1")
    assert "are fixed" in cli(*command, "--mode", "zs", "--budget", 4000, status=2).stderr
    assert "have none" in cli(*command, "--mode", "ps", "--robust", 1, status=2).stderr
