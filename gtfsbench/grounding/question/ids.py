"""Find the numbers and codes in a question that may name something: "route 22", "stop 412", "110 vs 111"."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.question import cues
from gtfsbench.grounding.question.gazetteer import LONGEST_NAME
from gtfsbench.grounding.question.words import name_keys
from gtfsbench.grounding.resolved import Entity, Span

_SPACED = r"[^\W_\u3000-\ud7af]"
TOKEN = re.compile(rf"""{_SPACED}(?:[^\s,;?!()"”'’\0\u3000-\ud7af]*{_SPACED})?\+?""")
# A word for a kind of thing, and perhaps for one of its fields, just before an id or a name.
_LABEL = re.compile(
    rf"""(?ix)\b(?:(?P<route>{cues.ROUTE})|(?P<vehicle>{cues.VEHICLE})|(?P<stop>{cues.STOP})
        |(?P<other>trip|service|shape|block|zone|agency|fare))(?P<plural>e?s)?
    (?:(?:\s(?:with|has|whose)(?:\sthe)?)?[_\s](?P<field>id|code|short[_\s]name|long[_\s]name|name|headsign)s?\b)?['"’`]?
    (?:\s(?:(?(field)(?:of|is|as)\b|(?!))|numbers?\b|n[or]\b\.?|named\b|called\b|equal\sto\b)|\s?=+|:)?\s?\#?['"“‘`]?\Z"""
)
_LIST = re.compile(r"(?i)(?:,? (?:and|or|nor|vs\.?|versus|than|y|et|und|e|ja|og)|,| ?[&/]) ?(?:the )?")
_UNIT = re.compile(
    r"(?i)[\s-]*(?:%|(?:times(?! (?:on|at|from)\b)|min\w*|sec\w*|hours?|hrs?|days?|weeks?|km|kilo\w+|m|met(?:re|er)s?"
    r"|miles?|ft|feet|mph|[ap]\.?m|o'?clock|percent|dollars?|euros?|or (?:more|less|fewer))\b)"
)
_THINGS = r"(?:routes|lines|stops|stations|trips|runs|departures|buses|trains|directions|places|ways|blocks|days)"
_RANKING = re.compile(
    rf"(?i) (?:most|least|\w{{3,}}est|(?:next|first|last|main) (?:\w+ )?{_THINGS}|routes|lines|stations|places|different"
    rf"|{_THINGS} (?:with|that|whose|which|where|\w+est))\b"
)
_PLURAL = re.compile(r"(?i) (?!does|goes|is|has|was|comes|leaves|towards|versus|vs|serves)\w+[^su\W]s\b")
_BEFORE_AN_AMOUNT = re.compile(
    r"(?i)(?:\b(?:top|bottom|first|last|next|least|most|over|under|above|below|within|every|exactly|about|only|just|all"
    r"|there|me|list|show|than|up to|have|has|with|is|of|direction|dir|type|sequence|platform|bay|track|\w+_\w+)|[=<>$€£]) ?\Z"
)
_NO_ID = re.compile(r"(?i)\d{4}-\d\d-\d\d|\d+(?:st|nd|rd|th|ish|[ap]m|km|min|h\d\d)|.*\d:\d.*|.*\d[ap]m-.*|\w+\.txt")


class Label(NamedTuple):
    """What the words before an id say that it is. For "route_id" it is the kind `route` and the field `id`."""

    kind: str = ""
    field: str = ""
    is_plural: bool = False


def label_before(text: str, start: int) -> Label:
    """Read the label that ends at a position. "Bus" and "train" have the kind `vehicle`."""
    if not (found := _LABEL.search(cues.before(text, start))):
        return Label()
    kind = next((kind for kind in ("route", "vehicle", "stop") if found[kind]), found["other"]).lower()
    return Label(kind, (found["field"] or "").lower().replace(" ", "_"), bool(found["plural"]))


def continues_list(text: str, end: int, start: int) -> bool:
    """Tell whether only a comma, "and", "vs" or the like stands between two positions."""
    return bool(_LIST.fullmatch(text, end, start))


def is_measure(text: str, span: Span) -> bool:
    """Tell whether a token is a time, a date, an ordinal, or a number with a unit."""
    token = text[slice(*span)]
    return bool(_NO_ID.fullmatch(token) or (re.fullmatch(r"[\d.]+", token) and _UNIT.match(text, span[1])))


def is_count(text: str, span: Span) -> bool:
    """Tell whether a number counts things, as in "the 5 busiest stops", and is not "the 5 bus"."""
    before, after = cues.before(text, span[0]), text[span[1] :]
    if re.match(rf"(?i) (?:{cues.VEHICLE}|line|route)\b|['’]s", after):
        return False
    if re.search(r"(?i)(?:\b(?:the|many|any|number|no\.|does|do|did|will) |#)\Z", before):
        return bool(_RANKING.match(after))
    if re.search(r"(?i)\b(?:next|last|first|with|is|of) \Z", before) and not _PLURAL.match(after):
        return len(text[slice(*span)]) < 2 and not re.search(r"(?i)\bthe \w+ \Z", before)
    is_plural = _PLURAL.match(after) and (span[0] > 0 or len(text[slice(*span)]) < 2)
    return bool(_BEFORE_AN_AMOUNT.search(before) or _RANKING.match(after) or is_plural or after.startswith(" of "))


def find_entities(index: FeedIndex, words: str, kinds: Sequence[str], field: str = "") -> list[Entity]:
    """Look up an id, a code or a whole name among these kinds of thing, and return the first that has it."""
    gazetteer = index.gazetteer
    for kind in kinds:
        if kind == "route" and not field and (entry := gazetteer.named.get(("route", name_keys(words)))):
            return list(entry.entities)
        values = index.find([words], kind).get(words, [])
        for table, column, value in [each for each in values if each.column.endswith(field)] or values:
            named = {"stop_name": "stop", "trip_headsign": "headsign"}.get(column, "")
            if entry := gazetteer.named.get((named, name_keys(value[:LONGEST_NAME]))):
                return list(entry.entities)
            if column == "stop_id":
                return [gazetteer.stop(value)]
            if kind not in ("stop", "route", "trip", "agency"):
                return [Entity(column, value, (value,), column, (value,))]
            rows = index.rows(
                f"SELECT DISTINCT coalesce({kind}_id, '') FROM {table} WHERE {column} = ? ORDER BY 1", value
            )
            ids = tuple(key for (key,) in rows)
            if kind == "stop":
                return [replace(gazetteer.stop(ids[0]), ids=ids, values=ids)]
            name = gazetteer.route(ids[0]).name if kind == "route" and len(ids) == 1 else value
            return [Entity(kind, name, ids, column, (value,))]
    return []
