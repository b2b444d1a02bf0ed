"""`gtfsbench run` on a sheet of a user's own questions."""

import csv

from asking import lines
from scripted import ScriptedServer

# The question, the answer as it is typed, and the model's program.
ROWS = [
    ("Which routes run late?", "110, 110N, 111", "SELECT unnest(['111', '110', '110N'])"),
    ("How long is the ride?", "54 minutes", "SELECT 54"),
    ("Is there a ferry?", "Yes", "SELECT true"),
    ("What share is accessible?", "90.9%", "SELECT 100 * 10 / 11"),
    ("Which stop is busiest?", "A or B", "SELECT 'B'"),
    ("What is the cheapest fare?", "2.50", "SELECT 2.45"),
]


def test_answers_are_graded_as_typed_and_the_feed_is_named(cli, tmp_path):
    with (tmp_path / "mine.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("Question", "Correct Answer"), *(row[:2] for row in ROWS)])

    def reply(body):
        return next(f"```sql\n{sql}\n```" for question, _, sql in ROWS if question in body["messages"][-1]["content"])

    with ScriptedServer(reply) as server:
        model = ("--model", "m", "--base-url", server.url, "--recipe", "paper", "--language", "sql")
        done = cli("run", "--mode", "ps", "--set", "mine.csv", *model, "--sandbox", "local", "--out", "run")
    outcomes = {result["id"]: result["outcome"] for result in lines(tmp_path / "run", "results.jsonl")}
    assert outcomes == {f"q{number}": "correct" for number in range(1, 6)} | {"q6": "wrong"}
    assert "No --feed was given" in done.stderr
    assert "on the demo feed, not trimmed" in done.stdout
