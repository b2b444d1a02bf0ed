"""Draw the screens of `annotate`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.columns import Columns
from rich.console import RenderableType
from rich.segment import Segment, Segments
from rich.syntax import Syntax
from rich.text import Text

from gtfsbench.annotation.case import describe
from gtfsbench.annotation.codebook import KEYS, Codebook
from gtfsbench.annotation.labels import read_labels
from gtfsbench.annotation.workload import Item, Workload
from gtfsbench.cli.terminal.program import show_execution, show_program
from gtfsbench.cli.terminal.report import show_table
from gtfsbench.execute.program import Program
from gtfsbench.report.error_counts import count_errors
from gtfsbench.report.scores.result_summary import read_results
from gtfsbench.report.tables.errors import error_table
from gtfsbench.runs.annotations import Annotation, result_fingerprint
from gtfsbench.runs.records import Result
from gtfsbench.runs.shards import open_runs
from gtfsbench.terminal import console, printable

_KEYS = (
    "Enter accept  c other category  n note  o overrule  u unlabel  e edit and run\n"
    "s skip  b back  / filter  v view whole  h history  ? definitions  q quit"
)
_HEADING = "bold underline"
_MARGIN = 11
_LONGEST_PART = 5_000  # more than a screen shows, and little enough to lay out at once


def show_case(title: str, result: Result, opinions: Sequence[Annotation], codebook: Codebook, said: str) -> None:
    """Fill one screen with a result. The longest parts are cut until it fits."""
    out, case = console(), describe(result)
    program, colour = result.final.program, "green" if result.outcome == "correct" else "red"
    parts = [
        ("Question", _body(case.question, style="bold")),
        ("Program" if program else "Reply", _body(case.reply, program)),
        ("Result", _body(f"{case.outcome}: {case.answer}".rstrip(": "), style=colour)),
        ("Expected", _body(case.expected, style="green")),
        *([("Reference", _body(case.reference, result.question.reference))] if case.reference else []),
        *((_heading(opinion), _body(_opinion(opinion), style="cyan")) for opinion in opinions),
    ]
    numbered = Columns([printable(f"{key} {name}") for key, name in zip(KEYS, codebook, strict=False)])
    footer: list[RenderableType] = [numbered, Text(_KEYS, style="dim"), Text(printable(said), style="yellow")]
    room = out.height - 3 - sum(len(out.render_lines(part)) for part in footer)
    narrower = out.options.update(width=max(out.width - _MARGIN, 10))
    laid_out = [(name, out.render_lines(body, narrower, pad=False) or [[]]) for name, body in parts]
    most = out.height
    while most > 2 and sum(min(len(lines), most) for _, lines in laid_out) > room:
        most -= 1
    out.clear()
    out.print(printable(title), style=_HEADING, no_wrap=True)
    for name, lines in laid_out:
        if len(lines) > most:
            lines = [*lines[: most - 1], [Segment("... v shows the rest", out.get_style("dim"))]]
        for number, line in enumerate(lines):
            margin = Segment(("" if number else name).ljust(_MARGIN), out.get_style("dim"))
            out.print(Segments([margin, *line, Segment.line()]))
    out.print()
    for part in footer:
        out.print(part)


def show_whole(result: Result) -> None:
    """Print every attempt in full."""
    out, case = console(), describe(result)
    out.print(printable(case.question), style="bold")
    for number, attempt in enumerate(result.attempts, 1):
        if number > 1:
            out.print("The model was told", style=_HEADING)
            out.print(printable(attempt.request.messages[-1].content))
        out.print(f"Reply {number}", style=_HEADING)
        out.print(printable(attempt.reply.text))
        if attempt.execution:
            show_execution(attempt.execution, max_rows=100)
    out.print("Expected", style=_HEADING)
    out.print(printable(case.expected))
    for reference in filter(None, (result.question.reference, *result.question.other_references)):
        out.print("Reference", style=_HEADING)
        show_program(reference)


def show_history(history: Iterable[Annotation], result: Result) -> None:
    """Print a question's annotations, oldest first."""
    for annotation in history:
        earlier = "" if annotation.result == result_fingerprint(result) else " (of an earlier result)"
        console().print(printable(f"{annotation.time} {_heading(annotation)}{earlier}: {_opinion(annotation)}"))


def show_codebook(codebook: Codebook) -> None:
    """Print each category with its definition and its example."""
    for name, category in codebook.items():
        console().print(Text.assemble((name, "bold"), printable(f" {category.definition} {category.example}")))


def show_totals(workload: Workload, path: Path, items: Sequence[Item]) -> None:
    """Print how many of the items this author has judged and, unless the work is blind, the table of errors."""
    judged = sum(item.annotator.own(item.result).is_judgement for item in items)
    counted = {run.path.resolve().name: count_errors(run, read_results(run)) for run in open_runs([path])}
    if not workload.blind and (labelled := {name: counts for name, counts in counted.items() if counts}):
        show_table(error_table(labelled, {}))
    elif not workload.settling:
        console().print(f"You have judged {judged:,} of {len(items):,}.")


def totals_as_json(workload: Workload, items: Sequence[Item]) -> dict[str, object]:
    """Return each run's labels, and the suggestions for the items."""
    runs = []
    for annotator, results in workload.by_run(items):
        suggested = {result.id: found[0].category for result in results if (found := annotator.suggestions(result))}
        labels = read_labels(annotator.run).model_dump(mode="json")
        runs.append({"run": str(annotator.run.path), **labels, "suggested": suggested})
    return {"runs": runs} if workload.is_sweep else runs[0]


def _body(text: str, program: Program | None = None, style: str = "") -> RenderableType:
    text = printable(text[:_LONGEST_PART]).strip("\n")
    if program:
        return Syntax(text, program.language, theme="ansi_dark", background_color="default", word_wrap=True)
    return Text(text, style=style)


def _heading(annotation: Annotation) -> str:
    return {"suggestion": "Suggested", "label": "Label", "settlement": "Settled"}[annotation.kind]


def _opinion(annotation: Annotation) -> str:
    parts = (
        f"{annotation.category or 'no category'}, by {annotation.signature}",
        annotation.grade and f"overruled to {annotation.grade}: {annotation.reason}",
        annotation.note,
        "program edited" if annotation.program else None,
    )
    return " | ".join(filter(None, parts))
