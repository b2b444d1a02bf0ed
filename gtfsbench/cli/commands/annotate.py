"""`gtfsbench annotate`."""

import getpass
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from gtfsbench.cli.options import AsJson, Backend, BaseUrl, EncodingOption, KeyVariable, Seed, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice


def command(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run or of a sweep.")],
    author: Annotated[
        str | None, typer.Option(metavar="NAME", envvar="GTFSBENCH_AUTHOR", help="The annotator. Default: your login.")
    ] = None,
    as_model: Annotated[bool, typer.Option("--as-model", help="Record that a model made these labels.")] = False,
    sample: Annotated[int | None, typer.Option(metavar="N", min=1, help="Label a random sample of N failures.")] = None,
    seed: Seed = 0,
    codebook: Annotated[Path | None, typer.Option(metavar="FILE", help="Use the categories in this TOML file.")] = None,
    category: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Add a category. Repeatable.")] = None,
    words: Annotated[str, typer.Option("--filter", metavar="WORDS", help="Show only failures with these words.")] = "",
    correct_too: Annotated[bool, typer.Option("--all", help="Include the answers that were graded correct.")] = False,
    settling: Annotated[
        bool, typer.Option("--disagreements", help="Settle labels on which annotators differ.")
    ] = False,
    blind: Annotated[bool, typer.Option("--blind", help="Hide the model and the suggestions.")] = False,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the failures to a .html, .xlsx or .csv file for labelling."),
    ] = None,
    edited: Annotated[
        Path | None, typer.Option("--import", metavar="FILE", help="Read labels from this file into the run.")
    ] = None,
    suggest_with: Annotated[str | None, typer.Option(metavar="MODEL", help="Ask this model for suggestions.")] = None,
    base_url: BaseUrl = None,
    key_variable: KeyVariable = None,
    feed: Annotated[str | None, typer.Option(metavar="FEED", help="Where the run's feed is, if it has moved.")] = None,
    sandbox: Backend = "auto",
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Label a run's failures by their cause, and overrule grades."""
    import asyncio

    from gtfsbench.annotation import label_import, label_page, label_sheet, model_suggest
    from gtfsbench.annotation.annotator import Annotator
    from gtfsbench.annotation.codebook import store_codebook
    from gtfsbench.annotation.sample import draw_sample
    from gtfsbench.annotation.workload import Workload
    from gtfsbench.cli.terminal.annotate_screen import show_totals, totals_as_json
    from gtfsbench.cli.terminal.annotate_walk import Walk
    from gtfsbench.execute.sandbox import open_sandbox
    from gtfsbench.models.open import open_model
    from gtfsbench.runs.shards import open_runs

    runs = [part for run in open_runs([path]) for part in run.parts]
    if edited and (saved := label_import.read_saved_page(edited)):
        if author not in (None, saved.author):
            raise InputError(f"{edited} holds the labels of '{saved.author}'. Give --author that name, or drop it.")
        author, as_model, settling = saved.author, as_model or saved.by == "model", saved.settling
    if export and export.suffix.lower() not in (formats := (".html",) if settling else (".html", ".xlsx", ".csv")):
        raise InputError(f"Cannot write {export}{' with --disagreements' * settling}. Use {' or '.join(formats)}.")
    if as_model and not author:
        raise InputError("--as-model needs the model's name: give it with --author.")
    if sample and correct_too:
        raise InputError("A sample is drawn from the failures. Drop --all or --sample.")
    if feed and len({run.info.fingerprints.get("feed") for run in runs} - {None}) > 1:
        raise InputError("--feed names one feed, and these runs have several. Give the folder of one run.")
    if codebook:
        for run in runs:
            store_codebook(run, codebook)
    name = _login() if author is None else author
    by: Literal["person", "model"] = "model" if as_model else "person"
    annotator_of = partial(Annotator, feed=feed, encoding=encoding, blind=blind, settling=settling)
    workload = Workload([annotator_of(run, name, by, categories=category or ()) for run in runs])
    counts = {}
    if edited:
        counts["imported"] = label_import.import_labels(workload, edited, encoding)
        notice(f"Imported changes to {counts['imported']:,} questions, as {name.strip()}'s.")
    items = draw_sample(workload, sample, seed) if sample else workload.items(correct_too=correct_too)
    if settling:
        items = [item for item in items if item.annotator.is_disputed(item.result)]
    for annotator, results in workload.by_run(items):
        annotator.apply_rules(results)
    chosen = [item for item in items if item.matches(words)]
    if suggest_with:
        model = open_model(suggest_with, base_url=base_url, key_variable=key_variable)
        asyncio.run(model_suggest.suggest_with(model, chosen))
    if export:
        if export.suffix.lower() == ".html":
            label_page.export_page(workload, chosen, export, named=author is not None)
        else:
            label_sheet.export_sheet(workload, chosen, export)
        counts["exported"] = len(chosen)
        notice(f"Wrote {len(chosen):,} failures to {export}. Label them there, and --import the saved file.")
    elif not (as_json or edited):
        if not items:
            notice(f"There are no {'disagreements' if settling else 'failures'} to label.")
        elif sys.stdin.isatty() and sys.stdout.isatty():
            with open_sandbox(sandbox, repeatable=True) as box:
                Walk(workload, items, box).run(words)
        else:
            notice("Labelling here needs a terminal. Without one, use --export and --import.")
    if as_json:
        print_json(counts | totals_as_json(workload, chosen))
    else:
        show_totals(workload, path, items)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""
