"""A report as one page that needs nothing else.

The questions travel as gzipped JSON: one index for the list, and chunks that are unpacked only when one is opened.
"""

import base64
import json
from collections.abc import Iterator
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from gtfsbench.annotation.case import DECLINING
from gtfsbench.execute.program import Execution
from gtfsbench.formats.natural_order import natural_key
from gtfsbench.formats.page import packed, render_page
from gtfsbench.models.exchange import Message
from gtfsbench.modes.attempt import Attempt
from gtfsbench.report import titles
from gtfsbench.report.comparison import Entry
from gtfsbench.report.render.charts import Chart, charts_of, colour_of
from gtfsbench.report.render.drawing import draw
from gtfsbench.report.report import Report
from gtfsbench.report.scores.result_summary import traps_of
from gtfsbench.report.tables.comparisons import LABELLED_BY, comparison_tables, entry_tables, overview
from gtfsbench.report.tables.single_run import bounds_by_name, usage, with_gold
from gtfsbench.report.tables.table import amount, count, percent, score_cell
from gtfsbench.runs.records import Result
from gtfsbench.terminal import progress

_CHUNK = 200  # results
_SNIPPET = 240  # characters of a question that the list holds
_ROWS = 50  # of a program's result


def as_page(report: Report) -> bytes:
    """The whole page, as UTF-8."""
    questions = _Questions(report)
    return render_page(
        Path(__file__).with_name("assets") / "page.html",
        title=", ".join(dict.fromkeys(group.name for group in report.groups)),
        version=version("gtfsbench"),
        warnings=report.warnings,
        cards=[_card(report, entry) for entry in report.entries],
        charts=[_image(chart) for chart in charts_of(report)],
        tables=[*overview(report), *comparison_tables(report)],
        methods=report.methods,
        details=[(entry, entry_tables(entry)) for entry in report.entries],
        spans=lambda table: [(name, len(list(same))) for name, same in groupby(table.spans)],
        questions=questions,
    )


class _Questions:
    def __init__(self, report: Report) -> None:
        self._report = report
        # A row is a question's id, category and start, then for each run that asked it: the run, the outcome,
        # the chunk, the place in that, and any error category.
        self._rows: dict[tuple[str, int], list[Any]] = {}
        self._prefixes: dict[tuple[Message, ...], int] = {}

    def chunks(self) -> Iterator[str]:
        """The details of every result, packed a few hundred at a time."""
        entries, number = self._report.entries, 0
        with progress("Writing the page", sum(entry.summary.total for entry in entries)) as advance:
            for place, entry in enumerate(entries):
                # A run that is still being written may have more results by now than its figures count.
                results = (result for result in entry.run.results() if result.id in entry.by_id)
                while chunk := list(islice(results, _CHUNK)):
                    for at, result in enumerate(chunk):
                        label = entry.errors and entry.errors.labels.get(result.id)
                        self._row(result, entry).append((place, result.outcome, number, at, label and label.category))
                    yield packed([self._detail(result, entry) for result in chunk])
                    number += 1
                    advance(len(chunk))

    def index(self) -> str:
        """The list of questions, in natural order. Call it after `chunks`."""
        report, flips = self._report, {"first", "second", "gained", "lost"}
        return packed(
            {
                "runs": [{"key": e.key, "label": e.label, "colour": colour_of(report, e)} for e in report.entries],
                "pairs": [pair.model_dump(include=flips) for group in report.groups for pair in group.pairs],
                "questions": sorted(self._rows.values(), key=lambda row: natural_key(row[0])),
                "prefixes": [[(message.role, message.content) for message in prefix] for prefix in self._prefixes],
            }
        )

    def _row(self, result: Result, entry: Entry) -> list[Any]:
        text = result.question.question
        start = " ".join(text[:_SNIPPET].split()) + "..." * (len(text) > _SNIPPET)
        return self._rows.setdefault((result.id, entry.by_id[result.id].asked), [result.id, result.category, start])

    def _detail(self, result: Result, entry: Entry) -> dict[str, Any]:
        question, label = result.question, entry.errors and entry.errors.labels.get(result.id)
        gold = entry.summary.gold
        by_published = {True: " (by which it is right)", False: " (by which it is not right)", None: ""}
        facts = {
            "Answer": None if result.answer is None and result.outcome != "correct" else _text(result.answer),
            f"Expected ({gold})" if gold else "Expected": _expected(result),
            "Also right": "; ".join(map(_text, question.alternatives)),
            "Published answer": question.published
            and _text(question.published.answer) + by_published[result.published_correct],
            "Warnings": " ".join(warning.message for warning in result.warnings),
            "Fell into the trap": ", ".join(trap for trap, fell in traps_of(result).items() if fell),
            "Off by": ", ".join(amount(name, value) for name, value in result.figures.items()),
            "Reason": None if result.outcome in ("program-error", "timeout") else result.reason,
            "On altered feeds": {True: "still right", False: "not right", None: None}[result.robust],
            "Files left out": question.tags.get("left-out"),
            "Error category": label and label.category and f"{label.category} ({LABELLED_BY[label.by]})",
            "Overruled": label and label.grade and f"{label.grade} ({LABELLED_BY[label.by]}): {label.reason or ''}",
            "Note": label and label.note,
            "Used": f"{result.prompt_tokens:,} + {result.completion_tokens:,} tokens, {result.seconds:.1f} s",
        }
        return {
            "question": question.question,
            "options": list((question.options or {}).items()),
            "reference": question.reference and question.reference.model_dump(),
            "facts": [(name, text) for name, text in facts.items() if text],
            "attempts": list(self._attempts(result.attempts)),
            "chosen": result.chosen % max(len(result.attempts), 1),
        }

    def _attempts(self, attempts: tuple[Attempt, ...]) -> Iterator[dict[str, Any]]:
        seen: tuple[Message, ...] = ()
        for attempt in attempts:
            request, reply = attempt.request, attempt.reply
            continued = bool(seen) and request.messages[: len(seen)] == seen
            prefix = () if continued else request.messages[: request.shared]
            yield {
                "prefix": self._prefixes.setdefault(prefix, len(self._prefixes)) if prefix else None,
                "messages": [(m.role, m.content) for m in request.messages[len(seen if continued else prefix) :]],
                "reasoning": reply.reasoning,
                "reply": reply.text or reply.error or "",
                "logprobs": ", ".join(f"{choice.strip()}: {value:.2f}" for choice, value in reply.logprobs.items()),
                "program": attempt.program and attempt.program.model_dump(),
                "result": attempt.execution and _execution(attempt.execution),
            }
            seen = request.messages


def _expected(result: Result) -> str:
    if not result.question.answerable:
        return DECLINING
    return _text(result.expected) if result.question.labelled else "not known"


def _execution(execution: Execution) -> dict[str, Any]:
    more = len(execution.rows) - _ROWS
    cut = "and more that was cut off" if execution.truncated else None
    return {
        "error": None if execution.status == "ok" else execution.error or execution.status,
        "printed": execution.printed,
        "columns": execution.columns,
        "rows": [[cell if isinstance(cell, str) else _text(cell) for cell in row] for row in execution.rows[:_ROWS]],
        "more": f"and {more:,} more rows{', at least' * execution.truncated}" if more > 0 else cut,
    }


def _card(report: Report, entry: Entry) -> dict[str, Any]:
    summary = entry.summary
    beside = [f"{percent(s.accuracy)} ({count(s)}) {with_gold(name, summary)}" for name, s in entry.gradings.items()]
    beside += [f"{percent(n / of)} ({n:,}/{of:,}) {name}" for name, (n, of) in bounds_by_name(summary).items()]
    score, *details = score_cell(summary).split("\n")
    return {
        "entry": entry,
        "colour": colour_of(report, entry),
        "set": f"{titles.set_name(entry.run)}, {titles.set_identity(entry.run.info)}",
        "status": summary.status,
        "score": score if summary.has_overall and summary.scored else None,
        "detail": ", 95% interval ".join(details),
        "beside": beside,
        "warnings": summary.warnings,
        "usage": usage(summary),
    }


def _image(chart: Chart) -> dict[str, str]:
    described = "; ".join(
        f"{name}: {', '.join(f'{b.key} {b.text}' for b in bars)}" for name, bars in chart.blocks.items()
    )
    return {
        "name": chart.name,
        "alt": f"{chart.title}. {described}",
        "svg": base64.b64encode(draw(chart, "svg")).decode(),
    }


def _text(value: object) -> str:
    """Numbers go as text, since a browser would round a long id."""
    return json.dumps(value, ensure_ascii=False)
