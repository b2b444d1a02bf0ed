"""What there is to know of a result in order to judge it, as text."""

import json
from typing import NamedTuple

from gtfsbench.runs.records import Result


class Case(NamedTuple):
    question: str
    reply: str  # the program, where the reply has one
    outcome: str
    answer: str  # or the error
    expected: str
    reference: str


def describe(result: Result) -> Case:
    question, last = result.question, result.final
    options = [f"{label}) {text}" for label, text in (question.options or {}).items()]
    answer = [_written(result.answer)] if result.outcome in ("correct", "wrong") else []
    expected = " or ".join(map(_written, (result.expected, *question.alternatives)))
    expected += f" (within {question.tolerance:g})" if question.tolerance else ""
    return Case(
        question="\n".join((question.question, *options)),
        reply=last.program.text if last.program else last.reply.text,
        outcome=result.outcome,
        answer="\n".join((*answer, *filter(None, [result.reason]))),
        expected=expected + (" (in this order)" if question.ordered else ""),
        reference=question.reference.text if question.reference else "",
    )


def _written(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
