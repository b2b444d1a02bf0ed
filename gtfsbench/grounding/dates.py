"""The dates that words mean, and what a feed says of a date."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from gtfsbench.ask.answer import Day
from gtfsbench.errors import InputError
from gtfsbench.grounding.index import FeedIndex

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_FROM_TODAY = {"today": 0, "tonight": 0, "tomorrow": 1, "yesterday": -1, "the day after tomorrow": 2}
_FEASTS = {"christmas day": (12, 25), "christmas eve": (12, 24), "christmas": (12, 25)}
_FEASTS |= {"new years day": (1, 1), "new years eve": (12, 31)}
_DATE = re.compile(
    rf"""(?<![\w:/-])(?P<on>on\s+)?(?:
        (?:(?P<said>{"|".join(_WEEKDAYS)}),?\s+(?:the\s+)?)?(?:
            (?P<iso>\d{{4}}[-/]\d\d?[-/]\d\d?|20\d\d(?:0\d|1[0-2])[0-3]\d)
          | (?P<local>\d\d?[/.]\d\d?[/.]\d{{4}})
          | (?:(?P<named>(?:the\s+)?\d\d?(?:st|nd|rd|th)?\s+(?:of\s+)?{_MONTH}(?!\s+\d\d?\b(?!:))
                | {_MONTH}\.?\s+\d\d?(?:st|nd|rd|th)?)
              | (?P<feast>christmas(?:\s+(?:day|eve))?|new\s+year['’]?s\s+(?:day|eve))
            )(?:,?\s+(?P<year>\d{{4}}))?)
      | (?P<relative>{"|".join(words.replace(" ", "[ ]") for words in _FROM_TODAY)})
      | (?:(?P<which>this|next|(?<!the\s)last|a)\s+)?(?P<weekday>{"|".join(_WEEKDAYS)}|weekday)
        (?!\s+(?:of|in)\s+{_MONTH}\b)
    )(?![\w/-]|:\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_DAYS_OF_A_WEEK = re.compile(r"(?i)\b(?:mon|tues)day (?:to|through) \w+day\b|\b(?:every|each|per) \w+day\b")


class Calendar:
    def __init__(self, index: FeedIndex) -> None:
        self._index = index
        self.first: date | None
        self.last: date | None
        self.first, self.last = index.rows("FROM derived.service_span")[0]

    def covers(self, day: date) -> bool:
        return self.first is not None and self.last is not None and self.first <= day <= self.last

    def span(self) -> str:
        return f"{self.first} to {self.last}" if self.first else "no dates"

    def today(self) -> date:
        """Where the agency is, which need not be where the user is."""
        for (zone,) in self._index.rows("SELECT agency_timezone FROM agency WHERE agency_timezone NOTNULL LIMIT 1"):
            with suppress(KeyError, ValueError, OSError):
                return datetime.now(ZoneInfo(zone)).date()
        return datetime.now(UTC).astimezone().date()

    def describe(self, day: date, origin: str = "") -> Day:
        def services(kind: int) -> tuple[str, ...]:
            query = "SELECT DISTINCT service_id FROM calendar_dates WHERE date = ? AND exception_type = ? ORDER BY 1"
            return tuple(str(service) for (service,) in self._index.rows(query, day, kind))

        covered = self.covers(day)
        return Day(
            date=day,
            weekday=_WEEKDAYS[day.weekday()],
            origin=origin,
            in_feed=covered,
            runs=self._index.rows("SELECT count(*) FROM runs WHERE date = ?", day)[0][0] if covered else None,
            added=services(1),
            removed=services(2),
        )

    def spell_out(self, text: str, near: date | None, names: Collection[str] = ()) -> tuple[str, dict[date, str]]:
        """`text` with each date as YYYY-MM-DD, and the dates with the words that each came from.

        A weekday is the first from `near` on. `names` are left alone: Friday Harbor is a stop.
        """
        named = [found.span() for name in names for found in re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text)]
        named += [found.span() for found in _DAYS_OF_A_WEEK.finditer(text)]
        dates: dict[date, str] = {}

        def spelt(match: re.Match[str]) -> str:
            start = match.end("on") if match["on"] else match.start()
            if any(before < match.end() and start < after for before, after in named):
                return match[0]
            words = text[start : match.end()]
            if words.endswith(" may") and not (match["on"] or match["said"]):  # "route 1 may run"
                return match[0]
            if match["weekday"] and re.search(r"\d \((?:a )?$|\d, $", text[:start]) and dates:  # a remark on a date
                return match[0]
            try:
                day, why = self._meant(match, next(reversed(dates), near))
            except (ValueError, OverflowError):
                raise InputError(f"There is no date '{words}'. Write it as YYYY-MM-DD.") from None
            if match["said"] and match["said"].title() != _WEEKDAYS[day.weekday()]:
                raise InputError(f"{day} is a {_WEEKDAYS[day.weekday()]}, not a {match['said']}. Correct one of them.")
            dates.setdefault(day, "" if match["iso"] else f'"{words}"{why}')
            bare = match["relative"] and not re.search(r"(?i)\b(for|from|to|until|after|before|than) $", text[:start])
            return f"on {day}" if match["on"] or bare else str(day)

        return _DATE.sub(spelt, text), dates

    def start(self, near: date | None) -> tuple[date, str]:
        """The date to count from, and a remark where it is not the one that a user would assume."""
        if near or self.covers(self.today()) or self.first is None:
            return near or self.today(), ""
        first = self._index.rows("SELECT min(date) FROM service_dates")[0][0]
        return first or self.first, ", the feed's first, as today is outside its dates"

    def _meant(self, match: re.Match[str], near: date | None) -> tuple[date, str]:
        if match["iso"]:
            numbers = re.split("[-/]", match["iso"])
            return date(*map(int, numbers)) if len(numbers) == 3 else date.fromisoformat(match["iso"]), ""
        if match["local"]:
            one, other, year = map(int, re.split("[/.]", match["local"]))
            if one != other and max(one, other) <= 12:
                raise InputError(f"{match['local']} could have the day or the month first. Write it as YYYY-MM-DD.")
            return date(year, min(one, other), max(one, other)), ""
        if match["relative"]:
            return self.today() + timedelta(_FROM_TODAY[match["relative"].lower()]), ""
        which = (match["which"] or "").lower()
        start, why = (self.today(), "") if which in ("this", "next", "last") else self.start(near)
        if match["weekday"]:
            name = match["weekday"].title()
            steps = {"last": range(-1, -8, -1), "next": range(1, 8)}.get(which, range(7))
            days = (start + timedelta(step) for step in steps)
            wanted = range(5) if name == "Weekday" else [_WEEKDAYS.index(name)]
            return next(day for day in days if day.weekday() in wanted), why
        month, number = _month_and_day(match)
        if match["year"]:
            return date(int(match["year"]), month, number), ""
        days_of_years = []
        for year in range(start.year - 4, start.year + 5):
            with suppress(ValueError):
                days_of_years.append(date(year, month, number))
        # The coming one, unless a date is under discussion: after the 26th, "Christmas Day" is still the day before.
        return min(days_of_years, key=lambda d: (not self.covers(d), d < start and not near, abs(d - start))), ""


def _month_and_day(match: re.Match[str]) -> tuple[int, int]:
    if match["feast"]:
        return _FEASTS[" ".join(re.sub("['’]", "", match["feast"]).lower().split())]
    words = match["named"].lower()
    return _MONTHS.index(re.findall(_MONTH, words)[0][:3]) + 1, int(re.findall(r"\d+", words)[0])
