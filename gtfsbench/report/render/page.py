"""Write a report as one page that works offline.

The questions travel as gzipped JSON: one index for the list, and chunks that are unpacked only when one is opened.
"""

import base64
import json
from collections.abc import Iterator
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from gtfsbench.annotation.case import DECLINING
from gtfsbench.execute.program import Execution
from gtfsbench.formats.natural_order import natural_key
from gtfsbench.formats.page import packed, render_page
from gtfsbench.models.exchange import Message
from gtfsbench.modes.attempt import Attempt
from gtfsbench.report.entry import Entry
from gtfsbench.report.error_counts import LABELLED_BY
from gtfsbench.report.headline import headline
from gtfsbench.report.render.charts import charts_of
from gtfsbench.report.render.drawing import draw
from gtfsbench.report.report import Report
from gtfsbench.report.scores.result_summary import VARIANTS
from gtfsbench.report.tables.contents import detail_tables, main_tables
from gtfsbench.report.tables.table import amount
from gtfsbench.runs.records import Result
from gtfsbench.terminal import progress

_CHUNK = 200  # results
_SNIPPET = 240  # characters of a question that the list holds
_ROWS = 50  # of a program's result


def as_page(report: Report) -> bytes:
    """Return the whole page, as UTF-8."""
    first, *others = main_tables(report, details=True)
    return render_page(
        Path(__file__).with_name("assets") / "page.html",
        title=", ".join(report.sets),
        version=version("gtfsbench"),
        headline=headline(report),
        warnings=report.warnings,
        first=first,
        charts=[(chart.caption, base64.b64encode(draw(chart, "svg")).decode()) for chart in charts_of(report)],
        tables=others,
        details=list(detail_tables(report)),
        methods=report.methods,
        questions=_Questions(report),
    )


class _Questions:
    def __init__(self, report: Report) -> None:
        self._report = report
        # A row is a question's id, category, start and kind of variant. Then for each run that asked it: the run,
        # the outcome, the chunk, the place in that, and any error category.
        self._rows: dict[tuple[str, int], list[Any]] = {}
        self._prefixes: dict[tuple[Message, ...], int] = {}

    def chunks(self) -> Iterator[str]:
        """Yield the details of every result, packed a few hundred at a time."""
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
        """Return the list of questions, in natural order. Call it after `chunks`."""
        report, flips = self._report, []
        for each in report.comparisons:
            sides = [(each.second_level, each.gained, each.second), (each.first_level, each.lost, each.first)]
            for (winner, ids, keys), (loser, _, _) in zip(sides, reversed(sides), strict=True):
                name = f"{winner} right, {loser} not" + (f" ({each.given})" if each.given else "")
                flips += [{"name": name, "ids": ids, "runs": keys.split(", ")}] if ids else []
        runs = [{"key": e.key, "label": e.label, "short": report.short_label(e.levels)} for e in report.entries]
        questions = sorted(self._rows.values(), key=lambda row: natural_key(row[0]))
        prefixes = [[(message.role, message.content) for message in prefix] for prefix in self._prefixes]
        return packed({"runs": runs, "flips": flips, "questions": questions, "prefixes": prefixes})

    def _row(self, result: Result, entry: Entry) -> list[Any]:
        text, summary = result.question.question, entry.by_id[result.id]
        start = " ".join(text[:_SNIPPET].split()) + "..." * (len(text) > _SNIPPET)
        row = [result.id, result.category, start, VARIANTS[summary.kind]]
        return self._rows.setdefault((result.id, summary.asked), row)

    def _detail(self, result: Result, entry: Entry) -> dict[str, Any]:
        question, label = result.question, entry.errors and entry.errors.labels.get(result.id)
        gold, answers = entry.summary.gold, result.answer if isinstance(result.answer, list) else [result.answer]
        by_published = {True: " (by which it is right)", False: " (by which it is not right)", None: ""}
        facts = {
            "Answer": None if result.answer is None and result.outcome != "correct" else _text(result.answer),
            f"Expected ({gold})" if gold else "Expected": _expected(result),
            "Also right": "; ".join(map(_text, question.alternatives)),
            "Published answer": question.published
            and _text(question.published.answer) + by_published[result.published_correct],
            "Warnings": " ".join(warning.message for warning in result.warnings),
            "Fell into the trap": ", ".join(trap for trap, fell in entry.by_id[result.id].traps if fell),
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
            "right": question.labels if question.labelled else [],
            "picked": [each for each in question.options or () if each in answers],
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


def _text(value: object) -> str:
    """Write a value as text, since a browser would round a long id."""
    return json.dumps(value, ensure_ascii=False)
