"""Write a report's files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.report.render.latex import as_latex
from gtfsbench.report.render.markdown import as_markdown
from gtfsbench.report.render.spreadsheet import as_csv
from gtfsbench.report.report import Report
from gtfsbench.terminal import printable


def export(report: Report, paths: Mapping[str, Path | None], *, details: bool) -> list[Path]:
    """Write each format that has a path, and return the files written."""
    wanted = {kind: path for kind, path in paths.items() if path}
    if (latex := wanted.get("latex")) and (latex.is_dir() or not latex.suffix):
        wanted["latex"] = latex / "tables.tex"
    files = [file for kind, path in wanted.items() for file in _files(report, kind, path, details=details)]
    runs = [part.path.resolve() for entry in report.entries for part in entry.run.parts]
    if len({path.resolve() for path, _ in files}) < len(files):
        raise InputError("Two formats would be written to one file. Give each its own.")
    for path, _ in files:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if path.parent.is_file():
            raise InputError(f"{path.parent} is a file. Give a folder.")
        if path.resolve().parent in runs and path.resolve().suffix in (".json", ".jsonl", ".toml", ".zip"):
            raise InputError(f"{path} would be taken for part of the run, or replace one. Give another name.")
    for path, content in files:
        write_atomically(path, content.encode(errors="replace") if isinstance(content, str) else content)
    return [path for path, _ in files]


def _files(report: Report, kind: str, path: Path, *, details: bool) -> Iterator[tuple[Path, str | bytes]]:
    if kind == "csv":
        yield path, as_csv(report)
    elif kind == "markdown":
        yield path, as_markdown(report, details=details)
    elif kind == "methods":
        yield path, printable(report.methods) + "\n"
    elif kind == "latex":
        whole, tables = as_latex(report, path.stem, details=details)
        yield from [(path, whole), *((path.with_name(f"{name}.tex"), text) for name, text in tables.items())]
    else:
        from gtfsbench.report.render import charts, drawing, page  # matplotlib is slow to import

        if kind == "html":
            yield path, page.as_page(report)
        for chart in charts.charts_of(report) if kind == "charts" else ():
            yield from ((path / f"{chart.name}.{end}", drawing.draw(chart, end)) for end in ("svg", "png", "pdf"))
