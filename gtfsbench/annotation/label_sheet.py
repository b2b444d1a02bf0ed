"""Write failures to a spreadsheet for labelling."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gtfsbench.annotation.case import describe
from gtfsbench.annotation.label_import import EDITABLE, GRADES, read_edits, row_key
from gtfsbench.annotation.workload import Item, Workload
from gtfsbench.errors import InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.formats.cells import Cell, text_cell
from gtfsbench.formats.spreadsheet import MAX_CELL, Table, csv_bytes, workbook_bytes

_HEADER = "id run question label suggestion answer expected outcome reply reference evidence note grade reason key"
# A spreadsheet that opens a CSV file takes these for a number, a date, a time or a truth value, and respells them.
_RESPELT = re.compile(
    r"true|false|'.*|(?![1-9]\d{0,9}$)(?=.*\d)(?:[\W\det]|[ap]m|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}\b)+",
    re.IGNORECASE | re.DOTALL,
)
# It would show these as another value, which matters even in a column that is not imported.
_MISREAD = re.compile(r"0\d+|\d{12,}|\d+[eE]\d+|\d\d?[-/]\d\d?")


def export_sheet(workload: Workload, items: Sequence[Item], path: Path) -> None:
    """Write a .csv or .xlsx sheet. It has only this author's labels, so that it gives away no other annotator's."""
    if path.exists() and path.stat().st_size and not _is_imported(workload, path):
        raise InputError(f"{path} has labels that were not imported. Import it first, or export to another name.")
    left_out = ["run"] * (not workload.is_sweep) + ["suggestion", "evidence"] * workload.blind
    header = [name for name in _HEADER.split() if name not in left_out]
    rows = [header, *([_cell(name, row[name] or "") for name in header] for row in map(_row, items))]
    definitions = [(name, each.definition, each.example) for name, each in workload.codebook.items()]
    tables: dict[str, Table] = {"labels": rows, "definitions": [("category", "definition", "example"), *definitions]}
    choices = {"label": list(workload.codebook), "grade": GRADES}
    is_csv = path.suffix.lower() == ".csv"
    write_atomically(
        path, csv_bytes(rows) if is_csv else workbook_bytes(tables, choices=choices, hidden=["key"], wrap=True)
    )


def _row(item: Item) -> dict[str, str | None]:
    annotator, result = item
    held = {column: getattr(annotator.own(result), field) for column, field in EDITABLE.items()}
    suggestion, evidence = next(((each.category, each.note) for each in annotator.suggestions(result)), (None, None))
    row = {"id": result.id, "run": item.run_shown, "suggestion": suggestion, "evidence": evidence}
    return row | describe(result)._asdict() | held | {"key": row_key(item, held)}


def _cell(column: str, text: str) -> str:
    at_risk = _RESPELT if column in ("id", "run", *EDITABLE) else _MISREAD
    cell = Cell(f"json:{json.dumps(text)}") if len(text) < 40 and at_risk.fullmatch(text) else text and text_cell(text)
    return cell if len(cell) <= MAX_CELL else _cell(column, f"{text[: len(text) // 2]} [cut short]")


def _is_imported(workload: Workload, path: Path) -> bool:
    with suppress(InputError):
        return not read_edits(workload, path)
    return False
