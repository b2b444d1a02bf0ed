"""Choose which of a feed's load notices to show with an answer. `feed info` always shows them all."""

import re
from collections.abc import Iterable

from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import ENTRIES

_TIMETABLE = {"trips", "stop_times", "frequencies", "calendar", "calendar_dates"}
_WITHOUT_TIMETABLE = {"places", "find_stop", "find_route", "clock_text", "clock_seconds", "metres_between"}
# A notice that names one of these marks is about the times of single calls.
_CALL_MARKS = {"is_estimated", "local_clock"}
_CALL_TIMES = {"arrival_time", "departure_time", "arrival_seconds", "departure_seconds", "wall_clock", *_CALL_MARKS}


def notices_for(feed: LoadedFeed, program: str, columns: Iterable[str] = ()) -> list[str]:
    """Return the notices of an earlier load that are relevant to a program and the columns of its result.

    Show `feed.new_notices` when the feed is loaded; they are not repeated here.
    """
    used = {*_words(program.lower()), *columns}
    tables = used & TABLES.keys()
    views = {entry.name for entry in ENTRIES} - _WITHOUT_TIMETABLE
    if used & views or any(word.startswith("compute_") for word in used):
        tables |= _TIMETABLE
    return [text for text in feed.notices if text not in feed.new_notices and _is_relevant(text, tables, used)]


def _is_relevant(notice: str, tables: set[str], used: set[str]) -> bool:
    """Return whether a notice is about a table that the program reads, and about columns that affect its result."""
    named = _words(notice)
    if not (files := set(re.findall(r"(\w+)\.txt", notice)[:1]) & tables):
        return False
    if named & _CALL_MARKS:
        return bool(used & _CALL_TIMES)
    table = TABLES[files.pop()]
    fields = named & table.fields.keys() - {*table.key}
    is_fault_in_timetable = table.name not in used and f"{table.file}:" in notice and "shape" not in notice
    return is_fault_in_timetable or (table.name in used and (not fields or bool(fields & used)))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
