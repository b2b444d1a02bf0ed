import asyncio

import pytest
from asking import lines, question_file, replies
from sandboxes import need_docker
from scripted import Response, ScriptedServer

from gtfsbench.execute.program import Execution
from gtfsbench.models.exchange import Reply
from gtfsbench.modes.attempt import Sampling
from gtfsbench.modes.ps.mode import grade
from gtfsbench.modes.ps.recipe import Tools, reason_for_declining
from gtfsbench.sets.question import Question

CASES = {
    "[query]": ("```sql\nSELECT count(*) FROM routes\n```", "correct"),
    "[pandas]": ("```python\nresult = len(feed.routes)\n```", "correct"),
    "[whole]": (Response("```sql\nSELECT count(*) FROM routes\n```\nThis qu", finish="length"), "correct"),
    "[column]": ("```sql\nFROM range(10)\n```", "wrong"),
    "[broken]": ("```python\nresult = feed.routes['nonesuch']\n```", "program-error"),
    "[blocked]": ("```python\nimport subprocess\nresult = 7\n```", "program-error"),
    "[loop]": ("```python\nwhile True:\n    result = 7\n```", "timeout"),
    "[cut]": (Response("```sql\nSELECT count(*) FROM routes", finish="length"), "truncated"),
    "[prose]": ("There are 7 routes.", "unreadable"),
    "[empty]": ("", "empty"),
    "[refused]": (Response(None, message={"refusal": "No."}), "refused"),
}


@pytest.mark.parametrize("backend", ["local", "docker"])
@pytest.mark.slow
def test_each_way_to_end_has_its_own_outcome(cli, tmp_path, backend):
    if backend == "docker":
        need_docker()
    file = question_file(tmp_path, *({"id": word, "question": f"Routes? {word}", "answer": 7} for word in CASES))
    with ScriptedServer(replies({word: reply for word, (reply, _) in CASES.items()})) as server:
        options = ("--model", "m", "--base-url", server.url, "--sandbox", backend, "--timeout", 3, "--out", "run")
        summary = cli("run", "--mode", "ps", "--recipe", "paper", "--set", file, *options, "--json").json
    assert {line["id"]: line["outcome"] for line in lines(tmp_path / "run")} == {w: o for w, (_, o) in CASES.items()}
    assert summary["sandbox"] == backend
    assert [message["role"] for message in server.requests[0]["messages"]] == ["system", "user", "assistant", "user"]
    assert all(body["temperature"] == 0 for body in server.requests)


def test_a_question_without_a_feed_is_a_variable(cli, data, tmp_path):
    with ScriptedServer(lambda body: "```python\nresult = question\n```") as server:
        options = ("--model", "m", "--base-url", server.url, "--sandbox", "local", "--limit", 3, "--out", "run")
        cli("run", "--mode", "ps", "--set", "stbench/DD", *options)
    seen = {line["question"]["question"]: line["attempts"][0]["execution"]["rows"] for line in lines(tmp_path / "run")}
    assert len(seen) == 3
    assert all(rows == [[question]] for question, rows in seen.items())


@pytest.mark.parametrize(
    ("reply", "answerable", "outcome"),
    [
        ("Cannot answer: no ridership.", False, "correct"),
        ("<think>Hm.</think>**Cannot answer:** no ridership.", False, "correct"),
        ("Cannot answer: no ridership.", True, "refused"),
        ("```sql\nSELECT NULL\n```", False, "wrong"),
        ("I cannot answer: but try\n```sql\nSELECT 7\n```", True, "correct"),
    ],
)
def test_declining_is_right_only_where_the_feed_has_no_answer(reply, answerable, outcome):
    async def say(request):
        return Reply(text=reply)

    rows = [[7]] if answerable else [[None]]
    tools = Tools(say, lambda program: Execution(status="ok", rows=rows), Sampling())
    attempt = asyncio.run(tools.attempt(tools.request(())))
    question = Question(id="q", question="?", answer=7 if answerable else None, answerable=answerable)
    assert grade(question, attempt).outcome == outcome


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Cannot answer: REASON\n\nThe feed has no route 1.", "The feed has no route 1."),
        ("Cannot answer: REASON: no ridership.", "no ridership."),
        ("Cannot answer: Reason for a delay is not in a timetable.", "Reason for a delay is not in a timetable."),
    ],
)
def test_the_prompts_placeholder_is_no_part_of_a_reason(reply, reason):
    assert reason_for_declining(Reply(text=reply)) == reason
