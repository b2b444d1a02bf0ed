"""Inspect's model behind our `Model` interface, so that our modes and recipes can ask it."""

from typing import Literal

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    ContentReasoning,
    GenerateConfig,
    get_model,
)

from gtfsbench.models.exchange import Model, Reply, Request

_FINISHES: dict[str, Literal["stop", "length", "too-long", "refused"]] = {
    "max_tokens": "length",
    "model_length": "too-long",
    "content_filter": "refused",
}


class InspectModel(Model):
    """The model that Inspect is evaluating. A failed request raises, and Inspect retries or reports the sample."""

    name = "inspect"

    def fingerprint(self) -> str:
        return self.name

    async def reply(self, request: Request) -> Reply:
        model = get_model()
        ours = GenerateConfig(
            temperature=request.temperature, max_tokens=request.max_tokens, stop_seqs=list(request.stop) or None
        )
        # What the user gave Inspect, such as --max-tokens, takes the place of the recipe's choice.
        output = await model.generate(chat_messages(request), config=ours.merge(model.config))
        finish = _FINISHES.get(output.stop_reason, "stop")
        if finish == "too-long":  # the text is then the provider's error
            return Reply(finish=finish, error=output.completion)
        parts = output.message.content
        reasoning = "".join(part.reasoning for part in parts if isinstance(part, ContentReasoning))
        if not reasoning and output.usage and output.usage.reasoning_tokens:
            reasoning = "(hidden by the provider)"
        return Reply(text=output.completion, reasoning=reasoning, finish=finish)


def chat_messages(request: Request) -> list[ChatMessage]:
    """The request's messages, as Inspect's."""
    roles: dict[str, type[ChatMessageSystem | ChatMessageUser | ChatMessageAssistant]] = {
        "system": ChatMessageSystem,
        "user": ChatMessageUser,
        "assistant": ChatMessageAssistant,
    }
    return [roles[message.role](content=message.content) for message in request.messages]
