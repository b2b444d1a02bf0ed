"""What a program reads and filters on, told from its text. Nothing here runs it, or hands it to a parser."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import NamedTuple

from gtfsbench.execute.program import Program
from gtfsbench.feed.views.catalogue import MACROS

_LONGEST = 20_000  # characters that are examined
_MOST = 40  # filters, and dates
_TEXT = r"""'(?:[^']|'')*+'|"[^"\n]*\""""
_VALUE = rf"(?:{_TEXT}|\d+(?![\w.]))"
_COMPARISON = re.compile(
    rf"""\b(?P<column>\w+)(?:"|["']\])?\s*(?:(?:==?|(?P<like>\sI?LIKE))\s*(?P<one>{_VALUE})
    |(?:\sIN\s*[(\[]|\.isin\(\[)(?P<several>\s*{_VALUE}(?:\s*,\s*{_VALUE})*))""",
    re.IGNORECASE | re.VERBOSE,
)
_ARGUMENT = re.compile(rf"\s*+(?:(\w+)\s*(?::=|=>)\s*+)?((?:{_TEXT}|\[[^\]]*\]|\([^()]*\)|[^,()'\"\[])*+)([,)])")
_NAMING = {"place": "place", "origin": "place", "destination": "place", "route": "route"}


class Filter(NamedTuple):
    column: str  # or `place` or `route`, for a macro's argument
    value: str
    pattern: bool = False


@dataclass(frozen=True)
class Reading:
    text: str
    relations: frozenset[str]  # tables, views and macros
    words: frozenset[str]
    filters: tuple[Filter, ...]
    dates: tuple[date, ...]


def read_program(program: Program) -> Reading:
    text = program.text[:_LONGEST]
    comment = r"--[^\n]*|/\*.*?\*/" if program.language == "sql" else r"#[^\n]*"
    text = re.sub(rf"({_TEXT})|{comment}", lambda match: match[1] or " ", text, flags=re.DOTALL)
    # In Python a string may be a column's name or a whole query.
    code = (re.sub(r"'(?:[^']|'')*+'", "''", text) if program.language == "sql" else text).lower()
    relations = set(re.findall(r"""(?:\b(?:from|join)\s+(?:main\.)?"?|\bfeed\.)(\w+)""", code))
    relations -= set(re.findall(r"\b(\w+)\s+as\s*\(", code))
    words = set(re.findall(r"\w+", code)) - set(re.findall(r"""\bas\s+"?(\w+)""", code))
    filters = dict.fromkeys((*_comparisons(text, program), *_arguments(text)))
    dates: dict[date, None] = {}
    for written in re.findall(r"""["'](\d{4}-\d\d-\d\d|20\d{6})["' ]""", text):
        with suppress(ValueError):
            if not any(f.value == written and f.column.endswith("_id") for f in filters):
                dates[date.fromisoformat(written)] = None
    if re.search(r"\bcurrent_date\b|\b(?:today|now)\(\)", code):
        dates[datetime.now(UTC).date()] = None  # the sandbox's clock
    return Reading(text, frozenset(relations), frozenset(words), tuple(filters)[:_MOST], tuple(dates)[:_MOST])


def _comparisons(text: str, program: Program) -> Iterator[Filter]:
    for match in _COMPARISON.finditer(text):
        for written in re.findall(_VALUE, match["one"] or match["several"]):
            is_column = written[0] == '"' and program.language == "sql"
            if not is_column and "{" not in written:
                yield Filter(match["column"].lower(), _unquoted(written), bool(match["like"]))


def _arguments(text: str) -> Iterator[Filter]:
    for macro in MACROS:
        parameters = [parameter.split()[0] for parameter in (macro.parameters or "").split(", ")]
        for call in re.finditer(rf"\b{macro.name}\s*\(", text, re.IGNORECASE):
            end = call.end()
            for parameter in parameters:
                if not (argument := _ARGUMENT.match(text, end)):
                    break
                if (kind := _NAMING.get(argument[1] or parameter)) and re.match(rf"\[|{_VALUE}", argument[2]):
                    values = map(_unquoted, re.findall(_VALUE, argument[2]))
                    yield from (Filter(kind, value) for value in values if "{" not in value)
                if argument[3] == ")":
                    break
                end = argument.end()


def _unquoted(written: str) -> str:
    return written if written.isdigit() else written[1:-1].replace("''", "'")
