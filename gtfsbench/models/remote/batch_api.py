"""The five calls of OpenAI's Batch API that a run needs."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from gtfsbench.errors import GtfsbenchError
from gtfsbench.models.remote.connection import Call, Connection
from gtfsbench.models.remote.errors import WORTH_RETRYING, Fault, parse_json, read_fault


class Unavailable(GtfsbenchError):
    """A call failed with a temporary error."""


class BatchApi:
    """Uploads requests, starts batches and fetches their responses."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.worth_waiting = False  # whether a batch of ours may be under way, so that an outage should be waited out
        self._failed_creations = 0

    async def upload(self, content: bytes) -> str:
        async def call(client: Any, _: type[Any]) -> Any:
            file = ("requests.jsonl", content, "application/jsonl")
            return (await client.files.with_raw_response.create(file=file, purpose="batch")).http_response

        return str((await self._call(call, _object_with("id")))["id"])

    async def create(self, file: str, path: str) -> str:
        """Start a batch. This is not retried, since the batch may exist although the response was lost."""
        body = {"input_file_id": file, "endpoint": f"/v1{path}", "completion_window": "24h"}
        self._failed_creations += 1
        self.worth_waiting = self._failed_creations < self._connection.attempts
        batch = await self._call(
            lambda client, raw: client.post("/batches", cast_to=raw, body=body), _object_with("id"), attempts=1
        )
        self._failed_creations, self.worth_waiting = 0, True
        return str(batch["id"])

    async def find(self, file: str) -> str | None:
        """Return the batch that was made from an input file."""
        after = ""
        while True:
            page = await self._get(f"/batches?limit=100{after}", _object_with("data"))
            for batch in page["data"]:
                if batch.get("input_file_id") == file:
                    return str(batch["id"])
            if not (page["data"] and page.get("has_more")):
                return None
            after = f"&after={quote(page['data'][-1]['id'], safe='')}"

    async def status(self, batch: str) -> dict[str, Any]:
        state: dict[str, Any] = await self._get(f"/batches/{quote(batch, safe='')}", _object_with("status"))
        self.worth_waiting = True
        return state

    async def responses(self, batch: dict[str, Any]) -> list[tuple[int, bytes, str]]:
        """Return the status, body and line of each response in a batch's output file and error file."""
        found = []
        for file in filter(None, (batch.get("output_file_id"), batch.get("error_file_id"))):
            for text in (await self._get(f"/files/{quote(file, safe='')}/content", bytes)).splitlines():
                entry = parse_json(text)
                if isinstance(entry, dict) and isinstance(entry.get("custom_id"), str):
                    response = entry["response"] if isinstance(entry.get("response"), dict) else {}
                    status = response["status_code"] if isinstance(response.get("status_code"), int) else 500
                    body = response.get("body") or {"error": entry.get("error")}
                    found.append((status, json.dumps(body).encode(), entry["custom_id"]))
        return found

    async def _get(self, path: str, read: Callable[[bytes], Any]) -> Any:
        return await self._call(lambda client, raw: client.get(path, cast_to=raw), read)

    async def _call(self, call: Call, read: Callable[[bytes], Any], attempts: int | None = None) -> Any:
        result = await self._connection.send(call, read, attempts=attempts)
        if not isinstance(result, Fault):
            return result
        if result.kind in WORTH_RETRYING:
            raise Unavailable(str(self._connection.stop(result)))
        if result.kind in ("key", "account"):
            raise self._connection.stop(result)
        raise self._connection.stop(
            result, "If it has no Batch API, drop --batch. If it has lost a batch, delete the run's `batches` folder."
        )


def _object_with(field: str) -> Callable[[bytes], Any]:
    def read(content: bytes) -> Any:
        payload = parse_json(content)
        return payload if isinstance(payload, dict) and payload.get(field) is not None else read_fault(200, payload)

    return read
