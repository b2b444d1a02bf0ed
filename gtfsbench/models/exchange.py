"""The request, the reply and the interface that every model has."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal

from pydantic import Field, JsonValue, model_validator

from gtfsbench.models.tokens import count_tokens
from gtfsbench.record import Record


class Message(Record):
    """One turn of a conversation."""

    role: Literal["system", "user", "assistant"]
    content: str


class Request(Record):
    """A conversation to answer: at most one system message, then alternating turns that end with the user's."""

    messages: tuple[Message, ...]
    shared: int = 0  # how many leading messages other questions send too: stored once, and computed once
    completion: bool = False  # send the contents, joined with nothing between, as a text to continue
    temperature: float = 0.0
    max_tokens: int = 512
    stop: tuple[str, ...] = ()
    sample: int = 0  # seeds sampling, and keeps repeated samples apart in the cache
    choices: tuple[str, ...] = ()  # the replies that name each option
    logprobs: bool = False  # score `choices` as the start of the reply
    hard_cap: bool = False  # the user chose `max_tokens`, so it is never raised for reasoning
    # What `baseline:reference` replies. No other model may read it, and it is neither stored nor cached.
    reference: str | None = Field(default=None, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _without_grammar(cls, data: object) -> object:
        """Drop the field `grammar`, which the requests of some stored runs have."""
        return {name: value for name, value in data.items() if name != "grammar"} if isinstance(data, dict) else data

    def prompt_tokens(self, count: Callable[[str], int], per_turn: int = 8) -> int:
        """Count the prompt's tokens. A chat template adds some to each turn: 4 at OpenAI, 5 or 6 in ChatML."""
        return sum(count(message.content) + (0 if self.completion else per_turn) for message in self.messages)


class Reply(Record):
    """A model's reply to one request, or the reason that there is none."""

    text: str = ""
    reasoning: str = ""  # stored, never scored
    finish: Literal["stop", "length", "refused", "too-long", "api-error"] = "stop"
    error: str | None = None  # why the finish is `too-long` or `api-error`
    logprobs: dict[str, float] = {}  # by choice, for those that the model scored
    prompt_tokens: int = 0
    completion_tokens: int = 0
    reasoning_tokens: int = 0  # those of `completion_tokens` that the server counts as reasoning
    seconds: float = 0.0
    cached: bool = False
    sent: dict[str, JsonValue] = {}  # the parameters that were really used
    served_model: str | None = None  # the name that the server gave its model
    date: str | None = None  # the day, in UTC, on which a server replied
    cache_read_tokens: int = 0  # those of `prompt_tokens` that the server read from its own cache
    cache_write_tokens: int = 0  # and those that it wrote there


class Model(ABC):
    """A language model. Creating one is cheap, because weights and connections wait for the first request.

    An error in one request is returned as a `Reply`. An error that every request would meet raises `GtfsbenchError`.
    """

    name: str
    concurrency: int = 1  # the best number of simultaneous requests
    completes: bool = False  # whether it takes `Request.completion`
    prefers_chat: bool = False  # if so, it gets a text to continue only when the user asks for that
    marks_reasoning: bool = False  # whether its reasoning can always be recognised, even when it is cut off
    is_baseline: bool = False
    can_retry: bool = True  # whether asking again, with feedback, may give another reply

    @abstractmethod
    def fingerprint(self) -> str:
        """Identify what decides its replies, such as the endpoint and name, or the weights. It never holds a key."""

    @abstractmethod
    async def reply(self, request: Request) -> Reply:
        """Answer a request. Several calls may run at once, and any may be cancelled."""

    async def served_version(self) -> str | None:
        """Identify the weights that a server offers under this name now. Return None if it cannot be asked."""
        return None

    def title(self) -> str:
        """Return its name in a report."""
        return self.name

    def context(self) -> int | None:
        """Return the most tokens that a prompt and its reply may hold together, if that is known."""
        return None

    def count_tokens(self, text: str) -> int:
        """Count the tokens of `text`, for budgets and estimates."""
        return count_tokens(text)

    async def close(self) -> None:  # noqa: B027
        """Release connections and weights."""


class ModelWrapper(Model):
    """Passes everything on to another model. A subclass changes `reply`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        traits = ("name", "concurrency", "completes", "prefers_chat", "marks_reasoning", "is_baseline", "can_retry")
        for name in (*traits, "served_version", "title", "context", "count_tokens"):
            setattr(self, name, getattr(model, name))

    def fingerprint(self) -> str:
        return self.model.fingerprint()

    async def close(self) -> None:
        await self.model.close()


def is_in_process(name: str) -> bool:
    """Return whether the model of this name needs no endpoint."""
    return name.partition(":")[0] in ("embedded", "local", "hf", "baseline", "replay")
