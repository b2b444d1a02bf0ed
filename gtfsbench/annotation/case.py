"""Turn a result into the text that an annotator reads."""

import json
from typing import NamedTuple

from gtfsbench.runs.records import Result

DECLINING = "to decline, as the feed holds no answer"


class Case(NamedTuple):
    """What an annotator needs in order to judge a result. It does not name the model."""

    question: str
    reply: str  # the program, where the reply has one
    outcome: str
    answer: str  # or the error
    expected: str
    reference: str


def describe(result: Result) -> Case:
    """Put a result into words."""
    question, last = result.question, result.final
    options = [f"{label}) {text}" for label, text in (question.options or {}).items()]
    answer = [_written(result.answer)] if result.outcome in ("correct", "wrong") else []
    expected = " or ".join(map(_written, (result.expected, *question.alternatives)))
    expected += f" (within {question.tolerance:g})" if question.tolerance else ""
    expected += " (in this order)" if question.ordered else ""
    return Case(
        question="\n".join((question.question, *options)),
        reply=last.program.text if last.program else last.reply.text,
        outcome=result.outcome,
        answer="\n".join((*answer, *filter(None, [result.reason]))),
        expected=expected if question.answerable else DECLINING,
        reference=question.reference.text if question.reference else "",
    )


def _written(value: object) -> str:
    """Write text without quotes, unless it is empty or has spaces at its ends."""
    is_plain = isinstance(value, str) and value and value == value.strip()
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)
