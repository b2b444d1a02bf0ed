"""The scripted server with OpenAI's Batch API: results come in reverse order, and failures in a file of their own."""

import json
import threading
from email import message_from_bytes

from scripted import Response, ScriptedServer, error


class BatchServer(ScriptedServer):
    def __init__(self, script):
        super().__init__(script)
        self.files = {}
        self.batches = {}
        self.sizes = []  # how many lines each batch held
        self.hold = False  # keep every batch in progress
        self.ending = lambda lines: ("completed", lines)  # a batch's last status, and the lines that it got to
        self.intercept = lambda method, path, proceed: proceed()  # lets a test break any call
        self._lock = threading.Lock()

    def route(self, method, path, headers, content):
        with self._lock:
            return self.intercept(method, path, lambda: self._route(method, path, headers, content))

    def _route(self, method, path, headers, content):
        match method, path.split("/")[2:]:
            case "POST", ["files"]:
                form = message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + content)
                parts = {part.get_param("name", header="content-disposition"): part for part in form.get_payload()}
                assert parts["purpose"].get_payload() == "batch"
                return Response(body={"id": self._store(parts["file"].get_payload(decode=True))})
            case "GET", ["files", file, "content"]:
                return Response(body=self.files[file])
            case "POST", ["batches"]:
                batch = json.loads(content) | {"id": f"batch_{len(self.batches)}", "status": "validating"}
                self.batches[batch["id"]] = batch
                self.sizes.append(len(self._lines(batch)))
                return Response(body=batch)
            case "GET", ["batches"]:
                return Response(body={"data": list(self.batches.values())[::-1], "has_more": False})
            case "GET", ["batches", name] if name in self.batches:
                return Response(body=self._advance(self.batches[name]))
        return error(404, f"no such route: {method} {path}")

    def _store(self, content):
        self.files[name := f"file-{len(self.files)}"] = content
        return name

    def _lines(self, batch):
        lines = [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]
        assert len({line["custom_id"] for line in lines}) == len(lines)
        assert all(line["url"] == batch["endpoint"] and len(line["custom_id"]) <= 64 for line in lines)
        return lines

    def _advance(self, batch):
        if batch["status"] == "validating":
            batch["status"] = "in_progress"
        elif batch["status"] == "in_progress" and not self.hold:
            lines = self._lines(batch)
            batch["status"], reached = self.ending(lines)
            if batch["status"] == "failed":
                batch["errors"] = {"data": reached}
            else:
                self._write_results(batch, reached, lines[len(reached) :])
        return batch

    def _write_results(self, batch, reached, unreached):
        expired = {"code": "batch_expired", "message": "not run in time"}
        files = {"output_file_id": [], "error_file_id": []}
        files["error_file_id"] = [{"custom_id": x["custom_id"], "response": None, "error": expired} for x in unreached]
        for line in reversed(reached):
            answer = self.answer(line["body"])
            entry = {"custom_id": line["custom_id"], "response": {"status_code": answer.status, "body": answer.body}}
            if not answer.drop:
                files["output_file_id" if answer.status == 200 else "error_file_id"].append(entry)
        for field, entries in files.items():
            batch[field] = self._store("\n".join(map(json.dumps, entries)).encode()) if entries else None
