"""Find the stops, routes and other things of a feed that a question names."""

import re
from collections.abc import Sequence

from gtfsbench.feed.spec import TABLES
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.question import cues, ids
from gtfsbench.grounding.question.dates import MONTH
from gtfsbench.grounding.question.matching import NameMatch, best_match, find_matches
from gtfsbench.grounding.question.words import TRANSIT_WORDS, is_common, is_english, name_keys, split_words
from gtfsbench.grounding.resolved import Entity, Fit, Name, Span, blanked

_QUOTED = re.compile(r"""["“«]([^"”»]{1,200})["”»]|(?<!\w)['‘`]([^'’`]{1,200})['’`](?!\w)""")
_NO_NAME = re.compile(r"(?i)[\d:./ -]*[:./-][\d:./ -]*|\w+days?|[hms:]+|[ymd/-]+|\w+\.txt|yes|no|true|false|null")
_PROPER_NAME = re.compile(r"\b[A-ZÀ-Þ][\w'’-]+(?: (?:[&/-] |of |de |la )?[A-ZÀ-Þ][\w'’-]*)*")
_FIELDS = {name for table in TABLES.values() for name in (table.name, *table.fields)}
# Where to look for the id after each label. "Train 143" is a route if one has that number, and otherwise a trip.
_KINDS_OF_LABEL = {"vehicle": ("route", "trip"), "service": ("service", "route")}
_MOST_TOKENS = 60


class Mentions:
    """Finds names in two passes. Between them, the caller takes the dates and times out of `rest`."""

    def __init__(self, index: FeedIndex, text: str, taken: Sequence[Span]) -> None:
        self._index, self._gazetteer, self._text = index, index.gazetteer, text
        self._names: list[Name] = []
        self._taken = list(taken)
        self._held: list[Span] = []
        self._matches = find_matches(self._gazetteer, text, split_words(text))
        self._add_quoted()
        self._add_labelled(with_field=True)
        # No date or number is looked for inside a whole name: Friday Quay and 7 Av are stops.
        self._held = [each.span for each in self._matches if self._is_plainly_a_name(each)]
        self._add_labelled(with_field=False)

    @property
    def rest(self) -> str:
        """The text, with what has been explained blanked out."""
        return blanked(self._text, (*self._taken, *self._held))

    def take(self, spans: Sequence[Span]) -> None:
        """Leave these words out of all further names."""
        self._taken += spans

    def names(self) -> list[Name]:
        """Return every name, in the order of the text."""
        self._add_unlabelled(after_article=True)
        self._held = []
        for match in self._matches:
            if self._is_free(match.span):
                self._add(match.span, match.entities, fit=match.fit)
        self._add_unlabelled(after_article=False)
        self._add_unknown()
        return sorted(self._names, key=lambda name: name.span)

    def _is_plainly_a_name(self, match: NameMatch) -> bool:
        keys = tuple(word.key for word in match.words)
        if keys[0] in ("route", "line") and ("route", keys[1:]) in self._gazetteer.named:
            return False
        is_name = match.kind != "headsign" or cues.says_destination(self._text, match.span)
        return (
            len(keys) > 1 and match.quality.whole and match.quality.in_order and match.quality.spelt_right and is_name
        )

    def _is_free(self, span: Span) -> bool:
        return all(span[1] <= start or end <= span[0] for start, end in (*self._taken, *self._held))

    def _add(self, span: Span, entities: Sequence[Entity], *, fit: Fit = "exact", quoted: bool = False) -> None:
        words, kind = self._text[span[0] + quoted : span[1] - quoted], entities[0].kind
        entities = [each for each in entities if each.name.casefold() == words.casefold()] or entities
        # "By the park" may name one of a feed's many parks, or none.
        is_vague = fit == "partial" and len(entities) > 1 and words.islower() and is_common(words) and kind != "route"
        # Routes that share a number or a colour are all meant, and so are headsigns that name one place.
        together = kind != "stop" and len(entities) > 1
        self._names.append(Name(words, span, fit, tuple(entities), kind, not is_vague, together))
        self._taken.append(span)

    def _add_missing(self, span: Span, kind: str, *, certain: bool = True, quoted: bool = False) -> None:
        words = self._text[span[0] + quoted : span[1] - quoted]
        names = (
            self._index.nearest("stop_name" if kind == "stop" else "route_long_name", words)
            if words[0].isalpha()
            else []
        )
        entries = (self._gazetteer.named.get((kind, name_keys(name))) for name in names)
        nearest = tuple(entry.entities[0] for entry in entries if entry)
        kind = {"vehicle": "route"}.get(kind, kind if kind in ("", "stop", "route", "trip", "agency") else f"{kind}_id")
        self._names.append(Name(words, span, "unknown", nearest, kind, certain))
        self._taken.append(span)

    def _add_quoted(self) -> None:
        text = self._text
        for found in _QUOTED.finditer(text):
            span, words = found.span(), found[found.lastindex or 0]
            label, is_place = ids.label_before(text, span[0] + 1), cues.says_place(text, span)
            kinds = _KINDS_OF_LABEL.get(label.kind, (label.kind,)) if label.kind else ()
            named = [kind for kind in kinds if kind != "trip"] or [
                "stop",
                "route",
                "headsign",
                "agency",
                "rider_category",
            ]
            named = ["headsign"] if cues.says_headsign(text, span) else ["stop", "headsign"] if is_place else named
            match = None if label.field in ("id", "code") else best_match(self._gazetteer, split_words(words), named)
            kinds = kinds or ("route", "stop", "trip", "service", "shape", "block", "zone", "agency", "fare")
            if words in _FIELDS or words in self._index.tables_by_column or not self._is_free(span):
                self._taken.append(span)
            elif match and match.fit == "exact" and not label.field:
                self._add(span, match.entities, quoted=True)
            elif entities := ids.find_entities(self._index, words, kinds, label.field):
                self._add(span, entities, quoted=True)
            elif _NO_NAME.fullmatch(words) or not words.strip():
                continue
            elif match and not (label.kind == "route" and any(map(str.isdigit, words))):
                self._add(span, match.entities, fit=match.fit, quoted=True)
            else:
                kind = label.kind or "stop" * is_place
                self._add_missing(span, kind, certain=bool(kind), quoted=True)

    def _tokens(self) -> list[Span]:
        spans = (found.span() for found in ids.TOKEN.finditer(self.rest))
        return [span for span in spans if not ids.is_measure(self._text, span)]

    def _add_labelled(self, *, with_field: bool) -> None:
        """Add the ids that follow a label, as in "route 22", "stop_id S1" and "routes 1, 2 and 3"."""
        label, end = ids.Label(), 0
        for span in self._tokens():
            if self._text[slice(*span)].lower() in ("and", "or", "vs", "versus"):
                continue
            if not (label.is_plural and ids.continues_list(self._text, end, span[0])):
                label = ids.label_before(self._text, span[0])
            is_added = label.kind and bool(label.field) == with_field and self._add_id(span, label)
            label, end = label if is_added else ids.Label(), span[1]

    def _add_id(self, span: Span, label: ids.Label) -> bool:
        """Add the token after a label, unless it is only the next word of the sentence."""
        token, after = self._text[slice(*span)], self._text[span[1] :]
        has_digit, is_route = any(map(str.isdigit, token)), label.kind == "route"
        is_code = has_digit or (token.isupper() and token != "I" and not self._text.isupper())
        if not is_code and (
            token.lower() in TRANSIT_WORDS or not (label.field in ("id", "code") or (is_route and len(token) < 4))
        ):
            return False
        if label.field.endswith(("name", "headsign")) and not has_digit:
            return False  # it may have several words
        if (
            not label.field
            and not is_route
            and (re.match(rf"(?i) (?:of )?{MONTH}\b", after) or label.is_plural)
            and (not label.is_plural or not cues.ends_phrase(self._text, span[1]) or re.search("[-/.]", token))
        ):
            return False  # "trips 3 March", "stops 5 times"
        if not label.field and any(
            each.span[0] == span[0] and each.span[1] > span[1] for each in self._matches if each.kind == label.kind
        ):
            return False
        if entities := ids.find_entities(
            self._index, token, _KINDS_OF_LABEL.get(label.kind, (label.kind,)), label.field
        ):
            self._add(span, entities)
        elif not (has_digit or label.field or (len(token) == 1 and is_code)) or any(
            each.span[0] == span[0] for each in self._matches
        ):
            return False
        elif label.field or is_route or not (label.is_plural or re.search(r"\d[-/.]\d", token)):
            self._add_missing(span, label.kind)
        else:
            return False
        return True

    def _add_unlabelled(self, *, after_article: bool) -> None:
        """Add "the 22" and "the F train"; or else bare numbers and codes, as in "110 vs 111" and "from CHI"."""
        text = self._text
        for span in [span for span in self._tokens() if _may_be_code(text, span)][:_MOST_TOKENS]:
            token, before = text[slice(*span)], cues.before(text, span[0])
            has_article = re.search(r"(?i)(?:\b(?:the|number|no\.) (?:(?:next|last|first) )?|#)\Z", before)
            is_part = any(each.span[0] <= span[0] and each.span[1] > span[1] for each in self._matches)
            if after_article and (not has_article or is_part):
                continue
            listed = [name.kind for name in self._names if ids.continues_list(text, name.span[1], span[0])]
            if before.endswith(" than "):  # "is 110 longer than 111"
                listed = [name.kind for name in self._names if name.words.isdigit() and len(name.words) == len(token)]
            is_ridden = re.match(rf"(?i) (?:{cues.VEHICLE}(?:e?s)?|line|route)\b", text[span[1] :])
            if token.isdigit() and ids.is_count(text, span) and not (listed and cues.ends_phrase(text, span[1])):
                continue
            if cues.says_place(text, span) and not (has_article or is_ridden or (token.isdigit() and len(token) < 3)):
                kinds = ["stop", "route", "agency"]
            elif token.isdigit() or len(token) < 3:
                kinds = [kind.removesuffix("_id") for kind in listed] + ["route"] + ["trip"] * (len(token) > 2)
            else:
                kinds = ["route", "agency", "stop", "trip", "service", "shape", "block", "zone", "fare"]
            entities = ids.find_entities(self._index, token, kinds)
            if not entities and re.fullmatch(r"\d+s", token):  # "how many 22s"
                entities = ids.find_entities(self._index, token[:-1], ["route"])
            # A bare number is a route by the number that riders see, and not by an id that they do not.
            if entities and (has_article or not token.isdigit() or entities[0].column not in ("route_id", "trip_id")):
                self._add(span, entities)
            elif re.fullmatch(r"(?i)[a-z]?\d{1,4}[a-z]?|[A-Z]", token) and (
                (has_article and (is_ridden or not token.isalpha())) or (listed == ["route"] and " than " not in before)
            ):
                self._add_missing(span, "route")

    def _add_unknown(self) -> None:
        """Add the words that stand where a place or a route would, and are capitalised or are no English word."""
        text = self._text
        for found in () if text.isupper() else _PROPER_NAME.finditer(self.rest):
            words, as_route = split_words(found[0]), cues.says_route(text, found.span())
            is_listed = any(
                n.kind == "stop" and ids.continues_list(text, n.span[1], found.start()) for n in self._names
            )
            if _NO_NAME.fullmatch(found[0]) or all(word.key in TRANSIT_WORDS | _FIELDS for word in words):
                continue
            if as_route or cues.says_place(text, found.span()) or (is_listed and "between" in text.lower()):
                certain = len(words) > 1 or not found[0].isupper() or not is_common(words[0].key)
                self._add_missing(found.span(), "route" if as_route else "stop", certain=certain)
        has_stop = any(name.kind == "stop" for name in self._names)
        for found in re.finditer(r"(?:(?<=\bto )|(?<=\bfrom )|(?<=\bat ))[^\W\d_]{4,}\b", self.rest):
            if cues.ends_phrase(text, found.end()) and not (is_common if has_stop else is_english)(found[0].lower()):
                self._add_missing(found.span(), "stop", certain=has_stop)


def _may_be_code(text: str, span: Span) -> bool:
    """Tell whether a token looks like a number or a code, and not like a word."""
    token, before, after = text[slice(*span)], cues.before(text, span[0]), text[span[1] :]
    if any(map(str.isdigit, token)):
        return True
    is_ridden = re.match(rf"(?i) (?:{cues.VEHICLE}s?|line)\b", after)
    if re.search(r"(?i)\bthe (?:(?:next|last|first) )?\Z", before) and len(token) < 4:
        return (len(token) == 1 or token.lower() not in TRANSIT_WORDS) and (
            token.isupper() or len(token) == 1 or not is_english(token)
        )
    if len(token) == 1:
        is_word = token in "aIàyeo" or (token == "A" and not cues.is_capitalised(text, span[0]) and not is_ridden)
        is_part = re.search(r"(?i)(?:\b(?:platform|bay|stand|gate|track) |\w['’])\Z", before)
        return not is_word and not is_part and (token.isupper() or bool(is_ridden))
    return (token.isupper() and not text.isupper() and token.lower() not in TRANSIT_WORDS) or "_" in token
