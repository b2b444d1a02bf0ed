"""Find the runs of a question's words that fit a name in the feed: whole, in part or misspelt."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from gtfsbench.grounding.question import cues
from gtfsbench.grounding.question.gazetteer import Entry, Gazetteer
from gtfsbench.grounding.question.words import GRAMMAR, JOINERS, Word, is_unspaced, rarity, split_words
from gtfsbench.grounding.resolved import Entity, Fit, Span

KINDS = ("stop", "route", "headsign", "agency", "rider_category")  # likeliest first
_MOST_WORDS, _MOST_CANDIDATES = 40, 30
_ENOUGH = 4  # the evidence at which words are taken for a name
_MANY = 8  # words that are part of more names than this, such as the town's name, need more evidence
_CORNER = re.compile(r"(?i) and | at |[&/@+]")
# Ordinary words that name a route where it has no other name, as on many railways, or a rider category.
_ALSO_NAMES = {"express": "route", "limited": "route", "local": "route", "shuttle": "route", "adult": "rider_category"}


class _Quality(NamedTuple):
    """How well words fit a name. Greater is better."""

    spelt_right: bool
    whole: bool
    in_order: bool  # next to each other, as the name has them


class NameMatch(NamedTuple):
    """A run of words, and the names of one kind that it fits best."""

    span: Span
    words: Sequence[Word]
    keys: Sequence[str]  # of the words, as the name spells them
    kind: str
    quality: _Quality
    starts_name: bool
    is_complete: bool  # whether the words lack nothing of a name but words such as "station"
    entities: tuple[Entity, ...]

    @property
    def fit(self) -> Fit:
        """The quality, as a `Name` gives it."""
        return "misspelt" if not self.quality.spelt_right else "exact" if self.quality.whole else "partial"


def find_matches(gazetteer: Gazetteer, text: str) -> list[NameMatch]:
    """Return the likeliest meaning of each run of words that reads as a name. Those that explain most come first."""
    words = [_singular(gazetteer, word, text) for word in split_words(text) if word.key not in JOINERS]
    spellings = [gazetteer.spellings(word) for word in words]
    lower_case = [word.folded for word in words if text[word.start].islower()]
    is_foreign = sum(rarity(word) == 3 for word in lower_case) > len(lower_case) / 3 and not text.islower()
    found = []
    for first in range(len(words)):
        for end in range(first + 1, min(first + _MOST_WORDS, len(words)) + 1):
            entries = [each for each in gazetteer.having_all(spellings[first:end]) if len(each.keys) >= end - first]
            if not entries:
                break
            matches = list(_by_kind(gazetteer, words[first:end], spellings[first:end], entries))
            said = cues.kind_said(text, (words[first].start, words[end - 1].end))
            # Routes are often named after the places that they join.
            is_place = (said == "stop" and end == first + 1) or any(each.kind == "stop" for each in matches)
            matches = [m for m in matches if m.kind != "route" or m.quality.whole or said == "route" or not is_place]
            if likely := [each for each in matches if _evidence(each, text, said, is_foreign=is_foreign) >= _ENOUGH]:
                # "Towards Chester" is on the front of the bus, and does not mean the stop Chester Road.
                is_sign = cues.is_direction(text, likely[0].span) and not any(
                    m.is_complete for m in likely if m.kind == "stop"
                )
                is_sign = is_sign and any(each.kind == "headsign" for each in likely)
                found.append(max(likely, key=lambda each: _preference(each, "headsign" if is_sign else said)))
    return sorted(found, key=_explained, reverse=True)


def best_match(gazetteer: Gazetteer, name: str, kinds: Sequence[str] = KINDS) -> NameMatch | None:
    """Return the meaning of words that are known to be a name, as those in quotes are."""
    run = [word for word in split_words(name) if word.key not in JOINERS][:_MOST_WORDS]
    spellings = [gazetteer.spellings(word) for word in run]
    matches = [
        each for each in _by_kind(gazetteer, run, spellings, gazetteer.having_all(spellings)) if each.kind in kinds
    ]
    return max(matches, key=lambda each: (each.quality, -kinds.index(each.kind)), default=None)


def _singular(gazetteer: Gazetteer, word: Word, text: str) -> Word:
    """Drop the ending of "the Crescent's", "Acelas" or "seniors", unless a name has the word as it is."""
    key, is_possessive = word.key.removesuffix("s"), text[word.end - 2] in "'’"
    if (
        key == word.key
        or key not in gazetteer.having
        or (word.key in gazetteer.having and not (is_possessive and key.isdigit()))
    ):
        return word
    is_no_stop = any(gazetteer.entries[position].entities[0].kind != "stop" for position in gazetteer.having[key])
    is_singular = is_possessive or rarity(key) > 1 or (is_no_stop and (rarity(key) or key in _ALSO_NAMES))
    return Word(word.folded[:-1], key, word.start, word.end - 2 * is_possessive) if is_singular else word


def _by_kind(
    gazetteer: Gazetteer, run: Sequence[Word], spellings: Sequence[set[str]], entries: Sequence[Entry]
) -> Iterator[NameMatch]:
    fits = defaultdict(list)
    for entry in entries:
        if fit := _fit(run, spellings, entry):
            fits[entry.entities[0].kind].append((*fit, entry))
    for kind, found in fits.items():
        best = max(quality for quality, _, _ in found)
        chosen = sorted((each for each in found if each[0] == best), key=lambda e: (e[1][0] > 0, len(e[2].keys)))
        if best.whole and kind == "route":
            chosen = chosen[:1]  # one route's short name wins over another's long name
        elif not best.whole and kind == "stop" and gazetteer.filler.issuperset(word.key for word in run):
            continue
        entities = {entity.ids: entity for _, _, entry in chosen for entity in entry.entities}
        # A station stands for its platforms, whose names often hold its own.
        stations = {key for ids in entities for key in ids if kind == "stop"}
        kept = [each for ids, each in entities.items() if gazetteer.place_of(ids[0]) not in stations - set(ids)]
        _, taken, entry = chosen[0]
        span, keys = (run[0].start, run[-1].end), [entry.keys[place] for place in taken]
        is_complete = best.whole or any(
            {*each.keys} - {*keys} <= gazetteer.filler for _, _, each in chosen if kind == "stop"
        )
        starts_name = best.in_order and not taken[0]
        yield NameMatch(span, run, keys, kind, best, starts_name, is_complete, tuple(kept)[:_MOST_CANDIDATES])


def _fit(run: Sequence[Word], spellings: Sequence[set[str]], entry: Entry) -> tuple[_Quality, list[int]] | None:
    """Return the quality of the fit, and the place of each word in the name."""
    taken: list[int] = []
    for word, keys in zip(run, spellings, strict=True):
        if not (free := [place for place, key in enumerate(entry.keys) if key in keys and place not in taken]):
            return None
        taken.append(min(free, key=lambda place: (entry.keys[place] != word.key, place < max(taken, default=0))))
    slips = [word for word, place in zip(run, taken, strict=True) if entry.keys[place] != word.key]
    whole, in_order = len(taken) == len(entry.keys), taken == list(range(taken[0], taken[0] + len(taken)))
    turns = sum(one > following for one, following in pairwise(taken))
    is_corner = turns == 1 and taken[0] > taken[-1] and _CORNER.search(entry.entities[0].name)  # "Oak & Elm St"
    is_another_word = any(rarity(word.folded) < 3 or (len(run) == 1 and len(word.key) < 5) for word in slips) and not (
        whole and in_order and len(run) > 1
    )
    if len(slips) > 2 or is_another_word or (turns and not whole and not is_corner):
        return None
    return _Quality(not slips, whole, in_order), taken


def _evidence(match: NameMatch, text: str, said: str, *, is_foreign: bool) -> float:
    """Add up the signs that the words are meant as this name: rare words, a close fit, capitals and their context."""
    (start, end), keys, kind, whole = match.span, match.keys, match.kind, match.is_complete
    spelt_right, _, in_order = match.quality
    if all(map(is_unspaced, keys)):
        return _ENOUGH * (in_order and len(keys) >= (2 if whole else 3))
    capital = any(cues.is_capitalised(text, word.start) for word in match.words if word.key != "i")
    weights = [2 if _ALSO_NAMES.get(key) == kind else rarity(key) for key in keys]
    if _cannot_be_name(match, text, said, capital=capital) or not (whole or any(weights) or len(match.entities) < 4):
        return 0
    score: float = min(sum(weights), 1 if is_foreign and text[start].islower() else 4)
    score += (2 if whole else match.starts_name) + (len(keys) > 1 and in_order) + 2 * capital
    score -= (not spelt_right) * (
        2.5 if all(rarity(word.folded) < 3 for word in match.words) else 1 if whole else 1.5
    ) + 2 * (not in_order and not any(weights))
    score -= 1.5 * (not whole and len(match.entities) > _MANY)
    may_be_sign = whole or said == "headsign" or (cues.is_direction(text, match.span) and any(weights))
    if kind == "headsign" and (not may_be_sign or cues.after("(?:from|at) ", text, start)):
        return 0
    if kind in ("stop", "headsign") and said in ("stop", "headsign"):
        # "To the park" names a place, and "to park" does not.
        is_verb = not capital and weights == [1] and not match.starts_name and cues.after("to ", text, start)
        return score + 1.5 + 1.5 * cues.ends_phrase(text, end) - bool(is_verb)
    if kind == "stop":
        is_prefix = not whole and cues.before("(?-i:-[a-z]+)", text, end)
        return score + cues.may_be_place(text, match.span) + (whole and len(keys) > 1) - bool(is_prefix)
    if kind == "headsign":
        return score - 1
    if not any(weights):
        return score + 2 * (whole and kind == said)
    return score + 2 * (kind in (said, "rider_category")) + (whole or 3 in weights) - (not whole and weights == [1]) / 2


def _cannot_be_name(match: NameMatch, text: str, said: str, *, capital: bool) -> bool:
    (start, end), keys, (_, whole, in_order) = match.span, match.keys, match.quality
    written, name = text[start:end], match.entities[0].name
    if all(key.isdigit() for key in keys) or len(written) < 3:  # these are looked up as ids
        return not (whole and in_order and " " not in written and (keys[1:] or (match.kind == "stop" and capital)))
    if re.search(r"[?!;]|\d:\d", written) or (re.search(r"[,:>]| - |\w{4}\. ", written) and not in_order):
        return True
    if re.search(r"(?i)\s(?:and|to|at)\s", written) and written.casefold() not in name.casefold():
        # In "between Elm and Oak" there are two places, even if a route or a corner has both words.
        is_pair = cues.after("between ", text, start) and " and " not in text[end:].lower()
        return bool(is_pair) or (said != "route" and not (match.kind == "stop" and _CORNER.search(name)))
    if match.kind != "stop" and " to " in written and said != "route" and not cues.after("the ", text, start):
        return True
    starts_badly = keys[0] in GRAMMAR and not cues.is_capitalised(text, start)
    # "Golden Gate Park" is not this feed's Park.
    is_longer = re.search(r"\w [A-Z][a-z]+ \Z", text[:start]) and capital and max(map(rarity, keys)) < 2
    is_partial = (
        starts_badly or keys[-1] in GRAMMAR or is_longer or (len(match.entities) > _MANY and match.kind == "route")
    )
    return GRAMMAR.issuperset(keys) or (not whole and bool(is_partial))


def _preference(match: NameMatch, said: str) -> tuple[bool, bool, bool, int]:
    """Rank the kinds of thing that the same words fit."""
    # A headsign is mostly the short name of a stop, so the stop wins. An agency's name may be in every stop's.
    is_agency = match.kind == "agency" and len(match.entities) == 1 and match.starts_name and not said
    is_whole = (match.quality.whole and match.kind != "headsign") or is_agency
    return match.quality.spelt_right, match.kind == said, is_whole, -KINDS.index(match.kind)


def _explained(match: NameMatch) -> tuple[int, bool, bool, int]:
    letters = sum(len(key) for key in match.keys if rarity(key)) + 3 * (match.is_complete and len(match.keys) > 1)
    return letters, match.quality.whole, match.quality.spelt_right, len(match.keys)
