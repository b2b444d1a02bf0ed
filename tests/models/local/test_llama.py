import asyncio
import shutil
import socket
from pathlib import Path

import psutil
import pytest
from small_models import SMALL, ask, hub_model, request, tiny_llama

from gtfsbench.errors import InputError
from gtfsbench.models.local.llama import LlamaModel

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model():
    hub_model()
    model = LlamaModel(f"{SMALL}:F16")
    yield model
    asyncio.run(model.close())


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return LlamaModel(f"{tiny_llama(tmp_path_factory.mktemp('tiny'))}:F32")


def test_chat_and_completion(model, capfd):
    reply = ask(model, "What is the capital of France?", max_tokens=20)
    assert (reply.text, reply.finish) == ("The capital of France is Paris.", "stop")
    reply = ask(model, "one, two, three,", completion=True, stop=("ve,",))
    assert (reply.text, reply.finish) == (" four, fi", "stop")
    reply = ask(model, "one, two, three,", completion=True, max_tokens=2)
    assert (reply.text, reply.finish, reply.prompt_tokens, reply.completion_tokens) == (" four,", "length", 6, 2)
    assert capfd.readouterr().out == ""


def test_a_choice_may_merge_with_the_end_of_the_prompt(model):
    settings = {"completion": True, "logprobs": True, "max_tokens": 1}
    apart = ask(model, "one, two,", choices=(" three", " three hundred buses"), **settings).logprobs
    merged = ask(model, "one, two, ", choices=("three", "three hundred buses"), **settings).logprobs
    assert list(apart.values()) == pytest.approx(list(merged.values()), abs=0.05)
    assert merged["three hundred buses"] < -5 < -1 < merged["three"]


@pytest.mark.parametrize("text", ["\x00\x04\x06\x7f \ud800 \U000f0000", " " * 50_000, "9" * 50_000, "室" * 20_000])
def test_any_text_can_be_counted(model, text):
    assert 0 < model.count_tokens(text) <= 3 * len(text)


def test_cancelling_stops_the_work_and_the_model_goes_on(model):
    async def interrupt():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(model.reply(request("1, 2, 3,", completion=True, max_tokens=8000)), 0.5)
        return await model.reply(request("one, two,", completion=True, max_tokens=1))

    assert asyncio.run(interrupt()).text == " three"


def test_the_engine_opens_no_port_and_only_its_user_can_reach_its_socket(tiny):
    def listening():
        return {(each.family, each.laddr) for each in psutil.Process().net_connections("all") if each.laddr}

    before, model = listening(), LlamaModel(str(tiny.path))
    ask(model, "Hello")
    [(family, address)] = listening() - before
    assert family == socket.AF_UNIX
    assert Path(address).parent.stat().st_mode & 0o077 == 0
    asyncio.run(model.close())
    assert not Path(address).parent.exists()


def test_the_fingerprint_follows_the_weights_not_the_path(tiny, tmp_path):
    copy = shutil.copy(tiny.path, tmp_path / "copy.gguf")
    assert LlamaModel(str(copy)).fingerprint() == tiny.fingerprint()
    copy.write_bytes(copy.read_bytes()[:-1] + b"\x01")
    assert LlamaModel(str(copy)).fingerprint() != tiny.fingerprint()


def test_a_folder_of_builds(tiny, tmp_path):
    for name in ("m-Q8_0.gguf", "m-q4_k_m.gguf", "m-IQ4_K_M.gguf", "mmproj-Q4_K_M.gguf"):
        shutil.copy(tiny.path, tmp_path / name)
    assert LlamaModel(str(tmp_path)).path.name == "m-q4_k_m.gguf"
    assert LlamaModel(f"{tmp_path}:q8_0").path.name == "m-Q8_0.gguf"
    assert LlamaModel(f"{tmp_path}:m-IQ4_K_M.gguf").path.name == "m-IQ4_K_M.gguf"
    with pytest.raises(InputError, match="m-Q8_0"):
        LlamaModel(f"{tmp_path}:Q2_K").context()


def test_what_is_no_model_is_refused(tiny, tmp_path):
    (tmp_path / "text.gguf").write_text("hello", encoding="utf-8")
    (tmp_path / "cut.gguf").write_bytes(tiny.path.read_bytes()[:-5000])
    (tmp_path / "empty").mkdir()
    cases = {
        "text.gguf": "not a whole GGUF",
        "cut.gguf": "not a whole GGUF",
        "no.gguf": "No model",
        "empty": "config.json",
    }
    for name, message in (cases | {"empty:Q3": "no quantisation"}).items():
        with pytest.raises(InputError, match=message):
            ask(LlamaModel(str(tmp_path / name)), "Hello")


def test_a_bad_setting_is_named(tiny, monkeypatch):
    monkeypatch.setenv("GTFSBENCH_THREADS", "many")
    with pytest.raises(InputError, match="GTFSBENCH_THREADS"):
        ask(LlamaModel(str(tiny.path)), "Hello")
