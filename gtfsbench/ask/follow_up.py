"""A follow-up that only swaps a date or a name, as the whole question that it stands for.

A small model loses the thread of "and on Saturday?", and the recipe picks its examples by the question's own words.
"""

import re

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.mentions import find_mentions

_SHORT = re.compile(r"(?i)(?:(?:and|but|what about|how about|now),? )+(?:(on|at|for|from|to) )?(.+?)[?. ]*")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NAMED = r"""(?:\b(?i:route|line|stop|station)(?:_id)? )?["']?(?<![\w:-]){}(?![\w:-])["']?"""


def in_full(index: FeedIndex, text: str, previous: str) -> str:
    """`text` itself, unless it is plain what it replaces in the `previous` question."""
    if not (short := _SHORT.fullmatch(text)):
        return text
    preposition, new = short.groups()
    if _DATE.fullmatch(new) and preposition in (None, "on", "for"):
        dates = _DATE.findall(previous)
        return text if len(dates) > 1 else previous.replace(dates[0], new) if dates else on_date(previous, new)
    mentions = find_mentions(index, text)
    if len(mentions) != 1 or not re.fullmatch(_NAMED.format(re.escape(mentions[0].words)), new):
        return text
    lead = f"{preposition} " if preposition in ("from", "to") else ""
    places = [
        found
        for old in find_mentions(index, previous)
        if old.values[0].table == mentions[0].values[0].table
        for found in re.finditer(lead + _NAMED.format(re.escape(old.words)), previous)
    ]
    return previous[: places[0].start()] + lead + new + previous[places[0].end() :] if len(places) == 1 else text


def on_date(question: str, day: object) -> str:
    return re.sub(r"([?.]?)\Z", rf" on {day}\1", question, count=1)
