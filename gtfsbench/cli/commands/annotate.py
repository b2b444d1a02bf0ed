"""`gtfsbench annotate`."""

import getpass
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gtfsbench.cli.options import AsJson, Backend, BaseUrl, EncodingOption, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice

if TYPE_CHECKING:
    from gtfsbench.annotation.annotator import Annotator
    from gtfsbench.annotation.workload import Item
    from gtfsbench.runs.records import Result


def command(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, or a sweep's.")],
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
    blind: Annotated[bool, typer.Option("--blind", help="Hide the model and the suggestions.")] = False,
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
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Label a run's failures by their cause, and overrule wrong grades, in the terminal or in a spreadsheet."""
    from gtfsbench.annotation.annotator import Annotator
    from gtfsbench.annotation.label_sheet import export_labels, import_labels
    from gtfsbench.annotation.workload import Workload, matching
    from gtfsbench.runs.shards import open_runs, parts_of

    runs = [part for run in open_runs([path]) for part in parts_of(run)]
    if as_model and not author:
        raise InputError("--as-model needs the model's name: give it with --author.")
    if disagreements and (export or edited):
        raise InputError("Disagreements are settled in the terminal. Drop --disagreements, or the sheet.")
    if feed and len({run.info.fingerprints.get("feed") for run in runs} - {None}) > 1:
        raise InputError("--feed names one feed, and these runs have several. Give the folder of one run.")
    name = _login() if author is None else author
    by: Literal["person", "model"] = "model" if as_model else "person"
    workload = Workload([Annotator(run, name, by, categories=categories or (), feed=feed, blind=blind) for run in runs])
    counts = {}
    if edited:
        counts["imported"] = import_labels(workload, edited, encoding)
        notice(f"Imported changes to {counts['imported']:,} questions, as {name.strip()}'s.")
    items = workload.items(correct_too=correct_too)
    if disagreements:
        items = [item for item in items if (label := item.annotator.label(item.result)) and label.disputed]
    for annotator, results in workload.by_run(items):
        annotator.apply_rules(results)
    chosen = matching(items, words)
    if suggester:
        _suggest(chosen, suggester, base_url)
    if export:
        export_labels(workload, chosen, export)
        counts["exported"] = len(chosen)
        notice(f"Wrote {len(chosen):,} rows to {export}. Fill in label, note, grade and reason, then --import it.")
    if not (as_json or export or edited):
        if not items:
            notice(f"There are no {'disagreements' if disagreements else 'failures'} to walk through.")
        elif sys.stdin.isatty() and sys.stdout.isatty():
            from gtfsbench.cli.terminal.annotate_walk import Walk
            from gtfsbench.execute.sandbox import open_sandbox

            with open_sandbox(sandbox, repeatable=True) as box:
                Walk(workload, items, box, settling=disagreements).run(words)
        else:
            notice("This is not a terminal, so nothing is asked. To label in a sheet, use --export and --import.")
    if as_json:
        printed = [_as_json(annotator, results) for annotator, results in workload.by_run(chosen)]
        print_json(counts | ({"runs": printed} if workload.is_sweep else printed[0]))
    else:
        from gtfsbench.cli.terminal.annotate_screen import show_totals

        show_totals(workload)


def _suggest(items: "Sequence[Item]", model: str, base_url: str | None) -> None:
    import asyncio

    from gtfsbench.annotation.model_suggest import suggest_with
    from gtfsbench.models.open import open_model

    asyncio.run(suggest_with(open_model(model, base_url=base_url), items))


def _as_json(annotator: "Annotator", results: "Sequence[Result]") -> dict[str, object]:
    from gtfsbench.annotation.labels import read_labels

    labels = read_labels(annotator.run).model_dump(mode="json")
    suggested = {result.id: found[0].category for result in results if (found := annotator.suggestions(result))}
    return {"run": str(annotator.run.path), **labels, "suggested": suggested}


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""
