"""Baselines to compare a model with, and a check of the harness. None of them is a language model."""

import random

from gtfsbench.errors import InputError
from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.record import digest


class Baseline(Model):
    """A baseline, which replies by a fixed rule."""

    is_baseline, can_retry = True, False
    concurrency = 4  # replies are instant, but the programs in them take time

    def __init__(self, name: str) -> None:
        self.name, self._constant = name, name.partition("baseline:constant=")[2]
        if not self._constant and name not in ("baseline:random", "baseline:reference"):
            raise InputError(f"There is no {name!r}. Use baseline:constant=X, baseline:random or baseline:reference.")

    def fingerprint(self) -> str:
        return self.name

    async def reply(self, request: Request) -> Reply:
        text = self._constant
        if self.name == "baseline:reference":
            text = request.reference or ""
        elif self.name == "baseline:random" and request.choices:
            # The request is the seed, so that neither the order of questions nor a resume changes a guess.
            seed = digest([request.sample, *(message.content for message in request.messages)])
            text = random.Random(seed).choice(request.choices)
        return Reply(text=text, logprobs={text: 0.0} if request.logprobs and text in request.choices else {})
