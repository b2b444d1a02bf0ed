import csv
import os
import re
import shutil

import openpyxl
import pytest
from failures import answered, run_of, say
from needs import ROOT

from gtfsbench.annotation import label_import, label_sheet
from gtfsbench.annotation.annotator import Annotator
from gtfsbench.annotation.labels import read_labels
from gtfsbench.annotation.workload import Item, Workload
from gtfsbench.errors import InputError
from gtfsbench.formats.cells import cell_text

AWKWARD = ("=1+1", "+1", "-a", "@SUM(1)", "\t=1", "007", "1-2", "Mar 5", "1E5", "TRUE", "25:10:00", "'a", 'é, "b"\nc')
RESULTS = [answered(text, text, question=text, answer=text) for text in AWKWARD]


def export_labels(annotator, results, path):
    label_sheet.export_sheet(Workload([annotator]), [Item(annotator, result) for result in results], path)


def read_edits(annotator, path):
    return [edit for _, edit in label_import.read_edits(Workload([annotator]), path)]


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
    assert not [cell for row in rows for cell in row.values() if re.match(r"\s*[-=+@]|007|1E5", cell)]
    assert not [row for row in rows for name in ("id", "note") if re.match(r"['\d]|TRUE|Mar", row[name])]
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
    label_sheet.export_sheet(workload, items, path)
    workbook = openpyxl.load_workbook(path)
    columns = {column[0].value: column for column in workbook.active.columns}
    menus = workbook.active.data_validations.dataValidation
    offered = {
        name: menu.formula1 for name, column in columns.items() for menu in menus if column[-1].coordinate in menu
    }
    assert offered == {"label": f'"{",".join(workload.codebook)}"', "grade": '"correct,wrong"'}
    assert [cell.value for cell in columns["id"][1::2]] == [f"q{n}" for n in range(1, 13)]
    for item, cell in zip(items, columns["label"][1:], strict=True):
        cell.value = "own" if item.annotator.run_name == "x" else "logic"
    workbook.save(path)

    assert label_import.import_labels(sweep(tmp_path, categories=["own"]), path) == 24
    assert [read_labels(each.run).errors for each in workload.annotators] == [{"own": 12}, {"logic": 12}]


def test_a_blind_sheet_gives_away_neither_the_run_nor_the_suggestion(tmp_path):
    workload = sweep(tmp_path, blind=True)
    label_sheet.export_sheet(workload, workload.items(), tmp_path / "labels.csv")
    rows = rows_of(tmp_path / "labels.csv")
    assert not {"x", "y", "answer-format"} & {cell for row in rows for cell in row.values()}
    assert len({row["run"] for row in rows}) == 24
    assert {item.annotator.run_name for item in workload.items()[::2]} == {"x", "y"}
    assert not any(item.matches("answer-format") for item in workload.items())


def test_a_sheet_of_one_run_is_not_guessed_into_a_sweep(tmp_path, sheet):
    with pytest.raises(InputError, match="no column 'run'"):
        label_import.read_edits(sweep(tmp_path), sheet)


def test_a_workbook_is_laid_out_for_reading(tmp_path):
    results = [answered("q1", "Answer: 3"), answered("q2", "=1+1", answer="007")]
    export_labels(Annotator(run_of(tmp_path / "run", *results), "first"), results, tmp_path / "labels.xlsx")
    labels, definitions = openpyxl.load_workbook(tmp_path / "labels.xlsx")
    columns = {column[0].value: column for column in labels.columns}
    assert list(columns)[1:3] == ["question", "label"]
    assert (columns["answer"][1].value, columns["expected"][2].value, columns["reply"][2].value) == ("3", "007", "=1+1")
    assert columns["reply"][1].alignment.wrap_text
    assert labels.auto_filter.ref == labels.dimensions  # the key is sorted with its row
    assert [name for name, cells in columns.items() if labels.column_dimensions[cells[0].column_letter].hidden] == [
        "key"
    ]
    assert all(all(row) for row in definitions.values)
    assert {"invented-value", "missed-row", "miscount", "failed-join"} < {row[0] for row in definitions.values}


def test_a_number_is_plain_in_a_csv_file(first, sheet):
    assert (rows_of(sheet)[1]["answer"], rows_of(sheet)[1]["expected"]) == ("5", "4")


def test_a_sheet_that_is_cut_off_is_refused(first, sheet):
    export_labels(first, first.results()[:2], sheet)
    edit(sheet, {"q1": {"label": "logic", "note": "A long note"}})
    whole = sheet.read_bytes()
    for end in (whole.index(b"long note"), len(whole) - 6):
        sheet.write_bytes(whole[:end])
        with pytest.raises(InputError, match="cut off"):
            read_edits(first, sheet)


def test_a_sheet_does_not_undo_a_later_label(first, sheet):
    edit(sheet, {"q1": {"label": "logic"}})
    os.utime(sheet, (1e9, 1e9))
    first.save(read_edits(first, sheet))
    say(first, first.results()[0], category="wrong-gold")
    with pytest.raises(InputError, match="newer label of 'q1'"):
        read_edits(first, sheet)


def test_another_models_sheet_is_refused_though_the_answers_match(first, sheet, tmp_path):
    edit(sheet, {"q1": {"label": "logic"}})
    other = run_of(tmp_path / "other", *first.results(), model="another")
    with pytest.raises(InputError, match="of another run"):
        read_edits(Annotator(other, "first"), sheet)


@pytest.mark.parametrize("name", ["labels.csv", "labels.xlsx"])
def test_a_sheet_of_version_0_2_is_imported(cli, tmp_path, name):
    shutil.copytree(ROOT / "tests/stored/2/zs", tmp_path / "run")
    printed = cli("annotate", "run", "--import", ROOT / "tests/stored/2" / name, "--author", "a", "--json")
    assert printed.json["errors"] == {"logic": 1, "data-structure": 1}
