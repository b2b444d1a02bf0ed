"""Convert Llama, SmolLM3 and Granite models from safetensors to a quantised GGUF file, without torch."""

import math
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from gtfsbench.errors import InputError
from gtfsbench.locations import cache_dir, cache_errors
from gtfsbench.models.local.machine import interruptible
from gtfsbench.models.local.weights import folder_digest, read_json
from gtfsbench.record import digest
from gtfsbench.terminal import progress

QUANTISATIONS = ("Q4_0", "Q5_0", "Q8_0", "F16", "F32")
_ARCHITECTURES = ("llama", "smollm3", "granite")
_VERSION = 2  # raise it when the same input converts to a different file
_ADVICE = "Give local: a GGUF build of the model, or run it with hf:."
_DTYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)


@interruptible()
def converted(folder: Path, quantisation: str, adapter: Path | None = None) -> Path:
    """Return the cached GGUF file of the model in `folder`, with any LoRA adapter merged in. Make it if need be."""
    check_architecture(read_json(folder / "config.json"))
    key = digest([_VERSION, folder_digest(folder), adapter and folder_digest(adapter)])
    target = cache_dir("models") / f"{key}-{quantisation}.gguf"
    part = target.with_suffix(".part")  # the name is fixed, so what a killed process left is overwritten
    if target.exists():
        return target
    with FileLock(target.with_suffix(".lock")), cache_errors():
        try:
            if not target.exists():
                _write_gguf(folder, part, quantisation, adapter)
                with part.open("r+b") as file:
                    os.fsync(file.fileno())
                part.replace(target)
        finally:
            part.unlink(missing_ok=True)
    return target


def check_architecture(config: dict[str, Any]) -> None:
    """Refuse a model with a feature that the conversion does not support."""
    kind = _rope(config).get("rope_type", "default")
    faults = {
        f"its architecture is {config.get('model_type')}": config.get("model_type") not in _ARCHITECTURES,
        "it is already quantised": config.get("quantization_config"),
        "its layers have biases": config.get("attention_bias") or config.get("mlp_bias"),
        f"its activation is {config.get('hidden_act')}": config.get("hidden_act", "silu") != "silu",
        f"its positions are scaled by '{kind}'": kind not in ("default", "llama3"),
        "its attention has a sliding window": config.get("use_sliding_window"),
        # llama.cpp does not read SmolLM3's list of these layers.
        "the layers without rotary positions are not every fourth": any(
            bool(rotates) != bool(layer % 4) for layer, rotates in enumerate(config.get("no_rope_layers") or (), 1)
        ),
    }
    for fault, present in faults.items():
        if present:
            raise InputError(f"Only plain Llama, SmolLM3 and Granite models can be converted, and {fault}. {_ADVICE}")


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return {"rope_theta": config.get("rope_theta", 10000.0), "rope_type": rope.get("type", "default"), **rope}


def _write_gguf(folder: Path, path: Path, quantisation: str, adapter: Path | None) -> None:
    """Quantise and write the weights, with one tensor in memory at a time."""
    import gguf

    config = read_json(folder / "config.json")
    writer = gguf.GGUFWriter(path, config["model_type"])
    try:
        heads = config["num_attention_heads"]
        kv_heads = config.get("num_key_value_heads") or heads
        width = config.get("head_dim") or config["hidden_size"] // heads
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_vocab_size(config["vocab_size"])
        if config["model_type"] == "granite":
            writer.add_attention_scale(config["attention_multiplier"])
            writer.add_embedding_scale(config["embedding_multiplier"])
            writer.add_residual_scale(config["residual_multiplier"])
            writer.add_logit_scale(config["logits_scaling"])
        _add_tokeniser(writer, gguf, folder, config)
    except (KeyError, TypeError) as error:
        raise InputError(f"The settings in {folder} lack or misstate {error}. {_ADVICE}") from None
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_key_length(width)
    writer.add_value_length(width)
    writer.add_rope_dimension_count(width)
    writer.add_rope_freq_base(float(_rope(config)["rope_theta"]))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = {}
    for source, tensor in _tensors(folder, "model*.safetensors"):
        if source.endswith("inv_freq") or (source == "lm_head.weight" and config.get("tie_word_embeddings")):
            continue
        if not (name := names.get_name(source, try_suffixes=(".weight",))):
            raise InputError(f"{folder} holds {source}, which a Llama model does not have. {_ADVICE}")
        kind = gguf.GGMLQuantizationType[_stored_type(name, tensor.shape, quantisation)]
        tensors[name] = source, tensor, kind
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, kind)
        writer.add_tensor_info(name, shape, np.dtype("uint8"), math.prod(shape), kind)
    # Nine in each block; the embedding and the last norm; and the output, unless it is the embedding.
    if len(tensors) != 9 * config["num_hidden_layers"] + 2 + (not config.get("tie_word_embeddings")):
        raise InputError(f"Some of the model's safetensors weights are not in {folder}. Download or save it again.")
    if (factors := _rope_factors(_rope(config), width)) is not None:
        writer.add_tensor_info("rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes)

    changes = _adapter_changes(adapter) if adapter else {}
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        with progress("Converting the weights (first use only)", len(tensors)) as advance:
            for name, (source, tensor, kind) in tensors.items():
                values = _values(tensor)
                if source in changes:
                    values += changes[source]()
                if re.search(r"attn_[qk]\.", name):
                    # transformers rotates the two halves of a head together; llama.cpp rotates neighbours.
                    values = values.reshape(-1, 2, width // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
                writer.write_tensor_data(gguf.quantize(values, kind))
                advance()
        if factors is not None:
            writer.write_tensor_data(factors)
    finally:
        writer.close()


def _stored_type(name: str, shape: tuple[int, ...], quantisation: str) -> str:
    if len(shape) == 1 or shape[-1] % 32:  # quantised blocks hold 32 values
        return "F32"
    # The embedding and the output lose the most from coarse rounding.
    return "Q8_0" if quantisation.startswith("Q") and not name.startswith("blk.") else quantisation


def _adapter_changes(adapter: Path) -> dict[str, Callable[[], np.ndarray]]:
    """Return, for each weight that a LoRA adapter changes, a function that computes the change."""
    config = read_json(adapter / "adapter_config.json")
    tensors = dict(_tensors(adapter, "adapter_model.safetensors"))
    if not tensors:
        raise InputError(f"{adapter} has no adapter_model.safetensors. Run the same finetune command again.")

    def change(name: str) -> np.ndarray:
        product = _values(tensors[name.replace("lora_A", "lora_B")]) @ _values(tensors[name])
        return np.asarray(product * (config["lora_alpha"] / config["r"]))

    return {
        name.removeprefix("base_model.model.").replace(".lora_A", ""): partial(change, name)
        for name in tensors
        if "lora_A" in name
    }


def _tensors(folder: Path, pattern: str) -> Iterator[tuple[str, Any]]:
    # The safetensors package cannot hand bfloat16 to numpy, so gguf's reader is used.
    from gguf.utility import SafetensorsLocal

    for path in sorted(folder.glob(pattern)):
        try:
            tensors = SafetensorsLocal(path).tensors
            if any(each.data_range.offset + each.data_range.size > path.stat().st_size for each in tensors.values()):
                raise ValueError
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path} is cut short, or is no safetensors file. Download or save it again.") from None
        if unknown := {each.dtype for each in tensors.values()} - _DTYPES.keys():
            raise InputError(f"{path} holds {min(unknown)} weights, which cannot be converted. {_ADVICE}")
        yield from tensors.items()


def _values(tensor: Any) -> np.ndarray:
    """Read a tensor as float32."""
    values: np.ndarray = tensor.mmap_bytes().view(_DTYPES[tensor.dtype]).reshape(tensor.shape)
    return (values.astype("<u4") << 16).view("<f4") if tensor.dtype == "BF16" else values.astype("<f4")


def _rope_factors(rope: dict[str, Any], width: int) -> np.ndarray | None:
    """Return the factors by which Llama 3.1 and later scale their rotary position embeddings."""
    if rope["rope_type"] != "llama3":
        return None
    wavelengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, width, 2) / width)
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    kept = np.clip((rope["original_max_position_embeddings"] / wavelengths - low) / (high - low), 0, 1)
    return np.asarray(1 / ((1 - kept) / rope["factor"] + kept), dtype="<f4")


def _add_tokeniser(writer: Any, gguf: Any, folder: Path, config: dict[str, Any]) -> None:
    tokeniser = read_json(folder / "tokenizer.json")
    settings = read_json(folder / "tokenizer_config.json")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_splitting(tokeniser))
    tokens = [f"[PAD{number}]" for number in range(config["vocab_size"])]
    types = [gguf.TokenType.UNUSED] * len(tokens)
    entries = [(number, text, gguf.TokenType.NORMAL) for text, number in tokeniser["model"]["vocab"].items()]
    entries += [
        (added["id"], added["content"], gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED)
        for added in tokeniser.get("added_tokens", ())
    ]
    for number, text, kind in entries:
        if number < len(tokens):
            tokens[number], types[number] = text, kind
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokeniser["model"]["merges"]])

    for role, add in (("bos", writer.add_bos_token_id), ("eos", writer.add_eos_token_id)):
        token = settings.get(f"{role}_token")
        token = token["content"] if isinstance(token, dict) else token
        add(tokens.index(token) if token in tokens else int(np.ravel(config[f"{role}_token_id"])[0]))
    steps = (tokeniser.get("post_processor") or {}).get("processors") or [tokeniser.get("post_processor") or {}]
    writer.add_add_bos_token(any("SpecialToken" in step["single"][0] for step in steps if "single" in step))
    beside = folder / "chat_template.jinja"
    if template := beside.read_text(encoding="utf-8") if beside.exists() else settings.get("chat_template"):
        # SmolLM3 thinks at length by default, which takes minutes on a CPU. `/think` in a system message still works.
        no_thinking = "{%- set enable_thinking = false -%}" if config["model_type"] == "smollm3" else ""
        writer.add_chat_template(no_thinking + template)


def _splitting(tokeniser: dict[str, Any]) -> str:
    """Return llama.cpp's name for the pre-tokeniser. It must match exactly, since any other gives different tokens."""
    before = tokeniser.get("pre_tokenizer") or {}
    steps = [
        step.get("pattern", {}).get("Regex")
        or (step.get("type"), step.get("individual_digits") or step.get("use_regex", False))
        for step in before.get("pretokenizers", [before])
        if not step.get("add_prefix_space")
    ]
    if tokeniser["model"]["type"] == "BPE" and not tokeniser.get("normalizer"):
        if steps == [("Digits", True), ("ByteLevel", True)]:
            return "smollm"
        if steps == [_LLAMA3_SPLIT, ("ByteLevel", False)]:
            return "llama-bpe"
        if steps == [("ByteLevel", True)]:
            return "gpt-2"
    raise InputError(f"Only the tokenisers of SmolLM, Granite, Llama 3 and GPT-2 can be converted. {_ADVICE}")
