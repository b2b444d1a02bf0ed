"""Read and write question files in JSON Lines, CSV and Excel."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.formats import cells, sheets, spreadsheet
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.formats.json_lines import at_line, json_records
from gtfsbench.formats.text import read_text
from gtfsbench.grading.values import as_list, as_text
from gtfsbench.sets import typed
from gtfsbench.sets.fields import FIELDS, Fields, known_fields, question_from
from gtfsbench.sets.question import Question
from gtfsbench.terminal import notice

_TEXT_FIELDS = ("id", "category", "question", "type", "source", "cue", "worked", "fixed_options")
# Other names that people give these columns. One counts only if no column has the field's own name.
_SYNONYMS = {
    "question": ("questions", "question_text", "prompt", "query"),
    "answer": (
        *(f"{word}_answer" for word in ("correct", "right", "expected", "gold", "true", "reference")),
        *("answers", "answer_key", "expected", "expected_result", "expected_output"),
        *("ground_truth", "gold", "solution"),
    ),
    "id": ("question_id", "qid"),
}
_HEADER = (*_SYNONYMS, *_SYNONYMS["question"], *_SYNONYMS["answer"])
_ASKS_FOR_DATE = re.compile(r"\b(?:what|which)\b(?:(?! on ).){0,30}(?:\b|_)da(?:te|y)\b|^when\b", re.IGNORECASE)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_OPTION_COLUMN = re.compile(r"(?!options$|choices$)(?:option|choice)s?[\s_.-]*([a-z]|\d+)|([a-j])", re.IGNORECASE)


def read_questions(path: str | Path, encoding: str | None = None) -> list[Question]:
    """Read the questions of a file. Its content, not its name, tells its format."""
    path = Path(path)
    questions: list[Question] = []
    lines: dict[str, int] = {}
    ignored: set[str] = set()
    for line, fields in _records(path, encoding):
        with at_line(path, line):
            question = question_from({"id": f"q{len(questions) + 1}"} | known_fields(fields, ignored))
            if half := _SURROGATE.search(json.dumps(fields, ensure_ascii=False)):
                raise ValueError(f"{half[0]!a} is an incomplete character, such as half of an emoji. Remove it")
            if question.id in lines:
                raise ValueError(
                    f"the id '{question.id}' is also used on line {lines[question.id]}. Ids must be unique"
                )
        lines[question.id] = line
        questions.append(question)
    if not questions:
        raise InputError(f"{path} holds no questions.")
    if ignored:
        notice(f"{path}: ignored {', '.join(sorted(ignored))}. Only these are read: {', '.join(FIELDS)}.")
    categories = {question.category for question in questions}
    if len(set(map(as_text, categories))) < len(categories):
        notice(f"{path}: some categories differ only in case, spaces or the form of accents, and are scored apart.")
    return questions


def write_questions(questions: Sequence[Question], path: str | Path) -> None:
    """Write a file that reads back as the same questions. Its suffix chooses the format."""
    path = Path(path)
    write_atomically(path, _content(questions, path))


def append_question(question: Question, path: str | Path) -> Question:
    """Add a question to a JSON Lines or CSV file, which may be new. Returns it, with another id if its own is taken."""
    path = Path(path)
    before = path.read_bytes() if path.exists() else b""
    questions = read_questions(path) if before.strip() else []
    taken = {other.id for other in questions}
    if question.id in taken:
        free = next(name for number in count(len(taken) + 1) if (name := f"q{number}") not in taken)
        question = question.model_copy(update={"id": free})
    if path.suffix.lower() == ".jsonl" and before.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b'{"'):
        write_atomically(path, before.rstrip() + b"\n" + _content([question], path))
    elif not questions or before == _content(questions, path):
        write_questions([*questions, question], path)
    else:
        raise InputError(f"Adding to {path} would mean rewriting it and losing its layout. Use a .jsonl file.")
    return question


def question_fields(question: Question) -> Fields:
    """Return the fields that a question has in a JSON Lines file."""
    fields = question.model_dump(mode="json", exclude_defaults=True) | {"category": question.category}
    return {name: fields[name] for name in FIELDS if name in fields}


def _records(path: Path, encoding: str | None) -> Iterator[tuple[int, Fields]]:
    if sheets.is_workbook(path):
        return _sheet_records(path, sheets.read_sheet(path, _HEADER))
    text = read_text(path, encoding=encoding)
    if re.match(r"\s*(\[\s*)?(\{|$)", text) or path.suffix.lower() in (".jsonl", ".json"):
        return json_records(path, text, '{"question": "How many routes?", "answer": 4}')
    return _sheet_records(path, sheets.parse_csv(text, path, _HEADER))


def _sheet_records(path: Path, sheet: sheets.Sheet) -> Iterator[tuple[int, Fields]]:
    header = _field_names(path, sheet.header)
    keys = [sheets.column_key(name) for name in header]
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path} has two columns named '{twice[0]}'. Remove or rename one.")
    numeric = [index for index, key in enumerate(keys) if key in ("answer", "tolerance")]
    mark = typed.decimal_mark((row[i] for _, row in sheet.rows for i in numeric if i < len(row)), sheet.delimiter)
    for line, row in sheet.rows:
        with at_line(path, line):
            if any(row[max(index for index, key in enumerate(keys) if key) + 1 :]):
                raise ValueError(f"there are more cells than columns. Quote any cell that holds a {sheet.delimiter!r}")
            fields = _row_fields({name: cell for name, cell in zip(header, row, strict=False) if cell}, mark)
        yield line, fields


def _field_names(path: Path, header: list[str]) -> list[str]:
    """Return the header with each synonym, such as "Correct Answer", replaced by the name of its field."""
    header = [name.rstrip(":?* ") for name in header]
    keys = [sheets.column_key(name) for name in header]
    for field, synonyms in _SYNONYMS.items():
        found = [at for at, key in enumerate(keys) if key in synonyms and field not in keys]
        if len(found) > 1:
            names = " and ".join(f"'{header[at]}'" for at in found)
            raise InputError(f"{path} has the columns {names}. Rename the one that is meant to '{field}'.")
        if found:
            header[found[0]] = field
    return header


def _row_fields(row: dict[str, str], mark: str | None) -> Fields:
    options = {
        match[1] or match[2]: cells.cell_text(row.pop(name))
        for name in list(row)
        if (match := _OPTION_COLUMN.fullmatch(name))
    }
    options = {label: options[label] for label in _in_order(options)}
    row = {sheets.column_key(name) or "a column with no name": cell for name, cell in row.items()}
    if options and "options" in row:
        raise ValueError("there are options both in 'options' and in columns of their own. Keep one form")
    fields: Fields = {"options": options} if options else {}
    for name, cell in row.items():
        if name in ("question", "answer") and cell in cells.EXCEL_ERRORS and not isinstance(cell, cells.ExactText):
            raise ValueError(f"'{name}' is the spreadsheet error {cell}. Type its value")
        if name in ("id", "source") and "E+" in cell:
            typed.cell_value(cell)  # refuses an id that has lost digits
        if name in _TEXT_FIELDS or name not in FIELDS:
            fields[name] = cells.cell_text(cell)
        elif name != "answer":
            fields[name] = typed.cell_value(cell, mark)
    if "answer" in row:
        implied = _answer_fields(row, fields, mark)
        others = implied.pop("alternatives", []) if "type" not in fields else []
        fields = implied | fields | {"alternatives": [*others, *as_list(fields.get("alternatives", []))]}
    if row.get("question", "").lower().rstrip(":") in ("total", "totals", "sum", "grand total"):
        raise ValueError("this looks like a row of totals, not a question. Remove it")
    return fields


def _answer_fields(row: dict[str, str], fields: Fields, mark: str | None) -> Fields:
    """Return the answer in a row, with the fields that its spelling implies. `fields` are those of the other cells."""
    cell = row["answer"]
    if isinstance(cell, cells.WholeNumber):
        return {"answer": int(cell)}
    if isinstance(cell, cells.ExactText) and not cell.startswith("json:"):
        return {"answer": str(cell)}
    if "options" in fields or fields.get("type", "").lower() == "text":
        is_escaped = re.match(r'["\[]|json:|null$|\d([.,]\d+)?E\+\d\d$', cell)
        return {"answer": typed.cell_value(cell, mark) if is_escaped else str(cell)}
    if cell.isdigit() and _is_day_number(fields | {"answer": typed.cell_value(cell)}):
        raise ValueError(
            f"{cell} looks like a date that a spreadsheet has turned into a number. "
            "Write it as YYYY-MM-DD, or put 'number' in a column named 'type'"
        )
    # An exported question states its type and its alternatives, so its answer is never split or given a unit.
    if any(row.get(name, "").startswith("{") for name in ("reference", "tags", "published")):
        return {"answer": typed.cell_value(cell, mark)}
    return typed.read_answer(cell, fields.get("question", ""), mark)


def _in_order(labels: Iterable[str]) -> list[str]:
    return sorted(labels, key=lambda label: (len(label), label.lower()))


def _is_day_number(fields: Fields) -> bool:
    """Return whether a date is asked for, and the answer is how a spreadsheet counts a day between 2000 and 2050."""
    asks = _ASKS_FOR_DATE.search(fields.get("question", ""))
    return bool(asks) and "type" not in fields and fields.get("answer") in range(36_526, 54_789)


def _content(questions: Sequence[Question], path: Path) -> bytes:
    records = [question_fields(question) for question in questions]
    match path.suffix.lower():
        case ".jsonl":
            text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
            return text.encode("utf-8", errors="backslashreplace")  # a lone surrogate becomes its JSON escape
        case ".csv":
            return spreadsheet.csv_bytes(_table(records, _cell))
        case ".xlsx":
            return spreadsheet.workbook_bytes({"questions": _table(records, _workbook_cell)})
    raise InputError(f"Cannot tell the format of {path}. End its name in .jsonl, .csv or .xlsx.")


def _table(records: list[Fields], cell: Callable[[Fields, str], object]) -> spreadsheet.Table:
    labels = max((list(record.get("options", ())) for record in records), key=len, default=[])
    in_columns = (
        labels == _in_order(labels)
        and all(_OPTION_COLUMN.fullmatch(f"option {label}") for label in labels)
        and all(list(options := record.get("options", ())) == labels[: len(options)] for record in records)
    )
    header: list[str] = []
    for name in FIELDS:
        if name == "options" and in_columns:
            header += [f"option {label}" for label in labels]
        elif any(name in record for record in records):
            header.append(name)
    return [header, *([cell(record, name) for name in header] for record in records)]


def _cell(record: Fields, name: str) -> str:
    if name.startswith("option "):
        text = record.get("options", {}).get(name.removeprefix("option "))
        return "" if text is None else cells.text_cell(text)
    if name not in record:
        return ""
    is_number = name == "answer" and isinstance(record[name], int | float)
    if is_number and (record.get("type") == "text" or _is_day_number(record)):
        return cells.Cell(f"json:{json.dumps(record[name])}")
    if name in _TEXT_FIELDS:
        return cells.text_cell(record[name])
    return typed.value_cell(record[name], record["question"])


def _workbook_cell(record: Fields, name: str) -> object:
    """Return the cell of a CSV file, unless a workbook's own numbers and text can hold the value exactly."""
    cell, value = _cell(record, name), record.get(name)
    if isinstance(value, str):
        is_quoted = name == "answer" and cell != value and not value.startswith("json:")
        return cells.ExactText(value) if value and is_quoted else cell
    # A workbook keeps 15 digits, cannot tell 3.0 from 3, and under the type `text` its 2.5 is read as typed.
    is_decimal = isinstance(value, float) and value % 1 and (name, record.get("type")) != ("answer", "text")
    is_exact = (is_decimal or type(value) is int) and abs(record[name]) < 1e15 and float(f"{value:.15g}") == value
    return value if is_exact else cell
