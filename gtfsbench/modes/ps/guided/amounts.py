"""The numbers in a question that are no name, date or time: distances, durations, limits and a point."""

import re
from collections.abc import Callable, Iterator

from gtfsbench.grounding.resolved import Resolved
from gtfsbench.modes.ps.guided.marks import Marks

_SMALL = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBERS = {"a": 1, "an": 1, "half": 0.5, "half a": 0.5, "half an": 0.5, "a quarter of a": 0.25, "a quarter": 0.25}
_NUMBERS |= {word: number for number, word in enumerate(_SMALL, 1)} | {"fifteen": 15, "twenty": 20, "thirty": 30}
_AMOUNT = rf"(?P<number>\d[\d,]*(?:\.\d+)?|{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})"
_MINUTES = r"[ -]?(?P<unit>min(?:ute)?s?|hours?|hrs?)\b"
_METRES = {"m": 1, "met": 1, "km": 1000, "kil": 1000, "mil": 1609.344, "mi": 1609.344, "fee": 0.3048, "ft": 0.3048}
_LIMITS = {
    "no more than": "<=",
    "no fewer than": ">=",
    "no less than": ">=",
    "at least": ">=",
    "at most": "<=",
    "more than": ">",
    "longer than": ">",
    "over": ">",
    "fewer than": "<",
    "less than": "<",
    "shorter than": "<",
    "under": "<",
    "exactly": "=",
    "only": "=",
    "just": "=",
}
_COUNTED = r"(?= (?:\w+ )?(?:trips?|runs?|departures?|stops|stations|routes?|lines?|buses|trains|times)\b)"


def _number(found: re.Match[str]) -> float:
    return _NUMBERS.get(found["number"].lower()) or float(found["number"].replace(",", ""))


def _minutes(found: re.Match[str]) -> str:
    return f"{_number(found) * (60 if found['unit'][0] in 'hH' else 1):g}"


def _metres(found: re.Match[str]) -> str:
    return f"{_number(found) * _METRES[found['unit'][:3].lower()]:g}"


def _limit(found: re.Match[str]) -> str:
    return f"{_LIMITS[found['limit'].lower()]} {_number(found):g}"


# For each slot, in the order in which they are looked for: its pattern, its placeholder, and its SQL.
_AMOUNTS: dict[str, tuple[str, str, Callable[[re.Match[str]], str]]] = {
    "point": (r"(-?\d{1,2}\.\d{2,})\D{1,20}?(-?\d{1,3}\.\d{2,})", "POINT", lambda found: f"{found[1]}, {found[2]}"),
    "every": (
        rf"\b(?:at least )?(?:once )?every {_AMOUNT}{_MINUTES}(?: or (?:better|less))?",
        "every DURATION",
        _minutes,
    ),
    # "Buses in an hour" is a rate.
    "minutes": (
        rf"\b(?:within|in under|in less than|in(?! an hour)|up to) {_AMOUNT}{_MINUTES}",
        "within DURATION",
        _minutes,
    ),
    "limit": (
        rf"\b(?P<limit>{'|'.join(_LIMITS)}) (?!an? |(?<=at least )(?:one|1) ){_AMOUNT}"
        rf"(?:{_COUNTED}|(?= ?(?:min|hours|km\b|kilom|miles)(?!\w* (?:of|from|away))))",
        "beyond LIMIT",
        _limit,
    ),
    "radius": (
        rf"\b(?!am\b){_AMOUNT}[ -]?(?P<unit>m|(?:kilo)?met(?:re|er)s?|km|mi|miles?|feet|ft)\b",
        "DISTANCE",
        _metres,
    ),
    "count": (
        r"(?:(?<=next )|(?<=first )|(?<=top )|(?<=nearest )|(?<=closest )|(?<=which )|(?<=the )(?=\w+ \w+est\b))"
        rf"(?P<number>\d{{1,2}}|{'|'.join(_SMALL[1:])})\b(?= (?:\w+ )?(?:\w+est|most|\w{{3,}}s)\b)"
        r"(?! ?(?:min|hour|hr|[ap]m|:|(?:at|from|to|towards|leaves|goes|departs|comes)\b))",
        "NUMBER",
        lambda found: f"{_number(found):g}",
    ),
}


def read_amounts(marks: Marks, resolved: Resolved) -> Iterator[tuple[str, str]]:
    """Each amount's slot and SQL. Its words get a placeholder."""
    taken = [day.span for day in resolved.dates] + [time.span for time in resolved.times]
    taken += [name.span for name in resolved.names if name.certain and name.fit == "exact" and not name.words.isdigit()]
    for key, (pattern, placeholder, sql) in _AMOUNTS.items():
        found = re.search(pattern, marks.original, re.IGNORECASE)
        if found and marks.is_free(found.span()) and all(b <= found.start() or found.end() <= a for a, b in taken):
            marks.put(found.span(), placeholder)
            yield key, sql(found)
