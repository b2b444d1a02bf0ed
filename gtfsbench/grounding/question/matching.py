"""Find the runs of a question's words that fit a name in the feed: whole, in part or misspelt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from gtfsbench.grounding.question import cues
from gtfsbench.grounding.question.gazetteer import Entry, Gazetteer
from gtfsbench.grounding.question.words import (
    GRAMMAR,
    JOINERS,
    TRANSIT_WORDS,
    Word,
    is_common,
    is_english,
    is_unspaced,
    name_keys,
)
from gtfsbench.grounding.resolved import Entity, Fit, Span

_MOST_WORDS = 40
_NO_STREET = {"stop", "stops", "station", "bus", "train", "service"}
_CORNER = re.compile(r"(?i) and | at |[&/@+]")
# Ordinary words that do name a route where it has no other name, as on many railways.
_SERVICE_NAMES = ("express", "limited", "local", "shuttle")
_MOST_CANDIDATES = 30
_MANY = 8  # words in more stop names than this, such as the town's name, are a stop only after a preposition
KINDS = ("stop", "route", "headsign", "agency", "rider_category")  # likeliest first


class _Quality(NamedTuple):
    """How well words fit a name. Greater is better."""

    spelt_right: bool
    whole: bool
    in_order: bool  # next to each other, as the name has them


@dataclass(frozen=True)
class NameMatch:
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
        """Of matches that overlap, the greatest wins: the one that explains the most words of substance."""
        substance = sum(len(word.key) for word in self.words if word.key not in TRANSIT_WORDS)
        return substance, self.quality.whole, self.quality.spelt_right, len(self.words)


def find_matches(gazetteer: Gazetteer, text: str, words: Sequence[Word]) -> list[NameMatch]:
    """For each run of words that reads as a name in this text, its likeliest meaning. The best come first."""
    words = [_singular(gazetteer, word, text) for word in words if word.key not in JOINERS]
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
            matches = list(_by_kind(gazetteer, run, spellings[first : last + 1], entries))
            if any(each.kind == "stop" for each in matches):
                matches = [each for each in matches if not _is_named_after_a_stop(each, text)]
            if plausible := [each for each in matches if _reads_as_a_name(each, text)]:
                found.append(max(plausible, key=lambda each: _preference(each, text)))
    return sorted(found, key=lambda each: each.rank, reverse=True)


def best_match(gazetteer: Gazetteer, words: Sequence[Word], kinds: Sequence[str] = KINDS) -> NameMatch | None:
    """What words mean that are known to be a name, as those in quotes are."""
    run = tuple(word for word in words if word.key not in JOINERS)[:_MOST_WORDS]
    spellings = [_spellings(gazetteer, word) for word in run]
    having = [set().union(*(gazetteer.having.get(key, ()) for key in keys)) for keys in spellings]
    entries = [gazetteer.entries[place] for place in sorted(set.intersection(*having))] if run else []
    matches = [each for each in _by_kind(gazetteer, run, spellings, entries) if each.kind in kinds]
    return max(matches, key=lambda each: (each.quality, -kinds.index(each.kind)), default=None)


def _singular(gazetteer: Gazetteer, word: Word, text: str) -> Word:
    """Drop the ending of "the Crescent's" or "Acelas", unless a name has the word as it is."""
    if not word.key.endswith("s") or word.key in gazetteer.having or word.key[:-1] not in gazetteer.having:
        return word
    is_possessive = text[word.end - 2] in "'’"
    if not is_possessive and is_common(word.key[:-1]) and not cues.is_capitalised(text, word.start):
        riders = (gazetteer.entries[position].entities[0].kind for position in gazetteer.having[word.key[:-1]])
        if "rider_category" not in riders and word.key[:-1] not in _SERVICE_NAMES:
            return word
    return Word(word.folded[:-1], word.key[:-1], word.start, word.end - 2 * is_possessive)


def _spellings(gazetteer: Gazetteer, word: Word) -> set[str]:
    may_be_misspelt = len(word.folded) > 3 and word.folded.isalpha() and word.key not in TRANSIT_WORDS
    return {word.key, *(gazetteer.spelt_like(word.folded) if may_be_misspelt else ())}


def _by_kind(
    gazetteer: Gazetteer, run: tuple[Word, ...], spellings: Sequence[set[str]], entries: Sequence[Entry]
) -> Iterator[NameMatch]:
    fits: dict[str, list[tuple[_Quality, bool, Entry]]] = {}
    for entry in entries:
        if fit := _fit(run, spellings, entry):
            fits.setdefault(entry.entities[0].kind, []).append((*fit, entry))
    for kind, found in fits.items():
        best = max(quality for quality, _, _ in found)
        chosen = sorted((each for each in found if each[0] == best), key=lambda e: (not e[1], len(e[2].keys)))
        if best.whole and kind == "route":
            chosen = chosen[:1]  # one route's short name wins over another's long name
        elif not best.whole and gazetteer.filler.issuperset(word.key for word in run) and kind == "stop":
            continue
        entities: dict[tuple[str, ...], Entity] = {}
        for entity in (entity for _, _, entry in chosen for entity in entry.entities):
            entities.setdefault(entity.ids, entity)
        # A station stands for its platforms, whose names often hold its own.
        stations = {key for ids in entities for key in ids if kind == "stop"}
        kept = [each for ids, each in entities.items() if gazetteer.place_of(ids[0]) not in stations - set(ids)]
        span = (run[0].start, run[-1].end)
        yield NameMatch(span, run, kind, best, chosen[0][1], tuple(kept)[:_MOST_CANDIDATES])


def _fit(run: tuple[Word, ...], spellings: Sequence[set[str]], entry: Entry) -> tuple[_Quality, bool] | None:
    """The quality of the fit, and whether the words start the name."""
    taken: list[int] = []
    for word, keys in zip(run, spellings, strict=True):
        free = [place for place, key in enumerate(entry.keys) if key in keys and place not in taken]
        if not free:
            return None
        after = taken[-1] if taken else -1
        taken.append(min(free, key=lambda place: (entry.keys[place] != word.key, place < after)))
    is_corner = _CORNER.search(entry.entities[0].name)  # "Oak & Elm" is "Elm St & Oak Ave"
    slips = sum(entry.keys[place] != word.key for word, place in zip(run, taken, strict=True))
    whole, in_order = len(taken) == len(entry.keys), taken == list(range(taken[0], taken[0] + len(taken)))
    turns = sum(one > following for one, following in pairwise(taken))
    if slips > 2 or (turns and not whole and not (turns == 1 and is_corner and taken[0] > taken[-1])):
        return None
    return _Quality(not slips, whole, in_order), in_order and taken[0] == 0


def _reads_as_a_name(match: NameMatch, text: str) -> bool:
    """Tell whether the words are meant as this name, and are not ordinary words that happen to fit it."""
    (start, end), words, quality = match.span, match.words, match.quality
    written, keys = text[start:end], [word.key for word in words]
    if all(map(is_unspaced, keys)):
        return quality.in_order and len(keys) >= (2 if quality.whole else 3)
    if re.search(r"[?!;]|\d:\d", written) or (re.search(r"[,:]|\w{4}\. ", written) and not quality.in_order):
        return False
    if all(key.isdigit() for key in keys):
        return len(keys) > 1 and quality.whole and quality.in_order and " " not in written
    if match.kind == "rider_category":
        return quality.in_order and not {*keys} <= TRANSIT_WORDS - {"adult"} | {"rider", "riders"}
    as_route = match.kind == "route" and cues.says_route(text, match.span)
    if re.search(r"(?i)\s(?:and|to|at)\s", written) and not as_route and _joins_two_places(match, text):
        return False
    is_signed = cues.says_headsign(text, match.span) or cues.says_destination(text, match.span)
    if match.kind == "headsign" and not is_signed and (not quality.whole or all(map(is_common, keys))):
        return False
    if match.kind == "route" and not as_route and not quality.whole and cues.says_place(text, match.span):
        return False
    capital = any(cues.is_capitalised(text, word.start) for word in words if word.key != "i")
    placed = as_route or (match.kind in ("stop", "headsign") and cues.may_be_place(text, match.span))
    if quality.whole and quality.spelt_right:
        return _is_whole_name(match, capital=capital, placed=placed, as_route=as_route)
    if (
        not quality.whole
        and (keys[0] in GRAMMAR or keys[-1] in GRAMMAR)
        and not (cues.is_capitalised(text, start) and len(keys) > 1 and keys[-1] not in GRAMMAR)
    ):
        return False
    substance = [word.folded for word in words if word.key not in TRANSIT_WORDS and not word.key.isdigit()]
    if not quality.spelt_right:
        if quality.whole and len(words) > 1:
            return quality.in_order and (capital or placed or not all(map(is_common, substance)))
        rare = [word for word in substance if not is_english(word) and (len(word) > 4 or len(words) > 1)]
        return bool(rare) and (placed or quality.whole or (capital and match.starts_name))
    if match.kind in ("route", "agency"):
        is_ridden = match.starts_name and re.match(rf"(?i) {cues.VEHICLE}", text[end:])
        is_rare = any(not is_english(word) or (capital and (is_ridden or not is_common(word))) for word in substance)
        return bool(substance) and (as_route or (is_rare and quality.in_order) or (capital and len(words) > 1))
    if (keys[-1] in ("stop", "station") and not quality.in_order) or (
        len(match.entities) > _MANY and not cues.says_place(text, match.span)
    ):
        return False
    if all(map(is_common, substance)) and _has_more_capitals(text, match.span):
        return False  # "Golden Gate Park" is not this feed's Park
    if not substance:
        return len(words) > 1 and quality.in_order and (capital or _is_street(keys, cues.says_place(text, match.span)))
    if len(words) > 1:
        return capital or placed or (quality.in_order and (match.starts_name or not all(map(is_common, substance))))
    return len(keys[0]) > 2 and _is_one_word_of_a_name(match, text, capital=capital, placed=placed)


def _is_named_after_a_stop(match: NameMatch, text: str) -> bool:
    """Tell whether words fit a route only because routes are often named after the places that they join."""
    is_loose = not match.quality.whole and not (match.starts_name and len(match.entities) < 3)
    return match.kind == "route" and is_loose and not cues.says_route(text, match.span)


def _is_whole_name(match: NameMatch, *, capital: bool, placed: bool, as_route: bool) -> bool:
    keys = [word.key for word in match.words]
    ordinary = all(key in TRANSIT_WORDS for key in keys)
    if len(keys) > 1:
        if not match.quality.in_order:
            return not ordinary and match.kind == "stop"
        return capital or as_route or not ordinary or (match.kind == "stop" and not GRAMMAR.issuperset(keys))
    if len(match.words[0].folded) < 3:
        return match.kind == "stop" and capital and placed and keys[0] not in GRAMMAR
    if ordinary:
        return keys[0] not in GRAMMAR and (capital or (match.kind == "route" and keys[0] in _SERVICE_NAMES))
    return capital or placed or not is_common(keys[0]) or match.kind in ("route", "agency")


def _is_one_word_of_a_name(match: NameMatch, text: str, *, capital: bool, placed: bool) -> bool:
    word, (start, end) = match.words[0].folded, match.span
    if capital or not is_english(word):
        return capital or placed or match.starts_name
    # "To the airport" names a place, and "to decide" does not.
    if start == 0 or text[:start].lower().endswith(" to ") or not cues.says_place(text, match.span):
        return placed and match.starts_name and (not is_common(word) or cues.ends_phrase(text, end))
    return not is_common(word) or cues.ends_phrase(text, end)


def _has_more_capitals(text: str, span: Span) -> bool:
    """Tell whether a capitalised word next to the span seems to be part of the same name."""
    before, after = re.search(r"(\w+) \Z", cues.before(text, span[0])), re.match(r" (\w+)", text[span[1] :])
    neighbours = [(before, span[0] - len(before[0]) if before else 0), (after, span[1] + 1)]
    return any(
        found and cues.is_capitalised(text, start) and name_keys(found[1])[:1] not in {(), *zip(TRANSIT_WORDS)}
        for found, start in neighbours
    )


def _is_street(keys: Sequence[str], placed: bool) -> bool:
    """Tell whether ordinary words make a name such as "42 street" or "main street"."""
    return keys[-1] in ("street", "avenue", "road", "square", "station", "center") and (placed or keys[0].isdigit())


def _joins_two_places(match: NameMatch, text: str) -> bool:
    """In "between Elm and Oak" and "Elm to Oak" there are two places, even if a route or a corner has both words."""
    start, end = match.span
    if match.kind != "stop":
        as_written = any(text[start:end].casefold() in entity.name.casefold() for entity in match.entities)
        return not as_written or not (cues.says_destination(text, match.span) or text[:start].endswith("the "))
    if " to " not in text[start:end] and (
        not _CORNER.search(match.entities[0].name) or match.words[0].key in _NO_STREET
    ):
        return True
    return text[:start].lower().endswith("between ") and " and " not in text[end:].lower()


def _preference(match: NameMatch, text: str) -> tuple[bool, bool, bool, int]:
    """Rank the kinds of thing that the same words fit."""
    span = match.span
    if cues.says_headsign(text, span):
        wanted = "headsign"
    else:
        wanted = "route" if cues.says_route(text, span) else "stop" if cues.says_place(text, span) else ""
    # A headsign is mostly the short name of a stop, so the stop wins. An agency's name may be in every stop's.
    whole = match.quality.whole and match.kind != "headsign"
    is_agency = match.kind == "agency" and len(match.entities) == 1 and match.starts_name and not wanted
    return match.quality.spelt_right, match.kind == wanted, whole or is_agency, -KINDS.index(match.kind)
