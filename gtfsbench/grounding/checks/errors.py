"""Why a program failed, said precisely enough for a model to repair it."""

import difflib
import re
from collections.abc import Iterator
from itertools import chain

from gtfsbench.execute.program import Execution
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.checks.case import Case
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.index import FeedIndex

# The errors of DuckDB and of Python reach us only as text.
_MISSING_COLUMN = re.compile(
    r"""(?:Referenced column|column named|Column) "(\w+)"|KeyError: ['"](\w+)['"]|no attribute '(\w+)'"""
    r"""|\['(\w+)'.*(?:not in index|are in the \[columns\])"""
)
_MISSING_TABLE = re.compile(r"Table with name \"?(\w+)|name '(\w+)' is not defined")
_UNGROUPED = re.compile(r'column "(\w+)" must appear in the GROUP BY')
_LONGEST_ERROR = 400


def brief_error(execution: Execution) -> str:
    """The error without its lists of candidates, from which a small model copies at random."""
    parts = re.split(r"\n\s*(?:Candidate|LINE \d|Did you mean|Either add)", execution.error or "")
    return parts[0].strip()[:_LONGEST_ERROR]


def explain_failure(case: Case, *, views: bool) -> Iterator[Finding]:
    """Hints at the way out of the program's error. Without `views`, they name only published tables."""
    assert case.execution
    error, reading = case.execution.error or "", case.reading
    relations = [*case.index.tables, *(view.name for view in VIEWS if views)]
    if case.execution.status in ("timeout", "memory"):
        if (dated := case.relations & {"departures", "runs"}) and not case.days:
            advice = "Give a date, as in: WHERE date = typical_day('weekday'). For times of day alone, use calls."
            yield Finding(kind="needs-date", message=f"{min(dated)} has rows for every date. {advice}")
    elif match := _MISSING_COLUMN.search(error):
        column = match[match.lastindex or 0]
        yield Finding(kind="missing-column", message=_where_is(case, column, relations), subject=column)
    elif match := _MISSING_TABLE.search(error):
        name = match[match.lastindex or 0]
        if message := _what_is(case, name, relations, views=views):
            yield Finding(kind="missing-table", message=message, subject=name)
    elif re.search(r"VARCHAR|'str'", error) and (times := sorted(c for c in reading.columns if c.endswith("_time"))):
        twins = "arrival_seconds, departure_seconds, start_seconds or end_seconds"
        advice = f"use {twins if case.program.language == 'sql' else 'pd.to_timedelta'}"
        yield Finding(kind="wrong-type", message=f"Times are text. For arithmetic, {advice}.", subject=times[0])
    elif match := _UNGROUPED.search(error):
        message = f"Write GROUP BY {match[1]} before any ORDER BY, or do not select {match[1]}."
        yield Finding(kind="ungrouped-column", message=message, subject=match[1])
    for match in case.matches:
        if match.filter.macro and match.groups > 1 and len(match.filter.values) == 1:
            message = f"{literal(match.value)} fits {match.groups} {match.kind}s. Give ids, in a list."
            yield Finding(kind="ambiguous-argument", message=message, subject=match.value)


def _where_is(case: Case, column: str, relations: list[str]) -> str:
    holders = {
        name: [each for each in found if each in relations] for name, found in case.index.tables_by_column.items()
    }
    holders = {name: found for name, found in holders.items() if found}
    if called := [macro for macro in MACROS if macro.columns and macro.name in case.relations]:
        return " ".join(f"{macro.name} gives: {macro.columns}." for macro in called)
    if column in holders:
        source = _source(case.index, relations, {name for name in (column, *case.reading.columns) if name in holders})
        advice = f" Use FROM {source}: it has every column that you need." if source else ""
        return f"{column} is only in: {', '.join(holders[column])}.{advice}"
    alike = ", ".join(f"{holders[name][0]}.{name}" for name in difflib.get_close_matches(column, holders, n=3))
    return f"No table has {column}." + (f" There is {alike}." if alike else "")


def _what_is(case: Case, name: str, relations: list[str], *, views: bool) -> str | None:
    if views and (macro := next((macro for macro in MACROS if macro.name == name), None)):
        return f"It is a function: {macro.signature}."
    if case.program.language == "sql" or name in case.relations:
        return f"The tables are: {', '.join(relations)}."
    if name in relations:
        return f"Write feed.{name}." if name in case.index.tables else f"Write sql('FROM {name}')."
    return None


def _source(index: FeedIndex, relations: list[str], columns: set[str]) -> str | None:
    """One table or view with all the columns, or else two tables that have them and a key to join on."""

    def cover(*names: str) -> bool:
        return all(set(names) & set(index.tables_by_column[column]) for column in columns)

    joins = (
        f"{table} JOIN {other} USING ({key})"
        for table, published in index.tables.items()
        for key in published
        if table in TABLES and key in TABLES[table].fields
        for other, target in TABLES[table].fields[key].references
        if target == key and cover(table, other)
    )
    return next(chain(filter(cover, relations), joins), None)
