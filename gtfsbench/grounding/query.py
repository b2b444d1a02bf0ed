"""A question as a recipe sees it."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field

from gtfsbench.grounding.resolved import Entity
from gtfsbench.models.exchange import Message


@dataclass(frozen=True)
class Query:
    """The user's words and their context. It never holds the expected answer."""

    text: str
    history: tuple[Message, ...] = ()  # the earlier turns of a conversation, as the model saw them
    now: datetime.datetime | None = None  # on the feed's clock; by default, the present
    date: datetime.date | None = None  # the service date, where the question is about service and gives none
    near: datetime.date | None = None  # the date under discussion, from which "Saturday" is counted
    chosen: Mapping[str, tuple[Entity, ...]] = field(default_factory=dict)  # by words, which namesakes are meant
