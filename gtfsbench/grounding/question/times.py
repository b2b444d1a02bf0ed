"""Find the clock times and windows of time in a question."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gtfsbench.grounding.question import cues
from gtfsbench.grounding.question.words import NUMBERS, read_number
from gtfsbench.grounding.resolved import Times

HOUR = 3600
DAY = 24 * HOUR
SMALL_HOURS = 5 * HOUR  # until then, a time belongs to the night before
_WORD = "|".join(NUMBERS)
_FRACTIONS = {"half past": 30, "half": 30, "quarter past": 15, "quarter after": 15, "quarter to": -15}
_MINUTES = {"fifteen": 15, "thirty": 30, "forty five": 45, "forty-five": 45, "半": 30}
_AM = r"a\.m\.?|am|in the morning|du matin|de la mañana|da manhã|morgens|früh"
_PM = r"p\.m\.?|pm|in the (?:afternoon|evening)|at night|du soir|de la (?:tarde|noche)|da (?:tarde|noite)|abends"
_CLOCK = re.compile(
    rf"""(?ix)(?<![a-z\d_:/])(?<!\d[.,])(?:
        (?P<named>(?:12\s?)?(?:noon|midday|midnight|midi|minuit|mediodía|medianoche|meio-dia|meia-noite|mitternacht))
      | (?:(?P<asian>午前|午後|오전|오후|上午|下午|晚上)\s?
          | (?:a\s)?(?P<fraction>{"|".join(_FRACTIONS).replace(" ", "[ ]")})\s)?
        (?P<hours>\d\d?|{_WORD})
        (?:(?P<mark>[:.h]|[時시点]\s?|)(?P<minutes>\d\d)(?::(?P<seconds>\d\d))?[分분]?
          | \s?(?P<spoken>{"|".join(_MINUTES).replace(" ", "[ ]")}))?
        (?P<unit>\s?(?:o['’]?\s?clock|uhr|h|heures|[時시点](?!間)半?))?
        (?:(?!(?<=uhr)\sam)\s?(?:(?P<am>{_AM.replace(" ", "[ ]")}|(?<=\d)a)
          | (?P<pm>{_PM.replace(" ", "[ ]")}|(?<=\d)p)))?
    )(?P<ish>\s?-?ish)?(?![a-zà-ÿ\d_/]|[:.,]\d)"""
)
# A number with no sign of a clock is a time only after one of these words, and only if no noun follows it.
_LEADS = (
    r"(?:after|before|(?:later|earlier) than|past|since|by|until|till?|at|around|between|from"
    r"|um|ab|vor|nach|gegen|zwischen|las|[àa]s|das|alle|dalle|klo|kello|kl\.?)(?: about| around)? |.*@ ?"
)
_NO_NOUN = re.compile(
    r"(?i)\s*(?:[?,!;).\0]|$|[-–]\s*\d)|\s+(?:on|in|at|from|to|and|or(?! more| less| fewer)|but|for|of the|until|till?"
    r"|this|please|what|when|how|which|is|are|does|do|if|so|hrs|hours(?! of)|towards?|heading|going|\w+bound|jälkeen"
    r"|y|e|und|bis|ja|og)\b"
)
_RANGE = re.compile(r"(?i)\s*(?:[-–—~〜]|to|until|till?|through|thru|(?:and|but) before|bis|[àa]s?|a las|から)\s*")
_AND = re.compile(r"(?i) (?:and|&|et|y|e|und|ja|og)(?: las| as| le)? ")
_BETWEEN = r"(?:between|btw|btwn|entre|zwischen|tra|mellom|välillä)(?: \w{2,5})? "
_PARTS_OF_DAY = {
    r"(?:morning|a\.?m\.?)[ -](?:peak|rush|commute)(?: hours?| period)?": (7, 9),
    r"(?:evening|afternoon|p\.?m\.?)[ -](?:peak|rush|commute)(?: hours?| period)?": (16, 19),
    r"mid-?day|middle of the day": (9, 15),
    r"(?<!good )mornings?|matin|(?<=la )mañana|manhã|morgens|vormittags?": (5, 12),
    r"(?<!good )afternoons?|après-midi|(?<=la |da |ta )tarde|nachmittags?": (12, 18),
    r"(?<!good )evenings?|tonight|tonite|soir|abends?": (18, 28),
    r"(?:(?<=at )|(?<=day )|(?<=last )|(?<=ow )|(?<=late ))nights?(?! (?:bus|route|service|line|train))": (21, 28),
}
_NOW = re.compile(
    r"(?i)\b(?:(?:right )?(?<!^)now|at the moment|soonest|asap|just missed|ahora|maintenant|jetzt|agora"
    r"|(?:next|upcoming|nxt|pr[oó]xim[oa]s?|prochaine?s?|nächste[rn]?|prossimo|seuraava|neste)"
    r"(?! (?:to|stops?|station|door|call|service date|date|day|week|month|year|time it|parada|arrêt|haltestelle)\b))\b"
    r"|次の|다음"
)
_FROM_NOW = re.compile(
    rf"(?i)\b(?:(?P<window>(?<=the )(?:next|coming)|(?<=within )the(?= h))|in(?= \S+ \S+ from now\b))"
    rf" (?:(?P<count>\d{{1,3}}|half(?: an)?|an|{_WORD})[ -]?)?(?P<unit>minute|min|hour|hr)s?\b(?: from now)?"
)


def find_times(text: str, whole: str) -> list[Times]:
    """Find the times of `text`, in which names and dates are blanked out. `whole` is the question as it was written."""
    late = re.search(r"(?i)\b(?:tonight|tonite|evening|afternoon|night|soir|noche|noite|abend)s?\b", whole)
    early = re.search(r"(?i)\b(?:morning|matin)s?\b", whole)
    half = "pm" if late and not early else "am" if early and not late else ""
    clocks = [found for found in _CLOCK.finditer(text) if _read_clock(found, "")]
    times = []
    while clocks:
        found = clocks.pop(0)
        if clocks and _is_window(found, clocks[0]):
            times.append(_window(found, clocks.pop(0), half))
        elif _is_time(found):
            times.append(_moment(found, half))
    if re.search(r"(?i)\b(?:tonight|tonite|(?:last|\w+day|tomorrow|mon|tue|wed|thu|fri|sat|sun) night)\b", whole):
        times = [_after_midnight(each) for each in times]
    return times or sorted(_parts_of_day(text, whole), key=lambda each: each.span)


def find_now(text: str, now: datetime) -> Times | None:
    """Find words such as "now", "the next bus" and "in the next hour", which count from the present moment."""
    start = now.hour * HOUR + now.minute * 60 + now.second
    if found := _FROM_NOW.search(text):
        count = 0.5 if (found["count"] or "").lower().startswith("half") else read_number(found["count"] or "a")
        end = start + round(count * (60 if found["unit"].lower().startswith("min") else HOUR))
        if found["window"]:
            return Times(found[0], found.span(), "between", start, end, from_now=True)
        return Times(found[0], found.span(), "at", end, from_now=True)
    found = _NOW.search(text)
    return found and Times(found[0], found.span(), "now", start, from_now=True)


def _is_plainly_time(found: re.Match[str]) -> bool:
    text, start = found.string, found.start()
    # On its own, "midday" is a period, and "the 5A" and "the 16 in the morning" are routes.
    if re.fullmatch(r"(?i)midday|\d+[ap]|\d+ in the \w+", found[0]):
        return bool(cues.after(_LEADS, text, start))
    is_written_so = found["mark"] not in (None, "", ".") or (found["mark"] == "" and found[0].startswith("0"))
    is_marked = any(found[group] for group in ("named", "fraction", "am", "pm", "ish"))
    is_duration = cues.after("(?:than|over|under|within|every|least) ", text, start)
    return is_marked or is_written_so or bool(found["unit"] and not is_duration)


def _could_be_time(found: re.Match[str]) -> bool:
    is_duration = not found["minutes"] and cues.before(" (?:hours|hrs|of)", found.string, found.end())
    is_number = re.fullmatch(r"[1-9]\d\d", found[0])  # "between 110 and 111"
    is_marked = _is_plainly_time(found) or found["am"] or found["pm"]
    return bool(is_marked or (_NO_NOUN.match(found.string, found.end()) and not (is_duration or is_number)))


def _is_time(found: re.Match[str]) -> bool:
    may_be_route = not found["minutes"] and cues.after("(?:from|between) ", found.string, found.start())
    is_led = cues.after(_LEADS, found.string, found.start()) and not may_be_route
    return _is_plainly_time(found) or bool(is_led and _could_be_time(found))


def _is_window(first: re.Match[str], second: re.Match[str]) -> bool:
    text, start, gap = first.string, first.start(), first.string[first.end() : second.start()]
    is_joined = _RANGE.fullmatch(gap) or (_AND.fullmatch(gap) and cues.after(_BETWEEN, text, start))
    is_route = re.fullmatch(r"[1-9]\d\d", first[0]) or cues.after("(?:the|el|le|o) ", text, start)
    is_marked = _is_plainly_time(first) or _is_plainly_time(second) or cues.after(_LEADS, text, start)
    return bool(is_joined and is_marked and _could_be_time(second) and (_is_plainly_time(first) or not is_route))


def _read_clock(found: re.Match[str], half: str) -> tuple[int, bool] | None:
    """Return the seconds since midnight, and whether the time may as well be twelve hours later."""
    if named := found["named"]:
        return (0 if re.search(r"(?i)n[io]g?[hct]|nuit|nacht", named) else 12 * HOUR), False
    hours, seconds = read_number(found["hours"]), int(found["seconds"] or 0)
    minutes = int(found["minutes"] or _MINUTES.get((found["spoken"] or (found["unit"] or "")[-1:]).lower(), 0))
    said = "pm" if found["pm"] or found["asian"] in ("午後", "오후", "下午", "晚上") else "am" if found["am"] else ""
    if minutes > 59 or seconds > 59 or hours > (47 if found["mark"] == ":" else 24):
        return None
    is_24_hour = re.match(r"(?i)0|\d\d:?\d\d|\d:\d\d:|[\d.:]+\s?(?:h|uhr|[時시点])", found[0])
    is_open = not said and 0 < hours < 12 and not (is_24_hour and not (half == "pm" and found[0][0] == "1"))
    if hours <= 12 and (said or (is_open and half)):
        hours = hours % 12 + 12 * ((said or half) == "pm")
    total = hours * HOUR + (minutes + _FRACTIONS.get((found["fraction"] or "").lower(), 0)) * 60 + seconds
    return total % DAY if total < 0 else total, is_open and not half


def _is_likelier_pm(found: re.Match[str], seconds: int) -> bool:
    """People who say "at 5", "at 3:30" or "after 6" mean the afternoon, and "at 7" is taken as the morning."""
    is_late = cues.after("(?:after|until|till) ", found.string, found.start())
    return seconds < (5 if found["mark"] == ":" else 7 if is_late else 6) * HOUR


def _moment(found: re.Match[str], half: str) -> Times:
    seconds, is_open = _read_clock(found, half) or (0, False)
    seconds += 12 * HOUR * (is_open and _is_likelier_pm(found, seconds))
    if seconds == 0 and (found["named"] or found["am"]):
        seconds = DAY  # "before midnight" and "after midnight" are both about the end of the day
    return Times(found[0], found.span(), "at", seconds, None, (found.span(),), bool(found["ish"]), is_open)


def _window(first: re.Match[str], second: re.Match[str], half: str) -> Times:
    start, start_is_open = _read_clock(first, "") or (0, False)
    end, end_is_open = _read_clock(second, half) or (0, False)
    end = end or DAY
    # In "4 to 6pm" the start is in the afternoon too, and in "9 to 5" the end is.
    if start_is_open and (
        _is_likelier_pm(first, start) if end_is_open else start + 12 * HOUR < end + DAY * (end < start)
    ):
        start += 12 * HOUR
    while end <= start:
        end += 12 * HOUR if end_is_open else DAY
    span, clocks = (first.start(), second.end()), (first.span(), second.span())
    vague, either_half = bool(first["ish"] or second["ish"]), start_is_open and end_is_open
    return Times(first.string[slice(*span)], span, "between", start, end, clocks, vague, either_half)


def _after_midnight(times: Times) -> Times:
    """Put "1am tonight" and "12:30 on Friday night" past 24:00, as that day's timetable does."""
    is_said_pm = re.search(r"(?i)p\.?m|noon|midday|\b1[3-9]", times.words)
    is_misread = 12 * HOUR <= times.start < 16 * HOUR and not is_said_pm
    shift = DAY if times.start < SMALL_HOURS else 12 * HOUR if is_misread else 0
    return replace(times, start=times.start + shift, end=times.end and times.end + shift)


def _parts_of_day(text: str, whole: str) -> Iterator[Times]:
    for pattern, (start, end) in _PARTS_OF_DAY.items():
        for found in re.finditer(rf"(?i)\b(?:{pattern})\b", whole):
            # "Tonight" is blanked out, because it is a date too.
            if text[found.start()] != "\0" or found[0].lower().startswith("toni"):
                text = text[: found.start()] + "\0" + text[found.start() + 1 :]
                yield Times(found[0], found.span(), "between", start * HOUR, end * HOUR, vague=True)
