"""Hub repositories, against a hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.models.local.llama import LlamaModel

REVISION = "a" * 40
REPOSITORIES = {
    "town/builds": {"m-Q4_K_M.gguf": b"small", "m-Q8_0.gguf": b"large"},
    "town/other": {"config.json": b'{"model_type": "mamba"}', "model.safetensors": b"weights"},
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        owner, name, *rest = self.path.partition("?")[0].removeprefix("/api/models").strip("/").split("/")
        files = REPOSITORIES.get(f"{owner}/{name}", {})
        if "resolve" in rest:
            body = files[rest[-1]]
        elif "tree" in rest:  # some mirrors do not list folders
            files, body = {}, b""
        else:
            siblings = [{"rfilename": file} for file in files]
            body = json.dumps({"id": name, "sha": REVISION, "siblings": siblings}).encode()
        self.send_response(200 if files else 404)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    from huggingface_hub import constants, hf_api

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.paths, url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server
        server.shutdown()


def test_one_build_is_downloaded_and_then_needs_no_network(hub):
    assert LlamaModel("town/builds:Q8_0").path.read_bytes() == b"large"
    assert not [path for path in hub.paths if "Q4_K_M" in path]
    hub.paths.clear()
    assert LlamaModel("town/builds:Q8_0").path.read_bytes() == b"large"
    assert hub.paths == []


def test_another_architecture_is_refused_before_its_weights_are_downloaded(hub):
    with pytest.raises(InputError, match="architecture is mamba"):
        LlamaModel("town/other").context()
    assert not [path for path in hub.paths if "safetensors" in path]


def test_an_unknown_name_and_a_hub_that_is_down(hub):
    with pytest.raises(InputError, match="Check the name"):
        LlamaModel("town/absent").context()
    hub.shutdown()
    hub.server_close()
    with pytest.raises(GtfsbenchError, match="Check the network"):
        LlamaModel("town/builds").context()
