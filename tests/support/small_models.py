"""A small real model, and Llama models with random weights that are quick to make and to train."""

import asyncio
import json

from needs import need, need_extra

from gtfsbench.errors import GtfsbenchError
from gtfsbench.models.exchange import Message, Request
from gtfsbench.models.local.weights import model_folder

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def hub_model(name=SMALL):
    try:
        return model_folder(name)
    except GtfsbenchError as error:
        return need(False, str(error))


def tiny_llama(folder, *, kind="llama", dtype="float32", shard="1GB", **settings):
    """A two-layer model whose tokens are single bytes."""
    need_extra("peft", "torch")
    import tokenizers
    import torch
    import transformers

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {text: number for number, text in enumerate([*alphabet, "th"])}
    tokeniser = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [("t", "h")]))
    tokeniser.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokeniser.decoder = tokenizers.decoders.ByteLevel()
    tokeniser.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokeniser, bos_token="<|im_start|>", eos_token="<|im_end|>", chat_template=CHATML
    ).save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4, "num_key_value_heads": 2}
    others = {"num_hidden_layers": 2, "vocab_size": 288, "bos_token_id": 257, "eos_token_id": 258}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **sizes | others | settings, initializer_range=0.15)
    model = transformers.AutoModelForCausalLM.from_config(config)
    model.to(getattr(torch, dtype)).save_pretrained(folder, max_shard_size=shard)
    return folder


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | changes), encoding="utf-8")


def request(text, *earlier, **settings):
    messages = (*(Message(role=role, content=content) for role, content in earlier), Message(role="user", content=text))
    return Request(messages=messages, **{"max_tokens": 8, **settings})


def ask(model, text, *earlier, **settings):
    return asyncio.run(model.reply(request(text, *earlier, **settings)))
