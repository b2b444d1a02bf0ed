"""The stops, routes and other things of a feed that a question seems to name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gtfsbench.grounding.index import FeedIndex, Value

_QUOTED = re.compile(r"""["“]([^"”]{1,200})["”]|(?<!\w)['‘`]([^'’`]{1,200})['’`](?!\w)""")
_WORD = re.compile(r"\S+")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d{1,2}:\d\d(:\d\d)?")
# A word for a kind of thing, just before its id or name, and the start of the columns that it then means.
_KIND = re.compile(
    r"(?i)\b(route|line|bus|tram|stop|station|platform|trip|service|shape|block|zone|agency|fare)s?"
    r"""(?:[_ ](id|code|short[_ ]name|long[_ ]name|name|headsign)s?)?['"’`]?"""
    r"""(?: (?:of|is|as|number|named|called|equal to)| ?=+)? ?['"“‘`#]?\Z"""
)
_SAME_AS = {"line": "route", "bus": "route", "tram": "route", "station": "stop", "platform": "stop"}
_PREPOSITION = re.compile(r"(?i)\b(?:at|from|to|between|and|near|for|on|via|serves?|leaves?) (?:the )?\Z")
_PROPER_NAME = re.compile(r"(?<=[\w,] )[^\W\d_a-z][\w'’-]+(?: (?:[&/-] |of |de |la )?[^\W_a-z][\w'’-]*)*")
_NOT_A_NAME = re.compile(
    r"(?i)(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|january|february|march|april|may|june|july|august"
    r"|september|october|november|december|am|pm|gtfs|ids?|\d+\w{0,2}| )+"
)
_LONGEST_NAME = 10  # words
_LONGEST_QUESTION = 4000
_ALIKE = 0.84


@dataclass(frozen=True)
class Mention:
    words: str
    values: tuple[Value, ...]  # what the words may mean, likeliest first
    exact: bool


def find_mentions(index: FeedIndex, question: str) -> list[Mention]:
    """Longer names win over the words in them, and a bare number is an id only after a word such as "route"."""
    question = question[:_LONGEST_QUESTION]
    quotes = [match.span(match.lastindex or 0) for match in _QUOTED.finditer(question)]
    spans = [*quotes, *sorted(set(_phrases(question)), key=lambda span: (span[0] - span[1], span))]
    known = index.find({question[start:end] for start, end in spans})
    taken: dict[tuple[int, int], Mention | None] = {}

    def is_free(start: int, end: int) -> bool:
        return all(end <= before or after <= start for before, after in taken)

    for start, end in spans:
        words, quoted = question[start:end], (start, end) in quotes
        if is_free(start, end):
            if values := _meant(known.get(words, []), words, question[:start], quoted=quoted):
                taken[start, end] = Mention(words, values, exact=True)
            elif quoted:
                taken[start, end] = _inexact(index, words, question[:start])
    for match in _PROPER_NAME.finditer(question):
        if is_free(*match.span()) and not _NOT_A_NAME.fullmatch(match[0]):
            taken[match.span()] = _inexact(index, match[0], question[: match.start()])
    return list(dict.fromkeys(mention for _, mention in sorted(taken.items()) if mention))


def _phrases(question: str) -> Iterator[tuple[int, int]]:
    """Every run of a few words, with and without the punctuation at its ends."""
    words = list(_WORD.finditer(question))
    for place, first in enumerate(words):
        start = first.end() - len(first[0].lstrip("(\"'“‘#"))
        for last in words[place : place + _LONGEST_NAME]:
            for marks in ("?!,;:", "?!,;:.", "?!,;:.)\"'”’"):
                if (end := last.start() + len(last[0].rstrip(marks))) > start:
                    yield start, end


def _kind(before: str) -> tuple[str, str] | None:
    """For "route_id " it is ("route", "id")."""
    if match := _KIND.search(before[-60:]):
        return _SAME_AS.get(match[1].lower(), match[1].lower()), (match[2] or "").lower().replace(" ", "_")
    return None


def _meant(values: list[Value], words: str, before: str, *, quoted: bool) -> tuple[Value, ...]:
    if not values or (_DATE_OR_TIME.fullmatch(words) and not quoted):
        return ()
    # "a" and "t" are ids only as written, while a name may be typed in lower case.
    values = [value for value in values if value.value == words or quoted or len(words) > 3 or _has_digit(words)]
    if kind := _kind(before):
        of_kind = [value for value in values if value.column.startswith(kind[0])]
        if meant := [value for value in of_kind if value.column.endswith(kind[1])] or of_kind:
            return tuple(meant)
    if quoted:
        return tuple(values)
    if words.replace(".", "").isdigit() or _NOT_A_NAME.fullmatch(words):
        return ()
    if _has_digit(words):
        return tuple(values)
    stands_out = " " in words or (bool(before) and not words.islower()) or _PREPOSITION.search(before[-20:])
    return tuple(value for value in values if stands_out and not value.column.endswith(("_id", "_code")))


def _has_digit(words: str) -> bool:
    return any(map(str.isdigit, words))


def _inexact(index: FeedIndex, words: str, before: str) -> Mention | None:
    """Names only: an id that is nearly right is another id."""
    kind = _kind(before)
    if words in index.holders or words.removesuffix(".txt") in index.tables or (kind and kind[1] in ("id", "code")):
        return None
    scored = []
    if not kind or kind[0] == "stop":
        places = index.rows("SELECT score, place_name FROM find_stop(?)", words)
        scored += [(score, Value("stops", "stop_name", name)) for score, name in places if name]
    if not kind or kind[0] == "route":
        routes = index.rows("SELECT score, route_long_name FROM find_route(?)", words)
        scored += [(score, Value("routes", "route_long_name", name)) for score, name in routes if name]
    best = max((score for score, _ in scored), default=0)
    # A score from 0.9 up means that the name has every one of the words, and none of those is likelier than another.
    bar = 0.9 if best >= 0.9 else max(best - 0.01, _ALIKE)
    values = tuple(dict.fromkeys(value for score, value in sorted(scored, key=lambda s: -s[0]) if score >= bar))
    return Mention(words, values, exact=False) if values else None
