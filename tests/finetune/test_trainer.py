import pytest
from small_models import ask, request, tiny_llama

from gtfsbench.errors import InputError
from gtfsbench.finetune.lora import Training
from gtfsbench.finetune.trainer import Example, finetune
from gtfsbench.models.local.hf import TransformersModel

pytestmark = pytest.mark.slow

EXAMPLES = [Example(request=request(f"Bus {n * 37}?"), reply="yes", group=str(n)) for n in range(20)]
QUICK = Training(steps=4, batch_size=2, accumulate=2, learning_rate=0.01, answer_only=True)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return str(tiny_llama(tmp_path_factory.mktemp("tiny")))


def changed(**changes):
    return QUICK.model_copy(update=changes)


def test_the_adapter_learns_to_answer_and_to_stop(tiny, tmp_path, capsys):
    trained = finetune(tiny, EXAMPLES, tmp_path, changed(steps=15))
    assert (trained.examples, trained.held_out) == (18, 2)
    assert trained.loss_after.answer < trained.loss_before.answer / 2
    tuned, untuned = TransformersModel(str(tmp_path)), TransformersModel(tiny)
    reply = ask(tuned, "Bus 5?")
    assert (reply.text, reply.finish) == ("yes", "stop")
    assert ask(untuned, "Bus 5?").text != "yes"
    assert tuned.fingerprint() != untuned.fingerprint()
    assert "was trained on" not in capsys.readouterr().err
    ask(tuned, "Bus 37?")
    assert "was trained on" in capsys.readouterr().err


def test_the_loss_is_that_of_transformers(tiny, tmp_path):
    twins = [Example(request=request("Bus?"), reply="yes", group=name) for name in "ab"]
    trained = finetune(tiny, twins, tmp_path, changed(steps=1))
    import torch
    import transformers

    text = "<|im_start|>user\nBus?<|im_end|>\n<|im_start|>assistant\nyes<|im_end|>"
    tokens = torch.tensor([transformers.AutoTokenizer.from_pretrained(tiny).encode(text)])
    answer = tokens.clone()
    answer[0, :-4] = -100
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny)
    assert trained.loss_before.text == pytest.approx(model(tokens, labels=tokens).loss.item(), rel=1e-4)
    assert trained.loss_before.answer == pytest.approx(model(tokens, labels=answer).loss.item(), rel=1e-4)


def test_a_resumed_run_equals_an_unbroken_one(tiny, tmp_path):
    whole = finetune(tiny, EXAMPLES, tmp_path / "whole", changed(steps=6))
    finetune(tiny, EXAMPLES, tmp_path / "parts", changed(steps=2))
    parts = finetune(tiny, EXAMPLES, tmp_path / "parts", changed(steps=6))
    assert (parts.resumed_from, parts.loss_before, parts.loss_after) == (2, whole.loss_before, whole.loss_after)
    assert TransformersModel(parts.adapter).fingerprint() == TransformersModel(whole.adapter).fingerprint()
    with pytest.raises(InputError, match="differs in: examples, rank"):
        finetune(tiny, EXAMPLES[1:], tmp_path / "parts", changed(rank=4))
    with pytest.raises(InputError, match="already at step 6"):
        finetune(tiny, EXAMPLES, tmp_path / "parts", QUICK)


def test_long_examples_are_counted_and_other_files_are_safe(tiny, tmp_path):
    long = Example(request=request("a" * 100), reply="yes", group="long")
    assert finetune(tiny, [*EXAMPLES, long], tmp_path / "out", changed(steps=1, max_length=60)).too_long == 1
    with pytest.raises(InputError, match="--max-length"):
        finetune(tiny, EXAMPLES, tmp_path / "short", changed(max_length=5))
    with pytest.raises(InputError, match="holds other files"):
        finetune(tiny, EXAMPLES, tmp_path, QUICK)
