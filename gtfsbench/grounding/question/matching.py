"""The runs of a question's words that fit a name in the feed: whole, in part or misspelt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gtfsbench.grounding.question import cues
from gtfsbench.grounding.question.gazetteer import Entry, Gazetteer
from gtfsbench.grounding.question.words import GRAMMAR, TRANSIT_WORDS, Word, is_common, is_english, is_unspaced
from gtfsbench.grounding.resolved import Entity, Fit, Span

_MOST_WORDS = 40
_MOST_CANDIDATES = 30
_KINDS = ("stop", "route", "headsign", "agency_name")  # likeliest first


class _Quality(NamedTuple):
    """How well words fit a name. Greater is better."""

    spelt_right: bool
    whole: bool
    in_order: bool  # next to each other, as the name has them


@dataclass(frozen=True)
class Fitting:
    """A run of words, and the names of one kind that it fits best."""

    span: Span
    words: tuple[Word, ...]
    kind: str
    quality: _Quality
    starts_name: bool
    entities: tuple[Entity, ...]

    @property
    def fit(self) -> Fit:
        """The quality, as a `Name` gives it."""
        return "misspelt" if not self.quality.spelt_right else "exact" if self.quality.whole else "partial"

    @property
    def rank(self) -> tuple[int, bool, bool, int]:
        """Of fittings that overlap, the greatest wins: the one that explains the most words of substance."""
        substance = sum(len(word.key) for word in self.words if word.key not in TRANSIT_WORDS)
        return substance, self.quality.whole, self.quality.spelt_right, len(self.words)


def find_fittings(gazetteer: Gazetteer, text: str, words: Sequence[Word]) -> list[Fitting]:
    """For each run of words that reads as a name in this text, its likeliest meaning. The best come first."""
    words = [word for word in words if word.key != "and"]
    spellings = [_spellings(gazetteer, word) for word in words]
    found = []
    for first in range(len(words)):
        places: set[int] | None = None
        for last in range(first, min(first + _MOST_WORDS, len(words))):
            having = set().union(*(gazetteer.having.get(key, ()) for key in spellings[last]))
            if not (places := having if places is None else places & having):
                break
            run = tuple(words[first : last + 1])
            entries = [gazetteer.entries[place] for place in sorted(places)]
            fittings = _by_kind(gazetteer, run, spellings[first : last + 1], entries)
            if plausible := [each for each in fittings if _reads_as_a_name(each, text)]:
                found.append(max(plausible, key=lambda each: _preference(each, text)))
    return sorted(found, key=lambda each: each.rank, reverse=True)


def best_fitting(gazetteer: Gazetteer, words: Sequence[Word], kinds: Sequence[str] = _KINDS) -> Fitting | None:
    """What words mean that are known to be a name, as those in quotes are."""
    run = tuple(word for word in words if word.key != "and")[:_MOST_WORDS]
    spellings = [_spellings(gazetteer, word) for word in run]
    having = [set().union(*(gazetteer.having.get(key, ()) for key in keys)) for keys in spellings]
    entries = [gazetteer.entries[place] for place in sorted(set.intersection(*having))] if run else []
    fittings = [each for each in _by_kind(gazetteer, run, spellings, entries) if each.kind in kinds]
    return max(fittings, key=lambda each: (each.quality, -kinds.index(each.kind)), default=None)


def _spellings(gazetteer: Gazetteer, word: Word) -> set[str]:
    may_be_misspelt = len(word.folded) > 3 and word.folded.isalpha() and word.key not in TRANSIT_WORDS
    return {word.key, *(gazetteer.spelt_like(word.folded) if may_be_misspelt else ())}


def _by_kind(
    gazetteer: Gazetteer, run: tuple[Word, ...], spellings: Sequence[set[str]], entries: Sequence[Entry]
) -> Iterator[Fitting]:
    fits: dict[str, list[tuple[_Quality, bool, Entry]]] = {}
    for entry in entries:
        if fit := _fit(run, spellings, entry):
            fits.setdefault(entry.entities[0].kind, []).append((*fit, entry))
    for kind, found in fits.items():
        best = max(quality for quality, _, _ in found)
        chosen = sorted((each for each in found if each[0] == best), key=lambda e: (not e[1], len(e[2].keys)))
        if best.whole and kind == "route":
            chosen = chosen[:1]  # one route's short name wins over another's long name
        elif kind == "stop":  # "San Francisco" is San Francisco Station, and not South San Francisco Station
            said = gazetteer.filler.union(*spellings)
            chosen = [each for each in chosen if said.issuperset(each[2].keys)] or chosen
        entities: dict[tuple[str, ...], Entity] = {}
        for entity in (entity for _, _, entry in chosen for entity in entry.entities):
            entities.setdefault(entity.ids, entity)
        # A station stands for its platforms, whose names often hold its own.
        stations = {key for ids in entities for key in ids if kind == "stop"}
        kept = [each for ids, each in entities.items() if gazetteer.place_of(ids[0]) not in stations - set(ids)]
        span = (run[0].start, run[-1].end)
        yield Fitting(span, run, kind, best, chosen[0][1], tuple(kept)[:_MOST_CANDIDATES])


def _fit(run: tuple[Word, ...], spellings: Sequence[set[str]], entry: Entry) -> tuple[_Quality, bool] | None:
    """The quality of the fit, and whether the words start the name."""
    taken: list[int] = []
    for word, keys in zip(run, spellings, strict=True):
        free = [place for place, key in enumerate(entry.keys) if key in keys and place not in taken]
        if not free:
            return None
        after = taken[-1] if taken else -1
        taken.append(min(free, key=lambda place: (entry.keys[place] != word.key, place < after)))
    slips = sum(entry.keys[place] != word.key for word, place in zip(run, taken, strict=True))
    whole, in_order = len(taken) == len(entry.keys), taken == list(range(taken[0], taken[0] + len(taken)))
    if slips > 2 or not (whole or taken == sorted(taken)):
        return None
    return _Quality(not slips, whole, in_order), in_order and taken[0] == 0


def _reads_as_a_name(fitting: Fitting, text: str) -> bool:
    """Whether the words are meant as this name, and are not ordinary words that happen to fit it."""
    (start, end), words, quality = fitting.span, fitting.words, fitting.quality
    written, keys = text[start:end], [word.key for word in words]
    as_route = fitting.kind == "route" and cues.says_route(text, fitting.span)
    if fitting.kind == "headsign":
        is_towards = cues.role(text, fitting.span) == "towards"
        if is_towards == quality.whole and quality.spelt_right:
            return is_towards and quality.in_order and not GRAMMAR.issuperset(keys)
        if not is_towards and not quality.whole:
            return False
    if all(map(is_unspaced, keys)):
        return quality.in_order and len(keys) >= (2 if quality.whole else 4)
    if re.search(r"[?!;]|\d:\d", written) or (re.search(r"[,:]|\w{4}\. ", written) and not quality.in_order):
        return False
    if re.search(r"(?i)\s(?:and|to)\s", written) and not as_route and _joins_two_places(fitting, text):
        return False
    if all(key.isdigit() for key in keys):
        return len(keys) > 1 and quality.whole and quality.in_order and " " not in written
    capital = any(text[w.start].isupper() and not cues.starts_sentence(text, w.start) for w in words if w.key != "i")
    placed = as_route or cues.may_be_place(text, fitting.span)
    if quality.whole and quality.spelt_right:
        return _is_whole_name(fitting, capital=capital, placed=placed, as_route=as_route)
    if not quality.whole and (keys[0] in GRAMMAR or keys[-1] in GRAMMAR) and not (fitting.starts_name and capital):
        return False
    if not quality.whole and fitting.kind in ("route", "agency_name") and not (as_route or capital):
        return False
    substance = [word.folded for word in words if word.key not in TRANSIT_WORDS and not word.key.isdigit()]
    if not quality.spelt_right:
        if quality.whole and len(words) > 1:
            return quality.in_order and (capital or placed or not all(map(is_common, substance)))
        rare = [word for word in substance if not is_english(word) and (len(word) > 4 or len(words) > 1)]
        return bool(rare) and (capital or placed or quality.whole)
    if not substance:
        return len(words) > 1 and quality.in_order and keys[-1] not in GRAMMAR and (capital or _numbered(keys, placed))
    if len(words) > 1:
        return capital or placed or (quality.in_order and (fitting.starts_name or not all(map(is_common, substance))))
    if len(keys[0]) < 3:
        return False
    if capital or as_route or not is_english(substance[0]):
        return capital or placed or fitting.starts_name
    # "to the airport" names a place, and "to decide" does not.
    after_to = cues.role(text, fitting.span) == "to" and not text[:start].lower().endswith("the ")
    if start == 0 or after_to:
        return fitting.starts_name and (not is_common(substance[0]) or (after_to and cues.ends_phrase(text, end)))
    return bool(cues.role(text, fitting.span)) and (not is_common(substance[0]) or cues.ends_phrase(text, end))


def _is_whole_name(fitting: Fitting, *, capital: bool, placed: bool, as_route: bool) -> bool:
    keys = [word.key for word in fitting.words]
    ordinary = all(key in TRANSIT_WORDS for key in keys)
    if len(keys) > 1:
        if not fitting.quality.in_order:
            return not ordinary and fitting.kind == "stop"
        return capital or as_route or not ordinary or (fitting.kind == "stop" and not GRAMMAR.issuperset(keys))
    if ordinary or len(keys[0]) < 3:
        has_digit = any(map(str.isdigit, keys[0])) and fitting.kind == "route"
        return (
            has_digit or (capital and keys[0] not in GRAMMAR and (placed or len(keys[0]) > 2)) or (as_route and capital)
        )
    return capital or placed or not is_common(keys[0])


def _numbered(keys: Sequence[str], placed: bool) -> bool:
    """Whether it is a street such as "42 street" or "main street"."""
    return keys[-1] in ("street", "avenue", "road", "square", "station", "center") and (placed or keys[0].isdigit())


def _joins_two_places(fitting: Fitting, text: str) -> bool:
    """In "between Elm and Oak" and "Elm to Oak" there are two places, even if a route or a corner has both words."""
    start, end = fitting.span
    if fitting.kind != "stop":
        as_written = any(text[start:end].casefold() in entity.name.casefold() for entity in fitting.entities)
        return not as_written or not (cues.role(text, fitting.span) == "towards" or text[:start].endswith("the "))
    return text[:start].lower().endswith("between ") and " and " not in text[end:].lower()


def _preference(fitting: Fitting, text: str) -> tuple[bool, bool, bool, int]:
    role = cues.role(text, fitting.span)
    wanted = "headsign" if role == "towards" else "route" if cues.says_route(text, fitting.span) else role and "stop"
    # A headsign is mostly the short name of a stop, and is meant only where the words say so.
    whole = fitting.quality.whole and fitting.kind != "headsign"
    return fitting.quality.spelt_right, fitting.kind == wanted, whole, -_KINDS.index(fitting.kind)
