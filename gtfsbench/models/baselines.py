"""Baselines to compare a model with, and a check of the harness. None of them is a language model."""

import random
from collections.abc import Callable

from gtfsbench.errors import InputError
from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.record import digest


class Baseline(Model):
    """Replies by a fixed rule."""

    is_baseline = True
    concurrency = 4  # replies are instant, but the programs in them take time

    def __init__(self, name: str) -> None:
        self.name = name
        self._answer = _rule(name)

    def fingerprint(self) -> str:
        return self.name

    async def reply(self, request: Request) -> Reply:
        text = self._answer(request)
        return Reply(text=text, logprobs={text: 0.0} if request.logprobs and text in request.choices else {})


def _rule(name: str) -> Callable[[Request], str]:
    match name.removeprefix("baseline:").partition("="):
        case ("constant", "=", text) if text:
            return lambda request: text
        case ("random", "", ""):
            return _guess
        case ("reference", "", ""):
            return lambda request: request.reference or ""
    raise InputError(f"There is no {name!r}. Use baseline:constant=X, baseline:random or baseline:reference.")


def _guess(request: Request) -> str:
    """Pick a random choice. The request seeds it, so that neither the order of questions nor a resume changes it."""
    seed = digest([request.sample, *(message.content for message in request.messages)])
    return random.Random(seed).choice(request.choices) if request.choices else ""
