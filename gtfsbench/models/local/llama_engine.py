"""The calls into llama.cpp: quantising, the vocabulary, and a loaded model with its key-value cache.

These use the C interface. The `Llama` class of the bindings cannot choose where a batch ends, checks drafted tokens
only by keeping the logits of every position, and silences llama.cpp by redirecting the whole process's output.
"""

import ctypes
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gtfsbench.errors import GtfsbenchError, InputError, import_extra
from gtfsbench.models.local.decoding import common_length
from gtfsbench.models.local.machine import threads
from gtfsbench.terminal import progress

BATCH = 64  # the most tokens in one call: no slower on a CPU than more, and Ctrl-C waits for one call only
_log: deque[str] = deque(maxlen=2000)


@cache
def _library() -> Any:
    llama = import_extra("llama_cpp", "local")
    # The module keeps the callback alive.
    llama.__dict__["_gtfsbench_log"] = callback = llama.llama_log_callback(
        lambda _level, text, _data: _log.append(text.decode(errors="replace"))
    )
    llama.llama_log_set(callback, None)
    llama.llama_backend_init()
    return llama


def _cause() -> str:
    lines = [line.strip() for line in list(_log) if "error" in line or "failed" in line]
    return lines[0].rstrip(".") if lines else "no reason given"


def quantise(source: Path, target: Path, quantisation: str) -> None:
    llama = _library()
    params = llama.llama_model_quantize_default_params()
    params.ftype = getattr(
        llama, "LLAMA_FTYPE_ALL_F32" if quantisation == "F32" else f"LLAMA_FTYPE_MOSTLY_{quantisation}"
    )
    params.nthread = threads()
    status = []

    def work() -> None:
        status.append(llama.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.byref(params)))

    _log.clear()
    # The call cannot be interrupted, so it gets a thread that Ctrl-C may abandon.
    worker = threading.Thread(target=work, daemon=True)
    with progress(f"Quantising to {quantisation} (first use only)") as advance:
        worker.start()
        while worker.is_alive():
            worker.join(0.5)
            advance(0, f"{target.stat().st_size / 1e6:.0f} MB" if target.exists() else "")
    if status != [0]:
        raise GtfsbenchError(f"llama.cpp could not quantise the model: {_cause()}. Run it with hf: instead.")


def _load(path: Path, *, vocabulary_only: bool) -> Any:
    llama = _library()
    params = llama.llama_model_default_params()
    params.vocab_only = vocabulary_only
    _log.clear()
    if not (model := llama.llama_model_load_from_file(os.fsencode(path), params)):
        raise InputError(f"llama.cpp could not load {path}: {_cause()}. Check that it is a whole GGUF file.")
    return model


class Vocabulary:
    """The tokeniser and the settings of a GGUF file, without its weights."""

    def __init__(self, path: Path) -> None:
        self._llama = llama = _library()
        self._model = _load(path, vocabulary_only=True)
        weakref.finalize(self, llama.llama_model_free, self._model).atexit = False
        self._vocab = llama.llama_model_get_vocab(self._model)
        self.size: int = llama.llama_vocab_n_tokens(self._vocab)
        self.context = int(self._setting(f"{self._setting('general.architecture')}.context_length") or 0)
        if not self.size or not self.context:
            raise InputError(f"{path} holds no language model. Give the GGUF file of the model itself.")
        template = llama.llama_model_chat_template(self._model, None)
        self.template: str | None = template.decode() if template else None
        bos, eos = llama.llama_vocab_bos(self._vocab), llama.llama_vocab_eos(self._vocab)
        self.bos_text, self.eos_text = (self._text(token) if token >= 0 else "" for token in (bos, eos))
        self.start: list[int] = [bos] if llama.llama_vocab_get_add_bos(self._vocab) else []
        special = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN
        self.specials = [
            self._text(token) for token in range(self.size) if llama.llama_vocab_get_attr(self._vocab, token) & special
        ]

    def _setting(self, key: str) -> str:
        buffer = ctypes.create_string_buffer(256)
        self._llama.llama_model_meta_val_str(self._model, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    def _text(self, token: int) -> str:
        return str(self._llama.llama_vocab_get_text(self._vocab, token).decode(errors="replace"))

    def encode(self, text: str, special: bool = False) -> list[int]:
        data = text.encode(errors="replace")
        size = len(data) + 8
        while True:
            tokens = (self._llama.llama_token * size)()
            if (count := self._llama.llama_tokenize(self._vocab, data, len(data), tokens, size, False, special)) >= 0:
                return list(tokens[:count])
            size = -count

    def piece(self, token: int) -> bytes:
        buffer = ctypes.create_string_buffer(1024)
        length = self._llama.llama_token_to_piece(self._vocab, token, buffer, len(buffer), 0, False)
        return buffer.raw[:length]

    def ends_reply(self, token: int) -> bool:
        return bool(self._llama.llama_vocab_is_eog(self._vocab, token))


class Engine:
    """Loaded weights, and the tokens whose keys and values are cached. For one thread at a time."""

    def __init__(self, path: Path, context: int) -> None:
        self._llama = llama = _library()
        self._model = _load(path, vocabulary_only=False)
        self._size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(self._model))
        self.rewinds = not (llama.llama_model_is_recurrent(self._model) or llama.llama_model_is_hybrid(self._model))
        params = llama.llama_context_default_params()
        params.n_ctx = context
        params.n_batch = params.n_ubatch = BATCH
        params.n_threads = params.n_threads_batch = threads()
        if not llama.llama_supports_gpu_offload():  # on a CPU it is slower for the short batches that prevail here
            params.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        self._context = llama.llama_init_from_model(self._model, params)
        if not self._context:
            llama.llama_model_free(self._model)
            raise GtfsbenchError(
                f"llama.cpp could not make room for {context} tokens: {_cause()}. Set GTFSBENCH_CONTEXT lower."
            )
        self._memory = llama.llama_get_memory(self._context)
        self._batch = llama.llama_batch_init(BATCH, 0, 1)
        self._read: list[
            tuple[Sequence[int], np.ndarray]
        ] = []  # each batch of the last prompt, and the logits after it
        self.length = 0

    def read(self, batches: Sequence[Sequence[int]], check: Callable[[], None]) -> np.ndarray:
        """The logits after a prompt. Leading batches that the last prompt had too are not computed again.

        Rounding depends on where batches begin and end. Reusing only whole batches makes the logits the same, bit for
        bit, whatever was asked before.
        """
        kept = common_length([batch for batch, _ in self._read], batches) if self.rewinds else 0
        del self._read[kept:]
        self.rewind(sum(len(batch) for batch, _ in self._read))
        for batch in batches[kept:]:
            check()
            self._read.append((batch, self.extend(batch, outputs=1)[0]))
        return self._read[-1][1]

    def extend(self, tokens: Sequence[int], *, outputs: int) -> np.ndarray:
        """Append at most `BATCH` tokens, and give the logits after each of the last `outputs`."""
        batch = self._batch
        batch.n_tokens = len(tokens)
        for index, token in enumerate(tokens):
            batch.token[index], batch.pos[index] = token, self.length + index
            batch.n_seq_id[index], batch.seq_id[index][0] = 1, 0
            batch.logits[index] = index >= len(tokens) - outputs
        _log.clear()
        if self._llama.llama_decode(self._context, batch):
            raise GtfsbenchError(f"llama.cpp failed: {_cause()}. If memory is short, set GTFSBENCH_CONTEXT lower.")
        self.length += len(tokens)
        return np.ctypeslib.as_array(self._llama.llama_get_logits(self._context), (outputs, self._size)).copy()

    def rewind(self, length: int) -> None:
        """Forget all but the first `length` tokens. Unless the model `rewinds`, that must be all or none."""
        self._llama.llama_memory_seq_rm(self._memory, 0, length, -1)
        self.length = length

    def close(self) -> None:
        self._llama.llama_batch_free(self._batch)
        self._llama.llama_free(self._context)
        self._llama.llama_model_free(self._model)
