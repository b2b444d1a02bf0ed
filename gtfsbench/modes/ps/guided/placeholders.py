"""Replace a question's names, dates, times and numbers with placeholders, and record what each stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gtfsbench.formats.clock import clock_text
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.resolved import Dates, Name, Resolved, Span, Times, blanked

PLACEHOLDER = re.compile(r"\$([a-z]+)(\d?)")
# A feed's only agency selects nothing, so the model reads this plain word in place of its name.
ONLY_AGENCY = "transit"

# For each kind of name: its placeholder, and the column that holds its ids.
_KINDS = {
    "route": ("route", "route_id"),
    "stop": ("stop", "place_id"),
    "headsign": ("sign", "trip_headsign"),
    "agency": ("agency", "agency_id"),
    "rider_category": ("rider", "rider_category_id"),
    "trip": ("trip", "trip_id"),
    **{f"{kind}_id": (kind, f"{kind}_id") for kind in ("trip", "service", "shape", "block", "zone", "fare")},
}
_NUMBER = re.compile(r"(?<![\w$.])(?:\d{1,3}(?:,\d{3})+|-?\d+(?:\.\d+)?)(?!\d|\.\d|st\b|nd\b|rd\b|th\b)")
# As in "Thanksgiving, November 23" or "Milwaukee (MKE)".
_SAID_TWICE = re.compile(r"(\$\w+)(?:,? \1\b| \(\1\))")
_QUOTED = re.compile(r"""["“]([^"”\0]+)["”]|(?<!\w)['‘]([^'’\0]+)['’](?!\w)""")


@dataclass(frozen=True)
class Meaning:
    """What a placeholder stands for."""

    kind: str  # the placeholder's name, without its number
    words: str = field(compare=False)  # as the question has them; other words may mean the same
    value: str = ""  # as a SQL value
    condition: str = ""  # as a SQL condition
    ids: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()  # the SQL values at which a part of the day starts and ends
    position: str = ""  # "latitude, longitude"


@dataclass(frozen=True)
class Masked:
    """A question as the model reads it, with the meaning of each placeholder."""

    text: str
    meanings: dict[str, Meaning]


def mask(index: FeedIndex, resolved: Resolved) -> Masked:
    """Put a placeholder in place of everything that grounding found, and of the remaining numbers and quotations."""
    text, found = resolved.text, list(_grounded(index, resolved))
    for match in _QUOTED.finditer(blanked(text, [span for span, _ in found])):
        found.append((match.span(), Meaning("text", match[0][1:-1], literal(match[0][1:-1]))))
    for match in _NUMBER.finditer(blanked(text, [span for span, _ in found])):
        found.append((match.span(), Meaning("n", match[0].replace(",", ""), match[0].replace(",", ""))))

    names: dict[Meaning, str] = {}
    parts, done = [], 0
    for (start, end), meaning in sorted(found, key=lambda each: each[0]):
        if meaning and meaning not in names:
            names[meaning] = placeholder_name(meaning.kind, 1 + sum(each.kind == meaning.kind for each in names))
        # One word may stand for two things: "tonight" is a day and some hours.
        parts += [text[done:start].replace("$", "") if start >= done else " "]
        parts += [f"${names[meaning]}" if meaning else ONLY_AGENCY, " " * text[end : end + 1].isalnum()]
        done = max(done, end)
    masked = _SAID_TWICE.sub(r"\1", "".join([*parts, text[done:].replace("$", "")]))
    return Masked(normalised(masked), {name: meaning for meaning, name in names.items()})


def placeholder_name(kind: str, number: int) -> str:
    """Return `stop` for the first stop, and `stop2` for the second."""
    return kind if number == 1 else f"{kind}{number}"


def normalised(question: str) -> str:
    """Remove differences that never change the meaning: case, spacing and the final punctuation."""
    return " ".join(question.lower().replace("’", "'").split()).rstrip("?.! ")


def _grounded(index: FeedIndex, resolved: Resolved) -> Iterator[tuple[Span, Meaning | None]]:
    for name in resolved.names:
        if name.kind == "agency" and index.rows("SELECT count(*) FROM agency") == [(1,)] and name.meanings:
            yield name.span, None
        elif name.certain or name.meanings:
            yield name.span, _name(index, name)
    for point in resolved.points:
        yield point.span, Meaning("point", point.words, position=f"{point.lat}, {point.lon}")
    for span in dict.fromkeys(dates.span for dates in resolved.dates if dates.words):
        yield span, _days([dates for dates in resolved.dates if dates.span == span])
    # "Now" and "next" stay in the question, since the model has words for them.
    for times in resolved.times:
        if not times.from_now and times.kind != "now":
            yield from _times(times)


def _name(index: FeedIndex, name: Name) -> Meaning:
    words = name.words.strip("\"'“”‘’`")
    if name.kind not in _KINDS:
        return Meaning("text", words, literal(words))
    kind, column = _KINDS[name.kind]
    entities = name.meanings if name.together else name.meanings[:1]
    # An unknown name is looked for as it is written, so that the checks can say that the feed lacks it.
    ids = tuple(key for entity in entities for key in entity.ids) or (words,)
    values, position = ids, ""
    if kind == "stop":
        query = """SELECT bool_and(stop_id = place_id), round(avg(stop_lat), 6), round(avg(stop_lon), 6)
            FROM places WHERE stop_id IN ?"""
        [(are_places, lat, lon)] = index.rows(query, list(ids))
        column = "place_id" if are_places else "stop_id"
        position = "NULL, NULL" if lat is None else f"{lat}, {lon}"
    if len(entities) == 1 and kind in ("route", "stop"):
        column, values = entities[0].column, entities[0].values  # a name is easier to check than an id
    return Meaning(kind, words, f"[{', '.join(map(literal, ids))}]", is_one_of(column, values), ids, position=position)


def is_one_of(column: str, values: tuple[str, ...]) -> str:
    """Return the SQL condition that a column has one of these values."""
    listed = ", ".join(map(literal, values))
    return f"{column} = {listed}" if len(values) == 1 else f"{column} IN ({listed})"


def _days(days: list[Dates]) -> Meaning:
    """Return the meaning of words for one date, a period, or several dates, as "weekends" is."""
    words, first, last = days[0].words, literal(str(days[0].first)), literal(str(days[0].last))
    if first != last:
        only = f" AND isodow(date) IN ({', '.join(str(day + 1) for day in days[0].weekdays)})" * bool(days[0].weekdays)
        return Meaning("day", words, condition=f"date BETWEEN {first} AND {last}{only}")
    return Meaning("day", words, first * (len(days) == 1), is_one_of("date", tuple(str(each.first) for each in days)))


def _times(times: Times) -> Iterator[tuple[Span, Meaning]]:
    ends = tuple(literal(clock_text(each)) for each in times.ends)
    if times.clocks:
        yield from ((span, Meaning("time", end, end)) for span, end in zip(times.clocks, ends, strict=False))
    else:
        start, end = times.start or 0, times.end or 48 * 3600
        yield times.span, Meaning("hours", times.words, ends=(literal(clock_text(start)), literal(clock_text(end))))
