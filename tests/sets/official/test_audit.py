import json

import pytest

from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.sets.catalogue import open_set
from gtfsbench.sets.official.audit import recheck, recorded_verdicts


@pytest.fixture(scope="module")
def sandbox():
    with open_sandbox("local") as opened:
        yield opened


def test_the_audited_88_agree_with_every_reference(data, sandbox):
    question_set = open_set("gtfs-retrieval")
    results = recheck(question_set, load_feed(question_set.feed), sandbox, 60)
    assert [problem for _, _, problem in results] == [None] * 88
    assert all(check.readings[0].pandas for check in recorded_verdicts("gtfs-retrieval").values())


def test_the_command_names_each_answer_that_its_references_do_not_give(cli, tmp_path):
    two = {"language": "sql", "text": "SELECT 2"}
    records = [
        {"id": "right", "answer": 1, "reference": "SELECT 1"},
        {"id": "wrong", "answer": 2, "reference": "SELECT 1"},
        {"id": "broken", "answer": 1, "reference": "SELECT nothing FROM stops"},
        {"id": "wide", "answer": 1, "alternatives": [2, 3], "reference": "SELECT 1", "other_references": [two]},
        {"id": "bare", "answer": 1},
    ]
    lines = (json.dumps({"question": "What?"} | record) for record in records)
    (tmp_path / "a.jsonl").write_text("\n".join(lines), encoding="utf-8")
    report = cli("sets", "audit", "a.jsonl", "--sandbox", "local", "--json", status=1).json
    assert (report["total"], report["checked"], report["agreed"]) == (5, 4, 1)
    assert report["problems"]["wrong"] == "A reference gives 1, not 2."
    assert "failed" in report["problems"]["broken"]
    assert report["problems"]["wide"] == "No reference gives the accepted answer 3."


def test_a_set_without_references_shows_its_verdicts_or_is_refused(data, cli):
    report = cli("sets", "audit", "gtfs-understanding", "--json").json
    assert report["checked"] == 0
    assert report["published"]["verdicts"]["gtfs-understanding/62"]["verdict"] == "wrong"
    assert "no reference programs" in cli("sets", "audit", "gtfs-spec", status=2).stderr
