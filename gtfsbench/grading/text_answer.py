"""Reading an answer that a reply states in words, as in zero-shot mode.

The expected answer lends its shape and type. Which words are the answer never depends on its value.
"""

import json
import re
from itertools import takewhile

from pydantic import JsonValue

from gtfsbench.grading.compare import grade_rows
from gtfsbench.grading.reply import without_reasoning
from gtfsbench.grading.values import as_boolean, as_date, as_number, as_seconds, as_text, type_of
from gtfsbench.grading.verdict import AnswerType, Expected

Rows = list[list[JsonValue]]

# "This answer is based on stops.txt" is a remark on an answer, and gives none.
_REMARK = r" (?:not|based|derived|taken|found|obtained|calculated|computed|correct|consistent|supported|from)\b"
_MARKER = re.compile(rf"(?:\banswer\b[*_ ]*(?:[:：=]|is\b(?!{_REMARK}):?)|答案[:：])(?:\*\*|__)?", re.IGNORECASE)
_DOUBT = re.compile(
    r"\b(?:if|whether|unless|suppose|doubt|unclear|unsure)\b|(?:not|n['’]t) (?:think|believe|say|sure|tell|confirm)\b",
    re.IGNORECASE,
)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*")
_VERB = re.compile(r"\b(?:is|are|was|were)\b:?\s")
_BOXED = re.compile(r"\\boxed\{(?:\\text\{)?([^{}]*)\}")
_FENCED = re.compile(r"```(?:\w*\n)?(.*?)```", re.DOTALL)
_TUPLE = re.compile(r"\([^()]*\)")
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+(.*)")
_QUANTITY = re.compile(r"(?:about |approximately |exactly |only |[~≈$€£])?([-+]?[\d.,]*\d) ?%?(?: ?[^\W\d][^\d]*)?")
_GROUPED = r"[-+]?\d{1,3}(,\d{3})+(\.\d+)?"
# Words after a number that change it, or take it back.
_NO_UNIT = r"^ ?k\b|\b(?:or|not|half|dozen|hundred|thousand|million|billion|least|most|plus|minus)\b"
_NOTHING = {"none", "null", "nothing", "n/a"}
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_WRAPPERS = ("**", "__", "`", "$", '"', "'")
_MOST_WORDS = 12  # of a bare reply that is taken as a name; more is prose


def read_stated(reply: str, expected: Expected, *, cut_off: bool = False) -> Rows | None:
    """The answer as rows, or None where none can be read with confidence."""
    text = without_reasoning(reply).replace("\r\n", "\n")
    stated = _statement(_BOLD.sub(r"\1", text), cut_off=cut_off)
    if not stated:
        return None
    # Alternatives differ in form, as a route type's number does from its name, so each has its own reading.
    answers: list[JsonValue] = [a for a in (expected.answer, *expected.alternatives) if a not in (None, [])]
    readings = [rows for answer in answers or [None] if (rows := _read_like(answer, stated, expected.type)) is not None]
    # The full stop of "Main St." may be the sentence's too.
    readings += [[*rows[:-1], [name]] for rows in readings if rows and (name := _with_full_stop(rows[-1], stated))]
    right = (rows for rows in readings if grade_rows(expected, rows).outcome == "correct")
    return next(right, readings[0]) if readings else None


def _read_like(answer: JsonValue, stated: str, stated_type: AnswerType | None) -> Rows | None:
    samples = answer if isinstance(answer, list) else [answer]
    kinds = {None if isinstance(sample, list) else stated_type or type_of(sample) for sample in samples}
    kind = kinds.pop() if len(kinds) == 1 else None
    items = _items(stated, several=isinstance(answer, list))
    rows = [item if isinstance(item, list) else [_typed(item, kind)] for item in items]
    if len(rows) == 1 and len(rows[0]) == 1 and as_text(rows[0][0]) in _NOTHING and as_text(samples[0]) not in _NOTHING:
        return []
    if not kind or all(_is_a(kind, cell) for row in rows for cell in row):
        return rows
    # "Answer: There are 4 routes", but not "Answer: 5 (there are 4 more)".
    value = _predicate(stated) if re.match(r"(?i)(?:there|the|it) [^\n(]*$", stated) else None
    return _read_like(answer, value, stated_type) if value else None


def _with_full_stop(row: list[JsonValue], stated: str) -> str | None:
    return f"{row[0]}." if len(row) == 1 and stated.rstrip(" *`").endswith(f"{row[0]}.") else None


def _statement(text: str, *, cut_off: bool) -> str | None:
    """The part of the reply that is its answer."""
    markers = [m for m in _MARKER.finditer(text) if ":" in m[0] or not _doubted(text, m.start())]
    start = markers[-1].end() if markers else 0
    if boxed := _BOXED.findall(text, start):
        return str(boxed[-1])
    if markers:
        return _after_marker(text[start:].strip(), cut_off=cut_off)
    if cut_off:
        return None
    if fenced := _FENCED.fullmatch(text):
        return fenced[1].strip()
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) > 1:
        listed = lines[1:] if lines[0].rstrip().endswith(":") else lines
        whole = len(listed) == 1 or all(map(_BULLET.match, listed)) or text.startswith(("[", "{"))
        return "\n".join(listed) if whole else None
    if _json(text) is not None:
        return text
    if yes_or_no := re.match(r"(?i)(yes|no)[,.] ", text):
        return yes_or_no[1]
    if _VERB.search(text):
        return _predicate(text)
    return text if len(text.split()) <= _MOST_WORDS else None


def _after_marker(after: str, *, cut_off: bool) -> str | None:
    if fenced := _FENCED.match(after):
        return fenced[1].strip()
    lines = [line for line in after.split("\n") if line.strip()] or [""]
    first = lines[0]
    if bullets := list(takewhile(_BULLET.match, lines[1:] if first.rstrip().endswith(":") else lines)):
        return None if cut_off else "\n".join(bullets)
    if first.startswith(("[", "{")) and not first.rstrip(". *`").endswith(("]", "}")):
        return None if cut_off else after.split("\n\n")[0]
    return None if cut_off and len(lines) == 1 else first


def _predicate(sentence: str) -> str | None:
    """What a sentence says that something is, unless it denies or doubts it."""
    *subject, value = _VERB.split(sentence)
    denied = re.match(r"(?i)not?\b", value) or _doubted(sentence, len(sentence) - len(value))
    return value if subject and not denied else None


def _doubted(text: str, end: int) -> bool:
    """Whether the clause that leads up to `end` only supposes what follows."""
    return bool(_DOUBT.search(re.split(r"[.,;:] |\n", text[max(0, end - 200) : end])[-1]))


def _items(stated: str, *, several: bool) -> list[JsonValue]:
    stated = _unwrap(stated, ("**", "__", "`", "$"))
    value = _json(stated)
    if isinstance(value, dict):
        return _listed(value["answer"]) if list(value) == ["answer"] else [[k, v] for k, v in value.items()]
    if value is not None:
        return _listed(value)
    if bullets := [match[1] for line in stated.split("\n") if (match := _BULLET.match(line))]:
        return [_unwrap(bullet) for bullet in bullets]
    if (bracketed := stated[:1] + stated[-1:] == "[]" or (several and _TUPLE.fullmatch(stated))) or several:
        parts = re.findall(r"""\s*("[^"]*"|'[^']*'|[^,;]+)""", stated[1:-1] if bracketed else stated)
        if parts and not bracketed:
            parts[-1:] = re.split(r"(?:^| )and ", parts[-1], maxsplit=1)
        return [_unwrap(part) for part in parts if part.strip()]
    return [_unwrap(stated)]


def _listed(value: JsonValue) -> list[JsonValue]:
    return value if isinstance(value, list) else [value]


def _json(text: str) -> JsonValue:
    """Numbers stay as they were written, since 1.10 may be an id."""
    try:
        value: JsonValue = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
        json.dumps(value, ensure_ascii=False).encode()  # an escape may spell half a character, which cannot be stored
    except (ValueError, RecursionError):
        return None
    return value if _depth(value) <= 2 else None


def _depth(value: JsonValue) -> int:
    """How deep lists and objects nest, counted no further than is needed to see that it is no table."""
    level: list[JsonValue] = [value]
    for depth in range(3):
        nested = [item for item in level if isinstance(item, list | dict)]
        if not nested:
            return depth
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
    return 3


def _unwrap(text: str, wrappers: tuple[str, ...] = _WRAPPERS) -> str:
    """Without emphasis, quotes or the sentence's full stop. A full stop inside quotes belongs to the name."""
    text = text.strip().removesuffix(".")
    for mark in wrappers:
        if len(text) > 2 * len(mark) and text.startswith(mark) and text.endswith(mark):
            text = text[len(mark) : -len(mark)].strip()
    return text.removesuffix("**")


def _typed(value: JsonValue, kind: AnswerType | None) -> JsonValue:
    """A number without its unit or its thousands separators."""
    if kind != "number" or not isinstance(value, str) or as_number(value) is not None:
        return value
    text = value.lower().replace("\N{MINUS SIGN}", "-")
    word, _, rest = text.partition(" ")
    quantity = _QUANTITY.fullmatch(f"{_NUMBER_WORDS.index(word)} {rest}" if word in _NUMBER_WORDS else text)
    if not quantity or re.search(rf"{_NO_UNIT}|\b(?:{'|'.join(_NUMBER_WORDS)})\b", quantity.string[quantity.end(1) :]):
        return value
    return quantity[1].replace(",", "") if re.fullmatch(_GROUPED, quantity[1]) else quantity[1]


def _is_a(kind: AnswerType, value: JsonValue) -> bool:
    readers = {"number": as_number, "time": as_seconds, "date": as_date, "boolean": as_boolean}
    return value is None or kind not in readers or readers[kind](value) is not None
