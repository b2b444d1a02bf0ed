"""The dates, kinds of day and periods that a question gives."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from gtfsbench.grounding.calendar import WEEKDAYS, Calendar
from gtfsbench.grounding.question.languages import foreign_dates
from gtfsbench.grounding.question.words import NUMBERS, read_number
from gtfsbench.grounding.resolved import DateKind, Dates, Span, blanked

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_SHORT_DAY = r"(?:mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
_DAY = rf"(?:{'|'.join(WEEKDAYS)})"
_FROM_TODAY = {
    **dict.fromkeys(("today", "tonight", "tonite", "2day", "this morning", "this afternoon", "this evening"), 0),
    **dict.fromkeys(("tomorrow", "tomorow", "tommorow", "tommorrow", "tmrw", "tmr", "tmw", "2moro", "tomoz"), 1),
    **dict.fromkeys(("yesterday", "last night"), -1),
    **dict.fromkeys(("the day after tomorrow", "day after tomorrow"), 2),
    **dict.fromkeys(("the day before yesterday", "day before yesterday"), -2),
}
_FEASTS = {"christmas day": (12, 25), "christmas eve": (12, 24), "christmas": (12, 25), "boxing day": (12, 26)}
_FEASTS |= {"new years day": (1, 1), "new years eve": (12, 31)}
_USUAL = r"(?:typical|normal|ordinary|regular|average|usual|standard|any|every|each|per)"
_DATE = re.compile(
    rf"""(?<![\w:/.-])(?P<on>on\s+)?(?P<words>
        (?:(?P<said>{_DAY}|{_SHORT_DAY})\.?,?\s+(?:the\s+)?)?(?:
            (?P<iso>\d{{4}}[-/]\d\d?[-/]\d\d?|20\d\d(?:0\d|1[0-2])[0-3]\d)
          | (?P<local>\d\d?[/.]\d\d?[/.]\d{{4}}|(?(on)\d\d?/\d\d?|(?!)))
          | (?:(?P<named>(?:the\s+)?\d\d?(?:st|nd|rd|th)?\s+(?:of\s+)?{MONTH}(?!\s+\d\d?\b(?!:|\s*[ap]m))
                | {MONTH}\.?\s+(?:the\s+)?\d\d?(?:st|nd|rd|th)?)
              | (?P<feast>christmas(?:\s+(?:day|eve))?|boxing\s+day|new\s+year['’]?s\s+(?:day|eve))
            )(?:,?\s+(?P<year>\d{{4}}))?
          | (?(on)(?:the\s+)?(?P<nth>\d\d?)(?:st|nd|rd|th)(?=\s*(?:[?.,!]|$|(?:at|from|after|before)\b))|(?!)))
      | (?P<relative>{"|".join(words.replace(" ", "[ ]") for words in _FROM_TODAY)})(?:['’]s)?
      | (?:in\s+|(?=\w+\s+\w+\s+from\s+(?:today|now)\b))
        (?P<ahead>\d{{1,3}}|{"|".join(NUMBERS)}|a(?=\s+week(?:\s+from|['’]s)))
        \s+(?P<step>day|week)(?:s['’]?|['’]s)?(?:\s+time|\s+from\s+(?:today|now))?
      | (?P<day_of>{_DAY}|{_SHORT_DAY})\s+(?:of\s+)?(?P<its_week>this|next|last)\s+week
      | (?P<shift>this|next|(?<!the\s)last)\s+(?P<unit>weekend|week|month|year)
      | (?:(?<=in\s)|(?<=during\s)|(?<=for\s)|(?<=over\s)|(?<=of\s)|(?<=year\s)|(?={MONTH}\s+20\d\d))
        (?:(?P<month>{MONTH})(?:,?\s+(?P<of_year>\d{{4}}))?|(?P<whole_year>20\d\d))
      | (?:(?P<which>this(?:\s+coming)?|next|(?<!the\s)last|(?:an?\s+|the\s+)?{_USUAL}|a)\s+)?
        (?P<weekday>{_DAY}|week\s?day|week\s?night|work(?:ing)?\s?day|school\s?day|weekend
            | {_SHORT_DAY}(?=\s+(?:morning|afternoon|evening|night)\b)
            | (?(on){_SHORT_DAY}|(?(which){_SHORT_DAY}|(?!))) | (?(which)(?<=al\s)day|(?!)))(?P<plural>s)?
        (?!\s+(?:of|in)\s+{MONTH}\b|\s*[=<>]|['"`’]?\s+(?:column|field|flag|is\s+[01]|set\s+to))
    )(?![\w/]|-\w|:\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_DAYS_OF_A_WEEK = re.compile(
    rf"(?i)\b(?:{_DAY}|{_SHORT_DAY})s?(?: (?:to|through|thru) | ?[-–] ?)(?:{_DAY}|{_SHORT_DAY})s?\b"
)
# Words for a date that a model may know, and that would be misread here or not read at all.
_UNREAD = re.compile(
    rf"""(?ix)\b(?:(?:good|easter|black|palm|holy|ash|cyber|whit|bank\s+holiday)\s+{_DAY}|easter|thanksgiving|halloween
      | (?:labou?r|memorial|independence|veterans?|presidents?|mlk|anzac|australia|canada|may)['’]?s?['’]?\s+day
      | (?:{_DAY}|week|weekend)\s+after\s+next | \w+\s+weeks?\s+(?:on|from)\s+(?:{_DAY}|tomorrow)
      | {MONTH}\s+\d\d?\s?[-–]\s?\d\d?(?![:.\d]|\s?[ap]m) | \d\d?\s?[-–]\s?\d\d?\s+{MONTH})\b"""
)
_SHIFTS = {"this": 0, "next": 1, "last": -1}
_ABOUT_THE_CALENDAR = re.compile(r"(?i)\bcalendar\b|\bservice.ids?\b")


class _BadDate(Exception):
    pass


def find_unread_dates(text: str) -> list[Span]:
    """Where a text gives a date in words that are left for the model to read."""
    return [found.span() for found in _UNREAD.finditer(text)]


def find_dates(feed: Calendar, text: str, today: date, near: date | None) -> tuple[list[Dates], list[str]]:
    """The dates of a text, and what is wrong with those that cannot be read.

    `near` is the date under discussion, from which "Saturday" is counted.
    """
    text = blanked(text, [*find_unread_dates(text), *(found.span() for found in _DAYS_OF_A_WEEK.finditer(text))])
    dates: list[Dates] = []
    faults = []
    for found in _DATE.finditer(text):
        if _is_no_date(found, dates):
            continue
        given = [each.first for each in dates if each.kind in ("date", "relative")]
        try:
            dates += _Reader(feed, found, today, given[-1] if given else near).dates()
        except _BadDate as fault:
            faults.append(str(fault))
        except (ValueError, OverflowError):
            faults.append(f"There is no date '{found['words']}'. Write it as YYYY-MM-DD.")
    if not dates and not faults:
        for span, english in foreign_dates(text):
            for each in find_dates(feed, english, today, near)[0]:
                dates.append(Dates(text[slice(*span)], span, each.kind, each.first, each.last, each.weekdays))
    return dates, faults


def _is_no_date(found: re.Match[str], earlier: list[Dates]) -> bool:
    text, words = found.string, found["words"]
    if words.endswith("may") and not (found["on"] or found["said"]):  # "route 1 may run"
        return True
    if not found["weekday"]:
        return False
    is_remark = bool(earlier) and re.fullmatch(r",? \(?(?:a )?", text[earlier[-1].span[1] : found.start()])
    is_column = _ABOUT_THE_CALENDAR.search(text) and not found["which"]
    return bool((is_remark and earlier[-1].kind in ("date", "relative")) or is_column)


class _Reader:
    """Works out what one match means."""

    def __init__(self, feed: Calendar, found: re.Match[str], today: date, near: date | None) -> None:
        self._feed, self._found, self._today, self._near = feed, found, today, near
        self._start = near or (today if feed.covers(today) else feed.first or today)

    def dates(self) -> Iterator[Dates]:
        found = self._found
        if found["weekday"]:
            yield from self._kind_of_day()
        elif found["relative"] or found["ahead"] or found["day_of"]:
            yield self._dates("relative", self._today + timedelta(self._days_ahead()))
        elif found["unit"] or found["month"] or found["whole_year"]:
            yield self._dates("period", *self._period())
        else:
            day, said = self._date(), found["said"]
            if said and not WEEKDAYS[day.weekday()].startswith(said[:3].title()):
                raise _BadDate(f"{day} is a {WEEKDAYS[day.weekday()]}, not a {said}. Correct one of them.")
            yield self._dates("date", day)

    def _dates(
        self, kind: DateKind, first: date, last: date | None = None, weekdays: tuple[int, ...] = (), remark: str = ""
    ) -> Dates:
        return Dates(self._found["words"], self._found.span("words"), kind, first, last or first, weekdays, remark)

    def _days_ahead(self) -> int:
        found = self._found
        if found["relative"]:
            return _FROM_TODAY[found["relative"].lower()]
        if found["ahead"]:
            return read_number(found["ahead"]) * (7 if found["step"].lower() == "week" else 1)
        weekday = [name[:3] for name in WEEKDAYS].index(found["day_of"][:3].title())
        return 7 * _SHIFTS[found["its_week"].lower()] + weekday - self._today.weekday()

    def _kind_of_day(self) -> Iterator[Dates]:
        found = self._found
        word, which = found["weekday"].lower(), (found["which"] or "").lower().removesuffix("coming").strip()
        named = [number for number, name in enumerate(WEEKDAYS) if name.lower().startswith(word[:3])]
        if which in ("this", "next", "last") and named:
            steps = {"last": range(-1, -8, -1), "next": range(1, 8)}.get(which, range(7))
            yield self._dates("weekday", _first(self._today, steps, named), weekdays=(named[0],))
        elif named and not which and not found["plural"] and self._feed.covers(self._near or self._today):
            yield self._dates("weekday", _first(self._start, range(7), named), weekdays=(named[0],))
        else:
            is_bare = named and not which and not found["plural"]
            remark = "a typical one, as today is outside the feed's dates" if is_bare else ""
            for weekdays in [(5,), (6,)] if word == "weekend" else [tuple(named or range(5))]:
                if day := self._feed.typical(kind_of_day(weekdays)):
                    yield self._dates("typical", day, weekdays=weekdays, remark=remark)

    def _period(self) -> tuple[date, date]:
        found, today = self._found, self._today
        unit, shift = (found["unit"] or "").lower(), _SHIFTS[(found["shift"] or "this").lower()]
        if unit.startswith("week"):
            monday = today + timedelta(7 * shift - today.weekday())
            return monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6)
        if unit == "year" or found["whole_year"]:
            year = int(found["whole_year"] or today.year + shift)
            return date(year, 1, 1), date(year, 12, 31)
        if unit:
            year, month = divmod(today.year * 12 + today.month - 1 + shift, 12)
            month += 1
        else:
            month = _MONTHS.index(found["month"][:3].lower()) + 1
            year = int(found["of_year"] or self._likeliest(self._in_each_year(month, 15, 1, 28)).year)
        return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])

    def _date(self) -> date:
        found = self._found
        if found["iso"]:
            numbers = re.split("[-/]", found["iso"])
            return date(*map(int, numbers)) if len(numbers) == 3 else date.fromisoformat(found["iso"])
        if found["nth"]:
            days = (self._start + timedelta(step) for step in range(62))
            return self._likeliest([day for day in days if day.day == int(found["nth"])])
        year = found["year"]
        if found["local"]:
            one, other, *years = re.split("[/.]", found["local"])
            month, number = sorted((int(one), int(other)))
            if month != number <= 12:
                raise _BadDate(f"{found['local']} could have the day or the month first. Write it as YYYY-MM-DD.")
            year = years and years[0]
        elif found["feast"]:
            month, number = _FEASTS[" ".join(re.sub("['’]", "", found["feast"]).lower().split())]
        else:
            words = found["named"].lower()
            month, number = _MONTHS.index(re.findall(MONTH, words)[0][:3]) + 1, int(re.findall(r"\d+", words)[0])
        return date(int(year), month, number) if year else self._likeliest(self._in_each_year(month, number))

    def _in_each_year(self, month: int, *numbers: int) -> list[date]:
        days = []
        for year in range(self._start.year - 4, self._start.year + 5):
            with suppress(ValueError):
                days += [date(year, month, number) for number in numbers]
        return days

    def _likeliest(self, days: list[date]) -> date:
        """The coming one, unless a date is under discussion: after the 26th, "Christmas Day" is still the 25th."""
        start, covers = self._start, self._feed.covers
        return min(days, key=lambda day: (not covers(day), day < start and not self._near, abs(day - start)))


def kind_of_day(weekdays: tuple[int, ...]) -> str:
    """The argument of `typical_day` for these days of the week."""
    return WEEKDAYS[weekdays[0]].lower() if len(weekdays) == 1 else "weekday"


def _first(start: date, steps: range, weekdays: list[int]) -> date:
    return next(day for step in steps if (day := start + timedelta(step)).weekday() in weekdays)
