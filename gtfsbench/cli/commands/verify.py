"""`gtfsbench verify`."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, Backend, print_json
from gtfsbench.errors import InputError
from gtfsbench.formats.urls import public_url
from gtfsbench.terminal import printable

_MOST_SHOWN = 20


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN", help="Run folders, or a folder of runs.")],
    feeds: Annotated[
        list[str] | None,
        typer.Option("--feed", metavar="FEED", help="A copy of the run's feed, if it was not trimmed. Repeatable."),
    ] = None,
    sandbox: Backend = "auto",
    as_json: AsJson = False,
) -> None:
    """Check a run's results against its stored replies.

    Each program is run and graded again, with no model. The exit status is 1 if anything differs.
    """
    from gtfsbench.execute.sandbox import open_sandbox
    from gtfsbench.runs.checking.verify import verify
    from gtfsbench.runs.feed import is_feed_of
    from gtfsbench.runs.shards import open_runs

    runs = [part for run in open_runs(paths) for part in run.parts]
    given = {run: next((feed for feed in feeds or () if is_feed_of(run, feed)), None) for run in runs}
    if unused := [feed for feed in feeds or () if feed not in given.values()]:
        raise InputError(f"{public_url(unused[0])} is not the feed of these runs: its content differs.")
    with open_sandbox(sandbox, repeatable=True) as opened:
        found = {run: verify(run, opened, given[run]) for run in runs}
    verified = not any(each.differences for each in found.values())
    listed = []
    for run, (differences, unchecked) in found.items():
        problems = [{"id": id, "problem": problem} for id, problem in differences]
        listed.append({"run": str(run.path), "verified": not problems, "differences": problems, "unchecked": unchecked})
        lines = [f"{run.path}: all {run.info.planned:,} results are verified."]
        if differences:
            lines = [f"{run.path}: not verified. Differences: {len(differences):,}."]
            lines += [f"  {id}: {problem}." for id, problem in differences[:_MOST_SHOWN]]
            if run.info.version != version("gtfsbench"):
                lines.append(f"  gtfsbench {run.info.version} made this run, and may have graded differently.")
        if unchecked:
            lines.append(f"  The expected answers could not be compared with their source, because {unchecked}.")
        if not as_json:
            print(printable("\n".join(lines)))
    if as_json:
        print_json({"verified": verified, "runs": listed})
    if not verified:
        raise typer.Exit(1)
