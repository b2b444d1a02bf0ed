"""Write a report as LaTeX, with every table cut into parts that fit a page."""

import textwrap
import unicodedata
from collections.abc import Iterator

from gtfsbench.report.report import Report
from gtfsbench.report.tables.contents import tables_of
from gtfsbench.report.tables.table import Table, slug
from gtfsbench.terminal import printable

# In characters and lines of the class `article`, which has about the smallest page.
_WIDTH, _WIDEST_WORDS, _HEIGHT = 100, 30, 28
_LONGEST_NOTES = 800  # longer notes go below the table, where they may run over a page
_FLOATS_AT_ONCE = 16  # LaTeX fails when too many wait for a place
_OPENING = r"""% Compile this file as it is, or \input it into a paper that uses the packages booktabs and graphicx.
\ifdefined\section\let\gtfsbenchend\relax\else
  \documentclass{article}\usepackage{booktabs,graphicx}\def\gtfsbenchend{\end{document}}\begin{document}
\fi"""
_NEEDS = r"% \input this file into a paper that uses the packages booktabs and graphicx."
_OTHER_SCRIPTS = r"""% pdfLaTeX shows a character of another script as its code. XeLaTeX needs a font that has it.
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


def as_latex(report: Report, prefix: str, *, details: bool) -> tuple[str, dict[str, str]]:
    """Return a document with the methods and every table, and each table by itself, by the name of its file.

    A table's label is `tab:` and that name, which starts with `prefix`.
    """
    blocks = [_OPENING, _OTHER_SCRIPTS, rf"\paragraph{{Methods.}} {{\sloppy {_escaped(report.methods)}\par}}"]
    blocks += map(_escaped, report.warnings)
    files, names, every = {}, set[str](), []
    for table in tables_of(report, details=details):
        name = slug(f"{prefix} {table.name or table.title}", names)
        floats = list(_floats(table, name))
        files[name] = "\n\n".join([f"{_NEEDS}\n{_OTHER_SCRIPTS}", *_with_breaks(floats)]) + "\n"
        every += floats
    return "\n\n".join([*blocks, *_with_breaks(every), r"\gtfsbenchend"]) + "\n", files


def _with_breaks(floats: list[str]) -> Iterator[str]:
    for number, text in enumerate(floats, 1):
        yield text + "\n\\clearpage" * (number % _FLOATS_AT_ONCE == 0)


def _floats(table: Table, name: str) -> Iterator[str]:
    """Cut a table into floats that fit a page. The last has the notes."""
    parts = []
    for narrow in table.inline().fitted(_WIDTH, _WIDEST_WORDS):
        widths = [
            _WIDEST_WORDS if at in narrow.words else max(narrow.width(at), 12) for at in range(len(narrow.header))
        ]
        header, *rows = (list(map(textwrap.wrap, row, widths)) for row in (narrow.header, *narrow.rows))
        step = max(1, _HEIGHT // max([1, *(len(cell) for row in rows for cell in row)]))
        sides = "".join("l" if at in narrow.words else "r" for at in range(len(header)))
        parts += [(sides, header, rows[at : at + step]) for at in range(0, len(rows), step)]
    for number, (sides, header, rows) in enumerate(parts, 1):
        title = table.title + (f" (part {number} of {len(parts)})." if len(parts) > 1 else ".")
        first, *others = (" & ".join(map(_cell, row, sides)) + r" \\" for row in (header, *rows))
        said = " ".join(table.notes) if number == len(parts) else ""
        notes = rf"\par\smallskip{{\raggedright\footnotesize {_escaped(said)}\par}}"
        lines = [
            r"\begin{table}[!htbp]\centering\small",
            rf"\caption{{{_escaped(' '.join([title, *table.warnings]))}}}",
            rf"\label{{tab:{name}{f'-part-{number}' if number > 1 else ''}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *(rf"\begin{{tabular}}{{{sides}}}", r"\toprule", first, r"\midrule", *others, r"\bottomrule"),
            r"\end{tabular}}",
            *([r"\end{table}", notes] if len(said) > _LONGEST_NOTES else [notes, r"\end{table}"]),
        ]
        yield "\n".join(lines)


def _cell(lines: list[str], side: str) -> str:
    stacked = r"\\".join(map(_escaped, lines))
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
