"""Compute the answer of a template whose result is one value or a set of values."""

import datetime
from collections.abc import Callable, Mapping
from typing import Any

import duckdb
from pydantic import JsonValue

from gtfsbench.execute.program import Program
from gtfsbench.formats.sql import literal
from gtfsbench.grading.compare import answer_from_rows
from gtfsbench.sets.generated.templates import Template, render
from gtfsbench.sets.generated.ties import tie_breaks

_Rows = list[tuple[Any, ...]]
_LONGEST_LIST = 20
# Queries for other ways to write an answer: a time on the wall clock, and a route by either of its names.
_OTHER_FORMS = {
    "time": ["SELECT clock_text(clock_seconds(time) % 86400) FROM ({}) _(time)"],
    "route": [f"SELECT DISTINCT route_{name}_name FROM routes WHERE route_id IN ({{}})" for name in ("short", "long")],
}


def answer_fields(
    connection: duckdb.DuckDBPyConnection, template: Template, sql: Mapping[str, object], *, any_form: bool
) -> dict[str, Any] | None:
    """Return the fields of a `Question` that hold its answers, or None if it has no clear answer.

    `sql` fills the template's placeholders. With `any_form`, other ways to write the answer are right too.
    """
    if shared := render(template.shared or "", sql):
        connection.execute(f"CREATE OR REPLACE TEMP TABLE shared_rows AS FROM {shared}")

    def fetch(query: str) -> _Rows:
        return connection.execute(query.replace(shared, "shared_rows") if shared else query).fetchall()

    if template.only_if and fetch(render(template.only_if, sql)) != [(True,)]:
        return None
    reference = render(str(template.reference), sql)
    may_be_zero = template.may_be_zero or template.type == "boolean"
    if (answer := _answer(fetch, reference, many=template.many, may_be_zero=may_be_zero)) is None:
        return None
    results: dict[str, JsonValue] = {reference: answer}
    for reading in (render(text, sql) for text in template.readings):
        results[reading] = _answer(fetch, reading)
    for query, result in list(_distinct(results).items()) if any_form else ():
        for form in _OTHER_FORMS.get(template.type, ()):
            # The form runs on the result, so that a slow query is not run again.
            values = ", ".join(literal(str(each)) for each in (result if isinstance(result, list) else [result]))
            results[form.format(query)] = _answer(fetch, form.format(f"SELECT unnest([{values}])"))
    others = {query: result for query, result in _distinct(results).items() if query != reference}
    tolerance = template.tolerance
    if template.relative_tolerance and isinstance(answer, int | float):
        tolerance = max(tolerance or 0, round(template.relative_tolerance * answer, 4))
    return {
        "answer": answer,
        "type": "text" if template.type == "route" else template.type,
        "tolerance": tolerance,
        "alternatives": tuple(others.values()),
        "reference": Program(language="sql", text=reference),
        "other_references": tuple(Program(language="sql", text=query) for query in others),
    }


def _distinct(results: dict[str, JsonValue]) -> dict[str, JsonValue]:
    """Keep the first query that gives each result."""
    kept: dict[str, JsonValue] = {}
    for query, result in results.items():
        if result is not None and result not in kept.values():
            kept[query] = result
    return kept


def _answer(fetch: Callable[[str], _Rows], query: str, *, many: bool = True, may_be_zero: bool = False) -> JsonValue:
    """Run a query. Return None if its result would make a poor question: empty, zero, tied or a long list."""
    try:
        rows, *others = [fetch(each) for each in tie_breaks(query) or [query]]
    except duckdb.BinderException as error:
        if "Ambiguous reference" not in str(error):
            raise
        return None  # The feed has an extra column, such as trips.route_short_name, that makes a join ambiguous.
    if any(other != rows for other in others) or not 0 < len(rows) <= (_LONGEST_LIST if many else 1):
        return None
    if any(value is None or (value == 0 and not may_be_zero) for (value,) in rows):
        return None
    return answer_from_rows([[as_json(value)] for (value,) in sorted(rows)])


def as_json(value: Any) -> JsonValue:
    """Convert a value from DuckDB to the form that it has in an answer."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, float):  # The last digits of a sum depend on the order in which threads finish.
        return int(value) if value.is_integer() else round(value, 6)
    return value if isinstance(value, int) else str(value)
