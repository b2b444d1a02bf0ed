"""Files that releases wrote, which every later release must open whole. Add to them, and never write them again.

`stored/1` is from version 0.1.0 (commit 66d900f) and `stored/2` from 0.2.0 (commit 3186c34), where a scripted server
gave the replies. The only edit is that the paths in `run.json` were made relative.
"""

import json
import shutil

import pytest
from asking import lines
from needs import ROOT

from gtfsbench.annotation.labels import read_labels
from gtfsbench.runs.folder import Run
from gtfsbench.sets.files import read_questions

STORED = ROOT / "tests" / "stored"
SCORES = {"1/ps": (6, 10), "1/zs": (2, 2), "1/mcq": (1, 4), "2/ps": (2, 4), "2/zs": (0, 2), "2/mcq": (2, 6)}


def holds(loaded, stored):
    """Whether every stored value is in what was loaded. A later release may add fields."""
    if isinstance(stored, dict):
        return all(holds(loaded[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(loaded) == len(stored) and all(map(holds, loaded, stored))
    return loaded == stored


@pytest.mark.parametrize("name", SCORES)
def test_a_run_grades_as_it_did(cli, tmp_path, name):
    shutil.copytree(STORED / name, tmp_path / "run")
    summary = cli("rescore", "run", "--json").json
    assert (summary["correct"], summary["total"], summary["changed"]) == (*SCORES[name], [])
    assert cli("report", "run", "--html", "report.html", "--json").json["runs"][0]["correct"] == SCORES[name][0]


@pytest.mark.parametrize("name", SCORES)
def test_every_stored_value_of_a_run_is_loaded(name):
    run = Run(STORED / name)
    assert holds(run.info.model_dump(mode="json"), json.loads((run.path / "run.json").read_bytes()))
    prefixes = {line["prefix"]: line["messages"] for line in lines(run.path, "prefixes.jsonl")}
    for line, result in zip(lines(run.path), run.results(), strict=True):
        for attempt in line["attempts"]:
            attempt["request"]["messages"][:0] = prefixes.get(attempt["request"].pop("prefix", None), [])
        assert holds(result.model_dump(mode="json"), line)


@pytest.mark.parametrize(("name", "feed"), [("2/ps", ()), ("2/zs", ("--feed", STORED / "2" / "trimmed.zip"))])
def test_a_run_from_before_verify_existed_is_verified(cli, name, feed):
    assert cli("verify", STORED / name, *feed, "--sandbox", "local", "--json").json["verified"]


def test_annotations_still_count():
    labels = read_labels(Run(STORED / "1" / "ps"))
    assert labels.errors == {"attribute-mapping": 3, "logic": 1}
    label = labels.questions["gtfs-queries/trips-under-way-b3d90e83"]
    assert (label.by, label.note) == ("model", "Counts the trips that start later.")
    later = read_labels(Run(STORED / "2" / "ps")).questions.values()
    assert {(each.category, each.grade, each.by) for each in later} == {
        ("answer-format", None, "model"),
        ("logic", "correct", "model"),
    }


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_that_was_exported_earlier_is_imported(cli, tmp_path, suffix):
    shutil.copytree(STORED / "2" / "zs", tmp_path / "run")
    cli("annotate", "run", "--import", STORED / "2" / f"labels.{suffix}", "--author", "writer", "--as-model")
    assert {id: label.category for id, label in read_labels(Run(tmp_path / "run")).questions.items()} == {
        "gtfs-queries/route-color-584f5655": "logic",
        "gtfs-queries/route-mean-duration-0694daad": "data-structure",
    }


@pytest.mark.parametrize("release", ["1", "2"])
@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx"])
def test_question_files(release, suffix):
    questions = read_questions(STORED / release / f"questions.{suffix}")
    stored = lines(STORED / release, "questions.jsonl")
    assert len(stored) == 4
    assert holds([question.model_dump(mode="json") for question in questions], stored)
