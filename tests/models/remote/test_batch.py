import asyncio

import pytest
from exchanges import ask, ask_all, request, run_with
from scripted import Response, ScriptedServer, error, in_turn, prompt_of
from scripted_batches import BatchServer

from gtfsbench.errors import GtfsbenchError
from gtfsbench.models.open import open_model
from gtfsbench.models.remote import batch, connection

TEXTS = [f"q{n}" for n in range(10)]


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(batch, "QUIET_SECONDS", 0.005)


@pytest.fixture
def server():
    with BatchServer(prompt_of) as server:
        yield server


@pytest.fixture
def start(server, tmp_path):
    """Opens the model as a new process would. No reply cache stands behind it."""
    return lambda: open_model("m", base_url=server.url, cache=False, batch_dir=tmp_path / "batches", attempts=3)


def texts(model, prompts=TEXTS):
    return [reply.text for reply in ask_all(model, map(request, prompts), at_once=100)]


def asked(server):
    return sorted(map(prompt_of, server.requests))


def interrupt(model, when):
    async def work():
        replies = asyncio.gather(*(model.reply(request(text)) for text in TEXTS))
        while not when() and not replies.done():
            await asyncio.sleep(0.002)
        assert replies.cancel()
        await asyncio.gather(replies, return_exceptions=True)

    run_with(model, work)


def test_waiting_requests_go_as_one_batch_and_each_gets_its_own_reply(server, start):
    assert texts(start()) == TEXTS
    assert server.sizes == [10]


def test_batches_split_at_the_limit_on_lines(server, start, monkeypatch):
    monkeypatch.setattr(batch, "MOST_LINES", 4)
    assert texts(start()) == TEXTS
    assert server.sizes == [4, 4, 2]


def test_batches_split_at_the_limit_on_bytes_and_by_route(server, start, monkeypatch):
    monkeypatch.setattr(batch, "MOST_BYTES", 700)
    requests = [*map(request, TEXTS), request("c", completion=True), request("x" * 700)]
    replies = ask_all(start(), requests, at_once=100)
    assert [reply.text for reply in replies] == [*TEXTS, "c", ""]
    assert replies[-1].finish == "too-long"
    assert server.sizes == [3, 3, 3, 1, 1]
    assert all(len(server.files[each["input_file_id"]]) <= 700 for each in server.batches.values())


def test_identical_requests_are_sent_and_charged_once_but_samples_stay_apart(server, start):
    replies = ask_all(start(), [request(), request(), request(sample=1)], at_once=3)
    assert sorted(reply.cached for reply in replies) == [False, False, True]
    assert server.sizes == [2]


def test_repairs_form_a_further_round(server, start):
    model = start()

    async def solve(text):
        reply = await model.reply(request(text))
        return await model.reply(request(f"mend {text}")) if text < "q3" else reply

    replies = run_with(model, lambda: asyncio.gather(*map(solve, TEXTS)))
    assert [reply.text for reply in replies] == ["mend q0", "mend q1", "mend q2", *TEXTS[3:]]
    assert server.sizes == [10, 3]


def test_partial_failure_sends_again_only_what_may_pass(server, start):
    faults = {
        "q1": in_turn(error(500), "q1"),
        "q2": in_turn(Response(drop=True), "q2"),
        "q3": in_turn(error(400, code="context_length_exceeded")),
        "q4": in_turn(Response(body={"choices": []})),
        "q5": in_turn(error(400, "odd"), "q5"),
    }
    server.script = lambda body: faults.get(prompt_of(body), prompt_of)(body)
    replies = ask_all(start(), map(request, TEXTS), at_once=100)
    assert [reply.finish for reply in replies[:6]] == ["stop", "stop", "stop", "too-long", "api-error", "api-error"]
    assert server.sizes == [10, 3, 1]
    assert texts(start(), ["q0", "q5"]) == ["q0", "q5"]  # a resume asks again after an error
    assert server.sizes[3:] == [1]


def test_what_an_expired_batch_left_is_sent_again(server, start):
    server.ending = lambda lines: ("expired", lines[:6])
    assert texts(start()) == asked(server) == TEXTS
    assert server.sizes == [10, 4]


def test_a_restart_picks_up_the_same_batch(server, start):
    server.hold = True
    interrupt(start(), lambda: any(each["status"] == "in_progress" for each in server.batches.values()))
    server.hold = False
    assert texts(start()) == texts(start()) == asked(server) == TEXTS
    assert server.sizes == [10]


@pytest.mark.parametrize("created", [True, False])
def test_a_restart_while_the_batch_was_being_created_makes_one_batch(server, start, created):
    reached = []

    def hang(method, path, proceed):
        if (method, path) != ("POST", "/v1/batches") or reached:
            return proceed()
        reached.append(created and proceed())
        return Response(delay=600)

    server.intercept = hang
    interrupt(start(), lambda: reached)
    assert texts(start()) == TEXTS
    assert server.sizes == [10]


def test_a_restart_retraces_adaptations_without_paying_again(server, start):
    def script(body):
        starved = prompt_of(body) == "q0" and body["max_tokens"] == 512
        return Response("<think>", finish="length") if starved else prompt_of(body)

    server.script = script
    assert texts(start()) == TEXTS
    assert server.sizes == [10, 1]
    assert texts(start()) == TEXTS  # q0 now teaches the model to leave room, before q1 is asked
    assert server.sizes == [10, 1]


def test_lost_responses_and_an_outage_neither_stop_the_run_nor_double_it(server, start):
    failures = {("POST", "/v1/batches"): 1, ("GET", "/v1/batches/batch_0"): 7, ("GET", "/v1/files/file-1/content"): 4}

    def lose(method, path, proceed):
        response = proceed()
        failures[method, path] = failures.get((method, path), 0) - 1
        return Response(drop=True) if failures[method, path] >= 0 else response

    server.intercept = lose
    assert texts(start()) == TEXTS
    assert server.sizes == [10]


def test_a_server_that_never_creates_the_batch_stops_the_run(server, start):
    server.intercept = lambda *call: error(500) if call[:2] == ("POST", "/v1/batches") else call[2]()
    with pytest.raises(GtfsbenchError, match="HTTP 500"):
        texts(start())


def test_a_full_queue_gets_smaller_batches(server, start):
    full = [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}]
    server.ending = lambda lines: ("failed", full) if len(lines) > 5 else ("completed", lines)
    assert texts(start()) == asked(server) == TEXTS
    assert server.sizes == [10, 5, 5]


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (lambda lines: ("failed", [{"code": "model_not_found", "message": "No such model"}]), "No such model"),
        (lambda lines: ("cancelled", lines[:4]), "was cancelled"),
    ],
)
def test_a_failed_or_cancelled_batch_stops_the_run_which_can_go_on_later(server, start, ending, message):
    usual, server.ending = server.ending, ending
    with pytest.raises(GtfsbenchError, match=message):
        texts(start())
    assert server.sizes == [10]
    server.ending = usual
    assert texts(start()) == asked(server) == TEXTS


def test_an_empty_account_stops_the_run_and_is_not_remembered(server, start):
    server.script = in_turn(error(429, code="insufficient_quota"), "paid up")
    with pytest.raises(GtfsbenchError, match="credit"):
        ask(start(), request())
    assert ask(start(), request()).text == "paid up"


def test_rejections_that_stopped_the_run_are_not_remembered(server, start):
    server.script = lambda body: error(400, "Account on hold")
    with pytest.raises(GtfsbenchError, match="Account on hold"):
        texts(start(), TEXTS + list("abc"))
    server.script = prompt_of
    assert texts(start(), TEXTS + list("abc")) == TEXTS + list("abc")


def test_an_endpoint_without_batches_or_down_says_so(tmp_path):
    with ScriptedServer(prompt_of) as plain, pytest.raises(GtfsbenchError, match="drop --batch"):
        ask(open_model("m", base_url=plain.url, cache=False, batch_dir=tmp_path), request())
    with pytest.raises(GtfsbenchError, match="cannot be reached"):
        ask(open_model("m", base_url=plain.url, cache=False, batch_dir=tmp_path), request())
