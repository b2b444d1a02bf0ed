"""Put a program's parameters in place as literals, so that the checks on dates and names see them too."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real

import sqlglot
from sqlglot import TokenType

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.question.follow_up import swapped
from gtfsbench.grounding.resolved import Span

_DATE_MARK = r"""'\$date'|"\$date"|\$date\b"""
_PYTHON_TEXT = r"""#.*|(?P<quote>"{3}|'{3}|["'])(?s:\\.|[^\\])*?(?P=quote)"""


def with_parameters(query: str, parameters: Sequence[object] | Mapping[str, object]) -> str:
    """Replace each `?` or `$1` from a sequence, or each `$name` from a mapping."""
    if isinstance(parameters, str | bytes) or not isinstance(parameters, Iterable):
        raise InputError("Give the parameters as a list, or as a dict for $names.")
    given = dict(parameters) if isinstance(parameters, Mapping) else {str(n): v for n, v in enumerate(parameters, 1)}
    marks = {span: name for span, name in _marks(query) if query[span[0]] != "'"}
    if missing := [name for name in marks.values() if name not in given]:
        raise InputError(f"No value was given for the query's parameter {missing[0]}.")
    if unused := [name for name in given if name not in marks.values()]:
        raise InputError(f"The query has no place for the parameter {unused[0]}. Write ? or $name, without quotes.")
    return swapped(query, {span: f" {_literal(given[name])} " for span, name in marks.items()})


def with_date(program: Program, day: datetime.date | None) -> Program:
    """Replace `$date`. In Python it becomes YYYYMMDD, like the dates in `feed`, unless it is inside a query."""

    def in_python(found: re.Match[str]) -> str:
        is_mark = re.fullmatch(_DATE_MARK, found[0])
        return f"'{day}'".replace("-", "") if is_mark else re.sub(_DATE_MARK, f"'{day}'", found[0])

    if "$date" not in (text := program.text):
        return program
    if program.language == "sql":
        text = swapped(text, {span: f"'{day}'" for span, name in _marks(text) if name == "date"})
    else:
        text = re.sub(f"{_PYTHON_TEXT}|{_DATE_MARK}", in_python, text)
    if day is None and text != program.text:
        raise InputError("The program uses $date, and no date is fixed. Fix one first: /date 2026-12-25")
    return program.model_copy(update={"text": text})


def _marks(query: str) -> Iterator[tuple[Span, str]]:
    """Yield the span and the name of each `?`, `$name` and `'$date'`."""
    try:
        tokens, count = sqlglot.tokenize(query, read="duckdb"), 0
    except sqlglot.TokenError:
        raise InputError("The query has a quote or a comment that is never closed.") from None
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        written = query[token.start : token.end + 1]
        if token.token_type == TokenType.PLACEHOLDER or written == "?::":
            yield (token.start, token.start + 1), str(count := count + 1)
        elif written == "$" and following:
            yield (token.start, following.end + 1), following.text
        elif written == "'$date'":
            yield (token.start, token.end + 1), "date"


def _literal(value: object) -> str:
    import numpy as np
    import pandas as pd

    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    if pd.isna(value) is True:
        return "NULL"
    match value:
        case bool() | np.bool_():
            return str(value).upper()
        case str() | datetime.time():
            return literal(str(value))
        case datetime.datetime():
            return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value}'"
        case datetime.date():
            return f"DATE '{value}'"
        case Integral() | Decimal():
            return f"({value})" if str(value).startswith("-") else str(value)
        case Real():
            return f"'{float(value)!r}'::DOUBLE"
        case Iterable() if not isinstance(value, bytes | Mapping | pd.DataFrame):
            return f"[{', '.join(map(_literal, value))}]"
    raise InputError(f"A parameter cannot be a {type(value).__name__}. Give text, a number, a date or a list of them.")
