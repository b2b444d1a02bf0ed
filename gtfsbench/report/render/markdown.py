"""Write a report as Markdown."""

import re

from gtfsbench.report.headline import headline
from gtfsbench.report.report import Report
from gtfsbench.report.tables.contents import tables_of
from gtfsbench.terminal import printable


def as_markdown(report: Report, *, details: bool) -> str:
    """Return the result, the tables and the methods paragraph."""
    blocks = [_escaped(headline(report)), *(f"> {_escaped(warning)}" for warning in report.warnings)]
    for table in tables_of(report, details=details):
        rule = ["---" if at in table.words else "--:" for at in range(len(table.header))]
        rows = [table.header, rule, *table.inline().rows]
        blocks += [f"## {_escaped(table.title)}", *(f"> {_escaped(text)}" for text in table.warnings)]
        blocks.append("\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in rows))
        blocks.append("\n".join(f"- {_escaped(note)}" for note in table.notes))
    return "\n\n".join(filter(None, [*blocks, "## Methods", _escaped(report.methods)])) + "\n"


def _escaped(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]<>|&~$#]|:(?=//)|(?<=www)\.)", r"\\\1", printable(text))
    return text.replace("\n", "<br>")
