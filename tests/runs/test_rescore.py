"""`rescore` brings runs of the first release up to today's grading."""

import json
import shutil

import pytest
from asking import lines
from needs import ROOT

from gtfsbench.runs.folder import Run


def old_run(folder, mode, change):
    """A stored run of the first release, with one result, which `change` edits."""
    shutil.copytree(ROOT / "tests" / "stored" / "1" / mode, folder / "run")
    line = lines(folder / "run")[0]
    line["question"] = {"id": line["id"], "question": "How many routes are there?", "answer": 7}
    line["attempts"] = line["attempts"][:1]
    change(line, line["attempts"][0])
    (folder / "run" / "results.jsonl").write_text(json.dumps(line) + "\n")


@pytest.mark.parametrize(
    ("reply", "before", "after"),
    [("Answer: ≈ 7", "unreadable", "correct"), ("Answer: 2\n\nQuestion: And stops?\nAnswer: 7", "correct", "wrong")],
)
def test_a_stated_answer_is_read_again(cli, tmp_path, reply, before, after):
    old_run(tmp_path, "zs", lambda line, attempt: (line.update(outcome=before), attempt["reply"].update(text=reply)))
    assert [change["after"] for change in cli("rescore", "run", "--json").json["changed"]] == [after]
    assert [line["outcome"] for line in lines(tmp_path / "run")] == [before, after]
    assert "rescore" in Run(tmp_path / "run").info.notices[-1]


def test_forged_rows_do_not_survive_a_rerun(cli, tmp_path):
    def forged(line, attempt):
        attempt["program"]["text"], attempt["execution"]["rows"] = "SELECT 1", [[7]]

    old_run(tmp_path, "ps", forged)
    assert cli("rescore", "run", "--json").json["correct"] == 1
    for _ in range(2):
        assert cli("rescore", "run", "--rerun", "--sandbox", "local", "--json").json["correct"] == 0
    assert len(lines(tmp_path / "run")) == 3


def test_a_program_that_failed_is_run_again_only_on_request(cli, tmp_path):
    def failed(line, attempt):
        line["outcome"], attempt["program"]["text"] = "program-error", "SELECT count(*) FROM routes"
        attempt["execution"] = {"status": "error", "error": "IO Error: No such file"}

    old_run(tmp_path, "ps", failed)
    assert cli("rescore", "run", "--json").json["correct"] == 0
    assert cli("rescore", "run", "--rerun", "--sandbox", "local", "--json").json["correct"] == 1


def test_a_missing_file_of_prefixes_is_named(cli, tmp_path):
    old_run(tmp_path, "ps", lambda line, attempt: None)
    (tmp_path / "run" / "prefixes.jsonl").unlink()
    assert "prefixes.jsonl is missing" in cli("rescore", "run", status=2).stderr
