import pytest
from failures import say
from reported import result, results, stored
from sklearn.metrics import accuracy_score, confusion_matrix

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.cli.terminal.report import show_comparison
from gtfsbench.report.published import published_for
from gtfsbench.report.render.markdown import as_markdown
from gtfsbench.report.report import build_report


def test_a_pair_is_its_confusion_matrix(tmp_path):
    first, second = "++++--?--+", "++-?++++-+"
    runs = [stored(tmp_path / "a", results(first)), stored(tmp_path / "b", results(second)[::-1], mode="ps")]
    report = build_report(runs)
    (pair,) = report.groups[0].pairs
    truths = [[sign == "+" for sign in signs] for signs in (first, second)]
    found = pair.overall
    assert [[found.neither, found.gained], [found.lost, found.both]] == confusion_matrix(*truths).tolist()
    assert (found.consistency, found.difference) == (accuracy_score(*truths), 0.2)
    assert (pair.lost, pair.gained, report.warnings) == (["q2", "q3"], ["q4", "q5", "q6", "q7"], [])


def test_unlike_questions_answers_and_feeds_are_not_compared_in_silence(tmp_path):
    other = [
        result("q0", "-"),
        result("q1", "-", {"question": "Else?"}),
        result("q2", "-", {"answer": 2}),
        result("q3", "!"),
    ]
    runs = [
        stored(tmp_path / "a", results("+++++"), {"fingerprints": {"feed": "x", "questions": "1"}}),
        stored(tmp_path / "b", other, {"fingerprints": {"feed": "y", "questions": "2"}}),
        stored(tmp_path / "c", results("+", "other"), {"fingerprints": {"questions": "3"}}, set="else"),
    ]
    report = build_report(runs)
    assert [[pair.lost for pair in group.pairs] for group in report.groups] == [[["q0"]], []]
    assert report.warnings == [
        "These have no question in common, and are not compared with each other: A, B (own); C (else).",
        "A and B were run on different feeds, or on different parts of one.",
        "A and B are compared on 1 of their questions. Left out: 1 only in A; 1 with the same id but another text; "
        "1 with different expected answers; 1 with an API error or no label.",
    ]
    assert "These runs differ in their questions and feed" in as_markdown(report)


def test_the_best_recipe_is_among_one_models_finished_runs(tmp_path, capsys):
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
    (group,) = build_report(runs).groups
    (best,) = group.best
    assert (best.runs, best.overall.runs, best.potential) == (["A", "B", "C"], ["C"], 5 / 6)
    assert {name: won.runs for name, won in best.categories.items()} == {"simple": ["A"], "complex": ["B", "C"]}
    assert {name: (won.runs, won.score.correct) for name, won in best.types.items()} == {"multiple": (["B", "C"], 2)}
    assert [entry.label for entry in group.entries[1:3]] == ["m, zs, cot", "m, zs, cot, shots 3"]
    assert {pair.first for pair in group.pairs} == {"A"}
    show_comparison(runs)
    assert "the accuracy would be 83.3%" in capsys.readouterr().out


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
    text = as_markdown(build_report([stored(tmp_path, some, {"floors": {"DD": 0.1972}}, set="stbench/DD", limit=2)]))
    assert "|  | Accurate computation<br>DD |\n" in text
    assert (
        "| A: m, zs<br>published answers; sample of 2 | 50.0%<br>1/2<br>9.5–90.5 |\n| Trivial baseline | 19.7% |"
        in text
    )
    assert "| GPT-4o (published) | 54.3% |" in text


def test_errors_and_overruled_grades_keep_people_and_models_apart(tmp_path):
    some = results("+----?")
    run = stored(tmp_path, some, set="gtfs-retrieval")
    person, model = Annotator(run, "first"), Annotator(run, "second", "model")
    say(person, some[4], "suggestion", category="logic")
    assert build_report([run]).entries[0].errors is None

    say(person, some[1], category="logic")
    say(person, some[2], category="wrong-gold", grade="correct", reason="The feed says so.")
    say(model, some[3], category="attribute-mapping")
    say(model, some[5], grade="correct", reason="It names the option.")
    report = build_report([run])
    (entry,) = report.entries
    assert entry.errors.errors == {"person": {"logic": 1}, "model": {"attribute-mapping": 1}}
    assert (entry.summary.correct, {name: view.correct for name, view in entry.views.items()}) == (
        1,
        {"overruled by people (1 changed)": 2, "overruled, model-labelled (2 changed)": 3},
    )
    text = as_markdown(report)
    assert "| A, labelled by people | A, model-labelled | GPT-3.5-Turbo, ps (published) |" in text
    assert "| attribute-mapping | 0 | 1 | 18 | 3 |\n| logic | 1 | 0 | 8 | 10 |" in text
    assert "failures with no category: 1." in text
