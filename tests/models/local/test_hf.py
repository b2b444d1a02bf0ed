import asyncio
import shutil

import pytest
from small_models import ask, edit_json, request, tiny_llama

from gtfsbench.errors import InputError
from gtfsbench.models.local.hf import TransformersModel

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_llama(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def copy(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "model")


def test_requests_share_a_batch_and_get_the_replies_they_would_alone(tiny, monkeypatch):
    import transformers

    model = TransformersModel(str(tiny))
    stop = ask(model, "Stop early", completion=True).text[3]
    requests = [
        request("Hi", max_tokens=3),
        request("A much longer question than the others?", max_tokens=12),
        request("Stop early", completion=True, stop=(stop,)),
        request("Hi", temperature=1, sample=5),
        request("a" * 3000),
    ]
    alone = [asyncio.run(model.reply(each)) for each in requests]
    sizes, generate = [], transformers.GenerationMixin.generate

    def counted(self, *, input_ids, **options):
        sizes.append(len(input_ids))
        return generate(self, input_ids=input_ids, **options)

    monkeypatch.setattr(transformers.GenerationMixin, "generate", counted)

    async def together():
        return await asyncio.gather(*map(model.reply, requests))

    assert [(r.text, r.finish) for r in asyncio.run(together())] == [(r.text, r.finish) for r in alone]
    assert [reply.finish for reply in alone] == ["length", "length", "stop", "length", "too-long"]
    assert sizes == [4]


def test_a_models_own_sampling_settings_are_ignored(tiny, copy):
    edit_json(copy / "generation_config.json", do_sample=True, repetition_penalty=0.1, no_repeat_ngram_size=1)
    assert ask(TransformersModel(str(copy)), "Hi").text == ask(TransformersModel(str(tiny)), "Hi").text


def test_an_encoder_decoder_replies_as_transformers_does(copy):
    import torch
    import transformers

    (copy / "chat_template.jinja").unlink()
    sizes = {"vocab_size": 259, "d_model": 32, "d_ff": 32, "d_kv": 8, "num_layers": 1, "num_heads": 2}
    torch.manual_seed(0)
    config = transformers.T5Config(**sizes, eos_token_id=258, decoder_start_token_id=5, initializer_factor=5.0)
    original = transformers.T5ForConditionalGeneration(config).eval()
    original.save_pretrained(copy)
    tokeniser = transformers.AutoTokenizer.from_pretrained(copy)
    prompt, choice = (tokeniser(text, return_tensors="pt").input_ids for text in ("Hi\n\n<|im_end|>", "no"))
    reply = ask(TransformersModel(str(copy)), "Hi", logprobs=True, choices=("no",))
    assert reply.text == tokeniser.decode(original.generate(prompt, max_new_tokens=8)[0, 1:])
    assert reply.logprobs["no"] == pytest.approx(-2 * original(prompt, labels=choice).loss.item(), rel=1e-4)


def test_code_in_a_models_folder_is_never_run(copy):
    (copy / "own.py").write_text(f"open({str(copy / 'ran')!r}, 'w')", encoding="utf-8")
    edit_json(copy / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(InputError, match="never run"):
        ask(TransformersModel(str(copy)), "Hi")
    assert not (copy / "ran").exists()


def test_missing_weights_are_not_made_up(copy):
    edit_json(copy / "config.json", num_hidden_layers=3)
    with pytest.raises(InputError, match=r"lack model\.layers\.2"):
        ask(TransformersModel(str(copy)), "Hi")
