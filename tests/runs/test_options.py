"""Options: one declaration for the command and the API, and no value dropped."""

import inspect
import json

import pytest
from asking import lines, question_file
from scripted import Response, ScriptedServer, error, prompt_of

import gtfsbench
from gtfsbench import InputError, Question, QuestionSet
from gtfsbench.runs.folder import Run
from gtfsbench.runs.launch import launches
from gtfsbench.runs.options.settings import OPTIONS, flag
from gtfsbench.runs.options.sweep import by_model

MCQ = ("run", "--mode", "mcq", "--limit", 2, "--json")


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path / "cache"))
    with ScriptedServer(lambda body: "b") as server:
        server.options = ("--model", "m", "--base-url", server.url)
        yield server


def test_the_command_and_the_api_take_every_option(cli):
    shown = cli("run", "--help").stdout
    assert [name for name in OPTIONS if f"  {flag(name)} " not in shown] == []
    assert set(inspect.signature(gtfsbench.run).parameters) == OPTIONS.keys() - {"set"} | {"questions"}


@pytest.mark.parametrize(
    ("given", "model"),
    [
        ({"mode": "ps"}, "embedded"),
        ({"mode": "ps", "recipe": "guided"}, "embedded"),
        ({"mode": "ps", "recipe": "paper"}, "local"),
        ({"mode": "ps", "language": "python"}, "local"),
        ({"mode": "ps", "set": "stbench/DD"}, "local"),
        ({"mode": "zs"}, "local"),
        ({"mode": "mcq"}, "local"),
    ],
)
def test_the_default_model_is_one_that_can_do_what_is_asked(given, model):
    assert [launch.settings.model for launch in launches(by_model(given))] == [model]


def test_params_are_sent_stored_and_kept_apart_in_the_cache(cli, server):
    params = ("--param", "top_p=0.9", "--param", 'extra={"a": [1]}', "--param", "service_tier=flex")
    choices = [(), params, (*params, "--reasoning-effort", "low"), (*params, "--reasoning-effort", "high")]
    for number, chosen in enumerate(choices * 2):
        run = Run(cli(*MCQ, *server.options, *chosen, "--out", number).json["run"])
    fields = {"top_p": 0.9, "extra": {"a": [1]}, "service_tier": "flex"}
    assert len(server.requests) == 8
    assert (fields | {"reasoning_effort": "high"}).items() <= server.requests[-1].items()
    assert (run.info.settings.params, run.info.settings.reasoning_effort) == (fields, "high")
    assert "--param was" in cli(*MCQ, *server.options, "--out", 1, status=2).stderr


def test_a_param_that_the_server_refuses_stops_the_run_and_is_never_dropped(cli, server):
    server.script = lambda body: error(400, "Unsupported value", param="temperature")
    done = cli(*MCQ, *server.options, "--param", "temperature=0.5", "--concurrency", 1, status=1)
    assert ("Change or drop --param temperature" in done.stderr, len(server.requests)) == (True, 1)


@pytest.mark.parametrize(
    ("mode", "given", "name"),
    [
        ("ps", ("--max-tokens", 50), "max_tokens"),
        ("mcq", ("--max-tokens", 50), "max_tokens"),
        ("mcq", ("--param", "max_completion_tokens=50"), "max_completion_tokens"),
    ],
)
def test_the_users_cap_is_final(cli, server, tmp_path, mode, given, name):
    server.script = lambda body: Response("<think>", finish="length", usage={"prompt_tokens": 10**6})
    options = {"options": {"a": "x", "b": "y"}, "answer": "a"} if mode == "mcq" else {"answer": 1}
    file = question_file(tmp_path, {"question": "Which?", **options})
    extra = ("--recipe", "paper", "--language", "sql") if mode == "ps" else ()
    done = cli("run", "--mode", mode, "--set", file, *server.options, *given, *extra, "--sandbox", "local", "--json")
    assert done.json["outcomes"] == {"truncated": 1}
    assert [{key: cap for key, cap in body.items() if "max" in key} for body in server.requests] == [{name: 50}]


def test_addresses_keys_and_prices_are_paired_with_models_in_order(cli, server):
    with ScriptedServer(lambda body: "a") as other:
        models = ("--model", "m", "--model", "baseline:random", "--model", "n")
        paired = ("--base-url", server.url, "--base-url", other.url, "--key-variable", "ONE", "--key-variable", "TWO")
        prices = ("--price-in", 0, "--price-in", 5, "--price-out", 0)
        runs = cli(*MCQ, *models, *paired, *prices, env={"ONE": "key-one", "TWO": "key-two"}).json["runs"]
    assert [body["model"] for body in server.requests + other.requests] == ["m", "m", "n", "n"]
    assert [each.calls[0][1]["Authorization"] for each in (server, other)] == ["Bearer key-one", "Bearer key-two"]
    assert [bool(run["cost"]) for run in runs] == [False, False, True]


def test_other_repeated_options_are_swept(cli):
    done = cli(*MCQ, "--model", "baseline:random", "--seed", 1, "--seed", 2, "--shots", 0, "--shots", 1)
    settings = [Run(run["run"]).info.settings for run in done.json["runs"]]
    assert [(each.shots, each.seed) for each in settings] == [(0, 1), (0, 2), (1, 1), (1, 2)]


def test_repeats_are_separate_samples_even_in_the_cache(cli, server, tmp_path):
    options = (*MCQ, *server.options, "--repeats", 3)
    assert "temperature 0" in cli(*options).stderr
    server.requests.clear()
    for out in ("run", "again"):
        assert "temperature 0" not in cli(*options, "--temperature", 1, "--out", out).stderr
    assert len({(prompt_of(body), body["seed"]) for body in server.requests}) == len(server.requests) == 6
    assert sorted(line.get("repeat", 1) for line in lines(tmp_path / "run")) == [1, 1, 2, 2, 3, 3]


def test_a_run_stores_what_a_methods_section_needs(cli, server, tmp_path):
    server.script = lambda body: Response(body={"model": "m-0611", "choices": [{"message": {"content": "b"}}]})
    assert "from the cache" not in cli(*MCQ, *server.options, "--out", "first").stderr
    again = cli(*MCQ, *server.options, "--out", "run", "--name", "Model M")
    assert "2 of 2 questions came from the cache" in again.stderr
    info = Run(tmp_path / "run").info
    assert (info.name, info.served_models, len(info.reply_dates)) == ("Model M", ("m-0611",), 1)
    assert info.reply_dates[0][:4] == info.created[:4]
    assert cli("--version").stdout.split()[1] == info.version == info.libraries["gtfsbench"]
    assert {"python", "duckdb", "pandas", "openai"} < info.libraries.keys()


def test_now_and_a_sets_own_cap_and_version_reach_the_run(server, tmp_path):
    question = Question(id="q", question="How many trips run tomorrow?", answer=1)
    own = QuestionSet("own", [question], ("ps",), max_tokens=3000, version="7")
    options = {"model": "m", "base_url": server.url, "sandbox": "local", "out": tmp_path / "run"}
    gtfsbench.run("ps", own, now="2026-03-10 08:00", **options)
    stored = json.loads((tmp_path / "run" / "run.json").read_text())
    assert (stored["set_version"], stored["settings"]["now"]) == ("7", "2026-03-10T08:00:00")
    assert server.requests[0]["max_tokens"] == 3000
    assert "2026-03-11" in server.requests[0]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--base-url", "second"), "given 2 times for 1 models"),
        (("--param", "top_p"), "KEY=JSON"),
        (("--param", "extra={a: 1}"), "not JSON"),
        (("--param", "think=False"), "not JSON"),
        (("--param", "top_p=NaN"), "not JSON"),
        (("--param", "top_p=1", "--param", "top_p=0.5"), "two values"),
        (("--param", "stream=true"), "writes the field"),
        (("--param", "api_key=hush"), "--key-variable"),
        (("--param", "max_tokens=5", "--max-tokens", 6), "differ"),
        (("--key-variable", "sk-hush"), "never the key"),
        (("--key-variable", "UNSET_KEY"), "UNSET_KEY is not set"),
        (("--set", "gtfs-spec", "--set", "absent.jsonl"), "There is no absent.jsonl"),
        (("--repeats", 0), "--repeats is 0"),
        (("--temperature", "nan"), "from 0 to 2"),
        (("--gold", "best"), "'audited' or 'published'"),
        (("--now", "soon"), "date and time"),
        (("--tables", "raw"), "no effect with --mode mcq"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_sent(cli, server, arguments, cause):
    done = cli(*MCQ, *server.options, *arguments, status=2)
    assert cause in done.json["error"]
    assert "hush" not in done.stderr
    assert not server.calls


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"limt": 2}, "Did you mean limit"), ({"seed": [1, 2]}, "one run"), ({"params": {"top_p": 1}}, "no effect")],
)
def test_the_api_refuses_what_it_would_have_to_drop(options, cause):
    with pytest.raises(InputError, match=cause):
        gtfsbench.run("mcq", model="baseline:random", **options)
