"""Compute a question's answers on another feed, by running its reference programs."""

from pydantic import JsonValue

from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grading.compare import answer_from_rows
from gtfsbench.sets.question import Question

_TIMEOUT = 120.0


def is_computable(question: Question) -> bool:
    """Return whether every accepted answer has a program. An answer that was only typed in cannot be recomputed."""
    return question.reference is not None and bool(question.other_references or not question.alternatives)


def recomputed(question: Question, feed: LoadedFeed, sandbox: Sandbox) -> Question | None:
    """Return the question with its answers on `feed`, or None if it has no clear answer there."""
    from gtfsbench.sets.generated.ties import tie_breaks  # sqlglot is slow to import, and most runs do without it

    if question.reference is None or not is_computable(question):
        return None
    programs = [question.reference, *question.other_references]
    ties = [Program(language="sql", text=text) for text in tie_breaks(question.reference.text)]
    answers: list[JsonValue] = []
    for program in (*programs, *ties):
        execution = sandbox.run(program, feed=feed, timeout=_TIMEOUT)
        if execution.status != "ok" or execution.truncated:
            return None
        answers.append(answer_from_rows(execution.rows))
    if ties and answers[-1] != answers[-2]:
        return None
    # A question about a route that is gone would only reward answering "none" or 0.
    if _is_nothing(answers[0]) and not _is_nothing(question.answer):
        return None
    alternatives = tuple(answers[1 : len(programs)])
    return question.model_copy(update={"answer": answers[0], "alternatives": alternatives, "published": None})


def _is_nothing(answer: JsonValue) -> bool:
    return answer is not False and answer in (None, [], 0)
