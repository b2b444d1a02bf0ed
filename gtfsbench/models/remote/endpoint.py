"""A model behind an OpenAI-compatible endpoint."""

import asyncio
import json
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from gtfsbench.models.cost_limit import Meter
from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.models.remote.address import Address
from gtfsbench.models.remote.connection import Connection
from gtfsbench.models.remote.errors import WAYS_OUT, WORTH_RETRYING, Fault, parse_json
from gtfsbench.models.remote.request_body import CAP_NAMES, Dialect
from gtfsbench.models.remote.response import Response, fewest_tokens, prompt_check, read_response, score_choices
from gtfsbench.models.tokens import overestimate_tokens, prompt_tokens
from gtfsbench.record import digest
from gtfsbench.terminal import notice

ATTEMPTS = 6
REQUEST_TIMEOUT = 600.0  # seconds, to which the time to write a reply at its cap is added
FAILURES_IN_A_ROW = 100
REJECTIONS_IN_A_ROW = 10
_SLOWEST_TOKENS_A_SECOND = 10
_PROBES = 8
_NO_LOGPROBS = "It gives no log-probabilities for this model. Drop --logprobs."

Result = Response | Fault


@dataclass
class Exchange:
    """One request on its way to a reply: how it was last sent, and every response that was paid for."""

    request: Request
    dialect: Dialect
    paid: list[Response] = field(default_factory=list)


class EndpointModel(Model):
    """Sends each request, and sends it again for as long as the outcome shows how to ask better."""

    concurrency = 16
    completes = prefers_chat = True

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        *,
        attempts: int = ATTEMPTS,
        timeout: float | None = None,
        params: dict[str, JsonValue] | None = None,
        key_variable: str | None = None,
        meter: Meter | None = None,
    ) -> None:
        self.name = name
        self._connection = Connection(Address(base_url, key_variable), attempts, timeout or REQUEST_TIMEOUT)
        self._timeout, self._meter = timeout, meter
        # A cap among the parameters only chooses the field's name. Its value is in each request.
        self._params = {key: value for key, value in (params or {}).items() if key not in CAP_NAMES}
        self._learned = Dialect(cap=next((key for key in params or () if key in CAP_NAMES), CAP_NAMES[0]))
        self._opens_thinking = False  # its chat template writes `<think>`, so that replies hold only `</think>`
        self._probing, self._probes_left = asyncio.Lock(), _PROBES
        self._failures: Counter[str] = Counter()  # since the last reply
        self._told: set[str] = set()

    def fingerprint(self) -> str:
        params = f" with {digest(self._params)}" if self._params else ""
        return f"{self.name} at {self._connection.address.fingerprint()}{params}"

    async def close(self) -> None:
        await self._connection.close()

    async def reply(self, request: Request) -> Reply:
        return await self._ask(Exchange(request, self._learned))

    async def _ask(self, exchange: Exchange) -> Reply:
        request, started = exchange.request, time.monotonic()
        result = await self._negotiate(exchange, exchange.dialect)
        if isinstance(result, Response) and result.finish != "refused" and _room_would_help(exchange):
            if _needs_room(request, result):
                result = await self._negotiate(exchange, exchange.dialect.with_room())
            elif result.finish == "length" and not (request.hard_cap or request.completion or request.logprobs):
                result = await self._probe(exchange, result)

        dialect = exchange.dialect
        fields = self._failed(request, result) if isinstance(result, Fault) else self._answered(exchange, result)
        sent = dialect.parameters(request) | self._params
        return Reply(
            **fields,
            **self._usage(request, exchange.paid),
            seconds=time.monotonic() - started,
            sent=sent | ({"system_role": False} if "system" in dialect.refused else {}),
        )

    async def _negotiate(self, exchange: Exchange, dialect: Dialect) -> Result:
        """Send the request until the server takes it, or objects in a way that cannot be met."""
        first = dialect
        while isinstance(result := await self._send(exchange.request, dialect), Fault):
            if self._blamed_param(result) or not (better := dialect.adapted(exchange.request, result)):
                break
            dialect = better
        exchange.dialect = dialect
        if isinstance(result, Response):
            exchange.paid.append(result)
            self._learn(exchange, result, adapted=dialect is not first)
        return result

    async def _probe(self, exchange: Exchange, cut_off: Response) -> Result:
        """Find out whether a reply that was cut off is reasoning with no opening tag, by asking again with room.

        One request probes at a time, so that a model that is only wordy costs one further request in all.
        """
        dialect = exchange.dialect
        async with self._probing:
            if not self._learned.room:
                if not self._probes_left:
                    return cut_off
                self._probes_left -= 1
                result = await self._negotiate(exchange, dialect.with_room())
                if isinstance(result, Fault) or result.reasoned:
                    return result
                if result.finish == "stop":
                    if result.completion_tokens <= exchange.request.max_tokens:
                        return result
                    self._probes_left = 0
                # The recipe's cap holds for a model that does not reason, whichever question happened to probe.
                exchange.dialect = dialect
                return cut_off
        return await self._negotiate(exchange, dialect.with_room())

    async def _send(self, request: Request, dialect: Dialect) -> Result:
        content = json.dumps(dialect.body(self.name, request, self._params)).encode()

        def pay(send: Callable[[], Awaitable[Result]]) -> Awaitable[Result]:
            assert self._meter
            worst = self._worst_cost(request, dialect, overestimate_tokens)
            return self._meter.pay(send, worst, lambda result: self._cost(request, result))

        result: Result = await self._connection.send(
            lambda client, raw: client.post(route(request), cast_to=raw, content=content),
            lambda received: read_response(parse_json(received)),
            timeout=self._timeout or REQUEST_TIMEOUT + dialect.reply_tokens(request) / _SLOWEST_TOKENS_A_SECOND,
            pay=pay if self._meter else None,
        )
        return result

    def _worst_cost(self, request: Request, dialect: Dialect, count_tokens: Callable[[str], int]) -> float:
        assert self._meter
        choices = self._params.get("n")
        written = dialect.reply_tokens(request) * (choices if isinstance(choices, int) else 1)
        return self._meter.prices.at_most(prompt_tokens(request, count_tokens), written)

    def _cost(self, request: Request, result: Result) -> float | None:
        """What a response cost, or None where that is unknown."""
        assert self._meter
        if isinstance(result, Fault):
            return None if result.maybe_charged else 0.0
        return self._meter.prices.cost(Reply(**self._usage(request, [result])))

    def _learn(self, exchange: Exchange, response: Response, *, adapted: bool) -> None:
        """Keep what later requests should start from."""
        request, dialect = exchange.request, exchange.dialect
        if adapted:
            self._learned = dialect.model_copy(update={"room": self._learned.room, "fitted_cap": None})
            if "temperature" in dialect.refused:
                self._tell(f"{self.name} refuses a temperature, so it samples at its own, and its replies may vary.")
            if dialect.reply_tokens(request) < request.max_tokens:
                self._tell(f"The server refuses a cap of {request.max_tokens:,} tokens, so replies get what fits.")
        if response.reasoned and not self._learned.room:
            self._learned = self._learned.with_room()
            if not request.hard_cap:
                room = self._learned.room
                self._tell(f"{self.name} reasons before it answers, so replies may take {room:,} tokens more.")
        self._opens_thinking |= bool(response.thinking) and "<think" not in response.thinking

    def _answered(self, exchange: Exchange, response: Response) -> dict[str, Any]:
        """The fields of the reply that a response makes."""
        request = exchange.request
        self._failures.clear()
        check = prompt_check(request, response.prompt_tokens)
        if check == "cut":
            advice = "Raise the server's context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower --budget."
            self._tell(f"The server cuts long prompts short without saying so. They count as too-long. {advice}")
            return {"finish": "too-long", "error": f"The server read only {response.prompt_tokens} tokens. {advice}"}
        if check == "unknown":
            self._tell("The server's token counts do not show whether it read long prompts whole. Check its context.")
        answer, reasoning, finish = response.answer, response.reasoning, response.finish
        if finish == "length" and self._opens_thinking and not (response.thinking or reasoning or request.completion):
            answer, reasoning = "", answer  # it never closed its reasoning, which must not be read as an answer
        if finish == "length" and request.hard_cap and (response.reasoned or reasoning):
            self._tell(f"{self.name}'s reasoning counts towards --max-tokens, and has used it up. Raise or drop it.")
        if request.stop and "stop" not in exchange.dialect.parameters(request):
            answer = answer.lstrip() if response.reasoned else answer
            for stop in filter(None, request.stop):
                answer, found, _ = answer.partition(stop)
                finish = "stop" if found and finish == "length" else finish
        fields: dict[str, Any] = {"text": response.thinking + answer, "reasoning": reasoning, "finish": finish}
        fields |= {"served_model": response.model, "date": time.strftime("%Y-%m-%d", time.gmtime())}
        if not request.logprobs or finish == "refused":
            return fields
        if response.reasoned or (answer and not response.alternatives):
            problem = "the reply starts with reasoning" if response.reasoned else "a reply without logprobs"
            raise self._connection.stop(Fault("rejected", problem), _NO_LOGPROBS)
        return fields | {"logprobs": score_choices(request.choices, response.alternatives)}

    def _failed(self, request: Request, fault: Fault) -> dict[str, Any]:
        """The fields of the reply that a fault makes. Raises if later requests would fail too."""
        stop = self._connection.stop
        if fault.kind == "model" and request.completion:
            raise stop(fault, f"{WAYS_OUT['model']} If the model only chats, use --style chat.")
        if fault.kind in WAYS_OUT:
            raise stop(fault)
        if param := self._blamed_param(fault):
            option = "--reasoning-effort" if param == "reasoning_effort" else f"--param {param}"
            raise stop(fault, f"Change or drop {option}.")
        if fault.kind == "rejected" and request.logprobs and "logprobs" in fault.param + fault.message:
            raise stop(fault, _NO_LOGPROBS)
        message = self._connection.shown(fault).message
        if fault.kind in ("too-long", "refused"):
            return {"finish": fault.kind, "error": message}
        # Rejections count as equal if they differ only in their numbers and ids.
        same = "" if fault.kind in WORTH_RETRYING else re.sub(r"\w*\d\w*", "#", message)
        most = REJECTIONS_IN_A_ROW if same else FAILURES_IN_A_ROW
        self._failures[same] += 1
        if self._failures[same] >= most:
            self._failures.clear()
            advice = "Deal with what it says, then repeat the command." if same else "Check the server."
            raise stop(fault, f"That is {most} questions in a row. {advice}")
        return {"finish": "api-error", "error": message}

    def _blamed_param(self, fault: Fault) -> str | None:
        """The user's parameter that a rejection names. It is never dropped, since the run would then claim it."""
        if fault.kind != "rejected":
            return None
        named = fault.param or fault.message
        return next((key for key in self._params if re.search(rf"(?<![\w\\]){re.escape(key)}\b", named)), None)

    def _usage(self, request: Request, responses: list[Response]) -> dict[str, Any]:
        """The token counts of a reply that took these responses."""
        usage: Counter[str] = Counter()
        for response in responses:
            read, written = response.prompt_tokens, response.completion_tokens
            if not read:
                self._tell("The server does not count tokens, so tokens and costs are low estimates.")
                read = prompt_tokens(request, fewest_tokens, 0)
                written = fewest_tokens(response.reasoning + response.thinking + response.answer)
            usage.update(prompt_tokens=read, completion_tokens=written)
            usage.update(cache_read_tokens=response.cache_read_tokens, cache_write_tokens=response.cache_write_tokens)
        return dict(usage)

    def _tell(self, text: str) -> None:
        """Give a notice once."""
        if text not in self._told:
            self._told.add(text)
            notice(text)


def route(request: Request) -> str:
    """The path of the endpoint that takes this request."""
    return "/completions" if request.completion else "/chat/completions"


def _room_would_help(exchange: Exchange) -> bool:
    """Whether giving room would raise the cap or lift a stop text."""
    request, dialect = exchange.request, exchange.dialect
    return not dialect.room and dialect.with_room().parameters(request) != dialect.parameters(request)


def _needs_room(request: Request, response: Response) -> bool:
    """Whether reasoning used up the cap, or ran into a stop text. A server may hide it, and just return nothing."""
    if response.finish == "length":
        return not request.hard_cap and (response.reasoned or not response.answer)
    return response.reasoned and bool(request.stop) and not response.answer.strip()
