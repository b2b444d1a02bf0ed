"""What is wrong with a program, said precisely enough for a model to mend it."""

import difflib
import re
from collections.abc import Iterator
from itertools import chain

from gtfsbench.execute.program import Execution, Program
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.grounding.index import FeedIndex, literal

_MISSING_COLUMN = re.compile(
    r"""(?:Referenced column|column named|Column) "(\w+)"|KeyError: ['"](\w+)['"]|no attribute '(\w+)'"""
)
_MISSING_TABLE = re.compile(r"Table with name \"?(\w+)|name '(\w+)' is not defined")
_STRING = r"""'(?:[^']|'')*'|"[^"]*\""""
_FILTER = re.compile(
    rf"""(\w+)(?:["']\])?\s*(?:==?\s*({_STRING}|\d+\b)|(?:\sIN\s*\(|\.isin\(\[)((?:\s*(?:{_STRING}|\d+)\s*,?)+))""",
    re.IGNORECASE,
)
_LONGEST_ERROR = 400
_MOST_HINTS = 3


def error_hint(index: FeedIndex, program: Program, execution: Execution) -> str:
    """The error without its lists of candidates, which a small model copies from at random, and then the way out."""
    error = execution.error or ""
    brief = re.split(r"\n\s*(?:Candidate|LINE \d|Did you mean|Either add)", error)[0].strip()[:_LONGEST_ERROR]
    return "\n".join((brief, *_ways_out(index, program, error)))


def _ways_out(index: FeedIndex, program: Program, error: str) -> Iterator[str]:
    relations = [*index.tables, *(view.name for view in VIEWS)]
    if match := _MISSING_COLUMN.search(error):
        column = match[match.lastindex or 0]
        if called := [m for m in MACROS if m.columns and re.search(rf"\b{m.name}\s*\(", program.text)]:
            yield from (f"{macro.name} gives: {macro.columns}." for macro in called)
        elif column in index.holders:
            yield f"{column} is only in: {', '.join(index.holders[column])}."
            used = {word for word in re.findall(r"\w+", program.text) if word in index.holders}
            if source := _source(index, relations, used):
                yield f"Use FROM {source}: it has every column that you need."
        elif alike := difflib.get_close_matches(column, index.holders, n=3):
            yield f"No table has {column}. There is " + ", ".join(f"{index.holders[c][0]}.{c}" for c in alike) + "."
    elif match := _MISSING_TABLE.search(error):
        name = match[match.lastindex or 0]
        if macro := next((macro for macro in MACROS if macro.name == name), None):
            yield f"It is a function: {macro.signature}."
        elif program.language == "python" and name in relations:
            yield f"Write feed.{name}." if name in index.tables else f"Write sql('FROM {name}')."
        elif program.language == "sql":
            yield f"The tables are: {', '.join(relations)}."
    elif re.search(r"VARCHAR|'str'", error) and re.search(r"\w_time\b", program.text):
        twins = "use arrival_seconds, departure_seconds, start_seconds or end_seconds"
        yield f"Times are text. For arithmetic, {twins if program.language == 'sql' else 'use pd.to_timedelta'}."
    elif match := re.search(r'column "(\w+)" must appear in the GROUP BY', error):
        yield f"Write GROUP BY {match[1]} before any ORDER BY, or do not select {match[1]}."
    yield from unknown_values(index, program).values()


def _source(index: FeedIndex, relations: list[str], columns: set[str]) -> str | None:
    """One table or view with all the columns, or else two tables that have them and a key to join on."""

    def cover(*names: str) -> bool:
        return all(set(names) & set(index.holders[column]) for column in columns)

    joins = (
        f"{table} JOIN {other} USING ({key})"
        for table, published in index.tables.items()
        for key in published
        if table in TABLES and key in TABLES[table].fields
        for other, target in TABLES[table].fields[key].references
        if target == key and cover(table, other)
    )
    return next(chain(filter(cover, relations), joins), None)


def unknown_values(index: FeedIndex, program: Program) -> dict[str, str]:
    """By value, a line for each id or name that the program filters on, and that the feed does not have."""
    hints = {}
    for column, one, several in _FILTER.findall(program.text)[:50]:
        if column not in index.holders or not index.is_text(column):
            continue
        for written in re.findall(rf"{_STRING}|\d+", one or several):
            if written.isdigit():
                hints[written] = f"{column} is text: write '{written}' in quotes."
            elif program.language == "python" or written[0] == "'":
                value = written[1:-1].replace("''", "'")
                if "{" not in value and not index.has(column, value):
                    hints[value] = f"No {column} is {literal(value)}.{_instead(index, column, value)}"
    return dict(list(hints.items())[:_MOST_HINTS])


def _instead(index: FeedIndex, column: str, value: str) -> str:
    if found := index.find([value]).get(value):
        return f" Use {found[0].column} = {literal(found[0].value)}, from {found[0].table}."
    is_id = column.endswith(("_id", "_code")) or column == "parent_station"
    nearest = [] if is_id else index.nearest(column, value)
    return f" The nearest: {', '.join(map(literal, nearest))}." if nearest else ""
