"""Write a report's files."""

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
    details: bool = False,
    html: Path | None = None,
    csv: Path | None = None,
    markdown: Path | None = None,
    latex: Path | None = None,
    methods: Path | None = None,
    charts: Path | None = None,
) -> list[Path]:
    """Write each format that is given a path, and return the files written."""
    if latex and (latex.is_dir() or not latex.suffix):
        latex /= "tables.tex"
    _check(report, [path for path in (html, csv, markdown, latex, methods) if path], [charts, latex and latex.parent])
    texts = {markdown: as_markdown(report, details=details)} if markdown else {}
    texts |= {methods: printable(report.methods) + "\n"} if methods else {}
    if latex:
        texts[latex], tables = as_latex(report, latex.stem, details=details)
        texts |= {latex.with_name(f"{name}.tex"): text for name, text in tables.items()}
    files = {path: text.encode(errors="replace") for path, text in texts.items()}
    files |= {csv: as_csv(report)} if csv else {}
    if html or charts:  # matplotlib is slow to import
        from gtfsbench.report.render.charts import charts_of
        from gtfsbench.report.render.drawing import draw
        from gtfsbench.report.render.page import as_page

        files |= {html: as_page(report)} if html else {}
        if charts:
            kinds = ("svg", "png", "pdf")
            files |= {
                charts / f"{chart.name}.{kind}": draw(chart, kind) for chart in charts_of(report) for kind in kinds
            }
    for path, content in files.items():
        write_atomically(path, content)
    return list(files)


def _check(report: Report, files: list[Path], folders: list[Path | None]) -> None:
    runs = [part.path.resolve() for entry in report.entries for part in parts_of(entry.run)]
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("Two formats would be written to one file. Give each its own.")
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} is a folder. Give the name of a file.")
        if file.resolve().parent in runs and file.resolve().suffix in (".json", ".jsonl", ".toml", ".zip"):
            raise InputError(f"{file} would be taken for part of the run, or replace one. Give another name.")
    for folder in folders:
        if folder and folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Give a folder.")
