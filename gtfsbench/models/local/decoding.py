"""Build prompts and sample tokens, for both local engines."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from gtfsbench.errors import InputError
from gtfsbench.formats.reasoning import is_reasoning_mark, opens_reasoning, split_reply
from gtfsbench.models.exchange import Reply, Request
from gtfsbench.record import digest
from gtfsbench.terminal import notice

Turns = list[dict[str, str]]
Encode = Callable[[str, bool], list[int]]  # text, and whether to read special tokens in it


class PromptFormat:
    """Turns messages into tokens, so that only the model's chat template can write a special token."""

    def __init__(
        self, render: Callable[[Turns], str] | None, encode: Encode, specials: Sequence[str], start: list[int]
    ) -> None:
        self._render, self._encode, self._start = render, encode, start
        self.reasoning_marks = list(filter(is_reasoning_mark, specials))  # the special tokens that a reply must keep
        longest_first = sorted((text for text in specials if len(text) > 1), key=len, reverse=True)
        self._special = re.compile("(" + ("|".join(map(re.escape, longest_first)) or "(?!)") + ")")

    def encode(self, text: str) -> list[int]:
        """Return the tokens of plain text."""
        return self._encode(encodable(text), False)

    def tokens(self, request: Request, reply: str = "") -> list[int]:
        """Return the tokens of the prompt, followed by the start of a reply."""
        contents = [message.content for message in request.messages]
        if request.completion:
            return self._start + self.encode("".join(contents) + reply)
        # A mark inside each special token of a message hides it until the template's own have been picked out.
        mark = f"\ue000{digest(contents)}\ue000"
        turns = [{"role": message.role, "content": self._hide(message.content, mark)} for message in request.messages]
        text = encodable(self._rendered(turns) + self._hide(reply, mark))
        if self._render is None:
            return self._start + self._encode(text.replace(mark, ""), False)
        if mark not in text:
            return self._encode(text, True)
        parts = enumerate(self._special.split(text))
        return [token for index, part in parts for token in self._encode(part.replace(mark, ""), index % 2 == 1)]

    def choices(self, request: Request) -> tuple[list[int], dict[str, list[int]]]:
        """Return the tokens that precede every choice, and those of each choice.

        A choice may merge with the end of the prompt, as `yes` does with the space of `Answer: `. Scoring it apart
        would ask for a spelling that the model has never seen, so the scoring starts before the merge.
        """
        prompt = self.tokens(request)
        whole = {choice: self.tokens(request, choice) for choice in request.choices if choice}
        shared = max(1, min((common_length(prompt, tokens) for tokens in whole.values()), default=len(prompt)))
        return prompt[:shared], {choice: tokens[shared:] for choice, tokens in whole.items() if tokens[shared:]}

    def with_opening_mark(self, request: Request, reply: str) -> str:
        """Return a reply that is all reasoning with the opening mark that the chat template wrote for it."""
        if request.completion or self._render is None or split_reply(reply).reasoning:
            return reply
        prompt = self._rendered([message.model_dump() for message in request.messages])
        return f"<think>{reply}" if opens_reasoning(prompt) else reply

    def _hide(self, text: str, mark: str) -> str:
        return self._special.sub(lambda match: match[0][0] + mark + match[0][1:], text)

    def _rendered(self, turns: Turns) -> str:
        from jinja2 import TemplateError

        if self._render is None:
            _warn_of_no_template()
            return "".join(f"{turn['content']}\n\n" for turn in turns)
        try:
            return self._render(turns)
        except (TemplateError, ValueError) as error:
            if len(turns) < 2 or turns[0]["role"] != "system":
                raise InputError(f"The model's chat template failed: {error}. Choose another model.") from None
        # Some templates have no system role.
        system, first, *rest = turns
        return self._rendered([{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest])


@cache
def _warn_of_no_template() -> None:
    notice("This model has no chat template, so it gets the messages as plain text, with a blank line after each.")


def encodable(text: str) -> str:
    """Replace lone surrogates with question marks. JSON can carry them, but no tokeniser accepts them."""
    return text.encode(errors="replace").decode()


def too_long(tokens: int, context: int) -> Reply:
    """Return the reply to a prompt that fills the context."""
    return Reply(
        finish="too-long",
        error=f"The prompt leaves no room for a reply: it has {tokens} tokens, and the model takes {context}.",
        prompt_tokens=tokens,
    )


def seed_of(request: Request, prompt: Sequence[int]) -> int:
    """Return the seed of a reply. It depends on the prompt too, so that different questions get independent draws."""
    return int(digest([request.sample, list(prompt)]), 16)


def sampler(request: Request, prompt: Sequence[int]) -> Callable[[np.ndarray], int]:
    """Return a function that picks the next token from logits. Its random draws depend only on the request."""
    if request.temperature <= 0:
        return lambda logits: int(logits.argmax())
    random = np.random.default_rng(seed_of(request, prompt))
    return lambda logits: int((logits / request.temperature + random.gumbel(size=len(logits))).argmax())


def log_probability(logits: np.ndarray, token: int) -> float:
    shifted = logits.astype(np.float64) - logits.max()
    return float(shifted[token] - np.log(np.exp(shifted).sum()))


def common_length(first: Sequence[object], second: Sequence[object]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(first), len(second)))
