"""What a question's words were resolved to. Every span is a pair of offsets into `Resolved.text`."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from gtfsbench.formats.sql import literal

Span = tuple[int, int]
Fit = Literal["exact", "partial", "misspelt", "unknown"]
DateKind = Literal["date", "relative", "weekday", "typical", "period", "fixed"]
TimeKind = Literal["at", "between", "now"]


def blanked(text: str, spans: Iterable[Span]) -> str:
    """Return the text with NUL characters over these spans, so that all offsets still hold."""
    for start, end in spans:
        text = text[:start] + "\0" * (end - start) + text[end:]
    return text


@dataclass(frozen=True)
class Entity:
    """Something in the feed that a question can name."""

    kind: str  # `stop`, `route`, `headsign`, `agency`, `rider_category`, `trip`, or a column such as `shape_id`
    name: str
    ids: tuple[str, ...]  # several for both sides of a street or a shared route number; of a headsign, its text
    column: str  # with `values`, the plainest filter that selects it and nothing else
    values: tuple[str, ...]

    @property
    def condition(self) -> str:
        """The SQL condition that selects it, such as `route_short_name = '22'`."""
        values = ", ".join(literal(" ".join(value.splitlines())) for value in self.values[:60])
        return f"{self.column} = {values}" if len(self.values) == 1 else f"{self.column} IN ({values})"


@dataclass(frozen=True)
class Name:
    """Words that name something, and what they may mean."""

    words: str
    span: Span
    fit: Fit
    candidates: tuple[Entity, ...]  # likeliest first; for an unknown name, the nearest
    kind: str = ""  # of the first candidate, or what the words around an unknown name say that it is
    certain: bool = True  # false where the words may be no name at all
    together: bool = False  # every candidate is meant, not one of them

    @property
    def meanings(self) -> tuple[Entity, ...]:
        """The candidates that a program may use without a warning."""
        return () if self.fit == "unknown" else self.candidates

    @property
    def is_ambiguous(self) -> bool:
        """Whether only the user can say which candidate is meant."""
        return self.certain and not self.together and len(self.meanings) > 1


@dataclass(frozen=True)
class Dates:
    """Words that give a date, a kind of day or a period. An implied date has no words and an empty span."""

    words: str
    span: Span
    kind: DateKind
    first: date
    last: date  # the same as `first`, except in a period
    weekdays: tuple[int, ...] = ()  # of a kind of day, or of a period such as "Saturdays in March"; Monday is 0
    remark: str = ""  # why this date, where that is not obvious


@dataclass(frozen=True)
class Times:
    """Words that give a time or a window, in seconds since the midnight that starts the date."""

    words: str
    span: Span
    kind: TimeKind
    start: int
    end: int | None = None  # only for `between`
    clocks: tuple[Span, ...] = ()  # where each of `ends` is written; empty for "morning" or "now"
    vague: bool = False  # "in the morning", "7ish": other bounds would do
    either_half: bool = False  # "at 7" was read as 07:00, and may have meant 19:00
    from_now: bool = False  # "next", "within the hour"

    @property
    def ends(self) -> tuple[int, ...]:
        """Its start, and its end if it has one."""
        return (self.start,) if self.end is None else (self.start, self.end)


@dataclass(frozen=True)
class Point:
    """Words that give a position."""

    words: str
    span: Span
    lat: float
    lon: float


@dataclass(frozen=True)
class Resolved:
    """A question, and all that it names."""

    text: str
    now: datetime  # on the feed's clock, without a zone
    names: tuple[Name, ...] = ()
    dates: tuple[Dates, ...] = ()
    times: tuple[Times, ...] = ()
    points: tuple[Point, ...] = ()
    bad_dates: tuple[str, ...] = ()  # what is wrong with each date that cannot be read, such as 30 February

    def named(self, kind: str) -> tuple[Name, ...]:
        """Return the names of one kind, such as `stop` or `route`, in the order of the text."""
        return tuple(name for name in self.names if name.kind == kind)
