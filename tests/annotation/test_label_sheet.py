import csv
import re

import openpyxl
import pytest
from failures import answered, run_of, say

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.annotation.label_sheet import export_labels, read_edits
from gtfsbench.errors import InputError
from gtfsbench.formats.cells import cell_text

AWKWARD = ("=1+1", "+1", "-a", "@SUM(1)", "\t=1", "007", "1-2", "Mar 5", "1E5", "TRUE", "25:10:00", "'a", 'é, "b"\nc')
RESULTS = [answered(text, text, question=text, answer=text) for text in AWKWARD]


@pytest.fixture
def first(tmp_path):
    run = run_of(tmp_path / "run", answered("q1", "Who knows?"), answered("q2"), answered("long", "x" * 99_000))
    annotator = Annotator(run, "first")
    annotator.apply_rules(annotator.results())
    return annotator


@pytest.fixture
def sheet(first, tmp_path):
    say(first, first.results()[1], category="logic", note="Off by one.")
    export_labels(first, first.results(), tmp_path / "labels.csv")
    return tmp_path / "labels.csv"


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def edit(path, changes, *, encoding="utf-8", **dialect):
    rows = [row | changes.get(row["id"], {}) for row in rows_of(path)]
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(reversed(rows))


def test_cells_are_never_formulas_and_come_back_whole(tmp_path):
    annotator = Annotator(run_of(tmp_path / "run", *RESULTS), "first")
    for result in RESULTS:
        say(annotator, result, note=result.id)
    for name in ("labels.csv", "labels.xlsx"):
        export_labels(annotator, RESULTS, tmp_path / name)
        assert read_edits(annotator, tmp_path / name) == []
    rows = rows_of(tmp_path / "labels.csv")
    assert not [cell for row in rows for cell in row.values() if re.match(r"\s*[-=+@'\d]|TRUE|Mar", cell)]
    assert [(cell_text(row["id"]), cell_text(row["note"])) for row in rows] == [(text, text) for text in AWKWARD]

    workbook = openpyxl.load_workbook(tmp_path / "labels.xlsx")
    assert "f" not in {cell.data_type for row in workbook.active for cell in row}
    for row in workbook.active.iter_rows(min_row=2):
        row[list(rows[0]).index("label")].value = "Logic"
    workbook.save(tmp_path / "labels.xlsx")
    edits = read_edits(annotator, tmp_path / "labels.xlsx")
    assert [(e.id, e.note, e.category) for e in edits] == [(text, text, "logic") for text in AWKWARD]


def test_an_unedited_sheet_adds_and_undoes_nothing(first, sheet):
    assert rows_of(sheet)[0]["suggestion"] == "answer-format"
    assert rows_of(sheet)[2]["reply"].endswith("x [cut short]")
    say(first, first.results()[1], category="wrong-gold")
    assert read_edits(first, sheet) == read_edits(Annotator(first.run, "second"), sheet) == []


@pytest.mark.parametrize(
    "form", [{}, {"delimiter": ";", "encoding": "cp1252"}, {"delimiter": "\t", "encoding": "utf-16"}]
)
def test_only_edited_cells_are_imported(first, sheet, form):
    overruled = {"label": "Answer format", "grade": "Correct", "reason": "Déjà vu; fine"}
    edit(sheet, {"q1": overruled, "q2": {"label": ""}}, **form)
    cleared, settled = read_edits(first, sheet)
    assert (cleared.id, cleared.category, cleared.note) == ("q2", None, "Off by one.")
    assert (settled.category, settled.grade, settled.reason) == ("answer-format", "correct", "Déjà vu; fine")
    first.save([cleared, settled])
    assert read_edits(first, sheet) == []


def test_a_sheet_of_ones_own_needs_only_ids_and_labels(first, sheet):
    sheet.write_text("ID,Label\nq1,logic\nq2,\n")
    assert [(e.id, e.category) for e in read_edits(first, sheet)] == [("q1", "logic")]
    sheet.write_text("ID,Label\nq1,logic\nq1,wrong-gold\n")
    with pytest.raises(InputError, match="line 3: 'q1' is on line 2 too"):
        read_edits(first, sheet)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"label": "logik"}, "no category 'logik'"),
        ({"grade": "ok", "reason": "x"}, "not a grade"),
        ({"grade": "correct"}, "its reason"),
        ({"note": "#NAME?"}, "spreadsheet error"),
        ({"note": 'json:"open'}, "not a JSON string"),
        ({"key": "k1"}, "'key' has been changed"),
        ({"label": "logic", "id": "q9"}, "no graded answer with the id 'q9'"),
        ({"label": "logic", "id": "q2"}, "not of the result"),
    ],
)
def test_a_faulty_row_is_named(first, sheet, changes, message):
    edit(sheet, {"q1": changes})
    with pytest.raises(InputError, match=rf"labels.csv, line 4: .*{message}.*\nNothing was imported"):
        read_edits(first, sheet)


def test_an_export_never_overwrites_work(first, sheet):
    edit(sheet, {"q1": {"label": "logic"}})
    with pytest.raises(InputError, match="Import it first"):
        export_labels(first, first.results(), sheet)
    first.save(read_edits(first, sheet))
    export_labels(first, first.results(), sheet)
    assert [row["label"] for row in rows_of(sheet)] == ["logic", "logic", ""]
