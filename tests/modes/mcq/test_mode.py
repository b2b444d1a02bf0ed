import asyncio
from dataclasses import replace

import pytest
from scripted import Response, ScriptedServer, error

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.models.baselines import Baseline
from gtfsbench.models.exchange import Reply
from gtfsbench.models.open import open_model
from gtfsbench.models.replay import Replay
from gtfsbench.modes.attempt import Attempt
from gtfsbench.modes.mcq.mode import McqMode, grade, grade_text
from gtfsbench.sets.augment import augment
from gtfsbench.sets.question import Question, QuestionSet

FILES = {"a": "stops.txt", "b": "trips.txt", "c": "routes.txt"}
QUESTIONS = [
    Question(id=f"q{number}", question=f"Riddle {number}?", options=FILES, answer="b", category=f"c{number % 2}")
    for number in range(6)
]
OWN = QuestionSet("own", QUESTIONS, ("mcq",))
FIRST = QUESTIONS[0]
GUESSER = Baseline("baseline:random")
COMPLETER = Replay("replay", {})  # takes a text to continue, which a baseline does not


def through_endpoint(script, teaching=False, **settings):
    """The verdict on the first question, and the requests that the server saw."""

    async def ask(model):
        try:
            mode = McqMode(OWN, model, teacher=model if teaching else None, **settings)
            await mode.prepare(QUESTIONS[:3])
            return grade(FIRST, (await mode.solve(FIRST, model)).final)
        finally:
            await model.close()

    with ScriptedServer(script) as server:
        return asyncio.run(ask(open_model("m", base_url=server.url, cache=False, attempts=1))), server.requests


def test_the_plain_request():
    request = McqMode(OWN, GUESSER).request(FIRST)
    assert [message.role for message in request.messages] == ["system", "user"]
    assert request.messages[1].content.startswith("Riddle 0?\na) stops.txt\nb) trips.txt\nc) routes.txt\n")
    assert (request.temperature, request.max_tokens, request.shared) == (0, 16, 1)
    assert (request.choices, request.reference, request.completion) == (("a", "b", "c"), "b", False)


def test_a_text_to_continue():
    request = McqMode(OWN, COMPLETER, style="completion", shots=1).request(FIRST)
    text = "".join(message.content for message in request.messages)
    assert (request.completion, request.choices) == (True, (" a", " b", " c"))
    assert "\nAnswer: b\n\nRiddle 0?" in text
    assert text.endswith("\nAnswer:")


@pytest.mark.parametrize(
    ("reply", "outcome", "answer"),
    [
        (Reply(text="B"), "correct", "b"),
        (Reply(text="b) tri", finish="length"), "correct", "b"),
        (Reply(text="a"), "wrong", "a"),
        (Reply(text="a and b"), "wrong", ["a", "b"]),
        (Reply(text="a trip is a journey"), "unreadable", None),
        (Reply(text=" \n"), "empty", None),
        (Reply(reasoning="The answer is b."), "empty", None),
        (Reply(text="<think>The answer is b.</think>"), "empty", None),
        (Reply(text="<think>The answer is b.", finish="length"), "truncated", None),
        (Reply(text="<think>Answer: b</think>c"), "wrong", "c"),
        (Reply(text="The right answer is", finish="length"), "truncated", None),
        (Reply(text="b", finish="refused"), "refused", None),
        (Reply(text="I'm sorry, but I can't help with that."), "refused", None),
        (Reply(finish="too-long"), "too-long", None),
        (Reply(finish="api-error"), "api-error", None),
    ],
)
def test_outcomes(reply, outcome, answer):
    verdict = grade(FIRST, Attempt(request=McqMode(OWN, GUESSER).request(FIRST), reply=reply))
    assert (verdict.outcome, verdict.answer) == (outcome, answer)


def test_the_answer_to_a_question_of_its_own_making_is_not_read():
    reply = Reply(text="Hmm.\nQuestion: Another?\nAnswer: b")
    for style, outcome in (("completion", "unreadable"), ("chat", "correct")):
        request = McqMode(OWN, COMPLETER, style=style).request(FIRST)
        assert grade(FIRST, Attempt(request=request, reply=reply)).outcome == outcome


def test_other_kinds_of_answer():
    assert grade_text(FIRST.model_copy(update={"alternatives": ("c",)}), "c").outcome == "correct"
    assert grade_text(FIRST.model_copy(update={"labelled": False, "answer": None}), "c").outcome == "unscored"
    assert (
        grade_text(Question(id="n", question="?", options={"1": "x", "2": "y"}, answer=2), "2.0").outcome == "correct"
    )
    short = Question(id="s", question="The route_type of a bus?", answer=3)
    assert [grade_text(short, text).outcome for text in ("Answer: 3", "4", "bus")] == ["correct", "wrong", "unreadable"]


def test_the_cap_lifts_for_hidden_reasoning_at_an_endpoint():
    def script(body):
        cap = body.get("max_tokens") or body["max_completion_tokens"]
        return "b" if cap > 500 else Response(None, finish="length", usage={"completion_tokens": cap})

    verdict, requests = through_endpoint(script)
    assert (verdict.outcome, len(requests)) == ("correct", 2)


@pytest.mark.parametrize(
    ("logprobs", "outcome"),
    [
        ({"The": -0.1, "b": -3.0, "a": -4.0}, "correct"),
        ({"The": -0.1, "b": -3.0, "a": -2.0}, "wrong"),
        ({"The": -0.1, "b": -3.0, "a": -3.0}, "unreadable"),
        ({"The": -0.1}, "unreadable"),
    ],
)
def test_the_likeliest_option_is_chosen(logprobs, outcome):
    verdict, _ = through_endpoint(lambda body: Response("The", finish="length", logprobs=logprobs), logprobs=True)
    assert verdict.outcome == outcome


def test_log_probabilities_are_not_used_where_they_would_mislead():
    several = FIRST.model_copy(update={"answer": ["a", "b"]})
    many = Question(id="m", question="?", options={str(n): f"x{n}" for n in range(1, 12)}, answer="10")
    mode = McqMode(replace(OWN, questions=[FIRST, several, many]), GUESSER, logprobs=True)
    assert [mode.request(question).logprobs for question in (FIRST, several, many)] == [True, False, False]
    assert mode.notices[0].startswith("2 questions")
    assert len(mode.request(several).choices) == 7


def test_no_question_is_shown_itself_a_variant_or_a_repeat():
    repeat = FIRST.model_copy(update={"id": "again", "question": "riddle  0?"})
    whole = augment(replace(OWN, questions=[*QUESTIONS, repeat]), none=True, rotate=True)
    mode = McqMode(whole, GUESSER, shots=5)
    for question in whole.questions:
        shown = [message.content.lower().replace("  ", " ") for message in mode.request(question).messages[1:-1:2]]
        assert len(shown) == 5
        assert not any(question.question[-2:] in text or "none of these" in text for text in shown)


def test_examples_are_of_the_category_and_follow_the_seed():
    def shown(seed):
        return tuple(m.content[:8] for m in McqMode(OWN, GUESSER, shots=2, seed=seed).request(FIRST).messages[1:-1:2])

    assert {shown(seed) for seed in range(12)} == {("Riddle 2", "Riddle 4"), ("Riddle 4", "Riddle 2")}
    assert shown(3) == shown(3)


def test_a_teacher_writes_each_example_once():
    def script(body):
        return "Trips are listed there." if len(body["messages"]) == 1 else "Well.\nAnswer: b"

    verdict, (*taught, asked) = through_endpoint(script, teaching=True, recipe="cot", shots=1)
    prompts = [request["messages"][0]["content"] for request in taught]
    assert 2 <= len(prompts) == len(set(prompts)) <= 3
    assert asked["messages"][2]["content"] == "Trips are listed there.\nAnswer: b"
    assert verdict.outcome == "correct"


@pytest.mark.parametrize("response", ["", error(500)])
def test_a_teacher_that_fails_stops_the_run(response):
    with pytest.raises(GtfsbenchError):
        through_endpoint(lambda body: response, teaching=True, recipe="cot", shots=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recipe": "workflow"}, "Choose from: plain, cot"),
        ({"recipe": "cot", "shots": 1}, "--teacher"),
        ({"recipe": "cot", "logprobs": True}, "reasons first"),
        ({"teacher": GUESSER}, "--recipe cot"),
        ({"style": "completion"}, "--style chat"),
        ({"shots": 6}, "Only 5 examples"),
        ({"shots": -1}, "0 or more"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        McqMode(OWN, GUESSER, **settings).request(FIRST)


def test_the_fingerprint_follows_the_prompts():
    settings = [{}, {"shots": 1}, {"recipe": "cot"}, {"style": "completion"}, {"shots": 1, "selector": "centroid"}, {}]
    assert len({McqMode(OWN, COMPLETER, **each).fingerprint for each in settings}) == 5


def test_always_a_scores_255_of_the_published_975(cli, data):
    arguments = ("--set", "gtfs-understanding", "--gold", "published", "--model", "baseline:constant=a", "--json")
    done = cli("run", "--mode", "mcq", *arguments)
    assert (done.json["correct"], done.json["total"]) == (255, 975)
