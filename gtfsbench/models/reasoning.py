"""Room for reasoning, for a model in this process. An endpoint has its own, since its server may hide the reasoning."""

import re

from gtfsbench.models.exchange import Model, ModelWrapper, Reply, Request

REASONING_TOKENS = 8192
_THINKS = re.compile("</?(think|thinking|reasoning|thought)>", re.IGNORECASE)


class RoomToReason(ModelWrapper):
    """Asks again with a larger cap when reasoning has used up a reply, and gives later requests that cap at once."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._reasons = False

    async def reply(self, request: Request) -> Reply:
        if request.hard_cap or request.logprobs:
            return await self.model.reply(request)
        if self._reasons:
            return await self.model.reply(self._with_room(request))
        first = await self.model.reply(request)
        if first.finish != "length" or not (first.reasoning or _THINKS.search(first.text)):
            return first
        self._reasons = True
        second = await self.model.reply(self._with_room(request))
        if first.cached and not second.cached:
            return second
        totals = ("prompt_tokens", "completion_tokens", "seconds")
        return second.model_copy(update={name: getattr(first, name) + getattr(second, name) for name in totals})

    def _with_room(self, request: Request) -> Request:
        cap = REASONING_TOKENS
        if context := self.context():
            cap = min(cap, context - sum(self.count_tokens(message.content) + 16 for message in request.messages))
        return request.model_copy(update={"max_tokens": max(cap, request.max_tokens), "stop": ()})
