import asyncio
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from needs import need_extra
from small_models import ask, edit_json, hub_model, tiny_llama

from gtfsbench.errors import InputError
from gtfsbench.models.local.convert import converted
from gtfsbench.models.local.hf import TransformersModel
from gtfsbench.models.local.llama import LlamaModel
from gtfsbench.models.local.pretrained import Pretrained

pytestmark = pytest.mark.slow

TEXTS = [
    "The 25:10:00 tram leaves stop 007 on 2026-12-25; it's late, isn't it?",
    "SELECT count(*)\n\tFROM trips   WHERE  route_id = 'X4';\r\n\n\n    x = [1.5,  22]  ",
    "Müllerstraße, São Paulo, 室蘭駅前, 🚌 ²³ ٣",
]
GRANITE_SCALES = {
    "attention_multiplier": 0.1,
    "embedding_multiplier": 12.0,
    "residual_multiplier": 0.22,
    "logits_scaling": 2.0,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}


@pytest.fixture(autouse=True)
def _extras():
    need_extra("peft", "torch")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_llama(tmp_path_factory.mktemp("tiny"))


def both_scores(folder, quantisation, adapter=None):
    """The log-probabilities that llama.cpp and transformers give to some texts."""
    original, model = Pretrained(str(folder)), LlamaModel(str(converted(folder, quantisation, adapter)))
    for text in TEXTS:
        assert model.format.encode(text) == original.tokeniser.encode(text)
    settings = {"completion": True, "logprobs": True, "max_tokens": 1, "choices": (" a", " no", " b7", " So", "?")}
    engines = model, TransformersModel(str(adapter or folder))
    ours, theirs = (np.array([*ask(engine, TEXTS[0], **settings).logprobs.values()]) for engine in engines)
    asyncio.run(model.close())
    return ours, theirs


def test_a_real_model_keeps_its_tokens_and_probabilities():
    ours, theirs = both_scores(hub_model(), "F16")
    assert np.abs(ours - theirs).max() < 0.25 < theirs.std()


def test_an_adapter_is_merged_as_peft_merges_it(tiny, tmp_path):
    import peft

    config = peft.LoraConfig(r=4, lora_alpha=24, target_modules="all-linear", init_lora_weights=False)
    peft.get_peft_model(Pretrained(str(tiny)).load(), config).save_pretrained(tmp_path)
    (ours, theirs), (plain, _) = both_scores(tiny, "F32", tmp_path), both_scores(tiny, "F32")
    assert np.abs(ours - theirs).max() < 0.05 < 0.5 < np.abs(ours - plain).max()


@pytest.mark.parametrize(
    "settings",
    [
        {"dtype": "float16", "shard": "50KB"},
        {"dtype": "bfloat16", "tie_word_embeddings": True, "head_dim": 32},
        {"rope_parameters": LLAMA3_ROPE},
        {"kind": "smollm3", "num_hidden_layers": 4, "pad_token_id": 0},
        {"kind": "granite", **GRANITE_SCALES},
    ],
)
def test_other_layouts_keep_their_probabilities(tmp_path, settings):
    ours, theirs = both_scores(tiny_llama(tmp_path, **settings), "F32")
    assert np.abs(ours - theirs).max() < 0.05 < theirs.std()


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("config.json", {"model_type": "gpt2"}, "architecture is gpt2"),
        ("config.json", {"attention_bias": True}, "biases"),
        ("config.json", {"rope_parameters": {"rope_type": "yarn"}}, "yarn"),
        ("config.json", {"num_hidden_layers": 3}, "weights are not in"),
        ("tokenizer.json", {"pre_tokenizer": {"type": "Metaspace"}}, "Only the tokenisers"),
        ("tokenizer.json", {"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": True}}, "Only the tokenisers"),
    ],
)
def test_what_cannot_be_converted_faithfully_is_refused(tiny, tmp_path, file, changes, message):
    folder = shutil.copytree(tiny, tmp_path / "model")
    edit_json(folder / file, **changes)
    with pytest.raises(InputError, match=message):
        converted(folder, "Q8_0")


def test_a_file_cut_short_is_refused_and_leaves_nothing(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path / "cache"))
    weights = shutil.copytree(tiny, tmp_path / "model") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        converted(weights.parent, "Q8_0")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.suffix in (".gguf", ".part")]


def test_ctrl_c_stops_a_conversion_inside_an_event_loop(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr("gguf.quantize", lambda *_: signal.raise_signal(signal.SIGINT))

    async def convert():
        with pytest.raises(KeyboardInterrupt):
            converted(tiny, "Q8_0")

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        asyncio.run(convert())
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".gguf", ".part")]


def test_two_processes_convert_once_without_torch_or_stdout(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path))
    code = (
        "import sys; from gtfsbench.models.local.llama import LlamaModel;"
        "print(LlamaModel(sys.argv[1]).fingerprint()); assert 'torch' not in sys.modules"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    processes = [subprocess.Popen([sys.executable, "-c", code, tiny], **pipes) for _ in range(2)]
    (first, log), (second, other_log) = (process.communicate() for process in processes)
    assert [process.returncode for process in processes] == [0, 0], log + other_log
    assert first == second
    assert len(first.splitlines()) == (log + other_log).count("Converting") == 1
