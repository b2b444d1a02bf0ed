"""`gtfsbench run` against scripts of what real servers do, in their own words. No real service is called."""

import json
import time

import pytest
from scripted import Response, ScriptedServer, error, prompt_of

from gtfsbench.locations import bundled

HARMONY = "<|channel|>analysis<|message|>Perhaps a.<|end|><|start|>assistant<|channel|>final<|message|>b<|return|>"


def capped(text, body):
    """Reply with as much of the text as fits the cap, at four characters to a token."""
    cut = text[: 4 * body["max_tokens"]]
    return Response(cut, finish="stop" if cut == text else "length", usage={"completion_tokens": len(cut) // 4})


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (Response(HARMONY), "correct"),
        (Response("analysisPerhaps the answer is a.assistantfinalb"), "correct"),
        (Response("analysisThe answer is b.\nOr", finish="length"), "truncated"),
        (Response("[THINK]The answer is b."), "truncated"),
        (Response("<think>The answer is b.</think>"), "empty"),
        (Response("b<|im_end|>\n<|im_start|>user\nThe answer is a.\nOr", finish="length"), "correct"),
        (Response(body={"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "refused"),
        (Response(body={"choices": [{"finish_reason": "MAX_TOKENS"}]}), "truncated"),
    ],
)
def test_the_outcome_of_a_reply(run_on, reply, outcome):
    with ScriptedServer(lambda body: reply) as server:
        assert run_on(server.url).json["outcomes"] == {outcome: 2}
    assert len(server.requests) <= 4  # Errors would be retried more often.


@pytest.mark.parametrize(
    ("mode", "reply"),
    [
        ("zs", Response("Answer: 2.5<|im_end|>\n<|im_start|>user", finish="length")),
        ("zs", "analysisAnswer: 2.45assistantfinalAnswer: 2½"),
        ("zs", "Answer: 2 1/2 hours"),
        ("zs", r"\boxed{\frac{5}{2}}"),
        ("ps", "analysis```sql\nSELECT 1\n```assistantfinalSELECT 2.5<|return|>"),
    ],
)
def test_every_mode_reads_replies_alike_and_2_50_is_not_2_45(cli, tmp_path, mode, reply):
    lines = [f'{{"question": "How long is trip {n} in hours?", "answer": 2.50}}' for n in ("one", "two")]
    (tmp_path / "set.jsonl").write_text("\n".join(lines))
    near = "Answer: 2.45" if mode == "zs" else "```sql\nSELECT 2.45\n```"
    with ScriptedServer(lambda body: near if "trip two" in prompt_of(body) else reply) as server:
        options = (
            "--feed",
            bundled("feeds", "demo"),
            "--budget",
            100_000,
            "--sandbox",
            "local",
            "--no-cache",
            "--json",
        )
        done = cli("run", "--mode", mode, "--set", "set.jsonl", "--model", "m", "--base-url", server.url, *options)
    assert done.json["outcomes"] == {"correct": 1, "wrong": 1}


def test_a_template_that_opens_the_reasoning(run_on):
    with ScriptedServer(lambda body: capped("The answer is a. No. " * 400 + "</think>b", body)) as server:
        assert run_on(server.url).json["correct"] == 2


def anthropic(body):
    thinking = body.get("thinking")
    if "temperature" in body and "top_p" in body:
        return error(400, "`temperature` and `top_p` cannot both be specified for this model. Please use only one.")
    if thinking and body.get("temperature", 1) != 1:
        return error(400, "`temperature` may only be set to 1 when thinking is enabled.")
    if thinking and body["max_tokens"] <= thinking["budget_tokens"]:
        return error(400, "`max_tokens` must be greater than `thinking.budget_tokens`.")
    return "b"


@pytest.mark.parametrize(
    "param", ["top_p=0.9", 'thinking={"budget_tokens": 2000}', 'thinking={"budget_tokens": 40000}']
)
def test_our_temperature_and_cap_give_way_to_the_users_parameter(run_on, param):
    with ScriptedServer(anthropic) as server:
        assert run_on(server.url, "--param", param).json["correct"] == 2
    assert all(param.partition("=")[0] in body for body in server.requests)
    assert anthropic(server.requests[-2]) == "b"  # The second question needed only one request.


def test_the_users_own_cap_is_blamed_when_it_is_below_the_budget(run_on):
    with ScriptedServer(anthropic) as server:
        options = ("--param", 'thinking={"budget_tokens": 2000}', "--max-tokens", 100)
        assert "Change or drop --max-tokens" in run_on(server.url, *options, status=1).stderr


@pytest.mark.parametrize(("reply", "told"), [("b", True), (Response("b", message={"reasoning": "Hm."}), False)])
def test_an_effort_that_has_no_effect_is_reported(run_on, reply, told):
    with ScriptedServer(lambda body: reply) as server:
        assert ("may ignore --reasoning-effort" in run_on(server.url, "--reasoning-effort", "high").stderr) == told


def test_cache_writes_cost_a_quarter_more_and_count_towards_the_limit(run_on):
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"cache_write_tokens": 1000}}
    with ScriptedServer(lambda body: Response("b", usage=usage)) as server:
        done = run_on(server.url, "--price-in", 1000, "--price-out", 0, "--max-cost", 2.2, status=1)
    assert ("1.2500" in done.stderr, len(server.requests)) == (True, 1)


def test_openrouter_passes_on_the_providers_reason_and_has_a_daily_quota(run_on):
    raw = json.dumps({"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}})
    with ScriptedServer(lambda body: error(400, "Provider returned error", metadata={"raw": raw})) as server:
        assert run_on(server.url).json["outcomes"] == {"too-long": 2}
    with ScriptedServer(lambda body: error(429, "Rate limit exceeded: free-models-per-day", code=429)) as server:
        assert "tomorrow" in run_on(server.url, status=1).stderr
    assert len(server.requests) == 1


@pytest.mark.parametrize(("prompt", "outcome"), [(1000, "correct"), (5000, "too-long")])
def test_vllm_counts_a_prompt_only_as_far_as_it_fits(run_on, prompt, outcome):
    def script(body):
        cap = body["max_tokens"]
        if prompt + cap <= 4096:
            return capped("<think>" + "Hm. " * 600 + "</think>b", body)
        return error(
            400,
            f"You passed {max(0, 4096 - cap) + 1} input tokens and requested {cap} output tokens. However, the model's "
            "context length is only 4096 tokens. Please reduce the length of the input prompt.",
            param="input_tokens",
        )

    with ScriptedServer(script) as server:
        assert run_on(server.url).json["outcomes"] == {outcome: 2}


class Ollama(ScriptedServer):
    """Counts a token for each byte, drops the oldest turns that do not fit, and shifts its context in a long reply."""

    def __init__(self, text, context, template="{{ .System }} {{ .Prompt }}"):
        super().__init__(self.generate)
        self.text, self.context, self.template, self.created = text, context, template, 1

    def generate(self, body):
        sizes = [len(turn["content"]) for turn in body.get("messages", ())] or [len(body["prompt"])]
        while sum(sizes) > self.context and len(sizes) > 2:
            del sizes[1]
        return Response(self.text, usage={"prompt_tokens": sum(sizes), "completion_tokens": len(self.text)})

    def route(self, method, path, *rest):
        facts = {
            "/api/ps": {"models": [{"model": "other"}, {"model": "m:latest", "context_length": self.context}]},
            "/api/show": {"template": self.template},
            "/v1/models": {"data": [{"id": "m:latest", "created": self.created}]},
        }
        if path in facts:
            return Response(body=facts[path])
        response = super().route(method, path, *rest)
        response.body["system_fingerprint"] = "fp_ollama"
        return response


@pytest.mark.parametrize(("thought", "outcome"), [(10, "correct"), (5000, "too-long")])
def test_ollama_loses_the_prompt_during_a_long_reply(run_on, thought, outcome):
    with Ollama(f"<think>{'m' * thought}</think>b", 4096) as server:
        assert run_on(server.url).json["outcomes"] == {outcome: 2}


def test_ollama_drops_even_a_small_part_of_the_feed(cli):
    def outcomes(context):
        with Ollama("Answer: -7", context) as server:
            model = ("--model", "m", "--base-url", server.url, "--no-cache", "--sandbox", "local")
            done = cli("run", "--mode", "zs", "--budget", 6000, "--limit", 2, *model, "--json")
        return done.json["outcomes"], max(
            sum(len(turn["content"]) for turn in body["messages"]) for body in server.requests
        )

    read_whole, size = outcomes(10**6)
    assert "too-long" not in read_whole
    assert outcomes(size + 100)[0] == read_whole
    assert outcomes(size - 500)[0] == {"too-long": 2}


def test_ollama_continues_a_text_only_for_a_model_without_a_template(run_on):
    with Ollama("b", 4096) as server:
        assert "--style chat" in run_on(server.url, "--style", "completion", status=1).stderr
    with Ollama("b", 4096, "{{ .Prompt }}") as server:
        assert run_on(server.url, "--style", "completion").json["correct"] == 2


def test_new_weights_under_an_old_name_do_not_get_the_cached_replies(run_on):
    with Ollama("b", 4096) as server:
        assert run_on(server.url).json["correct"] == 2
        server.text = "a"
        assert run_on(server.url).json["correct"] == 2
        server.created = 2
        assert run_on(server.url).json["correct"] == 0
    assert run_on(server.url).json["outcomes"] == {"wrong": 2}  # from the cache, since the server is down


def test_a_server_that_lists_the_present_time_keeps_its_cache(run_on):
    with Ollama("b", 4096) as server:
        for age in (9, 0):
            server.created = int(time.time()) - age
            run_on(server.url)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("owner", "page", "form"),
    [
        ("vllm", "/metrics", "# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds 1.{}e+09\n"),
        ("llamacpp", "/props", '{{"media_marker": "<__media_X6lKxN0cXwtS{}__>"}}'),
    ],
)
def test_a_restarted_server_may_hold_other_weights(run_on, owner, page, form):
    class Restartable(ScriptedServer):
        text, start = "b", 1

        def route(self, method, path, *rest):
            if path == "/v1/models":
                return Response(body={"data": [{"id": "m", "owned_by": owner, "created": int(time.time())}]})
            if path == page and self.start:
                return Response(body=form.format(self.start).encode())
            return super().route(method, path, *rest)

    with Restartable(lambda body: server.text) as server:
        assert [run_on(server.url).json["correct"] for _ in range(2)] == [2, 2]
        assert len(server.requests) == 2
        for server.text, server.start, correct in (("a", 2, 0), ("b", None, 2), ("a", None, 0)):
            assert run_on(server.url).json["correct"] == correct
