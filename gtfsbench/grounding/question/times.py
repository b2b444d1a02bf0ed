"""The times, windows and directions of travel that a question gives."""

import re
from dataclasses import replace
from datetime import datetime

from gtfsbench.grounding.question.words import NUMBERS, read_number
from gtfsbench.grounding.resolved import Direction, TimeKind, Times

HOUR = 3600
DAY = 24 * HOUR
SMALL_HOURS = 5 * HOUR  # until then, a time belongs to the night before
_HALF = r"(?:\s?[ap]\.?m\b\.?)"
_WORD = "|".join(NUMBERS)
_FRACTIONS = {"half past": 30, "quarter past": 15, "quarter after": 15, "quarter to": -15}
_PLAIN = (
    rf"\d\d?(?::\d\d){{1,2}}{_HALF}?|\d\d?(?:\.\d\d)?{_HALF}|\d\d?h\d\d|noon|midday|midnight"
    rf"|(?:a\s)?(?:{'|'.join(_FRACTIONS).replace(' ', '[ ]')})\s(?:\d\d?|{_WORD}){_HALF}?"
    rf"|(?:{_WORD}){_HALF}|(?:\d\d?|{_WORD})\s?o['’]?clock"
)
_CLOCK = rf"(?:(?:{_PLAIN}|\d\d?)(?:\s?-?ish)?)"
# A bare number is a time only where no unit or noun follows it.
_ENDS = (
    r"(?=\s*(?:[?,!;)\0]|\.(?!\d)|$)|\s+(?:on|in|at|from|to|and|or|today|tonight|tomorrow|tmrw|this|next|please|what|when"
    r"|how|uhr|\w+days?)\b)"
)
_TIME = re.compile(
    rf"""(?<![\w:./-])(?:
        (?:(?P<opening>between|from)\s+)?(?P<start>{_CLOCK})
        (?:\s*[-–]\s*|\s+(?:to|until|till|til|through|(?(opening)and|(?!)))\s+)(?P<end>(?:{_PLAIN})(?:\s?-?ish)?|{_CLOCK}{_ENDS})
      | (?:(?P<word>(?:at\s+or\s+)?(?:after|before)|(?:no\s+)?(?:later|earlier)\s+than|past|from|since|by|until|till
            |at|around|about|for|um|a\s+las|à)\s+(?:(?:about|around)\s+)?)?
        (?P<one>(?:{_PLAIN})(?:\s?-?ish)?|\d\d?\s?-?ish|(?(word)\d\d?{_ENDS}|(?!)))
    )(?![\w:]|\.\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_KINDS: dict[str, TimeKind] = {
    **dict.fromkeys(("after", "at or after", "later than", "no earlier than", "past", "from", "since"), "after"),
    **dict.fromkeys(("before", "at or before", "earlier than", "no later than", "by", "until", "till"), "before"),
}
_PARTS_OF_DAY = {
    r"(?:morning|am) (?:peak|rush(?: hour)?)": (7, 9),
    r"(?:evening|afternoon|pm) (?:peak|rush(?: hour)?)": (16, 19),
    r"mornings?": (5, 12),
    r"afternoons?": (12, 18),
    r"evenings?|tonight|tonite": (18, 28),
    r"(?:at|last|\w+day|tomorrow) night": (21, 28),
}
_NOW = re.compile(
    r"(?i)\b(?:(?<!^)now|at the moment|currently|soonest|asap|just missed"
    r"|(?:next|upcoming)(?! (?:to|stops?|station|door|call|service date|date|day|week|month|year|time it)\b))\b"
)
_FROM_NOW = re.compile(
    rf"(?i)\b(?:(?P<window>(?:in|within|over|for|during) the next|within the)|in(?= \S+ \S+ from now\b))"
    rf" (?:(?P<count>\d{{1,3}}|half(?: an)?|an|{_WORD}) ?)?(?P<unit>minute|min|hour|hr)s?\b(?: from now)?"
)
_ARRIVING = re.compile(r"(?i)\b(?:arriv\w+|get (?:there|to|in)\w*|be (?:at|in|there)|reach)\b")
_DIRECTION = re.compile(
    r"""(?i)\bdirection(?:[_ ]id)?['"`]?(?: (?:of|is|equal to)| ?=+)? ?['"]?(?P<id>[01])\b(?! (?:and|or) [01])"""
    r"|\b(?P<way>north|south|east|west|in|out)-?bound\b"
    r"|\b(?:going|heading|headed|travell?ing) (?P<heading>north|south|east|west|uptown|downtown)\b"
)


def find_times(text: str, whole: str) -> list[Times]:
    """The times of `text`, in which names and dates are blanked out. `whole` is the question as it was written."""
    late = bool(re.search(r"(?i)\b(?:tonight|tonite|evening|afternoon|night)\b", whole))
    early = bool(re.search(r"(?i)\bmorning\b", whole))
    night = bool(
        re.search(r"(?i)\b(?:tonight|tonite|(?:last|\w+day|tomorrow|mon|tue|wed|thu|fri|sat|sun) night)\b", whole)
    )
    half = "p" if late and not early else "a" if early and not late else ""
    times = []
    for found in _TIME.finditer(text):
        if each := _window(found, half) if found["start"] else _moment(found, half, whole):
            times.append(_after_midnight(each) if night else each)
    if not times:
        for pattern, (start, end) in _PARTS_OF_DAY.items():
            for found in re.finditer(rf"(?i)\b(?:{pattern})\b", whole):
                if not times and (text[found.end() - 1] != "\0" or found[0].lower().startswith("toni") or _this(found)):
                    times.append(Times(found[0], found.span(), "between", start * HOUR, end * HOUR, vague=True))
    return times


def _after_midnight(times: Times) -> Times:
    """Put "1am tonight" and "12:30 on Friday night" past 24:00, as that day's timetable does."""
    first = times.ends[0]
    is_said_pm = re.search(r"(?i)p\.?m|noon|midday|\b1[3-9]", times.words)
    shift = DAY if first < SMALL_HOURS else 12 * HOUR if 0 <= first - 12 * HOUR < 4 * HOUR and not is_said_pm else 0
    start, end = (each if each is None else each + shift for each in (times.start, times.end))
    return replace(times, start=start, end=end)


def _this(found: re.Match[str]) -> bool:
    return found.string[: found.start()].lower().endswith("this ")


def find_now(text: str, now: datetime) -> Times | None:
    """Words such as "now", "the next bus" and "in the next hour", which count from the present moment."""
    start = now.hour * HOUR + now.minute * 60 + now.second
    if found := _FROM_NOW.search(text):
        count = 0.5 if (found["count"] or "").lower().startswith("half") else read_number(found["count"] or "a")
        end = start + round(count * (60 if found["unit"].lower().startswith("min") else HOUR))
        if found["window"]:
            return Times(found[0], found.span(), "between", start, end, from_now=True)
        return Times(found[0], found.span(), "at", end, None, from_now=True)
    found = _NOW.search(text)
    return found and Times(found[0], found.span(), "now", start, None, from_now=True)


def find_directions(text: str) -> list[Direction]:
    """The directions of a text. Where it gives both ways, it limits nothing."""
    found = [Direction(m[0], m.span(), int(m["id"]) if m["id"] else None) for m in _DIRECTION.finditer(text)]
    return found if len({each.words.lower() for each in found}) == 1 else []


def _moment(found: re.Match[str], half: str, whole: str) -> Times | None:
    word = " ".join((found["word"] or "at").lower().split())
    seconds, doubtful = _seconds(found["one"], half)
    if seconds is None or (found["one"].isdigit() and word in ("for", "from", "about") and not half):
        return None
    kind = _KINDS.get(word, "at")
    seconds = DAY if seconds == 0 and found["one"].lower() == "midnight" else seconds
    vague = bool(re.search(r"(?i)ish|around|about", found[0]))
    arriving = word == "by" or (kind == "before" and bool(_ARRIVING.search(whole)))
    start, end = (None, seconds) if kind == "before" else (seconds, None)
    return Times(found[0], found.span(), kind, start, end, vague, doubtful, arriving)


def _window(found: re.Match[str], half: str) -> Times | None:
    if found["start"].isdigit() and found["end"].isdigit() and not found["opening"]:
        return None
    end, doubtful = _seconds(found["end"], half)
    start, open_half = _seconds(found["start"], "")
    if start is None or end is None:
        return None
    # In "4 to 6pm" the start is in the afternoon too, and in "9 to 5" the end is.
    if open_half and not doubtful and start + 12 * HOUR < end:
        start += 12 * HOUR
    if end <= start:
        end += 12 * HOUR if doubtful and end + 12 * HOUR > start else DAY
    vague = "ish" in found[0].lower()
    return Times(found[0], found.span(), "between", start, end, vague, doubtful and open_half and end <= 12 * HOUR)


def _seconds(words: str, half: str) -> tuple[int | None, bool]:
    """The seconds since midnight, and whether it may as well be twelve hours later."""
    words = words.lower()
    if words.startswith(("noon", "mid")):
        return (0 if words.startswith("midnight") else 12 * HOUR), False
    fraction = sum(minutes for phrase, minutes in _FRACTIONS.items() if phrase in words)
    words = re.sub(rf"\b(?:{_WORD})", lambda found: str(read_number(found[0])), words)
    hours, minutes, seconds = [*map(int, re.findall(r"\d+", words)), 0, 0][:3]
    said = re.search(r"([ap])\.?m", words)
    if minutes > 59 or seconds > 59 or hours > (12 if said else 47 if ":" in words else 24):
        return None, False
    # Written as 07:30 or 10:30, a time is on the 24-hour clock.
    is_open = not said and 0 < hours < 12 and not re.match(r"0|\d\d[:h]|\d+:\d\d:", words)
    if said or (is_open and half):
        hours = hours % 12 + 12 * ((said[1] if said else half) == "p")
    total = hours * HOUR + (minutes + fraction) * 60 + seconds
    return total + DAY * (total < 0), is_open and not half


def clock(seconds: int) -> str:
    """90600 as `25:10:00`."""
    return f"{seconds // HOUR:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
