"""Find the numbers and codes in a question that name something: "route 22", "stop 412", "110 vs 111"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.question import cues
from gtfsbench.grounding.question.words import NUMBERS, name_keys, rarity, read_number
from gtfsbench.grounding.resolved import Entity, Name, Span

EVERY_KIND = ("route", "agency", "stop", "trip", "service", "shape", "block", "zone", "fare")
_MONTH = r"(?:(?:jan|feb|apr|aug|sep|oct|nov|dec)[a-z]*|mar|march|may|june?|july?)"
_SPACED = r"[^\W_\u3000-\ud7af]"
_TOKEN = re.compile(rf"""(?:[Nn]on-)?({_SPACED}(?:[^\s,;?!()"”'’\0\u3000-\ud7af]*{_SPACED})?\+?)""")
# A word for a kind of thing, and perhaps for one of its fields, just before an id or a name.
_LABEL = (
    rf"(?:(?P<route>{cues.ROUTE})|(?P<vehicle>{cues.VEHICLE})|(?P<stop>{cues.STOP})"
    r"|(?P<other>trip|service|shape|block|zone|agency|fare))(?P<plural>e?s)?"
    r"""(?:(?: (?:with|has|whose)(?: the)?)?[_ ](?P<field>id|code|short[_ ]name|long[_ ]name|name|headsign)s?\b)?"""
    r"""['"’`]?(?: (?:(?(field)(?:of|is|as)|(?!))|numbers?|n[or]\.?|named|called|equal to)| ?=+|:)? ?#?['"“‘`]?"""
)
_LIST = re.compile(r"(?i)(?:,? (?:and|or|nor|vs\.?|versus|than|y|et|und|e|ja|og)|,| ?[&/]) ?(?:the )?")
_UNIT = (
    r"(?:(?: and | to | or |-)[\d.]+)?[\s-]*(?:%|times(?! (?:on|at|from)\b)|mins?|minut\w+|secs?|seconds|hours?"
    r"|hrs?|days?|weeks?|km|kilo\w+|m|met..s?|miles?|ft|feet|mph|[ap]\.?m|o'?clock|percent"
    r"|dollars?|euros?|or (?:more|less|fewer))"
)
_NO_ID = r"(?i)and|or|vs|versus|\d+\+|\d{4}-\d\d-\d\d|\d+(?:st|nd|rd|th|ish|[ap]m|km|min|h\d\d)|.*\d(?::\d|[ap]m-).*"
_PLURAL = r"(?: (?!(?:at|on|to|from|for|and|or|vs|in) )\w+){0,2}? (?!(?:leav|com|go|do|serv)es\b|[hw]as\b)\w+[^sud\W]s"
_RANKING = (
    r" (?:most|least|best|worst|(?!west|latest\b(?! \w+s\b))\w{3,}est|(?:upcoming|next|first|last|main)(?: \w+)? \w+s"
    r"|of|different|routes|lines|places|dates|tickets|people|quid|bucks|linien|l[ií]neas|lignes|linhas|(?:ab)?fahrten"
    r"|(?:stops|stations|trips) (?:with|that|whose|which|where|\w+est))"
)
_AMOUNT = (
    r"(?:top|bottom|least|most|over|under|above|below|within|exactly|exceed\w*|(?:more|fewer|less) than"
    r"|precisely|min|max|m..imum(?: of)?|(?:upwards|excess) of|(?:plus|moins|m[aá]i?s|menos) de|(?:mehr|weniger) als"
    r"|up to|direction(?: of| is)?|dir|type(?: of| is)?|sequence|platform|bay|track|\w+_\w+(?: of| is)?) |.*[=$€£] ?"
)


class Label(NamedTuple):
    """What the words before an id say that it is. For "route_id" it is the kind `route` and the field `id`."""

    kinds: tuple[str, ...] = ()
    field: str = ""
    is_plural: bool = False


def label_before(text: str, start: int) -> Label:
    """Read the label that ends at a position. "Train 143" may be a route or a trip."""
    if not (found := cues.after(_LABEL, text, start)):
        return Label()
    kind = next((kind for kind in ("route", "vehicle", "stop") if found[kind]), found["other"]).lower()
    kinds = {"vehicle": ("route", "trip"), "service": ("service", "route")}.get(kind, (kind,))
    return Label(kinds, (found["field"] or "").lower().replace(" ", "_"), bool(found["plural"]))


def find_labelled(index: FeedIndex, text: str, rest: str, *, with_field: bool) -> Iterator[Name]:
    """Find the ids that follow a label, as in "route 22", "stop_id S1" and "routes 1, 2 and 3"."""
    label, end = Label(), 0
    for token, span in _tokens(text, rest):
        if not (label.is_plural and _LIST.fullmatch(text, end, span[0])):
            label = label_before(text, span[0])
        is_spelt = token.lower() in NUMBERS[1:] or (
            token == "one" and not cues.before(" (?:can|must|has)", text, span[1])
        )
        key, end = str(read_number(token)) if is_spelt and label == Label(("route",)) else token, span[1]
        is_id = any(map(str.isdigit, token)) or (token.isupper() and (label.field or len(token) == 1))
        if not label.kinds or bool(label.field) != with_field or not _may_follow_label(text, key, span, label):
            label = Label()
        elif entities := find_entities(index, key, label.kinds, label.field):
            yield Name(token, span, "exact", entities, entities[0].kind)
        elif is_id and (label.kinds == ("route",) or label.field or not label.is_plural):
            yield Name(token, span, "unknown", (), label.kinds[0])


def find_unlabelled(index: FeedIndex, text: str, rest: str, names: Sequence[Name], *, bare: bool) -> Iterator[Name]:
    """Find "the 22" and "the F train", or with `bare` the numbers and codes in "110 vs 111" and "from CHI"."""
    for token, span in _tokens(text, rest):
        has_article = cues.after(r"(?:the|number|no\.) (?:(?:next|last|first) )?|.*#", text, span[0])
        is_ridden = cues.before(rf" (?:{cues.VEHICLE}(?:e?s)?|line|route)", text, span[1])
        listed = [name.kind.removesuffix("_id") for name in names if _LIST.fullmatch(text, name.span[1], span[0])]
        is_led, is_place = bool(has_article or is_ridden), cues.kind_said(text, span) == "stop"
        is_remark = text[: span[0]].endswith("(") and not token.isdigit()  # "Portland (P2)"
        if not (bare or has_article) or not _looks_like_code(text, span, is_led=is_led):
            continue
        if token.isdecimal() and _is_count(text, span) and (not listed or cues.before(_RANKING, text, span[1])):
            continue
        if is_place and not (is_led or re.fullmatch(r"\d{1,3}", token)):
            kinds = ["stop", "route", "agency", "trip"]
        elif token.isdigit() or len(token) < 3:
            kinds = (
                [*listed, "route"] + ["trip"] * (is_led or len(token) > 2) + ["stop"] * (len(token) > 3 or is_remark)
            )
        else:
            kinds = ["route"] if token.isalpha() and not token.isupper() else list(EVERY_KIND)
        plural = re.fullmatch(r"(\d+)s", token)  # "how many 22s"
        is_route = (has_article and (is_ridden or not token.isalpha())) or listed == ["route"]
        if entities := find_entities(index, token, kinds) or (plural and find_entities(index, plural[1], kinds)):
            yield Name(token, span, "exact", entities, entities[0].kind)
        elif is_route and re.fullmatch(r"[A-Za-z]?\d{1,4}[A-Za-z]?|[A-Z]", token):
            yield Name(token, span, "unknown", (), "route")


def find_entities(index: FeedIndex, words: str, kinds: Sequence[str], field: str = "") -> tuple[Entity, ...]:
    """Look up an id, a code or a whole name among these kinds of thing, and return the first that has it."""
    gazetteer = index.gazetteer
    if kinds[0] == "route" and not field and (entry := gazetteer.named.get(("route", name_keys(words)))):
        return entry.entities
    values = [(kind, *each) for kind in kinds for each in index.find(words, kind)]
    if words.isdigit() and not field and {"route", "trip"} <= {*kinds}:
        # "Bus 53" and "the 53" give a number that riders see, and an id is one only for a route with no other.
        numbered = index.rows("FROM routes WHERE route_id = ? AND route_short_name NOTNULL", words)
        values = [each for each in values if each[2] not in ("trip_id", "route_id" * bool(numbered))]
    values.sort(key=lambda each: (not each[2].endswith(field), each[2] == "route_id" and "trip" in kinds))
    for kind, table, column, value in values[:1]:
        named = {"stop_name": "stop", "trip_headsign": "headsign"}.get(column, "")
        if entry := gazetteer.named.get((named, name_keys(value))):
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


def _tokens(text: str, rest: str) -> Iterator[tuple[str, Span]]:
    """Yield the words of `rest`, except conjunctions, times, dates, ordinals and numbers with a unit."""
    for found in list(_TOKEN.finditer(rest))[:300]:
        has_unit = re.fullmatch(r"[\d.]+", found[1]) and cues.before(_UNIT, text, found.end())
        is_route = has_unit and cues.after(f"(?<!per ){cues.ROUTE} ", text, found.start())  # "Linie 5 am Montag"
        if is_route or not (has_unit or re.fullmatch(_NO_ID, found[1])):
            yield found[1], found.span(1)


def _may_follow_label(text: str, token: str, span: Span, label: Label) -> bool:
    """Tell an id from the next word of the sentence, as in "which route runs" or "it stops 5 times"."""
    is_route = label.kinds == ("route",)
    if not any(map(str.isdigit, token)):
        is_code = token.isupper() and not text.isupper() and token not in ("I", "NB", "SB", "EB", "WB", "IB", "OB")
        is_allowed = rarity(token.lower()) and (label.field or (is_route and len(token) < 4))
        return label.field in ("", "id", "code") and bool(is_code or is_allowed)
    is_date = cues.before(rf"\d\d?(?: (?:of )?{_MONTH}|[-/.]\d\d?)", text, span[0])
    is_verb = label.is_plural and not cues.ends_phrase(text, span[1])
    return bool(label.field or is_route) or not (is_date or is_verb)


def _looks_like_code(text: str, span: Span, *, is_led: bool) -> bool:
    token = text[slice(*span)]
    if any(map(str.isdigit, token)) or "_" in token:
        return True
    if len(token) > 1:
        is_likely = (token.isupper() and not text.isupper()) or (len(token) < 3 and is_led)
        return rarity(token.lower()) >= (1 if is_likely else 2) and (is_likely or len(token) < 4)
    is_word = token in "aIàyeo" or (token == "A" and not cues.is_capitalised(text, span[0]) and not is_led)
    is_part = cues.after(r"(?:platform|bay|stand|gate|track) |\w+['’]", text, span[0])
    is_led = is_led or bool(cues.after("(?:next|first|last) ", text, span[0]))
    return bool(cues.after("the ", text, span[0])) or (not is_word and not is_part and (token.isupper() or is_led))


def _is_count(text: str, span: Span) -> bool:
    """Tell whether a number counts things, as in "the 5 busiest stops", and is not "the 5 bus"."""
    (start, end), number = span, int(text[slice(*span)][:9])
    if cues.before(rf" (?:{cues.VEHICLE}|line|route)|['’]s", text, end):
        return False
    is_round = number <= 12 or (number <= 100 and number % 5 == 0)
    if cues.before(_PLURAL, text, end):
        is_held = cues.after(r"(?:there|me|list|show|have|has|had|with|makes?|gets?|by|\d (?:and|to)) ", text, start)
        if is_held or (is_round and cues.after("(?:next|first|last|final|coming) ", text, start)):
            return True
    is_which = cues.after("which ", text, start) and cues.before(" (?:stops|stations)", text, end)
    is_likely = cues.after(r"(?:every|about|only|just|all|me the \w+t) |.*[<>] ?", text, start) or is_which
    is_range = cues.before(rf" (?:and|to) \d+{_PLURAL}", text, end) and cues.after("(?:between|from) ", text, start)
    return bool(
        cues.after(_AMOUNT, text, start) or is_range or (is_round and (is_likely or cues.before(_RANKING, text, end)))
    )
