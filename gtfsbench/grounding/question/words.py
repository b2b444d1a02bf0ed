"""Split questions and names into comparable words, and tell ordinary words from names."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from spellchecker import SpellChecker

# Chinese, Japanese and Korean put no space after a name, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(
    rf"[{_UNSPACED}]|[^\W_{_UNSPACED}](?:[^\W_{_UNSPACED}]|(?<!\b[ldLD])['’](?=[^\W\d_])|[\u0300-\u036f])*"
)
_SPELLINGS = (
    "street st saint str", "avenue ave av", "road rd", "boulevard blvd", "drive dr", "lane ln", "square sq",
    "station stn sta", "center centre ctr", "place pl", "highway hwy", "parkway pkwy", "mount mt mountain",
    "heights hts", "junction jct", "university univ uni", "international intl", "hauptbahnhof hbf", "bahnhof bhf",
    "harbor harbour", "fort ft", "court ct", "circle cir", "terrace ter tce", "plaza plz", "avenida avda",
    "theater theatre", "north n nth", "south s sth so", "east e", "west w", "hospital hosp", "crescent cres",
)  # fmt: skip
_FULL_FORMS = {form: forms.split()[0] for forms in _SPELLINGS for form in forms.split()}
JOINERS = ("and", "at")
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_dictionary = cache(SpellChecker)
_COMMON = 3000  # uses in the dictionary's 1.6 billion words, which about 15,000 words have


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A part of a name never starts or ends with one of these.
GRAMMAR = _set("""
    a about after all an and any are as at be before between by can could did do does each every for from get go goes
    had has have how i if im in into is it its just many me much my near no not now of off on once only or our out over
    per please so than that the their them then there these they this those through till to toward towards until up us
    via vs was we were what whats when whens where which who why will with without would you
    best least most worst present
    against also am both but compare compared either except excluding give he her him his list more nor other she
    should show some still tell versus whose your
    de del la le les el los las da dos das der die von zu nach et y und al au aux con dans dem den des desde di du em en
    entre est hasta hay il na para par por pour que quel quelle sur um un una une vers vom wie zum zur
""")
# What any question about transit may say. They are a name only together with another word, or as the feed writes it.
_TRANSIT_WORDS = GRAMMAR | _set("""
    agency arrival arrivals arrive average block board boarding bound bus buses call calls change city coach count date
    day days depart departure departures destination direct direction distance earliest east end evening express fare
    feed ferry final finish first frequency front headway home hour hours id inbound journey last late latest leave
    leaves line lines local long longest loop main midnight mile miles minute minutes morning name network new next
    night noon north number one origin outbound peak place platform point rail ride route routes run runs schedule
    service services shuttle south start station stations stop stops street subway system terminal terminus ticket time
    times timetable today total train trains tram trams transfer transit trip trips two wait way week weekday weekend
    west work zone northbound southbound eastbound westbound
    avenue boulevard center drive lane road square
    monday tuesday wednesday thursday friday saturday sunday
    nb sb eb wb ib ob accessible adult bike bikes busiest daily gtfs limited rush stopping wheelchair
    arret arrets autobus autobuses bahn busse estacao estacion fahrt fahrten fermata gare haltestelle haltestellen
    ligne lignes linea lineas linha linhas linie linien linja linje onibus parada paradas pysakki ruta tren trenes zug
""")


class Word(NamedTuple):
    """A word of a text, and where it stands."""

    folded: str  # without case, accents and apostrophes
    key: str  # the same, with an abbreviation written out
    start: int
    end: int


def split_words(text: str) -> list[Word]:
    """Return the words of a text."""
    return [Word(*_forms(found[0]), *found.span()) for found in _WORD.finditer(text)]


def name_keys(name: str) -> tuple[str, ...]:
    """Return the words of a name, without `JOINERS`, so that "Elm & Oak" is "Elm and Oak" and "Elm at Oak"."""
    return tuple(key for word in _WORD.findall(name) if (key := _forms(word)[1]) not in JOINERS)


@lru_cache(maxsize=100_000)
def _forms(word: str) -> tuple[str, str]:
    letters = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", word.casefold()))
    folded = unicodedata.normalize("NFC", letters).replace("ø", "o").replace("æ", "ae")
    return folded, _FULL_FORMS.get(folded) or re.sub(r"(?<=\d)(?:st|nd|rd|th)$|(?<=...str)asse$", "", folded)


def read_number(word: str) -> int:
    """Return the value of digits, of one of `NUMBERS`, or of "a" as in "a week"."""
    word = word.lower()
    return int(word) if word.isdigit() else NUMBERS.index(word) + 1 if word in NUMBERS else 1


def is_unspaced(key: str) -> bool:
    """Tell whether the word is one character of a script that has no spaces."""
    return bool(re.match(f"[{_UNSPACED}]", key))


def rarity(word: str) -> int:
    """Return 0 for a word of any question about transit, 1 for a common one, 2 for a rare one, and else 3."""
    if word in _TRANSIT_WORDS:
        return 0
    uses = _dictionary()[word]
    return 1 if uses >= _COMMON or word.isdigit() or len(word) < 2 else 2 if uses or len(word) < 4 else 3
