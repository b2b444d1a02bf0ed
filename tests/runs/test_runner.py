import json
import signal
import subprocess
import sys
import threading
import time

import pytest
from asking import lines, question_file
from scripted import Response, ScriptedServer, error, prompt_of

COUNT = 20
PRICES = ("--price-in", 10_000, "--price-out", 0)  # with the usage below, 1 a request


def paid(body):
    return Response("a", usage={"prompt_tokens": 100})


@pytest.fixture
def server():
    with ScriptedServer(paid) as server:
        yield server


@pytest.fixture
def command(tmp_path, server):
    options = {"a": "yes", "b": "no"}
    questions = [
        {"id": f"q{n}", "category": "xy"[n % 2], "question": f"Is it [{n}]?", "options": options, "answer": "ab"[n < 5]}
        for n in range(COUNT)
    ]
    file = question_file(tmp_path, *questions)
    return ["run", "--mode", "mcq", "--set", file, "--model", "m", "--base-url", server.url, "--no-cache"]


def start(command, folder):
    arguments = [sys.executable, "-m", "gtfsbench", *map(str, command)]
    return subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_the_summary_and_the_folder(cli, command, server, tmp_path):
    summary = cli(*command, "--out", "run", "--json", env={"OPENAI_API_KEY": "sk-secret-key"}).json
    assert {key: summary[key] for key in ("run", "total", "correct", "accuracy", "outcomes")} == {
        "run": "run",
        "total": 20,
        "correct": 15,
        "accuracy": 0.75,
        "outcomes": {"correct": 15, "wrong": 5},
    }
    assert [summary["categories"]["x"][key] for key in ("total", "correct", "accuracy")] == [10, 7, 0.7]
    assert all({"id", "category", "outcome", "answer", "expected"} <= set(line) for line in lines(tmp_path / "run"))
    assert json.loads((tmp_path / "run" / "run.json").read_text())["format"] == 1
    assert not any(b"sk-secret" in file.read_bytes() for file in (tmp_path / "run").iterdir())


def test_the_same_command_finds_its_run_without_out(cli, command, server):
    first, again = (cli(*command, "--json").json for _ in range(2))
    assert first == again
    assert len(server.requests) == COUNT


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_an_ended_run_pays_only_for_what_was_in_flight(cli, command, server, tmp_path, ending):
    stuck = threading.Semaphore(0)

    def stall(body):
        if any(f"[{n}]" in prompt_of(body) for n in range(8)):
            return "a"
        stuck.release()
        return Response("a", delay=600)

    server.script = stall
    command += ["--out", "run", "--concurrency", 2]
    with start(command, tmp_path) as process:
        try:
            assert all(stuck.acquire(timeout=120) for _ in range(2))
            assert "Another process" in cli(*command, status=1).stderr
            process.send_signal(ending)
            said = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert ending == signal.SIGKILL or (process.returncode, "Repeat the command" in said) == (130, True)
    assert len(lines(tmp_path / "run")) == 8
    server.script = paid
    assert cli(*command, "--json").json["correct"] == 15
    assert len(lines(tmp_path / "run")) == COUNT
    assert len(server.requests) == COUNT + 2


def test_a_full_disk_stops_the_run_intact(cli, command, server, tmp_path):
    command += ["--out", "run", "--concurrency", "1"]
    limited = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (4000, 4000)); import gtfsbench.__main__"
    done = subprocess.run(
        [sys.executable, "-B", "-c", limited, *map(str, command)], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "make room" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert cli(*command, "--json").json["total"] == COUNT
    assert len(server.requests) == COUNT + 1


def test_an_api_error_is_outside_the_accuracy_and_is_asked_again(cli, command, server):
    server.script = lambda body: error(500) if "[0]" in prompt_of(body) else "a"
    command += ["--out", "run", "--json", "--attempts", 1]
    summary = cli(*command).json
    assert (summary["total"], summary["outcomes"]["api-error"], summary["accuracy"]) == (20, 1, 15 / 19)
    server.script = paid
    assert cli(*command).json["outcomes"] == {"correct": 15, "wrong": 5}
    assert len(server.requests) == COUNT + 1


def test_other_settings_are_refused_by_name(cli, command, tmp_path):
    cli(*command, "--out", "run")
    before = (tmp_path / "run" / "results.jsonl").read_bytes()
    assert "--seed was 0 and is now 1" in cli(*command, "--out", "run", "--seed", 1, status=2).stderr
    file = tmp_path / "questions.jsonl"
    file.write_text(file.read_text().replace('"answer": "b"', '"answer": "a"'))
    assert "the expected answers changed" in cli(*command, "--out", "run", status=2).stderr
    assert (tmp_path / "run" / "results.jsonl").read_bytes() == before


def test_max_cost_is_never_passed_and_the_run_goes_on_later(cli, command, server):
    command += ["--out", "run", "--json", *PRICES]
    summary = cli(*command, "--max-cost", 6.5, status=1).json
    assert (summary["total"], summary["planned"], summary["cost"], len(server.requests)) == (6, 20, 6, 6)
    assert cli(*command, "--max-cost", 100).json["cost"] == COUNT


def test_max_cost_names_the_results_that_it_cannot_count(cli, command, tmp_path):
    cli(*command, "--out", "run")
    results = tmp_path / "run" / "results.jsonl"
    results.write_text("".join(results.read_text().splitlines(keepends=True)[:5]))
    assert "does not count the 5 results" in cli(*command, "--out", "run", "--max-cost", 100, *PRICES).stderr
    cli(*command, "--out", "priced", *PRICES)
    assert "does not count" not in cli(*command, "--out", "priced", "--max-cost", 100, *PRICES).stderr


def test_max_cost_says_that_it_leaves_out_a_teacher(cli, command):
    command += ["--recipe", "cot", "--shots", 1, "--teacher", "large", "--limit", 1, *PRICES]
    assert "does not count" not in cli(*command).stderr
    assert "does not count the replies of the teacher, large" in cli(*command, "--max-cost", 100).stderr


def test_a_time_out_with_no_program_to_limit_points_to_the_one_for_requests(cli, command):
    assert "--request-timeout" not in cli(*command, "--dry-run").stderr
    assert "--request-timeout" in cli(*command, "--dry-run", "--timeout", 60).stderr


def test_a_dry_run_asks_nothing_and_writes_nothing(cli, command, server, tmp_path):
    estimate = cli(*command, "--dry-run", "--json", "--price-in", 1e6, "--price-out", 0).json
    assert (estimate["requests"], estimate["cost"]) == (COUNT, estimate["prompt_tokens"])
    assert "Is it [0]?" in estimate["first_prompt"][-1]["content"]
    assert not server.requests
    assert not (tmp_path / "runs").exists()


def test_shards_cover_the_run_once(cli, command, tmp_path):
    for shard in (1, 2, 3):
        cli(*command, "--shard", f"{shard}/3", "--out", shard)
    ids = [line["id"] for shard in "123" for line in lines(tmp_path / shard)]
    assert sorted(ids) == sorted(f"q{n}" for n in range(COUNT))


def test_a_sweep_gives_a_run_for_each_combination_that_fits(cli, command):
    done = cli(*command, "--model", "baseline:constant=b", "--mode", "zs", "--out", "sweep", "--json")
    assert [(run["correct"], run["is_baseline"]) for run in done.json["runs"]] == [(15, False), (5, True)]
    assert len({run["run"] for run in done.json["runs"]}) == 2
    assert done.stderr.count("Skipped") == 2


def test_questions_are_asked_at_once(cli, command, server):
    together = threading.Barrier(10, timeout=60)
    server.script = lambda body: "a" if together.wait() >= 0 else "b"
    assert cli(*command, "--concurrency", 10, "--json").json["correct"] == 15


def test_rescore_appends_new_grades_and_calls_no_model(cli, command, server, tmp_path):
    cli(*command, "--out", "run")
    file = tmp_path / "run" / "results.jsonl"
    misgraded = file.read_text().replace('"outcome":"correct"', '"outcome":"unreadable"', 3)
    file.write_text(misgraded)
    summary = cli("rescore", "run", "--json").json
    assert (summary["correct"], len(summary["changed"]), len(server.requests)) == (15, 3, COUNT)
    assert file.read_text().startswith(misgraded)
    assert cli("rescore", "run", "--json").json["changed"] == []


@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_a_program(tmp_path, server):
    file = question_file(
        tmp_path, *({"id": word, "question": f"{word}?", "answer": 1} for word in ("quick", "endless"))
    )
    asked = threading.Event()

    def script(body):
        if "quick?" in prompt_of(body):
            return "```python\nresult = 1\n```"
        asked.set()
        return "```python\nwhile True:\n    result = 1\n```"

    server.script = script
    command = ["run", "--mode", "ps", "--recipe", "paper", "--set", file, "--model", "m", "--base-url", server.url]
    options = ["--sandbox", "local", "--timeout", 600, "--concurrency", 1, "--no-cache", "--out", "run"]
    with start(command + options, tmp_path) as process:
        try:
            assert asked.wait(120)
            time.sleep(0.5)  # for the reply to reach the worker, which the first program has warmed
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=25)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in said) == (130, False)
    assert [line["id"] for line in lines(tmp_path / "run")] == ["quick"]
