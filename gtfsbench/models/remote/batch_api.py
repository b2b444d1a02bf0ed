"""The five calls of OpenAI's Batch API that a run needs."""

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

        return str((await self._call(call, "id"))["id"])

    async def create(self, file: str, path: str) -> str:
        """Start a batch. This is not retried, since the batch may exist although the response was lost."""
        body = {"input_file_id": file, "endpoint": f"/v1{path}", "completion_window": "24h"}
        self._failed_creations += 1
        self.worth_waiting = self._failed_creations < self._connection.attempts
        batch = await self._call(lambda client, raw: client.post("/batches", cast_to=raw, body=body), "id", attempts=1)
        self._failed_creations, self.worth_waiting = 0, True
        return str(batch["id"])

    async def find(self, file: str) -> str | None:
        """Return the batch that was made from an input file."""
        after = ""
        while True:
            page = await self._get(f"/batches?limit=100{after}", "data")
            for batch in page["data"]:
                if batch.get("input_file_id") == file:
                    return str(batch["id"])
            if not (page["data"] and page.get("has_more")):
                return None
            after = f"&after={quote(page['data'][-1]['id'], safe='')}"

    async def status(self, batch: str) -> dict[str, Any]:
        state: dict[str, Any] = await self._get(f"/batches/{quote(batch, safe='')}", "status")
        self.worth_waiting = True
        return state

    async def responses(self, batch: dict[str, Any]) -> dict[str, tuple[int, Any]]:
        """Return the status and body of each line's response, from a batch's output file and error file."""
        found = {}
        for file in filter(None, (batch.get("output_file_id"), batch.get("error_file_id"))):
            content = await self._get(f"/files/{quote(file, safe='')}/content")
            # A file of one line has been parsed already.
            for entry in map(parse_json, content.encode().splitlines()) if isinstance(content, str) else [content]:
                if isinstance(entry, dict) and isinstance(entry.get("custom_id"), str):
                    response = entry["response"] if isinstance(entry.get("response"), dict) else {}
                    status = response["status_code"] if isinstance(response.get("status_code"), int) else 500
                    found[entry["custom_id"]] = (status, response.get("body") or {"error": entry.get("error")})
        return found

    async def _get(self, path: str, field: str = "") -> Any:
        return await self._call(lambda client, raw: client.get(path, cast_to=raw), field)

    async def _call(self, call: Call, field: str, attempts: int = 0) -> Any:
        """Return the body of a call's response, which must have `field` if one is named."""

        def read(payload: Any) -> Any:
            is_usable = not field or (isinstance(payload, dict) and payload.get(field) is not None)
            return payload if is_usable else read_fault(200, payload)

        result = await self._connection.send(call, read, attempts=attempts)
        if not isinstance(result, Fault):
            return result
        if result.kind in WORTH_RETRYING:
            raise Unavailable(str(self._connection.stop(result)))
        advice = "If it has no Batch API, drop --batch. If it has lost a batch, delete the run's `batches` folder."
        raise self._connection.stop(result, None if result.kind in ("key", "account") else advice)
