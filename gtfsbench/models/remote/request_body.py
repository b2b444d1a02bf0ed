"""Build the body of a request, and adapt it to a server's error messages. A model's name plays no part."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import JsonValue

from gtfsbench.models.exchange import Request
from gtfsbench.models.remote.errors import BREAKS_TEMPLATE, Fault
from gtfsbench.models.tokens import fewest_tokens
from gtfsbench.record import Record

REASONING_ROOM = 16_384
_MOST_ROOM = 65_536  # The room doubles up to this, for a server that wants a cap above its budget for thinking.
CAP_NAMES = ("max_tokens", "max_completion_tokens")
_LEAST_CAP = 256  # a server that has less than this left has no room for an answer
_NAMED = re.compile(r"\b(max_tokens|max_completion_tokens|temperature|seed|stop|(?:top_)?logprobs|system)\b")
_CAP_TOO_SMALL = re.compile("higher max_|below minimum|at least|must be greater|limit was reached|too (small|low)")
_CAP_TOO_LARGE = re.compile(
    "too (large|high)|at most|less than|cannot be greater|above maximum|exceed|range|maximum (allowed|value)|<="
)
# The figures that servers give when they refuse a cap.
_CONTEXT = re.compile(r"(?:context length is (?:only )?|max_model_len=(?:max_total_tokens=)?|\d \+ \d+ > )(\d+)")
_PROMPT = re.compile(
    r"(?:\(|has |contains |passed |limit: )(\d+)(?: in the messages| in your prompt| input tokens| \+ \d)"
)
_LARGEST_CAP = re.compile(r"(?:at most|less than or equal to|<=|max_tokens: \d+ >|range of max_tokens is \[1,) `?(\d+)")
_OVER_RATE = re.compile(r"limit (\d+), requested (\d+)")


class Dialect(Record):
    """The form of request that a server accepts, as learned from its errors."""

    cap: str = "max_tokens"  # the name of the cap on a reply. Ollama reads no other; some models refuse it
    refused: frozenset[str] = frozenset()
    room: int = 0  # tokens added to the cap, for reasoning
    context: int | None = None  # the most tokens of prompt and reply together, where the server has said
    largest_cap: int | None = None  # likewise of a reply alone
    fitted_cap: int | None = None  # what fits beside one prompt, and so is not kept for the next

    def reply_tokens(self, request: Request) -> int:
        """Return the cap that is sent."""
        tokens = request.max_tokens
        if self.room and not request.hard_cap:
            free = self.context - _likely_tokens(request) if self.context else tokens + self.room
            tokens = max(tokens, min(tokens + self.room, free))
        return min(tokens, self.largest_cap or tokens, self.fitted_cap or tokens)

    def parameters(self, request: Request) -> dict[str, JsonValue]:
        """Return the fields that are sent beside the model's name, the prompt and the user's own parameters."""
        sent: dict[str, JsonValue] = {"temperature": request.temperature}
        sent["max_tokens" if request.completion else self.cap] = self.reply_tokens(request)
        if request.temperature:
            sent["seed"] = request.sample
        if request.stop and not self.room:  # a stop text would end the reasoning, so it is applied to the reply
            sent["stop"] = list(request.stop)
        if request.logprobs and request.completion:
            sent["logprobs"] = 5
        elif request.logprobs:
            sent |= {"logprobs": True, "top_logprobs": 5 if "many logprobs" in self.refused else 20}
        return {name: value for name, value in sent.items() if name not in self.refused}

    def body(self, model: str, request: Request, params: Mapping[str, JsonValue]) -> dict[str, Any]:
        """Return the whole body. The user's `params` override ours."""
        body: dict[str, Any] = {"model": model, **self.parameters(request), **params}
        if request.completion:
            return body | {"prompt": "".join(message.content for message in request.messages)}
        messages = [{"role": message.role, "content": message.content} for message in request.messages]
        if "system" in self.refused and messages[0]["role"] == "system":
            system = messages.pop(0)
            messages[0]["content"] = f"{system['content']}\n\n{messages[0]['content']}"
        return body | {"messages": messages}

    def with_room(self, room: int = REASONING_ROOM) -> "Dialect":
        """Return the dialect with at least this many extra tokens for reasoning."""
        return self.model_copy(update={"room": max(room, self.room)})

    def adapted(self, request: Request, fault: Fault) -> "Dialect | None":
        """Return a dialect that avoids this error, if there is one."""
        if fault.kind != "rejected":
            return self._with_smaller_cap(request, fault) if fault.kind in ("too-long", "over-rate") else None
        words, sent = fault.message.lower(), self.parameters(request)
        for name in ["system"] if BREAKS_TEMPLATE.search(words) else _NAMED.findall(f"{fault.param} {words}"):
            if name in CAP_NAMES:
                if _CAP_TOO_SMALL.search(words) and self.room < _MOST_ROOM and not request.hard_cap:
                    return self.with_room(2 * self.room or REASONING_ROOM)
                if _CAP_TOO_LARGE.search(words):
                    return self._with_smaller_cap(request, fault)
                if "max_tokens" in sent and not request.completion and not _CAP_TOO_SMALL.search(words):
                    return self.model_copy(update={"cap": "max_completion_tokens"})
            elif name.endswith("logprobs"):
                if sent.get("top_logprobs") == 20:
                    return self._without("many logprobs")
            elif name in sent or (name == "system" == request.messages[0].role and name not in self.refused):
                return self._without(name)
        return None

    def _with_smaller_cap(self, request: Request, fault: Fault) -> "Dialect | None":
        """Lower the cap to what the error says will fit, or else halve it."""
        words, sent = fault.message.lower(), self.reply_tokens(request)
        if (largest := _LARGEST_CAP.search(words)) and 0 < int(largest[1]) < sent:
            return self.model_copy(update={"largest_cap": int(largest[1])})
        context = int(found[1]) if (found := _CONTEXT.search(words)) else self.context
        cap, cap_is_at_fault = sent, fault.kind == "rejected"
        if over := _OVER_RATE.search(words):
            # The cap counts towards the account's tokens a minute, so leave half of them to other requests.
            cap = (sent - int(over[2]) + int(over[1])) // 2
        elif context:
            counted = int(found[1]) if (found := _PROMPT.search(words)) else None
            cap = context - (counted or _likely_tokens(request))
            cap_is_at_fault |= context - (counted or request.prompt_tokens(fewest_tokens, 0)) >= _LEAST_CAP
        least = min(request.max_tokens, _LEAST_CAP) if cap_is_at_fault else request.max_tokens
        cap = max(least, cap if cap < sent - 8 else sent // 2)
        return self.model_copy(update={"context": context, "fitted_cap": cap}) if cap < sent else None

    def _without(self, name: str) -> "Dialect":
        return self.model_copy(update={"refused": self.refused | {name}})


def _likely_tokens(request: Request) -> int:
    """Estimate the prompt's tokens, a little on the high side for prose."""
    return request.prompt_tokens(fewest_tokens) * 13 // 10
