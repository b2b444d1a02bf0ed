from statistics import stdev

import pytest
from reported import repeated, results, stored

from gtfsbench.report.render.markdown import as_markdown
from gtfsbench.report.report import build_report


def on_feed(path, some, feed, questions=None, **settings):
    fingerprints = {"feed": feed, "questions": questions or feed}
    return stored(path, some, {"fingerprints": fingerprints}, set="gtfs-queries", feed=feed, **settings)


def test_a_study_is_one_table_of_models_by_feeds(tmp_path):
    signs = {("x", "a/north.zip"): "+++", ("x", "south"): "+a+", ("y", "a/north.zip"): "aa+", ("y", "south"): "aaa"}
    runs = [
        on_feed(tmp_path / str(at), repeated({"q1": each, "q2": "+++"}), feed, model=model, repeats=3)
        for at, ((model, feed), each) in enumerate(signs.items())
    ]
    report = build_report(runs)
    assert [[cell.correct for cell in row.cells] for row in report.matrix.rows] == [[6, 5], [4, 3]]
    assert [(pair.first, pair.second) for group in report.groups for pair in group.pairs] == [("A", "C"), ("B", "D")]
    assert report.warnings == []
    text = as_markdown(report)
    assert "## Models by feed, on gtfs-queries\n\n|  | north | south | mean |" in text
    assert "| y, zs<br>runs C, D | 66.7%<br>4/6<br>" in text
    assert "<br>SD 0.0, 3 repeats | 58.3% |" in text


def test_seeds_share_a_cell_and_are_no_rival_recipes(tmp_path):
    signs = ("++++", "++--", "+---")
    report = build_report([stored(tmp_path / each, results(each), seed=seed) for seed, each in enumerate(signs)])
    ((cell,),) = (row.cells for row in report.matrix.rows)
    assert (cell.runs, cell.accuracy) == (["A", "B", "C"], 7 / 12)
    assert cell.standard_deviation == pytest.approx(stdev([1, 0.5, 0.25]))
    assert report.groups[0].best == []


def test_unlike_runs_share_no_cell_and_unlike_questions_get_a_warning(tmp_path):
    runs = [
        on_feed(tmp_path / "a", results("+"), "one/gtfs.zip"),
        on_feed(tmp_path / "b", results("-"), "one/gtfs.zip"),
        on_feed(tmp_path / "c", results("-"), "one/gtfs.zip", "others", seed=1, shots=3),
        on_feed(tmp_path / "d", results("-"), "two/gtfs.zip"),
    ]
    report = build_report(runs)
    assert [[cell and cell.runs for cell in row.cells] for row in report.matrix.rows] == [
        [["A"], ["D"]],
        [["B"], None],
        [["C"], None],
    ]
    assert "On gtfs-queries on one/gtfs.zip, the rows differ in their questions" in as_markdown(report)
