import pytest
from exchanges import ask, ask_all, request
from scripted import ScriptedServer, error, in_turn

from gtfsbench.locations import cache_dir
from gtfsbench.models.exchange import Request
from gtfsbench.models.open import open_model


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path))


def test_a_reply_is_paid_for_once_whatever_the_key(monkeypatch):
    with ScriptedServer(in_turn("first", "second")) as server:
        fresh = ask(open_model("m", base_url=server.url), request())
        monkeypatch.setenv("OPENAI_API_KEY", "another")
        again = ask(open_model("m", base_url=f"{server.url}/"), request(shared=1, reference="x"))
        assert ask(open_model("m", base_url=server.url, cache=False), request()).text == "second"
    assert not fresh.cached
    assert again == fresh.model_copy(update={"cached": True})


def test_endpoint_model_parameters_and_messages_all_count():
    changes = [{"system": "S"}, {"text": "Other"}, {"temperature": 1}, {"max_tokens": 3}, {"stop": ("x",)}]
    requests = [request(), *(request(**change) for change in [*changes, {"sample": 1}, {"completion": True}])]
    with ScriptedServer(lambda body: "one") as one, ScriptedServer(lambda body: "two") as two:
        for _ in range(2):
            for name, server in (("m", one), ("n", one), ("m", two)):
                ask_all(open_model(name, base_url=server.url), requests)
    assert (len(one.requests), len(two.requests)) == (16, 8)


def test_errors_are_never_cached():
    with ScriptedServer(in_turn(error(400), error(400, code="context_length_exceeded"), "ok")) as server:
        replies = ask_all(open_model("m", base_url=server.url), [request()] * 3)
    assert [reply.finish for reply in replies] == ["api-error", "too-long", "stop"]


def test_a_broken_cache_is_given_up_with_one_notice(capsys):
    with ScriptedServer(in_turn("a", "b", "c")) as server:
        ask(open_model("m", base_url=server.url), request())
        (file,) = cache_dir("replies").iterdir()
        file.write_bytes(b"not a database" * 100)
        replies = ask_all(open_model("m", base_url=server.url), [request()] * 2)
    assert [reply.text for reply in replies] == ["b", "c"]
    assert capsys.readouterr().err.count("without the reply cache") == 1


def test_a_stored_request_with_a_grammar_still_opens():
    assert Request.model_validate_json(request().model_dump_json()[:-1] + ', "grammar": "root"}') == request()
