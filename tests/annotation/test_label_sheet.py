import csv
import re

import openpyxl
import pytest
from failures import answered, run_of, say

from gtfsbench.annotation import label_sheet
from gtfsbench.annotation.annotator import Annotator
from gtfsbench.annotation.labels import CATEGORIES, read_labels
from gtfsbench.annotation.workload import Item, Workload, matching
from gtfsbench.errors import InputError
from gtfsbench.formats.cells import cell_text

AWKWARD = ("=1+1", "+1", "-a", "@SUM(1)", "\t=1", "007", "1-2", "Mar 5", "1E5", "TRUE", "25:10:00", "'a", 'é, "b"\nc')
RESULTS = [answered(text, text, question=text, answer=text) for text in AWKWARD]


def export_labels(annotator, results, path):
    label_sheet.export_labels(Workload([annotator]), [Item(annotator, result) for result in results], path)


def read_edits(annotator, path):
    return [edit for _, edit in label_sheet.read_edits(Workload([annotator]), path)]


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


def sweep(folder, **options):
    """Two runs that fail the same questions in the same way."""
    runs = [run_of(folder / name, *(answered(f"q{n}", "Who knows?") for n in range(12, 0, -1))) for name in "xy"]
    workload = Workload([Annotator(run, "first", **options) for run in runs])
    for annotator, results in workload.by_run(workload.items()):
        annotator.apply_rules(results)
    return workload


@pytest.mark.parametrize("blind", [False, True])
def test_a_sweeps_labels_go_to_excel_and_come_back_to_their_own_runs(tmp_path, blind):
    workload = sweep(tmp_path, blind=blind, categories=["own"])
    items, path = workload.items(), tmp_path / "labels.xlsx"
    label_sheet.export_labels(workload, items, path)
    workbook = openpyxl.load_workbook(path)
    columns = {column[0].value: column for column in workbook.active.columns}
    menus = workbook.active.data_validations.dataValidation
    offered = {
        name: menu.formula1 for name, column in columns.items() for menu in menus if column[-1].coordinate in menu
    }
    assert offered == {"label": f'"{",".join(CATEGORIES)},own"', "grade": '"correct,wrong"'}
    assert [cell.value for cell in columns["id"][1::2]] == [f"q{n}" for n in range(1, 13)]
    for item, cell in zip(items, columns["label"][1:], strict=True):
        cell.value = "own" if item.annotator.run_name == "x" else "logic"
    workbook.save(path)

    assert label_sheet.import_labels(sweep(tmp_path, categories=["own"]), path) == 24
    assert [read_labels(each.run).errors for each in workload.annotators] == [{"own": 12}, {"logic": 12}]


def test_a_blind_sheet_gives_away_neither_the_run_nor_the_suggestion(tmp_path):
    workload = sweep(tmp_path, blind=True)
    label_sheet.export_labels(workload, workload.items(), tmp_path / "labels.csv")
    rows = rows_of(tmp_path / "labels.csv")
    assert not {"x", "y", "answer-format"} & {cell for row in rows for cell in row.values()}
    assert len({row["run"] for row in rows}) == 24
    assert {item.annotator.run_name for item in workload.items()[::2]} == {"x", "y"}
    assert matching(workload.items(), "answer-format") == []


def test_a_sheet_of_one_run_is_not_guessed_into_a_sweep(tmp_path, sheet):
    with pytest.raises(InputError, match="no column 'run'"):
        label_sheet.read_edits(sweep(tmp_path), sheet)
