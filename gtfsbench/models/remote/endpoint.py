"""A model behind an OpenAI-compatible endpoint."""

import json
import re
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import cache, partial

from pydantic import JsonValue

from gtfsbench.errors import GtfsbenchError
from gtfsbench.models.cost_limit import Meter
from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.models.reasoning import RetryWithMoreTokens, shows_reasoning
from gtfsbench.models.remote.address import OPENAI, Address
from gtfsbench.models.remote.connection import Connection
from gtfsbench.models.remote.errors import ADVICE, WORTH_RETRYING, Fault
from gtfsbench.models.remote.lost_prompts import Ollama, prompt_was_cut
from gtfsbench.models.remote.request_body import CAP_NAMES, Dialect
from gtfsbench.models.remote.response import Response, listed_model, read_response, score_choices
from gtfsbench.models.tokens import fewest_tokens, overestimate_tokens
from gtfsbench.record import digest
from gtfsbench.terminal import notice

ATTEMPTS = 6
REQUEST_TIMEOUT = 600.0  # seconds, to which the time to write a reply at its cap is added
FAILURES_IN_A_ROW = 100
REJECTIONS_IN_A_ROW = 10
_SLOWEST_TOKENS_A_SECOND = 10
_CLOCK_SKEW = 600
# These servers list nothing that changes with a model's weights. Each has a page with a value that a restart changes.
_START_PAGES = {"vllm": "metrics", "llamacpp": "props"}
_START_MARK = re.compile(r"process_start_time_seconds \d[\d.e+]*|<__media_\w{8,}")
_NO_LOGPROBS = "It gives no log-probabilities for this model. Drop --logprobs."

Result = Response | Fault


class EndpointModel(Model):
    """Sends each request, and adapts it if the server rejects one of our parameters."""

    concurrency = 16
    completes = prefers_chat = True

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        *,
        attempts: int = ATTEMPTS,
        request_timeout: float | None = None,
        params: dict[str, JsonValue] | None = None,
        key_variable: str | None = None,
        meter: Meter | None = None,
    ) -> None:
        self.name = name
        self._connection = Connection(Address(base_url, key_variable), attempts, request_timeout or REQUEST_TIMEOUT)
        self._timeout, self._meter = request_timeout, meter
        # A cap among the parameters only chooses the field's name. Its value is in each request.
        self._params = {key: value for key, value in (params or {}).items() if key not in CAP_NAMES}
        self._learned = Dialect(cap=next((key for key in params or () if key in CAP_NAMES), CAP_NAMES[0]))
        self._retry = RetryWithMoreTokens(self)
        self._ollama = Ollama(self._connection, name, self._count_prompt)
        self._failures: Counter[str] = Counter()  # since the last reply
        self._has_answered = False
        self._notice_once = cache(notice)

    def fingerprint(self) -> str:
        params = f" with {digest(self._params)}" if self._params else ""
        return f"{self.name} at {self._connection.address.fingerprint()}{params}"

    async def served_version(self) -> str | None:
        may_ask = self._connection.address.url != OPENAI and not (self._meter and self._meter.limit.most == 0)
        if not may_ask or (listed := await self._connection.look_up("/models")) is None:
            return None
        entry = listed_model(listed, "data", self.name)
        # Ollama gives the time at which the weights were written. Some servers give the present time.
        created = entry.get("created")
        created = created if isinstance(created, int) and abs(time.time() - created) > _CLOCK_SKEW else None
        if page := _START_PAGES.get(str(entry.get("owned_by"))):
            started = _START_MARK.search(str(await self._connection.look_up(f"{self._connection.address.root}/{page}")))
            created = started[0] if started else uuid.uuid4().hex  # without that value, no earlier reply is reused
        return digest([entry.get("id"), entry.get("root"), entry.get("meta"), created]) if entry else ""

    async def close(self) -> None:
        effort = self._params.get("reasoning_effort")
        if effort not in (None, "none") and self._has_answered and not self._retry.reasons:
            self._notice_once(f"No reply of {self.name} showed reasoning, so the server may ignore --reasoning-effort.")
        await self._connection.close()

    async def reply(self, request: Request) -> Reply:
        first = self._first_dialect(request, retry=False)

        def send(extra: bool) -> Awaitable[Reply]:
            return self._ask(request, self._first_dialect(request, retry=True) if extra and not first.room else first)

        return await self._retry.reply(request, send, extra=bool(first.room))

    def _first_dialect(self, request: Request, *, retry: bool) -> Dialect:
        return self._learned.with_room() if retry or self._retry.reasons else self._learned

    async def _ask(self, request: Request, first: Dialect) -> Reply:
        """Send the request until the server accepts it, or rejects it for a reason that we cannot remove."""
        started, dialect = time.monotonic(), first
        while isinstance(result := await self._send(request, dialect), Fault):
            if result.param in self._params or not (better := dialect.adapted(request, result)):
                break
            dialect = better
        if isinstance(result, Response) and dialect is not first:
            self._learn(request, first, dialect)
        reply = self._failed(request, result) if isinstance(result, Fault) else await self._answered(request, result)
        sent = dialect.parameters(request) | self._params
        sent |= {"system_role": False} if "system" in dialect.refused else {}
        return reply.model_copy(update={"seconds": time.monotonic() - started, "sent": sent})

    async def _send(self, request: Request, dialect: Dialect) -> Result:
        content, pay = json.dumps(dialect.body(self.name, request, self._params)).encode(), None
        if meter := self._meter:
            worst = self._highest_cost(meter, request, dialect, overestimate_tokens)
            pay = partial(meter.pay, worst=worst, cost=partial(self._cost, meter, request))
        result: Result = await self._connection.send(
            lambda client, raw: client.post(route(request), cast_to=raw, content=content),
            read_response,
            timeout=self._timeout or REQUEST_TIMEOUT + dialect.reply_tokens(request) / _SLOWEST_TOKENS_A_SECOND,
            pay=pay,
        )
        return result

    async def _count_prompt(self, request: Request) -> int:
        if isinstance(result := await self._send(request, self._learned), Fault):
            raise self._connection.stop(result)
        return result.reply.prompt_tokens

    def _highest_cost(self, meter: Meter, request: Request, dialect: Dialect, count: Callable[[str], int]) -> float:
        choices = n if isinstance(n := self._params.get("n"), int) else 1
        return meter.prices.at_most(request.prompt_tokens(count), dialect.reply_tokens(request) * choices)

    def _cost(self, meter: Meter, request: Request, result: Result) -> float | None:
        """Return what a response cost, or None if that is unknown."""
        if isinstance(result, Fault):
            return None if result.maybe_charged else 0.0
        return meter.prices.cost(self._with_token_counts(request, result.reply))

    def _with_token_counts(self, request: Request, reply: Reply) -> Reply:
        if reply.prompt_tokens:
            return reply
        self._notice_once("The server does not count tokens, so tokens and costs are low estimates.")
        read, written = request.prompt_tokens(fewest_tokens, 0), fewest_tokens(reply.reasoning + reply.text)
        return reply.model_copy(update={"prompt_tokens": read, "completion_tokens": written})

    def _learn(self, request: Request, first: Dialect, accepted: Dialect) -> None:
        """Start later requests from the dialect that the server accepted."""
        room = self._learned.room if accepted.room == first.room else accepted.room
        self._learned = accepted.model_copy(update={"room": room, "fitted_cap": None})
        if "temperature" in accepted.refused:
            self._notice_once(f"{self.name} refuses a temperature, so it uses its own, and its replies may vary.")
        if accepted.reply_tokens(request) < request.max_tokens:
            self._notice_once(f"The server refuses a cap of {request.max_tokens:,} tokens, so replies get what fits.")

    async def _answered(self, request: Request, response: Response) -> Reply:
        """Return the reply in a response, unless the server did not read the prompt as it was sent."""
        self._failures.clear()
        self._has_answered = True
        reply = self._with_token_counts(request, response.reply)
        cut = prompt_was_cut(request, response.reply.prompt_tokens)
        if response.from_ollama:
            if request.completion and await self._ollama.applies_template():
                raise GtfsbenchError(f"Ollama puts a text for {self.name} in a chat template. Use --style chat.")
            cut = cut or await self._ollama.lost_prompt(request, reply)
        if cut:
            advice = "Raise the server's context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower --budget."
            self._notice_once(f"The server silently drops parts of long prompts. They count as too-long. {advice}")
            problem = f"The server dropped a part of the prompt, which did not fit with the reply. {advice}"
            return reply.model_copy(update={"text": "", "finish": "too-long", "error": problem})
        if cut is None:
            self._notice_once("The server's counts do not show whether it read prompts whole. Check its context size.")
        if not request.logprobs or reply.finish == "refused":
            return reply
        if (reasoned := shows_reasoning(reply)) or (reply.text and not response.alternatives):
            problem = "the reply starts with reasoning" if reasoned else "a reply without logprobs"
            raise self._connection.stop(Fault("rejected", problem), _NO_LOGPROBS)
        return reply.model_copy(update={"logprobs": score_choices(request.choices, response.alternatives)})

    def _failed(self, request: Request, fault: Fault) -> Reply:
        """Return the reply that records a failure. Raise an error if later requests would fail too."""
        stop = self._connection.stop
        if fault.kind == "model" and request.completion:
            raise stop(fault, f"{ADVICE['model']} If the model only chats, use --style chat.")
        if fault.kind in ADVICE:
            raise stop(fault)
        if fault.kind == "rejected" and (option := self._blamed_option(request, fault)):
            raise stop(fault, f"Change or drop {option}.")
        if fault.kind == "rejected" and request.logprobs and "logprobs" in fault.param + fault.message:
            raise stop(fault, _NO_LOGPROBS)
        message = self._connection.message(fault)
        if fault.kind in ("too-long", "refused"):
            return Reply(finish=fault.kind, error=message)
        # Rejections count as equal if they differ only in their numbers and ids.
        same = "" if fault.kind in WORTH_RETRYING else re.sub(r"\w*\d\w*", "#", message)
        most = REJECTIONS_IN_A_ROW if same else FAILURES_IN_A_ROW
        self._failures[same] += 1
        if self._failures[same] >= most:
            self._failures.clear()
            advice = "Deal with what it says, then repeat the command." if same else "Check the server."
            raise stop(fault, f"That is {most} questions in a row. {advice}")
        return Reply(finish="api-error", error=message)

    def _blamed_option(self, request: Request, fault: Fault) -> str | None:
        """Return the user's option that an error names. It is never dropped, since the run would still claim it."""
        named = fault.param or fault.message
        key = next((key for key in self._params if re.search(rf"(?<![\w\\]){re.escape(key)}\b", named)), None)
        if key and request.hard_cap and "max_tokens" in named:
            return "--max-tokens"
        return "--reasoning-effort" if key == "reasoning_effort" else key and f"--param {key}"


def route(request: Request) -> str:
    """Return the path of the endpoint that takes this request."""
    return "/completions" if request.completion else "/chat/completions"
