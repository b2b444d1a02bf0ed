"""Faults of the network and of the server: what is retried, what costs a question, and what stops the run."""

import asyncio
import base64
import threading
import time
from email.utils import formatdate

import pytest
from exchanges import ask, ask_all, request, run_with
from scripted import Response, ScriptedServer, error, in_turn, prompt_of

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.models.remote import connection, endpoint
from gtfsbench.models.remote.address import Address
from gtfsbench.models.remote.endpoint import EndpointModel
from gtfsbench.models.remote.errors import read_fault


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.0002)


PASSING = {
    "500": error(500),
    "503 page": Response(status=503, body=b"<html>Service Unavailable</html>"),
    "408": error(408),
    "429": error(429, code="rate_limit_exceeded"),
    "dropped": Response(drop=True),
    "bad gzip": Response(body=b"plain", headers={"Content-Encoding": "gzip"}),
    "not JSON": Response(body=b"\xff<html>"),
    "torn JSON": Response(body=b'{"choices": [{"mess'),
    "deep JSON": Response(body=b"[" * 100_000),
    "no choices": Response(body={"choices": []}),
    "null choices": Response(body={"choices": None}),
    "content of a wrong type": Response(body={"choices": [{"message": {"content": 7}}]}),
    "error in a 200": Response(body={"error": {"code": 502, "message": "provider down"}}),
    "aborted": Response("half a rep", finish="abort"),
}


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_a_passing_fault_is_retried_and_a_lasting_one_costs_one_question(fault):
    once = in_turn(fault, "late")
    script = {"once": once, "always": lambda body: fault, "never": lambda body: "fine"}
    with ScriptedServer(lambda body: script[prompt_of(body)](body)) as server:
        replies = ask_all(EndpointModel("m", server.url), map(request, script))
    assert [(r.text, r.finish) for r in replies] == [("late", "stop"), ("", "api-error"), ("fine", "stop")]
    assert replies[1].error
    assert [prompt_of(body) for body in server.requests] == ["once"] * 2 + ["always"] * 6 + ["never"]


def test_a_hung_request_is_tried_twice_and_costs_one_question():
    with ScriptedServer(lambda body: Response("ok", delay=600 if prompt_of(body) == "hang" else 0)) as server:
        hung, other = ask_all(
            EndpointModel("m", server.url, request_timeout=1), [request("hang"), request()], at_once=2
        )
    assert (hung.finish, hung.error, other.text) == ("api-error", "no reply within 1 s", "ok")
    assert [prompt_of(body) for body in server.requests].count("hang") == 2


def test_the_deadline_allows_minutes_after_quick_replies_and_more_for_reasoning(monkeypatch):
    deadlines, timeout = [], asyncio.timeout
    monkeypatch.setattr(connection.asyncio, "timeout", lambda seconds: deadlines.append(seconds) or timeout(seconds))
    with ScriptedServer(in_turn("quick", "<think>Hm.</think>quick")) as server:
        ask_all(EndpointModel("m", server.url), [request(max_tokens=10)] * 3)
    assert deadlines[:2] == [601, 601]
    assert deadlines[2] > 30 * 60


@pytest.mark.parametrize(
    ("fault", "way_out"),
    [
        (error(401, "Incorrect API key"), "OPENAI_API_KEY"),
        (error(403, "no access"), "OPENAI_API_KEY"),
        (Response(status=400, body=[{"error": {"message": "API key not valid."}}]), "OPENAI_API_KEY"),
        (error(404, code="model_not_found"), "--model"),
        (Response(status=404, body={"error": "model 'm' not found"}), "--model"),
        (error(400, "m is not a valid model ID"), "--model"),
        (error(429, code="insufficient_quota"), "credit"),
        (error(402), "credit"),
        (error(429, headers={"Retry-After": 7200}), "120 minutes"),
        (error(429, "Please retry after 86400 seconds."), "1440 minutes"),
        (error(429, details=[{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}]), "tomorrow"),
        (error(400, "You have reached your specified API usage limits."), "API usage limits.* raise its limit"),
        (
            error(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
            "needs the Responses",
        ),
        (
            error(404, "This is not a chat model and thus not supported in the v1/chat/completions"),
            "--style completion",
        ),
    ],
)
def test_a_fault_that_every_request_would_meet_stops_at_once(fault, way_out):
    with ScriptedServer(lambda body: fault) as server, pytest.raises(GtfsbenchError, match=way_out):
        ask(EndpointModel("m", server.url), request())
    assert len(server.requests) == 1


def test_an_unknown_objection_is_not_retried():
    with ScriptedServer(lambda body: error(400, "we dislike this")) as server:
        reply = ask(EndpointModel("m", server.url), request())
    assert (reply.finish, reply.error, len(server.requests)) == ("api-error", "HTTP 400: we dislike this", 1)


def test_an_endpoint_that_goes_down_or_never_was_up_stops_the_run():
    server = ScriptedServer(lambda body: "up")
    model = EndpointModel("m", server.url)
    with server:
        assert ask(model, request()).text == "up"
    for asker in (model, EndpointModel("m", server.url)):
        with pytest.raises(GtfsbenchError, match=f"{server.url} cannot be reached .* server is running"):
            ask(asker, request())


def test_a_server_that_fails_every_question_stops_the_run_but_one_that_fails_some_does_not(monkeypatch):
    monkeypatch.setattr(endpoint, "FAILURES_IN_A_ROW", 3)
    with ScriptedServer(lambda body: error(500) if prompt_of(body) == "x" else "ok") as server:
        assert len(ask_all(EndpointModel("m", server.url, attempts=1), map(request, "xx.xx.xx"))) == 8
        with pytest.raises(GtfsbenchError, match="3 questions in a row"):
            ask_all(EndpointModel("m", server.url, attempts=1), map(request, "xxx"))


def test_many_equal_rejections_stop_the_run_with_the_servers_words():
    with ScriptedServer(lambda body: error(400, f"Account on hold (req_{prompt_of(body)}f)")) as server:
        with pytest.raises(GtfsbenchError, match=r"Account on hold.*10 questions in a row"):
            ask_all(EndpointModel("m", server.url), [request(str(n)) for n in range(100)])
        assert len(server.requests) <= 11


def test_the_default_attempts_outlast_a_rate_window(monkeypatch):
    monkeypatch.undo()
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(connection.asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    with ScriptedServer(lambda body: error(429) if sum(waits) < 65 else "ok") as server:
        assert ask(EndpointModel("m", server.url), request()).text == "ok"


@pytest.mark.parametrize(
    ("text", "seconds"), [("Please try again in 7m12.5s.", 432.5), ("try again in 20ms", 0.02), ("Retry in 2.5s", 2.5)]
)
def test_a_delay_in_the_message(text, seconds):
    assert read_fault(429, {"error": {"message": text}}).delay == seconds


@pytest.mark.parametrize(
    "fault",
    [
        error(429, headers={"Retry-After": "0.2"}),
        Response(status=429, body=[{"error": {"message": "Quota exceeded", "details": [{"retryDelay": "0.2s"}]}}]),
    ],
)
def test_a_stated_delay_holds_back_the_retry(fault):
    times = []
    script = in_turn(fault, "ok")
    with ScriptedServer(lambda body: times.append(time.monotonic()) or script(body)) as server:
        assert ask(EndpointModel("m", server.url), request()).text == "ok"
    assert times[1] - times[0] >= 0.2


def test_retry_after_in_each_form():
    assert connection.retry_after({"retry-after": "2", "retry-after-ms": "1500"}) == 1.5
    assert 100 < connection.retry_after({"retry-after": formatdate(time.time() + 120, usegmt=True)}) <= 120
    assert {connection.retry_after({"retry-after": text}) for text in ("soon", "-3", "nan", "inf", "")} == {0}


def test_concurrency_falls_to_what_the_server_allows():
    room = threading.Semaphore(4)

    def script(body):
        if not room.acquire(blocking=False):
            return error(429)
        time.sleep(0.03)
        room.release()
        return prompt_of(body)

    with ScriptedServer(script) as server:
        replies = ask_all(EndpointModel("m", server.url), [request(str(n)) for n in range(100)], at_once=32)
    assert [reply.text for reply in replies] == [str(n) for n in range(100)]
    assert len(server.requests) < 200


def test_cancelled_requests_leave_their_places_to_others():
    script = in_turn(error(429), Response(delay=300), "ok")
    with ScriptedServer(script) as server:
        model = EndpointModel("m", server.url)

        async def work():
            tasks = [asyncio.create_task(model.reply(request()))]
            while len(server.requests) < 2:  # the 429 has lowered the limit to this one request
                await asyncio.sleep(0.01)
            tasks += [asyncio.create_task(model.reply(request())) for _ in range(2)]
            await asyncio.sleep(0.01)
            assert len(server.requests) == 2
            tasks[0].cancel()
            tasks[1].cancel()
            return await asyncio.wait_for(tasks[2], 60)

        assert run_with(model, work).text == "ok"


def test_openai_needs_a_key_only_to_send(monkeypatch):
    assert EndpointModel("gpt").fingerprint() == "gpt at https://api.openai.com/v1"
    with pytest.raises(InputError, match="Set OPENAI_API_KEY"):
        Address(None).authorization()
    monkeypatch.setenv("OPENAI_API_KEY", "“sk-pasted”")
    with pytest.raises(InputError, match="Copy the key again"):
        Address(None).authorization()


def test_the_key_is_sent_but_never_shown(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "top-secret-key\n")
    echo = "bad key top-secret-key, or sk-top***key"
    with ScriptedServer(in_turn(error(400, echo), error(401, echo))) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        reply = ask(EndpointModel("m"), request())
        with pytest.raises(GtfsbenchError) as raised:
            ask(EndpointModel("m"), request())
    assert server.calls[0][1]["Authorization"] == "Bearer top-secret-key"
    assert reply.error == "HTTP 400: bad key [hidden], or [hidden]"
    assert reply.error[10:] in str(raised.value)


def test_credentials_in_the_address_are_sent_but_never_shown():
    with ScriptedServer(lambda body: error(401, "p@ss and hush are wrong")) as server:
        url = server.url.replace("//", "//ann:p%40ss@") + "/chat/completions?api-key=hush"
        model = EndpointModel("m", url)
        with pytest.raises(GtfsbenchError, match=r"\[hidden\] and \[hidden\] are wrong"):
            ask(model, request())
    path, headers = server.calls[0]
    assert path == "/v1/chat/completions?api-key=hush"
    assert headers["Authorization"] == f"Basic {base64.b64encode(b'ann:p@ss').decode()}"
    assert (Address(url).url, model.fingerprint()) == (server.url, f"m at {server.url}")
    assert EndpointModel("m", f"{server.url}?deployment=b").fingerprint() != model.fingerprint()


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://h", "http://", "http://h:x", "http://a b", "http://u:1/pw@h"])
def test_a_malformed_address_is_refused_without_being_shown(url):
    with pytest.raises(InputError, match="must be like") as raised:
        Address(url)
    assert "pw" not in str(raised.value)
