"""Suggest a category for a failure, from the findings about its program, and from its error and its result."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from gtfsbench.annotation.labels import CATEGORIES
from gtfsbench.execute.program import Execution, Program
from gtfsbench.feed.spec import TABLES
from gtfsbench.grading.compare import OTHER_COLUMNS, OTHER_ORDER
from gtfsbench.grading.values import as_number
from gtfsbench.grounding.checks.check import check
from gtfsbench.grounding.checks.errors import brief_error
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.program.read import read_program
from gtfsbench.grounding.program.reading import ParsedProgram
from gtfsbench.runs.records import Result

_OF_NAMES = ("missing-column", "missing-table", "wrong-column")
_OF_FORMS = ("wrong-type", "unquoted-id", "wrong-format", "station-as-stop")
# DuckDB's and pandas' words for a value of the wrong type.
_TYPE_ERROR = re.compile(
    r"Conversion Error|Cannot compare values|Cannot mix values|No function matches|is not a (?:date|time)\b"
    r"|not supported between|unsupported operand|could not convert|invalid literal|Invalid comparison"
    r"|can only concatenate|Can only use \.\w+ accessor|does(?:n't| not) match format|trying to merge on"
)
_ENUMS = {name for table in TABLES.values() for name, field in table.fields.items() if field.type == "enum"}
_UNIT_FACTORS = (60, 100, 1000, 3600)


class Suggestion(NamedTuple):
    """A category, or None, and the reason for it."""

    category: str | None
    evidence: str


def suggest(result: Result, index: FeedIndex | None) -> Suggestion:
    """The suggestion of the first rule that applies. `index` is of the feed that the program ran on, if any."""
    return next(_candidates(result, index), Suggestion(None, "Nothing shows why."))


def _candidates(result: Result, index: FeedIndex | None) -> Iterator[Suggestion]:
    program, execution = result.final.program, result.final.execution
    if result.outcome in ("unreadable", "empty", "truncated"):
        yield Suggestion("answer-format", f"The reply is {result.outcome}, so no answer could be read.")
    if program and execution:
        yield from _from_program(result, program, execution, index)
    elif result.outcome == "wrong" and result.question.options:
        if result.category in CATEGORIES:
            yield Suggestion(result.category, "That is what the question tests.")
    elif result.outcome == "wrong":
        yield from _from_answer(result)


def _from_program(
    result: Result, program: Program, execution: Execution, index: FeedIndex | None
) -> Iterator[Suggestion]:
    reading, reference = read_program(program), result.question.reference
    findings = (*(check(index, program, execution) if index else ()), *result.warnings)
    # First, because the error that a word in place of a code causes is one of types.
    words = [finding for finding in findings if finding.subject in _ENUMS]
    yield from _from_findings("categorical-mapping", words, ("wrong-type",))
    yield from _from_findings("attribute-mapping", findings, _OF_NAMES)
    if execution.status == "error" and _TYPE_ERROR.search(error := brief_error(execution)):
        yield Suggestion("data-structure", error)
    if result.outcome == "wrong":
        if reference and program.text.strip("; \n") == reference.text.strip("; \n"):
            yield Suggestion("wrong-gold", "This is the reference program, and it does not give the expected answer.")
        yield from _from_answer(result)
    # The findings know the types of our tables, and not those that pandas infers from the files.
    if "read_csv" not in reading.functions:
        yield from _from_findings("data-structure", findings, _OF_FORMS)
    if reference and result.outcome == "wrong":
        yield from _from_reference(reading, read_program(reference))
    doubts = (finding.message for finding in findings if finding.repairable)
    yield Suggestion("logic", next(doubts, "No wrong name, type, code or form was found."))


def _from_findings(category: str, findings: Sequence[Finding], kinds: Sequence[str]) -> Iterator[Suggestion]:
    return (Suggestion(category, finding.message) for finding in findings if finding.kind in kinds)


def _from_answer(result: Result) -> Iterator[Suggestion]:
    if result.reason in (OTHER_COLUMNS, OTHER_ORDER):
        yield Suggestion("answer-format", result.reason)
    got, wanted = as_number(result.answer), as_number(result.expected)
    if got and wanted:
        ratio = max(got / wanted, wanted / got)
        for factor in _UNIT_FACTORS:
            if abs(ratio / factor - 1) < Decimal("0.001"):
                yield Suggestion("answer-format", f"It is out by a factor of {factor}, as if in another unit.")


def _from_reference(reading: ParsedProgram, reference: ParsedProgram) -> Iterator[Suggestion]:
    right_codes = _codes(reference)
    for column, codes in _codes(reading).items():
        if column in right_codes and codes.isdisjoint(right_codes[column]):
            ours, theirs = (", ".join(sorted(found)) for found in (codes, right_codes[column]))
            yield Suggestion("categorical-mapping", f"It takes {column} {ours}, and the reference {theirs}.")
    # A view may stand for any table, so only published tables are compared.
    tables = (reading.relations, reference.relations)
    if all(names and names <= set(TABLES) for names in tables) and tables[0].isdisjoint(tables[1]):
        ours, theirs = (", ".join(sorted(names)) for names in tables)
        yield Suggestion("attribute-mapping", f"It reads {ours}, and the reference {theirs}.")


def _codes(reading: ParsedProgram) -> dict[str, set[str]]:
    """The values that each enumeration is required to have."""
    codes: defaultdict[str, set[str]] = defaultdict(set)
    for each in reading.filters:
        if each.column in _ENUMS and each.selects:
            codes[each.column].update(map(str, each.values))
    return dict(codes)
