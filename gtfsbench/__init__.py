"""Measure how well language models understand and query GTFS transit feeds.

The names in `__all__` are the public interface, and keep working in later releases. Everything else may change.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gtfsbench.api.benchmark import Results, run
    from gtfsbench.api.feed import Feed
    from gtfsbench.ask.answer import Answer
    from gtfsbench.errors import GtfsbenchError, InputError
    from gtfsbench.grounding.names import Ambiguous
    from gtfsbench.models.exchange import Model, Reply, Request
    from gtfsbench.sets.question import Question, QuestionSet

__all__ = [
    "Ambiguous",
    "Answer",
    "Feed",
    "GtfsbenchError",
    "InputError",
    "Model",
    "Question",
    "QuestionSet",
    "Reply",
    "Request",
    "Results",
    "run",
]

# Each is imported when it is first used, so that commands start quickly.
_HOMES = {
    "ask.answer": ("Answer",),
    "api.benchmark": ("Results", "run"),
    "api.feed": ("Feed",),
    "grounding.names": ("Ambiguous",),
    "errors": ("GtfsbenchError", "InputError"),
    "models.exchange": ("Model", "Reply", "Request"),
    "sets.question": ("Question", "QuestionSet"),
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"gtfsbench.{home}"), name)
        raise AttributeError(f"module 'gtfsbench' has no attribute {name!r}")
