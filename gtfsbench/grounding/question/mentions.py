"""Find the stops, routes and other things of a feed that a question names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gtfsbench.feed.spec import TABLES
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.question import cues, ids
from gtfsbench.grounding.question.matching import KINDS, best_match, find_matches
from gtfsbench.grounding.question.words import name_keys, rarity
from gtfsbench.grounding.resolved import Entity, Fit, Name, Span, blanked

_QUOTED = re.compile(r"""["“«]([^"”»]{1,200})["”»]|(?<!\w)['‘`]([^'’`]{1,200})['’`](?!\w)""")
_NO_NAME = re.compile(r"(?i)[\d:./ -]*[:./ -][\d:./ -]*|\w+days?|[hms:]+|[ymd/-]+|yes|no|true|false|null")
_FILE_OR_TIME_ZONE = re.compile(r"\w+\.txt|\b(?:Africa|America|Asia|Australia|Europe|Indian|Pacific)/\w+")
# Words with capitals, or one word of any kind after a preposition.
_MAYBE_NAME = re.compile(r"\b[A-ZÀ-Þ][\w'’-]+(?: (?:[&/-] |of |de |la )?[A-ZÀ-Þ][\w'’-]*)*|\b[^\W\d_]{2,}\b")
_COLOURS = ("red", "blue", "green", "yellow", "orange", "purple", "pink", "brown", "gold", "silver")
_FIELDS = {name for table in TABLES.values() for name in (table.name, *table.fields)}


class Mentions:
    """Finds names in two passes. Between them, the caller takes the dates and times out of `rest`."""

    def __init__(self, index: FeedIndex, text: str, taken: Sequence[Span]) -> None:
        self._index, self._gazetteer, self._text = index, index.gazetteer, text
        self._names: list[Name] = []
        self._held: list[Span] = []
        self.taken = [*taken, *(found.span() for found in _FILE_OR_TIME_ZONE.finditer(text))]
        self._matches = find_matches(self._gazetteer, text)
        self._add_quoted()
        self._add_ids(ids.find_labelled(index, text, self.rest, with_field=True))
        # No date or number is looked for inside a whole name: Friday Quay and 7 Av are stops.
        for each in self._matches:
            is_whole = each.keys[1:] and each.quality.whole and each.quality.in_order and each.kind != "headsign"
            if is_whole and (rarity(each.keys[0]) or ("route", tuple(each.keys[1:])) not in self._gazetteer.named):
                self._held.append(each.span)
        self._add_ids(ids.find_labelled(index, text, self.rest, with_field=False))

    @property
    def rest(self) -> str:
        """The text, with what has been explained blanked out."""
        return blanked(self._text, (*self.taken, *self._held))

    def names(self) -> list[Name]:
        """Return every name, in the order of the text."""
        self._add_ids(ids.find_unlabelled(self._index, self._text, self.rest, self._names, bare=False))
        self._held = []
        for match in self._matches:
            if "\0" not in self.rest[slice(*match.span)]:
                self._add(match.span, match.entities, match.fit)
        self._matches = []
        self._add_ids(ids.find_unlabelled(self._index, self._text, self.rest, self._names, bare=True))
        self._add_unknown()
        return sorted(self._names, key=lambda name: name.span)

    def _keep(self, name: Name) -> None:
        has_column = name.kind in ("service", "shape", "block", "zone", "fare")
        self._names.append(replace(name, kind=f"{name.kind}_id") if has_column else name)
        self.taken.append(name.span)

    def _add_ids(self, found: Iterable[Name]) -> None:
        """Add ids, except where a longer name starts with one, as "14 St" does with "14"."""
        for name in found:
            longer = [each for each in self._matches if each.span[0] == name.span[0] and each.span[1] > name.span[1]]
            is_labelled = name.meanings and ids.label_before(self._text, name.span[0]).kinds == (name.kind,)
            if not any(each.kind == name.kind or not is_labelled for each in longer):
                self._keep(name)

    def _add(self, span: Span, entities: Sequence[Entity], fit: Fit, words: str = "") -> None:
        (start, end), kind = span, entities[0].kind
        end += "(" in self._text[start:end].rpartition(")")[2] and self._text[end : end + 1] == ")"
        words = words or self._text[start:end]
        entities = [each for each in entities if each.name.casefold() == words.casefold()] or entities
        if kind == "headsign" and cues.is_direction(self._text, span):
            # A trip that is signed "Chester via Mold" goes towards Chester too.
            entities = list(dict.fromkeys((*entities, *self._gazetteer.headsigns_starting(name_keys(words)))))
        # "By the park" may name one of a feed's many parks, or none.
        is_vague = fit == "partial" and len(entities) > 1 and rarity(words) < 2 and words.islower() and kind != "route"
        # Routes that share a number or a colour are all meant, and so are headsigns that name one place.
        self._keep(Name(words, (start, end), fit, tuple(entities), kind, not is_vague, kind != "stop"))

    def _add_missing(self, span: Span, kind: str, *, certain: bool = True) -> None:
        words = self._text[slice(*span)].strip("\"'“”‘’`«»")
        names = self._index.nearest("stop_name" if kind == "stop" else "route_long_name", words)
        entries = (self._gazetteer.named.get((kind, name_keys(name))) for name in names)
        self._keep(Name(words, span, "unknown", tuple(each.entities[0] for each in entries if each), kind, certain))

    def _add_quoted(self) -> None:
        for found in _QUOTED.finditer(self.rest):
            span, words = found.span(), found[found.lastindex or 0]
            label, said = ids.label_before(self._text, span[0] + 1), cues.kind_said(self._text, span)
            kinds = {"headsign": ("headsign",), "stop": ("stop", "headsign")}.get(said, label.kinds)
            match = None if label.field in ("id", "code") else best_match(self._gazetteer, words, kinds or KINDS)
            if words in _FIELDS or words in self._index.tables_by_column or "\0" in words:
                self.taken.append(span)
            elif match and match.fit == "exact" and not label.field:
                self._add(span, match.entities, "exact", words)
            elif entities := ids.find_entities(self._index, words, label.kinds or ids.EVERY_KIND, label.field):
                self._add(span, entities, "exact", words)
            elif _NO_NAME.fullmatch(words):
                continue
            elif match and not (match.kind == "route" and any(map(str.isdigit, words))):
                self._add(span, match.entities, match.fit, words)
            else:
                self._add_missing(span, kinds[0] if kinds else "", certain=bool(kinds))

    def _add_unknown(self) -> None:
        """Add the words that stand where a place or a route would, and are capitalised or are no English word."""
        text, stops = self._text, [name for name in self._names if name.kind == "stop"]
        for name in stops:
            # The feed has this street, and no stop at its corner with the next.
            street = cues.before(r" ?[&@] ?[^\W\0]+(?-i: [A-Z]\w*)*", self.rest, name.span[1])
            if name.fit == "partial" and street:
                self._names.remove(name)
                self._add_missing((name.span[0], street.end()), "stop")
        for found in list(_MAYBE_NAME.finditer(self.rest))[:200]:
            span, words, weight = found.span(), found[0], max(map(rarity, name_keys(found[0])), default=0)
            if (not weight and not words.isupper()) or _NO_NAME.fullmatch(words) or words.lower() in _FIELDS:
                continue
            said, capital = cues.kind_said(text, span), cues.is_capitalised(text, span[0])
            is_second = cues.after("between \0+ and ", self.rest, span[0]) and stops
            is_led = cues.after("(?:to|from|at) ", text, span[0]) and cues.ends_phrase(text, span[1])
            is_place = (said == "stop" or is_second) if capital else is_led
            may_be_initials = words.isupper() or (is_led and (weight == 3 or len(words) == 2))
            if may_be_initials and (is_place or cues.may_be_place(text, span)) and (known := self._abbreviated(words)):
                self._add(span, known, "partial")
            elif (capital or words in _COLOURS) and said == "route" and not best_match(self._gazetteer, words):
                self._add_missing(span, "route")
            elif is_place and weight and (capital or weight > (1 if stops else 2)):
                self._add_missing(span, "stop", certain=bool((capital and not words.isupper()) or (stops and is_led)))

    def _abbreviated(self, words: str) -> list[Entity]:
        """Find a stop by its initials, or as the other end of a route that is named "Ashgate to FWX"."""
        found, match = self._gazetteer.with_initials(words.lower()), best_match(self._gazetteer, words, ["route"])
        if found or not match:
            return found
        query = """SELECT DISTINCT place_id FROM derived.pattern_calls JOIN derived.trips USING (pattern)
            WHERE route_id IN ? AND stop_sequence IN (first_sequence, last_sequence)"""
        rows = self._index.rows(query, [key for each in match.entities for key in each.ids])
        named = {key for each in match.entities for key in name_keys(each.name)}
        others = [each for (key,) in rows if not named.issuperset(name_keys((each := self._gazetteer.stop(key)).name))]
        return others if len(others) == 1 < len(rows) else []
