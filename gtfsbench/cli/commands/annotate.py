"""`gtfsbench annotate`."""

import getpass
import sys
from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, Backend, BaseUrl, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice


def command(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    author: Annotated[
        str | None,
        typer.Option("--author", metavar="NAME", envvar="GTFSBENCH_AUTHOR", help="Default: your login name."),
    ] = None,
    as_model: Annotated[bool, typer.Option("--as-model", help="Mark these labels as a model's.")] = False,
    categories: Annotated[
        list[str] | None, typer.Option("--category", metavar="NAME", help="A category of your own. Repeatable.")
    ] = None,
    words: Annotated[
        str, typer.Option("--filter", metavar="WORDS", help="Only questions with all of these words; or 'todo'.")
    ] = "",
    correct_too: Annotated[bool, typer.Option("--all", help="Include the answers that were graded correct.")] = False,
    disagreements: Annotated[
        bool, typer.Option("--disagreements", help="Walk through what annotators dispute, and settle it.")
    ] = False,
    export: Annotated[
        Path | None, typer.Option("--export", metavar="FILE", help="Write a .csv or .xlsx sheet to label.")
    ] = None,
    edited: Annotated[
        Path | None, typer.Option("--import", metavar="FILE", help="Save the cells that were edited in a sheet.")
    ] = None,
    suggester: Annotated[
        str | None, typer.Option("--suggest-with", metavar="MODEL", help="Also ask this model for suggestions.")
    ] = None,
    base_url: BaseUrl = None,
    feed: Annotated[
        str | None, typer.Option("--feed", metavar="FEED", help="Where the run's feed is now, if it has moved.")
    ] = None,
    sandbox: Backend = "auto",
    as_json: AsJson = False,
) -> None:
    """Label a run's failures by their cause, and overrule wrong grades, in the terminal or in a spreadsheet."""
    from gtfsbench.annotation.annotator import Annotator
    from gtfsbench.annotation.label_sheet import export_labels, read_edits
    from gtfsbench.annotation.labels import read_labels
    from gtfsbench.cli.terminal.annotate_screen import show_labels
    from gtfsbench.runs.folder import Run

    run = Run(path)
    if as_model and not author:
        raise InputError("--as-model needs the model's name: give it with --author.")
    if disagreements and (export or edited):
        raise InputError("Disagreements are settled in the terminal. Drop --disagreements, or the sheet.")
    name = _login() if author is None else author
    annotator = Annotator(run, name, "model" if as_model else "person", categories=categories or (), feed=feed)
    counts = {}
    if edited:
        edits = read_edits(annotator, edited)
        annotator.save(edits)
        counts["imported"] = len(edits)
        notice(f"Imported changes to {len(edits):,} questions, as {annotator.author}'s.")
    results = annotator.results(correct_too=correct_too)
    if disagreements:
        results = [result for result in results if (label := annotator.label(result)) and label.disputed]
    annotator.apply_rules(results)
    chosen = annotator.matching(results, words)
    if suggester:
        import asyncio

        from gtfsbench.annotation.model_suggest import suggest_with
        from gtfsbench.models.open import open_model

        asyncio.run(suggest_with(open_model(suggester, base_url=base_url), annotator, chosen))
    if export:
        export_labels(annotator, chosen, export)
        counts["exported"] = len(chosen)
        notice(f"Wrote {len(chosen):,} rows to {export}. Fill in label, note, grade and reason, then --import it.")
    if not (as_json or export or edited):
        if not results:
            notice(f"There are no {'disagreements' if disagreements else 'failures'} to walk through.")
        elif sys.stdin.isatty() and sys.stdout.isatty():
            from gtfsbench.cli.terminal.annotate_walk import Walk
            from gtfsbench.execute.sandbox import open_sandbox

            with open_sandbox(sandbox, repeatable=True) as box:
                Walk(annotator, results, box, settling=disagreements).run(words)
        else:
            notice("This is not a terminal, so nothing is asked. To label in a sheet, use --export and --import.")
    labels = read_labels(run)
    if as_json:
        suggested = {result.id: found[0].category for result in chosen if (found := annotator.suggestions(result))}
        print_json({"run": str(path), **counts, **labels.model_dump(mode="json"), "suggested": suggested})
    else:
        show_labels(labels)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""
