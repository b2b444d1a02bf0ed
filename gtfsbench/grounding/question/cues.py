"""What the words around a name say about it."""

import re

from gtfsbench.grounding.resolved import Role, Span

VEHICLE = r"(?:bus|train|tram|ferry|subway|metro|coach|streetcar)"
NEGATION = re.compile(
    r"(?i)\b(?:no|not|none|never|nothing|without|except\w*|exclud\w+|other|another|else|besides|apart|aside|avoid\w*"
    r"|skip\w*|miss\w*|lack\w*|only|(?:do|does|are|is) (?:all|every)|but|instead|rest)\b"
    r"|\b(?:do|does|is|are|ca|wo|has|have)n['’]?t\b"
)
_LABEL = r"""(?:the\s+)?(?:(?:stop|station|place)(?:[ _]?(?:id|name|code))?\s+)?(?:(?:named|called)\s+)?["'“‘`]?\Z"""
_LEADS: dict[Role, str] = {
    "towards": r"\b(?:towards?|(?:head(?:ed|ing)|bound|signed) (?:for|to)|direction of|headsign|destination)\s+",
    "from": r"\b(?:from|leaves?|leaving|departs?|departing|out of|(?:get on|board|start\w*) at|desde|von)\s+",
    "to": r"\b(?:to|into|reach(?:es|ing)?|(?:get off|arriv\w+|to be) (?:at|in)|hasta|nach)\s+|(?:->|→)\s*",
    "via": r"\b(?:via|through)\s+",
    "at": r"\b(?:at|near|by|outside|around|serves?|serving)\s+|@\s*",
}
_ROLES = {role: re.compile(rf"(?i)(?:{words}){_LABEL}") for role, words in _LEADS.items()}
_TOWARDS_AFTER = re.compile(r"""(?i)["'”’)]*(?:[- ]bound\b| on the (?:front|sign)\b| direction\b)""")
_ROUTE_BEFORE = re.compile(r"""(?i)\b(?:route|line)\s+(?:(?:named|called)\s+)?["'“‘]?\Z""")
_ROUTE_AFTER = re.compile(rf"""(?i)["'”’)]*\s+(?:line|route|service|{VEHICLE})\b""")
_CONTEXT = 60  # characters


def before(text: str, start: int) -> str:
    """The few words that lead up to a position."""
    return text[max(0, start - _CONTEXT) : start]


def role(text: str, span: Span) -> Role:
    """The part that a place plays, as the words beside it tell."""
    if _TOWARDS_AFTER.match(text, span[1]):
        return "towards"
    return next((name for name, words in _ROLES.items() if words.search(before(text, span[0]))), "")


def says_route(text: str, span: Span) -> bool:
    """Whether it stands as in "route X", "the X line" or "the Red Line"."""
    words = before(text, span[0])
    ends_so = _ROUTE_AFTER.match(text, span[1]) or re.search(r"(?i)\b(?:line|route)\Z", text[span[0] : span[1]])
    return bool(_ROUTE_BEFORE.search(words) or (re.search(r"""(?i)\bthe ["'“‘(]?\Z""", words) and ends_so))


def may_be_place(text: str, span: Span) -> bool:
    """Whether it stands where a place would: after a preposition, or first in a terse question."""
    leads = re.search(r"(?i)\b(?:between|and|for|of|is|does|about|stop|station) (?:the )?\Z", before(text, span[0]))
    return bool(span[0] == 0 or role(text, span) or (leads and ends_phrase(text, span[1])) or _to_follows(text, span))


def _to_follows(text: str, span: Span) -> bool:
    return text[span[1] :].lower().startswith((" to ", " and "))


def starts_sentence(text: str, start: int) -> bool:
    """Whether a capital letter here says nothing."""
    return bool(re.search(r"(?:\A|[.?!:]\s)\s*\Z", text[:start][-8:])) and not text[:start].endswith(("St. ", "Mt. "))


def ends_phrase(text: str, end: int) -> bool:
    """Whether what follows is punctuation, or a word that starts another part of the question."""
    following = (
        r"on|at|to|in|by|for|from|and|or|after|before|between|today|tonight|tomorrow|tmrw|this|next|now|please|get"
        r"|have|has|if|when|what|whats|how|with|without|stop|station"
    )
    return bool(re.match(rf"(?i)\s*(?:[?.,!;]|\Z)|\s+(?:{following})\b", text[end:]))
