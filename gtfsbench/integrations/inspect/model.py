"""Inspect's model behind our `Model` interface, so that our modes and recipes can ask it."""

import os
import re
from typing import Any, Literal

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    ContentReasoning,
    GenerateConfig,
    ModelUsage,
    get_model,
)
from inspect_ai.model._generate_config import active_generate_config  # Nothing public gives the settings of `eval()`.

from gtfsbench.errors import InputError
from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.models.reasoning import ReasoningModel
from gtfsbench.models.remote.address import OPENAI_KEY, may_use_openai_account, withhold_openai_headers

_LEAST_RESPONSES_CAP = 16  # OpenAI's Responses API refuses a smaller cap.
_LARGE_CAP = 2048
# An error that names the token cap. In quotes, the name is only part of Inspect's copy of the request.
_REFUSES_CAP = re.compile(r'(?<!")\bmax_\w*tokens\b(?!")|output tokens')
_FINISHES: dict[str, Literal["stop", "length", "too-long", "refused"]] = {
    "max_tokens": "length",
    "model_length": "too-long",
    "content_filter": "refused",
}


class InspectModel(ReasoningModel):
    """The model that Inspect is evaluating. A failed request raises, and Inspect retries or reports the sample."""

    def __init__(self) -> None:
        super().__init__(_Provider())

    async def reply(self, request: Request) -> Reply:
        return await super().reply(request.model_copy(update={"hard_cap": _users_config().max_tokens is not None}))


class _Provider(Model):
    name = "inspect"

    def fingerprint(self) -> str:
        return self.name

    async def reply(self, request: Request) -> Reply:
        """Generate a reply. A large cap is halved if the provider refuses it, since Inspect knows no model's limits."""
        may_halve = request.max_tokens > _LARGE_CAP and not request.hard_cap
        try:
            reply = await self._generate(request)
            if not (may_halve and reply.finish == "too-long"):
                return reply
        except Exception as error:  # Each provider has error classes of its own.
            if not (may_halve and _REFUSES_CAP.search(str(error))):
                raise
        return await self.reply(request.model_copy(update={"max_tokens": request.max_tokens // 2}))

    async def _generate(self, request: Request) -> Reply:
        model = get_model()
        _protect_openai_account(str(model), model.api)
        cap = max(request.max_tokens, _LEAST_RESPONSES_CAP if getattr(model.api, "responses_api", False) else 1)
        ours = GenerateConfig(temperature=request.temperature, max_tokens=cap, stop_seqs=list(request.stop) or None)
        output = await model.generate(chat_messages(request), config=ours.merge(_users_config()))
        finish = _FINISHES.get(output.stop_reason, "stop")
        if finish == "too-long":  # The text is then the provider's error.
            return Reply(finish=finish, error=output.completion)
        usage = output.usage or ModelUsage()
        return Reply(
            text=output.completion,
            reasoning="".join(part.reasoning for part in output.message.content if isinstance(part, ContentReasoning)),
            finish=finish,
            completion_tokens=usage.output_tokens,
            reasoning_tokens=usage.reasoning_tokens or 0,
        )


def _users_config() -> GenerateConfig:
    """Return the settings that the user gave Inspect, such as --max-tokens. They override the recipe's."""
    return get_model().config.merge(active_generate_config())


def _protect_openai_account(name: str, api: Any) -> None:
    """Apply our rule for OpenAI's key and headers to a provider that Inspect builds on OpenAI's SDK."""
    if not hasattr(api, "http_client"):
        return
    has_key = name.startswith("openai/") and api.client.api_key == os.environ.get(OPENAI_KEY)
    if has_key and not may_use_openai_account(str(api.client.base_url)):
        raise InputError(f"{OPENAI_KEY} goes only to OpenAI and to $OPENAI_BASE_URL. Set that, or use openai-api/.")
    if withhold_openai_headers not in (hooks := api.http_client.event_hooks["request"]):
        hooks.append(withhold_openai_headers)


def chat_messages(request: Request) -> list[ChatMessage]:
    """Convert a request's messages to Inspect's classes."""
    roles: dict[str, type[ChatMessageSystem | ChatMessageUser | ChatMessageAssistant]] = {
        "system": ChatMessageSystem,
        "user": ChatMessageUser,
        "assistant": ChatMessageAssistant,
    }
    return [roles[message.role](content=message.content) for message in request.messages]
