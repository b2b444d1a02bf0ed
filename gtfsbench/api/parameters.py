"""Put a query's parameters in place as literals, so that the checks on dates and names see them too."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real

import sqlglot
from sqlglot import TokenType

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.tables import literal

Parameters = Sequence[object] | Mapping[str, object]


def with_parameters(query: str, parameters: Parameters) -> str:
    """Replace each `?` or `$1` from a sequence, or each `$name` from a mapping."""
    if isinstance(parameters, str | bytes) or not isinstance(parameters, Iterable):
        raise InputError("Give the parameters as a list, or as a dict for $names.")
    given = dict(parameters) if isinstance(parameters, Mapping) else {str(n): v for n, v in enumerate(parameters, 1)}
    try:
        tokens = sqlglot.tokenize(query, read="duckdb")
    except sqlglot.TokenError:
        raise InputError("The query has a quote or a comment that is never closed.") from None
    pieces, done, marks, used = [], 0, 0, set()
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.token_type == TokenType.PLACEHOLDER or token.text == "?::" == query[token.start : token.end + 1]:
            name, end = str(marks := marks + 1), token.start
        elif token.token_type == TokenType.PARAMETER and token.text == "$" and following:
            name, end = following.text, following.end
        else:
            continue
        if name not in given:
            raise InputError(f"No value was given for the query's parameter {name}.")
        used.add(name)
        pieces += [query[done : token.start], f" {_literal(given[name])} "]
        done = end + 1
    if unused := [name for name in given if name not in used]:
        raise InputError(f"The query has no place for the parameter {unused[0]}. Write ? or $name, without quotes.")
    return "".join([*pieces, query[done:]])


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
