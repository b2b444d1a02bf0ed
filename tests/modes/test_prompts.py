"""No prompt shows a model the reference of any question of its set."""

import json
import re

import pytest
from asking import lines
from small_feeds import small_feed, timetable

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.locations import bundled
from gtfsbench.modes.ps.catalogue import RECIPES
from gtfsbench.modes.ps.examples import read_examples
from gtfsbench.sets.catalogue import open_set
from gtfsbench.sets.files import write_questions

METHODS = [
    *(("--mode", "ps", "--recipe", recipe) for recipe in RECIPES),
    ("--mode", "ps", "--recipe", "paper", "--language", "sql"),
    ("--mode", "ps", "--recipe", "assisted", "--language", "python"),
    ("--mode", "ps", "--recipe", "assisted", "--tables", "raw"),
    ("--mode", "zs", "--recipe", "cot", "--shots", 3, "--budget", 999_000),
]


def without_literals(text):
    return " ".join(re.sub(r"'[^'\n]*'|\b\d+(\.\d+)?\b", "?", text).lower().split())


def references_in(text, questions):
    """List the references that the text holds as a whole program, with their own values or with others."""
    blocks = {without_literals(block) for block in re.findall(r"```\w*\n(.*?)```", text, re.DOTALL)}
    programs = {each.text for q in questions if q.reference for each in (q.reference, *q.other_references)}
    return [program for program in programs if f"{program}\n" in f"{text}\n" or without_literals(program) in blocks]


def every_example():
    return "\n".join(f"```sql\n{example.program.text}\n```" for example in read_examples("sql"))


@pytest.mark.parametrize("feed", ["demo", "small"])
@pytest.mark.parametrize("name", ["gtfs-queries", "gtfs-everyday", "gtfs-hard"])
@pytest.mark.slow
def test_no_exported_prompt_holds_a_reference(cli, tmp_path, name, feed):
    source = bundled("feeds", "demo")
    if feed == "small":
        calls = timetable(t="A 08:00, B 08:05, C 08:10", u="C 09:00, B 09:07, A 09:20")
        small_feed(source := tmp_path / "feed", trips="route_id,service_id,trip_id|r,s,t|r,s,u", stop_times=calls)
    questions = open_set(name, feed=load_feed(source), count=30 if name == "gtfs-hard" else 100).questions
    write_questions(questions, tmp_path / "set.jsonl")
    assert not references_in(every_example(), questions)
    for number, method in enumerate(METHODS):
        out = f"{number}.jsonl"
        cli(
            "run",
            "--set",
            "set.jsonl",
            "--feed",
            source,
            *method,
            "--model",
            "baseline:random",
            "--export-prompts",
            out,
        )
        prompts = lines(tmp_path, out)
        assert len(prompts) == len(questions)
        texts = {message["content"] for prompt in prompts for message in prompt["messages"]}
        assert not references_in("\n".join(texts), questions), method


def test_no_example_is_a_reference_of_the_default_set_and_one_would_be_noticed():
    questions = open_set("gtfs-queries", count=110).questions
    assert not references_in(every_example(), questions)
    leaked = next(question.reference.text for question in questions if "'" in question.reference.text)
    with_other_values = re.sub(r"'[^']*'", "'other'", leaked)
    assert leaked in references_in(f"```sql\n{with_other_values}\n```", questions)


def test_no_example_is_a_reference_of_the_papers_set(data):
    assert not references_in(every_example(), open_set("gtfs-retrieval").questions)


@pytest.mark.parametrize("recipe", ["paper", "assisted", "agent"])
def test_every_recipe_knows_which_day_tomorrow_is(cli, tmp_path, recipe):
    question = {"question": "How many trips run tomorrow?", "answer": 4, "now": "2026-07-03T08:00:00"}
    (tmp_path / "set.jsonl").write_text(json.dumps(question))
    run = ("run", "--mode", "ps", "--set", "set.jsonl", "--feed", bundled("feeds", "demo"), "--recipe", recipe)
    cli(*run, "--model", "baseline:random", "--export-prompts", "prompts.jsonl")
    [prompt] = lines(tmp_path, "prompts.jsonl")
    assert ("Friday 2026-07-03" if recipe == "paper" else "2026-07-04") in prompt["messages"][-1]["content"]


def test_weekdays_are_not_pinned_to_one_date_and_sample_values_are_not_a_row(cli, tmp_path):
    (tmp_path / "set.jsonl").write_text('{"question": "How many trips leave before 9:00 AM on weekdays?", "answer": 1}')
    cli("run", "--mode", "ps", "--set", "set.jsonl", "--model", "baseline:random", "--export-prompts", "prompts.jsonl")
    [prompt] = lines(tmp_path, "prompts.jsonl")
    assert "may mean every such day in the calendar, or one typical day" in prompt["messages"][-1]["content"]
    assert "Values on different lines do not belong together" in prompt["messages"][0]["content"]
