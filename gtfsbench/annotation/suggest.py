"""A likely category for a failure, from the evidence in its program, its error and its result."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from gtfsbench.annotation.labels import CATEGORIES
from gtfsbench.execute.program import Execution, Program
from gtfsbench.feed.spec import TABLES
from gtfsbench.grading.values import as_number
from gtfsbench.grounding.hints import error_hint, unknown_values
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.runs.records import Result

_MISSING_NAME = re.compile(
    r"Referenced column|does not have a column|Column \"\w+\" does not exist|Table with name"
    r"|KeyError: ['\"][a-z_]+['\"]|not in index|are in the \[columns\]|'(?:DataFrame|Feed)' object has no attribute"
)
_WRONG_TYPE = re.compile(
    r"Conversion Error|Cannot compare values|Cannot mix values|No function matches|is not a (?:date|time)\b"
    r"|not supported between|unsupported operand|could not convert|invalid literal|Invalid comparison"
    r"|can only concatenate|Can only use \.\w+ accessor|does(?:n't| not) match format|trying to merge on"
)
_COMPARED = r"""(?:["']\])?\s*(?:[=!<>]=?|<>|\sBETWEEN)\s*["']"""
_SHORT_TIME = re.compile(rf"\w+_time{_COMPARED}\d:\d\d[^\"']*.", re.IGNORECASE)
_DASHED_DATE = re.compile(rf"\w*date{_COMPARED}\d{{4}}-\d\d-\d\d.")
_CODE = re.compile(r"""(\w+)(?:["']\])?\s*==?\s*(?:["']([^"']{1,40})["']|(\d+)\b)""")
_ENUMS = {name for table in TABLES.values() for name, field in table.fields.items() if field.type == "enum"}
_UNIT_FACTORS = (60, 100, 1000, 3600)


class Suggestion(NamedTuple):
    category: str | None
    evidence: str


def suggest(result: Result, index: FeedIndex | None) -> Suggestion:
    """The first rule that applies. Without the feed's `index`, the values that a program names are not looked up."""
    return next(_candidates(result, index), Suggestion(None, "Nothing shows why."))


def _candidates(result: Result, index: FeedIndex | None) -> Iterator[Suggestion]:
    program, execution = result.final.program, result.final.execution
    if result.outcome in ("unreadable", "empty", "truncated"):
        yield Suggestion("answer-format", f"The reply is {result.outcome}, so no answer could be read.")
    if program and execution:
        yield from _from_words(program)  # first, because the error that it causes is one of types
        yield from _from_error(program, execution, index)
        if result.outcome == "wrong":
            yield from _from_answer(result)
        yield from _from_program(program, result.question.reference, index)
        yield Suggestion("logic", "No wrong name, type, code or form was found.")
    elif result.outcome == "wrong" and result.question.options:
        if result.category in CATEGORIES:
            yield Suggestion(result.category, "That is what the question tests.")
    elif result.outcome == "wrong":
        yield from _from_answer(result)


def _from_words(program: Program) -> Iterator[Suggestion]:
    for column, codes in _codes(program).items():
        if words := sorted(code for code in codes if not code.isdigit()):
            yield Suggestion("categorical-mapping", f"{column} holds numbers, and is compared with '{words[0]}'.")


def _from_error(program: Program, execution: Execution, index: FeedIndex | None) -> Iterator[Suggestion]:
    if execution.status != "error" or not execution.error:
        return
    first_line = execution.error.splitlines()[0]
    if _MISSING_NAME.search(first_line):
        hints = error_hint(index, program, execution).splitlines() if index else []
        where = next((line for line in hints if re.match(r"\w+ is only in|No table has", line)), first_line)
        yield Suggestion("attribute-mapping", where)
    if _WRONG_TYPE.search(first_line):
        yield Suggestion("data-structure", first_line)


def _from_answer(result: Result) -> Iterator[Suggestion]:
    program, reference = result.final.program, result.question.reference
    if program and reference and program.text.strip("; \n") == reference.text.strip("; \n"):
        yield Suggestion("wrong-gold", "This is the reference program, and it does not give the expected answer.")
    if result.reason and re.search("beside other columns|not their order", result.reason):
        yield Suggestion("answer-format", result.reason)
    got, wanted = as_number(result.answer), as_number(result.expected)
    if got and wanted:
        ratio = max(got / wanted, wanted / got)
        for factor in _UNIT_FACTORS:
            if abs(ratio / factor - 1) < Decimal("0.001"):
                yield Suggestion("answer-format", f"It is out by a factor of {factor}, as if in another unit.")


def _from_program(program: Program, reference: Program | None, index: FeedIndex | None) -> Iterator[Suggestion]:
    right_codes = _codes(reference) if reference else {}
    for column, codes in _codes(program).items():
        if column in right_codes and codes.isdisjoint(right_codes[column]):
            ours, theirs = (", ".join(sorted(found)) for found in (codes, right_codes[column]))
            yield Suggestion("categorical-mapping", f"It takes {column} {ours}, and the reference {theirs}.")
    for hint in unknown_values(index, program).values() if index else ():
        if hint.endswith("in quotes."):
            yield Suggestion("data-structure", hint)
        elif (found := re.match(r"No (\w+) is .* Use (\w+) = ", hint)) and found[1] != found[2]:
            yield Suggestion("attribute-mapping", hint)
    if found := _SHORT_TIME.search(program.text):
        yield Suggestion("data-structure", f"Times are text with two digits for the hour: {found[0]}")
    if program.language == "python" and "sql(" not in program.text and (found := _DASHED_DATE.search(program.text)):
        yield Suggestion("data-structure", f"The feed's dates are text such as 20240115: {found[0]}")


def _codes(program: Program) -> dict[str, set[str]]:
    """The values that each enumeration is required to have."""
    codes = defaultdict(set)
    for column, quoted, bare in _CODE.findall(program.text):
        if column in _ENUMS:
            codes[column].add(quoted or bare)
    return dict(codes)
