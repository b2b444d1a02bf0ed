"""Import labels from a sheet, or from the file that the annotation page saves. Both pass the same checks."""

import codecs
import re
import unicodedata
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, ValidationError

from gtfsbench.annotation.case import describe
from gtfsbench.annotation.codebook import category_name
from gtfsbench.annotation.workload import Item, Workload
from gtfsbench.errors import InputError
from gtfsbench.formats import cells, sheets
from gtfsbench.record import Record, digest
from gtfsbench.runs.annotations import Annotation, result_fingerprint

# The columns that are imported, and the field of an annotation that each one holds.
EDITABLE = {"label": "category", "note": "note", "grade": "grade", "reason": "reason"}
GRADES = ("correct", "wrong")
_KEY = re.compile(r"k[0-9a-f]{16}((?:-[0-9a-f]{8}){4})(-[0-9a-f]{8})?")
_MOST_FAULTS = 10

Row = tuple[str, datetime, dict[str, str]]  # its place in the file, when it was edited, and its cells by column


class SavedPage(Record):
    """The file that the page saves. A row has the time of its last edit, and the cells that were edited."""

    format: Literal["gtfsbench-labels-1"]
    author: str
    by: Literal["person", "model"]
    settling: bool
    rows: list[tuple[AwareDatetime, dict[str, str]]]


def row_key(item: Item, held: Mapping[str, str | None] | None = None) -> str:
    """Return fingerprints of the result, of what each editable cell `held`, and of the model and its reply.

    Without `held`, every cell that comes back counts as edited.
    """
    checksums = [_checksum(held[column]) if held else "0" * 8 for column in EDITABLE]
    source = digest([item.annotator.run.info.settings.model, *describe(item.result)[:2]])[:8]
    return "-".join((f"k{result_fingerprint(item.result)}", *checksums, source))


def read_saved_page(path: Path) -> SavedPage | None:
    """Read the file that a page saved. Return None for a sheet."""
    content = b"" if sheets.is_workbook(path) else path.read_bytes().removeprefix(codecs.BOM_UTF8).strip()
    if content.startswith(b"<"):
        raise InputError(f"{path} is a page, which holds no labels. Press q in the page, and import the saved file.")
    try:
        return SavedPage.model_validate_json(content) if content[:1] == b"{" or path.suffix == ".json" else None
    except ValidationError as error:
        cause = "is cut off or damaged" if error.errors()[0]["type"] == "json_invalid" else "is not a file of labels"
        raise InputError(f"{path} {cause}. Press q in the page to save it again. Nothing was imported.") from None


def read_edits(workload: Workload, path: Path, encoding: str | None = None) -> list[tuple[Item, Annotation]]:
    """Return what the file's edits would change in each run. One faulty row refuses the whole file."""
    saved = read_saved_page(path)
    rows = _page_rows(saved) if saved else _sheet_rows(workload, path, encoding)
    every = [Item(each, result) for each in workload.annotators for group in each.groups for result in group]
    items = {(run, item.result.id): item for item in every for run in (item.annotator.run_name, item.code)}
    items |= {} if workload.is_sweep else {("", item.result.id): item for item in every}
    edits, faults = [], []
    seen: dict[str, str] = {}
    for place, time, row in rows:
        try:
            if changes := _changes(row):
                item = _item_of(row, items)
                if seen.setdefault(item.code, place) != place:
                    raise InputError(f"'{item.result.id}' is on {seen[item.code]} too. Keep one row.")
                if edit := _checked(item, changes, time):
                    edits.append((item, edit))
        except InputError as error:
            faults.append(f"{path}, {place}: {error}")
    if faults:
        more = [f"And {len(faults) - _MOST_FAULTS:,} more."] if len(faults) > _MOST_FAULTS else []
        raise InputError("\n".join((*faults[:_MOST_FAULTS], *more, "Nothing was imported.")))
    return edits


def import_labels(workload: Workload, path: Path, encoding: str | None = None) -> int:
    """Save a file's edits, and return how many results they change."""
    edits = read_edits(workload, path, encoding)
    for annotator in workload.annotators:
        annotator.save(edit for item, edit in edits if item.annotator is annotator)
    return len(edits)


def _page_rows(saved: SavedPage) -> Iterator[Row]:
    for number, (time, row) in enumerate(saved.rows, 1):
        yield f"label {number}", time, {name: cells.ExactText(text) for name, text in row.items()}


def _sheet_rows(workload: Workload, path: Path, encoding: str | None) -> Iterator[Row]:
    sheet = sheets.read_sheet(path, ("label", "id"), encoding=encoding)
    names = [sheets.column_key(name) for name in sheet.header]
    if "id" not in names or any(names.count(name) > 1 for name in ("id", "run", "key", *EDITABLE)):
        raise InputError(f"{path} needs the columns 'id' and 'label', and each column once. Start from --export.")
    if workload.is_sweep and "run" not in names:
        raise InputError(f"{path} has no column 'run', so it is the sheet of one run. Give that run's folder.")
    if workload.settling:
        raise InputError("Disagreements are settled in the terminal or in a page. Drop --disagreements, or the sheet.")
    time, width = datetime.fromtimestamp(path.stat().st_mtime, UTC), max(at for at, n in enumerate(names, 1) if n)
    for line, row in sheet.rows:
        if any(row[width:]):
            raise InputError(f"{path}, line {line} has more cells than columns. Quote cells with {sheet.delimiter!r}.")
        if "key" in names[len(row) :] and line == sheet.rows[-1][0] and not sheets.is_workbook(path):
            raise InputError(f"{path} is cut off in line {line}. Copy or save it again. Nothing was imported.")
        yield f"line {line}", time, dict(zip(names, row + [""] * width, strict=False))


def _changes(row: dict[str, str]) -> dict[str, str | None]:
    """Return the cells that differ from those that the key records. Without a key, empty cells are ignored."""
    key = _KEY.fullmatch(row.get("key", "").lower())
    if row.get("key") and not key:
        raise InputError("The cell 'key' has been changed or cut off. Restore it from a new export, or empty it.")
    checksums = key[1].split("-")[1:] if key else [_checksum(None)] * len(EDITABLE)
    changes = {}
    for (column, field), checksum in zip(EDITABLE.items(), checksums, strict=True):
        text = category_name(_text(row, column)) if column in ("label", "grade") else _text(row, column)
        if column in row and _checksum(text) != checksum:
            changes[field] = text or None
    if changes.get("grade") not in (None, *GRADES):
        raise InputError(f"'{row['grade']}' is not a grade. Write correct or wrong, or leave it empty.")
    return changes


def _item_of(row: dict[str, str], items: dict[tuple[str, str], Item]) -> Item:
    run, id = _text(row, "run"), _text(row, "id")
    if not (item := items.get((run, id))):
        where = f"a run '{run}' here" if run else "this run"
        raise InputError(f"There is no graded answer with the id '{id}' in {where}. Is the file of another run?")
    parts, wanted = row.get("key", "").lower().split("-"), row_key(item).split("-")
    if row.get("key") and (parts[0] != wanted[0] or parts[5:] not in ([], wanted[5:])):
        raise InputError(
            f"The row is not of the result that '{id}' now has. The file is of another run, or the result has "
            "changed since the export. Remove the row, or export the page again and save from that."
        )
    return item


def _checked(item: Item, changes: Mapping[str, str | None], time: datetime) -> Annotation | None:
    """Return the changed annotation. Refuse an edit that is older than the label that it would replace."""
    annotator, result = item
    own, stamp = annotator.own(result), min(time, datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds")
    edit = annotator.changed(result, None, **changes, time=stamp)
    if edit and own in annotator.current(result) and datetime.fromisoformat(own.time) > time:
        raise InputError(
            f"The run has a newer label of '{result.id}' by {own.author}, of {own.time}. "
            "Import the latest file, or edit the row and save it again."
        )
    return edit


def _text(row: dict[str, str], column: str) -> str:
    if (cell := row.get(column, "")) in cells.EXCEL_ERRORS and not isinstance(cell, cells.ExactText):
        raise InputError(f"'{column}' is the spreadsheet error {cell}. Type its text again.")
    try:
        return cells.cell_text(cell)
    except ValueError:
        raise InputError(f"'{column}' begins with json: and is not a JSON string. Write plain text.") from None


def _checksum(text: str | None) -> str:
    """Return a checksum that ignores the kind of spaces and the form of accents, which saving can change."""
    return digest(unicodedata.normalize("NFC", text or "").split())[:8]
