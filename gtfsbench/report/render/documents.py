"""A report's tables as Markdown and as LaTeX."""

import re
from itertools import groupby

from gtfsbench.report.report import Report
from gtfsbench.report.tables.comparisons import all_tables
from gtfsbench.report.tables.table import Table
from gtfsbench.terminal import printable

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "–": "--",
    "†": r"\dag{}",
    "[": "{[}",
    "*": "{*}",
    '"': "''",
}


def as_markdown(report: Report) -> str:
    def escape(text: str) -> str:
        text = re.sub(r"([\\`*_\[\]<>|&~$#]|:(?=//)|(?<=www)\.)", r"\\\1", printable(text))
        return text.replace("\n", "<br>")

    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = [f"> {escape(warning)}" for warning in report.warnings]
    for table in all_tables(report):
        spans = zip(table.spans or [""] * len(table.header), table.header, strict=True)
        header = [escape(f"{above}\n{heading}" if above else heading) for above, heading in spans]
        lines = [line(header), line(["---" if at in table.words else "--:" for at in range(len(header))])]
        for row in table.rows:
            lines.append(
                line([*map(escape, row)] if len(row) > 1 else [f"**{escape(row[0])}**", *[""] * len(header[1:])])
            )
        blocks += [
            f"## {escape(table.title)}",
            *(f"> {escape(warning)}" for warning in table.warnings),
            "\n".join(lines),
        ]
        blocks += ["\n".join(f"- {escape(note)}" for note in table.notes)] if table.notes else []
    return "\n\n".join(blocks) + "\n"


def as_latex(report: Report) -> str:
    head = ["% Needs \\usepackage{booktabs} and \\usepackage{graphicx}.", *map(_latex, report.warnings)]
    return "\n\n".join([*head, *map(_latex_table, all_tables(report))]) + "\n"


def _latex_table(table: Table) -> str:
    sides = "".join("l" if at in table.words else "r" for at in range(len(table.header)))

    def line(row: list[str]) -> str:
        if len(row) == 1:
            return rf"\multicolumn{{{len(sides)}}}{{l}}{{\emph{{{_latex(row[0])}}}}} \\"
        return " & ".join(map(cell, row, sides)) + r" \\"

    def cell(text: str, side: str) -> str:
        first, *details = map(_latex, text.split("\n"))
        stacked = r"\\".join([first, *(rf"\scriptsize {detail}" for detail in details)])
        return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}" if details else first

    spans = [rf"\multicolumn{{{len(list(same))}}}{{c}}{{{_latex(name)}}}" for name, same in groupby(table.spans)]
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{_latex(' '.join([f'{table.title}.', *table.warnings]))}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{sides}}}",
            r"\toprule",
            *([" & ".join(spans) + r" \\"] if spans else []),
            line(table.header),
            r"\midrule",
            *map(line, table.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\par\smallskip\raggedright{{\footnotesize {_latex(' '.join(table.notes))}\par}}",
            r"\end{table}",
        ]
    )


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(printable(text).split()))
