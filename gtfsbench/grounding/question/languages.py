"""Dates in other languages, put into English with dateparser's vocabulary.

Its own search is not used, because it finds dates in words such as "so", "die" and "man".
"""

import importlib
import re
from collections.abc import Iterator
from functools import cache

from gtfsbench.grounding.calendar import WEEKDAYS
from gtfsbench.grounding.question.words import split_words
from gtfsbench.grounding.resolved import Span

_LANGUAGES = "es fr de pt it nl sv nb da fi pl cs tr ru uk ja zh ko".split()  # noqa: SIM905
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_RELATIVE = {"0 day ago": "today", "in 1 day": "tomorrow", "in 2 day": "the day after tomorrow"}
_ENGLISH = {"the", "how", "what", "whats", "when", "which", "does", "from", "many", "there", "are", "to", "of", "at"}
_EAST_ASIAN = re.compile(r"(?:(\d{4})\s?[年년]\s?)?(\d\d?)\s?[月월]\s?(\d\d?)\s?[日일]")
# Here the word for tomorrow means the morning.
_MORNING = r"(?<!la )(?<!esta )(?<!heute )(?<!am )(?<!morgen )"


def foreign_dates(text: str) -> Iterator[tuple[Span, str]]:
    """Each date of a text that is not in English: where it stands, and the same date in English."""
    if not text.strip("\0 ") or _ENGLISH.intersection(word.key for word in split_words(text)):
        return
    months, days = _vocabulary()
    dates = re.compile(rf"(?i)\b(\d\d?)(?:\.|er|º)? (?:de )?({'|'.join(months)})\b(?:,? (?:de )?(\d{{4}}))?")
    found = [(m.span(), f"on {m[1]} {months[m[2].lower()]} {m[3] or ''}") for m in dates.finditer(text)]
    found += [
        (m.span(), f"on {m[3]} {_MONTHS[int(m[2]) - 1]} {m[1] or ''}")
        for m in _EAST_ASIAN.finditer(text)
        if 0 < int(m[2]) < 13
    ]
    words = re.compile(rf"(?i){_MORNING}(?<![a-zà-ÿа-я])(?:{'|'.join(days)})(?![a-zà-ÿа-я])")
    yield from found or ((m.span(), days[m[0].lower()]) for m in words.finditer(text) if m[0].lower() in days)


@cache
def _vocabulary() -> tuple[dict[str, str], dict[str, str]]:
    """The names of months, and the words for days, each with its English. The longest come first."""
    months: dict[str, str] = {}
    days: dict[str, str] = {}
    for language in _LANGUAGES:
        info = importlib.import_module(f"dateparser.data.date_translation_data.{language}").info
        months |= {word.lower(): month for month in _MONTHS for word in info[month] if word.isalpha()}
        for name in WEEKDAYS:
            forms = [word.lower() for word in info[name.lower()] if word.replace("-", "").isalpha()]
            # An abbreviation is too often another word.
            full = [word for word in forms if not any(other != word and other.startswith(word) for other in forms)]
            days |= {word: f"on {name}" for word in full if len(word) > (4 if word < "\u3000" else 2)}
        for key, english in _RELATIVE.items():
            words = (word.lower() for word in info["relative-type"].get(key, ()))
            days |= {word: english for word in words if re.fullmatch(r"[\w '’-]{2,}", word)}
    return months, dict(sorted(days.items(), key=lambda item: -len(item[0])))
