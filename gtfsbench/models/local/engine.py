"""llama.cpp's server, running inside this process where no other user can reach it."""

import secrets
import sys
import tempfile
from pathlib import Path
from typing import Any

import httpx2

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.models.local.machine import setting


class Engine:
    """Loads a GGUF file. llama.cpp does the batching, the prompt cache and the threads."""

    def __init__(self, path: Path, context: int, slots: int) -> None:
        import xllamacpp

        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.n_ctx, params.n_parallel = context * slots, slots
        params.cache_ram_mib, params.verbosity = 0, -1
        params.warmup = params.ui = params.use_jinja = params.fit_params = False
        params.chat_template = "chatml"  # prompts arrive as tokens, so a model's own template need not be parsed
        if threads := setting("GTFSBENCH_THREADS"):
            params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
        # The server listens on a socket in a private folder. Python on Windows cannot use one, so there it listens on
        # loopback, and the key keeps others out.
        self._folder = tempfile.TemporaryDirectory(prefix="gtfsbench-")
        self._socket = None if sys.platform == "win32" else f"{self._folder.name}/llama.sock"
        params.hostnames, params.port = [self._socket or "127.0.0.1"], 0
        params.api_keys = [key := secrets.token_hex()]
        try:
            self._server = xllamacpp.Server(params)
        except RuntimeError as error:
            raise InputError(
                f"llama.cpp could not load {path}: {error}. If memory is short, lower GTFSBENCH_CONTEXT."
            ) from None
        self._options: dict[str, Any] = {
            "base_url": "http://localhost" if self._socket else self._server.listening_address,
            "headers": {"Authorization": f"Bearer {key}"},
            "timeout": None,
            "trust_env": False,
        }
        self._client = httpx2.Client(transport=httpx2.HTTPTransport(uds=self._socket, verify=False), **self._options)

    def encode(self, text: str, special: bool = False) -> list[int]:
        """Return the tokens of a text. Special tokens in it are read as such only if `special` is true."""
        return list(_result(self._client.post("/tokenize", json={"content": text, "parse_special": special}))["tokens"])

    async def complete(self, body: dict[str, Any]) -> dict[str, Any]:
        """Continue a prompt. Cancelling this closes the connection, which stops the generation."""
        transport = httpx2.AsyncHTTPTransport(uds=self._socket, verify=False)
        async with httpx2.AsyncClient(transport=transport, **self._options) as client:
            return _result(await client.post("/completion", json=body))

    def close(self) -> None:
        """Stop the server and free the weights."""
        self._client.close()
        del self._server
        self._folder.cleanup()


def _result(response: httpx2.Response) -> dict[str, Any]:
    result: dict[str, Any] = response.json()
    if response.is_error:
        raise GtfsbenchError(f"llama.cpp failed: {result['error']['message']}")
    return result
