"""The body of a request, in the form that a server has shown it takes. A model's name plays no part."""

import re
from typing import Any

from pydantic import JsonValue

from gtfsbench.models.exchange import Request
from gtfsbench.models.remote.errors import Fault
from gtfsbench.record import Record

REASONING_ROOM = 16_384
_LEAST_ROOM = 256
_CAPS = ("max_tokens", "max_completion_tokens")
_NAMED = re.compile(r"\b(max_tokens|max_completion_tokens|temperature|seed|stop|(?:top_)?logprobs|system)\b")
_CAP_TOO_SMALL = re.compile("higher max_|below minimum|at least|must be greater|limit was reached|too (small|low)")
_CAP_TOO_LARGE = re.compile("too (large|high)|at most|less than|above maximum|exceed|range|maximum (allowed|value)|<=")


class Dialect(Record):
    cap: str = "max_tokens"  # the name of the limit on a reply. Ollama reads no other; some models refuse it
    refused: frozenset[str] = frozenset()
    room: int = 0  # tokens added to the limit, for reasoning

    def parameters(self, request: Request) -> dict[str, JsonValue]:
        """What is sent beside the model's name and the prompt."""
        sent: dict[str, JsonValue] = {"temperature": request.temperature}
        sent["max_tokens" if request.completion else self.cap] = request.max_tokens + self.room
        if request.temperature:
            sent["seed"] = request.sample
        if request.stop and not self.room:  # a stop text would end the reasoning, so it is applied to the reply
            sent["stop"] = list(request.stop)
        if request.logprobs and request.completion:
            sent["logprobs"] = 5
        elif request.logprobs:
            sent |= {"logprobs": True, "top_logprobs": 5 if "many logprobs" in self.refused else 20}
        return {name: value for name, value in sent.items() if name not in self.refused}

    def body(self, model: str, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {"model": model, **self.parameters(request)}
        if request.completion:
            return body | {"prompt": "".join(message.content for message in request.messages)}
        messages = [{"role": message.role, "content": message.content} for message in request.messages]
        if "system" in self.refused and messages[0]["role"] == "system":
            system = messages.pop(0)
            messages[0]["content"] = f"{system['content']}\n\n{messages[0]['content']}"
        return body | {"messages": messages}

    def with_room(self, room: int = REASONING_ROOM) -> "Dialect":
        return self.model_copy(update={"room": room})

    def adapted(self, request: Request, fault: Fault) -> "Dialect | None":
        """The dialect that meets the server's objection, if there is one."""
        less_room = self.with_room(self.room // 2) if self.room > _LEAST_ROOM else None
        if fault.kind != "rejected":
            return less_room if fault.kind == "too-long" else None
        words, sent = fault.message.lower(), self.parameters(request)
        for name in _NAMED.findall(f"{fault.param} {words}"):
            if name in _CAPS:
                if _CAP_TOO_SMALL.search(words) and not self.room:
                    return self.with_room()
                if _CAP_TOO_LARGE.search(words):
                    return less_room
                if "max_tokens" in sent and not request.completion and not _CAP_TOO_SMALL.search(words):
                    return self.model_copy(update={"cap": "max_completion_tokens"})
            elif name.endswith("logprobs"):
                if sent.get("top_logprobs") == 20:
                    return self._without("many logprobs")
            elif name in sent or (name == "system" == request.messages[0].role and name not in self.refused):
                return self._without(name)
        return None

    def _without(self, name: str) -> "Dialect":
        return self.model_copy(update={"refused": self.refused | {name}})
