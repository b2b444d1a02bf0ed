"""OpenAI's key and account headers go only where the user has said that they may."""

import pytest
from scripted import Response, ScriptedServer, error
from scripted_batches import BatchServer

from gtfsbench.locations import bundled
from gtfsbench.models.remote import batch
from gtfsbench.models.remote.address import may_use_openai_account

ACCOUNT = {
    "OPENAI_API_KEY": "hush-key",
    "OPENAI_ADMIN_KEY": "hush-admin",
    "OPENAI_ORG_ID": "hush-org",
    "OPENAI_PROJECT_ID": "hush-project",
    "OPENAI_CUSTOM_HEADERS": "X-Team: hush-team\nAuthorization: Bearer hush-other",
}


def secrets(server):
    assert server.calls
    return {value for _, headers in server.calls for value in headers.values() if "hush" in value}


@pytest.mark.parametrize(("kind", "options"), [(ScriptedServer, ()), (BatchServer, ("--batch",))])
def test_another_server_gets_nothing_of_the_account(run_on, kind, options, monkeypatch):
    monkeypatch.setattr(batch, "QUIET_SECONDS", 0.01)
    with kind(lambda body: "b") as server, ScriptedServer(lambda body: "b") as chosen:
        assert run_on(server.url, *options, env=ACCOUNT | {"OPENAI_BASE_URL": chosen.url}).json["correct"] == 2
    assert secrets(server) == set()


@pytest.mark.parametrize("named_again", [False, True])
def test_the_server_in_the_variable_gets_the_account(run_on, named_again):
    with ScriptedServer(lambda body: "b") as server:
        run_on(named_again and f"{server.url}/", env=ACCOUNT | {"OPENAI_BASE_URL": server.url})
    assert secrets(server) == {"Bearer hush-key", "hush-org", "hush-project", "hush-team"}


def test_a_401_says_how_to_send_a_key_and_then_only_that_key_is_sent(run_on):
    with ScriptedServer(lambda body: "b" if secrets(server) else error(401)) as server:
        assert "--key-variable" in run_on(server.url, env=ACCOUNT, status=1).stderr
        assert run_on(server.url, "--key-variable", "OPENAI_API_KEY", env=ACCOUNT).json["correct"] == 2
    assert secrets(server) == {"Bearer hush-key"}


def test_a_redirect_to_another_server_carries_nothing_of_the_account(run_on):
    with ScriptedServer(lambda body: "b") as other:
        moved = Response(status=307, headers={"Location": f"{other.url}/chat/completions"})
        with ScriptedServer(lambda body: moved) as server:
            assert run_on(None, env=ACCOUNT | {"OPENAI_BASE_URL": server.url}).json["correct"] == 2
    assert ("hush-org" in secrets(server), secrets(other)) == (True, set())


def test_ask_and_suggestions_follow_the_same_rule(cli, run_on):
    with ScriptedServer(lambda body: "a") as server:
        run_on(server.url)
    with ScriptedServer(lambda body: error(401)) as server:
        ask = ("ask", bundled("feeds", "demo"), "How many routes are there?", "--model", "m", "--sandbox", "local")
        for command in (ask, ("annotate", "run0", "--suggest-with", "m", "--export", "labels.csv")):
            assert "--key-variable" in cli(*command, "--base-url", server.url, env=ACCOUNT, status=1).stderr
            assert secrets(server) == set()
        assert "hush" not in cli(*ask, "--base-url", server.url, "--key-variable", "hush-key", status=2).stderr


def test_a_key_in_the_path_is_used_but_never_stored(run_on, tmp_path):
    key = "hush0123456789abcdef0123"

    class Gateway(ScriptedServer):
        def route(self, method, path, *rest):
            return super().route(method, path.removeprefix(f"/{key}"), *rest)

    with Gateway(lambda body: "b") as server:
        assert run_on(server.url.replace("/v1", f"/{key}/v1")).json["correct"] == 2
    assert key in server.calls[-1][0]
    assert not any(b"hush" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_which_addresses_are_openais(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://Gateway.example:443/openai/")
    ours = ["https://api.openai.com/v1", "https://eu.api.openai.com:443/v1", "https://gateway.example/openai/files"]
    others = ["http://api.openai.com/v1", "https://api.openai.com.example/v1", "https://api.openai.com@x.example/v1"]
    others += ["https://gateway.example/openai2", "https://gateway.example:8443/openai", "api.openai.com"]
    assert list(filter(may_use_openai_account, ours + others)) == ours
