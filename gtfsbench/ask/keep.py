"""Store an answer as a question of a benchmark, with its program as the reference."""

import re
from pathlib import Path

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.conversation import Conversation
from gtfsbench.errors import InputError
from gtfsbench.formats.sql import literal
from gtfsbench.grading.compare import grade_rows
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.question.follow_up import swapped, with_ending
from gtfsbench.grounding.resolved import Dates, Resolved
from gtfsbench.sets.fields import question_from
from gtfsbench.sets.files import append_question
from gtfsbench.sets.question import Question

_EXACT = 1e-6


def standing_alone(query: Query, resolved: Resolved) -> str:
    """Write the dates and the choices among namesakes into a question, so that it means the same on any day."""
    swaps = {each.span: words for each in resolved.dates if (words := _spelt_out(each, resolved.text))}
    for each in resolved.times:
        if each.from_now:
            swaps[each.span] = f"{each.words} (it is {resolved.now:%H:%M} on {resolved.now.date()})"
    for name in resolved.names:
        if name.words in query.chosen:
            ids = [f"{each.kind}_id {literal(key)}" for each in name.meanings for key in each.ids]
            label = re.findall(r"(?i)(?:\b(?:the|stop|station) )?\Z", resolved.text[: name.span[0]])[0]
            swaps[name.span[0] - len(label), name.span[1]] = " or ".join(ids)
    text = swapped(resolved.text, swaps)
    return next((with_ending(text, f"on {each.first}") for each in resolved.dates if each.kind == "fixed"), text)


def _spelt_out(dates: Dates, text: str) -> str | None:
    """Return words that mean the same dates on any day, or None if the question's own words already do."""
    if dates.kind == "typical" or not dates.words:
        return None
    has_preposition = re.search(
        r"(?i)\b(?:on|in|for|of|from|to|until|by|after|before|during) \Z", text[: dates.span[0]]
    )
    if dates.kind == "period" and dates.weekdays:
        return re.sub(r"(?:,? \d{4})?\Z", f" {dates.first.year}", dates.words, count=1)
    if dates.kind == "period":
        return f"{'the days ' * bool(has_preposition)}from {dates.first} to {dates.last}"
    day = f"the night of {dates.first}" if re.search("(?i)night|nite", dates.words) else str(dates.first)
    return day if has_preposition or dates.kind == "date" else f"on {day}"


def keep_question(conversation: Conversation, answer: Answer, text: str, path: Path) -> Question:
    """Add the question to a file, after checking that its program gives the same answer outside the session."""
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
        raise InputError(f"The program fails outside this session, so fix it with /edit. The error is: {alone.error}")
    if grade_rows(question, alone.rows).outcome != "correct":
        raise InputError("The program gives a different answer when it runs again. Fix it with /edit.")
    return append_question(question, path)
