"""Suggest a category for a failure by rules, from its program, its error, its answer and the feed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from pydantic import JsonValue

from gtfsbench.execute.program import Execution, Program
from gtfsbench.feed.spec import TABLES
from gtfsbench.formats.sql import identifier
from gtfsbench.grading.compare import OTHER_COLUMNS, OTHER_ORDER
from gtfsbench.grading.values import as_date, as_number, as_seconds, as_text
from gtfsbench.grounding.checks.check import check
from gtfsbench.grounding.checks.errors import brief_error
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.program.read import read_program
from gtfsbench.grounding.program.reading import ParsedProgram
from gtfsbench.runs.records import Result

RULES_VERSION = 2  # raise it when a rule changes, and stored suggestions are made again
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
    """Return the suggestion of the first rule that applies. `index` is of the feed that the model had, if any."""
    return next(_candidates(result, index), Suggestion(None, "No rule found a cause."))


def _candidates(result: Result, index: FeedIndex | None) -> Iterator[Suggestion]:
    program, execution = result.final.program, result.final.execution
    if result.outcome in ("unreadable", "empty", "truncated"):
        yield Suggestion("answer-format", f"The reply is {result.outcome}, so no answer could be read.")
    if program and execution:
        yield from _from_program(result, program, execution, index)
    elif result.outcome == "wrong" and result.question.options:
        if result.category in ("attribute-mapping", "categorical-mapping", "data-structure"):
            yield Suggestion(result.category, "That is what the question tests.")
    elif result.outcome == "wrong":
        yield from _from_answer(result)
        yield from _from_feed(result, index) if index and result.question.answerable else ()


def _from_program(
    result: Result, program: Program, execution: Execution, index: FeedIndex | None
) -> Iterator[Suggestion]:
    reading, reference, error = read_program(program), result.question.reference, brief_error(execution)
    findings = [*(check(index, program, execution) if index else ()), *result.warnings]
    # The findings know the types of our tables, which need not be those of the files that a program reads itself.
    if reading.functions & {"read_csv", "open"}:
        findings = [each for each in findings if each.kind not in _OF_FORMS or each.subject in _ENUMS]

    def evidence(finding: Finding) -> str:
        """State the fact without the advice, which is written for a model and may name our views or SQL."""
        holders = [name for name, columns in (index.tables if index else {}).items() if finding.subject in columns]
        if finding.kind == "missing-column" and holders:
            return f"Among the feed's files, {finding.subject} is only in: {', '.join(holders)}."
        if error and finding.level == "hint" and finding.subject not in _ENUMS:
            return error
        return finding.message if program.language == "sql" else finding.message.partition(". Use ")[0]

    def found(category: str, kinds: Sequence[str]) -> Iterator[Suggestion]:
        return (Suggestion(category, evidence(finding)) for finding in findings if finding.kind in kinds)

    # This comes first, because a word in place of a code causes a type error.
    words = (finding for finding in findings if finding.kind == "wrong-type" and finding.subject in _ENUMS)
    yield from (Suggestion("categorical-mapping", evidence(finding)) for finding in words)
    yield from found("attribute-mapping", _OF_NAMES)
    if execution.status == "error" and _TYPE_ERROR.search(error):
        yield Suggestion("data-structure", error)
    if result.outcome == "wrong":
        if reference and program.text.strip("; \n") == reference.text.strip("; \n"):
            yield Suggestion("wrong-gold", "This is the reference program, and it does not give the expected answer.")
        yield from _from_answer(result)
    yield from found("data-structure", _OF_FORMS)
    if reference and result.outcome == "wrong":
        yield from _from_reference(reading, read_program(reference))
    doubts = (evidence(finding) for finding in findings if finding.repairable)
    yield Suggestion("logic", next(doubts, error or "No wrong name, type, code or form was found."))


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
    """Return the values that the program requires of each enumeration."""
    codes: defaultdict[str, set[str]] = defaultdict(set)
    for each in reading.filters:
        if each.column in _ENUMS and each.selects:
            codes[each.column].update(map(str, each.values))
    return dict(codes)


def _from_feed(result: Result, index: FeedIndex) -> Iterator[Suggestion]:
    """Explain the answer of a model that read the feed itself."""
    reading = read_program(result.question.reference) if result.question.reference else ParsedProgram()
    given, wanted = _values(result.answer), _values(result.expected)
    columns, text = _contents(index)
    is_count = type(result.expected) is int and reading.functions & {"count", "count_distinct"}
    if is_count and (got := as_number(result.answer)) is not None and got == got.to_integral_value():
        yield Suggestion("miscount", f"The reference counts rows. It gets {result.expected}, and the model {got}.")
    # A computed answer need not occur in the feed, and a small number may occur in it by chance.
    is_small = any(isinstance(value, int | float) and abs(value) < 1000 for value in wanted.values())
    if is_small or not wanted or not wanted.keys() <= columns.keys():
        return
    for key, value in given.items():
        if key not in columns and not re.search(rf"(?<!\w){re.escape(str(value).casefold())}(?!\w)", text):
            yield Suggestion("invented-value", f"'{value}' occurs nowhere in the feed.")
    if given.keys() < wanted.keys():
        yield Suggestion("missed-row", f"It gives {len(given):,} of the {len(wanted):,} expected values.")
    shared = set.intersection(*(columns.get(key, set()) for key in given | wanted))
    if shared and len(given) == len(wanted) == 1:
        tables, fact = sorted(reading.relations & set(TABLES)), f"The answer is the {min(shared)} of another row"
        if len(tables) > 1:
            yield Suggestion("failed-join", f"{fact}, and the reference combines {', '.join(tables)}.")
        yield Suggestion("wrong-row", f"{fact}.")


def _values(answer: JsonValue) -> dict[object, JsonValue]:
    """Return the single values in an answer, each under a key that its other spellings share."""
    if isinstance(answer, list | dict):
        parts = answer if isinstance(answer, list) else [*answer, *answer.values()]
        return {key: value for part in parts for key, value in _values(part).items()}
    seconds = as_seconds(answer)
    return {} if answer is None else {as_date(answer) or (as_text(answer) if seconds is None else seconds): answer}


@lru_cache(maxsize=1)
def _contents(index: FeedIndex) -> tuple[dict[object, set[str]], str]:
    """Return the columns that hold each value, and the text of the files. A feed that a model read is small."""
    columns = defaultdict(set)
    for table, column in ((table, column) for table, names in index.tables.items() for column in names):
        query = f"SELECT DISTINCT {identifier(column)}::VARCHAR FROM {identifier(table)}"
        for key in _values([value for (value,) in index.rows(query)]):
            columns[key].add(column)
    files = (file.read_text(encoding="utf-8", errors="replace") for file in index.feed.files.iterdir())
    return dict(columns), "\n".join(files).casefold()
