import json
import os
import subprocess
import sys
import zlib

import pytest
from exchanges import request
from needs import need_extra
from scripted import Response, ScriptedServer, error

from gtfsbench.errors import InputError
from gtfsbench.modes.ps.recipe import fenced
from gtfsbench.sets.catalogue import open_set

pytestmark = pytest.mark.slow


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


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """Evaluate two questions whose answer is b from Python, and return the log."""
    from inspect_ai import eval as inspect_eval

    from gtfsbench.integrations.inspect.tasks import questions

    rows = [{"question": f"Which is item{n}?", "options": {"a": "stops", "b": "trips"}, "answer": "b"} for n in (1, 2)]
    (tmp_path / "two.jsonl").write_text("\n".join(map(json.dumps, rows)))
    account = {"OPENAI_API_KEY": "hush-key", "OPENAI_ORG_ID": "hush-org", "OPENAI_CUSTOM_HEADERS": "X-Team: hush-team"}
    for name, value in {"XDG_DATA_HOME": str(tmp_path), "SCRIPTED_API_KEY": "none", **account}.items():
        monkeypatch.setenv(name, value)

    def run(server, model="openai-api/scripted/m", **settings):
        task = questions(str(tmp_path / "two.jsonl"), "mcq", sandbox="local")
        where = {"model_base_url": server.url, "log_dir": str(tmp_path), "display": "none", "max_retries": 0}
        return inspect_eval(task, model=model, **where, **settings)[0]

    return run


def outcomes_in(log):
    return [sample.scores["grade"].metadata["outcome"] for sample in log.samples]


def thinker(body):
    """Its template opens the reasoning, and it refuses a cap of over 4,096 tokens."""
    if body["max_tokens"] > 4096:
        return error(400, "max_tokens is too large. This model supports at most 4096 completion tokens.")
    whole = body["max_tokens"] > 2000
    return Response("The answer is a. No.</think>b" if whole else "Okay, the", finish="stop" if whole else "length")


def test_reasoning_that_the_template_opens_gets_more_tokens(evaluate):
    with ScriptedServer(thinker) as server:
        assert outcomes_in(evaluate(server)) == ["correct"] * 2
    assert not any("hush" in str(headers) for _, headers in server.calls)


def test_settings_given_to_eval_override_the_recipes(evaluate):
    with ScriptedServer(thinker) as server:
        assert outcomes_in(evaluate(server, temperature=0.7, max_tokens=99)) == ["truncated"] * 2
    assert [(body["temperature"], body["max_tokens"]) for body in server.requests] == [(0.7, 99)] * 2


def test_openais_key_goes_to_no_other_address(evaluate):
    with ScriptedServer(thinker) as server:
        assert "$OPENAI_BASE_URL" in evaluate(server, "openai/m").error.message
    assert not server.calls


def test_the_responses_api_gets_its_least_cap(evaluate, tmp_path):
    from inspect_ai import Task
    from inspect_ai import eval as inspect_eval
    from inspect_ai.solver import solver

    from gtfsbench.integrations.inspect.model import InspectModel

    class Responses(ScriptedServer):
        def route(self, method, path, headers, content):
            self.requests.append(json.loads(content))
            return error(401)

    @solver
    def short_reply():
        async def solve(state, generate):
            await InspectModel().reply(request(max_tokens=15))

        return solve

    with Responses(None) as server:
        where = {"model_base_url": server.url, "log_dir": str(tmp_path), "display": "none", "max_retries": 0}
        inspect_eval(Task(solver=short_reply()), "openai-api/scripted/m", model_args={"responses_api": True}, **where)
    assert [body["max_output_tokens"] for body in server.requests] == [16]
