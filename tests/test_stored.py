"""Files that a release wrote, which every later release must open whole. Add to them, and never write them again."""

import json
import shutil

import pytest
from needs import ROOT

from gtfsbench.annotation.labels import read_labels
from gtfsbench.runs.folder import Run
from gtfsbench.sets.files import read_questions

STORED = ROOT / "tests" / "stored" / "1"


@pytest.mark.parametrize(("name", "correct", "total"), [("ps", 6, 10), ("zs", 2, 2), ("mcq", 1, 4)])
def test_a_run_opens_and_grades_as_it_did(cli, tmp_path, name, correct, total):
    shutil.copytree(STORED / name, tmp_path / name)
    summary = cli("rescore", name, "--json").json
    assert (summary["correct"], summary["total"], summary["changed"]) == (correct, total, [])
    assert cli("report", name, "--html", "report.html", "--json").json["runs"][0]["correct"] == correct


def test_a_run_keeps_its_conversations():
    lines = (STORED / "ps" / "results.jsonl").read_text(encoding="utf-8").splitlines()
    for line, result in zip(map(json.loads, lines), Run(STORED / "ps").results(), strict=True):
        for stored, attempt in zip(line["attempts"], result.attempts, strict=True):
            system, *turns = attempt.request.messages
            assert "Tables, with sample values" in system.content
            assert [turn.model_dump() for turn in turns] == stored["request"]["messages"]
            assert attempt.reply.text == stored["reply"]["text"]


def test_annotations_still_count():
    labels = read_labels(Run(STORED / "ps"))
    assert labels.errors == {"attribute-mapping": 3, "logic": 1}
    label = labels.questions["gtfs-queries/trips-under-way-b3d90e83"]
    assert (label.by, label.note) == ("model", "Counts the trips that start later.")


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx"])
def test_question_files(suffix):
    questions = read_questions(STORED / f"questions.{suffix}")
    assert [question.answer for question in questions[:3]] == ["102", 21.5, "301"]
    assert [question.reference.language for question in questions] == ["sql"] * 4
    assert questions == read_questions(STORED / "questions.jsonl")
