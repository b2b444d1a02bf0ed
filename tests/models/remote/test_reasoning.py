"""Room for reasoning: who gets it, how it is fitted to a server, and when it is withheld."""

import pytest
from exchanges import ask, ask_all, request
from scripted import Response, ScriptedServer, error, in_turn, prompt_of

from gtfsbench.models.remote.endpoint import EndpointModel
from gtfsbench.models.remote.request_body import REASONING_ROOM

THOUGHT = "The answer is A. No, wait. " * 400  # 2,700 of the scripted server's tokens


def exchange(script, *requests, at_once=1):
    """The replies, and the cap of each request that the server saw."""
    with ScriptedServer(script) as server:
        replies = ask_all(EndpointModel("m", server.url), requests, at_once=at_once)
    return replies, [body["max_tokens"] for body in server.requests]


def capped(text, body):
    cut = text[: 4 * body["max_tokens"]]
    return Response(cut, finish="stop" if cut == text else "length", usage={"completion_tokens": len(cut) // 4})


def opened_by_the_template(body):
    return capped(f"{THOUGHT}</think>B", body)


def hidden(body):
    """Thinks unseen until 3 tokens are left, or for 2,000, and then writes."""
    whole = body["max_tokens"] > 2003
    usage = {"completion_tokens": min(body["max_tokens"], 2003)}
    return Response("B" if whole else "The answer", finish="stop" if whole else "length", usage=usage)


def hidden_in_the_total(body):
    response = hidden(body)
    choice = {"message": {"content": response.text}, "finish_reason": response.finish}
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 9 + response.usage["completion_tokens"]}
    return Response(body={"choices": [choice], "usage": usage})


@pytest.mark.parametrize("cap", [16, 1024])
@pytest.mark.parametrize("script", [opened_by_the_template, hidden, hidden_in_the_total])
def test_reasoning_that_is_hard_to_see_gets_room(script, cap):
    replies, caps = exchange(script, *[request(max_tokens=cap)] * 2)
    assert [(reply.text[-1], reply.finish) for reply in replies] == [("B", "stop")] * 2
    assert caps == [cap, cap + REASONING_ROOM, cap + REASONING_ROOM]
    assert replies[0].completion_tokens == replies[1].completion_tokens + cap


def test_requests_that_were_cut_off_together_all_get_room():
    replies, caps = exchange(opened_by_the_template, *[request()] * 6, at_once=6)
    assert {reply.finish for reply in replies} == {"stop"}
    assert caps.count(512 + REASONING_ROOM) == 6


def test_a_wordy_model_keeps_the_recipes_cap_at_the_cost_of_one_request():
    replies, caps = exchange(lambda body: capped("B, since " * 50, body), *[request(max_tokens=2)] * 6, at_once=6)
    assert {(reply.text, reply.finish, reply.sent["max_tokens"]) for reply in replies} == {("B, since", "length", 2)}
    assert sorted(caps) == [2] * 6 + [2 + REASONING_ROOM]


def test_a_model_that_never_stops_is_not_given_room_for_ever():
    replies, caps = exchange(lambda body: capped("B" * 70_000, body), *[request(max_tokens=2)] * 12)
    assert ({reply.text for reply in replies}, len(caps)) == ({"B" * 8}, 20)


def test_a_text_to_continue_and_logprobs_are_not_probed():
    script = in_turn(Response("A", finish="length", logprobs={"A": -1}))
    assert exchange(script, request(completion=True), request(logprobs=True, choices=("A", "B")))[1] == [512, 512]


def test_reasoning_that_never_closes_is_not_read_as_an_answer():
    def script(body):
        return capped(THOUGHT * 10 if prompt_of(body) == "hard" else "Hm.</think>B", body)

    (_, reply), _ = exchange(script, request("easy"), request("hard"))
    assert (reply.text, reply.finish, reply.reasoning[:16]) == ("", "length", "The answer is A.")


@pytest.mark.parametrize(
    "script",
    [opened_by_the_template, hidden, lambda body: Response("<think>", finish="length"), in_turn("<think></think>")],
)
def test_the_users_cap_is_final(script):
    assert exchange(script, *[request(max_tokens=100, hard_cap=True)] * 2)[1] == [100, 100]


# Servers with 4,096 tokens in all, of which the prompt takes 1,000. Each line is in the form of a server's own message.
SMALL_CONTEXTS = {
    "vLLM": lambda cap: (
        f"max_tokens={cap} cannot be greater than max_model_len=max_total_tokens=4096. Please request fewer."
        if cap > 4096
        else "This model's maximum context length is 4096 tokens and your request has 1000 input tokens."
    ),
    "OpenAI": lambda cap: (
        f"This model's maximum context length is 4096 tokens. However, you requested {cap + 1000} tokens "
        f"(1000 in the messages, {cap} in the completion)."
    ),
    "Anthropic": lambda cap: f"input length and `max_tokens` exceed context limit: 1000 + {cap} > 4096",
}


@pytest.mark.parametrize("asked", [{}, {"max_tokens": 32_000, "hard_cap": True}], ids=["room", "the user's cap"])
@pytest.mark.parametrize("objection", SMALL_CONTEXTS.values(), ids=SMALL_CONTEXTS)
def test_the_cap_is_fitted_to_the_servers_context(objection, asked):
    def script(body):
        cap = body["max_tokens"]
        return error(400, objection(cap)) if cap > 3096 else opened_by_the_template(body)

    replies, caps = exchange(script, *[request(**asked)] * 2)
    assert [(reply.text[-1], reply.sent["max_tokens"]) for reply in replies] == [("B", 3096)] * 2
    assert len(caps) <= 6


@pytest.mark.parametrize(
    "objection",
    [
        "max_tokens is too large: 16896. This model supports at most 8192 completion tokens.",
        "max_tokens: 16896 > 8192, which is the maximum allowed number of output tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
    ],
)
def test_a_servers_largest_cap_is_learned(objection):
    def script(body):
        return error(400, objection) if body["max_tokens"] > 8192 else hidden(body)

    assert exchange(script, request(), request())[1] == [512, 512 + REASONING_ROOM, 8192, 8192]


def test_an_objection_without_figures_halves_the_cap():
    def script(body):
        return error(400, "max_tokens is too large") if body["max_tokens"] > 3000 else hidden(body)

    assert exchange(script, request())[1] == [512, 16_896, 8448, 4224, 2112]


def test_a_prompt_that_fills_the_context_is_too_long_at_once():
    message = "This model's maximum context length is 4096 tokens. However, your request has 5000 input tokens."
    (reply,), caps = exchange(lambda body: error(400, message), request())
    assert (reply.finish, caps) == ("too-long", [512])


@pytest.mark.parametrize("status", [429, 413])
def test_a_request_too_large_for_the_account_loses_room_and_is_never_waited_for(status):
    def script(body):
        size = body["max_tokens"] + (20_000 if prompt_of(body) == "long" else 100)
        message = f"Request too large for m on tokens per min (TPM): Limit 8000, Requested {size}."
        return error(status, message, code="rate_limit_exceeded") if size > 8000 else hidden(body)

    with ScriptedServer(script) as server:
        long = ask(EndpointModel("m", server.url), request("long"))
        assert (long.finish, "Limit 8000" in long.error, len(server.requests)) == ("api-error", True, 1)
        assert ask(EndpointModel("m", server.url), request()).text == "B"
