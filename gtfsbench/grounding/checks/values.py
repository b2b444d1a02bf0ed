"""Check a program against the feed: values that the feed lacks, values in the wrong form, and missing data."""

import re
from collections.abc import Iterator

from gtfsbench.feed.spec import TABLES, mode_name
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.checks.case import CALENDARS, DATED, DERIVED, CheckedProgram
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.names import no_such
from gtfsbench.grounding.program.reading import Filter

_ENUMS = {name for table in TABLES.values() for name, field in table.fields.items() if field.type == "enum"}
_MODES = sorted({mode_name(route_type) for route_type in range(1800)})
# A blank in one of these has a meaning, so a feed without the column still answers questions about it.
_BLANK_IS_AN_ANSWER = {"location_type", "pickup_type", "drop_off_type", "timepoint", "exact_times", "parent_station"}
# The views have their own columns of these names.
_ALSO_IN_VIEWS = {"date", "start_time", "end_time", "price", "transfers"}
_MACRO_LACKS = re.compile(r"(\w+) are not in this feed")


def asks_if_listed(case: CheckedProgram) -> bool:
    """Tell whether the program only counts or tests for stops, routes or agencies, so that none is a true answer."""
    is_total = len(case.rows) == 1 and None not in case.rows[0]
    return is_total and bool(case.relations) and case.relations <= {"stops", "places", "routes", "agency"}


def missing_values(case: CheckedProgram) -> dict[Finding, bool]:
    """Report the filter values that the feed lacks, each with whether no row can then pass its filter."""
    # A macro refuses a name that fits several things too, and its own error says so.
    refused = {(m.filter, m.value): m.kind for m in case.matches if not m.ids and " fits " not in case.error}
    found: dict[tuple[Filter, str], Finding] = {}
    for each, value in case.values:
        if each.macro and (kind := refused.get((each, value))):
            found[each, value] = Finding(
                kind="unknown-value", message=no_such(case.index, value, [kind]), subject=value
            )
        elif not each.macro and _is_missing(case.index, each, value) and (finding := _unknown(case, each, value)):
            found[each, value] = finding
    return {
        finding: bool(each.macro)
        or (all((each, str(value)) in found for value in each.values) and each.selects and not each.optional)
        for (each, _), finding in found.items()
    }


def _is_missing(index: FeedIndex, each: Filter, value: str) -> bool:
    """Tell whether an id or a name is not there. Where no route is a tram, zero is the true count of trams."""
    is_pattern = each.operator == "like"
    if each.column == "mode" and not is_pattern:
        return each.operator == "=" and value not in _MODES
    is_name = index.is_text(each.column) and each.column in index.tables_by_column and each.operator != "range"
    # A pattern that rows need not fit may well fit none. One with many wildcards could take long.
    is_skipped = not value.strip() or value.count("%") > 4 or (is_pattern and (each.negated or each.optional))
    return is_name and not is_skipped and not index.has(each.column, value, like=is_pattern)


def _unknown(case: CheckedProgram, each: Filter, value: str) -> Finding | None:
    column, is_pattern = each.column, "%" in value and each.operator == "like"
    message = f"No {column} is {'like ' * is_pattern}{literal(value)}."
    for table, other, known in case.index.find(value)[: column != "mode"]:
        kind = (
            "unknown-value" if other.replace("stop_", "place_") == column.replace("stop_", "place_") else "wrong-column"
        )
        return Finding(kind=kind, message=f"{message} Use {other} = {literal(known)}, from {table}.", subject=value)
    nearest = case.index.nearest(column, value.strip("%")) if column.endswith(("name", "headsign")) else []
    if column == "mode":
        message += f" The modes are: {', '.join(_MODES)}."
    elif asks_if_listed(case) and (is_pattern or not nearest):
        return None
    message += f" The nearest: {', '.join(map(literal, nearest))}." if nearest else ""
    return Finding(kind="unknown-value", message=message, subject=value)


def wrong_forms(case: CheckedProgram) -> Iterator[Finding]:
    """Report values that are written in a form that their column does not have."""
    converts_dates = case.reading.functions & {"sql", "to_datetime", "timestamp", "strptime", "date", "datetime"}
    for each, text in case.values:
        column, is_number = "" if each.macro else each.column, text not in each.values
        if column in _ENUMS and text.strip() and not re.fullmatch(r"[\d.]+|True|False", text):
            message = f"{column} holds numbers, and is compared with {literal(text)}."
            yield Finding(kind="wrong-type", message=message, subject=column)
        elif is_number and case.index.is_text(column) and (each.in_pandas or case.failed):
            yield Finding(kind="unquoted-id", message=f"{column} is text: write '{text}' in quotes.", subject=text)
        elif column.endswith("_time") and re.fullmatch(r"\d:\d\d(:\d\d)?", text):
            message = f"Times are text with two digits for the hour: write '0{text}', not '{text}'."
            yield Finding(kind="wrong-format", message=message, subject=text)
        elif each.in_pandas and column.endswith("date") and "-" in text and not converts_dates:
            message = f"The feed's dates are text such as 20240115: write '{text.replace('-', '')}', not '{text}'."
            yield Finding(kind="wrong-format", message=message, subject=text)


def misread_tables(case: CheckedProgram) -> Iterator[Finding]:
    """Report uses of the right tables that miss what the feed keeps elsewhere."""
    reads_calls = (
        case.relations & {"stop_times", "calls", "departures"} and "parent_station" not in case.reading.columns
    )
    for each, value in case.values if reads_calls else ():
        query = f"FROM places WHERE {each.column} = ? HAVING bool_and(location_type = 1)"
        if each.column in ("stop_id", "stop_name") and each.selects and case.index.rows(f"SELECT 1 {query}", value):
            advice = f"Use {each.column.replace('stop', 'place')}, not {each.column}."
            message = f"{literal(value)} is a station, and trips call at its platforms. {advice}"
            yield Finding(kind="station-as-stop", message=message, subject=value)
    if case.relations & (DATED | CALENDARS) == {"calendar"} and case.days and "calendar_dates" in case.index.tables:
        message = "The program reads calendar without its exceptions, which are in calendar_dates."
        yield Finding(kind="ignores-exceptions", message=message, subject="calendar")


def lacks_data(case: CheckedProgram) -> bool:
    """Tell whether a program failed because the feed lacks a table. In Python, an absent table is None."""
    return "NoneType" in case.error or bool(_MACRO_LACKS.search(case.error))


def missing_data(case: CheckedProgram) -> Iterator[Finding]:
    """Report the files and columns that the program needs, and that the feed leaves out."""
    index, reading = case.index, case.reading
    if found := _MACRO_LACKS.search(case.error):
        yield Finding(kind="missing-data", message=f"There are no {found[1].lower()}.", subject=found[1].lower())
    if case.says_no and not reading.filters:  # it asks whether the feed has the data
        return
    # A program that has a result has allowed for an absent table, and needs only the columns that it filters on.
    has_none = case.is_empty or case.execution is None or "NoneType" in case.error
    absent = case.relations & (TABLES.keys() - index.tables.keys())
    absent -= CALENDARS if case.relations >= CALENDARS and not absent >= CALENDARS else set()  # either will do
    for name in sorted(absent) if has_none else ():
        yield Finding(kind="missing-data", message=f"There is no {TABLES[name].file}.", subject=name)
    uses_views = bool(case.relations & DERIVED)
    columns = reading.columns | ({"departure_time"} if case.relations & {"departures", "departures_at"} else set())
    columns &= columns if has_none else {each.column for each in reading.filters if not each.negated}
    tables = [TABLES[name] for name in index.tables if name in TABLES and (uses_views or name in case.relations)]
    for column in sorted(columns - _BLANK_IS_AN_ANSWER - (_ALSO_IN_VIEWS if uses_views else set())):
        names = [t.name for t in tables if any(column in (f.name, f.seconds_column) for f in t.fields.values())]
        if names and not any(index.rows(f"SELECT 1 FROM {name} WHERE {column} NOTNULL LIMIT 1") for name in names):
            yield Finding(kind="missing-data", message=f"The feed leaves {column} blank throughout.", subject=column)
