"""Find the words of a reply that state its answer. The expected answer plays no part in this."""

import json
import re
from itertools import takewhile

from pydantic import JsonValue

from gtfsbench.formats.reasoning import without_reasoning
from gtfsbench.grading.programs import NEXT_QUESTION

BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+(.*)")
# "This answer is based on stops.txt" is a remark on an answer, and gives none.
_REMARK = r" (?:not|based|derived|taken|found|obtained|calculated|computed|correct|consistent|supported|from)\b"
_MARKER = re.compile(
    rf"(?:\banswer\b[*_ ]*(?:[:：=]|is\b(?!{_REMARK}):?)|答案[:：])(?:\*\*|__)?"
    r"|^[#*_ ]{0,9}(?:final )?answer[*_# ]{0,9}$(?:\n[-=]{3,}$)?",  # a heading
    re.IGNORECASE | re.MULTILINE,
)
_DOUBT = re.compile(
    r"\b(?:if|whether|unless|suppose|doubt|unclear|unsure)\b|(?:not|n['’]t) (?:think|believe|say|sure|tell|confirm)\b",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"(?:\bcan ?not|\bcan['’]t|\bcould(?: not|n['’]t)|\bwon['’]t|\bwill not|\b(?:unable|not able|not possible"
    r"|impossible|no way|refuse|decline) to) (?:\w+ly |be )?"
    r"(?:answer|determin|tell|say|provid|giv|comput|calculat|count|know|access|help|assist|comply)"
    r"|(?:\bnot|n['’]t)(?: \w+)? (?:enough|sufficient) (?:information|data)|\binsufficient (?:information|data)"
    r"|\bI do(?: not|n['’]t) (?:know|have (?:access|the|enough))",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(r"(?i)\W*(?:none|null|nothing|n/a|unknown)?\W*")
_BARE_NUMBER = re.compile(r"[\d.,:]+(?: \w+)?\.?(?=\n)")
_QUESTION_LINE = re.compile(r"^.{8,400}\?[*_ ]*$", re.MULTILINE)
_SECOND_THOUGHT = re.compile(
    r"(?i)^\W*(?:wait|hmm+|but|actually|or|(?:is|was|does|can) (?:that|this|it))\b"
    r"|\b(?:did|have|am|should) (?:I|we)\b|\b(?:right|correct|sure|really)\?"
)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*")
# Where a sentence gives its value: after "is", or after a verb that a number or a time follows.
_VERB = re.compile(
    r"\b(?:is|are|was|were)\b:?\s"
    r"|(?<!\bI )(?<!not )(?<!n['’]t )(?<!never )\b(?:(?:has|have|(?:contain|serve|make|take|cost|operate)s?) "
    r"|(?:leave|depart|arrive|start|end)s?\b[^.]{0,60}? at )(?=(?:about |approximately |a total of |only )?\d)"
)
_CONCLUSION = re.compile(r"(?:So|Therefore|Thus|Hence|In total),? (.*)")
_BOXED = re.compile(r"\\boxed\{([^{}]*)\}")
_FENCED = re.compile(r"```(?:\w*\n)?(.*?)```", re.DOTALL)
_LATEX = (
    (r"\{,\}|,\\!", ","),
    (r"\\(?:text|textbf|texttt|mathrm|mathbf)\{([^{}]*)\}", r" \1"),
    (r"\\[dt]?frac ?(\d) ?(\d)", r"\\frac{\1}{\2}"),
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac ?\{ ?(-?\d+) ?\} ?\{ ?(\d+) ?\}", r"\1/\2"),
    (r"\^\{(-?\d+)\}", r"^\1"),
    (r"\\times\b|\\cdot\b", "×"),
    (r"\\approx\b|\\sim\b", "≈"),
    (r"\\[,; ]", " "),
    (r"\\([%_#&])", r"\1"),
    (r"\\[()\[\]]|\$\$", ""),
)
_MOST_WORDS = 12  # of a bare reply that is taken as a name; more is prose


def find_statement(reply: str, *, cut_off: bool = False) -> str | None:
    """Return the part of the reply that is its answer, or None if it gives none with confidence."""
    whole = _plain(reply)
    text = _before_next_question(whole)
    stated = _statement(text, cut_off=cut_off and text == whole)
    if stated and _REFUSAL.search(text):
        # "I cannot tell from stops.txt alone", followed by a line with an answer, is no refusal.
        on_its_own_line = any(not text[: m.start()].rpartition("\n")[2][:99].strip("#*_ Final") for m in _markers(text))
        if not on_its_own_line or _REFUSAL.search(stated) or _NO_VALUE.fullmatch(stated):
            return None
    return stated


def is_refusal(reply: str) -> bool:
    """Return whether a reply that gives no answer says that it cannot, or will not."""
    return bool(_REFUSAL.search(without_reasoning(reply)))


def predicate(sentence: str) -> str | None:
    """Return the value that a sentence states, such as the 4 of "The count is 4", unless it denies or doubts it."""
    *subject, value = _VERB.split(sentence)
    denied = re.match(r"(?i)not?\b", value) and not re.match(r"(?i)there (?:is|are|was|were) no\b", sentence)
    return value if subject and not denied and not _doubted(sentence, len(sentence) - len(value)) else None


def parse_json(text: str) -> JsonValue:
    """Return a JSON value that could be a table, or None. Numbers stay text, since 1.10 may be an id."""
    try:
        value: JsonValue = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
        json.dumps(value, ensure_ascii=False).encode()  # an escape may spell half a character, which cannot be stored
    except (ValueError, RecursionError):
        return None
    return value if _is_flat(value, 2) else None


def _plain(reply: str) -> str:
    """Return the reply without its reasoning, emphasis and LaTeX."""
    text = _BOLD.sub(r"\1", without_reasoning(reply).replace("\r\n", "\n"))
    for pattern, replacement in _LATEX:
        text = re.sub(pattern, replacement, text)
    return re.sub(r"(?i)</answer>", "\n", re.sub(r"(?i)<answer>", "\nAnswer: ", text)).strip()


def _before_next_question(text: str) -> str:
    """Cut the text where a model that has answered goes on to make up another question."""
    first = _BARE_NUMBER.match(text) or next(iter(_markers(text)), None) or _BOXED.search(text)
    if not first:
        return text
    labelled = NEXT_QUESTION.search(text, first.end())
    second_line = text.find("\n", first.end()) + 1 or len(text)
    bare = next((m for m in _QUESTION_LINE.finditer(text, second_line) if not _SECOND_THOUGHT.search(m[0])), None)
    return text[: min((found.start() for found in (labelled, bare) if found), default=len(text))].strip()


def _markers(text: str) -> list[re.Match[str]]:
    return [marker for marker in _MARKER.finditer(text) if ":" in marker[0] or not _doubted(text, marker.start())]


def _statement(text: str, *, cut_off: bool) -> str | None:
    markers = _markers(text)
    start = markers[-1].end() if markers else 0
    if boxed := list(_BOXED.finditer(text, start)):
        unit = re.match(r"[$ ]*([^\W\d]+)[$. ]*(?:\n|\Z)", text[boxed[-1].end() :])
        is_number = re.fullmatch(r"[\d., ]+", boxed[-1][1])
        return f"{boxed[-1][1].strip()} {unit[1]}" if unit and is_number else boxed[-1][1].strip()
    if markers:
        return _after_marker(text[start:].strip(), cut_off=cut_off)
    if cut_off:
        return None
    if fenced := _FENCED.fullmatch(text):
        return fenced[1].strip()
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) > 1:
        listed = lines[1:] if lines[0].rstrip().endswith(":") else lines
        if len(listed) == 1 or all(map(_is_name, listed)) or all(map(BULLET.match, listed)) or text[0] in "[{":
            return "\n".join(listed)
        conclusion = _CONCLUSION.fullmatch(lines[-1].strip())
        return predicate(conclusion[1]) if conclusion else None
    if parse_json(text) is not None:
        return text
    if yes_or_no := re.match(r"(?i)(yes|no)[,.] ", text):
        return yes_or_no[1]
    if _VERB.search(text):
        return predicate(text)
    return text if len(text.split()) <= _MOST_WORDS else None


def _is_name(line: str) -> bool:
    """Return whether a line is one word, or a few with capitals as in a stop's name."""
    words = line.split()
    return len(words) == 1 or (len(words) <= _MOST_WORDS and 2 * sum(word.islower() for word in words) < len(words))


def _after_marker(after: str, *, cut_off: bool) -> str | None:
    if fenced := _FENCED.match(after):
        return fenced[1].strip()
    lines = [line for line in after.split("\n") if line.strip()] or [""]
    first = lines[0]
    if bullets := list(takewhile(BULLET.match, lines[1:] if first.rstrip().endswith(":") else lines)):
        return None if cut_off else "\n".join(bullets)
    if first.startswith(("[", "{")) and not first.rstrip(". *`").endswith(("]", "}")):
        return None if cut_off else after.split("\n\n")[0]
    return None if cut_off and len(lines) == 1 else first


def _doubted(text: str, end: int) -> bool:
    """Return whether the clause that leads up to `end` only supposes what follows."""
    return bool(_DOUBT.search(re.split(r"[.,;:] |\n", text[max(0, end - 200) : end])[-1]))


def _is_flat(value: JsonValue, depth: int) -> bool:
    """Return whether lists and objects nest no deeper than `depth`."""
    items = list(value.values()) if isinstance(value, dict) else value
    return not isinstance(items, list) or (depth > 0 and all(_is_flat(item, depth - 1) for item in items))
