"""Labels out to a spreadsheet, and back."""

import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from gtfsbench.annotation.annotator import Annotator, category_name
from gtfsbench.annotation.case import Case, describe
from gtfsbench.errors import InputError
from gtfsbench.formats import cells, sheets
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.record import digest
from gtfsbench.runs.annotations import Annotation, result_fingerprint
from gtfsbench.runs.records import Result

# The columns that come back, and the field of an annotation that each one holds.
_EDITABLE = {"label": "category", "note": "note", "grade": "grade", "reason": "reason"}
_HEADER = ("id", *Case._fields, "suggestion", "evidence", *_EDITABLE, "key")
_KEY = re.compile(r"k([0-9a-f]{16})((?:-[0-9a-f]{8}){4})")
# What a spreadsheet takes for a number, a date, a time or a truth value, and saves in another spelling.
_RETYPED = re.compile(
    r"true|false|'.*|(?![1-9]\d{0,9}$)(?=.*\d)(?:[\W\det]|[ap]m|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}\b)+",
    re.IGNORECASE | re.DOTALL,
)
_MOST_FAULTS = 10


def export_labels(annotator: Annotator, results: Sequence[Result], path: Path) -> None:
    """The author's own labels only, so that a second annotator's sheet does not give the first one's away."""
    write = {".csv": sheets.csv_bytes, ".xlsx": sheets.workbook_bytes}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"Cannot tell the format of {path}. End its name in .csv or .xlsx.")
    if path.exists():
        _refuse_to_lose_edits(annotator, path)
    rows = [list(_HEADER)]
    for result in results:
        own, suggestion = annotator.own(result), next(iter(annotator.suggestions(result)), None)
        held = [getattr(own, field) for field in _EDITABLE.values()]
        suggested = (suggestion.category, suggestion.note) if suggestion else (None, None)
        key = "-".join((f"k{own.result}", *map(_mark, held)))
        rows.append([_cell(text or "") for text in (result.id, *describe(result), *suggested, *held, key)])
    write_atomically(path, write(rows))


def read_edits(annotator: Annotator, path: Path) -> list[Annotation]:
    """What the cells edited since the export would change. One faulty row refuses the whole sheet."""
    sheet = _read(path)
    names = [sheets.column_key(name) for name in sheet.header]
    if "id" not in names or any(names.count(name) > 1 for name in ("id", "key", *_EDITABLE)):
        raise InputError(f"{path} needs the columns 'id' and 'label', and each column once. Start from --export.")
    results = {result.id: result for result in annotator.results(correct_too=True)}
    edits, faults = [], []
    seen: dict[str, int] = {}
    for line, row in sheet.rows:
        try:
            if any(row[max(place for place, name in enumerate(names) if name) + 1 :]):
                raise InputError(f"There are more cells than columns. Quote any cell that holds {sheet.delimiter!r}.")
            by_name = dict(zip(names, row + [""] * len(names), strict=False))
            if changes := _changes(by_name):
                result = _result_of(by_name, results)
                if seen.setdefault(result.id, line) != line:
                    raise InputError(f"'{result.id}' is on line {seen[result.id]} too. Keep one row.")
                edits.append(annotator.changed(result, "label", **changes))
        except InputError as error:
            faults.append(f"{path}, line {line}: {error}")
    if faults:
        more = [f"And {len(faults) - _MOST_FAULTS:,} more."] if len(faults) > _MOST_FAULTS else []
        raise InputError("\n".join((*faults[:_MOST_FAULTS], *more, "Nothing was imported.")))
    return [edit for edit in edits if edit]


def _changes(row: dict[str, str]) -> dict[str, str | None]:
    """The key records what each cell held at the export. Without one, an empty cell says nothing."""
    key = _KEY.fullmatch(row.get("key", "").lower())
    if row.get("key") and not key:
        raise InputError("The cell 'key' has been changed. Restore it from a new export, or empty it.")
    marks = key[2].split("-")[1:] if key else [_mark(None)] * len(_EDITABLE)
    changes = {}
    for (column, field), mark in zip(_EDITABLE.items(), marks, strict=True):
        text = _text(row, column)
        text = category_name(text) if column in ("label", "grade") else text
        if column in row and _mark(text) != mark:
            changes[field] = text or None
    if changes.get("grade") not in (None, "correct", "wrong"):
        raise InputError(f"'{row['grade']}' is not a grade. Write correct or wrong, or leave it empty.")
    return changes


def _result_of(row: dict[str, str], results: dict[str, Result]) -> Result:
    if (id := _text(row, "id")) not in results:
        raise InputError(f"This run has no graded answer with the id '{id}'. Correct the id, or remove the row.")
    if row.get("key") and not row["key"].lower().startswith(f"k{result_fingerprint(results[id])}"):
        raise InputError(f"The row is not of the result that '{id}' now has in this run. Remove it, and export again.")
    return results[id]


def _text(row: dict[str, str], column: str) -> str:
    if (cell := row.get(column, "")) in cells.EXCEL_ERRORS:
        raise InputError(f"'{column}' is the spreadsheet error {cell}. Type its text again.")
    try:
        return cells.cell_text(cell)
    except ValueError:
        raise InputError(f"'{column}' begins with json: and is not a JSON string. Write plain text.") from None


def _cell(text: str) -> str:
    if not text:
        return ""
    cell = f"json:{json.dumps(text)}" if len(text) < 40 and _RETYPED.fullmatch(text) else cells.text_cell(text)
    return cell if len(cell) <= sheets.MAX_CELL else _cell(f"{text[: len(text) // 2]} [cut short]")


def _mark(text: str | None) -> str:
    """Blind to the kind of spaces and the form of accents, which saving can change."""
    return digest(unicodedata.normalize("NFC", text or "").split())[:8]


def _read(path: Path) -> sheets.Sheet:
    if not path.is_file() or path.stat().st_size > sheets.MAX_BYTES:
        raise InputError(f"{path} is not a file of at most {sheets.MAX_BYTES >> 20} MB. Give a sheet from --export.")
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        return sheets.read_workbook(path, "label")
    return sheets.read_csv(path, sheets.decode(path, content), "label")


def _refuse_to_lose_edits(annotator: Annotator, path: Path) -> None:
    try:
        if not path.stat().st_size or not read_edits(annotator, path):
            return
    except InputError:
        pass
    raise InputError(f"{path} holds work that this run does not have. Import it first, or export to another name.")
