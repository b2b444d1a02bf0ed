"""A program against the feed: values that the feed lacks, values in the wrong form, and data that is not there."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gtfsbench.execute.program import Execution
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.checks.case import DATED, DERIVED, Case
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.names import no_such
from gtfsbench.grounding.program.reading import Filter

_ENUMS = {name for table in TABLES.values() for name, field in table.fields.items() if field.type == "enum"}
_CALENDARS = {"calendar", "calendar_dates"}
_OF_CALLS = {"stop_times", "calls", "departures"}
_OF_VIEWS = {column for entry in (*VIEWS, *MACROS) for column in entry.columns.split(", ")}
# A blank in one of these has a meaning, so a feed without the column still answers questions about it.
_BLANK_IS_AN_ANSWER = {"location_type", "pickup_type", "drop_off_type", "timepoint", "exact_times", "parent_station"}
# What a macro says where the feed has none of its subject.
_MACRO_LACKS = re.compile(r"(\w+) are not in this feed")
_MOST_VALUES = 60


class MissingValue(NamedTuple):
    """A value that a program filters on, and that the feed does not have."""

    finding: Finding
    empties: bool  # whether no row can pass the filter


def missing_values(case: Case) -> list[MissingValue]:
    """The filter values that do not occur in the feed."""
    missing = []
    values = [(each, value) for each in case.reading.filters for value in each.values][:_MOST_VALUES]
    matches = {(match.filter, match.value): match for match in case.matches if match.filter.macro}
    found: dict[tuple[Filter, str], Finding] = {}
    for each, text in ((each, str(value)) for each, value in values):
        if (match := matches.get((each, text))) and not match.ids:
            sentence = no_such(case.index, text, [match.kind])
            found[each, text] = Finding(kind="unknown-value", message=f"N{sentence[1:]}", subject=text)
        elif not each.macro and _is_missing(case.index, each, text):
            found[each, text] = _unknown(case.index, each, text)
    for (each, _), finding in found.items():
        none_is_there = all((each, str(value)) in found for value in each.values)
        missing.append(
            MissingValue(finding, bool(each.macro) or (none_is_there and each.selects and not each.optional))
        )
    return missing


def _is_missing(index: FeedIndex, each: Filter, value: str) -> bool:
    # Where no stop is accessible, or no service runs on Sundays, zero is the true count.
    is_name = index.is_text(each.column) or (each.column == "route_type" and value.isdigit() and each.selects)
    if not is_name or each.column not in index.tables_by_column or each.operator not in ("=", "like"):
        return False
    if not value.strip() or value.count("%") > 4:  # a test for blanks; a pattern that could take long
        return False
    return not index.has(each.column, value, like=each.operator == "like")


def _unknown(index: FeedIndex, each: Filter, value: str) -> Finding:
    column = each.column
    message = f"No {column} is {'like ' * ('%' in value and each.operator == 'like')}{literal(value)}."
    if column not in ("mode", "route_type") and (found := index.find([value]).get(value)):
        table, other, known = found[0]
        kind = (
            "unknown-value"
            if other.replace("stop_", "place_") in (column, column.replace("stop_", "place_"))
            else "wrong-column"
        )
        return Finding(kind=kind, message=f"{message} Use {other} = {literal(known)}, from {table}.", subject=value)
    nearest = index.nearest(column, value.strip("%")) if column.endswith(("name", "headsign")) else []
    offer = f" The nearest: {', '.join(map(literal, nearest))}." if nearest else ""
    return Finding(kind="unknown-value", message=message + offer, subject=value)


def wrong_forms(case: Case) -> Iterator[Finding]:
    """Values that are written in a form that their column does not have."""
    for each in case.reading.filters:
        column = each.column
        for value in () if each.macro else each.values:
            text = str(value)
            if column in _ENUMS and text.strip() and not re.fullmatch(r"[\d.]+|True|False", text):
                message = f"{column} holds numbers, and is compared with {literal(text)}."
                yield Finding(kind="wrong-type", message=message, subject=column)
            elif isinstance(value, int) and case.index.is_text(column) and (each.in_pandas or case.failed):
                yield Finding(kind="unquoted-id", message=f"{column} is text: write '{value}' in quotes.", subject=text)
            elif column.endswith("_time") and re.fullmatch(r"\d:\d\d(:\d\d)?", text):
                message = f"Times are text with two digits for the hour: write '0{text}', not '{text}'."
                yield Finding(kind="wrong-format", message=message, subject=text)
            elif each.in_pandas and column.endswith("date") and _is_dashed_for_a_table(case, text):
                message = f"The feed's dates are text such as 20240115: write '{text.replace('-', '')}', not '{text}'."
                yield Finding(kind="wrong-format", message=message, subject=text)


def _is_dashed_for_a_table(case: Case, text: str) -> bool:
    converts = case.reading.functions & {"sql", "to_datetime", "timestamp", "strptime", "date", "datetime"}
    return not converts and bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text))


def misread_tables(case: Case) -> Iterator[Finding]:
    """Uses of the right tables that miss what the feed keeps elsewhere."""
    for match in case.matches if case.relations & _OF_CALLS else ():
        column = match.filter.column
        if column in ("stop_id", "stop_name") and match.filter.selects and "parent_station" not in case.reading.columns:
            query = f"SELECT bool_and(location_type = 1) FROM places WHERE {column} = ?"
            if case.index.rows(query, match.value)[0][0]:
                advice = f"Use {column.replace('stop', 'place')}, not {column}."
                message = f"{literal(match.value)} is a station, and trips call at its platforms. {advice}"
                yield Finding(kind="station-as-stop", message=message, subject=match.value)
    only_calendar = case.relations & (DATED | _CALENDARS) == {"calendar"}
    if only_calendar and case.days and "calendar_dates" in case.index.tables:
        message = "The program reads calendar without its exceptions, which are in calendar_dates."
        yield Finding(kind="ignores-exceptions", message=message, subject="calendar")


def missing_data(case: Case) -> Iterator[Finding]:
    """The files and columns that the program needs, and that the feed leaves out."""
    error = (case.execution and case.execution.error) or ""
    if found := _MACRO_LACKS.search(error):
        yield Finding(kind="missing-data", message=f"There are no {found[1].lower()}.", subject=found[1].lower())
    # In Python, an absent table is None. A program that has a result has allowed for the absence.
    has_none = case.is_empty or case.execution is None or "NoneType" in error
    absent = {name for name in case.relations if name in TABLES and name not in case.index.tables}
    if case.relations >= _CALENDARS and not absent >= _CALENDARS:  # either of them is a whole calendar
        absent -= _CALENDARS
    for name in sorted(absent) if has_none else ():
        yield Finding(kind="missing-data", message=f"There is no {TABLES[name].file}.", subject=name)
    filtered = {each.column for each in case.reading.filters if not each.negated and not each.optional}
    for column in _empty_columns(case, None if has_none else filtered):
        yield Finding(kind="missing-data", message=f"The feed leaves {column} blank throughout.", subject=column)


def is_for_lack_of_data(execution: Execution) -> bool:
    """Whether a program failed because the feed lacks a table, and not through its own fault."""
    return "NoneType" in (execution.error or "") or bool(_MACRO_LACKS.search(execution.error or ""))


def _empty_columns(case: Case, among: set[str] | None) -> Iterator[str]:
    uses_views = bool(case.relations & DERIVED)
    tables = [TABLES[name] for name in case.index.tables if name in TABLES and (uses_views or name in case.relations)]
    columns = case.reading.columns | ({"departure_time"} if case.relations & {"departures", "departures_at"} else set())
    columns = (columns if among is None else columns & among) - _BLANK_IS_AN_ANSWER
    holders: dict[str, list[str]] = {}
    for table in tables:
        for field in table.fields.values():
            if field.name in columns or field.twin in columns:
                holders.setdefault(field.name, []).append(table.name)
    for column, names in holders.items():
        if uses_views and column in _OF_VIEWS and column in ("date", "start_time", "end_time", "price", "transfers"):
            continue  # the views have their own columns of these names
        if not any(case.index.rows(f"SELECT 1 FROM {name} WHERE {column} NOTNULL LIMIT 1") for name in names):
            yield column
