"""The stops, routes and other things of a feed that a question names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from gtfsbench.feed.spec import TABLES
from gtfsbench.grounding.index import FeedIndex, Value
from gtfsbench.grounding.question import cues
from gtfsbench.grounding.question.dates import MONTH
from gtfsbench.grounding.question.matching import Fitting, best_fitting, find_fittings
from gtfsbench.grounding.question.words import TRANSIT_WORDS, is_common, name_keys, split_words
from gtfsbench.grounding.resolved import Entity, Name, Span, blanked

_QUOTED = re.compile(r"""["“]([^"”]{1,200})["”]|(?<!\w)['‘`]([^'’`]{1,200})['’`](?!\w)""")
# A word for a kind of thing, and perhaps one of its fields, just before an id or a name.
_LABEL = (
    rf"\b(?P<kind>route|line|{cues.VEHICLE}|stop|station|platform|trip|service|shape|block|zone|agency|fare)"
    r"(?P<plural>e?s)?(?:[_ ](?P<field>id|code|short[_ ]name|long[_ ]name|name|headsign)s?\b)?"
    r"""['"’`]?(?: (?:of|is|as|number|no\.?|named|called|equal to)\b| ?=+|:)?"""
)
_LABEL_BEFORE = re.compile(rf"""(?i){_LABEL} ?['"“‘`#]?\Z""")
_TOKEN = r"[^\W_](?:[^\s,;?!()\"”]*[^\W_])?\+?"
_LABELLED = re.compile(rf"(?i){_LABEL}(?: #?|#)(?=(?P<token>{_TOKEN}))")
_MORE = re.compile(rf"(?i)(?:,? (?:and|or|vs\.?|versus|than) |, ?| ?& ?)(?P<token>{_TOKEN})")
_THE_NUMBER = re.compile(
    rf"(?i)(?:\b(?:the|number|no\.|l[ií]nea|ligne|linie|linha|linje|lijn) (?:(?:next|last|first) )?#?|#)"
    rf"(?=(?P<token>{_TOKEN}))"
    rf"|\b(?:next|last|first|an?|uptown|downtown|\w+bound) "
    rf"(?=(?P<ridden>{_TOKEN}) (?:{cues.VEHICLE}|from|at|towards?|out of)\b)"
    rf"|(?:\A|\b(?:how many|any)(?: more| other)? |\b(?:two|three|four|five|few) )"
    rf"(?=(?P<subject>\d{{1,3}}[a-z]?) (?:{cues.VEHICLE}(?:e?s)?|departures|trips|timetable|schedule)\b)"
)
# After a number, these show that it measures something; or that it counts, as in "the 5 busiest routes".
_A_UNIT = re.compile(
    r"(?i)\s*(?:%|(?:times(?! (?:on|at|from)\b)|min|mins|minutes?|hours?|hrs?|days?|weeks?|km|m|met(?:re|er)s?|miles?"
    r"|[ap]\.?m|o'?clock|percent|or more)\b)"
)
_THINGS = r"(?:routes|lines|stops|stations|trips|runs|departures|buses|trains|directions|places|ways|blocks|days)"
_A_COUNT = re.compile(
    rf"(?i) (?:most|least|(?:\w{{3,}}est|next|first|last|main) (?:\w+ )?{_THINGS}"
    rf"|{_THINGS} (?:with|that|whose|which|\w+est))\b"
)
_A_PLURAL = re.compile(r"(?i) (?!does|goes|is|has|was|comes|leaves|towards)\w+[^su\W]s\b")
_NO_ID = re.compile(
    r"(?i)\d{4}-\d\d-\d\d|\d+(?:st|nd|rd|th|ish|[ap]m|km|m|min|h\d*)|.*\d[:/]\d.*|.*\d[ap]m-.*|\w+\.txt"
)
_NO_NAME = re.compile(r"(?i)[\d:./ -]*[:./-][\d:./ -]*|\w+days?|[hms:]+|[ymd/-]+|\w+\.txt|yes|no|true|false")
_PROPER_NAME = re.compile(r"[A-ZÀ-Þ][\w'’-]+(?: (?:[&/-] |of |de |la )?[A-ZÀ-Þ][\w'’-]*)*")
_KIND_OF = {"line": "route", "station": "stop", "platform": "stop"}
_FIELDS = {name for table in TABLES.values() for name in (table.name, *table.fields)}


class Mentions:
    """Finds names in two passes. Between them, the caller takes the dates and times out of `rest`."""

    def __init__(self, index: FeedIndex, text: str) -> None:
        self._index, self._gazetteer, self._text = index, index.gazetteer, text
        self._names: list[Name] = []
        self._taken: list[Span] = []
        self._held: list[Span] = []
        self._fittings = find_fittings(self._gazetteer, text, split_words(text))
        self._add_quoted()
        self._add_labelled(with_field=True)
        # No date or number is looked for inside a whole name: Friday Quay and 7 Av are stops.
        self._held = [each.span for each in self._fittings if self._is_plainly_a_name(each)]
        self._add_labelled(with_field=False)

    @property
    def rest(self) -> str:
        """The text, with what has been explained blanked out."""
        return blanked(self._text, (*self._taken, *self._held))

    def take(self, spans: Sequence[Span]) -> None:
        """Leave these words out of all further names."""
        self._taken += spans

    def names(self) -> list[Name]:
        """Every name, in the order of the text."""
        self._add_route_numbers()
        self._held = []
        for fitting in self._fittings:
            if self._is_free(fitting.span):
                self._add_fitting(fitting, fitting.span)
        self._add_bare_ids()
        self._add_unknown()
        self._add_unknown_end()
        names = sorted(self._names, key=lambda name: name.span)
        for place, (name, following) in enumerate(pairwise(list(names))):
            between = self._text[name.span[1] : following.span[0]]
            if name.kind == following.kind == "stop" and not name.role and re.fullmatch(r"\W*(to|->|→)\W*", between):
                names[place] = replace(name, role="from")
        return names

    def _is_plainly_a_name(self, fitting: Fitting) -> bool:
        keys = tuple(word.key for word in fitting.words)
        if keys[0] in ("route", "line") and ("route", keys[1:]) in self._gazetteer.named:
            return False
        is_name = fitting.kind != "headsign" or cues.role(self._text, fitting.span) == "towards"
        return len(keys) > 1 and fitting.quality.whole and fitting.quality.in_order and is_name

    def _is_free(self, span: Span) -> bool:
        return all(span[1] <= start or end <= span[0] for start, end in (*self._taken, *self._held))

    def _add(self, span: Span, entities: Sequence[Entity], **details: object) -> None:
        kind = entities[0].kind if entities else ""
        name = Name(self._text[span[0] : span[1]], span, "exact", tuple(entities), kind)
        name = replace(name, **details)  # type: ignore[arg-type]
        self._names.append(replace(name, role=cues.role(self._text, span)) if name.kind != "route" else name)
        self._taken.append(span)

    def _add_fitting(self, fitting: Fitting, span: Span) -> None:
        words = self._text[span[0] : span[1]]
        entities = [each for each in fitting.entities if each.name.casefold() == words.casefold()] or fitting.entities
        # "By the park" may name one of a feed's many parks, or none.
        is_vague = fitting.fit == "partial" and len(entities) > 1 and words.islower() and is_common(words)
        # Several headsigns that have the words all lead the same way.
        self._add(span, entities, fit=fitting.fit, certain=not is_vague, together=fitting.kind == "headsign")

    def _add_quoted(self) -> None:
        for found in _QUOTED.finditer(self._text):
            span = found.span(found.lastindex or 0)
            words = self._text[span[0] : span[1]]
            label = _LABEL_BEFORE.search(cues.before(self._text, span[0]))
            kind, field = _kind_and_field(label) if label else ("", "")
            role = cues.role(self._text, span)
            kinds = ["headsign"] if field == "headsign" else [kind] if kind else ["stop", "route", "headsign"]
            kinds = ["headsign", "stop"] if role == "towards" else kinds
            fitting = None if field in ("id", "code") else best_fitting(self._gazetteer, split_words(words), kinds)
            if words in _FIELDS or words in self._index.holders:
                self._taken.append(span)
            elif fitting and fitting.fit == "exact" and not field:
                self._add_fitting(fitting, span)
            elif entities := self._with_value(words, kind, field):
                self._add(span, entities)
            elif _NO_NAME.fullmatch(words):
                continue
            elif fitting and not any(map(str.isdigit, words) if kind == "route" else ()):
                self._add_fitting(fitting, span)
            else:
                self._add(span, (), fit="unknown", kind=_kind_of_unknown(kind, role), certain=bool(kind or role))

    def _add_labelled(self, *, with_field: bool) -> None:
        for label in _LABELLED.finditer(self._text):
            kind, field = _kind_and_field(label)
            is_route = label["kind"].lower() in ("route", "line")
            if bool(field) != with_field or (label["plural"] and not field and not is_route):
                continue
            found: re.Match[str] | None = label
            while found and self._add_token(found.span("token"), kind, field, is_route=is_route):
                several = label["plural"] or label[0].rstrip().endswith("s")
                found = _MORE.match(self._text, found.end("token")) if several else None

    def _add_token(self, span: Span, kind: str, field: str, *, is_route: bool) -> bool:
        """Add the word after a label, unless it is only the next word of the sentence."""
        span, token, after = self._split_at(span)
        has_digit = any(map(str.isdigit, token))
        if not self._is_free(span) or _NO_ID.fullmatch(token) or (token.isdigit() and _A_UNIT.match(after)):
            return False
        if not field and not is_route and token.isdigit() and re.match(rf"(?i) (?:of )?{MONTH}\b", after):
            return False
        is_word = token.lower() in TRANSIT_WORDS or (token.islower() and not (is_route and len(token) < 3))
        if not has_digit and is_word and not (token.isupper() and token != "I"):
            return False
        if field.endswith("name") and not has_digit:
            return False  # it may have several words
        route = self._gazetteer.named.get(("route", name_keys(token))) if kind == "route" and not field else None
        if route and (has_digit or len(token) < 3):
            self._add(span, route.entities)
        elif (has_digit or field or token.isupper()) and (entities := self._with_value(token, kind, field)):
            self._add(span, entities)
        elif (has_digit or (len(token) == 1 and token.isupper())) and not self._starts_a_name(span):
            self._add(span, (), fit="unknown", kind=_kind_of_unknown(kind, ""))
        else:
            return False
        return True

    def _split_at(self, span: Span) -> tuple[Span, str, str]:
        """A word's span and text without the ending of "route 1's trips", and the text that follows it."""
        token = re.sub("['’]s$", "", self._text[span[0] : span[1]])
        return (span[0], span[0] + len(token)), token, self._text[span[1] :]

    def _starts_a_name(self, span: Span) -> bool:
        return any(each.span[0] == span[0] and each.span[1] > span[1] for each in self._fittings)

    def _add_route_numbers(self) -> None:
        """Add "the 22" and "the F train"."""
        for found in _THE_NUMBER.finditer(self._text):
            span, token, after = self._split_at(found.span(found.lastgroup or 0))
            if (
                not self._is_free(span)
                or _NO_ID.fullmatch(token)
                or (token.isdigit() and (_A_UNIT.match(after) or _A_COUNT.match(after)))
            ):
                continue
            if token.isdigit() and re.search(r"(?i)(?:next|last|first) $", found[0]) and _A_PLURAL.match(after):
                continue  # "the next 3 departures"
            has_digit = any(map(str.isdigit, token))
            if (route := self._gazetteer.named.get(("route", name_keys(token)))) and (has_digit or len(token) < 3):
                self._add(span, route.entities)
                self._add_more_routes(span[1])
            elif found["subject"] or self._starts_a_name(span):
                continue
            elif re.fullmatch(rf"[A-Z] (?:{cues.VEHICLE}|line)\b.*", token + after, re.DOTALL):
                self._add(span, (), fit="unknown", kind="route")
            elif re.fullmatch(r"(?i)[a-z]?\d{1,3}[a-z]?", token):
                if entities := self._with_value(token, "route", "id"):
                    self._add(span, entities)
                elif not _A_PLURAL.match(after):
                    self._add(span, (), fit="unknown", kind="route")

    def _add_more_routes(self, end: int) -> None:
        """Add the rest of a list such as "the 110, 111 and 112"."""
        while found := _MORE.match(self._text, end):
            token, end = found["token"], found.end()
            route = self._gazetteer.named.get(("route", name_keys(token)))
            is_amount = _A_UNIT.match(self._text, end) or _A_COUNT.match(self._text, end)
            if not route or not any(map(str.isdigit, token)) or is_amount or not self._is_free(found.span("token")):
                return
            self._add(found.span("token"), route.entities)

    def _add_bare_ids(self) -> None:
        """A word with both digits and letters can only be an id."""
        tokens = {
            found.span(): found[0]
            for found in re.finditer(_TOKEN, self.rest.replace("\0", " "))
            if re.search(r"\d", found[0]) and re.search(r"[^\W\d]", found[0]) and not _NO_ID.fullmatch(found[0])
        }
        known = self._index.find(list(tokens.values())[:20])
        for span, token in tokens.items():
            if token in known:
                self._add(span, self._entities(known[token]))

    def _add_unknown(self) -> None:
        """Capitalised words that stand where a place or a route would."""
        for found in _PROPER_NAME.finditer(self.rest):
            role, words = cues.role(self._text, found.span()), split_words(found[0])
            as_route = cues.says_route(self._text, found.span())
            if not (role or as_route) or _NO_NAME.fullmatch(found[0]) or found[0].lower() in _FIELDS:
                continue
            if any(word.key not in TRANSIT_WORDS for word in words) and found[0] not in ("GTFS", "NULL"):
                kind = "route" if as_route else "stop"
                certain = len(words) > 1 or not found[0].isupper() or not is_common(words[0].key)
                self._add(found.span(), self._nearest(found[0], kind), fit="unknown", kind=kind, certain=certain)

    def _add_unknown_end(self) -> None:
        """In "from Elm Street to hogwarts", the other end of the journey is a place, though it has no capital."""
        roles = {name.role for name in self._names if name.kind == "stop"}
        if len(other := {"from", "to"} - roles) != 1:
            return
        for found in re.finditer(rf"(?<=\b{other.pop()} )[^\W\d]+", self.rest):
            if cues.ends_phrase(self._text, found.end()) and not is_common(found[0].lower()):
                self._add(found.span(), self._nearest(found[0], "stop"), fit="unknown", kind="stop")

    def _nearest(self, words: str, kind: str) -> list[Entity]:
        names = self._index.nearest("stop_name" if kind == "stop" else "route_long_name", words)
        entries = (self._gazetteer.named.get((kind, name_keys(name))) for name in names)
        return [entry.entities[0] for entry in entries if entry]

    def _with_value(self, words: str, kind: str, field: str) -> list[Entity]:
        values = self._index.find([words], kind).get(words, [])
        return self._entities([value for value in values if value.column.endswith(field)] or values)

    def _entities(self, values: Sequence[Value]) -> list[Entity]:
        """What the likeliest of the values stands for."""
        if not values:
            return []
        table, column, value = values[0]
        kind = {"stop_name": "stop", "trip_headsign": "headsign"}.get(column)
        if kind and (entry := self._gazetteer.named.get((kind, name_keys(value)))):
            return list(entry.entities)
        if column == "stop_id":
            return [self._gazetteer.stop(value)]
        if table != "routes" and column != "stop_code":
            return [Entity(column, value, (value,), column, (value,))]
        key, entity = ("route_id", self._gazetteer.route) if table == "routes" else ("stop_id", self._gazetteer.stop)
        ids = self._index.rows(f"SELECT DISTINCT {key} FROM {table} WHERE {column} = ? ORDER BY 1", value)
        entities = [entity(each) for (each,) in ids]
        return [replace(entities[0], column=column, values=(value,))] if len(ids) == 1 else entities


def _kind_and_field(label: re.Match[str]) -> tuple[str, str]:
    """For "route_id " it is ("route", "id")."""
    kind = label["kind"].lower()
    kind = "route" if re.fullmatch(cues.VEHICLE, kind) else _KIND_OF.get(kind, kind)
    return kind, (label["field"] or "").lower().replace(" ", "_")


def _kind_of_unknown(kind: str, role: str) -> str:
    return kind if kind in ("stop", "route") else f"{kind}_id" if kind else "stop" if role else ""
