"""The kinds of question, and the wording of one with its definitions."""

import re
from collections.abc import Mapping
from functools import cache, cached_property

from gtfsbench.record import Record
from gtfsbench.sets.generated.draws import Value
from gtfsbench.sets.generated.hard.templates import read_file, render

FAMILIES = ("several-steps", "traps", "networks", "operations", "what-if", "cannot-be-answered")

_FORM = " Return one row with these columns: {}. Give durations in seconds, and times as HH:MM:SS."
_ROUTES = ("route", "route2")
_PLACES = ("a", "mid", "b", "hub", "far")
_TIMES = ("since", "until", "night", "morning")


class Term(Record):
    """A definition, for the questions that match `when`."""

    when: str
    text: str
    feature: str | None = None  # only on a feed that has this


class Kind(Record):
    """A kind of question. Its reference may use only the values that its text states."""

    name: str
    family: str
    question: str
    returns: str  # the answer's columns, in words
    sql: str | None = None  # without it, the feed holds no answer
    parts: dict[str, str] = {}  # its own, and those that replace shared ones
    where: str = "true"  # the rows of `hard_draws` that suit it
    trap: str | None = None  # the one whose naive program must give another answer
    lacks: str | None = None  # a pattern for the tables and columns that the feed must not have

    @cached_property
    def terms(self) -> list[Term]:
        """The definitions that the question needs, and those that they need."""
        used: list[Term] = []
        while True:
            text = " ".join([self.question, self.returns, *(term.text for term in used if not term.feature)])
            found = [term for term in _terms() if re.search(term.when, text)]
            if found == used:
                return used
            used = found

    @cached_property
    def keys(self) -> list[str]:
        """The values that the text states."""
        text = " ".join([self.question, self.returns, *(term.text for term in self.terms)])
        return sorted(set(re.findall(r"\{(\w+)\}", text)))

    def text(self, drawn: Mapping[str, Value], features: Mapping[str, bool]) -> str:
        """The question with these values, on a feed with these features."""
        definitions = " ".join(term.text for term in self.terms if not term.feature or features[term.feature])
        template = f"{self.question}{_FORM.format(self.returns)}\nDefinitions: {definitions}"
        return render(template, {name: _in_words(name, value) for name, value in drawn.items()})


@cache
def load_kinds() -> tuple[Kind, ...]:
    """Every kind, by family."""
    return tuple(
        Kind(name=name, family=family, **fields)
        for family in FAMILIES
        for name, fields in read_file("kinds", f"{family}.toml").items()
    )


@cache
def _terms() -> tuple[Term, ...]:
    return tuple(Term(**fields) for fields in read_file("terms.toml")["term"])


def _in_words(name: str, value: Value) -> str:
    if name in _ROUTES:
        return f'the route with route_id "{value}"'
    if name in _PLACES:
        return f'the place with stop_id "{value}"'
    if name in _TIMES and isinstance(value, int):
        return f"{value // 3600:02d}:{value // 60 % 60:02d}:00"
    return str(value)
