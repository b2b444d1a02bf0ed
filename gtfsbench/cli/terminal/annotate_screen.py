"""What `annotate` shows."""

from collections.abc import Sequence

from rich.columns import Columns
from rich.console import RenderableType
from rich.segment import Segment, Segments
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from gtfsbench.annotation.case import describe
from gtfsbench.annotation.labels import Labels, read_labels
from gtfsbench.annotation.workload import Workload
from gtfsbench.cli.terminal.program import show_execution, show_program
from gtfsbench.execute.program import Program
from gtfsbench.runs.annotations import Annotation, result_fingerprint
from gtfsbench.runs.records import Result
from gtfsbench.terminal import console, printable

_KEYS = (
    "Enter accept  c other category  n note  o overrule  u unlabel  e edit and run\n"
    "s skip  b back  / filter  v view whole  h history  q quit"
)
_MARGIN = 11
_LONGEST_PART = 5_000  # more than a screen shows, and little enough to lay out at once


def show_case(title: str, result: Result, opinions: Sequence[Annotation], categories: Sequence[str], said: str) -> None:
    """Fill one screen with a result. The longest parts are cut until it fits."""
    out, case = console(), describe(result)
    program = result.final.program
    parts = [
        ("Question", _body(case.question, style="bold")),
        ("Program" if program else "Reply", _body(case.reply, program)),
        ("Result", _body(f"{case.outcome}: {case.answer}".rstrip(": "), style=_colour(result))),
        ("Expected", _body(case.expected, style="green")),
        *([("Reference", _body(case.reference, result.question.reference))] if case.reference else []),
        *((_heading(opinion), _body(_opinion(opinion), style="cyan")) for opinion in opinions),
    ]
    numbered = Columns([printable(f"{key} {name}") for key, name in zip("123456789", categories, strict=False)])
    footer: list[RenderableType] = [numbered, Text(_KEYS, style="dim"), Text(printable(said), style="yellow")]
    room = out.height - 3 - sum(len(out.render_lines(part)) for part in footer)
    narrower = out.options.update(width=max(out.width - _MARGIN, 10))
    laid_out = [(name, out.render_lines(body, narrower, pad=False) or [[]]) for name, body in parts]
    most = out.height
    while most > 2 and sum(min(len(lines), most) for _, lines in laid_out) > room:
        most -= 1
    out.clear()
    out.rule(Text(printable(title)), align="left")
    for name, lines in laid_out:
        if len(lines) > most:
            lines = [*lines[: most - 1], [Segment("... v shows the rest", out.get_style("dim"))]]
        for number, line in enumerate(lines):
            margin = Segment(("" if number else name).ljust(_MARGIN), out.get_style("dim"))
            out.print(Segments([margin, *line, Segment.line()]))
    out.rule()
    for part in footer:
        out.print(part)


def show_whole(result: Result) -> None:
    """Print every attempt in full."""
    out, case = console(), describe(result)
    out.print(printable(case.question), style="bold")
    for number, attempt in enumerate(result.attempts, 1):
        if number > 1:
            out.rule("The model was told", align="left")
            out.print(printable(attempt.request.messages[-1].content))
        out.rule(f"Reply {number}", align="left")
        out.print(printable(attempt.reply.text))
        if attempt.execution:
            show_execution(attempt.execution, max_rows=100)
    out.rule("Expected", align="left")
    out.print(printable(case.expected))
    for reference in filter(None, (result.question.reference, *result.question.other_references)):
        out.rule("Reference", align="left")
        show_program(reference)


def show_history(history: Sequence[Annotation], result: Result) -> None:
    """Print a question's annotations, oldest first."""
    for annotation in history:
        earlier = "" if annotation.result == result_fingerprint(result) else " (of an earlier result)"
        console().print(printable(f"{annotation.time} {_heading(annotation)}{earlier}: {_opinion(annotation)}"))


def show_totals(workload: Workload) -> None:
    """Print each run's errors by category. In blind mode, print only how much of the work is done."""
    if workload.blind:
        judged = [item.annotator.own(item.result).is_judgement for item in workload.items()]
        console().print(f"You have judged {sum(judged):,} of {len(judged):,}. Without --blind, the totals are shown.")
        return
    for annotator in workload.annotators:
        if workload.is_sweep:
            console().print(printable(annotator.run_name), style="bold")
        _show_labels(read_labels(annotator.run))


def _show_labels(labels: Labels) -> None:
    out, questions = console(), labels.questions.values()
    table = Table("Error category", "Failures")
    for category, count in {**labels.errors, "no category yet": labels.uncategorised}.items():
        table.add_row(printable(category), f"{count:,}")
    out.print(table)
    remarks = {
        "Model-labelled": sum(label.by == "model" for label in questions),
        "Grades overruled": sum(label.grade is not None for label in questions),
        "Disputed (settle them with --disagreements)": sum(label.disputed for label in questions),
        "To label again, because their result has changed": len(labels.stale),
    }
    lines = [f"{remark}: {count:,}" for remark, count in remarks.items() if count]
    lines += [score.sentence for score in labels.suggestions] + [pair.sentence for pair in labels.agreement]
    for line in lines:
        out.print(printable(line))


def _body(text: str, program: Program | None = None, style: str = "") -> RenderableType:
    text = printable(text[:_LONGEST_PART]).strip("\n")
    if program:
        return Syntax(text, program.language, theme="ansi_dark", background_color="default", word_wrap=True)
    return Text(text, style=style)


def _colour(result: Result) -> str:
    return "green" if result.outcome == "correct" else "red"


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
