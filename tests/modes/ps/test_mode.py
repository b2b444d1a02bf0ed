import pytest
from asking import lines, question_file, replies
from sandboxes import need_docker
from scripted import Response, ScriptedServer

CASES = {
    "[query]": ("```sql\nSELECT count(*) FROM routes\n```", "correct"),
    "[pandas]": ("```python\nresult = len(feed.routes)\n```", "correct"),
    "[whole]": (Response("```sql\nSELECT count(*) FROM routes\n```\nThis qu", finish="length"), "correct"),
    "[column]": ("```sql\nFROM range(10)\n```", "wrong"),
    "[broken]": ("```python\nresult = feed.routes['nonesuch']\n```", "program-error"),
    "[blocked]": ("```python\nimport os\nresult = 7\n```", "program-error"),
    "[loop]": ("```python\nwhile True:\n    result = 7\n```", "timeout"),
    "[cut]": (Response("```sql\nSELECT count(*) FROM routes", finish="length"), "truncated"),
    "[prose]": ("There are 7 routes.", "unreadable"),
    "[empty]": ("", "empty"),
    "[refused]": (Response(None, message={"refusal": "No."}), "refused"),
}


@pytest.mark.parametrize("backend", ["local", "docker"])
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


def test_a_question_without_a_feed_is_a_variable(cli, data):
    with ScriptedServer(lambda body: "```python\nresult = 1 if 'Northeast' in question else 2\n```") as server:
        options = ("--model", "m", "--base-url", server.url, "--sandbox", "local", "--limit", 16, "--out", "run")
        summary = cli("run", "--mode", "ps", "--set", "stbench/DD", *options, "--json").json
    assert set(summary["outcomes"]) == {"correct", "wrong"}
