"""Write a report as Markdown."""

import re

from gtfsbench.report.headline import headline
from gtfsbench.report.report import Report
from gtfsbench.report.tables.contents import tables_of
from gtfsbench.report.tables.table import Table
from gtfsbench.terminal import printable


def as_markdown(report: Report, *, details: bool) -> str:
    """Return the result, the tables and the methods paragraph."""
    blocks = [_escaped(headline(report)), *(f"> {_escaped(warning)}" for warning in report.warnings)]
    for table in tables_of(report, details=details):
        blocks += [
            f"## {_escaped(table.title)}",
            *(f"> {_escaped(text)}" for text in table.warnings),
            _grid(table.inline()),
        ]
        blocks += ["\n".join(f"- {_escaped(note)}" for note in table.notes)] if table.notes else []
    return "\n\n".join([*blocks, "## Methods", _escaped(report.methods)]) + "\n"


def _grid(table: Table) -> str:
    spans = zip(table.spans or [""] * len(table.header), table.header, strict=True)
    header = [_escaped(f"{above}\n{heading}" if above else heading) for above, heading in spans]
    lines = [header, ["---" if at in table.words else "--:" for at in range(len(header))]]
    for row in table.rows:
        lines.append([*map(_escaped, row)] if len(row) > 1 else [f"**{_escaped(row[0])}**", *[""] * len(header[1:])])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _escaped(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]<>|&~$#]|:(?=//)|(?<=www)\.)", r"\\\1", printable(text))
    return text.replace("\n", "<br>")
