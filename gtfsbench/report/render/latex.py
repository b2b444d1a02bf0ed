"""A report as LaTeX, with every table cut into parts that fit a page."""

import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from gtfsbench.report.report import Report
from gtfsbench.report.tables.comparisons import all_tables
from gtfsbench.report.tables.table import Table
from gtfsbench.terminal import printable

# In characters and lines of the class `article`, which has about the smallest page.
_WIDTH, _WIDEST_WORDS, _HEIGHT, _NOTE_WIDTH = 84, 30, 38, 85
_MOST_NOTE_LINES = 14  # longer notes go below the table, where they may run over a page
_FLOATS_AT_ONCE = 16  # LaTeX fails when too many wait for a place
_OPENING = r"""% Compile this file as it is, or \input it into a paper that uses the packages booktabs and graphicx.
\ifdefined\section\let\gtfsbenchend\relax\else
  \documentclass{article}\usepackage{booktabs,graphicx}\def\gtfsbenchend{\end{document}}\begin{document}
\fi
% pdfLaTeX has no other scripts, and shows the code of such a character. XeLaTeX and LuaLaTeX need a font that has it.
\providecommand{\gtfsbenchchar}[1]{\ifdefined\Umathchar\symbol{"#1}\else\allowbreak\mbox{\tiny[U+#1]}\fi}"""
_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "ø": "o", "Ø": "O", "œ": "oe", "Œ": "OE", "ł": "l", "Ł": "L"}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{letter: f"\\{name}{{}}" for letter, name in _LETTERS.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "–": "--",
    "—": "---",
    "’": "'",
    "†": r"\dag{}",
    "[": "{[}",
    "*": "{*}",
    '"': "''",
}
# The accents that LaTeX's default font encoding has, by their combining character.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_WRAP = "\r"  # ends a line that was only too long, where a newline begins a detail in smaller type


def as_latex(report: Report) -> str:
    """Every table, and the methods paragraph."""
    blocks = [_OPENING, rf"\paragraph{{Methods.}} {{\sloppy {_escaped(report.methods)}\par}}"]
    blocks += map(_escaped, report.warnings)
    parts = [part for table in all_tables(report) for part in _parts(table)]
    for number, part in enumerate(parts, 1):
        blocks += [_float(part), *[r"\clearpage"] * (number % _FLOATS_AT_ONCE == 0)]
    return "\n\n".join([*blocks, r"\gtfsbenchend"]) + "\n"


def _parts(table: Table) -> Iterator[Table]:
    """The table in parts that fit a page. The last has the notes."""

    def wrapped(text: str, at: int) -> str:
        width = _WIDEST_WORDS if at in table.words else max(table.width(at), 8)
        return "\n".join(_WRAP.join(textwrap.wrap(line, width)) for line in text.split("\n"))

    rows = [[wrapped(text, at) for at, text in enumerate(row)] if len(row) > 1 else row for row in table.rows]
    whole = replace(table, header=[wrapped(text, at) for at, text in enumerate(table.header)], rows=rows)
    parts = [
        replace(narrow, rows=some)
        for kept in table.column_groups(_WIDTH, _WIDEST_WORDS, _WIDEST_WORDS)
        for narrow in [whole.columns(kept)]
        for some in _pages(narrow)
    ]
    for number, part in enumerate(parts, 1):
        title = f"{table.title} (part {number} of {len(parts)})" if len(parts) > 1 else table.title
        yield replace(part, title=title, notes=table.notes if number == len(parts) else [])


def _pages(table: Table) -> Iterator[list[list[str]]]:
    """The rows, in runs that leave room for the caption, the header and the notes."""

    def height(row: list[str]) -> int:
        return 1 + max(cell.count("\n") + cell.count(_WRAP) for cell in row)

    caption = len(" ".join([table.title, *table.warnings])) // 60 + 1
    room = max(_HEIGHT - caption - height(table.header) - min(_note_lines(table), _MOST_NOTE_LINES), 8)
    page: list[list[str]] = []
    for row in table.rows:
        if page and sum(map(height, page)) + height(row) + 2 * (len(row) == 1) > room:  # a heading needs rows below
            yield page
            page = []
        page.append(row)
    yield page


def _note_lines(table: Table) -> int:
    return len(" ".join(table.notes)) // _NOTE_WIDTH + 1


def _float(table: Table) -> str:
    sides = "".join("l" if at in table.words else "r" for at in range(len(table.header)))

    def line(row: list[str]) -> str:
        if len(row) == 1:
            return rf"\multicolumn{{{len(sides)}}}{{l}}{{\emph{{{_escaped(row[0])}}}}} \\"
        return " & ".join(map(_cell, row, sides)) + r" \\"

    spans = [rf"\multicolumn{{{len(list(same))}}}{{c}}{{{_escaped(name)}}}" for name, same in groupby(table.spans)]
    notes = rf"\par\smallskip{{\raggedright\footnotesize {_escaped(' '.join(table.notes))}\par}}"
    long_notes = _note_lines(table) > _MOST_NOTE_LINES
    return "\n".join(
        [
            r"\begin{table}[!htbp]",
            r"\centering\small",
            rf"\caption{{{_escaped(' '.join([f'{table.title}.', *table.warnings]))}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{sides}}}",
            r"\toprule",
            *([" & ".join(spans) + r" \\"] if spans else []),
            line(table.header),
            r"\midrule",
            *map(line, table.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            *([r"\end{table}", notes] if long_notes else [notes, r"\end{table}"]),
        ]
    )


def _cell(text: str, side: str) -> str:
    first, *details = (line.split(_WRAP) for line in text.split("\n"))
    lines = [*map(_escaped, first), *(rf"\scriptsize {_escaped(line)}" for detail in details for line in detail)]
    stacked = r"\\".join(lines)
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}" if len(lines) > 1 else stacked


def _escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", " ".join(printable(text).split()))))


def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isascii():
        return character
    letter, accent = (parts := unicodedata.normalize("NFD", character))[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{letter}}}"
    return rf"\protect\gtfsbenchchar{{{ord(character):04X}}}"
