import asyncio
import shutil

import pytest
from needs import need_extra
from small_models import SMALL, ask, hub_model, request, tiny_llama

from gtfsbench.errors import InputError
from gtfsbench.models.local import llama, machine, prefixes
from gtfsbench.models.local.llama import LlamaModel
from gtfsbench.models.local.llama_engine import Engine

pytestmark = pytest.mark.slow

SYSTEM = ("system", "You answer questions about the buses of a small town. " * 7)


@pytest.fixture(scope="module")
def model():
    need_extra("llama_cpp", "local")
    hub_model()
    model = LlamaModel(f"{SMALL}:F16")
    yield model
    asyncio.run(model.close())


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    need_extra("llama_cpp", "local")
    return LlamaModel(f"{tiny_llama(tmp_path_factory.mktemp('tiny'))}:F32")


@pytest.fixture
def computed(monkeypatch):
    """The number of tokens in each call to llama.cpp."""
    sizes, extend = [], Engine.extend

    def counted(self, tokens, *, outputs):
        sizes.append(len(tokens))
        return extend(self, tokens, outputs=outputs)

    monkeypatch.setattr(Engine, "extend", counted)
    return sizes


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
    assert list(apart.values()) == list(merged.values())
    assert merged["three hundred buses"] < -5 < -1 < merged["three"]


def test_the_shared_prefix_is_computed_once_and_order_changes_nothing(model, computed):
    settings = {"shared": 1, "logprobs": True, "choices": ("Yes", "No, never"), "max_tokens": 1}
    first = ask(model, "Is there a night bus?", SYSTEM, **settings)
    ask(model, "Is there a night tram or a ferry?", SYSTEM, shared=1, max_tokens=2)
    computed.clear()
    again = ask(model, "Is there a night bus?", SYSTEM, **settings)
    assert sum(computed) < 20 < 80 < again.prompt_tokens
    assert (again.text, again.logprobs) == (first.text, first.logprobs)


def test_another_process_takes_the_prefix_from_disk_unless_it_is_damaged(tiny, computed, tmp_path, monkeypatch):
    monkeypatch.setattr(prefixes, "cache_dir", lambda *names: tmp_path)

    def afresh():
        asyncio.run(tiny.close())
        computed.clear()
        reply = ask(tiny, "Hm?", SYSTEM, shared=1, logprobs=True, choices=("a", "b"), max_tokens=1)
        return reply.logprobs, sum(computed)

    (first, whole), (second, rest) = afresh(), afresh()
    assert second == first
    assert rest < 40 < 300 < whole
    (state,) = tmp_path.glob("*.state")
    state.write_bytes(state.read_bytes()[:-8] + b"damaged!")
    assert afresh() == (first, whole)


def test_a_grammar_leaves_the_model_only_its_choices(model):
    reply = ask(model, "What is the capital of France?", grammar='root ::= "It is " ("Oslo" | "Paris") "."')
    assert (reply.text, reply.finish) == ("It is Paris.", "stop")
    assert -0.5 < reply.logprobs[reply.text] <= 0


def test_a_grammar_with_one_reply_needs_no_computing(model, computed):
    reply = ask(model, "What is the capital of France?", grammar='root ::= "count_trips"')
    assert (reply.text, reply.finish, computed) == ("count_trips", "stop", [])
    assert ask(model, "Hm?", grammar='root ::= "count_trips"', max_tokens=1).finish == "length"


def test_threads_give_way_to_a_busy_process(monkeypatch):
    monkeypatch.delenv("GTFSBENCH_THREADS", raising=False)
    monkeypatch.setattr(machine, "threads", lambda: 4)
    # In three seconds, the processors that were idle or ours: 2.1, then 0.2, then 8.
    clocks = iter([(-9.0, 0.0), (-8.0, 2.1), (-7.0, 2.3), (-6.0, 10.3)])
    monkeypatch.setattr(machine.FreeThreads, "_clocks", staticmethod(lambda: next(clocks)))
    free = machine.FreeThreads()
    assert [free.count() for _ in range(3)] == [2, 1, 4]


def test_guessing_ahead_saves_calls_and_keeps_the_reply(model, computed, monkeypatch):
    text = "SELECT stop_name FROM stops WHERE stop_id = 'CEN';\n" * 2 + "SELECT stop_name"
    guessed = ask(model, text, completion=True, max_tokens=14)
    assert len(computed) < 8
    monkeypatch.setattr(llama, "_guess", lambda tokens: [])
    assert ask(model, text, completion=True, max_tokens=14).text == guessed.text
    assert len(computed) > 13


def test_wrong_guesses_leave_no_trace(tiny, monkeypatch):
    monkeypatch.setattr(llama, "_guess", lambda tokens: [])
    plain = ask(tiny, "abc", max_tokens=12)
    monkeypatch.setattr(llama, "_guess", lambda tokens: [1, 2, 3])
    assert ask(tiny, "abc", max_tokens=12).text == plain.text


@pytest.mark.parametrize("text", ["\x00\x04\x06\x7f \ud800 \U000f0000", " " * 50_000, "9" * 50_000, "室" * 20_000])
def test_any_text_can_be_counted(model, text):
    assert 0 < model.count_tokens(text) <= 3 * len(text)


def test_counting_needs_no_weights(model, monkeypatch):
    monkeypatch.delattr(llama, "Engine")
    other = LlamaModel(str(model.path))
    assert (other.count_tokens("one, two"), other.context()) == (3, 8192)


def test_cancelling_stops_the_work_and_the_model_goes_on(model, computed):
    async def interrupt():
        task = asyncio.create_task(model.reply(request("1, 2, 3,", completion=True, max_tokens=4000)))
        while len(computed) < 2:
            await asyncio.sleep(0.001)
        task.cancel()
        return await model.reply(request("one, two,", completion=True, max_tokens=1))

    assert asyncio.run(interrupt()).text == " three"
    assert len(computed) < 100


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
    cases = {"text.gguf": "could not load", "cut.gguf": "could not load", "no.gguf": "No model", "empty": "config.json"}
    for name, message in (cases | {"empty:Q3": "no quantisation"}).items():
        with pytest.raises(InputError, match=message):
            ask(LlamaModel(str(tmp_path / name)), "Hello")


def test_a_bad_setting_is_named(tiny, monkeypatch):
    monkeypatch.setenv("GTFSBENCH_THREADS", "many")
    with pytest.raises(InputError, match="GTFSBENCH_THREADS"):
        ask(LlamaModel(str(tiny.path)), "Hello")
