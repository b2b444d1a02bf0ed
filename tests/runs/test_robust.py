import pytest
from asking import lines, question_file, replies, sql
from scripted import ScriptedServer

from gtfsbench.feed.loading.load import load_feed

IN_SQL = ("--recipe", "paper", "--language", "sql")  # a Python worker is slow to start


@pytest.mark.slow
def test_lucky_programs_pass_plain_grading_and_fail_on_altered_feeds(cli, tmp_path):
    count, first = "SELECT count(*) FROM trips", "SELECT min(stop_sequence) FROM stop_times"
    with load_feed().connect() as connection:
        (trips, sequence) = (connection.sql(query).fetchall()[0][0] for query in (count, first))
    file = question_file(
        tmp_path,
        {"id": "constant", "question": "constant?", "answer": trips, "reference": sql(count)},
        {"id": "order", "question": "order?", "answer": sequence, "reference": sql(first)},
        {"id": "honest", "question": "honest?", "answer": trips, "reference": sql(count)},
        {"id": "unchecked", "question": "unchecked?", "answer": 1},
        {"id": "missed", "question": "missed?", "answer": trips, "reference": sql(count)},
        {"id": "gone", "question": "gone?", "answer": 7, "reference": sql("SELECT 0")},
    )
    script = {
        "constant": f"SELECT {trips}",
        "order": "SELECT stop_sequence FROM stop_times LIMIT 1",
        "honest": "SELECT count(DISTINCT trip_id) FROM trips",
        "unchecked": "SELECT 1",
        "missed": "SELECT 1",
        "gone": "SELECT 1",
    }
    with ScriptedServer(replies(script)) as server:
        options = (*IN_SQL, "--model", "m", "--base-url", server.url, "--sandbox", "local", "--robust", 3)
        summary = cli("run", "--mode", "ps", "--set", file, *options, "--out", "run", "--json").json
    assert (summary["correct"], len(server.requests)) == (4, 6)
    assert (summary["robust"]["correct"], summary["robust"]["total"]) == (1, 4)
    robust = {line["id"]: line.get("robust") for line in lines(tmp_path / "run")}
    assert robust == {
        "constant": False,
        "order": False,
        "honest": True,
        "unchecked": None,
        "missed": False,
        "gone": None,
    }


def test_on_the_raw_track_programs_have_no_views_and_references_do(cli, tmp_path):
    reference = sql("SELECT count(DISTINCT trip_id) FROM calls")
    with load_feed().connect() as connection:
        trips = connection.sql(reference["text"]).fetchall()[0][0]
    script = {"views": reference["text"], "tables": "SELECT count(DISTINCT trip_id) FROM stop_times"}
    file = question_file(
        tmp_path, *({"id": id, "question": f"{id}?", "answer": trips, "reference": reference} for id in script)
    )
    with ScriptedServer(replies({f"{id}?": text for id, text in script.items()})) as server:
        options = (*IN_SQL, "--model", "m", "--base-url", server.url, "--sandbox", "local", "--robust", 1)
        cli("run", "--mode", "ps", "--set", file, *options, "--tables", "raw", "--out", "run")
    results = {line["id"]: (line["outcome"], line["robust"]) for line in lines(tmp_path / "run")}
    assert results == {"views": ("program-error", False), "tables": ("correct", True)}
