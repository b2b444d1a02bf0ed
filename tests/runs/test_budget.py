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


@pytest.mark.own_process
def test_estimated_tokens_are_not_recorded_as_a_tokenizers(cli, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    (cache / "tiktoken-unreachable").touch()  # a download failed just now, so none is tried
    offline = {"GTFSBENCH_CACHE": str(cache), "TIKTOKEN_CACHE_DIR": str(tmp_path / "no-vocabulary")}
    command = ("run", "--mode", "zs", "--set", question_file(tmp_path, TRIPS), "--budget", 1_000_000, "--out", "run")
    cli(*command, "--model", "baseline:constant=1", *LOCAL, env=offline)
    assert "overestimate" in Run(tmp_path / "run").info.feed.tokenizer


def test_fixed_answers_refuse_a_feed_that_lost_rows(cli, tmp_path):
    file = question_file(tmp_path, TRIPS)
    done = cli("run", "--mode", "zs", "--set", file, "--budget", 5000, "--model", "baseline:constant=1", status=2)
    assert "are fixed" in done.stderr


def test_a_sweep_asks_the_same_questions_with_the_answers_of_each_trim(cli, tmp_path):
    by_name = sql("SELECT trip_id FROM trips GROUP BY trip_id HAVING (SELECT count(*) FROM trips) > 20 ORDER BY 1")
    file = question_file(
        tmp_path,
        {**TRIPS, "reference": sql("SELECT count(*) FROM trips")},
        {"id": "only-when-large", "question": "Which trips?", "answer": ["a"], "reference": by_name},
    )
    with ScriptedServer(count_the_trips) as server:
        sweep = ("--budget", 2000, "--budget", 9000, "--model", "m", "--base-url", server.url)
        runs = cli("run", "--mode", "zs", "--set", file, *sweep, *LOCAL).json["runs"]
    (small,), (large,) = (lines(tmp_path / run["run"]) for run in runs)
    assert small["id"] == large["id"] == "trips"
    assert small["expected"] < large["expected"]
    assert small["outcome"] == large["outcome"] == "correct"
    headline = " ".join(cli("report", runs[1]["run"]).stdout.split()).partition("Zero-shot")[0]
    assert "1 had to be left out, for lack of a clear answer at every budget" in headline


def test_recipes_of_one_sweep_see_the_same_feed_and_all_fit_the_budget(cli, tmp_path):
    file = question_file(tmp_path, {**TRIPS, "reference": sql("SELECT count(*) FROM trips")})
    with ScriptedServer(lambda body: "Answer: 1") as server:
        sweep = ("--recipe", "plain", "--recipe", "cot", "--shots", 0, "--shots", 3, "--budget", 3000)
        runs = cli("run", "--mode", "zs", "--set", file, *sweep, "--model", "m", "--base-url", server.url, *LOCAL).json
    assert len({Run(run["run"]).info.fingerprints["feed"] for run in runs["runs"]}) == 1
    sizes = [count_tokens(prompt_of(body)) + 4 * len(body["messages"]) for body in server.requests]
    assert (len(set(sizes)), max(sizes) <= 3000) == (4, True)


def test_a_trimmed_runs_feed_outlives_the_cache(cli, tmp_path):
    file = question_file(tmp_path, {**TRIPS, "reference": sql("SELECT count(*) FROM trips")})
    own = {"GTFSBENCH_CACHE": str(tmp_path / "cache")}
    command = (
        "run",
        "--mode",
        "ps",
        "--recipe",
        "paper",
        "--language",
        "sql",
        "--set",
        file,
        "--budget",
        3000,
        "--out",
        "run",
    )
    cli(*command, "--model", "baseline:reference", *LOCAL, env=own)
    assert cli("cache", "prune", "--all", "--json", env=own).json["parts"]["feeds"] == 0
    assert cli("rescore", "run", "--rerun", *LOCAL, env=own).json["correct"] == 1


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


def test_a_paper_program_reads_the_times_that_zero_shot_reads(cli, data, tmp_path):
    program = "```python\nimport pandas as pd\npd.read_csv('stop_times.txt')['arrival_time'].max()\n```"
    command = ("run", "--mode", "ps", "--mode", "zs", "--recipe", "paper", "--set", "gtfs-retrieval", "--limit", 1)
    runs = cli(*command, "--model", f"baseline:constant={program}", *LOCAL).json["runs"]
    (by_program,), (by_reading,) = (Run(run["run"]).results() for run in runs)
    assert re.fullmatch(r"\d\d:\d\d:\d\d", by_program.answer)
    assert any(by_program.answer in message.content for message in by_reading.final.request.messages)


def test_published_answers_are_never_replaced_by_our_references(cli, data):
    command = ("run", "--set", "gtfs-retrieval", "--gold", "published", "--model", "baseline:constant=1")
    assert "are fixed" in cli(*command, "--mode", "zs", "--budget", 4000, status=2).stderr
    assert "have none" in cli(*command, "--mode", "ps", "--robust", 1, status=2).stderr
