"""Read a server's response: the reply, its token counts and its log-probabilities."""

import math
import re
import time
from typing import Any, NamedTuple

from gtfsbench.models.exchange import Reply
from gtfsbench.models.reasoning import SPARE_TOKENS
from gtfsbench.models.remote.errors import Fault, read_fault

_CUT_OFF = re.compile("length|max_tokens|model_length|model_context_window_exceeded")
_REFUSED = re.compile("content_filter|refusal|safety|prohibited_content|recitation|blocklist|spii|sensitive")
_GAVE_UP = ("error", "abort", "insufficient_system_resource")


class Response(NamedTuple):
    """A successful response."""

    reply: Reply
    alternatives: list[tuple[str, float]]  # for the first token that is not blank
    from_ollama: bool


def read_response(payload: Any) -> Response | Fault:
    """Read the parsed body of a 200, which may have any shape at all."""
    try:
        choice = payload["choices"][0]
        reason = str(choice.get("finish_reason")).lower()
        if reason in _GAVE_UP:
            return read_fault(200, choice.get("error") or f"the server gave up on the reply ({reason})")
        cut_off, refused = _CUT_OFF.match(reason), _REFUSED.match(reason)
        # Gemini sends no message when it has filtered the reply, or when reasoning has used up the cap.
        message = choice.get("message") or {"content": choice.get("text") if cut_off or refused else choice["text"]}
        content = message.get("refusal") or message.get("content")
        reply = Reply(
            text=_text(content),
            reasoning=_text(message.get("reasoning_content") or message.get("reasoning")) or _text(content, "thinking"),
            finish="refused" if refused or message.get("refusal") else "length" if cut_off else "stop",
            served_model=_text(payload["model"])[:200] if isinstance(payload.get("model"), str) else None,
            date=time.strftime("%Y-%m-%d", time.gmtime()),
            **_token_counts(payload.get("usage") or {}),
        )
        alternatives = _alternatives(choice.get("logprobs") or {})
        return Response(reply, alternatives, payload.get("system_fingerprint") == "fp_ollama")
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        return read_fault(200, payload)


def listed_model(payload: dict[str, Any] | None, field: str, name: str) -> dict[str, Any]:
    """Return a model's entry in a server's list. A server with one model may answer to any name."""
    listed = (payload or {}).get(field)
    entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    named = [entry for entry in entries if entry.get("id", entry.get("model")) in (name, f"{name}:latest")]
    return named[0] if named else entries[0] if len(entries) == 1 else {}


def _token_counts(usage: dict[str, Any]) -> dict[str, Any]:
    read, counted = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
    # Some servers count hidden reasoning only in the total, and charge for it.
    written = max(counted, int(usage.get("total_tokens") or 0) - read)
    hidden = written - counted if read and counted and written > counted + SPARE_TOKENS else 0
    details = usage.get("prompt_tokens_details") or {}
    return {
        "prompt_tokens": read,
        "completion_tokens": written,
        "reasoning_tokens": int((usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or hidden),
        "cache_read_tokens": int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0),
        "cache_write_tokens": int(details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0),
    }


def _text(content: Any, kind: str = "text") -> str:
    """Return the text of a message's content, which is a string or a list of parts of several kinds."""
    if isinstance(content, list):
        content = "".join(_text(part.get(kind)) for part in content if part.get("type") == kind)
    elif kind != "text":
        return ""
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
    """Sum probabilities by choice. A token counts for the choice that it spells, or the only one that it begins."""
    scores: dict[str, float] = {}
    for token, value in alternatives:
        named = [choice for choice in choices if choice.strip() == token]
        named = named or [choice for choice in choices if token and choice.strip().startswith(token)]
        if len(named) == 1:
            low, high = sorted((scores.get(named[0], -math.inf), value))
            scores[named[0]] = high + math.log1p(math.exp(low - high))
    return scores
