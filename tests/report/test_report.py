from types import SimpleNamespace

import pandas as pd
import pytest
from failures import say
from reported import markdown, results, stored

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.report.published import published_for
from gtfsbench.report.report import Report
from gtfsbench.runs.records import Settings
from gtfsbench.sets.official.replies import read_replies


def test_the_best_recipe_is_among_one_models_finished_runs(tmp_path):
    def run(name, simple, complex, info=None, **settings):
        some = [
            *results(simple, "s", category="simple"),
            *results(complex, "c", category="complex", tags={"type": "multiple"}),
        ]
        return stored(tmp_path / name, some, info, **{"recipe": name, **settings})

    runs = [
        run("plain", "+++", "---"),
        run("cot", "+--", "++-"),
        run("shots", "++-", "++-", recipe="cot", shots=3),
        run("unfinished", "+++", "+++", {"planned": 7}),
        run("faulty", "+++", "++!"),
        run("rival", "+++", "+++", model="other"),
        run("floor", "+++", "+++", {"is_baseline": True}),
    ]
    (best,) = Report(runs).as_json()["best"]
    assert (best["runs"], best["overall"]["runs"], best["potential"]) == (["A", "B", "C"], ["C"], 5 / 6)
    assert {name: won["runs"] for name, won in best["categories"].items()} == {"simple": ["A"], "complex": ["B", "C"]}
    assert [(won["runs"], won["score"]["correct"]) for won in best["types"].values()] == [(["B", "C"], 2)]
    assert "the accuracy would be 83.3%" in markdown(*runs, details=True)


@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ({"set": "gtfs-understanding"}, True),
        ({"set": "gtfs-understanding", "rotate": True}, False),
        ({"set": "stbench/DD,TP"}, True),
        ({"set": "stbench", "augment": True}, False),
        ({"set": "space2024/dev"}, True),
        ({"set": "space2024/train"}, False),
        ({"set": "gtfs-spec"}, False),
    ],
)
def test_published_figures_go_only_with_their_set(tmp_path, settings, shown):
    assert bool(published_for(stored(tmp_path, [], **settings).info)) == shown


@pytest.mark.parametrize(("recomputed", "shown"), [(True, False), (None, False), (False, True)])
def test_answers_recomputed_on_a_trimmed_feed_are_another_set(tmp_path, recomputed, shown):
    info = stored(tmp_path, [], {"answers_recomputed": recomputed}, set="gtfs-retrieval", budget=5000).info
    assert bool(published_for(info)) == shown


def test_stbench_has_the_published_layout(tmp_path):
    some = results("+-", category="DD", tags={"dimension": "Accurate computation"})
    text = markdown(stored(tmp_path, some, {"floors": {"DD": 0.1972}}, set="stbench/DD", limit=2), details=True)
    assert "|  | DD | all |\n" in text
    assert "- Accurate computation: DD." in text
    assert "| m | 50.0% (9.5–90.5) | 50.0% (9.5–90.5) |\n| trivial baseline | 19.7% |" in text
    assert "| GPT-4o (published) | 54.3% |" in text


def test_consistency_is_set_beside_the_same_measure_of_the_papers(data):
    pairs = [(zs.correct, ps.correct) for zs, ps in zip(read_replies("zs"), read_replies("ps"), strict=True)]
    marked = pd.read_excel(data / "gtfs-llm" / "replies" / "GTFS Retrieval.xlsx")["Zeroshot Consistency"]
    assert all(all(pair) for pair, mark in zip(pairs, marked, strict=True) if mark)
    published = published_for(SimpleNamespace(settings=Settings(mode="ps", set="gtfs-retrieval", model="m")))
    assert {each.measure: each.share for each in published.agreement} == pytest.approx(
        {"consistent": sum(zs == ps for zs, ps in pairs) / 88, "both right": marked.mean()}, abs=0.0001
    )


def test_the_papers_figures_stand_in_a_report_on_its_set(tmp_path):
    def run(mode, simple, complex):
        some = [*results(simple, "s", category="simple"), *results(complex, "c", category="complex")]
        return stored(tmp_path / mode, some, set="gtfs-retrieval", mode=mode)

    text = markdown(run("zs", "++--", "----"), run("ps", "+++-", "+---"))
    assert "| zs and ps: consistent | 75.0% | 75.0% | 75.0% |\n| zs and ps: both right | 50.0% | 0.0% | 25.0% |" in text
    assert "GPT-3.5-Turbo, both right 29.5%" in text
    assert "| attribute-mapping | 18 | 3 |" in text
    assert "Failures with no label yet: 4 (ps)." in text


def test_errors_and_overruled_grades_keep_people_and_models_apart(tmp_path):
    some = results("+----?")
    run = stored(tmp_path, some, set="gtfs-retrieval")
    person, model = Annotator(run, "first"), Annotator(run, "second", "model")
    say(person, some[4], "suggestion", category="logic")
    assert Report([run]).entries[0].errors is None

    say(person, some[1], category="logic")
    say(person, some[2], category="wrong-gold", grade="correct", reason="The feed says so.")
    say(model, some[3], category="attribute-mapping")
    say(model, some[5], grade="correct", reason="It names the option.")
    report = Report([run])
    (entry,) = report.entries
    assert entry.errors.errors == {"person": {"logic": 1}, "model": {"attribute-mapping": 1}}
    assert (entry.summary.correct, {name: view.correct for name, view in entry.views.items()}) == (
        1,
        {"overruled by people (1 changed)": 2, "overruled, model-labelled (2 changed)": 3},
    )
    text = markdown(run)
    assert "| m, labelled by people | m, model-labelled | GPT-3.5-Turbo, ps (published) |" in text
    assert "| attribute-mapping | 0 | 1 | 18 | 3 |\n| logic | 1 | 0 | 8 | 10 |" in text
    assert "failures with no category: 1." in text
