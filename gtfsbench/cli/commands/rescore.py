"""`gtfsbench rescore`."""

from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, Backend, EncodingOption, print_json


def command(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    rerun: Annotated[bool, typer.Option("--rerun", help="Run the programs again before grading.")] = False,
    feed: Annotated[
        str | None, typer.Option("--feed", metavar="FEED", help="A copy of the run's feed, for --rerun.")
    ] = None,
    sandbox: Backend = "auto",
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Grade a run's stored replies again, without calling a model. Earlier grades stay in the file."""
    from gtfsbench.cli.terminal.report import show_report
    from gtfsbench.report.report import Report
    from gtfsbench.report.summary import to_json
    from gtfsbench.runs.checking.rescore import rescore
    from gtfsbench.runs.folder import Run
    from gtfsbench.terminal import notice

    rescored = rescore(path, rerun=rerun, feed=feed, sandbox=sandbox, encoding=encoding)
    changes = [{"id": id, "before": before, "after": after} for id, before, after in rescored if before != after]
    report = Report([Run(path)])
    if as_json:
        print_json({**to_json(report.entries[0].summary), "changed": changes})
        return
    for change in changes[:50]:
        notice("{id}: {before} -> {after}".format(**change))
    notice(f"{len(changes)} outcomes changed.")
    show_report(report)
