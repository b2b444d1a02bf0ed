"""`gtfsbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gtfsbench.cli.options import AsJson, print_json


def command(
    paths: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, shards of runs, or folders of them.")],
    html: Annotated[Path | None, Option(metavar="FILE", help="Write one page, with charts and every question.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write every figure, one a row.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write the tables as Markdown.")] = None,
    latex: Annotated[Path | None, Option(metavar="FILE", help="Write the tables as LaTeX.")] = None,
    methods: Annotated[Path | None, Option(metavar="FILE", help="Write a paragraph for a methods section.")] = None,
    charts: Annotated[Path | None, Option(metavar="DIR", help="Write each chart as SVG, PNG and PDF.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the scores of runs, with intervals, and compare those that share questions. Shards are joined."""
    from gtfsbench.cli.terminal.report import show_report
    from gtfsbench.report.render.export import export
    from gtfsbench.report.report import build_report
    from gtfsbench.runs.shards import open_runs
    from gtfsbench.terminal import notice

    report = build_report(open_runs(paths))
    written = export(report, html=html, csv=csv, markdown=markdown, latex=latex, methods=methods, charts=charts)
    if as_json:
        print_json({**report.as_json(), "files": list(map(str, written))})
    else:
        show_report(report)
    for path in written:
        notice(f"Wrote {path}")
