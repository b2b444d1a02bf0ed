"""Find the stops, routes and other things of a feed that a question names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gtfsbench.feed.spec import TABLES
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.question import cues, ids
from gtfsbench.grounding.question.matching import KINDS, NameMatch, best_match, find_matches
from gtfsbench.grounding.question.words import TRANSIT_WORDS, is_common, is_english, name_keys, split_words
from gtfsbench.grounding.resolved import Entity, Fit, Name, Span, blanked

_QUOTED = re.compile(r"""["“«]([^"”»]{1,200})["”»]|(?<!\w)['‘`]([^'’`]{1,200})['’`](?!\w)""")
_NO_NAME = re.compile(r"(?i)[\d:./ -]*[:./-][\d:./ -]*|\w+days?|[hms:]+|[ymd/-]+|\w+\.txt|yes|no|true|false|null")
_PROPER_NAME = re.compile(r"\b[A-ZÀ-Þ][\w'’-]+(?: (?:[&/-] |of |de |la )?[A-ZÀ-Þ][\w'’-]*)*")
_FIELDS = {name for table in TABLES.values() for name in (table.name, *table.fields)}


class Mentions:
    """Finds names in two passes. Between them, the caller takes the dates and times out of `rest`."""

    def __init__(self, index: FeedIndex, text: str, taken: Sequence[Span]) -> None:
        self._index, self._gazetteer, self._text = index, index.gazetteer, text
        self._names: list[Name] = []
        self._taken = list(taken)
        self._held: list[Span] = []
        self._matches = find_matches(self._gazetteer, text, split_words(text))
        self._add_quoted()
        self._add_ids(ids.find_labelled(index, text, self.rest, with_field=True))
        # No date or number is looked for inside a whole name: Friday Quay and 7 Av are stops.
        self._held = [each.span for each in self._matches if self._is_plainly_a_name(each)]
        self._add_ids(ids.find_labelled(index, text, self.rest, with_field=False))

    @property
    def rest(self) -> str:
        """The text, with what has been explained blanked out."""
        return blanked(self._text, (*self._taken, *self._held))

    def take(self, spans: Sequence[Span]) -> None:
        """Leave these words out of all further names."""
        self._taken += spans

    def names(self) -> list[Name]:
        """Return every name, in the order of the text."""
        self._add_ids(ids.find_unlabelled(self._index, self._text, self.rest, self._names, bare=False))
        self._held = []
        for match in self._matches:
            if self._is_free(match.span):
                self._add(match.span, match.entities, fit=match.fit)
        self._matches = []
        self._add_ids(ids.find_unlabelled(self._index, self._text, self.rest, self._names, bare=True))
        self._add_unknown()
        return sorted(self._names, key=lambda name: name.span)

    def _is_plainly_a_name(self, match: NameMatch) -> bool:
        keys = tuple(word.key for word in match.words)
        if keys[0] in ("route", "line") and ("route", keys[1:]) in self._gazetteer.named:
            return False
        is_name = match.kind != "headsign" or cues.says_destination(self._text, match.span)
        return len(keys) > 1 and all(match.quality) and is_name

    def _is_free(self, span: Span) -> bool:
        return all(span[1] <= start or end <= span[0] for start, end in (*self._taken, *self._held))

    def _keep(self, name: Name) -> None:
        has_column = name.kind in ("service", "shape", "block", "zone", "fare")
        self._names.append(replace(name, kind=f"{name.kind}_id") if has_column else name)
        self._taken.append(name.span)

    def _add_ids(self, found: Iterable[Name]) -> None:
        """Add ids, except where a longer name starts with one, as "14 St" does with "14"."""
        for name in found:
            longer = [each for each in self._matches if each.span[0] == name.span[0] and each.span[1] > name.span[1]]
            is_labelled = ids.label_before(self._text, name.span[0]).kinds == (name.kind,)
            if not any(each.kind == name.kind or not (is_labelled and name.meanings) for each in longer):
                self._keep(name)

    def _add(self, span: Span, entities: Sequence[Entity], *, fit: Fit = "exact", words: str = "") -> None:
        words, kind = words or self._text[slice(*span)], entities[0].kind
        entities = [each for each in entities if each.name.casefold() == words.casefold()] or entities
        # "By the park" may name one of a feed's many parks, or none.
        is_vague = fit == "partial" and len(entities) > 1 and words.islower() and is_common(words) and kind != "route"
        # Routes that share a number or a colour are all meant, and so are headsigns that name one place.
        self._keep(Name(words, span, fit, tuple(entities), kind, not is_vague, kind != "stop" and len(entities) > 1))

    def _add_missing(self, span: Span, kind: str, *, certain: bool = True, words: str = "") -> None:
        words = words or self._text[slice(*span)]
        names = self._index.nearest("stop_name" if kind == "stop" else "route_long_name", words)
        entries = (self._gazetteer.named.get((kind, name_keys(name))) for name in names)
        self._keep(Name(words, span, "unknown", tuple(each.entities[0] for each in entries if each), kind, certain))

    def _add_quoted(self) -> None:
        text = self._text
        for found in _QUOTED.finditer(text):
            span, words = found.span(), found[found.lastindex or 0]
            label, is_place = ids.label_before(text, span[0] + 1), cues.says_place(text, span)
            kinds = (
                ("headsign",) if cues.says_headsign(text, span) else ("stop", "headsign") if is_place else label.kinds
            )
            match = best_match(self._gazetteer, split_words(words), kinds or KINDS)
            match = None if label.field in ("id", "code") else match
            if words in _FIELDS or words in self._index.tables_by_column or not self._is_free(span):
                self._taken.append(span)
            elif match and match.fit == "exact" and not label.field:
                self._add(span, match.entities, words=words)
            elif entities := ids.find_entities(self._index, words, label.kinds or ids.EVERY_KIND, label.field):
                self._add(span, entities, words=words)
            elif _NO_NAME.fullmatch(words) or not words.strip():
                continue
            elif match and not (match.kind == "route" and any(map(str.isdigit, words))):
                self._add(span, match.entities, fit=match.fit, words=words)
            else:
                self._add_missing(span, kinds[0] if kinds else "", certain=bool(kinds), words=words)

    def _add_unknown(self) -> None:
        """Add the words that stand where a place or a route would, and are capitalised or are no English word."""
        text = self._text
        for name in [name for name in self._names if name.kind == "stop" and name.fit == "partial"]:
            # The feed has this street, and no stop at its corner with the next.
            if street := re.match(r" ?[&@] ?[^\W\0]+(?: [A-Z]\w*)*", self.rest[name.span[1] :]):
                self._names.remove(name)
                self._add_missing((name.span[0], name.span[1] + street.end()), "stop")
        for found in () if text.isupper() else _PROPER_NAME.finditer(self.rest):
            span, keys = found.span(), name_keys(found[0])
            if _NO_NAME.fullmatch(found[0]) or {*keys} <= TRANSIT_WORDS | _FIELDS:
                continue
            ends = [name.span[1] for name in self._names if name.kind == "stop" and "between" in text.lower()]
            is_place = cues.says_place(text, span) or any(ids.continues_list(text, end, span[0]) for end in ends)
            if cues.says_route(text, span):
                self._add_missing(span, "route")
            elif (is_place or cues.may_be_place(text, span)) and self._add_abbreviated(span):
                continue
            elif is_place:
                self._add_missing(
                    span, "stop", certain=len(keys) > 1 or not (found[0].isupper() and is_common(keys[0]))
                )
        has_stop = any(name.kind == "stop" for name in self._names)
        for found in re.finditer(r"(?:(?<=\bto )|(?<=\bfrom )|(?<=\bat ))[^\W\d_]{2,}\b", self.rest):
            is_word = (is_common if has_stop else is_english)(found[0].lower())
            if cues.ends_phrase(text, found.end()) and not self._add_abbreviated(found.span()) and not is_word:
                self._add_missing(found.span(), "stop", certain=has_stop)

    def _add_abbreviated(self, span: Span) -> bool:
        """Add a stop that the question gives by its initials, or that the feed does: "SF", or "New York Penn"."""
        words = self._text[slice(*span)]
        initials = "".join(key[0] for key in name_keys(words))
        for name in [name for name in self._names if name.span[0] == span[1] + 1 and name.fit == "partial"]:
            if match := best_match(self._gazetteer, split_words(f"{initials} {name.words}"), ["stop"]):
                self._names.remove(name)
                self._add((span[0], name.span[1]), match.entities, fit="partial")
                return True
        if not words.isupper() and (words.lower() in TRANSIT_WORDS or (len(words) > 2 and is_english(words.lower()))):
            return False
        if entities := self._gazetteer.with_initials(words.lower()) or self._terminus(words):
            self._add(span, entities, fit="partial")
        return bool(entities)

    def _terminus(self, words: str) -> list[Entity]:
        """Find the stop that route names give another name: "Ashgate to FWX" ends at Ashgate and at FWX."""
        match = best_match(self._gazetteer, split_words(words), ["route"])
        if not match or match.fit != "partial":
            return []
        query = """SELECT DISTINCT place_id FROM derived.pattern_calls JOIN derived.trips USING (pattern)
            WHERE route_id IN ? AND stop_sequence IN (first_sequence, last_sequence)"""
        routes = [key for each in match.entities for key in each.ids]
        named = {key for each in match.entities for key in name_keys(each.name)}
        ends = [self._gazetteer.stop(key) for (key,) in self._index.rows(query, routes)]
        others = [each for each in ends if not named.issuperset(name_keys(each.name))]
        return others if len(others) == 1 < len(ends) else []
