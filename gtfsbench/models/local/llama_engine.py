"""The calls into llama.cpp: quantising, the vocabulary, and a loaded model with its key-value cache.

These use the C interface. The `Llama` class of the bindings cannot choose where a batch ends, checks drafted tokens
only by keeping the logits of every position, and silences llama.cpp by redirecting the whole process's output.
"""

import ctypes
import math
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gtfsbench.errors import GtfsbenchError, InputError, import_extra
from gtfsbench.models.local.decoding import common_length
from gtfsbench.models.local.machine import FreeThreads, threads
from gtfsbench.models.local.prefixes import LARGEST, load_state, save_state
from gtfsbench.record import digest
from gtfsbench.terminal import progress

BATCH = 64  # the most tokens in one call: no slower on a CPU than more, and Ctrl-C waits for one call only
_LONG_PREFIX = 4  # batches: a shorter one is not worth a file
_CACHE_STEP = 4096  # tokens
_log: deque[str] = deque(maxlen=2000)


@cache
def library() -> Any:
    """The bindings of llama.cpp, with its log kept off the terminal."""
    llama = import_extra("llama_cpp", "local")
    # The module keeps the callback alive.
    llama.__dict__["_gtfsbench_log"] = callback = llama.llama_log_callback(
        lambda _level, text, _data: _log.append(text.decode(errors="replace"))
    )
    llama.llama_log_set(callback, None)
    llama.llama_backend_init()
    return llama


def _cause() -> str:
    """The first error in llama.cpp's log."""
    lines = [line.strip() for line in list(_log) if "error" in line or "failed" in line]
    return lines[0].rstrip(".") if lines else "no reason given"


def quantise(source: Path, target: Path, quantisation: str) -> None:
    """Write a quantised copy of a GGUF file."""
    llama = library()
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
    llama = library()
    params = llama.llama_model_default_params()
    params.vocab_only = vocabulary_only
    # llama.cpp repacks 4-bit weights for the CPU, and a mapped file would stay in memory beside that copy.
    if "Q4" in path.name.upper():
        params.load_mode = llama.LLAMA_LOAD_MODE_NONE
    _log.clear()
    if not (model := llama.llama_model_load_from_file(os.fsencode(path), params)):
        raise InputError(f"llama.cpp could not load {path}: {_cause()}. Check that it is a whole GGUF file.")
    return model


class Vocabulary:
    """The tokeniser and the settings of a GGUF file, without its weights."""

    def __init__(self, path: Path) -> None:
        self._llama = llama = library()
        self._model = _load(path, vocabulary_only=True)
        weakref.finalize(self, llama.llama_model_free, self._model).atexit = False
        self.pointer = llama.llama_model_get_vocab(self._model)
        self.size: int = llama.llama_vocab_n_tokens(self.pointer)
        self.context = int(self._setting(f"{self._setting('general.architecture')}.context_length") or 0)
        if not self.size or not self.context:
            raise InputError(f"{path} holds no language model. Give the GGUF file of the model itself.")
        template = llama.llama_model_chat_template(self._model, None)
        self.template: str | None = template.decode() if template else None
        bos, eos = llama.llama_vocab_bos(self.pointer), llama.llama_vocab_eos(self.pointer)
        self.bos_text, self.eos_text = (self._text(token) if token >= 0 else "" for token in (bos, eos))
        self.end: int = eos
        self.start: list[int] = [bos] if llama.llama_vocab_get_add_bos(self.pointer) else []
        special = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN
        self.specials = [
            self._text(token) for token in range(self.size) if llama.llama_vocab_get_attr(self.pointer, token) & special
        ]

    def _setting(self, key: str) -> str:
        buffer = ctypes.create_string_buffer(256)
        self._llama.llama_model_meta_val_str(self._model, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    def _text(self, token: int) -> str:
        return str(self._llama.llama_vocab_get_text(self.pointer, token).decode(errors="replace"))

    def encode(self, text: str, special: bool = False) -> list[int]:
        data = text.encode(errors="replace")
        size = len(data) + 8
        while True:
            tokens = (self._llama.llama_token * size)()
            if (count := self._llama.llama_tokenize(self.pointer, data, len(data), tokens, size, False, special)) >= 0:
                return list(tokens[:count])
            size = -count

    def piece(self, token: int) -> bytes:
        buffer = ctypes.create_string_buffer(1024)
        length = self._llama.llama_token_to_piece(self.pointer, token, buffer, len(buffer), 0, False)
        return buffer.raw[:length]

    @cached_property
    def _pieces(self) -> list[bytes]:
        return [self.piece(token) for token in range(self.size)]

    @cached_property
    def single_bytes(self) -> list[int]:
        """A token for each single byte, or none if the vocabulary cannot spell ordinary text that way."""
        tokens = {piece: token for token, piece in enumerate(self._pieces) if len(piece) == 1}
        return (
            list(tokens.values()) if self.end >= 0 and all(bytes([code]) in tokens for code in range(32, 127)) else []
        )

    def longer_than(self, token: int) -> list[int]:
        """The other tokens whose text starts with this one's."""
        start = self._pieces[token]
        return [
            other for other, piece in enumerate(self._pieces) if start and piece.startswith(start) and piece != start
        ]

    def ends_reply(self, token: int) -> bool:
        return bool(self._llama.llama_vocab_is_eog(self.pointer, token))


class Engine:
    """Loaded weights, and the tokens whose keys and values are cached. For one thread at a time."""

    def __init__(self, path: Path, context: int, fingerprint: str = "") -> None:
        """With the weights' `fingerprint`, the state after a shared prefix is kept on disk."""
        self._llama = llama = library()
        self._threads = FreeThreads()
        self._model = _load(path, vocabulary_only=False)
        self._size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(self._model))
        self.rewinds = not (llama.llama_model_is_recurrent(self._model) or llama.llama_model_is_hybrid(self._model))
        # Another build of llama.cpp rounds differently, and may lay the state out differently.
        build = [llama.__version__, llama.llama_print_system_info().decode()]
        self._identity = [fingerprint, *build] if fingerprint and self.rewinds else None
        self._limit, self._capacity, self._context = context, 0, None
        self._batch = llama.llama_batch_init(BATCH, 0, 1)
        self._read: list[Sequence[int]] = []  # the batches of the last prompt
        self._logits: np.ndarray | None = None  # after them
        self.length = 0

    def read(self, batches: Sequence[Sequence[int]], check: Callable[[], None], shared: int = 0) -> np.ndarray:
        """The logits after a prompt, whose first `shared` batches other prompts have too.

        Leading batches that the last prompt had are not computed again, nor is a shared prefix that is on disk.
        Rounding depends on where batches begin and end. Reusing only whole batches makes the logits the same, bit for
        bit, whatever was asked before.
        """
        if not self.rewinds or self._logits is None or self._read != list(batches):
            self._logits = None
            del self._read[common_length(self._read, batches[:-1]) if self.rewinds else 0 :]
        self.rewind(sum(map(len, self._read)))
        if len(self._read) < shared < len(batches) and shared >= _LONG_PREFIX:
            self._read_prefix(batches[:shared], check)
        logits = self._logits
        for batch in batches[len(self._read) :]:
            logits = self._read_batch(batch, check)
        assert logits is not None
        self._logits = logits
        return logits

    def _read_batch(self, batch: Sequence[int], check: Callable[[], None]) -> np.ndarray:
        check()
        logits: np.ndarray = self.extend(batch, outputs=1)[0]
        self._read.append(batch)
        return logits

    def _read_prefix(self, batches: Sequence[Sequence[int]], check: Callable[[], None]) -> None:
        """Load the state after these batches from disk, or else compute and save it."""
        key, length = self._identity and digest([self._identity, batches]), sum(map(len, batches))
        if key and (state := load_state(key)):
            self._read.clear()
            self.rewind(0)
            self._reserve(length)
            if self._set_state(state):
                self._read, self.length = list(batches), length
                return
        missing = batches[len(self._read) :]
        with progress("Reading the prompt's shared part (first use only)", len(missing)) as advance:
            for batch in missing:
                self._read_batch(batch, check)
                advance()
        if key and self._llama.llama_state_seq_get_size(self._context, 0) <= LARGEST:
            save_state(key, self._state())

    def extend(self, tokens: Sequence[int], *, outputs: int) -> np.ndarray:
        """Append at most `BATCH` tokens, and give the logits after each of the last `outputs`."""
        self._reserve(self.length + len(tokens))
        batch = self._batch
        batch.n_tokens = len(tokens)
        for index, token in enumerate(tokens):
            batch.token[index], batch.pos[index] = token, self.length + index
            batch.n_seq_id[index], batch.seq_id[index][0] = 1, 0
            batch.logits[index] = index >= len(tokens) - outputs
        count = self._threads.count()
        self._llama.llama_set_n_threads(self._context, count, count)
        _log.clear()
        if self._llama.llama_decode(self._context, batch):
            raise GtfsbenchError(f"llama.cpp failed: {_cause()}. If memory is short, set GTFSBENCH_CONTEXT lower.")
        self.length += len(tokens)
        return np.ctypeslib.as_array(self._llama.llama_get_logits(self._context), (outputs, self._size)).copy()

    def rewind(self, length: int) -> None:
        """Forget all but the first `length` tokens. Unless the model `rewinds`, that must be all or none."""
        if self._context:
            self._llama.llama_memory_seq_rm(self._llama.llama_get_memory(self._context), 0, length, -1)
        self.length = length

    def _reserve(self, length: int) -> None:
        """Grow the key-value cache to hold `length` tokens. One for the whole context would take gigabytes."""
        if length <= self._capacity:
            return
        llama, state = self._llama, self._state() if self.length else None
        if self._context:
            llama.llama_free(self._context)
        params = llama.llama_context_default_params()
        params.n_ctx = capacity = min(self._limit, math.ceil(length / _CACHE_STEP) * _CACHE_STEP)
        params.n_batch = params.n_ubatch = BATCH
        if not llama.llama_supports_gpu_offload():  # on a CPU it is slower for the short batches that prevail here
            params.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        _log.clear()
        self._context = llama.llama_init_from_model(self._model, params)
        if not self._context or (state and not self._set_state(state)):
            self._read, self._logits, self._capacity, self.length = [], None, 0, 0
            raise GtfsbenchError(
                f"llama.cpp could not make room for {capacity} tokens: {_cause()}. Set GTFSBENCH_CONTEXT lower."
            )
        self._capacity = capacity

    def _state(self) -> bytes:
        buffer = (ctypes.c_uint8 * self._llama.llama_state_seq_get_size(self._context, 0))()
        size = self._llama.llama_state_seq_get_data(self._context, buffer, len(buffer), 0)
        return bytes(memoryview(buffer)[:size])

    def _set_state(self, state: bytes) -> bool:
        data = ctypes.cast(ctypes.c_char_p(state), ctypes.POINTER(ctypes.c_uint8))
        return bool(self._llama.llama_state_seq_set_data(self._context, data, len(state), 0))

    def close(self) -> None:
        self._llama.llama_batch_free(self._batch)
        if self._context:
            self._llama.llama_free(self._context)
        self._llama.llama_model_free(self._model)
