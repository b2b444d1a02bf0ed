"""What a model is asked, what it replies, and what every model can do."""

from abc import ABC, abstractmethod
from typing import Literal

from pydantic import Field, JsonValue, model_validator

from gtfsbench.record import Record


class Message(Record):
    """One turn of a conversation."""

    role: Literal["system", "user", "assistant"]
    content: str


class Request(Record):
    """At most one system message, then turns that alternate and end with the user's."""

    messages: tuple[Message, ...]
    shared: int = 0  # how many leading messages other questions send too: stored once, and computed once
    completion: bool = False  # send the contents, joined with nothing between, as a text to continue
    temperature: float = 0.0
    max_tokens: int = 512
    stop: tuple[str, ...] = ()
    sample: int = 0  # seeds sampling, and keeps repeated samples apart in the cache
    choices: tuple[str, ...] = ()  # the replies that name each option
    logprobs: bool = False  # score `choices` as the start of the reply
    hard_cap: bool = False  # the user chose `max_tokens`, so no room for reasoning is added to it
    # What `baseline:reference` replies. No other model may read it, and it is neither stored nor cached.
    reference: str | None = Field(default=None, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _without_grammar(cls, data: object) -> object:
        """Drop the field `grammar`, which the requests of some stored runs have."""
        return {name: value for name, value in data.items() if name != "grammar"} if isinstance(data, dict) else data


class Reply(Record):
    """A model's reply to one request, or the reason that there is none."""

    text: str = ""
    reasoning: str = ""  # stored, never scored
    finish: Literal["stop", "length", "refused", "too-long", "api-error"] = "stop"
    error: str | None = None  # why the finish is `too-long` or `api-error`
    logprobs: dict[str, float] = {}  # by choice, for those that the model scored
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    cached: bool = False
    sent: dict[str, JsonValue] = {}  # the parameters that were really used
    served_model: str | None = None  # the name that the server gave its model
    date: str | None = None  # the day, in UTC, on which a server replied
    cache_read_tokens: int = 0  # those of `prompt_tokens` that the server read from its own cache
    cache_write_tokens: int = 0  # and those that it wrote there


class Model(ABC):
    """Opening a model is cheap: weights load, and connections open, on the first request.

    A fault of one request comes back as a `Reply`. A fault that every request would meet raises `GtfsbenchError`.
    """

    name: str
    concurrency: int = 1  # how many requests at once serve it best
    completes: bool = False  # whether it takes `Request.completion`
    prefers_chat: bool = False  # if so, it gets a text to continue only when the user asks for that
    is_baseline: bool = False

    @property
    def can_retry(self) -> bool:
        """Whether asking again, with feedback, may give another reply."""
        return not self.is_baseline

    @abstractmethod
    def fingerprint(self) -> str:
        """What decides its replies: the endpoint and name, or the weights. Never a key."""

    @abstractmethod
    async def reply(self, request: Request) -> Reply:
        """Safe to await many times at once, and to cancel."""

    def title(self) -> str:
        """What a report calls it."""
        return self.name

    def context(self) -> int | None:
        """The most tokens that a prompt and its reply may hold together, where that is known."""
        return None

    def count_tokens(self, text: str) -> int:
        """The tokens of `text`, for budgets and estimates."""
        from gtfsbench.models.tokens import count_tokens

        return count_tokens(text)

    async def close(self) -> None:  # noqa: B027
        """Release connections and weights."""


class ModelWrapper(Model):
    """Passes everything on to another model. A subclass changes `reply`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.name, self.concurrency, self.is_baseline = model.name, model.concurrency, model.is_baseline
        self.completes, self.prefers_chat = model.completes, model.prefers_chat

    @property
    def can_retry(self) -> bool:
        return self.model.can_retry

    def fingerprint(self) -> str:
        return self.model.fingerprint()

    def title(self) -> str:
        return self.model.title()

    def context(self) -> int | None:
        return self.model.context()

    def count_tokens(self, text: str) -> int:
        return self.model.count_tokens(text)

    async def close(self) -> None:
        await self.model.close()

    def cached(self, request: Request) -> Reply | None:
        """The reply that `request` would get from the cache."""
        return self.model.cached(request) if isinstance(self.model, ModelWrapper) else None


def is_in_process(name: str) -> bool:
    """Whether the model of this name needs no endpoint."""
    return name.partition(":")[0] in ("embedded", "local", "hf", "baseline", "replay")
