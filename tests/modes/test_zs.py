"""Zero-shot prompts, and recipe files for zero-shot and multiple choice, as a server gets them."""

import pytest
from asking import lines, question_file
from scripted import ScriptedServer

QUESTIONS = {
    "zs": {"question": "How many trips run tomorrow?", "answer": 4},
    "mcq": {"question": "Which file?", "options": {"a": "stops.txt", "b": "trips.txt"}, "answer": "b"},
}


@pytest.fixture
def sent(cli, tmp_path):
    """Run one question, and return the body of its request."""

    def run(mode, *options, **fields):
        file = question_file(tmp_path, QUESTIONS[mode] | fields)
        budget = ("--budget", 99_000) if mode == "zs" else ()
        with ScriptedServer(lambda body: "Answer: b") as server:
            cli("run", "--mode", mode, "--set", file, *budget, "--model", "m", "--base-url", server.url, *options)
        return server.requests[0]

    return run


def test_zero_shot_is_told_the_date(sent):
    own, given = {"now": "2026-03-10T08:00:00"}, ("--now", "2026-07-04 17:30")
    assert "Tuesday 2026-03-10, 08:00" in sent("zs", *given, **own)["messages"][-1]["content"]
    assert "Saturday 2026-07-04, 17:30" in sent("zs", *given)["messages"][-1]["content"]
    assert sent("zs")["messages"][-1]["content"].startswith("How many trips")


@pytest.mark.parametrize("mode", ["zs", "mcq"])
@pytest.mark.parametrize("base", ["plain", "cot"])
def test_an_export_sends_what_its_base_does(cli, sent, mode, base):
    cli("recipe", "export", base, "--mode", mode, "--out", "mine.toml")
    assert sent(mode, "--recipe", "mine.toml") == sent(mode, "--recipe", base)


@pytest.mark.parametrize("mode", ["zs", "mcq"])
def test_an_edited_prompt_is_sent_and_kept_in_the_run(sent, tmp_path, mode):
    text = f"mode = '{mode}'\nbase = 'plain'\nsystem = 'Réponds en {{JSON}}.'\nmax_tokens = 77\n"
    (tmp_path / "mine.toml").write_text(text, encoding="utf-16")
    body = sent(mode, "--recipe", "mine.toml", "--out", "run")
    assert body["messages"][0]["content"] == "Réponds en {JSON}."
    assert lines(tmp_path / "run")[0]["attempts"][0]["request"]["max_tokens"] == 77
    assert (tmp_path / "run" / "recipe.toml").read_text(encoding="utf-8") == text


def test_worked_examples_come_before_the_feed_with_their_reasoning(sent, tmp_path):
    text = "mode = 'zs'\nbase = 'cot'\n[[examples]]\nquestion = 'Two and two?'\nreasoning = 'Add them.'\nanswer = 4"
    (tmp_path / "mine.toml").write_text(text)
    _, asked, answered, opening, *_ = sent("zs", "--recipe", "mine.toml")["messages"]
    assert asked["content"].startswith("Two and two?\n\nThink step by step")
    assert (answered["role"], answered["content"], opening["role"]) == ("assistant", "Add them.\nAnswer: 4", "user")


@pytest.mark.parametrize(
    ("mode", "text", "message"),
    [
        ("zs", "mode = 'mcq'\nbase = 'plain'", "a recipe for --mode mcq"),
        ("zs", "base = 'plain'\nquestion = 'Well?'", "question must contain {question}"),
        ("zs", "base = 'plain'\nshots = 4", "has 3 worked examples"),
        ("zs", "base = 'plain'\n[[examples]]\nquestion = 'Why?'", "example 1 must have a question and an answer"),
        ("mcq", "base = 'plain'\nsytem = 'x'", "sytem is not a prompt"),
        ("mcq", "base = 'plain'\nmax_tokens = 0", "max_tokens must be 1 or more"),
        ("mcq", "base = 'workflow'", "this set has only: plain, cot"),
    ],
)
def test_a_fault_in_the_file_is_named(cli, tmp_path, mode, text, message):
    (tmp_path / "mine.toml").write_text(text)
    assert message in cli("run", "--mode", mode, "--recipe", "mine.toml", "--model", "baseline:random", status=2).stderr
