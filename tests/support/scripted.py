"""An OpenAI-compatible server on loopback that replies from a script. It tests the harness; it is no model."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    """Any HTTP response. Without `body`, it is a well-formed reply made of `text` and the fields after it."""

    text: str | None = ""
    finish: str = "stop"
    message: dict = field(default_factory=dict)  # further fields of the message, such as `reasoning`
    usage: dict = field(default_factory=dict)  # by default a token is four characters
    logprobs: dict | None = None  # of the first token's alternatives
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: object = None  # bytes are sent as they are, and anything else as JSON
    delay: float = 0.0
    drop: bool = False  # close the connection with no response


def error(status, message="scripted fault", *, headers=None, **fields):
    """A fault in OpenAI's form. `fields` are its `code`, `param` and `type`."""
    return Response(status=status, headers=headers or {}, body={"error": {"message": message, **fields}})


def prompt_of(body):
    """All the text of a chat or completion request."""
    return body["prompt"] if "prompt" in body else "\n".join(message["content"] for message in body["messages"])


def in_turn(*responses):
    """A script that gives each response once, and then keeps giving the last."""
    remaining = iter(responses)
    return lambda body: next(remaining, responses[-1])


class ScriptedServer:
    """`script(body)` returns the reply's text or a `Response`. It is called from many threads at once."""

    def __init__(self, script):
        self.script = script
        self.requests = []  # the body of each chat or completion request, as they arrived
        self.calls = []  # the path and headers of every HTTP request
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.scripted = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def route(self, method, path, headers, content):
        if method == "POST" and path in ("/v1/chat/completions", "/v1/completions"):
            return self.answer(json.loads(content))
        return error(404, f"no such route: {method} {path}")

    def answer(self, body):
        self.requests.append(body)
        response = self.script(body)
        if not isinstance(response, Response):
            response = Response(response)
        if response.body is None:
            response = Response(**vars(response) | {"body": _completion(body, response)})
        return response


def _completion(body, response):
    choice = {"index": 0, "finish_reason": response.finish}
    if "messages" in body:
        choice["message"] = {"role": "assistant", "content": response.text, **response.message}
        if response.logprobs:
            top = [{"token": token, "logprob": value} for token, value in response.logprobs.items()]
            choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}]}
    else:
        choice["text"] = response.text
        if response.logprobs:
            choice["logprobs"] = {"tokens": [next(iter(response.logprobs))], "top_logprobs": [response.logprobs]}
    usage = {"prompt_tokens": len(prompt_of(body)) // 4 + 1, "completion_tokens": len(response.text or "") // 4 + 1}
    usage |= response.usage
    return {
        "id": "scripted",
        "object": "chat.completion" if "messages" in body else "text_completion",
        "created": 0,
        "model": body.get("model"),
        "choices": [choice],
        "usage": {**usage, "total_tokens": usage["prompt_tokens"] + usage["completion_tokens"]},
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # clients are cancelled and killed on purpose
            super().handle()

    def do_POST(self):
        scripted = self.server.scripted
        length = int(self.headers.get("Content-Length", 0))
        content = self.rfile.read(length)
        if len(content) < length or scripted.closing.is_set():
            self.close_connection = True
            return
        scripted.calls.append((self.path, self.headers))
        response = scripted.route(self.command, self.path.partition("?")[0], self.headers, content)
        if scripted.closing.wait(response.delay) or response.drop:
            self.close_connection = True
            return
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **response.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass
