"""The subjects, words and joins of short programs, as `questions/embedded/language.toml` defines them."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence

from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import ENTRIES
from gtfsbench.locations import bundled
from gtfsbench.record import Record


class NotExpandable(Exception):
    """A short program uses a word or a placeholder where it has no meaning."""


class Relation(Record):
    """A table, a view or a macro, or a subquery with its columns."""

    relation: str
    columns: str = ""

    @property
    def column_names(self) -> set[str]:
        """The columns that it has."""
        if self.relation in TABLES:
            return set(TABLES[self.relation].fields)
        if listed := self.columns or next((entry.columns for entry in ENTRIES if entry.name == self.relation), ""):
            return set(listed.split(", "))
        raise NotExpandable(f"there is no table `{self.relation}`")


class Subject(Relation):
    """What a short program selects from."""

    source: str = ""
    always: str = ""
    dated: str = ""
    needs_day: bool = False
    key: str = ""
    through_calls: list[str] = []
    lacks: list[str] = []
    arguments: dict[str, str] = {}
    words: dict[str, str] = {}


class Join(Relation):
    """A relation that supplies columns to subjects that have the columns `on`."""

    on: str


class Language(Record):
    """The contents of `language.toml`."""

    words: dict[str, str]
    keys: dict[str, str]
    assumptions: dict[str, str]
    subjects: dict[str, Subject]
    joins: list[Join]


LANGUAGE = Language(**tomllib.loads(bundled("questions", "embedded", "language.toml").read_text(encoding="utf-8")))


def subject_named(name: str, tables: Mapping[str, Sequence[str]]) -> Subject:
    """Return a subject of the language, or else one for the feed's file of this name."""
    return LANGUAGE.subjects.get(name) or Subject(relation=name, columns=", ".join(tables.get(name, ())))


def joins_for(subject: Subject, needed: Iterable[str]) -> str:
    """Return the joins that add the needed columns to a relation. They never add or remove a row."""
    present = subject.column_names
    offered: dict[str, int] = {}  # by column, the place in the list of the join that supplies it
    for place, join in enumerate(LANGUAGE.joins):
        if all(key in present or key in offered for key in join.on.split(", ")):
            offered |= dict.fromkeys(join.column_names - present - set(offered), place)
    wanted = set(needed) - present
    if unknown := wanted - set(offered):
        raise NotExpandable(f"its table has no `{min(unknown)}`")
    joins = ""
    for place, join in reversed(list(enumerate(LANGUAGE.joins))):
        if taken := sorted(column for column in wanted if offered[column] == place):
            supplied = f"SELECT DISTINCT {join.on}, {', '.join(taken)} FROM {join.relation}"
            joins = f" LEFT JOIN ({supplied}) USING ({join.on}){joins}"
            wanted |= set(join.on.split(", ")) - present
    return joins
