"""Sheets out and in, with no column that must be there."""

import datetime as dt

import openpyxl
import pytest

from gtfsbench.errors import InputError
from gtfsbench.formats.cells import cell_text
from gtfsbench.formats.sheets import read_sheet
from gtfsbench.formats.spreadsheet import workbook_bytes, write_table

RIDERS = [["place", "riders"], ["007", "12"], ["Main, North", "3"]]


@pytest.mark.parametrize(
    "text",
    [
        'place,riders\n007,12\n"Main, North",3\n',
        "Riders in May\n\nplace;riders\n007;12\nMain, North;3\n;\n",
        "Riders in May\t\nplace\triders\n007\t12\nplace\triders\nMain, North\t3\n",
    ],
)
def test_a_header_is_found_without_known_columns(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    sheet = read_sheet(tmp_path / "a.csv")
    assert [sheet.header, *(cells for _, cells in sheet.rows)] == RIDERS


def test_one_column_keeps_its_header(tmp_path):
    (tmp_path / "a.csv").write_text("name\nPier\nMain, North\nMill\n")
    assert read_sheet(tmp_path / "a.csv").header == ["name"]


def test_a_workbook_is_read_from_its_one_table(tmp_path):
    path = tmp_path / "a.xlsx"
    path.write_bytes(workbook_bytes({"Notes": [["Counted in May"]], "May": [["Riders"], [], *RIDERS]}))
    assert read_sheet(path).rows == [(4, RIDERS[1]), (5, RIDERS[2])]
    path.write_bytes(workbook_bytes({"May": RIDERS, "June": RIDERS}))
    with pytest.raises(InputError, match=r"several sheets \(May, June\)"):
        read_sheet(path)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_every_kind_of_value_is_written_as_itself(tmp_path, name):
    row = ["=1+1", "007", -2.5, 10**17 + 1, None, float("nan"), dt.date(2024, 1, 15), ["é"]]
    write_table(tmp_path / name, [list("abcdefgh"), row])
    ((_, cells),) = read_sheet(tmp_path / name).rows
    assert cells[0] == ("=1+1" if name == "a.xlsx" else 'json:"=1+1"')
    assert list(map(cell_text, cells)) == ["=1+1", "007", "-2.5", "100000000000000001", "", "", "2024-01-15", '["é"]']


def test_a_workbook_has_typed_cells_and_drop_down_lists(tmp_path):
    rows = [["id", "count", "label"], ["7", 7, None]]
    (tmp_path / "a.xlsx").write_bytes(workbook_bytes({"rows": rows}, choices={"label": ["good", "bad"]}))
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert (sheet["A2"].value, sheet["B2"].value) == ("7", 7)
    (menu,) = sheet.data_validations.dataValidation
    assert (str(menu.sqref), menu.formula1) == ("C2", '"good,bad"')


def test_a_list_too_long_for_a_formula_lies_on_a_hidden_sheet(tmp_path):
    labels = [f"category {number}" for number in range(40)]
    (tmp_path / "a.xlsx").write_bytes(
        workbook_bytes({"rows": [["id", "label"], ["7", None]]}, choices={"label": labels})
    )
    sheet, hidden = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert sheet.data_validations.dataValidation[0].formula1 == f"{hidden.title}!$A$1:$A$40"
    assert (hidden.sheet_state, [cell.value for cell in hidden["A"]]) == ("hidden", labels)
    assert read_sheet(tmp_path / "a.xlsx").header == ["id", "label"]


def test_a_workbooks_accents_are_composed_as_a_csv_files_are(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["name"])
    workbook.active.append(["Cafe\u0301"])
    workbook.save(tmp_path / "a.xlsx")
    assert read_sheet(tmp_path / "a.xlsx").rows == [(2, ["Caf\xe9"])]


def test_text_in_a_workbook_is_plain_text_whatever_it_looks_like(tmp_path):
    texts = ["=1+1", "{=1}", "-x", " padded ", "#N/A", "<r><t>x</t></r>", "http://example.org", 'json:"x"']
    write_table(tmp_path / "a.xlsx", [["text"], *([text] for text in texts)])
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"][1:]
    assert [(cell.data_type, cell.value) for cell in cells] == [("s", text) for text in texts]
    assert [cell_text(cell) for _, [cell] in read_sheet(tmp_path / "a.xlsx").rows] == texts


def test_the_escapes_in_older_workbooks_are_still_read(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["text"])
    workbook.active.append(['json:"=1"'])
    workbook.save(tmp_path / "a.xlsx")
    assert cell_text(read_sheet(tmp_path / "a.xlsx").rows[0][1][0]) == "=1"
