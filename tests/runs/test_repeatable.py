"""The same replies give the same score, even where a program leaves a tie or the order of rows open."""

from asking import lines, question_file
from scripted import ScriptedServer


def test_the_sql_of_a_run_has_one_thread(cli, tmp_path):
    file = question_file(tmp_path, {"question": "How many threads are there?", "answer": 1})
    with ScriptedServer(lambda body: "```sql\nSELECT current_setting('threads')\n```") as server:
        model = ("--model", "m", "--base-url", server.url)
        cli("run", "--mode", "ps", "--set", file, *model, "--sandbox", "local", "--out", "run")
    assert [line["answer"] for line in lines(tmp_path / "run")] == [1]
