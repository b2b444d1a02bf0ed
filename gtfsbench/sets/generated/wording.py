"""Write stops, routes, days and times as people do."""

import re
from collections.abc import Collection
from datetime import date, timedelta
from random import Random

from rapidfuzz import fuzz, process

Day = tuple[str, str, date]  # the words for a day, the SQL for it, and a date on which the words mean that day


def day_words(day: date, random: Random) -> Day:
    """Write the day as a date or relative to today. One time in four, ask about a typical day of its kind instead."""
    weekday, month = f"{day:%A}", f"{day:%B}"
    style = random.choice(("near", "weekday", "date", "typical"))
    if style == "near":
        words, ahead = random.choice((("today", 0), ("tomorrow", 1), ("tomorrow", 1), ("tmrw", 1)))
    elif style == "weekday":
        words, ahead = random.choice((f"on {weekday}", f"this {weekday}")), random.randint(2, 4)
    elif style == "date":
        forms = (f"{day.day} {month}", f"{month} {day.day}", f"{month[:3]} {day.day}", f"{weekday} {day.day} {month}")
        words, ahead = f"on {random.choice(forms)}", random.randint(2, 14)
    else:
        return typical_day_words(day, random)
    return words, f"'{day}'", day - timedelta(ahead)


def typical_day_words(day: date, random: Random) -> Day:
    """Write a typical day of this one's kind: a weekday, a Saturday or a Sunday."""
    kind = "weekday" if day.weekday() < 5 else f"{day:%A}"
    words = random.choice((f"on a typical {kind}", f"on a normal {kind}", f"on an ordinary {kind}"))
    return words, f"typical_day('{kind.lower()}')", day


def time_words(time: str, *, twelve_hours: bool) -> str:
    """Write `17:30:00` as `5:30pm` or `17:30`."""
    hours, minutes = int(time[:2]), time[3:5]
    if not twelve_hours:
        return f"{hours:02}:{minutes}"
    return f"{(hours - 1) % 12 + 1}{'' if minutes == '00' else f':{minutes}'}{'am' if hours < 12 else 'pm'}"


def route_words(short_name: str, long_name: str, random: Random) -> str:
    """Call the route by its number where it has one, and now and then by its long name."""
    if not short_name or (long_name and len(long_name) <= 30 and random.random() < 0.2):
        return f"the {long_name}" + ("" if re.search(r"(?i)\b(line|route|express|service)$", long_name) else " route")
    return random.choice((f"the {short_name}", f"the {short_name}", f"route {short_name}", f"line {short_name}"))


def stop_words(name: str, names: Collection[str], random: Random) -> str:
    """Write the name whole, shortened or misspelt, but never so that it could be mistaken for another of `names`."""
    style = random.choice(("whole", "whole", "whole", "part", "misspelt"))
    others = [other.casefold() for other in names if other != name]
    words = name.split()
    if style == "part":
        for length in range(1, len(words)):
            part = " ".join(words[:length])
            ends_well = words[length - 1].isalpha() and len(words[length - 1]) > 3 and len(part) >= 8
            if ends_well and not any(all(word in other for word in part.casefold().split()) for other in others):
                return part
    longest = max(words, key=len)
    if style == "misspelt" and longest.isalpha() and len(longest) >= 6:
        at = random.randrange(2, len(longest) - 2)
        middle = random.choice((longest[at + 1], longest[at + 1] + longest[at]))  # a letter is dropped, or two swap
        typed = name.replace(longest, longest[:at] + middle + longest[at + 2 :], 1)
        if not process.extractOne(typed.casefold(), others, scorer=fuzz.ratio, score_cutoff=80):
            return typed
    return name
