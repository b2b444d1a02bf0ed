"""Grade what a program printed, if it gave no other result."""

import ast
import re
import warnings

from pydantic import JsonValue

from gtfsbench.grading.compare import grade_rows
from gtfsbench.grading.text_answer import Rows, read_stated, read_value
from gtfsbench.grading.verdict import Expected, Verdict

_NUMPY_SCALAR = re.compile(r"\bnp\.\w+\(('[^']*'|[^()]*)\)")
_ARRAY_WRAPPING = re.compile(
    r"^<\w+Array>\n|\nLength: \d+, dtype: .*$|^(?:array|Index)\((?=\[)|(?<=\])(?:,\s+dtype=.*)?\)$"
)
_ARRAY_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s'",]+)""")
_SERIES_FOOTER = re.compile(r"\n(?:Name: [^\n]*, )?dtype: \S+$")
_LABEL = re.compile(r"[^\n\[{]{0,20}?[^\W\d][^\n\[{]{0,300}?(?::\s| = )\s*")
_EMPTY = re.compile(r"Series\(\[\].*|Empty DataFrame\n.*|set\(\)", re.DOTALL)


def grade_printed(expected: Expected, printed: str) -> Verdict:
    """Grade printed output: a value, a labelled value, a sentence, or the text of a list, array, Series or table."""
    text = _NUMPY_SCALAR.sub(r"\1", printed.replace("\r\n", "\n")).strip()
    verdicts = [grade_rows(expected, rows) for rows in _readings(text, expected) if rows is not None]
    right = (verdict for verdict in verdicts if verdict.outcome == "correct")
    return next(right, verdicts[0]) if verdicts else Verdict(outcome="wrong", answer=text)


def _readings(text: str, expected: Expected) -> list[Rows | None]:
    """Read the output whole, and after its label. Of several labelled lines, the last is the conclusion."""
    lines = text.split("\n")
    if (rows := _collection(text)) is not None:
        return [rows]
    labelled = [_LABEL.match(line + "\n") for line in lines]
    # "R1: 2" and "R2: 3" are the rows of a table, so their labels have one word. A conclusion's has more.
    if len(lines) > 1 and all(labelled) and not re.search(r"(?i)answer|result|total|number of|count of", lines[-1]):
        return [[[*line.rsplit(": ", 1)] for line in lines]]
    if len(lines) > 1 and labelled[-1] and not _SERIES_FOOTER.search(text):
        text = lines[-1]
    parts = [text[label.end() :], text] if (label := _LABEL.match(text)) else [text]
    readings: list[Rows | None] = []
    for part in parts:
        rows = _collection(part)
        readings += [rows] if rows is not None else [read_value(part, expected), read_stated(part, expected)]
    return readings


def _collection(text: str) -> Rows | None:
    """Read the rows of a Python literal, a NumPy array, a Series or a DataFrame, as each is printed."""
    if _EMPTY.fullmatch(text):
        return []
    if footer := _SERIES_FOOTER.search(text):
        return _indexed(text[: footer.start()].split("\n"))
    lines = text.split("\n")
    if len(lines) > 1 and all(re.match(r"\d+ {2,}\S", line) for line in lines[1:]):  # a DataFrame, under its header
        return _indexed(lines[1:])
    text = _ARRAY_WRAPPING.sub("", text) if "[" in text else text
    flat = re.fullmatch(r"\[([^\[\]{}]*)\]", text)
    items = list(_ARRAY_ITEM.finditer(flat[1])) if flat else []
    # Python would read NumPy's ['a' 'b'] as ['ab'].
    if flat and "," not in _ARRAY_ITEM.sub("", flat[1]):
        return [[item[1] or item[2] or (item[3] or "").removesuffix(".")] for item in items]
    return _literal(text) if text.startswith(("[", "{", "(")) else None


def _indexed(lines: list[str]) -> Rows:
    """Read lines that start with an index. Row numbers are dropped, and a named index is a column."""
    rows: Rows = [[*re.split(r" {2,}", line.strip())] for line in lines if not line.endswith(":")]
    if len(rows) > 1 and len(rows[0]) == 1:
        return rows[1:]
    return [row[1:] for row in rows] if all(str(row[0]).isdigit() for row in rows) else rows


def _literal(text: str) -> Rows | None:
    def cell(value: object) -> JsonValue:
        return value if isinstance(value, bool | int | float | None) else str(value).encode(errors="replace").decode()

    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    if not isinstance(value, list | tuple | set | dict):
        return None
    items = value.items() if isinstance(value, dict) else sorted(value, key=str) if isinstance(value, set) else value
    return [[*map(cell, item if isinstance(item, list | tuple) else [item])] for item in items]
