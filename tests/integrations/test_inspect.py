import json
import os
import subprocess
import sys
import zlib

import pytest
from needs import need_extra
from scripted import Response, ScriptedServer

from gtfsbench.errors import InputError
from gtfsbench.modes.ps.recipe import fenced
from gtfsbench.sets.catalogue import open_set

pytestmark = [pytest.mark.in_process, pytest.mark.slow]


@pytest.fixture(autouse=True)
def _inspect():
    need_extra("inspect_ai", "inspect")


@pytest.fixture
def inspect_eval(tmp_path):
    """Run `inspect eval`, and return the score of each sample."""

    def run(server, *args):
        env = {"XDG_DATA_HOME": str(tmp_path), "SCRIPTED_BASE_URL": server.url, "SCRIPTED_API_KEY": "none"}
        options = ["--model", "openai-api/scripted/m", "--log-format", "json", "--display", "none"]
        command = [sys.executable, "-m", "inspect_ai._cli.main", "eval", *args, *options]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        logs = [json.loads(file.read_text()) for file in (tmp_path / "logs").glob("*.json")]
        assert {log["status"] for log in logs} == {"success"}, [log.get("error") for log in logs]
        return {sample["id"]: sample["scores"]["grade"] for log in logs for sample in log["samples"]}

    return run


def test_inspect_sends_the_same_prompts_and_gives_the_same_grades(cli, inspect_eval, tmp_path):
    questions = open_set("gtfs-queries").questions

    def script(body):
        last = body["messages"][-1]["content"]
        question = next((q for q in questions if last.startswith(q.question)), None)
        right = fenced(question.reference) if question else "b"
        replies = [right, right, "```sql\nSELECT -7\n```", "```sql\nFROM nowhere\n```", "Cannot answer: no.", "a"]
        return [*replies, Response("Let me see", finish="length")][zlib.crc32(last.encode()) % 7]

    def prompts(server):
        return {json.dumps([body["messages"], body["temperature"]], sort_keys=True) for body in server.requests}

    with ScriptedServer(script) as ours:
        options = ("--limit", 16, "--sandbox", "local", "--model", "m", "--base-url", ours.url)
        cli("run", "--mode", "ps", "--mode", "mcq", *options, "--out", "ours")
    with ScriptedServer(script) as theirs:
        tasks = ("gtfsbench/gtfs_queries", "gtfsbench/gtfs_spec")
        scores = inspect_eval(theirs, *tasks, "-T", "limit=16", "-T", "sandbox=local")

    lines = [line for file in tmp_path.glob("ours/*/results.jsonl") for line in file.read_text().splitlines()]
    outcomes = {result["id"]: result["outcome"] for result in map(json.loads, lines)}
    assert len(outcomes) == 32
    assert set(outcomes.values()) >= {"correct", "wrong", "refused", "truncated"}
    assert {name: score["metadata"]["outcome"] for name, score in scores.items()} == outcomes
    assert all((score["value"] == "C") == (outcomes[name] == "correct") for name, score in scores.items())
    assert prompts(theirs) == prompts(ours)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"repeats": 2}, "no option 'repeats'"), ({"seed": [1, 2]}, "one value"), ({"tables": "raw"}, "no effect")],
)
def test_options_that_a_task_cannot_honour_are_refused(options, message):
    from gtfsbench.integrations.inspect.samples import plan_task

    with pytest.raises(InputError, match=message):
        plan_task("gtfs-spec", "mcq", options)
