"""Runs to report on, written without a model."""

from failures import run_of

from gtfsbench.models.replay import repeat_id
from gtfsbench.runs.folder import Run, write_info
from gtfsbench.runs.records import Result
from gtfsbench.sets.question import Question

OUTCOMES = {"+": "correct", "-": "wrong", "?": "unreadable", "!": "api-error", "u": "unscored"}


def result(id, sign="+", question=None, **fields):
    question = Question(**{"id": id, "question": f"Question {id}?", "answer": 1, **(question or {})})
    fields = {"answer": None, "expected": question.answer, **fields}
    return Result(id=id, category=question.category, outcome=OUTCOMES[sign], question=question, **fields)


def results(signs, prefix="q", **question):
    """A result for each of the signs in `OUTCOMES`."""
    return [result(f"{prefix}{number}", sign, question) for number, sign in enumerate(signs)]


def repeated(questions, **question):
    """For each question id, a result for each of its signs. A letter is a wrong answer, and is that answer."""
    return [
        result(id, sign if sign in OUTCOMES else "-", question, answer=1 if sign == "+" else sign).model_copy(
            update={"id": repeat_id(id, repeat), "repeat": repeat}
        )
        for id, signs in questions.items()
        for repeat, sign in enumerate(signs, 1)
    ]


def stored(path, some, info=None, **settings):
    run = run_of(path, *some)
    write_info(
        path, run.info.model_copy(update={"settings": run.info.settings.model_copy(update=settings), **(info or {})})
    )
    return Run(path)
