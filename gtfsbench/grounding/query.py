"""A question as a recipe sees it."""

from dataclasses import dataclass
from datetime import datetime

from gtfsbench.models.exchange import Message


@dataclass(frozen=True)
class Query:
    """The user's words and their context. It never holds the expected answer."""

    text: str
    history: tuple[Message, ...] = ()  # the earlier turns of a conversation
    now: datetime | None = None  # on the feed's clock; by default, the present
