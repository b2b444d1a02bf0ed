"""Classify a server's error responses."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal[
    "unreachable",  # no connection could be made
    "hung",
    "transient",
    "rate-limit",
    "over-rate",  # one request is larger than the account may send in a minute, so waiting will not help
    "too-long",
    "refused",
    "rejected",  # the server does not take this request as it is
    "key",
    "account",
    "daily-quota",
    "model",
    "responses-only",
    "completion-only",
]
WORTH_RETRYING = ("unreachable", "hung", "transient", "rate-limit")
# What to tell the user about each error that every request would meet, and that therefore stops a run.
ADVICE = {
    "unreachable": "Check that the server is running, and the address in --base-url or OPENAI_BASE_URL.",
    "key": "{key_advice}",
    "account": "Add credit to the account, or raise its limit.",
    "daily-quota": "The account's quota for the day is used up. Repeat the command tomorrow, or raise the quota.",
    "model": "Check the name in --model, and the address, which usually ends in /v1.",
    "responses-only": "This model needs the Responses API, and gtfsbench uses Chat Completions. Choose another model, "
    "or give --base-url a gateway that translates between the two.",
    "completion-only": "This model does not chat. If it continues text, use --mode mcq with --style completion. If it "
    "needs the Responses API, which gtfsbench does not use, choose another model.",
}

_ACCOUNT = re.compile(
    "insufficient_quota|billing_hard_limit|billing_not_active|credit balance|insufficient balance"
    "|specified (api|workspace) usage limit|spend(ing)? limit|budget has been exceeded"
)
_KEY = re.compile("invalid_api_key|api key not valid")
_MODEL = re.compile(r"model_not_found|(invalid|unknown) model|not a valid model|model \S+ (not found|does not exist)")
_RESPONSES_ONLY = re.compile("(only supported in|use) /?v1/responses|use the responses api")
_COMPLETION_ONLY = re.compile("not a chat model|must provide a chat template|does not support chat")
_TOO_LONG = re.compile(
    "context_length_exceeded|exceed_context_size|max(imum)? context length|available context size|context window"
    "|prompt (is )?too long|maximum model length|input token count.*exceeds|string_above_max_length"
    "|context length is only"
    "|(exceeds?|longer than) (the )?context (length|limit)"
    "|no user query found in messages"  # Ollama, after it has dropped the turns that did not fit
)
_REFUSED = re.compile("content_filter|content_policy|invalid_prompt|was flagged")
# A chat template that takes no system message. llama.cpp reports its objection as a 500.
BREAKS_TEMPLATE = re.compile("system role not supported|roles must alternate|only user and assistant roles")
_DELAY = re.compile(r"(?:retrydelay\W+|(?:try again|retry) (?:in|after) )((?:\d{1,9}(?:\.\d+)? ?(?:ms|[hms]))+)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Fault:
    """The reason that a request got no reply."""

    kind: Kind
    message: str
    param: str = ""  # the parameter that the server blames
    delay: float = 0.0  # the seconds that the body asks us to wait
    maybe_charged: bool = False  # the server may have done the work, although no usable reply came


def parse_json(content: bytes) -> Any:
    """Return the JSON value of a body, or else its text."""
    text = content.decode("utf-8-sig", errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def read_fault(status: int, payload: Any) -> Fault:
    """Classify a response that holds no reply, given its parsed body."""
    if isinstance(payload, list) and payload:
        payload = payload[0]
    error = (payload.get("error") or payload) if isinstance(payload, dict) else payload
    fields = error if isinstance(error, dict) else {}
    message = str(fields.get("message") or fields.get("detail") or error or "no text")[:2000]
    if isinstance(fields.get("metadata"), dict) and (raw := fields["metadata"].get("raw")):
        message += f": {str(raw)[:2000]}"  # OpenRouter passes on the provider's own reason there.
    message = " ".join(message.split())
    if status == 200 and isinstance(fields.get("code"), int):  # gateways pass on a provider's error with a 200
        status = fields["code"]
    words = f"{fields.get('code')} {fields.get('type')} {message}".lower()
    details = str(fields.get("details") or "")[:10_000].lower()  # Gemini names its quota and its delay there
    label = "an unusable reply" if status == 200 else f"HTTP {status}"
    delay = _delay(f"{details} {words}")
    # OpenAI and Groq free a daily quota bit by bit, and say how long to wait. Gemini names a delay that will not help.
    daily = "perday" in details + words or (not delay and re.search("per.day|daily", words))
    kind = _kind(status, words)
    return Fault(
        "daily-quota" if daily and kind == "rate-limit" else kind,
        f"{label}: {message}",
        str(fields.get("param") or ""),
        delay=delay,
        maybe_charged=status in (200, 504, 524),  # the last two are a gateway that gave up waiting
    )


def _delay(words: str) -> float:
    """Return the seconds in texts such as `try again in 7m12.5s` and `"retryDelay": "30s"`."""
    spans = [re.findall(r"([\d.]+) ?(ms|[hms])", text) for text in _DELAY.findall(words)]
    return max((sum(float(amount) * _SECONDS[unit] for amount, unit in span) for span in spans), default=0.0)


def _kind(status: int, words: str) -> Kind:
    if status == 402 or _ACCOUNT.search(words):
        return "account"
    if status in (413, 429) and "request too large for" in words:
        return "over-rate"
    if status == 429:
        return "rate-limit"
    if status == 413 or _TOO_LONG.search(words):
        return "too-long"
    if status in (400, 403) and _REFUSED.search(words):
        return "refused"
    if _RESPONSES_ONLY.search(words):
        return "responses-only"
    if _COMPLETION_ONLY.search(words):
        return "completion-only"
    if status in (401, 403, 407) or _KEY.search(words):
        return "key"
    if status in (404, 405, 410, 501) or 300 <= status < 400 or _MODEL.search(words):
        return "model"
    if (400 <= status < 500 and status not in (408, 409, 425)) or BREAKS_TEMPLATE.search(words):
        return "rejected"
    return "transient"
