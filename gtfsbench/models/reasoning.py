"""Retry with more tokens when a model's reasoning uses up a cap that was meant for its answer."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cache, partial

from gtfsbench.formats.reasoning import split_reply
from gtfsbench.models.cost_limit import Meter
from gtfsbench.models.exchange import Model, ModelWrapper, Reply, Request
from gtfsbench.models.tokens import overestimate_tokens
from gtfsbench.terminal import notice

SPARE_TOKENS = 12  # A reply may be charged this much beyond its text, for end tokens and a stop text.
IN_PROCESS_CAP = 8192
_PROBES = 8
_TOTALS = ("prompt_tokens", "completion_tokens", "cache_read_tokens", "cache_write_tokens", "seconds")

Send = Callable[[bool], Awaitable[Reply]]  # Sends a request, with or without extra tokens for reasoning.


def shows_reasoning(reply: Reply) -> bool:
    """Return whether a reply holds reasoning, or was charged for more tokens than its text can hold."""
    visible = reply.reasoning or reply.reasoning_tokens or split_reply(reply.text).reasoning
    digits = sum(map(str.isdigit, reply.text))  # Some tokenizers give each digit a token.
    return bool(visible) or reply.completion_tokens > overestimate_tokens(reply.text) + digits + SPARE_TOKENS


class RetryWithMoreTokens:
    """Learns whether one model reasons. Once it has, every request gets extra tokens from the start."""

    def __init__(self, model: Model) -> None:
        self.reasons = False
        self._name, self._notice_once = model.name, cache(notice)
        self._prompt_opens_reasoning = False
        self._probing, self._probes_left = asyncio.Lock(), 0 if model.marks_reasoning else _PROBES

    async def reply(self, request: Request, send: Send, extra: bool | None = None) -> Reply:
        """Return the reply, with the tokens of every try. `extra` overrides what is known about the model."""
        tries: list[Reply] = []

        async def ask(extra: bool) -> Reply:
            tries.append(reply := await send(extra))
            self._learn(request, reply)
            return reply

        extra = self.reasons if extra is None else extra
        reply = await ask(extra)
        if not (extra or request.logprobs):
            if _needs_more(request, reply):
                reply = await ask(True)
            elif _was_cut_off(reply) and not (request.hard_cap or request.completion):
                reply = await self._probe(request, ask, reply)
        totals = {name: sum(getattr(each, name) for each in tries) for name in _TOTALS}
        return reply.model_copy(update=totals | self._corrections(request, reply))

    async def _probe(self, request: Request, ask: Send, cut_off: Reply) -> Reply:
        """Find out whether a reply that was cut off is reasoning with no opening mark.

        One request probes at a time, so that a model that is only wordy costs one extra request in all.
        """
        async with self._probing:
            if not self.reasons:
                if not self._probes_left:
                    return cut_off
                self._probes_left -= 1
                reply = await ask(True)
                fits = reply.finish == "stop" and reply.completion_tokens <= request.max_tokens
                if fits or reply.finish == "api-error" or shows_reasoning(reply):
                    return reply
                if reply.finish != "length":
                    self._probes_left = 0
                return cut_off  # The recipe's cap holds for a model that does not reason, even for this question.
        return await ask(True)

    def _learn(self, request: Request, reply: Reply) -> None:
        self._prompt_opens_reasoning |= split_reply(reply.text).opened_in_prompt
        if not self.reasons and reply.finish in ("stop", "length") and shows_reasoning(reply):
            self.reasons = True
            if not request.hard_cap:
                self._notice_once(f"{self._name} reasons before it answers, so its replies get extra tokens.")

    def _corrections(self, request: Request, reply: Reply) -> dict[str, str]:
        """Return the fields to change so that stop texts apply to the answer, and reasoning is never read as one."""
        parts, reasoned = split_reply(reply.text), shows_reasoning(reply)
        if _was_cut_off(reply):
            if request.hard_cap and self.reasons:
                self._notice_once(f"The reasoning of {self._name} has used up --max-tokens. Raise or drop that option.")
            if self._prompt_opens_reasoning and not (parts.reasoning or reply.reasoning or request.completion):
                return {"text": "", "reasoning": reply.text}
        finish = "stop" if reply.finish == "length" else reply.finish
        answer = before_stop(parts.answer.lstrip() if reasoned else parts.answer, request.stop)
        if answer is not None:
            return {"text": answer, "reasoning": reply.reasoning or parts.reasoning, "finish": finish}
        return {"finish": finish} if parts.ended else {}


class ReasoningModel(ModelWrapper):
    """Gives extra tokens for reasoning to a model in this process, as far as its context allows."""

    def __init__(self, model: Model, meter: Meter | None = None) -> None:
        super().__init__(model)
        self._retry, self._meter = RetryWithMoreTokens(model), meter

    async def reply(self, request: Request) -> Reply:
        return await self._retry.reply(request, partial(self._send, request))

    async def _send(self, request: Request, extra: bool) -> Reply:
        if extra:
            cap = 0 if request.hard_cap or request.logprobs else IN_PROCESS_CAP
            if context := self.context():
                cap = min(cap, context - request.prompt_tokens(self.count_tokens, 16))
            request = request.model_copy(update={"max_tokens": max(cap, request.max_tokens), "stop": ()})
        if not (meter := self._meter):
            return await self.model.reply(request)
        worst = meter.prices.at_most(request.prompt_tokens(overestimate_tokens), request.max_tokens)
        return await meter.pay(partial(self.model.reply, request), worst, meter.prices.cost)


def before_stop(text: str, stops: tuple[str, ...]) -> str | None:
    """Return the text up to its first stop text, or None if it has none."""
    found = [text.index(stop) for stop in stops if stop and stop in text]
    return text[: min(found)] if found else None


def _was_cut_off(reply: Reply) -> bool:
    return reply.finish == "length" and not split_reply(reply.text).ended


def _needs_more(request: Request, reply: Reply) -> bool:
    """Return whether reasoning used up the cap or ran into a stop text. Hidden reasoning may leave no text."""
    if _was_cut_off(reply):
        return not request.hard_cap and (shows_reasoning(reply) or not split_reply(reply.text).answer)
    stopped_early = reply.finish == "stop" and bool(request.stop)
    return stopped_early and shows_reasoning(reply) and not split_reply(reply.text).answer.strip()
