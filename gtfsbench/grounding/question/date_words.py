"""The words for months, days and holidays, in English and other languages."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import date
from functools import cache

from babel import Locale, UnknownLocaleError

from gtfsbench.grounding.question.words import name_keys, rarity

_LANGUAGES = ("es", "fr", "de", "pt", "it", "nl", "sv", "nb", "da", "fi", "pl", "cs", "ru", "ja", "zh", "ko", "en")
_FROM_TODAY = {
    -2: "the day before yesterday|day before yesterday",
    -1: "yesterday|last night|ayer|gestern|ontem|eilen|昨日",
    0: "today|tonight|tonite|2day|hoy|hoje|aujourd'hui|aujourd’hui|heute|oggi|vandaag|i dag|idag|tänään|dzisiaj|сегодня"
    "|今日|今天|오늘",
    1: "tomorrow|tomorow|tommorow|tommorrow|tmrw|tmr|tmw|2moro|tomoz|mañana|manana|amanhã|amanha|demain|morgen|domani"
    "|i morgen|i morgon|imorgon|huomenna|jutro|завтра|明日|明天|내일",
    2: "the day after tomorrow|day after tomorrow|pasado mañana|après-demain|übermorgen",
}
FROM_TODAY = {words: days for days, choices in _FROM_TODAY.items() for words in choices.split("|")}
WORKING_DAY = (
    r"week[\s-]?day|wkday|week ?night|work(?:ing)? ?day|business day|school ?day|entre semana"
    r"|d[ií]as? (?:laborables?|de semana|[uú]t(?:il|eis))|(?<=en )semaine|jours? (?:de semaine|ouvr\w+)"
    r"|w(?:erk|ochen)tag|giorn[oi] ferial[ei]|arki(?:päivä\w*|sin)|[hv]\w?[ea]rdag|平日|평일|工作日"
    r"|mon(?:day)?s?(?: (?:to|through|thru) | ?[-–] ?)fri(?:day)?"
).replace(" ", "[ ]")
WEEKEND = r"week-?end|wknd|fin(?:es)? de semana|fim de semana|wochenende|週末|주말".replace(" ", "[ ]")
_OTHER_NAMES = {
    "Washington's Birthday": ("Presidents Day", "President's Day"),
    "Martin Luther King Jr. Day": ("MLK Day", "Martin Luther King Day"),
    "Juneteenth National Independence Day": ("Juneteenth",),
    "Labor Day": ("Labour Day",),
    "Labour Day": ("Labor Day",),
    "Christmas Day": ("Christmas", "Xmas", "Xmas Day"),
    "Christmas Eve": ("Xmas Eve",),
    "New Year's Day": ("New Year's",),
    "Easter Sunday": ("Easter",),
}
# These have the same date wherever they are observed, so Britain's and America's stand in where a country lacks them.
_EVERYWHERE = re.compile(r"Christmas (?:Day|Eve)|New Year's (?:Day|Eve)|Easter \w+day|Good Friday|Boxing Day|Halloween")


def month_and_day_names() -> tuple[dict[str, int], dict[str, int]]:
    """Return the names of the months, from 1, and of the days of the week, from Monday as 0."""
    months: dict[str, int] = {"sept": 9}
    days: dict[str, int] = {}
    for locale in map(Locale, _LANGUAGES):
        for context in ("format", "stand-alone"):
            months |= {name.lower(): n for n, name in locale.months[context]["wide"].items() if name.isalpha()}
            days |= {name.lower(): number for number, name in locale.days[context]["wide"].items()}
    months |= {name.lower(): number for number, name in Locale("en").months["format"]["abbreviated"].items()}
    days |= {name.lower(): number for number, name in Locale("en").days["format"]["abbreviated"].items()}
    days |= {"sabado": 5, "miercoles": 2, "tues": 1, "weds": 2, "thur": 3, "thurs": 3}
    return {name: number for name, number in months.items() if name < "\u3000"}, days


def is_month_first(country: str | None) -> bool | None:
    """Tell whether people in a country write 3/11 for 11 March. None means that it is not known."""
    if country and country != "CA":  # Canadians write it both ways
        with suppress(UnknownLocaleError):
            return str(Locale.parse(f"und_{country}").datetime_skeletons["Md"].pattern).startswith("M")
    return None


@cache
def holiday_dates(country: str | None, year: int) -> dict[tuple[str, ...], set[date]]:
    """Return a country's holidays in the years around `year`, by the words of their English and local names."""
    from holidays import country_holidays

    years = range(year - 2, year + 3)
    abroad = [
        country_holidays("GB", "ENG", years, observed=False),
        country_holidays("US", years=years, categories="unofficial"),
    ]
    named = [
        (name, day) for each in abroad for day in each for name in each.get_list(day) if _EVERYWHERE.fullmatch(name)
    ]
    with suppress(NotImplementedError):
        kinds = country_holidays(country or "")
        for language in {"en_US", kinds.default_language}:
            own = country_holidays(
                kinds.country, years=years, observed=False, language=language, categories=kinds.supported_categories
            )
            named += [(name, day) for day in own for name in own.get_list(day)]
    found = defaultdict(set)
    for name, day in named:
        for keys in map(name_keys, (name, *_OTHER_NAMES.get(name, ()))):
            found[keys].add(day)
            if len(keys) == 2 and keys[1] == "day" and (keys[0] == "thanksgiving" or rarity(keys[0]) > 1):
                found[keys[:1]].add(day)
    return {keys: days for keys, days in found.items() if keys and keys not in (("sunday",), ("sondag",))}
