"""Follow-up questions.

A small model loses the thread of "and on Saturday?", and examples are chosen by a question's own words. So a
follow-up that only swaps a date, a time or a name becomes the whole question that it stands for.
"""

import re

from gtfsbench.grounding.resolved import Dates, Name, Resolved, Span, Times

_OPENING = r"(?:(?:and|but|what about|how about|now|same),? )+"
_FILLER = re.compile(
    rf"(?i){_OPENING}(?:(?:on|at|for|from|to|in|an?|after|before|by|between|the|route|line|stop|station) )*\0[?. ]*"
)
_REFERS_BACK = re.compile(r"(?i)^(?:and|but|now|only|what about|how about)\b|\b(?:the same|those|these|them)\b")


def refers_to_earlier_question(text: str) -> bool:
    """Whether the words refer to an earlier question."""
    return bool(_REFERS_BACK.search(text))


def expand_follow_up(short: Resolved, previous: Resolved) -> str | None:
    """The `previous` question with the one thing swapped that `short` gives, if it is plain which that replaces."""
    given: list[Name | Dates | Times] = [*short.names, *(each for each in short.dates if each.words), *short.times]
    if len({each.span for each in given}) != 1 or not _FILLER.fullmatch(_swapped(short.text, given[0].span, "\0")):
        return None
    new, text = given[0], previous.text
    if isinstance(new, Dates):
        old = [each for each in previous.dates if each.words]
        words = f"typical {new.words}" if new.kind == "weekday" and old and old[0].kind == "typical" else new.words
        words = f"a {words}" if words.startswith("typical") or short.text[: new.span[0]].endswith(" a ") else words
        words = words if new.kind in ("relative", "period") else f"on {words}"
        if not old:
            return with_ending(text, words)
        start, end = old[0].span
        start -= len(re.findall(r"(?i)(?:\bon )?(?:\ban? )?\Z", text[:start])[0])
        return _swapped(text, (start, end), words) if len({each.span for each in old}) == 1 else None
    if isinstance(new, Times):
        lead = _word_before(short.text, new.span)
        spans = [
            each.span for each in previous.times if each.kind == new.kind and _word_before(text, each.span) == lead
        ]
        return _swapped(text, spans[0], new.words) if len(spans) == 1 else None
    lead = _word_before(short.text, labelled(short.text, new.span))
    names = [
        name
        for name in previous.named(new.kind)
        if lead not in ("from", "to") or _word_before(text, labelled(text, name.span)) == lead
    ]
    if len(names) != 1:
        return None
    return _swapped(text, labelled(text, names[0].span), short.text[slice(*labelled(short.text, new.span))])


def with_ending(question: str, words: str) -> str:
    """The question with words added before its question mark."""
    return re.sub(r"[?.]?\Z", lambda end: f" {words}{end[0]}", question, count=1)


def labelled(text: str, span: Span) -> Span:
    """A name's span, with the word that says what it is, as in: route "7"."""
    label = re.search(r"""(?i)(?:\b(?:the|route|line|stop|station)(?:_id)? )?\Z""", text[: span[0]])
    return label.start() if label else span[0], span[1]


def _word_before(text: str, span: Span) -> str:
    return "".join(text[: span[0]].lower().split()[-1:])


def _swapped(text: str, span: Span, words: str) -> str:
    return text[: span[0]] + words + text[span[1] :]
