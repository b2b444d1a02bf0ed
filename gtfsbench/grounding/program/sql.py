"""Find what a SQL query reads and filters on."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from operator import add, mul, sub, truediv
from typing import Any

import sqlglot
from sqlglot import exp

from gtfsbench.feed.views.catalogue import MACROS
from gtfsbench.grounding.program.reading import Constant, Filter, Operator, ParsedProgram, as_date

# sqlglot logs a line for each statement that it does not know. The sandbox has the last word on those.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_PARAMETERS = {macro.name: [argument.name for argument in macro.arguments or ()] for macro in MACROS}
_COMPARISONS: dict[type, Operator] = {
    **dict.fromkeys((exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ), "="),
    **dict.fromkeys((exp.LT, exp.LTE, exp.GT, exp.GTE), "range"),
}
_ARITHMETIC: dict[type, Any] = {exp.Add: add, exp.Sub: sub, exp.Mul: mul, exp.Div: truediv}
_PATTERNS: dict[type, str] = {exp.Like: "{}", exp.ILike: "{}", exp.Contains: "%{}%", exp.StartsWith: "{}%"}
_WRAPPERS = (exp.Paren, exp.Cast, exp.Lower, exp.Upper, exp.Trim, exp.Coalesce)


def parse_sql(text: str) -> exp.Expr | None:
    """Return the syntax tree of a DuckDB statement, or None if it is not one."""
    try:
        return sqlglot.parse_one(text, read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None


def read_sql(text: str, reading: ParsedProgram) -> None:
    """Add what this query reads and filters on to `reading`."""
    if (tree := parse_sql(text)) is None:
        reading.parsed = False
        return
    own_tables = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    computed = {alias.alias.lower() for alias in tree.find_all(exp.Alias) if _column(alias.this) != alias.alias.lower()}
    for node in tree.dfs():
        if isinstance(node, exp.Table) and node.name and (node.db or node.name.lower() not in own_tables):
            reading.relations.add(node.name.lower())
        elif isinstance(node, exp.Column) and node.name.lower() not in computed:
            reading.columns.add(node.name.lower())
        elif isinstance(node, exp.Join):
            reading.columns.update(key.name.lower() for key in node.args.get("using") or ())
        elif isinstance(node, exp.Star) and isinstance(node.parent, exp.Select):
            reading.columns.add("*")
        elif isinstance(node, exp.Anonymous):
            _read_call(node, reading)
        elif isinstance(node, exp.Count) and _counts_other_things(node):
            reading.functions.add("count_distinct")
        elif isinstance(node, exp.Func):
            reading.functions.add(node.sql_name().lower())
        if (value := _constant(node)) is not None and not _is_part_of_a_date(node, value):
            reading.add_constant(value)
        reading.filters += [each for each in _filters(node) if each.column not in computed]


def _counts_other_things(count: exp.Count) -> bool:
    """Tell whether it counts routes, stops or dates, so that a duplicate run does not change it."""
    select = count.find_ancestor(exp.Select)
    source = select.find(exp.From) if select else None
    if isinstance(count.this, exp.Distinct) or not (select and source):
        return "trip_id" not in count.sql()
    if isinstance(inner := source.this.unnest(), exp.Select):
        return bool(inner.args.get("distinct") or inner.args.get("group")) and "trip_id" not in inner.named_selects
    joined = {join.this.name for join in select.args.get("joins") or ()}
    return {source.name, *joined} <= {"routes", "stops", "places", "agency", ""} and bool(source.name)


def _read_call(call: exp.Anonymous, reading: ParsedProgram) -> None:
    name = call.name.lower()
    reading.functions.add(name)
    if isinstance(call.parent, exp.Table):
        reading.relations.add(name)
    for place, argument in enumerate(call.expressions[: len(_PARAMETERS.get(name, ()))]):
        parameter = _PARAMETERS[name][place]
        if isinstance(argument, exp.PropertyEQ | exp.Kwarg | exp.EQ):
            parameter, argument = argument.this.name.lower(), argument.expression
        if values := _constants(argument):
            reading.filters.append(Filter(parameter, "=", values, macro=name))


def _filters(node: exp.Expr) -> Iterator[Filter]:
    for side, relation, values in _comparisons(node):
        if values and (column := _column(side)):
            negated, above, optional = _negates(node), node.parent, False
            while isinstance(above, exp.Not | exp.Paren | exp.Connector | exp.Is):
                negated, optional = negated != _negates(above), optional or isinstance(above, exp.Or)
                above = above.parent
            is_caseless = relation == "=" and side.find(exp.Lower, exp.Upper)
            optional |= not isinstance(above, exp.Where | exp.Join) or isinstance(above.parent, exp.Filter)
            yield Filter(column, "like" if is_caseless else relation, values, negated, optional)


def _negates(node: exp.Expr) -> bool:
    """Tell whether a node is a negation, such as NOT, `<>`, NOT LIKE or IS FALSE."""
    is_false = isinstance(node, exp.Is) and node.expression == exp.false()
    return (is_false or isinstance(node, exp.Not | exp.NEQ | exp.NullSafeNEQ)) != bool(node.args.get("negate"))


def _comparisons(node: exp.Expr) -> Iterator[tuple[exp.Expr, Operator, tuple[Constant, ...]]]:
    if relation := _COMPARISONS.get(type(node)):
        yield node.this, relation, _constants(node.expression)
        yield node.expression, relation, _constants(node.this)
    elif isinstance(node, exp.In):
        yield node.this, "=", tuple(value for item in node.expressions for value in _constants(item))
    elif isinstance(node, exp.Between):
        yield node.this, "range", _constants(node.args["low"]) + _constants(node.args["high"])
    elif pattern := _PATTERNS.get(type(node)):
        yield node.this, "like", tuple(map(pattern.format, _constants(node.expression)))


def _column(node: exp.Expr) -> str | None:
    while isinstance(node, _WRAPPERS):
        node = node.this
    return node.name.lower() if isinstance(node, exp.Column) else None


def _constants(node: exp.Expr) -> tuple[Constant, ...]:
    """Return the items of a list, or one value. A date is given as text."""
    while isinstance(node, exp.Any | exp.Paren):
        node = node.this
    values = map(_constant, node.expressions if isinstance(node, exp.Array) else [node])
    return tuple(str(value) if isinstance(value, date) else value for value in values if value is not None)


def _constant(node: exp.Expr | None, depth: int = 8) -> Constant | date | None:
    """Return the value of an expression that needs no table, such as `7 * 3600` or `DATE '2026-12-25' - 1`."""
    if node is None or not depth:
        return None
    if isinstance(node, exp.Literal):
        with suppress(ValueError):
            return str(node.this) if node.is_string else int(node.this) if node.is_int else float(node.this)
    if isinstance(node, exp.Cast | exp.Paren | exp.Lower | exp.Upper):
        return _constant(node.this, depth - 1)
    if isinstance(node, exp.CurrentDate):
        return datetime.now(UTC).date()  # the sandbox's clock
    with suppress(TypeError, ValueError, ArithmeticError):
        if isinstance(node, exp.DateFromParts):
            parts: list[Any] = [_constant(node.args[part], depth - 1) for part in ("year", "month", "day")]
            return date(*parts)
        if compute := _ARITHMETIC.get(type(node)):
            left, right = _constant(node.this, depth - 1), node.expression
            if isinstance(left, str | date):
                is_days = isinstance(right, exp.Interval) and right.text("unit").upper().startswith("DAY")
                days: Any = _constant(right.this if is_days else right, depth - 1)
                return compute(as_date(left), timedelta(int(days)))  # type: ignore[no-any-return]
            if isinstance(number := _constant(right, depth - 1), int | float):
                return compute(left, number)  # type: ignore[no-any-return]
    return None


def _is_part_of_a_date(node: exp.Expr, value: Constant | date) -> bool:
    """In `DATE '2026-12-25' - 1`, the program's date is the 24th alone."""
    total = node.find_ancestor(exp.Add, exp.Sub) if as_date(value) else None
    return _constant(total) is not None
