"""What varies among runs decides the main table, and which runs are compared."""

from statistics import stdev

import pytest
from reported import curve, markdown, on_feed, repeated, result, results, stored
from sklearn.metrics import accuracy_score, confusion_matrix
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from gtfsbench.errors import InputError
from gtfsbench.report.headline import headline
from gtfsbench.report.render.charts import charts_of
from gtfsbench.report.report import Report


@pytest.fixture(scope="module")
def twelve(tmp_path_factory):
    return curve(tmp_path_factory.mktemp("curve"))


def grid(report):
    matrix = report.matrix
    rows = {row.label: [cell and cell.correct for cell in row.cells] for row in matrix.rows}
    return matrix.columns, rows


def test_the_main_table_is_by_what_varies(twelve):
    report = Report(twelve)
    assert report.factors.varying == ["model", "mode", "budget"]  # the recipe and the shots only go with the mode
    assert grid(report) == (
        ["4,000 tokens", "32,000 tokens", "128,000 tokens"],
        {"small, zs": [25, 15, 5], "small, ps": [30] * 3, "large, zs": [35, 25, 15], "large, ps": [40] * 3},
    )
    assert report.warnings == []
    assert headline(report) == (
        "On gtfs-queries, accuracy ranges from 12.5% (small, zs, 128,000 tokens) to 100.0% (large, ps, 4,000 tokens, "
        "and 2 more). Of 24 paired differences, 16 are significant. In the largest, ps beats zs by 62.5 points (small, "
        "128,000 tokens, p < 0.001). The cheapest right answers cost 0.000667 EUR each (small, ps, 4,000 tokens, "
        "which scores 75.0%)."
    )


def test_rows_and_columns_choose_the_layout(twelve):
    columns, rows = grid(Report(twelve, rows=["budget"], columns=["Mode"]))
    assert (columns, len(rows), rows["32,000 tokens, large"]) == (["zs", "ps"], 6, [25, 40])
    assert grid(Report(twelve, rows=["budget,mode"]))[0] == ["small", "large"]
    for layout, message in (
        ({"rows": ["size"]}, "model, mode, budget"),
        ({"rows": ["mode"], "columns": ["mode"]}, "twice"),
    ):
        with pytest.raises(InputError, match=message):
            Report(twelve, **layout)


def test_categories_can_be_the_columns(tmp_path):
    run = stored(tmp_path, [*results("++-", "s", category="simple"), *results("+--", "c", category="complex")])
    assert grid(Report([run], columns=["category"])) == (["simple", "complex"], {"m": [2, 1]})


def test_each_comparison_is_of_one_factor_and_is_corrected_for_the_others(twelve):
    report = Report(twelve)
    raw = []
    for each in report.comparisons:
        first, second = ({entry.key: entry for entry in report.entries}[key] for key in (each.first, each.second))
        differing = [name for name in report.factors.varying if first.levels[name] != second.levels[name]]
        assert differing == [each.factor]
        table = confusion_matrix(*([r.correct for r in e.results] for e in (first, second)), labels=[False, True])
        raw.append(mcnemar(table, exact=True).pvalue)
    assert len(raw) == 6 + 6 + 12
    assert [each.p_value for each in report.comparisons] == pytest.approx(multipletests(raw, method="holm")[1])
    assert {each.label for each in report.comparisons if each.factor == "budget"} == {
        each.label for each in Report(twelve[::-1]).comparisons if each.factor == "budget"
    }


def test_a_comparison_is_its_confusion_matrix(tmp_path):
    first, second = "++++--?--+", "++-?++++-+"
    report = Report([stored(tmp_path / "a", results(first)), stored(tmp_path / "b", results(second)[::-1], mode="ps")])
    (pair,) = report.comparisons
    truths, found = [[sign == "+" for sign in signs] for signs in (first, second)], pair.overall
    assert [[found.neither, found.gained], [found.lost, found.both]] == confusion_matrix(*truths).tolist()
    assert (found.consistency, found.difference) == (accuracy_score(*truths), 0.2)
    assert (pair.lost, pair.gained, report.warnings) == (["q2", "q3"], ["q4", "q5", "q6", "q7"], [])


def test_repeats_do_not_make_a_difference_significant(tmp_path):
    signs = ({f"q{n}": "+a"[n < 3] * 10 for n in range(20)}, {f"q{n}": "+" * 10 for n in range(20)})
    runs = [
        stored(tmp_path / name, repeated(each), model=name, repeats=10) for name, each in zip("xy", signs, strict=True)
    ]
    assert Report(runs).comparisons[0].p_value == 0.25


@pytest.mark.parametrize(
    ("first", "second", "factor"),
    [
        ({"model": "x"}, {"model": "y", "reasoning_effort": "low"}, "model"),
        ({"model": "embedded", "recipe": "guided"}, {"model": "y", "recipe": "assisted"}, "model"),
        ({"recipe": "paper", "language": "python"}, {"recipe": "agent", "language": "sql"}, "recipe"),
        ({"base_url": "http://one/v1"}, {"base_url": "http://two/v1"}, "base_url"),
        ({"base_url": "http://one/v1"}, {"base_url": "http://two/v1", "mode": "zs", "budget": 16_000}, "mode"),
        ({"info": {"name": "warm"}, "temperature": 1.0}, {"info": {"name": "cold"}}, "temperature"),
        ({}, {}, "run"),
        ({"model": "x"}, {"model": "y", "mode": "zs"}, None),
        ({"model": "x", "recipe": "paper"}, {"model": "y", "recipe": "agent"}, None),
        ({}, {"mode": "zs", "budget": 4000, "tokens": 3000}, None),
    ],
)
def test_what_counts_as_one_factor(tmp_path, first, second, factor):
    runs = [
        on_feed(tmp_path / name, results("++-"), **{"mode": "ps"} | own) for name, own in (("a", first), ("b", second))
    ]
    report = Report(runs)
    assert [each.factor for each in report.comparisons] == ([factor] if factor else [])
    assert any("are not compared: they differ in" in warning for warning in report.warnings) == (factor is None)
    assert len({entry.label for entry in report.entries}) == 2


def test_runs_that_share_a_few_questions_by_chance_are_not_compared(tmp_path):
    runs = [
        on_feed(tmp_path / name, [*results(sign * 2), *results("+" * 28, name)], "north", budget, 900, info)
        for name, sign, budget in (("a", "+", 1000), ("b", "-", 2000))
        for info in [{"fingerprints": {"questions": name}}]
    ]
    report = Report(runs)
    assert report.comparisons == []
    assert headline(report).endswith("the runs had different questions, so their scores cannot be compared.")
    assert ["not like for like" in report.warnings[0], "under half" in report.warnings[1]] == [True, True]


def test_questions_that_cannot_be_paired_are_counted(tmp_path):
    others = [result("q4", "-", {"question": "Else?"}), result("q5", "-", {"answer": 2}), result("q6", "!")]
    report = Report(
        [stored(tmp_path / "a", results("+" * 8)), stored(tmp_path / "b", results("+++-") + others, model="y")]
    )
    assert report.warnings[-1] == (
        "The comparison is on 4 questions. Left out: 1 in only one run; 1 with the same id but another text; "
        "1 with different expected answers; 1 with an API error or no label."
    )


def test_feeds_are_pooled_only_when_asked(tmp_path):
    signs = {("x", "north"): "++++", ("x", "south"): "+++-", ("y", "north"): "+---", ("y", "south"): "----"}
    runs = [on_feed(tmp_path / (m + feed), results(each, feed), feed, model=m) for (m, feed), each in signs.items()]
    apart, pooled = Report(runs), Report(runs, pool_feeds=True)
    assert grid(apart) == (["north", "south"], {"x": [4, 3], "y": [1, 0]})
    assert [row.mean for row in apart.matrix.rows] == [0.875, 0.125]
    assert [(each.given, each.p_value) for each in apart.comparisons] == [("north", 0.5), ("south", 0.5)]
    assert [(each.first, each.overall.count, each.p_value) for each in pooled.comparisons] == [("A, B", 8, 2 / 64)]
    assert grid(Report(runs, rows=["model"], columns=["mode"])) == (["zs"], {"x": [7], "y": [1]})
    assert "not like for like" in Report(runs[:3], pool_feeds=True).warnings[0]


def test_feeds_are_told_apart_by_their_content(tmp_path):
    runs = [on_feed(tmp_path / name, results("+"), f"{name}/gtfs.zip") for name in "ab"]
    assert [entry.label for entry in Report(runs).entries] == ["gtfs (a00000)", "gtfs (b00000)"]


def test_seeds_share_a_cell(tmp_path):
    runs = [stored(tmp_path / each, results(each), seed=seed) for seed, each in enumerate(("++++", "++--", "+---"))]
    report = Report(runs)
    (cell,) = report.cells
    assert (cell.runs, cell.accuracy, report.comparisons, report.best) == (report.entries, 7 / 12, [], [])
    assert cell.standard_deviation == pytest.approx(stdev([1, 0.5, 0.25]))
    assert len(Report(runs, rows=["seed"]).cells) == 3


def test_a_run_with_only_api_errors_is_not_said_to_have_a_score(tmp_path):
    runs = [stored(tmp_path / "x", results("!!"), model="x"), stored(tmp_path / "y", results("++"), model="y")]
    assert headline(Report(runs)).startswith("y got 2 of 2 right")


def test_an_unfinished_run_is_marked_and_cannot_be_the_best(tmp_path):
    runs = [
        stored(tmp_path / m, results(signs), {"planned": 4}, model=m)
        for m, signs in {"x": "+", "y": "++--", "z": "+---"}.items()
    ]
    text = markdown(*runs)
    assert "ranges from 25.0% (z) to 50.0% (y)" in text
    assert "| x | 100.0% (20.7–100.0, unfinished) |" in text


def test_a_row_is_not_named_after_one_of_its_columns(tmp_path):
    runs = [stored(tmp_path / model, results(signs), model=model) for model, signs in (("x", "++"), ("y", "+-"))]
    assert grid(Report(runs, columns=["model"])) == (["x", "y"], {"all": [2, 1]})


def test_the_headline_tells_of_questions_that_need_a_file_that_was_left_out(tmp_path):
    run = stored(tmp_path, [*results("+++-"), *results("--", "shape", tags={"left-out": "shapes"})])
    assert headline(Report([run])) == (
        "m got 3 of 6 right on own: 50.0% (95% interval 18.8–81.2). That includes 2 questions whose data the model "
        "never got, as a file was left out; on the other 4 it is 75.0%."
    )


def test_a_comparison_says_what_remains_without_the_questions_that_one_side_had_no_file_for(tmp_path):
    reading = stored(tmp_path / "zs", [*results("+++-"), *results("--", "shape", tags={"left-out": "shapes"})])
    programs = stored(tmp_path / "ps", [*results("++++"), *results("++", "shape")], mode="ps")
    (warning,) = Report([reading, programs]).warnings
    assert warning.startswith("For 2 of the compared questions, only one side got")
    assert warning.endswith("On the other 4, ps vs zs is +25.0 points.")


def test_prompts_that_did_not_fit_are_marked_and_neither_tested_nor_drawn(tmp_path):
    signs = {4000: "+" * 12, 8000: "+" * 9 + "-ll", 32_000: "l" * 12}
    runs = [on_feed(tmp_path / str(size), results(each), "north", size, size - 500) for size, each in signs.items()]
    report = Report(runs)
    assert "32,000 tokens includes 12 questions whose data the model never got, as the prompt was" in headline(report)
    assert [(each.overall.count, each.overall.difference) for each in report.comparisons] == [(10, -0.1)]
    assert "| 8,000 tokens | 75.0% (46.8–93.2, no data for 2) |" in markdown(*runs)
    (by_budget,) = (chart for chart in charts_of(report) if chart.name == "accuracy-by-budget")
    assert [mark.at for mark in by_budget.series["m"]] == [3500]
