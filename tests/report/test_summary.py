import subprocess
import sys

import pytest
from reported import on_feed, result, results, stored
from scripted import Response, ScriptedServer

from gtfsbench.cli.terminal.report import show_report
from gtfsbench.grading.compare import TOO_LARGE
from gtfsbench.models.exchange import Reply, Request
from gtfsbench.modes.attempt import Attempt
from gtfsbench.report.report import Report
from gtfsbench.report.scores.stats import accuracy_interval
from gtfsbench.report.summary import Summary, to_json

POINT = {"type": "point", "category": "TP", "tags": {"dimension": "Downstream applications"}}


@pytest.fixture
def shown(capsys):
    def show(run, details=False):
        show_report(Report([run]), details=details)
        return " ".join(capsys.readouterr().out.split())

    return show


def test_only_api_errors_are_left_out_of_accuracy(tmp_path, shown):
    run = stored(tmp_path, results("++-?!"))
    summary = Summary(run)
    assert (summary.total, summary.scored, summary.accuracy) == (5, 4, 0.5)
    assert "all 50.0% 2/4 15.0–85.0 1 unreadable, 1 api-error" in shown(run)


def test_an_unlabelled_set_has_no_accuracy(tmp_path, shown):
    run = stored(tmp_path, results("uu?", labelled=False))
    assert (Summary(run).accuracy, Summary(run).interval) == (None, None)
    assert "%" not in shown(run)


def test_predictions_lead_with_their_mean_and_coverage(tmp_path, shown):
    points = [result("a", "+", POINT, figures={"metres": 50}), result("b", "-", POINT, figures={"metres": 250})]
    others = results("++-", category="TRRD", tags={"dimension": "Spatio-temporal reasoning"})
    info = {"floors": {"TP": 113.5, "TRRD": 0.2035, "DD": 0.2}, "caveats": {"TRRD": "Doubtful labels."}}
    run = stored(tmp_path, [*points, result("c", "?", POINT), result("d", "!", POINT), *others], info)
    summary = Summary(run)
    assert vars(summary.figures["metres"]) == {"mean": 150, "count": 2, "possible": 3, "coverage": 2 / 3}
    assert list(summary.categories) == ["TRRD", "TP"]
    assert (summary.accuracy, summary.interval, summary.categories["TRRD"].accuracy) == (None, None, 2 / 3)
    text = shown(run)
    assert "TRRD † 66.7% 2/3 20.8–98.7 20.3%" in text
    assert all(part in text for part in ("TP 150.0 m", "coverage 2/3", "113.5 m", "† TRRD: Doubtful labels."))
    assert "50.0%" not in text  # which would be the score across tasks
    assert "33.3%" not in text  # and this TP's, by our own bar


def test_a_task_with_no_prediction_has_no_mean(tmp_path):
    figure = Summary(stored(tmp_path, [result("a", "?", POINT)])).figures["metres"]
    assert (figure.mean, figure.coverage) == (None, 0)


def test_variants_are_scored_apart_and_clustered_with_their_source(tmp_path):
    some = []
    for id, signs in (("a", "++-"), ("b", "+++"), ("c", "---")):
        some.append(result(id, signs[0]))
        for removed, sign in zip((False, True), signs[1:], strict=True):
            variant = {"kind": "none", "removed_answer": removed}
            some.append(result(f"{id}/{removed}", sign, {"source": id, "variant": variant}))
    summary = Summary(stored(tmp_path, some))
    assert {kind: each.correct for kind, each in summary.variants.items()} == {"original": 2, "kept": 2, "removed": 1}
    assert summary.interval == accuracy_interval([(3, 2), (3, 3), (3, 0)])


def test_rotation_shows_position_bias(cli):
    arguments = ("--mode", "mcq", "--rotate", "--augment", "--model", "baseline:constant=b", "--limit", 200, "--json")
    positions = cli("run", *arguments).json["positions"]
    assert {label: place["accuracy"] for label, place in positions.items()} == {"a": 0, "b": 1, "c": 0, "d": 0}
    assert positions["b"]["chosen"] == sum(place["total"] for place in positions.values())


def test_other_gradings_stand_beside_the_plain_one(tmp_path, shown):
    some = [
        result("lucky", "+", published_correct=False, robust=False),
        result("sound", "+", published_correct=False, robust=True),
        result("unchecked", "+", published_correct=False),
        result("as-published", "?", {"tags": {"left-out": "shapes"}}, published_correct=True, robust=False),
        result("lost", "!", published_correct=False),
    ]
    text = shown(stored(tmp_path, some, set="gtfs-retrieval"))
    rows = (
        "by the audited answers 75.0% 3/4",
        "published answers 25.0% 1/4",
        "robust (on altered feeds too) 33.3% 1/3",
    )
    rows += ("66.7% 2/3", "100.0% 3/3")
    assert [row for row in rows if row not in text] == []


def test_a_baseline_and_an_unfinished_run_say_so(tmp_path, shown):
    some = [result("a", cost=0.5, prompt_tokens=1200), result("b", "+", {"category": "\x1b[2J[red]x"})]
    text = shown(stored(tmp_path, some, {"planned": 9, "is_baseline": True}), details=True)
    assert "m (baseline) got 2 of 2 right on own so far" in text
    assert "This is a baseline, not a model's score. Unfinished: 2 of 9" in text
    assert "1,200 prompt" in text
    assert "0.500 price units, without 1 unpriced question" in text
    assert r"\x1b[2J[red]x" in text


def test_a_local_model_is_named_with_its_quantisation(tmp_path, shown):
    run = stored(tmp_path, results("+"), {"model_title": "local:Small Q4_0"}, model="local")
    assert shown(run).startswith("local:Small Q4_0 got")


def test_the_end_of_a_run_imports_nothing_heavy():
    heavy = {"matplotlib", "scipy", "pandas", "numpy"}
    check = f"import sys, gtfsbench.cli.terminal.report; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check]).strip() == b""


def test_the_lenient_score_stands_beside_the_strict_one(tmp_path, shown):
    some = [
        result("alone", "+"),
        result("beside", "-", answer=[["x", 1]]),
        result("among", "-", answer=[["x", 1], ["y", 2]]),
        result("cut", "-", answer=[["x", 1]], reason=TOO_LARGE),
        result("unanswerable", "-", {"answer": None, "answerable": False}, answer=None),
    ]
    text = shown(stored(tmp_path / "ps", some, mode="ps"))
    assert "all 20.0% 1/5" in text
    assert "lenient (extra columns allowed) 40.0% 2/5" in text
    assert Summary(stored(tmp_path / "zs", some)).lenient is None


def test_a_heading_names_the_recipe_the_track_and_a_replay(tmp_path, shown):
    info = {"is_replay": True, "name": "strong", "set_version": "1", "fingerprints": {"feed": "f", "questions": "q"}}
    run = stored(tmp_path, results("+"), info, mode="ps", recipe="agent", tables="raw")
    assert shown(run).startswith("strong (replay) got 1 of 1")
    assert "Programs, recipe agent, raw tables, on the demo feed, not trimmed" in shown(run)
    assert f"version 1, fingerprint {Summary(run).set_fingerprint}" in shown(run, details=True)
    other = stored(tmp_path / "other", [], {"fingerprints": {"questions": "q", "answers": "changed"}})
    assert Summary(other).set_fingerprint != Summary(run).set_fingerprint


def test_a_summary_names_its_feed_and_claims_no_ceiling(tmp_path, shown):
    run = on_feed(tmp_path, results("++------"), "north.zip", 4000, 3500)
    summary = Summary(run)
    assert (summary.feed, summary.trimmed, summary.feed_tokens) == ("north", True, 3500)
    assert "on north, trimmed to 3,500 tokens (35 of 900 trips)" in shown(run)
    assert "ceiling" not in shown(run, details=True) + str(to_json(summary))


@pytest.mark.parametrize("mode", [pytest.param("ps", marks=pytest.mark.slow), "mcq"])
def test_a_summary_fits_in_fifteen_lines(cli, mode):
    done = cli("run", "--mode", mode, "--model", "baseline:reference", "--limit", 12, "--sandbox", "local")
    assert len(done.stdout.splitlines()) <= 15
    assert ("the demo feed" in done.stdout) == (mode != "mcq")


def test_a_right_answer_costs_the_same_when_its_reply_is_cached(cli):
    with ScriptedServer(
        lambda body: Response("Answer: a", usage={"prompt_tokens": 900, "completion_tokens": 100})
    ) as server:
        command = ("run", "--mode", "mcq", "--limit", 12, "--model", "cost-test", "--base-url", server.url)
        command += ("--price-in", 1, "--price-out", 10, "--currency", "EUR")
        paid, cached = (cli(*command, "--out", out, "--json").json for out in ("paid", "cached"))
    assert (paid["cost"], cached["cost"]) == pytest.approx((12 * 0.0019, 0))
    for each in (paid, cached, cli("rescore", "cached", "--json").json):
        assert each["per_right_answer"]["money"] == pytest.approx(12 * 0.0019 / each["correct"])
        assert (each["per_right_answer"]["tokens"], each["currency"]) == (12_000 / each["correct"], "EUR")


def test_an_early_run_with_cached_replies_has_no_price_for_a_right_answer(tmp_path):
    some = [result("a", cost=0.5, prompt_tokens=10), result("b", cost=0, prompt_tokens=10)]
    assert Summary(stored(tmp_path, some)).per_right_answer.money is None


@pytest.mark.parametrize(("reasoning", "warned"), [("", True), ("First, the stops.", False)])
def test_an_effort_that_no_reply_shows_is_flagged(tmp_path, shown, reasoning, warned):
    attempt = Attempt(request=Request(messages=()), reply=Reply(text="Answer: 1", reasoning=reasoning))
    run = stored(tmp_path, [result("a", attempts=[attempt])], reasoning_effort="high")
    assert ("may have ignored --reasoning-effort" in shown(run)) == warned
