"""A question set for any feed: templates filled from the feed, and answered by their references."""

import datetime
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from itertools import islice
from random import Random
from typing import Any, NamedTuple

import duckdb
from pydantic import JsonValue

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grading.compare import answer_from_rows
from gtfsbench.grading.values import as_number, as_seconds, as_text
from gtfsbench.locations import bundled
from gtfsbench.record import digest
from gtfsbench.sets.generated.templates import ENTITIES, LEVELS, Split, Template, Value, load_templates
from gtfsbench.sets.generated.ties import tie_breaks
from gtfsbench.sets.question import Question, QuestionSet

NAME = "gtfs-queries"
MOST_QUESTIONS = 10_000

_LONGEST_LIST = 20
_MOST_DRAWS = 1000  # for each template
_PATIENCE = 12  # draws in a row without a usable answer, after which a template is spent
_TRIES = 4  # new questions that a template may try in one turn, looking for an answer that is not yet too common
_PER_RUN = " Treat each run of a frequency-based trip as a trip of its own."


class Filled(NamedTuple):
    drawn: dict[str, Value]
    question: Question


def generate_questions(feed: LoadedFeed, count: int, seed: int, *, split: Split = "all") -> QuestionSet:
    """Up to `count` questions. A smaller count gives the first questions of a larger one."""
    if not 1 <= count <= MOST_QUESTIONS:
        raise InputError(f"Cannot generate {count:,} questions. Give a count from 1 to {MOST_QUESTIONS:,}.")
    templates = load_templates(split)
    with feed.connect() as connection:
        prepare_draws(connection, seed)
        supplies = [_Supply(template, fill_template(connection, template, seed)) for template in templates]
        Random(seed).shuffle(supplies)
        questions = list(islice(_in_turns(supplies), count))
        skipped = sum(not supply.is_supported() for supply in supplies)
    if not questions:
        raise InputError(f"No question can be made from {feed.source}. Check it with: gtfsbench feed info")
    notices = []
    if skipped:
        notices.append(f"Skipped {skipped} of {len(templates)} templates, for which this feed has no clear answer.")
    if len(questions) < count:
        notices.append(
            f"This feed gives only {len(questions):,} of the {count:,} questions asked for: "
            "more would repeat a question, or let one answer fit over a tenth of them."
        )
    return QuestionSet(NAME, questions, modes=("ps", "zs"), notices=tuple(notices))


def prepare_draws(connection: duckdb.DuckDBPyConnection, seed: int) -> None:
    """Make the temporary tables that templates draw from."""
    connection.execute(f"SET VARIABLE seed = '{seed:d}'")
    connection.execute(bundled("questions", "templates", "draws.sql").read_text(encoding="utf-8"))


def fill_template(connection: duckdb.DuckDBPyConnection, template: Template, seed: int) -> Iterator[Filled]:
    """The template's questions on this feed, in an order that the seed fixes."""
    present = {name for (name,) in connection.execute("SELECT name FROM meta.files WHERE rows > 0").fetchall()}
    if not present.issuperset(template.needs):
        return
    by_frequency = connection.execute("SELECT DISTINCT route_id FROM trips JOIN frequencies USING (trip_id)").fetchall()
    misses = 0
    for drawn in _draws(connection, template):
        key = [str(drawn[column]) for column in template.keys]
        text, sql = template.fill(drawn, Random(digest([seed, template.name, key])))
        answer = _answer(connection, template, sql)
        misses = misses + 1 if answer is None else 0
        if misses == _PATIENCE:
            return
        if answer is not None:
            has_runs = (drawn["route_id"],) in by_frequency if "route_id" in drawn else bool(by_frequency)
            question = Question(
                id=f"{NAME}/{template.name}-{digest(text)[:8]}",
                category=template.level,
                question=text + _PER_RUN if template.per_run and has_runs else text,
                answer=answer,
                type=template.type,
                tolerance=template.tolerance_for(answer),
                reference=Program(language="sql", text=sql),
                needs=template.needs,
                tags={"template": template.name, "topic": template.topic},
            )
            yield Filled(drawn, question)


def _draws(connection: duckdb.DuckDBPyConnection, template: Template) -> Iterator[dict[str, Value]]:
    """Distinct fillings of the placeholders, shuffled, each with the names that its entities may go by."""
    wanted = {naming.drawn for name in template.parameters for naming in ENTITIES.get(name, ())} | {*template.keys}
    columns = ", ".join(f"'{column}'" for column in sorted(wanted))
    selected = f"COLUMNS(lambda name: name IN ({columns}))" if wanted else "1"
    known = " AND ".join(f"{column} IS NOT NULL" for column in template.keys) or "true"
    key = ", ".join([f"'{template.name}'", *template.keys])
    cursor = connection.execute(
        f"FROM (SELECT DISTINCT {selected} FROM ({template.draw}) WHERE {known}) "
        f"ORDER BY md5(concat_ws('/', getvariable('seed'), {key})) LIMIT {_MOST_DRAWS}"
    )
    names = [column[0] for column in cursor.description]
    for row in cursor.fetchall():
        drawn = {name: value for name, value in zip(names, row, strict=True) if _can_be_quoted(value)}
        if drawn.keys() >= set(template.keys):
            yield drawn


def _can_be_quoted(value: Value | None) -> bool:
    return value is not None and not any(character < " " or character == '"' for character in str(value))


def _answer(connection: duckdb.DuckDBPyConnection, template: Template, sql: str) -> JsonValue:
    """The reference's result, or None if it would make a poor question: empty, zero, tied or a long list."""
    try:
        rows, *others = [connection.execute(query).fetchall() for query in tie_breaks(sql) or [sql]]
    except duckdb.BinderException as error:
        if "Ambiguous reference" not in str(error):
            raise
        return None  # The feed has a column of its own, such as trips.route_short_name, that a join confuses.
    if any(other != rows for other in others) or not 0 < len(rows) <= (_LONGEST_LIST if template.many else 1):
        return None
    if any(value is None or (value == 0 and not template.may_be_zero) for (value,) in rows):
        return None
    return answer_from_rows([[_as_json(value)] for (value,) in sorted(rows)])


def _as_json(value: Any) -> JsonValue:
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, float):  # The last digits of a sum depend on the order in which threads finish.
        return int(value) if value.is_integer() else round(value, 6)
    return value if isinstance(value, int) else str(value)


class _Supply:
    """One template's questions, made as they are needed."""

    def __init__(self, template: Template, fresh: Iterator[Filled]) -> None:
        self.level = template.level
        self._fresh = (filled.question for filled in fresh)
        self._waiting: list[Question] = []
        self._has_given = False

    def take(self, answers: "_Answers") -> Question | None:
        """A question whose answer there is room for. The others wait, since room grows with the set."""
        for question in self._candidates():
            if answers.admit(question):
                self._waiting.remove(question)
                self._has_given = True
                return question
        return None

    def is_supported(self) -> bool:
        return self._has_given or next(self._candidates(), None) is not None

    def _candidates(self) -> Iterator[Question]:
        yield from self._waiting
        for question in islice(self._fresh, _TRIES if len(self._waiting) < 10 * _TRIES else 0):
            self._waiting.append(question)
            yield question


class _Answers:
    """Keeps every constant reply from fitting more than a tenth of the questions so far, or one while they are few."""

    def __init__(self) -> None:
        self._total = 0
        self._fitted: Counter[Hashable] = Counter()

    def admit(self, question: Question) -> bool:
        replies = _fitting_replies(question)
        if any(self._fitted[reply] >= max(1, (self._total + 1) // 10) for reply in replies):
            return False
        self._total += 1
        self._fitted.update(replies)
        return True


def _fitting_replies(question: Question) -> list[Hashable]:
    """Keys that two questions share if one reply could be right for both: the id "3" and the count 3, say."""
    if isinstance(question.answer, list):
        return [frozenset(map(as_text, question.answer))]
    number = (as_seconds if question.type == "time" else as_number)(question.answer)
    if number is None:
        return [as_text(question.answer)]
    slack = question.tolerance or 0
    return list(range(round(float(number) - slack), round(float(number) + slack) + 1))


def _in_turns(supplies: list[_Supply]) -> Iterator[Question]:
    """The levels alternate, and within a level the templates take turns."""
    answers = _Answers()
    queues = [deque(supply for supply in supplies if supply.level == level) for level in LEVELS]
    progressed = True
    while progressed:
        progressed = False
        for queue in queues:
            for _ in range(len(queue)):
                queue.rotate(-1)
                if question := queue[-1].take(answers):
                    progressed = True
                    yield question
                    break
