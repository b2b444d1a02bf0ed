"""Follow-up questions.

A small model loses the thread of "and on Saturday?", and examples are chosen by a question's own words. So a
follow-up that only swaps a date, a time or a name becomes the whole question that it stands for.
"""

import re

from gtfsbench.grounding.resolved import Dates, Name, Resolved, Span, Times

_OPENING = r"(?:(?:and|but|what about|how about|now|same),? )+"
_FILLER = re.compile(
    rf"(?i){_OPENING}(?:(?:on|at|for|from|to|the|route|line|stop|station)(?:_id)? )*[\"']?\0[\"']?[?. ]*"
)
_LEANS_BACK = re.compile(r"(?i)^(?:and|but|now|only|what about|how about)\b|\b(?:the same|those|these|them)\b")


def leans_back(text: str) -> bool:
    """Whether the words refer to an earlier question."""
    return bool(_LEANS_BACK.search(text))


def in_full(short: Resolved, previous: Resolved) -> str | None:
    """The `previous` question with the one thing swapped that `short` gives, if it is plain which that replaces."""
    given: list[Name | Dates | Times] = [*short.names, *short.dates, *short.times]
    if len({each.span for each in given}) != 1 or not _FILLER.fullmatch(_swapped(short.text, given[0].span, "\0")):
        return None
    new, text = given[0], previous.text
    if isinstance(new, Dates):
        old = [each for each in previous.dates if each.words]
        words = f"a typical {new.words}" if new.kind == "weekday" and old and old[0].kind == "typical" else new.words
        words = words if new.kind == "relative" or new.kind == "period" else f"on {words}"
        if not old:
            return with_ending(text, words)
        start, end = old[0].span
        start -= 3 * text[:start].lower().endswith("on ")
        return _swapped(text, (start, end), words) if len({each.span for each in old}) == 1 else None
    if isinstance(new, Times):
        spans = [each.span for each in previous.times if each.kind == new.kind]
        return _swapped(text, spans[0], new.words) if len(spans) == 1 else None
    names = [name for name in previous.named(new.kind) if new.role not in ("from", "to") or name.role == new.role]
    if len(names) != 1:
        return None
    return _swapped(text, labelled(text, names[0].span), short.text[slice(*labelled(short.text, new.span))])


def with_ending(question: str, words: str) -> str:
    """The question with words added before its question mark."""
    return re.sub(r"[?.]?\Z", lambda end: f" {words}{end[0]}", question, count=1)


def labelled(text: str, span: Span) -> Span:
    """A name's span, with its quotes and the word that says what it is, as in: route "7"."""
    label = re.search(r"""(?i)(?:\b(?:the|route|line|stop|station)(?:_id)? )?["'“‘]?\Z""", text[: span[0]])
    return label.start() if label else span[0], span[1] + (text[span[1] : span[1] + 1] in tuple("\"'”’"))


def _swapped(text: str, span: Span, words: str) -> str:
    return text[: span[0]] + words + text[span[1] :]
