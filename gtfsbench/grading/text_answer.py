"""Read an answer that is stated in words, as in zero-shot mode.

The reply is parsed as the same type and shape as the expected answer. The expected value is never searched for.
"""

import re

from pydantic import JsonValue

from gtfsbench.grading.compare import grade_rows
from gtfsbench.grading.quantities import NUMBER, NUMBER_WORD, UNIT, asks_for_amount, in_decimals, is_quantity
from gtfsbench.grading.statement import BULLET, find_statement, parse_json, predicate
from gtfsbench.grading.values import as_list, as_number, as_seconds, as_text, is_a, type_of
from gtfsbench.grading.verdict import Expected

Rows = list[list[JsonValue]]

_TUPLE = re.compile(r"\([^()]*\)")
_ANY_NUMBER = rf"(?:\d|{NUMBER_WORD})"
_ABOUT = re.compile(r"^(?:(?:about|approximately|approx\.?|around|roughly|exactly|only|a total of) |[~≈≃=$€£] ?)+")
# A number with its unit if it has one, and then the things that it counts.
_COUNTED = re.compile(
    rf"(?P<number>{NUMBER})(?:(?: ?| (?:service|vehicle|revenue)[ -])(?P<unit>%|{UNIT}))?(?P<things> [^\W\d].*)?"
)
# Words after a number that change it, or take it back.
_CHANGES = re.compile(
    rf"^ ?k\b|\b(?:or|not|half|dozen|hundred|thousand|million|billion|least|most|plus|minus)\b"
    r"|^ (?:point|thirds?|quarters?|fifths?|tenths?|over|divided|squared|x)\b|\band (?:a|\w+) (?:third|quarter)"
    rf"|\b(?:to|and|but|maybe|perhaps|then) {_ANY_NUMBER}"
)
# The start of a remark that follows the answer: "3 (Bus)", "3, counting the depot", "3. The depot is one".
_REMARK_START = re.compile(
    r" \(|[,;] (?=[^\W\d])| [-–—] (?!\d)|—(?!\d)|\. (?=[A-Z])| (?=because |since |i\.e\.|e\.g\.)"
)
_TAKES_BACK = re.compile(
    rf"(?i)^(?:or|and|plus|minus|at (?:least|most)|thousands?|millions?)\b"
    rf"|^{UNIT}\W*$|\b(?:or|maybe|perhaps|possibly|actually|rather|wait|no),? (?:about |it is |it's )?{_ANY_NUMBER}"
)
_KIND_OF_THING = re.compile(r"(?i)^(?:the )?(?:route|line|trip|stop|service|shape|block|agency)(?:[ _]id)?:? +#?")
_NOTHING = {"none", "null", "nothing", "n/a"}
_ZERO = re.compile(r"(?:none|nothing|nil|no(?= (?!idea|answer|data|information|way|more|fewer|less)))\b[^\d]*")
_WRAPPERS = ("**", "__", "`", "$", '"', "'")
_LONGEST_VALUE = 1000  # characters


def read_stated(reply: str, expected: Expected, *, cut_off: bool = False) -> Rows | None:
    """Return the reply's answer as rows, or None if none can be read with confidence."""
    stated = find_statement(reply, cut_off=cut_off)
    return read_value(stated, expected) if stated else None


def read_value(stated: str, expected: Expected) -> Rows | None:
    """Read text that holds only an answer, and return it as rows."""
    # Alternatives differ in form, as a route type's number does from its name, so each has its own reading.
    answers: list[JsonValue] = [a for a in (expected.answer, *expected.alternatives) if a not in (None, [])] or [None]
    readings = [
        rows
        for answer in answers
        for words in _trimmed(stated, answer, expected)
        if (rows := _read_like(answer, words, expected)) is not None
    ]
    # The full stop of "Main St." may be the sentence's too.
    readings += [[*rows[:-1], [name]] for rows in readings if rows and (name := _with_full_stop(rows[-1], stated))]
    right = (rows for rows in readings if grade_rows(expected, rows).outcome == "correct")
    return next(right, readings[0]) if readings else None


def _trimmed(stated: str, answer: JsonValue, expected: Expected) -> list[str]:
    """Return the statement whole, and without a remark or a word such as "Route". Either may be part of a name."""
    if "\n" in stated or len(stated) > _LONGEST_VALUE:
        return [stated]
    is_text = isinstance(answer, list) or (expected.type or type_of(answer)) == "text"
    forms = [stated]
    for start in _REMARK_START.finditer(stated):
        # After a name, a comma may begin a second name.
        lists_more = is_text and start[0][0] in ",;" and not re.match(r"(?:which|with|\w+ing) ", stated[start.end() :])
        if _TAKES_BACK.search(stated[start.end() :]) or lists_more:
            if not is_text:
                break
        elif not (is_text and start[0] in (" - ", " – ") and " " in stated[: start.start()]):
            forms.append(stated[: start.start()])
    if is_text and not isinstance(answer, list):
        forms += [value for form in forms if re.match(r"(?i)(?:the|it) ", form) and (value := predicate(form))]
        forms += [_KIND_OF_THING.sub("", form) for form in forms]
    return list(dict.fromkeys(forms))


def _read_like(answer: JsonValue, stated: str, expected: Expected) -> Rows | None:
    """Read the statement as rows of the same shape and type as `answer`."""
    samples = as_list(answer)
    kinds = {None if isinstance(sample, list) else expected.type or type_of(sample) for sample in samples}
    kind = kinds.pop() if len(kinds) == 1 else None
    items = _items(stated, several=isinstance(answer, list))
    only = as_text(items[0]) if len(items) == 1 else None
    if only and kind == "number" and _ZERO.fullmatch(only) and asks_for_amount(expected.wording):
        return [[0]]
    says_nothing = only in _NOTHING or (only and answer is None and _ZERO.fullmatch(only))
    if says_nothing and as_text(samples[0]) not in _NOTHING:
        return []
    rows = [
        i if isinstance(i, list) else [_number(i) if kind == "number" else _time(i) if kind == "time" else i]
        for i in items
    ]
    if not kind or all(is_a(kind, cell) or (kind == "number" and is_quantity(str(cell))) for r in rows for cell in r):
        return rows
    # "Answer: There are 4 routes", but not "Answer: 5 (there are 4 more)".
    value = predicate(stated) if re.match(r"(?i)(?:there|the|it) [^\n(]*$", stated) else None
    return _read_like(answer, value, expected) if value else None


def _with_full_stop(row: list[JsonValue], stated: str) -> str | None:
    return f"{row[0]}." if len(row) == 1 and stated.rstrip(" *`").endswith(f"{row[0]}.") else None


def _items(stated: str, *, several: bool) -> list[JsonValue]:
    """Return the values that a statement lists, or the one that it gives."""
    stated = _unwrap(stated, ("**", "__", "`", "$"))
    value = parse_json(stated)
    if isinstance(value, dict):
        return as_list(value["answer"]) if list(value) == ["answer"] else [[k, v] for k, v in value.items()]
    if value is not None:
        return as_list(value)
    lines = stated.split("\n")
    if bullets := [match[1] for line in lines if (match := BULLET.match(line))]:
        return [_unwrap(bullet) for bullet in bullets]
    bracketed = stated[:1] + stated[-1:] in ("[]", "{}") or (several and _TUPLE.fullmatch(stated))
    if len(lines) > 1 and not bracketed:
        return [_unwrap(line.strip().removesuffix(",")) for line in lines if line.strip()]
    if bracketed or several:
        parts = re.findall(r"""\s*("[^"]*"|'[^']*'|[^,;]+)""", stated[1:-1] if bracketed else stated)
        if parts and not bracketed:
            parts[-1:] = re.split(r"(?:^| )and ", parts[-1], maxsplit=1)
        return [_unwrap(part) for part in parts if part.strip()]
    return [_unwrap(stated)]


def _unwrap(text: str, wrappers: tuple[str, ...] = _WRAPPERS) -> str:
    """Remove emphasis, quotes and the sentence's full stop. A full stop inside quotes belongs to the name."""
    text = text.strip().removesuffix(".")
    for mark in wrappers:
        if len(text) > 2 * len(mark) and text.startswith(mark) and text.endswith(mark):
            text = text[len(mark) : -len(mark)].strip()
    return text.removesuffix("**")


def _number(value: JsonValue) -> JsonValue:
    """Return the number in words such as "about 1,200 trips". A unit stays with it, to be converted later."""
    if not isinstance(value, str) or len(value) > _LONGEST_VALUE:
        return value
    text = _bare_amount(value)
    if not is_quantity(text):
        counted = _COUNTED.fullmatch(text)
        if not counted or _CHANGES.search(counted["things"] or ""):
            return value
        text = f"{counted['number']} {counted['unit'] or ''}".strip()
    return re.sub("[, '’]", "", text) if re.fullmatch(NUMBER, text) else text


def _time(value: JsonValue) -> JsonValue:
    """Return the duration in words such as "about 2½ hours". A bare fraction is not a number of seconds."""
    text = _bare_amount(value) if isinstance(value, str) and len(value) <= _LONGEST_VALUE else ""
    return text if as_seconds(value) is None and as_seconds(text) is not None and as_number(text) is None else value


def _bare_amount(text: str) -> str:
    return in_decimals(_ABOUT.sub("", " ".join(text.lower().replace("$", "").split())))
