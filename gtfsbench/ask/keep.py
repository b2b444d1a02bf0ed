"""An answer as a question of a benchmark, with its program as the reference."""

from pathlib import Path

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.conversation import Conversation
from gtfsbench.errors import InputError
from gtfsbench.grading.compare import grade_rows
from gtfsbench.sets.fields import question_from
from gtfsbench.sets.files import append_question
from gtfsbench.sets.question import Question

_EXACT = 1e-6


def keep_question(conversation: Conversation, answer: Answer, text: str, path: Path) -> Question:
    """Only a program that gives the same answer on its own, as a run will need it to, is kept."""
    if answer.truncated or answer.program is None:
        raise InputError(f"An answer of over {len(answer.rows):,} rows cannot be graded. Narrow the program.")
    fields = {"id": "q1", "question": text, "answer": answer.value, "reference": answer.program.model_dump()}
    # Graded to the digits shown, a fare of 2.5 would still pass when it has risen to 2.55.
    if any(isinstance(cell, float) and not cell.is_integer() for row in answer.rows for cell in row):
        fields["tolerance"] = _EXACT
    try:
        question = question_from(fields)
    except ValueError as error:
        raise InputError(f"This result cannot be graded: {error}.") from None
    alone = conversation.sandbox.run(answer.program, feed=conversation.feed, timeout=conversation.timeout)
    if alone.status != "ok":
        raise InputError(f"A kept program must run alone and set `result`: use /edit. Alone, it gives: {alone.error}")
    if grade_rows(question, alone.rows).outcome != "correct":
        raise InputError("The program gives another answer when it runs again, so it is no reference. Use /edit.")
    return append_question(question, path)
