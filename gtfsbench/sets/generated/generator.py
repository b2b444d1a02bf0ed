"""The drawing loop that makes a question set from templates and a feed."""

import datetime
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import islice
from random import Random
from typing import Any, ClassVar, NamedTuple

import duckdb

from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.formats.sql import literal
from gtfsbench.locations import bundled
from gtfsbench.record import digest
from gtfsbench.sets.generated.answers import answer_fields
from gtfsbench.sets.generated.defects import has_defect
from gtfsbench.sets.generated.selection import Drawn, take_turns
from gtfsbench.sets.generated.templates import Template, Value, load_templates, placeholders
from gtfsbench.sets.question import Question, QuestionSet
from gtfsbench.terminal import progress

_MOST_QUESTIONS = 10_000
_PATIENCE = 12  # draws in a row without a usable answer, after which a template is given up
_MOST_DRAWS = 1000  # for each template
_DAYS = ("date", "other_date", "day", "other_day")


class Filling(NamedTuple):
    """A template's text with drawn values in it, and the SQL for its placeholders."""

    text: str
    sql: Mapping[str, object]
    now: datetime.datetime | None = None  # the moment at which the question is asked
    note: str = ""  # follows the text on some feeds, and has no effect on the question's id


class Generator(ABC):
    """Makes one set's questions about one feed. Each set is a subclass, which words the values in its own way."""

    name: ClassVar[str]
    version: ClassVar[str]  # raise it with any change to the questions or answers that a feed and a seed give
    categories: ClassVar[tuple[str, ...]]
    draw: ClassVar[str]  # the query whose rows fill a template that has none of its own
    equal_categories: ClassVar[bool] = True  # otherwise each template gets an equal share
    any_form: ClassVar[bool] = False  # an answer may be a route's name, or a time on the wall clock
    max_tokens: ClassVar[int | None] = None
    columns: ClassVar[Mapping[str, str | None]] = {}  # the column that fills a placeholder, where its name differs
    # For each drawn column that holds a name, a query for the names that are unambiguous in the feed.
    clear_names: ClassVar[Mapping[str, str]] = {}

    def __init__(self, connection: duckdb.DuckDBPyConnection, seed: int) -> None:
        self.connection, self.seed = connection, seed
        connection.execute(f"SET VARIABLE seed = '{seed:d}'")
        self.fetch = cache(lambda query: connection.execute(query).fetchall())  # runs each query only once
        self._files = dict(self.fetch("SELECT name, columns FROM meta.files WHERE rows > 0"))
        self._unfilled: set[str] = set()  # the templates that were tried, and gave no question

    @classmethod
    def templates(cls, part: str = "all") -> tuple[Template, ...]:
        """Return the templates of a part of the set."""
        return load_templates(cls.name.removeprefix("gtfs-"), cls.categories, part)

    @classmethod
    def generate(cls, feed: LoadedFeed, count: int, seed: int, part: str = "all") -> QuestionSet:
        """Make up to `count` questions. A smaller count gives the first questions of a larger one."""
        if not 1 <= count <= _MOST_QUESTIONS:
            raise InputError(f"Cannot generate {count:,} questions. Give a count from 1 to {_MOST_QUESTIONS:,}.")
        chosen = []
        with feed.connect() as connection, progress(f"Generating {cls.name}", count) as advance:
            generator = cls(connection, seed)
            templates = cls.templates(part)
            supplies = [(t.category if cls.equal_categories else "", generator.questions(t)) for t in templates]
            for drawn in islice(take_turns(supplies, seed), count):
                chosen.append(drawn)
                advance()
        if not chosen:
            raise InputError(f"No question can be made from {feed.source}. Check it with: gtfsbench feed info")
        notices = []
        if skipped := len(generator._unfilled):
            notices.append(f"Skipped {skipped} of {len(supplies)} templates, for which this feed has no clear answer.")
        if len(chosen) < count:
            notices.append(
                f"This feed gives only {len(chosen):,} of the {count:,} questions asked for: "
                "more would repeat a question, or let one answer fit over a tenth of them."
            )
        return QuestionSet(
            cls.name,
            [each.question for each in chosen],
            modes=("ps", "zs"),
            notices=tuple(notices),
            max_tokens=cls.max_tokens,
            version=cls.version,
            recompute=partial(cls._recompute, chosen, seed),
        )

    @classmethod
    def _recompute(cls, chosen: list[Drawn], seed: int, feed: LoadedFeed) -> list[Question]:
        with feed.connect() as connection:
            return list(filter(None, map(cls(connection, seed)._asked_again, chosen)))

    def _asked_again(self, drawn: Drawn) -> Question | None:
        """Answer a question that was drawn from another feed. Return None if it would not be asked of this one."""
        original, template, values = drawn
        for column in values.keys() & self.clear_names.keys():
            query = f"SELECT {sql_value(values[column])} IN ({self.clear_names[column]})"
            if str(values[column]) in original.question and self.fetch(query) != [(True,)]:
                return None
        question = self._question(template, values) if self.supports(template) else None
        if question is None or not self.asks_the_same(original, question):
            return None
        return question.model_copy(update={"id": original.id, "question": original.question})

    def questions(self, template: Template) -> Iterator[Drawn]:
        """Yield the template's questions, in an order that the seed fixes."""
        misses, seen = 0, set()
        self._unfilled.add(template.name)
        last: object = Random(digest([self.seed, template.name])).random() < 0.5
        for values in self._draws(template) if self.supports(template) else ():
            question = self._question(template, values)
            # Yes and no take turns, so that neither is a good guess.
            if question is None or question.id in seen or (template.type == "boolean" and question.answer == last):
                if (misses := misses + 1) == _PATIENCE:
                    return
                continue
            misses, last = 0, question.answer
            seen.add(question.id)
            self._unfilled.discard(template.name)
            yield Drawn(question, template, values)

    def _draws(self, template: Template) -> Iterator[dict[str, Value]]:
        """Yield the distinct rows that have every key, each with the names that it has."""
        keys = self.keys(template)
        wanted = {*keys, *self.names(template)}
        selected = f"COLUMNS(lambda name: name IN ({', '.join(map(literal, sorted(wanted)))}))" if wanted else "1"
        known = " AND ".join(f"{key} IS NOT NULL" for key in keys) or "true"
        order = ", ".join([literal(template.name), *keys])
        cursor = self.connection.execute(
            f"FROM (SELECT DISTINCT {selected} FROM ({template.draw or self.draw}) WHERE {known}) "
            f"ORDER BY md5(concat_ws('/', getvariable('seed'), {order})) LIMIT {_MOST_DRAWS}"
        )
        names = [column[0] for column in cursor.description]
        for row in cursor.fetchall():
            values = {name: value for name, value in zip(names, row, strict=True) if _can_be_quoted(value)}
            if values.keys() >= set(keys):
                yield values

    def _question(self, template: Template, values: Mapping[str, Value]) -> Question | None:
        filling = self.fill(template, values)
        try:
            fields = self.answer(template, values, filling) if template.reference else {"answer": None}
        except duckdb.InvalidInputException:  # a macro refused, as when the feed has no fares or no typical Sunday
            return None
        if fields is None:
            return None
        tags = {"template": template.name, "topic": template.topic, "trap": template.trap}
        return Question(
            id=f"{self.name}/{template.name}-{digest(filling.text)[:8]}",
            category=template.category,
            question=filling.text + filling.note,
            answerable=template.reference is not None,
            now=filling.now,
            needs=template.needs,
            tags={name: tag for name, tag in tags.items() if tag},
            **fields,
        )

    @abstractmethod
    def fill(self, template: Template, values: Mapping[str, Value]) -> Filling:
        """Put drawn values into one of the template's phrasings."""

    def answer(self, template: Template, values: Mapping[str, Value], filling: Filling) -> dict[str, Any] | None:
        """Return the fields of a `Question` that hold its answers, or None if it has no clear answer."""
        days = [str(filling.sql[name]) for name in _DAYS if name in filling.sql]
        if has_defect(self.fetch, str(template.reference), {key: values[key] for key in self.keys(template)}, days):
            return None
        return answer_fields(self.connection, template, filling.sql, any_form=self.any_form)

    def supports(self, template: Template) -> bool:
        """Return whether the feed has what the template needs, and lacks what it must lack."""
        has_too_much = template.lacks and re.search(template.lacks, str(self._files).lower())
        return self._files.keys() >= set(template.needs) and not has_too_much

    def keys(self, template: Template) -> list[str]:
        """List the columns of a draw that tell one of the template's questions from another."""
        names = placeholders(template.questions[0], template.reference, template.only_if)
        return sorted({column for name in names if (column := self.columns.get(name, name))})

    def names(self, template: Template) -> set[str]:
        """Return the further columns of a draw that may give a name for one of its keys."""
        return set()

    def asks_the_same(self, original: Question, question: Question) -> bool:
        """Return whether the original's text is also right for a question with the same values on this feed."""
        return original.question == question.question

    def random(self, template: Template, values: Mapping[str, Value]) -> Random:
        """Return a source of random choices that depends only on the seed, the template and its values."""
        return Random(digest([self.seed, template.name, [str(values[key]) for key in self.keys(template)]]))

    def run_script(self, *path: str) -> None:
        """Run a SQL file under `questions/templates/`."""
        self.connection.execute(bundled("questions", "templates", *path).read_text(encoding="utf-8"))


def sql_value(value: Value) -> str:
    """Quote a drawn value for SQL."""
    return literal(value if isinstance(value, int | float) else str(value))


def _can_be_quoted(value: Value | None) -> bool:
    return value is not None and not re.search('[\x00-\x1f"]', str(value))
