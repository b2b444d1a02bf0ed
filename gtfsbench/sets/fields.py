"""Check the fields of one question in a user's file, and build its record."""

import json
import re
import string
from typing import Any

from pydantic import JsonValue

from gtfsbench.formats import sheets
from gtfsbench.formats.json_lines import TypedFloat
from gtfsbench.grading.values import as_list, as_number, is_a
from gtfsbench.sets.question import Question
from gtfsbench.sets.typed import implied_tolerance

Fields = dict[str, Any]
_FIRST = ("id", "category", "question", "options", "answer")
FIELDS = (*_FIRST, *(name for name in Question.model_fields if name not in _FIRST))


def known_fields(fields: Fields, ignored: set[str]) -> Fields:
    """Return the fields that a question can have. A misspelt one is refused, since it would change the grading."""
    known: Fields = {}
    for name, value in fields.items():
        key = sheets.column_key(name)
        if key in known:
            raise ValueError(f"'{key}' is given twice")
        if key in FIELDS:
            known[key] = value
        elif name not in ignored:
            from rapidfuzz import fuzz, process

            absent = sorted(set(FIELDS) - set(map(sheets.column_key, fields)))
            if close := process.extractOne(key, absent, scorer=fuzz.ratio, score_cutoff=85):
                raise ValueError(f"'{name}' is not a field of a question. Rename it '{close[0]}'")
            ignored.add(name)
    return {key: value for key, value in known.items() if key == "answer" or value not in (None, "")}


def question_from(fields: Fields) -> Question:
    """Build a question. Raise ValueError if it could not be graded as its author meant."""
    for name in ("id", "category", "source"):
        if type(fields.get(name)) is int:
            fields[name] = str(fields[name])
    if not str(fields.get("question", "")).strip():
        raise ValueError("'question' is missing or empty")
    if "answer" not in fields and fields.get("labelled", True):
        raise ValueError("'answer' is missing. Where the answer is that nothing matches, write null")
    if isinstance(kind := fields.get("type"), str):
        fields["type"] = kind.lower()
    if isinstance(program := fields.get("reference"), str):
        is_sql = re.match(r"\s*(select\b|with\b|from\s+\w+(?![\w.]|\s+import\b)|--)", program, re.IGNORECASE)
        fields["reference"] = {"language": "sql" if is_sql else "python", "text": program}
    for name in ("alternatives", "needs"):
        fields[name] = as_list(fields.get(name, []))
    fields.setdefault("answer", None)
    numbers = [value.typed for value in _values(fields["answer"]) if isinstance(value, TypedFloat)]
    fields = implied_tolerance(numbers) | fields
    if "options" in fields:
        fields["options"] = options = _options(fields["options"])
        if fields.get("labelled", True):
            if isinstance(answer := fields["answer"], str) and answer.lower() not in map(str.lower, options.values()):
                fields["answer"], *others = re.split(r"(?i) or ", answer)
                fields["alternatives"] += others
            fields["answer"] = _labels(fields["answer"], options)
            fields["alternatives"] = [_labels(other, options) for other in fields["alternatives"]]
    question = Question(**fields)
    for answer in (question.answer, *question.alternatives):
        _check_answer(answer, question)
    return question


def _values(answer: JsonValue) -> list[JsonValue]:
    return [value for row in as_list(answer) for value in as_list(row)]


def _options(given: JsonValue) -> dict[str, str]:
    if isinstance(given, list) and len(given) <= len(string.ascii_lowercase):
        given = dict(zip(string.ascii_lowercase, given, strict=False))
    if not isinstance(given, dict) or len(given) < 2 or any(isinstance(o, list | dict | None) for o in given.values()):
        raise ValueError('a question with options needs two or more, such as {"a": "stops.txt", "b": "trips.txt"}')
    if len({label.lower() for label in given}) < len(given):
        raise ValueError("two options have the same label")
    return {label: text if isinstance(text, str) else json.dumps(text) for label, text in given.items()}


def _labels(answer: JsonValue, options: dict[str, str]) -> JsonValue:
    """Return the label or labels meant by `b`, `(B)`, `a, c`, a list, or an option's own text."""
    if isinstance(answer, list) and answer and not any(isinstance(part, list) for part in answer):
        return [_labels(part, options) for part in answer]
    labels = {label.lower(): label for label in options}
    text = str(answer).strip().lower()
    parts = [part for part in re.split(r"(?:[\s,;().&、]|\band\b)+", text) if part]
    if text in labels:
        return labels[text]
    if len(named := [label for label, option in options.items() if option.strip().lower() == text]) == 1:
        return named[0]
    if parts and all(part in labels for part in parts):
        return [labels[part] for part in parts] if len(parts) > 1 else labels[parts[0]]
    raise ValueError(f"the answer {json.dumps(answer)} is not one of the options ({', '.join(options)})")


def _check_answer(answer: JsonValue, question: Question) -> None:
    numbers = len(answer) if isinstance(answer, list) and None not in map(as_number, answer) else 0
    if question.type == "point" and numbers != 2:
        raise ValueError("the answer of a point is [longitude, latitude]")
    if question.type == "series" and not numbers:
        raise ValueError("the answer of a series is a list of numbers")
    for value in _values(answer):
        if isinstance(value, list | dict):
            raise ValueError("an answer is a value, a list of values or a list of rows")
        if not is_a(question.type, value):
            raise ValueError(f"the answer {json.dumps(value)} is not a {question.type}")
        if question.type == "time" and isinstance(value, float) and 0 < value < 4 and value % 1:
            raise ValueError(f"the time {value} looks like a spreadsheet's fraction of a day. Write it as HH:MM:SS")
        if question.type is None and re.fullmatch(r"\d\d?([/.])\d\d?\1\d{4}", str(value)):
            raise ValueError(f"{value} would be compared as text. Write the date as YYYY-MM-DD, or set 'type' to text")
