"""Detect a server, such as Ollama, that answers 200 after it has dropped a part of the prompt or changed it."""

import asyncio
from collections.abc import Awaitable, Callable

from gtfsbench.models.exchange import Message, Reply, Request
from gtfsbench.models.remote.connection import Connection
from gtfsbench.models.remote.response import listed_model
from gtfsbench.models.tokens import fewest_tokens
from gtfsbench.record import digest

_SMALLEST_CONTEXT = 1024


def prompt_was_cut(request: Request, reported: int) -> bool | None:
    """Return whether the server read far fewer tokens than were sent. None if its count does not look real."""
    characters = sum(len(message.content) for message in request.messages)
    sizes = [fewest_tokens(message.content) for message in request.messages] if characters > _SMALLEST_CONTEXT else []
    if sum(sizes) <= _SMALLEST_CONTEXT or reported >= 0.85 * sum(sizes):
        return False
    # A server that cuts keeps the system message and the last turn. Fewer tokens than those is no true count, and
    # nor is a quarter of the characters, which some gateways report without counting.
    always_kept = sizes[-1] + (sizes[0] if request.messages[0].role == "system" else 0)
    if reported < max(1, min(0.85 * always_kept, _SMALLEST_CONTEXT / 2)) or 0.95 <= reported / (characters / 4) <= 1.15:
        return None
    return True


class Ollama:
    """Asks Ollama's own API about one model. `count` sends a request and returns the prompt tokens that were read."""

    def __init__(self, connection: Connection, model: str, count: Callable[[Request], Awaitable[int]]) -> None:
        self._connection, self._model, self._count = connection, model, count
        self._api = f"{connection.address.root}/api"
        self._context = 0
        self._is_raw = False
        self._whole: dict[str, int] = {}  # The size of a prompt that was read whole, by its turns before the last.
        self._checking = asyncio.Lock()

    async def applies_template(self) -> bool:
        """Return whether a text to continue is put in a chat template. Only base models have none."""
        if not self._is_raw:
            shown = await self._connection.look_up(f"{self._api}/show", {"model": self._model}) or {}
            self._is_raw = shown.get("template") == "{{ .Prompt }}" and "RENDERER" not in str(shown.get("modelfile"))
        return not self._is_raw

    async def lost_prompt(self, request: Request, reply: Reply) -> bool | None:
        """Return whether the prompt was cut before or during the reply, or None if the context is unknown."""
        async with self._checking:
            if not self._context:
                loaded = await self._connection.look_up(f"{self._api}/ps")
                self._context = listed_model(loaded, "models", self._model).get("context_length") or 0
            if not self._context:
                return None
            return reply.prompt_tokens + reply.completion_tokens > self._context or await self._dropped(request, reply)

    async def _dropped(self, request: Request, reply: Reply) -> bool:
        """Ollama drops the oldest turn first. It has done so if making that turn longer does not change its count."""
        *earlier, last = request.messages
        key = digest([message.content for message in earlier])
        most = request.prompt_tokens(_most_tokens)
        most = min(most, self._whole.get(key, most) + _most_tokens(last.content))
        oldest = next((at for at, message in enumerate(earlier) if message.role != "system"), None)
        if most <= self._context or oldest is None or request.completion:
            return False
        earlier[oldest] = Message(role="user", content=f"Please read on.\n{earlier[oldest].content}")
        if await self._count(Request(messages=(*earlier, last), max_tokens=1)) == reply.prompt_tokens:
            return True
        self._whole[key] = reply.prompt_tokens
        return False


def _most_tokens(text: str) -> int:
    return len(text.encode(errors="replace"))
