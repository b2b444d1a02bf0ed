"""Turn a follow-up such as "and on Saturday?" into the whole question that it stands for."""

import re

from gtfsbench.grounding.resolved import Resolved, Span, blanked

_LEAD = r"(?:\b(?:on|at|for|from|to|towards?|in|after|before|by|between) )?(?:\b(?:an?|the) )?"
_LABEL = r"(?:\b(?:route|line|stop|station)(?:_id)? )?\Z"
_FRAGMENT = re.compile(r"(?i)(?:(?:and|but|what about|how about|now|only|same),? )+[\0 ,]+[?. ]*")
_REFERS_BACK = re.compile(r"(?i)^(?:and|but|what about|how about)\b|^\W*(?:\w+ ){0,3}(?:those|these|them)\b")


def refers_to_earlier_question(text: str) -> bool:
    """Tell whether a question opens as "and the last one?" or "which of those…" does."""
    return bool(_REFERS_BACK.search(text))


def expand_follow_up(short: Resolved, previous: Resolved) -> str | None:
    """Return the `previous` question with the names, dates and times of `short` swapped in or added.

    Return None if `short` has other words too, or if it is not plain what they replace.
    """
    given, old = _phrases(short), _phrases(previous)
    if not given or not _FRAGMENT.fullmatch(blanked(short.text, given)):
        return None
    swaps, added = {}, []
    for span, (kind, lead) in given.items():
        words = short.text[slice(*span)]
        rivals = [each for each in old if old[each][0] == kind]
        same = [each for each in rivals if old[each][1] == lead]
        if len(same) == 1 or (len(rivals) == 1 and (kind == "date" or not lead)):
            [place] = same or rivals
            swaps[place] = words if lead or kind == "date" else f"{old[place][1]} {words}".strip()
        elif (lead and not same) or not rivals:
            added.append(words)
        else:
            return None
    return with_ending(swapped(previous.text, swaps), " ".join(added))


def _phrases(resolved: Resolved) -> dict[Span, tuple[str, str]]:
    """Return the span of each thing named, with the words that lead up to it, and its kind and preposition."""
    found = {each.span: "time" for each in resolved.times if not each.from_now}
    found |= {each.span: "date" for each in resolved.dates if each.words} | {n.span: n.kind for n in resolved.names}
    phrases = {}
    for span, kind in sorted(found.items()):
        lead = re.findall(rf"(?i){_LEAD}{_LABEL}", resolved.text[: span[0]])[0]
        preposition = re.sub(r"(?i)\b(?:an?|the|route|line|stop|station)\b.*", "", lead).strip().lower()
        phrases[span[0] - len(lead), span[1]] = (kind, preposition)
    return phrases


def swapped(text: str, swaps: dict[Span, str]) -> str:
    """Return the text with other words in place of each span."""
    for (start, end), words in sorted(swaps.items(), reverse=True):
        text = text[:start] + words + text[end:]
    return text


def with_ending(question: str, words: str) -> str:
    """Return the question with words added before its question mark."""
    return re.sub(r"[?.]?\Z", lambda end: f" {words}".rstrip() + end[0], question, count=1)
