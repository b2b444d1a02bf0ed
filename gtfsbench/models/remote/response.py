"""Reading a server's response: the reply, its reasoning, its log-probabilities, and whether the prompt was cut."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from gtfsbench.models.exchange import Request
from gtfsbench.models.remote.errors import Fault, read_fault
from gtfsbench.models.tokens import overestimate_tokens

Finish = Literal["stop", "length", "refused"]
_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refused",
    "refusal": "refused",
}
_THINKING = re.compile(r"\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)|.*?</think>", re.DOTALL)
# Tokenizers split text about here before they split it further, so each piece takes a token or more.
_PIECE = re.compile(r"[\u3040-\u9fff]{1,4}|[^\r\n\w]?[^\W\d\u3040-\u9fff]+|\d{1,3}|[^\s\w]+")
_SMALLEST_CONTEXT = 1024
_SPARE_TOKENS = 12  # that a reply may be charged beyond its text: end markers, a stop text


@dataclass(frozen=True)
class Response:
    """The parts of a successful response that we use."""

    thinking: str  # the reasoning at the start of the text itself, with its tags
    answer: str  # the rest of the text
    reasoning: str
    reasoned: bool  # whether the model reasoned, in sight or not
    finish: Finish
    alternatives: list[tuple[str, float]]  # for the first token that is not blank
    prompt_tokens: int
    completion_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    model: str | None  # as the server names it


def read_response(payload: Any) -> Response | Fault:
    """`payload` is the parsed body of a 200, and may have any shape at all."""
    try:
        choice = payload["choices"][0]
        if choice.get("finish_reason") in ("error", "abort", "insufficient_system_resource"):
            return Fault(
                "transient", f"the server gave up on the reply ({choice['finish_reason']})", maybe_charged=True
            )
        finish = _FINISHES.get(choice.get("finish_reason"), "stop")
        message = choice.get("message") or ({} if finish == "refused" else {"content": choice["text"]})
        text = _text(message.get("refusal") or message.get("content"))
        reasoning = _text(message.get("reasoning_content") or message.get("reasoning"))
        thinking = found[0] if "think" in text and (found := _THINKING.match(text)) else ""
        usage = payload.get("usage") or {}
        hidden = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        prompt_tokens = int(usage.get("prompt_tokens") or 0)
        # Some servers count hidden reasoning in the total alone, and charge for it.
        counted = int(usage.get("completion_tokens") or 0)
        written = max(counted, int(usage.get("total_tokens") or 0) - prompt_tokens)
        in_total_alone = prompt_tokens and counted and written > counted + _SPARE_TOKENS
        hidden = hidden or in_total_alone or written > overestimate_tokens(text) + _SPARE_TOKENS
        details = usage.get("prompt_tokens_details") or {}
        return Response(
            thinking=thinking,
            answer=text[len(thinking) :],
            reasoning=reasoning,
            reasoned=bool(reasoning or thinking or hidden),
            finish="refused" if message.get("refusal") else finish,
            alternatives=_alternatives(choice.get("logprobs") or {}),
            prompt_tokens=prompt_tokens,
            completion_tokens=written,
            cache_read_tokens=int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0),
            cache_write_tokens=int(details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0),
            model=_text(payload["model"])[:200] if isinstance(payload.get("model"), str) else None,
        )
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        return read_fault(200, payload)


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    # JSON can spell half of a surrogate pair, which no file can hold.
    return str.encode(content or "", errors="replace").decode()


def _alternatives(logprobs: dict[str, Any]) -> list[tuple[str, float]]:
    if "content" in logprobs:
        steps = [
            (step["token"], [(top["token"], top["logprob"]) for top in step.get("top_logprobs") or ()])
            for step in logprobs["content"] or ()
        ]
    else:
        tops = [list((top or {}).items()) for top in logprobs.get("top_logprobs") or ()]
        steps = list(zip(logprobs.get("tokens") or (), tops, strict=False))
    top = next((top for token, top in steps if token.strip()), steps[0][1] if steps else [])
    return [(token.strip(), float(value)) for token, value in top if value is not None and math.isfinite(value)]


def score_choices(choices: tuple[str, ...], alternatives: list[tuple[str, float]]) -> dict[str, float]:
    """A token counts for the choice that it spells, or else for the only choice that it begins."""
    scores: dict[str, float] = {}
    for token, value in alternatives:
        named = [choice for choice in choices if choice.strip() == token]
        named = named or [choice for choice in choices if token and choice.strip().startswith(token)]
        if len(named) == 1:
            low, high = sorted((scores.get(named[0], -math.inf), value))
            scores[named[0]] = high + math.log1p(math.exp(low - high))
    return scores


@lru_cache(maxsize=64)
def fewest_tokens(text: str) -> int:
    """About the fewest tokens that any tokenizer makes of `text`. It needs no vocabulary."""
    return len(_PIECE.findall(text))


def prompt_check(request: Request, reported: int) -> Literal["whole", "cut", "unknown"]:
    """Whether the server read all of the prompt. Ollama drops the oldest turns that do not fit, and answers 200."""
    characters = sum(len(message.content) for message in request.messages)
    if characters <= _SMALLEST_CONTEXT:
        return "whole"
    sizes = [fewest_tokens(message.content) for message in request.messages]
    if sum(sizes) <= _SMALLEST_CONTEXT or reported >= 0.85 * sum(sizes):
        return "whole"
    # A server that cuts keeps the system message and the last turn. Fewer tokens than those is no true count, and
    # nor is a quarter of the characters, which some gateways report without counting.
    always_kept = sizes[-1] + (sizes[0] if request.messages[0].role == "system" else 0)
    if reported < max(1, min(0.85 * always_kept, _SMALLEST_CONTEXT / 2)) or 0.95 <= reported / (characters / 4) <= 1.15:
        return "unknown"
    return "cut"
