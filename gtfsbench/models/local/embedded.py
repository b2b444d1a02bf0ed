"""The embedded model: a small base model from the hub, with the adapter that ships in this package."""

from functools import cached_property
from pathlib import Path

from gtfsbench.locations import bundled
from gtfsbench.models.exchange import Message, Reply, Request
from gtfsbench.models.local.convert import converted
from gtfsbench.models.local.llama import LlamaModel
from gtfsbench.models.local.weights import model_folder, read_json

_CONTEXT = 512  # its questions and programs take about 50 tokens together


class EmbeddedModel(LlamaModel):
    """`embedded`, or `embedded:DIR` for an adapter that `gtfsbench finetune --set embedded` wrote."""

    concurrency = 4
    scores_replies = True

    def __init__(self, adapter: str | None = None) -> None:
        super().__init__(adapter or str(bundled("questions", "embedded", "adapter")))
        self.name = f"embedded:{adapter}" if adapter else "embedded"

    @cached_property
    def path(self) -> Path:
        """The GGUF file of the base model with the adapter merged into it."""
        adapter = Path(self._source).expanduser()
        base = read_json(adapter / "adapter_config.json")["base_model_name_or_path"]
        return converted(model_folder(base), "Q8_0", adapter)

    def title(self) -> str:
        return self.name

    def context(self) -> int:
        return _CONTEXT

    async def reply(self, request: Request) -> Reply:
        return await super().reply(without_chat_template(request))


def without_chat_template(request: Request) -> Request:
    """Return the request as plain lines to continue. A chat template would be longer than the question itself."""
    text = "".join(f"{message.content}\n" for message in request.messages)
    return request.model_copy(
        update={"messages": (Message(role="user", content=text),), "completion": True, "shared": 0}
    )
