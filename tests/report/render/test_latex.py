import shutil
import subprocess

import pytest
from needs import need
from reported import result, stored

from gtfsbench.report.render.latex import as_latex
from gtfsbench.report.report import Report

ODD = "".join(map(chr, [*range(33, 127), *range(161, 384)])) + " 京都 Київ 🚌 – — ’ †"
PAPER = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}%s After.\end{document}"


@pytest.fixture(scope="module")
def latex(tmp_path_factory):
    """Tables that are too wide and too long, with every sort of character, and with notes of over a page."""
    folder = tmp_path_factory.mktemp("runs")
    some = [result(f"q{at}", "+-"[at % 2], {"category": f"kind {at}"}) for at in range(45)]
    some.append(result("odd", "-", {"category": ODD[:94]}))
    notices = {"notices": (" ".join(ODD), *["A notice of some length."] * 200)}
    runs = [stored(folder / "a", some, notices, model="[*] São 京都"), stored(folder / "b", some, model="long " * 20)]
    return as_latex(Report(runs), "t", details=True)


def test_cutting_a_table_loses_no_row_or_column(latex):
    whole, files = latex
    assert files["t-categories-own"].count(r"100.0\% (20.7--100.0)") == 2 * 23
    assert [whole.count(f"\nkind {at} & {100 * (1 - at % 2)}.0\\% & {1 - at % 2}/1") for at in range(45)] == [2] * 45
    assert all(rf"\label{{tab:{name}}}" in text for name, text in files.items())


@pytest.mark.parametrize("main", ["tables.tex", "paper.tex"])
def test_it_compiles_alone_or_in_a_paper_and_fits_the_page(latex, tmp_path, main):
    need(shutil.which("pdflatex"), "pdfLaTeX is not installed")
    (tmp_path / "tables.tex").write_text(latex[0], encoding="utf-8")
    for name, text in latex[1].items():
        (tmp_path / f"{name}.tex").write_text(text, encoding="utf-8")
    inputs = "".join(rf"\input{{{name}}}\clearpage" for name in latex[1])
    (tmp_path / "paper.tex").write_text(PAPER % inputs, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "-draftmode", main]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout
    assert [
        line
        for line in done.stdout.splitlines()
        if "Float too large" in line or "Overfull" in line or "multiply" in line
    ] == []
