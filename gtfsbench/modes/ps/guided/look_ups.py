"""Calls on one column of the feed's files, for the columns that a question mentions."""

from collections.abc import Iterator

from gtfsbench.feed.spec import TABLES
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.modes.ps.guided.catalogue import WORDS, Call, Source, says
from gtfsbench.modes.ps.guided.slots import Slots

_NO_RANKING = r"^(?!.*(@superlative|\b(first|last|next)\b))"
_AGGREGATES = {
    "highest": ("max", "@highest|latest|expensive"),
    "lowest": ("min", "@lowest|earliest|cheapest|most frequent"),
    "average": ("avg", r"average|\bmean\b"),
    "total": ("sum", r"\bsum\b|total (?!number)"),
}
# Only these have a meaning on a date.
_ON_A_DATE = {"service_id", "trip_id", "route_id", "shape_id", "block_id", "trip_headsign"}
_FLAGS = {flag["filter"][1] for flag in WORDS["flags"]}


def look_ups(slots: Slots, index: FeedIndex) -> Iterator[tuple[Call, Source]]:
    """Each call, with the table that it reads."""
    text = slots.text
    tables = [name for name in index.tables if name in TABLES]
    columns = dict.fromkeys(column for name in tables for column in TABLES[name].fields)
    filtered = {condition.column for condition in slots.conditions.values()}
    for column in columns:
        is_flag = column in _FLAGS and f"{column} CODE" not in text and not says(r"\b(which|list)\b|@count", text)
        if not _mentions(text, column) or (column in filtered and not is_flag):
            continue
        if slots.days and column not in _ON_A_DATE:
            continue
        holders = [name for name in tables if column in TABLES[name].fields]
        if column == "service_id" and slots.days:
            holders = ["service_dates"]
        table = min(holders, key=lambda name: _distance(name, column, slots))
        yield from ((call, _source(table, slots)) for call in _calls(table, column, slots))
    for table in tables:
        if says(WORDS["tables"].get(table, "(?!)") + rf"|(rows|entries|records|lines)\b.*\b{table}\b", text):
            call = _call(f"count_rows({table})", f"The number of rows of {table}", "count(*) AS rows", "@count")
            yield call.model_copy(update={"refuses": ("day",)}), _source(table, slots)


def _calls(table: str, column: str, slots: Slots) -> Iterator[Call]:
    kind = TABLES[table].fields[column].type if table in TABLES else "id"
    is_amount = kind in ("integer", "float", "currency amount", "latitude", "longitude", "time", "date")
    values = f"SELECT DISTINCT {column} {{rows:{column} IS NOT NULL}} ORDER BY 1"
    asks_for_values = "" if is_amount and kind != "date" else "^(?!.*(@how_many|^count))"
    selects = (
        "" if slots.given or table in ("agency", "feed_info") else r"\b(list|all|which|are|different|distinct|unique)\b"
    )
    look_up = _call(f"look_up({column})", f"The values of {column}", values, _NO_RANKING, asks_for_values, selects)
    yield look_up.model_copy(update={"ignores": (column,)})
    if column in slots.conditions:
        return
    count = f"count(DISTINCT {column}) AS count"
    yield _call(
        f"count_distinct({column})", f"The number of different values of {column}", count, "@how_many", _NO_RANKING
    )
    commonest = (
        f"SELECT {column} {{rows:{column} IS NOT NULL}} GROUP BY 1 QUALIFY rank() OVER (ORDER BY count(*) DESC) = 1"
    )
    yield _call(
        f"most_common({column})", f"The commonest value of {column}", commonest, "most (common|frequent|used|often)"
    )
    for name, (function, cue) in _AGGREGATES.items():
        if is_amount and (function in ("min", "max") or kind not in ("time", "date")):
            call = _call(
                f"{name}({column})", f"The {name} {column}", f"{function}({column}) AS {column}", cue, "^(?!which)"
            )
            yield call.model_copy(update={"takes": ("average",) if name == "average" else ()})


def _call(name: str, means: str, select: str, *cues: str) -> Call:
    return Call(name=name, means=means, select={"table": select}, cues=cues, any_date=True)


def _source(table: str, slots: Slots) -> Source:
    """A feed's only agency runs everything, whether or not the routes name it."""
    if table == "calendar_dates" and slots.days:
        return Source(rows=table, needs=("nothing",))
    return Source(rows=table, ignores=("route", "trip_id", "stop") if table == "agency" and slots.one_agency else ())


def _mentions(text: str, column: str) -> bool:
    own = column.replace("_", "[_ ]") if "_" in column else f"(?<!service ){column}" if len(column) > 4 else "(?!)"
    return says(rf"\b{own}s?\b|{WORDS['columns'].get(column, '(?!)')}", text)


def _distance(table: str, column: str, slots: Slots) -> tuple[bool, int, bool]:
    """A table that the question names comes first, then one that needs few others, then the column's own."""
    columns = TABLES[table].fields if table in TABLES else ()
    joins = sum((condition.sql(columns) or "SELECT" * 9).count("SELECT") for condition in slots.conditions.values())
    is_own = table in TABLES and TABLES[table].key[:1] == (column,)
    return not says(rf"\b{table}(\.txt| file| table)|{table}(?<=_dates)", slots.text), joins, not is_own
