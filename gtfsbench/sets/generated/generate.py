"""`gtfs-queries`: templates that spell out ids, dates and units, filled from any feed."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import duckdb

from gtfsbench.execute.program import Program
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.record import digest
from gtfsbench.sets.generated.defects import DefectCheck
from gtfsbench.sets.generated.draws import (
    PATIENCE,
    Value,
    draw_rows,
    has_tables,
    literal,
    prepare_draws,
    reference_answer,
    tolerance_for,
)
from gtfsbench.sets.generated.selection import Supply, select_questions
from gtfsbench.sets.generated.templates import ENTITIES, Split, Template, load_templates
from gtfsbench.sets.question import Question, QuestionSet

NAME = "gtfs-queries"
_PER_RUN = " Treat each run of a frequency-based trip as a trip of its own."


class Filled(NamedTuple):
    """A question, and the parameters that were drawn for it."""

    drawn: dict[str, Value]
    question: Question


def generate_questions(feed: LoadedFeed, count: int, seed: int, *, split: Split = "all") -> QuestionSet:
    """Up to `count` questions. A smaller count gives the first questions of a larger one."""
    with feed.connect() as connection:
        prepare_draws(connection, seed)
        defects = DefectCheck(connection)
        supplies = [
            Supply(template.level, (filled.question for filled in fill_template(connection, template, seed, defects)))
            for template in load_templates(split)
        ]
        questions, notices = select_questions(supplies, count, seed, feed.source)
    return QuestionSet(NAME, questions, modes=("ps", "zs"), notices=notices)


def fill_template(
    connection: duckdb.DuckDBPyConnection, template: Template, seed: int, defects: DefectCheck
) -> Iterator[Filled]:
    """The template's questions on this feed, in an order that the seed fixes."""
    if not has_tables(connection, template.needs):
        return
    by_frequency = connection.execute("SELECT DISTINCT route_id FROM trips JOIN frequencies USING (trip_id)").fetchall()
    misses = 0
    names = {naming.drawn for name in template.parameters for naming in ENTITIES.get(name, ())}
    for drawn in draw_rows(connection, template.name, template.draw, template.keys, names):
        key = [str(drawn[column]) for column in template.keys]
        text, sql = template.fill(drawn, Random(digest([seed, template.name, key])))
        answer = None
        if not defects.affects(sql, {column: literal(drawn[column]) for column in template.keys}):
            answer = reference_answer(connection, sql, many=template.many, may_be_zero=template.may_be_zero)
        misses = misses + 1 if answer is None else 0
        if misses == PATIENCE:
            return
        if answer is not None:
            has_runs = (drawn["route_id"],) in by_frequency if "route_id" in drawn else bool(by_frequency)
            question = Question(
                id=f"{NAME}/{template.name}-{digest(text)[:8]}",
                category=template.level,
                question=text + _PER_RUN if template.per_run and has_runs else text,
                answer=answer,
                type=template.type,
                tolerance=tolerance_for(answer, template.tolerance, template.relative_tolerance),
                reference=Program(language="sql", text=sql),
                needs=template.needs,
                tags={"template": template.name, "topic": template.topic},
            )
            yield Filled(drawn, question)
