"""Find the dates, kinds of day and periods in a question."""

import calendar
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import cache

from gtfsbench.grounding.calendar import WEEKDAYS, Calendar
from gtfsbench.grounding.question import cues, date_words
from gtfsbench.grounding.question.words import NUMBERS, read_number, split_words
from gtfsbench.grounding.resolved import DateKind, Dates, Span, blanked

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_SHORT_DAY = r"(?:mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
_ENGLISH_DAY = rf"(?:{'|'.join(WEEKDAYS)}|{_SHORT_DAY})"
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_SHIFTS = {"this": 0, "next": 1, "last": -1}
_WORKING_WEEK = r"mon(?:day)?s?(?: (?:to|through|thru) | ?[-–] ?)fri(?:day)?s?"
# Dates that would be misread here. They are left for the model, and the answer says that they were not checked.
_UNREAD = re.compile(
    rf"""(?ix)\b(?:(?:black|palm|holy|ash|cyber|whit|bank\s+holiday)\s+{_ENGLISH_DAY}|thanksgiving
      | (?:labou?r|memorial|independence|veterans?|presidents?|mlk|anzac|australia|canada|may)['’]?s?['’]?\s+day
      | (?:{_ENGLISH_DAY}|week|weekend)\s+after\s+next | \w+\s+weeks?\s+(?:on|from)\s+(?:{_ENGLISH_DAY}|tomorrow))\b"""
)


@cache
def _date_pattern() -> re.Pattern[str]:
    def any_of(words: Sequence[str]) -> str:
        return f"(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))})"

    month, day = (any_of(list(names)) for names in date_words.month_and_day_names())
    nth = r"(?:st|nd|rd|th|er|º|\.)?"
    usual = r"(?:typical|normal|ordinary|regular|average|usual|standard)"
    working_day = f"{date_words.WORKING_DAY}|{_WORKING_WEEK}".replace(" ", "[ ]")
    return re.compile(
        rf"""(?ix)(?<![a-zà-ÿа-я\d_:/.])(?<!\d-)(?P<on>(?:on|for|am|le|el)\s+)?(?P<words>
        (?:(?P<said>{day}|{_SHORT_DAY})\.?,?\s+(?:the\s+|den\s+)?)?(?:
            (?P<iso>\d{{4}}[-/.]\d\d?[-/.]\d\d?|20\d\d(?:0\d|1[0-2])[0-3]\d)
          | (?P<local>\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?[/.]\d\d?[/.]\d\d
              | (?!24/7|1/[24]\s+(?:an?\s|mi|km|hour))\d\d?/\d\d?|(?(on)\d\d?\.\d\d?\.|(?!)))
          | (?:(?P<asian_year>\d{{4}})\s?[年년]\s?)?(?P<asian>\d\d?\s?[月월]\s?\d\d?)\s?[日일]
          | (?:(?:the\s+)?(?:(?P<opening>\d\d?){nth}\s?(?:[-–]|to\s|(?<=\s)and\s)\s?)?
                (?P<number>\d\d?|{"|".join(_ORDINALS)}){nth}
                (?:\s+of\s+|\s+de\s+|[\s-]?)(?P<month>{month})(?!\s+\d\d?\b(?![:h]|\s*[ap]m))
              | (?P<month_first>{MONTH})\.?\s+(?:the\s+)?(?P<its_number>\d\d?|{"|".join(_ORDINALS)})(?:st|nd|rd|th)?
                (?:\s?(?:[-–]|to\s|through\s)\s?(?P<closing>\d\d?)(?:st|nd|rd|th)?(?![:.]\d|\s?[ap]m))?
            )(?:(?:,?\s+(?:de\s+)?|-)(?P<year>(?:19|20)\d\d))?
          | (?:the\s+)?(?P<nth>\d\d?)(?:st|nd|rd|th)
            (?(said)|(?(on)(?=\s*(?:[?.,!]|$|(?:at|from|after|before|between)\b))|(?!))))
      | (?<!la\s)(?<!esta\s)(?<!heute\s)
        (?P<relative>{any_of(list(date_words.FROM_TODAY))}|this(?=\s+(?:morning|afternoon|evening)))s?
      | (?:in\s+|(?=\w+\s+\w+\s+from\s+(?:today|now)\b))
        (?P<ahead>\d{{1,3}}|{"|".join(NUMBERS)}|a(?=\s+week(?:\s+from|['’]s)))
        \s+(?P<step>day|week)(?:s['’]?|['’]s)?(?:\s+time|\s+from\s+(?:today|now))?
      | (?<=the\s)(?:next|coming)\s+(?P<length>\d{{1,3}}|{"|".join(NUMBERS)})\s+(?P<of_unit>day|week)s
      | (?P<day_of>{_ENGLISH_DAY})\s+(?:of\s+)?(?P<its_week>this|next|last)\s+week
      | (?P<shift>this|next|(?<!the\s)last)\s+(?:coming\s+)?(?P<unit>weekend|week|month|year)
      | (?:(?<=in\s)|(?<=during\s)|(?<=for\s)|(?<=over\s)|(?<=of\s)|(?<=year\s)|(?<=en\s)|(?<=im\s)|(?<=em\s)|(?<=out\s)
          |(?={month}\s+(?:de\s+)?20\d\d)|(?!may|mar\b|march)(?={MONTH}\b))
        (?:(?P<whole_month>{month})(?:,?\s+(?:de\s+|of\s+)?(?P<of_year>20\d\d))?|(?P<whole_year>20[0-3]\d))
      | (?:(?P<which>this(?:\s+coming)?|next|(?<!the\s)last|{usual})\s+)?
        (?:(?P<working>{working_day})|(?P<weekend>{date_words.WEEKEND.replace(" ", "[ ]")})|(?P<weekday>{day}
            | (?:mon|tues?|weds?|thu(?:rs?)?|fri)|(?<!the\s)(?:sat|sun)(?![ ](?:valley|in|at\s+the)\b))
          | (?(which)(?<=al\s)day|(?!)))
        (?P<plural>s|en|er|ar)?(?:na|sin)?
        (?!\s*[=<>]|['"`’]?\s+(?:column|field|flag|is\s+[01]|set\s+to))
        )(?![a-zà-ÿа-я\d_]|[-/:]\d)"""
    )


class _BadDate(Exception):
    pass


def find_dates(feed: Calendar, text: str, today: date, near: date | None) -> tuple[list[Dates], list[str], list[Span]]:
    """Return the dates of a text, what is wrong with those that cannot exist, and the spans of those not read.

    `near` is the date under discussion, from which "Saturday" is counted.
    """
    dates = list(_Reader(feed, today, near).holidays(text))
    text = blanked(text, [each.span for each in dates])
    unread = [found.span() for found in _UNREAD.finditer(text)]
    faults = []
    for found in _date_pattern().finditer(blanked(text, unread)):
        if _is_no_date(found, dates):
            continue
        given = [each.first for each in dates if each.kind in ("date", "relative")]
        try:
            dates += _Reader(feed, today, given[-1] if given else near).dates(found)
        except _BadDate as fault:
            faults.append(str(fault))
        except (ValueError, OverflowError):
            faults.append(f"There is no date '{found['words']}'. Write it as YYYY-MM-DD.")
    return sorted((_as_week(each, text) for each in dates), key=lambda each: each.span), faults, unread


def kind_of_day(weekdays: tuple[int, ...]) -> str:
    """Return the argument of `typical_day` for these days of the week."""
    return WEEKDAYS[weekdays[0]].lower() if len(weekdays) == 1 else "weekday"


def _is_no_date(found: re.Match[str], earlier: list[Dates]) -> bool:
    if found["words"].endswith("may") and found["number"] and not (found["on"] or found["said"]):  # "route 1 may run"
        return True
    # In "2026-12-25 (a Friday)", the day of the week is only a remark.
    gaps = (found.string[each.span[1] : found.start()] for each in earlier if each.kind in ("date", "relative"))
    return bool(found["weekday"]) and any(re.fullmatch(r",? \(?(?:a )?", gap) for gap in gaps)


def _as_week(dates: Dates, text: str) -> Dates:
    """Turn "the week of 3 March" into a period: Monday to Sunday, unless the question gives its first day."""
    found = re.search(
        r"(?i)\bweek (of|starting|beginning|commencing|from)(?: on)? \Z", cues.before(text, dates.span[0])
    )
    if not found or dates.kind != "date":
        return dates
    first = dates.first - timedelta(dates.first.weekday() * (found[1].lower() == "of"))
    span = (dates.span[0] - len(found[0]), dates.span[1])
    return replace(
        dates, words=found[0] + dates.words, span=span, kind="period", first=first, last=first + timedelta(6)
    )


def _weekday(name: str) -> int:
    short = [each[:3].lower() for each in WEEKDAYS]
    days = date_words.month_and_day_names()[1]
    return days[name.lower()] if name.lower() in days else short.index(name[:3].lower())


def _month(name: str) -> int:
    return date_words.month_and_day_names()[0][name.lower()]


class _Reader:
    """Works out which dates the words mean, given today's date and the feed's."""

    def __init__(self, feed: Calendar, today: date, near: date | None) -> None:
        self._feed, self._today, self._near = feed, today, near
        self._start = near or (today if feed.covers(today) else feed.first or today)

    def holidays(self, text: str) -> Iterator[Dates]:
        known, words, position = date_words.holiday_dates(self._feed.country, self._start.year), split_words(text), 0
        while position < len(words):
            runs = (words[position : position + length] for length in range(8, 0, -1))
            run = next((run for run in runs if tuple(word.key for word in run) in known), [])
            if run:
                year = re.match(r",? (20\d\d)\b(?![-/])", text[run[-1].end :])
                table = date_words.holiday_dates(self._feed.country, int(year[1])) if year else known
                days = [day for day in table.get(tuple(w.key for w in run), ()) if not year or day.year == int(year[1])]
                span = (run[0].start, run[-1].end + (year.end() if year else 0))
                if days:
                    day = self._likeliest(days)
                    yield Dates(text[slice(*span)], span, "date", day, day)
            position += len(run) or 1

    def dates(self, found: re.Match[str]) -> Iterator[Dates]:
        def dates(kind: DateKind, first: date, last: date | None = None) -> Dates:
            return Dates(found["words"], found.span("words"), kind, first, last or first)

        if found["relative"] or found["ahead"] or found["day_of"]:
            yield dates("relative", self._today + timedelta(self._days_ahead(found)))
        elif found["unit"] or found["whole_month"] or found["whole_year"] or found["length"]:
            yield dates("period", *self._period(found))
        elif not any(found[group] for group in ("iso", "local", "asian", "number", "its_number", "nth")):
            for kind, day, weekdays, remark in self._kinds_of_day(found):
                yield replace(dates(kind, day), weekdays=weekdays, remark=remark)
        elif found["opening"] or found["closing"]:
            day = self._date(found)
            yield dates("period", *sorted((day, day.replace(day=int(found["opening"] or found["closing"])))))
        else:
            day, said = self._date(found), found["said"]
            if said and _weekday(said) != day.weekday():
                raise _BadDate(f"{day} is a {WEEKDAYS[day.weekday()]}, not a {said}. Correct one of them.")
            yield dates("date", day)

    def _days_ahead(self, found: re.Match[str]) -> int:
        if found["relative"]:
            return date_words.FROM_TODAY.get(found["relative"].lower(), 0)
        if found["ahead"]:
            return read_number(found["ahead"]) * (7 if found["step"].lower() == "week" else 1)
        return 7 * _SHIFTS[found["its_week"].lower()] + _weekday(found["day_of"]) - self._today.weekday()

    def _kinds_of_day(self, found: re.Match[str]) -> Iterator[tuple[DateKind, date, tuple[int, ...], str]]:
        which = (found["which"] or "").lower().removesuffix("coming").strip()
        named = (_weekday(found["weekday"]),) if found["weekday"] else ()
        is_any = re.search(
            r"(?i)\b(?:an?|any|every|each|per|un|einem) \Z", cues.before(found.string, found.start("words"))
        )
        is_bare = named and not (which or found["plural"] or is_any)
        if named and (which in _SHIFTS or (is_bare and self._feed.covers(self._near or self._today))):
            steps = {"last": range(-1, -8, -1), "next": range(1, 8)}.get(which, range(7))
            days = ((self._start if is_bare else self._today) + timedelta(step) for step in steps)
            yield "weekday", next(day for day in days if day.weekday() in named), named, ""
            return
        for weekdays in [(5,), (6,)] if found["weekend"] else [named or tuple(range(5))]:
            if day := self._feed.typical(kind_of_day(weekdays)):
                yield "typical", day, weekdays, "a typical one, as today is outside the feed's dates" * bool(is_bare)

    def _period(self, found: re.Match[str]) -> tuple[date, date]:
        today, unit, shift = self._today, (found["unit"] or "").lower(), _SHIFTS[(found["shift"] or "this").lower()]
        if found["length"]:
            return today, today + timedelta(
                read_number(found["length"]) * (7 if found["of_unit"].lower() == "week" else 1) - 1
            )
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
            month = _month(found["whole_month"])
            year = int(found["of_year"] or self._likeliest(self._in_each_year(month, 15, 1, 28)).year)
        return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])

    def _date(self, found: re.Match[str]) -> date:
        if found["iso"]:
            numbers = re.split("[-/.]", found["iso"])
            return date(*map(int, numbers)) if len(numbers) == 3 else date.fromisoformat(found["iso"])
        if found["nth"]:
            days = (self._start + timedelta(step) for step in range(62))
            return self._likeliest([day for day in days if day.day == int(found["nth"])])
        year = int(found["year"] or found["asian_year"] or 0)
        if found["local"]:
            month, number, year = self._local_date(found["local"])
        elif found["asian"]:
            month, number = map(int, re.findall(r"\d+", found["asian"]))
        else:
            month, words = (
                _month(found["month"] or found["month_first"]),
                (found["number"] or found["its_number"]).lower(),
            )
            number = _ORDINALS.index(words) + 1 if words in _ORDINALS else int(words)
        return date(year, month, number) if year else self._likeliest(self._in_each_year(month, number))

    def _local_date(self, words: str) -> tuple[int, int, int]:
        """Read 3/11/2025 as the agency's country does. Return the month, the day, and the year or 0."""
        one, other, year = [*map(int, re.findall(r"\d+", words)), 0][:3]
        month_first = "." not in words and date_words.is_month_first(self._feed.country)
        if max(one, other) > 12 or one == other:
            month_first = one < other
        elif month_first is None:
            raise _BadDate(f"{words} could have the day or the month first. Write it as YYYY-MM-DD.")
        year += 2000 * (0 < year < 100)
        return (one, other, year) if month_first else (other, one, year)

    def _in_each_year(self, month: int, *numbers: int) -> list[date]:
        days = []
        for year in range(self._start.year - 4, self._start.year + 5):
            with suppress(ValueError):
                days += [date(year, month, number) for number in numbers]
        return days

    def _likeliest(self, days: list[date]) -> date:
        """Choose the coming one, unless a date is under discussion: after the 26th, "Christmas" is still the 25th."""
        start, covers = self._start, self._feed.covers
        return min(days, key=lambda day: (not covers(day), day < start and not self._near, abs(day - start)))
