"""The words beside a name that tell which kind of thing it is."""

import re

from gtfsbench.grounding.resolved import Span

VEHICLE = r"(?:bus|train|tram|ferry|subway|metro|coach|streetcar|autob[uú]s|ônibus|tren|trem|zug|bussi|buss)"
ROUTE = r"(?:route|rte?\.?|line|l[ií]nea|ligne|linie|linha|linjan?|linjalla|linje|lijn|ruta|rute|rota)"
STOP = r"(?:stop|station|platform|parada|arr[eê]t|haltestelle|fermata|pysäkki|estaci[oó]n|estação|gare)"
_LABEL = rf"""(?:(?:the|la|le|el|der|dem)\s+|l['’])?(?:{STOP}(?:[ _]?name)?\s+)?(?:(?:named|called)\s+)?["'“‘`]?\Z"""
_TO = r"to|into|towards?|(?:head(?:ed|ing)|bound) for|direction of|reach(?:es|ing)?|hasta|hacia|nach|richtung|vers|para"
_FROM = r"from|leaves?|leaving|departs?|departing|out of|desde|von|ab|depuis|fra"
_AT = r"at|near|nearest|outside|around|via|through|past|serves?|serving|stop in|à|en|em|na|por|sur"
_DESTINATION = re.compile(rf"(?i)(?:\b(?:{_TO})\s+|(?:->|→)\s*){_LABEL}")
_PLACE = re.compile(rf"(?i)(?:\b(?:{_TO}|{_FROM}|{_AT})\s+|(?:->|→|@)\s*){_LABEL}")
_BOUND = re.compile(r"""(?i)["'”’)]*(?:[- ]bound\b| direction\b)""")
_HEADSIGN = re.compile(r"""(?i)(?:headsign(?:ed|s)?|\bsigned|destination sign)(?: (?:of|is|for|=|says))? ["'“‘`]?\Z""")
_ROUTE_BEFORE = re.compile(rf"""(?i)\b{ROUTE}\s+(?:(?:named|called)\s+)?["'“‘]?\Z""")
_ROUTE_AFTER = re.compile(rf"""(?i)["'”’)]*\s+(?:lines?|routes?|service|{VEHICLE}(?:e?s)?)\b(?! {STOP}\b)""")
_PHRASE_END = re.compile(
    r"(?i)\s*(?:[?.,!;]|\Z)|\s+(?:on|at|to|in|by|for|from|and|or|after|before|between|today|tonight|tomorrow|tmrw|this"
    r"|next|now|please|get|have|has|if|when|what|whats|how|with|without|stop|station|vs|versus|than|em|le"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun|week)days?)\b"
)
_CONTEXT = 60  # characters


def before(text: str, start: int) -> str:
    """Return the few words that lead up to a position."""
    return text[max(0, start - _CONTEXT) : start]


def says_destination(text: str, span: Span) -> bool:
    """Tell whether the words stand as in "towards X" or "X-bound"."""
    return bool(_DESTINATION.search(before(text, span[0])) or _BOUND.match(text, span[1]))


def says_place(text: str, span: Span) -> bool:
    """Tell whether the words follow a preposition of place."""
    return bool(_PLACE.search(before(text, span[0])) or _BOUND.match(text, span[1]))


def says_headsign(text: str, span: Span) -> bool:
    """Tell whether the words stand as in "headsign X"."""
    return bool(_HEADSIGN.search(before(text, span[0])))


def says_route(text: str, span: Span) -> bool:
    """Tell whether the words stand as in "route X", "the X line" or "the Red Line"."""
    words, after = before(text, span[0]), _ROUTE_AFTER.match(text, span[1])
    says_line = re.search(r"(?i)\b(?:line|route)\Z", text[span[0] : after.end() if after else span[1]])
    return bool(_ROUTE_BEFORE.search(words) or says_line or (after and re.search(r"""(?i)\bthe ["'“‘(]?\Z""", words)))


def may_be_place(text: str, span: Span) -> bool:
    """Tell whether the words stand where a place could: after a preposition, or first in a terse question."""
    leads = re.search(
        rf"(?i)\b(?:between|and|or|vs|than|for|of|in|is|does|about|by|de|{STOP}) (?:the )?\Z", before(text, span[0])
    )
    follows = re.match(rf"(?i) (?:to|and|vs|{STOP})\b", text[span[1] :])
    return bool(span[0] == 0 or says_place(text, span) or (leads and ends_phrase(text, span[1])) or follows)


def is_capitalised(text: str, start: int) -> bool:
    """Tell whether a word has a capital that neither the start of a sentence nor shouting explains."""
    is_first = re.search(r"(?:\A|[.?!:]\s)[\s¿]*\Z", text[:start][-8:]) and not text[:start].endswith(("St. ", "Mt. "))
    return text[start].isupper() and not is_first and not text.isupper()


def ends_phrase(text: str, end: int) -> bool:
    """Tell whether punctuation follows, or a word that starts another part of the question."""
    return bool(_PHRASE_END.match(text, end))
