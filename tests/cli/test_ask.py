import pytest
from asking import question_file
from scripted import ScriptedServer, error
from talking import odd_feed

import gtfsbench


@pytest.fixture
def ask(cli):
    def run(reply, *args, status=0):
        with ScriptedServer(lambda body: reply) as server:
            done = cli("ask", *args, "--model", "m", "--base-url", server.url, "--sandbox", "local", status=status)
        done.requests = server.requests
        return done

    return run


def test_the_answer_is_the_programs_result(ask, tmp_path):
    question, reply = "How many trips has route 1?", "99!\n```sql\nSELECT count(*) FROM trips WHERE route_id = '1'\n```"
    done = ask(reply, question, "--json", "--price-in", 1, "--price-out", 2, "--save", "a.csv")
    trips = done.json["answer"]
    assert (done.json["status"], done.json["rows"], trips) == ("ok", [[trips]], 68)
    assert done.json["grounds"]["names"][0]["id"] == "1"
    assert done.json["cost"] == pytest.approx((done.json["prompt_tokens"] + 2 * done.json["completion_tokens"]) / 1e6)
    assert (tmp_path / "a.csv").read_text(encoding="utf-8-sig").split()[1] == str(trips)


@pytest.mark.parametrize("recipe", ["assisted", "agent", "paper", "guided"])
def test_ask_the_api_and_run_send_the_same_messages(ask, cli, tmp_path, recipe):
    question, now = "how many buses on the 1 from centrl station tmrw after 7pm", "2026-12-23T08:10"
    reply = "```sql\nSELECT count(*) FROM trips WHERE route_id = '2'\n```"  # so that a repair is asked for too
    options = ("--recipe", recipe, "--now", now)
    asked = ask(reply, question, *options).requests
    assert len(asked) == (1 if recipe in ("paper", "guided") else 2)

    file = question_file(tmp_path, {"question": question, "answer": 1})
    with ScriptedServer(lambda body: reply) as server:
        model = ("--model", "m", "--base-url", server.url, "--sandbox", "local")
        cli("run", "--mode", "ps", "--set", file, *model, *options, "--no-cache")
        with gtfsbench.Feed(model="m", base_url=server.url, sandbox="local", recipe=recipe, now=now) as feed:
            feed.ask(question)
    assert server.requests == asked * 2


def test_a_model_that_declines(ask):
    found = ask("Cannot answer: no ridership.", "How many people ride the 1?", "--json", status=1).json
    assert (found["status"], found["message"], found["answer"]) == ("declined", "no ridership.", None)


def test_json_never_has_a_zero_for_a_date_outside_the_feed(ask):
    reply = "```sql\nSELECT count(*) FROM runs WHERE date = '2030-01-01'\n```"
    found = ask(reply, "How many trips run on 1 January 2030?", "--json", status=1).json
    assert (found["status"], found["answer"], found["rows"]) == ("outside-dates", None, [])
    assert found["grounds"]["dates"][0]["runs"] is None


def test_an_ambiguous_name_lists_its_candidates_and_fails(ask, tmp_path):
    done = ask("", odd_feed(tmp_path / "feed"), "Where is Elm Street?", "--json", status=2)
    assert [candidate["id"] for candidate in done.json["candidates"]] == ["E1", "E2"]
    assert done.requests == []


def test_an_input_is_never_saved_over(ask, cli, tmp_path):
    (riders := tmp_path / "riders.csv").write_text("stop_id,boardings\n101,640\n")
    files = ("--with", riders, "--save", "riders.csv")
    assert "is an input" in ask("```sql\nSELECT 1\n```", "How many?", *files, status=2).stderr
    assert "is an input" in cli("exec", "--sql", "SELECT 1", *files, status=2).stderr
    assert "640" in riders.read_text()


def test_faults(ask, cli):
    assert "Error" in ask(error(401), "How many routes are there?", status=1).stderr
    assert "one question" in cli("ask", "feed.zip", status=2).stderr
