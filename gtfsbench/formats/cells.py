"""Escape text for a CSV cell, so that a spreadsheet neither runs it as a formula nor changes it."""

import json
import re
import unicodedata

EXCEL_ERRORS = ("#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!")
PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")

# A spreadsheet may split a line at semicolons or tabs, whatever the file meant, so a cell can begin there too.
_UNSAFE = re.compile(
    r"(?:^|[;\t\n]\"?)[=+\-@＝＋－＠]|[\x00-\x08\x0b-\x1f\xa0\ud800-\udfff\ufeff\ufffe\uffff]|_x[0-9A-Fa-f]{4}_"
    r"|^\u200b|\u200b$"
)


class Cell(str):
    """Text that is escaped already. A CSV file holds it as it is, and a workbook holds the text that it stands for."""


class ExactText(str):
    """The text of a workbook's cell that was entered after an apostrophe. It is neither trimmed nor unescaped."""


class WholeNumber(str):
    """The digits of a workbook's cell that holds a number, and is formatted as a whole number."""


def text_cell(text: str) -> Cell:
    """Return the CSV cell for a text: the text itself if that is safe, or else `json:` and a JSON string."""
    plain = text and text == text.strip() and not text.startswith(("json:", *EXCEL_ERRORS)) and is_safe(text)
    return Cell(text if plain or PLAIN_NUMBER.fullmatch(text) else f"json:{safe_json(text)}")


def cell_text(cell: str) -> str:
    """Return the text that a cell stands for. This undoes `text_cell`."""
    if cell.startswith('json:"') and not isinstance(cell, ExactText):
        return str(json.loads(cell.removeprefix("json:")))
    return str(cell)


def is_safe(text: str) -> bool:
    """Return whether the text is free of formulas, and of characters that saving or reading would change."""
    return not _UNSAFE.search(text) and unicodedata.is_normalized("NFC", text)


def safe_json(value: object) -> str:
    """Return JSON in ASCII, with no semicolon and nothing like `_x000D_`, which is an escape to Excel."""
    return re.sub("_(?=x[0-9A-Fa-f]{4}_)", r"\\u005f", json.dumps(value)).replace(";", r"\u003b")
