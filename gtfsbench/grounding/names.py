"""Which stops and routes a question's words mean, asking back where they may mean several."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from gtfsbench.ask.answer import Match
from gtfsbench.errors import InputError
from gtfsbench.feed.spec import TABLES
from gtfsbench.grounding.index import FeedIndex, Value, literal
from gtfsbench.grounding.mentions import Mention, find_mentions

# Given the candidates for some words, gives those that are meant.
Choose = Callable[[Sequence[Match]], Sequence[Match]]

STOP_COLUMNS = ("stop_id", "stop_name", "stop_code", "place_id", "place_name", "parent_station")
ROUTE_COLUMNS = ("route_id", "route_short_name", "route_long_name")
MOST_LISTED = 12
_BEFORE_A_PLACE = re.compile(r"""(?i)\b(?:at|from|to|between|and|near|via|leaves?|serves?) (?:the )?["'“‘]?\Z""")
_SEEMS_A_NAME = re.compile(
    r"""["“]([^"”]{1,200})["”]|(?<!\w)['‘]([^'’]{1,200})['’](?!\w)"""
    r"|\b(?i:route|line|bus|stop|trip|shape|block)(?:[_ ](?i:id))? #?"
    r"([A-Z]\b|[^\W\d]*\d\w*(?![\w:.-]\w| (?:times|min|hour|km|[ap]m\b)))"
    r"|\b(?:at|from|to|between|near|route|line|stop|station) (?:the )?([A-Z][\w'’-]+(?: [A-Z][\w'’-]*)*)"
)
_AFTER_A_PREPOSITION = re.compile(
    r"(\b(?:at|from|to|near|leaves?) (?:the )?)([a-zà-ÿ][\w'-]*(?: [\w'-]+){0,3}?)"
    r"(?= (?:on|to|at|in|by|for|after|before|between)\b|[?.,]|$)"
)
_NO_PLACE = re.compile(
    r"\b(?:an?|each|every|any|all|it|one|that|this|same|least|most|first|last|end|start|night|noon|midnight|peak|rush"
    r"|morning|evening|north|south|east|west)\b|^(?:stop|station|platform|terminal|terminus|route|line)s?$"
)
_NO_NAME = re.compile(r"(?i)[\d:.-]*[:.-][\d:.-]*|\w+days?|ids?|gtfs|midnight|noon|[hms:]+|[ymd-]+|\w+\.txt")


class Ambiguous(InputError):
    """Words that fit several stops or routes. `candidates` holds them."""

    def __init__(self, candidates: Sequence[Match]) -> None:
        self.candidates = tuple(candidates)
        listed = "".join(f"\n  {candidate}" for candidate in candidates[:MOST_LISTED])
        more = f"\n  and {len(candidates) - MOST_LISTED} more" if len(candidates) > MOST_LISTED else ""
        example = f"{candidates[0].kind}_id {literal(candidates[0].id)}"
        super().__init__(
            f"'{candidates[0].words}' fits {len(candidates)} things in this feed:{listed}{more}\n"
            f"Name one by its id, as in: {example}. Or take them together (--together)."
        )


def refuse(candidates: Sequence[Match]) -> Sequence[Match]:
    raise Ambiguous(candidates)


def take_all(candidates: Sequence[Match]) -> Sequence[Match]:
    return candidates


def settle_names(index: FeedIndex, question: str, choose: Choose) -> tuple[str, list[Match]]:
    """The question with each choice written into it, and all that it names."""
    matches: list[Match] = []
    question = _with_quotes(index, _with_routes(index, question))
    for mention in find_mentions(index, question):
        place = re.search(rf"(?<!\w){re.escape(mention.words)}(?!\w)", question)
        found = candidates = _candidates(index, mention)
        before = question[: place.start()] if place else ""
        if _BEFORE_A_PLACE.search(before):
            if found and found[0].kind == "trip_headsign" and re.search(r"(?i)\b(at|from|between)\b", before):
                found = [*found, *(match for score, match in look_up(index, mention.words, ["stop"]) if score >= 0.9)]
            candidates = [match for match in found if match.kind == "stop"] or found
        chosen = list(choose(told_apart(index, candidates))) if len(candidates) > 1 else candidates
        if len(chosen) < len(found):
            question = _rewritten(index, question, mention.words, chosen)
        matches += chosen
    return question, matches


def unknown_names(index: FeedIndex, question: str, matches: Sequence[Match]) -> list[str]:
    """Words that are put as a name or an id, and that the feed does not have."""
    known = " ".join(f"{match.words} {match.name} {match.id}" for match in matches).casefold()
    fields = {name for table in TABLES.values() for name in (table.name, *table.fields)} | set(index.holders)
    seeming = dict.fromkeys(match[match.lastindex or 0] for match in _SEEMS_A_NAME.finditer(question))
    held = index.find(seeming)
    return [
        words
        for words in seeming
        if not any(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", known) for word in words.casefold().split()[:1])
        and not (words in held and not words.isalnum())
        and words.lower() not in fields
        and not _NO_NAME.fullmatch(words)
    ]


def things(index: FeedIndex, column: str, value: str, words: str = "", *, exact: bool = True) -> list[Match]:
    """The places or routes that have this value, or for any other column the value itself."""
    if column in STOP_COLUMNS:
        kind = "stop"
        query = f"""SELECT DISTINCT place_id, place_name FROM places JOIN stops USING (stop_id, stop_name)
            WHERE {column} = ? ORDER BY ALL"""
    elif column in ROUTE_COLUMNS:
        kind = "route"
        query = f"""SELECT route_id, concat_ws(' ', route_short_name, route_long_name) FROM derived.routes
            WHERE {column} = ? ORDER BY ALL"""
    else:
        return [Match(words=words, kind=column, id=value, name=value, exact=exact)]
    rows = index.rows(query, value)
    return [Match(words=words, kind=kind, id=key, name=name or key, exact=exact) for key, name in rows]


def look_up(index: FeedIndex, words: str, kinds: Sequence[str] = ("stop", "route")) -> list[tuple[float, Match]]:
    """Places and routes by an inexact name, each with its score, best first."""
    queries = {
        "stop": "SELECT score, place_id, place_name FROM find_stop(?)",
        "route": "SELECT score, route_id, concat_ws(' ', route_short_name, route_long_name) FROM find_route(?)",
    }
    found = [
        (score, Match(words=words, kind=kind, id=key, name=name or key, exact=score == 1))
        for kind in kinds
        for score, key, name in index.rows(queries[kind], words[:200])
    ]
    return sorted(found, key=lambda scored: -scored[0])


def settle_one(index: FeedIndex, words: str, choose: Choose, kinds: Sequence[str] = ("stop", "route")) -> list[Match]:
    """What a command's argument names. "route 7" and "stop 7" say which kind."""
    if (said := re.fullmatch(r"(?i)(stop|route)(?:_id)? +(.+)", words)) and said[1].lower() in kinds:
        kinds, words = [said[1].lower()], said[2]
    found = look_up(index, words.strip("'\""), kinds)
    bar = 1 if found and found[0][0] == 1 else 0.9
    if not (candidates := [match for score, match in found if score >= bar]):
        raise InputError(f"Not in this feed: {no_such(index, words, kinds)}")
    if bar < 1:  # many routes have the name of their terminus in their own
        candidates = [match for match in candidates if match.kind == "stop"] or candidates
    return list(choose(told_apart(index, candidates))) if len(candidates) > 1 else candidates


def no_such(index: FeedIndex, words: str, kinds: Sequence[str]) -> str:
    nearest = "; ".join(str(match) for _, match in look_up(index, words, kinds)[:4])
    return f"no {' or '.join(kinds)} is called {literal(words)}." + (f" The nearest: {nearest}." if nearest else "")


def told_apart(index: FeedIndex, candidates: Sequence[Match]) -> list[Match]:
    """Namesakes differ in the routes that serve them and where those go next, or in their agency."""
    stops = """
        SELECT c.place_id, concat_ws(' towards ',
            'routes ' || array_to_string(list_sort(list(DISTINCT coalesce(route_short_name, route_id)))[:6], ' ')
                || if(count(DISTINCT coalesce(route_short_name, route_id)) > 6, ' and more', ''),
            if(count(DISTINCT c.stop_id) = 1, mode(next.place_name ORDER BY next.place_name), NULL))
        FROM derived.pattern_calls c JOIN derived.trips USING (pattern) JOIN derived.routes USING (route_id)
        LEFT JOIN places next ON next.stop_id = c.next_place_id WHERE c.place_id IN ? GROUP BY ALL"""
    routes = """SELECT route_id, concat_ws(' of ', mode, agency_name)
        FROM derived.routes LEFT JOIN agency USING (agency_id) WHERE route_id IN ?"""
    ids = [match.id for match in candidates]
    details = {"stop": dict(index.rows(stops, ids)), "route": dict(index.rows(routes, ids))}
    return [m.model_copy(update={"detail": details[m.kind].get(m.id, "no trip calls here")}) for m in candidates]


def _with_routes(index: FeedIndex, question: str) -> str:
    """A bare number is no name, so "the 7 train" becomes "route 7"."""

    def as_route(match: re.Match[str]) -> str:
        return f"route {match[1]}" if things(index, "route_short_name", match[1]) else match[0]

    return re.sub(r"\b[Tt]he (\w{1,5}) (?:train|bus|tram|line)\b", as_route, question)


def _with_quotes(index: FeedIndex, question: str) -> str:
    """Part of a stop's name, typed in lower case, is only seen as a name once it is in quotes."""
    seen = {word for mention in find_mentions(index, question) for word in _words(mention.words)}

    def quoted(match: re.Match[str]) -> str:
        words = _words(match[2])
        if _NO_PLACE.search(match[2]) or words <= seen:
            return match[0]
        fits = any(words <= _words(found.name) for _, found in look_up(index, match[2], ["stop"]))
        return f'{match[1]}"{match[2]}"' if fits else match[0]

    return _AFTER_A_PREPOSITION.sub(quoted, question)


def _words(text: str) -> set[str]:
    letters = unicodedata.normalize("NFKD", text.lower())
    return set(re.findall(r"\w+", "".join(letter for letter in letters if not unicodedata.combining(letter))))


def _candidates(index: FeedIndex, mention: Mention) -> list[Match]:
    values: Sequence[Value] = mention.values
    if mention.exact:
        # Within a table the likeliest column wins: "route 7" is the 7 that riders see, whatever has the id 7.
        first = {value.table: value.column for value in reversed(values)}
        values = [value for value in values if value.column == first[value.table]]
    of_interest = [value for value in values if value.column in STOP_COLUMNS + ROUTE_COLUMNS]
    found = (
        match
        for value in (of_interest if values[0] in of_interest else values[:1])
        for match in things(index, value.column, value.value, mention.words, exact=mention.exact)
    )
    return list(dict.fromkeys(found))


def _rewritten(index: FeedIndex, question: str, words: str, chosen: Sequence[Match]) -> str:
    def spelt(match: Match) -> str:
        if match.kind == "stop" and len(things(index, "place_name", match.name)) == 1 and '"' not in match.name:
            return f'stop "{match.name}"'
        return f"{match.kind}_id {literal(match.id)}"

    pattern = rf"""(?:\b(?:[Ss]top|[Ss]tation|[Rr]oute|[Ll]ine) )?["'“‘]?(?<!\w){re.escape(words)}(?!\w)["'”’]?"""
    return re.sub(pattern, lambda _: " or ".join(map(spelt, chosen)), question, count=1)
