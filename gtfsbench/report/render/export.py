"""A report as files."""

from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.report.render.latex import as_latex
from gtfsbench.report.render.markdown import as_markdown
from gtfsbench.report.render.spreadsheet import as_csv
from gtfsbench.report.report import Report
from gtfsbench.runs.shards import parts_of
from gtfsbench.terminal import printable


def export(
    report: Report,
    *,
    html: Path | None = None,
    csv: Path | None = None,
    markdown: Path | None = None,
    latex: Path | None = None,
    methods: Path | None = None,
    charts: Path | None = None,
) -> list[Path]:
    """Write each format that is given a path, and return the files written."""
    written = [path for path in (html, csv, markdown, latex, methods) if path]
    _check(report, written, charts)
    if csv:
        write_atomically(csv, as_csv(report))
    for path, render in ((markdown, as_markdown), (latex, as_latex), (methods, _as_text)):
        if path:
            write_atomically(path, render(report).encode(errors="replace"))
    if html or charts:
        from gtfsbench.report.render.charts import charts_of
        from gtfsbench.report.render.drawing import draw
        from gtfsbench.report.render.page import as_page

        if html:
            write_atomically(html, as_page(report))
        for chart in charts_of(report) if charts else ():
            for kind in ("svg", "png", "pdf"):
                written.append(Path(charts or "", f"{chart.name}.{kind}"))
                write_atomically(written[-1], draw(chart, kind))
    return written


def _as_text(report: Report) -> str:
    return printable(report.methods) + "\n"


def _check(report: Report, files: list[Path], charts: Path | None) -> None:
    folders = [part.path.resolve() for entry in report.entries for part in parts_of(entry.run)]
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("Two formats would be written to one file. Give each its own.")
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} is a folder. Give the name of a file.")
        if file.resolve().parent in folders and file.resolve().suffix in (".json", ".jsonl"):
            raise InputError(f"{file} would be taken for part of the run, or replace one. Give another name.")
    if charts and charts.exists() and not charts.is_dir():
        raise InputError(f"{charts} is a file. Give --charts a folder.")
