import csv
from xml.etree import ElementTree

import pandas as pd
import pytest
from reported import curve, results, stored

ODD = r"=1+1 | <b>$x$ & 5%_\input{f}"


@pytest.fixture
def runs(tmp_path):
    stored(tmp_path / "runs/a", [*results("++-?", category=ODD), *results("+", "r")], model="@model")
    stored(tmp_path / "runs/b", [*results("+++-", category=ODD), *results("+", "r")], {"is_baseline": True})
    return tmp_path


@pytest.mark.slow
def test_every_format_has_the_figures_and_keeps_text_as_text(cli, runs):
    files = ("--csv", "out/r.csv", "--markdown", "out/r.md", "--latex", "out/r.tex", "--charts", "out")
    printed = cli("report", "runs", *files, "--methods", "out/methods.txt", "--details", "--json").json
    assert [run["accuracy"] for run in printed["runs"]] == [0.6, 0.8]
    assert printed["comparisons"][0]["gained"] == ["q2"]
    assert sorted(printed["files"]) == sorted(f"out/{file.name}" for file in (runs / "out").iterdir())

    rows = list(csv.DictReader((runs / "out/r.csv").read_text(encoding="utf-8-sig").splitlines()))
    overall = [row for row in rows if (row["measure"], row["category"]) == ("accuracy", "")]
    assert [(row["value"], row["of"], row["status"]) for row in overall] == [
        ("0.6", "5", ""),
        ("0.8", "5", "baseline, not a model"),
    ]
    assert [float(overall[0][end]) for end in ("low", "high")] == printed["runs"][0]["interval"]
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "@", "+"))]

    markdown, latex = ((runs / "out" / name).read_text(encoding="utf-8") for name in ("r.md", "r.tex"))
    assert r"| =1+1 \| \<b\>\$x\$ \& 5%\_\\input{f} | 50.0% | 2/4 | 15.0–85.0 | 1 unreadable |" in markdown
    assert r"5\%\_\textbackslash{}input\{f\}" in latex
    assert r"\label{tab:r-accuracy}" in (runs / "out/r-accuracy.tex").read_text(encoding="utf-8")

    svg, png, pdf = sorted((runs / "out").glob("accuracy-by-category.*"), reverse=True)
    assert {ODD, "@model", "m (baseline)"} <= {text.text for text in ElementTree.parse(svg).iterfind(".//{*}text")}
    assert png.read_bytes().startswith(b"\x89PNG")
    assert pdf.read_bytes().startswith(b"%PDF")
    assert (runs / "out/methods.txt").read_text(encoding="utf-8") == printed["methods"] + "\n"


def test_twelve_runs_fit_in_sixty_lines_and_the_csv_has_their_factors(cli, tmp_path):
    curve(tmp_path / "runs")
    printed = cli("report", "runs", "--csv", "r.csv", "--latex", "tex", env={"COLUMNS": "80"}).stdout
    assert len(printed.splitlines()) <= 60
    assert "small, zs, 4,000 tokens 62.5% 25/40 6,400 0.00640 EUR 3.20" in " ".join(printed.split())
    assert len(list((tmp_path / "tex").iterdir())) == 1 + 3
    assert (tmp_path / "tex/tables-differences.tex").read_text(encoding="utf-8").count(" vs ") == 24
    frame = pd.read_csv(tmp_path / "r.csv").query("measure == 'accuracy' and category.isna()").query("part == 'all'")
    table = frame.pivot(index=["model", "mode", "recipe", "feed"], columns="budget", values="value")
    assert table.loc["small", "zs", "plain", "north"].to_dict() == {4000: 0.625, 32_000: 0.375, 128_000: 0.125}


def test_a_narrow_terminal_cuts_no_number(cli, runs):
    printed = cli("report", "runs/a", "runs/b", env={"COLUMNS": "44"}).stdout
    assert all(number in printed for number in ("(23.1–93.1)", "-33.0 to +61.6", "1.000"))
    assert "…" not in printed


def test_a_run_with_no_results_yet(cli, tmp_path):
    stored(tmp_path / "run", [], {"planned": 5}, set="stbench")
    assert "Unfinished: 0 of 5" in cli("report", "run", "--html", "r.html", "--latex", "r.tex", "--csv", "r.csv").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent is not a run"),
        (["runs", "--html", "runs"], "is a folder"),
        (["runs", "--csv", "runs/a/results.jsonl"], "part of the run"),
        (["runs", "--csv", "x", "--markdown", "./x"], "one file"),
    ],
)
def test_bad_input_is_refused(cli, runs, arguments, message):
    assert message in cli("report", *arguments, status=2).stderr
