"""Find the dates, kinds of day and periods in a question."""

import re
from calendar import monthrange
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

from gtfsbench.formats.readings import DAY_FIRST, MONTH_FIRST, date_readings, only
from gtfsbench.grounding.calendar import WEEKDAYS, Calendar
from gtfsbench.grounding.question import cues, date_words
from gtfsbench.grounding.question.words import NUMBERS, read_number, split_words
from gtfsbench.grounding.resolved import DateKind, Dates, Span, blanked

_MONTHS, _DAYS = date_words.month_and_day_names()
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_SHIFTS = {"this": 0, "next": 1, "last": -1}


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))})"


_MONTH, _DAY, _COUNT = _any_of(_MONTHS), _any_of(_DAYS), rf"\d{{1,3}}|{'|'.join(NUMBERS)}"
_NUMBER, _NTH = rf"\d\d?|{'|'.join(_ORDINALS)}", r"(?:st|nd|rd|th|er|º|\.)?"
_SAID = rf"(?:(?P<said>{_DAY})(?:na)?\.?,?\s+(?:the\s+|den\s+)?)?"
_YEAR = r"(?:(?:,?\s+(?:de\s+|of\s+)?|-)(?P<year>(?:19|20)\d\d))?"
_ON = r"(?:(?<=\bon\s)|(?<=\bfor\s)|(?<=\bam\s)|(?<=\ble\s)|(?<=\bel\s))"
_IN = "|".join(rf"(?<=\b{word}\s)" for word in ("in", "during", "for", "over", "of", "year", "en", "im", "em", "out"))
# Each form of date, with the method that reads it. Words that one form has taken are not searched again.
_FORMS = (
    ("numeric", rf"""{_SAID}(?P<digits>\d{{4}}[-/.]\d\d?[-/.]\d\d? | 20\d\d(?:0\d|1[0-2])[0-3]\d
        | \d\d?[-/.]\d\d?[-/.]\d{{4}} | \d\d?[/.]\d\d?[/.]\d\d
        | (?!24/7|1/[24]\s+(?:an?\s|mi|km|hour))\d\d?/\d\d? | (?(said)|{_ON})\d\d?\.\d\d?\.)"""),
    ("spelt", r"(?:(?P<year>\d{4})\s?[年년]\s?)?(?P<month>\d\d?)\s?[月월]\s?(?P<day>\d\d?)\s?[日일]"),
    ("spelt", rf"""{_SAID}(?:the\s+)?(?:(?P<until>\d\d?){_NTH}\s?(?:[-–]|to\s|(?<=\s)and\s)\s?)?(?P<day>{_NUMBER}){_NTH}
        (?:\s+of\s+|\s+de\s+|[\s-]?)(?P<month>{_MONTH})(?!\s+\d\d?\b(?![:h]|\s*[ap]m))
        (?!(?<=may)\s+(?:be|run|have|stop|not|go|leave|i|we)\b){_YEAR}"""),
    ("spelt", rf"""{_SAID}(?P<month>{_MONTH})\.?\s+(?:the\s+)?(?P<day>{_NUMBER})(?:st|nd|rd|th)?
        (?:\s?(?:[-–]|to\s|through\s)\s?(?P<until>\d\d?)(?:st|nd|rd|th)?(?![:.]\d|\s?[ap]m))?{_YEAR}"""),
    ("spelt", rf"""{_SAID}(?(said)|{_ON})(?:the\s+)?(?P<day>\d\d?)(?:st|nd|rd|th)
        (?(said)|(?=\s*(?:[?.,!]|$|(?:at|from|after|before|between)\b)))"""),
    ("in_month", rf"""(?:(?P<nth>first|second|third|fourth|last)\s+)?
        (?:(?P<weekday>{_DAY})|(?P<working>{date_words.WORKING_DAY})|weekend)s?
        \s+(?:in|of|during)\s+(?P<month>{_MONTH}){_YEAR}"""),
    ("relative", rf"""(?<!la\s)(?<!esta\s)(?<!heute\s)
        (?P<word>{_any_of(date_words.FROM_TODAY)}|this(?=\s+(?:morning|afternoon|evening)))s?
        | (?:in\s+|(?=\w+\s+\w+\s+from\s+(?:today|now)\b))(?P<count>{_COUNT}|a(?=\s+week(?:\s+from|['’]s)))
          \s+(?P<unit>day|week)(?:s['’]?|['’]s)?(?:\s+time|\s+from\s+(?:today|now))?
        | (?P<weekday>{_DAY})\s+(?:of\s+)?(?P<shift>this|next|last)\s+week"""),
    ("period", rf"""(?<=the\s)(?:next|coming)\s+(?P<count>{_COUNT})\s+(?P<step>day|week)s
        | (?P<shift>this|next|(?<!the\s)last)\s+(?:coming\s+)?(?P<unit>weekend|week|month|year)
        | (?:{_IN}|(?={_MONTH}\s+(?:de\s+)?20\d\d)|(?=january|february|april|june|july|august|\w+[emo]ber\b))
          (?:(?P<month>{_MONTH}){_YEAR}|(?P<whole_year>20[0-3]\d))"""),
    ("kind_of_day", rf"""(?:(?P<shift>this|next|(?<!the\s)last)\s+(?:coming\s+)?
          | (?P<usual>typical|normal|ordinary|regular|usual|standard|(?<!on\s)average)\s+)?
        (?:(?P<working>{date_words.WORKING_DAY}) | (?P<weekend>{date_words.WEEKEND}) | (?(usual)(?<=al\s)day|(?!))
          | (?!(?<=the\s)sun\b|(?:(?<=\bi\s)|(?<=\bwe\s))sat\b|s(?:at|un)\s(?:valley|in|at\sthe)\b)(?P<weekday>{_DAY}))
        (?P<plural>s|en|er|ar)?(?:na|sin)?(?!\s*[=<>]|['"`’]?\s+(?:column|field|flag|is\s+[01]|set\s+to))"""),
)  # fmt: skip
# Dates that would be misread as a plain day of the week.
_UNREAD = rf"""(?:black|palm|holy|ash|cyber|whit|bank\s+holiday)\s+{_DAY}|thanksgiving
    | (?:labou?r|memorial|independence|veterans?|presidents?|mlk|anzac|australia|canada|may)['’]?s?['’]?\s+day
    | (?:{_DAY}|week|weekend)\s+after\s+next | \w+\s+weeks?\s+(?:on|from)\s+(?:{_DAY}|tomorrow)"""


class _BadDate(Exception):
    pass


def find_dates(feed: Calendar, text: str, today: date, near: date | None) -> tuple[list[Dates], dict[Span, str]]:
    """Return the dates of a text, and what is wrong with each that cannot be read.

    `near` is the date under discussion, from which "Saturday" is counted.
    """
    dates, rest = list(_Reader(feed, today, near).holidays(text)), text
    faults: dict[Span, str] = {}
    for method, pattern in (("unread", _UNREAD), *_FORMS):
        rest = blanked(rest, [*faults, *(each.span for each in dates)])
        reader = _Reader(feed, today, next((each.first for each in dates if each.kind in ("date", "relative")), near))
        for found in re.finditer(
            rf"(?ix)(?<![a-zà-ÿа-я\d_])(?!(?<=[:/.])\d|(?<=\d-)\d)(?:{pattern})(?![a-zà-ÿа-я\d_]|[-/:]\d)", rest
        ):
            try:
                dates += getattr(reader, method)(found, {k: v.lower() for k, v in found.groupdict().items() if v})
            except (_BadDate, ValueError, KeyError, OverflowError) as fault:
                fallback = f"'{found[0]}' cannot be read as a date. Write it as YYYY-MM-DD."
                faults[found.span()] = str(fault) if isinstance(fault, _BadDate) else fallback
    return _joined(sorted(dates, key=lambda each: each.span), text), faults


def _joined(dates: list[Dates], text: str) -> list[Dates]:
    """Make one of a date that is given twice, as in "2026-12-25 (a Friday)", and a period of "the week of" a date."""
    joined: list[Dates] = []
    for each in dates:
        gap = joined and re.fullmatch(r",? (\((?:a )?|is )?", text[joined[-1].span[1] : each.span[0]])
        week = cues.after(r"week (of|starting|beginning|commencing|from)(?: on)? ", text, each.span[0])
        is_one_day = each.kind != "typical" or each.weekdays[1:]  # "weekends" gives two dates
        if gap and is_one_day and (joined[-1].first, joined[-1].last) == (each.first, each.last):
            span = (joined[-1].span[0], each.span[1] + (text[each.span[1] :][:1] == ")" and "(" in gap[0]))
            joined[-1] = replace(joined[-1], words=text[slice(*span)], span=span)
        elif week and each.kind == "date":
            first, span = each.first - timedelta(each.first.weekday() * (week[1] == "of")), (week.start(), each.span[1])
            joined.append(Dates(text[slice(*span)], span, "period", first, first + timedelta(6)))
        else:
            joined.append(each)
    return joined


def _dates(found: re.Match[str], kind: DateKind, first: date, last: date | None = None) -> Dates:
    """Return the dates of a match, if any day of the week that it gives is right."""
    if (said := found.groupdict().get("said")) and not last and _DAYS[said.lower()] != first.weekday():
        raise _BadDate(f"{first} is a {WEEKDAYS[first.weekday()]}, not a {said}. Correct one of them.")
    return Dates(found[0], found.span(), kind, first, last or first)


class _Reader:
    """Works out which dates words mean. A method gets a match, and the groups that it has, in lower case."""

    def __init__(self, feed: Calendar, today: date, near: date | None) -> None:
        self._feed, self._today, self._near = feed, today, near
        self._start = near or (today if feed.covers(today) else feed.first or today)

    def holidays(self, text: str) -> Iterator[Dates]:
        words, end = split_words(text), 0
        for run in (words[first : first + length] for first in range(len(words)) for length in range(8, 0, -1)):
            year = re.match(r",? (20\d\d)\b(?![-/])", text[run[-1].end : run[-1].end + 8])
            known = date_words.holiday_dates(self._feed.country, int(year[1]) if year else self._start.year)
            days = [
                day for day in known.get(tuple(word.key for word in run), ()) if not year or day.year == int(year[1])
            ]
            if days and run[0].start >= end:
                day, end = self._likeliest(days), run[-1].end + (year.end() if year else 0)
                yield Dates(text[run[0].start : end], (run[0].start, end), "date", day, day)

    def unread(self, found: re.Match[str], has: dict[str, str]) -> list[Dates]:
        if not re.search(rf"(?i)\d[-/.]\d|{_MONTH} \d|\d\w* {_MONTH}", found.string):  # the date is not given as well
            raise ValueError
        return []

    def numeric(self, found: re.Match[str], has: dict[str, str]) -> Iterator[Dates]:
        """Read 3/11/2025 as the agency's country does."""
        digits = has["digits"].removesuffix(".")
        short = re.fullmatch(r"\d\d?([/.])\d\d?", digits)
        readings = date_readings(f"{digits}{short[1]}2000" if short else digits)
        order = {True: MONTH_FIRST, False: DAY_FIRST, None: ""}[date_words.is_month_first(self._feed.country)]
        if not (day := only(readings) or readings.get(order)):
            raise (
                _BadDate(f"{digits} could have the day or the month first. Write it as YYYY-MM-DD.")
                if readings
                else ValueError
            )
        yield _dates(found, "date", self._in_likeliest_year(day.month, day.day) if short else day)

    def spelt(self, found: re.Match[str], has: dict[str, str]) -> Iterator[Dates]:
        number = _ORDINALS.index(has["day"]) + 1 if has["day"] in _ORDINALS else int(has["day"])
        if "month" not in has:
            days = (self._start + timedelta(step) for step in range(62))
            day = self._likeliest([day for day in days if day.day == number])
        else:
            month = _MONTHS.get(has["month"]) or int(has["month"])
            day = date(int(has["year"]), month, number) if "year" in has else self._in_likeliest_year(month, number)
        if "until" in has:
            yield _dates(found, "period", *sorted((day, day.replace(day=int(has["until"])))))
        else:
            yield _dates(found, "date", day)

    def in_month(self, found: re.Match[str], has: dict[str, str]) -> Iterator[Dates]:
        """Read "Saturdays in March" and "the first Monday in March"."""
        weekdays = (_DAYS[has["weekday"]],) if "weekday" in has else tuple(range(5)) if "working" in has else (5, 6)
        [month] = self.period(found, has)
        if "nth" not in has:
            yield replace(month, weekdays=weekdays)
            return
        is_weekend, days = len(weekdays) == 2, (month.first + timedelta(step) for step in range(month.last.day))
        days_of_kind = [day for day in days if day.weekday() in weekdays[: 1 if is_weekend else 5]]
        day = days_of_kind[_ORDINALS.index(has["nth"]) if has["nth"] != "last" else -1]
        yield _dates(found, "period" if is_weekend else "date", day, day + timedelta(is_weekend))

    def relative(self, found: re.Match[str], has: dict[str, str]) -> Iterator[Dates]:
        days = date_words.FROM_TODAY.get(has.get("word", ""), 0)
        if "count" in has:
            days = read_number(has["count"]) * (7 if has["unit"] == "week" else 1)
        elif "shift" in has:
            days = 7 * _SHIFTS[has["shift"]] + _DAYS[has["weekday"]] - self._today.weekday()
        yield _dates(found, "relative", self._today + timedelta(days))

    def period(self, found: re.Match[str], has: dict[str, str]) -> Iterator[Dates]:
        first, unit, shift = self._today, has.get("unit", ""), _SHIFTS[has.get("shift", "this")]
        if "count" in has:
            last = first + timedelta(read_number(has["count"]) * (7 if has["step"] == "week" else 1) - 1)
        elif unit.startswith("week"):
            last = first + timedelta(7 * shift + 6 - first.weekday())
            first = last - timedelta(1 if unit == "weekend" else 6)
        elif unit == "year" or "whole_year" in has:
            year = int(has.get("whole_year", first.year + shift))
            first, last = date(year, 1, 1), date(year, 12, 31)
        else:
            year, month = divmod(first.year * 12 + first.month - 1 + shift, 12)
            if not unit:
                month = _MONTHS[has["month"]] - 1
                year = int(has.get("year") or self._in_likeliest_year(month + 1, 1, 15, 28).year)
            first, last = date(year, month + 1, 1), date(year, month + 1, monthrange(year, month + 1)[1])
        yield _dates(found, "period", first, last)

    def kind_of_day(self, found: re.Match[str], has: dict[str, str]) -> Iterator[Dates]:
        named = (_DAYS[has["weekday"]],) if "weekday" in has else ()
        is_any = has.keys() & {"usual", "plural"} or cues.after(
            "(?:an?|any|every|each|per|un|einem) ", found.string, found.start()
        )
        is_remark = cues.after("\0,? \\(a ", found.string, found.start())
        if named and ("shift" in has or is_remark or (not is_any and self._feed.covers(self._near or self._today))):
            steps = {"last": range(-1, -8, -1), "next": range(1, 8)}.get(has.get("shift", ""), range(7))
            days = ((self._today if "shift" in has else self._start) + timedelta(step) for step in steps)
            yield replace(_dates(found, "weekday", next(day for day in days if day.weekday() in named)), weekdays=named)
            return
        remark = "a typical one, as today is outside the feed's dates" if named and not is_any else ""
        for weekdays in [(5,), (6,)] if "weekend" in has else [named or tuple(range(5))]:
            if day := self._feed.typical("weekday" if weekdays[1:] else WEEKDAYS[weekdays[0]].lower()):
                yield replace(_dates(found, "typical", day), weekdays=weekdays, remark=remark)

    def _in_likeliest_year(self, month: int, *numbers: int) -> date:
        days = []
        for year in range(self._start.year - 4, self._start.year + 5):
            with suppress(ValueError):
                days += [date(year, month, number) for number in numbers]
        return self._likeliest(days)

    def _likeliest(self, days: list[date]) -> date:
        """Choose the coming one, unless a date is under discussion: after the 26th, "Christmas" is still the 25th."""
        start, covers = self._start, self._feed.covers
        return min(days, key=lambda day: (not covers(day), day < start and not self._near, abs(day - start)))
