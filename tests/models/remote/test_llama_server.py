"""The client against a real server: llama.cpp's, with a 135M model."""

import math
import re
import shutil
import subprocess
import time

import pytest
from asking import question_file
from exchanges import ask, ask_all, request
from needs import need

from gtfsbench.errors import GtfsbenchError
from gtfsbench.models.remote.endpoint import EndpointModel
from gtfsbench.runs.folder import Run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    need(shutil.which("llama-server"), "llama-server is not on PATH")
    from gtfsbench.models.local.llama import LlamaModel

    weights = LlamaModel("HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0").path
    log = tmp_path_factory.mktemp("llama-server") / "log"
    options = ["--host", "127.0.0.1", "--port", "0", "-c", "256", "-np", "1", "-t", "1", "--api-key", "right-key"]
    with log.open("wb") as output:
        server = subprocess.Popen(["llama-server", "-m", weights, *options], stdout=output, stderr=output)
    try:
        for _ in range(1200):
            text = log.read_text(encoding="utf-8", errors="replace")
            if (found := re.search(r"listening on (http://127\.0\.0\.1:\d+)", text)) or server.poll() is not None:
                break
            time.sleep(0.1)
        assert found, text
        yield f"{found[1]}/v1"
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def model(url, monkeypatch):
    monkeypatch.setenv("SMOL_KEY", "right-key")
    return EndpointModel("smol", url, key_variable="SMOL_KEY")


def test_chat_and_completion(model):
    chat, completion = ask_all(
        model,
        [
            request("What is the capital of France?", system="Be brief.", max_tokens=12),
            request("The capital of France is", completion=True, max_tokens=2),
        ],
        at_once=2,
    )
    assert "Paris" in chat.text
    assert chat.prompt_tokens > 15
    assert (completion.text[:6], completion.finish, completion.completion_tokens) == (" Paris", "length", 2)


@pytest.mark.parametrize("style", ["chat", "completion"])
def test_a_run_in_each_style(cli, url, tmp_path, style):
    france = {"question": "What is the capital of France?", "options": {"a": "Paris", "b": "Bern"}, "answer": "a"}
    italy = {"question": "What is the capital of Italy?", "options": {"a": "Oslo", "b": "Rome"}, "answer": "b"}
    file = question_file(tmp_path, france, italy)
    model = ("--model", "smol", "--base-url", url, "--key-variable", "SMOL_KEY", "--param", "top_k=1", "--no-cache")
    asking = ("--style", style, "--shots", 1, "--limit", 1)  # with no example, this model ends a text at once
    done = cli("run", "--mode", "mcq", "--set", file, *model, *asking, "--json", env={"SMOL_KEY": "right-key"})
    run = Run(done.json["run"])
    (result,) = run.results()
    assert result.outcome in ("correct", "wrong")
    assert result.final.request.completion == (style == "completion")
    assert len(run.info.served_models) == 1


def test_logprobs_by_chat_and_by_completion(model):
    chat, completion = ask_all(
        model,
        [
            request("Is Paris in France? Answer Yes or No.", max_tokens=1, logprobs=True, choices=("Yes", "No")),
            request("one, two, three,", completion=True, max_tokens=1, logprobs=True, choices=(" four", " five")),
        ],
    )
    assert chat.logprobs.keys() == {"Yes", "No"}
    assert 0.1 < sum(map(math.exp, chat.logprobs.values())) <= 1
    assert max(completion.logprobs, key=completion.logprobs.get) == " four"


@pytest.mark.parametrize("completion", [False, True])
def test_past_the_context(model, completion):
    reply = ask(model, request("stop, " * 400, completion=completion))
    assert reply.finish == "too-long"
    assert "context size" in reply.error


def test_a_wrong_key(url, monkeypatch):
    monkeypatch.setenv("SMOL_KEY", "wrong-key")
    with pytest.raises(GtfsbenchError, match=r"401.*SMOL_KEY"):
        ask(EndpointModel("smol", url, key_variable="SMOL_KEY"), request())
