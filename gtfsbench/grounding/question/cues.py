"""Read the words beside a name that tell which kind of thing it is."""

import re

from gtfsbench.grounding.resolved import Span

VEHICLE = r"(?:bus|train|tram|ferry|subway|metro|coach|streetcar|autob[uú]s|ônibus|tren|trem|zug|bussi|buss)"
ROUTE = r"(?:route|rte?\.?|line|l[ií]nea|ligne|linie|linha|linjan?|linjalla|linje|lijn|ruta|rute|rota)"
STOP = r"(?:stop|station|platform|parada|arr[eê]t|haltestelle|fermata|pysäkki|estaci[oó]n|estação|gare)"
_CALLED = r"""(?:(?:named|called) )?["'“‘`]?"""
_PREPOSITIONS = (
    r"to|into|towards?|(?:headed|heading|bound) for|direction of|reach(?:es|ing)?|hasta|hacia|nach|richtung|vers|para"
    r"|from|leaves?|leaving|departs?|departing|out of|desde|von|ab|depuis|fra"
    r"|at|near|nearest|outside|around|via|through|past|serves?|serving|stops? in|à|en|em|na|por|sur"
)
_PHRASE_END = re.compile(
    r"(?i)\s*(?:[?.,!;:)\0-]|\Z)|\s+(?:on|at|to|in|by|for|from|and|or|after|before|between|today|tonight|tomorrow|tmrw"
    r"|this|next|now|please|get|have|has|if|when|what|whats|how|with|without|stop|station|vs|versus|than|em|le"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun|week)days?)\b"
)


def after(pattern: str, text: str, start: int) -> re.Match[str] | None:
    """Match a pattern against the words that lead up to a position."""
    return re.compile(rf"(?<![a-z])(?:{pattern})\Z", re.IGNORECASE).search(text, max(0, start - 60), start)


def before(pattern: str, text: str, end: int) -> re.Match[str] | None:
    """Match a pattern against the words that follow a position."""
    return re.compile(rf"(?:{pattern})(?!\w)", re.IGNORECASE).match(text, end)


def kind_said(text: str, span: Span) -> str:
    """Return `headsign`, `route` or `stop` for words that stand as in "signed X", "the X line" or "from X"."""
    start, end = span
    if after(rf"(?:headsign(?:ed|s)?|signed|destination sign)(?: (?:of|is|for|=|says))? {_CALLED}", text, start):
        return "headsign"
    is_ridden = after("""the ["'“‘(]?""", text, start) and before(
        rf"""["'”’)]* (?:service|{VEHICLE}(?:e?s)?)""", text, end
    )
    is_line = after("line|route", text, end) or before("""["'”’)]* (?:line|route)""", text, end)
    if after(rf"{ROUTE} {_CALLED}", text, start) or is_line or (is_ridden and not before(rf" \w+ {STOP}", text, end)):
        return "route"
    lead = rf"(?:(?:{_PREPOSITIONS})\s+|(?:->|→|@)\s*)(?:(?:the|la|le|el|der|dem) |l['’])?(?:{STOP}(?:[ _]?name)? )?"
    return "stop" if after(lead + _CALLED, text, start) or before("[- ]bound| direction", text, end) else ""


def is_direction(text: str, span: Span) -> bool:
    """Tell whether words give a direction of travel, as in "towards X" and "X-bound"."""
    leads = after("(?:towards?|(?:headed|heading|bound) for|direction of|richtung|hacia|vers) ", text, span[0])
    return bool(leads or before("[- ]bound| direction", text, span[1]))


def may_be_place(text: str, span: Span) -> bool:
    """Tell whether words stand where a place could: after a weaker preposition, or first in a terse question."""
    leads = after(rf"(?:between|and|or|vs|than|for|of|in|is|does|about|by|de|{STOP}) (?:the )?", text, span[0])
    return bool(((leads or not span[0]) and ends_phrase(text, span[1])) or before(f" (?:to|vs|{STOP})", text, span[1]))


def is_capitalised(text: str, start: int) -> bool:
    """Tell whether a word has a capital that neither the start of a sentence nor shouting explains."""
    is_first = re.search(r"(?:\A|(?<!\b[SM]t)[.?!:]\s)[\s¿]*\Z", text[:start][-8:])
    return text[start].isupper() and not is_first and not text.isupper()


def ends_phrase(text: str, end: int) -> bool:
    """Tell whether punctuation follows, or a word that starts another part of the question."""
    return bool(_PHRASE_END.match(text, end))
