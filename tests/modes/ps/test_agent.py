import pytest
from asking import lines, question_file
from scripted import ScriptedServer

FINAL = "```sql\nSELECT count(*) FROM routes\n```"


def look(query):
    return f"Let me check.\n```sql\n-- explore\n{query}\n```"


@pytest.fixture
def solve(cli, tmp_path):
    def run(*replies, recipe="agent"):
        """The stored result, and the last message of each request. The last reply is repeated."""
        file = question_file(tmp_path, {"question": "How many routes are there?", "answer": 7})

        def reply(body):
            return replies[min(sum(turn["role"] == "assistant" for turn in body["messages"]), len(replies) - 1)]

        with ScriptedServer(reply) as server:
            options = ("--model", "m", "--base-url", server.url, "--sandbox", "local", "--shots", 0, "--out", "run")
            cli("run", "--mode", "ps", "--recipe", recipe, "--set", file, *options)
        return lines(tmp_path / "run")[0], [body["messages"][-1]["content"] for body in server.requests]

    return run


def test_a_look_is_answered_and_only_the_final_program_is_graded(solve):
    result, sent = solve(look("SELECT range AS n FROM range(500)"), look("SELECT nonesuch FROM routes"), FINAL)
    assert (result["outcome"], len(result["attempts"])) == ("correct", 3)
    assert sent[1].startswith('["n"]\n[0]\n')
    assert "[19]\nRows: 20, and more that were cut off.\nLooks left: 4" in sent[1]
    assert len(result["attempts"][0]["execution"]["rows"]) == 20
    assert "nonesuch" in sent[2]


def test_a_look_is_never_the_answer_even_if_it_has_it(solve):
    result, sent = solve(look("SELECT count(*) FROM routes"))
    assert result["outcome"] == "program-error"
    assert [attempt["execution"]["status"] for attempt in result["attempts"]] == ["ok"] * 5 + ["blocked"] * 3
    assert "No looks are left" in sent[5]


def test_a_long_value_is_not_sent_and_a_file_sets_the_limits(solve, tmp_path):
    (tmp_path / "mine.toml").write_text('base = "agent"\nsteps = 1', encoding="utf-8")
    result, sent = solve(look("SELECT repeat('x', 200000) AS name"), FINAL, recipe="mine.toml")
    assert result["outcome"] == "correct"
    assert sent[1].startswith('["name"]\nRows: 0, and more that were cut off.\nNo looks are left')


def test_ask_shows_the_final_program(cli):
    def reply(body):
        return FINAL if "Looks left" in body["messages"][-1]["content"] else look("FROM routes")

    with ScriptedServer(reply) as server:
        options = ("--model", "m", "--base-url", server.url, "--sandbox", "local", "--recipe", "agent", "--json")
        answer = cli("ask", "How many routes are there?", *options).json
    assert (answer["rows"], len(server.requests)) == ([[7]], 2)
