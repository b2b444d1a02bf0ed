"""Labels out to a spreadsheet, and back."""

import json
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from gtfsbench.annotation.annotator import Annotator, category_name
from gtfsbench.annotation.case import Case, describe
from gtfsbench.annotation.workload import Item, Workload
from gtfsbench.errors import InputError
from gtfsbench.formats import cells, sheets
from gtfsbench.formats.spreadsheet import MAX_CELL, write_table
from gtfsbench.record import digest
from gtfsbench.runs.annotations import Annotation, result_fingerprint

# The columns that come back, and the field of an annotation that each one holds.
_EDITABLE = {"label": "category", "note": "note", "grade": "grade", "reason": "reason"}
_SUGGESTED = ("suggestion", "evidence")
_GRADES = ("correct", "wrong")
_HEADER = ("id", "run", *Case._fields, *_SUGGESTED, *_EDITABLE, "key")
_KEY = re.compile(r"k([0-9a-f]{16})((?:-[0-9a-f]{8}){4})")
# What a spreadsheet takes for a number, a date, a time or a truth value, and saves in another spelling.
_RETYPED = re.compile(
    r"true|false|'.*|(?![1-9]\d{0,9}$)(?=.*\d)(?:[\W\det]|[ap]m|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}\b)+",
    re.IGNORECASE | re.DOTALL,
)
_MOST_FAULTS = 10


def export_labels(workload: Workload, items: Sequence[Item], path: Path) -> None:
    """Write a .csv or .xlsx sheet. It has only this author's labels, so that it gives no other annotator's away."""
    if path.exists() and path.suffix.lower() in (".csv", ".xlsx"):
        _refuse_to_lose_edits(workload, path)
    hidden = [*["run"] * (not workload.is_sweep), *_SUGGESTED * workload.blind]
    header = [name for name in _HEADER if name not in hidden]
    rows = [[cells.Cell(_cell(row[name] or "")) for name in header] for row in map(_row, items)]
    write_table(path, [header, *rows], choices={"label": workload.categories, "grade": _GRADES})


def read_edits(workload: Workload, path: Path, encoding: str | None = None) -> list[tuple[Annotator, Annotation]]:
    """What the cells edited since the export would change, in each run. One faulty row refuses the whole sheet."""
    sheet = sheets.read_sheet(path, ("label", "id"), encoding=encoding)
    names = [sheets.column_key(name) for name in sheet.header]
    if "id" not in names or any(names.count(name) > 1 for name in ("id", "run", "key", *_EDITABLE)):
        raise InputError(f"{path} needs the columns 'id' and 'label', and each column once. Start from --export.")
    if workload.is_sweep and "run" not in names:
        raise InputError(f"{path} has no column 'run', so it is the sheet of one run. Give that run's folder.")
    items = {
        (run, item.result.id): item
        for item in workload.items(correct_too=True)
        for run in (item.annotator.run_name, item.code, *[""] * (not workload.is_sweep))
    }
    edits, faults = [], []
    seen: dict[str, int] = {}
    for line, row in sheet.rows:
        try:
            if any(row[max(place for place, name in enumerate(names) if name) + 1 :]):
                raise InputError(f"There are more cells than columns. Quote any cell that holds {sheet.delimiter!r}.")
            by_name = dict(zip(names, row + [""] * len(names), strict=False))
            if changes := _changes(by_name):
                item = _item_of(by_name, items)
                if seen.setdefault(item.code, line) != line:
                    raise InputError(f"'{item.result.id}' is on line {seen[item.code]} too. Keep one row.")
                if edit := item.annotator.changed(item.result, "label", **changes):
                    edits.append((item.annotator, edit))
        except InputError as error:
            faults.append(f"{path}, line {line}: {error}")
    if faults:
        more = [f"And {len(faults) - _MOST_FAULTS:,} more."] if len(faults) > _MOST_FAULTS else []
        raise InputError("\n".join((*faults[:_MOST_FAULTS], *more, "Nothing was imported.")))
    return edits


def import_labels(workload: Workload, path: Path, encoding: str | None = None) -> int:
    """Save a sheet's edits, and return how many results they change."""
    edits = read_edits(workload, path, encoding)
    for annotator in workload.annotators:
        annotator.save(edit for its, edit in edits if its is annotator)
    return len(edits)


def _row(item: Item) -> dict[str, str | None]:
    annotator, result = item
    own, suggestion = annotator.own(result), next(iter(annotator.suggestions(result)), None)
    held = [getattr(own, field) for field in _EDITABLE.values()]
    suggested = (suggestion.category, suggestion.note) if suggestion else (None, None)
    key = "-".join((f"k{own.result}", *map(_checksum, held)))
    return dict(zip(_HEADER, (result.id, item.run_shown, *describe(result), *suggested, *held, key), strict=True))


def _changes(row: dict[str, str]) -> dict[str, str | None]:
    """The key records what each cell held at the export. Without one, an empty cell says nothing."""
    key = _KEY.fullmatch(row.get("key", "").lower())
    if row.get("key") and not key:
        raise InputError("The cell 'key' has been changed. Restore it from a new export, or empty it.")
    checksums = key[2].split("-")[1:] if key else [_checksum(None)] * len(_EDITABLE)
    changes = {}
    for (column, field), checksum in zip(_EDITABLE.items(), checksums, strict=True):
        text = _text(row, column)
        text = category_name(text) if column in ("label", "grade") else text
        if column in row and _checksum(text) != checksum:
            changes[field] = text or None
    if changes.get("grade") not in (None, *_GRADES):
        raise InputError(f"'{row['grade']}' is not a grade. Write correct or wrong, or leave it empty.")
    return changes


def _item_of(row: dict[str, str], items: dict[tuple[str, str], Item]) -> Item:
    run, id = _text(row, "run"), _text(row, "id")
    if not (item := items.get((run, id))):
        where = f"the run '{run}'" if "run" in row else "this run"
        raise InputError(f"There is no graded answer with the id '{id}' in {where}. Correct the row, or remove it.")
    if row.get("key") and not row["key"].lower().startswith(f"k{result_fingerprint(item.result)}"):
        raise InputError(f"The row is not of the result that '{id}' now has in this run. Remove it, and export again.")
    return item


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
    return cell if len(cell) <= MAX_CELL else _cell(f"{text[: len(text) // 2]} [cut short]")


def _checksum(text: str | None) -> str:
    """It ignores the kind of spaces and the form of accents, which saving can change."""
    return digest(unicodedata.normalize("NFC", text or "").split())[:8]


def _refuse_to_lose_edits(workload: Workload, path: Path) -> None:
    try:
        if not path.stat().st_size or not read_edits(workload, path):
            return
    except InputError:
        pass
    raise InputError(f"{path} holds work that this run does not have. Import it first, or export to another name.")
