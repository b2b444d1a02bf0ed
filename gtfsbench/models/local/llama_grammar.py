"""Decoding under a GBNF grammar, with llama.cpp's parser."""

import ctypes
import weakref
from collections.abc import Callable, Sequence

import numpy as np

from gtfsbench.errors import InputError
from gtfsbench.models.local.decoding import log_probability
from gtfsbench.models.local.llama_engine import Vocabulary, library

_CANDIDATE = np.dtype([("id", "i4"), ("logit", "f4"), ("p", "f4")])  # llama_token_data


class Grammar:
    """A grammar, and how far one reply has come in it."""

    def __init__(self, vocabulary: Vocabulary, text: str) -> None:
        self._llama, self._vocabulary = library(), vocabulary
        self.log_probability = 0.0  # of the tokens chosen so far, among those that were allowed
        self._sampler = self._llama.llama_sampler_init_grammar(
            vocabulary.pointer, text.encode(errors="replace"), b"root"
        )
        if not self._sampler:
            raise InputError("llama.cpp cannot read the request's grammar. Give GBNF with a rule called `root`.")
        weakref.finalize(self, self._llama.llama_sampler_free, self._sampler).atexit = False

    def choose(self, logits: np.ndarray, pick: Callable[[np.ndarray], int]) -> int:
        """Pick a token that the grammar allows, and move past it."""
        allowed = self._allowed(self._sampler, range(len(logits)))
        if not allowed:
            raise InputError("The model has no token that the request's grammar allows. Choose another model.")
        place = pick(logits[allowed])
        self.log_probability += log_probability(logits[allowed], place)
        self._llama.llama_sampler_accept(self._sampler, allowed[place])
        return allowed[place]

    def only_reply(self, limit: int) -> str | None:
        """The one reply that the grammar allows, if there is no other and it has at most `limit` tokens."""
        text, ends = self._forced_text(limit * 16)
        return text if ends and len(self._vocabulary.encode(text)) < limit else None

    def forced(self, limit: int) -> list[int]:
        """Move past the text that must come next, and return its tokens: at most `limit`, with the end if that is due.

        The model need not be asked for them one by one.
        """
        text, ends = self._forced_text(limit * 16)
        tokens = self._vocabulary.encode(text)
        # Some tokenisers put a space before a text.
        if b"".join(map(self._vocabulary.piece, tokens)) != text.encode():
            return []
        tokens = [*tokens, self._vocabulary.end][: min(limit, len(tokens) + ends)]
        for count, token in enumerate(tokens):
            # The last may be the start of a longer token, which the model would prefer: `=` before `="`.
            if count == len(tokens) - 1 and self._allowed(self._sampler, self._vocabulary.longer_than(token)):
                return tokens[:-1]
            self._llama.llama_sampler_accept(self._sampler, token)
        return tokens

    def _forced_text(self, limit: int) -> tuple[str, bool]:
        """The characters that have no alternative, and whether the reply must end after them."""
        vocabulary, data = self._vocabulary, b""
        if not vocabulary.single_bytes:
            return "", False
        ahead = self._llama.llama_sampler_clone(self._sampler)
        try:
            while len(data) < limit:
                allowed = self._allowed(ahead, [*vocabulary.single_bytes, vocabulary.end])
                if allowed == [vocabulary.end]:
                    return data.decode(), True
                if len(allowed) != 1 or not (piece := vocabulary.piece(allowed[0])).isascii():
                    break
                data += piece
                self._llama.llama_sampler_accept(ahead, allowed[0])
        finally:
            self._llama.llama_sampler_free(ahead)
        return data.decode(), False

    def _allowed(self, sampler: object, tokens: Sequence[int]) -> list[int]:
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"] = tokens
        data = candidates.ctypes.data_as(self._llama.llama_token_data_p)
        self._llama.llama_sampler_apply(
            sampler, ctypes.byref(self._llama.llama_token_data_array(data, len(tokens), -1))
        )
        allowed: list[int] = candidates["id"][np.isfinite(candidates["logit"])].tolist()
        return allowed
