"""A model behind an OpenAI-compatible endpoint."""

import json
import time
from typing import Any

from gtfsbench.models.exchange import Model, Reply, Request
from gtfsbench.models.remote.address import Address
from gtfsbench.models.remote.connection import Connection
from gtfsbench.models.remote.errors import WAYS_OUT, WORTH_RETRYING, Fault, parse_json
from gtfsbench.models.remote.request_body import Dialect
from gtfsbench.models.remote.response import Response, fewest_tokens, prompt_check, read_response, score_choices
from gtfsbench.terminal import notice

ATTEMPTS = 6
REQUEST_TIMEOUT = 600.0
FAILURES_IN_A_ROW = 100
_NO_LOGPROBS = "It gives no log-probabilities for this model. Drop --logprobs."


class EndpointModel(Model):
    concurrency = 16
    completes = prefers_chat = True

    def __init__(
        self, name: str, base_url: str | None = None, *, attempts: int = ATTEMPTS, timeout: float = REQUEST_TIMEOUT
    ) -> None:
        self.name = name
        self._connection = Connection(Address(base_url), attempts, timeout)
        self._learned = Dialect()
        self._failures = 0
        self._told: set[str] = set()

    def fingerprint(self) -> str:
        return f"{self.name} at {self._connection.address.fingerprint()}"

    async def close(self) -> None:
        await self._connection.close()

    async def reply(self, request: Request) -> Reply:
        return await self._ask(request, self._learned)

    async def _send(self, request: Request, body: dict[str, Any]) -> Response | Fault:
        content = json.dumps(body).encode()
        result: Response | Fault = await self._connection.send(
            lambda client, raw: client.post(route(request), cast_to=raw, content=content),
            lambda received: read_response(parse_json(received)),
        )
        return result

    async def _ask(self, request: Request, dialect: Dialect) -> Reply:
        """Send `request`, and send it again for as long as the outcome shows how to ask better."""
        started, first = time.monotonic(), dialect
        paid: list[Response] = []
        while True:
            result = await self._send(request, dialect.body(self.name, request))
            if isinstance(result, Fault):
                better = dialect.adapted(request, result)
            else:
                paid.append(result)
                better = dialect.with_room() if not dialect.room and _needs_room(request, result) else None
            if better is None:
                break
            dialect = better

        if isinstance(result, Fault):
            fields = self._failed(request, result)
        else:
            fields = self._answered(request, dialect, result)
            if dialect is not first:
                self._learn(dialect, reasons=any(response.reasoned for response in paid))
        sent = dialect.parameters(request) | ({"system_role": False} if "system" in dialect.refused else {})
        tokens = [self._tokens(request, response) for response in paid]
        return Reply(
            **fields,
            prompt_tokens=sum(read for read, _ in tokens),
            completion_tokens=sum(written for _, written in tokens),
            seconds=time.monotonic() - started,
            sent=sent,
        )

    def _learn(self, dialect: Dialect, *, reasons: bool) -> None:
        # Room that one prompt's length cut down, or that one odd reply asked for, says nothing about the next.
        self._learned = dialect.with_room() if dialect.room and reasons else dialect.with_room(self._learned.room)
        if self._learned.room:
            self._tell(
                f"{self.name} reasons before it answers, so replies may take {self._learned.room:,} tokens more."
            )
        if "temperature" in dialect.refused:
            self._tell(f"{self.name} refuses a temperature, so it samples at its own, and its replies may vary.")

    def _answered(self, request: Request, dialect: Dialect, response: Response) -> dict[str, Any]:
        self._failures = 0
        check = prompt_check(request, response.prompt_tokens)
        if check == "cut":
            advice = "Raise the server's context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower --budget."
            self._tell(f"The server cuts long prompts short without saying so. They count as too-long. {advice}")
            return {"finish": "too-long", "error": f"The server read only {response.prompt_tokens} tokens. {advice}"}
        if check == "unknown":
            self._tell("The server's token counts do not show whether it read long prompts whole. Check its context.")
        answer, finish = response.answer, response.finish
        if request.stop and "stop" not in dialect.parameters(request):
            answer = answer.lstrip() if response.reasoned else answer
            for stop in filter(None, request.stop):
                answer, found, _ = answer.partition(stop)
                finish = "stop" if found and finish == "length" else finish
        fields = {"text": response.thinking + answer, "reasoning": response.reasoning, "finish": finish}
        if not request.logprobs or finish == "refused":
            return fields
        if response.reasoned or (answer and not response.alternatives):
            problem = "the reply starts with reasoning" if response.reasoned else "a reply without logprobs"
            raise self._connection.stop(Fault("rejected", problem), _NO_LOGPROBS)
        return fields | {"logprobs": score_choices(request.choices, response.alternatives)}

    def _failed(self, request: Request, fault: Fault) -> dict[str, Any]:
        if fault.kind == "model" and request.completion:
            raise self._connection.stop(fault, f"{WAYS_OUT['model']} If the model only chats, use --style chat.")
        if fault.kind in WAYS_OUT:
            raise self._connection.stop(fault)
        if fault.kind == "rejected" and request.logprobs and "logprobs" in fault.param + fault.message:
            raise self._connection.stop(fault, _NO_LOGPROBS)
        self._failures += fault.kind in WORTH_RETRYING
        if self._failures >= FAILURES_IN_A_ROW:
            self._failures = 0
            raise self._connection.stop(fault, f"That is {FAILURES_IN_A_ROW} questions in a row. Check the server.")
        finish = fault.kind if fault.kind in ("too-long", "refused") else "api-error"
        return {"finish": finish, "error": self._connection.shown(fault).message}

    def _tokens(self, request: Request, response: Response) -> tuple[int, int]:
        if response.prompt_tokens:
            return response.prompt_tokens, response.completion_tokens
        self._tell("The server does not count tokens, so tokens and costs are low estimates.")
        written = fewest_tokens(response.reasoning + response.thinking + response.answer)
        return sum(fewest_tokens(message.content) for message in request.messages), written

    def _tell(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            notice(text)


def route(request: Request) -> str:
    return "/completions" if request.completion else "/chat/completions"


def _needs_room(request: Request, response: Response) -> bool:
    """Whether reasoning used up the limit, or ran into a stop text. A server may hide it, and just return nothing."""
    if response.finish == "length":
        return response.reasoned or not response.answer
    return response.finish == "stop" and response.reasoned and bool(request.stop) and not response.answer.strip()
