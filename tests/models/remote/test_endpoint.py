"""What is sent to each kind of server, and what is read from its replies."""

import math

import pytest
from exchanges import ask, ask_all, request
from scripted import Response, ScriptedServer, error, in_turn, prompt_of

from gtfsbench.errors import GtfsbenchError
from gtfsbench.models.exchange import Message, Request
from gtfsbench.models.prices import Prices
from gtfsbench.models.remote.endpoint import EndpointModel
from gtfsbench.models.remote.request_body import REASONING_ROOM


def exchange(script, *requests):
    """The replies to `requests`, asked in turn, and the bodies that the server saw."""
    with ScriptedServer(script) as server:
        return ask_all(EndpointModel("m", server.url), requests), server.requests


def test_a_plain_request_holds_only_what_every_server_takes():
    asked = request("Q", system="S", max_tokens=2, stop=("\n",), reference="the answer", shared=1)
    (reply,), (body,) = exchange(lambda body: Response("B", usage={"prompt_tokens": 9, "completion_tokens": 1}), asked)
    messages = [{"role": "system", "content": "S"}, {"role": "user", "content": "Q"}]
    assert reply.sent == {"temperature": 0, "max_tokens": 2, "stop": ["\n"]}
    assert body == {"model": "m", "messages": messages, **reply.sent}
    assert (reply.text, reply.finish, reply.prompt_tokens, reply.completion_tokens) == ("B", "stop", 9, 1)


def test_a_completion_joins_the_messages_and_a_sample_seeds_it():
    asked = request("Option (", system="Pick. ", completion=True, temperature=0.7, sample=3)
    (reply,), (body,) = exchange(lambda body: Response("2)", finish="length"), asked)
    assert (body["prompt"], body["seed"], reply.text, reply.finish) == ("Pick. Option (", 3, "2)", "length")


def test_a_model_that_only_chats_is_told_from_a_missing_one():
    with pytest.raises(GtfsbenchError, match="--style chat"):
        exchange(lambda body: error(404, "This is a chat model"), request(completion=True))


def reasoning_model(body):
    """Objects as OpenAI's reasoning models do, and thinks for 300 tokens before it answers."""
    if "max_tokens" in body:
        message = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        return error(400, message, param="max_tokens", code="unsupported_parameter")
    for name in {"temperature", "stop"} & body.keys():
        return error(400, "Unsupported value", param=name)
    used = min(body["max_completion_tokens"], 301)
    usage = {"prompt_tokens": 10, "completion_tokens": used, "completion_tokens_details": {"reasoning_tokens": used}}
    return Response("B\nbecause", usage=usage) if used == 301 else Response("", finish="length", usage=usage)


def test_the_client_adapts_to_a_reasoning_model_once_and_counts_all_that_was_paid(capsys):
    asked = request(max_tokens=2, stop=("\n",))
    (first, second), bodies = exchange(reasoning_model, asked, asked)
    assert first.text == second.text == "B"
    assert first.sent == second.sent == {"max_completion_tokens": 2 + REASONING_ROOM}
    assert (first.prompt_tokens, first.completion_tokens) == (20, 303)
    assert (second.prompt_tokens, second.completion_tokens) == (10, 301)
    assert len(bodies) == 6  # three objections, a reply with no room, and the two answers
    assert capsys.readouterr().err.count("refuses a temperature") == 1


def test_requests_under_way_together_all_adapt():
    with ScriptedServer(reasoning_model) as server:
        replies = ask_all(EndpointModel("m", server.url), [request(max_tokens=2)] * 12, at_once=12)
    assert {reply.text for reply in replies} == {"B\nbecause"}


@pytest.mark.parametrize(
    "starved",
    [
        Response(None, finish="length", message={"reasoning_content": "Let"}),
        Response("", finish="length", message={"reasoning": "Let"}),
        Response("<think>\n", finish="length"),
        Response("<think>", finish="stop"),  # the stop text came in the reasoning
        Response("", finish="length"),
        error(400, "Could not finish the message because max_tokens or model output limit was reached."),
        error(400, "Invalid 'max_tokens': integer below minimum value. Expected a value >= 16"),
    ],
)
def test_a_tiny_limit_lifts_itself(starved):
    whole = "<think>a\nb</think>\n\nB\nmore"
    asked = request(max_tokens=2, stop=("\n",))
    (reply,), bodies = exchange(lambda body: starved if body["max_tokens"] < 100 else whole, asked)
    assert (reply.text, reply.finish, len(bodies)) == ("B", "stop", 2)
    assert reply.reasoning == "<think>a\nb</think>"


def test_a_plain_model_keeps_its_limit_even_after_one_empty_reply():
    script = in_turn(Response("", finish="length"), "A", "B")
    replies, bodies = exchange(script, request(max_tokens=2), request(max_tokens=2))
    assert [body["max_tokens"] for body in bodies] == [2, 2 + REASONING_ROOM, 2]
    assert [reply.text for reply in replies] == ["A", "B"]


def test_endless_reasoning_ends_as_cut_off():
    (reply,), bodies = exchange(lambda body: Response(None, finish="length", message={"reasoning": "Hm"}), request())
    assert (reply.text, reply.reasoning, reply.finish, len(bodies)) == ("", "Hm", "length", 2)


@pytest.mark.parametrize(
    "objection",
    [
        error(400, "System role not supported"),
        error(400, "Conversation roles must alternate user/assistant/user/assistant/..."),
        error(500, "Conversation roles must alternate user/assistant/user/assistant/... at row 1, column 9"),
    ],
)
def test_a_template_without_a_system_role_gets_it_in_the_first_turn(objection):
    asked = request("Q", system="S")
    replies, bodies = exchange(
        lambda body: objection if body["messages"][0]["role"] == "system" else "ok", asked, asked
    )
    assert [body["messages"] for body in bodies[1:]] == [[{"role": "user", "content": "S\n\nQ"}]] * 2
    assert replies[0].sent["system_role"] is False


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300}},
        {"prompt_cache_hit_tokens": 600, "cache_creation_input_tokens": 300},
    ],
)
def test_cached_prompt_tokens_have_their_own_prices(usage):
    (reply,), _ = exchange(lambda body: Response("B", usage={"prompt_tokens": 1000, **usage}), request())
    assert Prices(input=1e6, output=0, cached=1e5, cache_write=2e6).cost(reply) == 100 + 60 + 600
    assert Prices(input=1e6, output=0).cost(reply) == 700 + 1.25 * 300


@pytest.mark.parametrize("message", ["bad max_tokens", "max_tokens too small", "system temperature seed stop"])
def test_adapting_always_ends(message):
    asked = request(system="S", temperature=1, stop=("x",))
    (reply,), bodies = exchange(lambda body: error(400, message), asked)
    assert reply.finish == "api-error"
    assert 2 <= len(bodies) <= 5


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (error(400, "Too much.", code="context_length_exceeded"), ("", "too-long")),
        (Response(status=400, body={"message": "This model's maximum context length is 8."}), ("", "too-long")),
        (error(400, "the request exceeds the available context size"), ("", "too-long")),
        (error(500, "the request exceeds the available context size"), ("", "too-long")),
        (error(400, "the prompt is longer than the context length currently available to the model"), ("", "too-long")),
        (Response(status=400, body={"error": "the input length exceeds the context length"}), ("", "too-long")),
        (error(400, "prompt too long; exceeded max context length by 12 tokens"), ("", "too-long")),
        (Response(status=413, body=b"<html>"), ("", "too-long")),
        (error(400, code="content_filter"), ("", "refused")),
        (Response(None, finish="content_filter"), ("", "refused")),
        (Response(None, message={"refusal": "I can't."}), ("I can't.", "refused")),
        (Response(None), ("", "stop")),
        (Response("B", message={"reasoning_content": "A?"}), ("B", "stop")),
        (Response([{"type": "thinking", "thinking": "A?"}, {"type": "text", "text": "B"}]), ("B", "stop")),
        (Response("B \ud83d"), ("B ?", "stop")),
    ],
)
def test_each_kind_of_reply_is_read_at_the_first_try(response, expected):
    (reply,), bodies = exchange(lambda body: response, request())
    assert (reply.text, reply.finish, len(bodies)) == (*expected, 1)


def test_tokens_are_estimated_with_a_notice_where_the_server_counts_none(capsys):
    (reply,), _ = exchange(lambda body: Response(body={"choices": [{"message": {"content": "B"}}]}), request("a b c"))
    assert (reply.prompt_tokens, reply.completion_tokens) == (3, 1)
    assert "does not count tokens" in capsys.readouterr().err


def feed_in_turns():
    """About 16,000 tokens of stop times, as zero-shot mode sends them."""
    rows = "".join(f"T{n // 9},08:{n % 60:02}:00,08:{n % 60:02}:30,S{n % 40},{n % 9}\n" for n in range(850))
    turns = [("system", "Answer from the files."), ("user", rows), ("assistant", "And?"), ("user", "How many trips?")]
    return Request(messages=tuple(Message(role=role, content=content) for role, content in turns))


@pytest.mark.parametrize("kept", [30, 2048, 4096, 8192, 12_000])
def test_a_prompt_cut_in_silence_is_too_long(kept, capsys):
    (reply,), _ = exchange(lambda body: Response("95", usage={"prompt_tokens": kept}), feed_in_turns())
    assert (reply.text, reply.finish, reply.prompt_tokens) == ("", "too-long", kept)
    assert "OLLAMA_CONTEXT_LENGTH" in capsys.readouterr().err


def test_a_prompt_read_whole_is_not_too_long(capsys):
    from gtfsbench.models.tokens import count_tokens

    prose = request("The timetable of the northbound service is published separately for each weekday. " * 300)
    prompts = [
        feed_in_turns(),
        prose,
        request("车站在学校的北边，公园的东边。" * 400),
        request(" " * 9000 + "-" * 9000),
    ]
    replies, _ = exchange(lambda body: Response("ok", usage={"prompt_tokens": count_tokens(prompt_of(body))}), *prompts)
    assert [reply.text for reply in replies] == ["ok"] * 4
    assert not capsys.readouterr().err


@pytest.mark.parametrize("usage", [{}, {"prompt_tokens": 1}], ids=["a quarter of the characters", "a constant"])
def test_a_count_that_is_no_count_gives_a_notice_and_no_verdict(usage, capsys):
    (reply,), _ = exchange(lambda body: Response("95", usage=usage), feed_in_turns())
    assert reply.text == "95"
    assert "do not show whether" in capsys.readouterr().err


@pytest.mark.parametrize(("completion", "asked_for"), [(False, {"top_logprobs": 20}), (True, {"logprobs": 5})])
def test_logprobs_are_summed_by_choice(completion, asked_for):
    top = {"A": math.log(0.3), " B": math.log(0.25), "B": math.log(0.2), "An": -3, "Nor": -4, "N": -5}
    asked = request(completion=completion, logprobs=True, choices=(" A", " B", " C", " North", " Never"))
    (reply,), (body,) = exchange(lambda body: Response("A", logprobs=top), asked)
    assert reply.logprobs == pytest.approx({" A": math.log(0.3), " B": math.log(0.45), " North": -4})
    assert asked_for.items() <= body.items()


def test_a_server_with_fewer_logprobs_is_asked_for_five():
    def script(body):
        return error(400, param="top_logprobs") if body["top_logprobs"] > 5 else Response("A", logprobs={"A": -1})

    (reply,), _ = exchange(script, request(logprobs=True, choices=("A", "B")))
    assert reply.logprobs == {"A": -1}


@pytest.mark.parametrize(
    "response",
    [Response("A"), error(400, "logprobs are not supported"), Response("<think>", logprobs={"<think>": 0, "A": -30})],
)
def test_logprobs_never_fall_back_to_text_in_silence(response):
    with ScriptedServer(lambda body: response) as server, pytest.raises(GtfsbenchError, match="Drop --logprobs"):
        ask(EndpointModel("m", server.url), request(logprobs=True, choices=("A", "B")))
