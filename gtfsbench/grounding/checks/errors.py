"""Explain why a program failed, precisely enough for a model to repair it."""

import re
from collections.abc import Iterator

from rapidfuzz import process

from gtfsbench.execute.program import Execution
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.grounding.checks.case import CheckedProgram
from gtfsbench.grounding.findings import Finding

# The errors of DuckDB and of Python reach us only as text.
_MISSING_COLUMN = re.compile(
    r"""(?:Referenced column|column named|Column) "(\w+)"|KeyError: ['"](\w+)['"]|no attribute '(\w+)'"""
    r"""|\['(\w+)'.*(?:not in index|are in the \[columns\])"""
)
_MISSING_TABLE = re.compile(r"Table with name \"?(\w+)|name '(\w+)' is not defined")
_UNGROUPED = re.compile(r'column "(\w+)" must appear in the GROUP BY')
_LONGEST_ERROR = 400


def brief_error(execution: Execution) -> str:
    """Return the error without its lists of candidates, from which a small model copies at random."""
    parts = re.split(r"\n\s*(?:Candidate|LINE \d|Did you mean|Either add)", execution.error or "")
    return parts[0].strip()[:_LONGEST_ERROR]


def explain_failure(case: CheckedProgram, *, views: bool) -> Iterator[Finding]:
    """Yield hints at how to correct the program's error. Without `views`, they name only published tables."""
    error, reading = case.error, case.reading
    relations = [*case.index.tables, *(view.name for view in VIEWS if views)]
    if case.execution and case.execution.status in ("timeout", "memory"):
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
        columns = "arrival_seconds, departure_seconds, start_seconds or end_seconds"
        advice = f"use {columns if case.program.language == 'sql' else 'pd.to_timedelta'}"
        yield Finding(kind="wrong-type", message=f"Times are text. For arithmetic, {advice}.", subject=times[0])
    elif match := _UNGROUPED.search(error):
        message = f"Write GROUP BY {match[1]} before any ORDER BY, or do not select {match[1]}."
        yield Finding(kind="ungrouped-column", message=message, subject=match[1])


def _where_is(case: CheckedProgram, column: str, relations: list[str]) -> str:
    if called := [macro for macro in MACROS if macro.columns and macro.name in case.relations]:
        return " ".join(f"{macro.name} gives: {macro.columns}." for macro in called)
    tables = {
        name: shown
        for name, found in case.index.tables_by_column.items()
        if (shown := [each for each in found if each in relations])
    }
    if column not in tables:
        alike = ", ".join(
            f"{tables[c][0]}.{c}" for c, *_ in process.extract(column, [*tables], limit=3, score_cutoff=70)
        )
        return f"No table has {column}." + (f" There is {alike}." if alike else "")
    needed = [tables[name] for name in case.reading.columns if name in tables]
    sources = [table for table in tables[column] if all(table in each for each in needed)]
    sources += [
        f"{used} JOIN {table} USING ({key})"
        for used in sorted(case.relations & TABLES.keys())
        for key, field in TABLES[used].fields.items()
        for table in tables[column]
        if (table, key) in field.references and all({used, table} & {*each} for each in needed)
    ]
    advice = f" Use FROM {sources[0]}: it has every column that you need." if sources else ""
    return f"{column} is only in: {', '.join(tables[column])}.{advice}"


def _what_is(case: CheckedProgram, name: str, relations: list[str], *, views: bool) -> str | None:
    if views and (macro := next((macro for macro in MACROS if macro.name == name), None)):
        return f"It is a function: {macro.signature}."
    if case.program.language == "sql" or name in case.relations:
        return f"The tables are: {', '.join(relations)}."
    if name in relations:
        return f"Write feed.{name}." if name in case.index.tables else f"Write sql('FROM {name}')."
    return None
