"""What went wrong with a request, in the many ways that servers say it."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal[
    "unreachable",  # no connection could be made
    "hung",
    "transient",
    "rate-limit",
    "too-long",
    "refused",
    "rejected",  # the server does not take this request as it is
    "key",
    "account",
    "model",
]
WORTH_RETRYING = ("unreachable", "hung", "transient", "rate-limit")
WAYS_OUT = {
    "unreachable": "Check that the server is running, and the address in --base-url or OPENAI_BASE_URL.",
    "key": "Check OPENAI_API_KEY, and that it may use this model.",
    "account": "Add credit to the account, or raise its limit.",
    "model": "Check the name in --model, and the address, which usually ends in /v1.",
}

_ACCOUNT = re.compile("insufficient_quota|billing_hard_limit|billing_not_active|credit balance|insufficient balance")
_KEY = re.compile("invalid_api_key|api key not valid")
_MODEL = re.compile(r"model_not_found|(invalid|unknown) model|not a valid model|model \S+ (not found|does not exist)")
_TOO_LONG = re.compile(
    "context_length_exceeded|exceed_context_size|maximum context length|available context size|context window"
    "|prompt is too long|maximum model length|input token count.*exceeds|string_above_max_length"
)
_REFUSED = re.compile("content_filter|content_policy|invalid_prompt|was flagged")
_TEMPLATE = re.compile("system role not supported")  # llama.cpp reports a chat template's objection as a 500


@dataclass(frozen=True)
class Fault:
    kind: Kind
    message: str
    param: str = ""  # the parameter that the server blames


def parse_json(content: bytes) -> Any:
    """The JSON value, or else the text."""
    text = content.decode("utf-8-sig", errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def read_fault(status: int, payload: Any) -> Fault:
    """`payload` is the body of a response that holds no reply."""
    if isinstance(payload, list) and payload:
        payload = payload[0]
    error = (payload.get("error") or payload) if isinstance(payload, dict) else payload
    fields = error if isinstance(error, dict) else {}
    message = " ".join(str(fields.get("message") or fields.get("detail") or error or "no text")[:2000].split())
    if status == 200 and isinstance(fields.get("code"), int):  # gateways pass on a provider's error with a 200
        status = fields["code"]
    words = f"{fields.get('code')} {fields.get('type')} {message}".lower()
    label = "an unusable reply" if status == 200 else f"HTTP {status}"
    return Fault(_kind(status, words), f"{label}: {message}", str(fields.get("param") or ""))


def _kind(status: int, words: str) -> Kind:
    if status == 402 or _ACCOUNT.search(words):
        return "account"
    if status == 429:
        return "rate-limit"
    if status == 413 or _TOO_LONG.search(words):
        return "too-long"
    if status in (400, 403) and _REFUSED.search(words):
        return "refused"
    if status in (401, 403, 407) or _KEY.search(words):
        return "key"
    if status in (404, 405, 410, 501) or 300 <= status < 400 or _MODEL.search(words):
        return "model"
    if (400 <= status < 500 and status not in (408, 409, 425)) or _TEMPLATE.search(words):
        return "rejected"
    return "transient"
