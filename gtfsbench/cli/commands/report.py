"""`gtfsbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gtfsbench.cli.options import AsJson, print_json


def command(
    paths: Annotated[list[Path], Argument(metavar="RUN", help="Runs, shards of runs, or folders of them.")],
    rows: Annotated[
        list[str] | None,
        Option(metavar="FACTOR", help="The setting for the rows, such as model, or category. Repeatable."),
    ] = None,
    columns: Annotated[
        list[str] | None, Option(metavar="FACTOR", help="The setting for the columns, such as budget. Repeatable.")
    ] = None,
    pool_feeds: Annotated[bool, Option("--pool-feeds", help="Combine the results on different feeds.")] = False,
    details: Annotated[bool, Option("--details", help="Add each run's own tables.")] = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write one page, with charts and every question.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write every figure as CSV, one in each row.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write the tables as Markdown.")] = None,
    latex: Annotated[
        Path | None, Option(metavar="FILE|DIR", help="Write LaTeX: one document, and a file for each table.")
    ] = None,
    methods: Annotated[Path | None, Option(metavar="FILE", help="Write a paragraph for a methods section.")] = None,
    charts: Annotated[Path | None, Option(metavar="DIR", help="Write each chart as SVG, PNG and PDF.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare runs by accuracy and cost, and test the differences. The shards of a run are joined."""
    from gtfsbench.cli.terminal.report import show_report
    from gtfsbench.report.render.export import export
    from gtfsbench.report.report import Report
    from gtfsbench.runs.shards import open_runs
    from gtfsbench.terminal import notice

    report = Report(open_runs(paths), rows=rows or (), columns=columns or (), pool_feeds=pool_feeds)
    files = {"html": html, "csv": csv, "markdown": markdown, "latex": latex, "methods": methods, "charts": charts}
    written = export(report, files, details=details)
    if as_json:
        print_json({**report.as_json(), "files": list(map(str, written))})
    else:
        show_report(report, details=details)
    for path in written:
        notice(f"Wrote {path}")
