"""Find the numbers and codes in a question that may name something: "route 22", "stop 412", "110 vs 111"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.question import cues
from gtfsbench.grounding.question.dates import MONTH
from gtfsbench.grounding.question.gazetteer import LONGEST_NAME
from gtfsbench.grounding.question.words import TRANSIT_WORDS, is_english, name_keys
from gtfsbench.grounding.resolved import Entity, Name, Span

_SPACED = r"[^\W_\u3000-\ud7af]"
_TOKEN = re.compile(rf"""{_SPACED}(?:[^\s,;?!()"”'’\0\u3000-\ud7af]*{_SPACED})?\+?""")
# A word for a kind of thing, and perhaps for one of its fields, just before an id or a name.
_LABEL = re.compile(
    rf"""(?ix)\b(?:(?P<route>{cues.ROUTE})|(?P<vehicle>{cues.VEHICLE})|(?P<stop>{cues.STOP})
        |(?P<other>trip|service|shape|block|zone|agency|fare))(?P<plural>e?s)?
    (?:(?:\s(?:with|has|whose)(?:\sthe)?)?[_\s](?P<field>id|code|short[_\s]name|long[_\s]name|name|headsign)s?\b)?['"’`]?
    (?:\s(?:(?(field)(?:of|is|as)\b|(?!))|numbers?\b|n[or]\b\.?|named\b|called\b|equal\sto\b)|\s?=+|:)?\s?\#?['"“‘`]?\Z"""
)
_LIST = re.compile(r"(?i)(?:,? (?:and|or|nor|vs\.?|versus|than|y|et|und|e|ja|og)|,| ?[&/]) ?(?:the )?")
_UNIT = re.compile(
    r"(?i)(?:(?: and | to | or |-)[\d.]+)?[\s-]*(?:%|(?:times(?! (?:on|at|from)\b)|min\w*|sec\w*|hours?|hrs?|days?"
    r"|weeks?|km|kilo\w+|m|met(?:re|er)s?|miles?|ft|feet|mph|[ap]\.?m|o'?clock|percent|dollars?|euros?"
    r"|or (?:more|less|fewer))\b)"
)
_THINGS = r"(?:routes|lines|stops|stations|trips|runs|departures|buses|trains|directions|places|ways|blocks|days)"
_RANKING = re.compile(
    rf"(?i) (?:most|least|\w{{3,}}est|(?:next|first|last|main) (?:\w+ )?{_THINGS}|routes|lines|stations|places"
    rf"|different|{_THINGS} (?:with|that|whose|which|where|\w+est))\b"
)
_PLURAL = re.compile(r"(?i) (?!does|goes|is|has|was|comes|leaves|towards|versus|vs|serves)\w+[^su\W]s\b")
_BEFORE_AN_AMOUNT = re.compile(
    r"(?i)(?:\b(?:top|bottom|first|last|next|least|most|over|under|above|below|within|every|exactly|about|only|just|all"
    r"|there|me|list|show|than|up to|have|has|with|is|of|direction|dir|type|sequence|platform|bay|track|\w+_\w+)"
    r"|[=<>$€£]) ?\Z"
)
_NO_ID = re.compile(r"(?i)\d{4}-\d\d-\d\d|\d+(?:st|nd|rd|th|ish|[ap]m|km|min|h\d\d)|.*\d:\d.*|.*\d[ap]m-.*|\w+\.txt")
_RIDDEN = re.compile(rf"(?i) (?:{cues.VEHICLE}(?:e?s)?|line|route)\b")
_ARTICLE = re.compile(r"(?i)(?:\b(?:the|number|no\.) (?:(?:next|last|first) )?|#)\Z")
EVERY_KIND = ("route", "agency", "stop", "trip", "service", "shape", "block", "zone", "fare")
_MOST_TOKENS = 60


class Label(NamedTuple):
    """What the words before an id say that it is. For "route_id" it is the kind `route` and the field `id`."""

    kinds: tuple[str, ...] = ()
    field: str = ""
    is_plural: bool = False


def label_before(text: str, start: int) -> Label:
    """Read the label that ends at a position. "Train 143" may be a route or a trip."""
    if not (found := _LABEL.search(cues.before(text, start))):
        return Label()
    kind = next((kind for kind in ("route", "vehicle", "stop") if found[kind]), found["other"]).lower()
    kinds = {"vehicle": ("route", "trip"), "service": ("service", "route")}.get(kind, (kind,))
    return Label(kinds, (found["field"] or "").lower().replace(" ", "_"), bool(found["plural"]))


def continues_list(text: str, end: int, start: int) -> bool:
    """Tell whether only a comma, "and", "vs" or the like stands between two positions."""
    return bool(_LIST.fullmatch(text, end, start))


def find_labelled(index: FeedIndex, text: str, rest: str, *, with_field: bool) -> Iterator[Name]:
    """Find the ids that follow a label, as in "route 22", "stop_id S1" and "routes 1, 2 and 3"."""
    label, end = Label(), 0
    for span in _tokens(text, rest):
        if not (label.is_plural and continues_list(text, end, span[0])):
            label = label_before(text, span[0])
        token = text[slice(*span)]
        if not label.kinds or bool(label.field) != with_field or not _may_follow_label(text, span, label):
            label = Label()
        elif entities := find_entities(index, token, label.kinds, label.field):
            yield Name(token, span, "exact", entities, entities[0].kind)
        elif any(map(str.isdigit, token)) or (token.isupper() and (label.field or len(token) == 1)):
            yield Name(token, span, "unknown", (), label.kinds[0])
        end = span[1]


def find_unlabelled(index: FeedIndex, text: str, rest: str, names: Sequence[Name], *, bare: bool) -> Iterator[Name]:
    """Find "the 22" and "the F train", or with `bare` the numbers and codes in "110 vs 111" and "from CHI"."""
    for span in [span for span in _tokens(text, rest) if _looks_like_code(text, span)][:_MOST_TOKENS]:
        token, before = text[slice(*span)], cues.before(text, span[0])
        has_article, is_ridden = _ARTICLE.search(before), _RIDDEN.match(text, span[1])
        listed = [name.kind for name in names if continues_list(text, name.span[1], span[0])]
        if is_compared := before.endswith(" than "):  # "is 110 longer than 111"
            listed = [name.kind for name in names if name.words.isdigit() and len(name.words) == len(token)]
        is_count = token.isdigit() and _is_count(text, span) and not (listed and cues.ends_phrase(text, span[1]))
        if is_count or not (bare or has_article):
            continue
        if cues.says_place(text, span) and not (has_article or is_ridden or (token.isdigit() and len(token) < 4)):
            kinds = ["stop", "route", "agency", "trip"]
        elif token.isdigit() or len(token) < 3:
            kinds = [kind.removesuffix("_id") for kind in listed] + ["route", "trip"] + ["stop"] * (len(token) > 3)
        else:
            kinds = list(EVERY_KIND)
        if entities := find_entities(index, re.sub(r"^(\d+)s$", r"\1", token), kinds):  # "how many 22s"
            yield Name(token, span, "exact", entities, entities[0].kind)
        elif re.fullmatch(r"(?i)[a-z]?\d{1,4}[a-z]?|[A-Z]", token) and (
            (has_article and (is_ridden or not token.isalpha())) or (listed == ["route"] and not is_compared)
        ):
            yield Name(token, span, "unknown", (), "route")


def find_entities(index: FeedIndex, words: str, kinds: Sequence[str], field: str = "") -> tuple[Entity, ...]:
    """Look up an id, a code or a whole name among these kinds of thing, and return the first that has it."""
    gazetteer = index.gazetteer
    if kinds[0] == "route" and not field and (entry := gazetteer.named.get(("route", name_keys(words)))):
        return entry.entities
    values = [(kind, each) for kind in kinds for each in index.find(words, kind)]
    if words.isdigit() and not field and {"route", "trip"} <= {*kinds}:
        # "Bus 53" and "the 53" give a number that riders see, and an id is one only for a route with no other.
        numbered = index.rows("FROM routes WHERE route_id = ? AND route_short_name NOTNULL", words)
        values = [each for each in values if each[1][1] not in ("trip_id", "route_id" * bool(numbered))]
    values.sort(key=lambda each: (not each[1][1].endswith(field), each[1][1] == "route_id" and "trip" in kinds))
    for kind, (table, column, value) in values[:1]:
        named = {"stop_name": "stop", "trip_headsign": "headsign"}.get(column, "")
        if entry := gazetteer.named.get((named, name_keys(value[:LONGEST_NAME]))):
            return entry.entities
        if kind not in ("stop", "route", "trip", "agency"):
            return (Entity(column, value, (value,), column, (value,)),)
        rows = index.rows(f"SELECT DISTINCT coalesce({kind}_id, '') FROM {table} WHERE {column} = ? ORDER BY 1", value)
        ids = tuple(key for (key,) in rows)
        if kind == "stop":
            return (replace(gazetteer.stop(ids[0]), ids=ids, values=ids),)
        name = gazetteer.route(ids[0]).name if kind == "route" and len(ids) == 1 else value
        return (Entity(kind, name, ids, column, (value,)),)
    return ()


def _tokens(text: str, rest: str) -> Iterator[Span]:
    """Yield the words of `rest`, except conjunctions, times, dates, ordinals and numbers with a unit."""
    for found in _TOKEN.finditer(rest):
        has_unit = re.fullmatch(r"[\d.]+", found[0]) and _UNIT.match(text, found.end())
        if not (has_unit or _NO_ID.fullmatch(found[0]) or found[0] in ("and", "or", "vs", "versus")):
            yield found.span()


def _may_follow_label(text: str, span: Span, label: Label) -> bool:
    """Tell an id from the next word of the sentence, as in "which route runs" or "it stops 5 times"."""
    token, is_route = text[slice(*span)], label.kinds == ("route",)
    if not any(map(str.isdigit, token)):
        is_code = token.isupper() and token != "I" and not text.isupper()
        is_allowed = token.lower() not in TRANSIT_WORDS and (label.field or (is_route and len(token) < 4))
        return label.field in ("", "id", "code") and bool(is_code or is_allowed)
    is_date = re.match(rf"(?i)\d\d?(?: (?:of )?{MONTH}\b|[-/.]\d\d?\b)", text[span[0] :])
    return bool(label.field or is_route) or not (is_date or (label.is_plural and not cues.ends_phrase(text, span[1])))


def _looks_like_code(text: str, span: Span) -> bool:
    token, before, is_ridden = text[slice(*span)], cues.before(text, span[0]), _RIDDEN.match(text, span[1])
    if any(map(str.isdigit, token)) or "_" in token:
        return True
    if len(token) > 1:
        is_code = (token.isupper() and not text.isupper()) or (len(token) < 4 and not is_english(token.lower()))
        return is_code and token.lower() not in TRANSIT_WORDS
    is_word = token in "aIàyeo" or (token == "A" and not cues.is_capitalised(text, span[0]) and not is_ridden)
    is_part = re.search(r"(?i)(?:\b(?:platform|bay|stand|gate|track) |\w['’])\Z", before)
    return bool(_ARTICLE.search(before) or (not is_word and not is_part and (token.isupper() or is_ridden)))


def _is_count(text: str, span: Span) -> bool:
    """Tell whether a number counts things, as in "the 5 busiest stops", and is not "the 5 bus"."""
    before, after, is_digit = cues.before(text, span[0]), text[span[1] :], span[1] - span[0] == 1
    if re.match(rf"(?i) (?:{cues.VEHICLE}|line|route)\b|['’]s", after):
        return False
    if re.search(r"(?i)(?:\b(?:the|many|any|number|no\.|does|do|did|will) |#)\Z", before):
        return bool(_RANKING.match(after))
    if re.search(r"(?i)\b(?:next|last|first|with|is|of) \Z", before) and not _PLURAL.match(after):
        return is_digit and before.lower().endswith(("with ", " is ", "of "))
    is_plural = (_PLURAL.match(after) and span[0] > 0) or (is_digit and not cues.ends_phrase(text, span[1]))
    return bool(_BEFORE_AN_AMOUNT.search(before) or _RANKING.match(after) or is_plural or after.startswith(" of "))
