"""Runs to report on, written without a model."""

from itertools import product

from failures import run_of

from gtfsbench.models.replay import repeat_id
from gtfsbench.report.render.markdown import as_markdown
from gtfsbench.report.report import Report
from gtfsbench.runs.folder import Run, write_info
from gtfsbench.runs.records import FeedInfo, Result
from gtfsbench.sets.question import Question

OUTCOMES = {"+": "correct", "-": "wrong", "?": "unreadable", "!": "api-error", "u": "unscored", "l": "too-long"}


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


def on_feed(path, some, feed="north", budget=None, tokens=None, info=None, **settings):
    """A run of a generated set. With `tokens`, its feed was trimmed to that many."""
    trim = {"trimmed": True, "tokens": tokens, "trips": tokens // 100, "whole_trips": 900} if tokens else {}
    described = FeedInfo(name=feed, fingerprint=f"{feed[0]}00000", tokenizer="cl100k_base" if tokens else None, **trim)
    info = {"feed": described, "fingerprints": {"feed": f"{feed}{tokens}", "questions": feed}, **(info or {})}
    return stored(path, some, info, **{"set": "gtfs-queries", "feed": feed, "budget": budget, **settings})


def curve(folder):
    """Twelve runs of two models, two modes and three budgets, in folders whose names say nothing."""
    runs = []
    for at, (model, mode, budget) in enumerate(product(("small", "large"), ("zs", "ps"), (128_000, 4000, 32_000))):
        right = (30 if mode == "ps" else {4000: 25, 32_000: 15, 128_000: 5}[budget]) + 10 * (model == "large")
        tokens = budget if mode == "zs" else 500
        price = tokens * (1e-5 if model == "large" else 1e-6)
        used = {"prompt_tokens": tokens, "seconds": 2, "cost": price}
        some = [result(f"q{n}", "+-"[n >= right], {"answer": budget}, **used) for n in range(40)]
        settings = {"model": model, "mode": mode, "recipe": {"zs": "plain", "ps": "assisted"}[mode]}
        settings["shots"] = 3 * (mode == "ps")
        runs.append(on_feed(folder / f"{at:x}", some, "north", budget, budget - 500, {"currency": "EUR"}, **settings))
    return runs


def markdown(*runs, details=False, **layout):
    return as_markdown(Report(runs, **layout), details=details)
